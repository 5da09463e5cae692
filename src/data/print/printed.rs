//! Room for the text of one short value.
//!
//! Its parts are copied at a fixed size and then cut back, which needs no call to `memcpy`.

/// More than the longest value takes in its frame, with the excess of its last part.
const ROOM: usize = 47;

/// The longest text that can be spelled.
pub const SHORT_TEXT: usize = 32;

/// What stands around each cell of a column.
#[derive(Clone, Copy, Default)]
pub struct Framing {
    pub is_quoted: bool,
    pub separator: Option<u8>,
}

#[derive(Clone, Copy)]
pub struct Printed {
    bytes: [u8; ROOM],
    len: u8,
}

impl Default for Printed {
    fn default() -> Self {
        Self { bytes: [0; ROOM], len: 0 }
    }
}

impl Printed {
    /// A short word.
    pub fn of(word: &str, framing: Framing) -> Self {
        let mut printed = Self::default();
        printed.set(framing, |pen| pen.put(word.as_bytes()));
        printed
    }

    #[inline(always)]
    pub(super) fn set(&mut self, framing: Framing, write: impl FnOnce(&mut Pen)) {
        let mut pen = Pen { bytes: &mut self.bytes, at: 0 };
        pen.put_first(b"\"", framing.is_quoted.into());
        write(&mut pen);
        pen.put_first(b"\"", framing.is_quoted.into());
        pen.put_first(&[framing.separator.unwrap_or(0)], framing.separator.is_some().into());
        self.len = pen.at as u8;
    }

    #[inline(always)]
    pub fn append_to(&self, out: &mut Vec<u8>) {
        super::append_block(&self.bytes, self.len.into(), out);
    }
}

/// Writes a [`Printed`]. Its place stays in a register, so no part waits for the one before.
pub struct Pen<'a> {
    bytes: &'a mut [u8; ROOM],
    at: usize,
}

impl Pen<'_> {
    #[inline(always)]
    pub fn put(&mut self, text: &[u8]) {
        self.put_first(text, text.len());
    }

    #[inline(always)]
    pub fn put_first(&mut self, block: &[u8], len: usize) {
        self.bytes[self.at..][..block.len()].copy_from_slice(block);
        self.at += len;
    }
}
