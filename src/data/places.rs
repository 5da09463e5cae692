//! Where rows stood in the input.

use std::ops::Range;

use arrow_buffer::ScalarBuffer;

use super::sort::gather;

/// Each row's number in input order. Rows of one chunk are neighbours, so theirs take little room.
#[derive(Clone, Debug, Default)]
pub enum Places {
    /// Nothing depends on them, and all count as 0.
    #[default]
    Unwanted,
    /// This one, and each after it in turn.
    From(u64),
    /// Each so far after this one.
    After(u64, ScalarBuffer<u32>),
    Listed(Vec<u64>),
}

impl Places {
    #[inline]
    pub fn get(&self, row: usize) -> u64 {
        match self {
            Self::Unwanted => 0,
            Self::From(first) => first + row as u64,
            Self::After(first, offsets) => first + u64::from(offsets[row]),
            Self::Listed(places) => places[row],
        }
    }

    pub fn are_wanted(&self) -> bool {
        !matches!(self, Self::Unwanted)
    }

    /// Those of `rows`.
    pub fn of(&self, rows: Range<usize>) -> impl ExactSizeIterator<Item = u64> {
        rows.map(|row| self.get(row))
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        match self {
            Self::From(first) => Self::From(first + rows.start as u64),
            Self::Unwanted => Self::Unwanted,
            _ => Self::Listed(self.of(rows).collect()),
        }
    }

    /// Those at `indices`, in that order.
    pub fn take(&self, indices: &ScalarBuffer<u32>) -> Self {
        match self {
            Self::Unwanted => Self::Unwanted,
            Self::From(first) => Self::After(*first, indices.clone()),
            Self::After(first, offsets) => Self::After(*first, gather(offsets, indices).into()),
            Self::Listed(places) => Self::Listed(gather(places, indices)),
        }
    }

    /// The memory that they hold.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Unwanted | Self::From(_) => 0,
            Self::After(_, offsets) => offsets.inner().capacity(),
            Self::Listed(places) => size_of_val(&places[..]),
        }
    }
}

/// An empty list stands for places that are not wanted.
impl From<Vec<u64>> for Places {
    fn from(places: Vec<u64>) -> Self {
        if places.is_empty() { Self::Unwanted } else { Self::Listed(places) }
    }
}
