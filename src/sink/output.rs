//! Results in the form that their sink takes.

use std::ops::Range;
use std::sync::Arc;

use crate::data::{Batch, ByteList};

/// Results in their final order.
pub enum Output {
    /// For a sink with a [`Sink::line_format`](super::Sink::line_format).
    Lines(Lines),
    Rows(Batch),
}

/// Neighbouring lines of a shared list, each with its line end.
pub struct Lines {
    list: Arc<ByteList>,
    rows: Range<usize>,
}

impl Output {
    pub fn len(&self) -> usize {
        match self {
            Self::Lines(lines) => lines.len(),
            Self::Rows(batch) => batch.rows,
        }
    }

    /// Some of the results, which are not copied.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        match self {
            Self::Lines(Lines { list, rows: own }) => {
                let rows = own.start + rows.start..own.start + rows.end;
                Self::Lines(Lines { list: list.clone(), rows })
            }
            Self::Rows(batch) => Self::Rows(batch.slice(rows)),
        }
    }

    /// The memory that it keeps alive.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Lines(lines) => lines.list.bytes(),
            Self::Rows(batch) => batch.bytes(),
        }
    }
}

impl From<ByteList> for Output {
    fn from(list: ByteList) -> Self {
        Self::Lines(list.into())
    }
}

impl From<ByteList> for Lines {
    fn from(list: ByteList) -> Self {
        Self { rows: 0..list.len(), list: Arc::new(list) }
    }
}

impl Lines {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        self.list.get(self.rows.start + row)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.rows.clone().map(|row| self.list.get(row))
    }

    pub fn joined(&self) -> &[u8] {
        self.list.span(self.rows.clone())
    }
}
