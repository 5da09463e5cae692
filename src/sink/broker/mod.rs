//! Publishing results to a broker: one JSON message each, in order, at least once.

#[cfg(feature = "kafka")]
mod kafka;
mod mqtt;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Delivery, LineFormat, Lines, Output, Shape, Sink};
use crate::error::{Error, ErrorKind, Result};
use crate::source::broker::{Address, Direction, Outage, Protocol};
use crate::stop::Stop;

/// How long a run that was told to stop still waits for a broker that takes nothing.
const PATIENCE: Duration = Duration::from_secs(5);

/// A sink for the topic at `url`. It connects when it is opened.
pub fn open(url: &str) -> Result<Box<dyn Sink + Send>> {
    let address = Address::new(url, &BTreeMap::new(), Direction::Sink)?;
    let (stop, notice) = (Stop::default(), Arc::new(|_: &str| ()));
    Ok(Box::new(BrokerSink { address, stop, notice, publisher: None }))
}

/// A connected broker. Through an outage its methods wait.
trait Publisher: Send {
    /// Sends each line without its line end, soon.
    fn publish(&mut self, lines: Lines) -> Result<()>;

    /// Waits until the broker has acknowledged everything.
    fn settle(&mut self) -> Result<()>;
}

type Notice = Arc<dyn Fn(&str) + Send + Sync>;

struct BrokerSink {
    address: Address,
    stop: Stop,
    notice: Notice,
    publisher: Option<Box<dyn Publisher>>,
}

impl Sink for BrokerSink {
    fn line_format(&self) -> Option<LineFormat> {
        Some(LineFormat::Jsonl)
    }

    fn attend(&mut self, stop: &Stop, notice: Notice) {
        (self.stop, self.notice) = (stop.clone(), notice);
    }

    fn open(&mut self, _shape: &Shape, _delivery: Delivery) -> Result<()> {
        let vigil = Vigil {
            broker: self.address.name.clone(),
            outage: Mutex::new(Outage::new(&self.address.name)),
            notice: self.notice.clone(),
            stop: self.stop.clone(),
            stalled_since: Mutex::default(),
        };
        self.publisher = Some(match self.address.protocol {
            Protocol::Mqtt => Box::new(mqtt::MqttPublisher::connect(&self.address, vigil)?),
            #[cfg(feature = "kafka")]
            Protocol::Kafka => Box::new(kafka::KafkaPublisher::connect(&self.address, vigil)?),
        });
        Ok(())
    }

    fn write(&mut self, output: Output) -> Result<()> {
        match (&mut self.publisher, output) {
            (Some(publisher), Output::Lines(lines)) => publisher.publish(lines),
            _ => Err(Error::usage("a broker takes lines, once it is open")),
        }
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn sync(&mut self) -> Result<u64> {
        self.finish().map(|()| 0)
    }

    fn finish(&mut self) -> Result<()> {
        self.publisher.as_mut().map_or(Ok(()), |publisher| publisher.settle())
    }
}

/// Keeps the user told during an outage, and knows when to give up.
struct Vigil {
    broker: String,
    outage: Mutex<Outage>,
    notice: Notice,
    stop: Stop,
    /// When a wait first went on after the stop, unless the broker has answered since.
    stalled_since: Mutex<Option<Instant>>,
}

impl Vigil {
    fn failed(&self, cause: &str) {
        let notice = self.outage.lock().unwrap_or_else(PoisonError::into_inner).begin(cause);
        notice.inspect(|notice| (self.notice)(notice));
    }

    fn succeeded(&self) {
        self.stalled_since.lock().unwrap_or_else(PoisonError::into_inner).take();
        let notice = self.outage.lock().unwrap_or_else(PoisonError::into_inner).end();
        notice.inspect(|notice| (self.notice)(notice));
    }

    /// Called while waiting for the broker. It fails once the wait should end.
    fn check(&self) -> Result<()> {
        let mut since = self.stalled_since.lock().unwrap_or_else(PoisonError::into_inner);
        if self.stop.is_requested() && since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            return Err(self.failure("it did not come back before the run was stopped"));
        }
        Ok(())
    }

    fn failure(&self, cause: &str) -> Error {
        Error::new(ErrorKind::Io, format!("cannot publish to {}: {cause}", self.broker))
    }
}

fn payload(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").unwrap_or(line)
}
