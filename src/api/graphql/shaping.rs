//! Cuts JSON down to a selection, straight into the reply's bytes.

use serde_json::Value;

use super::cells::Cell;
use super::request::Prepared;
use super::selection::Selected;
use crate::catalog::{Field, Path, Shape, Type};
use crate::error::Result;
use crate::json::{self, Wanted};
use crate::query::too_large;
use crate::store::Projection;

/// How a value is written.
#[derive(Hash)]
pub enum Form {
    Leaf(Type),
    StringMap,
    List(Box<Form>),
    /// A map, as a list of `{key, value}`.
    Entries(Box<Form>),
    Object(Vec<Member>),
    /// An object, or lists of objects, that the gateway itself made.
    Plain(Vec<Member>),
}

#[derive(Hash)]
pub struct Member {
    key: String,
    value: Source,
}

#[derive(Hash)]
enum Source {
    Text(String),
    /// A field, the places to fall back to, and its form.
    Field(String, Vec<Path>, Form),
    Raw(Path),
}

impl Member {
    pub fn text(selected: &Selected, text: &str) -> Self {
        Self { key: selected.key().into(), value: Source::Text(text.into()) }
    }

    pub fn raw(selected: &Selected, path: Path) -> Self {
        Self { key: selected.key().into(), value: Source::Raw(path) }
    }

    fn write(&self, parent: &Value, out: &mut Vec<u8>, limit: usize) {
        out.push(b'"');
        out.extend_from_slice(self.key.as_bytes());
        out.extend_from_slice(b"\":");
        match &self.value {
            Source::Text(text) => json::write(out, text),
            Source::Raw(path) => json::write(out, &path.read(parent)),
            Source::Field(key, fallbacks, form) => {
                let mut others =
                    fallbacks.iter().filter_map(|path| path.first(parent)).filter(|value| form.fits(value));
                let own = parent.get(key).filter(|value| form.fits(value));
                match own.map(std::borrow::Cow::Borrowed).or_else(|| others.next()) {
                    Some(value) => form.write(&value, out, limit),
                    None => out.extend_from_slice(b"null"),
                }
            }
        }
    }

    fn want(&self, wanted: &mut Wanted) {
        match &self.value {
            Source::Text(_) => {}
            Source::Raw(path) => path.want(wanted),
            Source::Field(key, fallbacks, form) => {
                fallbacks.iter().for_each(|path| path.want(wanted));
                let inner = wanted.at([key.as_str()]);
                match form {
                    Form::Object(members) => members.iter().for_each(|member| member.want(inner)),
                    _ => *inner = Wanted::All,
                }
            }
        }
    }
}

impl Form {
    fn fits(&self, value: &Value) -> bool {
        match self {
            Self::Leaf(leaf) => leaf.fits(value),
            Self::List(_) => value.is_array(),
            Self::StringMap | Self::Entries(_) | Self::Object(_) => value.is_object(),
            Self::Plain(_) => value.is_object() || value.is_array(),
        }
    }

    fn write(&self, value: &Value, out: &mut Vec<u8>, limit: usize) {
        let list = |items: &[Value], form: &Self, out: &mut Vec<u8>| {
            out.push(b'[');
            json::write_each(items, out, limit, |item, out| form.write(item, out, limit));
            out.push(b']');
        };
        match (self, value) {
            _ if !self.fits(value) => out.extend_from_slice(b"null"),
            (Self::Leaf(Type::Int32 | Type::Int64), Value::Number(number)) if number.is_f64() => {
                json::write(out, &number.as_f64().map(|whole| whole as i64))
            }
            (Self::StringMap, Value::Object(map)) if !map.values().all(Value::is_string) => {
                json::write(out, &map.iter().map(|(key, value)| (key, value.as_str())).collect::<Value>());
            }
            (Self::List(item), Value::Array(items)) => list(items, item, out),
            (Self::Plain(_), Value::Array(items)) => list(items, self, out),
            (Self::Entries(entry), Value::Object(map)) => {
                list(
                    &map.iter().map(|(key, value)| serde_json::json!({"key": key, "value": value})).collect::<Vec<_>>(),
                    entry,
                    out,
                );
            }
            (Self::Object(members) | Self::Plain(members), _) => {
                out.push(b'{');
                json::write_each(members, out, limit, |member, out| member.write(value, out, limit));
                out.push(b'}');
            }
            _ => json::write(out, value),
        }
    }
}

