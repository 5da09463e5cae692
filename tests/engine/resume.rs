//! A run that is stopped and resumed, with other workers each time, writes what one run does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use proptest::prelude::*;
use transom::{Control, Destination, Emit, ErrorKind, Format, Options, Replay};

use crate::case::{Grouping, Split, Window, any_rows, config, grouping, rows, split, strided_rows};
use crate::oracle;
use crate::run::{File, add_up, millis, without_header};
use crate::stages::{replay, revisable_query, staged_query};

/// Runs with each of `splits` until `stride` more rows have been read, and then to the end.
fn in_stretches(
    file: &File,
    sql: &str,
    splits: &[Split],
    stride: u64,
    options: impl Fn(Split) -> Options,
) -> Vec<String> {
    let (checkpoint, output) = (Some(file.beside("state")), file.beside("out.csv"));
    for (&split, nth) in splits.iter().zip(1..) {
        let checkpoint_every = Duration::from_millis(2);
        let options =
            Options { checkpoint: checkpoint.clone(), checkpoint_every, ..options(split) };
        let (control, has_ended) = (Control::default(), AtomicBool::new(false));
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| {
                while nth < splits.len() as u64 && !has_ended.load(Ordering::Relaxed) {
                    if control.stats().read >= nth * stride {
                        return control.stop();
                    }
                    std::thread::sleep(Duration::from_micros(200));
                }
            });
            let destination = Destination::file(&output, Format::Csv);
            let outcome = file.query(sql, options).run(destination, &control);
            has_ended.store(true, Ordering::Relaxed);
            outcome
        });
        assert!(
            outcome.as_ref().err().is_none_or(|no| no.kind() == ErrorKind::Interrupted),
            "{outcome:?}"
        );
    }
    without_header(&std::fs::read_to_string(output).unwrap())
}

fn splits() -> impl Strategy<Value = Vec<Split>> {
    let small = |split: Split| Split { chunk_bytes: split.chunk_bytes.min(400), ..split };
    prop::collection::vec(split().prop_map(small), 2..5)
}

#[test]
fn windows_that_were_dealt_by_time_meet_their_later_rows() {
    let grouping =
        Grouping { window: Window::Slide { width: 3, step: 3 }, timed: true, keyed: false };
    let sql = grouping.sql().replace("GROUP BY", "GROUP BY flag > 5,");
    let rows = strided_rows(20_000, 7919);
    let splits = [2, 3, 2].map(|workers| Split { workers, chunk_bytes: 4000, memory_limit: None });
    let resumed = in_stretches(&File::of(&rows), &sql, &splits, 5000, Split::options);
    assert!(resumed == oracle::history(grouping, &rows));
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn history(grouping in grouping(), rows in any_rows(), splits in splits(), stride in 1..60_u64) {
        let (file, sql) = (File::of(&rows), grouping.sql());
        let resumed = in_stretches(&file, &sql, &splits, stride, Split::options);
        prop_assert_eq!(resumed, file.run(&sql, splits[0].options()));
    }

    #[test]
    fn live_input(
        grouping in grouping(),
        rows in any_rows(),
        splits in splits(),
        stride in 1..60_u64,
        lateness in prop::option::weighted(0.8, 0..30_i64),
        (changes, paced) in any::<(bool, bool)>(),
    ) {
        let options = |split: Split| Options {
            replay: Some(if paced && grouping.timed { Replay::Speed(20.0) } else { Replay::Max }),
            lateness: lateness.filter(|_| grouping.timed).map(millis),
            emit: changes.then_some(Emit::Changes),
            ..split.options()
        };
        let (file, sql) = (File::of(&rows), grouping.sql());
        let resumed = in_stretches(&file, &sql, &splits, stride, options);
        let whole = file.run(&sql, options(splits[0]));
        if changes {
            prop_assert_eq!(add_up(&resumed), add_up(&whole));
        } else {
            prop_assert_eq!(resumed, whole);
        }
    }

    #[test]
    fn final_results_of_several_stages(
        sql in staged_query(),
        rows in rows(0..300, 10, true),
        splits in splits(),
        stride in 1..60_u64,
    ) {
        let file = File::of(&rows);
        let resumed = in_stretches(&file, &sql, &splits, stride, |split| replay(split, true));
        prop_assert_eq!(resumed, file.run(&sql, replay(splits[0], true)));
    }

    #[test]
    fn changes_of_several_stages(
        sql in revisable_query(),
        rows in rows(0..300, 10, true),
        splits in splits(),
        stride in 1..60_u64,
        lateness in any::<bool>(),
    ) {
        let options = |split| Options { emit: Some(Emit::Changes), ..replay(split, lateness) };
        let file = File::of(&rows);
        let resumed = in_stretches(&file, &sql, &splits, stride, options);
        prop_assert_eq!(add_up(&resumed), add_up(&file.run(&sql, options(splits[0]))));
    }
}
