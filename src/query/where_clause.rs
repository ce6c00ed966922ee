//! Reads `where`, which has the shape of the type that it filters. `None` stands for a filter that was left empty.

use serde_json::{Map, Value};

use super::filter::{Filter, Test};
use super::operator::{Operator, Takes, as_list, flag, negated_unless};
use crate::catalog::{
    Attribute, COMMON_OPERANDS, Catalog, Edge, HAS_PROBLEM, Kind, METADATA, Object, Operand, Path, Shape, Step, Type,
};
use crate::error::{ApiError, Result, excerpt};

type Parsed = Result<Option<Filter>>;

const LOGIC: [&str; 4] = ["_and", "_or", "_not", "_exists"];
const QUANTIFIERS: [&str; 3] = ["some", "every", "none"];

/// Makes the filter for `hasProblem` with the names of some rules. Rules are themselves written as `where`.
pub type HasProblem = fn(&Kind, &[&str], &Catalog) -> Result<Filter>;

pub fn parse(clause: &Value, kind: &Kind, catalog: &Catalog, has_problem: HasProblem) -> Result<Filter> {
    let subject = Resource { catalog, kind: Some(kind), has_problem };
    let filter = if clause.is_null() { Ok(None) } else { subject.filter(clause) };
    filter
        .map(Option::unwrap_or_default)
        .map_err(|error| ApiError { message: format!("where{}", placed(&error)), ..error })
}

/// Messages gather the place of their cause as they travel out: `.spec.role: cause`.
fn placed(error: &ApiError) -> String {
    if error.message.starts_with('.') { error.message.clone() } else { format!(": {}", error.message) }
}

/// Reads each entry of an object, and requires all that are not empty.
fn entries(clause: &Value, mut read: impl FnMut(&str, &Value) -> Parsed) -> Parsed {
    let mut parts = Vec::new();
    for (key, value) in as_object(clause)? {
        let inside = |error: ApiError| ApiError { message: format!(".{}{}", excerpt(key), placed(&error)), ..error };
        parts.extend(read(key, value).map_err(inside)?);
    }
    Ok((!parts.is_empty()).then(|| Filter::all(parts)))
}

fn as_object(clause: &Value) -> Result<&Map<String, Value>> {
    static EMPTY: std::sync::LazyLock<Map<String, Value>> = std::sync::LazyLock::new(Map::new);
    match clause {
        Value::Object(map) => Ok(map),
        Value::Null => Ok(&EMPTY),
        _ => Err(ApiError::bad_request("an object is needed here, such as {\"eq\": ...}")),
    }
}

/// Something with named fields, which also takes `_and`, `_or`, `_not` and `_exists`.
trait Subject {
    fn field(&self, name: &str, clause: &Value) -> Parsed;

    fn exists(&self) -> Filter;

    /// What a condition on the subject's fields means for whatever holds the subject.
    fn enclose(&self, filter: Filter) -> Filter {
        filter
    }

    fn filter(&self, clause: &Value) -> Parsed {
        let each = |value| as_list(value).iter().map(|part| self.filter(part)).collect::<Result<Vec<_>>>();
        let fields =
            entries(clause, |key, value| if LOGIC.contains(&key) { Ok(None) } else { self.field(key, value) })?;
        let mut parts = Vec::from_iter(fields.map(|fields| self.enclose(fields)));
        for (key, value) in as_object(clause)?.iter().filter(|(_, value)| !value.is_null()) {
            match key.as_str() {
                "_and" => parts.extend(each(value)?.into_iter().flatten()),
                "_or" => {
                    let given: Vec<_> = each(value)?.into_iter().flatten().collect();
                    // `_or: []` matches nothing, but one whose branches were all left empty is ignored.
                    parts.extend((!given.is_empty() || as_list(value).is_empty()).then_some(Filter::Any(given)));
                }
                "_not" => parts
                    .extend(self.filter(value)?.map(|inner| Filter::all([self.enclose(Filter::default()), !inner]))),
                "_exists" => parts.push(negated_unless(flag(value)?, self.exists())),
                _ => {}
            }
        }
        Ok((!parts.is_empty()).then(|| Filter::all(parts)))
    }
}

