//! How each format spells results.

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::common::Dir;
use crate::{PER_MINUTE, over_t, readings};

const EVERY_TYPE: &str =
    "SELECT ts, ts - timestamp '2026-01-01' AS since, n, x, n > 1 AS big, s FROM t";

fn every_type() -> Dir {
    let rows =
        "ts,n,x,s\n2026-01-02T12:00:00.25Z,2,3.0,\"a,\"\"b\"\"\n\"\n,,,\"\"\n2026-01-01,1,0.1,\n";
    Dir::new().with("t.csv", rows)
}

#[test]
fn csv_tells_null_from_the_empty_string() {
    let expected = "ts,since,n,x,big,s\n\
                    2026-01-02T12:00:00.250Z,36:00:00.250,2,3,true,\"a,\"\"b\"\"\n\"\n\
                    ,,,,,\"\"\n\
                    2026-01-01T00:00:00Z,00:00:00,1,0.1,false,\n";
    assert_eq!(every_type().run(&over_t(EVERY_TYPE, &[])).succeeds().stdout, expected);
}

#[test]
fn json_lines_are_chosen_by_extension() {
    let dir = every_type();
    dir.run(&over_t(EVERY_TYPE, &["-o", "out.jsonl"])).succeeds();
    let expected = r#"{"ts":"2026-01-02T12:00:00.250Z","since":"36:00:00.250","n":2,"x":3,"big":true,"s":"a,\"b\"\n"}
{"ts":null,"since":null,"n":null,"x":null,"big":null,"s":""}
{"ts":"2026-01-01T00:00:00Z","since":"00:00:00","n":1,"x":0.1,"big":false,"s":null}
"#;
    assert_eq!(dir.read("out.jsonl"), expected);
}

#[test]
fn json_stays_valid_and_loses_no_column() {
    let sql = "SELECT CAST('-inf' AS DOUBLE) AS a, 2 AS a, 3 AS a_1 FROM t LIMIT 1";
    let outcome = readings().run(&over_t(sql, &["--format", "jsonl"])).succeeds();
    assert_eq!(outcome.stdout, "{\"a\":\"-inf\",\"a_2\":2,\"a_1\":3}\n");
}

#[test]
fn parquet_reads_back_the_same() {
    let dir = every_type();
    dir.run(&over_t(EVERY_TYPE, &["-o", "out.parquet"])).succeeds();
    let again = dir.query("SELECT * FROM 'out.parquet'").succeeds();
    assert_eq!(again.stdout, dir.run(&over_t(EVERY_TYPE, &[])).stdout);
}

#[test]
fn parquet_names_no_zone_that_is_a_bare_offset() {
    let dir = readings();
    for (zone, stored) in [("Asia/Kolkata", "Asia/Kolkata"), ("+05:30", "UTC")] {
        dir.run(&over_t("SELECT ts FROM t", &["-o", "t.parquet", "--timezone", zone])).succeeds();
        let file = std::fs::File::open(dir.path("t.parquet")).unwrap();
        let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
        let times = reader.build().unwrap().next().unwrap().unwrap().column(0).clone();
        let times = times.as_primitive::<TimestampNanosecondType>();
        assert_eq!(times.timezone(), Some(stored));
        assert_eq!(times.value(0), 1_767_225_600_000_000_000);
    }
}

#[test]
fn a_spreadsheet_gets_text_as_text() {
    let guarded = ["=1+1", " @x", "-2", "\tx", "007", "1e5", "MAR1", "3/4", "True"];
    let plain = ["pump 7", "may", "é"];
    let rows: String = guarded.iter().chain(&plain).map(|text| format!("\"{text}\"\n")).collect();
    let dir = Dir::new().with("t.csv", format!("s\n{rows}"));
    let outcome = dir.run(&over_t("SELECT s AS \"=s\" FROM t", &["--format", "excel"])).succeeds();
    let expected = guarded.map(|it| format!("\"'{it}\"\r\n")).concat()
        + &plain.map(|it| format!("\"{it}\"\r\n")).concat();
    assert_eq!(outcome.stdout, format!("\u{feff}\"'=s\"\r\n{expected}"));
}

#[test]
fn a_spreadsheet_gets_local_times_and_whole_numbers() {
    let sql = "SELECT ts, -value AS x, 1234567890123456789 AS id FROM t LIMIT 1";
    let outcome = readings().run(&over_t(sql, &["--format", "excel", "--timezone", "-03:00"]));
    let row = "\r\n2025-12-31 21:00:00,-1.5,'1234567890123456789\r\n";
    assert!(outcome.stdout.ends_with(row), "{outcome:?}");
}

#[test]
fn a_table_in_a_pipe_has_every_row() {
    let expected = "\
┌──────────────────────┬────────┐
│ minute               │  total │
│ timestamp            │ double │
├──────────────────────┼────────┤
│ 2026-01-01T00:00:00Z │    3.5 │
│ 2026-01-01T00:01:00Z │      4 │
│ 2026-01-01T00:05:00Z │      8 │
└──────────────────────┴────────┘
";
    assert_eq!(
        readings().run(&over_t(PER_MINUTE, &["--format", "table"])).succeeds().stdout,
        expected
    );
    let long = Dir::new().run(&["generate", "sensors", "--rows", "10001", "--format", "table"]);
    assert_eq!(long.succeeds().stdout.lines().count(), 10_001 + 5);
}

#[test]
fn a_row_that_leaves_a_result_as_it_was_gives_no_change_in_any_format() {
    let sql = "SELECT key, max(n) AS most FROM t GROUP BY key, tumble_window(ts, interval 1 day)";
    for (format, header) in [("csv", 1), ("excel", 1), ("jsonl", 0)] {
        let dir = Dir::new();
        let mut running =
            dir.spawn(&["run", sql, "-t", "t=-", "--emit=changes", "--format", format]);
        running.send("ts,key,n\n2026-01-01T00:00:00Z,first,5\n");
        running.wait_for("first");
        running.send("2026-01-01T00:00:01Z,first,3\n2026-01-01T00:00:02Z,second,1\n");
        let changes = running.finish().succeeds().stdout;
        assert_eq!(changes.lines().count(), header + 2, "{changes}");
    }
}
