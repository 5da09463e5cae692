//! From rows to pieces, on the worker that parsed them.
//!
//! Rows that are sure to share their windows are folded into one partial before they are
//! exchanged: those of a key in one slice of a grid, or in one stretch of a session. Where that
//! saves little, as with shuffled rows or many keys, they travel as they are.

use std::sync::Arc;

use arrow_array::Int64Array;
use arrow_buffer::ScalarBuffer;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::grid::{Slice, Slicer};
use super::method::{Kind, Method, Timeline};
use super::session::Stretch;
use super::{END, Pieces, Window};
use crate::aggregate::Pick;
use crate::data::sort::gather;
use crate::data::{Batch, Column, Nanos, Places, Sorted};
use crate::error::Result;

/// A partial is about as large as this many rows, so folding fewer into one gains nothing.
const ROWS_PER_PARTIAL: usize = 4;
/// How many batches are passed on unfolded after one that did not fold.
const REST: u32 = 7;

pub struct Fold {
    method: Method,
    slicer: Option<Slicer>,
    resting: u32,
}

/// Rows that are admitted to a stage, in input order.
pub struct Admitted {
    pub keys: Vec<Column>,
    pub inputs: Batch,
    /// Needed only on [`Timeline::Event`].
    pub times: Option<ScalarBuffer<Nanos>>,
    pub places: Places,
}

/// Which partial each row goes to, and each partial's key and times.
#[derive(Default)]
struct Folding {
    picks: Vec<Pick>,
    key: Vec<u32>,
    stretches: Vec<Stretch>,
}

impl Fold {
    pub fn new(method: Method) -> Self {
        Self { slicer: method.grid().map(Slicer::new), method, resting: 0 }
    }

    pub fn pieces(&mut self, rows: Admitted) -> Result<Pieces> {
        let count = rows.inputs.rows;
        let (keys, key) = Pieces::keys_of(&rows.keys, count)?;
        let times = match (self.method.timeline, rows.times) {
            (Timeline::Event, Some(times)) => times,
            (Timeline::Hashed, _) => {
                gather(&keys.iter().map(hashed_time).collect::<Vec<_>>(), &key).into()
            }
            _ => rows.places.of(0..count).map(u64::cast_signed).collect(),
        };
        let mut pieces = Pieces {
            keys: Arc::new(keys),
            key,
            times,
            places: if self.method.needs_places() { rows.places } else { Places::Unwanted },
            columns: rows.inputs,
            partials: None,
            timeless: self.method.timeless,
        };
        if let Some(slicer) = self.slicer.as_mut().filter(|slicer| !slicer.grid.covers_all()) {
            let covered = |&row: &u32| {
                let slice = slicer.slice(pieces.times[row as usize]);
                slice.first <= slice.last
            };
            pieces = pieces.take((0..count as u32).filter(covered).collect())?;
        }
        Ok(self.fold(&pieces).unwrap_or(pieces))
    }

    fn fold(&mut self, rows: &Pieces) -> Option<Pieces> {
        self.resting = self.resting.saturating_sub(1);
        let most = rows.len() / ROWS_PER_PARTIAL;
        if self.resting > 0 || rows.keys.len() > most {
            return None;
        }
        let folding = match (&mut self.slicer, &self.method.kind) {
            (Some(slicer), _) => by_slice(rows, slicer, most),
            (None, Kind::Window(Window::Session { max_gap })) => by_stretch(rows, *max_gap, most),
            _ => return None,
        };
        let Some(Folding { picks, key, stretches }) = folding else {
            self.resting = REST + 1;
            return None;
        };
        let mut partials = self.method.calls.fresh(key.len());
        rows.add_to(&mut partials, &picks);
        let lasts =
            || Arc::new(Int64Array::from_iter_values(stretches.iter().map(|rows| rows.last))) as _;
        Some(Pieces {
            keys: rows.keys.clone(),
            times: stretches.iter().map(|rows| rows.first).collect(),
            places: Places::Unwanted,
            columns: Batch::new(self.slicer.is_none().then(lasts).into_iter().collect(), key.len()),
            key,
            partials: Some(Arc::new(partials)),
            timeless: rows.timeless,
        })
    }
}

/// A key's time on [`Timeline::Hashed`]. Checkpoints store it.
pub(super) fn hashed_time(key: &[u8]) -> Nanos {
    (xxh3_64(key) >> 2).cast_signed()
}

impl Folding {
    fn open(&mut self, key: u32, time: Nanos) -> u32 {
        self.key.push(key);
        self.stretches.push(Stretch { first: time, last: time });
        self.key.len() as u32 - 1
    }
}

fn by_slice(rows: &Pieces, slicer: &mut Slicer, most: usize) -> Option<Folding> {
    let (mut folding, mut slice) = (Folding::default(), Slice::default());
    let mut all = HashMap::with_capacity_and_hasher(3 * rows.keys.len(), Default::default());
    let mut picks = vec![Pick { from: 0, to: 0 }; rows.len()];
    // The start of each key's latest slice, and its partial. No slice starts at the end of time.
    let mut latest = vec![(END, 0); rows.keys.len()];
    let each = rows.key.iter().zip(rows.times.iter());
    for (((&key, &time), pick), from) in each.zip(&mut picks).zip(0..) {
        if !slice.holds(time) {
            slice = *slicer.slice(time);
        }
        let (start, latest) = (slice.start, &mut latest[key as usize]);
        if latest.0 != start {
            *latest = (start, *all.entry((start, key)).or_insert_with(|| folding.open(key, start)));
            if folding.key.len() > most {
                return None;
            }
        }
        *pick = Pick { from, to: latest.1 };
    }
    Some(Folding { picks, ..folding })
}

fn by_stretch(rows: &Pieces, max_gap: Nanos, most: usize) -> Option<Folding> {
    let mut folding = Folding { picks: Vec::with_capacity(rows.len()), ..Folding::default() };
    let mut latest = vec![u32::MAX; rows.keys.len()];
    for ((&key, &time), from) in rows.key.iter().zip(rows.times.iter()).zip(0..) {
        let (row, partial) = (Stretch { first: time, last: time }, &mut latest[key as usize]);
        match folding.stretches.get_mut(*partial as usize) {
            Some(own) if !own.ends_before(row, max_gap) && !row.ends_before(*own, max_gap) => {
                own.cover(row)
            }
            _ if folding.key.len() > most => return None,
            _ => *partial = folding.open(key, time),
        }
        folding.picks.push(Pick { from, to: *partial });
    }
    Some(folding)
}
