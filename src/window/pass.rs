//! Queries with no grouping, in which each row is a result of its own.

use super::block::{Finished, Labels};
use super::cutter::Revision;
use super::{Block, Cutter, END, Label, Outlook, Pieces};
use crate::data::{Batch, ByteList, Nanos, Part};
use crate::error::Result;

/// Holds rows only until they are asked for. Their times are their places.
#[derive(Default)]
pub struct PassCutter {
    parts: Vec<Part<Pieces>>,
}

impl Cutter for PassCutter {
    fn absorb(&mut self, part: &Part<Pieces>) -> Result<()> {
        self.parts.push(Part { run: part.run.clone(), items: part.items.clone() });
        Ok(())
    }

    fn close(&mut self, _: Nanos) -> Result<Block> {
        Ok(Block::Rows(std::mem::take(&mut self.parts)))
    }

    fn due(&self) -> Option<Nanos> {
        None
    }

    fn revise(&mut self) -> Result<Vec<Revision>> {
        Ok(vec![Revision { before: Block::Rows(vec![]), after: self.close(END)? }])
    }

    fn forget(&mut self, _: Nanos) {}

    fn outlook(&self, promise: Nanos) -> Outlook {
        Outlook::from(promise)
    }

    fn snapshot(&mut self) -> Vec<Pieces> {
        vec![]
    }

    fn open(&self) -> usize {
        0
    }

    fn bytes(&self) -> usize {
        0
    }
}

pub fn finish(parts: &[Part<Pieces>], live: bool) -> Result<Finished> {
    let times = parts.iter().flat_map(|part| &part.run.times[part.items.clone()]);
    let label = |&order| Label { order, key: 0, place: 0, closed: (order, 0), edges: (END, END) };
    let labels =
        Labels { keys: ByteList::from_iter([[]]), labels: times.map(label).collect(), live };
    let batches: Vec<_> =
        parts.iter().map(|part| part.run.columns.slice(part.items.clone())).collect();
    Ok(Finished { labels: labels.into(), batch: Batch::concat(&batches)? })
}
