//! What the database remembers of a kind, and how that grows from CRDs and rules.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::member_of::{MemberOf, StateRule};
use super::names::{COMMON_FIELDS, Names, Roots, legal, pascal_case};
use super::openapi::summary;
use super::path::Path;
use super::problems::{ProblemRule, ProblemRules};
use super::rules::{Derived, RelationRule};
use super::shape::{Object, Shape, Type};

pub type KindId = i16;

/// The filter for objects that have a problem of some rule.
pub const HAS_PROBLEM: &str = "hasProblem";

/// The reverse of `owners`.
pub const CHILDREN: &str = "children";

/// The resource of Kubernetes' Events.
pub const EVENTS: &str = "events";

/// A resource as an API server presents it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub singular: String,
    #[serde(default)]
    pub short_names: Vec<String>,
    pub namespaced: bool,
    #[serde(default)]
    pub status_subresource: bool,
    #[serde(default)]
    pub columns: Vec<PrinterColumn>,
}

/// A printer column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PrinterColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    #[serde(alias = "jsonPath", alias = "JSONPath")]
    pub path: String,
    #[serde(default)]
    pub priority: i32,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub format: String,
}

/// A resource with its fields, not yet part of the catalog.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    pub resource: Resource,
    pub description: String,
    pub body: Object,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    pub id: KindId,
    pub resource: Resource,
    #[serde(default)]
    pub provenance: Provenance,
    pub description: String,
    /// Whether any path is valid, as it was published without a schema and has got its fields only since.
    #[serde(default)]
    pub takes_any_path: bool,
    /// The top-level fields but `apiVersion`, `kind` and `metadata`, under the kind's GraphQL name.
    pub body: Object,
    pub roots: Vec<Roots>,
    pub relations: IndexMap<String, RelationRule>,
    pub derived: IndexMap<String, Derived>,
    /// Where an OperatorResourceMapping keeps the entries behind its `mappings` field.
    pub mappings: Option<Path>,
    #[serde(rename = "membership")]
    pub member_of: Option<MemberOf>,
    #[serde(default)]
    pub state: StateRule,
    #[serde(default)]
    pub builtin_problems: ProblemRules,
    /// Kept apart from the built-in ones, so that a command that runs without the config file leaves them in force.
    #[serde(default)]
    pub configured_problems: ProblemRules,
    pub search: Vec<Path>,
    #[serde(default)]
    pub list_keys: IndexMap<Path, Vec<String>>,
    /// The indexed paths. A row keeps their values by position, so the list only grows.
    pub slots: Vec<Slot>,
    /// Whether its rows link to their owners' bare names, or are being made to.
    #[serde(default)]
    pub has_owner_names: bool,
    pub backfill: Option<Backfill>,
}

/// How a kind came into the catalog. Of kinds that share a plural or a short name, the first in this order has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Provenance {
    BuiltIn,
    /// By a user, even if a later release has it built in.
    #[default]
    Added,
    /// Built in, after a user had added another kind that shares one of its names.
    Latecomer,
}

/// An indexed path, whose value is stored beside each revision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    pub path: Path,
    #[serde(rename = "type")]
    pub value_type: Type,
    /// For a list of objects, the fields of each item that are kept.
    pub members: Vec<String>,
    /// Whether the current objects also have a database index in this value's order.
    pub sorted: bool,
}

/// What stored rows may still lack since the kind's rules grew.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Backfill {
    /// Rows with a lower `index_version` are out of date.
    pub index_version: i32,
    pub complete_slots: usize,
    pub incomplete_links: Vec<String>,
}

impl Resource {
    /// `PLURAL.GROUP`, which is also its CRD's name.
    pub fn name(&self) -> String {
        if self.group.is_empty() { self.plural.clone() } else { format!("{}.{}", self.plural, self.group) }
    }

