//! How a path is written and read.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use super::{Comparison, ItemTest, Path, Step};
use crate::error::{ApiError, Result, excerpt};

const MAX_STEPS: usize = 64;

impl Path {
    /// How much of the start of `text` is a path, or all of it if that is malformed.
    pub fn length_in(text: &str) -> usize {
        let mut parser = Parser { rest: text };
        parser.steps().map_or(text.len(), |_| text.len() - parser.rest.len())
    }
}

impl FromStr for Path {
    type Err = ApiError;

    fn from_str(text: &str) -> Result<Self> {
        let bare = text.trim();
        let bare = bare.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(bare);
        let mut parser =
            Parser { rest: bare.strip_prefix('$').filter(|rest| rest.starts_with(['.', '['])).unwrap_or(bare) };
        let steps = parser.steps().and_then(|steps| match parser.rest {
            "" => Ok(steps),
            _ => Err("a `.` or `[` must come between two steps"),
        });
        steps.map(Self).map_err(|cause| ApiError::bad_request(format!("`{}` is not a path: {cause}", excerpt(text))))
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn steps(&mut self) -> Result<Vec<Step>, &'static str> {
        let mut steps = Vec::new();
        while self.rest.starts_with(['.', '[']) || steps.is_empty() {
            self.eat(".");
            steps.push(if self.eat("[") {
                self.bracket()?
            } else if self.eat("*") {
                Step::Values
            } else if self.eat("@entries") {
                Step::Entries
            } else {
                Step::Key(self.name()?)
            });
            if steps.len() > MAX_STEPS {
                return Err("it has more than 64 steps");
            }
        }
        Ok(steps)
    }

    fn bracket(&mut self) -> Result<Step, &'static str> {
        let step = if self.eat("*") {
            Step::Items
        } else if self.eat("?(@") {
            self.filter()?
        } else if let Some(key) = self.quoted()? {
            Step::Key(key)
        } else {
            // Printer columns write the last item as the slice `-1:`.
            let index = self.take_until(|c| c == ']').trim();
            let index = if index == "-1:" { Ok(-1) } else { index.parse() };
            Step::Index(index.map_err(|_| "brackets take an index, `*`, a quoted key or `?(@.field==value)`")?)
        };
        if self.eat("]") { Ok(step) } else { Err("a `]` is missing") }
    }

    fn filter(&mut self) -> Result<Step, &'static str> {
        let mut tests = vec![self.item_test()?];
        while tests.len() < MAX_STEPS && self.eat("&&") {
            self.rest = self.rest.trim_start();
            if !self.eat("@") {
                return Err("an `@` must follow `&&`");
            }
            tests.push(self.item_test()?);
        }
        if self.eat(")") { Ok(Step::Match(tests)) } else { Err("a filter's `)` is missing") }
    }

    fn item_test(&mut self) -> Result<ItemTest, &'static str> {
        let mut field = Vec::new();
        while field.len() < MAX_STEPS {
            if self.eat(".") {
                field.push(self.name()?);
            } else if self.eat("[") {
                match self.quoted()? {
                    Some(key) if self.eat("]") => field.push(key),
                    _ => return Err("brackets in a filter take a quoted key"),
                }
            } else {
                break;
            }
        }
        let mut test = None;
        if let Some((comparison, rest)) = Comparison::split(self.rest.trim_start()) {
            self.rest = rest.trim_start();
            let value = match self.quoted()? {
                Some(text) => Value::String(text),
                None => serde_json::from_str(self.take_until(|c| c == ')' || c == '&'))
                    .ok()
                    .filter(|value: &Value| value.is_number() || value.is_boolean())
                    .ok_or("a filter compares with a quoted string, a number, true or false")?,
            };
            test = Some((comparison, value));
        }
        self.rest = self.rest.trim_start();
        Ok(ItemTest { field, comparison: test })
    }

    fn name(&mut self) -> Result<String, &'static str> {
        let name = self.escaped_until(|c| c.is_whitespace() || ".[]()=!<>,'\"".contains(c));
        if name.is_empty() { Err("a field name is missing") } else { Ok(name) }
    }

    fn quoted(&mut self) -> Result<Option<String>, &'static str> {
        let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) else { return Ok(None) };
        let text = self.escaped_until(|c| quote.starts_with(c));
        if self.eat(quote) { Ok(Some(text)) } else { Err("a closing quote is missing") }
    }

    fn escaped_until(&mut self, stop: impl Fn(char) -> bool) -> String {
        let mut text = String::new();
        let mut chars = self.rest.chars();
        while let Some(c) = chars.next().filter(|c| !stop(*c)) {
            text.push(if c == '\\' { chars.next().unwrap_or(c) } else { c });
            self.rest = chars.as_str();
        }
        // Stored objects have U+FFFD wherever they had NUL.
        text.replace('\0', "\u{fffd}")
    }

    fn take_until(&mut self, stop: impl Fn(char) -> bool) -> &str {
        let (taken, rest) = self.rest.split_at(self.rest.find(stop).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }
}

