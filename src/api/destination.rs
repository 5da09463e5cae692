//! Writing results to a file, a writer or a broker.

use std::io::Write;
use std::path::PathBuf;

use arrow_array::RecordBatch;
use arrow_schema::Schema;

use crate::data::{Batch, Field};
use crate::error::{Error, Result};
use crate::run::{Control, Query, Stats};
use crate::sink::{
    Delivery, LineFormat, LineSink, Output, Parquet, RenderSink, Renderer, Shape, Sink, Target,
    arrow, broker,
};

/// The form in which results are written.
#[non_exhaustive]
pub enum Format {
    /// CSV with a header. NULL is an empty cell, and the empty string is `""`.
    Csv,
    /// CSV for a spreadsheet, in which text is never taken for a formula, number or date.
    Excel,
    /// One JSON object on each line.
    Jsonl,
    /// A Parquet file, which is readable once the run has ended.
    Parquet,
    /// Whatever the renderer makes of the results.
    Custom(Box<dyn Renderer>),
}

/// Where results go. Nothing is touched until a run has results to announce.
pub struct Destination<'a>(Box<dyn Sink + 'a>);

impl<'a> Destination<'a> {
    /// A file. From history it appears whole or not at all; live results reach it as they come.
    pub fn file(path: impl Into<PathBuf>, format: Format) -> Self {
        Self::new(Target::file(path.into()), format)
    }

    /// Any writer, which needs no buffer of its own. It is flushed after each batch of live results.
    pub fn writer(writer: impl Write + 'a, format: Format) -> Self {
        Self::new(Target::writer(writer), format)
    }

    /// An `mqtt://` or `kafka://` topic, which gets one JSON message for each result.
    pub fn broker(url: &str) -> Result<Self> {
        Ok(Self(broker::open(url)?))
    }

    fn new(target: Target<'a>, format: Format) -> Self {
        Self(match format {
            Format::Csv => Box::new(LineSink::new(LineFormat::Csv, target)),
            Format::Excel => Box::new(LineSink::new(LineFormat::Excel, target)),
            Format::Jsonl => Box::new(LineSink::new(LineFormat::Jsonl, target)),
            Format::Parquet => Box::new(RenderSink::new(Box::<Parquet>::default(), target)),
            Format::Custom(renderer) => Box::new(RenderSink::new(renderer, target)),
        })
    }

    /// Writes `batches` as if they were results from history, whose Arrow types they must have.
    /// The first error among them ends the writing.
    pub fn write(
        mut self,
        schema: &Schema,
        batches: impl IntoIterator<Item = Result<RecordBatch>>,
    ) -> Result<()> {
        let mut shape = Shape::default();
        for field in schema.fields() {
            shape.fields.push(Field::new(field.name(), arrow::type_of(field.data_type())?));
            shape.zone = arrow::zone_of(field.data_type()).unwrap_or(Ok(shape.zone))?;
        }
        self.0.open(&shape, Delivery::Whole)?;
        for batch in batches {
            let batch = batch?;
            if !schema.contains(batch.schema_ref()) {
                return Err(Error::usage("a batch does not have the schema that was announced"));
            }
            let columns = batch.columns().iter().map(arrow::import).collect::<Result<_>>()?;
            let batch = Batch::new(columns, batch.num_rows());
            self.0.write(match self.0.line_format() {
                Some(format) => format.encode(&shape, &batch).into(),
                None => Output::Rows(batch),
            })?;
        }
        self.0.finish()
    }
}

impl Query {
    /// Runs to the end of the input, or until `control` stops it, and writes the results.
    /// On a cluster, only process 0 uses its destination.
    ///
    /// ```
    /// use transom::{Control, Destination, Format, Query};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("t.csv").display().to_string();
    /// std::fs::write(&path, "value\n1\n2\n3\n")?;
    /// let query = Query::new("SELECT sum(value) AS total FROM t GROUP BY count_window(2)")?
    ///     .table("t", path.parse()?);
    ///
    /// let mut csv = Vec::new();
    /// let stats = query.run(Destination::writer(&mut csv, Format::Csv), &Control::default())?;
    /// assert_eq!(csv, b"total\n3\n3\n");
    /// assert_eq!(stats.read, 3);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run(&self, mut destination: Destination<'_>, control: &Control) -> Result<Stats> {
        self.run_into(destination.0.as_mut(), control)
    }
}