    pub(super) fn shares_a_name_with(&self, other: &Self) -> bool {
        let names = |resource: &Self| {
            let mut names = vec![resource.plural.clone(), resource.singular.clone()];
            names.extend_from_slice(&resource.short_names);
            names
        };
        names(self).iter().any(|name| names(other).contains(name))
    }

    /// Where an API server has its group and version: `api/v1` or `apis/GROUP/VERSION`.
    pub fn api_path(&self) -> String {
        format!("{}/{}", if self.group.is_empty() { "api" } else { "apis" }, self.api_version())
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }
}

/// The group of an `apiVersion`; empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Orders API versions as Kubernetes does: stable over beta over alpha, and then by their numbers.
pub fn version_rank(version: &str) -> Option<(u8, u32, u32)> {
    let numbers = version.strip_prefix('v')?;
    let staged =
        [(0, "alpha"), (1, "beta")].into_iter().find_map(|(stage, word)| Some((stage, numbers.split_once(word)?)));
    let (stage, (major, minor)) = staged.unwrap_or((2, (numbers, "0")));
    Some((stage, major.parse().ok()?, minor.parse().ok()?))
}

impl Offer {
    /// Reads a CustomResourceDefinition at its storage version if that is served, else at the newest served one.
    pub fn from_crd(crd: &Value) -> Option<Self> {
        let spec = &crd["spec"];
        let text = |value: &Value| value.as_str().map(String::from);
        let single = [json!({"name": spec["version"], "served": true})];
        let versions = spec["versions"].as_array().map_or(&single[..], Vec::as_slice);
        let chosen = versions.iter().filter(|version| version["served"] == true).max_by_key(|version| {
            (version["storage"] == true, version_rank(version["name"].as_str().unwrap_or_default()))
        })?;
        // A v1beta1 CRD, as old dumps have them, may keep these beside its versions.
        let schema_of =
            |version: &'_ Value| version.get("schema").unwrap_or(&spec["validation"])["openAPIV3Schema"].clone();
        let of_version = |key: &str| chosen.get(key).unwrap_or(&spec[key]);
        let shapes = std::iter::once(chosen).chain(versions.iter().filter(|version| version["name"] != chosen["name"]));
        let shapes = shapes.map(|version| Shape::from_openapi(&schema_of(version), &Value::Null));
        let shape = shapes.filter(|shape| matches!(shape, Shape::Object(_))).reduce(Shape::union);
        let kind = text(&spec["names"]["kind"])?;
        let resource = Resource {
            group: text(&spec["group"])?,
            version: text(&chosen["name"])?,
            plural: text(&spec["names"]["plural"])?,
            singular: text(&spec["names"]["singular"]).unwrap_or_else(|| kind.to_lowercase()),
            kind,
            short_names: Deserialize::deserialize(&spec["names"]["shortNames"]).unwrap_or_default(),
            namespaced: spec["scope"] != "Cluster",
            status_subresource: of_version("subresources").get("status").is_some(),
            columns: Deserialize::deserialize(of_version("additionalPrinterColumns")).unwrap_or_default(),
        };
        Some(Self::new(resource, summary(&schema_of(chosen)), shape))
    }

    pub fn new(resource: Resource, description: String, shape: Option<Shape>) -> Self {
        let mut body = match shape {
            Some(Shape::Object(body)) => body,
            _ => Object::default(),
        };
        body.fields.retain(|field| !["apiVersion", "kind", "metadata"].contains(&field.key.as_str()));
        Self { resource, description, body }
    }
}

