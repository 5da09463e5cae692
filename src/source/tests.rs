//! Whole tables, read as the driver reads them.

use std::fs;
use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, TimestampSecondArray};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use super::columnar::Pushed;
use super::{Bookmark, Event, Opening, ReadOptions, Source, Table, Verdict};
use crate::data::{Field, Type, Value};
use crate::error::Result;

pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A file, and how to open it.
fn stored(contents: &[u8]) -> (TempDir, Opening) {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("t");
    fs::write(&path, contents).unwrap();
    let sources = vec![Source::Files(path.to_str().unwrap().to_owned())];
    (dir, Opening { sources, chunk_bytes: 1 << 20, ..Opening::default() })
}

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text).unwrap();
    packer.finish().unwrap()
}

#[derive(Debug, Default, PartialEq)]
struct Contents {
    rows: Vec<Vec<Value>>,
    /// The line and text of each row, good or bad.
    places: Vec<(String, String)>,
}

/// Reads all columns as `ty`, or as their own types. Also gives a bookmark after each chunk,
/// with the number of rows before it.
fn read(opening: Opening, ty: Option<Type>) -> Result<(Contents, Vec<(Bookmark, usize)>)> {
    let mut table = Table::open(opening)?;
    'again: loop {
        let columns = table.schema().columns.into_iter().filter(|column| !column.hidden);
        let scan: Vec<_> =
            columns.map(|c| Field::new(c.name, ty.unwrap_or(c.typing.plain()))).collect();
        let (mut decoder, mut input) = (table.decoder(&scan)?, table.read()?);
        let (mut contents, mut bookmarks) = (Contents::default(), Vec::new());
        while let Ok(event) = input.events().recv() {
            let mut chunk = match event {
                Event::Chunk(_, chunk) => chunk,
                Event::Failed(error) => return Err(error),
                _ => continue,
            };
            let (decoded, origin) = loop {
                let decoded = decoder.decode(&chunk)?;
                match input.accept(&chunk, &decoded.extent)? {
                    Verdict::Accepted(origin) => break (decoded, origin),
                    Verdict::Again(exact) => chunk = exact,
                }
            };
            if let Some(widening) = &decoded.widening {
                table.widen(widening)?;
                continue 'again;
            }
            let batch = &decoded.batch;
            let row = |row| batch.columns.iter().map(|column| Value::of(column, row)).collect();
            contents.rows.extend((0..batch.rows).map(row));
            let mut texts = decoded.locator.rows(&(0..batch.rows as u32).collect::<Vec<_>>());
            texts.extend(decoded.bad_rows.into_iter().map(|bad| bad.row));
            texts.sort_by_key(|row| row.line);
            let line = |row| origin.place(row).rsplit(' ').next().unwrap().to_owned();
            contents.places.extend(texts.iter().map(|row| (line(row), row.text.clone())));
            bookmarks.push((input.bookmark(), contents.rows.len()));
        }
        return Ok((contents, bookmarks));
    }
}

fn reference(text: &[u8]) -> Vec<Vec<String>> {
    use csv_core::ReadFieldResult::{End, Field};
    let (mut reader, mut rest) = (csv_core::Reader::new(), text);
    let (mut rows, mut cell, mut length) = (vec![Vec::new()], vec![0; text.len() + 1], 0);
    loop {
        let (result, read, written) = reader.read_field(rest, &mut cell[length..]);
        (rest, length) = (&rest[read..], length + written);
        if let Field { record_end } = result {
            let value = String::from_utf8(cell[..std::mem::take(&mut length)].to_vec()).unwrap();
            rows.last_mut().unwrap().push(value);
            rows.extend(record_end.then(Vec::new));
        } else if result == End {
            return rows[1..rows.len() - 1].to_vec();
        }
    }
}

/// A header and rows of three cells, with quotes, separators and line ends in them.
fn csv() -> impl Strategy<Value = String> {
    let cell = r#"|[a-cé]{1,5}|[a-c][a-c "]{1,40}|"([a-c,\n\r ]|""){0,12}""#;
    let row = ("[a-c]|\"[a-c]\n\"", cell, cell, "\n|\n|\r\n|\n\n");
    let rows =
        prop::collection::vec(row.prop_map(|(a, b, c, end)| format!("{a},{b},{c}{end}")), 0..30);
    (rows, any::<bool>()).prop_map(|(rows, is_ended)| {
        let text = format!("x,y,z\n{}", rows.concat());
        if is_ended { text } else { text.trim_end_matches(['\r', '\n']).to_owned() }
    })
}

fn as_csv(opening: Opening, chunk_bytes: usize) -> Opening {
    let options = ReadOptions { delimiter: Some(b','), skip: Some(0), ..ReadOptions::default() };
    Opening { options, chunk_bytes, ..opening }
}

