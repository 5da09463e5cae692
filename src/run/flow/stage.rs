//! One stage, as the driver sees it: what it is promised, and the sweeps that are under way.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Sweeping;
use super::changes::{self, Side};
use super::collector::{Collector, Quota, Release};
use super::depth::Depth;
use crate::data::{Batch, ByteList, Nanos};
use crate::dataflow::{Crew, Epoch, Order, Recipe, Results, Status, Sweep, order_bound};
use crate::error::Result;
use crate::plan::{Edge, MAX_JOINED};
use crate::sink::Output;
use crate::window::{END, Outlook};

pub struct Flow {
    stage: usize,
    follows: Option<Edge>,
    passes_times_on: bool,
    is_sorted: bool,
    revising: bool,
    promise: Nanos,
    /// The place of the next row that the stage before gives it.
    next_place: u64,
    /// What was known of those rows from each place on, for a stage that passes their times on.
    inherited: VecDeque<(u64, Outlook)>,
    /// Whether it has had rows or a promise since the last sweep was ordered.
    is_stale: bool,
    /// Whether the last sweep left work undone.
    is_behind: bool,
    is_exhausted: bool,
    depth: Depth,
    sweeps: VecDeque<Pending>,
    status: Status,
    /// What the next stage may be promised, once the results so far have been given to it.
    outlook: Option<Outlook>,
    collector: Collector,
    changes: VecDeque<Output>,
}

/// What a checkpoint holds of a [`Flow`].
#[derive(Clone, Serialize, Deserialize)]
pub struct Standing {
    promise: Nanos,
    next_place: u64,
    inherited: VecDeque<(u64, Outlook)>,
    quota: Quota,
}

/// A sweep, and what has been reported of it.
struct Pending {
    epoch: Epoch,
    sweep: Sweep,
    next_place: u64,
    status: Status,
    before: Side,
    after: Side,
}

impl Flow {
    pub fn new(stage: usize, recipe: &Recipe, revising: bool, memory: usize) -> Self {
        let quota = Quota { offset: recipe.stage.offset, limit: recipe.stage.limit };
        Self {
            stage,
            follows: recipe.stage.follows,
            passes_times_on: recipe.passes_times_on(),
            is_sorted: !recipe.stage.order_by.is_empty(),
            revising,
            promise: Nanos::MIN,
            next_place: 0,
            inherited: VecDeque::new(),
            is_stale: true,
            is_behind: false,
            is_exhausted: false,
            depth: Depth::new(memory),
            sweeps: VecDeque::new(),
            status: Status::default(),
            outlook: None,
            collector: Collector::new(quota, memory),
            changes: VecDeque::new(),
        }
    }

    pub fn standing(&self) -> Standing {
        let Self { promise, next_place, .. } = *self;
        Standing {
            promise,
            next_place,
            inherited: self.inherited.clone(),
            quota: self.collector.quota,
        }
    }

    pub fn resume(&mut self, standing: Standing) {
        Standing {
            promise: self.promise,
            next_place: self.next_place,
            inherited: self.inherited,
            quota: self.collector.quota,
        } = standing;
    }

    /// Takes note that rows have been admitted.
    pub fn touch(&mut self) {
        self.is_stale = true;
    }

    pub fn promise(&mut self, promise: Nanos) {
        if promise > self.promise {
            (self.promise, self.is_stale) = (promise, true);
            self.is_behind |= promise == END;
        }
    }

    /// Takes results of the stage before, which any worker can prepare.
    pub fn feed(&mut self, batch: Batch, worker: usize, crew: &Crew) {
        let (first_place, promise) = (self.next_place, self.promise);
        // A join may make many rows of each, and they need places too.
        self.next_place += MAX_JOINED as u64;
        self.is_stale = true;
        crew.send(self.stage, worker, Order::Rows { first_place, promise, batch });
    }

    /// Takes what is known of the rows that the stage before has yet to give.
    pub fn expect(&mut self, outlook: Outlook) {
        let time = self.follows.map_or(Nanos::MIN, |edge| match edge {
            Edge::Lower => outlook.lower,
            Edge::End => outlook.end,
            Edge::Upper => outlook.upper,
        });
        self.promise(time.min(END - 1));
        if self.passes_times_on && self.inherited.back().is_none_or(|last| last.1 != outlook) {
            self.inherited.pop_back_if(|last| last.0 == self.next_place);
            self.inherited.push_back((self.next_place, outlook));
            self.is_stale = true;
        }
    }

