//! A file gives the oracle's results, in its order, however the work is split.

use proptest::prelude::*;
use transom::{Control, Destination, Format};

use crate::case::{Grouping, Row, Split, Window, any_rows, config, grouping, split, strided_rows};
use crate::oracle;
use crate::run::{File, without_header};

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn every_window_matches_the_oracle(grouping in grouping(), rows in any_rows(), split in split()) {
        let results = File::of(&rows).run(&grouping.sql(), split.options());
        prop_assert_eq!(results, oracle::history(grouping, &rows));
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn where_comes_first_and_limit_last(
        grouping in grouping(),
        rows in any_rows(),
        split in split(),
        (offset, limit) in (0..20_usize, 0..20_usize),
    ) {
        let sql = grouping.sql().replace("FROM t", "FROM t WHERE value > 0");
        let sql = format!("{sql} LIMIT {limit} OFFSET {offset}");
        let kept: Vec<_> = rows.iter().filter(|row| row.value > Some(0.0)).cloned().collect();
        let expected = oracle::history(grouping, &kept).into_iter().skip(offset).take(limit);
        prop_assert_eq!(File::of(&rows).run(&sql, split.options()), expected.collect::<Vec<_>>());
    }
}

/// The engine cuts these as it reads, and has to start again.
#[test]
fn ordered_history_may_end_with_an_old_row() {
    let row =
        |(place, ts)| Row { place, ts: Some(ts), key: None, flag: Some(ts / 30), value: Some(1.0) };
    let rows: Vec<_> = (0..500).chain([3]).enumerate().map(row).collect();
    for window in [Window::Count { size: 20, step: 20 }, Window::State] {
        let grouping = Grouping { window, timed: true, keyed: false };
        let split = Split { workers: 2, chunk_bytes: 500, memory_limit: None };
        let results = File::of(&rows).run(&grouping.sql(), split.options());
        assert_eq!(results, oracle::history(grouping, &rows));
    }
}

/// Many tumbling windows are dealt by time, and each worker's results are given in long stretches.
#[test]
fn workers_take_turns_at_many_tumbling_windows() {
    let grouping =
        Grouping { window: Window::Slide { width: 3, step: 3 }, timed: true, keyed: true };
    for stride in [1, 7919] {
        let rows = strided_rows(40_000, stride);
        let (file, expected) = (File::of(&rows), oracle::history(grouping, &rows));
        for (workers, offset, limit) in [(2, 0, 40_000), (3, 300, 20_000), (4, 39_000, 1)] {
            let sql = format!("{} LIMIT {limit} OFFSET {offset}", grouping.sql());
            let split = Split { workers, chunk_bytes: 100_000, memory_limit: None };
            let wanted = expected.iter().skip(offset).take(limit);
            assert!(file.run(&sql, split.options()).iter().eq(wanted), "{stride}, {workers}");
        }
    }
}

/// No key is twice in a window, so nothing folds, and a turn's rows reach their worker uncopied.
#[test]
fn workers_take_turns_at_windows_full_of_keys() {
    let file = File::of(&strided_rows(60_000, 1));
    let sql = "SELECT value, count(*) FROM t \
               GROUP BY value, tumble_window(ts, interval 500 millisecond)";
    let expected = (0..60_000).map(|place| format!("{},1", f64::from(place) / 4.0));
    for (workers, memory_limit) in [(2, None), (3, Some(1 << 16))] {
        let split = Split { workers, chunk_bytes: 1 << 20, memory_limit };
        assert!(file.run(sql, split.options()).into_iter().eq(expected.clone()), "{workers}");
    }
}

/// One worker sorts the rows of so large a window, apart from those that it has folded already.
/// A key's two rows have one time, so their places tell first from last.
#[test]
fn a_window_may_hold_very_many_keys() {
    let file = File::of(&strided_rows(200_000, 2));
    let sql = "SELECT count(*), first(value), last(value) FROM t \
               GROUP BY value % 25000, tumble_window(ts, interval 1 hour)";
    let values = (0..100_000).map(|place| f64::from(place) / 4.0);
    let expected = values.map(|value| format!("2,{value},{}", value + 25_000.0));
    for workers in [1, 2] {
        let split = Split { workers, chunk_bytes: 200_000, memory_limit: None };
        assert!(file.run(sql, split.options()).into_iter().eq(expected.clone()), "{workers}");
    }
}

/// More windows than one sweep closes, from shuffled rows, in less memory than they need.
#[test]
fn rows_and_results_spill_and_keep_their_order() {
    let rows = strided_rows(50_000, 7919);
    let file = File::of(&rows);
    let windows = [
        Window::Slide { width: 2, step: 1 },
        Window::Slide { width: 4, step: 4 },
        Window::Session { gap: 1 },
        Window::Count { size: 2, step: 2 },
    ];
    for window in windows {
        let grouping = Grouping { window, timed: true, keyed: true };
        let split = Split { workers: 2, chunk_bytes: 100_000, memory_limit: Some(2 << 20) };
        let (query, mut csv) = (file.query(&grouping.sql(), split.options()), vec![]);
        let stats = query.run(Destination::writer(&mut csv, Format::Csv), &Control::default());
        assert!(stats.unwrap().bytes_spilled > 0, "{window:?}");
        let results = without_header(str::from_utf8(&csv).unwrap());
        assert!(results == oracle::history(grouping, &rows), "{window:?}");
    }
}
