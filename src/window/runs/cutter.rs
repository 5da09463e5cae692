//! Each key's segments, and the windows that they make.

use std::sync::Arc;

use super::recut::{Splice, list_around, recut};
use super::{Cut, HeldRow, Lister, Rule, Segment};
use crate::aggregate::{Partials, Pick};
use crate::data::{Nanos, Part, Places, Store, Tag};
use crate::error::Result;
use crate::window::block::Draft;
use crate::window::cutter::{Intake, Patience, Revision};
use crate::window::keyed::Keyed;
use crate::window::slots::Slots;
use crate::window::{Block, Cutter, END, Outlook, Pieces, STEP_SIZE};

#[derive(Default)]
pub(super) struct Key {
    pub segments: Vec<Segment>,
    /// Rows that are yet to be worked in, if changes are wanted.
    arrived: Vec<HeldRow>,
    touched: bool,
}

pub struct RunCutter<R> {
    rule: R,
    pub(super) keys: Keyed<Key>,
    pub(super) slots: Slots,
    /// The rows that segments hold, if changes are wanted.
    pub(super) store: Option<Store>,
    /// The keys that have had rows since they were last looked at.
    touched: Vec<u32>,
    /// At the end, the keys before this one have been closed.
    flushed: u32,
    patience: Patience,
    timeless: bool,
}

impl<R: Rule> RunCutter<R> {
    pub fn new(rule: R, calls: &Partials, revising: bool) -> Self {
        Self {
            rule,
            keys: Keyed::default(),
            slots: Slots::new(calls),
            store: revising.then(Store::default),
            touched: vec![],
            flushed: 0,
            patience: Patience::default(),
            timeless: false,
        }
    }

    /// Adds rows that come after all others of their keys.
    fn extend(&mut self, part: &Part<Pieces>, numbers: &[u32], tags: &[Tag]) {
        let (pieces, start) = (&*part.run, part.items.start);
        let position = |nth: usize| (pieces.times[start + nth], pieces.place(start + nth));
        let mut picks = vec![Pick { from: 0, to: 0 }; numbers.len()];
        let mut nth = 0;
        while let Some(&number) = numbers.get(nth) {
            let Key { segments, touched, .. } = &mut self.keys[number];
            if !std::mem::replace(touched, true) {
                self.touched.push(number);
            }
            let step = |before, nth: usize| {
                self.rule.step(before, tags.get(nth).copied().unwrap_or_default())
            };
            let (cut, mut phase) =
                step(segments.last().map_or(Tag::default(), |last| last.phase), nth);
            let segment = match segments.last_mut() {
                Some(last) if cut == Cut::Within => last,
                _ => {
                    let (first, slot) = (position(nth), self.slots.open());
                    segments.push_mut(Segment {
                        first,
                        last: first,
                        cut,
                        phase,
                        slot,
                        held: vec![],
                    })
                }
            };
            // With few keys the next rows go to the same segment, and its phase stays in registers.
            loop {
                picks[nth] = Pick { from: (start + nth) as u32, to: segment.slot };
                nth += 1;
                match (numbers.get(nth) == Some(&number)).then(|| step(phase, nth)) {
                    Some((Cut::Within, next)) => phase = next,
                    _ => break,
                }
            }
            (segment.last, segment.phase) = (position(nth - 1), phase);
        }
        self.slots.stage(&part.run, picks);
    }

    /// Lists a key's windows that are closed by rows up to `promise`, or at the end all of them,
    /// and drops the segments that no other window needs. Their slots are added to `spent`.
    fn shed(&mut self, number: u32, promise: Nanos, draft: &mut Draft, spent: &mut Vec<u32>) {
        let (key, Key { segments, .. }) = self.keys.get_mut(number);
        let mut lister = Lister::new(draft, key, segments);
        let mut done = 0;
        while let Some(segment) = segments.get(done).filter(|segment| segment.last.0 <= promise) {
            if segment.cut == Cut::Opens {
                let extent = self.rule.extent(&segments[done..]);
                if extent.closed_by.map_or(END, |(time, _)| time) > promise {
                    break;
                }
                lister.list(done, &extent);
            }
            done += 1;
        }

        // A phase that later rows depend on stays, in an empty segment of no window.
        let needed = segments.get(done).is_none_or(|next| !next.held.is_empty()) && promise != END;
        let husk =
            segments[..done].last().filter(|last| needed && !self.rule.is_at_rest(last.phase));
        let husk = husk.map(|last| Segment {
            cut: Cut::Edge,
            slot: self.slots.open(),
            held: vec![],
            ..*last
        });
        for segment in segments.splice(..done, husk) {
            spent.push(segment.slot);
            self.store
                .iter_mut()
                .for_each(|store| store.remove(segment.held.iter().map(|row| row.id)));
        }
        if segments.is_empty() {
            self.keys.remove(number);
        }
    }

    /// Drops a key's rows up to `promise`, and joins the segments that only they kept apart.
    fn let_go(&mut self, number: u32, promise: Nanos) {
        let (segments, Some(store)) = (&mut self.keys[number].segments, &mut self.store) else {
            return;
        };
        let passed = segments.partition_point(|segment| segment.last.0 <= promise);
        let mut kept: Vec<Segment> = Vec::with_capacity(passed);
        for mut segment in segments.drain(..passed) {
            store.remove(std::mem::take(&mut segment.held).iter().map(|row| row.id));
            match kept.last_mut() {
                Some(last) if segment.cut == Cut::Within => {
                    (last.last, last.phase) = (segment.last, segment.phase);
                    self.slots.join(segment.slot, last.slot);
                }
                _ => kept.push(segment),
            }
        }
        segments.splice(..0, kept);
    }

