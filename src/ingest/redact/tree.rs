//! Walks an object, and judges each string by its value and the name that it is held under.

use itertools::Itertools;
use serde_json::{Map, Value};

use super::meaning::Meaning;
use super::names::{self, Names};
use super::ranges::replace;
use super::{REDACTED, formats, urls, values};
use crate::catalog::{Path, Step};

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub names: &'a Names,
    /// Gives a string without the secrets inside it, or None if it has none.
    pub redact_text: &'a dyn Fn(&str) -> Option<String>,
}

/// What the map around a field adds to the field's own name.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Ordinary,
    /// Its `name` identifies an object.
    Metadata,
    /// Users choose the keys, but selectors and relations need the values, which are public by design.
    Labels,
    /// It refers to a Secret and to keys in it.
    Reference,
    /// Ansible's variables, which cannot refer to a Secret.
    Variables,
    /// It is under a secret's name. A field whose own name says nothing has this meaning.
    Under(Meaning),
}

/// The field that a value is in.
#[derive(Clone, Copy)]
struct Field<'a> {
    name: &'a str,
    meaning: Meaning,
    /// The scope of the map that has the field.
    scope: Scope,
}

pub fn redact(rules: Rules, value: &mut Value) {
    walk(rules, value, Field { name: "", meaning: Meaning::Plain, scope: Scope::Ordinary });
}

