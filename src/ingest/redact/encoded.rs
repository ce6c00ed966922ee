//! Secrets in base64, gzip and data URLs.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use flate2::read::GzDecoder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::{Captures, Regex};

use super::pattern;

/// Shorter runs hold too little for a name and its secret.
static BASE64: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Za-z0-9+/]{14,}={0,2}"));
/// Tools wrap base64 at 60, 64 or 76 columns.
const WRAPPED_LINE: usize = 60;
/// Text compresses to a tenth or so.
const MAX_INFLATION: usize = 64;
const GZIP: [u8; 3] = [0x1f, 0x8b, 0x08];

/// What a run of base64 decodes to.
pub enum Decoded {
    Text(String),
    Inflated(String),
    /// A key in binary form, or more than can be inflated and looked at.
    Secret,
    Other,
}

/// Redacts inside percent-encoded data URLs, in which Ignition holds files.
pub fn redact_data_urls(text: &str, redact_text: impl Fn(&str) -> Option<String>) -> Cow<'_, str> {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    static DATA_URL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(data:[[:word:]/+.;=-]*,)([^\s"\\]*[^\s"\\',}\]])"#));
    DATA_URL.replace_all(text, |url: &Captures| {
        if url[2].contains('%')
            && let Some(redacted) = redact_text(&percent_decode_str(&url[2]).decode_utf8_lossy())
        {
            return format!("{}{}", &url[1], utf8_percent_encode(&redacted, ESCAPED));
        }
        url[0].to_owned()
    })
}

pub fn has_base64(text: &str) -> bool {
    BASE64.is_match(text)
}

/// The runs of base64 that hold a secret.
pub fn find_in_base64(text: &str, holds_secret: impl Fn(&Decoded) -> bool) -> Vec<Range<usize>> {
    let (mut secrets, mut at) = (Vec::new(), 0);
    while let Some(first_line) = BASE64.find_at(text, at) {
        at = first_line.end();
        if !is_worth_decoding(first_line.as_str()) {
            continue;
        }
        at = end_of_wrapped(text, first_line.range());
        if holds_secret(&decode(&text[first_line.start()..at])) {
            secrets.push(first_line.start()..at);
        }
    }
    secrets
}

/// The text that a whole value is the base64 of, compressed or not.
pub fn decoded_text(value: &str) -> Option<String> {
    if !is_worth_decoding(value) {
        return None;
    }
    match decode(value) {
        Decoded::Text(text) | Decoded::Inflated(text) => Some(text),
        Decoded::Secret | Decoded::Other => None,
    }
}

/// Most runs are words, paths and digests, which their first bytes tell from text and keys.
fn is_worth_decoding(run: &str) -> bool {
    let mut start = [0; 9];
    let Some(first_digits) = run.as_bytes().get(..12) else { return false };
    if STANDARD_NO_PAD.decode_slice(first_digits, &mut start).is_err() {
        return false;
    }
    is_text(&start) || start.starts_with(&GZIP) || is_der_key(&start)
}

fn is_text(start: &[u8]) -> bool {
    // The last character may be cut.
    let is_utf8 = std::str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
    is_utf8 && start.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
}

/// PKCS #1, #8 and #12 and SEC 1 keys are a sequence that starts with a version. Certificates and public keys do not.
fn is_der_key(bytes: &[u8]) -> bool {
    let members = match bytes {
        [0x30, 0x82, _, _, rest @ ..] | [0x30, 0x81, _, rest @ ..] | [0x30, 0x20..=0x7f, rest @ ..] => rest,
        _ => return false,
    };
    matches!(members, [0x02, 0x01, 0 | 1 | 3, 0x02 | 0x04 | 0x30, ..])
}

fn end_of_wrapped(text: &str, mut line: Range<usize>) -> usize {
    static NEXT_LINE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(?:\r?\n|\\n)[ \t]*([A-Za-z0-9+/]+={0,2})(?:[\r\n"'\\]|$)"#));
    while line.len() >= WRAPPED_LINE && !text[..line.end].ends_with('=') {
        let Some(next) = NEXT_LINE.captures(&text[line.end..]).and_then(|found| found.get(1)) else { break };
        line = line.end + next.start()..line.end + next.end();
    }
    line.end
}

fn decode(run: &str) -> Decoded {
    let mut digits = run.replace(r"\n", "").into_bytes();
    digits.retain(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
    // A run that was cut off is read up to its last whole group.
    let whole_groups = &digits[..digits.len() / 4 * 4];
    let Ok(bytes) = STANDARD_NO_PAD.decode(&digits).or_else(|_| STANDARD_NO_PAD.decode(whole_groups)) else {
        return Decoded::Other;
    };
    if is_der_key(&bytes) || bytes.starts_with(b"openssh-key-v1") {
        return Decoded::Secret;
    } else if !bytes.starts_with(&GZIP) {
        return Decoded::Text(String::from_utf8_lossy(&bytes).into_owned());
    }
    let (limit, mut inflated) = (bytes.len() * MAX_INFLATION, Vec::new());
    // What comes before a fault in the stream can be read by anyone, so it is looked at too.
    GzDecoder::new(bytes.as_slice()).take(limit as u64).read_to_end(&mut inflated).ok();
    if inflated.len() == limit {
        return Decoded::Secret;
    }
    Decoded::Inflated(String::from_utf8_lossy(&inflated).into_owned())
}
