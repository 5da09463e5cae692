//! Publishing to MQTT at QoS 1, from a thread of its own.
//!
//! Lines go in groups, and a group is sent again whole if the connection breaks before all of it is
//! acknowledged. So nothing depends on what the broker remembers.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, select};
use rumqttc::{Event, MqttOptions, Packet, PublishOptions};

use super::{Publisher, Vigil, payload};
use crate::error::{Error, Result};
use crate::sink::Lines;
use crate::source::broker::mqtt::{self, RETRY_EVERY, Session};
use crate::source::broker::{Address, is_stopped_within, unreachable};
use crate::stop::Stop;

/// Messages in a group. Brokers limit how many may be unacknowledged.
const GROUP: usize = 100;
/// Batches of results that may wait for the broker before the query waits too.
const MAX_QUEUED: usize = 64;
const MAX_SILENCE: Duration = Duration::from_secs(10);
const KEEP_ALIVE_SECONDS: u16 = 60;
/// A connection with nothing to publish is closed in good order before it would need a ping.
const MAX_IDLE: Duration = Duration::from_secs(KEEP_ALIVE_SECONDS as u64 - 10);

pub struct MqttPublisher {
    batches: Sender<Lines>,
    /// One for each batch that the broker has acknowledged.
    receipts: Receiver<()>,
    unsettled: usize,
    vigil: Arc<Vigil>,
    dropped: Stop,
}

impl MqttPublisher {
    pub fn connect(address: &Address, vigil: Vigil) -> Result<Self> {
        if !rumqttc::valid_topic(&address.topic) {
            return Err(Error::usage(format!("cannot publish to the wildcard {}", address.topic)));
        }
        let mut options = mqtt::options(address, None)?;
        options.set_keep_alive(KEEP_ALIVE_SECONDS);
        let (vigil, dropped) = (Arc::new(vigil), Stop::default());
        let courier = Courier {
            options,
            topic: address.topic.clone(),
            vigil: vigil.clone(),
            dropped: dropped.clone(),
        };
        let (batches, queue) = crossbeam_channel::unbounded();
        let (done, receipts) = crossbeam_channel::unbounded();
        let (started, start) = crossbeam_channel::bounded(1);
        let thread = thread::Builder::new().name("mqtt".into()).spawn(move || {
            let session = Session::connect(&courier.options);
            let _ = started.send(session.as_ref().err().cloned());
            courier.run(session.ok(), &queue, &done);
        });
        thread.map_err(|cause| Error::io("cannot start a thread", &cause))?;
        if let Ok(Some(cause)) = start.recv() {
            return Err(unreachable(&address.name, cause));
        }
        Ok(Self { batches, receipts, unsettled: 0, vigil, dropped })
    }

    fn await_receipts(&mut self, max_unsettled: usize) -> Result<()> {
        while self.unsettled > max_unsettled {
            select! {
                recv(self.receipts) -> receipt => {
                    receipt.map_err(|_| self.vigil.failure("the publisher has ended"))?;
                    self.unsettled -= 1;
                }
                default(RETRY_EVERY) => self.vigil.check()?,
            }
        }
        Ok(())
    }
}

impl Publisher for MqttPublisher {
    fn publish(&mut self, lines: Lines) -> Result<()> {
        // If the thread has gone, the wait for its receipt says so.
        let _ = self.batches.send(lines);
        self.unsettled += 1;
        self.await_receipts(MAX_QUEUED)
    }

    fn settle(&mut self) -> Result<()> {
        self.await_receipts(0)
    }
}

impl Drop for MqttPublisher {
    fn drop(&mut self) {
        self.dropped.request();
    }
}

struct Courier {
    options: MqttOptions,
    topic: String,
    vigil: Arc<Vigil>,
    dropped: Stop,
}

impl Courier {
    fn run(&self, mut session: Option<Session>, queue: &Receiver<Lines>, done: &Sender<()>) {
        loop {
            let Ok(lines) = queue.recv_timeout(MAX_IDLE).or_else(|_| {
                session.take().into_iter().for_each(Session::disconnect);
                queue.recv()
            }) else {
                return;
            };
            for group in lines.iter().collect::<Vec<_>>().chunks(GROUP) {
                session = self.deliver(session, group);
                if self.dropped.is_requested() {
                    return;
                }
            }
            let _ = done.send(());
        }
    }

    /// Tries until it works, or until the sink is dropped. Returns the session that it worked on.
    fn deliver(&self, mut session: Option<Session>, group: &[&[u8]]) -> Option<Session> {
        loop {
            let session = session.take().map_or_else(|| Session::connect(&self.options), Ok);
            match session.and_then(|session| self.send(session, group)) {
                Ok(session) => {
                    self.vigil.succeeded();
                    return Some(session);
                }
                Err(cause) => self.vigil.failed(&cause),
            }
            if is_stopped_within(&self.dropped, RETRY_EVERY) {
                return None;
            }
        }
    }

    fn send(&self, mut session: Session, group: &[&[u8]]) -> Result<Session, String> {
        for line in group {
            let sent = session.client.try_publish(
                &self.topic,
                payload(line),
                PublishOptions::at_least_once(),
            );
            sent.map_err(|cause| cause.to_string())?;
        }
        let mut unacknowledged = group.len();
        while unacknowledged > 0 {
            let event =
                session.connection.recv_timeout(MAX_SILENCE).map_err(|_| "it does not answer")?;
            if let Event::Incoming(Packet::PubAck(_)) = event.map_err(mqtt::explain)? {
                unacknowledged -= 1;
            }
        }
        Ok(session)
    }
}
