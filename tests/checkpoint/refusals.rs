//! A checkpoint belongs to one run.

use crate::common::Dir;
use crate::{Interrupted, await_checkpoints, files, table};

#[test]
fn a_changed_query_option_or_input_is_refused() {
    let run = Interrupted::new();
    let with = |old: &str, new: &str| {
        let args: Vec<_> =
            run.args(&["--replay", "max"]).iter().map(|arg| arg.replace(old, new)).collect();
        run.dir.run(&args.iter().map(String::as_str).collect::<Vec<_>>())
    };
    with("4 second", "5 second").fails(1, "the query has changed");
    with("5s", "6s").fails(1, "--lateness has changed");
    run.dir
        .run(&run.args(&["--replay", "max", "--format", "jsonl"]))
        .fails(1, "format has changed");
    with("out.csv", "other.csv").fails(1, "-o has changed");
    run.dir
        .run(&run.args(&["--replay", "max", "--emit", "changes"]))
        .fails(1, "--emit has changed");
    run.dir.run(&run.args(&[])).fails(1, "has changed");

    run.dir.write("t.csv", table(2001));
    run.resume().fails(1, "the input has changed since the checkpoint: t.csv had");
    run.dir.write("t.csv", table(2000));
    run.resume().succeeds();
    run.assert_output_is_whole();
}

#[test]
fn a_finished_run_does_nothing() {
    let run = Interrupted::new();
    run.resume().succeeds();
    assert!(run.resume().succeeds().stderr.contains("nothing to do"));
    run.assert_output_is_whole();
}

#[test]
fn a_finished_run_removes_what_a_kill_left_behind() {
    let run = Interrupted::new();
    let names = [files(&run.dir, "checkpoint-"), files(&run.dir, "state-")].concat();
    let read = |name: &String| std::fs::read(run.dir.path(name)).unwrap();
    let contents: Vec<_> = names.iter().map(read).collect();
    run.resume().succeeds();
    names.iter().zip(contents).for_each(|(name, content)| run.dir.write(name, content));
    assert!(run.resume().succeeds().stderr.contains("nothing to do"));
    assert_eq!(files(&run.dir, "checkpoint-").len(), 2);
    assert!(files(&run.dir, "state-").is_empty());
}

#[test]
fn two_runs_cannot_share_a_directory() {
    let run = Interrupted::new();
    let mut first = run.dir.spawn(&run.args(&["--replay", "1x"]));
    await_checkpoints(&run.dir, &mut first, 1);
    run.resume().fails(1, "state is in use");
}

#[test]
fn a_mistake_in_the_query_does_not_use_up_the_directory() {
    let dir = Dir::new().with("t.csv", "v\n1\n2\n");
    let run = |sql| dir.run(&["run", sql, "--checkpoint", "state"]);
    run("SELECT sum(w) AS s FROM 't.csv'").fails(2, "w");
    assert_eq!(run("SELECT sum(v) AS s FROM 't.csv'").succeeds().stdout, "s\n3\n");
}

#[test]
fn a_pipe_is_said_to_be_unrepeatable_and_its_windows_outlast_a_signal() {
    let dir = Dir::new();
    let sql = "SELECT sum(v) AS s FROM t GROUP BY count_window(2)";
    let args = ["run", sql, "-t", "t=-", "--checkpoint", "state"];
    let mut running = dir.spawn(&args);
    running.send("v\n1\n2\n4\n");
    running.wait_for("s\n3\n");
    running.signal("INT");
    let first = running.wait().succeeds();
    assert!(first.stdout == "s\n3\n" && first.stderr.contains("read again"), "{first:?}");
    assert_eq!(dir.pipe(&args, "v\n8\n16\n").succeeds().stdout, "s\n12\n16\n");
}
