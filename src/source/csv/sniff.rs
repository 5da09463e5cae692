//! Settles a file's dialect from its first rows.

use std::collections::HashSet;

use super::heading::{Heading, Line};
use super::{Dialect, Syntax, weblog};
use crate::data::parse;
use crate::error::{Error, Result};
use crate::source::ReadOptions;
use crate::source::cell::Kind;
use crate::source::limits::{COLUMNS, COMMENTS};
use crate::source::lines;

const DELIMITERS: [u8; 4] = *b",;\t|";

/// The dialect of `text`, and where its first row of data starts. `None` if there is no row of
/// data yet to tell by or, in a `complete` text, not even a header.
pub fn sniff(
    text: &[u8],
    complete: bool,
    options: &ReadOptions,
) -> Result<Option<(Dialect, usize)>> {
    let is_left_to_us = options.delimiter.is_none() && options.header.is_none();
    if let Some(log) = weblog::dialect(text).filter(|log| is_left_to_us && log.width() <= COLUMNS) {
        return Ok(Some((log, 0)));
    }
    let first_end = lines::end(text, 0);
    let (stated, skipped) = match text[..first_end].trim_ascii_start() {
        [b's', b'e', b'p', b'=', mark] | [b'"', b's', b'e', b'p', b'=', mark, b'"'] => {
            let Some(next) = lines::after(text, first_end, complete) else { return Ok(None) };
            (Some(*mark), next)
        }
        _ => (None, 0),
    };
    let bare_cr = matches!(text[first_end..], [b'\r', next, ..] if next != b'\n' && next != b'\r');
    let text = &text[skipped..];
    let read = |delimiter| {
        let read = |padded| {
            let syntax = Syntax { delimiter, padded, bare_cr, is_web_log: false };
            Heading::read(text, complete, syntax, options.header, options.skip.is_none())
        };
        let heading = read(delimiter == b' ');
        if !heading.syntax.padded && is_padded(&heading) { read(true) } else { heading }
    };
    let heading = match options.delimiter.or(stated) {
        Some(delimiter) => read(delimiter),
        None => choose(text, read),
    };
    if heading.lines.iter().any(|line| line.width() > COLUMNS) {
        return Err(Error::data(format!("a row has more than the limit of {COLUMNS} columns")));
    }
    if heading.rows().next().is_none() && heading.lines.len() > COMMENTS {
        let message = format!("it starts with more than the limit of {COMMENTS} comment lines");
        return Err(Error::data(message).with_help("leave them out with --skip"));
    }
    if heading.rows().next().is_none() && !(complete && heading.header.is_some()) {
        return Ok(None);
    }
    let start = match heading.header {
        Some(_) => heading.lines[heading.body - 1].next,
        None => heading.lines[heading.body].start,
    };
    Ok(Some((dialect(&heading)?, skipped + start)))
}

fn choose<'a>(text: &[u8], read: impl Fn(u8) -> Heading<'a>) -> Heading<'a> {
    let (present, absent): (Vec<u8>, Vec<u8>) =
        DELIMITERS.iter().partition(|delimiter| memchr::memchr(**delimiter, text).is_some());
    // Of equals the last wins, so the comma goes last.
    let best = present.into_iter().rev().map(&read).max_by_key(Heading::merit);
    let is_table = |heading: &Heading| {
        let (fitting, ragged) = heading.fit();
        let is_split = heading.width > 1 || heading.lines.iter().take(1).any(|l| l.width() > 1);
        let is_sure = heading.titles() == 0 || (heading.header.is_some() && fitting >= ragged);
        is_split && is_sure
    };
    let best = match best {
        Some(best) if is_table(&best) => return best,
        other => other,
    };
    let spaced = read(b' ');
    // A semicolon would speak for a decimal comma.
    let Some(single) =
        absent.iter().min_by_key(|delimiter| **delimiter == b';').map(|delimiter| read(*delimiter))
    else {
        return best.unwrap_or(spaced);
    };
    let is_one_value = single.rows().all(|line| line.values() == 1);
    let is_spaced = spaced.width > 1
        && spaced.header.is_some()
        && spaced.titles() == 0
        && spaced.fit().1 == 0
        && spaced.rows().all(|line| line.values() > 0);
    match best {
        _ if is_spaced && !is_one_value => spaced,
        Some(best) if !is_one_value && best.width > 1 && best.fit().0 > best.fit().1 => best,
        // A comma that separates nothing may be a decimal mark, or part of a text.
        _ => single,
    }
}