/// Page cursors depend on the plain form. `{:#}` puts compared values in double quotes, as kubectl's manual does.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.0.iter().enumerate() {
            let dot = if index == 0 { "" } else { "." };
            match step {
                Step::Key(key) => write_key(f, dot, key)?,
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Items => f.write_str("[*]")?,
                Step::Values => write!(f, "{dot}*")?,
                Step::Entries => write!(f, "{dot}@entries")?,
                Step::Match(tests) => {
                    for (place, test) in tests.iter().enumerate() {
                        f.write_str(if place == 0 { "[?(" } else { " && " })?;
                        test.fmt(f)?;
                    }
                    f.write_str(")]")?;
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for ItemTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("@")?;
        self.field.iter().try_for_each(|key| write_key(f, ".", key))?;
        let mark = if f.alternate() { '"' } else { '\'' };
        match &self.comparison {
            Some((comparison, Value::String(text))) => write!(f, "{}{}", comparison.symbol(), quote(text, mark)),
            Some((comparison, value)) => write!(f, "{}{value}", comparison.symbol()),
            None => Ok(()),
        }
    }
}

fn write_key(f: &mut fmt::Formatter<'_>, dot: &str, key: &str) -> fmt::Result {
    let plain = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if plain { write!(f, "{dot}{key}") } else { write!(f, "[{}]", quote(key, '\'')) }
}

fn quote(text: &str, mark: char) -> String {
    format!("{mark}{}{mark}", text.replace('\\', "\\\\").replace(mark, &format!("\\{mark}")))
}

impl serde::Serialize for Path {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Path {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Splits at the commas that are outside brackets and quotes and have no backslash before them.
pub fn split_list(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut depth, mut quote) = (Vec::new(), 0, 0_usize, None);
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (c, quote) {
            ('\\', _) => _ = chars.next(),
            (c, Some(open)) if c == open => quote = None,
            (_, Some(_)) => {}
            ('\'' | '"', None) if depth > 0 => quote = Some(c),
            ('[' | '(', None) => depth += 1,
            (']' | ')', None) => depth = depth.saturating_sub(1),
            (',', None) if depth == 0 => {
                parts.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_what_kubectl_reads() {
        let object = json!({"labels": {"a.b/c": "d"}, "list": [{"type": "A", "n": 1}, {"type": "B", "n": 2}]});
        for (path, expected) in [
            (".labels['a.b/c']", json!("d")),
            (r"labels.a\.b/c", json!("d")),
            ("{.list[-1].n}", json!(2)),
            (r#"list[?(@.type=="B")].n"#, json!(2)),
            ("list[?(@.n < 2)].type", json!("A")),
            ("list[?(@.n>0 && @.type=='B')].n", json!(2)),
            ("list[*].n", json!([1, 2])),
            ("labels.@entries[*].key", json!(["a.b/c"])),
            ("list.n", Value::Null),
        ] {
            let parsed: Path = path.parse().unwrap();
            assert_eq!(parsed.read(&object), expected, "{path}");
            assert_eq!(parsed.to_string().parse::<Path>().unwrap(), parsed);
        }
    }

    #[test]
    fn refuses_what_is_no_path() {
        for path in ["", ".", "a..b", "a[", "a[x]", "a['b]", "a[?(@.b==c)]", "a b", "a[0]b"] {
            assert!(path.parse::<Path>().is_err(), "{path}");
        }
    }

    #[test]
    fn splits_lists_between_paths_only() {
        assert_eq!(split_list(r"a['x,]'],b\,c,d in (1,2)"), [r"a['x,]']", r"b\,c", "d in (1,2)"]);
    }
}
