//! Operands: a caller's path, checked against the catalog, as a typed value that can be filtered, sorted or grouped.

use std::cmp::Ordering;
use std::sync::Arc;

use serde_json::Value;

use super::builtin::METADATA;
use super::path::{ItemTest, Path, Step};
use super::relation::{Edge, Relation};
use super::rules::Derived;
use super::shape::{Field, Object, Shape, Type};
use super::{Catalog, Kind};
use crate::error::{ApiError, Result, excerpt};
use crate::{json, quantity};

/// The most relations and derived fields that one path may pass through.
const MAX_HOPS: usize = 8;
/// What a path or a filter can start with on any kind.
pub const COMMON_OPERANDS: [&str; 7] = ["source", "observedAt", "deletedAt", "apiVersion", "kind", "metadata", "raw"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub origin: Origin,
    pub value_type: Type,
    /// Whether the path has a `[*]`, and so stands for a list of such values.
    pub many: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Attribute(Attribute),
    /// In the object, or in the list item at hand, under Kubernetes' names.
    Stored(Path),
    Related(Arc<Relation>, Box<Origin>),
    /// The first that has a value.
    First(Vec<Origin>),
    /// Whether an operand has no value.
    Absent(Box<Operand>),
}

/// What the gateway knows of a revision besides its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Source,
    ObservedAt,
    DeletedAt,
}

impl Attribute {
    pub fn named(name: &str) -> Option<Operand> {
        let (attribute, value_type) = match name {
            "source" => (Self::Source, Type::String),
            "observedAt" => (Self::ObservedAt, Type::Time),
            "deletedAt" => (Self::DeletedAt, Type::Time),
            _ => return None,
        };
        Some(Operand { origin: Origin::Attribute(attribute), value_type, many: false })
    }
}

impl Operand {
    pub fn stored(path: Path, value_type: Type) -> Self {
        Self { many: path.fans_out(), origin: Origin::Stored(path), value_type }
    }

    /// Whether its values are Kubernetes quantities, which compare by amount. A CRD types those as int-or-string.
    /// Where there is no such type to go by, they are known by the key that holds them, such as `limits`.
    pub fn is_quantity(&self) -> bool {
        match self.value_type {
            Type::IntOrString => true,
            Type::String | Type::Json => self.origin.is_in_resource_list(),
            _ => false,
        }
    }

    /// The order of two of its values.
    pub fn compare(&self, a: &Value, b: &Value) -> Ordering {
        if self.is_quantity() { quantity::compare(a, b) } else { json::compare(a, b) }
    }

    /// A field of the object at `parent`, with its fallbacks.
    pub fn field(parent: &Path, field: &Field) -> Self {
        let mut operand = Self::stored(parent.child(&field.key), field.shape.value_type());
        if !field.fallbacks.is_empty() {
            let fallbacks = field.fallbacks.iter().map(|fallback| Origin::Stored(parent.join(fallback)));
            operand.origin = Origin::First(std::iter::once(operand.origin).chain(fallbacks).collect());
        }
        operand
    }
}

impl Origin {
    fn is_in_resource_list(&self) -> bool {
        match self {
            Self::Stored(path) => match path.0.as_slice() {
                [.., Step::Key(holder), Step::Key(_) | Step::Values] => quantity::HOLDERS.contains(&holder.as_str()),
                _ => false,
            },
            Self::Related(_, inner) => inner.is_in_resource_list(),
            Self::First(origins) => origins.iter().all(Self::is_in_resource_list),
            Self::Attribute(_) | Self::Absent(_) => false,
        }
    }
}

impl Kind {
    pub fn operand(&self, path: &str, catalog: &Catalog) -> Result<Operand> {
        self.operand_at(&path.parse()?, catalog)
    }

    /// An operand for a place that takes one value an object: an order or a state.
    pub fn single_operand(&self, path: &str, catalog: &Catalog) -> Result<Operand> {
        let operand = self.operand(path, catalog)?;
        if operand.many {
            let path = excerpt(path);
            return Err(ApiError::bad_request(format!(
                "`{path}` has many values, and one is needed here; pick an item, as in `[0]` or `[?(@.type==\"Ready\")]`"
            )));
        }
        Ok(operand)
    }

    pub fn operand_at(&self, path: &Path, catalog: &Catalog) -> Result<Operand> {
        let resolver = Resolver { catalog, kind: Some(self), hops: 0 };
        resolver.resolve(&path.0).map_err(|error| error.within(format!("path `{}`", excerpt(&path.to_string()))))
    }

