//! A temporary file without a name, which goes with the last parcel in it, or with the process.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;
use tokio::task::spawn_blocking;

use super::Parcel;
use super::quota::Share;
use crate::error::{ApiError, Result};

pub struct SpoolFile {
    file: File,
    _descriptor: Share,
    /// A share of the disk for each append.
    space: Mutex<Vec<Share>>,
}

impl SpoolFile {
    pub(super) async fn create(descriptor: Share) -> Result<Arc<Self>> {
        let file = spawn_blocking(tempfile::tempfile).await.map_err(ApiError::internal)?.map_err(unwritable)?;
        Ok(Arc::new(Self { file, _descriptor: descriptor, space: Mutex::default() }))
    }

    pub(super) fn size(&self) -> u64 {
        self.space().iter().map(Share::amount).sum()
    }

    /// Writes messages whose sizes add up to `share`, and gives a parcel for each. A file has one writer.
    pub(super) async fn append(self: Arc<Self>, messages: Vec<Bytes>, share: Share) -> Result<Vec<Parcel>> {
        let mut start = self.size();
        self.space().push(share);
        let write = move || -> io::Result<_> {
            let mut parcels = Vec::new();
            for message in messages {
                self.file.write_all_at(&message, start)?;
                let end = start + message.len() as u64;
                parcels.push(Parcel::Disk(self.clone(), start..end));
                start = end;
            }
            Ok(parcels)
        };
        spawn_blocking(write).await.map_err(ApiError::internal)?.map_err(unwritable)
    }

    pub(super) async fn read(self: Arc<Self>, range: Range<u64>) -> io::Result<Bytes> {
        let read = move || -> io::Result<_> {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            self.file.read_exact_at(&mut bytes, range.start)?;
            Ok(bytes.into())
        };
        spawn_blocking(read).await?.inspect_err(|error| tracing::error!(%error, "cannot read a spooled reply"))
    }

    fn space(&self) -> MutexGuard<'_, Vec<Share>> {
        self.space.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

fn unwritable(error: io::Error) -> ApiError {
    tracing::error!(%error, folder = %std::env::temp_dir().display(), "cannot spool a reply; TMPDIR chooses the folder");
    ApiError::unavailable(format!("the gateway cannot write a large reply to its temporary folder: {}", error.kind()))
}
