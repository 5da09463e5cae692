//! Turns one sweep's old and new results into a batch of changes.

use foldhash::HashMap;

use crate::data::{ByteList, Part, Sorted};
use crate::dataflow::Results;
use crate::error::Result;
use crate::sink::{LineFormat, Output};

/// Results that are all taken back, or all added.
#[derive(Default)]
pub struct Side {
    parts: Vec<Part<Results>>,
    identities: Vec<ByteList>,
}

impl Side {
    pub fn push(&mut self, results: Results, identities: ByteList) {
        self.parts.push(Part::whole(results));
        self.identities.push(identities);
    }

    pub fn bytes(&self) -> usize {
        self.parts.iter().map(|part| part.run.bytes()).sum()
    }

    pub fn into_results(self) -> impl Iterator<Item = Part<Results>> {
        self.parts.into_iter()
    }

    /// What must be equal for two changes to cancel.
    #[inline]
    fn identity(&self, &(part, index): &(usize, usize)) -> &[u8] {
        match &self.parts[part].run.output {
            Output::Lines(lines) => LineFormat::after_diff(lines.get(index)),
            Output::Rows(_) => self.identities[part].get(index),
        }
    }
}

/// What is taken back, and then what is added, each in order. Equal pairs cancel.
pub fn net(before: &Side, after: &Side) -> Result<Vec<Output>> {
    let [mut gone, mut new] = [before, after].map(|side| Results::merged_order(&side.parts));
    if !gone.is_empty() {
        let mut unmatched = HashMap::with_capacity_and_hasher(gone.len(), Default::default());
        gone.iter().for_each(|pick| *unmatched.entry(before.identity(pick)).or_insert(0_u32) += 1);
        let mut take = |identity| {
            unmatched.get_mut(identity).filter(|count| **count > 0).map(|count| *count -= 1)
        };
        let added = new.len();
        new.retain(|pick| take(after.identity(pick)).is_none());
        if new.len() < added {
            gone.retain(|pick| take(before.identity(pick)).is_some());
        }
    }
    let sides = [(before, gone), (after, new)].into_iter().filter(|(_, picks)| !picks.is_empty());
    sides.map(|(side, picks)| Results::pick(&side.parts, &picks)).collect()
}
