//! Whether a value is a secret, given what its name says.

use std::sync::LazyLock;

use regex::Regex;

use super::meaning::Meaning;
use super::{REDACTED, pattern};

/// A longer part of a name is more likely to be random.
const LONGEST_WORD: usize = 20;

pub fn is_secret(meaning: Meaning, value: &str) -> bool {
    let value = value.trim();
    match meaning {
        Meaning::Plain => false,
        _ if is_placeholder(value) || is_public(value) => false,
        Meaning::Secret => true,
        Meaning::Reference => !is_object_name(value),
        Meaning::SecretOrName => !value.split(',').all(is_wording),
        Meaning::Mention => !is_wording(value) && !is_setting(value),
    }
}

/// Whether the value only stands for a secret that is filled in later, or has been taken out.
pub fn is_placeholder(value: &str) -> bool {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)^(?:\$\(|(?:\$\{[\w.]+\}|\$[A-Z_][A-Z0-9_]*|\$\d|%s|<[A-Za-z_ -]+>|\*+)$)"));
    static LOOKUP: LazyLock<Regex> = LazyLock::new(|| pattern("fromSecret|fromConfigMap|lookup|include"));
    let value = value.strip_prefix("Bearer ").or(value.strip_prefix("Basic ")).unwrap_or(value);
    if value.starts_with("{{") && value.ends_with("}}") {
        // A template may quote the secret itself, as `{{ "x" | base64enc }}` does.
        return !value.contains(['"', '\'']) || LOOKUP.is_match(value);
    }
    value.is_empty() || value == REDACTED || VARIABLE.is_match(value)
}

/// A switch, a file, a URL, a certificate or a public key. The rules for text still look inside it.
fn is_public(value: &str) -> bool {
    static PUBLIC: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) ^(?:
                (?i-u: true | false | yes | no | on | off | null | none | enabled | disabled ) $
                | [.~]{0,2} / [a-z0-9_.-]+ (?: / [a-z0-9_.-]* )+ $
                | / (?: etc | var | run | opt | home | root | tmp | mnt | usr ) / [[:^space:]]* $
                | [a-z0-9_./-]+ \. (?: pem | key | crt | json | ya?ml | txt ) $
                | (?: https? | file ) :// [[:^space:]]* $
                | -----BEGIN\ (?: CERTIFICATE | [A-Z\ ]* PUBLIC\ KEY )
                | ssh-(?: rsa | ed25519 ) \ AAAA
            )",
        )
    });
    PUBLIC.is_match(value)
}

/// Whether it can be `NAME` or `NAMESPACE/NAME`.
fn is_object_name(value: &str) -> bool {
    let is_part = |part: &str| {
        part.len() <= LONGEST_WORD && part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    value.split(['-', '.', '/']).all(is_part)
}

/// A name with a word in it, such as `db-creds-2`, or a constant, such as `InjectedIdentity` or `RBAC`.
fn is_wording(value: &str) -> bool {
    static CONSTANT: LazyLock<Regex> =
        LazyLock::new(|| pattern("^(?:[A-Za-z][a-z]{1,15}(?:[A-Z_][a-z]{2,15})*|[A-Z]{1,4}|[0-9]{1,3}|x509|oauth2)$"));
    // A part with only the letters of hexadecimal digits may be from a UUID.
    let is_word = |part: &str| {
        part.len() > 1 && part.bytes().all(|byte| byte.is_ascii_lowercase()) && part.bytes().any(|byte| byte > b'f')
    };
    CONSTANT.is_match(value) || (is_object_name(value) && value.split(['-', '.', '/']).any(is_word))
}

/// Prose or a document, an amount, a duration, a version, an address, a time, an ARN, or a list of words.
fn is_setting(value: &str) -> bool {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:[{\[]|arn:|(?:v?[0-9]{1,10}(?:[.:/T-]|[a-zA-Z]{1,2}$|[hms]|%$|$))+$|v[0-9]+(?:alpha|beta)[0-9]+$)",
        )
    });
    value.contains(char::is_whitespace) || SETTING.is_match(value) || value.split([',', ':', '=']).all(is_wording)
}
