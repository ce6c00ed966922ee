//! Sorts parsed documents into objects, lists of objects and everything else.

use std::io::{self, BufRead, BufReader, Seek, Write};

use serde::Deserialize;
use serde_json::{Map, Value};
use tempfile::SpooledTempFile;

use super::fault::Fault;
use super::limits::{Limit, MAX_OBJECT_BYTES};
use super::{Origin, Reached, Sink};

type Fields = Map<String, Value>;

const NOT_AN_OBJECT: &str = "this is not a Kubernetes object, which has apiVersion, kind and metadata.name; \
                             give the output of `kubectl get -o yaml` or `-o json`";
const NO_NAME: &str = "the object has no metadata.name; give it one, in quotes if it looks like a number";
const HELD_IN_MEMORY: usize = 1 << 20;

/// Receives the documents of one file.
pub struct Objects<'a, 's> {
    origin: Origin,
    reached: Reached,
    sink: &'a mut Sink<'s>,
    /// The file has held an object or a list of them.
    pub saw_manifest: bool,
    /// The file has held a document that is neither.
    pub saw_other: bool,
    /// The `apiVersion` and item kind of each typed list that had no items.
    pub empty_lists: Vec<(String, String)>,
}

/// A top-level mapping as it is being read. Its `items` go by one at a time instead of into `fields`.
#[derive(Default)]
pub struct Document {
    pub fields: Fields,
    /// Items that cannot be judged before the rest of the mapping is known, as JSON Lines of `[line, item]`.
    held: Option<SpooledTempFile>,
    delivered_items: bool,
}

impl Document {
    pub fn start_items(&mut self) {
        self.fields.insert("items".to_owned(), Value::Array(Vec::new()));
    }

    fn hold(&mut self, item: &Value, line: u64) -> io::Result<()> {
        let mut record = serde_json::to_vec(&(line, item))?;
        record.push(b'\n');
        self.held.get_or_insert_with(|| SpooledTempFile::new(HELD_IN_MEMORY)).write_all(&record)
    }
}

impl<'a, 's> Objects<'a, 's> {
    pub fn new(file: &str, reached: Reached, sink: &'a mut Sink<'s>) -> Self {
        Self {
            origin: Origin { file: file.to_owned(), line: 1 },
            reached,
            sink,
            saw_manifest: false,
            saw_other: false,
            empty_lists: Vec::new(),
        }
    }

    /// Takes a value that was read whole.
    pub fn value(&mut self, value: Value, line: u64) -> Result<(), Fault> {
        match value {
            Value::Null => Ok(()),
            Value::Object(fields) => self.finish(Document { fields, ..Document::default() }, line),
            _ => self.other(line),
        }
    }

    /// Takes the next of the `items` of a document whose other fields may be yet to come.
    pub fn item(&mut self, document: &mut Document, item: Value, line: u64) -> Result<(), Fault> {
        let wrapper = &document.fields;
        let can_be_judged = match text(wrapper, "kind") {
            Some(kind) if !kind.ends_with("List") => false,
            Some(_) if wrapper.contains_key("apiVersion") => true,
            _ => item.as_object().is_some_and(is_complete),
        };
        if can_be_judged && document.held.is_none() {
            document.delivered_items = true;
            self.list_item(wrapper, item, line)
        } else {
            document.hold(&item, line).map_err(spill_failed)
        }
    }

    /// Takes a document whose last field has been read.
    pub fn finish(&mut self, document: Document, line: u64) -> Result<(), Fault> {
        let Document { mut fields, held, delivered_items } = document;
        // kubectl writes a list's kind after its items, and YAML that is cut short there still parses.
        let has_items = delivered_items || held.is_some();
        if has_items && text(&fields, "apiVersion").is_some_and(is_api_version) && text(&fields, "kind").is_none() {
            Err(Fault::Invalid { line, reason: "the list has no kind; the file may be cut short" })
        } else if delivered_items || is_list(&fields) {
            self.saw_manifest |= fields.contains_key("apiVersion") && fields.contains_key("kind");
            let is_empty = !has_items && fields.get("items").and_then(Value::as_array).is_none_or(Vec::is_empty);
            let listed = text(&fields, "kind")
                .and_then(|kind| kind.strip_suffix("List"))
                .filter(|kind| is_empty && !kind.is_empty());
            self.empty_lists
                .extend(text(&fields, "apiVersion").zip(listed).map(|(version, kind)| (version.into(), kind.into())));
            match fields.remove("items") {
                None | Some(Value::Null) => {}
                Some(Value::Array(items)) => {
                    items.into_iter().try_for_each(|item| self.list_item(&fields, item, line))?;
                }
                Some(_) => return Err(Fault::Invalid { line, reason: "the list's `items` is not a sequence" }),
            }
            replay(held, |item, line| self.list_item(&fields, item, line))
        } else if is_complete(&fields) {
            if let Some(mut held) = held {
                if held.stream_position().map_err(spill_failed)? > MAX_OBJECT_BYTES as u64 {
                    return Err(Fault::malformed(line, Limit::ObjectBytes));
                }
                let mut items = Vec::new();
                replay(Some(held), |item, _| {
                    items.push(item);
                    Ok(())
                })?;
                fields.insert("items".to_owned(), Value::Array(items));
            }
            self.saw_manifest = true;
            self.origin.line = line;
            (self.sink)(Value::Object(fields), &self.origin).map_err(Fault::Aborted)
        } else if let Some(reason) = defect(&fields) {
            Err(Fault::Invalid { line, reason })
        } else {
            self.other(line)
        }
    }

