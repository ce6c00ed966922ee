//! What the name of a field, variable, argument or parameter says about its value.

use heck::ToSnakeCase;
use itertools::Itertools;
use regex::Regex;

use super::meaning::Meaning;
use super::{RedactionSettings, formats, pattern};

// Each list has its words between spaces. Names are compared in lower case, without punctuation.

const PASSWORDS: &str = "password passwd passphrase passcode";
const KEYS_AND_TOKENS: &str = "token privatekey apikey accesskey secretkey encryptionkey signingkey accountkey \
    sharedkey licensekey masterkey clientkey tlskey authkey hmackey sessionkey storagekey subscriptionkey";
const SECRETS_OR_NAMES: &str = "secret credential authorization kubeconfig dockerconfigjson dockercfg";
/// These are parts of too many other words, so they count only as a name's last word, as in `ansible_become_pass`.
const SHORT_SECRETS: &str = "pass pwd pw psk";
const SHORT_SECRETS_OR_NAMES: &str = "auth creds cookie";
/// Before `secret`, these make it the secret itself.
const BEFORE_A_SECRET: &str =
    "client shared app api jwt hmac signing session cookie consumer encryption access key bind radius chap";
/// Before `secret`, these make it the name of one.
const BEFORE_A_REFERENCE: &str = "pull push existing tls ssl ca cert certificate auth connection credential credentials \
    password config from ssh data source";
/// A flag that starts so is a switch, and what follows it is another argument.
const SWITCHES: &str = "no ask use skip enable disable allow require show prompt with without";
/// These stand for the value itself, as in `tokenValue` and `password: {value: ...}`.
const CARRIERS: &str = "value values data stringdata string text plain plaintext raw content contents literal inline \
    hash base base64 b64 encoded pem pin default";
/// A name that ends so says where a secret is or what it is like.
const SETTINGS: &str = "name names namespace namespaces ref refs reference references selector selectors from \
    file files path paths dir directory location mount mounts volume volumes url urls uri endpoint endpoints \
    type types kind class mode modes method methods policy policies strategy format algorithm encoding provider \
    providers store source backend engine driver version generation uid ttl seconds minutes hours days timeout \
    interval period duration lifetime maxage expiry expiration expires time timestamp length size count limit \
    enabled disabled required optional issuer audience audiences scope scopes usages groups prefix suffix header \
    label labels annotation annotations description message reason status state phase arn region stdin env izer \
    checksum image template items rotation encryption authentication complexity reviewer signer";
/// Beside a secret, these say whose it is and what it opens.
const IDENTITIES: &str =
    "user login email id host server address port database account role group domain realm metadata schema properties";
const FILE_TYPES: &str = "sh py js yaml yml json xml html conf config cfg ini toml properties sql tmpl";

/// Matches every built-in word, but not `passed` or `author`, which Agents are full of.
const CUE: &str = r"(?i-u:pass(?:[wpc_0-9]|\b)|pw(?:d|_|\b)|psk|token|secret|cred|key|auth(?:oriz|_|\b)|cookie|kube[_-]?config|docker[_-]?c)";

pub struct Names {
    /// Whether the built-in rules apply.
    pub defaults: bool,
    configured: Vec<String>,
    /// Matches every name that is not plain.
    name_cue: Regex,
    /// Matches every text in which a rule may find something, except in base64.
    pub text_cue: Regex,
}

impl Names {
    pub fn new(settings: &RedactionSettings) -> Self {
        let configured: Vec<_> = settings.keys.iter().map(|key| folded(key)).filter(|word| !word.is_empty()).collect();
        let spaced = |word: &String| format!("(?i:{})", word.chars().join(r"[[:^alnum:]]*"));
        let name_cue = configured.iter().map(spaced).chain([CUE.to_owned()]).join("|");
        let text_cue = format!("{name_cue}|://|data:|{}", formats::cue());
        Self { defaults: settings.defaults, configured, name_cue: pattern(&name_cue), text_cue: pattern(&text_cue) }
    }

