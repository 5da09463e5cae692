//! Live rows give history's answer, as soon as they can, however they are batched.

use proptest::prelude::*;
use transom::{Emit, Options, Replay};

use crate::case::{
    Grouping, Row, Split, Window, any_rows, config, grouping, rows, split, strided_rows,
    timed_grouping,
};
use crate::oracle;
use crate::run::{File, Stream, add_up, millis, sorted};

/// The lengths of the prefixes of `rows` that end a batch.
fn batch_ends(rows: &[Row], sizes: &[usize]) -> Vec<usize> {
    let ends = sizes.iter().cycle().scan(0, |end, size| {
        *end += size;
        Some(*end)
    });
    ends.take_while(|end| *end < rows.len()).chain([rows.len()]).collect()
}

fn batch_sizes() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(prop_oneof![1..4_usize, 1..80_usize], 3..8)
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn after_every_batch_the_changes_add_up_to_history(
        grouping in grouping(),
        rows in any_rows(),
        split in split(),
        sizes in batch_sizes(),
        lateness in prop::option::of(0..30_i64),
    ) {
        let lateness = lateness.filter(|_| grouping.timed);
        let emit = Some(Emit::Changes);
        let options = Options { emit, lateness: lateness.map(millis), ..split.options() };
        let (mut stream, mut start) = (Stream::start(&grouping.sql(), options), 0);
        let mut expected = vec![];
        for end in batch_ends(&rows, &sizes) {
            stream.push(&rows[std::mem::replace(&mut start, end)..end]);
            let accepted = oracle::accepted(&rows[..end], lateness.unwrap_or(1 << 40));
            expected = sorted(oracle::history(grouping, &accepted));
            stream.read_until(|changes| add_up(changes) == expected);
            prop_assert_eq!(&add_up(&stream.lines), &expected, "after {} rows", end);
        }
        prop_assert_eq!(add_up(&stream.finish()), expected);
    }

    #[test]
    fn a_window_is_written_as_soon_as_it_is_final(
        grouping in timed_grouping(),
        rows in rows(0..300, 25, false),
        split in split(),
        sizes in batch_sizes(),
        lateness in 0..30_i64,
    ) {
        let options = Options { lateness: Some(millis(lateness)), ..split.options() };
        let (mut stream, mut start) = (Stream::start(&grouping.sql(), options), 0);
        for end in batch_ends(&rows, &sizes) {
            stream.push(&rows[std::mem::replace(&mut start, end)..end]);
            let [closed, _] = oracle::live(grouping, &rows[..end], lateness);
            stream.read_until(|lines| lines.len() >= closed.len());
            prop_assert_eq!(&stream.lines, &closed, "after {} rows", end);
        }
        prop_assert_eq!(stream.finish(), oracle::live(grouping, &rows, lateness).concat());
    }

    #[test]
    fn a_replay_gives_the_same_lines_however_it_is_split(
        grouping in grouping(),
        rows in any_rows(),
        splits in [split(), split()],
        lateness in prop::option::of(0..30_i64),
    ) {
        let (file, lateness) = (File::of(&rows), lateness.filter(|_| grouping.timed));
        let [one, other] = splits.map(|split| {
            let (replay, lateness) = (Some(Replay::Max), lateness.map(millis));
            file.run(&grouping.sql(), Options { replay, lateness, ..split.options() })
        });
        prop_assert_eq!(&one, &other);
        let accepted = oracle::accepted(&rows, lateness.unwrap_or(1 << 40));
        prop_assert_eq!(sorted(one), sorted(oracle::history(grouping, &accepted)));
    }
}

/// Each row changes more windows than a sweep gives, so the keys are revised one after another.
#[test]
fn the_changes_of_a_long_slide_come_in_steps() {
    let window = Window::Slide { width: 5000, step: 1 };
    let (grouping, rows) = (Grouping { window, timed: true, keyed: true }, strided_rows(12, 5));
    for workers in [1, 2] {
        let split = Split { workers, chunk_bytes: 1 << 20, memory_limit: None };
        let options = Options { emit: Some(Emit::Changes), ..split.options() };
        let mut stream = Stream::start(&grouping.sql(), options);
        stream.push(&rows[..6]);
        let expected = sorted(oracle::history(grouping, &rows[..6]));
        stream.read_until(|changes| add_up(changes) == expected);
        assert!(add_up(&stream.lines) == expected);
        stream.push(&rows[6..]);
        assert!(add_up(&stream.finish()) == sorted(oracle::history(grouping, &rows)));
    }
}
