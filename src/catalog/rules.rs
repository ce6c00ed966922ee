//! What a kind has besides its fields. The built-in `catalog/rules.yaml` and the config file's `kinds` share this form.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::member_of::{MemberOf, StateRule};
use super::path::Path;
use super::problems::ProblemRules;
use crate::time::Period;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct KindRules {
    /// `PLURAL.GROUP`.
    pub resource: String,
    /// The GraphQL name, which counts when the kind is first stored.
    pub name: Option<String>,
    pub relations: IndexMap<String, RelationRule>,
    pub derived: IndexMap<String, Derived>,
    /// A field, and where other versions keep its value, relative to the field's parent.
    pub fallbacks: IndexMap<Path, Vec<Path>>,
    pub mappings: Option<Path>,
    pub member_of: Option<MemberOf>,
    pub state: Option<StateRule>,
    pub problems: ProblemRules,
    /// Paths whose values are kept beside each revision, so that reading them opens no document.
    pub indexed: Vec<Path>,
    /// Indexed paths that also get a database index, for selective filters and for orders.
    pub sorted: Vec<Path>,
    /// Lists of objects, and the fields of their items to keep beside each revision.
    pub indexed_items: IndexMap<Path, Vec<String>>,
    pub search: Vec<Path>,
    /// Lists, and the fields that tell their items apart in a diff, where the CRD names none.
    pub list_keys: IndexMap<Path, Vec<String>>,
    pub noise: Vec<Path>,
    /// Lists whose order is noise.
    pub unordered: Vec<Path>,
    /// Paths whose values are replaced before anything is stored.
    pub secrets: Vec<Path>,
    /// How long its history is kept, in the place of the retention of all kinds.
    pub retention: Option<Period>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RelationRule {
    #[serde(default)]
    pub description: String,
    /// A GraphQL name or `PLURAL.GROUP`. Without it, a `reference` may name an object of any mirrored kind.
    pub target: Option<String>,
    #[serde(default)]
    pub many: bool,
    /// The rules for finding the target. The first that names one decides.
    pub by: Vec<JoinRule>,
    pub reverse: Option<Reverse>,
}

impl RelationRule {
    /// Whether it can take the place of a published relation, whose fields must keep their names and types.
    pub(super) fn can_replace(&self, published: &Self) -> bool {
        let keeps =
            |old: &Reverse| self.reverse.as_ref().is_some_and(|new| (&old.name, old.single) == (&new.name, new.single));
        (&self.target, self.many) == (&published.target, published.many) && published.reverse.as_ref().is_none_or(keeps)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Reverse {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub single: bool,
    /// Whether it has deleted objects too, in their last state.
    #[serde(default)]
    pub include_deleted: bool,
}

/// How to find a target. It has one of `name`, `qualifiedName`, `reference`, `selector`, `scope`, `namedBy` and
/// `through`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct JoinRule {
    pub name: Option<Path>,
    /// With `name`: the target's namespace, if it is not the object's own.
    pub namespace: Option<Path>,
    /// A value of the form `NAMESPACE.NAME`.
    pub qualified_name: Option<Path>,
    /// An object with `kind` and `name`, as an owner reference is.
    pub reference: Option<Path>,
    /// With `reference`: whether its `namespace` counts. With `selector`: whether it selects in all namespaces.
    pub cross_namespace: bool,
    /// With `reference`: whether its `uid` decides, where it has one.
    pub by_uid: bool,
    /// A label selector, or a map of labels, that the targets match.
    pub selector: Option<Path>,
    /// Inside `namedBy`: the namespace whose objects the target names, or all namespaces if that is empty.
    pub scope: Option<Path>,
    /// Values that the naming object must have.
    pub when: IndexMap<Path, Value>,
    /// The target names this object, by the given rule.
    pub named_by: Option<Box<JoinRule>>,
    /// Two single relations, one after the other.
    pub through: Option<[String; 2]>,
}

impl JoinRule {
    pub(super) fn is_well_formed(&self) -> bool {
        let paths = [&self.name, &self.qualified_name, &self.reference, &self.selector, &self.scope];
        let paths = paths.into_iter().flatten().count();
        let can_claim = |inner: &Self| inner.is_own() && !inner.stands_alone() && inner.is_well_formed();
        let inner = self.named_by.as_deref().is_none_or(can_claim);
        inner && paths + usize::from(self.named_by.is_some()) + usize::from(self.through.is_some()) == 1
    }

    /// Whether it must be its relation's only way.
    pub(super) fn stands_alone(&self) -> bool {
        self.by_uid || self.selector.is_some()
    }

    pub(super) fn stays_in_namespace(&self) -> bool {
        self.namespace.is_none() && self.qualified_name.is_none() && self.scope.is_none() && !self.cross_namespace
    }

    /// Whether the object itself holds the name.
    pub(super) fn is_own(&self) -> bool {
        self.named_by.is_none() && self.through.is_none()
    }
}

/// A field that is worked out when read: the first of some paths that has a value, or whether a path has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Derived {
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub first: Vec<Path>,
    pub absent: Option<Path>,
}
