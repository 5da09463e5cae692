//! Which worker holds each piece.
//!
//! A window's pieces must meet, and dealing by key sees to that for every kind. Tumbling windows
//! share nothing with their neighbours, so history's may be dealt by time instead. Each worker's
//! results are then long stretches of the output, which need no merging.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::grid::Slicer;
use super::method::{Kind, Method, Timeline};
use super::{Grid, Pieces, STEP_SIZE, Window};
use crate::data::sort::{self, gather};
use crate::data::{Nanos, Sorted};
use crate::error::Result;

/// It must be the same for all of a job's pieces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dealing {
    #[default]
    ByKey,
    /// The workers take turns of so many windows, a power of two.
    ByTime { turn: u32 },
}

/// How many of a batch's times are looked at.
const SAMPLE: usize = 256;
/// A turn's results wait for those of the turn before, so it stays short even if rows grow denser.
const LONGEST_TURN: u64 = 64;
/// Rows in order must span so many windows, or one window would keep one worker busy for long.
const LEAST_WINDOWS: usize = 16;
/// Rows out of order may span all that there is, so they must have so many turns for each worker.
const LEAST_TURNS: usize = 8;
/// So many neighbouring rows for one worker are not copied.
const LEAST_SLICE: usize = STEP_SIZE / 8;

pub struct Dealer {
    /// The windows, if pieces may be dealt by time.
    tumble: Option<Slicer>,
    /// Whether rows that did not fold are wanted in order.
    sorts: bool,
    workers: usize,
}

impl Dealer {
    pub fn new(method: &Method, workers: usize) -> Self {
        let tumble = match (&method.kind, method.timeline) {
            _ if method.is_on_one_worker() || workers == 1 => None,
            (Kind::Window(Window::Grid(grid)), Timeline::Event) => Some(grid.clone()),
            _ => None,
        };
        let tumble = tumble.filter(Grid::is_tumbling).map(Slicer::new);
        Self { tumble, sorts: method.grid().is_none(), workers }
    }

    /// The dealing that suits history which goes on as it begins, with rows of these `times`.
    pub fn choose(&self, times: &[Nanos]) -> Dealing {
        let Some(Slicer { grid, .. }) = &self.tumble else { return Dealing::ByKey };
        let sample = times.iter().step_by(times.len() / SAMPLE + 1);
        let mut windows: Vec<_> = sample.map(|&time| grid.last_from(time)).collect();
        let is_in_order = windows.is_sorted();
        windows.sort_unstable();
        // The middle half, since a few times may be far out.
        let [early, late] = [1, 3].map(|quarters| windows.get(windows.len() * quarters / 4));
        let span = early.zip(late).map_or(0, |(early, late)| late.abs_diff(*early));
        let turn = span.saturating_mul(2 * STEP_SIZE as u64) / times.len().max(1) as u64;
        let turn = turn.min(LONGEST_TURN).next_power_of_two() as u32;
        let distinct =
            |size| windows.chunk_by(|&a, &b| turn_of(a, size) == turn_of(b, size)).count();
        let is_spread = is_in_order && distinct(1) >= LEAST_WINDOWS
            || distinct(turn) >= LEAST_TURNS * self.workers;
        if is_spread { Dealing::ByTime { turn } } else { Dealing::ByKey }
    }

    /// Each worker's share, if it has one.
    pub fn deal(&mut self, pieces: Pieces, dealing: Dealing) -> Result<Vec<(usize, Pieces)>> {
        match (dealing, &mut self.tumble) {
            (Dealing::ByTime { turn }, Some(slicer)) => {
                by_time(&pieces, slicer, turn, self.workers)
            }
            _ => self.by_key(pieces),
        }
    }

    /// Each share is sorted if it will have to be.
    fn by_key(&self, pieces: Pieces) -> Result<Vec<(usize, Pieces)>> {
        let workers = self.workers;
        let worker_of: Vec<_> = pieces.keys.iter().map(|key| worker_of(key, workers)).collect();
        let order = (self.sorts && pieces.partials.is_none()).then(|| pieces.order()).flatten();
        if let (None, Some(&worker)) = (&order, worker_of.first())
            && worker_of.iter().all(|&other| other == worker)
        {
            return Ok(vec![(worker, pieces)]);
        }

        // Each share has only its own keys, so they get new numbers.
        let mut numbers = vec![0; worker_of.len()];
        let mut own_keys = |keys: Vec<u32>| {
            keys.iter().zip(0..).for_each(|(&key, number)| numbers[key as usize] = number);
            Arc::new(pieces.keys.gather(&keys))
        };
        let keys = sort::deal(&worker_of, workers, |&worker| worker);
        let keys: Vec<_> = keys.into_iter().map(&mut own_keys).collect();
        // Loops run faster on slices that they own, whose bounds stay in registers.
        let (worker_of, numbers) = (worker_of.as_slice(), numbers.as_slice());
        let hand = move |key: u32| worker_of[key as usize];
        let hands = match &order {
            None => sort::deal(&pieces.key, workers, move |&key| hand(key)),
            Some(order) => sort::deal(order, workers, |&index| hand(pieces.key[index as usize]))
                .iter()
                .map(|hand| gather(order, hand))
                .collect(),
        };
        let share = |(worker, (hand, keys))| {
            Ok((worker, pieces.take_with_keys(hand, keys, move |key| numbers[key as usize])?))
        };
        let hands = hands.into_iter().zip(keys).enumerate();
        hands.filter(|(_, (hand, _))| !hand.is_empty()).map(share).collect()
    }
}

