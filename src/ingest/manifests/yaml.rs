//! Streams YAML from the parser's events, so that the items of a list never are in memory together.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{BufReader, Bytes, Read};

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{BufferedInput, ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, Tag};

use super::fault::Fault;
use super::limits::{Limit, MAX_ALIAS_BYTES, MAX_ALIAS_RATIO, MAX_NESTING, MAX_OBJECT_BYTES, Size};
use super::objects::{Document, Objects};
use super::scalar;

/// The parser's mark of a node that has no anchor.
const NO_ANCHOR: usize = 0;
/// What a copied value counts for besides its text, so that empty ones are not free.
const BYTES_PER_COPIED_VALUE: usize = 16;

/// Reads documents from `input`, which starts at `first_line` of its file.
pub fn read(input: &mut dyn Read, first_line: u64, objects: &mut Objects<'_, '_>) -> Result<(), Fault> {
    let gauge = Gauge::default();
    let mut options = Options::default();
    options.set_emit_comments(false);
    // An item may be as deep as any object, inside a list and its `items`.
    options.flow_nesting_limit = MAX_NESTING + 2;
    options.block_nesting_limit = MAX_NESTING + 2;
    options.block_scalar_eof_without_line_feed = true;
    let characters = Characters {
        bytes: BufReader::new(input as &mut dyn Read).bytes(),
        line: first_line,
        previous: '\n',
        gauge: &gauge,
    };
    let mut yaml = Composer {
        parser: Parser::new_from_iter_with_options(characters, options),
        gauge: &gauge,
        lines_before: first_line - 1,
        line: first_line,
        anchors: HashMap::new(),
        anchored_bytes: 0,
        aliased_bytes: 0,
    };
    loop {
        match yaml.next()? {
            Event::StreamEnd { .. } => return Ok(()),
            Event::DocumentStart { .. } => yaml.document(objects)?,
            _ => {}
        }
    }
}

/// Shared between the parser's input and its consumer: the parser can neither bound a scalar nor carry our faults.
#[derive(Default)]
struct Gauge {
    bytes_read: Cell<usize>,
    object_start: Cell<usize>,
    fault: RefCell<Option<Fault>>,
}

impl Gauge {
    fn start_object(&self) {
        self.object_start.set(self.bytes_read.get());
    }
}

struct Characters<'a> {
    bytes: Bytes<BufReader<&'a mut dyn Read>>,
    line: u64,
    previous: char,
    gauge: &'a Gauge,
}

impl Characters<'_> {
    #[cold]
    fn fail<T>(&self, fault: Fault) -> Option<T> {
        self.gauge.fault.borrow_mut().get_or_insert(fault);
        None
    }

    fn byte(&mut self) -> Option<u8> {
        let read = self.gauge.bytes_read.get() + 1;
        self.gauge.bytes_read.set(read);
        if read - self.gauge.object_start.get() > MAX_OBJECT_BYTES {
            return self.fail(Fault::malformed(self.line, Limit::ObjectBytes));
        }
        self.bytes.next()?.map_or_else(|cause| self.fail(Fault::Unreadable { line: self.line, cause }), Some)
    }

    fn character(&mut self) -> Option<char> {
        let first = self.byte()?;
        if matches!(first, 1..0x80) {
            return Some(char::from(first));
        }
        let mut encoded = [first, 0, 0, 0];
        let length = (first.leading_ones() as usize).clamp(1, 4);
        for byte in &mut encoded[1..length] {
            *byte = self.byte().unwrap_or(0);
        }
        // The parser would take a NUL for the end of the input.
        let decoded = str::from_utf8(&encoded[..length]).ok().and_then(|text| text.chars().next());
        decoded
            .filter(|&character| character != '\0')
            .or_else(|| self.fail(Fault::malformed(self.line, "not text in UTF-8 or UTF-16")))
    }
}

impl Iterator for Characters<'_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        let mut character = self.character()?;
        // Files that were joined with `cat` keep their marks.
        while character == '\u{feff}' && self.previous == '\n' {
            character = self.character()?;
        }
        self.line += u64::from(character == '\n');
        self.previous = character;
        Some(character)
    }
}

enum Key {
    Field(String),
    Merge,
}

