//! Why reading a file stopped. No fault quotes the file, which may hold secrets.

use std::fmt::Display;
use std::io;

use anyhow::anyhow;

pub enum Fault {
    /// Not YAML or JSON, not an object that can be imported, or past a limit.
    Malformed { line: u64, reason: String },
    /// The bytes could not be read or decompressed.
    Unreadable { line: u64, cause: io::Error },
    /// No fault of the file: the sink or a temporary file failed.
    Aborted(anyhow::Error),
}

impl Fault {
    pub fn malformed(line: u64, reason: impl Display) -> Self {
        Self::Malformed { line, reason: reason.to_string() }
    }

    pub fn of_temporary_file(cause: impl Into<anyhow::Error>) -> Self {
        Self::Aborted(
            cause.into().context("cannot use a temporary file; set TMPDIR to a folder with room for the input"),
        )
    }

    pub fn in_file(self, file: &str) -> anyhow::Error {
        match self {
            Self::Malformed { line, reason } => anyhow!("{file}:{line}: {reason}"),
            Self::Unreadable { line, cause } => {
                anyhow!("{file}:{line}: cannot read further ({cause}); if it is cut short or damaged, copy it again")
            }
            Self::Aborted(error) => error,
        }
    }
}
