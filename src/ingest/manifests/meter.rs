//! Holds the file that this thread is parsing to the limits.
//!
//! The meter is thread-local because serde-saphyr's stream of documents takes no `DeserializeSeed`, so there is no
//! other way to give state to a `Deserialize`. It also keeps the first [`Fault`], as a parser's error carries only text.

use std::cell::{Cell, RefCell};
use std::io::{self, BufRead, BufReader, Read};

use super::fault::Fault;
use super::limits::{
    BYTES_PER_VALUE, Limit, MAX_ALIAS_BYTES, MAX_ALIAS_RATIO, MAX_NESTING, MAX_OBJECT_BYTES, MAX_OBJECT_VALUES,
};

pub const NOT_TEXT: &str = "not text in UTF-8, or in UTF-16 with a byte order mark; save it as UTF-8";

#[derive(Clone, Copy, Default)]
struct Usage {
    /// Read from the file.
    bytes: usize,
    /// Of the keys and strings that were built. With aliases that can be more than was read.
    text_bytes: usize,
    values: usize,
}

thread_local! {
    static FILE: Cell<Usage> = Cell::default();
    /// What `FILE` was when the current object began.
    static BEFORE_OBJECT: Cell<Usage> = Cell::default();
    static NESTING: Cell<usize> = const { Cell::new(0) };
    static LINE: Cell<u64> = const { Cell::new(1) };
    static FAULT: RefCell<Option<Fault>> = const { RefCell::new(None) };
}

/// Text on its way to a parser.
pub struct Metered<R> {
    text: BufReader<R>,
    has_ended_line: bool,
}

impl<R: Read> Metered<R> {
    pub fn start(text: R) -> Self {
        FILE.take();
        BEFORE_OBJECT.take();
        LINE.set(1);
        FAULT.take();
        Self { text: BufReader::new(text), has_ended_line: false }
    }
}

impl<R: Read> Read for Metered<R> {
    /// Gives at most one line, so that a parser's buffer does not take [`line`] past the place of a fault.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stop = |fault| io::Error::other(keep(fault));
        let available = self.text.fill_buf().map_err(|cause| stop(Fault::Unreadable { line: line(), cause }))?;
        let available = &available[..available.len().min(buffer.len())];
        let count = available.iter().position(|byte| *byte == b'\n').map_or(available.len(), |end| end + 1);
        buffer[..count].copy_from_slice(&available[..count]);
        self.text.consume(count);
        if count > 0 && std::mem::replace(&mut self.has_ended_line, buffer[count - 1] == b'\n') {
            LINE.set(line() + 1);
        }
        // YAML's parser would take a NUL for the end of the input.
        if buffer[..count].contains(&0) {
            return Err(stop(Fault::malformed(line(), NOT_TEXT)));
        }
        let mut file = FILE.get();
        file.bytes += count;
        FILE.set(file);
        if file.bytes - BEFORE_OBJECT.get().bytes > MAX_OBJECT_BYTES {
            return Err(stop(Fault::malformed(line(), Limit::ObjectBytes)));
        }
        Ok(count)
    }
}

/// The line up to which the parser has read. JSON's reads ahead only within a line.
pub fn line() -> u64 {
    LINE.get()
}

pub fn start_object() {
    BEFORE_OBJECT.set(FILE.get());
}

/// One more mapping or sequence around what is being read, until this is dropped.
pub struct Level {
    outer: usize,
}

impl Level {
    pub fn enter() -> Result<Self, Limit> {
        let outer = NESTING.get();
        if outer == MAX_NESTING {
            return Err(Limit::Nesting);
        }
        NESTING.set(outer + 1);
        Ok(Self { outer })
    }

    /// Counts from none again, for the items of a list.
    pub fn restart() -> Self {
        Self { outer: NESTING.replace(0) }
    }
}

impl Drop for Level {
    fn drop(&mut self) {
        NESTING.set(self.outer);
    }
}

/// Counts a value that is being built, with this much text in it.
pub fn count_value(text_bytes: usize) -> Result<(), Limit> {
    let (mut file, before) = (FILE.get(), BEFORE_OBJECT.get());
    file.values += 1;
    file.text_bytes += text_bytes;
    FILE.set(file);
    if file.text_bytes + file.values * BYTES_PER_VALUE > MAX_ALIAS_BYTES + file.bytes * MAX_ALIAS_RATIO {
        Err(Limit::Aliases)
    } else if file.text_bytes - before.text_bytes > MAX_OBJECT_BYTES {
        Err(Limit::ObjectBytes)
    } else if file.values - before.values > MAX_OBJECT_VALUES {
        Err(Limit::ObjectValues)
    } else {
        Ok(())
    }
}

/// Counts a key, which is text but no value.
pub fn count_key(key: &str) {
    let mut file = FILE.get();
    file.text_bytes += key.len();
    FILE.set(file);
}

/// Keeps a fault for [`take_fault`], and returns words for the error that stops the parser.
pub fn keep(fault: Fault) -> &'static str {
    FAULT.with_borrow_mut(|first| _ = first.get_or_insert(fault));
    "the reader has stopped"
}

pub fn take_fault() -> Option<Fault> {
    FAULT.take()
}
