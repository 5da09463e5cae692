//! Moves results through the stages, and out.
//!
//! While input is live, every stage is swept whenever it has had rows or a later promise. At the
//! end, the stages are emptied one after the other, so which results are closed by the end of the
//! input does not depend on how they were batched.

mod changes;
mod collector;
mod depth;
mod stage;

use std::ops::Range;

pub use stage::Standing;

use super::outlet::Outlet;
use super::setup::Bound;
use crate::dataflow::{Crew, Recipe, Status};
use crate::error::Result;
use crate::sink::Output;
use crate::window::END;
use stage::Flow;

/// Which stages are swept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sweeping {
    /// None: history promises nothing until it ends.
    Off,
    /// The first, while history is read. Its results are held until the end.
    Early,
    /// All, for results that were given before the run was resumed.
    Muted,
    Live,
    /// The first that is not done.
    ToTheEnd,
}

pub struct Flows {
    pub stages: Vec<Flow>,
    pub sweeping: Sweeping,
    batches: usize,
}

impl Flows {
    pub fn new(bound: &Bound, memory: usize) -> Self {
        let memory = Recipe::share_of(memory, &bound.recipes);
        let flow = |(stage, recipe)| Flow::new(stage, recipe, bound.is_revising(), memory);
        let stages = bound.recipes.iter().enumerate().map(flow).collect();
        Self { stages, sweeping: Sweeping::Off, batches: 0 }
    }

    /// The index of the first stage that matters: none before a stage that is done does.
    fn first_open(&self) -> usize {
        self.stages.iter().rposition(Flow::is_done).map_or(0, |done| done + 1)
    }

    fn open(&self) -> &[Flow] {
        &self.stages[self.first_open()..]
    }

    pub fn wants_input(&self) -> bool {
        self.first_open() == 0
    }

    pub fn is_done(&self) -> bool {
        self.open().is_empty()
    }

    pub fn is_busy(&self) -> bool {
        // History's rows may pile up, as they would if nothing were cut early.
        self.sweeping != Sweeping::Early && self.open().iter().any(Flow::is_busy)
    }

    pub fn is_settled(&self) -> bool {
        self.stages[self.swept()].iter().all(Flow::is_settled)
    }

    fn swept(&self) -> Range<usize> {
        let first = self.first_open();
        let count = match self.sweeping {
            Sweeping::Off => 0,
            Sweeping::Early => usize::from(first == 0),
            Sweeping::ToTheEnd => 1,
            Sweeping::Muted | Sweeping::Live => self.stages.len(),
        };
        first..self.stages.len().min(first + count)
    }

    pub fn status(&self) -> Status {
        self.stages.iter().map(Flow::status).fold(Status::default(), Status::and)
    }

    /// Does what can be done now, and says whether that was anything.
    pub fn advance(&mut self, crew: &mut Crew, outlet: &mut Outlet) -> Result<bool> {
        let mut has_moved = false;
        for stage in self.swept() {
            let (flow, later) = self.stages[stage..].split_first_mut().expect("it is in range");
            if self.sweeping == Sweeping::ToTheEnd {
                flow.promise(END);
            }
            has_moved |= flow.land(self.sweeping, crew)?;
            if !later.iter().any(Flow::is_busy) {
                has_moved |= flow.sweep(self.sweeping, crew);
            }
            has_moved |= match later.first_mut() {
                Some(next) => pass_on(flow, next, &mut self.batches, crew)?,
                None => write_out(flow, outlet)?,
            };
        }
        Ok(has_moved)
    }
}

fn pass_on(flow: &mut Flow, next: &mut Flow, batches: &mut usize, crew: &mut Crew) -> Result<bool> {
    let mut has_moved = false;
    // A batch of changes is passed on whole, or a sweep would show half of it.
    while (has_moved && flow.is_revising() || !crew.is_congested())
        && let Some(Output::Rows(batch)) = flow.take()?
    {
        *batches += 1;
        next.feed(batch, *batches % crew.workers, crew);
        crew.count_batch();
        has_moved = true;
    }
    flow.take_outlook().into_iter().for_each(|outlook| next.expect(outlook));
    Ok(has_moved)
}

/// Writes one piece at a time, so that the driver can keep the workers busy in between.
fn write_out(flow: &mut Flow, outlet: &mut Outlet) -> Result<bool> {
    let Some(output) = flow.take()? else { return Ok(false) };
    outlet.write(output)?;
    if !flow.is_ready() {
        outlet.flush()?;
    }
    Ok(true)
}
