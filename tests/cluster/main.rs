//! Clusters of real processes, on loopback and across a network.
#![cfg(all(unix, feature = "cli"))]

#[path = "../common/mod.rs"]
mod common;
mod namespaces;

use std::fmt::Write as _;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use common::{Dir, Running, eventually, free_port};

const SECRET: &str = "correct horse battery staple";
const WINDOWS: [&str; 5] = [
    "tumble_window(ts, interval 1 minute)",
    "slide_window(ts, interval 5 minute, interval 2 minute)",
    "session_window(ts, interval 10 second)",
    "count_window(ts, 7)",
    "state_window(ts, value > 0)",
];
const FROM_FILE: &str = "SELECT count(*) AS n FROM 't.csv' GROUP BY count_window(1000000)";
const FROM_PIPE: [&str; 5] = [
    "SELECT count(*) AS n FROM t GROUP BY tumble_window(ts, interval 1 minute)",
    "-t",
    "t=-",
    "--lateness",
    "0s",
];
/// Two rows in a window that the third closes.
const FIRST_ROWS: &str = "ts\n2026-01-01 00:00:00\n2026-01-01 00:00:01\n2026-01-01 00:01:00\n";

/// Rows a second apart, each up to a minute out of order.
fn readings(rows: u64) -> String {
    let mut text = String::from("ts,device,value\n");
    for row in 0..rows {
        let noise = row.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
        let (ts, value) = (1_767_225_600 + row + noise % 60, (noise % 2001) as f64 / 7.0 - 100.0);
        writeln!(text, "{ts},d{},{value}", noise % 13).unwrap();
    }
    text
}

fn query(window: &str) -> String {
    format!(
        "SELECT device, window_start(ts), count(*), sum(value) FROM t GROUP BY device, {window}"
    )
}

fn sorted_rows(csv: &str) -> Vec<&str> {
    let mut rows: Vec<_> = csv.lines().skip(1).collect();
    rows.sort_unstable();
    rows
}

/// The rows that some changes add up to, sorted.
fn net_rows(changes: &str) -> Vec<&str> {
    let mut rows = Vec::new();
    for (diff, row) in changes.lines().skip(1).map(|line| line.split_once(',').unwrap()) {
        match diff {
            "1" => rows.push(row),
            _ => drop(rows.swap_remove(rows.iter().position(|it| *it == row).unwrap())),
        }
    }
    rows.sort_unstable();
    rows
}

/// A folder with a secret, a table, and a hosts file of free ports.
fn site(processes: usize) -> Dir {
    let hosts: Vec<_> = (0..processes).map(|_| format!("127.0.0.1:{}", free_port())).collect();
    Dir::new().with("hosts", hosts.join("\n")).with("secret", SECRET).with("t.csv", readings(3000))
}

fn host(dir: &Dir, process: usize) -> String {
    dir.read("hosts").lines().nth(process).unwrap().to_owned()
}

fn member(dir: &Dir, process: usize, args: &[&str]) -> Command {
    let process = process.to_string();
    let cluster = ["run", "-w", "1", "--hosts", "hosts", "--process", &process];
    let mut command = dir.command(&[&cluster, args].concat());
    command.env("TRANSOM_SECRET", SECRET);
    command
}

fn start(dir: &Dir, process: usize, args: &[&str]) -> Running {
    Running::start(&mut member(dir, process, args))
}

/// Three processes that have written one result, and hold a window open.
fn start_live(dir: &Dir) -> [Running; 3] {
    let mut processes = [0, 1, 2].map(|process| start(dir, process, &FROM_PIPE));
    processes[0].send(FIRST_ROWS);
    processes[0].wait_for("n\n2\n");
    processes
}

/// As `start_live`, by `--processes`, in a process group of their own.
fn launch_live(dir: &Dir) -> Running {
    let args = [&["run", "--processes", "3", "-w", "1"], &FROM_PIPE[..]].concat();
    let mut parent = Running::start(dir.command(&args).process_group(0));
    parent.send(FIRST_ROWS);
    parent.wait_for("n\n2\n");
    parent
}

