//! What `assign` gives to `reduce`, and what `reduce` makes of it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Int64Array, UInt32Array};

use super::series::Sequences;
use super::slots::{Members, Slots};
use super::{END, Pieces};
use crate::aggregate::{Partials, Pick};
use crate::data::keys::decode_keys;
use crate::data::sort::{self, Ranks, gather};
use crate::data::{Batch, ByteList, Column, Nanos, Part, Type};
use crate::error::Result;

/// A run of windows with all that belongs to them.
pub enum Block {
    Windows(Windows),
    /// Rows that are results as they stand.
    Rows(Vec<Part<Pieces>>),
    /// Rows whose results depend on their neighbours.
    Sequences(Sequences),
}

/// A result's identity, and so its position among the others.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// History's order goes by this, then the key, then `place`.
    pub order: Nanos,
    /// An index into the keys of the [`Labels`].
    pub key: u32,
    pub place: u64,
    /// Live order goes first by when it became final, and the place of the row that closed it.
    pub closed: (Nanos, u64),
    /// Its lower and upper edge. The least and the greatest `Nanos` stand for NULL.
    pub edges: (Nanos, Nanos),
}

#[derive(Clone, Default)]
pub struct Labels {
    pub keys: ByteList,
    pub labels: Vec<Label>,
    /// Whether they go by when they became final, and not by history's order alone.
    pub live: bool,
}

/// Results in their order, before HAVING and the select list.
pub struct Finished {
    pub labels: Arc<Labels>,
    pub batch: Batch,
}

/// Windows being listed for a block, each a range of cells.
#[derive(Default)]
pub struct Draft {
    pub labels: Labels,
    /// The slot of each cell.
    pub slots: Vec<u32>,
    /// Each window's cells. Neither end ever goes back.
    pub ranges: Vec<Range<u32>>,
}

pub struct Windows {
    pub labels: Arc<Labels>,
    members: Members,
    /// `None` if each window is one cell.
    ranges: Option<Vec<Range<u32>>>,
}

impl Block {
    /// Windows that are one cell each.
    pub(super) fn of_cells(labels: Labels, members: Members) -> Self {
        Self::Windows(Windows { labels: labels.into(), members, ranges: None })
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Windows(windows) => windows.labels.labels.len(),
            Self::Rows(parts) => parts.iter().map(|part| part.items.len()).sum(),
            Self::Sequences(sequences) => sequences.len(),
        }
    }

    /// The ID of its first window, which for rows is a time or a place.
    pub fn first_window(&self) -> Nanos {
        let first = match self {
            Self::Windows(windows) => windows.labels.labels.first().map(|label| label.order),
            Self::Rows(parts) => parts.first().map(|part| part.run.times[part.items.start]),
            Self::Sequences(sequences) => sequences.times.first().copied(),
        };
        first.unwrap_or(END)
    }
}

impl Draft {
    /// With room for so many windows, each with up to two cells of its own.
    pub fn with_capacity(windows: usize) -> Self {
        let labels = Labels { labels: Vec::with_capacity(windows), ..Labels::default() };
        Self { labels, slots: Vec::with_capacity(2 * windows), ranges: Vec::with_capacity(windows) }
    }

    /// Adds a window that is one slot.
    pub fn push(&mut self, label: Label, slot: u32) {
        let cell = self.slots.len() as u32;
        self.slots.push(slot);
        self.push_range(label, cell..cell + 1);
    }

    pub fn push_range(&mut self, label: Label, cells: Range<u32>) {
        self.labels.labels.push(label);
        self.ranges.push(cells);
    }

    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    /// The windows as they are settled in `slots`.
    pub fn copied(self, slots: &Slots) -> Block {
        let members = slots.copy(&self.slots);
        self.with(members)
    }

    /// The windows with all that is staged for them. Frees `spent`, which no later window needs.
    pub fn closed(self, slots: &mut Slots, spent: &[u32]) -> Block {
        if self.slots == spent {
            return self.with(slots.take(spent));
        }
        slots.settle();
        let block = self.copied(slots);
        slots.release(spent);
        block
    }

    fn with(self, members: Members) -> Block {
        let single = self.ranges.iter().zip(0..).all(|(range, cell)| *range == (cell..cell + 1));
        let ranges = (!single).then_some(self.ranges);
        Block::Windows(Windows { labels: self.labels.into(), members, ranges })
    }
}

