//! Rows, or partial aggregates of rows, on their way to a window.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::UInt32Array;
use arrow_buffer::ScalarBuffer;
use foldhash::HashMap;

use crate::aggregate::{Partials, Pick, Rows};
use crate::data::Column;
use crate::data::frame::require;
use crate::data::sort::{self, gather};
use crate::data::{Batch, ByteList, Frame, Groups, KeyEncoder, Nanos, Pack, Part, Places, Sorted};
use crate::error::Result;

/// What is exchanged, held, spilled and checkpointed. All of a stage's state can be put this way.
///
/// A piece is one row, or the partial aggregates of some rows that always share their windows.
#[derive(Clone, Debug)]
pub struct Pieces {
    /// Encoded keys, each once.
    pub keys: Arc<ByteList>,
    /// Each piece's index in `keys`.
    pub key: Vec<u32>,
    /// What pieces are sorted by, which is their first row's time if they have one.
    pub times: ScalarBuffer<Nanos>,
    pub places: Places,
    /// A row's inputs, or what the kind of window has to know of a partial.
    pub columns: Batch,
    pub partials: Option<Arc<Partials>>,
    /// Whether these are rows whose time is NULL, so that `times` only sorts them.
    pub timeless: bool,
}

impl Pieces {
    /// The distinct values of `columns`, and which one each row has.
    pub fn keys_of(columns: &[Column], rows: usize) -> Result<(ByteList, Vec<u32>)> {
        if columns.is_empty() {
            return Ok((ByteList::from_iter([[]]), vec![0; rows]));
        }
        let Groups { of_row, first_rows } = Groups::new(columns)?;
        let distinct =
            Batch::new(columns.to_vec(), rows).take(&first_rows.into())?.spelled_out()?;
        Ok((KeyEncoder::grouping(&distinct.columns).encode(0..distinct.rows), of_row))
    }

    #[inline]
    pub fn place(&self, index: usize) -> u64 {
        self.places.get(index)
    }

    /// Adds the picked pieces to slots of `partials`.
    pub fn add_to(&self, partials: &mut Partials, picks: &[Pick]) {
        let rows = Rows { inputs: &self.columns, times: &self.times, places: &self.places };
        match &self.partials {
            Some(own) => partials.merge(own, picks),
            None if self.timeless => {
                partials.add(Rows { times: &vec![Nanos::MAX; self.len()], ..rows }, picks);
            }
            None => partials.add(rows, picks),
        }
    }

    /// The order that would sort them, if they are not sorted.
    pub fn order(&self) -> Option<Vec<u32>> {
        sort::by_time(&self.times, |index| self.place(index))
    }

    pub fn sorted(self: Arc<Self>) -> Result<Arc<Self>> {
        self.order().map_or(Ok(self.clone()), |order| self.take(order).map(Arc::new))
    }

    /// Some neighbouring rows, which share their memory with these.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        debug_assert!(self.partials.is_none());
        Self {
            keys: self.keys.clone(),
            key: self.key[rows.clone()].to_vec(),
            times: self.times.slice(rows.start, rows.len()),
            places: self.places.slice(rows.clone()),
            columns: self.columns.slice(rows),
            partials: None,
            timeless: self.timeless,
        }
    }

    /// The pieces at `indices`, in that order.
    pub fn take(&self, indices: Vec<u32>) -> Result<Self> {
        self.take_with_keys(indices, self.keys.clone(), |key| key)
    }

    /// As [`Self::take`], with each key's `number` among other `keys`.
    pub fn take_with_keys(
        &self,
        indices: Vec<u32>,
        keys: Arc<ByteList>,
        number: impl Fn(u32) -> u32,
    ) -> Result<Self> {
        let own = self.key.as_slice();
        let partials = self.partials.as_ref().map(|own| Arc::new(own.gather(&indices)));
        let indices = ScalarBuffer::from(indices);
        Ok(Self {
            keys,
            key: indices.iter().map(move |&index| number(own[index as usize])).collect(),
            times: gather(&self.times, &indices).into(),
            places: self.places.take(&indices),
            columns: self.columns.take(&UInt32Array::new(indices, None))?,
            partials,
            timeless: self.timeless,
        })
    }

    pub fn without_unused_keys(self) -> Self {
        let mut keys = ByteList::default();
        let key = self.renumbered(0..self.len(), |key| {
            keys.push(key);
            keys.len() as u32 - 1
        });
        Self { keys: Arc::new(keys), key, ..self }
    }

    /// A number for the key of each of `items`, asking `number` about each key only once or so.
    pub fn number_keys<'a>(
        &'a self,
        items: Range<usize>,
        mut number: impl FnMut(&'a [u8]) -> u32,
    ) -> Vec<u32> {
        if self.keys.len() > 8 * items.len() {
            return self.key[items]
                .iter()
                .map(|&key| number(self.keys.get(key as usize)))
                .collect();
        }
        self.renumbered(items, number)
    }

    fn renumbered<'a>(
        &'a self,
        items: Range<usize>,
        mut number: impl FnMut(&'a [u8]) -> u32,
    ) -> Vec<u32> {
        if self.keys.len() == 1 && !items.is_empty() {
            return vec![number(self.keys.get(0)); items.len()];
        }
        let keys = self.key[items].iter().map(|&key| key as usize);
        let mut known = vec![u32::MAX; self.keys.len()];
        let remembered = |key: usize| {
            if known[key] == u32::MAX {
                known[key] = number(self.keys.get(key));
            }
            known[key]
        };
        keys.map(remembered).collect()
    }

    /// One after another. They are all rows, or all partials.
    fn concat(parts: &[&Part<Self>]) -> Result<Self> {
        let mut joined = Self::concat_without_keys(parts)?;
        let (mut keys, mut numbers) = (ByteList::default(), HashMap::default());
        joined.key.clear();
        for Part { run, items } in parts {
            joined.key.extend(run.number_keys(items.clone(), |bytes| {
                *numbers.entry(bytes).or_insert_with(|| {
                    keys.push(bytes);
                    keys.len() as u32 - 1
                })
            }));
        }
        Ok(Self { keys: Arc::new(keys), ..joined })
    }

    /// As [`Self::concat`], for pieces that are only to be aggregated.
    pub fn concat_without_keys(parts: &[&Part<Self>]) -> Result<Self> {
        let count = parts.iter().map(|part| part.items.len()).sum();
        let (mut times, mut places, mut columns) = (Vec::with_capacity(count), vec![], vec![]);
        let mut partials = parts[0].run.partials.as_ref().map(|own| own.fresh(count));
        let wants_places = parts.iter().any(|part| part.run.places.are_wanted());
        for Part { run, items } in parts {
            if let Some(partials) = &mut partials {
                run.add_to(partials, &in_turn(items.start as u32..items.end as u32, times.len()));
            }
            times.extend_from_slice(&run.times[items.clone()]);
            if wants_places {
                places.extend(run.places.of(items.clone()));
            }
            columns.push(run.columns.slice(items.clone()));
        }
        Ok(Self {
            keys: Arc::default(),
            key: vec![0; count],
            times: times.into(),
            places: places.into(),
            columns: Batch::concat(&columns)?,
            partials: partials.map(Arc::new),
            timeless: parts[0].run.timeless,
        })
    }
}

