//! Which changes a request asks for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::clusters::ClusterKey;
use super::filter::Filter;
use super::plan::{Selection, Span};
use super::selector;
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, async_graphql::Enum)]
#[serde(rename_all = "UPPERCASE")]
pub enum ChangeOrder {
    /// In commit order.
    #[default]
    Oldest,
    /// The last commit first.
    Newest,
}

/// The arguments that choose changes, as the caller wrote them.
#[derive(Clone, Default)]
pub struct ChangeCriteria<'a> {
    /// All if there is none.
    pub kinds: Vec<&'a str>,
    pub cluster: Option<&'a str>,
    pub namespace: Option<&'a str>,
    pub name: Option<&'a str>,
    pub label_selector: Option<&'a str>,
    pub manager: Option<&'a str>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub order: ChangeOrder,
}

#[derive(Clone, Debug, Default)]
pub struct ChangeFilter {
    pub kinds: Vec<KindId>,
    /// Those of them whose history must be whole. Events that nobody has asked for by name may have been cut short.
    pub owed_kinds: Vec<KindId>,
    pub cluster: Option<ClusterKey>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    /// A change counts if the object's labels pass this before or after it.
    pub labels: Filter,
    pub manager: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub order: ChangeOrder,
    /// Only with one kind. An object that enters it is added, and one that leaves it is deleted.
    pub filter: Filter,
}

impl ChangeFilter {
    /// All of the criteria but the cluster, which takes a read to find.
    pub fn new(criteria: &ChangeCriteria, catalog: &Catalog) -> Result<Self> {
        let named = criteria.kinds.iter().map(|name| Ok(catalog.by_any_name(name)?.id));
        let named = named.collect::<Result<BTreeSet<_>>>()?;
        let kinds = catalog.kinds().filter(|kind| named.is_empty() || named.contains(&kind.id));
        let owed_kinds = kinds.clone().filter(|kind| !named.is_empty() || !kind.is_event());
        let given = |text: Option<&str>| text.filter(|text| !text.is_empty()).map(String::from);
        let labels = selector::labels(criteria.label_selector.unwrap_or_default());
        Ok(Self {
            kinds: kinds.map(|kind| kind.id).collect(),
            owed_kinds: owed_kinds.map(|kind| kind.id).collect(),
            namespace: given(criteria.namespace),
            name: given(criteria.name),
            labels: labels.map_err(|error| error.within("labelSelector"))?,
            manager: given(criteria.manager),
            since: criteria.since,
            until: criteria.until,
            order: criteria.order,
            ..Self::default()
        })
    }

    pub fn span(&self) -> Span {
        Span { first: self.since.unwrap_or(Time::EARLIEST), last: self.until.map_or(Time::LATEST, Time::just_before) }
    }

    /// The changes of the objects that a selection matches.
    pub fn of(selection: Selection) -> Self {
        Self {
            kinds: vec![selection.kind],
            owed_kinds: vec![selection.kind],
            namespace: selection.namespace,
            filter: selection.filter,
            ..Self::default()
        }
    }
}
