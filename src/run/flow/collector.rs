//! Puts the workers' final results in one order, and applies OFFSET and LIMIT.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::data::{Backlog, Part};
use crate::dataflow::Results;
use crate::error::Result;
use crate::sink::Output;
use crate::window::STEP_SIZE;

/// Which of the results that are held nothing can come before.
pub enum Release {
    None,
    /// Those that sort before these bytes.
    Before(Vec<u8>),
    All,
}

/// How many results are still to be left out, and then to be given.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Quota {
    pub offset: u64,
    pub limit: Option<u64>,
}

pub struct Collector {
    backlog: Backlog<Results>,
    /// So many results in a row from one run are given as they stand, with no copy.
    least_lead: usize,
    pub release: Release,
    pub quota: Quota,
}

impl Collector {
    pub fn new(quota: Quota, memory: usize) -> Self {
        Self {
            backlog: Backlog::new((), memory),
            least_lead: STEP_SIZE,
            release: Release::None,
            quota,
        }
    }

    pub fn push(&mut self, results: Arc<Results>) -> Result<()> {
        self.least_lead = match results.output {
            Output::Lines(_) => 256,
            // Whoever takes batches has a cost for each.
            Output::Rows(_) => STEP_SIZE / 4,
        };
        self.backlog.push(results)
    }

    /// Whether it has given all that LIMIT allows.
    pub fn is_full(&self) -> bool {
        self.quota.limit == Some(0)
    }

    /// Whether it has more to give now.
    pub fn is_ready(&self) -> bool {
        !self.is_full()
            && self.backlog.first().is_some_and(|first| match &self.release {
                Release::None => false,
                Release::Before(bound) => first <= bound,
                Release::All => true,
            })
    }

    /// About a step's worth of results, if it is ready.
    pub fn take(&mut self) -> Result<Option<Output>> {
        while self.is_ready() {
            let bound = if let Release::Before(bound) = &self.release { Some(bound) } else { None };
            let output = match self.backlog.take_lead(bound, self.least_lead)? {
                Some(Part { run, items }) => run.output.slice(items),
                None => {
                    let parts = self.backlog.take(bound, STEP_SIZE)?;
                    Results::pick(&parts, &Results::merged_order(&parts))?
                }
            };
            let wanted = self.quota.spend(output.len());
            if !wanted.is_empty() {
                return Ok(Some(output.slice(wanted)));
            }
        }
        Ok(None)
    }

    /// What it holds, in memory and on disk.
    pub fn bytes(&self) -> usize {
        self.backlog.total_bytes()
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.backlog.written
    }
}

impl Quota {
    /// Which of the next `count` results are given.
    fn spend(&mut self, count: usize) -> Range<usize> {
        let start = self.offset.min(count as u64);
        let given = self.limit.unwrap_or(u64::MAX).min(count as u64 - start);
        self.offset -= start;
        self.limit = self.limit.map(|limit| limit - given);
        start as usize..(start + given) as usize
    }
}
