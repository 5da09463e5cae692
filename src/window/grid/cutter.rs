//! Each key's slices, and the windows that they make.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::{Grid, Slice, Slicer};
use crate::aggregate::{Partials, Pick};
use crate::data::{Nanos, Part};
use crate::error::Result;
use crate::window::block::Draft;
use crate::window::cutter::{Intake, Revision};
use crate::window::keyed::Keyed;
use crate::window::pieces::PiecesDraft;
use crate::window::slots::Slots;
use crate::window::{Block, Cutter, END, Label, Outlook, Pieces, STEP_SIZE};

/// A changed window is written twice, and compared too, so fewer make a step.
const REVISION_STEP: usize = STEP_SIZE / 4;

/// A slice in which a key has rows.
#[derive(Clone, Copy)]
struct Cell {
    start: Nanos,
    first: i64,
    last: i64,
    slot: u32,
}

#[derive(Default)]
struct Key {
    /// In order of time.
    cells: Vec<Cell>,
    /// Its next window, under which the agenda lists it.
    next: Option<i64>,
    /// Windows that have changed since the last revision.
    changed: Vec<RangeInclusive<i64>>,
}

pub struct GridCutter {
    slicer: Slicer,
    edges: EdgeCache,
    keys: Keyed<Key>,
    slots: Slots,
    /// Keys by their next windows. A listing that disagrees with its key is stale.
    agenda: BTreeMap<i64, Vec<u32>>,
    /// The keys that have changed, if changes are wanted.
    changed: Option<Vec<u32>>,
}

impl GridCutter {
    pub fn new(grid: Grid, calls: &Partials, revising: bool) -> Self {
        Self {
            slicer: Slicer::new(grid.clone()),
            edges: EdgeCache { grid, known: vec![None; 256] },
            keys: Keyed::default(),
            slots: Slots::new(calls),
            agenda: BTreeMap::new(),
            changed: revising.then(Vec::new),
        }
    }

    /// The slot of a key's slice that is not its last.
    fn find_or_open(&mut self, number: u32, slice: Slice) -> u32 {
        let Key { cells, next, .. } = &mut self.keys[number];
        // Keys mostly have rows in every slice, which makes this guess exact.
        let guess = cells.first().map_or(0, |first| slice.last.wrapping_sub(first.last) as usize);
        let index = match cells.get(guess) {
            Some(cell) if cell.start == slice.start => return cell.slot,
            _ if cells.last().is_none_or(|last| last.start < slice.start) => cells.len(),
            _ => match cells.binary_search_by_key(&slice.start, |cell| cell.start) {
                Ok(index) => return cells[index].slot,
                Err(index) => index,
            },
        };
        let Slice { start, first, last, .. } = slice;
        let slot = self.slots.open();
        cells.insert(index, Cell { start, first, last, slot });
        if next.is_none_or(|next| first < next) {
            *next = Some(first);
            self.agenda.entry(first).or_default().push(number);
        }
        slot
    }

    /// The last window that `promise` closes.
    fn last_closed(&self, promise: Nanos) -> i64 {
        match promise {
            Nanos::MIN => i64::MIN,
            END => i64::MAX,
            _ => self.slicer.grid.first_after(promise).saturating_sub(1),
        }
    }

    /// Takes from the agenda a key whose next window is `limit` or earlier, and that window.
    fn pop_due(&mut self, limit: i64) -> Option<(u32, i64)> {
        loop {
            let mut listing =
                self.agenda.first_entry().filter(|listing| *listing.key() <= limit)?;
            let (window, number) = (*listing.key(), listing.get_mut().pop());
            if listing.get().is_empty() {
                listing.remove();
            }
            if let Some(number) = number.filter(|&number| self.keys[number].next == Some(window)) {
                return Some((number, window));
            }
        }
    }

    /// Moves a key on past window `done`, and adds the slots that it no longer needs to `spent`.
    fn advance(&mut self, number: u32, done: i64, spent: &mut Vec<u32>) {
        let Key { cells, next, .. } = &mut self.keys[number];
        let finished = cells.partition_point(|cell| cell.last <= done);
        spent.extend(cells.drain(..finished).map(|cell| cell.slot));
        *next = cells.first().map(|cell| cell.first.max(done + 1));
        match *next {
            Some(next) => self.agenda.entry(next).or_default().push(number),
            None => self.keys.remove(number),
        }
    }
}

impl Cutter for GridCutter {
    fn absorb(&mut self, part: &Part<Pieces>) -> Result<()> {
        let numbers = self.keys.number(part);
        let mut picks = Vec::with_capacity(numbers.len());
        for (index, number) in part.items.clone().zip(numbers) {
            let slice = *self.slicer.slice(part.run.times[index]);
            let slot = match self.keys[number].cells.last() {
                Some(cell) if cell.start == slice.start => cell.slot,
                _ => self.find_or_open(number, slice),
            };
            picks.push(Pick { from: index as u32, to: slot });
            if let Some(changed_keys) = &mut self.changed {
                let changed = &mut self.keys[number].changed;
                changed_keys.extend(changed.is_empty().then_some(number));
                if changed.last() != Some(&(slice.first..=slice.last)) {
                    changed.push(slice.first..=slice.last);
                }
            }
        }
        if self.changed.is_none() {
            self.slots.settle_if_due();
        }
        self.slots.stage(&part.run, picks);
        Ok(())
    }

    fn intake(&self, _: &Pieces) -> Intake {
        Intake::AnyOrder
    }

