//! Replaces secrets before anything is stored. Keys stay, and so do the names of Secrets.

mod yaml;

use std::borrow::Cow;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::catalog::{BUILTIN_RULES, Kind, KindRules, Object, Path, Shape, Step, Type};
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
/// These are parts of too many other words, so they count only as a key's last word, as in `ansible_become_pass`.
const SHORT_WORDS: [&str; 2] = ["pass", "pwd"];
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
        let kind = text("kind").filter(|_| self.defaults);
        let (is_secret, lists_secrets) = (kind == Some("Secret"), kind == Some("SecretList"));
        let is_owned_by_secret = self.defaults && map.get("owner").is_some_and(|owner| owner["kind"] == "Secret");
        // An environment variable, a Cluster's variable, or an ORM's copy of the value at a path.
        let has_value = map.contains_key("value");
        let value_is_secret = has_value
            && (text("name").is_some_and(|name| self.names_secret(name))
                || text("ownerPath").is_some_and(|path| self.path_names_secret(path)));
        if lists_secrets && let Some(Value::Array(items)) = map.get_mut("items") {
            let members = items.iter_mut().filter_map(Value::as_object_mut).flatten();
            members.filter(|(key, _)| is_data(key)).for_each(|(_, data)| blank(data, &[]));
        }
        if is_owned_by_secret && let Some(Value::Array(copies)) = map.get_mut("ownerValues") {
            copies.iter_mut().filter_map(|copy| copy.get_mut("value")).for_each(|value| blank(value, &[]));
        }
        for (key, child) in map {
            let field = object.and_then(|object| object.by_key(key));
            if is_secret && is_data(key) {
                blank(child, &[]);
            } else if (value_is_secret && key == "value") || (field.is_none() && self.names_secret(key)) {
                blank(child, &REFERENCE_KEYS);
            } else if let (true, Value::String(proxy)) = (self.defaults && names_proxy(key), &mut *child) {
                self.redact_proxy(proxy);
            } else if LABEL_MAPS.contains(&key.as_str()) {
                self.walk(child, Known::Labels);
            } else {
                self.walk(child, field.map_or(Known::FreeForm, |field| Known::Shape(&field.shape)));
            }
        }
    }

    fn names_secret(&self, key: &str) -> bool {
        // In `example.com/token`, the domain is no part of what the key says.
        let own = key.rsplit('/').next().unwrap_or(key);
        let key = folded(own);
        let is_last = |word: &&str| key.ends_with(word) && own.to_snake_case().rsplit('_').next() == Some(word);
        if self.defaults && SHORT_WORDS.iter().any(is_last) {
            return true;
        }
        self.words.iter().any(|word| key.contains(word)) && !HARMLESS_ENDINGS.iter().any(|ending| key.ends_with(ending))
    }

    /// Whether a path leads through a key that names a secret, as `.spec.credentials.admin` does, or ends in the value
    /// of a secret's name, as `.env[?(@.name=="DB_PASSWORD")].value` does.
    fn path_names_secret(&self, path: &str) -> bool {
        let holder = path.strip_suffix(".value").and_then(|holder| holder.rsplit('.').next());
        let steps = path.parse::<Path>().unwrap_or_default().0;
        let mut keys = steps.iter().filter_map(Step::key);
        // The value is wrapped in an object under the last key, and is judged by that as any other is.
        keys.next_back();
        holder.into_iter().chain(keys).any(|key| self.names_secret(key))
    }

    /// A proxy's address often has no scheme, and a password in it is often not escaped.
    fn redact_proxy(&self, proxy: &mut String) {
        static PASSWORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\w+://[^/:\s]*:)\S*(@[^@/?#\s]+/?)$"));
        let scheme = if proxy.contains("://") { "" } else { "x://" };
        let mut url = PASSWORD.replace(&format!("{scheme}{proxy}"), format!("${{1}}{REDACTED}${{2}}")).into_owned();
        self.redact_text(&mut url);
        *proxy = url.strip_prefix(scheme).unwrap_or(&url).into();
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
                None => *text = yaml::redact(text),
            }
        }
    }

    /// Takes a URL from its `://` on.
    fn redact_url(&self, url: &str) -> String {
        static USER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^://(?:([^/?#:]*:)[^/?#]*|([^/?#:]{20,}))@"));
        static PARAMETER: LazyLock<Regex> = LazyLock::new(|| pattern(r"([?&#;])([^=?&#;]+)=[^&#;')]+"));
        static WEB_TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"eyJ[\w-]+\.[\w-]+\.[\w-]*"));
        static TOKEN_SEGMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"/(byapikey|bytoken)/[^/?#]+"));
        // Go writes `&` so in JSON, which an annotation may hold.
        if url.contains(r"\u0026") && !url.contains('&') {
            return self.redact_url(&url.replace(r"\u0026", "&")).replace('&', r"\u0026");
        }
        // A long user name with no password is a token.
        let url = USER.replace(url, format!("://${{1}}{REDACTED}@"));
        let url = PARAMETER.replace_all(&url, |found: &Captures| {
            let name = folded(&found[2]);
            let secret = self.names_secret(&found[2])
                || ["sig", "key", "auth", "jwt"].contains(&name.as_str())
                || name.ends_with("signature");
            if secret { format!("{}{}={REDACTED}", &found[1], &found[2]) } else { found[0].to_owned() }
        });
        TOKEN_SEGMENT.replace_all(&WEB_TOKEN.replace_all(&url, REDACTED), format!("/${{1}}/{REDACTED}")).into_owned()
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a valid constant")
}

