//! CSV: finding a file's dialect, and then its cells.
//!
//! [`row`] is the definition: it splits one row, a byte at a time. [`separators`] finds all those
//! of a block at once, and the [`Grid`] uses its answer wherever the block proves to be regular.

mod grid;
mod heading;
mod row;
mod separators;
mod sniff;
#[cfg(test)]
mod tests;
mod weblog;

use serde::{Deserialize, Serialize};

pub use grid::Grid;
pub use row::Syntax;
pub use sniff::sniff;

use super::lines;

/// How a file of CSV is laid out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dialect {
    pub syntax: Syntax,
    pub names: Vec<String>,
    pub has_header: bool,
    /// The header's line, if no row could be the same. It comes again where files were joined.
    pub repeated: String,
    /// Each row starts with a label that the header does not name, as R writes.
    pub labels: bool,
    /// Cells that must be empty at the end of each row, from a separator after the last column.
    pub spare: usize,
    /// There are `#` lines above the header, so there may be more below it.
    pub comments: bool,
    /// Even numbers are quoted, so a row of `""` is an empty row.
    pub quotes_all: bool,
}

impl Dialect {
    /// `text` without its first line, if that names the columns, as each message's may.
    pub fn after_header<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let end = lines::end(text, 0);
        let mut cells = text[..end].split(|byte| *byte == self.syntax.delimiter);
        let is_next = |name: &String| {
            let cell = cells.next().unwrap_or_default().trim_ascii();
            let inside = cell.strip_circumfix(b"\"", b"\"");
            inside.unwrap_or(cell) == name.as_bytes() || (cell.is_empty() && self.names.len() > 1)
        };
        let is_header = self.names.iter().all(is_next) && cells.all(<[u8]>::is_empty);
        &text[if is_header { lines::after(text, end, true).unwrap_or(end) } else { 0 }..]
    }

    /// The cells that each row must have.
    fn needed(&self) -> usize {
        usize::from(self.labels) + self.names.len()
    }

    /// The cells that rows usually have.
    fn width(&self) -> usize {
        self.needed() + self.spare
    }
}
