//! Sinks: where results go, and in what form.
//!
//! A form is either a [`LineFormat`], which the workers encode, or a [`Renderer`], which is
//! handed Arrow batches. Either writes to a [`Target`]: a file or any writer.

pub mod arrow;
pub mod broker;
mod durable;
mod encoder;
mod excel;
mod growing;
mod lines;
mod output;
mod parquet;
mod render;
mod shape;
mod target;

use std::path::Path;
use std::sync::Arc;

pub use self::parquet::Parquet;
pub use lines::{LineFormat, LineSink};
pub use output::{Lines, Output};
pub use render::{Outline, RenderSink, Renderer};
pub use shape::Shape;
pub use target::Target;

use crate::error::Result;
use crate::stop::Stop;

/// How a sink treats what is at its destination already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// The results appear whole on `finish`, or not at all.
    Whole,
    /// Whole rows are written as they come.
    Streamed,
    /// As `Streamed`, after cutting back to what an earlier run's `sync` returned.
    Resumed(u64),
}

/// A destination for results. It is called from the thread that runs the query.
pub trait Sink {
    /// The lines that it wants, or `None` for rows.
    fn line_format(&self) -> Option<LineFormat>;

    /// The file that it writes, which must not be an input.
    fn path(&self) -> Option<&Path> {
        None
    }

    /// Called before `open`. A sink that may wait for long can tell the user, and learn of a stop.
    fn attend(&mut self, _stop: &Stop, _notice: Arc<dyn Fn(&str) + Send + Sync>) {}

    /// Called once, before anything is written. A header is written here.
    fn open(&mut self, shape: &Shape, delivery: Delivery) -> Result<()>;

    fn write(&mut self, output: Output) -> Result<()>;

    /// Ends a batch of live results: a reader must see them now.
    fn flush(&mut self) -> Result<()>;

    /// Makes all that was written durable, and says how much that is, for `Delivery::Resumed`.
    fn sync(&mut self) -> Result<u64> {
        self.flush().map(|()| 0)
    }

    /// The run succeeded. A sink dropped without this leaves no partial `Whole` output.
    fn finish(&mut self) -> Result<()> {
        self.flush()
    }
}
