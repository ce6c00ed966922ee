//! The bounds that keep memory and time in proportion to the input. A list has none; each of its items does.

use std::fmt;

const MIB: usize = 1 << 20;

/// Mappings and sequences inside one another, the object itself included.
pub const MAX_NESTING: usize = 256;
/// The text of one object.
pub const MAX_OBJECT_BYTES: usize = 16 * MIB;
/// The values of one object. A value takes far more room in memory than in a file.
pub const MAX_OBJECT_VALUES: usize = 1_000_000;
/// What YAML anchors may hold in one document, and what aliases may add to even the shortest file.
pub const MAX_ALIAS_BYTES: usize = 4 * MIB;
/// What aliases may add beyond that, for each byte of the file so far.
pub const MAX_ALIAS_RATIO: usize = 50;
/// Archives and compression inside one another. A `.tar.gz` is two layers.
pub const MAX_PACKING: usize = 8;

#[derive(Clone, Copy)]
pub enum Limit {
    Nesting,
    ObjectBytes,
    ObjectValues,
    Aliases,
    Packing,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nesting => write!(f, "nesting is deeper than the limit of {MAX_NESTING} levels"),
            Self::ObjectBytes => write!(f, "one object is larger than the limit of {} MiB", MAX_OBJECT_BYTES / MIB),
            Self::ObjectValues => write!(f, "one object has more than the limit of {MAX_OBJECT_VALUES} values"),
            Self::Aliases => write!(
                f,
                "YAML anchors and aliases are past the alias expansion limit of {} MiB; write the values out",
                MAX_ALIAS_BYTES / MIB
            ),
            Self::Packing => write!(f, "archives are nested deeper than the limit of {MAX_PACKING} layers"),
        }
    }
}

/// How much of an object has been read.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub bytes: usize,
    pub values: usize,
    pub nesting: usize,
}

impl Size {
    pub const ONE_VALUE: Self = Self { bytes: 0, values: 1, nesting: 0 };
    pub const ONE_COLLECTION: Self = Self { bytes: 0, values: 1, nesting: 1 };

    /// Counts a `part` that lies inside `depth` collections.
    pub fn add(&mut self, part: Self, depth: usize) -> Result<(), Limit> {
        self.bytes += part.bytes;
        self.values += part.values;
        self.nesting = self.nesting.max(depth + part.nesting);
        if self.nesting > MAX_NESTING {
            Err(Limit::Nesting)
        } else if self.bytes > MAX_OBJECT_BYTES {
            Err(Limit::ObjectBytes)
        } else if self.values > MAX_OBJECT_VALUES {
            Err(Limit::ObjectValues)
        } else {
            Ok(())
        }
    }
}
