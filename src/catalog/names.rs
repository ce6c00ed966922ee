//! Publishing: gives fields and types GraphQL names that are legal, unique and never change again.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::shape::{Field, Object, Shape};

/// The fields that the gateway puts on every kind.
pub const COMMON_FIELDS: [&str; 11] =
    ["id", "liveId", "source", "apiVersion", "kind", "metadata", "raw", "observedAt", "deletedAt", "owners", "history"];

/// `id` is here because client caches merge all objects that share one.
const TAKEN_IN_EVERY_OBJECT: [&str; 5] = ["id", "_and", "_or", "_not", "_exists"];

const GATEWAY_TYPES: &str = "Query Subscription Mutation Node Resource ObjectMeta PageInfo Group Order Direction Source \
    KindStatus SyncState Change ChangeType FieldChange Gap TimelinePoint StateDuration Report Column ReportInfo Mapping \
    FleetCluster FleetClusterType FleetClusterOrder FleetCapacity FleetProblem FleetClusterMember ChangeOrder \
    ObjectDifference Viewer KindRights ReportScope Condition \
    String Int Int64 Float Boolean ID DateTime IntOrString StringMap JSON";
const GATEWAY_ROOTS: &str = "node sources changes diff gaps historyCutoff reports report fleetClusters fleetCluster \
    fleetClusterTree problems viewer viewerRights";

const TYPE_SUFFIXES: [&str; 4] = ["", "Filter", "ListFilter", "ListListFilter"];
const KIND_SUFFIXES: [&str; 8] =
    ["", "Filter", "ListFilter", "Connection", "Edge", "Change", "ChangeConnection", "ChangeEdge"];
const FETCH_SUFFIXES: [&str; 4] = ["", "Timeline", "TimeInState", "Changes"];

/// The type and root field names in use. Types start with a capital and fields do not, so one set holds both.
pub struct Names(HashSet<String>);

impl Names {
    /// The names that the gateway's own types and root fields have.
    pub fn of_gateway() -> Self {
        let mut names = Self(GATEWAY_ROOTS.split_whitespace().map(String::from).collect());
        GATEWAY_TYPES.split_whitespace().for_each(|name| names.take(name, &KIND_SUFFIXES));
        names
    }

    /// Marks the names of a published kind as in use.
    pub fn take_kind(&mut self, body: &Object, roots: &[Roots]) {
        self.take(&body.name, &KIND_SUFFIXES);
        body.fields.iter().for_each(|field| self.take_shape(&field.shape));
        roots.iter().for_each(|roots| self.take_roots(roots));
    }

    pub fn claim_kind(&mut self, wanted: &str) -> String {
        self.claim(&pascal_case(wanted), &KIND_SUFFIXES)
    }

    pub fn claim_roots(&mut self, wanted: Roots) -> Roots {
        Roots { fetch: self.claim(&wanted.fetch, &FETCH_SUFFIXES), list: self.claim(&wanted.list, &[""]) }
    }

    pub fn claim_roots_if_free(&mut self, wanted: Roots) -> Option<Roots> {
        let is_free = self.is_free(&wanted.fetch, &FETCH_SUFFIXES) && self.is_free(&wanted.list, &[""]);
        if is_free { Some(self.claim_roots(wanted)) } else { None }
    }

    /// Adds the fields of `offered` that `published` lacks. A published field keeps its name and type.
    pub fn extend(&mut self, published: &mut Object, offered: Object, reserved: &[&str]) {
        let known = published.fields.len();
        for field in offered.fields {
            match published.fields.iter_mut().find(|known| known.key == field.key) {
                Some(known) => {
                    if known.list_keys.is_empty() {
                        known.list_keys = field.list_keys;
                    }
                    self.extend_shape(&mut known.shape, field.shape);
                }
                None => published.fields.push(field),
            }
        }
        // Fields whose keys are legal names choose first, so `a_b` keeps its name and `a-b` becomes `a_b_`.
        let mut added: Vec<usize> = (known..published.fields.len()).collect();
        added.sort_by_key(|&index| legal(&published.fields[index].key) != published.fields[index].key);
        for index in added {
            let mut name = legal(&published.fields[index].key);
            while TAKEN_IN_EVERY_OBJECT.iter().chain(reserved).any(|taken| *taken == name)
                || published.by_name(&name).is_some()
            {
                name.push_str(if name == "_" { "x" } else { "_" });
            }
            let Field { key, name: field_name, shape, .. } = &mut published.fields[index];
            self.publish(shape, &format!("{}{}", published.name, capitalised_words(key)));
            *field_name = name;
        }
    }

    fn extend_shape(&mut self, published: &mut Shape, offered: Shape) {
        match (published, offered) {
            (Shape::Object(published), Shape::Object(offered)) => self.extend(published, offered, &[]),
            (Shape::List(published), Shape::List(offered))
            | (Shape::Map { value: published, .. }, Shape::Map { value: offered, .. }) => {
                self.extend_shape(published, *offered)
            }
            _ => {}
        }
    }