    /// Orders a sweep if one has work, and says whether it did.
    pub fn sweep(&mut self, sweeping: Sweeping, crew: &mut Crew) -> bool {
        let has_work = (self.is_stale || self.is_behind) && !self.is_done();
        if !has_work || self.is_exhausted || self.sweeps.len() >= self.depth.of(sweeping) {
            return false;
        }
        let sweep = Sweep { promise: self.promise, muted: sweeping == Sweeping::Muted };
        crew.broadcast(self.stage, || Order::Sweep(sweep));
        let (status, before, after) = Default::default();
        let (epoch, next_place) = (crew.end_epoch(), self.next_place);
        self.sweeps.push_back(Pending { epoch, sweep, next_place, status, before, after });
        self.is_stale = false;
        true
    }

    pub fn swept(&mut self, epoch: Epoch, status: Status) {
        if let Some(pending) = self.pending(epoch) {
            pending.status = pending.status.and(status);
        }
    }

    pub fn results(
        &mut self,
        epoch: Epoch,
        retracted: bool,
        results: Results,
        identities: ByteList,
    ) {
        if let Some(Pending { before, after, .. }) = self.pending(epoch) {
            if retracted { before } else { after }.push(results, identities);
        }
    }

    fn pending(&mut self, epoch: Epoch) -> Option<&mut Pending> {
        self.sweeps.iter_mut().find(|pending| pending.epoch == epoch)
    }

    /// Takes in the oldest sweep if all its reports have come, and all before it has been given.
    pub fn land(&mut self, sweeping: Sweeping, crew: &Crew) -> Result<bool> {
        let is_clear = !self.is_ready();
        let landed = self.sweeps.pop_front_if(|pending| is_clear && crew.is_through(pending.epoch));
        let Some(Pending { sweep, next_place, status, before, after, .. }) = landed else {
            return Ok(false);
        };
        let at_end = sweep.promise == END;
        let is_behind = status.due.is_some_and(|due| due <= sweep.promise);
        self.is_behind = is_behind || (self.promise == END && !at_end);
        self.is_exhausted |= at_end && !is_behind;
        self.status = status;
        self.depth.adapt(after.bytes(), crew.workers);
        if self.revising {
            self.changes.extend(changes::net(&before, &after)?);
        } else {
            after.into_results().try_for_each(|part| self.collector.push(part.run))?;
        }

        let least = if at_end { status.outlook.map(|own| own.order) } else { status.least_closing };
        self.collector.release = match least {
            _ if matches!(sweeping, Sweeping::Early | Sweeping::Muted) => Release::None,
            _ if !is_behind => Release::All,
            Some(least) if !self.is_sorted => Release::Before(order_bound(least, !at_end)),
            _ => Release::None,
        };
        if !is_behind && !at_end && !sweep.muted {
            self.outlook = status.outlook.and_then(|own| self.outlook_of_results(own, next_place));
        }
        Ok(true)
    }

    fn outlook_of_results(&mut self, own: Outlook, next_place: u64) -> Option<Outlook> {
        if !self.passes_times_on {
            return Some(own);
        }
        let least_place = own.place.min(next_place);
        let in_force = self.inherited.partition_point(|(place, _)| *place <= least_place);
        self.inherited.drain(..in_force.checked_sub(1)?);
        self.inherited.front().map(|(_, outlook)| *outlook)
    }

    /// Takes results that an earlier run was holding.
    pub fn hold(&mut self, results: Results) -> Result<()> {
        self.collector.push(results.into())
    }

    pub fn held_bytes(&self) -> u64 {
        self.collector.bytes() as u64
    }

    pub fn is_revising(&self) -> bool {
        self.revising
    }

    /// Whether it has results to give now.
    pub fn is_ready(&self) -> bool {
        !self.changes.is_empty() || self.collector.is_ready()
    }

    pub fn take(&mut self) -> Result<Option<Output>> {
        self.changes.pop_front().map_or_else(|| self.collector.take(), |changes| Ok(Some(changes)))
    }

    pub fn take_outlook(&mut self) -> Option<Outlook> {
        if self.is_ready() { None } else { self.outlook.take() }
    }

    /// Whether more rows would only pile up.
    pub fn is_busy(&self) -> bool {
        self.is_behind || self.is_ready()
    }

    /// Whether all that its promise allows has been given.
    pub fn is_settled(&self) -> bool {
        !self.is_stale && !self.is_busy() && self.sweeps.is_empty()
    }

    /// Whether it will give no more.
    pub fn is_done(&self) -> bool {
        self.collector.is_full() || (self.is_exhausted && !self.is_ready())
    }

    pub fn status(&self) -> Status {
        let spilled_bytes = self.status.spilled_bytes + self.collector.spilled_bytes();
        Status { spilled_bytes, ..self.status }
    }
}
