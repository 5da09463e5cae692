//! Rows as byte strings that compare as SQL orders the rows.
//!
//! A cell is a tag that places NULL, and then its value: a boolean's byte, a number's eight, or a
//! string's bytes, each one higher, and a zero. Checkpoints store keys in this form.

use std::sync::Arc;

use arrow_array::builder::{BooleanBuilder, Float64Builder, Int64Builder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, BooleanArray, StringArray};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use super::frame::malformed;
use super::{ByteList, Column, Type};
use crate::error::Result;

const NULL_FIRST: u8 = 0;
const VALUE: u8 = 1;
const NULL_LAST: u8 = 2;
const SIGN: u64 = 1 << 63;

/// A column to order rows by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SortKey {
    pub column: usize,
    pub descending: bool,
    pub nulls_first: bool,
}

/// A column's values, by layout.
#[derive(Clone, Copy)]
pub enum Cells<'a> {
    Booleans(&'a BooleanArray),
    Integers(&'a [i64]),
    Doubles(&'a [f64]),
    Strings(&'a StringArray),
}

impl<'a> Cells<'a> {
    pub fn of(column: &'a Column) -> Self {
        match column.data_type() {
            DataType::Boolean => Self::Booleans(column.as_boolean()),
            DataType::Int64 => Self::Integers(column.as_primitive::<Int64Type>().values()),
            DataType::Float64 => Self::Doubles(column.as_primitive::<Float64Type>().values()),
            _ => Self::Strings(column.as_string()),
        }
    }
}

/// Encodes rows of some columns.
pub struct KeyEncoder<'a> {
    columns: Vec<(Option<&'a NullBuffer>, Cells<'a>, SortKey)>,
    /// Whether -0 is told from 0.
    exact: bool,
}

impl<'a> KeyEncoder<'a> {
    pub fn sorting(columns: &'a [Column], keys: impl IntoIterator<Item = SortKey>) -> Self {
        let cells =
            |key: SortKey| (columns[key.column].nulls(), Cells::of(&columns[key.column]), key);
        Self { columns: keys.into_iter().map(cells).collect(), exact: false }
    }

    /// All of `columns`, ascending, with NULLs last.
    pub fn grouping(columns: &'a [Column]) -> Self {
        let ascending = |column| SortKey { column, descending: false, nulls_first: false };
        Self::sorting(columns, (0..columns.len()).map(ascending))
    }

    /// Equal only for rows that print alike.
    pub fn identifying(columns: &'a [Column]) -> Self {
        Self { exact: true, ..Self::grouping(columns) }
    }

    #[inline]
    pub fn append(&self, row: usize, out: &mut Vec<u8>) {
        for (nulls, cells, key) in &self.columns {
            if nulls.is_some_and(|nulls| nulls.is_null(row)) {
                out.push(if key.nulls_first { NULL_FIRST } else { NULL_LAST });
                continue;
            }
            out.push(VALUE);
            let start = out.len();
            match cells {
                Cells::Booleans(booleans) => out.push(booleans.value(row).into()),
                Cells::Integers(integers) => out.extend(integer_key(integers[row])),
                Cells::Doubles(doubles) => {
                    let zero = if self.exact { -0.0 } else { 0.0 };
                    out.extend(double_bits(doubles[row], zero).to_be_bytes());
                }
                Cells::Strings(strings) => {
                    // UTF-8 has no byte above 0xF4, so this frees zero to end the string.
                    out.extend(strings.value(row).bytes().map(|byte| byte + 1));
                    out.push(0);
                }
            }
            if key.descending {
                out[start..].iter_mut().for_each(|byte| *byte = !*byte);
            }
        }
    }

    pub fn encode(&self, rows: impl ExactSizeIterator<Item = usize>) -> ByteList {
        let mut list = ByteList::with_capacity(rows.len(), rows.len() * self.columns.len() * 12);
        rows.for_each(|row| list.push_with(|out| self.append(row, out)));
        list
    }
}

pub fn integer_key(integer: i64) -> [u8; 8] {
    (integer.cast_unsigned() ^ SIGN).to_be_bytes()
}

/// Bits that order as doubles do, with one NaN, the greatest. Adding a `zero` of 0 folds -0 into 0.
pub(super) fn double_bits(double: f64, zero: f64) -> u64 {
    let bits = if double.is_nan() { !SIGN } else { (double + zero).to_bits() };
    if bits & SIGN == 0 { bits | SIGN } else { !bits }
}

/// The columns that [`KeyEncoder::grouping`] made `keys` from.
pub fn decode_keys(keys: &ByteList, types: &[Type]) -> Result<Vec<Column>> {
    let mut rests: Vec<&[u8]> = keys.iter().collect();
    types.iter().map(|&ty| decode_column(&mut rests, ty).ok_or_else(malformed)).collect()
}

fn decode_column(rests: &mut [&[u8]], ty: Type) -> Option<Column> {
    fn present(rest: &mut &[u8]) -> Option<bool> {
        Some(*rest.split_off_first()? == VALUE)
    }
    fn number(rest: &mut &[u8]) -> Option<Option<u64>> {
        if !present(rest)? {
            return Some(None);
        }
        Some(Some(u64::from_be_bytes(rest.split_off(..8)?.try_into().ok()?)))
    }

    Some(match ty {
        Type::Boolean => {
            let mut booleans = BooleanBuilder::with_capacity(rests.len());
            for rest in rests {
                let value = if present(rest)? { Some(*rest.split_off_first()? == 1) } else { None };
                booleans.append_option(value);
            }
            Arc::new(booleans.finish())
        }
        Type::BigInt | Type::Timestamp | Type::Interval => {
            let mut integers = Int64Builder::with_capacity(rests.len());
            for rest in rests {
                integers.append_option(number(rest)?.map(|bits| (bits ^ SIGN).cast_signed()));
            }
            Arc::new(integers.finish())
        }
        Type::Double => {
            let double =
                |bits: u64| f64::from_bits(if bits & SIGN == 0 { !bits } else { bits ^ SIGN });
            let mut doubles = Float64Builder::with_capacity(rests.len());
            for rest in rests {
                doubles.append_option(number(rest)?.map(double));
            }
            Arc::new(doubles.finish())
        }
        Type::String => {
            let (mut strings, mut text) = (StringBuilder::with_capacity(rests.len(), 0), vec![]);
            for rest in rests {
                if present(rest)? {
                    let end = rest.iter().position(|&byte| byte == 0)?;
                    text.clear();
                    text.extend(rest.split_off(..=end)?[..end].iter().map(|byte| byte - 1));
                    strings.append_value(str::from_utf8(&text).ok()?);
                } else {
                    strings.append_null();
                }
            }
            Arc::new(strings.finish())
        }
    })
}
