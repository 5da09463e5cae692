//! What an aggregate keeps, and the loops that keep it for many slots.

use std::any::Any;
use std::fmt::Debug;
use std::mem;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Pick, Rows};
use crate::data::{Column, Nanos};

/// A summary of a set of rows that does not depend on how the set was put together. The default
/// summarises no rows. Its fields, in their order, are part of the checkpoint format.
pub trait State:
    Clone + Debug + Default + Send + Sync + Serialize + DeserializeOwned + Any
{
    /// Whether it reads [`Input::position`].
    const ORDERED: bool = false;

    /// A function that adds the row at an index. It never gets a row with a NULL argument.
    fn adder(input: Input<'_>) -> impl Fn(&mut Self, usize);

    fn merge(&mut self, other: &Self);

    /// The bytes that it holds outside itself, in constant time.
    fn heap(&self) -> usize {
        0
    }
}

/// Rows as one call sees them.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub rows: Rows<'a>,
    /// Which of the rows' columns are the arguments.
    pub columns: &'a [usize],
}

impl<'a> Input<'a> {
    pub fn argument(self, index: usize) -> &'a Column {
        &self.rows.inputs.columns[self.columns[index]]
    }

    #[inline]
    pub fn position(self, row: usize) -> Position {
        Position { time: self.rows.times[row], place: self.rows.places.get(row) }
    }
}

/// Where a row stands in its window's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    #[serde(with = "crate::aggregate::state::eight_bytes")]
    pub time: Nanos,
    pub place: u64,
}

impl Position {
    pub const MIN: Self = Self { time: Nanos::MIN, place: 0 };
    pub const MAX: Self = Self { time: Nanos::MAX, place: u64::MAX };
}

/// An integer as its eight bytes, least first. Postcard copies a double's bytes at once, where its
/// own `fixint` pushes them one by one.
pub mod eight_bytes {
    use serde::{Deserialize, Deserializer, Serializer};

    #[inline]
    pub fn serialize<S: Serializer>(integer: &i64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(f64::from_bits(integer.cast_unsigned()))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
        f64::deserialize(deserializer).map(|double| double.to_bits().cast_signed())
    }
}

/// A row's time, unless it stands for NULL.
#[inline]
pub fn known(time: Nanos) -> Option<Nanos> {
    (time != Nanos::MIN && time != Nanos::MAX).then_some(time)
}

/// The [`Slots`] of any kind of state. See [`super::Partials`] for each method's meaning.
pub trait AnySlots: Any + Debug + Send + Sync {
    fn len(&self) -> usize;
    fn duplicate(&self) -> Box<dyn AnySlots>;
    fn fresh(&self, slots: usize) -> Box<dyn AnySlots>;
    fn gather(&self, slots: &[u32]) -> Box<dyn AnySlots>;
    fn grow(&mut self, slots: usize);
    fn reset(&mut self, slots: &[u32]);
    fn add(&mut self, input: Input<'_>, picks: &[Pick]);
    fn merge(&mut self, other: &dyn AnySlots, picks: &[Pick]);
    fn merge_within(&mut self, picks: &[Pick]);
    fn bytes(&self) -> usize;
    fn encode(&self, out: &mut Vec<u8>);
    /// Reads slots of the same kind from the start of `bytes`, and gives back the rest.
    fn decode<'a>(&self, bytes: &'a [u8]) -> Option<(Box<dyn AnySlots>, &'a [u8])>;
}

impl Clone for Box<dyn AnySlots> {
    fn clone(&self) -> Self {
        self.duplicate()
    }
}

impl dyn AnySlots {
    pub fn states<S: State>(&self) -> &[S] {
        let slots: Option<&Slots<S>> = (self as &dyn Any).downcast_ref();
        &slots.expect("states of the same call").states
    }
}

/// One state for each slot.
#[derive(Debug)]
pub struct Slots<S> {
    states: Vec<S>,
    /// The total of the states' [`State::heap`].
    heap: usize,
}

impl<S: State> Slots<S> {
    pub fn boxed(states: Vec<S>) -> Box<dyn AnySlots> {
        Box::new(Self { heap: states.iter().map(S::heap).sum(), states })
    }
}

/// Changes a state, and keeps `heap` up with what it holds.
#[inline(always)]
fn tracked<S: State>(state: &mut S, heap: &mut usize, change: impl FnOnce(&mut S)) {
    let before = state.heap();
    change(state);
    *heap = *heap + state.heap() - before;
}

/// Whether neighbouring picks mostly go to the same slot, judging by the first few.
fn come_in_runs(picks: &[Pick]) -> bool {
    let sample = &picks[..picks.len().min(64)];
    sample.windows(2).filter(|pair| pair[0].to != pair[1].to).count() < sample.len() / 8
}

impl<S: State> AnySlots for Slots<S> {
    fn len(&self) -> usize {
        self.states.len()
    }

