//! What a checkpoint holds of the driver, whether it belongs to this run, and when one is due.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::flow::Standing;
use super::intake::Position;
use super::query::wall_clock;
use super::setup::{Bound, Memory};
use super::{Control, Query, Stats};
use crate::checkpoint::{Directory, Frames, Manifest, Saver, refusal};
use crate::data::{Nanos, Pack};
use crate::dataflow::{JournalEntry, Results};
use crate::error::{Error, Result};
use crate::sink::Sink;
use crate::source::Bookmark;

/// A manifest's `run`. Its shape, and that of all in it, is a promise to later releases.
#[derive(Serialize, Deserialize)]
struct Run {
    /// What must be the same for the run to be resumed, each by its name in a message.
    identity: Identity,
    now: Nanos,
    /// What brokers know the run by.
    name: String,
    progress: Option<Progress>,
    is_finished: bool,
}

type Identity = BTreeMap<String, String>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Progress {
    pub intake: Position,
    pub stages: Vec<Standing>,
    pub stats: Stats,
    pub output_bytes: u64,
    pub rejects_bytes: u64,
}

/// What a run begins with.
pub struct Start {
    pub now: Nanos,
    pub name: Option<String>,
    pub progress: Option<Progress>,
}

pub struct Saving {
    run: Run,
    frames: Option<Frames>,
    saver: Saver,
    every: Duration,
    /// When the next checkpoint is due, if anything has happened since the last.
    due: Option<Instant>,
    last: Option<Instant>,
    /// The bookmark of a checkpoint that is being written.
    under_way: Option<Bookmark>,
}

impl Saving {
    /// Takes the query's checkpoint directory, if it has one. A finished run has no start.
    pub fn open(
        query: &Query,
        memory: Memory,
        sink: &dyn Sink,
        control: &Control,
    ) -> Result<(Option<Self>, Option<Start>)> {
        let Some(path) = &query.options.checkpoint else {
            return Ok((None, Some(Start { now: wall_clock(), name: None, progress: None })));
        };
        let mut directory = Directory::lock(path)?;
        let mut manifest = directory.latest(|message| control.notice(message))?.unwrap_or_default();
        let identity = identity_of_query(query, sink);
        let saved = serde_json::from_value::<Option<Run>>(manifest.run.take());
        let saved = saved.map_err(|cause| refusal(format!("{}: {cause}", path.display())))?;
        // A run that failed before its first row, for a mistake in the query say, binds no other.
        let mut run =
            match saved.filter(|run| run.progress.is_some() || run.agrees(&identity).is_ok()) {
                Some(run) => run.agrees(&identity).map(|()| run)?,
                None => {
                    let run = Run::new(identity.clone())?;
                    directory.commit(&Manifest { run: run.to_json(), logs: vec![] }, &[])?;
                    run
                }
            };
        run.identity.extend(identity);
        if run.is_finished {
            // It may have been killed before it could remove its older checkpoints.
            directory.commit(&Manifest { run: run.to_json(), logs: vec![] }, &[])?;
            let path = path.display();
            control.notice(&format!("the run in {path} has finished, so there is nothing to do"));
            return Ok((None, None));
        }
        let start =
            Start { now: run.now, name: Some(run.name.clone()), progress: run.progress.take() };
        if let Some(progress) = &start.progress {
            let (path, rows) = (path.display(), progress.stats.read);
            control.notice(&format!("resuming from {path}, where {rows} rows had been read"));
        }
        let saving = Self {
            run,
            frames: Some(directory.frames(&manifest)),
            saver: Saver::start(directory, memory.journal)?,
            every: query.options.checkpoint_every,
            due: Some(Instant::now()),
            last: None,
            under_way: None,
        };
        Ok((Some(saving), Some(start)))
    }

    /// Checks that the plan is the one that was saved.
    pub fn begin(&mut self, bound: &Bound) -> Result<()> {
        self.run.agrees(&identity_of_plan(bound))?;
        self.run.identity.extend(identity_of_plan(bound));
        Ok(())
    }

    /// Starts again from the first row, with wider types.
    pub fn rewind(&mut self, bound: &Bound) {
        self.run.identity.extend(identity_of_plan(bound));
        self.saver.forget();
    }

    /// The saved state, unless it has been taken.
    pub fn take_frames(&mut self) -> Option<Frames> {
        self.frames.take()
    }

    pub fn record(&self, stage: usize, worker: usize, entry: JournalEntry) {
        self.saver.record(Some(stage), worker, entry);
    }

