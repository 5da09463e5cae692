//! Cuts text that can only be read in order into chunks of whole rows.

use std::io::{self, Read};
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::source::chunk::{Body, Bytes, Chunk, Label, Part, Progress};
use crate::source::csv::Grid;
use crate::source::format::{Format, Setting};
use crate::source::limits::{BLOCK_BYTES, ROW_BYTES};
use crate::source::lines;

/// How long whole lines of live input may wait behind an open quote before the user is told.
const QUOTE_PATIENCE: Duration = Duration::from_secs(1);

/// Whether whole lines wait behind an open quote.
#[derive(Clone, Copy)]
enum Hold {
    None,
    Until(Instant),
    Reported,
}

pub struct Cutter {
    pub label: Label,
    setting: Arc<Setting>,
    /// What an earlier run has read.
    resume: Option<Progress>,
    part: Option<Arc<Part>>,
    text: Vec<u8>,
    /// Where the next row starts. It is past the end of the text while some is being skipped.
    next: u64,
    /// No quote stands in so many bytes at the end of the text.
    unquoted: usize,
    /// How much of the text did not show its format.
    inconclusive: usize,
    is_finished: bool,
    hold: Hold,
    grid: Grid,
}

impl Cutter {
    pub fn new(label: Label, setting: Arc<Setting>, resume: Option<Progress>) -> Self {
        Self {
            label,
            setting,
            resume,
            part: None,
            text: Vec::new(),
            next: 0,
            unquoted: 0,
            inconclusive: 0,
            is_finished: false,
            hold: Hold::None,
            grid: Grid::default(),
        }
    }

    /// The text that is in no chunk yet.
    pub fn pending(&self) -> &[u8] {
        &self.text[self.passed()..]
    }

    fn passed(&self) -> usize {
        self.next.min(self.text.len() as u64) as usize
    }

    fn forget_passed(&mut self) {
        let passed = self.passed();
        self.text.drain(..passed);
        self.next -= passed as u64;
    }

    pub fn push(&mut self, text: &[u8]) {
        self.forget_passed();
        self.text.extend_from_slice(text);
        self.unquoted = unquoted_end(self.unquoted, text);
    }

    /// Reads on, to `size` bytes or else some way past what there is. Tells whether `from` ended.
    pub fn fill(&mut self, from: impl Read, size: usize) -> io::Result<bool> {
        self.forget_passed();
        let held = self.text.len();
        let wanted = size.saturating_sub(held).max(BLOCK_BYTES).max(held.min(ROW_BYTES / 4));
        let read = from.take(wanted as u64).read_to_end(&mut self.text);
        self.unquoted = unquoted_end(self.unquoted, &self.text[held..]);
        Ok(read? < wanted)
    }

    /// How the text is written, once enough of it has come to tell.
    pub fn part(&mut self, complete: bool) -> Result<Option<&Arc<Part>>> {
        let text = &self.text;
        let has_news = || lines::end(text, self.inconclusive.saturating_sub(1)) < text.len();
        if self.part.is_none() {
            let is_worth_a_look = complete || has_news() || text.len() > 2 * ROW_BYTES;
            self.inconclusive = text.len();
            if is_worth_a_look
                && let Some((format, length)) = self.setting.detect(&self.label, text, complete)?
            {
                let start = self.resume.unwrap_or_else(|| Progress {
                    bytes: length as u64,
                    lines: lines::count(&text[..length]),
                    checksum: crc32fast::hash(&text[..length]),
                });
                (self.next, self.hold) = (start.bytes, Hold::None);
                self.part = Some(Arc::new(Part { label: self.label.clone(), format, start }));
            }
        }
        Ok(self.part.as_ref())
    }

