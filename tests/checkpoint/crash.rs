//! SIGKILL at any moment, with other workers each time, changes nothing in the output.
//!
//! Each run is killed three times, or as often as `TRANSOM_KILLS` says.

use std::time::Duration;

use crate::common::Dir;
use crate::{Dice, WINDOWS, add_up, await_checkpoints, files, query, table};

fn kills() -> u64 {
    std::env::var("TRANSOM_KILLS").map_or(3, |kills| kills.parse().unwrap())
}

/// Runs `args` with `slowly` until it has been killed often enough, and then with `quickly`.
fn survive(dir: &Dir, args: &[&str], [slowly, quickly]: [&[&str]; 2], dice: &mut Dice) -> String {
    let saving = ["--checkpoint", "state", "--checkpoint-every", "10ms", "-o", "out.csv"];
    let mut deployment = |more| {
        let (workers, processes) = (["1", "2", "3"][dice.below(3) as usize], dice.below(4) == 0);
        let team = ["-w", workers, "--processes", if processes { "2" } else { "1" }];
        ([args, &saving, &team, more].concat(), dice.below(4), dice.below(30_000))
    };
    for _ in 0..kills() {
        let (args, checkpoints, micros) = deployment(slowly);
        let mut running = dir.spawn(&args);
        await_checkpoints(dir, &mut running, checkpoints as usize);
        std::thread::sleep(Duration::from_micros(micros));
        running.child.kill().unwrap();
        let outcome = running.wait();
        std::assert_matches!(outcome.status, None | Some(0), "{}", outcome.stderr);
    }
    dir.run(&deployment(quickly).0).succeeds();
    assert!(files(dir, "checkpoint-").len() <= 2);
    dir.read("out.csv")
}

fn replays(emit: &str, check: fn(&str, &str)) {
    let mut dice = Dice(7);
    for window in WINDOWS {
        let (dir, sql) = (Dir::new().with("t.csv", table(500 * kills())), query(window));
        let args = ["run", &sql, "--emit", emit, "--lateness", "5s"];
        let whole = dir.run(&[&args[..], &["--replay", "max"]].concat()).succeeds().stdout;
        let paces: [&[_]; 2] = [&["--replay", "4000x"], &["--replay", "max"]];
        check(&survive(&dir, &args, paces, &mut dice), &whole);
    }
}

#[test]
fn final_results_are_written_exactly_once() {
    replays("final", |survived, whole| assert_eq!(survived, whole));
}

#[test]
fn changes_add_up_to_the_same() {
    replays("changes", |survived, whole| assert_eq!(add_up(survived), add_up(whole)));
}

#[test]
fn history_is_read_exactly_once() {
    let (rows, mut dice) = (table(6000), Dice(11));
    let (header, rows) = rows.split_once('\n').unwrap();
    for window in WINDOWS {
        // Each file is a chunk of its own, so a checkpoint can fall between any two.
        let (dir, sql) = (Dir::new(), query(window).replace("t.csv", "t/*.csv"));
        for (part, number) in rows.lines().collect::<Vec<_>>().chunks(20).zip(100..) {
            dir.write(&format!("t/{number}.csv"), format!("{header}\n{}\n", part.join("\n")));
        }
        let whole = dir.query(&sql).succeeds().stdout;
        assert_eq!(survive(&dir, &["run", &sql], [&[], &[]], &mut dice), whole);
    }
}

#[test]
fn a_followed_file_grows_while_the_run_is_down() {
    let dir = Dir::new().with("t.csv", "v\n1\n2\n3\n");
    let sql = "SELECT sum(v) AS s FROM 't.csv' GROUP BY count_window(2)";
    let args = ["run", sql, "--follow", "--checkpoint", "state", "-o", "out.csv"];
    for (more, output) in [("", "s\n3\n"), ("4\n5\n", "s\n3\n7\n"), ("6\n", "s\n3\n7\n11\n")] {
        dir.append("t.csv", more);
        let _killed_when_dropped = dir.spawn(&args);
        let written = || std::fs::read_to_string(dir.path("out.csv")).unwrap_or_default();
        assert!(crate::eventually(|| written() == output), "{}", written());
    }
}

#[test]
fn a_signal_loses_nothing_of_a_paced_pipe() {
    let dir = Dir::new();
    let sql = "SELECT sum(v) AS s FROM t GROUP BY tumble_window(ts, interval 1 day)";
    let args = ["run", sql, "-t", "t=-", "--replay", "1x", "--checkpoint", "state"];
    let mut running = dir.spawn(&args);
    running.send("ts,v\n1700000000,1\n1700001000,10\n");
    running.wait_for("windows stay open");
    running.signal("TERM");
    running.wait().succeeds();
    assert_eq!(dir.pipe(&args, "ts,v\n1700001001,100\n").succeeds().stdout, "s\n111\n");
}
