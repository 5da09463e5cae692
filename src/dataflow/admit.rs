//! A decoded chunk, held until the driver says where its rows stand and which are too late.
//!
//! Whether a row is late depends on all rows before it, which other workers may have decoded. So
//! a worker first reports its chunk's greatest time, and is then told the mark at the chunk's start.

use std::iter::repeat_n;
use std::ops::{Range, RangeInclusive};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, Int64Array, UInt32Array};
use arrow_buffer::{BooleanBufferBuilder, ScalarBuffer};

use super::prepare::{Prepared, failing_rows};
use super::protocol::{Admission, Admitted, Lateness, Summary};
use super::{Job, Recipe, Watch};
use crate::data::{Batch, Nanos};
use crate::error::Result;
use crate::source::{BadRow, Decoded, Locator, RowText};
use crate::window::Dealer;

/// Stands for NULL among the times that are watched.
const NO_TIME: Nanos = Nanos::MIN;

pub struct HeldChunk {
    prepared: Prepared,
    /// The time of each good row, whether or not the filters kept it.
    clock: Option<ScalarBuffer<Nanos>>,
    horizon: Nanos,
    /// The least of the clock's times.
    least: Nanos,
    /// The furthest that one of them is behind another before it.
    lag: u64,
    good_rows: u32,
    locator: Locator,
    /// Each good row's index among those decoded, if some of those turned out bad.
    decoded_rows: Option<Vec<u32>>,
}

/// Rows that count.
pub struct Accepted {
    pub rows: Prepared,
    pub first_place: u64,
    /// Query time as of each row whose time is NULL, if there is one.
    pub query_times: Option<Vec<Nanos>>,
}

impl HeldChunk {
    pub fn new(
        job: &Job,
        decoded: Decoded,
        horizon: Nanos,
        dealer: &Dealer,
    ) -> Result<(Self, Summary)> {
        let Decoded { mut batch, extent, mut bad_rows, widening, locator } = decoded;
        let recipe = &job.recipes[0];
        let mut decoded_rows = None;
        let prepared = match Prepared::new(recipe, batch.clone()) {
            Ok(prepared) if job.skips_bad_rows || bad_rows.is_empty() => prepared,
            _ => {
                let good = sift(recipe, &batch, &locator, &mut bad_rows, job.skips_bad_rows);
                batch = batch.take(&UInt32Array::from(good.clone()))?;
                decoded_rows = Some(good);
                Prepared::new(recipe, batch.clone())?
            }
        };
        let clock = match (&recipe.clock, &prepared.origins) {
            _ if matches!(job.watch, Watch::Never | Watch::Range) => None,
            (Some(clock), Some(_)) => Some(clock.eval(&batch)?.as_primitive::<Int64Type>().clone()),
            _ => prepared.times.clone(),
        };
        let clock = clock.map(|clock| match clock.null_count() {
            0 => clock.into_parts().1,
            _ => clock.iter().map(|time| time.unwrap_or(NO_TIME)).collect(),
        });
        let (least, lag, good_rows) = (NO_TIME, 0, batch.rows as u32);
        let mut held =
            Self { prepared, clock, horizon, least, lag, good_rows, locator, decoded_rows };

        let times = held.prepared.times.as_ref();
        let mut summary = Summary {
            extent,
            widening,
            bad_rows,
            good_rows: held.good_rows,
            places: held.prepared.rows() as u64,
            times: times.filter(|_| job.watch == Watch::Range).and_then(range),
            dealing: times
                .filter(|_| !job.live)
                .map(|times| dealer.choose(times.values()))
                .unwrap_or_default(),
            records: vec![],
            last_record: None,
            first_timeless: None,
            first_far_ahead: None,
            far_ahead: 0,
        };
        held.watch_times(&mut summary, job.watch);
        Ok((held, summary))
    }

    fn watch_times(&mut self, summary: &mut Summary, watch: Watch) {
        let Some(clock) = &self.clock else { return };
        let (mut record, mut first_far_ahead) = ((0, Nanos::MIN), None);
        let (mut least, mut lag) = (Nanos::MAX, 0);
        for (&time, row) in clock.iter().zip(0..) {
            least = least.min(time);
            if time > self.horizon {
                first_far_ahead.get_or_insert(row);
                summary.far_ahead += 1;
            } else if time > record.1 {
                record = (row, time);
                if watch == Watch::Records {
                    summary.records.push(record);
                }
            } else {
                lag = lag.max(record.1.abs_diff(time));
            }
        }
        (self.least, self.lag) = (least, lag);
        let record = Some(record).filter(|record| record.1 > Nanos::MIN);
        summary.records.extend(record.filter(|_| watch != Watch::Records));
        let kept_nulls = self.prepared.times.as_ref().and_then(Array::nulls);
        let first_timeless = kept_nulls.and_then(|nulls| nulls.iter().position(|valid| !valid));
        summary.last_record = self.quote_one(record.map(|record| record.0));
        summary.first_far_ahead = self.quote_one(first_far_ahead);
        summary.first_timeless =
            self.quote_one(first_timeless.map(|row| self.prepared.origin(row) as u32));
    }