impl Windows {
    /// Merges each window's members and finishes its aggregates.
    pub fn finish(&self, key_types: &[Type], live: bool) -> Result<Finished> {
        let sorted = (live || !self.labels.are_in_order()).then(|| self.labels.sorted(live));
        let (sorted, order) = sorted.unzip();
        let labels = sorted.map_or_else(|| Arc::clone(&self.labels), Arc::new);
        let partials = match (&self.ranges, order) {
            (None, order) => self.members.merged(order.as_deref()),
            (Some(ranges), order) => {
                let windows = merge_ranges(&self.members.merged(None), ranges);
                Cow::Owned(order.map(|order| windows.gather(&order)).unwrap_or(windows))
            }
        };
        let mut columns = labels.columns(key_types)?;
        columns.extend(partials.finish()?);
        Ok(Finished { batch: Batch::new(columns, labels.labels.len()), labels })
    }
}

/// Merges overlapping ranges of cells at a constant cost for each, and without subtracting.
///
/// ```text
///   window a   [ 1  2  3 ]           Windows that straddle one pivot are each a head, which
///   window b      [ 2  3 | 4 ]       grows from the last window to the first, and a tail,
///   window c         [ 3 | 4  5 ]    which grows from the first to the last.
/// ```
fn merge_ranges(cells: &Partials, ranges: &[Range<u32>]) -> Partials {
    let (mut head_cells, mut tail_cells) = (vec![], vec![]);
    let (mut head_chain, mut tail_chain) = (vec![], vec![]);
    let mut pivot = 0;
    for (window, range) in ranges.iter().enumerate() {
        let to = window as u32;
        let into = |from| Pick { from, to };
        if range.start >= pivot {
            pivot = range.end;
        } else {
            let before = to - 1;
            tail_cells.extend((ranges[window - 1].end..range.end).map(into));
            tail_chain.push(Pick { from: before, to });
            head_chain.push(Pick { from: to, to: before });
        }
        let next_start = ranges.get(window + 1).map_or(pivot, |next| next.start.min(pivot));
        head_cells.extend((range.start..next_start).map(into));
    }
    head_chain.reverse();

    let grown = |picks: &[Pick], chain: &[Pick]| {
        let mut partials = cells.fresh(ranges.len());
        partials.merge(cells, picks);
        partials.merge_within(chain);
        partials
    };
    let mut windows = grown(&head_cells, &head_chain);
    let tails: Vec<_> = tail_chain.iter().map(|link| Pick { from: link.to, to: link.to }).collect();
    if !tails.is_empty() {
        windows.merge(&grown(&tail_cells, &tail_chain), &tails);
    }
    windows
}

impl Labels {
    /// The number of a key, for labels that are about to be added.
    pub fn key(&mut self, key: &[u8]) -> u32 {
        self.keys.push_unless_last(key)
    }

    /// Whether they plainly stand in history's order.
    fn are_in_order(&self) -> bool {
        self.labels.is_sorted_by_key(|label| (label.order, label.key))
            && self.keys.iter().is_sorted_by(|a, b| a < b)
    }

    /// The labels in the order of results, and where each came from.
    pub fn sorted(&self, live: bool) -> (Self, Vec<u32>) {
        // One key may be listed twice, and a key's labels are listed in order of place.
        let keys = Ranks::new(&self.keys.iter().collect::<Vec<_>>());
        let each = |label: &Label| (label.order, keys.of_item[label.key as usize]);
        let (times, ranks): (Vec<_>, Vec<_>) = self.labels.iter().map(each).unzip();
        let mut order = sort::by_time_and_rank(&times, &ranks, keys.first_items.len());
        if live {
            order.sort_by_key(|&index| self.labels[index as usize].closed);
        }
        (Self { keys: self.keys.clone(), labels: gather(&self.labels, &order), live }, order)
    }

    /// Each label's keys, and its lower and upper edge.
    pub fn columns(&self, key_types: &[Type]) -> Result<Vec<Column>> {
        let keys = Batch::new(decode_keys(&self.keys, key_types)?, self.keys.len());
        let picks = UInt32Array::from_iter_values(self.labels.iter().map(|label| label.key));
        let mut columns = keys.take(&picks)?.columns;
        columns.push(edge_column(self.labels.iter().map(|label| label.edges.0).collect()));
        columns.push(edge_column(self.labels.iter().map(|label| label.edges.1).collect()));
        Ok(columns)
    }
}

fn edge_column(edges: Vec<Nanos>) -> Column {
    let known = |edge: &Nanos| ![Nanos::MIN, END].contains(edge);
    let nulls = (!edges.iter().all(known)).then(|| edges.iter().map(known).collect());
    Arc::new(Int64Array::new(edges.into(), nulls))
}