impl Prepared {
    /// A stored field, as it is selected.
    pub fn member(&self, selected: &Selected, field: &Field) -> Member {
        self.member_at(selected, &field.key, field.fallbacks.clone(), &field.shape)
    }

    pub fn member_at(&self, selected: &Selected, key: &str, fallbacks: Vec<Path>, shape: &Shape) -> Member {
        Member { key: selected.key().into(), value: Source::Field(key.into(), fallbacks, self.form(selected, shape)) }
    }

    fn form(&self, selected: &Selected, shape: &Shape) -> Form {
        match shape {
            Shape::Leaf(leaf) => Form::Leaf(*leaf),
            Shape::StringMap => Form::StringMap,
            Shape::List(item) => Form::List(Box::new(self.form(selected, item))),
            Shape::Map { value, .. } => Form::Entries(Box::new(self.form(selected, &Shape::entry_of(value)))),
            Shape::Object(object) => {
                let members = self.fields(selected, selected.type_name()).into_iter().map(|inner| {
                    match object.by_name(inner.name()) {
                        Some(field) => self.member(&inner, field),
                        None => Member::text(&inner, selected.type_name()),
                    }
                });
                Form::Object(members.collect())
            }
        }
    }

    fn plain_form(&self, selected: &Selected) -> Form {
        if selected.is_leaf() {
            return Form::Leaf(Type::Json);
        }
        let members = self.fields(selected, selected.type_name()).into_iter().map(|inner| match inner.name() {
            "__typename" => Member::text(&inner, selected.type_name()),
            name => Member {
                key: inner.key().into(),
                value: Source::Field(name.into(), Vec::new(), self.plain_form(&inner)),
            },
        });
        Form::Plain(members.collect())
    }

    /// One field of each of some `SimpleObject`s, which have been written as JSON.
    pub fn plain_field(&self, selected: &Selected, objects: &[Value]) -> Result<Vec<Cell>> {
        self.plain(selected, objects.iter().map(|object| &object[selected.name()]))
    }

    /// Values that the gateway made under GraphQL's own names, cut down to a selection.
    pub fn plain<V: serde::Serialize>(
        &self,
        selected: &Selected,
        values: impl IntoIterator<Item = V>,
    ) -> Result<Vec<Cell>> {
        let (form, limit) = (self.plain_form(selected), self.reply_bytes);
        let mut room = limit;
        let cell = |value| {
            let mut out = Vec::new();
            form.write(&serde_json::json!(value), &mut out, room);
            room = room.checked_sub(out.len()).ok_or_else(|| too_large(limit))?;
            Ok(Cell::from(out))
        };
        values.into_iter().map(cell).collect()
    }
}

/// The fields of an object that come from its document, in runs that other fields come between.
/// Its bytes are each run's members, with a NUL after each run, which JSON text never has.
#[derive(Default, Hash)]
pub struct Runs(pub Vec<Vec<Member>>);

impl Projection for Runs {
    fn wanted(&self) -> Wanted {
        let mut wanted = Wanted::default();
        self.0.iter().flatten().for_each(|member| member.want(&mut wanted));
        wanted
    }

    fn write(&self, document: &Value, out: &mut Vec<u8>, limit: usize) {
        for run in &self.0 {
            json::write_each(run, out, limit, |member, out| member.write(document, out, limit));
            out.push(0);
        }
    }
}