    fn duplicate(&self) -> Box<dyn AnySlots> {
        Self::boxed(self.states.clone())
    }

    fn fresh(&self, slots: usize) -> Box<dyn AnySlots> {
        let states = (0..slots).map(|_| S::default()).collect();
        Box::new(Self { states, heap: 0 })
    }

    fn gather(&self, slots: &[u32]) -> Box<dyn AnySlots> {
        Self::boxed(slots.iter().map(|&slot| self.states[slot as usize].clone()).collect())
    }

    fn grow(&mut self, slots: usize) {
        self.states.resize_with(slots, S::default);
    }

    fn reset(&mut self, slots: &[u32]) {
        for &slot in slots {
            self.heap -= mem::take(&mut self.states[slot as usize]).heap();
        }
    }

    fn add(&mut self, input: Input<'_>, picks: &[Pick]) {
        let add = S::adder(input);
        let (states, mut heap) = (self.states.as_mut_slice(), self.heap);
        if come_in_runs(picks) {
            let mut rest = picks;
            while let Some(&Pick { to, .. }) = rest.first() {
                tracked(&mut states[to as usize], &mut heap, |slot| {
                    // A local stays in registers, so no row waits for the store of the one before.
                    let mut state = mem::take(slot);
                    while let [pick, later @ ..] = rest
                        && pick.to == to
                    {
                        add(&mut state, pick.from as usize);
                        rest = later;
                    }
                    *slot = state;
                });
            }
        } else {
            for &Pick { from, to } in picks {
                tracked(&mut states[to as usize], &mut heap, |state| add(state, from as usize));
            }
        }
        self.heap = heap;
    }

    fn merge(&mut self, other: &dyn AnySlots, picks: &[Pick]) {
        let sources = other.states::<S>();
        let (states, mut heap) = (self.states.as_mut_slice(), self.heap);
        for &Pick { from, to } in picks {
            let source = &sources[from as usize];
            tracked(&mut states[to as usize], &mut heap, |state| state.merge(source));
        }
        self.heap = heap;
    }

    fn merge_within(&mut self, picks: &[Pick]) {
        let (states, mut heap) = (self.states.as_mut_slice(), self.heap);
        for &Pick { from, to } in picks {
            let pair = states.get_disjoint_mut([from as usize, to as usize]);
            let [source, state] = pair.expect("two different slots");
            tracked(state, &mut heap, |state| state.merge(source));
        }
        self.heap = heap;
    }

    fn bytes(&self) -> usize {
        self.states.capacity() * size_of::<S>() + self.heap
    }

    fn encode(&self, out: &mut Vec<u8>) {
        postcard::to_extend(&self.states, out).expect("states are plain data");
    }

    fn decode<'a>(&self, bytes: &'a [u8]) -> Option<(Box<dyn AnySlots>, &'a [u8])> {
        let (states, rest) = postcard::take_from_bytes(bytes).ok()?;
        Some((Self::boxed(states), rest))
    }
}
