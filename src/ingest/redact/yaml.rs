//! Secrets in YAML that is held in a string. Such text is usually a template, which no parser takes, so this goes by
//! lines and braces.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{REDACTED, pattern};

pub fn redact(text: &str) -> String {
    in_blocks(&in_braces(text))
}

/// A mapping in flow style that is still open.
#[derive(Default)]
struct Braces {
    start: usize,
    is_data: bool,
    is_secret: bool,
    data: Vec<Range<usize>>,
}

fn in_braces(text: &str) -> String {
    const TOKENS: &str = r#"\b(?:data|stringData)["']?:\s*\{|[{}]|\bkind["']?:\s*["']?Secret\b"#;
    static OUTSIDE: LazyLock<Regex> = LazyLock::new(|| pattern(TOKENS));
    // A quoted value may have braces of its own. Elsewhere, it may also hold a whole Secret.
    static IN_DATA: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r#"{TOKENS}|:\s*(?:"(?:[^"\\\n]|\\.)*"|(?:'[^'\n]*')+)"#)));
    let (mut open, mut secrets) = (Vec::<Braces>::new(), Vec::new());
    let mut close = |open: &mut Vec<Braces>, end: usize| {
        let Some(closed) = open.pop() else { return };
        if closed.is_secret {
            secrets.extend(closed.data);
        }
        if closed.is_data
            && let Some(outer) = open.last_mut()
        {
            outer.data.push(closed.start..end);
        }
    };
    let mut at = 0;
    loop {
        let tokens = if open.last().is_some_and(|last| last.is_data) { &IN_DATA } else { &OUTSIDE };
        let Some(token) = tokens.find_at(text, at) else { break };
        at = token.end();
        match token.as_str() {
            quoted if quoted.starts_with(':') => {}
            "}" => close(&mut open, token.end()),
            opening if opening.ends_with('{') => {
                open.push(Braces { start: token.end() - 1, is_data: opening != "{", ..Braces::default() })
            }
            _kind_secret => {
                if let Some(braces) = open.last_mut() {
                    braces.is_secret = true;
                }
            }
        }
    }
    while !open.is_empty() {
        close(&mut open, text.len());
    }
    secrets.sort_by_key(|range| range.start);
    let (mut redacted, mut done) = (String::new(), 0);
    for range in secrets {
        if let Some(kept) = text.get(done..range.start) {
            redacted.extend([kept, REDACTED]);
            done = range.end;
        }
    }
    redacted + &text[done..]
}

/// A line that is not blank, a comment or a template's directive.
struct ContentLine<'a> {
    number: usize,
    /// Where the content starts, after the indent and any dashes.
    column: usize,
    starts_item: bool,
    content: &'a str,
}

impl<'a> ContentLine<'a> {
    fn parse(number: usize, line: &'a str) -> Option<Self> {
        let content = line.trim_start_matches([' ', '-']);
        if line.trim().is_empty() || content.starts_with("{{") || content.starts_with('#') {
            return None;
        }
        let column = line.len() - content.len();
        Some(Self { number, column, starts_item: line[..column].contains('-'), content: content.trim_end() })
    }
}

/// The indexes of the lines of the mapping that has the key at `key_index`.
fn mapping_around(content: &[ContentLine], key_index: usize) -> Range<usize> {
    let column = content[key_index].column;
    // A line with only dashes, such as `---`, has no content.
    let is_outside = |line: &ContentLine| line.column < column || line.content.is_empty();
    let is_boundary = |line: &ContentLine| is_outside(line) || (line.column == column && line.starts_item);
    let start = match content[..=key_index].iter().rposition(is_boundary) {
        Some(index) if is_outside(&content[index]) => index + 1,
        Some(index) => index,
        None => 0,
    };
    let end = (key_index + 1..content.len()).find(|&index| is_boundary(&content[index])).unwrap_or(content.len());
    start..end
}

fn in_blocks(text: &str) -> String {
    static KIND: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^["']?kind["']?:\s*["']?Secret["']?\s*(#.*)?$"#));
    static DATA: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^["']?(data|stringData)["']?:"#));
    let mut lines: Vec<Option<Cow<str>>> = text.split('\n').map(|line| Some(line.into())).collect();
    let content: Vec<_> =
        text.split('\n').enumerate().filter_map(|(number, line)| ContentLine::parse(number, line)).collect();
    let mut done = 0;
    for (at, kind_line) in content.iter().enumerate() {
        if at < done || !KIND.is_match(kind_line.content) {
            continue;
        }
        let (secret, column) = (mapping_around(&content, at), kind_line.column);
        done = secret.end;
        let (mut in_data, mut entry_column) = (false, None);
        for index in secret {
            let ContentLine { number, column: own_column, content: content_text, .. } = content[index];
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
            let next = content.get(index + 1).map_or(lines.len(), |next| next.number);
            let inside =
                |line: &mut Cow<str>| in_data && line.len() - line.trim_start().len() > entry_column.unwrap_or(column);
            for line in &mut lines[number + 1..next] {
                line.take_if(inside);
            }
        }
    }
    itertools::Itertools::join(&mut lines.into_iter().flatten(), "\n")
}

#[cfg(test)]
mod tests {
    use super::redact;

    #[test]
    fn a_secret_inside_a_secret_goes() {
        let text = "data:\n    a: x\n  kind: Secret\n  data:\n   b: x\n    c: x\nkind: Secret\n";
        assert_eq!(redact(text), "data:\n    a: REDACTED\nkind: Secret\n");
    }

    #[test]
    fn a_secret_in_flow_style_goes() {
        let text = "- {data: {a: '{{ .x }}'}, metadata: {name: a}, kind: Secret}\n- {kind: ConfigMap, data: {a: stays}}\n\
                    - {kind: Secret, stringData: {a: {kind: Secret, data: {b: x}}, c: unclosed";
        let expected = "- {data: REDACTED, metadata: {name: a}, kind: Secret}\n- {kind: ConfigMap, data: {a: stays}}\n\
                        - {kind: Secret, stringData: REDACTED";
        assert_eq!(redact(text), expected);
        assert_eq!(redact(expected), expected);
        for value in [r#""x}y""#, r#""x\"{y""#, "'it''s }'", "it's"] {
            let text = format!("{{stringData: {{a: {value}, b: x}}, kind: Secret}}");
            assert_eq!(redact(&text), "{stringData: REDACTED, kind: Secret}", "{value}");
        }
    }
}