    /// Whether this admission is the chunk's last.
    pub fn ends_with(&self, admission: &Admission) -> bool {
        admission.rows.end == self.good_rows
    }

    pub fn admit(&self, admission: &Admission, quote_all: bool) -> Result<(Accepted, Admitted)> {
        let range = self.prepared.rows_from(admission.rows.clone());
        let kept = match &self.prepared.origins {
            Some(origins) => origins[range.clone()].chunk_by(|a, b| a == b).count(),
            None => range.len(),
        };
        let (filtered, kept) = ((admission.rows.len() - kept) as u64, kept as u64);
        let mut report =
            Admitted { id: admission.id, filtered, accepted: kept, ..Admitted::default() };
        let first_place = admission.first_place + range.start as u64;
        let mut accepted =
            Accepted { rows: self.prepared.slice(range.clone()), first_place, query_times: None };
        let (Some(lateness), Some(clock)) = (admission.lateness, &self.clock) else {
            return Ok((accepted, report));
        };

        let (mut late, mut query_times) = (vec![], vec![]);
        for (origin, mark) in self.stragglers(clock, admission.rows.clone(), lateness) {
            let made = self.prepared.rows_from(origin..origin + 1).len();
            if clock[origin as usize] == NO_TIME {
                query_times.extend(repeat_n(mark.min(lateness.query_time), made));
            } else if made > 0 {
                late.push((origin, mark));
            }
        }
        accepted.query_times = Some(query_times);
        let Some(&(first, mark)) = late.first() else { return Ok((accepted, report)) };

        let late: Vec<_> = late.into_iter().map(|(origin, _)| origin).collect();
        let mut keep = BooleanBufferBuilder::new(range.len());
        keep.append_n(range.len(), true);
        let dropped = late.iter().flat_map(|&origin| self.prepared.rows_from(origin..origin + 1));
        dropped.for_each(|row| keep.set_bit(row - range.start, false));
        accepted.rows = accepted.rows.filter(&keep.finish().into())?;
        report.too_late = late.len() as u64;
        report.accepted -= report.too_late;
        report.late_rows = self.quote(&late[..if quote_all { late.len() } else { 1 }]);
        let record = mark.saturating_add(lateness.allowed);
        let record = clock[..first as usize].iter().position(|&time| time == record);
        report.record = self.quote_one(record.map(|row| row as u32));
        Ok((accepted, report))
    }

    /// Those of `rows` that are before the mark or have no time, each with the mark as it arrives.
    fn stragglers(
        &self,
        clock: &[Nanos],
        rows: Range<u32>,
        lateness: Lateness,
    ) -> Vec<(u32, Nanos)> {
        let (mut mark, mut stragglers) = (lateness.mark, vec![]);
        if self.least > mark && self.lag <= lateness.allowed.unsigned_abs() {
            return stragglers;
        }
        for (&time, row) in clock[rows.start as usize..].iter().zip(rows) {
            if time < mark || time == NO_TIME {
                stragglers.push((row, mark));
            } else if time <= self.horizon {
                mark = mark.max(time.saturating_sub(lateness.allowed));
            }
        }
        stragglers
    }

    fn quote(&self, good_rows: &[u32]) -> Vec<RowText> {
        let decoded =
            |&row: &u32| self.decoded_rows.as_ref().map_or(row, |rows| rows[row as usize]);
        self.locator.rows(&good_rows.iter().map(decoded).collect::<Vec<_>>())
    }

    fn quote_one(&self, good_row: Option<u32>) -> Option<RowText> {
        self.quote(&[good_row?]).pop()
    }
}

fn range(times: &Int64Array) -> Option<RangeInclusive<Nanos>> {
    match times.values().as_ref() {
        all @ [first, .., last] if times.null_count() == 0 && all.is_sorted() => {
            Some(*first..=*last)
        }
        _ => Some(arrow_arith::aggregate::min(times)?..=arrow_arith::aggregate::max(times)?),
    }
}

/// Adds the rows on which an expression fails to `bad_rows`, and gives the good ones. Unless bad
/// rows are skipped, only the first is kept, and the good rows end there.
fn sift(
    recipe: &Recipe,
    batch: &Batch,
    locator: &Locator,
    bad_rows: &mut Vec<BadRow>,
    skipping: bool,
) -> Vec<u32> {
    let most = if skipping { usize::MAX } else { 1 };
    let failures = failing_rows(batch, most, |rows| Prepared::new(recipe, rows).err());
    let (failed, errors): (Vec<_>, Vec<_>) = failures.into_iter().unzip();
    bad_rows.extend(
        locator.rows(&failed).into_iter().zip(errors).map(|(row, error)| BadRow { row, error }),
    );
    bad_rows.sort_by_key(|bad| bad.row.line);
    bad_rows.truncate(most);

    let mut good: Vec<_> =
        (0..batch.rows as u32).filter(|row| failed.binary_search(row).is_err()).collect();
    if let Some(first) = bad_rows.first().filter(|_| !skipping) {
        good.truncate(locator.rows(&good).partition_point(|row| row.line < first.row.line));
    }
    good
}
