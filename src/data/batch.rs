//! Rows held as columns.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{
    Array, ArrayRef, BooleanArray, DictionaryArray, StringArray, UInt32Array, new_empty_array,
};
use arrow_select::filter::FilterBuilder;

use super::Type;
use crate::error::Result;

/// An Arrow array in one of the layouts of [`Type::layout`].
///
/// From a source to the fold, text may instead be *coded*: indices into a dictionary, which are
/// quicker to group by. Evaluating an expression spells it out.
pub type Column = ArrayRef;

pub type Coded = DictionaryArray<Int32Type>;

/// The column in its type's own layout.
pub fn spelled_out(column: &Column) -> Result<Column> {
    match column.as_dictionary_opt::<Int32Type>() {
        Some(coded) => Ok(arrow_select::take::take(coded.values(), coded.keys(), None)?),
        None => Ok(column.clone()),
    }
}

/// Whether some text's length passes. With no early exit, it compiles to vector instructions.
pub fn any_length(texts: &StringArray, test: impl Fn(i32) -> bool) -> bool {
    let offsets = texts.value_offsets();
    let lengths = offsets.iter().zip(&offsets[1..]).map(|(start, end)| end - start);
    lengths.fold(false, |found, length| found | test(length))
}

/// Columns of one length. Their types are in the plan. There may be rows but no columns.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub columns: Vec<Column>,
    pub rows: usize,
}

impl Batch {
    pub fn new(columns: Vec<Column>, rows: usize) -> Self {
        debug_assert!(columns.iter().all(|column| column.len() == rows));
        Self { columns, rows }
    }

    pub fn empty(types: impl IntoIterator<Item = Type>) -> Self {
        Self::new(types.into_iter().map(|ty| new_empty_array(&ty.layout())).collect(), 0)
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        let slice = |column: &Column| column.slice(rows.start, rows.len());
        Self::new(self.columns.iter().map(slice).collect(), rows.len())
    }

    /// With no coded column.
    pub fn spelled_out(&self) -> Result<Self> {
        Ok(Self::new(self.columns.iter().map(spelled_out).collect::<Result<_>>()?, self.rows))
    }

    /// The rows at `indices`, in that order.
    pub fn take(&self, indices: &UInt32Array) -> Result<Self> {
        let columns = arrow_select::take::take_arrays(&self.columns, indices, None)?;
        Ok(Self::new(columns, indices.len()))
    }

    /// The rows where `keep` is true.
    pub fn filter(&self, keep: &BooleanArray) -> Result<Self> {
        let predicate = FilterBuilder::new(keep).optimize().build();
        let columns = self.columns.iter().map(|column| predicate.filter(column));
        Ok(Self::new(columns.collect::<Result<_, _>>()?, predicate.count()))
    }

    /// The rows of `batches`, one after another.
    pub fn concat(batches: &[Self]) -> Result<Self> {
        let rows = batches.iter().map(|batch| batch.rows).sum();
        Self::combine(batches, rows, arrow_select::concat::concat)
    }

    /// The rows that `picks` name as (batch, row), in that order.
    pub fn interleave(batches: &[Self], picks: &[(usize, usize)]) -> Result<Self> {
        Self::combine(batches, picks.len(), |parts| {
            arrow_select::interleave::interleave(parts, picks)
        })
    }

    fn combine(
        batches: &[Self],
        rows: usize,
        kernel: impl Fn(&[&dyn Array]) -> Result<Column, arrow_schema::ArrowError>,
    ) -> Result<Self> {
        let width = batches.first().map_or(0, |batch| batch.columns.len());
        let columns = (0..width).map(|index| {
            kernel(&batches.iter().map(|batch| batch.columns[index].as_ref()).collect::<Vec<_>>())
        });
        Ok(Self::new(columns.collect::<Result<_, _>>()?, rows))
    }

    /// The memory that the batch keeps alive.
    pub fn bytes(&self) -> usize {
        self.columns.iter().map(|column| column.get_buffer_memory_size()).sum()
    }

    /// As [`Self::bytes`], but of numbers that are a slice of a column, only the slice counts.
    pub fn share_of_bytes(&self) -> usize {
        let share = |column: &Column| match column.data_type().primitive_width() {
            Some(width) => width * column.len(),
            None => column.get_buffer_memory_size(),
        };
        self.columns.iter().map(share).sum()
    }
}
