//! Replaces secrets before anything is stored. Keys stay, and so do the names of Secrets.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::catalog::{BUILTIN_RULES, Kind, KindRules, Object, Path, Shape, Type};
use crate::json;

const REDACTED: &str = "REDACTED";

/// A key with one of these in it names a secret. Keys are compared in lower case, without punctuation.
const SECRET_WORDS: [&str; 10] = [
    "password",
    "passwd",
    "passphrase",
    "token",
    "secret",
    "credential",
    "privatekey",
    "apikey",
    "accesskey",
    "authorization",
];
/// Unless it ends in one of these, which say where a secret is or what it is like.
const HARMLESS_ENDINGS: [&str; 12] = [
    "name",
    "names",
    "namespace",
    "ref",
    "refs",
    "reference",
    "keyselector",
    "pullsecrets",
    "ttl",
    "seconds",
    "type",
    "url",
];
/// The fields of a reference to a Secret.
const REFERENCE_KEYS: [&str; 7] = ["name", "namespace", "key", "kind", "apiVersion", "secretName", "optional"];
/// Their keys are chosen by users, but selectors and relations need their values, which are public by design.
const LABEL_MAPS: [&str; 4] = ["labels", "matchLabels", "nodeLabels", "nodeSelector"];

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RedactionSettings {
    /// Whether the built-in rules apply.
    pub defaults: bool,
    /// More words that make a key in a free-form value, or a URL's parameter, name a secret.
    pub keys: Vec<String>,
    /// More secrets, in every kind.
    pub paths: Vec<Path>,
}

impl Default for RedactionSettings {
    fn default() -> Self {
        Self { defaults: true, keys: Vec::new(), paths: Vec::new() }
    }
}

pub struct Redactor {
    defaults: bool,
    words: Vec<String>,
    everywhere: Vec<Path>,
    by_kind: Vec<KindRules>,
}

/// What the schema says of a value.
#[derive(Clone, Copy)]
enum Known<'a> {
    Fields(&'a Object),
    Shape(&'a Shape),
    FreeForm,
    Labels,
}

impl Redactor {
    pub fn new(configured: &[KindRules], settings: &RedactionSettings) -> Self {
        let defaults = settings.defaults;
        let words = SECRET_WORDS.iter().filter(|_| defaults).copied().chain(settings.keys.iter().map(String::as_str));
        let by_kind =
            BUILTIN_RULES.iter().filter(|_| defaults).chain(configured).filter(|rules| !rules.secrets.is_empty());
        let words = words.map(folded).filter(|word| !word.is_empty()).collect();
        Self { defaults, words, everywhere: settings.paths.clone(), by_kind: by_kind.cloned().collect() }
    }

    pub fn redact(&self, kind: &Kind, object: &mut Value) {
        let own = self.by_kind.iter().filter(|rules| kind.is_called(&rules.resource)).flat_map(|rules| &rules.secrets);
        own.chain(&self.everywhere).for_each(|path| path.change(object, &mut |value| blank(value, &[])));
        self.walk(object, Known::Fields(&kind.body));
    }

    fn walk(&self, value: &mut Value, known: Known) {
        match (value, known) {
            (Value::String(text), _) if self.defaults => self.redact_text(text),
            (Value::Array(items), Known::Shape(Shape::List(item))) => {
                items.iter_mut().for_each(|value| self.walk(value, Known::Shape(item)))
            }
            (Value::Array(items), _) => items.iter_mut().for_each(|value| self.walk(value, Known::FreeForm)),
            (Value::Object(map), Known::Shape(Shape::Object(object)) | Known::Fields(object)) => {
                self.walk_object(map, Some(object))
            }
            (Value::Object(map), Known::Shape(Shape::Map { value, .. })) if **value != Shape::Leaf(Type::Json) => {
                map.values_mut().for_each(|child| self.walk(child, Known::Shape(value)));
            }
            (Value::Object(_), Known::Labels) => {}
            (Value::Object(map), _) => self.walk_object(map, None),
            _ => {}
        }
    }

    fn walk_object(&self, map: &mut Map<String, Value>, object: Option<&Object>) {
        let text = |key: &str| map.get(key).and_then(Value::as_str);
        let is_secret = self.defaults && text("kind") == Some("Secret");
        // An environment variable, a Cluster's variable, or an ORM's copy of the value at a path.
        let has_value = map.contains_key("value");
        let value_is_secret = has_value
            && (text("name").is_some_and(|name| self.names_secret(name))
                || text("ownerPath").is_some_and(|path| self.path_names_secret(path)));
        for (key, child) in map {
            let field = object.and_then(|object| object.by_key(key));
            if is_secret && (key == "data" || key == "stringData") {
                blank(child, &[]);
            } else if (value_is_secret && key == "value") || (field.is_none() && self.names_secret(key)) {
                blank(child, &REFERENCE_KEYS);
            } else if let (true, Value::String(proxy)) = (self.defaults && key.ends_with("roxy"), &mut *child) {
                // A proxy's address often has no scheme.
                let bare = !proxy.contains("://");
                let mut url = if bare { format!("x://{proxy}") } else { proxy.clone() };
                self.redact_text(&mut url);
                *proxy = url[if bare { 4 } else { 0 }..].into();
            } else if LABEL_MAPS.contains(&key.as_str()) {
                self.walk(child, Known::Labels);
            } else {
                self.walk(child, field.map_or(Known::FreeForm, |field| Known::Shape(&field.shape)));
            }
        }
    }

    fn names_secret(&self, key: &str) -> bool {
        // In `example.com/token`, the domain is no part of what the key says.
        let key = folded(key.rsplit('/').next().unwrap_or(key));
        self.words.iter().any(|word| key.contains(word)) && !HARMLESS_ENDINGS.iter().any(|ending| key.ends_with(ending))
    }

    /// Whether a path ends in the value of a secret's name, as `.env[?(@.name=="DB_PASSWORD")].value` does.
    fn path_names_secret(&self, path: &str) -> bool {
        path.strip_suffix(".value").is_some_and(|holder| self.names_secret(holder.rsplit('.').next().unwrap_or(holder)))
    }

    fn redact_text(&self, text: &mut String) {
        if memchr::memchr(b':', text.as_bytes()).is_none() {
            return;
        }
        if text.contains("://") {
            static URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"://[^\s"<>]+"#));
            if let Cow::Owned(redacted) = URL.replace_all(text, |url: &Captures| self.redact_url(&url[0])) {
                *text = redacted;
            }
        }
        if text.contains("Secret") {
            match json::parse(text).ok().filter(|value| value.is_object() || value.is_array()) {
                Some(parsed) => {
                    let mut redacted = parsed.clone();
                    self.walk(&mut redacted, Known::FreeForm);
                    if redacted != parsed {
                        *text = redacted.to_string();
                    }
                }
                None => *text = redact_yaml(text),
            }
        }
    }

    /// Takes a URL from its `://` on.
    fn redact_url(&self, url: &str) -> String {
        static USER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^://(?:([^/?#:]*:)[^/?#]*|([^/?#:]{20,}))@"));
        static PARAMETER: LazyLock<Regex> = LazyLock::new(|| pattern(r"([?&#;])([^=?&#;]+)=[^&#;')]+"));
        static WEB_TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"eyJ[\w-]+\.[\w-]+\.[\w-]*"));
        static TOKEN_SEGMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"/(byapikey|bytoken)/[^/?#]+"));
        // A long user name with no password is a token.
        let url = USER.replace(url, format!("://${{1}}{REDACTED}@"));
        let url = PARAMETER.replace_all(&url, |found: &Captures| {
            let name = folded(&found[2]);
            let secret = self.names_secret(&found[2])
                || ["sig", "key", "pwd", "pass", "auth", "jwt"].contains(&name.as_str())
                || name.ends_with("signature");
            if secret { format!("{}{}={REDACTED}", &found[1], &found[2]) } else { found[0].to_owned() }
        });
        TOKEN_SEGMENT.replace_all(&WEB_TOKEN.replace_all(&url, REDACTED), format!("/${{1}}/{REDACTED}")).into_owned()
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a valid constant")
}

