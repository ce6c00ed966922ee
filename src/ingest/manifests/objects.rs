//! Sorts documents into objects, lists of objects and everything else.

use serde_json::{Map, Value};

use super::document::{Document, Items};
use super::fault::Fault;
use super::limits::{Limit, MAX_OBJECT_BYTES};
use super::mirrored::MirroredKinds;
use super::{Origin, Reached, Sink};
use crate::catalog::group_of;

type Fields = Map<String, Value>;

const NOT_AN_OBJECT: &str = "this is not a Kubernetes object, which has apiVersion, kind and metadata.name; \
                             give the output of `kubectl get -o yaml` or `-o json`";
const PLAIN_TEXT: &str = "this is plain text, and no Kubernetes object; \
                          if it was pasted from a page, replace its no-break spaces with plain ones";
const NO_NAME: &str = "the object has no metadata.name; give it one, in quotes if it looks like a number";

/// Receives the documents of one file.
pub struct Objects<'a, 's> {
    origin: Origin,
    reached: Reached,
    mirrored: &'a MirroredKinds,
    sink: &'a mut Sink<'s>,
    pub contents: Contents,
}

/// What a file has held so far.
#[derive(Default)]
pub struct Contents {
    /// An object, or a list of them.
    pub has_manifest: bool,
    /// A mapping or sequence that is neither.
    pub has_other: bool,
    /// The `apiVersion` and item kind of each typed list that had no items.
    pub empty_lists: Vec<(String, String)>,
    /// What the first incomplete object lacks, of those that were passed over.
    pub first_incomplete: Option<Fault>,
}

impl<'a, 's> Objects<'a, 's> {
    pub fn new(file: &str, reached: Reached, mirrored: &'a MirroredKinds, sink: &'a mut Sink<'s>) -> Self {
        let origin = Origin { file: file.to_owned(), line: 1 };
        Self { origin, reached, mirrored, sink, contents: Contents::default() }
    }

    pub fn take(&mut self, document: Document, line: u64) -> Result<(), Fault> {
        let Document { value, items } = document;
        match value {
            Value::Null => Ok(()),
            Value::Object(fields) => self.mapping(fields, items, line),
            Value::Array(_) => items.try_for_each(|item, line| self.element(item, line)),
            _ => Err(Fault::malformed(line, PLAIN_TEXT)),
        }
    }

    fn element(&mut self, element: Value, line: u64) -> Result<(), Fault> {
        match element {
            Value::Null => Ok(()),
            Value::Object(fields) => self.mapping(fields, Items::default(), line),
            _ => self.other(line),
        }
    }

    fn mapping(&mut self, mut fields: Fields, items: Items, line: u64) -> Result<(), Fault> {
        if is_list(&fields) {
            return self.list(fields, items, line);
        }
        if text(&fields, "kind").is_none() && !items.is_empty() {
            // kubectl writes a list's kind after its items, and YAML that is cut short there still parses.
            if text(&fields, "apiVersion").is_some_and(is_api_version) {
                return Err(Fault::malformed(line, "the list has no kind; the file may be cut short"));
            }
            return items.try_for_each(|item, line| self.element(item, line));
        }
        if let Some(reason) = defect(&fields) {
            return self.incomplete(&fields, reason, line);
        }
        if !items.is_empty() {
            fields.insert("items".to_owned(), all_of(items, line)?);
        }
        self.contents.has_manifest = true;
        self.origin.line = line;
        (self.sink)(Value::Object(fields), &self.origin).map_err(Fault::Aborted)
    }

