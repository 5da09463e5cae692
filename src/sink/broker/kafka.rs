//! Publishing to Kafka. librdkafka queues, retries and keeps the order.

use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseRecord, DeliveryResult, Producer, ProducerContext, ThreadedProducer};

use super::{Publisher, Vigil, payload};
use crate::error::{Error, Result};
use crate::sink::Lines;
use crate::source::broker::Address;
use crate::source::broker::kafka::{Trouble, config, misconfigured, partitions};

/// Kafka keeps order only within a partition, and a change means nothing out of its order.
const PARTITION: i32 = 0;
const LOOK_EVERY: Duration = Duration::from_millis(2);

pub struct KafkaPublisher {
    producer: ThreadedProducer<Witness>,
    topic: String,
}

struct Witness {
    vigil: Vigil,
    trouble: Trouble,
    /// Set once the broker has been reached: a failure before that is an error, not an outage.
    started: OnceLock<()>,
    /// The first message that the broker would not take.
    refusal: OnceLock<Error>,
}

impl ClientContext for Witness {
    fn error(&self, error: KafkaError, reason: &str) {
        if self.trouble.record(&error, reason) && self.started.get().is_some() {
            self.vigil.failed(&self.trouble.latest().unwrap_or_default());
        }
    }
}

impl ProducerContext for Witness {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        match result {
            Ok(_) => self.vigil.succeeded(),
            Err((error, _)) => drop(self.refusal.set(self.vigil.failure(&error.to_string()))),
        }
    }
}

impl KafkaPublisher {
    pub fn connect(address: &Address, vigil: Vigil) -> Result<Self> {
        let witness = Witness {
            vigil,
            trouble: Trouble::default(),
            started: OnceLock::new(),
            refusal: OnceLock::new(),
        };
        let producer: ThreadedProducer<Witness> = config(address)?
            .set("enable.idempotence", "true")
            .set("message.timeout.ms", "0")
            .set("linger.ms", "1")
            .set("queue.buffering.max.kbytes", "65536")
            .create_with_context(witness)
            .map_err(|error| misconfigured(address, error))?;
        let witness = producer.context();
        partitions(producer.client(), address, &witness.vigil.stop, || witness.trouble.latest())?;
        witness.started.get_or_init(|| ());
        Ok(Self { producer, topic: address.topic.clone() })
    }

    fn check_refusal(&self) -> Result<()> {
        self.producer.context().refusal.get().cloned().map_or(Ok(()), Err)
    }

    fn pause(&self) -> Result<()> {
        thread::sleep(LOOK_EVERY);
        self.check_refusal().and_then(|()| self.producer.context().vigil.check())
    }
}

impl Publisher for KafkaPublisher {
    fn publish(&mut self, lines: Lines) -> Result<()> {
        for line in lines.iter() {
            let record =
                || BaseRecord::<(), _>::to(&self.topic).partition(PARTITION).payload(payload(line));
            while let Err((error, _)) = self.producer.send(record()) {
                if error.rdkafka_error_code() != Some(RDKafkaErrorCode::QueueFull) {
                    return Err(self.producer.context().vigil.failure(&error.to_string()));
                }
                self.pause()?;
            }
        }
        self.check_refusal()
    }

    fn settle(&mut self) -> Result<()> {
        while self.producer.in_flight_count() > 0 {
            self.pause()?;
        }
        self.check_refusal()
    }
}
