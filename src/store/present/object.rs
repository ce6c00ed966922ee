//! What memory holds of an object: all that its narrow row has, but for lists.

use std::sync::atomic::{AtomicU64, Ordering};

use arcstr::ArcStr;

use crate::store::Row;
use crate::store::sql::slots::start_of;
use crate::time::Time;

/// How many filters on its document an object remembers.
const VERDICTS: usize = 4;

/// In their order, missing values come last. A time is its microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar<Text = ArcStr> {
    Flag(bool),
    Integer(i64),
    Text(Text),
    Null,
}

pub type ScalarRef<'a> = Scalar<&'a str>;

impl Scalar {
    pub fn borrowed(&self) -> ScalarRef<'_> {
        match self {
            Self::Flag(flag) => Scalar::Flag(*flag),
            Self::Integer(number) => Scalar::Integer(*number),
            Self::Text(text) => Scalar::Text(text),
            Self::Null => Scalar::Null,
        }
    }
}

impl<'a> ScalarRef<'a> {
    pub fn of_time(time: Option<Time>) -> Self {
        time.map_or(Self::Null, |time| Self::Integer(time.0))
    }

    pub fn owned(self) -> Scalar {
        match self {
            Self::Flag(flag) => Scalar::Flag(flag),
            Self::Integer(number) => Scalar::Integer(number),
            Self::Text(text) => Scalar::Text(text.into()),
            Self::Null => Scalar::Null,
        }
    }

    /// As a sorted slot is ordered, which for a long text is by its start.
    pub fn shortened(self) -> Self {
        if let Self::Text(text) = self { Self::Text(start_of(text)) } else { self }
    }

    pub fn to_json(self) -> serde_json::Value {
        match self {
            Self::Flag(flag) => flag.into(),
            Self::Integer(number) => number.into(),
            Self::Text(text) => text.into(),
            Self::Null => serde_json::Value::Null,
        }
    }
}

pub struct Object {
    pub row: Row,
    pub key: Key,
    pub created_at: Option<Time>,
    /// By position. A slot without a typed column is null.
    pub slots: Box<[Scalar]>,
    pub labels: Box<[(ArcStr, ArcStr)]>,
    /// Each link's name, with one of its addresses.
    pub links: Box<[(ArcStr, ArcStr)]>,
    pub search: Box<str>,
    pub verdicts: Verdicts,
}

impl Object {
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    /// The `NAMESPACE/NAME` of each object that a link names.
    pub fn addresses(&self, link: &str) -> impl Iterator<Item = &str> {
        self.links.iter().filter(move |(own, _)| own == link).map(|(_, address)| address.as_str())
    }

    pub fn address(&self) -> String {
        [self.row.namespace.as_str(), &self.row.name].join("/")
    }
}

/// A source, a namespace and a name, each followed by NUL. No stored text has a NUL, so keys sort as those three do.
pub type Key = ArcStr;

/// The key of three parts, or of fewer, the start that all keys with those have.
pub fn key_of(parts: &[&str]) -> String {
    let mut key = String::with_capacity(parts.iter().map(|part| part.len() + 1).sum());
    for part in parts {
        key.extend([*part, "\0"]);
    }
    key
}

/// What PostgreSQL has said of the last few filters on an object's document. Each is a filter's fingerprint, with the
/// verdict in its lowest bit. An edit makes a new object, so none goes out of date.
#[derive(Default)]
pub struct Verdicts([AtomicU64; VERDICTS]);

impl Verdicts {
    pub fn get(&self, fingerprint: u64) -> Option<bool> {
        let mut known = self.0.iter().map(|entry| entry.load(Ordering::Relaxed));
        known.find(|entry| entry | 1 == fingerprint | 1).map(|entry| entry & 1 == 1)
    }

    /// Forgets the oldest. Two callers at once may forget another too, which is then asked again.
    pub fn remember(&self, fingerprint: u64, passes: bool) {
        let mut moved = fingerprint & !1 | u64::from(passes);
        for entry in &self.0 {
            moved = entry.swap(moved, Ordering::Relaxed);
        }
    }
}