fn by_time(
    pieces: &Pieces,
    slicer: &mut Slicer,
    turn: u32,
    workers: usize,
) -> Result<Vec<(usize, Pieces)>> {
    let (mut shares, mut hands) = (vec![], vec![vec![]; workers]);
    for (worker, items) in stretches(&pieces.times, slicer, turn, workers) {
        match items.len() {
            // A short slice could keep much memory alive that nobody counts.
            LEAST_SLICE.. if pieces.partials.is_none() => {
                shares.push((worker, pieces.slice(items)))
            }
            _ => hands[worker].extend(items.start as u32..items.end as u32),
        }
    }
    for (worker, hand) in hands.into_iter().enumerate().filter(|(_, hand)| !hand.is_empty()) {
        shares.push((worker, pieces.take(hand)?));
    }
    let has_many_keys = pieces.keys.len() * 4 > pieces.len();
    let lighten = |share: Pieces| if has_many_keys { share.without_unused_keys() } else { share };
    Ok(shares.into_iter().map(|(worker, share)| (worker, lighten(share))).collect())
}

/// Each run of neighbouring `times` that is one worker's, with that worker.
fn stretches(
    times: &[Nanos],
    slicer: &mut Slicer,
    turn: u32,
    workers: usize,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let mut at = 0;
    iter::from_fn(move || {
        let (start, mut owner) = (at, None);
        while let Some((&time, later)) = times[at..].split_first() {
            let window = slicer.slice(time);
            // Multiples of the golden ratio spread evenly, whatever the period of the rows.
            let hash = (turn_of(window.last, turn) as u32).wrapping_mul(0x9E37_79B9);
            let worker = among(hash, workers);
            if *owner.get_or_insert(worker) != worker {
                break;
            }
            at += 1 + later.iter().take_while(|&&time| window.holds(time)).count();
        }
        Some((owner?, start..at))
    })
}

fn turn_of(window: i64, turn: u32) -> i64 {
    window >> turn.trailing_zeros()
}

/// The worker that holds a key. The hash is the same in every process.
pub fn worker_of(key: &[u8], workers: usize) -> usize {
    among(xxh3_64(key) as u32, workers)
}

fn among(hash: u32, workers: usize) -> usize {
    ((u64::from(hash) * workers as u64) >> 32) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For two workers, and windows that are 1,000 wide.
    fn choice(times: impl Iterator<Item = Nanos>) -> Dealing {
        let dealer =
            Dealer { tumble: Some(Slicer::new(Grid::even(1000))), sorts: false, workers: 2 };
        dealer.choose(&times.collect::<Vec<_>>())
    }

    #[test]
    fn a_turn_is_about_two_steps_of_rows_at_most() {
        assert_eq!(choice(0..20_000), Dealing::ByTime { turn: 32 });
        assert_eq!(choice((0..20_000).map(|row| row * 3)), Dealing::ByTime { turn: 64 });
        assert_eq!(choice((0..20_000).map(|row| row * 1000)), Dealing::ByTime { turn: 64 });
    }

    #[test]
    fn few_windows_are_dealt_by_key() {
        assert_eq!(choice(0..0), Dealing::ByKey);
        assert_eq!(choice(0..10_000), Dealing::ByKey);
        assert_eq!(choice((0..10_000).chain([Nanos::MAX / 2])), Dealing::ByKey);
    }

    #[test]
    fn shuffled_rows_need_many_turns() {
        let shuffled = |windows: i64| (0..20_000).map(move |row| row * 7919 % windows * 1000);
        assert_eq!(choice(shuffled(24)), Dealing::ByKey);
        assert_eq!(choice(shuffled(8640)), Dealing::ByTime { turn: 64 });
    }
}
