//! What each kind of window must do.

use super::{Block, Pieces};
use crate::data::{Nanos, Part};
use crate::error::Result;
use serde::{Deserialize, Serialize};

/// Cuts pieces into windows, and holds the open ones.
///
/// A *promise* is the least time that any later piece can have. A cutter is made either for final
/// results, and is then asked to `close`, or for changes, and is then asked to `revise` and
/// `forget`.
pub trait Cutter {
    /// Takes in pieces.
    fn absorb(&mut self, part: &Part<Pieces>) -> Result<()>;

    /// How it must be given pieces like these.
    fn intake(&self, _pieces: &Pieces) -> Intake {
        Intake::InOrder
    }

    /// Takes out about a step's worth of the windows that `promise` makes final.
    fn close(&mut self, promise: Nanos) -> Result<Block>;

    /// The least promise at which `close` may give something, if anything is open.
    fn due(&self) -> Option<Nanos>;

    /// The windows that have changed since the last call, in steps if they far outnumber the pieces.
    fn revise(&mut self) -> Result<Vec<Revision>>;

    /// Frees what no piece can change after `promise`, now or at a later call.
    fn forget(&mut self, promise: Nanos);

    /// What is known of the results still to come. It may look at every key.
    fn outlook(&self, promise: Nanos) -> Outlook;

    /// Pieces that would bring a new cutter to the same state.
    fn snapshot(&mut self) -> Vec<Pieces>;

    /// How many windows, or slices or rows of them, it holds.
    fn open(&self) -> usize;

    /// Roughly the memory that it holds.
    fn bytes(&self) -> usize;
}

/// Some keys' changed windows, as they were and as they are.
pub struct Revision {
    pub before: Block,
    pub after: Block,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intake {
    /// In order of time and place, and for final results only once the promise has passed them.
    InOrder,
    /// At any time and in any order.
    AnyOrder,
    /// As they come.
    AtOnce,
}

/// The least values that results still to come can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outlook {
    /// Of [`Label::order`](super::Label::order).
    pub order: Nanos,
    /// Of the lower edge, and the first row's time.
    pub lower: Nanos,
    /// Of the last row's time.
    pub end: Nanos,
    pub upper: Nanos,
    /// Of the input's places, if rows are passed on.
    pub place: u64,
}

impl Outlook {
    /// No time is less than `time`.
    pub fn from(time: Nanos) -> Self {
        Self { order: time, lower: time, end: time, upper: time, place: u64::MAX }
    }

    /// What holds for the results of both.
    pub fn and(self, other: Self) -> Self {
        Self {
            order: self.order.min(other.order),
            lower: self.lower.min(other.lower),
            end: self.end.min(other.end),
            upper: self.upper.min(other.upper),
            place: self.place.min(other.place),
        }
    }
}

/// Spreads the cost of looking at every key over as many absorbed pieces.
#[derive(Default)]
pub struct Patience {
    absorbed: usize,
}

impl Patience {
    pub fn count(&mut self, pieces: usize) {
        self.absorbed += pieces;
    }

    pub fn has_run_out(&mut self, keys: usize) -> bool {
        let out = self.absorbed >= keys;
        self.absorbed *= usize::from(!out);
        out
    }
}
