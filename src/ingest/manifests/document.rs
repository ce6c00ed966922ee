//! Builds documents from what a YAML or JSON parser reads. The items of a list wait in a temporary file, since the
//! list's `kind` may come after them.

use std::fmt;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::marker::PhantomData;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use tempfile::SpooledTempFile;

use super::fault::Fault;
use super::limits::Limit;
use super::meter;

const ITEMS_IN_MEMORY: usize = 1 << 20;
/// Appending one `kubectl get -o yaml` to another does this, and the last key winning would lose objects.
const REPEATED_KEY: &str = "a top-level key is repeated; if another object starts here, put a `---` line before it";

/// What differs between YAML and JSON.
pub trait Syntax: Sized {
    /// Reads a `T`, with the line on which it starts.
    fn with_line<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<(T, u64), D::Error>;

    /// Reads any value.
    fn value<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
        Ok(Node::<Self>::deserialize(deserializer)?.0)
    }
}

/// A value at the top of a file, or under the key `items` of one.
#[derive(Default)]
pub struct Document {
    /// In place of a sequence, here or under `items`, this has an empty one.
    pub value: Value,
    pub items: Items,
}

/// The elements of a sequence with their lines, as JSON Lines.
#[derive(Default)]
pub struct Items {
    file: Option<BufWriter<SpooledTempFile>>,
    pub bytes: usize,
}

impl Items {
    pub fn is_empty(&self) -> bool {
        self.file.is_none()
    }

    fn push(&mut self, item: &Value, line: u64) -> anyhow::Result<()> {
        let record = serde_json::to_vec(&(line, item))?;
        self.bytes += record.len();
        let file = self.file.get_or_insert_with(|| BufWriter::new(SpooledTempFile::new(ITEMS_IN_MEMORY)));
        file.write_all(&record)?;
        Ok(file.write_all(b"\n")?)
    }

    pub fn try_for_each(self, mut take: impl FnMut(Value, u64) -> Result<(), Fault>) -> Result<(), Fault> {
        let Some(file) = self.file else { return Ok(()) };
        let mut file = file.into_inner().map_err(|error| Fault::of_temporary_file(error.into_error()))?;
        file.rewind().map_err(Fault::of_temporary_file)?;
        for record in BufReader::new(file).lines() {
            let record = record.map_err(Fault::of_temporary_file)?;
            let mut parser = serde_json::Deserializer::from_str(&record);
            parser.disable_recursion_limit();
            let (line, item) = Deserialize::deserialize(&mut parser).map_err(Fault::of_temporary_file)?;
            take(item, line)?;
        }
        Ok(())
    }
}

/// A document of a file in the syntax `S`, with its first line.
pub struct Parsed<S>(pub Document, pub u64, pub PhantomData<S>);

impl<'de, S: Syntax> Deserialize<'de> for Parsed<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        meter::start_object();
        let (Top::<S>(document, _), line) = S::with_line(deserializer)?;
        Ok(Self(document, line, PhantomData))
    }
}

struct Top<S>(Document, PhantomData<S>);

impl<'de, S: Syntax> Deserialize<'de> for Top<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Builder::<S>::at(Place::Top).deserialize(deserializer)?, PhantomData))
    }
}

/// A value as the parser gives it, before [`Syntax::value`] has had its say.
pub struct Node<S>(pub Value, PhantomData<S>);

impl<'de, S: Syntax> Deserialize<'de> for Node<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Builder::<S>::at(Place::Inside).deserialize(deserializer)?.value, PhantomData))
    }
}

struct Resolved<S>(Value, PhantomData<S>);

impl<'de, S: Syntax> Deserialize<'de> for Resolved<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(S::value(deserializer)?, PhantomData))
    }
}

struct WithLine<S, T>(T, u64, PhantomData<S>);

impl<'de, S: Syntax, T: Deserialize<'de>> Deserialize<'de> for WithLine<S, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (value, line) = S::with_line(deserializer)?;
        Ok(Self(value, line, PhantomData))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    /// Under the key `items` of a mapping at the top.
    Items,
    Inside,
}

struct Builder<S>(Place, PhantomData<S>);

impl<S> Builder<S> {
    fn at(place: Place) -> Self {
        Self(place, PhantomData)
    }
}

fn stop<E: de::Error>(fault: Fault) -> E {
    E::custom(meter::keep(fault))
}

fn past<E: de::Error>(limit: Limit) -> E {
    stop(Fault::malformed(meter::line(), limit))
}

fn counted<E: de::Error>(value: impl Into<Value>) -> Result<Document, E> {
    let value = value.into();
    meter::count_value(value.as_str().map_or(0, str::len)).map_err(past)?;
    Ok(Document { value, items: Items::default() })
}

impl<'de, S: Syntax> DeserializeSeed<'de> for Builder<S> {
    type Value = Document;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Document, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, S: Syntax> Visitor<'de> for Builder<S> {
    type Value = Document;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Document, E> {
        counted(Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Document, E> {
        counted(Value::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Document, E> {
        counted(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Document, E> {
        counted(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Document, E> {
        counted(value)
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Document, E> {
        counted(value as f64)
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Document, E> {
        counted(value as f64)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Document, E> {
        counted(value)
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Document, E> {
        counted(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Document, A::Error> {
        if self.0 == Place::Inside {
            let _level = meter::Level::enter().map_err(past)?;
            let mut elements = Vec::new();
            while let Some(Resolved::<S>(element, _)) = sequence.next_element()? {
                elements.push(element);
            }
            return counted(elements);
        }
        // Each item is an object of its own, with the whole of every limit.
        let (_list, mut items) = (meter::Level::restart(), Items::default());
        meter::start_object();
        while let Some(WithLine::<S, Resolved<S>>(item, line, _)) = sequence.next_element()? {
            items.push(&item.0, line).map_err(|cause| stop::<A::Error>(Fault::of_temporary_file(cause)))?;
            meter::start_object();
        }
        Ok(Document { value: Value::Array(Vec::new()), items })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Document, A::Error> {
        let _level = meter::Level::enter().map_err(past)?;
        let (mut fields, mut items) = (Map::new(), Items::default());
        if self.0 == Place::Top {
            while let Some(WithLine::<S, String>(key, line, _)) = map.next_key()? {
                if fields.contains_key(&key) {
                    return Err(stop(Fault::malformed(line, REPEATED_KEY)));
                }
                meter::count_key(&key);
                let value;
                if key == "items" {
                    Document { value, items } = map.next_value_seed(Self::at(Place::Items))?;
                } else {
                    value = map.next_value::<Resolved<S>>()?.0;
                }
                fields.insert(key, value);
            }
        } else {
            while let Some((key, Resolved::<S>(value, _))) = map.next_entry::<String, _>()? {
                meter::count_key(&key);
                fields.insert(key, value);
            }
        }
        Ok(Document { items, ..counted::<A::Error>(fields)? })
    }
}
