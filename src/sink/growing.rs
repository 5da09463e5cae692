//! A file that is written to its end, with room reserved ahead.
//!
//! Otherwise ext4 accounts for each block as it is written, which takes as long as the copy.

use std::fs::File;
use std::io::{self, Write};

/// A file is given room once it is this long.
const LEAST_BYTES: u64 = 4 << 20;
const MOST_ROOM: u64 = 32 << 20;

/// The room does not count in the file's length, and what is left is given back on drop.
pub struct GrowingFile {
    file: File,
    len: u64,
    /// Where the room ends.
    reserved: u64,
}

impl GrowingFile {
    /// `file` stands at its end, after `len` bytes.
    pub fn new(file: File, len: u64) -> Self {
        Self { file, len, reserved: 0 }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        let end = self.len + bytes.len() as u64;
        if self.len >= LEAST_BYTES && end > self.reserved {
            self.reserved = end + MOST_ROOM.min(end / 4);
            let _ = reserve(&self.file, self.len, self.reserved - self.len);
        }
        self.len = end;
        self.file.write_all(bytes)
    }
}

impl Drop for GrowingFile {
    fn drop(&mut self) {
        if self.reserved > 0 {
            let _ = self.file.metadata().and_then(|found| self.file.set_len(found.len()));
        }
    }
}

/// Only on ext4: Btrfs, for one, would stop compressing the file.
#[cfg(target_os = "linux")]
fn reserve(file: &File, from: u64, bytes: u64) -> io::Result<()> {
    use rustix::fs::{FallocateFlags, FsWord, fallocate, fstatfs};
    const EXT4: FsWord = 0xEF53;
    if fstatfs(file)?.f_type == EXT4 {
        fallocate(file, FallocateFlags::KEEP_SIZE, from, bytes)?;
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn reserve(_: &File, _: u64, _: u64) -> io::Result<()> {
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn room_never_shows_in_the_length_and_is_given_back() {
        let file = tempfile::tempfile().unwrap();
        let mut growing = GrowingFile::new(file.try_clone().unwrap(), 0);
        for megabytes in 1..=14 {
            growing.write_all(&vec![b'x'; 1_000_000]).unwrap();
            assert_eq!(file.metadata().unwrap().len(), megabytes * 1_000_000);
        }
        drop(growing);
        let found = file.metadata().unwrap();
        assert_eq!(found.len(), 14_000_000);
        assert!(found.blocks() * 512 < 15_000_000, "{} blocks", found.blocks());
    }
}
