//! The states of all of a stage's calls, side by side.

use std::sync::Arc;

use super::call::Feed;
use super::state::{AnySlots, Input};
use super::{Call, Pick, Rows};
use crate::data::Column;
use crate::error::{Error, Result};

/// The states of a stage's calls, for a number of slots. It is `Send + Sync`.
///
/// Rows may be added, and states merged, in any order and grouping: the results are the same.
#[derive(Clone, Debug)]
pub struct Partials {
    layout: Arc<Layout>,
    /// One for each of the layout's feeds.
    states: Vec<Box<dyn AnySlots>>,
    slots: usize,
}

#[derive(Debug, Default)]
struct Layout {
    /// The different feeds, in the order in which the calls first use them.
    feeds: Vec<Feed>,
    /// Each call, and the index of its feed.
    calls: Vec<(Call, usize)>,
}

impl Partials {
    /// States with no slots.
    pub fn new(calls: &[Call]) -> Self {
        let mut layout = Layout::default();
        let mut states = Vec::new();
        for call in calls {
            let shared = layout.feeds.iter().position(|feed| *feed == call.feed);
            layout.calls.push((call.clone(), shared.unwrap_or(states.len())));
            if shared.is_none() {
                layout.feeds.push(call.feed.clone());
                states.push((call.empty)());
            }
        }
        Self { layout: Arc::new(layout), states, slots: 0 }
    }

    /// States for the same calls, with `slots` empty slots.
    pub fn fresh(&self, slots: usize) -> Self {
        let states = self.states.iter().map(|states| states.fresh(slots)).collect();
        Self { layout: Arc::clone(&self.layout), states, slots }
    }

    /// Copies of these slots, in that order.
    pub fn gather(&self, slots: &[u32]) -> Self {
        let states = self.states.iter().map(|states| states.gather(slots)).collect();
        Self { layout: Arc::clone(&self.layout), states, slots: slots.len() }
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Adds empty slots until there are `slots`.
    pub fn grow(&mut self, slots: usize) {
        if slots > self.slots {
            self.states.iter_mut().for_each(|states| states.grow(slots));
            self.slots = slots;
        }
    }

    /// Empties these slots for reuse, and frees what they held.
    pub fn reset(&mut self, slots: &[u32]) {
        self.states.iter_mut().for_each(|states| states.reset(slots));
    }

    pub fn add(&mut self, rows: Rows<'_>, picks: &[Pick]) {
        for (states, feed) in self.states.iter_mut().zip(&self.layout.feeds) {
            states.add(Input { rows, columns: &feed.columns }, &feed.admit(rows.inputs, picks));
        }
    }

    /// Merges states of `other`, which is for the same calls.
    pub fn merge(&mut self, other: &Self, picks: &[Pick]) {
        for (states, sources) in self.states.iter_mut().zip(&other.states) {
            states.merge(sources.as_ref(), picks);
        }
    }

    /// Merges some of its own slots into others, one pick after another.
    pub fn merge_within(&mut self, picks: &[Pick]) {
        self.states.iter_mut().for_each(|states| states.merge_within(picks));
    }

    /// A column for each call, with a row for each slot.
    pub fn finish(&self) -> Result<Vec<Column>> {
        let calls = self.layout.calls.iter();
        calls.map(|(call, feed)| (call.finish)(self.states[*feed].as_ref())).collect()
    }

    /// Roughly the memory held, in constant time.
    pub fn bytes(&self) -> usize {
        self.states.iter().map(|states| states.bytes()).sum()
    }

    /// The states as bytes that every release and machine reads alike: the number of slots in
    /// four bytes, least first, and then each feed's states as a sequence in Postcard's format.
    pub fn encode(&self) -> Vec<u8> {
        let slots = u32::try_from(self.slots).expect("picks number slots in 32 bits");
        let mut out = Vec::with_capacity(self.bytes());
        out.extend(slots.to_le_bytes());
        self.states.iter().for_each(|states| states.encode(&mut out));
        out
    }

    /// Reads what [`Self::encode`] wrote for the same calls as `self`.
    pub fn decode(&self, bytes: &[u8]) -> Result<Self> {
        self.try_decode(bytes).ok_or_else(|| Error::data("saved aggregates are damaged"))
    }

    fn try_decode(&self, bytes: &[u8]) -> Option<Self> {
        let (slots, mut rest) = bytes.split_first_chunk()?;
        let slots = u32::from_le_bytes(*slots) as usize;
        let states = self.states.iter().map(|kind| {
            let (states, after) = kind.decode(rest)?;
            rest = after;
            (states.len() == slots).then_some(states)
        });
        let states = states.collect::<Option<_>>()?;
        rest.is_empty().then(|| Self { layout: Arc::clone(&self.layout), states, slots })
    }
}