    fn list(&mut self, mut list: Fields, items: Items, line: u64) -> Result<(), Fault> {
        // A list inside a list has its items in place.
        let in_place = match list.remove("items") {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(items)) => items,
            Some(_) => return Err(Fault::malformed(line, "the list's `items` is not a sequence")),
        };
        if let Some(api_version) = text(&list, "apiVersion") {
            self.contents.has_manifest = true;
            if let Some(kind) = item_kind(&list).filter(|_| items.is_empty() && in_place.is_empty()) {
                self.contents.empty_lists.push((api_version.into(), kind.into()));
            }
        }
        for item in in_place {
            self.list_item(&list, item, line)?;
        }
        items.try_for_each(|item, line| self.list_item(&list, item, line))
    }

    fn list_item(&mut self, list: &Fields, mut item: Value, line: u64) -> Result<(), Fault> {
        let api_version = text(list, "apiVersion");
        match (&mut item, item_kind(list)) {
            (Value::Object(fields), Some(kind)) => {
                for (key, inherited) in [("kind", Some(kind)), ("apiVersion", api_version)] {
                    if let (None, Some(inherited)) = (text(fields, key), inherited) {
                        fields.shift_insert(0, key.to_owned(), inherited.into());
                    }
                }
            }
            (Value::Object(_) | Value::Null, _) => {}
            _ if api_version.is_some_and(is_api_version) => return Err(Fault::malformed(line, NOT_AN_OBJECT)),
            _ => {}
        }
        self.element(item, line)
    }

    /// An incomplete object is a fault if it is of a mirrored kind, or its file was given by name.
    fn incomplete(&mut self, fields: &Fields, reason: &'static str, line: u64) -> Result<(), Fault> {
        let has_metadata = fields.get("metadata").is_some_and(Value::is_object);
        let is_mirrored = match (text(fields, "apiVersion"), text(fields, "kind")) {
            (Some(api_version), Some(kind)) => self.mirrored.has(Some(group_of(api_version)), kind),
            (None, Some(kind)) => has_metadata && self.mirrored.has(None, kind),
            (_, None) => false,
        };
        // An Insights archive has resources with a top-level `name`, a `spec` and no `metadata`.
        let is_resource = has_metadata || ["apiVersion", "kind", "spec"].iter().all(|key| fields.contains_key(*key));
        if !is_mirrored && !is_resource {
            return self.other(line);
        }
        let fault = Fault::malformed(line, reason);
        if is_mirrored || self.reached == Reached::Named {
            self.contents.has_manifest = true;
            return Err(fault);
        }
        self.contents.first_incomplete.get_or_insert(fault);
        Ok(())
    }

    fn other(&mut self, line: u64) -> Result<(), Fault> {
        self.contents.has_other = true;
        match self.reached {
            Reached::Named => Err(Fault::malformed(line, NOT_AN_OBJECT)),
            Reached::Found => Ok(()),
        }
    }
}

/// The field `items` of an object that is no list.
fn all_of(items: Items, line: u64) -> Result<Value, Fault> {
    if items.bytes > MAX_OBJECT_BYTES {
        return Err(Fault::malformed(line, Limit::ObjectBytes));
    }
    let mut all = Vec::new();
    items.try_for_each(|item, _| {
        all.push(item);
        Ok(())
    })?;
    Ok(Value::Array(all))
}

fn text<'a>(fields: &'a Fields, key: &str) -> Option<&'a str> {
    fields.get(key)?.as_str().filter(|text| !text.is_empty())
}

/// `Agent` for an `AgentList`, and none for a plain `List`.
fn item_kind(list: &Fields) -> Option<&str> {
    text(list, "kind")?.strip_suffix("List").filter(|kind| !kind.is_empty())
}

/// Other APIs have an `apiVersion` and `items` too, with versions such as `2.0`.
fn is_api_version(text: &str) -> bool {
    text == "v1" || text.contains("/v")
}

fn has_name(fields: &Fields) -> bool {
    fields.get("metadata").and_then(Value::as_object).and_then(|metadata| text(metadata, "name")).is_some()
}

/// A resource may be called `AllowList` or have a field `items`, but with both it is a list.
fn is_list(fields: &Fields) -> bool {
    let is_bare = || fields.keys().all(|key| matches!(key.as_str(), "apiVersion" | "kind" | "metadata"));
    text(fields, "kind").is_some_and(|kind| kind.ends_with("List"))
        && (fields.contains_key("items") || (!has_name(fields) && is_bare()))
}

/// What a mapping lacks to be an object.
fn defect(fields: &Fields) -> Option<&'static str> {
    if text(fields, "kind").is_none() {
        Some("the object has no kind")
    } else if text(fields, "apiVersion").is_none() {
        Some("the object has no apiVersion")
    } else if !has_name(fields) {
        Some(NO_NAME)
    } else {
        None
    }
}
