//! From the input's events to admitted rows, strictly in input order.
//!
//! ```text
//! event ─▶ queue ── decoded ──▶ admit ──▶ receipts
//!                           pace ┘ └ clock
//! ```

mod clock;
mod pace;
mod queue;
mod receipts;
mod roster;
mod wager;

use std::time::Duration;

use crossbeam_channel::Receiver;
use serde::{Deserialize, Serialize};

use super::account::{Account, cite};
use super::{Halt, OnError, Options, Replay};
use crate::data::Nanos;
use crate::dataflow::{Admission, Admitted, Crew, Lateness, Order, Summary};
use crate::error::Result;
use crate::source::{Bookmark, Event, Input};
use crate::window::Dealing;
use clock::{Clock, Mark, Marks};
use pace::Pace;
use queue::{Arrival, Held, Queue};
use receipts::{Receipts, count_chunk};
use wager::Wager;

pub struct Intake {
    queue: Queue,
    /// Whether more events may come.
    is_open: bool,
    /// A chunk that a paced replay is part of the way through.
    current: Option<Held>,
    position: Position,
    clock: Clock,
    /// When silence next matters. Moving time on any sooner would only keep the workers busy.
    alarm: Option<Duration>,
    pace: Option<Pace>,
    wager: Wager,
    /// The first rows settle it.
    dealing: Option<Dealing>,
    receipts: Receipts,
    lateness: Option<Nanos>,
    skips_bad_rows: bool,
}

/// How far the input has been admitted. Checkpoints store it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Position {
    /// Before any chunk that is not yet wholly admitted.
    pub bookmark: Bookmark,
    /// How many good rows after the bookmark are admitted.
    rows: u64,
    /// The place of the first row after the bookmark.
    place: u64,
    is_live: bool,
    marks: Marks,
    /// What history has been promised on a [`Wager`].
    wagered: Nanos,
}

/// What a step of the intake did.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Admitted,
    /// It took note of an event.
    Noted,
    /// The source asks for a checkpoint.
    SaveSoon,
    /// Nothing, until a worker or the input has news or this much time has passed.
    Waiting(Option<Duration>),
}

impl Intake {
    pub fn new(input: Input, options: &Options, sees_files: &[bool]) -> Self {
        let (bookmark, marks, wagered) = (input.bookmark(), Marks::default(), Nanos::MIN);
        Self {
            queue: Queue::new(input, sees_files, nanos(options.max_ahead)),
            is_open: true,
            current: None,
            position: Position { bookmark, rows: 0, place: 0, is_live: false, marks, wagered },
            alarm: None,
            wager: Wager::default(),
            dealing: None,
            clock: Clock::new(options.idle_timeout),
            pace: match options.replay {
                Some(Replay::Speed(speed)) => Some(Pace::new(speed)),
                _ => None,
            },
            receipts: Receipts::default(),
            lateness: options.lateness.map(nanos),
            skips_bad_rows: options.on_error == OnError::Skip,
        }
    }

    pub fn resume(&mut self, position: Position) {
        (self.clock.marks, self.wager.promise) = (position.marks.clone(), position.wagered);
        self.position = position;
        // That is how the saved pieces have been dealt.
        self.dealing = Some(Dealing::default());
    }

    /// Where a resumed run would go on. All admissions must have been reported.
    pub fn position(&self) -> Position {
        let mut position = Position { marks: self.clock.marks.clone(), ..self.position.clone() };
        if self.current.is_none() {
            position.bookmark = self.queue.input.bookmark();
        }
        position
    }

    pub fn input(&mut self) -> &mut Input {
        &mut self.queue.input
    }

    /// The input's events, if there is room for another.
    pub fn events(&self) -> Option<&Receiver<Event>> {
        (self.is_open && self.queue.has_room(self.is_live())).then(|| self.queue.input.events())
    }

    /// Takes an event that came at `now`, or else word that there are no more.
    pub fn receive(&mut self, event: Option<Event>, now: Duration, crew: &Crew) {
        match event {
            Some(event) => self.queue.push(event, now, crew),
            None => self.is_open = false,
        }
    }

    pub fn decoded(&mut self, id: u64, worker: usize, summary: Box<Summary>, busy: Duration) {
        self.queue.roster.decoded(worker, busy);
        self.queue.decoded(id, summary);
    }

    pub fn admitted(&mut self, report: Admitted, account: &mut Account) -> Result<()> {
        self.receipts.receive(report, account)
    }

    /// Whether history is over.
    pub fn is_live(&self) -> bool {
        self.position.is_live
    }

    fn is_paced(&self) -> bool {
        self.pace.is_some()
    }

    pub fn is_between_chunks(&self) -> bool {
        self.current.is_none()
    }

    /// Takes no more from the input. Rows that could not be read again are no longer held back.
    pub fn close(&mut self, is_repeatable: bool) {
        self.queue.input.close();
        self.pace.take_if(|_| !is_repeatable);
    }

