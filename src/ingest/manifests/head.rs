//! Looks at the start of a stream without using it up.

use std::io::{self, Read};

/// Up to `length` bytes of `input`, and a reader of what follows. An error waits there for whoever reads that far.
pub fn split<R: Read>(mut input: R, length: u64) -> (Vec<u8>, Rest<R>) {
    let mut head = Vec::new();
    let error = input.by_ref().take(length).read_to_end(&mut head).err();
    (head, Rest { input, error })
}

pub struct Rest<R> {
    input: R,
    error: Option<io::Error>,
}

impl<R: Read> Read for Rest<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.error.take() {
            Some(error) => Err(error),
            None => self.input.read(buffer),
        }
    }
}