#[derive(Clone, Copy)]
struct Resource<'a> {
    catalog: &'a Catalog,
    /// None behind an open relation, where only the common fields are known.
    kind: Option<&'a Kind>,
    has_problem: HasProblem,
}

impl Subject for Resource<'_> {
    fn field(&self, name: &str, clause: &Value) -> Parsed {
        let root = Path::default();
        if let Some(operand) = Attribute::named(name) {
            return scalar(&operand, clause, &[]);
        }
        match name {
            "apiVersion" | "kind" => return value(&Shape::Leaf(Type::String), Path::of([name]), clause),
            "metadata" => return value(&METADATA, Path::of([name]), clause),
            "raw" => return value(&Shape::Leaf(Type::Json), root, clause),
            _ => {}
        }
        let common = COMMON_OPERANDS.into_iter().chain(LOGIC);
        let Some(kind) = self.kind else { return Err(ApiError::unknown("field", name, common)) };
        if let Some(edge) = kind.edges.get(name) {
            let target = Self { kind: (!edge.open).then(|| self.catalog.kind(edge.relations[0].target)), ..*self };
            let related = Related { edge, target };
            if edge.many {
                quantified(clause, |inner| target.filter(inner), |inner| related.enclose(inner))
            } else {
                related.filter(clause)
            }
        } else if let Some(list) = kind.mappings.as_ref().filter(|_| name == "mappings") {
            let some = |filter| Filter::Item { list: list.clone(), keyed: false, filter: Box::new(filter) };
            quantified(clause, |inner| Mapping.filter(inner), some)
        } else if name == HAS_PROBLEM && kind.filters_by_problem() {
            let rules: Option<Vec<_>> = as_list(clause).iter().map(Value::as_str).collect();
            match rules {
                Some(rules) => (self.has_problem)(kind, &rules, self.catalog).map(Some),
                None if clause.is_null() => Ok(None),
                None => Err(ApiError::bad_request("the names of rules are needed here")),
            }
        } else if kind.derived.contains_key(name) {
            scalar(&kind.operand(name, self.catalog)?, clause, &[])
        } else if kind.body.by_name(name).or_else(|| kind.body.by_key(name)).is_some() {
            Part { object: &kind.body, path: root }.field(name, clause)
        } else {
            let own =
                kind.body.fields.iter().map(|field| &field.name).chain(kind.edges.keys()).chain(kind.derived.keys());
            Err(ApiError::unknown("field", name, own.map(String::as_str).chain(common)))
        }
    }

    fn exists(&self) -> Filter {
        Filter::default()
    }
}

/// The target of a relation, seen from the object that has the relation.
struct Related<'a> {
    edge: &'a Edge,
    target: Resource<'a>,
}

impl Subject for Related<'_> {
    fn field(&self, name: &str, clause: &Value) -> Parsed {
        self.target.field(name, clause)
    }

    fn exists(&self) -> Filter {
        self.enclose(Filter::default())
    }

    fn enclose(&self, filter: Filter) -> Filter {
        let mut each: Vec<_> = self
            .edge
            .relations
            .iter()
            .map(|relation| Filter::Related(relation.clone(), Box::new(filter.clone())))
            .collect();
        if each.len() == 1 { each.remove(0) } else { Filter::Any(each) }
    }
}

/// An entry of `mappings`, as far as the object itself holds it.
struct Mapping;

