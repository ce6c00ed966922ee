//! Where finished replies wait for their clients: in a fixed amount of memory, and past that in temporary files.

mod file;
mod parcel;
mod quota;

use std::sync::{Arc, Weak};

use axum::body::{Body, HttpBody};
use axum::response::Response;
use bytes::Bytes;
use http::header;

pub use parcel::Parcel;

use crate::error::{ApiError, Result};
use file::SpoolFile;
use quota::{Quota, Share};

/// Up to this size a reply is not counted, as it fits into its connection's buffers. So it is never refused.
const TINY_BYTES: usize = 16 << 10;
/// Replies of up to this size have memory of their own, which large ones and exports cannot use up.
const SHORT_BYTES: usize = 1 << 20;
const SHORT_MEMORY: u64 = 32 << 20;
const LONG_MEMORY: u64 = 64 << 20;
/// Each file costs a descriptor, and its connection buffers up to half a megabyte of it.
const FILES: u64 = 256;
/// An export starts a new file at this size, so that the part that has been sent is freed.
const EXPORT_FILE_BYTES: u64 = 64 << 20;

pub struct Spool {
    short_memory: Quota,
    long_memory: Quota,
    disk: Quota,
    files: Quota,
}

/// Adds the parts of one export to the spool.
pub struct Appender<'a> {
    spool: &'a Spool,
    /// Gone once all that was written to it has been sent.
    file: Weak<SpoolFile>,
}

/// Bytes that count against a quota for as long as any slice of them exists.
struct Counted {
    bytes: Bytes,
    _share: Arc<Share>,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

fn in_memory(bytes: Bytes, share: Arc<Share>) -> Parcel {
    Bytes::from_owner(Counted { bytes, _share: share }).into()
}

impl Spool {
    pub fn new(disk_bytes: u64) -> Self {
        Self {
            short_memory: Quota::new(SHORT_MEMORY),
            long_memory: Quota::new(LONG_MEMORY),
            disk: Quota::new(disk_bytes),
            files: Quota::new(FILES),
        }
    }

    /// Keeps messages that are ready together, and gives a parcel for each.
    pub async fn keep_all(&self, messages: Vec<Bytes>) -> Result<Vec<Parcel>> {
        let size: usize = messages.iter().map(Bytes::len).sum();
        if size <= TINY_BYTES {
            return Ok(messages.into_iter().map(Parcel::from).collect());
        }
        let short = if size <= SHORT_BYTES { self.short_memory.take(size as u64) } else { None };
        if let Some(share) = short.or_else(|| self.long_memory.take(size as u64)).map(Arc::new) {
            return Ok(messages.into_iter().map(|message| in_memory(message, share.clone())).collect());
        }
        let share = self.disk.take(size as u64).ok_or_else(full)?;
        self.new_file().await?.append(messages, share).await
    }

    pub async fn keep(&self, message: Bytes) -> Result<Parcel> {
        only(self.keep_all(vec![message]).await?)
    }

    /// Keeps the body of a whole reply. A streamed one keeps its own parts, and is left as it is.
    pub async fn keep_reply(&self, response: Response) -> Result<Response> {
        let Some(length) = response.body().size_hint().exact().filter(|length| *length > TINY_BYTES as u64) else {
            return Ok(response);
        };
        let (mut parts, body) = response.into_parts();
        let parcel = self.keep(axum::body::to_bytes(body, usize::MAX).await.map_err(ApiError::internal)?).await?;
        parts.headers.insert(header::CONTENT_LENGTH, length.into());
        let body = match parcel {
            Parcel::Memory(bytes) => Body::from(bytes),
            on_disk => Body::from_stream(on_disk.pieces()),
        };
        Ok(Response::from_parts(parts, body))
    }

    pub fn appender(&self) -> Appender<'_> {
        Appender { spool: self, file: Weak::new() }
    }

    async fn new_file(&self) -> Result<Arc<SpoolFile>> {
        SpoolFile::create(self.files.take(1).ok_or_else(full)?).await
    }
}

impl Appender<'_> {
    pub async fn append(&mut self, part: Bytes) -> Result<Parcel> {
        let (spool, size) = (self.spool, part.len() as u64);
        if let Some(share) = spool.long_memory.take(size) {
            return Ok(in_memory(part, share.into()));
        }
        let file = match self.file.upgrade() {
            Some(file) if file.size() < EXPORT_FILE_BYTES => file,
            // An export whose client is a whole file behind leaves the rest of the spool to others.
            Some(_) if spool.disk.is_low() || spool.files.is_low() => return Err(full()),
            _ => spool.new_file().await?,
        };
        self.file = Arc::downgrade(&file);
        only(file.append(vec![part], spool.disk.take(size).ok_or_else(full)?).await?)
    }
}

fn only(mut parcels: Vec<Parcel>) -> Result<Parcel> {
    parcels.pop().ok_or_else(|| ApiError::internal("the spool lost a message"))
}

fn full() -> ApiError {
    ApiError::unavailable(
        "replies that wait for their clients have filled the spool (limits.spoolBytes); try again shortly, or ask for less",
    )
}
