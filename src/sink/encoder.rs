//! One column's cells, as a line format writes them.

use std::ops::Range;

use arrow_array::{Array, StringArray};
use arrow_buffer::NullBuffer;

use super::{LineFormat, excel};
use crate::data::print::{Cells, Framing, Printed, SHORT_TEXT};
use crate::data::{Column, Type, Zone, any_length};

/// So many cells of each column are spelled at a time, and stay in the nearest cache.
pub const TILE_ROWS: usize = 64;

/// A column, and the least care that its cells need. That is settled once for the whole batch.
pub struct Encoder<'a> {
    format: LineFormat,
    cells: Cells<'a>,
    nulls: Option<&'a NullBuffer>,
    null: Printed,
    framing: Framing,
    /// Whether some cell cannot stand as it is.
    needs_care: bool,
    /// The rows at hand. It is empty if cells need care or are long.
    tile: Vec<Printed>,
}

impl<'a> Encoder<'a> {
    pub fn new(format: LineFormat, column: &'a Column, ty: Type, zone: &'a Zone) -> Self {
        let (cells, is_json) = (Cells::new(column, ty, zone), format == LineFormat::Jsonl);
        let needs_care = match (format, &cells) {
            (LineFormat::Excel, _) => true,
            (LineFormat::Csv, Cells::String(texts)) => {
                any_byte(texts, needs_quotes) || any_empty(texts)
            }
            (LineFormat::Jsonl, Cells::String(texts)) => {
                any_byte(texts, |byte| byte < b' ' || byte == b'"' || byte == b'\\')
            }
            (LineFormat::Jsonl, Cells::Double(values)) => !values.iter().all(|x| x.is_finite()),
            _ => false,
        };
        let is_long =
            matches!(cells, Cells::String(texts) if any_length(texts, |n| n > SHORT_TEXT as i32));
        let tile_rows = if needs_care || is_long { 0 } else { column.len().min(TILE_ROWS) };
        let is_text = matches!(ty, Type::String | Type::Timestamp | Type::Interval);
        let bare = Framing { is_quoted: false, separator: (!is_json).then_some(b',') };
        Self {
            format,
            cells,
            nulls: column.nulls().filter(|nulls| nulls.null_count() > 0),
            null: Printed::of(if is_json { "null" } else { "" }, bare),
            framing: Framing { is_quoted: is_json && is_text, ..bare },
            needs_care,
            tile: vec![Printed::default(); tile_rows],
        }
    }

    /// Gets ready for a tile of rows, which starts at a multiple of [`TILE_ROWS`].
    pub fn turn_to(&mut self, rows: Range<usize>) {
        self.cells.spell(rows.start, self.framing, &mut self.tile);
        if let Some(nulls) = self.nulls {
            let cells = rows.zip(&mut self.tile);
            cells.filter(|(row, _)| nulls.is_null(*row)).for_each(|(_, cell)| *cell = self.null);
        }
    }

    /// Appends a cell of the tile, and in CSV a comma.
    #[inline(always)]
    pub fn write(&mut self, row: usize, out: &mut Vec<u8>) {
        match self.tile.get(row % TILE_ROWS) {
            Some(printed) => printed.append_to(out),
            None => self.write_alone(row, out),
        }
    }

    #[inline(never)]
    fn write_alone(&mut self, row: usize, out: &mut Vec<u8>) {
        if self.nulls.is_some_and(|nulls| nulls.is_null(row)) {
            return self.null.append_to(out);
        }
        match (self.needs_care.then_some(self.format), &self.cells) {
            (Some(LineFormat::Excel), _) => excel::cell(&mut self.cells, row, out),
            (Some(LineFormat::Csv), Cells::String(texts)) => csv_text(texts.value(row), out),
            (Some(LineFormat::Jsonl), Cells::String(texts)) => json_text(texts.value(row), out),
            // JSON has no number for these, and `null` would pass them off as missing.
            (Some(LineFormat::Jsonl), Cells::Double(values)) if !values[row].is_finite() => {
                json_text(&values[row].to_string(), out);
            }
            _ => {
                let quote = self.framing.is_quoted.then_some(b'"');
                out.extend(quote);
                self.cells.write(row, out);
                out.extend(quote);
            }
        }
        out.extend(self.framing.separator);
    }
}

/// With no early exit, so that it compiles to vector instructions.
fn any_byte(texts: &StringArray, test: impl Fn(u8) -> bool) -> bool {
    let offsets = texts.value_offsets();
    let bytes = &texts.value_data()[offsets[0] as usize..offsets[texts.len()] as usize];
    bytes.iter().fold(0, |found, &byte| found | u8::from(test(byte))) != 0
}

fn any_empty(texts: &StringArray) -> bool {
    let mut lengths = texts.offsets().lengths().enumerate();
    any_length(texts, |length| length == 0)
        && lengths.any(|(row, length)| length == 0 && texts.is_valid(row))
}

#[inline]
fn needs_quotes(byte: u8) -> bool {
    (byte == b',') | (byte == b'"') | (byte == b'\n') | (byte == b'\r')
}

pub fn csv_text(text: &str, out: &mut Vec<u8>) {
    if text.is_empty() || text.bytes().any(needs_quotes) {
        csv_quoted("", text, out);
    } else {
        out.extend_from_slice(text.as_bytes());
    }
}

/// One quoted cell that holds `prefix` and then `text`.
pub fn csv_quoted(prefix: &str, text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend_from_slice(prefix.as_bytes());
    for piece in text.split_inclusive('"') {
        out.extend_from_slice(piece.as_bytes());
        out.extend(piece.ends_with('"').then_some(b'"'));
    }
    out.push(b'"');
}

pub fn json_text(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("writing to memory cannot fail");
}
