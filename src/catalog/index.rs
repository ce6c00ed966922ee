//! What a row holds beside its document, so that queries can choose rows without opening documents.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::member_of::{MEMBER_OF, MEMBER_OF_NAME};
use super::tracked::{self, COMPLIANCE, Item};
use super::{Kind, Slot, Type};
use crate::time::Time;

#[derive(Clone, Debug)]
pub struct Index {
    /// Each slot's value, with times as microseconds.
    pub slots: Vec<Value>,
    /// A JSON object with the addresses of each link that is no tracked list.
    pub links: String,
    /// The items of each tracked list that has any.
    pub lists: HashMap<String, Vec<Item>>,
    /// As JSON.
    pub labels: Option<String>,
    /// The searchable values in lower case, one a line.
    pub search: String,
}

impl Kind {
    pub fn index(&self, object: &Value) -> Index {
        let slots = self.slots.iter().map(|slot| slot.read(object).unwrap_or_default()).collect();
        let (mut links, mut lists) = (Map::new(), HashMap::<String, Vec<Item>>::new());
        for link in &self.links {
            if link.is_tracked() {
                for (key, address) in link.addresses(object) {
                    lists.entry(key).or_default().push(Item::new(&address, None));
                }
                continue;
            }
            for (key, value) in link.values(object) {
                if let Value::Array(values) = links.entry(key).or_insert(Value::Array(Vec::new())) {
                    values.push(value);
                }
            }
        }
        if let Some(cluster) = self.member_of.as_ref().and_then(|rule| rule.named_by(object)) {
            links.insert(MEMBER_OF.into(), json!([cluster.to_string()]));
            links.insert(MEMBER_OF_NAME.into(), json!([cluster.name]));
        }
        if self.is_policy() {
            lists.insert(COMPLIANCE.into(), tracked::compliance(object));
            lists.retain(|_, items| !items.is_empty());
        }
        let metadata = &object["metadata"];
        let found: Vec<_> = self.search.iter().flat_map(|path| path.all(object)).collect();
        let labels = metadata["labels"].as_object().into_iter().flat_map(Map::values);
        let values = std::iter::once(&metadata["name"]).chain(labels).chain(found.iter().map(AsRef::as_ref));
        let search = values.filter_map(Value::as_str).unique().join("\n").to_lowercase();
        let labels = metadata.get("labels").map(Value::to_string);
        Index { slots, links: Value::Object(links).to_string(), lists, labels, search }
    }

    /// The indexed paths that every stored row has, with their positions.
    pub fn complete_slots(&self) -> impl Iterator<Item = (usize, &Slot)> {
        self.slots
            .iter()
            .enumerate()
            .take(self.backfill.as_ref().map_or(usize::MAX, |backfill| backfill.complete_slots))
    }

    /// The position of a complete slot whose value, unless it is null, is exactly the document's at these keys.
    pub fn exact_slot(&self, keys: &[&str]) -> Option<usize> {
        let (position, _) = self.complete_slots().find(|(_, slot)| {
            let is_exact = matches!(slot.value_type, Type::String | Type::Boolean | Type::Int32 | Type::Int64);
            is_exact && slot.path.keys().as_deref() == Some(keys)
        })?;
        Some(position)
    }

    /// Where the link of this key has its target's uid, if it goes by that.
    pub fn uid_key(&self, key: &str) -> Option<String> {
        let name = key.split(':').next();
        self.links.iter().find(|link| Some(link.name.as_str()) == name)?.uid_key()
    }

    /// Whether every stored row has the link. An open relation's key is the link's name and a kind.
    pub fn has_complete_link(&self, key: &str) -> bool {
        let name = key.split(':').next();
        self.backfill
            .as_ref()
            .is_none_or(|backfill| backfill.incomplete_links.iter().all(|link| Some(link.as_str()) != name))
    }
}

impl Slot {
    fn read(&self, object: &Value) -> Option<Value> {
        let value = self.path.first(object).filter(|value| self.value_type.fits(value))?;
        Some(match (self.value_type, value.as_ref()) {
            (Type::Time, Value::String(text)) => Time::from_rfc3339(text)?.0.into(),
            (Type::List, Value::Array(items)) if !self.members.is_empty() => {
                let kept =
                    |item: &Value| self.members.iter().filter_map(|key| Some((key, item.get(key)?.clone()))).collect();
                items.iter().map(|item| if item.is_object() { kept(item) } else { Value::Null }).collect()
            }
            _ => value.into_owned(),
        })
    }
}
