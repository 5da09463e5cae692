//! Session windows.
//!
//! A session is an interval, and so is any fragment of one. Fragments from any worker, in any
//! order, join whatever lies within `max_gap` of them; a late row is only one more fragment.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use arrow_array::Int64Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;

use super::block::Draft;
use super::cutter::{Intake, Revision};
use super::keyed::Keyed;
use super::pieces::PiecesDraft;
use super::slots::Slots;
use super::{Block, Cutter, Label, Outlook, Pieces, STEP_SIZE};
use crate::aggregate::{Partials, Pick};
use crate::data::{Nanos, Part};
use crate::error::Result;

/// The times of the first and last row of a session, or of a fragment of one.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub first: Nanos,
    pub last: Nanos,
}

impl Stretch {
    /// Whether `later` begins too long after this ends to be in its session.
    #[inline]
    pub fn ends_before(self, later: Self, max_gap: Nanos) -> bool {
        self.last.saturating_add(max_gap) < later.first
    }

    #[inline]
    pub fn cover(&mut self, other: Self) {
        *self = Self { first: self.first.min(other.first), last: self.last.max(other.last) };
    }

    /// The promise that rules out any further row.
    fn closing(self, max_gap: Nanos) -> Nanos {
        self.last.saturating_add(max_gap).saturating_add(1)
    }

    fn label(self, key: u32, max_gap: Nanos) -> Label {
        let edges = (self.first, self.last.saturating_add(max_gap));
        Label { order: self.first, key, place: 0, closed: (self.closing(max_gap), 0), edges }
    }
}

#[derive(Clone, Copy)]
struct Session {
    rows: Stretch,
    slot: u32,
    changed: bool,
}

#[derive(Default)]
struct Key {
    /// In order of time.
    sessions: Vec<Session>,
    /// When the agenda will look at it, which is no later than its first session closes.
    due: Option<Nanos>,
}

/// The sessions that have changed since the last revision.
#[derive(Default)]
struct Changes {
    before: Draft,
    /// The key of each, and a time within it.
    after: Vec<(u32, Nanos)>,
}

pub struct SessionCutter {
    max_gap: Nanos,
    keys: Keyed<Key>,
    slots: Slots,
    /// An entry that disagrees with its key's `due` is stale.
    agenda: BinaryHeap<Reverse<(Nanos, u32)>>,
    changes: Option<Changes>,
}

impl SessionCutter {
    pub fn new(max_gap: Nanos, calls: &Partials, revising: bool) -> Self {
        let (keys, agenda, changes) =
            (Keyed::default(), BinaryHeap::new(), revising.then(Changes::default));
        Self { max_gap, keys, slots: Slots::new(calls), agenda, changes }
    }

    /// Adds a fragment to a key's sessions, and gives the slot of the one that it is now in.
    #[inline]
    fn place(&mut self, number: u32, rows: Stretch) -> u32 {
        let gap = self.max_gap;
        let (key, Key { sessions, due }) = self.keys.get_mut(number);
        let end = match sessions.last() {
            Some(last) if !rows.ends_before(last.rows, gap) => sessions.len(),
            _ => sessions.partition_point(|session| !rows.ends_before(session.rows, gap)),
        };
        let near = |session: &&Session| !session.rows.ends_before(rows, gap);
        let start = end - sessions[..end].iter().rev().take_while(near).count();

        if let Some(Changes { before, after }) = &mut self.changes {
            if sessions[start..end].first().is_none_or(|session| !session.changed) {
                after.push((number, rows.first));
            }
            for session in sessions[start..end].iter_mut().filter(|session| !session.changed) {
                session.changed = true;
                let key = before.labels.key(key);
                before.push(session.rows.label(key, gap), session.slot);
            }
        }
        if start == end {
            sessions.insert(start, Session { rows, slot: self.slots.open(), changed: true });
            if due.is_none_or(|due| rows.closing(gap) < due) {
                *due = Some(rows.closing(gap));
                self.agenda.push(Reverse((rows.closing(gap), number)));
            }
        }
        let slot = sessions[start].slot;
        sessions[start].rows.cover(rows);
        if end > start + 1 {
            let last = sessions[end - 1].rows;
            sessions[start].rows.cover(last);
            sessions.drain(start + 1..end).for_each(|bridged| self.slots.join(bridged.slot, slot));
        }
        slot
    }

