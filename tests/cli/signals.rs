//! Stopping a run.

use std::io::Read;
use std::process::Stdio;

use crate::common::{Dir, eventually};
use crate::{PER_MINUTE, READINGS, TOTALS, names, over_t};

#[test]
fn a_signal_ends_live_input_and_writes_the_open_windows() {
    for signal in ["INT", "TERM"] {
        let dir = Dir::new();
        let mut running = dir.spawn(&["run", PER_MINUTE, "-t", "t=-", "--lateness", "0s"]);
        running.send(READINGS);
        running.wait_for("00:01:00Z,4");
        running.signal(signal);
        assert_eq!(running.wait().succeeds().stdout, TOTALS);
    }
}

#[test]
fn a_signal_during_history_leaves_no_file() {
    // Few rows, but a billion windows to go through.
    let times: Vec<_> =
        (0..10_000).map(|row| (1_000_000_000 + row * 100_000).to_string()).collect();
    let dir = Dir::new().with("t.csv", format!("ts\n{}\n", times.join("\n")));
    let sql = "SELECT count(*) AS n FROM t \
               GROUP BY slide_window(ts, interval 100000 second, interval 1 second) \
               HAVING window_lower(ts) = window_start(ts)";
    let words = over_t(sql, &["-o", "out.csv"]);
    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        let running = dir.spawn(&words);
        assert!(eventually(|| names(&dir).len() > 1));
        running.signal(signal);
        assert_eq!(running.wait().status, Some(status));
        assert_eq!(names(&dir), ["t.csv"]);
    }
}

#[test]
fn a_second_signal_ends_a_run_that_is_stuck() {
    let dir = Dir::new();
    let mut command = dir.command(&["generate", "sensors", "--rows", "1G"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    // More than a header, so it is now within a write that will never be read to its end.
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 100]).unwrap();
    let kill = format!("kill -s TERM {}", child.id());
    assert!(eventually(|| {
        std::process::Command::new("sh").args(["-c", &kill]).status().unwrap();
        child.try_wait().unwrap().is_some()
    }));
    assert_eq!(child.wait().unwrap().code(), Some(143));
}

#[test]
fn a_signal_loses_no_row_behind_an_open_quote() {
    let dir = Dir::new();
    let sql = "SELECT sum(v) AS s FROM t";
    let mut running = dir.spawn(&["run", sql, "-t", "t=-", "--on-error", "skip"]);
    running.send("k,v\na,1\nb,\"2\nc,4\n");
    running.wait_for(r#"a quote is still open in the row that starts "b,\"2""#);
    running.signal("INT");
    let outcome = running.wait().succeeds();
    assert!(outcome.stdout == "s\n5\n" && outcome.stderr.contains("never closed"), "{outcome:?}");
}

#[test]
fn one_signal_ends_history_whose_reader_has_stalled() {
    // Far more than a pipe holds.
    let dir = Dir::new().with("t.csv", format!("v\n{}", "1234567\n".repeat(500_000)));
    let mut command = dir.command(&["run", "SELECT * FROM 't.csv'"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 100]).unwrap();
    let kill = format!("kill -s TERM {}", child.id());
    std::process::Command::new("sh").args(["-c", &kill]).status().unwrap();
    assert!(eventually(|| child.try_wait().unwrap().is_some()));
    assert_eq!(child.wait().unwrap().code(), Some(143));
}

#[test]
fn an_idle_run_ends_when_its_reader_has_gone() {
    for (contents, wanted) in [("v\n1\n", "v\n1\n".len()), ("", 0)] {
        let dir = Dir::new().with("t.csv", contents);
        let mut command = dir.command(&["run", "SELECT v FROM 't.csv'", "--follow"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut vec![0; wanted]).unwrap();
        let has_ended = eventually(|| child.try_wait().unwrap().is_some());
        child.kill().unwrap();
        assert_eq!((has_ended, child.wait().unwrap().code()), (true, Some(0)));
    }
}

#[test]
fn an_idle_run_does_not_spin() {
    let dir = Dir::new();
    let options = ["--lateness", "0s", "--idle-timeout", "1ms", "--stats"];
    let mut running = dir.spawn(&[&["run", PER_MINUTE, "-t", "t=-"], &options[..]].concat());
    running.send(READINGS);
    // `--stats` gives a line each second, but only if something has changed.
    running.wait_for("stats:");
    std::thread::sleep(std::time::Duration::from_millis(3300));
    assert!(running.stderr().matches("stats:").count() <= 3, "{}", running.stderr());
}
