//! A file that checkpoints count on.
//!
//! The run stands still while it syncs the file, so a thread syncs it beforehand, as it grows.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom};
use std::path::Path;
use std::thread::{self, JoinHandle};

use super::growing::GrowingFile;

/// So much is left for the sync that the run waits for.
const UNSYNCED_BYTES: usize = 4 << 20;

pub struct DurableFile {
    growing: GrowingFile,
    unsynced: usize,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl DurableFile {
    /// Opens the file to go on after its first `len` bytes.
    pub fn cut_back(path: &Path, len: u64) -> io::Result<Self> {
        let mut file = OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
        file.set_len(len)?;
        file.seek(SeekFrom::Start(len))?;
        // Its name must outlast a power cut too.
        if let Some(folder) = path.parent().filter(|_| cfg!(unix)) {
            File::open(folder)?.sync_all()?;
        }
        Ok(Self { growing: GrowingFile::new(file, len), unsynced: 0, syncing: None })
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.growing.write_all(bytes)?;
        self.unsynced += bytes.len();
        if self.unsynced > UNSYNCED_BYTES
            && self.syncing.as_ref().is_none_or(JoinHandle::is_finished)
        {
            self.await_thread()?;
            let file = self.growing.file().try_clone()?;
            self.syncing = Some(thread::Builder::new().spawn(move || file.sync_data())?);
            self.unsynced = 0;
        }
        Ok(())
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.await_thread()?;
        self.unsynced = 0;
        self.growing.file().sync_data()
    }

    /// A failed write is reported to one sync only, so the thread's outcome counts.
    fn await_thread(&mut self) -> io::Result<()> {
        let outcome = self.syncing.take().map_or(Ok(Ok(())), JoinHandle::join);
        outcome.unwrap_or_else(|_| Err(io::Error::other("the thread that syncs it has failed")))
    }
}

impl Drop for DurableFile {
    fn drop(&mut self) {
        // No checkpoint counts on what has not been through `sync`.
        let _ = self.await_thread();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_goes_on_from_the_cut_while_a_thread_syncs() {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        std::fs::write(&path, "kept, and lost").unwrap();
        let (mut file, lot) = (DurableFile::cut_back(&path, 4).unwrap(), vec![7; UNSYNCED_BYTES]);
        (0..3).for_each(|_| file.write_all(&lot).unwrap());
        assert!(file.syncing.is_some());
        file.sync().unwrap();
        assert!(std::fs::read(&path).unwrap() == [&b"kept"[..], &lot.repeat(3)].concat());
    }
}
