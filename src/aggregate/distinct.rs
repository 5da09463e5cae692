//! States that hold each different value once, and DISTINCT in terms of them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::RandomState;
use serde::{Deserialize, Serialize};

use super::scalar::{Scalar, with_scalar};
use super::state::{Input, Position, State};
use super::{Call, Pick, Rows};
use crate::data::{Batch, Type};

/// The different values, each with a state `S` of the rows that have it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(bound = "T: Scalar, S: State", from = "Table<T, S>")]
pub struct ByValue<T, S> {
    pub table: Table<T, S>,
    /// The total of the values' [`Scalar::heap`], or more.
    #[serde(skip)]
    text: usize,
}

type Table<T, S> = HashMap<T, S, RandomState>;

impl<T: Scalar, S> From<Table<T, S>> for ByValue<T, S> {
    fn from(table: Table<T, S>) -> Self {
        Self { text: table.keys().map(T::heap).sum(), table }
    }
}

impl<T: Scalar, S: State> ByValue<T, S> {
    #[inline]
    pub fn update(&mut self, value: Cow<'_, T::View>, change: impl FnOnce(&mut S)) {
        // `entry` hashes once, but needs text to be copied first.
        if let Cow::Borrowed(value) = value
            && let Some(state) = self.table.get_mut(value)
        {
            return change(state);
        }
        let value = value.into_owned();
        self.text += value.heap();
        change(self.table.entry(value).or_default());
    }
}

impl<T: Scalar, S: State> State for ByValue<T, S> {
    const ORDERED: bool = S::ORDERED;

    fn adder(input: Input<'_>) -> impl Fn(&mut Self, usize) {
        let (read, add) = (T::key_reader(input.argument(0)), S::adder(input));
        move |values, row| values.update(read(row), |state| add(state, row))
    }

    fn merge(&mut self, other: &Self) {
        if self.table.is_empty() {
            return self.clone_from(other);
        }
        for (value, source) in &other.table {
            self.update(Cow::Borrowed(value.view()), |state| state.merge(source));
        }
    }

    fn heap(&self) -> usize {
        // A table has a control byte for each bucket, and leaves one bucket in eight empty.
        self.table.capacity() * (size_of::<(T, S)>() + 1) * 8 / 7 + self.text
    }
}

/// Keeps nothing, so that a [`ByValue`] of it is a set.
impl State for () {
    fn adder(_: Input<'_>) -> impl Fn(&mut Self, usize) {
        |(), _| {}
    }

    fn merge(&mut self, (): &Self) {}
}

/// How many rows there are, and where the first of them stands.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Occurrences {
    pub count: u64,
    pub first: Position,
}

impl Default for Occurrences {
    fn default() -> Self {
        Self { count: 0, first: Position::MAX }
    }
}

impl State for Occurrences {
    const ORDERED: bool = true;

    fn adder(input: Input<'_>) -> impl Fn(&mut Self, usize) {
        move |state, row| state.merge(&Self { count: 1, first: input.position(row) })
    }

    fn merge(&mut self, other: &Self) {
        self.count = self.count.wrapping_add(other.count);
        self.first = self.first.min(other.first);
    }
}

/// `count(DISTINCT value)` for values of type `ty`.
pub fn count(ty: Type) -> Call {
    with_scalar!(ty, T => Call::count(|set: &ByValue<T, ()>| set.table.len() as u64))
}

/// `plain`, a call on one column of type `ty`, over each different value once.
pub fn deduplicate(plain: Call, ty: Type) -> Call {
    with_scalar!(ty, T => if plain.needs_order() {
        replay::<T, Occurrences>(plain, |seen| seen.first)
    } else {
        replay::<T, ()>(plain, |()| Position::MIN)
    })
}

/// Collects the different values, and finishes by feeding them as rows to `plain`.
fn replay<T: Scalar, S: State>(plain: Call, position: fn(&S) -> Position) -> Call {
    let (empty, finish) = (plain.empty, Arc::clone(&plain.finish));
    Call::columnar(plain.ty(), move |sets: &[ByValue<T, S>]| {
        let mut slots = empty().fresh(sets.len());
        for (to, ByValue { table, .. }) in (0..).zip(sets) {
            let column = T::column(table.keys().cloned().map(Some))?;
            let inputs = Batch::new(vec![column], table.len());
            let (times, places): (Vec<_>, Vec<_>) =
                table.values().map(position).map(|first| (first.time, first.place)).unzip();
            let picks: Vec<_> = (0..).take(table.len()).map(|from| Pick { from, to }).collect();
            let rows = Rows { inputs: &inputs, times: &times, places: &places.into() };
            slots.add(Input { rows, columns: &[0] }, &picks);
        }
        finish(slots.as_ref())
    })
}