fn walk(rules: Rules, value: &mut Value, field: Field) {
    match value {
        Value::String(text) => redact_string(rules, text, field),
        Value::Array(items) => walk_list(rules, items, field),
        Value::Object(map) => walk_map(rules, map, scope_inside(rules.names, field)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn redact_string(rules: Rules, text: &mut String, field: Field) {
    let is_identity = field.scope == Scope::Metadata && field.name == "name";
    if values::is_secret(field.meaning, text) {
        *text = REDACTED.into();
    } else if rules.names.defaults && !is_identity {
        if urls::is_proxy_field(field.name) {
            urls::redact_proxy(text);
        }
        if let Some(redacted) = (rules.redact_text)(text) {
            // What is left must pass by its name too, or a second run would change it.
            *text = if values::is_secret(field.meaning, &redacted) { REDACTED.into() } else { redacted };
        }
    }
}

fn walk_list(rules: Rules, items: &mut [Value], field: Field) {
    if rules.names.defaults && matches!(field.name, "command" | "args") {
        redact_command(items);
    }
    let mut after_flag = Meaning::Plain;
    for item in items {
        let is_flags_value = after_flag != Meaning::Plain && item.as_str().is_some_and(|text| !text.starts_with("--"));
        let meaning = if is_flags_value { after_flag } else { field.meaning };
        after_flag = item.as_str().map_or(Meaning::Plain, |text| rules.names.meaning_of_flag(text));
        walk(rules, item, Field { meaning, ..field });
    }
}

/// Finds what only the whole command gives away, as in `["curl", "-u", "USER:PASSWORD"]`.
fn redact_command(words: &mut [Value]) {
    let line = words.iter().filter_map(Value::as_str).join(" ");
    let mut secrets = formats::find(&line);
    secrets.sort_by_key(|secret| secret.start);
    let (mut secrets, mut start) = (secrets.into_iter().peekable(), 0);
    for word in words {
        let Value::String(word) = word else { continue };
        let end = start + word.len();
        let own = secrets.peeking_take_while(|secret| secret.start <= end).filter(|secret| secret.end <= end);
        if let Some(redacted) = replace(word, own.map(|secret| secret.start - start..secret.end - start).collect()) {
            *word = redacted;
        }
        start = end + 1;
    }
}

fn walk_map(rules: Rules, map: &mut Map<String, Value>, scope: Scope) {
    let names = rules.names;
    if names.defaults {
        redact_secret_objects(map);
    }
    let is_reference = map.contains_key("remoteRef") || map.contains_key("secretName") || scope == Scope::Reference;
    // Without one of these, a `key` is no key of a Secret, and may be the secret itself.
    let has_target = is_reference || map.contains_key("name") || map.contains_key("path");
    let variable = variable_name(map).map(str::to_owned);
    let copied_from = map.get("ownerPath").and_then(Value::as_str).map(|path| meaning_of_path(names, path));
    for (key, child) in map {
        if key == "value" && copied_from == Some(Meaning::Secret) {
            walk(rules, child, Field { name: key, meaning: Meaning::Secret, scope });
            continue;
        }
        let name = variable.as_deref().filter(|_| key == "value").unwrap_or(key);
        let meaning = match (names.meaning(name), scope) {
            (_, Scope::Labels) if child.is_string() => Meaning::Plain,
            (Meaning::Secret, _) if is_reference && name.ends_with("Key") => Meaning::Mention,
            (Meaning::SecretOrName, Scope::Reference) => Meaning::Reference,
            (Meaning::SecretOrName | Meaning::Reference, Scope::Variables) => Meaning::Secret,
            (Meaning::Plain, Scope::Under(_)) if key == "key" && has_target => Meaning::Plain,
            (Meaning::Plain, Scope::Under(_)) if key == "key" || names::is_carrier(key) => Meaning::Secret,
            (Meaning::Plain, Scope::Under(inherited)) if !names::is_description(key) => inherited,
            (own, _) => own,
        };
        walk(rules, child, Field { name, meaning, scope });
    }
}

fn scope_inside(names: &Names, field: Field) -> Scope {
    match (field.name, field.meaning) {
        ("metadata", _) => Scope::Metadata,
        ("labels" | "matchLabels" | "nodeLabels" | "nodeSelector" | "selector", _) => Scope::Labels,
        ("extra_vars" | "extraVars", _) => Scope::Variables,
        // A PolicyAutomation's `automationDef.secret` names a Secret.
        (name, _) if name == "automationDef" || name.ends_with("Ref") => Scope::Reference,
        (_, Meaning::Plain) if field.scope == Scope::Variables => Scope::Variables,
        ("auth", _) | (_, Meaning::Plain) => Scope::Ordinary,
        (name, Meaning::Secret) if names.is_collection(name) => Scope::Under(Meaning::Secret),
        _ => Scope::Under(Meaning::Mention),
    }
}

/// The name in a name and value pair, such as an environment variable or a header.
fn variable_name(map: &Map<String, Value>) -> Option<&str> {
    // A taint or a toleration has a key and a value too.
    if !map.contains_key("value") || map.contains_key("effect") || map.contains_key("operator") {
        return None;
    }
    map.get("name").or(map.get("key"))?.as_str().filter(|name| names::is_identifier(name))
}

/// Redacts the data of a Secret or a SecretList, and what an OperatorResourceMapping has copied from a Secret.
fn redact_secret_objects(map: &mut Map<String, Value>) {
    let is_owned_by_secret = map.get("owner").is_some_and(|owner| owner["kind"] == "Secret");
    if is_owned_by_secret && let Some(Value::Array(copies)) = map.get_mut("ownerValues") {
        copies.iter_mut().filter_map(|copy| copy.get_mut("value")).for_each(redact_strings);
    }
    match map.get("kind").and_then(Value::as_str) {
        Some("Secret") => redact_data(map),
        Some("SecretList") => {
            let items = map.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten();
            items.filter_map(Value::as_object_mut).for_each(redact_data);
        }
        _ => {}
    }
}

fn redact_data(secret: &mut Map<String, Value>) {
    for key in ["data", "stringData"] {
        if let Some(data) = secret.get_mut(key) {
            redact_strings(data);
        }
    }
}

fn redact_strings(value: &mut Value) {
    change_strings(value, &|text| *text = REDACTED.into());
}

/// Changes every string in a value, except empty ones.
pub fn change_strings(value: &mut Value, change: &impl Fn(&mut String)) {
    match value {
        Value::String(text) if !text.is_empty() => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| change_strings(item, change)),
        Value::Object(map) => map.values_mut().for_each(|child| change_strings(child, change)),
        _ => {}
    }
}

/// Secret if a path leads through a secret's name, as `.spec.credentials.admin` does, or ends in the value of one, as
/// `.env[?(@.name=="DB_PASSWORD")].value` does.
fn meaning_of_path(names: &Names, path: &str) -> Meaning {
    let variable = path.strip_suffix(".value").and_then(|holder| holder.rsplit('.').next());
    let variable = variable.map(|name| name.trim_end_matches(['"', '\'', ')', ']']));
    let steps = path.parse::<Path>().unwrap_or_default().0;
    let mut keys = steps.iter().filter_map(Step::key);
    // The value is wrapped in an object under the last key, and is judged by that as any other is.
    keys.next_back();
    let is_secret = variable.into_iter().chain(keys).any(|name| names.meaning(name) != Meaning::Plain);
    if is_secret { Meaning::Secret } else { Meaning::Plain }
}
