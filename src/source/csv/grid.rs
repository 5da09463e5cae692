//! A block's rows as a table of positions, from which any column's cells can be picked.

use std::borrow::Cow;

use memchr::memchr;

use super::row::unescape;
use super::separators::Separators;
use super::{Dialect, Syntax, weblog};
use crate::error::Error;
use crate::source::cell::{Block, Span};
use crate::source::limits::BLOCK_BYTES;
use crate::source::lines::{self, Rows};
use crate::source::vector::{self, SLACK};

#[derive(Clone, Debug, Default)]
pub struct Grid {
    pub rows: Rows,
    /// Where each cell ends, a row after another, with the dialect's width to each row.
    ends: Vec<u32>,
    /// The same for the one row being split.
    row: Vec<u32>,
    has_quotes: bool,
    has_doubled_quotes: bool,
}

impl Grid {
    /// Splits the whole rows that start before `limit`.
    pub fn fill(&mut self, text: &[u8], limit: usize, complete: bool, dialect: &Dialect) {
        let limit = limit.min(text.len());
        self.rows.clear();
        if !self.fill_regular(&text[..limit.min(BLOCK_BYTES)], dialect) {
            self.rows.clear();
        }
        self.fill_any(text, limit, complete, dialect);
    }

    /// As [`Self::fill`] would give for any text, but only by its definition.
    #[cfg(test)]
    pub fn fill_slowly(&mut self, text: &[u8], limit: usize, complete: bool, dialect: &Dialect) {
        self.rows.clear();
        self.fill_any(text, limit.min(text.len()), complete, dialect);
    }

    /// Takes all whole rows at once, if each has the usual number of cells and nothing odd.
    fn fill_regular(&mut self, text: &[u8], dialect: &Dialect) -> bool {
        let (delimiter, width) = (dialect.syntax.delimiter, dialect.width());
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        if self.ends.len() < text.len() + SLACK {
            self.ends.resize(text.len() + SLACK, 0);
        }
        let found = vector::best(Separators { text, delimiter, ends: &mut self.ends });
        (self.has_quotes, self.has_doubled_quotes) = (found.has_quotes, found.has_doubled_quotes);
        if found.is_irregular || delimiter == b' ' || found.ends < found.rows * width {
            return false;
        }
        // If every row's last cell ends a line, no other cell can: there are no more line ends.
        let rows = self.ends[..found.rows * width].chunks_exact(width);
        self.rows.starts.resize(found.rows, 0);
        let (mut next, mut is_regular) = (0, true);
        let is_suspect = suspects(dialect);
        for (row, start) in self.rows.starts.iter_mut().enumerate() {
            let (first, end) = (text[next], self.ends[(row + 1) * width - 1] as usize);
            // A cell's second byte is quicker to look at than the whole row.
            let is_likely = |second: &u8| *second <= b'"' || *second > 0x7f || *second == delimiter;
            if is_suspect[usize::from(first)]
                && (end - next <= dialect.repeated.len()
                    || text.get(next + 1).is_none_or(is_likely))
            {
                is_regular &= !holds_nothing(&text[next..end], dialect);
            }
            *start = next as u32;
            next = match text[end] {
                b'\n' => end + 1,
                b'\r' => end + 1 + usize::from(text.get(end + 1) == Some(&b'\n')),
                _ => return false,
            };
        }
        if dialect.spare > 0 {
            let spare = |ends: &[u32]| (ends[width - 1] - ends[dialect.needed() - 1]) as usize;
            is_regular &= rows.into_iter().all(|ends| spare(ends) == dialect.spare);
        }
        self.rows.end = next;
        self.rows.lines =
            if found.has_quoted_lines { lines::count(&text[..next]) } else { found.rows as u64 };
        is_regular
    }

    /// Goes on from the rows taken so far, one row at a time.
    fn fill_any(&mut self, text: &[u8], limit: usize, complete: bool, dialect: &Dialect) {
        let first = self.rows.end;
        while self.rows.end < limit {
            let start = self.rows.end;
            self.row.clear();
            let Some(row) = dialect.syntax.split(text, start, complete, &mut self.row) else {
                break;
            };
            self.rows.end = row.next;
            if row.fault.is_none() && holds_nothing(&text[start..row.end], dialect) {
                continue;
            }
            match row.fault.map(Error::from).or_else(|| self.ragged(text, dialect)) {
                None => self.keep_row(start, dialect.width()),
                Some(_)
                    if text[start] == b'#'
                        && (dialect.comments || text[start..].starts_with(b"# ")) => {}
                Some(error) => self.rows.malformed.push((start, error)),
            }
        }
        let taken = &text[first..self.rows.end];
        self.rows.lines += lines::count(taken);
        if memchr(b'"', taken).is_some() {
            self.has_quotes = true;
            self.has_doubled_quotes |= memchr::memmem::find(taken, b"\"\"").is_some();
        }
    }

