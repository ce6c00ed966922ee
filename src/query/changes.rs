//! Which changes a request asks for.

use std::collections::BTreeSet;

use serde::Serialize;

use super::filter::Filter;
use super::plan::Selection;
use crate::catalog::{Catalog, KindId};
use crate::error::Result;
use crate::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, sqlx::Type, async_graphql::Enum, schemars::JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[repr(i16)]
pub enum ChangeType {
    /// It was created, or has entered a subscription's filter.
    Added = 1,
    /// It changed by more than noise.
    Modified = 2,
    /// It was deleted, or has left a subscription's filter.
    Deleted = 3,
}

#[derive(Clone, Debug, Default)]
pub struct ChangeFilter {
    pub kinds: Vec<KindId>,
    pub namespace: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Only with one kind.
    pub filter: Filter,
}

impl ChangeFilter {
    /// The changes of the kinds of these names, or of all kinds if there is none.
    pub fn new(
        kinds: &[&str],
        namespace: Option<&str>,
        (since, until): (Option<Time>, Option<Time>),
        catalog: &Catalog,
    ) -> Result<Self> {
        let named = kinds.iter().map(|name| Ok(catalog.named(name)?.id)).collect::<Result<BTreeSet<_>>>()?;
        let kinds =
            catalog.kinds().map(|kind| kind.id).filter(|kind| named.is_empty() || named.contains(kind)).collect();
        let namespace = namespace.filter(|namespace| !namespace.is_empty()).map(String::from);
        Ok(Self { kinds, namespace, since, until, filter: Filter::default() })
    }

    /// The changes of the objects that a selection matches.
    pub fn of(selection: Selection) -> Self {
        Self {
            kinds: vec![selection.kind],
            namespace: selection.namespace,
            filter: selection.filter,
            ..Self::default()
        }
    }
}
