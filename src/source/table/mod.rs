//! A table: its sources, and what their first rows say about its columns.

mod describe;
mod survey;

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bookmark::{Bookmark, FileMark};
use super::chunk::{Chunk, Label, Origin, Role};
use super::decode::{Decoded, Decoder, Widening};
use super::feed::Subscription;
use super::format::Setting;
use super::input::{Input, Ledger, Verdict};
use super::limits::{CHUNK_BYTES, SAMPLE_BYTES};
use super::read::{
    Batches, Bundler, DataFile, Event, FIRST, Files, Follower, Messages, Pattern, Pipe, Reader,
    Subscribed,
};
use super::{Invitation, Opening, Source, broker};
use crate::data::{Batch, Field, Zone};
use crate::error::{Error, ErrorKind, Result};
use crate::stop::Stop;

/// A file that all processes of a cluster must see alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileInfo {
    pub path: PathBuf,
    pub bytes: u64,
}

pub struct Table {
    setting: Arc<Setting>,
    zone: Zone,
    chunk_bytes: usize,
    stop: Stop,
    files: Vec<DataFile>,
    supplies: Vec<Supply>,
    /// The first supply that is live. All that follow it are too.
    first_live: Option<usize>,
    followed: Option<Pattern>,
    broker: Option<Subscribed>,
    invitation: Option<Invitation>,
    /// The other processes that have taken it up.
    guests: Vec<usize>,
    /// The columns and format, and where reading starts.
    bookmark: Bookmark,
    /// The chunks that the columns were inferred from.
    sample: Vec<Chunk>,
    /// Declared columns that the sample does not have.
    absent: Vec<Field>,
}

/// One source, ready to be read.
enum Supply {
    /// Some of the table's files, which can be read any number of times.
    Files(Range<usize>),
    /// What can be read once. The sample took the first of its events.
    Once { taken: VecDeque<Event>, reader: Option<Box<dyn Reader>> },
}

impl Supply {
    fn once(reader: impl Reader + 'static, first: Option<Event>) -> Self {
        Self::Once { taken: first.into_iter().collect(), reader: Some(Box::new(reader)) }
    }
}

impl Table {
    /// Settles the schema. On live input it waits for the first row, and no longer.
    pub fn open(mut opening: Opening) -> Result<Self> {
        opening.apply_declaration()?;
        let mut table = Self {
            setting: Arc::new(Setting::new(&opening)?),
            zone: opening.zone.clone(),
            chunk_bytes: opening.chunk_bytes.clamp(1, CHUNK_BYTES),
            stop: opening.stop.clone(),
            files: Vec::new(),
            supplies: Vec::new(),
            first_live: opening.replay.then_some(0),
            followed: None,
            broker: None,
            invitation: None,
            guests: Vec::new(),
            bookmark: Bookmark { options: opening.options.clone(), ..Bookmark::default() },
            sample: Vec::new(),
            absent: Vec::new(),
        };
        for (index, source) in opening.sources.iter().enumerate() {
            let is_last = index + 1 == opening.sources.len();
            table.add(source, is_last, opening.follow && is_last)?;
        }
        let is_resumed = opening.resume.is_some();
        if let Some(saved) = opening.resume.take() {
            table.bookmark.resume(saved, &table.files, &table.setting)?;
        }
        table.connect(&opening)?;
        if is_resumed {
            table.recall(&opening)?
        } else {
            table.infer(&opening)?
        }
        Ok(table)
    }

