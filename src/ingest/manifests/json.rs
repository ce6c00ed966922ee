//! Streams JSON. The outermost object or array is walked here, and each value in it is parsed from a slice, which is
//! several times faster than parsing from a reader.

use std::fmt;
use std::io::Read;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::fault::Fault;
use super::limits::{Limit, MAX_OBJECT_BYTES, Size};
use super::objects::{Document, Objects};
use super::yaml;

const CHUNK: usize = 1 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();

pub fn read(input: &mut dyn Read, objects: &mut Objects<'_, '_>) -> Result<(), Fault> {
    let mut json = Window { input, buffer: Vec::new(), start: 0, exhausted: false, line: 1 };
    while let Some(first) = json.peek()? {
        let line = json.line;
        match first {
            b'{' => json.document(objects)?,
            b'[' => json.elements(|element, line| objects.value(element, line))?,
            b'#' => json.skip_while(|byte| byte != b'\n')?,
            b'/' if json.starts_with(b"//")? => json.skip_while(|byte| byte != b'\n')?,
            // Files that were joined with `cat` keep their marks.
            _ if json.starts_with(BOM)? => json.advance(BOM.len()),
            _ if json.starts_with(b"---")? => {
                return yaml::read(&mut json.buffer[json.start..].chain(json.input), line, objects);
            }
            _ => objects.value(json.value(&mut Size::default(), 0)?, line)?,
        }
    }
    Ok(())
}

/// The part of the input that has been fetched and not yet parsed.
struct Window<'a> {
    input: &'a mut dyn Read,
    buffer: Vec<u8>,
    start: usize,
    exhausted: bool,
    line: u64,
}

