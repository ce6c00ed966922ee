//! Why reading a file stopped. No fault quotes the file, which may hold secrets.

use std::fmt::Display;
use std::io;

use anyhow::anyhow;

pub enum Fault {
    /// Not YAML or JSON, or past a limit. In a folder, this matters only if the file was meant as a manifest.
    Malformed { line: u64, reason: String },
    /// Well formed, but not an object that can be imported.
    Invalid { line: u64, reason: &'static str },
    /// The bytes could not be read or decompressed.
    Unreadable { line: u64, cause: io::Error },
    /// No fault of the file: the sink or the temporary file failed.
    Aborted(anyhow::Error),
}

impl Fault {
    pub fn malformed(line: u64, reason: impl Display) -> Self {
        Self::Malformed { line, reason: reason.to_string() }
    }

    /// Appending one `kubectl get -o yaml` to another does this, and the last key winning would lose objects.
    pub fn repeated_key(line: u64) -> Self {
        Self::malformed(line, "a top-level key is repeated; if another object starts here, put a `---` line before it")
    }

    pub fn in_file(self, file: &str) -> anyhow::Error {
        match self {
            Self::Malformed { line, reason } => anyhow!("{file}:{line}: {reason}"),
            Self::Invalid { line, reason } => anyhow!("{file}:{line}: {reason}"),
            Self::Unreadable { line, cause } => {
                anyhow!("{file}:{line}: cannot read further ({cause}); if it is cut short or damaged, copy it again")
            }
            Self::Aborted(error) => error,
        }
    }
}
