//! Label selectors as Kubernetes has them, and field selectors on any path.

use serde_json::Value;

use super::filter::{Filter, Test, TextTest};
use super::operator::literal;
use super::rulebook;
use crate::catalog::{Catalog, Comparison, HAS_PROBLEM, Kind, Operand, Origin, Path, Type, split_list};
use crate::error::{ApiError, Result, excerpt};
use crate::quantity;

pub fn labels(text: &str) -> Result<Filter> {
    each_requirement(text, label_requirement)
}

pub fn fields(text: &str, kind: &Kind, catalog: &Catalog) -> Result<Filter> {
    each_requirement(text, |requirement| match requirement {
        // Kubernetes skips an empty one here, though not among labels.
        "" => Ok(Filter::default()),
        _ => field_requirement(requirement, kind, catalog),
    })
}

/// A field selector as the API server reads it. A few of its fields are no paths, and a Boolean that is absent is false.
pub fn kubernetes_fields(text: &str, kind: &Kind, catalog: &Catalog) -> Result<Filter> {
    each_requirement(text, |requirement| {
        let (field, rest) = requirement.split_at(Path::length_in(requirement));
        let (comparison, written) = match Comparison::split(rest.trim_start()) {
            Some((comparison @ (Comparison::Equal | Comparison::NotEqual), written)) => (comparison, written.trim()),
            _ => return fields(requirement, kind, catalog),
        };
        let equals = |path: &str, value: &str| field_requirement(&format!("{path}={value}"), kind, catalog);
        let is_boolean = || kind.operand(field, catalog).is_ok_and(|operand| operand.value_type == Type::Boolean);
        let filter = match (kind.resource.name().as_str(), field, written) {
            ("events", "source", _) => {
                let reported =
                    Filter::all([equals("raw.source.component", "")?, equals("reportingComponent", written)?]);
                let has_component = !equals("raw.source.component", "")?;
                Filter::Any(vec![Filter::all([has_component, equals("raw.source.component", written)?]), reported])
            }
            ("jobs.batch", "status.successful", "0") => equals("status.succeeded", "")?,
            ("jobs.batch", "status.successful", _) => equals("status.succeeded", written)?,
            ("nodes" | "pods", _, "false") if is_boolean() => !equals(field, "true")?,
            _ => equals(field, written)?,
        };
        Ok(if comparison == Comparison::NotEqual { !filter } else { filter })
    })
}

fn each_requirement(text: &str, read: impl Fn(&str) -> Result<Filter>) -> Result<Filter> {
    let requirements = split_list(text).into_iter().filter(|_| !text.trim().is_empty()).map(str::trim);
    let filters = requirements.map(|one| read(one).map_err(|error| error.within(format!("in `{}`", excerpt(one)))));
    Ok(Filter::all(filters.collect::<Result<Vec<_>>>()?))
}

fn label_requirement(text: &str) -> Result<Filter> {
    if let Some(key) = text.strip_prefix('!') {
        return Ok(!Filter::Test(label(key.trim())?, Test::Exists));
    }
    let (key, rest) =
        text.split_at(text.find(|c: char| c.is_whitespace() || "=!<>()".contains(c)).unwrap_or(text.len()));
    let (operand, rest) = (label(key)?, rest.trim_start());
    let among = |values: &[&str]| {
        let values = values.iter().map(|value| label_value(value.trim())).collect::<Result<_>>()?;
        Ok(Filter::Test(operand.clone(), Test::In(values)))
    };
    let set = |word: &str| {
        let inside = rest.strip_prefix(word)?.trim_start().strip_prefix('(')?.strip_suffix(')')?;
        Some(among(&inside.split(',').collect::<Vec<_>>()))
    };
    match Comparison::split(rest) {
        _ if rest.is_empty() => Ok(Filter::Test(operand, Test::Exists)),
        Some((Comparison::Equal, value)) => among(&[value]),
        Some((Comparison::NotEqual, value)) => among(&[value]).map(|filter| !filter),
        Some((comparison @ (Comparison::Less | Comparison::Greater), value)) => {
            // Kubernetes takes no sign, as the number must be a label's value too.
            let number = label_value(value.trim())?
                .as_str()
                .unwrap_or_default()
                .parse::<i64>()
                .map_err(|_| ApiError::bad_request("`<` and `>` compare with a whole number"))?;
            Ok(Filter::Test(operand, Test::Compare(comparison, number.into())))
        }
        _ => set("in").or_else(|| Some(set("notin")?.map(|filter| !filter))).unwrap_or_else(|| {
            Err(ApiError::bad_request(
                "a key is followed by `=`, `==`, `!=`, `<`, `>`, `in (a, b)`, `notin (a, b)` or nothing",
            ))
        }),
    }
}