    fn list_item(&mut self, wrapper: &Fields, item: Value, line: u64) -> Result<(), Fault> {
        let is_kubernetes_list = text(wrapper, "apiVersion").is_some_and(is_api_version);
        let mut fields = match item {
            Value::Object(fields) => fields,
            Value::Null => return Ok(()),
            _ if is_kubernetes_list => return Err(Fault::Invalid { line, reason: NOT_AN_OBJECT }),
            _ => return self.other(line),
        };
        let item_kind = text(wrapper, "kind").and_then(|kind| kind.strip_suffix("List"));
        if let Some(kind) = item_kind.filter(|kind| !kind.is_empty()) {
            for (key, inherited) in [("kind", Some(kind)), ("apiVersion", text(wrapper, "apiVersion"))] {
                if let (None, Some(inherited)) = (text(&fields, key), inherited) {
                    fields.shift_insert(0, key.to_owned(), inherited.into());
                }
            }
        }
        if is_kubernetes_list && text(&fields, "kind").is_none() {
            return Err(Fault::Invalid { line, reason: "the list's item has no kind" });
        }
        self.value(Value::Object(fields), line)
    }

    fn other(&mut self, line: u64) -> Result<(), Fault> {
        self.saw_other = true;
        match self.reached {
            Reached::Named => Err(Fault::Invalid { line, reason: NOT_AN_OBJECT }),
            Reached::Found => Ok(()),
        }
    }
}

fn replay(held: Option<SpooledTempFile>, mut take: impl FnMut(Value, u64) -> Result<(), Fault>) -> Result<(), Fault> {
    let Some(mut held) = held else { return Ok(()) };
    held.rewind().map_err(spill_failed)?;
    for record in BufReader::new(held).lines() {
        let record = record.map_err(spill_failed)?;
        let mut parser = serde_json::Deserializer::from_str(&record);
        parser.disable_recursion_limit();
        let (line, item) = Deserialize::deserialize(&mut parser)
            .map_err(|error| spill_failed(io::Error::other(format!("{:?} error", error.classify()))))?;
        take(item, line)?;
    }
    Ok(())
}

fn spill_failed(cause: io::Error) -> Fault {
    let advice = "cannot keep a list's items in a temporary file; set TMPDIR to a folder with room for them";
    Fault::Aborted(anyhow::Error::new(cause).context(advice))
}

fn text<'a>(fields: &'a Fields, key: &str) -> Option<&'a str> {
    fields.get(key)?.as_str().filter(|text| !text.is_empty())
}

/// Other APIs have an `apiVersion` and `items` too, with versions such as `2.0`.
fn is_api_version(text: &str) -> bool {
    text == "v1" || text.contains("/v")
}

fn has_name(fields: &Fields) -> bool {
    fields.get("metadata").and_then(Value::as_object).and_then(|metadata| text(metadata, "name")).is_some()
}

fn is_complete(fields: &Fields) -> bool {
    text(fields, "apiVersion").is_some() && text(fields, "kind").is_some() && has_name(fields)
}

/// A resource may be called `AllowList` or have a field `items`, but with both it is a list.
fn is_list(fields: &Fields) -> bool {
    let is_bare = || fields.keys().all(|key| matches!(key.as_str(), "apiVersion" | "kind" | "metadata"));
    text(fields, "kind").is_some_and(|kind| kind.ends_with("List"))
        && (fields.contains_key("items") || (!has_name(fields) && is_bare()))
}

/// What an incomplete object lacks, or `None` if it was never meant as one.
fn defect(fields: &Fields) -> Option<&'static str> {
    let has_body = fields.contains_key("spec") || fields.contains_key("status");
    match (text(fields, "apiVersion"), text(fields, "kind")) {
        (Some(api_version), Some(kind)) => (!is_never_stored(api_version, kind, fields)).then_some(NO_NAME),
        (None, Some(_)) if has_name(fields) => Some("the object has no apiVersion"),
        (None, Some(_)) if fields.contains_key("metadata") && has_body => Some(NO_NAME),
        // OpenShift's install-config.yaml has an apiVersion and a name, and nothing else of an object.
        (Some(_), None) if has_body && fields.contains_key("metadata") => Some("the object has no kind"),
        _ => None,
    }
}

/// Configuration files, audit events and API replies have a kind but never a name.
fn is_never_stored(api_version: &str, kind: &str, fields: &Fields) -> bool {
    const KINDS: [&str; 7] = ["APIGroup", "APIVersions", "Config", "Kustomization", "Metadata", "Status", "Table"];
    const GROUPS: [&str; 5] = ["audit.k8s.io", "config.k8s.io", "kind.x-k8s.io", "kubeadm.k8s.io", "meta.k8s.io"];
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let has_metadata = fields.get("metadata").and_then(Value::as_object).is_some_and(|metadata| !metadata.is_empty());
    KINDS.contains(&kind)
        || GROUPS.iter().any(|known| group.ends_with(known))
        || (!has_metadata && ["Config", "Configuration", "List"].iter().any(|ending| kind.ends_with(ending)))
}
