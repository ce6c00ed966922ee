//! Reads Kubernetes objects from the files, folders and archives that `fleetgraph import` is given.
//!
//! Formats are told by content, and only one object is in memory at a time, however long its list.

mod fault;
mod json;
mod limits;
mod objects;
mod scalar;
mod sniff;
#[cfg(test)]
mod tests;
mod unpack;
mod yaml;

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use walkdir::WalkDir;

use unpack::Unpacker;

/// Where an object starts. A member of an archive is named like `dump.tar.gz/agents.yaml`.
#[derive(Clone, Debug)]
pub struct Origin {
    pub file: String,
    pub line: u64,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// Each file counts once, on one side. An archive counts as its members.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Files that held objects or an empty list.
    pub files: u64,
    /// Files in a folder or archive that held something else.
    pub passed_over: u64,
    /// The `apiVersion` and item kind of each typed list that had no items, which says that there are none.
    pub empty_lists: Vec<(String, String)>,
}

type Sink<'a> = dyn FnMut(Value, &Origin) -> Result<()> + 'a;

/// How a file came to be read, which decides whether it may hold something other than objects.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reached {
    Named,
    Found,
}

/// The sum of what [`read`] will report as progress, or `None` where that is unknown, as for a pipe.
pub fn total_bytes(paths: &[PathBuf]) -> Option<u64> {
    let mut total = 0;
    for path in paths {
        if is_standard_input(path) {
            return None;
        } else if path.is_dir() {
            for entry in entries(path) {
                total += file_length(&entry.ok()?).unwrap_or(0);
            }
        } else {
            total += file_length(path)?;
        }
    }
    Some(total)
}

/// Hands each object to `sink`, in the order of the input, with `apiVersion`, `kind` and `metadata.name` as strings.
///
/// `progress` is told how many more bytes were read from disk. An error of `sink` is returned as it is.
pub fn read(paths: &[PathBuf], progress: &(dyn Fn(u64) + Sync), sink: &mut Sink<'_>) -> Result<Tally> {
    // A mistyped last path should not cost the time that the others take.
    for path in paths.iter().filter(|path| !is_standard_input(path)) {
        fs::metadata(path).with_context(|| cannot_read(path))?;
    }
    let mut unpacker = Unpacker { sink, tally: Tally::default() };
    for path in paths {
        if is_standard_input(path) {
            let mut input = Metered { inner: io::stdin().lock(), progress };
            unpacker.read(&mut input, "(standard input)", Reached::Named, 0)?;
        } else if path.is_dir() {
            for entry in entries(path) {
                let entry = entry.with_context(|| cannot_read(path))?;
                if entry.is_file() {
                    read_file(&entry, Reached::Found, progress, &mut unpacker)?;
                } else {
                    unpacker.tally.passed_over += 1;
                }
            }
        } else {
            read_file(path, Reached::Named, progress, &mut unpacker)?;
        }
    }
    Ok(unpacker.tally)
}

fn read_file(path: &Path, reached: Reached, progress: &dyn Fn(u64), unpacker: &mut Unpacker<'_, '_>) -> Result<()> {
    let file = File::open(path).with_context(|| cannot_read(path))?;
    let unread = Cell::new(file_length(path).unwrap_or(0));
    let count = |bytes| {
        unread.set(unread.get().saturating_sub(bytes));
        progress(bytes);
    };
    unpacker.read(&mut Metered { inner: file, progress: &count }, &path.to_string_lossy(), reached, 0)?;
    // A file that is passed over is not read to its end.
    progress(unread.get());
    Ok(())
}

/// Everything under `folder` that is not a folder, sorted. A folder that several links lead to is entered once.
fn entries(folder: &Path) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> {
    let mut entered = HashSet::new();
    WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(move |entry| {
            !entry.file_type().is_dir() || entry.path().canonicalize().map_or(true, |real| entered.insert(real))
        })
        .filter_map(|entry| match entry {
            Ok(entry) if entry.file_type().is_dir() => None,
            Ok(entry) => Some(Ok(entry.into_path())),
            Err(error) if error.loop_ancestor().is_some() => None,
            Err(error) => match error.path() {
                Some(link) if link.is_symlink() && !link.exists() => Some(Ok(link.to_owned())),
                _ => Some(Err(error)),
            },
        })
}

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

fn file_length(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len())
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

struct Metered<'a, R> {
    inner: R,
    progress: &'a dyn Fn(u64),
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        (self.progress)(count as u64);
        Ok(count)
    }
}