    fn close(&mut self, promise: Nanos) -> Result<Block> {
        let limit = self.last_closed(promise);
        let fair_share = (STEP_SIZE / self.keys.len().max(1)) as i64;
        let (mut draft, mut spent) = (Draft::default(), vec![]);
        while draft.len().max(draft.slots.len() / 4) < STEP_SIZE
            && let Some((number, next)) = self.pop_due(limit)
        {
            // A key's slices are copied each time, so enough windows must go with them.
            let cells = &self.keys[number].cells;
            let share = fair_share.max(self.slicer.grid.overlap.min(cells.len() as i64) / 2);
            let done = next.saturating_add(share).min(limit);
            list(&mut draft, self.keys.key(number), cells, next..=done, &mut self.edges);
            self.advance(number, done, &mut spent);
        }
        Ok(draft.closed(&mut self.slots, &spent))
    }

    fn due(&self) -> Option<Nanos> {
        self.agenda.keys().next().map(|&window| self.slicer.grid.edges(window).1)
    }

    fn revise(&mut self) -> Result<Vec<Revision>> {
        let (mut steps, mut old) = (Vec::<(Draft, Draft)>::new(), vec![]);
        let numbers = self.changed.as_mut().map(std::mem::take).unwrap_or_default();
        let likely = numbers.len().saturating_mul(self.slicer.grid.overlap as usize);
        let draft = || Draft::with_capacity(likely.min(REVISION_STEP * 9 / 8));
        for number in numbers {
            let (before, after) = match steps.last_mut() {
                Some(step) if step.1.len() < REVISION_STEP => step,
                _ => steps.push_mut((draft(), draft())),
            };
            let (key, Key { cells, changed, .. }) = self.keys.get_mut(number);
            unite(changed);
            for windows in changed.drain(..) {
                let cells = within(cells, &windows);
                old.clear();
                old.extend(cells.iter().filter(|cell| self.slots.is_settled(cell.slot)));
                list(before, key, &old, windows.clone(), &mut self.edges);
                list(after, key, cells, windows, &mut self.edges);
            }
        }
        let copied = |(before, after): (Draft, Draft)| (before.copied(&self.slots), after);
        let steps: Vec<_> = steps.into_iter().map(copied).collect();
        self.slots.settle();
        let revision =
            |(before, after): (_, Draft)| Revision { before, after: after.copied(&self.slots) };
        Ok(steps.into_iter().map(revision).collect())
    }

    fn forget(&mut self, promise: Nanos) {
        let (done, mut spent) = (self.last_closed(promise), vec![]);
        while let Some((number, _)) = self.pop_due(done) {
            self.advance(number, done, &mut spent);
        }
        self.slots.release(&spent);
    }

    fn outlook(&self, promise: Nanos) -> Outlook {
        let unseen = self.last_closed(promise).saturating_add(1);
        let order = self.agenda.keys().next().map_or(unseen, |&window| window.min(unseen));
        let (lower, upper) = self.slicer.grid.edges(order);
        Outlook { order, upper, ..Outlook::from(lower) }
    }

    fn snapshot(&mut self) -> Vec<Pieces> {
        self.slots.settle();
        let (mut draft, mut slots) = (PiecesDraft::default(), vec![]);
        for (key, Key { cells, .. }) in self.keys.iter() {
            cells.iter().for_each(|cell| draft.push(key, cell.start, None));
            slots.extend(cells.iter().map(|cell| cell.slot));
        }
        vec![draft.finish(vec![], Some(self.slots.partials(&slots)))]
    }

    fn open(&self) -> usize {
        self.slots.len()
    }

    fn bytes(&self) -> usize {
        self.keys.bytes() + self.slots.bytes() + self.slots.len() * size_of::<Cell>()
    }
}

/// The cells that are in any of `windows`.
fn within<'a>(cells: &'a [Cell], windows: &RangeInclusive<i64>) -> &'a [Cell] {
    let cells = &cells[..cells.partition_point(|cell| cell.first <= *windows.end())];
    &cells[cells.partition_point(|cell| cell.last < *windows.start())..]
}

/// Adds those of a key's `windows` that have rows.
fn list(
    draft: &mut Draft,
    key: &[u8],
    cells: &[Cell],
    windows: RangeInclusive<i64>,
    edges: &mut EdgeCache,
) {
    let cells = within(cells, &windows);
    let (key, base) = (draft.labels.key(key), draft.slots.len());
    draft.slots.extend(cells.iter().map(|cell| cell.slot));
    let (mut window, mut start, mut end) = (*windows.start(), 0, 0);
    while let Some(cell) = cells.get(start) {
        window = window.max(cell.first);
        end += cells[end..].iter().take_while(|cell| cell.first <= window).count();
        let edges = edges.of(window);
        let label = Label { order: window, key, place: 0, closed: (edges.1, 0), edges };
        draft.push_range(label, (base + start) as u32..(base + end) as u32);
        if window >= *windows.end() {
            break;
        }
        window += 1;
        start += cells[start..].iter().take_while(|cell| cell.last < window).count();
    }
}

/// Leaves the same numbers in ranges that are in order and apart.
fn unite(ranges: &mut Vec<RangeInclusive<i64>>) {
    ranges.sort_unstable_by_key(|range| *range.start());
    ranges.dedup_by(|next, last| {
        let touches = *next.start() <= last.end().saturating_add(1);
        if touches {
            *last = *last.start()..=*last.end().max(next.end());
        }
        touches
    });
}

/// The edges of recent windows, which every key asks for in turn.
struct EdgeCache {
    grid: Grid,
    known: Vec<Option<(i64, (Nanos, Nanos))>>,
}

impl EdgeCache {
    fn of(&mut self, window: i64) -> (Nanos, Nanos) {
        match &mut self.known[usize::from(window as u8)] {
            Some((known, edges)) if *known == window => *edges,
            entry => entry.insert((window, self.grid.edges(window))).1,
        }
    }
}