    /// The whole rows that start in the next `size` bytes, if there are any. A `complete` text
    /// ends with a chunk that says so, even if that is empty.
    pub fn cut(&mut self, size: usize, complete: bool) -> Result<Option<Chunk>> {
        let Some(part) = self.part(complete)?.cloned().filter(|_| !self.is_finished) else {
            return Ok(None);
        };
        let text = &self.text[self.passed()..];
        let length = match &part.format {
            _ if complete && text.len() <= size => text.len(),
            Format::Csv(dialect) if dialect.syntax.bare_cr || self.unquoted < text.len() => {
                self.grid.whole_rows(text, size, dialect)
            }
            _ => lines::whole(text, size),
        };
        let length = match length {
            // The decoder refuses a row that is too long, and knows its line.
            0 if complete || text.len() > ROW_BYTES => text.len(),
            0 => return Ok(None),
            length => length,
        };
        self.is_finished = complete && length == text.len();
        Ok(Some(self.take(part, length, size)))
    }

    /// For when nothing could be cut. Says once that lines have waited long behind an open quote.
    pub fn complaint(&mut self) -> Option<String> {
        let text = &self.pending()[..lines::whole(self.pending(), self.pending().len())];
        let is_open = || match self.part {
            Some(_) => !text.is_empty(),
            None => memchr::memchr_iter(b'"', text).count() % 2 == 1,
        };
        match self.hold {
            Hold::None if is_open() => self.hold = Hold::Until(Instant::now() + QUOTE_PATIENCE),
            Hold::Until(due) if due <= Instant::now() => {
                let start = String::from_utf8_lossy(&text[..lines::end(text, 0).min(80)]);
                let row = match self.part {
                    Some(_) => format!("the row that starts {start:?}"),
                    None => "its first rows".to_owned(),
                };
                let complaint = format!(
                    "{}: a quote is still open in {row}, and the lines after it wait for its end",
                    self.label.name
                );
                self.hold = Hold::Reported;
                return Some(complaint);
            }
            _ => {}
        }
        None
    }

    /// When [`Self::complaint`] will have one, unless a chunk is cut before.
    pub fn complaint_due(&self) -> Option<Instant> {
        if let Hold::Until(due) = self.hold { Some(due) } else { None }
    }

    /// The whole lines that wait behind an open quote, once no more text will come to close it.
    pub fn salvage(&mut self) -> Option<Chunk> {
        let length = lines::whole(self.pending(), self.pending().len());
        self.part.clone().filter(|_| length > 0).map(|part| self.take(part, length, 0))
    }

    /// The next `length` bytes. The chunks after it are of up to `size`.
    fn take(&mut self, part: Arc<Part>, length: usize, size: usize) -> Chunk {
        self.hold = Hold::None;
        let passed = self.passed();
        let text = &self.text[passed..];
        let text = if passed == 0 && 2 * length >= text.len() {
            // The next chunk is likely to be of a like size, and growing to it would copy it.
            let room = (4 * text.len()).min(size + 2 * BLOCK_BYTES);
            let mut rest = Vec::with_capacity(if self.is_finished { 0 } else { room });
            rest.extend_from_slice(&text[length..]);
            self.text.truncate(length);
            mem::replace(&mut self.text, rest)
        } else {
            self.next += length as u64;
            text[..length].to_vec()
        };
        let body = Body::Text { text: Arc::new(Bytes(text)), envelopes: None };
        Chunk { part, body, weight: length as u64, is_last: self.is_finished }
    }

    /// Drops what is pending, and says so if that was more than space.
    pub fn abandon(&mut self) -> Option<String> {
        let has_text = self.part.is_some() && !self.pending().trim_ascii().is_empty();
        self.text.clear();
        (self.inconclusive, self.hold) = (0, Hold::None);
        has_text.then(|| format!("{}: a half-written last row was left out", self.label.name))
    }
}

/// How many bytes with no quote end a text that ended with `before` such, once `more` is added.
/// Looking is cheapest now, while `more` is in this core's cache.
fn unquoted_end(before: usize, more: &[u8]) -> usize {
    memchr::memrchr(b'"', more).map_or(before.saturating_add(more.len()), |at| more.len() - at - 1)
}
