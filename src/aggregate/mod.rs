//! Aggregates as mergeable states, a column of them per function call.
//!
//! ```text
//! Definition ── call ──▶ Call ──▶ Partials: add rows, merge, finish
//! ```
//!
//! A [`State`](state::State) summarises a set of rows. However the set was split, and in whatever
//! order its parts were merged, it finishes as the same bits: sums are exact, and order is read
//! from each row's time and place, never from when it arrived.
//!
//! Each file under `functions` holds one state and the definitions that finish it. Calls that
//! need the same state of the same columns, such as `sum(x)` and `avg(x)`, share it.

mod call;
mod definition;
mod distinct;
mod exact;
mod functions;
mod partials;
mod scalar;
mod state;
#[cfg(test)]
mod tests;

pub use call::Call;
pub use definition::{Argument, Definition};
pub use functions::{SAMPLE, definitions, lookup};
pub use partials::Partials;

use crate::data::{Batch, Nanos, Places};

/// Sends the row or state at `from` into the state at `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pick {
    pub from: u32,
    pub to: u32,
}

/// Rows to aggregate. A window's order is by time and then by place.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    /// The stage's inputs, which a [`Call`] names by index.
    pub inputs: &'a Batch,
    /// The least and the greatest `Nanos` stand for NULL.
    pub times: &'a [Nanos],
    /// Wanted only if some call [`Call::needs_order`].
    pub places: &'a Places,
}
