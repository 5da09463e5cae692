//! The lasting state of one stage on one worker.
//!
//! ```text
//! pieces ─▶ backlog ── sweep(promise) ──▶ cutter ─▶ blocks
//!      └──── if order does not matter, and it has room ──┘
//! ```

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::cutter::{Intake, Revision};
use super::fold::hashed_time;
use super::grid::whole_windows;
use super::method::{Kind, Method, Timeline};
use super::pieces::PiecesDraft;
use super::{Block, Cutter, END, Grid, Outlook, Pieces, STEP_SIZE, Window};
use crate::data::{Backlog, Nanos, Part, Sorted};
use crate::error::Result;

/// A cutter that holds more than this no longer fits in cache, and is better fed in order.
const EARLY_BYTES: usize = 24 << 20;

/// About what a window takes on its way through `reduce`, with room to spare.
const BYTES_PER_RESULT: usize = 2 << 10;

pub struct Lane {
    method: Method,
    backlog: Backlog<Pieces>,
    cutter: Box<dyn Cutter>,
    /// What the cutter has revised, and later sweeps are to give.
    revisions: VecDeque<Revision>,
    early_bytes: usize,
    /// Pieces put in the backlog since the last sweep, which it may take on top of its own share.
    recent: usize,
    /// Its grid, if that tumbles and no window has had more than `most_at_once` pieces.
    tumble: Option<Grid>,
    most_at_once: usize,
}

/// What one sweep gave.
pub struct Swept {
    /// Windows that are taken back.
    pub before: Option<Block>,
    pub after: Option<Block>,
    /// The least promise at which another sweep would have work, if any would.
    pub due: Option<Nanos>,
}

impl Lane {
    pub fn new(method: Method, memory_limit: usize) -> Self {
        let early_bytes = EARLY_BYTES.min(memory_limit / 8);
        let backlog = Backlog::new(method.calls.clone(), memory_limit - early_bytes);
        Self {
            cutter: method.cutter(),
            tumble: method.grid().filter(Grid::is_tumbling),
            most_at_once: (memory_limit / BYTES_PER_RESULT).min(32 * STEP_SIZE),
            method,
            backlog,
            revisions: VecDeque::new(),
            early_bytes,
            recent: 0,
        }
    }

    /// Opens the one group of a query with aggregates but no keys, which is there with no rows.
    pub fn open_sole_group(&mut self) -> Result<()> {
        let mut draft = PiecesDraft::default();
        draft.push(&[], hashed_time(&[]), None);
        self.cutter.absorb(&Part::whole(draft.finish(vec![], Some(self.method.calls.fresh(1)))))
    }

    pub fn push(&mut self, pieces: Arc<Pieces>) -> Result<()> {
        // Partials come a key at a time, but rows that did not fold may land anywhere.
        let room = self.early_bytes / if pieces.partials.is_some() { 1 } else { 8 };
        let has_room = || !self.method.revising && self.cutter.bytes() < room;
        match self.cutter.intake(&pieces) {
            Intake::AtOnce => self.cutter.absorb(&Part::whole(pieces)),
            Intake::AnyOrder if has_room() => self.cutter.absorb(&Part::whole(pieces)),
            _ => {
                self.recent += pieces.len();
                self.backlog.push(pieces.sorted()?)
            }
        }
    }

    /// Does about a step's worth of what `promise` allows.
    pub fn sweep(&mut self, promise: Nanos) -> Result<Swept> {
        let own = self.own_promise(promise);
        if self.method.revising {
            return self.revise(own);
        }
        let whole = if own == END { self.take_whole_windows()? } else { None };
        let after = whole.map_or_else(|| self.feed_and_close(own), Ok)?;
        let due = [self.cutter.due(), self.backlog.first().map(|first| first.0)]
            .into_iter()
            .flatten()
            .min();
        let due = due.map(|due| match self.method.timeline {
            Timeline::Event => due,
            Timeline::Arrival if due < END => due.min(promise),
            _ => END,
        });
        Ok(Swept { before: None, after: Some(self.relabelled(after)), due })
    }

    /// The least time at which a result still to come can have become final.
    pub fn least_closing(&self) -> Nanos {
        let due = self.cutter.due().unwrap_or(END);
        // A partition is labelled with its own time, which is just before it is due.
        self.backlog.first().map_or(due, |first| first.0.min(due)).saturating_sub(1)
    }

    pub fn outlook(&self, promise: Nanos) -> Outlook {
        let mut outlook = self.cutter.outlook(self.reached(self.own_promise(promise)));
        if self.backlog.first().is_some() {
            outlook.place = 0;
        }
        match &self.method.kind {
            _ if self.method.timeless => Outlook::from(END),
            Kind::Window(Window::Whole) => Outlook::from(Nanos::MIN),
            _ => outlook,
        }
    }

    /// Shows pieces that would bring a new lane to the same state.
    pub fn snapshot(&mut self, mut save: impl FnMut(&Pieces)) -> Result<()> {
        let timeless = self.method.timeless;
        for pieces in self.cutter.snapshot() {
            let pieces = Pieces { timeless, ..pieces };
            for start in (0..pieces.len()).step_by(STEP_SIZE) {
                let page = start as u32..pieces.len().min(start + STEP_SIZE) as u32;
                save(&pieces.take(page.collect())?.without_unused_keys());
            }
        }
        self.backlog.for_each(|part| {
            Pieces::merge(std::slice::from_ref(part))
                .map(|pieces| pieces.iter().for_each(&mut save))
        })
    }

    /// How many windows, or slices or rows of them, are open.
    pub fn open(&self) -> usize {
        self.cutter.open()
    }

    /// Roughly the memory held.
    pub fn memory_bytes(&self) -> usize {
        self.cutter.bytes() + self.backlog.memory_bytes()
    }

