//! Where a sink's bytes go: a file, or any writer.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::Delivery;
use super::durable::DurableFile;
use super::growing::GrowingFile;
use crate::error::{Error, ErrorKind, Result};

const BUFFER_BYTES: usize = 64 << 10;

/// A buffered destination. A write is never split, so one of whole rows leaves whole rows.
/// What is still buffered when it is dropped is discarded.
pub struct Target<'a> {
    path: Option<PathBuf>,
    outlet: Outlet<'a>,
    buffer: Vec<u8>,
    /// How many bytes the destination holds, with the buffer's.
    len: u64,
}

enum Outlet<'a> {
    Closed,
    /// A pipe or device, or the caller's own writer.
    Stream(Box<dyn Write + 'a>),
    File(File),
    Durable(DurableFile),
    /// A file that takes the name `of` once it is complete, and is otherwise removed.
    Draft {
        file: GrowingFile,
        name: TempPath,
        of: PathBuf,
    },
}

impl<'a> Target<'a> {
    pub fn file(path: PathBuf) -> Self {
        Self { path: Some(path), outlet: Outlet::Closed, buffer: Vec::new(), len: 0 }
    }

    pub fn writer(writer: impl Write + 'a) -> Self {
        Self { path: None, outlet: Outlet::Stream(Box::new(writer)), buffer: Vec::new(), len: 0 }
    }

    /// Whether `path` could be written. It leaves no trace.
    pub fn check(path: &Path) -> Result<()> {
        let attempt = || match regular_file(path)? {
            Some(new) if !new.exists() => {
                tempfile::tempfile_in(new.parent().unwrap_or(&new)).map(drop)
            }
            // Opening a pipe would wait for its reader, and closing it would send that away.
            None if !path.is_dir() => Ok(()),
            _ => OpenOptions::new().write(true).open(path).map(drop),
        };
        // Only the kind, because the rest would name the trial file.
        attempt().map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => {
                unwritable(path, &io::Error::other("there is no such folder"))
            }
            kind => unwritable(path, &kind.into()),
        })
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn open(&mut self, delivery: Delivery) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let failed = |cause| self.error(&cause);
        let Some(real) = regular_file(path).map_err(failed)? else {
            let stream = OpenOptions::new().append(true).open(path).map_err(failed)?;
            self.outlet = Outlet::Stream(Box::new(stream));
            return Ok(());
        };
        self.outlet = match delivery {
            Delivery::Whole => draft(real).map_err(failed)?,
            Delivery::Streamed => Outlet::File(File::create(real).map_err(failed)?),
            Delivery::Resumed(len) => {
                if fs::metadata(&real).map_or(0, |found| found.len()) < len {
                    let path = path.display();
                    let message = format!("{path} has lost results since the checkpoint");
                    return Err(Error::new(ErrorKind::Checkpoint, message)
                        .with_help("restore the file, or remove the checkpoint to start again"));
                }
                let file = DurableFile::cut_back(&real, len).map_err(failed)?;
                self.len = len;
                Outlet::Durable(file)
            }
        };
        Ok(())
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.len += bytes.len() as u64;
        if self.buffer.len() + bytes.len() <= BUFFER_BYTES {
            self.buffer.extend_from_slice(bytes);
            return Ok(());
        }
        self.flush()?;
        self.outlet.write_now(bytes).map_err(|cause| self.error(&cause))
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        let written = self.outlet.write_now(&self.buffer);
        self.buffer.clear();
        written.map_err(|cause| self.error(&cause))
    }

    /// Makes all that was written durable, and says how many bytes that is.
    pub fn sync(&mut self) -> Result<u64> {
        self.flush()?;
        if let Outlet::Durable(file) = &mut self.outlet {
            file.sync().map_err(|cause| self.error(&cause))?;
        }
        Ok(self.len)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.flush()?;
        match std::mem::replace(&mut self.outlet, Outlet::Closed) {
            Outlet::Draft { name, of, .. } => name.persist(of).map_err(|no| self.error(&no.error)),
            _ => Ok(()),
        }
    }

    fn error(&self, cause: &io::Error) -> Error {
        match &self.path {
            _ if cause.kind() == io::ErrorKind::BrokenPipe => {
                Error::new(ErrorKind::OutputClosed, "the reader of the results has gone")
            }
            Some(path) => unwritable(path, cause),
            None => Error::io("cannot write the results", cause),
        }
    }
}

impl Outlet<'_> {
    fn write_now(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Closed => Err(io::Error::other("it is not open")),
            Self::Stream(stream) => stream.write_all(bytes).and_then(|()| stream.flush()),
            Self::File(file) => file.write_all(bytes),
            Self::Draft { file, .. } => file.write_all(bytes),
            Self::Durable(file) => file.write_all(bytes),
        }
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::io(format_args!("cannot write {}", path.display()), cause)
}

/// The regular file, present or not, that `path` leads to through symbolic links. `None` for a
/// pipe, a device or an inherited descriptor, none of which may be replaced.
fn regular_file(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => return Ok(None),
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
        _ => {}
    }
    let mut path = std::path::absolute(path)?;
    while !path.starts_with("/dev/fd") && !path.starts_with("/proc") {
        let Ok(link) = fs::read_link(&path) else { return Ok(Some(path)) };
        path.pop();
        path.push(link);
    }
    Ok(None)
}

/// A hidden file beside `path`, with the permissions that `path` has or would be given.
fn draft<'a>(path: PathBuf) -> io::Result<Outlet<'a>> {
    // Renaming would get round a write protection, so it is tried first.
    let earlier = match OpenOptions::new().write(true).open(&path) {
        Ok(file) => Some(file.metadata()?.permissions()),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        Err(cause) => return Err(cause),
    };
    let folder = path.parent().unwrap_or(&path);
    let mut names = tempfile::Builder::new();
    let draft = names.prefix(".transom-").make_in(folder, |name| File::create_new(name))?;
    let (file, name) = draft.into_parts();
    if let Some(permissions) = earlier {
        file.set_permissions(permissions)?;
    }
    Ok(Outlet::Draft { file: GrowingFile::new(file, 0), name, of: path })
}
