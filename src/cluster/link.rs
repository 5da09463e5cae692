//! The connection to one peer, from its handshake to its end.
//!
//! Only the reading side judges the peer. A failed write just ends the writing, since the reader
//! will meet the same fault, and may first find the peer's own account of it.

use std::io::{self, ErrorKind as IoKind};
use std::net::Shutdown;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, select};

use super::failure;
use super::handshake::Session;
use super::record::{Kind, RecordReader, RecordWriter, Socket, malformed};
use crate::error::{Error, ErrorKind, Result};
use crate::stop::Stop;

const BEAT_EVERY: Duration = Duration::from_secs(1);
/// A peer that is silent for this long is lost.
const MAX_SILENCE: Duration = Duration::from_secs(15);
/// Keeps an error within one record.
const MAX_REASON_CHARS: usize = 4096;

/// The last thing that a process says.
pub enum Farewell {
    Goodbye,
    Abort(Error),
}

pub struct Link {
    /// The peer, as messages name it.
    name: String,
    socket: Socket,
    /// `None` after the farewell or a failed write.
    writer: Mutex<Option<RecordWriter>>,
    bytes_sent: AtomicU64,
    farewells: Sender<Farewell>,
    failures: Sender<Error>,
    /// Timely has nothing more to send.
    drained: Stop,
    /// The farewell is sent, or never will be.
    parted: Stop,
    cut: Stop,
}

/// The reading side of a link.
pub struct LinkReader {
    pub link: Arc<Link>,
    records: RecordReader,
}

impl Link {
    /// Starts the heartbeat, on a thread of its own so that busy workers cannot delay it.
    pub fn start(
        name: String,
        session: Session,
        failures: Sender<Error>,
    ) -> io::Result<LinkReader> {
        session.socket.0.set_read_timeout(Some(MAX_SILENCE))?;
        session.socket.0.set_write_timeout(Some(MAX_SILENCE))?;
        let (farewells, farewell) = crossbeam_channel::bounded(1);
        let link = Arc::new(Self {
            name,
            socket: session.socket,
            writer: Mutex::new(Some(session.writer)),
            bytes_sent: AtomicU64::new(0),
            farewells,
            failures,
            drained: Stop::default(),
            parted: Stop::default(),
            cut: Stop::default(),
        });
        let beating = link.clone();
        thread::Builder::new().name("heartbeat".into()).spawn(move || beating.beat(&farewell))?;
        Ok(LinkReader { link, records: session.reader })
    }

    fn beat(&self, farewell: &Receiver<Farewell>) {
        loop {
            select! {
                recv(farewell) -> farewell => break farewell.into_iter().for_each(|it| self.say(it)),
                recv(self.cut.channel()) -> _ => break,
                default(BEAT_EVERY) => self.signal(Kind::Beat),
            }
        }
        self.parted.request();
    }

    fn say(&self, farewell: Farewell) {
        let (kind, body) = match farewell {
            Farewell::Goodbye => (Kind::Goodbye, Vec::new()),
            Farewell::Abort(error) => (Kind::Abort, encode_reason(&error)),
        };
        let writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(mut writer) = writer {
            let _ = writer.write(kind, &body).and_then(|_| writer.flush());
        }
    }

    /// Sends a record with no body, at once.
    pub fn signal(&self, kind: Kind) {
        self.write(|writer| writer.write(kind, &[]));
        self.flush();
    }

    /// Buffers the first of `bytes`, and says how many.
    pub fn send(&self, bytes: &[u8]) -> usize {
        let mut taken = bytes.len();
        self.write(|writer| {
            taken = taken.min(writer.capacity());
            writer.write(Kind::Data, &bytes[..taken])
        });
        taken
    }

    pub fn flush(&self) {
        self.write(|writer| writer.flush().map(|()| 0));
    }

    fn write(&self, action: impl FnOnce(&mut RecordWriter) -> io::Result<usize>) {
        let mut writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        match writer.as_mut().map(action) {
            Some(Ok(bytes)) => drop(self.bytes_sent.fetch_add(bytes as u64, Ordering::Relaxed)),
            Some(Err(_)) => {
                let _ = self.socket.0.shutdown(Shutdown::Write);
                *writer = None;
            }
            None => {}
        }
    }

    pub fn bytes_sent(&self) -> u64 {
        self.bytes_sent.load(Ordering::Relaxed)
    }

    /// Has the farewell sent in the background, since a lost peer blocks the writer.
    pub fn part(&self, farewell: Farewell) {
        let _ = self.farewells.try_send(farewell);
    }

    pub fn mark_drained(&self) {
        self.drained.request();
    }

    pub fn await_drained(&self) {
        select! {
            recv(self.drained.channel()) -> _ => {}
            recv(self.cut.channel()) -> _ => {}
        }
    }

    pub fn await_parted(&self) {
        let _ = self.parted.channel().recv();
    }

    pub fn await_cut(&self, deadline: Instant) {
        let _ = self.cut.channel().recv_deadline(deadline);
    }

    /// Ends the connection, and wakes whatever waits on it.
    pub fn cut(&self) {
        self.cut.request();
        let _ = self.socket.0.shutdown(Shutdown::Both);
    }

    /// Reports `error`, unless it only follows from this end's cutting the link.
    pub fn fail(&self, error: Error) {
        if !self.cut.is_requested() {
            let _ = self.failures.send(error);
        }
        self.cut();
    }

    /// What a failure to read says about the peer.
    pub fn blame(&self, cause: &io::Error) -> Error {
        let name = &self.name;
        failure(match cause.kind() {
            IoKind::WouldBlock | IoKind::TimedOut => {
                format!("lost {name}: it has been silent for {} s", MAX_SILENCE.as_secs())
            }
            IoKind::UnexpectedEof => format!("lost {name}: its connection closed"),
            IoKind::InvalidData => format!("{name} sent {cause}"),
            _ => format!("lost {name}: {cause}"),
        })
    }
}

impl LinkReader {
    /// As [`RecordReader::read`], but heartbeats are passed over and an abort is an error.
    pub fn read(&mut self, buffer: &mut Vec<u8>, at: usize) -> Result<(Kind, usize)> {
        loop {
            match self.records.read(buffer, at).map_err(|cause| self.link.blame(&cause))? {
                (Kind::Beat, _) => {}
                (Kind::Abort, length) => {
                    let reason = postcard::from_bytes::<Error>(&buffer[at..at + length]);
                    let reason = reason.map_err(|_| self.out_of_turn())?;
                    return Err(reason.within(format_args!("{} stopped", self.link.name)));
                }
                record => return Ok(record),
            }
        }
    }

    /// Waits for a record of this kind, which must be the next.
    pub fn expect(&mut self, kind: Kind) -> Result<()> {
        let (next, _) = self.read(&mut Vec::new(), 0)?;
        if next == kind { Ok(()) } else { Err(self.out_of_turn()) }
    }

    pub fn out_of_turn(&self) -> Error {
        self.link.blame(&malformed("a record out of turn"))
    }
}

fn encode_reason(error: &Error) -> Vec<u8> {
    // To its peers, which got no signal, an interrupted process is a lost one.
    let kind = match error.kind() {
        ErrorKind::Interrupted => ErrorKind::Cluster,
        kind => kind,
    };
    let shorten = |text: &str| text.chars().take(MAX_REASON_CHARS).collect::<String>();
    let mut reason = Error::new(kind, shorten(error.message()));
    if let Some(help) = error.help() {
        reason = reason.with_help(shorten(help));
    }
    postcard::to_vec(&reason).unwrap_or_default()
}
