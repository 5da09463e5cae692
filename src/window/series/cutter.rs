//! Each key's rows, for as long as another's result may depend on them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;

use super::{Group, NULL_TIME, Reach, Sequences, Series, fill};
use crate::data::{Nanos, Part, Store};
use crate::error::Result;
use crate::window::cutter::{Intake, Patience, Revision};
use crate::window::keyed::Keyed;
use crate::window::pieces::PiecesDraft;
use crate::window::{Block, Cutter, END, Outlook, Pieces, STEP_SIZE};

struct Row {
    /// Its number in the store.
    id: u32,
    time: Nanos,
    place: u64,
    /// For changes: what tells it from the others, and orders it among them.
    identity: Box<str>,
}

#[derive(Default)]
struct Key {
    rows: Vec<Row>,
    /// How many of them have given their results.
    given: usize,
    /// For changes: rows that have come (`true`) or gone since the last revision.
    edits: Vec<(Row, bool)>,
    touched: bool,
}

pub struct SeriesCutter {
    series: Series,
    keys: Keyed<Key>,
    store: Store,
    /// Keys that may have results to give.
    touched: Vec<u32>,
    /// Whole partitions, by their times.
    agenda: BinaryHeap<Reverse<(Nanos, u32)>>,
    /// At the end, the keys before this one have been closed.
    flushed: u32,
    revising: bool,
    patience: Patience,
}

/// Sequences whose rows are still in the store.
#[derive(Default)]
struct Draft {
    sequences: Sequences,
    ids: Vec<u32>,
}

impl Draft {
    fn add(&mut self, key: &[u8], rows: &[Row], given: Range<usize>) {
        let Sequences { times, places, keys, groups, .. } = &mut self.sequences;
        let base = self.ids.len();
        keys.push(key);
        groups.push(Group {
            rows: base..base + rows.len(),
            given: base + given.start..base + given.end,
        });
        times.extend(rows.iter().map(|row| row.time));
        places.extend(rows.iter().map(|row| row.place));
        self.ids.extend(rows.iter().map(|row| row.id));
    }

    fn finish(self, store: &Store, revising: bool) -> Block {
        Block::Sequences(Sequences { rows: store.get(&self.ids), revising, ..self.sequences })
    }
}

impl SeriesCutter {
    pub fn new(series: Series, revising: bool) -> Self {
        Self {
            series,
            keys: Keyed::default(),
            store: Store::default(),
            touched: vec![],
            agenda: BinaryHeap::new(),
            flushed: 0,
            revising,
            patience: Patience::default(),
        }
    }

    /// Takes out a partition that no row can join after `promise`.
    fn pop_partition(&mut self, promise: Nanos) -> Option<u32> {
        self.agenda.peek().filter(|Reverse((time, _))| *time < promise)?;
        self.agenda.pop().map(|Reverse((_, number))| number)
    }

    /// Drops a key's first `count` rows, and the key if that is all.
    fn drop_rows(&mut self, number: u32, count: usize) {
        let Key { rows, given, .. } = &mut self.keys[number];
        self.store.remove(rows.drain(..count).map(|row| row.id));
        *given = given.saturating_sub(count);
        if rows.is_empty() {
            self.keys.remove(number);
        }
    }

    /// Gives those of a key's rows that have `ahead` more after them, until `room` is used up.
    /// Says whether that was all of them.
    fn give(
        &mut self,
        number: u32,
        (back, ahead): (usize, usize),
        draft: &mut Draft,
        room: &mut usize,
    ) -> bool {
        let (key, Key { rows, given, .. }) = self.keys.get_mut(number);
        let (start, ready) = (*given, rows.len().saturating_sub(ahead));
        while *given < ready && *room > 0 {
            let filled = match (&self.series, given.checked_sub(1)) {
                (Series::Fill { grid, .. }, Some(last)) => {
                    fill::gap(grid, rows[last].time, rows[*given].time)
                }
                _ => 0..0,
            };
            *room = room.saturating_sub(1 + filled.size_hint().0);
            *given += 1;
        }
        if *given > start {
            draft.add(key, rows, start..*given);
        }
        let (all, spare) = (*given >= ready, given.saturating_sub(back));
        self.drop_rows(number, spare);
        all
    }
}

impl Cutter for SeriesCutter {
    fn absorb(&mut self, part: &Part<Pieces>) -> Result<()> {
        let (pieces, numbers) = (&part.run, self.keys.number(part));
        let ids = self.store.insert(&pieces.columns, part.items.clone());
        let changes = pieces.columns.columns.last_chunk().filter(|_| self.revising);
        let changes = changes.map(|[identities, diffs]| {
            (identities.as_string::<i32>(), diffs.as_primitive::<Int64Type>())
        });
        let partitioned = matches!(self.series.reach(), Reach::Partition);
        self.patience.count(ids.len());
        for ((index, number), id) in part.items.clone().zip(numbers).zip(ids) {
            let (time, place, key) =
                (pieces.times[index], pieces.place(index), &mut self.keys[number]);
            if partitioned && key.rows.is_empty() && key.edits.is_empty() {
                self.agenda.push(Reverse((time, number)));
            }
            if (self.revising || !partitioned) && !std::mem::replace(&mut key.touched, true) {
                self.touched.push(number);
            }
            let row = |identity: &str| Row { id, time, place, identity: identity.into() };
            match changes {
                Some((identities, diffs)) => {
                    key.edits.push((row(identities.value(index)), diffs.value(index) > 0))
                }
                None => key.rows.push(row("")),
            }
        }
        Ok(())
    }

