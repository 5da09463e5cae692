//! How a process's memory is shared out.

use sysinfo::{
    MemoryRefreshKind, Pid, Process, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System,
};

use crate::run::Options;

/// What is kept back for the program itself, and for each worker's chunks and blocks.
const BASE: u64 = 16 << 20;
const EACH_WORKER: u64 = 30 << 20;
/// Below this, spilled runs would be too short to be worth a file.
const LEAST: u64 = 8 << 20;
/// What is taken to be available on a system that does not say.
const ASSUMED: u64 = 2 << 30;

/// Bytes that may be held before the rest goes to disk.
#[derive(Clone, Copy)]
pub struct Memory {
    /// For the rows and partials that wait for their windows.
    pub state: usize,
    /// For the results that wait for their turn.
    pub results: usize,
    /// For what waits to be written to a checkpoint.
    pub journal: usize,
}

impl Memory {
    pub fn of(options: &Options) -> Self {
        let limit = options.memory_limit.unwrap_or_else(|| {
            let on_this_machine = options.cluster.as_ref().filter(|own| own.listener.is_some());
            let processes = on_this_machine.map_or(1, |cluster| cluster.hosts.len() as u64);
            available().unwrap_or(ASSUMED) / 2 / processes
        });
        let reserved = BASE + EACH_WORKER * options.workers() as u64;
        let free = limit.saturating_sub(reserved).max(LEAST.min(limit));
        let free = usize::try_from(free).unwrap_or(usize::MAX);
        Self { state: free / 8 * 5, results: free / 4, journal: free / 8 }
    }
}

/// What the machine has free, within the limit of this process's container or service.
fn available() -> Option<u64> {
    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let mut system = System::new_with_specifics(wanted).ok()?;
    let own = Pid::from_u32(std::process::id());
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);
    let limits = system.process(own).and_then(Process::cgroup_limits);
    Some(system.available_memory().min(limits.map_or(u64::MAX, |limits| limits.total_memory)))
}