    /// Roughly the size of a snapshot.
    pub fn total_bytes(&self) -> usize {
        self.cutter.bytes() + self.backlog.total_bytes()
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.backlog.written
    }

    /// A promise of event time as one on the lane's own timeline.
    fn own_promise(&self, promise: Nanos) -> Nanos {
        match self.method.timeline {
            Timeline::Event => promise,
            _ if promise == END => END,
            Timeline::Arrival => END - 1,
            Timeline::Deferred | Timeline::Hashed => Nanos::MIN,
        }
    }

    /// The promise as it holds for the cutter, which has yet to see the backlog.
    fn reached(&self, promise: Nanos) -> Nanos {
        self.backlog.first().map_or(promise, |first| first.0.min(promise).min(END - 1))
    }

    fn revise(&mut self, promise: Nanos) -> Result<Swept> {
        if self.revisions.is_empty() {
            self.feed(END)?;
            self.revisions = self.cutter.revise()?.into();
        }
        self.cutter.forget(self.reached(promise));
        let revision = self.revisions.pop_front();
        let blocks = revision.map(|own| (self.relabelled(own.before), self.relabelled(own.after)));
        let (before, after) = blocks.unzip();
        let is_behind = !self.revisions.is_empty() || self.backlog.first().is_some();
        Ok(Swept { before, after, due: is_behind.then_some(Nanos::MIN) })
    }

    fn feed_and_close(&mut self, promise: Nanos) -> Result<Block> {
        if self.cutter.due().is_none_or(|due| due > self.reached(promise)) || self.recent > 0 {
            self.feed(promise)?;
        }
        self.cutter.close(self.reached(promise))
    }

    /// At the end, takes the next tumbling windows straight from the backlog, while they fit.
    fn take_whole_windows(&mut self) -> Result<Option<Block>> {
        let Some(grid) = self.tumble.take().filter(|_| self.backlog.first().is_some()) else {
            return Ok(None);
        };
        if self.cutter.open() > 0 {
            let mut cutter = std::mem::replace(&mut self.cutter, self.method.cutter());
            for pieces in cutter.snapshot() {
                let pieces = Arc::new(Pieces { timeless: self.method.timeless, ..pieces });
                self.backlog.push(pieces.sorted()?)?;
            }
        }
        // Each block has a cost for each key, and a run may end after a few pieces.
        let most = self.most_at_once.clamp(STEP_SIZE, 2 * STEP_SIZE);
        let (mut parts, mut count) = (vec![], 0);
        while count < most / 2 && self.backlog.first().is_some() {
            count += self.take_into(&mut parts, None, most - count)?;
        }
        let last = parts
            .iter()
            .map(|part| part.run.times[part.items.end - 1])
            .fold(Nanos::MIN, Nanos::max);
        let (limit, mut count) = ((last.max(grid.slice(last).end - 1), u64::MAX), 0);
        while self.backlog.first().is_some_and(|first| *first <= limit) {
            if count > self.most_at_once {
                return parts.iter().try_for_each(|part| self.cutter.absorb(part)).map(|()| None);
            }
            count += self.take_into(&mut parts, Some(&limit), STEP_SIZE)?;
        }
        let grid = self.tumble.insert(grid);
        whole_windows(grid, parts, &self.method.calls).map(Some)
    }

    /// Adds about `most` pieces up to `limit` to `parts`, and says how many they were.
    fn take_into(
        &mut self,
        parts: &mut Vec<Part<Pieces>>,
        limit: Option<&(Nanos, u64)>,
        most: usize,
    ) -> Result<usize> {
        let more = self.backlog.take(limit, most)?;
        let count = more.iter().map(|part| part.items.len()).sum();
        parts.extend(more);
        Ok(count)
    }

    /// Moves about a step's worth of pieces up to `limit` from the backlog to the cutter.
    fn feed(&mut self, limit: Nanos) -> Result<()> {
        // Revising takes much memory for each piece, so a burst is worked off in steps as well.
        let most = if self.method.revising { STEP_SIZE } else { 32 * STEP_SIZE };
        let mut room = STEP_SIZE + if self.recent > most { 0 } else { self.recent };
        self.recent = 0;
        while room > 0 {
            let mut parts = self.backlog.take(Some(&(limit, u64::MAX)), room)?;
            if parts.is_empty() {
                break;
            } else if !Part::in_order(&parts) && self.wants_order(&parts) {
                parts = Pieces::merge(&parts)?.into_iter().map(Part::whole).collect();
            }
            for part in parts {
                room = room.saturating_sub(part.items.len());
                self.cutter.absorb(&part)?;
            }
        }
        Ok(())
    }

    /// Whether the cutter needs `parts` merged, or would spend longer on finding their places.
    fn wants_order(&self, parts: &[Part<Pieces>]) -> bool {
        const FEW: usize = 8;
        let scatters = |grid: &Grid| {
            let slice = |index| grid.last_from(parts[0].run.times[index]);
            let Range { start, end } = parts[0].items;
            parts.len() > FEW && slice(end - 1).abs_diff(slice(start)) > FEW as u64
        };
        parts.iter().any(|part| self.cutter.intake(&part.run) != Intake::AnyOrder)
            || matches!(&self.method.kind, Kind::Window(Window::Grid(grid)) if scatters(grid))
    }

    /// Takes the times that only stood in for event time off a block's labels.
    fn relabelled(&self, mut block: Block) -> Block {
        let whole = matches!(self.method.kind, Kind::Window(Window::Whole));
        if let Block::Windows(windows) = &mut block
            && (whole || self.method.timeless)
        {
            for label in &mut Arc::make_mut(&mut windows.labels).labels {
                (label.order, label.edges) = (END, (END, END));
            }
        }
        block
    }
}
