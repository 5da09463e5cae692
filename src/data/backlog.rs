//! Sorted runs that wait their turn, in memory or on disk.
//!
//! A backlog is an external merge sort that does no work for input that is in order: runs are
//! handed out as they are, and the caller merges only the parts that overlap. It holds rows until
//! a promise passes them, and results until nothing can come before them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::Pack;
use super::spill::SpillFile;
use crate::error::Result;

/// The size of a page on disk. Reading holds one page of each spilled run.
const PAGE_BYTES: usize = 128 << 10;
/// At this many spilled runs the smaller half are merged, to bound open files and pages.
const MOST_SPILLED_RUNS: usize = 96;
/// With fewer items than this from each run, visiting the runs costs more than their items.
const LEAST_SHARE: usize = 256;

/// Items in order of their positions.
pub trait Sorted: Pack {
    type Position: Ord + Clone;

    fn len(&self) -> usize;
    fn position(&self, index: usize) -> Self::Position;
    /// The memory that it holds.
    fn bytes(&self) -> usize;
    /// A sorted copy of `parts`. It may come as several runs if they are of different sorts.
    fn merge(parts: &[Part<Self>]) -> Result<Vec<Self>>;
}

/// Some neighbouring items of a run.
#[derive(Debug)]
pub struct Part<T> {
    pub run: Arc<T>,
    pub items: Range<usize>,
}

impl<T: Sorted> Part<T> {
    pub fn whole(run: impl Into<Arc<T>>) -> Self {
        let run = run.into();
        Self { items: 0..run.len(), run }
    }

    /// Whether `parts` are in order as they stand.
    pub fn in_order(parts: &[Self]) -> bool {
        parts.windows(2).all(|pair| pair[0].last() <= pair[1].nth(0))
    }

    /// Copies of at most `size` items each.
    pub fn pages(&self, size: usize) -> impl Iterator<Item = Result<Vec<T>>> {
        self.items.clone().step_by(size).map(move |start| {
            let items = start..self.items.end.min(start + size);
            T::merge(&[Self { run: self.run.clone(), items }])
        })
    }

    /// The position of the `n`th item, or of the last if there are fewer.
    fn nth(&self, n: usize) -> T::Position {
        self.run.position(self.items.start + n.min(self.items.len() - 1))
    }

    fn last(&self) -> T::Position {
        self.nth(usize::MAX)
    }