fn names_proxy(key: &str) -> bool {
    key.ends_with("roxy") || key.ends_with("PROXY")
}

fn is_data(key: &str) -> bool {
    key == "data" || key == "stringData"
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
            (r"https://h/i?arch=x\u0026api_key=y\u0026a=b", r"https://h/i?arch=x\u0026api_key=REDACTED\u0026a=b"),
            ("ssh://git@h/repo?ref=main", "ssh://git@h/repo?ref=main"),
        ] {
            assert_eq!(extra_vars(json!({"link": given})), json!({"link": expected}));
        }
    }

    #[test]
    fn a_proxy_loses_its_password_however_that_is_written() {
        for (key, given, expected) in [
            ("httpProxy", "me:x@h:3128", "me:REDACTED@h:3128"),
            ("httpsProxy", "http://me:a#b/c?d@e@h:3128/", "http://me:REDACTED@h:3128/"),
            ("HTTP_PROXY", "me:a#b@h", "me:REDACTED@h"),
            ("httpProxy", "http://h:3128", "http://h:3128"),
            ("noProxy", ".example.com,h:443,fd00::/8", ".example.com,h:443,fd00::/8"),
        ] {
            assert_eq!(extra_vars(json!({key: given})), json!({key: expected}));
        }
    }

    #[test]
    fn a_mapping_copies_no_secret_from_its_owner() {
        for (owner, path, goes) in [
            ("Secret", ".data.admin", true),
            ("ConfigMap", ".data.admin", false),
            ("Database", ".spec.credentials.admin", true),
            ("Database", r#".spec.env[?(@.name=="DB_PASSWORD")].value"#, true),
            ("Database", r#".spec.containers[?(@.name=="token-service")].admin"#, false),
            ("Database", ".spec.secretName", false),
        ] {
            let copy = json!({"ownerPath": path, "value": {"admin": "x"}});
            let mut object = json!({"status": {"owner": {"kind": owner, "name": "db"}, "ownerValues": [copy]}});
            Redactor::new(&[], &RedactionSettings::default())
                .redact(Catalog::builtin().named("OperatorResourceMapping").unwrap(), &mut object);
            let expected = json!({"ownerPath": path, "value": {"admin": if goes { REDACTED } else { "x" }}});
            assert_eq!(object["status"]["ownerValues"][0], expected);
        }
    }

    #[test]
    fn a_secret_inside_a_template_goes() {
        let template = "{{ range . }}\n- objectDefinition:\n    data:\n      a: x\n      b: |\n        x: x\n        # x\n    kind: Secret\n    type: Opaque\n\
                        - objectDefinition:\n    kind: ConfigMap\n    data:\n      a: stays\n{{ end }}\n";
        let expected = template.replace("a: x", "a: REDACTED").replace("|\n        x: x\n        # x", REDACTED);
        assert_eq!(extra_vars(json!({"raw": template})), json!({"raw": expected}));
    }
}
