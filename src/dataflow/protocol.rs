//! What the driver and the workers say to each other.

use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Results, Sighting, StepStats};
use crate::data::{Batch, ByteList, Frame, Nanos, Pack};
use crate::error::{Error, Result};
use crate::source::{BadRow, Chunk, Event, Extent, Invitation, Lease, RowText, Widening};
use crate::window::{Dealing, Outlook};

/// Dataflow time.
pub type Epoch = u64;

/// From the driver to one stage on one worker.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Decode and filter a chunk, and hold its rows. Times after `horizon` move no time on.
    Decode {
        id: u64,
        chunk: Chunk,
        horizon: Nanos,
    },
    /// Let held rows count.
    Admit(Admission),
    /// Drop a held chunk.
    Discard {
        id: u64,
    },
    /// Take the results of the stage before, which came under `promise`.
    Rows {
        first_place: u64,
        promise: Nanos,
        #[serde(skip)]
        batch: Batch,
    },
    /// Take pieces from a checkpoint.
    Restore(#[serde(skip)] Frame),
    Sweep(Sweep),
    /// Complete the journal.
    Save,
    /// Say what this process sees of some files.
    Sight(Vec<PathBuf>),
    /// Hash part of this process's copy of a file.
    Digest {
        path: PathBuf,
        bytes: Range<u64>,
    },
    /// Report the meters.
    Tally,
}

#[derive(Serialize, Deserialize)]
pub struct Admission {
    pub id: u64,
    /// Which of the chunk's good rows. The chunk is dropped after its last.
    pub rows: Range<u32>,
    /// The place of the chunk's first row.
    pub first_place: u64,
    /// `None` where no row is late.
    pub lateness: Option<Lateness>,
    pub dealing: Dealing,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Lateness {
    pub allowed: Nanos,
    /// Rows before this are too late from the start.
    pub mark: Nanos,
    /// Query time once these rows are in.
    pub query_time: Nanos,
}

/// Closes or revises windows, a step's worth at most.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sweep {
    pub promise: Nanos,
    /// Whether its results were written before the run was resumed.
    pub muted: bool,
}

/// From one stage on one worker to the driver.
#[derive(Serialize, Deserialize)]
pub enum Report {
    Decoded {
        id: u64,
        summary: Box<Summary>,
        /// All the time that the worker has spent on the job.
        busy: Duration,
    },
    Admitted(Admitted),
    Swept {
        epoch: Epoch,
        status: Status,
    },
    Results {
        epoch: Epoch,
        /// Whether they are taken back.
        retracted: bool,
        #[serde(skip)]
        results: Results,
        /// For changes: equal for rows that cancel.
        #[serde(skip)]
        identities: ByteList,
    },
    Journal(JournalEntry),
    Sighted(Vec<Option<Sighting>>),
    Digest(u64),
    Tally(Vec<StepStats>),
    Failed(Error),
}

/// What a decoded chunk holds.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub extent: Extent,
    pub widening: Option<Widening>,
    /// In input order. Unless they are to be skipped, the good rows end at the first.
    pub bad_rows: Vec<BadRow>,
    pub good_rows: u32,
    /// How many rows the filters and joins made of the good ones.
    pub places: u64,
    pub times: Option<RangeInclusive<Nanos>>,
    /// What would suit an input that is all like it.
    pub dealing: Dealing,
    /// Rows that move time on, and their times: all of them for a replay, or else the last.
    pub records: Vec<(u32, Nanos)>,
    pub last_record: Option<RowText>,
    pub first_timeless: Option<RowText>,
    pub first_far_ahead: Option<RowText>,
    pub far_ahead: u64,
}

/// What became of the rows of an [`Admission`].
#[derive(Default, Serialize, Deserialize)]
pub struct Admitted {
    pub id: u64,
    pub filtered: u64,
    pub accepted: u64,
    pub too_late: u64,
    /// The rows that were too late: all if the job quotes rejects, or else the first.
    pub late_rows: Vec<RowText>,
    /// The row that made the first one late, if it is in the same chunk.
    pub record: Option<RowText>,
}

