//! Ends a run once the reader of standard output has gone, even if it has nothing to write.

use std::io::{self, PipeReader};
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use transom::{Control, Error, ErrorKind, Result};

use super::{console, signals};

/// Does `work`, which is the run that `control` belongs to.
pub fn while_present<T>(control: &Control, work: impl FnOnce() -> Result<T>) -> Result<T> {
    // The run stands still while a pipe is full, so it should hold a whole batch of results.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdout(), 1 << 20);
    let (ended, working) = io::pipe().map_err(|cause| Error::io("cannot make a pipe", &cause))?;
    let outcome = std::thread::scope(|scope| {
        let _working = working;
        scope.spawn(|| leaves_before(&ended).then(|| control.stop()));
        work()
    });
    outcome.map_err(|error| match error.kind() {
        ErrorKind::Interrupted if signals::received().is_none() && leaves_before(&ended) => {
            console::reader_gone()
        }
        _ => error,
    })
}

/// Waits until the reader has gone or `ended` is closed, and tells whether the reader has.
fn leaves_before(ended: &PipeReader) -> bool {
    let stdout = io::stdout();
    let mut both =
        [stdout.as_fd(), ended.as_fd()].map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::HUP));
    retry_on_intr(|| poll(&mut both, None)).is_ok()
        && both[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}