impl Definition {
    /// A kind without fields yet. Unless it has a `chosen` name, its name starts with its group's first word.
    pub(super) fn new(id: KindId, offer: &Offer, chosen: Option<&str>, names: &mut Names) -> Self {
        let Resource { group, kind, plural, .. } = &offer.resource;
        let word = group.split('.').next().filter(|word| !word.is_empty()).unwrap_or("core");
        let name = names.claim_kind(&chosen.map_or_else(|| pascal_case(&format!("{word}.{kind}")), String::from));
        let mut roots = vec![names.claim_roots(Roots::for_type(&name, kind, plural))];
        let is_kubernetes_own = !group.contains('.') || group.ends_with(".k8s.io");
        if chosen.is_none() && !is_kubernetes_own {
            roots.extend(names.claim_roots_if_free(Roots::for_type(kind, kind, plural)));
        }
        let body = Object { name, fields: Vec::new() };
        Self {
            id,
            resource: offer.resource.clone(),
            description: offer.description.clone(),
            body,
            roots,
            ..Self::default()
        }
    }

    pub fn name(&self) -> &str {
        &self.body.name
    }

    /// Whether `name` is this kind's GraphQL name or its `PLURAL.GROUP`.
    pub fn is_called(&self, name: &str) -> bool {
        self.name() == name || self.resource.name() == name
    }

    pub fn is_event(&self) -> bool {
        self.resource.group.is_empty() && self.resource.plural == EVENTS
    }

    /// The problem rules in force, by name.
    pub fn problem_rules(&self) -> IndexMap<&str, &ProblemRule> {
        let mut rules = IndexMap::new();
        for (name, rule) in self.builtin_problems.iter().chain(&self.configured_problems) {
            match rule {
                Some(rule) => rules.insert(name.as_str(), rule),
                None => rules.shift_remove(name.as_str()),
            };
        }
        rules
    }

    /// Whether `hasProblem` in a filter is the gateway's. A field that was published under that name keeps it.
    pub fn filters_by_problem(&self) -> bool {
        let is_taken = self.body.by_name(HAS_PROBLEM).is_some() || self.derived.contains_key(HAS_PROBLEM);
        !is_taken && !self.relations.contains_key(HAS_PROBLEM)
    }

    /// The names on this kind that are the gateway's, given every kind's relations.
    pub(super) fn reserved(&self, all: &[Self]) -> Vec<String> {
        let relations = all.iter().flat_map(|other| other.relations.values());
        let inbound = relations.filter(|rule| rule.target.as_deref().is_none_or(|target| self.is_called(target)));
        let reverses = inbound.filter_map(|rule| Some(&rule.reverse.as_ref()?.name));
        let own = self.relations.keys().chain(self.derived.keys()).chain(reverses).cloned();
        let common = COMMON_FIELDS.into_iter().chain([CHILDREN]).chain(self.mappings.as_ref().map(|_| "mappings"));
        own.chain(common.map(String::from)).collect()
    }

    /// Checks the name that a rule gives a relation or a derived field.
    pub(super) fn check_field_name(&self, name: &str) -> Result<(), String> {
        if legal(name) != name || name.starts_with('_') {
            Err(format!("`{name}` is not a GraphQL name; use letters, digits and `_`, starting with a letter"))
        } else if COMMON_FIELDS.contains(&name) || self.body.by_name(name).is_some() {
            Err(format!("{} already has a field `{name}`", self.name()))
        } else {
            Ok(())
        }
    }

    /// A CRD for a test cluster: one version, with the catalog's fields and none of them required.
    pub fn to_crd(&self) -> Value {
        let resource = &self.resource;
        let columns = resource.columns.iter().map(|column| {
            json!({"name": column.name, "type": column.type_name, "jsonPath": column.path, "priority": column.priority})
        });
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": resource.name()},
            "spec": {
                "group": resource.group,
                "scope": if resource.namespaced { "Namespaced" } else { "Cluster" },
                "names": {
                    "kind": resource.kind, "plural": resource.plural,
                    "singular": resource.singular, "shortNames": resource.short_names,
                },
                "versions": [{
                    "name": resource.version, "served": true, "storage": true,
                    "subresources": if resource.status_subresource { json!({"status": {}}) } else { json!({}) },
                    "additionalPrinterColumns": columns.collect::<Value>(),
                    "schema": {"openAPIV3Schema": self.body.to_openapi()},
                }],
            },
        })
    }
}