/// Picks that send `sources` to neighbouring slots, from `first` on.
fn in_turn(sources: impl Iterator<Item = u32>, first: usize) -> Vec<Pick> {
    sources.zip(first as u32..).map(|(from, to)| Pick { from, to }).collect()
}

impl Sorted for Pieces {
    type Position = (Nanos, u64);

    fn len(&self) -> usize {
        self.key.len()
    }

    fn position(&self, index: usize) -> (Nanos, u64) {
        (self.times[index], self.place(index))
    }

    fn bytes(&self) -> usize {
        let own = size_of_val(&self.key[..]) + self.times.inner().len() + self.places.bytes();
        let partials = self.partials.as_ref().map_or(0, |partials| partials.bytes());
        2 * size_of::<Self>() + own + self.keys.bytes() + self.columns.share_of_bytes() + partials
    }

    fn merge(parts: &[Part<Self>]) -> Result<Vec<Self>> {
        let (rows, folded): (Vec<_>, _) =
            parts.iter().partition(|part| part.run.partials.is_none());
        let merge = |parts: Vec<_>| {
            let joined = Self::concat(&parts)?;
            match joined.order() {
                Some(order) => joined.take(order),
                None => Ok(joined),
            }
        };
        [folded, rows].into_iter().filter(|parts| !parts.is_empty()).map(merge).collect()
    }
}

impl Pack for Pieces {
    /// States for the stage's calls.
    type Context = Partials;

    fn pack(&self, frame: &mut Frame) {
        frame.put_bytes([self.timeless.into(), self.partials.is_some().into()]);
        self.keys.pack(frame);
        frame.put_words(self.key.iter().copied());
        frame.put_integers(&self.times);
        frame.put_longs(self.places.of(0..if self.places.are_wanted() { self.len() } else { 0 }));
        self.columns.pack(frame);
        self.partials.iter().for_each(|partials| frame.put_bytes(partials.encode()));
    }

    fn unpack(frame: &mut Frame, calls: &Partials) -> Result<Self> {
        let flags = frame.take_bytes()?;
        let flag = |index| flags.get(index) == Some(&1);
        let pieces = Self {
            timeless: flag(0),
            keys: Arc::new(ByteList::unpack(frame, &())?),
            key: frame.take_words()?,
            times: frame.take_integers()?.into(),
            places: frame.take_longs()?.into(),
            columns: Batch::unpack(frame, &())?,
            partials: flag(1)
                .then(|| calls.decode(&frame.take_bytes()?).map(Arc::new))
                .transpose()?,
        };
        let count = pieces.len();
        require(pieces.times.len() == count && pieces.columns.rows == count)?;
        require(!matches!(&pieces.places, Places::Listed(places) if places.len() != count))?;
        require(pieces.partials.as_ref().is_none_or(|partials| partials.slots() == count))?;
        require(pieces.key.iter().all(|&key| (key as usize) < pieces.keys.len()))?;
        Ok(pieces)
    }
}

/// Pieces being put together one at a time, for a snapshot.
#[derive(Default)]
pub struct PiecesDraft {
    keys: ByteList,
    key: Vec<u32>,
    times: Vec<Nanos>,
    places: Vec<u64>,
}

impl PiecesDraft {
    /// Adds a piece. Those of one key come together.
    pub fn push(&mut self, key: &[u8], time: Nanos, place: Option<u64>) {
        self.key.push(self.keys.push_unless_last(key));
        self.times.push(time);
        self.places.extend(place);
    }

    pub fn finish(self, columns: Vec<Column>, partials: Option<Partials>) -> Pieces {
        Pieces {
            keys: Arc::new(self.keys),
            columns: Batch::new(columns, self.key.len()),
            key: self.key,
            times: self.times.into(),
            places: self.places.into(),
            partials: partials.map(Arc::new),
            timeless: false,
        }
    }
}
