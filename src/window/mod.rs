//! Cutting rows into windows, free of any dataflow.
//!
//! ```text
//! rows ─ Fold ─▶ Pieces ═ Dealer ═▶ Lane ─▶ Block ─ Method::finish ─▶ results
//! ```
//!
//! Each kind of window is a [`Cutter`]. A [`Lane`] feeds one in order of time, and holds or spills
//! what the promise has not yet passed.

mod block;
mod cutter;
mod deal;
mod fold;
mod grid;
mod keyed;
mod lane;
mod method;
mod pass;
mod pieces;
mod runs;
mod series;
mod session;
mod slots;

pub use block::{Block, Finished, Label};
use cutter::Cutter;
pub use cutter::Outlook;
pub use deal::{Dealer, Dealing, worker_of};
pub use fold::{Admitted, Fold};
pub use grid::Grid;
pub use lane::Lane;
pub use method::{Kind, Method, Timeline};
pub use pieces::Pieces;
pub use series::{Fill, NULL_TIME, Ranking, Series, Shift};

use crate::data::Nanos;

/// The promise that the input has ended.
pub const END: Nanos = Nanos::MAX;

/// About how many pieces or windows are worked on at a time, so that they stay in cache.
pub const STEP_SIZE: usize = 1 << 14;

/// How a key's rows are cut into windows. Columns are indices into the stage's inputs.
#[derive(Clone, Debug)]
pub enum Window {
    /// GROUP BY with no window: all of a key's rows.
    Whole,
    /// Tumble, slide and cumulate.
    Grid(Grid),
    Session {
        max_gap: Nanos,
    },
    /// `step` equals `size` unless the windows slide.
    Count {
        size: u64,
        step: u64,
    },
    State {
        state: usize,
    },
    /// Both columns are BOOLEAN.
    Event {
        opens: usize,
        closes: usize,
    },
}
