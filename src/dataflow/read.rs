//! A stage's first operator: from orders to pieces, each addressed to the worker that holds its key.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Instant;

use arrow_array::{Array, BooleanArray};

use super::admit::{Accepted, HeldChunk};
use super::assign::Load;
use super::copies::{Sighting, digest};
use super::meter::{Meter, Meters};
use super::operator::{Logic, Outbox, Site, Turn};
use super::prepare::Prepared;
use super::{Epoch, Job, Order, Report};
use crate::data::frame::malformed;
use crate::data::{Nanos, Pack, Places, Sorted};
use crate::error::Result;
use crate::source::{Decoder, Shelf, Slot};
use crate::window::{Admitted, Dealer, Dealing, Fold, Method, NULL_TIME, Pieces};

pub struct Read {
    job: Rc<Job>,
    site: Site,
    decoder: Decoder,
    shelf: Shelf,
    held: HashMap<u64, (HeldChunk, Option<Slot>)>,
    /// One for each of the recipe's methods.
    folds: Vec<(Fold, Dealer)>,
    /// As the driver has last said.
    dealing: Dealing,
    meters: Meters,
    source: Option<Meter>,
    filter: Meter,
    fold: Meter,
}

impl Read {
    pub fn new(job: Rc<Job>, site: Site, shelf: Shelf, meters: &Meters) -> Self {
        let fold = |method: &Method| (Fold::new(method.clone()), Dealer::new(method, site.workers));
        Self {
            decoder: job.decoder.clone(),
            shelf,
            held: HashMap::new(),
            folds: job.recipes[site.stage].methods.iter().map(fold).collect(),
            dealing: Dealing::default(),
            source: (site.stage == 0).then(|| meters.add("source")),
            filter: meters.add("admit, filter"),
            fold: meters.add("fold"),
            meters: meters.clone(),
            job,
            site,
        }
    }

    /// Folds rows, those with a NULL time apart, and deals the pieces.
    fn accept(&mut self, accepted: Accepted, outbox: &mut Outbox<Load>) -> Result<()> {
        let Accepted { mut rows, first_place, query_times } = accepted;
        if let Some(times) = rows.times.clone().filter(|times| times.null_count() > 0) {
            if self.folds.len() == 1 {
                rows.times = Some(times.iter().map(|time| time.unwrap_or(NULL_TIME)).collect());
            } else {
                let timed = BooleanArray::from_iter(times.iter().map(|time| time.is_some()));
                let mut timeless = rows.filter(&arrow_arith::boolean::not(&timed)?)?;
                timeless.times =
                    Some(query_times.unwrap_or_else(|| vec![Nanos::MIN; timeless.rows()]).into());
                let places = |wanted| {
                    let own = (0..).zip(timed.values()).filter(|(_, timed)| *timed == wanted);
                    Places::After(first_place, own.map(|(row, _)| row).collect())
                };
                self.fold(1, timeless, places(false), outbox)?;
                return self.fold(0, rows.filter(&timed)?, places(true), outbox);
            }
        }
        self.fold(0, rows, Places::From(first_place), outbox)
    }

    fn fold(
        &mut self,
        lane: usize,
        rows: Prepared,
        places: Places,
        outbox: &mut Outbox<Load>,
    ) -> Result<()> {
        if rows.rows() == 0 {
            return Ok(());
        }
        let started = Instant::now();
        let times = rows.times.map(|times| times.into_parts().1);
        let rows = Admitted { keys: rows.keys.columns, inputs: rows.inputs, times, places };
        let pieces = self.folds[lane].0.pieces(rows)?;
        let (count, bytes) = (pieces.len(), pieces.bytes());
        self.deal(pieces, outbox)?;
        self.fold.count(started, count, bytes);
        Ok(())
    }

    fn deal(&mut self, pieces: Pieces, outbox: &mut Outbox<Load>) -> Result<()> {
        let shares = match self.job.recipes[self.site.stage].exchanges() {
            false => vec![(self.site.worker, pieces)],
            true => {
                let (_, dealer) =
                    self.folds.get_mut(usize::from(pieces.timeless)).ok_or_else(malformed)?;
                dealer.deal(pieces, self.dealing)?
            }
        };
        outbox
            .items
            .extend(shares.into_iter().map(|(worker, share)| (worker, Load::Pieces(share))));
        Ok(())
    }
}

impl Logic for Read {
    type In = Order;
    type Out = Load;

    fn context(&self) -> &() {
        &()
    }

    fn turn(order: &Order) -> Turn {
        if matches!(order, Order::Decode { .. }) { Turn::AtLeisure } else { Turn::Now }
    }

    fn work(&mut self, order: Order, _: Epoch, outbox: &mut Outbox<Load>) -> Result<()> {
        let (job, started) = (self.job.clone(), Instant::now());
        let recipe = &job.recipes[self.site.stage];
        match order {
            Order::Decode { id, chunk, horizon } => {
                let (chunk, slot) = self.shelf.redeem(chunk)?;
                let decoded = self.decoder.decode_coded(&chunk)?;
                let bytes = decoded.batch.bytes() * (self.held.len() + 1);
                self.source
                    .iter()
                    .for_each(|meter| meter.count(started, decoded.batch.rows, bytes));
                let started = Instant::now();
                let (held, summary) = HeldChunk::new(&job, decoded, horizon, &self.folds[0].1)?;
                self.filter.count(started, 0, 0);
                self.held.insert(id, (held, slot));
                outbox.reports.push(Report::Decoded {
                    id,
                    summary: Box::new(summary),
                    busy: self.meters.busy(),
                });
            }
            Order::Admit(admission) => {
                let (held, _) = self.held.get(&admission.id).ok_or_else(malformed)?;
                let (accepted, report) = held.admit(&admission, job.quotes_rejects)?;
                self.dealing = admission.dealing;
                if held.ends_with(&admission) {
                    self.held.remove(&admission.id);
                }
                self.filter.count(started, accepted.rows.rows(), accepted.rows.inputs.bytes());
                self.accept(accepted, outbox)?;
                outbox.reports.push(Report::Admitted(report));
            }
            Order::Discard { id } => drop(self.held.remove(&id)),
            Order::Rows { first_place, promise, batch } => {
                let rows = Prepared::new(recipe, batch)?;
                self.filter.count(started, rows.rows(), rows.inputs.bytes());
                let query_times =
                    rows.times.as_ref().map(|times| vec![promise; times.null_count()]);
                self.accept(Accepted { rows, first_place, query_times }, outbox)?;
            }
            Order::Restore(mut frame) => {
                self.deal(Pieces::unpack(&mut frame, &recipe.methods[0].calls)?, outbox)?
            }
            Order::Sweep(sweep) => outbox.items.push((self.site.worker, Load::Sweep(sweep))),
            Order::Save => outbox.items.push((self.site.worker, Load::Save)),
            Order::Sight(paths) => {
                let sightings = paths.iter().map(|path| Sighting::of(path));
                outbox.reports.push(Report::Sighted(sightings.collect()));
            }
            Order::Digest { path, bytes } => {
                outbox.reports.push(Report::Digest(digest(&path, bytes)?));
            }
            Order::Tally => outbox.reports.push(Report::Tally(self.meters.read())),
        }
        Ok(())
    }
}
