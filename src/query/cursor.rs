//! Opaque tokens: page cursors, change cursors and object ids. Each has a checksum, so a damaged one is refused.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::plan::Selection;
use crate::catalog::KindId;
use crate::error::{ApiError, Result, excerpt};
use crate::json;
use crate::time::Time;

const CHECKSUM: usize = 4;
/// No token has a dot in it.
const CLUSTER_PREFIX: &str = "cluster.";

fn encode(purpose: &str, content: &impl Serialize) -> String {
    let mut bytes = json::to_vec(content);
    bytes.extend(checksum(purpose, &bytes));
    URL_SAFE_NO_PAD.encode(bytes)
}

fn decode<T: DeserializeOwned>(purpose: &str, token: &str) -> Option<T> {
    let bytes = URL_SAFE_NO_PAD.decode(token).ok()?;
    let (content, sum) = bytes.split_last_chunk::<CHECKSUM>()?;
    serde_json::from_slice(content).ok().filter(|_| *sum == checksum(purpose, content))
}

fn checksum(purpose: &str, content: &[u8]) -> [u8; CHECKSUM] {
    let mut sum = [0; CHECKSUM];
    blake3::Hasher::new().update(purpose.as_bytes()).update(content).finalize_xof().fill(&mut sum);
    sum
}

/// A place in an ordered list: the values of the order's keys, then source, namespace, name and uid.
pub type Keys = Vec<Option<String>>;

/// Writes and reads the cursors of one kind in one order. Those of another list do not pass.
pub struct PageCursors(String);

impl PageCursors {
    pub fn of(selection: &Selection) -> Self {
        let order = selection
            .order
            .iter()
            .map(|order| format!(" {}{}", if order.descending { "-" } else { "" }, order.operand.origin));
        Self::named(format!("{}{}", selection.kind, order.collect::<String>()))
    }

    pub fn named(list: String) -> Self {
        Self(format!("page {list}"))
    }

    pub fn write(&self, keys: &impl Serialize) -> String {
        encode(&self.0, keys)
    }

    pub fn read<T: DeserializeOwned>(&self, cursor: &str) -> Result<T> {
        decode(&self.0, cursor).ok_or_else(|| not_of_this_list(cursor))
    }
}

pub fn not_of_this_list(cursor: &str) -> ApiError {
    let cursor = excerpt(cursor);
    ApiError::bad_request(format!(
        "`{cursor}` is not a cursor of this list: it is damaged, or from another kind or order"
    ))
}

/// A place in one database's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct ChangeCursor {
    pub database: u64,
    pub position: i64,
    /// For a position below the log's floor, how far pruning had got when the cursor was made: what went before
    /// then was never owed.
    pub pruned: i64,
    /// Tells the position from the same one in commits that were lost. The log's first era is 0, and is left out.
    #[serde(default)]
    pub era: i64,
}

impl ChangeCursor {
    pub fn write(self) -> String {
        match self.era {
            0 => encode("change", &(self.database, self.position, self.pruned)),
            era => encode("change", &(self.database, self.position, self.pruned, era)),
        }
    }

    pub fn read(cursor: &str) -> Result<Self> {
        decode("change", cursor).ok_or_else(|| {
            let cursor = excerpt(cursor);
            ApiError::bad_request(format!(
                "`{cursor}` is not a change cursor; pass a `changeCursor` or a change's `cursor`"
            ))
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ObjectId {
    /// The source is its number, so that the id outlasts a renaming.
    Live { kind: KindId, source: i32, namespace: String, name: String, uid: String },
    /// A revision with its relations as of a time.
    Past { kind: KindId, revision: i64, at: Time },
}

impl ObjectId {
    pub fn write(&self) -> String {
        match self {
            Self::Live { kind, source, namespace, name, uid } => encode("live", &(kind, source, namespace, name, uid)),
            Self::Past { kind, revision, at } => encode("past", &(kind, revision, at.0)),
        }
    }

    /// The id of the entry of `fleetClusters` that stands on this object.
    pub fn write_as_cluster(&self) -> String {
        format!("{CLUSTER_PREFIX}{}", self.write())
    }

    /// The object that an entry stands on. None if the id is not an entry's.
    pub fn read_as_cluster(id: &str) -> Option<Result<Self>> {
        id.strip_prefix(CLUSTER_PREFIX).map(Self::read)
    }

    pub fn read(id: &str) -> Result<Self> {
        let live = decode("live", id).map(|(kind, source, namespace, name, uid)| Self::Live {
            kind,
            source,
            namespace,
            name,
            uid,
        });
        let past = || {
            let (kind, revision, at) = decode("past", id)?;
            Some(Self::Past { kind, revision, at: Time(at).clamp(Time::EARLIEST, Time::LATEST) })
        };
        live.or_else(past).ok_or_else(|| ApiError::bad_request(format!("`{}` is not an object's id", excerpt(id))))
    }
}
