//! Values taken apart into vectors of plain numbers, ready for a socket or a disk.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, BooleanArray, Float64Array, Int64Array, StringArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Batch, ByteList, Column};
use crate::error::{Error, ErrorKind, Result};

/// A vector with no pointers and no padding in it.
#[derive(Clone, Debug)]
pub enum Flat {
    Bytes(Vec<u8>),
    Words(Vec<u32>),
    Longs(Vec<u64>),
}

/// A queue of [`Flat`] vectors. What is put in comes out in the same order, and is checked as it
/// does: a frame may have come from anywhere.
#[derive(Clone, Debug, Default)]
pub struct Frame(pub VecDeque<Flat>);

/// Something that can be put in a [`Frame`].
pub trait Pack: Sized {
    /// What the reader must know already.
    type Context;

    fn pack(&self, frame: &mut Frame);
    fn unpack(frame: &mut Frame, context: &Self::Context) -> Result<Self>;

    fn packed(&self) -> Frame {
        let mut frame = Frame::default();
        self.pack(&mut frame);
        frame
    }
}

/// The error for a frame that is not what its reader expects.
pub fn malformed() -> Error {
    Error::new(ErrorKind::Io, "a batch that was sent or stored is malformed")
}

/// Fails with [`malformed`] unless `holds`.
pub fn require(holds: bool) -> Result<()> {
    holds.ok_or_else(malformed)
}

impl Frame {
    pub fn put_bytes(&mut self, bytes: impl Into<Vec<u8>>) {
        self.0.push_back(Flat::Bytes(bytes.into()));
    }

    pub fn put_words(&mut self, words: impl IntoIterator<Item = u32>) {
        self.0.push_back(Flat::Words(words.into_iter().collect()));
    }

    pub fn put_longs(&mut self, longs: impl IntoIterator<Item = u64>) {
        self.0.push_back(Flat::Longs(longs.into_iter().collect()));
    }

    pub fn put_integers(&mut self, integers: &[i64]) {
        self.put_longs(integers.iter().map(|integer| integer.cast_unsigned()));
    }

    /// Puts in what unpacks as a [`ByteList`].
    pub fn put_byte_strings<'a>(&mut self, items: impl Iterator<Item = &'a [u8]>, joined: &[u8]) {
        self.put_words(items.map(|item| item.len() as u32));
        self.put_bytes(joined);
    }

    /// Puts in a small value that is not a column.
    pub fn put_value(&mut self, value: &impl Serialize) {
        // Only a sequence of unknown length can fail, and an empty value is refused when taken.
        self.put_bytes(postcard::to_vec(value).unwrap_or_default());
    }

    pub fn take_bytes(&mut self) -> Result<Vec<u8>> {
        match self.0.pop_front() {
            Some(Flat::Bytes(bytes)) => Ok(bytes),
            _ => Err(malformed()),
        }
    }

    pub fn take_words(&mut self) -> Result<Vec<u32>> {
        match self.0.pop_front() {
            Some(Flat::Words(words)) => Ok(words),
            _ => Err(malformed()),
        }
    }

    pub fn take_longs(&mut self) -> Result<Vec<u64>> {
        match self.0.pop_front() {
            Some(Flat::Longs(longs)) => Ok(longs),
            _ => Err(malformed()),
        }
    }

    pub fn take_integers(&mut self) -> Result<Vec<i64>> {
        Ok(self.take_longs()?.into_iter().map(u64::cast_signed).collect())
    }

    pub fn take_value<T: DeserializeOwned>(&mut self) -> Result<T> {
        postcard::from_bytes(&self.take_bytes()?).map_err(|_| malformed())
    }

    /// The size of all its numbers.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(Flat::shape).map(|(width, count)| usize::from(width) * count).sum()
    }

    /// Appends the form that disks hold: for each vector the width of its numbers in a byte,
    /// their count in eight, and the numbers, all little-endian.
    pub fn store(&self, out: &mut Vec<u8>) {
        for flat in &self.0 {
            out.extend(flat.header());
            match flat {
                Flat::Bytes(bytes) => out.extend_from_slice(bytes),
                Flat::Words(words) => out.extend(words.iter().flat_map(|n| n.to_le_bytes())),
                Flat::Longs(longs) => out.extend(longs.iter().flat_map(|n| n.to_le_bytes())),
            }
        }
    }

    /// Reads what [`Self::store`] wrote.
    pub fn load(bytes: &[u8]) -> Result<Self> {
        Self::read(bytes, u32::from_le_bytes, u64::from_le_bytes)
    }

    /// Copies vectors out of `bytes`, each after its [`Flat::header`], in the given byte order.
    pub fn read(
        mut bytes: &[u8],
        word: impl Fn([u8; 4]) -> u32,
        long: impl Fn([u8; 8]) -> u64,
    ) -> Result<Self> {
        let mut frame = Self::default();
        // No width is 0, so zeros at the end are padding.
        while let Some((&width @ 1.., rest)) = bytes.split_first() {
            let (count, rest) = rest.split_first_chunk().ok_or_else(malformed)?;
            let length = u64::from_le_bytes(*count).checked_mul(width.into());
            let length = length.and_then(|length| length.try_into().ok()).ok_or_else(malformed)?;
            let (numbers, rest) = rest.split_at_checked(length).ok_or_else(malformed)?;
            match width {
                1 => frame.put_bytes(numbers),
                4 => frame.put_words(numbers.as_chunks().0.iter().map(|&n| word(n))),
                8 => frame.put_longs(numbers.as_chunks().0.iter().map(|&n| long(n))),
                _ => return Err(malformed()),
            }
            bytes = rest;
        }
        Ok(frame)
    }
}

