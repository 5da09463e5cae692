//! How many of a stage's sweeps may be under way.
//!
//! The driver shares the workers' cores, and holds one of them up whenever it writes. With many
//! sweeps ordered, the others go on meanwhile. Their results are what that costs in memory.

use super::Sweeping;

/// It is also the depth for live input, where a busy stream is better off with larger batches.
const LEAST: usize = 2;
const MOST: usize = 32;
/// What one worker's results may take while they are under way.
const ROOM_EACH: usize = 64 << 20;
/// A sweep that gives little may be followed by full ones, in which a worker gives about this.
const USUAL_BYTES_EACH: usize = 3 << 19;

pub struct Depth {
    sweeps: usize,
    memory: usize,
}

impl Depth {
    pub fn new(memory: usize) -> Self {
        Self { sweeps: LEAST, memory }
    }

    pub fn of(&self, sweeping: Sweeping) -> usize {
        if sweeping == Sweeping::Live { LEAST } else { self.sweeps }
    }

    /// Takes the size of a sweep's results. It grows by steps, so a short run orders few in vain.
    pub fn adapt(&mut self, bytes: usize, workers: usize) {
        let room = self.memory.min(ROOM_EACH * workers);
        let fitting = room / bytes.max(USUAL_BYTES_EACH * workers);
        self.sweeps = fitting.clamp(LEAST, MOST.min(2 * self.sweeps));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depths(memory: usize, sweeps: &[usize]) -> Vec<usize> {
        let mut depth = Depth::new(memory);
        let after = |&bytes| {
            depth.adapt(bytes, 2);
            assert_eq!(depth.of(Sweeping::Live), LEAST);
            depth.of(Sweeping::ToTheEnd)
        };
        sweeps.iter().map(after).collect()
    }

    #[test]
    fn it_grows_by_steps_and_falls_at_once() {
        let sweeps = [0, 0, 0, 0, 0, 32 << 20, 1 << 30];
        assert_eq!(depths(usize::MAX, &sweeps), [4, 8, 16, MOST, MOST, 4, LEAST]);
    }

    #[test]
    fn empty_sweeps_leave_room_for_full_ones() {
        assert_eq!(depths(15 << 20, &[0; 3]), [4, 5, 5]);
    }
}
