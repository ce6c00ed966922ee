//! Where a value in text ends.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Syntax;
use crate::ingest::redact::{REDACTED, pattern};

/// How far to look for the bracket that closes a template or a list.
const BRACKET_REACH: usize = 1024;
const TRIPLE_QUOTE: &str = r#"""""#;

/// The scalars of the value at `start`, without their quotes. A list has several, and a mapping none.
pub fn scalars(text: &str, start: usize, syntax: Syntax) -> Vec<Range<usize>> {
    static BLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:![[:word:]!]+ +)?[|>][-+0-9]{0,2} *\r?\n"));
    static MAPPING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\[?\{(?:[\s"'\\}]|[[:word:]-]+:|$)"#));
    let rest = &text[start..];
    if let Syntax::Yaml { column } = syntax {
        if let Some(header) = BLOCK.find(rest) {
            return vec![block(text, start + header.end(), column)];
        } else if rest.starts_with(['\r', '\n']) {
            return lines_below(text, start, column);
        }
    }
    let may_nest = matches!(syntax, Syntax::Yaml { .. } | Syntax::Flow);
    if may_nest && MAPPING.is_match(rest) {
        return Vec::new();
    } else if may_nest && rest.starts_with('[') {
        return flow_items(text, start);
    }
    let first = scalar(text, start, syntax);
    match syntax {
        // A plain scalar may be folded over several lines.
        Syntax::Yaml { column } if text[first.end..].starts_with(['\r', '\n']) => {
            let folded = lines_below(text, first.end, column);
            [vec![first], folded].concat()
        }
        Syntax::Property => vec![with_continuation(text, first)],
        _ => vec![first],
    }
}

/// In a properties file, a backslash at the end of a line continues the value.
fn with_continuation(text: &str, mut value: Range<usize>) -> Range<usize> {
    while text[value.clone()].ends_with('\\') && text[value.end..].starts_with('\n') {
        value.end += 1 + text[value.end + 1..].lines().next().map_or(0, str::len);
    }
    value
}

fn scalar(text: &str, start: usize, syntax: Syntax) -> Range<usize> {
    let rest = &text[start..];
    if let Some(length) = template_length(rest) {
        return start..start + length;
    }
    if rest.starts_with(TRIPLE_QUOTE) {
        return quoted(text, start + TRIPLE_QUOTE.len(), TRIPLE_QUOTE, syntax);
    }
    let escapes = rest.bytes().take(7).take_while(|byte| *byte == b'\\').count();
    if rest[escapes..].starts_with(['"', '\'']) {
        return quoted(text, start + escapes + 1, &rest[..=escapes], syntax);
    }
    // An earlier rule, such as that for URLs, knew better where this one ends.
    if rest.starts_with(REDACTED) && !syntax.takes_line() {
        return start..start + REDACTED.len();
    }
    // ODBC puts braces around a value that has a semicolon in it.
    let is_braced = syntax == Syntax::ConnectionString && rest.starts_with('{');
    let braced = if is_braced { within_reach(rest).find('}').unwrap_or(0) } else { 0 };
    let length = terminator(syntax).find_at(rest, braced).map_or(rest.len(), |end| end.start());
    start..start + rest[..length].trim_end().len()
}

fn terminator(syntax: Syntax) -> &'static Regex {
    static YAML: LazyLock<Regex> = LazyLock::new(|| pattern(r"\n| #"));
    static PROPERTY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\n|%0A|;\r?(?m:$)| &&| \\\n| --[a-z]|(?:[ &]|; ?(?:[A-Za-z]+ )?)[A-Za-z][[:word:].-]+=[^=\n]")
    });
    static CONNECTION_STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[\n;]|\\*["'](?:[\s,}\]]|$)"#));
    static FLOW: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\n,}\]]"));
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"\s|\\n|%0A|[;,](?:\s|$)|[;&,][A-Za-z][[:word:].-]+[ =]|\\{0,7}["'](?:[\s,;)}\]]|$)"#)
    });
    match syntax {
        Syntax::Yaml { .. } => &YAML,
        Syntax::Property => &PROPERTY,
        Syntax::ConnectionString => &CONNECTION_STRING,
        Syntax::Flow => &FLOW,
        Syntax::Argument | Syntax::Prose => &WORD,
    }
}

fn template_length(rest: &str) -> Option<usize> {
    let (_, closing) = [("{{", "}}"), ("${", "}")].into_iter().find(|(opening, _)| rest.starts_with(opening))?;
    let length = within_reach(rest).find(closing)? + closing.len();
    // With more text joined to it, the template is only a part of the value.
    if rest[length..].starts_with(char::is_alphanumeric) { None } else { Some(length) }
}

/// From `start` to the closing `quote`, which has backslashes before it inside another string.
fn quoted(text: &str, start: usize, quote: &str, syntax: Syntax) -> Range<usize> {
    let rest = &text[start..];
    // In `echo "Password: " >&2`, the quote closes a string.
    if syntax == Syntax::Argument && rest.starts_with([' ', '\n', ',', ')', ';']) {
        return start..start;
    }
    // A template has quotes of its own.
    let mut at = template_length(rest).unwrap_or(0);
    while let Some(next) = rest[at..].chars().next() {
        if quote == "'" && rest[at..].starts_with("''") {
            at += 2;
        } else if rest[at..].starts_with(quote) || (next == '\n' && !syntax.takes_line()) {
            return start..start + at;
        } else if next == '\\' && quote != "'" && rest[at + 1..].starts_with(['\\', '"']) {
            at += 2;
        } else {
            at += next.len_utf8();
        }
    }
    start..start + rest.find('\n').unwrap_or(rest.len())
}

/// The lines from `start` on that are indented past `column`.
fn block(text: &str, start: usize, column: usize) -> Range<usize> {
    let is_inside = |line: &&str| line.trim().is_empty() || indent(line) > column;
    let length: usize = text[start..].split_inclusive('\n').take_while(is_inside).map(str::len).sum();
    trimmed(text, start..start + length)
}

/// The items of a list, or a scalar, that start on the line after their name.
fn lines_below(text: &str, start: usize, column: usize) -> Vec<Range<usize>> {
    let (mut items, mut at) = (Vec::new(), start);
    for line in text[start..].split_inclusive('\n') {
        let (content, line_start) = (line.trim(), at);
        at += line.len();
        if content.is_empty() {
            continue;
        }
        let is_item = content.starts_with("- ") && indent(line) >= column;
        let is_mapping = content.contains(": ") || content.ends_with(':');
        if is_mapping || content.starts_with(['#', '{']) || (!is_item && indent(line) <= column) {
            break;
        }
        let marker = if is_item { "- ".len() } else { 0 };
        items.push(scalar(&text[..at], line_start + indent(line) + marker, Syntax::Yaml { column }));
    }
    items
}

fn flow_items(text: &str, start: usize) -> Vec<Range<usize>> {
    let Some(length) = within_reach(&text[start..]).find(']') else { return vec![scalar(text, start, Syntax::Flow)] };
    let (list, mut at, mut items) = (&text[..start + length], start + 1, Vec::new());
    while at < list.len() {
        let item = scalar(list, trimmed(list, at..list.len()).start, Syntax::Flow);
        at = list[item.end..].find(',').map_or(list.len(), |comma| item.end + comma + 1);
        items.push(item);
    }
    items
}

fn within_reach(rest: &str) -> &str {
    &rest[..rest.floor_char_boundary(BRACKET_REACH)]
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn trimmed(text: &str, range: Range<usize>) -> Range<usize> {
    let start = range.start + indent(&text[range.clone()]);
    start..start + text[range].trim().len()
}