impl Flat {
    /// The width of its numbers, and their count.
    pub fn header(&self) -> [u8; 9] {
        let (width, count) = self.shape();
        let mut header = [width; 9];
        header[1..].copy_from_slice(&(count as u64).to_le_bytes());
        header
    }

    fn shape(&self) -> (u8, usize) {
        match self {
            Self::Bytes(bytes) => (1, bytes.len()),
            Self::Words(words) => (4, words.len()),
            Self::Longs(longs) => (8, longs.len()),
        }
    }
}

impl Pack for ByteList {
    type Context = ();

    fn pack(&self, frame: &mut Frame) {
        frame.put_byte_strings(self.iter(), self.joined());
    }

    fn unpack(frame: &mut Frame, (): &()) -> Result<Self> {
        let lengths = frame.take_words()?;
        Self::from_lengths(frame.take_bytes()?, &lengths).ok_or_else(malformed)
    }
}

impl Pack for Batch {
    type Context = ();

    fn pack(&self, frame: &mut Frame) {
        frame.put_longs([self.rows as u64, self.columns.len() as u64]);
        self.columns.iter().for_each(|column| pack_column(column, frame));
    }

    fn unpack(frame: &mut Frame, (): &()) -> Result<Self> {
        let [rows, width] = frame.take_longs()?[..] else { return Err(malformed()) };
        let rows = u32::try_from(rows).map_err(|_| malformed())? as usize;
        let columns = (0..width).map(|_| unpack_column(frame, rows)).collect::<Result<_>>()?;
        Ok(Self::new(columns, rows))
    }
}

const BOOLEANS: u8 = b'b';
const INTEGERS: u8 = b'i';
const DOUBLES: u8 = b'd';
const STRINGS: u8 = b's';

fn pack_column(column: &Column, frame: &mut Frame) {
    let bits = |bits: &BooleanBuffer| bits.sliced()[..bits.len().div_ceil(8)].to_vec();
    frame.put_bytes(column.nulls().map(|nulls| bits(nulls.inner())).unwrap_or_default());
    match column.data_type() {
        DataType::Boolean => {
            frame.put_bytes([BOOLEANS]);
            frame.put_bytes(bits(column.as_boolean().values()));
        }
        DataType::Int64 => {
            frame.put_bytes([INTEGERS]);
            frame.put_integers(column.as_primitive::<Int64Type>().values());
        }
        DataType::Float64 => {
            frame.put_bytes([DOUBLES]);
            let doubles = column.as_primitive::<Float64Type>().values();
            frame.put_longs(doubles.iter().map(|double| double.to_bits()));
        }
        _ => {
            let strings = column.as_string::<i32>();
            let offsets = strings.offsets();
            frame.put_bytes([STRINGS]);
            frame.put_words(offsets.lengths().map(|length| length as u32));
            frame
                .put_bytes(&strings.values()[offsets[0] as usize..offsets[strings.len()] as usize]);
        }
    }
}

fn unpack_column(frame: &mut Frame, rows: usize) -> Result<Column> {
    let bits = |bytes: Vec<u8>| {
        require(bytes.len() == rows.div_ceil(8))?;
        Ok::<_, Error>(BooleanBuffer::new(Buffer::from_vec(bytes), 0, rows))
    };
    let nulls = Some(frame.take_bytes()?).filter(|bytes| !bytes.is_empty());
    let nulls = nulls.map(bits).transpose()?.map(NullBuffer::new);
    let column: Column = match frame.take_bytes()?[..] {
        [BOOLEANS] => Arc::new(BooleanArray::new(bits(frame.take_bytes()?)?, nulls)),
        [INTEGERS] => Arc::new(Int64Array::try_new(frame.take_integers()?.into(), nulls)?),
        [DOUBLES] => {
            let doubles: Vec<_> = frame.take_longs()?.into_iter().map(f64::from_bits).collect();
            Arc::new(Float64Array::try_new(doubles.into(), nulls)?)
        }
        [STRINGS] => {
            let (lengths, text) = (frame.take_words()?, frame.take_bytes()?);
            let lengths = lengths.iter().map(|&length| length as usize);
            require(lengths.clone().sum::<usize>() == text.len() && text.len() < 1 << 31)?;
            let offsets = OffsetBuffer::from_lengths(lengths);
            Arc::new(StringArray::try_new(offsets, Buffer::from_vec(text), nulls)?)
        }
        _ => return Err(malformed()),
    };
    require(column.len() == rows).map(|()| column)
}