    /// Records results that the driver holds until history ends.
    pub fn record_held(&self, results: &Results) {
        self.saver.record(None, 0, JournalEntry::Pieces(results.packed()));
    }

    /// Takes note that there is something new to save, at once if it is `urgent`.
    pub fn touch(&mut self, urgent: bool) {
        let regular = self.last.filter(|_| !urgent).map(|last| last.checked_add(self.every));
        let due = regular.unwrap_or_else(|| Some(Instant::now()));
        self.due = self.due.into_iter().chain(due).min();
    }

    /// How long it is until a checkpoint is due.
    pub fn patience(&self) -> Option<Duration> {
        let due = self.due.filter(|_| self.under_way.is_none());
        due.map(|due| due.saturating_duration_since(Instant::now()))
    }

    /// Has the checkpoint stored once the workers' `seals` journals have been sealed.
    pub fn save(&mut self, progress: Progress, seals: usize) {
        self.under_way = Some(progress.intake.bookmark.clone());
        (self.due, self.last) = (None, Some(Instant::now()));
        self.run.progress = Some(progress);
        self.saver.expect(self.run.to_json(), seals + 1);
        self.saver.record(None, 0, JournalEntry::Seal);
    }

    /// Has a last checkpoint stored, which holds no state.
    pub fn finish(&mut self, progress: Progress) {
        self.run.is_finished = true;
        self.saver.forget();
        self.save(progress, 0);
    }

    pub fn is_under_way(&self) -> bool {
        self.under_way.is_some()
    }

    /// Gives word of each checkpoint that is stored.
    pub fn outcomes(&self) -> &Receiver<Result<()>> {
        &self.saver.stored
    }

    /// Takes word from [`Self::outcomes`], and gives the bookmark that is now safe.
    pub fn stored(&mut self) -> Option<Bookmark> {
        self.under_way.take()
    }
}

impl Run {
    fn new(identity: Identity) -> Result<Self> {
        let random =
            getrandom::u64().map_err(|cause| refusal(format!("no random name: {cause}")))?;
        let name = format!("{random:016x}");
        Ok(Self { identity, now: wall_clock(), name, progress: None, is_finished: false })
    }

    fn agrees(&self, identity: &Identity) -> Result<(), Error> {
        let differs = |(name, own): &(&String, &String)| {
            self.identity.get(*name).is_some_and(|saved| saved != *own)
        };
        identity.iter().find(differs).map_or(Ok(()), |(name, _)| {
            Err(refusal(format!("{name} has changed since the checkpoint"))
                .with_help("change it back, or start again with another checkpoint directory"))
        })
    }

    fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(self).expect("a run has only text and numbers for keys")
    }
}

/// The text is stored as a hash, since it may hold a password.
fn identity_of_query(query: &Query, sink: &dyn Sink) -> Identity {
    let (options, format) = (&query.options, sink.line_format());
    // Resuming cuts these files back, which must not happen to any others.
    let name = |path: Option<&Path>| {
        path.and_then(Path::file_name).unwrap_or_default().display().to_string()
    };
    let lateness = options.lateness.map(|lateness| lateness.as_nanos().to_string());
    let rejects = options.rejects.as_deref().map(|path| ("--rejects".to_owned(), name(Some(path))));
    let mut all = identity([
        ("the query", hash(query.sql.trim().as_bytes())),
        ("a --param", hash(serde_json::json!(options.params).to_string().as_bytes())),
        ("-o", name(sink.path())),
        ("--timezone", options.timezone.to_string()),
        ("--lateness", lateness.unwrap_or_default()),
        ("the output's format", serde_json::json!(format).as_str().unwrap_or("rows").to_owned()),
    ]);
    all.extend(rejects);
    all
}

fn identity_of_plan(bound: &Bound) -> Identity {
    let mut columns: Vec<_> =
        bound.plan.scan.iter().map(|field| format!("{} {}", field.name, field.ty)).collect();
    columns.sort();
    let mut joined = vec![];
    bound.answers.lookups.iter().for_each(|rows| rows.packed().store(&mut joined));
    identity([
        ("the schema", columns.join(", ")),
        ("a joined table", hash(&joined)),
        ("--emit", if bound.shape.changes { "changes" } else { "final" }.to_owned()),
        ("the kind of input", if bound.live { "live" } else { "history" }.to_owned()),
    ])
}

fn identity<const N: usize>(entries: [(&str, String); N]) -> Identity {
    entries.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn hash(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3_128(bytes))
}