impl Window<'_> {
    fn document(&mut self, objects: &mut Objects<'_, '_>) -> Result<(), Fault> {
        let line = self.line;
        let mut document = Document::default();
        let mut size = Size::ONE_COLLECTION;
        self.members(b'}', |json| {
            let Value::String(key) = json.value(&mut size, 1)? else { return Err(json.expected("a key")) };
            if document.fields.contains_key(&key) {
                return Err(Fault::repeated_key(json.line));
            }
            if !json.eat(b':')? {
                return Err(json.expected("`:`"));
            }
            if key == "items" && json.peek()? == Some(b'[') {
                document.start_items();
                json.elements(|item, line| objects.item(&mut document, item, line))
            } else {
                document.fields.insert(key, json.value(&mut size, 1)?);
                Ok(())
            }
        })?;
        objects.finish(document, line)
    }

    fn elements(&mut self, mut take: impl FnMut(Value, u64) -> Result<(), Fault>) -> Result<(), Fault> {
        self.members(b']', |json| {
            json.peek()?;
            let line = json.line;
            take(json.value(&mut Size::default(), 0)?, line)
        })
    }

    /// Goes from an opening bracket to past `close`, and calls `member` for what stands between the commas.
    fn members(&mut self, close: u8, mut member: impl FnMut(&mut Self) -> Result<(), Fault>) -> Result<(), Fault> {
        self.advance(1);
        if self.eat(close)? {
            return Ok(());
        }
        loop {
            member(self)?;
            if self.eat(close)? {
                return Ok(());
            } else if !self.eat(b',')? {
                return Err(self.expected(&format!("`,` or `{}`", char::from(close))));
            }
        }
    }

    /// Parses the next value and adds it to the `size` of its object, in which it lies at `depth`.
    fn value(&mut self, size: &mut Size, depth: usize) -> Result<Value, Fault> {
        self.peek()?;
        loop {
            let text = self.rest();
            let mut parser = serde_json::Deserializer::from_slice(text);
            parser.disable_recursion_limit();
            let mut values = parser.into_iter::<Measured>();
            match values.next() {
                // A number that ends with the window may go on beyond it.
                Some(Ok(Measured(value, part))) if self.exhausted || values.byte_offset() < text.len() => {
                    let bytes = values.byte_offset();
                    size.add(Size { bytes, ..part }, depth).map_err(|limit| Fault::malformed(self.line, limit))?;
                    self.advance(bytes);
                    return Ok(value);
                }
                Some(Err(error)) if self.exhausted || !error.is_eof() => return Err(self.explain(&error)),
                None if self.exhausted => return Err(self.expected("a value")),
                _ if text.len() > MAX_OBJECT_BYTES => return Err(Fault::malformed(self.line, Limit::ObjectBytes)),
                _ => self.fetch()?,
            }
        }
    }

    fn explain(&self, error: &serde_json::Error) -> Fault {
        let line = self.line + (error.line() as u64).saturating_sub(1);
        let message = error.to_string();
        let reason = message.rsplit_once(" at line ").map_or(message.as_str(), |(reason, _)| reason);
        if error.is_eof() {
            cut_short(line)
        } else if error.is_data() {
            Fault::malformed(line, reason)
        } else {
            Fault::malformed(line, format_args!("not valid JSON: {reason}"))
        }
    }

    fn expected(&self, what: &str) -> Fault {
        if self.exhausted && self.rest().is_empty() {
            cut_short(self.line)
        } else {
            Fault::malformed(self.line, format_args!("not valid JSON: expected {what}"))
        }
    }

    fn eat(&mut self, byte: u8) -> Result<bool, Fault> {
        let found = self.peek()? == Some(byte);
        self.start += usize::from(found);
        Ok(found)
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Result<Option<u8>, Fault> {
        self.skip_while(|byte| byte.is_ascii_whitespace())?;
        Ok(self.rest().first().copied())
    }

    fn starts_with(&mut self, prefix: &[u8]) -> Result<bool, Fault> {
        if self.rest().len() < prefix.len() && !self.exhausted {
            self.fetch()?;
        }
        Ok(self.rest().starts_with(prefix))
    }

    fn skip_while(&mut self, skip: impl Fn(u8) -> bool) -> Result<(), Fault> {
        loop {
            self.advance(self.rest().iter().take_while(|&&byte| skip(byte)).count());
            if self.exhausted || !self.rest().is_empty() {
                return Ok(());
            }
            self.fetch()?;
        }
    }

    fn rest(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    fn advance(&mut self, bytes: usize) {
        self.line += line_ends(&self.rest()[..bytes]);
        self.start += bytes;
    }

    /// At least doubles the window, so that a long value is parsed only a few times.
    fn fetch(&mut self) -> Result<(), Fault> {
        self.buffer.drain(..self.start);
        self.start = 0;
        let wanted = self.buffer.len().max(CHUNK);
        match self.input.take(wanted as u64).read_to_end(&mut self.buffer) {
            Ok(fetched) => self.exhausted = fetched < wanted,
            Err(cause) => return Err(Fault::Unreadable { line: self.line + line_ends(&self.buffer), cause }),
        }
        Ok(())
    }
}

fn line_ends(text: &[u8]) -> u64 {
    // Sums that fit in a byte compile to vector instructions.
    text.chunks(128).map(|chunk| u64::from(chunk.iter().map(|&byte| u8::from(byte == b'\n')).sum::<u8>())).sum()
}

fn cut_short(line: u64) -> Fault {
    Fault::malformed(line, "the JSON ends in the middle of a value; the file may be cut short")
}

/// A value that was parsed within the limits. serde_json's own bound on nesting is fixed, and too low.
struct Measured(Value, Size);

impl<'de> Deserialize<'de> for Measured {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        let mut size = Size::default();
        let value = Builder { size: &mut size, depth: 0 }.deserialize(parser)?;
        Ok(Self(value, size))
    }
}

struct Builder<'a> {
    size: &'a mut Size,
    depth: usize,
}

impl Builder<'_> {
    fn count<E: de::Error>(&mut self, part: Size) -> Result<(), E> {
        self.size.add(part, self.depth).map_err(E::custom)
    }

    fn scalar<E: de::Error>(mut self, value: impl Into<Value>) -> Result<Value, E> {
        self.count(Size::ONE_VALUE).map(|()| value.into())
    }

    fn child(&mut self) -> Builder<'_> {
        Builder { size: self.size, depth: self.depth + 1 }
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        self.scalar(())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut access: A) -> Result<Value, A::Error> {
        self.count(Size::ONE_COLLECTION)?;
        let mut elements = Vec::new();
        while let Some(element) = access.next_element_seed(self.child())? {
            elements.push(element);
        }
        Ok(Value::Array(elements))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Value, A::Error> {
        self.count(Size::ONE_COLLECTION)?;
        let mut fields = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            fields.insert(key, access.next_value_seed(self.child())?);
        }
        Ok(Value::Object(fields))
    }
}