    fn intake(&self, _: &Pieces) -> Intake {
        match self.series.reach() {
            Reach::Partition if !self.revising => Intake::AnyOrder,
            _ => Intake::InOrder,
        }
    }

    fn close(&mut self, promise: Nanos) -> Result<Block> {
        let (mut draft, mut room) = (Draft::default(), STEP_SIZE);
        let Reach::Neighbours { back, ahead } = self.series.reach() else {
            while draft.ids.len() < room
                && let Some(number) = self.pop_partition(promise)
            {
                let rows = &self.keys[number].rows;
                draft.add(self.keys.key(number), rows, 0..rows.len());
                self.drop_rows(number, rows.len());
            }
            return Ok(draft.finish(&self.store, false));
        };
        while room > 0
            && let Some(&number) = self.touched.last()
        {
            if self.give(number, (back, ahead), &mut draft, &mut room) {
                self.keys[number].touched = false;
                self.touched.pop();
            }
        }
        while room > 0 && promise == END && self.keys.numbers().contains(&self.flushed) {
            if self.give(self.flushed, (back, 0), &mut draft, &mut room) {
                self.drop_rows(self.flushed, self.keys[self.flushed].rows.len());
                self.flushed += 1;
            }
        }
        Ok(draft.finish(&self.store, false))
    }

    fn due(&self) -> Option<Nanos> {
        match self.agenda.peek() {
            Some(Reverse((time, _))) => Some(time + 1),
            None if !self.touched.is_empty() => Some(Nanos::MIN),
            None => (self.keys.len() > 0).then_some(END),
        }
    }

    fn revise(&mut self) -> Result<Vec<Revision>> {
        let (mut before, mut after, mut gone) = (Draft::default(), Draft::default(), vec![]);
        for number in std::mem::take(&mut self.touched) {
            let (key, Key { rows, edits, touched, .. }) = self.keys.get_mut(number);
            *touched = false;
            // Of the rows around the edits, the first is only looked at.
            let (mut start, mut after_end, mut unseen) = (0, 0, 0);
            if let Reach::Neighbours { .. } = self.series.reach() {
                let identities = || edits.iter().map(|(row, _)| &row.identity);
                let (least, greatest) = (identities().min(), identities().max());
                let earlier = rows.partition_point(|row| Some(&row.identity) < least);
                let later =
                    rows.len() - rows.partition_point(|row| Some(&row.identity) <= greatest);
                (start, after_end, unseen) =
                    (earlier.saturating_sub(1), later.saturating_sub(1), earlier.min(1));
            }
            let add = |draft: &mut Draft, rows: &[Row]| {
                let around = &rows[start..rows.len() - after_end];
                draft.add(key, around, unseen..around.len());
            };
            add(&mut before, rows);
            for (row, comes) in std::mem::take(edits) {
                match (rows.binary_search_by(|other| other.identity.cmp(&row.identity)), comes) {
                    (Ok(index) | Err(index), true) => rows.insert(index, row),
                    (Ok(index), false) => gone.extend([rows.remove(index).id, row.id]),
                    (Err(_), false) => gone.push(row.id),
                }
            }
            add(&mut after, rows);
        }
        let [before, after] = [before, after].map(|draft| draft.finish(&self.store, true));
        self.store.remove(gone);
        Ok(vec![Revision { before, after }])
    }

    fn forget(&mut self, promise: Nanos) {
        while let Some(number) = self.pop_partition(promise) {
            // A partition that emptied and filled again is listed twice.
            if self.keys[number].rows.first().is_none_or(|row| row.time < promise) {
                self.drop_rows(number, self.keys[number].rows.len());
            }
        }
        if let Reach::Neighbours { back, .. } = self.series.reach()
            && self.patience.has_run_out(self.keys.numbers().len())
        {
            for number in self.keys.numbers() {
                let passed = self.keys[number].rows.partition_point(|row| row.time < promise);
                self.drop_rows(number, passed.saturating_sub(back));
            }
        }
    }

    fn outlook(&self, promise: Nanos) -> Outlook {
        let Series::Fill { grid, .. } = &self.series else {
            let waiting = || self.keys.iter().flat_map(|(_, key)| &key.rows[key.given..]);
            let time = waiting().map(|row| row.time).fold(promise, Nanos::min);
            let place = waiting().map(|row| row.place).fold(u64::MAX, u64::min);
            return Outlook { order: Nanos::MIN, place, ..Outlook::from(time) };
        };
        // A key's next result may be the window after its last.
        let next = |key: &Key| match key.rows.get(key.given.saturating_sub(1)) {
            Some(row) if row.time < NULL_TIME => {
                row.time + i64::from(key.given > 0 || self.revising)
            }
            _ => END,
        };
        let time = self.keys.iter().map(|(_, key)| next(key)).fold(promise, Nanos::min);
        if time == Nanos::MIN || time >= NULL_TIME {
            return Outlook::from(time);
        }
        let order = grid.last_from(time - 1) + 1;
        let (lower, upper) = grid.edges(order);
        Outlook { order, upper, ..Outlook::from(lower) }
    }

    fn snapshot(&mut self) -> Vec<Pieces> {
        let (mut draft, mut ids) = (PiecesDraft::default(), vec![]);
        for (key, Key { rows, .. }) in self.keys.iter() {
            rows.iter().for_each(|row| draft.push(key, row.time, Some(row.place)));
            ids.extend(rows.iter().map(|row| row.id));
        }
        vec![draft.finish(self.store.get(&ids).columns, None)]
    }

    fn open(&self) -> usize {
        self.store.rows()
    }

    fn bytes(&self) -> usize {
        self.keys.bytes() + self.store.bytes() + self.store.rows() * size_of::<Row>()
    }
}