/// Files of each format, damaged in a few places.
fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let whole = prop::sample::select(vec![
        "ts,name,value\n2026-03-01T10:00:00.5Z,\"a,\"\"b\"\"\n\",1.5\n2026-03-02 10:00:00,é,NA\n2026-03-03,c,3\n",
        "\u{feff}Titel\r\n\r\n# note\r\nZeit;Wert;\r\n13.03.2026 10:00;1.200,5;\r\n;;\r\n14.03.2026 10:00;4;\r\n",
        "\"a\" \"b\"\n\"1\" 1772359200.25 TRUE\n\"2\" 1772359201 FALSE\n",
        "{\"ts\":\"1 Mar 2026\",\"t\":{\"s\":\"\\u00e9\"},\"v\":[1,{}]}\n{\"ts\":null,\"t\":{\"s\":\"b\"},\"v\":-1e9}\n",
    ]);
    let byte = prop_oneof![4 => prop::sample::select(b"\",;\t \r\n#{}[]:\\.-09".to_vec()), 1 => any::<u8>()];
    let edits = prop::collection::vec(
        (any::<prop::sample::Index>(), 0..4usize, prop::option::of(byte)),
        0..8,
    );
    (whole, edits).prop_map(|(whole, edits)| {
        let mut bytes = whole.as_bytes().to_vec();
        for (at, length, byte) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + length), byte);
        }
        bytes
    })
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn csv_is_read_as_csv_core_reads_it(text in csv(), chunk_bytes in 1..200usize, is_packed: bool) {
        let (_dir, opening) = stored(&if is_packed { gzip(text.as_bytes()) } else { text.clone().into() });
        let (contents, _) = read(as_csv(opening, chunk_bytes), Some(Type::String)).unwrap();
        let cell = |value| if let Value::String(text) = value { text } else { String::new() };
        let rows: Vec<Vec<_>> = contents.rows.into_iter().map(|row| row.into_iter().map(cell).collect()).collect();
        prop_assert_eq!(rows, reference(text.as_bytes()));
    }

    #[test]
    fn a_bookmark_leads_to_exactly_the_rest(
        text in csv(),
        (before, after) in (1..200usize, 1..200usize),
        is_packed: bool,
        which: prop::sample::Index,
    ) {
        let (dir, opening) = stored(&if is_packed { gzip(text.as_bytes()) } else { text.into() });
        let opening = Opening { durable_name: Some("run".to_owned()), ..opening };
        let (all, bookmarks) = read(as_csv(opening.clone(), before), Some(Type::String)).unwrap();
        let (bookmark, rows) = which.get(&bookmarks);
        // With another time on it, the file is checked by its contents.
        let file = fs::File::options().write(true).open(dir.path().join("t")).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        let resume = serde_json::from_str(&serde_json::to_string(bookmark).unwrap()).unwrap();
        let (rest, _) = read(as_csv(Opening { resume, ..opening }, after), Some(Type::String)).unwrap();
        prop_assert_eq!((&rest.rows[..], &rest.places[..]), (&all.rows[*rows..], &all.places[*rows..]));
    }

    #[test]
    fn damaged_text_gives_one_answer_however_it_is_cut(bytes in damaged(), chunk_bytes in 1..60usize) {
        let answer = |bytes: &[u8], chunk_bytes| {
            let (_dir, opening) = stored(bytes);
            read(Opening { chunk_bytes, ..opening }, None).map(|(contents, _)| format!("{contents:?}")).ok()
        };
        let whole = answer(&bytes, 1 << 20);
        prop_assert_eq!(&answer(&bytes, chunk_bytes), &whole);
        prop_assert_eq!(&answer(&gzip(&bytes), chunk_bytes), &whole);
    }
}

#[test]
fn a_file_with_other_contents_is_not_resumed() {
    let (dir, opening) = stored(b"a\n1\n2\n");
    let opening = Opening { durable_name: Some("run".to_owned()), ..opening };
    let resume = read(opening.clone(), None).unwrap().1.pop().map(|(bookmark, _)| bookmark);
    let mut file = fs::File::create(dir.path().join("t")).unwrap();
    file.write_all(b"a\n1\n3\n").and_then(|()| file.set_modified(std::time::UNIX_EPOCH)).unwrap();
    let error = read(Opening { resume, ..opening }, None).unwrap_err();
    assert!(error.message().contains("has other contents"), "{error}");
}

#[test]
fn a_pushed_batch_survives_the_trip_to_another_process() {
    let times: ArrayRef = Arc::new(TimestampSecondArray::from(vec![Some(1), None]));
    let batch = RecordBatch::try_from_iter([("ts", times)]).unwrap();
    let sent = postcard::to_vec(&Pushed(batch.clone())).unwrap();
    assert_eq!(postcard::from_bytes::<Pushed>(&sent).unwrap().0, batch);
}
