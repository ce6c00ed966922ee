//! A message, or a part of a reply, that waits for its client.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, stream};

use super::file::SpoolFile;

/// The most that is read from a file, or handed to a transport that copies it, at a time.
const PIECE_BYTES: usize = 64 << 10;

/// Clones share the bytes, and their place in the spool.
#[derive(Clone)]
pub enum Parcel {
    Memory(Bytes),
    Disk(Arc<SpoolFile>, Range<u64>),
}

impl From<Bytes> for Parcel {
    fn from(bytes: Bytes) -> Self {
        Self::Memory(bytes)
    }
}

impl From<&'static str> for Parcel {
    fn from(text: &'static str) -> Self {
        Self::Memory(text.into())
    }
}

impl Parcel {
    pub fn size(&self) -> usize {
        match self {
            Self::Memory(bytes) => bytes.len(),
            Self::Disk(_, range) => (range.end - range.start) as usize,
        }
    }

    /// Its bytes, if they are in memory and cheap to copy.
    pub fn as_piece(&self) -> Option<&[u8]> {
        match self {
            Self::Memory(bytes) if bytes.len() <= PIECE_BYTES => Some(bytes),
            _ => None,
        }
    }

    pub fn pieces(self) -> impl Stream<Item = io::Result<Bytes>> + Send + 'static {
        stream::try_unfold(self, Self::split_first)
    }

    /// The first piece and the rest, or None if it is empty.
    async fn split_first(mut self) -> io::Result<Option<(Bytes, Self)>> {
        let size = self.size().min(PIECE_BYTES);
        if size == 0 {
            return Ok(None);
        }
        let piece = match &mut self {
            Self::Memory(bytes) => bytes.split_to(size),
            Self::Disk(file, range) => {
                let first = range.start..range.start + size as u64;
                range.start = first.end;
                file.clone().read(first).await?
            }
        };
        Ok(Some((piece, self)))
    }
}
