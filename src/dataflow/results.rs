//! Results that one worker has put in order, and merging those of several.

use crate::data::frame::require;
use crate::data::keys::integer_key;
use crate::data::{Batch, ByteList, Frame, Nanos, Pack, Part, Sorted, sort};
use crate::error::Result;
use crate::sink::Output;
use crate::window::Label;

/// Rows or lines, each with bytes that compare as the results are to be ordered.
pub struct Results {
    pub order: ByteList,
    pub output: Output,
}

/// Results that were closed by the end of the input come after all that were not.
const LIVE: u8 = 0;
const AT_END: u8 = 1;

/// Appends a result's order, apart from ORDER BY.
#[inline]
pub fn append_order(label: &Label, key: &[u8], live: bool, out: &mut Vec<u8>) {
    out.push(if live { LIVE } else { AT_END });
    if live {
        out.extend(integer_key(label.closed.0));
        out.extend(label.closed.1.to_be_bytes());
    }
    out.extend(integer_key(label.order));
    out.extend_from_slice(key);
    out.extend(label.place.to_be_bytes());
}

/// How many bytes [`append_order`] adds to a key's.
pub fn order_bytes(live: bool) -> usize {
    if live { 33 } else { 17 }
}

/// Bytes that come before exactly the results of `time` and later: the time at which they became
/// final if `live`, or else the time that history's order goes by.
pub fn order_bound(time: Nanos, live: bool) -> Vec<u8> {
    [&[if live { LIVE } else { AT_END }][..], &integer_key(time)].concat()
}

impl Default for Results {
    fn default() -> Self {
        Self { order: ByteList::default(), output: Output::Rows(Batch::default()) }
    }
}

impl Results {
    /// All items of `parts` in order, each as its part and its index in that part's run.
    pub fn merged_order(parts: &[Part<Self>]) -> Vec<(usize, usize)> {
        let picks = parts.iter().enumerate();
        let picks = picks.flat_map(|(nth, part)| part.items.clone().map(move |index| (nth, index)));
        let mut all = Vec::with_capacity(parts.iter().map(|part| part.items.len()).sum());
        picks.for_each(|pick| all.push(pick));
        if Part::in_order(parts) {
            return all;
        }
        let orders: Vec<_> =
            all.iter().map(|&(nth, index)| parts[nth].run.order.get(index)).collect();
        sort::gather(&all, &sort::by_bytes(&orders))
    }

    /// The rows or lines that `picks` name.
    pub fn pick(parts: &[Part<Self>], picks: &[(usize, usize)]) -> Result<Output> {
        let (mut lines, mut batches) = (vec![], vec![]);
        for part in parts {
            match &part.run.output {
                Output::Lines(own) => lines.push(own),
                Output::Rows(own) => batches.push(own.clone()),
            }
        }
        if lines.is_empty() {
            return Batch::interleave(&batches, picks).map(Output::Rows);
        }
        Ok(ByteList::joining(picks.iter().map(|&(part, index)| lines[part].get(index))).into())
    }
}

impl Sorted for Results {
    type Position = Vec<u8>;

    fn len(&self) -> usize {
        self.order.len()
    }

    fn position(&self, index: usize) -> Vec<u8> {
        self.order.get(index).to_vec()
    }

    fn bytes(&self) -> usize {
        self.order.bytes() + self.output.bytes()
    }

    fn merge(parts: &[Part<Self>]) -> Result<Vec<Self>> {
        let picks = Self::merged_order(parts);
        let order = picks.iter().map(|&(part, index)| parts[part].run.order.get(index));
        Ok(vec![Self { order: ByteList::joining(order), output: Self::pick(parts, &picks)? }])
    }
}

impl Pack for Results {
    type Context = ();

    fn pack(&self, frame: &mut Frame) {
        self.order.pack(frame);
        frame.put_value(&matches!(self.output, Output::Lines(_)));
        match &self.output {
            Output::Lines(lines) => frame.put_byte_strings(lines.iter(), lines.joined()),
            Output::Rows(batch) => batch.pack(frame),
        }
    }

    fn unpack(frame: &mut Frame, (): &()) -> Result<Self> {
        let order = ByteList::unpack(frame, &())?;
        let (count, output) = if frame.take_value()? {
            ByteList::unpack(frame, &()).map(|lines| (lines.len(), lines.into()))?
        } else {
            Batch::unpack(frame, &()).map(|batch| (batch.rows, Output::Rows(batch)))?
        };
        require(count == order.len()).map(|()| Self { order, output })
    }
}