    /// What is wrong with the number of cells in the row just split. Empty ones may be left over.
    fn ragged(&self, text: &[u8], dialect: &Dialect) -> Option<Error> {
        let (cells, needed) = (self.row.len(), dialect.needed());
        let is_empty = |ends: &[u32]| {
            dialect.syntax.inner(text, ends[0] as usize + 1..ends[1] as usize).0.is_empty()
        };
        if cells >= needed && self.row[needed - 1..].windows(2).all(is_empty) {
            return None;
        }
        let plural = if cells == 1 { "" } else { "s" };
        let error = Error::data(format!("the row has {cells} cell{plural}, not {needed}"));
        Some(error.with_help(if cells > needed {
            "a cell that holds the separator needs quotes, and --on-error skip leaves such rows out"
        } else {
            "--on-error skip leaves such rows out"
        }))
    }

    fn keep_row(&mut self, start: usize, width: usize) {
        let first = self.rows.starts.len() * width;
        self.row.resize(width, 0);
        if self.ends.len() < first + width {
            self.ends.resize(first + width, 0);
        }
        self.ends[first..first + width].copy_from_slice(&self.row);
        self.rows.starts.push(start as u32);
    }

    /// Lists the cells of the dialect's `column`th column, in the block that was split.
    #[inline(never)]
    pub fn column(
        &self,
        block: &mut Block,
        column: usize,
        dialect: &Dialect,
        cells: &mut Vec<Span>,
    ) {
        let (index, width) = (column + usize::from(dialect.labels), dialect.width());
        let rows = self.ends[..self.rows.starts.len() * width].chunks_exact(width);
        cells.clear();
        let cell =
            |start: u32, end: u32| if start == end { Span::NULL } else { Span { start, end } };
        match index.checked_sub(1) {
            Some(before) => cells.extend(rows.map(move |ends| cell(ends[before] + 1, ends[index]))),
            None => cells.extend(rows.zip(&self.rows.starts).map(|(ends, at)| cell(*at, ends[0]))),
        }
        if self.has_quotes || dialect.syntax.padded {
            unquote(block.padded(), dialect.syntax, cells);
        }
        if dialect.syntax.is_web_log {
            let absent = cells.iter_mut().filter(|cell| block.get(**cell) == weblog::ABSENT);
            absent.for_each(|cell| *cell = Span::NULL);
        } else if self.has_doubled_quotes {
            for cell in cells.iter_mut() {
                if block.is_quoted(*cell)
                    && let Cow::Owned(value) = unescape(block.get(*cell))
                {
                    *cell = block.add(&value);
                }
            }
        }
    }

    /// The length of the whole rows that start before `limit`.
    pub fn whole_rows(&mut self, text: &[u8], limit: usize, dialect: &Dialect) -> usize {
        let limit = limit.min(text.len());
        let mut end = 0;
        while end < limit {
            self.fill(&text[end..], (limit - end).min(BLOCK_BYTES), false, dialect);
            if self.rows.end == 0 {
                break;
            }
            end += self.rows.end;
        }
        end
    }
}

/// Leaves out the quotes and spaces around each cell.
#[inline(never)]
fn unquote(text: &[u8], syntax: Syntax, cells: &mut [Span]) {
    for cell in cells.iter_mut().filter(|cell| **cell != Span::NULL) {
        let is_quoted = text[cell.start as usize] == b'"';
        if is_quoted && text[cell.end as usize - 1] == b'"' {
            *cell = Span { start: cell.start + 1, end: cell.end - 1 };
        } else if is_quoted || syntax.padded {
            let (inner, quoted) = syntax.inner(text, cell.range());
            *cell = if quoted || !inner.is_empty() { Span::new(inner) } else { Span::NULL };
        }
    }
}

/// The bytes that a row may start with if it holds nothing.
fn suspects(dialect: &Dialect) -> [bool; 256] {
    let mut is_suspect = [false; 256];
    let others = [dialect.syntax.delimiter, b'#', 0xef]
        .into_iter()
        .chain(dialect.quotes_all.then_some(b'"'));
    for byte in (0..=b' ').chain(others).chain(dialect.repeated.bytes().take(1)) {
        is_suspect[usize::from(byte)] = true;
    }
    is_suspect
}

/// Whether all of a row's cells are empty, or it is a comment, the header again or DOS's end of file.
fn holds_nothing(row: &[u8], dialect: &Dialect) -> bool {
    if row.strip_prefix("\u{feff}".as_bytes()).unwrap_or(row) == dialect.repeated.as_bytes()
        || (dialect.comments && row.starts_with(b"# "))
        || row == b"\x1a"
    {
        return true;
    }
    let is_empty = |cell: &[u8]| cell.is_empty() || (dialect.quotes_all && cell == b"\"\"");
    row.split(|byte| *byte == dialect.syntax.delimiter).all(|cell| is_empty(cell.trim_ascii()))
}
