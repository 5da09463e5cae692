//! Many short byte strings in one allocation.

use std::ops::Range;

/// A list of byte strings: encoded keys, sort orders or formatted lines.
#[derive(Clone, Debug)]
pub struct ByteList {
    bytes: Vec<u8>,
    /// Where each item starts, and then where the last one ends.
    offsets: Vec<usize>,
}

impl Default for ByteList {
    fn default() -> Self {
        Self::with_capacity(0, 0)
    }
}

impl ByteList {
    pub fn with_capacity(items: usize, bytes: usize) -> Self {
        let mut offsets = Vec::with_capacity(items + 1);
        offsets.push(0);
        Self { bytes: Vec::with_capacity(bytes), offsets }
    }

    /// The list whose items have these lengths, if `bytes` is as long as they are.
    pub fn from_lengths(bytes: Vec<u8>, lengths: &[u32]) -> Option<Self> {
        let mut end = 0;
        let ends = lengths.iter().map(|&length| {
            end += length as usize;
            end
        });
        let offsets = std::iter::once(0).chain(ends).collect();
        (end == bytes.len()).then_some(Self { bytes, offsets })
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        self.span(index..index + 1)
    }

    /// The bytes of several neighbouring items, joined.
    #[inline]
    pub fn span(&self, items: Range<usize>) -> &[u8] {
        &self.bytes[self.offsets[items.start]..self.offsets[items.end]]
    }

    /// The bytes of all items, joined.
    pub fn joined(&self) -> &[u8] {
        &self.bytes
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.offsets.windows(2).map(|ends| &self.bytes[ends[0]..ends[1]])
    }

    #[inline]
    pub fn push(&mut self, item: &[u8]) {
        self.push_with(|bytes| bytes.extend_from_slice(item));
    }

    /// The index of `item`, which is added unless it is the last item already.
    #[inline]
    pub fn push_unless_last(&mut self, item: &[u8]) -> u32 {
        if self.is_empty() || self.get(self.len() - 1) != item {
            self.push(item);
        }
        self.len() as u32 - 1
    }

    /// Adds the item that `append` writes at the end of the buffer.
    #[inline]
    pub fn push_with(&mut self, append: impl FnOnce(&mut Vec<u8>)) {
        append(&mut self.bytes);
        self.offsets.push(self.bytes.len());
    }

    /// Moves all of `other`'s items to the end.
    pub fn append(&mut self, other: &mut Self) {
        let before = self.bytes.len();
        self.bytes.append(&mut other.bytes);
        self.offsets.extend(other.offsets.drain(1..).map(|end| before + end));
    }

    /// The items' indices, in order of their bytes.
    pub fn order(&self) -> Vec<u32> {
        super::sort::by_bytes(&self.iter().collect::<Vec<_>>())
    }

    /// The items at `indices`, in that order.
    pub fn gather(&self, indices: &[u32]) -> Self {
        Self::joining(indices.iter().map(|&index| self.get(index as usize)))
    }

    /// A list with no room to spare.
    pub fn joining<'a>(items: impl ExactSizeIterator<Item = &'a [u8]> + Clone) -> Self {
        let mut list = Self::with_capacity(items.len(), items.clone().map(<[u8]>::len).sum());
        items.for_each(|item| list.push(item));
        list
    }

    /// The memory that the list holds.
    pub fn bytes(&self) -> usize {
        self.bytes.capacity() + self.offsets.capacity() * size_of::<usize>()
    }
}

impl<Item: AsRef<[u8]>> FromIterator<Item> for ByteList {
    fn from_iter<I: IntoIterator<Item = Item>>(items: I) -> Self {
        let items = items.into_iter();
        let mut list = Self::with_capacity(items.size_hint().0, 0);
        items.for_each(|item| list.push(item.as_ref()));
        list
    }
}