    /// Takes on a source. One that is endless is left to [`Self::connect`].
    fn add(&mut self, source: &Source, is_last: bool, follow: bool) -> Result<()> {
        let index = self.supplies.len();
        let connected = Some(Event::Connected(FIRST));
        let pipe =
            |label, connected| Supply::once(Pipe::new(label, self.setting.clone()), connected);
        let (kind, supply) = match source {
            Source::Stdin => {
                ("standard input", Some(pipe(Label::stream(index, "standard input"), connected)))
            }
            Source::Pushed { batches, .. } => (
                "pushed batches",
                Some(Supply::once(Batches::new(index, batches.clone()), connected)),
            ),
            Source::Broker { url, .. } if is_last => (url.as_str(), None),
            Source::Broker { url, .. } => {
                return Err(Error::usage(format!("{url} never ends, so no source can follow it"))
                    .with_help("name it last among its table's sources"));
            }
            Source::Files(text) => {
                let pattern = Pattern::new(text);
                match &pattern.matches()?[..] {
                    [] if !(follow && pattern.is_glob) => return Err(pattern.missing()),
                    [(path, metadata)] if !metadata.is_file() => {
                        ("a pipe", Some(pipe(pattern.label(path, Role::Stream(index)), connected)))
                    }
                    _ if follow => {
                        self.followed = Some(pattern);
                        ("followed files", None)
                    }
                    found => {
                        let first = self.files.len();
                        for (path, metadata) in found {
                            let label = pattern.label(path, Role::File(self.files.len()));
                            let file = DataFile { label, size: metadata.len() };
                            self.bookmark.files.push(FileMark::new(&file, metadata));
                            self.files.push(file);
                        }
                        ("files", Some(Supply::Files(first..self.files.len())))
                    }
                }
            }
        };
        if !matches!(supply, Some(Supply::Files(_))) {
            self.first_live.get_or_insert(index);
        }
        self.bookmark.sources.push(kind.to_owned());
        self.supplies.extend(supply);
        Ok(())
    }

    /// Starts the last source if it is endless, now that it is known where to resume.
    fn connect(&mut self, opening: &Opening) -> Result<()> {
        let setting = self.setting.clone();
        if let Some(pattern) = self.followed.clone() {
            let follower = Follower::new(pattern, setting, &mut self.bookmark)?;
            self.supplies.push(Supply::once(follower, None));
        } else if let Some(Source::Broker { url, options }) = opening.sources.last() {
            let mark = &self.bookmark.broker;
            let subscribed = Subscribed::new(broker::connect(&Subscription {
                url,
                options,
                durable_name: opening.durable_name.as_deref(),
                resume: &mark.positions,
                memo: &mark.memo,
                stop: &opening.stop,
                run: opening.run.as_ref(),
                is_guest: false,
            })?);
            self.invitation = subscribed.feed.log().map(|log| Invitation {
                url: url.clone(),
                options: options.clone(),
                cluster_id: log.cluster_id(),
                chunk_bytes: self.chunk_bytes,
            });
            let index = self.supplies.len();
            let messages = Messages::new(index, subscribed.clone(), setting, mark.format.clone());
            self.supplies.push(Supply::once(messages, None));
            self.broker = Some(subscribed);
        }
        Ok(())
    }

    /// What other processes need to fetch some of its partitions, if it has such a broker.
    pub fn invitation(&self) -> Option<&Invitation> {
        self.invitation.as_ref()
    }

    /// Makes [`Self::read`] lease partitions to these processes, which have taken up the invitation.
    pub fn share_with(&mut self, guests: Vec<usize>) {
        self.guests = guests;
    }

    /// Whether any of its sources is live.
    pub fn is_live(&self) -> bool {
        self.first_live.is_some()
    }

    /// Whether it reads a followed file or a broker, which do not end by themselves.
    pub fn is_endless(&self) -> bool {
        self.followed.is_some() || self.broker.is_some()
    }

    /// Whether it is all files that can be read again, in the same order.
    pub fn is_repeatable(&self) -> bool {
        self.supplies.iter().all(|supply| matches!(supply, Supply::Files(_)))
    }

    /// The files that it reads, as far as they are known at the start.
    pub fn files(&self) -> Vec<FileInfo> {
        let followed = self.followed.iter().flat_map(|it| it.matches().unwrap_or_default());
        let fixed = self.files.iter().map(|file| (file.label.path.clone(), file.size));
        let all = fixed.chain(followed.map(|(path, metadata)| (path, metadata.len())));
        all.map(|(path, bytes)| FileInfo { path, bytes }).collect()
    }

