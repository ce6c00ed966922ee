//! Secrets that follow their name in text: YAML, properties, INI, scripts, arguments, connection strings and XML.
//! Such text is often a template or a fragment, which no parser takes.

mod extent;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::meaning::Meaning;
use super::names::{self, Names};
use super::{pattern, values};

/// How a name is written, which says where its value ends.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    /// `name: value` on a line of its own, with the name in this column.
    Yaml { column: usize },
    /// `name=value` on a line of its own.
    Property,
    /// `;name=value`.
    ConnectionString,
    /// `{name: value, ...}`.
    Flow,
    /// `name=value` or `--name value` among other words.
    Argument,
    /// `name: value` in a sentence, or `name:value`, which may as well be a host and its port.
    Prose,
}

pub fn find(names: &Names, text: &str) -> Vec<Range<usize>> {
    [after_separators(names, text), after_flags(names, text), in_elements(names, text)].concat()
}

fn after_separators(names: &Names, text: &str) -> Vec<Range<usize>> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?-u)([\w./-]+)(?:\\{0,7}["']\]?)?[ \t]*(=>|:=|=+|:+)[ \t]*"#));
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?-u)^[\\"']{0,8}([\w.-]{1,100})"#));
    let (mut secrets, mut at) = (Vec::new(), 0);
    // What the pair before says of a `value` that follows, as `name: DB_PASSWORD` does.
    let mut announced = Meaning::Plain;
    // The pair before, if it is a `value` whose `name` may follow.
    let mut unnamed: Option<Range<usize>> = None;
    while let Some(found) = NAME.captures_at(text, at) {
        let (whole, name, separator) = (found.get_match(), &found[1], &found[2]);
        at = whole.end();
        let mut meaning = if name == "value" { announced } else { names.meaning(name) };
        announced = match VARIABLE.captures(&text[at..]) {
            Some(variable) if name == "name" => names.meaning(&variable[1]),
            Some(_) => Meaning::Plain,
            None => meaning,
        };
        if let Some(value) = unnamed.take()
            && name == "name"
            && is_same_mapping(&text[value.end..whole.start()])
        {
            find_in_value(text, value.end, syntax_of(text, value, ":"), announced, &mut secrets);
            announced = Meaning::Plain;
        } else if name == "value" && meaning == Meaning::Plain {
            unnamed = Some(whole.range());
        }
        if meaning == Meaning::Plain || separator.starts_with("==") || separator.starts_with("::") {
            continue;
        }
        let syntax = syntax_of(text, whole.range(), separator);
        if syntax == Syntax::Prose {
            // Images, ARNs and addresses have colons too.
            if meaning != Meaning::Secret || name.contains('/') || text[..whole.start()].ends_with([':', '@']) {
                continue;
            }
            meaning = Meaning::Mention;
        }
        at = find_in_value(text, at, syntax, meaning, &mut secrets);
    }
    secrets
}

/// Whether the text between two names leads to neither the next item of a list nor other braces.
fn is_same_mapping(between: &str) -> bool {
    !between.trim_end_matches([' ', '"', '\'', '\\']).ends_with(['-', '{'])
}

/// `--password X` in a command line, and as two items of a list in JSON or YAML.
fn after_flags(names: &Names, text: &str) -> Vec<Range<usize>> {
    static FLAG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?-u)\B(--?[A-Za-z][\w.-]*)(?:\\*["'],\s*|["']?\r?\n[ \t]*- +|[ \t]+(?:\\\n[ \t]*)?)"#)
    });
    let (mut secrets, mut at) = (Vec::new(), 0);
    while let Some(found) = FLAG.captures_at(text, at) {
        at = found.get_match().end();
        let meaning = names.meaning_of_flag(&found[1]);
        let has_no_value = text[at..].trim_start_matches(['\\', '"', '\'']).starts_with(['-', '|', '&', '=', '>']);
        if meaning != Meaning::Plain && !has_no_value {
            at = find_in_value(text, at, Syntax::Argument, meaning, &mut secrets);
        }
    }
    secrets
}

fn in_elements(names: &Names, text: &str) -> Vec<Range<usize>> {
    static ELEMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"<([[:word:]:.-]+)(?: [^<>]*)?>([^<]+)</"));
    let elements = ELEMENT.captures_iter(text).filter(|found| values::is_secret(names.meaning(&found[1]), &found[2]));
    elements.filter_map(|found| Some(found.get(2)?.range())).collect()
}

/// Notes the secrets in the value at `start`, and returns where to look for the next name.
fn find_in_value(text: &str, start: usize, syntax: Syntax, meaning: Meaning, secrets: &mut Vec<Range<usize>>) -> usize {
    let mut next = start;
    for scalar in extent::scalars(text, start, syntax) {
        let value = &text[scalar.clone()];
        if values::is_secret(meaning, value) {
            secrets.push(scalar.clone());
            next = scalar.end;
        } else if names::is_identifier(value) || scalar.start == start && !syntax.takes_line() {
            // Other values may have pairs of their own. Reading a bare word again could take quadratic time.
            next = scalar.end;
        }
    }
    next
}

impl Syntax {
    fn takes_line(self) -> bool {
        matches!(self, Self::Yaml { .. } | Self::Property)
    }
}

/// `head` is a name with its separator.
fn syntax_of(text: &str, head: Range<usize>, separator: &str) -> Syntax {
    let (written, before) = (&text[head.clone()], &text[..head.start]);
    let is_quoted = written.contains(['"', '\'']);
    let before = if is_quoted { before.trim_end_matches(['"', '\'', '\\']) } else { before };
    let before_indent = before.trim_end_matches([' ', '\t', '-', '#']);
    let starts_line = before_indent.is_empty() || before_indent.ends_with('\n');
    if separator != ":" {
        // An argument that is a whole string, or a whole item of a list, may have spaces in it.
        let is_in_command = written.starts_with('-') && !before.is_empty() && !before.ends_with("- ");
        return if starts_line && !is_in_command {
            Syntax::Property
        } else if before.ends_with(';') {
            Syntax::ConnectionString
        } else {
            Syntax::Argument
        };
    }
    let is_spaced = !written.ends_with(':') || text[head.end..].starts_with(['\r', '\n', '"', '\'']);
    if !is_spaced && !is_quoted {
        Syntax::Prose
    } else if starts_line {
        Syntax::Yaml { column: before.len() - before_indent.len() }
    } else if is_quoted || before.trim_end().ends_with(['{', ',']) {
        Syntax::Flow
    } else if text[head.end..].starts_with(['"', '\'']) || before.ends_with(['"', '\'']) || before.ends_with("  ") {
        Syntax::Argument
    } else {
        Syntax::Prose
    }
}