/// A worker's state after a sweep.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Status {
    /// The least promise at which another sweep would have work, if any would.
    pub due: Option<Nanos>,
    /// If the sweep left work undone, when the results of that became final at the earliest.
    pub least_closing: Option<Nanos>,
    /// Given at the end, and to a stage that another follows.
    pub outlook: Option<Outlook>,
    pub open: u64,
    pub spilled_bytes: u64,
}

impl Status {
    /// The state of two workers together.
    pub fn and(self, other: Self) -> Self {
        fn both<T>(left: Option<T>, right: Option<T>, join: fn(T, T) -> T) -> Option<T> {
            left.into_iter().chain(right).reduce(join)
        }
        Self {
            due: both(self.due, other.due, Ord::min),
            least_closing: both(self.least_closing, other.least_closing, Ord::min),
            outlook: both(self.outlook, other.outlook, Outlook::and),
            open: self.open + other.open,
            spilled_bytes: self.spilled_bytes + other.spilled_bytes,
        }
    }
}

/// A change to the pieces from which one stage on one worker can be rebuilt.
#[derive(Serialize, Deserialize)]
pub enum JournalEntry {
    /// Those so far are no longer needed.
    Restart,
    Pieces(#[serde(skip)] Frame),
    /// Those so far are the state as of the last [`Order::Save`].
    Seal,
}

/// Between process 0 and another, about a broker. It belongs to no epoch, and so holds none up.
#[derive(Serialize, Deserialize)]
pub enum Letter {
    /// Connect to the broker.
    Invitation(Invitation),
    /// Whether the process could.
    Answer {
        process: usize,
        outcome: Result<()>,
    },
    /// Fetch a partition.
    Lease(Lease),
    /// What came of that.
    Fetched {
        process: usize,
        event: Event,
    },
    /// Show that letters still get through.
    RollCall,
    Present,
}

impl Pack for Letter {
    type Context = ();

    fn pack(&self, frame: &mut Frame) {
        frame.put_value(self);
    }

    fn unpack(frame: &mut Frame, (): &()) -> Result<Self> {
        frame.take_value()
    }
}

impl Pack for Order {
    type Context = ();

    fn pack(&self, frame: &mut Frame) {
        frame.put_value(self);
        match self {
            Self::Rows { batch, .. } => batch.pack(frame),
            Self::Restore(pieces) => frame.0.extend(pieces.0.iter().cloned()),
            _ => {}
        }
    }

    fn unpack(frame: &mut Frame, (): &()) -> Result<Self> {
        let mut order = frame.take_value()?;
        match &mut order {
            Self::Rows { batch, .. } => *batch = Batch::unpack(frame, &())?,
            Self::Restore(pieces) => *pieces = std::mem::take(frame),
            _ => {}
        }
        Ok(order)
    }
}

/// A report, and who made it.
pub struct Signed {
    pub stage: usize,
    pub worker: usize,
    pub report: Report,
}

impl Pack for Signed {
    type Context = ();

    fn pack(&self, frame: &mut Frame) {
        frame.put_value(&(self.stage, self.worker, &self.report));
        match &self.report {
            Report::Results { results, identities, .. } => {
                results.pack(frame);
                identities.pack(frame);
            }
            Report::Journal(JournalEntry::Pieces(pieces)) => {
                frame.0.extend(pieces.0.iter().cloned())
            }
            _ => {}
        }
    }

    fn unpack(frame: &mut Frame, (): &()) -> Result<Self> {
        let (stage, worker, mut report) = frame.take_value()?;
        match &mut report {
            Report::Results { results, identities, .. } => {
                *results = Results::unpack(frame, &())?;
                *identities = ByteList::unpack(frame, &())?;
            }
            Report::Journal(JournalEntry::Pieces(pieces)) => *pieces = std::mem::take(frame),
            _ => {}
        }
        Ok(Self { stage, worker, report })
    }
}