    pub fn meaning(&self, name: &str) -> Meaning {
        // Helm charts note the digest of a Secret under `checksum/secret`.
        if !self.name_cue.is_match(name) || name.starts_with("checksum/") {
            return Meaning::Plain;
        }
        // In `example.com/token`, the domain is no part of what the name says.
        let name = name.rsplit('/').next().unwrap_or(name);
        if self.is_configured(name) {
            Meaning::Secret
        } else if self.defaults {
            builtin_meaning(name)
        } else {
            Meaning::Plain
        }
    }

    /// What a flag such as `--password` says about the argument after it.
    pub fn meaning_of_flag(&self, argument: &str) -> Meaning {
        let Some(flag) = argument.strip_prefix('-') else { return Meaning::Plain };
        let flag = flag.trim_start_matches('-');
        let is_switch = flag.split_once('-').is_some_and(|(first, _)| is_among(first, SWITCHES));
        if is_switch || !is_identifier(flag) { Meaning::Plain } else { self.meaning(flag) }
    }

    /// Whether the values of a map under this secret's name are secrets under any key, as in `passwords: {ann: ...}`.
    pub fn is_collection(&self, name: &str) -> bool {
        name.ends_with(['s', 'S']) || is_carrier(name) || self.is_configured(name)
    }

    fn is_configured(&self, name: &str) -> bool {
        let name = folded(name);
        let mut endings = self.configured.iter().filter_map(|word| name.rsplit_once(word.as_str()));
        endings.any(|(_, after)| !ends_in(after, SETTINGS))
    }
}

fn builtin_meaning(name: &str) -> Meaning {
    let words = name.to_snake_case();
    let last_word = words.rsplit('_').next().unwrap_or_default();
    if is_among(last_word, SHORT_SECRETS) {
        return Meaning::Secret;
    } else if is_among(last_word, SHORT_SECRETS_OR_NAMES) {
        return Meaning::SecretOrName;
    }
    // The last of these words decides: `passwordSecret` is a Secret, and `secretPassword` a password.
    let letters = folded(name);
    let stems = [PASSWORDS, KEYS_AND_TOKENS, SECRETS_OR_NAMES].into_iter().flat_map(str::split_whitespace);
    let found = stems.filter_map(|stem| Some((stem, letters.rsplit_once(stem)?)));
    let Some((stem, (before, after))) = found.min_by_key(|(_, (_, after))| after.len()) else { return Meaning::Plain };
    let is_last = matches!(after.trim_end_matches(|c: char| c.is_ascii_digit()), "" | "s");
    if !is_last {
        return meaning_with_ending(stem, after);
    }
    if is_among(before, "max min num") {
        Meaning::Plain
    } else if !is_among(stem, SECRETS_OR_NAMES) {
        Meaning::Secret
    } else if stem != "secret" {
        Meaning::SecretOrName
    } else if ends_in(before, BEFORE_A_REFERENCE) {
        Meaning::Reference
    } else if ends_in(before, BEFORE_A_SECRET) || name.ends_with("SECRET") {
        Meaning::Secret
    } else {
        Meaning::SecretOrName
    }
}

fn meaning_with_ending(stem: &str, ending: &str) -> Meaning {
    if is_among(ending, CARRIERS) {
        Meaning::Secret
    } else if ends_in(ending, SETTINGS) {
        Meaning::Plain
    } else if is_among(stem, PASSWORDS) && ending != "key" && !ends_in(ending, FILE_TYPES) {
        Meaning::Secret
    } else {
        Meaning::Mention
    }
}

pub fn is_carrier(name: &str) -> bool {
    is_among(&folded(name), CARRIERS)
}

/// Whether a field beside a secret describes it, as `path` and `username` do.
pub fn is_description(name: &str) -> bool {
    let words = name.to_snake_case();
    ends_in(&folded(name), SETTINGS) || is_among(words.rsplit('_').next().unwrap_or_default(), IDENTITIES)
}

/// Whether a string can be the name in a name and value pair.
pub fn is_identifier(text: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || "_-./ ".contains(c);
    text.chars().all(is_allowed) && !text.contains(super::REDACTED)
}

pub fn folded(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn ends_in(letters: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| letters.ends_with(listed))
}