fn folded(key: &str) -> String {
    key.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Replaces every string and number in a value, but those under the `kept` keys.
fn blank(value: &mut Value, kept: &[&str]) {
    match value {
        Value::String(text) if text.is_empty() => {}
        Value::String(_) | Value::Number(_) => *value = REDACTED.into(),
        Value::Array(items) => items.iter_mut().for_each(|item| blank(item, kept)),
        Value::Object(map) => {
            // Without a name it is no reference, and its `key` may be the secret itself.
            let is_reference = map.contains_key("name") || map.contains_key("secretName");
            let secret = map.iter_mut().filter(|(key, _)| !(is_reference && kept.contains(&key.as_str())));
            secret.for_each(|(_, child)| blank(child, kept));
        }
        Value::Null | Value::Bool(_) => {}
    }
}

/// Redacts the Secrets in YAML that is held in a string. It works by lines, as such text is usually a template,
/// which no parser takes.
fn redact_yaml(text: &str) -> String {
    static KIND: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^["']?kind["']?:\s*["']?Secret["']?\s*(#.*)?$"#));
    static DATA: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^["']?(data|stringData)["']?:"#));
    let mut lines: Vec<Option<Cow<str>>> = text.split('\n').map(|line| Some(line.into())).collect();
    // For each line with content: its number, the column where that starts, whether it opens an item, and the content.
    let content = text.split('\n').enumerate().filter_map(|(number, line)| {
        let content = line.trim_start_matches([' ', '-']);
        let (column, is_control) = (line.len() - content.len(), content.starts_with("{{") || content.starts_with('#'));
        (!is_control && !line.trim().is_empty())
            .then(|| (number, column, line[..column].contains('-'), content.trim_end()))
    });
    let content: Vec<_> = content.collect();
    let mut done = 0;
    for (at, &(_, column, ..)) in content.iter().enumerate().filter(|(_, line)| KIND.is_match(line.3)) {
        let outside = |line: &(usize, usize, bool, &str)| line.1 < column || line.3.is_empty();
        let opens = |line: &(usize, usize, bool, &str)| line.1 == column && line.2;
        if at < done {
            continue;
        }
        let start = (0..=at).rev().find(|&index| outside(&content[index]) || opens(&content[index]));
        let start = start.map_or(0, |index| index + usize::from(outside(&content[index])));
        done = (at + 1..content.len())
            .find(|&index| outside(&content[index]) || opens(&content[index]))
            .unwrap_or(content.len());
        let (mut in_data, mut entry_column) = (false, None);
        for (index, &(number, own_column, _, content_text)) in content.iter().enumerate().take(done).skip(start) {
            // A Secret inside this one may have dropped the line already.
            let Some(line) = lines[number].take() else { continue };
            if own_column == column {
                (in_data, entry_column) = (DATA.is_match(content_text), None);
            }
            let is_entry = own_column == column || *entry_column.get_or_insert(own_column) == own_column;
            lines[number] = match content_text.split_once(':') {
                _ if !in_data => Some(line),
                Some((_, "")) if own_column == column => Some(line),
                Some((key, _)) if is_entry => Some(format!("{}{key}: {REDACTED}", &line[..own_column]).into()),
                _ => None,
            };
            // What looks like a comment or a template's line inside a value is part of the value.
            let next = content.get(index + 1).map_or(lines.len(), |next| next.0);
            let inside =
                |line: &mut Cow<str>| in_data && line.len() - line.trim_start().len() > entry_column.unwrap_or(column);
            lines[number + 1..next].iter_mut().for_each(|line| _ = line.take_if(inside));
        }
    }
    itertools::Itertools::join(&mut lines.into_iter().flatten(), "\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::catalog::Catalog;

    fn extra_vars(value: Value) -> Value {
        let mut object = json!({"spec": {"automationDef": {"secret": "tower", "extra_vars": value}}});
        Redactor::new(&[], &RedactionSettings::default())
            .redact(Catalog::builtin().named("PolicyAutomation").unwrap(), &mut object);
        assert_eq!(object["spec"]["automationDef"]["secret"], "tower");
        object["spec"]["automationDef"]["extra_vars"].take()
    }

    #[test]
    fn secrets_go_and_their_names_stay() {
        let given = json!({
            "db_password": "x", "apiToken": 1, "credentials": {"user": "x", "key": "x"}, "secretName": "a", "useToken": true,
            "secret": {"name": "a", "key": "b"}, "env": [{"name": "DB_PASSWORD", "value": "x"}, {"name": "TEAM", "value": "ops"}],
            "embedded": {"kind": "Secret", "metadata": {"name": "a"}, "data": {"name": "x"}},
        });
        let expected = json!({
            "db_password": REDACTED, "apiToken": REDACTED, "credentials": {"user": REDACTED, "key": REDACTED}, "secretName": "a", "useToken": true,
            "secret": {"name": "a", "key": "b"}, "env": [{"name": "DB_PASSWORD", "value": REDACTED}, {"name": "TEAM", "value": "ops"}],
            "embedded": {"kind": "Secret", "metadata": {"name": "a"}, "data": {"name": REDACTED}},
        });
        assert_eq!(extra_vars(given), expected);
        assert_eq!(extra_vars(expected.clone()), expected);
    }

    #[test]
    fn the_rest_of_a_url_stays() {
        for (given, expected) in [
            ("https://h/e?api_key=x.y&host_id=7", "https://h/e?api_key=REDACTED&host_id=7"),
            ("see http://me:p@ss@h:3128/a@b now", "see http://me:REDACTED@h:3128/a@b now"),
            ("https://h/byapikey/x/4.19/full.iso", "https://h/byapikey/REDACTED/4.19/full.iso"),
            ("ssh://git@h/repo?ref=main", "ssh://git@h/repo?ref=main"),
        ] {
            assert_eq!(extra_vars(json!({"link": given})), json!({"link": expected}));
        }
        assert_eq!(extra_vars(json!({"httpProxy": "me:x@h:3128"})), json!({"httpProxy": "me:REDACTED@h:3128"}));
    }

    #[test]
    fn a_secret_inside_a_secret_goes() {
        let text = "data:\n    a: x\n  kind: Secret\n  data:\n   b: x\n    c: x\nkind: Secret\n";
        assert_eq!(redact_yaml(text), "data:\n    a: REDACTED\nkind: Secret\n");
    }

    #[test]
    fn a_secret_inside_a_template_goes() {
        let template = "{{ range . }}\n- objectDefinition:\n    data:\n      a: x\n      b: |\n        x: x\n        # x\n    kind: Secret\n    type: Opaque\n\
                        - objectDefinition:\n    kind: ConfigMap\n    data:\n      a: stays\n{{ end }}\n";
        let expected = template.replace("a: x", "a: REDACTED").replace("|\n        x: x\n        # x", REDACTED);
        assert_eq!(extra_vars(json!({"raw": template})), json!({"raw": expected}));
    }
}