/// How many processes of a group still run.
fn survivors(group: u32) -> usize {
    let listing = Command::new("ps").args(["-A", "-o", "pgid=,stat="]).output().unwrap().stdout;
    let is_alive =
        |line: &&str| line.trim().starts_with(&format!("{group} ")) && !line.contains('Z');
    String::from_utf8(listing).unwrap().lines().filter(is_alive).count()
}

#[test]
fn history_gives_one_workers_bytes() {
    let dir = site(0);
    for sql in WINDOWS.map(query) {
        let run = |layout: &[&str]| {
            let args = [&["run", &sql, "-t", "t=t.csv", "--chunk-bytes", "4000"], layout].concat();
            dir.run(&args).succeeds().stdout
        };
        let expected = run(&["-w", "1"]);
        assert!(expected.lines().count() > 100);
        assert_eq!(run(&["--processes", "3", "-w", "1"]), expected, "{sql}");
        assert_eq!(run(&["--processes", "2", "-w", "2"]), expected, "{sql}");
    }
}

#[test]
fn a_pipe_gives_one_workers_results_in_both_modes() {
    let (dir, rows) = (Dir::new(), readings(2000));
    for sql in WINDOWS.map(query) {
        let run = |options: &[&str]| {
            let args =
                [&["run", &sql, "-t", "t=-", "-w", "1", "--chunk-bytes", "4000"], options].concat();
            dir.pipe(&args, &rows).succeeds().stdout
        };
        let expected = run(&["--lateness", "1m"]);
        assert_eq!(run(&["--lateness", "1m", "--processes", "2"]), expected, "{sql}");

        let changes = run(&["--emit", "changes", "--processes", "2"]);
        assert_eq!(net_rows(&changes), sorted_rows(&expected), "{sql}");
    }
}

#[test]
fn a_script_on_standard_input_reaches_the_children() {
    let outcome = site(0).pipe(&["run", "-f", "/dev/stdin", "--processes", "2"], FROM_FILE);
    assert_eq!(outcome.succeeds().stdout, "n\n3000\n");
}

#[test]
fn hosts_start_in_any_order_and_strangers_change_nothing() {
    for [first, second, third] in [[0, 1, 2], [2, 1, 0], [1, 0, 2]] {
        let dir = site(3);
        let early = start(&dir, first, &[FROM_FILE]);
        let connect = || TcpStream::connect(host(&dir, first));
        assert!(eventually(|| connect().is_ok()));
        let _silent = connect().unwrap();
        connect().unwrap().write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();

        let mut by_file = member(&dir, second, &[FROM_FILE, "--secret-file", "secret"]);
        let by_file = Running::start(by_file.env_remove("TRANSOM_SECRET"));
        let last = start(&dir, third, &[FROM_FILE]);
        for (process, running) in [(first, early), (second, by_file), (third, last)] {
            assert_eq!(
                running.wait().succeeds().stdout,
                if process == 0 { "n\n3000\n" } else { "" }
            );
        }
    }
}

#[test]
fn hosts_need_a_good_secret() {
    let dir = site(2);
    let mut command = member(&dir, 0, &[FROM_FILE]);
    Running::start(command.env("TRANSOM_SECRET", "short")).wait().fails(2, "shorter than 16");
    Running::start(command.env_remove("TRANSOM_SECRET")).wait().fails(2, "TRANSOM_SECRET");
}

#[test]
fn another_query_is_refused_on_both_sides() {
    let dir = site(2);
    let both =
        [start(&dir, 0, &[FROM_FILE]), start(&dir, 1, &[&FROM_FILE.replace("1000000", "5")])];
    for process in both {
        process.wait().fails(1, "runs a different query");
    }
}

#[test]
fn a_file_that_differs_anywhere_is_an_error() {
    // Long enough to be hashed in two stretches.
    let long = "n\n".to_owned() + &"1234567\n".repeat(4_300_000);
    let short = readings(3000);
    for (ours, theirs) in [
        (short.clone(), short.replace(",d7,", ",d8,")),
        (short.clone(), short + "\n"),
        (long.clone() + "1", long + "2"),
    ] {
        let dir = site(2).with("t.csv", ours);
        let elsewhere = Dir::new().with("hosts", dir.read("hosts")).with("t.csv", theirs);
        let message = format!("t.csv differs between process 0 and process 1 ({})", host(&dir, 1));
        for process in [start(&dir, 0, &[FROM_FILE]), start(&elsewhere, 1, &[FROM_FILE])] {
            assert_eq!(process.wait().fails(1, &message).stdout, "");
        }
    }
}