    /// A path for `raw`, which takes any: under Kubernetes' names if the schema knows it, and else as it is.
    /// None if it leads out of the document, as through a relation.
    pub fn raw_path(&self, path: Path, catalog: &Catalog) -> Option<Path> {
        let first = path.0.first().and_then(Step::key).unwrap_or_default();
        match self.operand_at(&path, catalog).map(|operand| operand.origin) {
            Ok(_) if self.derived.contains_key(first) => None,
            Ok(Origin::Stored(known)) => Some(known),
            Ok(_) if self.edges.contains_key(first) || Attribute::named(first).is_some() => None,
            _ => Some(path),
        }
    }
}

#[derive(Clone, Copy)]
struct Resolver<'a> {
    catalog: &'a Catalog,
    /// None behind an open relation, where only the common fields are known.
    kind: Option<&'a Kind>,
    hops: usize,
}

impl Resolver<'_> {
    fn resolve(self, steps: &[Step]) -> Result<Operand> {
        let Some((Step::Key(key), rest)) = steps.split_first() else {
            return Err(ApiError::bad_request("a field name must come first, and after each relation"));
        };
        if self.hops > MAX_HOPS {
            return Err(ApiError::limit(format!("it passes through more than {MAX_HOPS} relations")));
        }
        let further = Self { hops: self.hops + 1, ..self };
        let whole = |operand: Operand| if rest.is_empty() { Ok(operand) } else { Err(no_parts(key)) };
        if let Some(operand) = Attribute::named(key) {
            return whole(operand);
        }
        match key.as_str() {
            "apiVersion" | "kind" => return whole(Operand::stored(Path::of([key]), Type::String)),
            "metadata" => return walk(&METADATA, Path::of([key]), rest),
            "raw" => return Ok(Operand::stored(Path(rest.to_vec()), Type::Json)),
            _ => {}
        }
        let common = COMMON_OPERANDS.into_iter();
        let Some(kind) = self.kind else { return Err(ApiError::unknown("field", key, common)) };
        if let Some(edge) = kind.edges.get(key) {
            further.follow(key, edge, rest)
        } else if let Some(derived) = kind.derived.get(key) {
            whole(further.derive(derived)?)
        } else if kind.body.fields.is_empty() {
            Ok(Operand::stored(Path(steps.to_vec()), Type::Json))
        } else {
            let named = kind.edges.keys().chain(kind.derived.keys()).map(String::as_str);
            let field = find(&kind.body, key, named.chain(common));
            match field.and_then(|field| walk_field(field, &Path::default(), rest)) {
                Err(_) if kind.takes_any_path => Ok(Operand::stored(Path(steps.to_vec()), Type::Json)),
                typed => typed,
            }
        }
    }

    fn derive(self, derived: &Derived) -> Result<Operand> {
        if let Some(path) = &derived.absent {
            let origin = Origin::Absent(Box::new(self.resolve(&path.0)?));
            return Ok(Operand { origin, value_type: Type::Boolean, many: false });
        }
        let operands = derived.first.iter().map(|path| self.resolve(&path.0)).collect::<Result<Vec<_>>>()?;
        let value_type = operands.first().map_or(Type::Json, |operand| operand.value_type);
        if operands.is_empty() || operands.iter().any(|operand| operand.many || operand.value_type != value_type) {
            return Err(ApiError::bad_request("`first` takes paths to single values of one type"));
        }
        let origin = Origin::First(operands.into_iter().map(|operand| operand.origin).collect());
        Ok(Operand { origin, value_type, many: false })
    }

    fn follow(self, name: &str, edge: &Edge, rest: &[Step]) -> Result<Operand> {
        if edge.many {
            return Err(ApiError::bad_request(format!(
                "`{name}` leads to many objects, and a path follows single relations only"
            )));
        }
        let kind = if edge.open { None } else { Some(self.catalog.kind(edge.relations[0].target)) };
        let inner = Self { kind, ..self }.resolve(rest)?;
        let mut origins: Vec<_> = edge
            .relations
            .iter()
            .map(|relation| Origin::Related(relation.clone(), Box::new(inner.origin.clone())))
            .collect();
        Ok(Operand { origin: if edge.open { Origin::First(origins) } else { origins.remove(0) }, ..inner })
    }
}

