//! Credentials in URLs, whose other parts stay.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::meaning::Meaning;
use super::names::{Names, folded};
use super::{REDACTED, pattern, values};

pub fn redact<'t>(names: &Names, text: &'t str) -> Cow<'t, str> {
    static URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"://[^\s"<>]+"#));
    URL.replace_all(text, |url: &Captures| {
        // Go writes `&` so in JSON.
        if url[0].contains(r"\u0026") && !url[0].contains('&') {
            return redact_url(names, &url[0].replace(r"\u0026", "&")).replace('&', r"\u0026");
        }
        redact_url(names, &url[0])
    })
}

pub fn is_proxy_field(name: &str) -> bool {
    name.ends_with("roxy") || name.ends_with("PROXY")
}

/// A proxy's address often has no scheme, and a password in it is often not escaped.
pub fn redact_proxy(proxy: &mut String) {
    static PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:[[:word:]]+://[^/:\s]*:(\S+)|[^/:\s]*:([^/\s]\S*))@[^@/?#\s]+/?$"));
    let password = PASSWORD.captures(proxy).and_then(|found| found.get(1).or(found.get(2)));
    // An image with a tag and a digest has the same form.
    if let Some(password) = password.filter(|password| !values::is_placeholder(password.as_str()))
        && !proxy.contains("@sha256:")
    {
        proxy.replace_range(password.range(), REDACTED);
    }
}

/// Takes a URL from its `://` on, with any others that follow it in a list.
fn redact_url(names: &Names, url: &str) -> String {
    // A password that has `/`, `?` or `#` in it is told from a port by its letters. A long user name alone is a token.
    static USER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"://(?:([^/?#:]*:)([^/?#]*)|([^/?#:@\[]*:)([0-9]*[[:alpha:]+][^@:]*)|([^/?#:]{20,}))@")
    });
    static PARAMETER: LazyLock<Regex> = LazyLock::new(|| pattern(r"([?&#;])([^=?&#;]+)=([^&#;')]+)"));
    static TOKEN_SEGMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"/(byapikey|bytoken)/[^/?#]+"));
    let url = USER.replace_all(url, |found: &Captures| {
        let user = found.get(1).or(found.get(3)).map_or("", |user| user.as_str());
        let password = found.get(2).or(found.get(4)).or(found.get(5)).map_or("", |password| password.as_str());
        let is_image = url[found.get_match().end()..].starts_with("sha256:");
        if is_image || values::is_placeholder(password) { found[0].to_owned() } else { format!("://{user}{REDACTED}@") }
    });
    let url = PARAMETER.replace_all(&url, |found: &Captures| {
        // The pattern ends before the bracket of a variable such as `$(TOKEN)`, which is a placeholder all the same.
        if is_secret_parameter(names, &found[2]) && !values::is_placeholder(&found[3]) && !found[3].starts_with("{{") {
            return format!("{}{}={REDACTED}", &found[1], &found[2]);
        }
        found[0].to_owned()
    });
    TOKEN_SEGMENT.replace_all(&url, format!("/${{1}}/{REDACTED}")).into_owned()
}

/// A URL does not refer to a Secret by name, so what may be a secret is one.
fn is_secret_parameter(names: &Names, parameter: &str) -> bool {
    let letters = folded(parameter);
    let is_signature = ["sig", "key", "jwt"].contains(&letters.as_str()) || letters.ends_with("signature");
    is_signature || names.meaning(parameter) != Meaning::Plain
}
