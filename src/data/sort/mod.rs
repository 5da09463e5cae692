//! The orders in which rows stand.

mod bytes;

use std::array;
use std::sync::LazyLock;

use arrow_buffer::BooleanBuffer;
pub use bytes::{Ranks, by_bytes};

use super::Nanos;

/// Rows in order of time and then `tie`, or `None` if they stand so already. Equal rows keep
/// their order.
pub fn by_time(times: &[Nanos], tie: impl Fn(usize) -> u64) -> Option<Vec<u32>> {
    let in_order = |row: usize| match times[row - 1].cmp(&times[row]) {
        std::cmp::Ordering::Equal => tie(row - 1) <= tie(row),
        order => order.is_lt(),
    };
    if (1..times.len()).all(in_order) {
        return None;
    }

    // Dealing rows into as many buckets of time as there are rows leaves little to compare.
    let (least, greatest) = (*times.iter().min()?, *times.iter().max()?);
    let shift = greatest.abs_diff(least).bit_width().saturating_sub(times.len().bit_width());
    let bucket = |time: Nanos| (time.abs_diff(least) >> shift) as usize;
    let (mut order, ends) = by_bucket(times, bucket(greatest) + 1, |&time| bucket(time));

    let mut start = 0;
    for end in ends.into_iter().map(|end| end as usize) {
        if end - start > 1 {
            order[start..end].sort_by_key(|&row| (times[row as usize], tie(row as usize)));
        }
        start = end;
    }
    Some(order)
}

/// Items in order of their buckets, and where each bucket ends. Those in one keep their order.
fn by_bucket<T>(items: &[T], buckets: usize, bucket: impl Fn(&T) -> usize) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0_u32; buckets + 1];
    items.iter().for_each(|item| starts[bucket(item) + 1] += 1);
    (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
    let mut order = vec![0_u32; items.len()];
    for (item, index) in items.iter().zip(0..) {
        let next = &mut starts[bucket(item)];
        order[*next as usize] = index;
        *next += 1;
    }
    starts.pop();
    (order, starts)
}

/// Rows in order of time and then rank. Equal rows keep their order.
pub fn by_time_and_rank(times: &[Nanos], ranks: &[u32], distinct: usize) -> Vec<u32> {
    let by_rank = by_bucket(ranks, distinct, |&rank| rank as usize).0;
    match by_time(&gather(times, &by_rank), |_| 0) {
        Some(order) => gather(&by_rank, &order),
        None => by_rank,
    }
}

/// Takes out some items. `leaves` says whether one does, and as what. Both lists keep their order.
pub fn take_out<T: Copy>(items: &mut Vec<T>, leaves: impl Fn(T) -> (bool, T)) -> Vec<T> {
    let (mut leaving, mut left, mut stayed) = (items.clone(), 0, 0);
    let staying = items.as_mut_slice();
    // Which way an item goes is unpredictable, so it is written both ways and counted in one.
    for index in 0..staying.len() {
        let item = staying[index];
        let (goes, gone) = leaves(item);
        (leaving[left], staying[stayed]) = (gone, item);
        (left, stayed) = (left + usize::from(goes), stayed + usize::from(!goes));
    }
    items.truncate(stayed);
    leaving.truncate(left);
    leaving
}

/// For each of some hands, the items that are dealt to it, in order.
pub fn deal<T>(items: &[T], hands: usize, hand: impl Fn(&T) -> usize) -> Vec<Vec<u32>> {
    // A mask for each bit of a hand's number leaves no branch, and little work for each hand.
    let mask = |bit| BooleanBuffer::collect_bool(items.len(), |n| hand(&items[n]) >> bit & 1 == 1);
    let masks: Vec<_> = (0..hands.next_power_of_two().ilog2()).map(mask).collect();
    let list = |hand: usize| {
        let agrees = |(bit, mask): (usize, &BooleanBuffer)| match hand >> bit & 1 {
            0 => !mask,
            _ => mask.clone(),
        };
        let own = masks.iter().enumerate().map(agrees).reduce(|all, mask| &all & &mask);
        set_bits(&own.unwrap_or_else(|| BooleanBuffer::new_set(items.len())))
    };
    (0..hands).map(list).collect()
}

/// The indices of the bits that are set. A byte at a time is faster than Arrow's iterator.
fn set_bits(mask: &BooleanBuffer) -> Vec<u32> {
    /// For each byte, the indices of its set bits, and how many they are.
    static OF_BYTE: LazyLock<[([u32; 8], usize); 256]> = LazyLock::new(|| {
        array::from_fn(|byte| {
            let mut set = (0..8).filter(|bit| byte >> bit & 1 == 1);
            (array::from_fn(|_| set.next().unwrap_or(0)), byte.count_ones() as usize)
        })
    });
    let (of_byte, mut indices, mut len) = (&*OF_BYTE, vec![0; mask.count_set_bits() + 8], 0);
    for (word, first) in mask.bit_chunks().iter_padded().zip((0..).step_by(64)) {
        for (nth, byte) in (0..).zip(word.to_le_bytes()) {
            let (bits, count) = &of_byte[usize::from(byte)];
            indices[len..len + 8].copy_from_slice(&bits.map(|bit| first + 8 * nth + bit));
            len += count;
        }
    }
    indices.truncate(len);
    indices
}

/// The position of each index in `order`.
pub fn inverse(order: &[u32]) -> Vec<u32> {
    let mut positions = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&index, position)| positions[index as usize] = position);
    positions
}

/// The items of `values` at `indices`.
pub fn gather<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
    indices.iter().map(|&index| values[index as usize]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn each_hand_is_dealt_its_own_items(items in vec(any::<u8>(), 0..200), hands in 1..12_usize) {
            let hand = |item: &u8| usize::from(*item) % hands;
            let own = |wanted| {
                (0..items.len() as u32).filter(|&n| hand(&items[n as usize]) == wanted).collect()
            };
            prop_assert_eq!(deal(&items, hands, hand), (0..hands).map(own).collect::<Vec<Vec<_>>>());
        }
    }
}