struct Composer<'a> {
    parser: Parser<'static, BufferedInput<Characters<'a>>>,
    gauge: &'a Gauge,
    lines_before: u64,
    /// The line of the latest event.
    line: u64,
    anchors: HashMap<usize, (Value, Size)>,
    anchored_bytes: usize,
    aliased_bytes: usize,
}

impl Composer<'_> {
    fn document(&mut self, objects: &mut Objects<'_, '_>) -> Result<(), Fault> {
        self.anchors.clear();
        self.anchored_bytes = 0;
        self.gauge.start_object();
        let root = self.next()?;
        let line = self.line;
        match root {
            Event::MappingStart { .. } => self.top_mapping(objects),
            Event::SequenceStart { .. } => self.elements(|element, line| objects.value(element, line)),
            _ => objects.value(self.node(root, &mut Size::default(), 0)?, line),
        }
    }

    fn top_mapping(&mut self, objects: &mut Objects<'_, '_>) -> Result<(), Fault> {
        let line = self.line;
        let mut document = Document::default();
        let mut merged = Map::new();
        let mut size = Size::ONE_COLLECTION;
        while let Some(key) = self.key(&mut size, 1)? {
            if matches!(&key, Key::Field(name) if document.fields.contains_key(name)) {
                return Err(Fault::repeated_key(self.line));
            }
            match (key, self.next()?) {
                (Key::Field(name), Event::SequenceStart { .. }) if name == "items" => {
                    document.start_items();
                    self.elements(|item, line| objects.item(&mut document, item, line))?;
                }
                (Key::Field(name), event) => {
                    document.fields.insert(name, self.node(event, &mut size, 1)?);
                }
                (Key::Merge, event) => {
                    let source = self.node(event, &mut size, 0)?;
                    self.merge(&mut merged, source)?;
                }
            }
        }
        self.merge(&mut document.fields, Value::Object(merged))?;
        objects.finish(document, line)
    }

    /// Reads to the end of a sequence in which each element is an object of its own.
    fn elements(&mut self, mut take: impl FnMut(Value, u64) -> Result<(), Fault>) -> Result<(), Fault> {
        loop {
            self.gauge.start_object();
            let event = self.next()?;
            if matches!(event, Event::SequenceEnd { .. }) {
                return Ok(());
            }
            let line = self.line;
            take(self.node(event, &mut Size::default(), 0)?, line)?;
        }
    }

    /// Builds the node that `event` starts, and adds it to the `size` of its object, in which it lies at `depth`.
    fn node(&mut self, event: Event<'static>, size: &mut Size, depth: usize) -> Result<Value, Fault> {
        let before = *size;
        size.nesting = 0;
        let anchor = event.anchor_id().unwrap_or(NO_ANCHOR);
        let value = match event {
            Event::Scalar { value, style, tag, .. } => {
                self.count(size, Size { bytes: value.len(), ..Size::ONE_VALUE }, depth)?;
                if is_text(style, tag.as_deref()) { value.into() } else { scalar::resolve(value.into_owned()) }
            }
            Event::SequenceStart { .. } => self.sequence(size, depth)?,
            Event::MappingStart { .. } => self.mapping(size, depth)?,
            Event::Alias { anchor_id, .. } => self.alias(anchor_id, size, depth)?,
            _ => return Err(Fault::malformed(self.line, "not valid YAML: expected a value")),
        };
        if anchor != NO_ANCHOR {
            let own = Size {
                bytes: size.bytes - before.bytes,
                values: size.values - before.values,
                nesting: size.nesting - depth,
            };
            self.anchored_bytes += cost_of_copy(own);
            if self.anchored_bytes > MAX_ALIAS_BYTES {
                return Err(Fault::malformed(self.line, Limit::Aliases));
            }
            self.anchors.insert(anchor, (value.clone(), own));
        }
        size.nesting = size.nesting.max(before.nesting);
        Ok(value)
    }

    fn sequence(&mut self, size: &mut Size, depth: usize) -> Result<Value, Fault> {
        self.count(size, Size::ONE_COLLECTION, depth)?;
        let mut elements = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => return Ok(Value::Array(elements)),
                event => elements.push(self.node(event, size, depth + 1)?),
            }
        }
    }

    fn mapping(&mut self, size: &mut Size, depth: usize) -> Result<Value, Fault> {
        self.count(size, Size::ONE_COLLECTION, depth)?;
        let mut fields = Map::new();
        while let Some(key) = self.key(size, depth + 1)? {
            let event = self.next()?;
            let value = self.node(event, size, depth + 1)?;
            match key {
                Key::Field(name) => drop(fields.insert(name, value)),
                Key::Merge => self.merge(&mut fields, value)?,
            }
        }
        Ok(Value::Object(fields))
    }

    /// The next key of a mapping, as it is written, or `None` at the mapping's end.
    fn key(&mut self, size: &mut Size, depth: usize) -> Result<Option<Key>, Fault> {
        let name = match self.next()? {
            Event::MappingEnd { .. } => return Ok(None),
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value == "<<" => {
                return Ok(Some(Key::Merge));
            }
            Event::Scalar { value, anchor_id: NO_ANCHOR, .. } => {
                self.count(size, Size { bytes: value.len(), ..Size::default() }, depth)?;
                value.into_owned()
            }
            event => match self.node(event, size, depth)? {
                Value::String(name) => name,
                Value::Array(_) | Value::Object(_) => {
                    let reason = "a key is a mapping or a sequence; if this is a template, render it first";
                    return Err(Fault::malformed(self.line, reason));
                }
                other => other.to_string(),
            },
        };
        Ok(Some(Key::Field(name)))
    }

    fn merge(&self, fields: &mut Map<String, Value>, source: Value) -> Result<(), Fault> {
        match source {
            Value::Array(sources) => sources.into_iter().try_for_each(|source| self.merge(fields, source)),
            Value::Object(source) => {
                for (name, value) in source {
                    fields.entry(name).or_insert(value);
                }
                Ok(())
            }
            _ => Err(Fault::malformed(self.line, "the merge key `<<` takes a mapping or a sequence of mappings")),
        }
    }

    fn alias(&mut self, anchor: usize, size: &mut Size, depth: usize) -> Result<Value, Fault> {
        let Some((value, part)) = self.anchors.get(&anchor) else {
            return Err(Fault::malformed(self.line, "an alias refers to a value that contains it, or to `items`"));
        };
        self.aliased_bytes += cost_of_copy(*part);
        if self.aliased_bytes > MAX_ALIAS_BYTES + MAX_ALIAS_RATIO * self.gauge.bytes_read.get() {
            return Err(Fault::malformed(self.line, Limit::Aliases));
        }
        self.count(size, *part, depth)?;
        Ok(value.clone())
    }

    fn count(&self, size: &mut Size, part: Size, depth: usize) -> Result<(), Fault> {
        size.add(part, depth).map_err(|limit| Fault::malformed(self.line, limit))
    }

    fn next(&mut self) -> Result<Event<'static>, Fault> {
        let next = self.parser.next_event();
        if let Some(fault) = self.gauge.fault.take() {
            return Err(fault);
        }
        let Some(next) = next else { return Err(Fault::malformed(self.line, "not valid YAML: it ends too early")) };
        let (event, span) = next.map_err(|error| self.explain(&error))?;
        self.line = self.lines_before + span.start.line() as u64;
        Ok(event)
    }

    fn explain(&self, error: &ScanError) -> Fault {
        let line = self.lines_before + error.marker().line() as u64;
        match error.kind() {
            ErrorKind::RecursionLimitExceeded => Fault::malformed(line, Limit::Nesting),
            ErrorKind::UnexpectedCharacter { character: '`', .. } => {
                Fault::malformed(line, "not valid YAML: a backtick; if it is a Markdown fence, remove that line")
            }
            // The parser's own message shows the character.
            ErrorKind::UnexpectedCharacter { .. } => Fault::malformed(line, "not valid YAML: unexpected character"),
            kind => Fault::malformed(line, format_args!("not valid YAML: {kind}")),
        }
    }
}

fn is_text(style: ScalarStyle, tag: Option<&Tag>) -> bool {
    match tag {
        Some(tag) => !matches!(tag.core_suffix(), Some("bool" | "float" | "int" | "null")),
        None => !matches!(style, ScalarStyle::Plain { .. }),
    }
}

fn cost_of_copy(size: Size) -> usize {
    size.bytes + size.values * BYTES_PER_COPIED_VALUE
}
