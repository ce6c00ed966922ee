//! Peels compression and archives off a file.

use std::cell::Cell;
use std::io::{self, BufReader, Read, Write};

use anyhow::Result;

use super::fault::Fault;
use super::limits::{Limit, MAX_PACKING, MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO, MAX_WINDOW_LOG};
use super::{Reached, Reader, head};

const TAR_BLOCK: u64 = 512;

enum Packing {
    Gzip,
    Xz,
    Zstd,
    Bzip2,
    Tar,
    Zip,
}

impl Packing {
    fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            // The second is a skippable frame, with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, ..] | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, ..] => {
                Some(Self::Bzip2)
            }
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            _ if matches!(head.get(257..265), Some(b"ustar\x0000" | b"ustar  \0")) => Some(Self::Tar),
            _ => None,
        }
    }
}

/// How far one file on disk has been read, and what has been unpacked from it in all its layers.
#[derive(Default)]
pub struct Expansion {
    pub packed: Cell<u64>,
    unpacked: Cell<u64>,
}

impl Expansion {
    fn is_past_limit(&self) -> bool {
        self.unpacked.get() > MAX_UNPACKED_BYTES + self.packed.get() * MAX_UNPACKED_RATIO
    }
}

struct Unpacked<'a, R> {
    decoder: R,
    expansion: &'a Expansion,
}

impl<R: Read> Read for Unpacked<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.expansion.is_past_limit() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let count = self.decoder.read(buffer)?;
        self.expansion.unpacked.update(|unpacked| unpacked + count as u64);
        Ok(count)
    }
}

/// A file on disk, or one inside it.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub file: &'a str,
    pub reached: Reached,
    pub depth: usize,
    pub expansion: &'a Expansion,
}

impl<'a> Layer<'a> {
    fn member(self, file: &'a str) -> Self {
        Self { file, reached: Reached::Found, ..self }
    }

    fn member_name(&self, path: &[u8]) -> String {
        let path = String::from_utf8_lossy(path).replace(char::is_control, "?");
        format!("{}/{}", self.file, path.trim_start_matches("./"))
    }

    fn unreadable(&self, cause: io::Error) -> anyhow::Error {
        Fault::Unreadable { line: 1, cause }.in_file(self.file)
    }
}

impl Reader<'_, '_> {
    pub(super) fn unpack(&mut self, input: &mut dyn Read, layer: Layer) -> Result<()> {
        let (head, rest) = head::split(input, TAR_BLOCK);
        let mut input = head.as_slice().chain(rest);
        let inner = Layer { depth: layer.depth + 1, ..layer };
        let outcome = match Packing::of(&head) {
            None => self.read_text(&mut input, layer.file, layer.reached),
            Some(_) if inner.depth > MAX_PACKING => Err(Fault::malformed(1, Limit::Packing).in_file(layer.file)),
            Some(Packing::Gzip) => self.decompress(flate2::read::MultiGzDecoder::new(input), inner),
            Some(Packing::Bzip2) => self.decompress(bzip2::read::MultiBzDecoder::new(input), inner),
            Some(Packing::Xz) => self.decompress(xz_decoder(input)?, inner),
            Some(Packing::Zstd) => self.decompress(zstd_decoder(input)?, inner),
            Some(Packing::Tar) => self.read_tar(&mut input, inner),
            Some(Packing::Zip) => self.read_zip(&mut input, inner),
        };
        // To the inner layers this looks like a file that is cut short.
        if layer.expansion.is_past_limit() {
            return Err(Fault::malformed(1, Limit::Expansion).in_file(layer.file));
        }
        outcome
    }

    fn decompress(&mut self, decoder: impl Read, layer: Layer) -> Result<()> {
        self.unpack(&mut Unpacked { decoder, expansion: layer.expansion }, layer)
    }

    fn read_tar(&mut self, input: &mut dyn Read, layer: Layer) -> Result<()> {
        // The tar crate's own errors quote the header, which in a damaged archive is some member's content.
        let damaged = |cause: io::Error| match cause.kind() {
            io::ErrorKind::Other => layer.unreadable(io::Error::other("broken tar archive")),
            _ => layer.unreadable(cause),
        };
        let mut archive = tar::Archive::new(BufReader::new(input));
        for member in archive.entries().map_err(damaged)? {
            let mut member = member.map_err(damaged)?;
            let (kind, name) = (member.header().entry_type(), layer.member_name(&member.path_bytes()));
            if kind.is_file() {
                self.unpack(&mut member, layer.member(&name))?;
            } else if kind.is_gnu_sparse() {
                self.decompress(member, layer.member(&name))?;
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                self.tally.pass_over(&name);
            }
        }
        // The checksum of a compressed stream comes after the end of the archive.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
        Ok(())
    }

    /// A ZIP archive's index is at its end, so it is read from a temporary copy.
    fn read_zip(&mut self, input: &mut dyn Read, layer: Layer) -> Result<()> {
        let no_room = |cause| Fault::of_temporary_file(cause).in_file(layer.file);
        let (mut copy, mut buffer) = (tempfile::tempfile().map_err(no_room)?, vec![0; 64 << 10]);
        while let count @ 1.. = input.read(&mut buffer).map_err(|cause| layer.unreadable(cause))? {
            copy.write_all(&buffer[..count]).map_err(no_room)?;
        }
        let mut archive = zip::ZipArchive::new(BufReader::new(copy)).map_err(|cause| layer.unreadable(cause.into()))?;
        for index in 0..archive.len() {
            let member = archive.by_index(index).map_err(|cause| {
                Fault::malformed(1, format_args!("cannot open a member ({cause}); unpack it first")).in_file(layer.file)
            })?;
            let name = layer.member_name(member.name_raw());
            if member.is_file() {
                self.decompress(member, layer.member(&name))?;
            } else if !member.is_dir() {
                self.tally.pass_over(&name);
            }
        }
        Ok(())
    }
}

fn xz_decoder(input: impl Read) -> io::Result<impl Read> {
    let stream = liblzma::stream::Stream::new_stream_decoder(1 << MAX_WINDOW_LOG, liblzma::stream::CONCATENATED)?;
    Ok(liblzma::read::XzDecoder::new_stream(input, stream))
}

fn zstd_decoder(input: impl Read) -> io::Result<impl Read> {
    let mut decoder = zstd::Decoder::new(input)?;
    decoder.window_log_max(MAX_WINDOW_LOG)?;
    Ok(decoder)
}