/// Whether a space follows every separator of the table's first rows, or they are aligned.
fn is_padded(heading: &Heading) -> bool {
    let is_padded = |line: &Line| {
        let has_space = |raw: &[u8]| raw.is_empty() || raw.starts_with(b" ") || raw.ends_with(b" ");
        let later = || line.cells[1..].iter().filter(|cell| !cell.raw.starts_with(b"\""));
        later().all(|cell| has_space(cell.raw)) && later().any(|cell| !cell.raw.is_empty())
    };
    let header = heading.header.map(|index| &heading.lines[index]);
    let header_leads = |line: &Line| line.cells[1..].iter().any(|cell| cell.raw.starts_with(b" "));
    match header {
        Some(header) if is_padded(header) && header_leads(header) => true,
        // A number has no use for a space, where a text may.
        _ => {
            heading.rows().next().is_some()
                && heading.rows().all(|line| {
                    is_padded(line) && line.cells[1..].iter().any(|cell| cell.kind.is_value())
                })
        }
    }
}

fn dialect(heading: &Heading) -> Result<Dialect> {
    let header = heading.header.map(|index| &heading.lines[index]);
    let usual = || heading.rows().filter(|line| line.width() == heading.width);
    let labels = header.is_some_and(|header| has_labels(heading, header));
    let used = usual().map(Line::used).max().unwrap_or(0);
    let count = match header {
        Some(header) if labels => header.width(),
        Some(header) => header.used().max(used.min(header.width())).max(1),
        None => heading.width,
    };
    let written = header.map_or(&[][..], |header| &header.cells[..count]);
    let mut names = Vec::with_capacity(count);
    for (index, cell) in written.iter().enumerate() {
        let name =
            str::from_utf8(&cell.value).ok().filter(|name| !name.contains(['\0', '\u{fffd}']));
        let name = name.ok_or_else(|| {
            Error::data("the header has bytes that are not text in the encoding used").with_help(
                "name the input's encoding, as in --encoding windows-1252 or --encoding utf-16le",
            )
        })?;
        let is_comment = index == 0 && name.len() > 1 && header.is_some_and(|line| line.is_marked);
        names.push(name[usize::from(is_comment)..].trim().to_owned());
    }
    names.resize(count, String::new());
    let all_quoted = |line: &Line| line.values() > 0 && line.cells.iter().all(|cell| cell.quoted);
    Ok(Dialect {
        syntax: heading.syntax,
        names: distinct(names),
        has_header: header.is_some(),
        repeated: header.filter(|_| usual().any(|line| line.values() > 0)).map_or_else(
            String::new,
            |line| {
                let cells: Vec<_> = line.cells.iter().map(|cell| cell.raw).collect();
                String::from_utf8_lossy(&cells.join(&heading.syntax.delimiter)).into_owned()
            },
        ),
        labels,
        spare: heading.width.saturating_sub(count + usize::from(labels)),
        comments: heading.lines[..heading.body].iter().any(|line| line.is_marked),
        quotes_all: heading.width > 1 && usual().next().is_some_and(all_quoted),
    })
}

/// Whether rows have one cell more than the header because the first is a label. Mere extra
/// cells must not shift the columns, so the labels have to look like R's.
fn has_labels(heading: &Heading, header: &Line) -> bool {
    let rows = || heading.rows().filter(|line| line.width() == heading.width);
    let labels = || rows().map(|line| &line.cells[0]);
    let mut seen = HashSet::new();
    if heading.width != header.width() + 1
        || !rows().any(|line| line.used() == heading.width)
        || heading.rows().any(|line| line.width() == header.width())
        || !labels().all(|label| label.kind != Kind::Empty && seen.insert(&label.value))
    {
        return false;
    }
    let counts_up = labels().zip(1..).all(|(label, row)| parse::integer(&label.value) == Some(row));
    let is_worded = labels().all(|label| label.kind == Kind::Text);
    header.cells.iter().chain(labels()).all(|cell| cell.quoted)
        || (counts_up && rows().count() > 1)
        || (is_worded && heading.syntax.delimiter != b',' && rows().count() > 1)
}

/// Names a column with no name by its place, and numbers the repeats of a name.
fn distinct(mut names: Vec<String>) -> Vec<String> {
    let written: HashSet<String> = names.iter().cloned().collect();
    let mut taken = HashSet::new();
    let mut repeats = std::collections::HashMap::new();
    for (index, name) in names.iter_mut().enumerate() {
        let is_made = name.is_empty();
        let stem = if is_made { format!("column{}", index + 1) } else { name.clone() };
        name.clone_from(&stem);
        while taken.contains(name) || ((is_made || *name != stem) && written.contains(name)) {
            let repeat = repeats.entry(stem.clone()).or_insert(1);
            *repeat += 1;
            *name = format!("{stem}_{repeat}");
        }
        taken.insert(name.clone());
    }
    names
}