    /// Whether all that has come is admitted.
    pub fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.current.is_none()
    }

    pub fn has_ended(&self) -> bool {
        self.is_idle() && !self.is_open
    }

    /// Whether the workers have reported on all that was admitted.
    pub fn is_settled(&self) -> bool {
        self.receipts.is_empty()
    }

    /// How many rows have passed the filters.
    pub fn places(&self) -> u64 {
        self.position.place
    }

    /// The least time that any later row can have.
    pub fn promise(&self) -> Nanos {
        if self.is_live() { self.clock.query_time() } else { self.position.wagered }
    }

    pub fn query_time(&self) -> Option<Nanos> {
        Some(self.clock.query_time()).filter(|&time| time > Nanos::MIN)
    }

    /// Promises as much of history as seems safe.
    pub fn raise_wager(&mut self) {
        self.position.wagered = self.wager.promise;
    }

    /// How long after `now` silence may move time on, for windows that are `due` at some time.
    pub fn patience(&mut self, now: Duration, due: Option<Nanos>) -> Option<Duration> {
        self.alarm = self.clock.next_change(due).filter(|_| self.is_idle());
        self.alarm.map(|at| at.saturating_sub(now))
    }

    /// Takes the next thing in input order, if it is ready.
    pub fn step(
        &mut self,
        now: Duration,
        crew: &Crew,
        account: &mut Account,
    ) -> Result<Step, Halt> {
        if let Some(held) = self.current.take() {
            return Ok(self.admit(held, now, crew, account)?);
        }
        match self.queue.pop(crew)? {
            Some((at, Arrival::Event(event))) => Ok(self.note(event, at, account)?),
            Some((at, Arrival::Chunk(mut held))) => {
                if let Some(widening) = held.summary.widening.take() {
                    return Err(Halt::Widen(widening));
                }
                if held.summary.times.take().is_some_and(|times| !self.wager.survives(times)) {
                    return Err(Halt::LostWager);
                }
                Ok(self.admit(held, at, crew, account)?)
            }
            None => {
                if self.is_idle() && self.is_open && self.alarm.is_some_and(|at| at <= now) {
                    self.clock.advance(now);
                }
                Ok(Step::Waiting(None))
            }
        }
    }

    fn note(&mut self, event: Event, at: Duration, account: &Account) -> Result<Step> {
        match event {
            Event::Live => {
                self.position.is_live = true;
                self.clock.go_live();
            }
            Event::Connected(partition) => self.clock.hear(partition, &Mark::default(), at),
            Event::Disconnected(partition) => self.clock.lose(partition),
            Event::Ended(partition) => {
                self.clock.end(partition);
                self.clock.advance(at);
            }
            Event::Notice(message) => account.notice(&message),
            Event::SaveSoon => return Ok(Step::SaveSoon),
            Event::Failed(error) => return Err(error),
            Event::Chunk(..) | Event::Leased(_) => {}
        }
        Ok(Step::Noted)
    }

    /// Admits as many of a chunk's rows as are due.
    fn admit(
        &mut self,
        held: Held,
        at: Duration,
        crew: &Crew,
        account: &mut Account,
    ) -> Result<Step> {
        let Summary { good_rows, records, .. } = &*held.summary;
        let start = self.position.rows.min((*good_rows).into()) as u32;
        let unread = records.partition_point(|(row, _)| *row < start);
        let mut waits = records[unread..].iter().map(|&(_, time)| {
            let pace = self.pace.as_mut().filter(|_| self.position.is_live);
            pace.map_or(Duration::ZERO, |pace| pace.wait(time))
        });
        let early = (unread..).zip(&mut waits).find(|(_, wait)| !wait.is_zero());
        let (due, end) =
            early.map_or((records.len(), *good_rows), |(nth, _)| (nth, records[nth].0));
        if let Some((_, wait)) = early.filter(|_| end == start) {
            self.current = Some(held);
            return Ok(Step::Waiting(Some(wait)));
        }

        let (mark, lateness) = self.move_time(&held, due, at);
        let first_place = self.position.place;
        self.dealing = self.dealing.or((held.summary.places > 0).then_some(held.summary.dealing));
        let dealing = self.dealing.unwrap_or_default();
        let admission = Admission { id: held.id, rows: start..end, first_place, lateness, dealing };
        crew.send(0, held.worker, Order::Admit(admission));
        self.receipts.expect(&held, mark);
        if early.is_some() {
            (self.position.rows, self.current) = (end.into(), Some(held));
            return Ok(Step::Admitted);
        }
        self.position.rows = self.position.rows.saturating_sub(end.into());
        self.position.place += held.summary.places;
        if self.is_paced() {
            self.position.bookmark = self.queue.input.bookmark();
        }
        count_chunk(&held, self.skips_bad_rows, account).map(|()| Step::Admitted)
    }

    /// Moves time on by the first `count` records of a chunk, and gives the mark before them.
    fn move_time(&mut self, held: &Held, count: usize, at: Duration) -> (Mark, Option<Lateness>) {
        let Some(allowed) = self.lateness else { return (Mark::default(), None) };
        let Summary { records, last_record, .. } = &*held.summary;
        let reached = records[..count].last().map_or_else(Mark::default, |(_, time)| Mark {
            time: time.saturating_sub(allowed),
            cause: last_record.as_ref().map(|row| cite(&held.origin, row).into()),
        });
        if !self.position.is_live {
            self.clock.saw_history(&reached);
            return (Mark::default(), None);
        }
        if self.is_paced() {
            // A replay's own pauses are not silence.
            self.clock.hear(held.partition, &Mark::default(), at);
        }
        self.clock.assemble();
        self.clock.advance(at);
        let mark = self.clock.mark(held.partition);
        self.clock.hear(held.partition, &reached, at);
        if held.leaves_backlog {
            self.clock.lose(held.partition);
        }
        self.clock.advance(at);
        let lateness = Lateness { allowed, mark: mark.time, query_time: self.clock.query_time() };
        (mark, Some(lateness))
    }
}

fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(Nanos::MAX)
}
