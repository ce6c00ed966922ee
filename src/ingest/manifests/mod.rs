//! Reads Kubernetes objects from the files, folders and archives that `fleetgraph import` is given.
//!
//! Formats are told by content, and only one object is in memory at a time, however long its list.

mod document;
mod fault;
mod head;
mod json;
mod limits;
mod meter;
mod mirrored;
mod objects;
#[cfg(test)]
mod tests;
mod text;
mod unpack;
mod yaml;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{fmt, thread};

use anyhow::{Context, Result};
use serde_json::Value;
use walkdir::WalkDir;

pub use mirrored::MirroredKinds;
use unpack::{Expansion, Layer};

/// The parsers recurse, and an unoptimised build needs this much for the deepest object that is allowed.
const STACK_BYTES: usize = 64 << 20;
/// A support bundle has thousands of logs, so only this many of the files without objects are named.
const EXAMPLES: usize = 10;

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

/// An archive counts as its members.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Files that held objects or an empty list.
    pub files: u64,
    /// Files in a folder or archive that held something else.
    pub passed_over: u64,
    /// The names of the first of those.
    pub passed_over_examples: Vec<String>,
    /// `FILE:LINE: REASON` for each broken file that names no mirrored kind.
    pub broken: Vec<String>,
    /// The same for each file with an object that lacks its kind or name, and is not of a mirrored kind.
    pub incomplete: Vec<String>,
    /// The `apiVersion` and item kind of each typed list that had no items, which says that there are none.
    pub empty_lists: Vec<(String, String)>,
}

impl Tally {
    fn pass_over(&mut self, file: &str) {
        self.passed_over += 1;
        if self.passed_over_examples.len() < EXAMPLES {
            self.passed_over_examples.push(file.into());
        }
    }
}

type Sink<'a> = dyn FnMut(Value, &Origin) -> Result<()> + Send + 'a;

struct Reader<'a, 's> {
    mirrored: &'a MirroredKinds,
    progress: &'a (dyn Fn(u64) + Sync),
    sink: &'a mut Sink<'s>,
    tally: Tally,
}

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
pub fn read(
    paths: &[PathBuf],
    mirrored: &MirroredKinds,
    progress: &(dyn Fn(u64) + Sync),
    sink: &mut Sink<'_>,
) -> Result<Tally> {
    // A mistyped last path should not cost the time that the others take.
    for path in paths.iter().filter(|path| !is_standard_input(path)) {
        fs::metadata(path).with_context(|| cannot_read(path))?;
    }
    let mut reader = Reader { mirrored, progress, sink, tally: Tally::default() };
    thread::scope(|scope| {
        let read_all = || paths.iter().try_for_each(|path| reader.read_path(path));
        let reading = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, read_all)?;
        reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    Ok(reader.tally)
}

impl Reader<'_, '_> {
    fn read_path(&mut self, path: &Path) -> Result<()> {
        if is_standard_input(path) {
            return self.read_stream(io::stdin().lock(), "(standard input)", Reached::Named).map(drop);
        }
        if !path.is_dir() {
            return self.read_file(path, Reached::Named);
        }
        for entry in entries(path) {
            let entry = entry.with_context(|| cannot_read(path))?;
            if entry.is_file() {
                self.read_file(&entry, Reached::Found)?;
            } else {
                self.tally.pass_over(&entry.to_string_lossy());
            }
        }
        Ok(())
    }

    fn read_file(&mut self, path: &Path, reached: Reached) -> Result<()> {
        let file = File::open(path).with_context(|| cannot_read(path))?;
        let bytes_read = self.read_stream(file, &path.to_string_lossy(), reached)?;
        // A file that is passed over is not read to its end.
        (self.progress)(file_length(path).unwrap_or(0).saturating_sub(bytes_read));
        Ok(())
    }

    /// Returns how many bytes it has read.
    fn read_stream(&mut self, input: impl Read, file: &str, reached: Reached) -> Result<u64> {
        let expansion = Expansion::default();
        let mut input = Counted { input, progress: self.progress, expansion: &expansion };
        self.unpack(&mut input, Layer { file, reached, depth: 0, expansion: &expansion })?;
        Ok(expansion.packed.get())
    }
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

struct Counted<'a, R> {
    input: R,
    progress: &'a (dyn Fn(u64) + Sync),
    expansion: &'a Expansion,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        (self.progress)(count as u64);
        self.expansion.packed.update(|packed| packed + count as u64);
        Ok(count)
    }
}