    /// Starts reading. After [`Self::widen`] it is called again, and starts from the beginning.
    pub fn read(&mut self) -> Result<Input> {
        let notices = self.absent.iter().map(|field| {
            Event::Notice(format!("the declared column {} is not in the input", field.name))
        });
        let mut readers: Vec<Box<dyn Reader>> = vec![Box::new(notices.collect::<VecDeque<_>>())];
        for (index, supply) in self.supplies.iter_mut().enumerate() {
            let is_live = self.first_live.is_some_and(|first| first <= index);
            if self.first_live == Some(index) {
                readers.push(Box::new(VecDeque::from([Event::Live])));
            }
            match supply {
                Supply::Files(range) => {
                    let marks = &self.bookmark.files[range.clone()];
                    let files = self.files[range.clone()].iter().zip(marks);
                    let left = files.filter(|(_, mark)| !mark.is_finished);
                    let left = left.map(|(file, mark)| (file.clone(), mark.read));
                    let files = Files::new(left, self.setting.clone());
                    if is_live {
                        readers.push(Box::new(VecDeque::from([Event::Connected(FIRST)])));
                        readers.push(Box::new(files));
                    } else {
                        readers.push(Box::new(Bundler::new(files)));
                    }
                }
                Supply::Once { taken, reader } => {
                    readers.push(Box::new(std::mem::take(taken)));
                    reader.iter_mut().for_each(|reader| reader.share_with(&self.guests));
                    readers.extend(reader.take());
                }
            }
        }
        Input::start(
            readers,
            self.chunk_bytes,
            Ledger::new(self.bookmark.clone()),
            self.broker.clone(),
            &self.guests,
        )
    }

    /// Takes in what a chunk of history showed the sample to have missed.
    pub fn widen(&mut self, widening: &Widening) -> Result<()> {
        self.learn(widening.clone());
        self.settle();
        Ok(())
    }

    /// Makes the next [`Self::read`] start from the beginning, even in a resumed run.
    pub fn rewind(&mut self) {
        self.bookmark.rewind();
    }

    /// Decodes the table's files from their start, for as long as `take` asks for more.
    fn decode_files(
        &self,
        mut decoder: Decoder,
        mut take: impl FnMut(Decoded, &Origin) -> Result<bool>,
    ) -> Result<()> {
        let files = self.files.iter().map(|file| (file.clone(), None));
        let mut files = Files::new(files, self.setting.clone());
        let mut start = self.bookmark.clone();
        start.rewind();
        let mut ledger = Ledger::new(start);
        while let Some(Event::Chunk(_, mut chunk)) = files.next(SAMPLE_BYTES, &self.stop)? {
            let (decoded, origin) = loop {
                self.check_stop()?;
                let decoded = decoder.decode(&chunk)?;
                match ledger.accept(&chunk, &decoded.extent)? {
                    Verdict::Accepted(origin) => break (decoded, origin),
                    Verdict::Again(exact) => chunk = exact,
                }
            };
            if !take(decoded, &origin)? {
                break;
            }
        }
        Ok(())
    }

    fn check_stop(&self) -> Result<()> {
        let stopped = || Error::new(ErrorKind::Interrupted, "stopped before the first rows");
        (!self.stop.is_requested()).ok_or_else(stopped)
    }

    /// All rows of a table of history. If they widen its schema so that they no longer fit `scan`,
    /// that is an error, after which [`Self::schema`] has changed and the caller may bind again.
    pub fn read_all(&mut self, scan: &[Field]) -> Result<Batch> {
        if self.is_live() {
            return Err(Error::usage("a joined table must be files that are read to their end"));
        }
        loop {
            let mut batches = vec![Batch::empty(scan.iter().map(|field| field.ty))];
            let mut widening = None;
            self.decode_files(self.decoder(scan)?, |decoded, origin| {
                widening = decoded.widening;
                if let Some(bad) = decoded.bad_rows.first().filter(|_| widening.is_none()) {
                    return Err(bad.error.clone().within(origin.place(&bad.row)));
                }
                batches.push(decoded.batch);
                Ok(widening.is_none())
            })?;
            match widening {
                Some(widening) => self.widen(&widening)?,
                None => return Batch::concat(&batches),
            }
        }
    }
}