impl Subject for Mapping {
    fn field(&self, name: &str, clause: &Value) -> Parsed {
        let text = Shape::Leaf(Type::String);
        match name {
            "ownerPath" | "reason" | "message" => value(&text, Path::of([name]), clause),
            "ownedPath" => value(&text, Path::of(["owned", "path"]), clause),
            // The controller wraps it in an object with one key.
            "ownerValue" => {
                value(&Shape::Leaf(Type::Json), Path(vec![Step::Key("value".into()), Step::Values]), clause)
            }
            _ => Err(ApiError::unknown("field", name, ["ownerPath", "ownedPath", "ownerValue", "reason", "message"])),
        }
    }

    fn exists(&self) -> Filter {
        Filter::default()
    }
}

/// An object inside a document.
struct Part<'a> {
    object: &'a Object,
    path: Path,
}

impl Subject for Part<'_> {
    fn field(&self, name: &str, clause: &Value) -> Parsed {
        let known = self.object.fields.iter().map(|field| field.name.as_str()).chain(LOGIC);
        let field = self.object.by_name(name).or_else(|| self.object.by_key(name));
        let field = field.ok_or_else(|| ApiError::unknown("field", name, known))?;
        if field.fallbacks.is_empty() {
            value(&field.shape, self.path.child(&field.key), clause)
        } else {
            scalar(&Operand::field(&self.path, field), clause, &[])
        }
    }

    fn exists(&self) -> Filter {
        Filter::Test(Operand::stored(self.path.clone(), Type::Object), Test::Exists)
    }
}

/// A filter on the value of `shape` at `path`.
fn value(shape: &Shape, path: Path, clause: &Value) -> Parsed {
    let items = |keyed, item: &Shape| {
        let some = |filter| Filter::Item { list: path.clone(), keyed, filter: Box::new(filter) };
        quantified(clause, |inner| value(item, Path::default(), inner), some)
    };
    let text = |name: &str| match as_object(clause)?.get(name) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text)),
        Some(_) => Err(ApiError::bad_request(format!("`{name}` takes a string"))),
    };
    match shape {
        Shape::Object(object) => Part { object, path }.filter(clause),
        Shape::List(item) => items(false, item),
        Shape::Map { value, .. } => items(true, &Shape::entry_of(value)),
        Shape::StringMap => match text("key")? {
            Some(key) => scalar(&Operand::stored(path.child(key), Type::String), clause, &["key"]),
            None if as_object(clause)?.is_empty() => Ok(None),
            None => Err(ApiError::bad_request("a map's filter needs a `key`, as in {key: \"region\", eq: \"emea\"}")),
        },
        Shape::Leaf(Type::Json) => {
            let inner: Path =
                text("path")?.filter(|text| !text.is_empty()).map(|text| text.parse()).transpose()?.unwrap_or_default();
            scalar(&Operand::stored(path.join(&inner), Type::Json), clause, &["path"])
        }
        Shape::Leaf(leaf) => scalar(&Operand::stored(path, *leaf), clause, &[]),
    }
}

fn quantified(clause: &Value, item: impl Fn(&Value) -> Parsed, some: impl Fn(Filter) -> Filter) -> Parsed {
    entries(clause, |key, inner| match key {
        "some" => Ok(item(inner)?.map(&some)),
        "none" => Ok(item(inner)?.map(|filter| !some(filter))),
        "every" => Ok(item(inner)?.map(|filter| !some(!filter))),
        _ => Err(ApiError::unknown("quantifier", key, QUANTIFIERS)),
    })
}

/// A filter on one value. `other_keys` are those of the clause that are no operators.
fn scalar(operand: &Operand, clause: &Value, other_keys: &[&str]) -> Parsed {
    let can_be_text = operand.value_type.can_be_text();
    let known = Operator::all().filter(|operator| can_be_text || operator.takes() != Takes::Text);
    entries(clause, |name, given| {
        if other_keys.contains(&name) {
            return Ok(None);
        }
        match known.clone().find(|operator| operator.name() == name) {
            Some(operator) => operator.apply(operand, given).map(Some),
            None => Err(ApiError::unknown("operator", name, known.clone().map(Operator::name))),
        }
    })
}
