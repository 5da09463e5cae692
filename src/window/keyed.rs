//! State for each key.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::SmallVec;

use super::Pieces;
use crate::data::Part;

/// Gives each key a number and a state. Numbers are local to it, and are used again once removed.
#[derive(Default)]
pub struct Keyed<State> {
    /// Each key's number and 32 bits of its hash, which spare most looks at the key itself.
    numbers: HashTable<(u32, u32)>,
    hasher: RandomState,
    keys: Vec<SmallVec<u8, 24>>,
    states: Vec<State>,
    /// A removed key stays in `numbers` for a while: it may return, and many go more cheaply at once.
    is_live: Vec<bool>,
    live: usize,
    free: Vec<u32>,
}

impl<State: Default> Keyed<State> {
    /// The number of each piece's key. A new key starts with the default state.
    pub fn number(&mut self, part: &Part<Pieces>) -> Vec<u32> {
        if self.numbers.len() - self.live > self.live.max(self.numbers.capacity() / 4) {
            self.purge();
        }
        part.run.number_keys(part.items.clone(), |key| {
            let number = self.intern(key);
            self.live += usize::from(!std::mem::replace(&mut self.is_live[number as usize], true));
            number
        })
    }

    fn intern(&mut self, key: &[u8]) -> u32 {
        let hash = self.hasher.hash_one(key) as u32;
        let same = |&(number, own): &(u32, u32)| own == hash && *self.keys[number as usize] == *key;
        if let Some(&(number, _)) = self.numbers.find(widen(hash), same) {
            return number;
        }
        let number = self.free.pop().unwrap_or_else(|| {
            self.keys.push(SmallVec::new());
            self.states.push(State::default());
            self.is_live.push(false);
            self.keys.len() as u32 - 1
        });
        self.keys[number as usize] = key.into();
        self.numbers.insert_unique(widen(hash), (number, hash), |&(_, hash)| widen(hash));
        number
    }

    /// Frees the numbers of removed keys, to be used again in order, which is kind to the cache.
    fn purge(&mut self) {
        self.numbers.retain(|(number, _)| self.is_live[*number as usize]);
        self.free = self.numbers().rev().filter(|&number| !self.is_live[number as usize]).collect();
    }

    /// Forgets a key. Until its number is used again, it has the default state.
    pub fn remove(&mut self, number: u32) {
        if std::mem::take(&mut self.is_live[number as usize]) {
            self.states[number as usize] = State::default();
            self.live -= 1;
        }
    }

    pub fn key(&self, number: u32) -> &[u8] {
        &self.keys[number as usize]
    }

    pub fn get_mut(&mut self, number: u32) -> (&[u8], &mut State) {
        (&self.keys[number as usize], &mut self.states[number as usize])
    }

    /// Every key and its state. Removed keys are among them, with the default state.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &State)> {
        self.keys.iter().map(|key| &**key).zip(&self.states)
    }

    /// The numbers of [`Self::iter`]'s keys.
    pub fn numbers(&self) -> std::ops::Range<u32> {
        0..self.keys.len() as u32
    }

    pub fn len(&self) -> usize {
        self.live
    }

    /// Roughly the memory held, apart from what the states point to.
    pub fn bytes(&self) -> usize {
        self.len() * (64 + size_of::<State>())
    }
}

/// The table reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<State> Index<u32> for Keyed<State> {
    type Output = State;

    fn index(&self, number: u32) -> &State {
        &self.states[number as usize]
    }
}

impl<State> IndexMut<u32> for Keyed<State> {
    fn index_mut(&mut self, number: u32) -> &mut State {
        &mut self.states[number as usize]
    }
}
