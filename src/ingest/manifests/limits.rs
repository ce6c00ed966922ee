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
/// The keys and values that the aliases of one document may repeat.
pub const MAX_ALIASED_VALUES: usize = 4_000_000;
/// What a value counts for besides its text, so that empty ones are not free.
pub const BYTES_PER_VALUE: usize = 16;
/// Archives and compression inside one another. A `.tar.gz` is two layers.
pub const MAX_PACKING: usize = 8;
/// What even the shortest file may unpack to.
pub const MAX_UNPACKED_BYTES: u64 = 256 << 20;
/// What a file may unpack to beyond that, for each of its bytes. One layer of gzip cannot reach this.
pub const MAX_UNPACKED_RATIO: u64 = 2000;
/// The memory of one xz or zstd decoder, as a power of two. Their highest presets need no more.
pub const MAX_WINDOW_LOG: u32 = 27;

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Nesting,
    ObjectBytes,
    ObjectValues,
    Aliases,
    Packing,
    Expansion,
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
            Self::Expansion => write!(
                f,
                "it unpacks to more than the limit of {} MiB and {MAX_UNPACKED_RATIO} times its size; unpack it first",
                MAX_UNPACKED_BYTES >> 20
            ),
        }
    }
}