    /// Lists and drops up to about `most` of the sessions that `promise` closes.
    fn pop_closed(&mut self, promise: Nanos, most: usize) -> Draft {
        let (gap, mut draft) = (self.max_gap, Draft::default());
        while draft.len() < most
            && let Some(&Reverse((time, number))) = self.agenda.peek()
            && time <= promise
        {
            self.agenda.pop();
            let (key, Key { sessions, due }) = self.keys.get_mut(number);
            if *due != Some(time) {
                continue;
            }
            let closed = sessions.partition_point(|session| session.rows.closing(gap) <= promise);
            for session in sessions.drain(..closed) {
                let key = draft.labels.key(key);
                draft.push(session.rows.label(key, gap), session.slot);
            }
            *due = sessions.first().map(|session| session.rows.closing(gap));
            match *due {
                Some(due) => self.agenda.push(Reverse((due, number))),
                None => self.keys.remove(number),
            }
        }
        draft
    }
}

impl Cutter for SessionCutter {
    fn absorb(&mut self, part: &Part<Pieces>) -> Result<()> {
        let pieces = &part.run;
        let lasts = match pieces.partials {
            Some(_) => pieces.columns.columns[0].as_primitive::<Int64Type>().values(),
            None => &pieces.times,
        };
        if self.changes.is_none() {
            self.slots.settle_if_due();
        }
        let numbers = self.keys.number(part);
        let pick = |(index, number): (usize, u32)| {
            let rows = Stretch { first: pieces.times[index], last: lasts[index] };
            Pick { from: index as u32, to: self.place(number, rows) }
        };
        let picks = part.items.clone().zip(numbers).map(pick).collect();
        self.slots.stage(pieces, picks);
        Ok(())
    }

    /// Rows that did not fold may be shuffled, and would make many sessions that later join.
    fn intake(&self, pieces: &Pieces) -> Intake {
        if pieces.partials.is_some() { Intake::AnyOrder } else { Intake::InOrder }
    }

    fn close(&mut self, promise: Nanos) -> Result<Block> {
        let draft = self.pop_closed(promise, STEP_SIZE);
        let spent = draft.slots.clone();
        Ok(draft.closed(&mut self.slots, &spent))
    }

    fn due(&self) -> Option<Nanos> {
        self.agenda.peek().map(|Reverse((time, _))| *time)
    }

    fn revise(&mut self) -> Result<Vec<Revision>> {
        let Changes { before, after: changed } =
            self.changes.replace(Changes::default()).unwrap_or_default();
        let mut after = Draft::default();
        for (number, time) in changed {
            let (key, Key { sessions, .. }) = self.keys.get_mut(number);
            let index = sessions.partition_point(|session| session.rows.last < time);
            if std::mem::take(&mut sessions[index].changed) {
                let key = after.labels.key(key);
                after.push(sessions[index].rows.label(key, self.max_gap), sessions[index].slot);
            }
        }
        let before = before.copied(&self.slots);
        self.slots.settle();
        Ok(vec![Revision { before, after: after.copied(&self.slots) }])
    }

    fn forget(&mut self, promise: Nanos) {
        let closed = self.pop_closed(promise, usize::MAX);
        self.slots.release(&closed.slots);
    }

    fn outlook(&self, promise: Nanos) -> Outlook {
        let firsts = self.keys.iter().filter_map(|(_, key)| key.sessions.first());
        let cover = |least: Stretch, session: &Session| Stretch {
            first: least.first.min(session.rows.first),
            last: least.last.min(session.rows.last),
        };
        let Stretch { first, last } = firsts.fold(Stretch { first: promise, last: promise }, cover);
        Outlook { end: last, upper: last.saturating_add(self.max_gap), ..Outlook::from(first) }
    }

    fn snapshot(&mut self) -> Vec<Pieces> {
        self.slots.settle();
        let (mut draft, mut lasts, mut slots) = (PiecesDraft::default(), vec![], vec![]);
        for (key, Key { sessions, .. }) in self.keys.iter() {
            for session in sessions {
                draft.push(key, session.rows.first, None);
                lasts.push(session.rows.last);
                slots.push(session.slot);
            }
        }
        vec![
            draft
                .finish(vec![Arc::new(Int64Array::from(lasts))], Some(self.slots.partials(&slots))),
        ]
    }

    fn open(&self) -> usize {
        self.slots.len()
    }

    fn bytes(&self) -> usize {
        self.keys.bytes() + self.slots.bytes() + self.slots.len() * size_of::<Session>()
    }
}
