//! CSV and JSON lines: formats in which each row is a line of its own.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::encoder::{Encoder, TILE_ROWS, csv_text, json_text};
use super::shape::distinct;
use super::{Delivery, Output, Shape, Sink, Target, excel};
use crate::data::{Batch, ByteList, print};
use crate::error::Result;

/// A format in which each row is a line of its own, so that workers can write it in parallel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LineFormat {
    Csv,
    Excel,
    Jsonl,
}

impl LineFormat {
    /// Each row as a line, with its line end.
    pub fn encode(self, shape: &Shape, batch: &Batch) -> ByteList {
        let columns = batch.columns.iter().zip(&shape.fields);
        let mut columns: Vec<_> = columns
            .map(|(column, field)| Encoder::new(self, column, field.ty, &shape.zone))
            .collect();
        let mut lines = ByteList::default();
        // Many small stores are slow to memory that is not in the cache, and one copy is not.
        let mut tile = ByteList::default();
        let members = if self == Self::Jsonl { members(shape) } else { vec![] };
        for start in (0..batch.rows).step_by(TILE_ROWS) {
            let rows = start..batch.rows.min(start + TILE_ROWS);
            columns.iter_mut().for_each(|column| column.turn_to(rows.clone()));
            match self {
                Self::Csv => rows.for_each(|row| {
                    tile.push_with(|out| separated(&mut columns, row, b"\n", out));
                }),
                Self::Excel => rows.for_each(|row| {
                    tile.push_with(|out| separated(&mut columns, row, b"\r\n", out));
                }),
                Self::Jsonl => rows.for_each(|row| {
                    tile.push_with(|out| object(&mut columns, &members, row, out));
                }),
            }
            if start == 0 {
                let guess = tile.joined().len() * batch.rows / tile.len();
                lines = ByteList::with_capacity(batch.rows, guess + guess / 8);
            }
            lines.append(&mut tile);
        }
        lines
    }

    /// A line of changes, in any of the formats, without its first cell.
    #[inline]
    pub fn after_diff(line: &[u8]) -> &[u8] {
        &line[line.iter().position(|&byte| byte == b',').unwrap_or(0)..]
    }

    /// What comes before the first row.
    fn header(self, shape: &Shape) -> Vec<u8> {
        let (start, cell, end): (_, fn(&str, &mut Vec<u8>), _) = match self {
            Self::Csv => ("", csv_text, "\n"),
            // Without the byte order mark, Excel reads the machine's code page.
            Self::Excel => ("\u{feff}", excel::text, "\r\n"),
            Self::Jsonl => return Vec::new(),
        };
        let mut header = Vec::from(start);
        for (index, field) in shape.fields.iter().enumerate() {
            header.extend((index > 0).then_some(b','));
            cell(&field.name, &mut header);
        }
        header.extend_from_slice(end.as_bytes());
        header
    }
}

#[inline(always)]
fn separated<const N: usize>(
    columns: &mut [Encoder],
    row: usize,
    line_end: &[u8; N],
    out: &mut Vec<u8>,
) {
    columns.iter_mut().for_each(|column| column.write(row, out));
    out.pop();
    out.extend_from_slice(line_end);
}

/// What precedes each value of an object, such as `,"name":`, with its length and some padding.
fn members(shape: &Shape) -> Vec<(Vec<u8>, usize)> {
    let member = |(index, name): (usize, String)| {
        let mut text = vec![if index == 0 { b'{' } else { b',' }];
        json_text(&name, &mut text);
        text.push(b':');
        let len = text.len();
        text.resize(len.max(32), 0);
        (text, len)
    };
    let names = distinct(shape.fields.iter().map(|field| field.name.as_str()));
    names.into_iter().enumerate().map(member).collect()
}

#[inline(always)]
fn object(columns: &mut [Encoder], members: &[(Vec<u8>, usize)], row: usize, out: &mut Vec<u8>) {
    for (column, (member, len)) in columns.iter_mut().zip(members) {
        print::append(member, *len, out);
        column.write(row, out);
    }
    out.extend_from_slice(b"}\n");
}

/// Writes a header and then the workers' lines.
pub struct LineSink<'a> {
    format: LineFormat,
    target: Target<'a>,
    shape: Shape,
}

impl<'a> LineSink<'a> {
    pub fn new(format: LineFormat, target: Target<'a>) -> Self {
        Self { format, target, shape: Shape::default() }
    }
}

impl Sink for LineSink<'_> {
    fn line_format(&self) -> Option<LineFormat> {
        Some(self.format)
    }

    fn path(&self) -> Option<&Path> {
        self.target.path()
    }

    fn open(&mut self, shape: &Shape, delivery: Delivery) -> Result<()> {
        self.shape = shape.clone();
        self.target.open(delivery)?;
        if self.target.is_empty() { self.target.write(&self.format.header(shape)) } else { Ok(()) }
    }

    fn write(&mut self, output: Output) -> Result<()> {
        let lines = match output {
            Output::Lines(lines) => lines,
            Output::Rows(batch) => self.format.encode(&self.shape, &batch).into(),
        };
        self.target.write(lines.joined())
    }

    fn flush(&mut self) -> Result<()> {
        self.target.flush()
    }

    fn sync(&mut self) -> Result<u64> {
        self.target.sync()
    }

    fn finish(&mut self) -> Result<()> {
        self.target.finish()
    }
}