    /// The index after the first items whose positions pass.
    fn end_while(&self, passes: impl Fn(&T::Position) -> bool) -> usize {
        let Range { start: mut low, end: mut high } = self.items;
        while low < high {
            let middle = low.midpoint(high);
            if passes(&self.run.position(middle)) { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// Splits off the items up to `limit`.
    fn split_through(&mut self, limit: &T::Position) -> Self {
        let end = self.end_while(|position| position <= limit);
        let items = std::mem::replace(&mut self.items.start, end)..end;
        Self { run: self.run.clone(), items }
    }
}

/// What is left of a run: a part in memory, which is never empty, and perhaps more on disk.
struct Rest<T> {
    head: Part<T>,
    head_bytes: usize,
    tail: Option<SpillFile>,
}

impl<T: Sorted> Rest<T> {
    fn new(run: Arc<T>, tail: Option<SpillFile>) -> Self {
        Self { head_bytes: run.bytes(), head: Part::whole(run), tail }
    }

    fn read(mut file: SpillFile, context: &T::Context) -> Result<Option<Self>> {
        let Some(mut page) = file.read()? else { return Ok(None) };
        Ok(Some(Self::new(Arc::new(T::unpack(&mut page, context)?), Some(file))))
    }

    fn disk_bytes(&self) -> usize {
        self.tail.as_ref().map_or(0, SpillFile::bytes)
    }
}

pub struct Backlog<T: Sorted> {
    /// By their first positions, and a serial number that tells equal ones apart.
    runs: BTreeMap<(T::Position, u64), Rest<T>>,
    serial: u64,
    context: T::Context,
    memory_limit: usize,
    /// Memory of the runs that a spill would free.
    unspilled_bytes: usize,
    total_bytes: usize,
    /// All bytes ever written to disk.
    pub written: u64,
}

impl<T: Sorted<Context: Clone>> Backlog<T> {
    pub fn new(context: T::Context, memory_limit: usize) -> Self {
        let runs = BTreeMap::new();
        Self {
            runs,
            serial: 0,
            context,
            memory_limit,
            unspilled_bytes: 0,
            total_bytes: 0,
            written: 0,
        }
    }

    pub fn push(&mut self, run: Arc<T>) -> Result<()> {
        if run.len() > 0 {
            self.insert(Rest::new(run, None));
        }
        if self.unspilled_bytes > self.memory_limit { self.spill() } else { Ok(()) }
    }

    /// The least position held.
    pub fn first(&self) -> Option<&T::Position> {
        self.runs.first_key_value().map(|((position, _), _)| position)
    }

    /// Takes the least items, none past `limit`, and about `count` at most. The parts come in
    /// order of their first items. There are none only if nothing is left up to `limit`.
    pub fn take(&mut self, limit: Option<&T::Position>, count: usize) -> Result<Vec<Part<T>>> {
        let Some(least) = self.runs.values().next() else { return Ok(vec![]) };
        let reach = least.head.nth(count);
        let reach = limit.filter(|limit| **limit < reach).cloned().unwrap_or(reach);
        let within = || self.runs.iter().take_while(|((first, _), _)| *first <= reach);
        let share = (count / within().count().max(1)).max(LEAST_SHARE);
        let reach = within()
            .filter(|(_, rest)| rest.head.items.len() > share || rest.disk_bytes() > 0)
            .map(|(_, rest)| rest.head.nth(share))
            .fold(reach.clone(), Ord::min);
        self.take_through(&reach)
    }

    /// Takes the least items, none past `limit`, if one run has `least` that come before all others.
    pub fn take_lead(
        &mut self,
        limit: Option<&T::Position>,
        least: usize,
    ) -> Result<Option<Part<T>>> {
        let mut runs = self.runs.iter();
        let Some((_, Rest { head, .. })) = runs.next() else { return Ok(None) };
        let rival = runs.next().map(|((first, _), _)| first);
        let leads = |position: &T::Position| {
            rival.is_none_or(|rival| position < rival)
                && limit.is_none_or(|limit| position <= limit)
        };
        if head.items.len() < least || !leads(&head.nth(least - 1)) {
            return Ok(None);
        }
        let reach = head.run.position(head.end_while(leads) - 1);
        Ok(self.take_through(&reach)?.pop())
    }

    fn take_through(&mut self, reach: &T::Position) -> Result<Vec<Part<T>>> {
        let (mut parts, mut rests) = (vec![], vec![]);
        while self.first().is_some_and(|first| first <= reach)
            && let Some((_, mut rest)) = self.runs.pop_first()
        {
            self.discount(&rest);
            parts.push(rest.head.split_through(reach));
            match rest.tail {
                _ if !rest.head.items.is_empty() => rests.push(rest),
                Some(file) => rests.extend(Rest::read(file, &self.context)?),
                None => {}
            }
        }
        rests.into_iter().for_each(|rest| self.insert(rest));
        Ok(parts)
    }

    /// Shows all that is held, in no order.
    pub fn for_each(&self, mut visit: impl FnMut(&Part<T>) -> Result<()>) -> Result<()> {
        for rest in self.runs.values() {
            visit(&rest.head)?;
            for page in rest.tail.iter().flat_map(SpillFile::unread) {
                visit(&Part::whole(T::unpack(&mut page?, &self.context)?))?;
            }
        }
        Ok(())
    }

    /// Its size in memory, apart from a page of each spilled run.
    pub fn memory_bytes(&self) -> usize {
        self.unspilled_bytes
    }

    /// Its size in memory and on disk.
    pub fn total_bytes(&self) -> usize {
        self.total_bytes
    }

    fn insert(&mut self, rest: Rest<T>) {
        self.total_bytes += rest.head_bytes + rest.disk_bytes();
        self.unspilled_bytes += if rest.tail.is_none() { rest.head_bytes } else { 0 };
        self.serial += 1;
        self.runs.insert((rest.head.nth(0), self.serial), rest);
    }

    fn discount(&mut self, rest: &Rest<T>) {
        self.total_bytes -= rest.head_bytes + rest.disk_bytes();
        self.unspilled_bytes -= if rest.tail.is_none() { rest.head_bytes } else { 0 };
    }

    /// Merges the runs in memory into one on disk.
    fn spill(&mut self) -> Result<()> {
        let mut rests: Vec<_> = std::mem::take(&mut self.runs).into_values().collect();
        (self.unspilled_bytes, self.total_bytes) = (0, 0);
        rests.sort_by_key(|rest| rest.tail.as_ref().map(SpillFile::bytes));
        let spilled = rests.iter().filter(|rest| rest.tail.is_some()).count();
        let staying = if spilled < MOST_SPILLED_RUNS { spilled } else { spilled / 2 };
        rests.drain(rests.len() - staying..).for_each(|rest| self.insert(rest));
        let mut leaving = Self::new(self.context.clone(), usize::MAX);
        rests.into_iter().for_each(|rest| leaving.insert(rest));

        // A file holds one sorted run, so an item that steps back starts another.
        let mut files: Vec<(SpillFile, T::Position)> = vec![];
        while leaving.first().is_some() {
            for run in T::merge(&leaving.take(None, 1 << 15)?)? {
                let page_items = (run.len() * PAGE_BYTES / run.bytes().max(1)).max(1);
                let run = Part::whole(run);
                let index = files.iter().position(|(_, last)| *last <= run.nth(0));
                let mut file = index.map_or_else(SpillFile::create, |i| Ok(files.remove(i).0))?;
                for pages in run.pages(page_items) {
                    pages?.iter().try_for_each(|page| file.write(&page.packed()))?;
                }
                files.push((file, run.last()));
            }
        }
        for (file, _) in files {
            self.written += file.bytes() as u64;
            Rest::read(file, &self.context)?.into_iter().for_each(|rest| self.insert(rest));
        }
        Ok(())
    }
}