#[test]
fn a_process_may_have_a_copy_of_the_file_or_none() {
    let dir = site(3);
    let [copy, none] = [(); 2].map(|()| Dir::new().with("hosts", dir.read("hosts")));
    copy.write("t.csv", dir.read("t.csv"));
    let sql = query(WINDOWS[3]);
    let args = [&sql, "-t", "t=t.csv", "--chunk-bytes", "4000", "--stats"];
    let processes = [(&dir, 0), (&copy, 1), (&none, 2)].map(|(dir, nth)| start(dir, nth, &args));
    let outcomes = processes.map(|process| process.wait().succeeds());
    assert_eq!(outcomes[0].stdout, dir.run(&[&["run"], &args[..]].concat()).succeeds().stdout);
    let notes: Vec<_> =
        outcomes[0].stderr.lines().filter(|it| it.contains("does not see")).collect();
    std::assert_matches!(notes[..], [note] if note.contains(&host(&dir, 2)));
    assert!(outcomes.iter().all(|outcome| outcome.stderr.contains(" sent=")));
}

#[test]
fn a_bad_row_that_another_process_meets_is_named() {
    let dir = site(0).with("t.csv", readings(3000) + "1767225600,d1\n" + &readings(3000)[16..]);
    let sql = query(WINDOWS[0]);
    let run = |layout: &[&str]| {
        let args = [&["run", &sql, "-t", "t=t.csv", "--chunk-bytes", "4000"], layout].concat();
        let outcome = dir.run(&args).fails(1, "3002");
        (outcome.stdout, outcome.stderr)
    };
    assert_eq!(run(&["--processes", "3", "-w", "1"]), run(&["-w", "1"]));
}

#[test]
fn a_killed_peer_ends_the_rest_with_no_partial_result() {
    let dir = site(3);
    let [first, second, victim] = start_live(&dir);
    victim.signal("KILL");
    assert_eq!(first.wait().fails(1, &host(&dir, 2)).stdout, "n\n2\n");
    second.wait().fails(1, &host(&dir, 2));
}

/// These wait out the real limits, and so share one test.
#[test]
fn silence_ends_a_run_but_a_slow_reader_does_not() {
    let blocked_dir = site(0).with("t.csv", readings(50_000));
    let args = ["run", "SELECT * FROM 't.csv'", "--processes", "2", "--chunk-bytes", "4000"];
    let mut blocked = blocked_dir.command(&args).stdout(Stdio::piped()).spawn().unwrap();

    let lonely_dir = site(3);
    let lonely = [0, 2].map(|process| start(&lonely_dir, process, &[FROM_FILE]));

    let frozen_dir = site(3);
    let [first, frozen, third] = start_live(&frozen_dir);
    frozen.signal("STOP");

    assert_eq!(first.wait().fails(1, &host(&frozen_dir, 1)).stdout, "n\n2\n");
    third.wait().fails(1, &host(&frozen_dir, 1));
    for process in lonely {
        process.wait().fails(1, &format!("for process 1 ({})", host(&lonely_dir, 1)));
    }
    let mut rows = String::new();
    blocked.stdout.take().unwrap().read_to_string(&mut rows).unwrap();
    assert!(blocked.wait().unwrap().success());
    assert_eq!(rows.lines().count(), 50_001);
}

#[test]
fn no_child_outlives_a_killed_parent() {
    let dir = Dir::new();
    let parent = launch_live(&dir);
    assert_eq!(survivors(parent.child.id()), 3);
    parent.signal("KILL");
    assert!(eventually(|| survivors(parent.child.id()) == 0));
}

#[test]
fn ctrl_c_writes_the_open_windows() {
    let dir = Dir::new();
    let parent = launch_live(&dir);
    let group = parent.child.id();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -s INT -- -{group}")])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(parent.wait().succeeds().stdout, "n\n2\n1\n");
    assert_eq!(survivors(group), 0);
}
