//! The operator that cuts windows, and owns all lasting state.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::journal::Journal;
use super::meter::Meter;
use super::operator::{Logic, Outbox, Site, Turn};
use super::reduce::{WindowRun, WindowRunId};
use super::{Epoch, Job, Report, Status, Sweep};
use crate::aggregate::Partials;
use crate::data::frame::malformed;
use crate::data::{Frame, Pack};
use crate::error::Result;
use crate::window::{END, Lane, Method, Pieces, worker_of};

/// What `assign` is given. Only pieces ever come from another worker.
pub enum Load {
    Pieces(Pieces),
    Sweep(Sweep),
    Save,
}

impl Pack for Load {
    type Context = Partials;

    fn pack(&self, frame: &mut Frame) {
        if let Self::Pieces(pieces) = self {
            pieces.pack(frame);
        }
    }

    fn unpack(frame: &mut Frame, calls: &Partials) -> Result<Self> {
        Pieces::unpack(frame, calls).map(Self::Pieces)
    }
}

pub struct Assign {
    site: Site,
    calls: Partials,
    /// One for each of the recipe's methods.
    lanes: Vec<Lane>,
    journal: Option<Journal>,
    /// The workers that finish this one's windows, in turn.
    finishers: Vec<usize>,
    runs: u64,
    is_live: bool,
    is_followed: bool,
    meter: Meter,
}

impl Assign {
    /// `neighbours` are the workers of this process.
    pub fn new(
        job: &Job,
        site: Site,
        neighbours: Range<usize>,
        memory: usize,
        meter: Meter,
    ) -> Result<Self> {
        let recipe = &job.recipes[site.stage];
        // With no keys one worker holds all state, so it has the others' memory, and they its work.
        let others = neighbours.clone().filter(|&worker| worker != site.worker);
        let (memory, finishers) = match recipe.methods[0].is_on_one_worker() {
            true if neighbours.len() > 1 => (memory * neighbours.len(), others.collect()),
            _ => (memory, vec![site.worker]),
        };
        let lane = |(method, share): (&Method, usize)| Lane::new(method.clone(), share);
        let mut lanes: Vec<_> = recipe.methods.iter().zip([memory, memory / 4]).map(lane).collect();
        if recipe.has_sole_group() && worker_of(&[], site.workers) == site.worker {
            lanes[0].open_sole_group()?;
        }
        Ok(Self {
            site,
            calls: recipe.methods[0].calls.clone(),
            lanes,
            journal: job.journaled.then(|| Journal::new(memory / 4)),
            finishers,
            runs: 0,
            is_live: job.live,
            is_followed: job.live && !recipe.is_last,
            meter,
        })
    }

    fn sweep(&mut self, sweep: Sweep, runs: &mut Vec<(usize, WindowRun)>) -> Result<Status> {
        let Sweep { promise, muted } = sweep;
        let (at_end, mut status) = (promise == END || !self.is_live, Status::default());
        for lane in &mut self.lanes {
            let swept = lane.sweep(promise)?;
            for (block, retracted) in [(swept.before, true), (swept.after, false)] {
                let Some(block) = block.filter(|block| block.len() > 0 && !muted) else { continue };
                self.runs += 1;
                let id = WindowRunId {
                    first: block.first_window(),
                    shard: self.site.worker,
                    serial: self.runs,
                };
                let finisher = self.finishers[self.runs as usize % self.finishers.len()];
                runs.push((finisher, WindowRun { id, block, retracted, at_end }));
            }
            status = status.and(Status {
                due: swept.due,
                least_closing: swept
                    .due
                    .filter(|&due| due <= promise)
                    .map(|_| lane.least_closing()),
                outlook: (self.is_followed || promise == END).then(|| lane.outlook(promise)),
                open: lane.open() as u64,
                spilled_bytes: lane.spilled_bytes(),
            });
        }
        Ok(status)
    }
}

impl Logic for Assign {
    type In = Load;
    type Out = WindowRun;

    fn context(&self) -> &Partials {
        &self.calls
    }

    fn turn(load: &Load) -> Turn {
        if matches!(load, Load::Pieces(_)) { Turn::InItsEpoch } else { Turn::LastInItsEpoch }
    }

    fn work(&mut self, load: Load, epoch: Epoch, outbox: &mut Outbox<WindowRun>) -> Result<()> {
        let started = Instant::now();
        match (load, &mut self.journal) {
            (Load::Pieces(pieces), journal) => {
                let pieces = Arc::new(pieces);
                self.lanes
                    .get_mut(usize::from(pieces.timeless))
                    .ok_or_else(malformed)?
                    .push(pieces.clone())?;
                outbox.reports.extend(
                    journal
                        .iter_mut()
                        .flat_map(|journal| journal.record(&pieces, &self.lanes))
                        .map(Report::Journal),
                );
            }
            (Load::Sweep(sweep), _) => {
                let status = self.sweep(sweep, &mut outbox.items)?;
                outbox.reports.push(Report::Swept { epoch, status });
            }
            (Load::Save, Some(journal)) => outbox
                .reports
                .extend(journal.seal(&mut self.lanes)?.into_iter().map(Report::Journal)),
            (Load::Save, None) => {}
        }
        let windows = outbox.items.iter().map(|(_, run)| run.block.len()).sum();
        self.meter.count(started, windows, self.lanes.iter().map(Lane::memory_bytes).sum());
        Ok(())
    }
}