    fn publish(&mut self, shape: &mut Shape, name: &str) {
        match shape {
            Shape::Object(object) => {
                let offered = std::mem::take(object);
                object.name = self.claim(name, &TYPE_SUFFIXES);
                self.extend(object, offered, &[]);
            }
            Shape::List(item) => self.publish(item, name),
            Shape::Map { entry, value } => {
                *entry = self.claim(&format!("{name}Entry"), &TYPE_SUFFIXES);
                self.publish(value, name);
            }
            Shape::Leaf(_) | Shape::StringMap => {}
        }
    }

    fn claim(&mut self, wanted: &str, suffixes: &[&str]) -> String {
        let mut name = wanted.to_owned();
        while !self.is_free(&name, suffixes) {
            name.push('_');
        }
        self.take(&name, suffixes);
        name
    }

    fn is_free(&self, name: &str, suffixes: &[&str]) -> bool {
        suffixes.iter().all(|suffix| !self.0.contains(&format!("{name}{suffix}")))
    }

    fn take(&mut self, name: &str, suffixes: &[&str]) {
        self.0.extend(suffixes.iter().map(|suffix| format!("{name}{suffix}")));
    }

    fn take_roots(&mut self, roots: &Roots) {
        self.take(&roots.fetch, &FETCH_SUFFIXES);
        self.take(&roots.list, &[""]);
    }

    fn take_shape(&mut self, shape: &Shape) {
        match shape {
            Shape::Object(object) => {
                self.take(&object.name, &TYPE_SUFFIXES);
                object.fields.iter().for_each(|field| self.take_shape(&field.shape));
            }
            Shape::List(item) => self.take_shape(item),
            Shape::Map { entry, value } => {
                self.take(entry, &TYPE_SUFFIXES);
                self.take_shape(value);
            }
            Shape::Leaf(_) | Shape::StringMap => {}
        }
    }
}

/// A key as a GraphQL name: `_` for each illegal character and before a leading digit, and no leading `__`.
pub fn legal(key: &str) -> String {
    let name: String = key.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let bare = name.trim_start_matches('_');
    if bare.len() == name.len() && bare.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name
    } else {
        format!("_{bare}")
    }
}

fn capitalised_words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

pub fn pascal_case(text: &str) -> String {
    legal(&capitalised_words(text))
}

/// `AzureMachine` as `azureMachine`, and `DNSZone` as `dnsZone`.
fn camel_case(name: &str) -> String {
    let capitals = name.bytes().take_while(u8::is_ascii_uppercase).count();
    let end = if capitals > 1 && capitals < name.len() { capitals - 1 } else { capitals };
    name[..end].to_lowercase() + &name[end..]
}

/// The plural that Kubernetes' own tools guess for a kind.
pub fn pluralise(word: &str) -> String {
    match word.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "x", "z", "ch", "sh"].iter().any(|end| word.ends_with(end)) => format!("{word}es"),
        None => format!("{word}s"),
    }
}

/// What the plural of a kind may be, where no CRD or server says.
pub fn plural_guesses(kind: &str) -> [String; 3] {
    let singular = kind.to_lowercase();
    [pluralise(&singular), format!("{singular}s"), singular]
}

/// A kind's root fields in GraphQL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Roots {
    pub list: String,
    pub fetch: String,
}

impl Roots {
    /// The root fields for a type, whose plural follows the resource's where the name ends in its kind.
    pub fn for_type(name: &str, kind: &str, plural: &str) -> Self {
        let fetch = camel_case(&pascal_case(name));
        let shared = kind.bytes().zip(plural.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
        let list = if shared > 0 && name.ends_with(kind) && legal(kind) == kind && legal(plural) == plural {
            format!("{}{}", &fetch[..fetch.len().saturating_sub(kind.len() - shared)], &plural[shared..])
        } else {
            pluralise(&fetch)
        };
        Self { list: if list == fetch { format!("{list}List") } else { list }, fetch }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn colliding_names_stay_apart() {
        let leaf = json!({"type": "object", "properties": {"x": {"type": "string"}}});
        let properties =
            json!({"a-b": leaf, "a_b": leaf, "id": leaf, "9": leaf, "__z": leaf, "filter": leaf, "-": leaf, "_": leaf});
        let Shape::Object(offered) = Shape::from_openapi(&json!({"properties": properties}), &Value::Null) else {
            panic!()
        };
        let mut names = Names::of_gateway();
        let mut published = Object { name: names.claim_kind("T"), fields: Vec::new() };
        names.extend(&mut published, offered, &[]);
        let fields: Vec<_> = published.fields.iter().map(|field| field.name.as_str()).collect();
        assert_eq!(fields, ["a_b_", "a_b", "id_", "_9", "_z", "filter", "_x", "_"]);
        let types = published.fields.iter_mut().map(|field| field.shape.innermost().unwrap().name.clone());
        let types: HashSet<_> = types.collect();
        assert!(types.len() == 8 && types.contains("TFilter_"), "{types:?}");
    }

    #[test]
    fn root_fields_follow_the_resource() {
        for (name, kind, plural, list) in [
            ("Policy", "Policy", "policies", "policies"),
            ("AppsDeployment", "Deployment", "deployments", "appsDeployments"),
            ("CoreEndpoints", "Endpoints", "endpoints", "coreEndpointsList"),
            ("DNSZone", "DNSZone", "dnszones", "dnsZones"),
            ("Box", "Widget", "widgets", "boxes"),
        ] {
            assert_eq!(Roots::for_type(name, kind, plural).list, list);
        }
    }
}