fn find<'a>(object: &'a Object, key: &str, others: impl Iterator<Item = &'a str>) -> Result<&'a Field> {
    let known = object.fields.iter().map(|field| field.key.as_str()).chain(others);
    object.by_key(key).or_else(|| object.by_name(key)).ok_or_else(|| ApiError::unknown("field", key, known))
}

fn walk_field(field: &Field, parent: &Path, rest: &[Step]) -> Result<Operand> {
    if rest.is_empty() { Ok(Operand::field(parent, field)) } else { walk(&field.shape, parent.child(&field.key), rest) }
}

/// Follows `steps` from the value of `shape` at `path`.
fn walk(shape: &Shape, mut path: Path, steps: &[Step]) -> Result<Operand> {
    let Some((step, rest)) = steps.split_first() else { return Ok(Operand::stored(path, shape.value_type())) };
    let text = Shape::Leaf(Type::String);
    let (step, inner) = match (shape, step) {
        (Shape::Leaf(Type::Json), _) => return Ok(Operand::stored(path.join(&Path(steps.to_vec())), Type::Json)),
        (Shape::Object(object), Step::Key(key)) => {
            return walk_field(find(object, key, std::iter::empty())?, &path, rest);
        }
        (Shape::List(item), Step::Values) => (Step::Items, &**item),
        (Shape::List(item), Step::Index(_) | Step::Items) => (step.clone(), &**item),
        (Shape::List(item), Step::Match(tests)) => {
            let tests = tests.iter().map(|test| stored_test(item, test)).collect::<Result<_>>()?;
            (Step::Match(tests), &**item)
        }
        (Shape::List(_), _) => {
            return Err(ApiError::bad_request(format!("`{path}` is a list; pick from it with `[0]` or `[*]`")));
        }
        (Shape::Map { value, .. }, _) if reads_entries(step, rest) => {
            path.0.push(Step::Entries);
            let entries = Shape::List(Box::new(Shape::entry_of(value)));
            return walk(&entries, path, if *step == Step::Entries { rest } else { steps });
        }
        (Shape::Map { value, .. }, Step::Key(_)) => (step.clone(), &**value),
        (Shape::Map { value, .. }, _) => (Step::Values, &**value),
        (Shape::StringMap, Step::Key(_)) if !rest.is_empty() => {
            return Err(ApiError::bad_request(format!("write a key with dots in it as `{path}['a.b/c']`")));
        }
        (Shape::StringMap, Step::Key(_)) => (step.clone(), &text),
        (Shape::StringMap, Step::Items | Step::Values) => (Step::Values, &text),
        (Shape::Leaf(_), _) => return Err(no_parts(&path.to_string())),
        _ => return Err(ApiError::bad_request(format!("`{path}` is no list"))),
    };
    path.0.push(step);
    walk(inner, path, rest)
}

/// A test of a list's items, under Kubernetes' names.
fn stored_test(item: &Shape, test: &ItemTest) -> Result<ItemTest> {
    let Origin::Stored(field) = walk(item, Path::default(), &Path::of(&test.field).0)?.origin else {
        return Err(ApiError::bad_request("a filter cannot compare a field that has fallbacks"));
    };
    let field = field.0.iter().filter_map(Step::key).map(String::from).collect();
    Ok(ItemTest { field, comparison: test.comparison.clone() })
}

/// Whether a path treats a map as GraphQL shows it, as a list of `{key, value}`.
fn reads_entries(step: &Step, rest: &[Step]) -> bool {
    match step {
        Step::Entries | Step::Index(_) | Step::Match(_) => true,
        Step::Items => matches!(rest.first().and_then(Step::key), Some("key" | "value")),
        Step::Key(_) | Step::Values => false,
    }
}

fn no_parts(name: &str) -> ApiError {
    ApiError::bad_request(format!("`{name}` is a single value, with nothing inside it"))
}

/// The same on every replica and in every release, as page cursors depend on it.
impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Attribute(attribute) => write!(f, "{attribute:?}"),
            Self::Stored(path) => write!(f, "{path}"),
            Self::Related(relation, inner) => write!(f, "{}>{inner}", relation.target),
            Self::First(origins) => origins.iter().try_for_each(|origin| write!(f, "{origin}|")),
            Self::Absent(operand) => write!(f, "!{}", operand.origin),
        }
    }
}