fn label(key: &str) -> Result<Operand> {
    let (prefix, name) = key.split_once('/').unwrap_or(("a", key));
    let is_domain = prefix.len() <= 253
        && prefix.split('.').all(|part| is_label_text(part) && !part.contains(|c: char| c == '_' || c.is_uppercase()));
    if !is_domain || !is_label_text(name) {
        return Err(ApiError::bad_request(format!(
            "`{}` is not a label's key, as `tier` and `example.com/tier` are",
            excerpt(key)
        )));
    }
    Ok(Operand::stored(Path::of(["metadata", "labels", key]), Type::String))
}

fn label_value(value: &str) -> Result<Value> {
    if value.is_empty() || is_label_text(value) {
        return Ok(value.into());
    }
    let value = excerpt(value);
    Err(ApiError::bad_request(format!(
        "`{value}` is not a label's value: up to 63 letters, digits, and `-`, `_` or `.` between them"
    )))
}

fn is_label_text(text: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(plain)
        && text.ends_with(plain)
        && text.chars().all(|c| plain(c) || "-_.".contains(c))
}

fn field_requirement(text: &str, kind: &Kind, catalog: &Catalog) -> Result<Filter> {
    if let Some((path, part)) = split_at_contains(text) {
        return contains(path, &unescape(part.trim()), kind, catalog);
    }
    let (path, rest) = text.split_at(Path::length_in(text));
    let Some((comparison, written)) = Comparison::split(rest.trim_start()) else {
        return Err(ApiError::bad_request("a path is followed by one of = == != < <= > >= ~= and a value"));
    };
    let written = unescape(written.trim());
    let equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
    if equality && path == HAS_PROBLEM && kind.filters_by_problem() {
        let filter = rulebook::has_problem(kind, &[&written], catalog)?;
        return Ok(if comparison == Comparison::NotEqual { !filter } else { filter });
    }
    let operand = kind.operand(path, catalog)?;
    let filter = if equality && written.is_empty() {
        // Kubernetes reads a missing field as the empty string.
        let empty = Test::In(vec!["".into()]);
        let empty = (operand.value_type == Type::String).then(|| Filter::test(operand.clone(), empty));
        Filter::Any(empty.into_iter().chain([!Filter::test(operand, Test::Exists)]).collect())
    } else {
        let mut values = readings(&operand, &written)?;
        Filter::test(operand, if equality { Test::In(values) } else { Test::Compare(comparison, values.remove(0)) })
    };
    Ok(if comparison == Comparison::NotEqual { !filter } else { filter })
}

/// The two sides of `PATH~=TEXT`. A `~` does not end a field's name, so the path may have taken it.
fn split_at_contains(text: &str) -> Option<(&str, &str)> {
    let path = &text[..Path::length_in(text)];
    let path = path.strip_suffix('~').unwrap_or(path);
    Some((path, text[path.len()..].trim_start().strip_prefix("~=")?))
}

fn contains(path: &str, part: &str, kind: &Kind, catalog: &Catalog) -> Result<Filter> {
    let operand = kind.operand(path, catalog)?;
    if !operand.value_type.can_be_text() {
        return Err(ApiError::bad_request(format!("`~=` looks inside text, and `{}` is not text", excerpt(path))));
    }
    Ok(Filter::test(operand, Test::Text(TextTest::Contains, part.into())))
}

/// The values that unquoted text may mean for the operand, the likeliest first.
fn readings(operand: &Operand, written: &str) -> Result<Vec<Value>> {
    let text = Value::from(written);
    let parsed = serde_json::from_str::<Value>(written).ok().filter(|value| value.is_number() || value.is_boolean());
    match operand.value_type {
        Type::Json | Type::IntOrString => Ok(parsed.into_iter().chain([text]).collect()),
        Type::String | Type::Time => Ok(vec![literal(operand.value_type, &text)?]),
        Type::Object | Type::List => Err(ApiError::bad_request(match &operand.origin {
            Origin::Stored(path) if operand.value_type == Type::List => {
                format!("that is a list; test its items with `{path}[*]`")
            }
            _ => "that is not one value; name a field inside it".into(),
        })),
        Type::Boolean => Ok(vec![literal(Type::Boolean, &parsed.unwrap_or(text))?]),
        Type::Int32 | Type::Int64 | Type::Float => {
            // Bytes may be asked for as `64Gi`.
            let number = parsed.or_else(|| quantity::amount(&text).map(Value::from));
            Ok(vec![literal(Type::Float, &number.unwrap_or(text))?])
        }
    }
}

fn unescape(text: &str) -> String {
    let mut chars = text.chars();
    std::iter::from_fn(|| chars.next().map(|c| if c == '\\' { chars.next().unwrap_or(c) } else { c })).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn label_selectors_have_kubernetes_syntax() {
        for good in ["", "a", "!a", "a=b", "a == b", "a!=", "x.io/a in (b, c), d notin(e)", "a in ()", "a>1"] {
            assert!(labels(good).is_ok(), "{good}");
        }
        for bad in ["a in (", "a,", ",", "a b", "a=b c", "=b", "!a=b", "a>x", "a>-1", "a>=1", "A.io/b", "a/b/c", "a=-"]
        {
            assert!(labels(bad).is_err(), "{bad}");
        }
    }
}