    /// Stages held rows, each for its slot.
    fn stage_held(&mut self, rows: &[(HeldRow, u32)]) {
        let Some(store) = self.store.as_ref().filter(|_| !rows.is_empty()) else { return };
        let pieces = Pieces {
            keys: Arc::default(),
            key: vec![0; rows.len()],
            times: rows.iter().map(|(row, _)| row.position.0).collect(),
            places: Places::Listed(rows.iter().map(|(row, _)| row.position.1).collect()),
            columns: store.get(&rows.iter().map(|(row, _)| row.id).collect::<Vec<_>>()),
            partials: None,
            timeless: self.timeless,
        };
        let picks = rows.iter().zip(0..).map(|(&(_, to), from)| Pick { from, to }).collect();
        self.slots.stage(&Arc::new(pieces), picks);
    }
}

impl<R: Rule> Cutter for RunCutter<R> {
    fn absorb(&mut self, part: &Part<Pieces>) -> Result<()> {
        let (pieces, numbers) = (&part.run, self.keys.number(part));
        self.timeless = pieces.timeless;
        if pieces.partials.is_some() {
            return self.restore(part, &numbers);
        }
        let tags = self.rule.tags(&pieces.columns, part.items.clone());
        let Some(store) = &mut self.store else {
            self.extend(part, &numbers, &tags);
            return Ok(());
        };
        self.patience.count(numbers.len());
        let ids = store.insert(&pieces.columns, part.items.clone());
        for (nth, index) in part.items.clone().enumerate() {
            let arrived = &mut self.keys[numbers[nth]].arrived;
            self.touched.extend(arrived.is_empty().then_some(numbers[nth]));
            let (position, tag) =
                ((pieces.times[index], pieces.place(index)), tags.get(nth).copied());
            arrived.push(HeldRow { position, tag: tag.unwrap_or_default(), id: ids[nth] });
        }
        Ok(())
    }

    /// Partials are segments from a snapshot, which come before all rows.
    fn intake(&self, pieces: &Pieces) -> Intake {
        if pieces.partials.is_some() { Intake::AtOnce } else { Intake::InOrder }
    }

    fn close(&mut self, promise: Nanos) -> Result<Block> {
        let (mut draft, mut spent) = (Draft::default(), vec![]);
        for number in std::mem::take(&mut self.touched) {
            self.keys[number].touched = false;
            self.shed(number, promise.max(END - 1), &mut draft, &mut spent);
        }
        while promise == END
            && draft.len() < STEP_SIZE
            && self.keys.numbers().contains(&self.flushed)
        {
            self.shed(self.flushed, END, &mut draft, &mut spent);
            self.flushed += 1;
        }
        Ok(draft.closed(&mut self.slots, &spent))
    }

    fn due(&self) -> Option<Nanos> {
        (self.keys.len() > 0).then_some(END)
    }

    fn revise(&mut self) -> Result<Vec<Revision>> {
        let (mut before, mut after) = (Draft::default(), Draft::default());
        let (mut rows, mut spent) = (vec![], vec![]);
        for number in std::mem::take(&mut self.touched) {
            let (key, Key { segments, arrived, .. }) = self.keys.get_mut(number);
            arrived.sort_by_key(|row| row.position);
            let splices = recut(&self.rule, segments, &std::mem::take(arrived));
            let replaced = splices.iter().map(|splice| splice.replaced.clone());
            list_around(&self.rule, Lister::new(&mut before, key, segments), replaced);

            let (mut spans, mut added, mut removed) = (vec![], 0, 0);
            for Splice { replaced, segments: mut new } in splices {
                for segment in &mut new {
                    segment.slot = self.slots.open();
                    rows.extend(segment.held.iter().map(|&row| (row, segment.slot)));
                }
                let start = replaced.start + added - removed;
                spans.push(start..start + new.len());
                (added, removed) = (added + new.len(), removed + replaced.len());
                spent.extend(
                    segments.splice(start..start + replaced.len(), new).map(|old| old.slot),
                );
            }
            list_around(&self.rule, Lister::new(&mut after, key, segments), spans.into_iter());
        }
        let before = before.copied(&self.slots);
        self.stage_held(&rows);
        self.slots.settle();
        self.slots.release(&spent);
        Ok(vec![Revision { before, after: after.copied(&self.slots) }])
    }

    fn forget(&mut self, promise: Nanos) {
        if promise == Nanos::MIN || !self.patience.has_run_out(self.keys.numbers().len()) {
            return;
        }
        let mut spent = vec![];
        for number in self.keys.numbers() {
            self.shed(number, promise, &mut Draft::default(), &mut spent);
            self.let_go(number, promise);
        }
        self.slots.settle();
        self.slots.release(&spent);
    }

    fn outlook(&self, promise: Nanos) -> Outlook {
        let opening =
            |key: &Key| key.segments.iter().find(|s| s.cut == Cut::Opens).map(|s| s.first.0);
        let first = self.keys.iter().filter_map(|(_, key)| opening(key)).fold(promise, Nanos::min);
        Outlook { upper: promise, ..Outlook::from(first) }
    }

    fn snapshot(&mut self) -> Vec<Pieces> {
        self.save()
    }

    fn open(&self) -> usize {
        self.slots.len()
    }

    fn bytes(&self) -> usize {
        let held = |store: &Store| store.bytes() + store.rows() * size_of::<HeldRow>();
        let segments = self.slots.bytes() + self.slots.len() * size_of::<Segment>();
        self.keys.bytes() + segments + self.store.as_ref().map_or(0, held)
    }
}
