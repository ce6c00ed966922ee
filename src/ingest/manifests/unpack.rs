//! Peels gzip, tar and the text encoding off one input, and decides whether to pass it over.

use std::io::{self, BufReader, Read};

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::fault::Fault;
use super::limits::{Limit, MAX_PACKING};
use super::objects::Objects;
use super::{Reached, Sink, Tally, json, sniff, yaml};

const TAR_BLOCK: u64 = 512;
const TEXT_SAMPLE: u64 = 64 << 10;

pub struct Unpacker<'a, 's> {
    pub sink: &'a mut Sink<'s>,
    pub tally: Tally,
}

impl Unpacker<'_, '_> {
    pub fn read(&mut self, input: &mut dyn Read, file: &str, reached: Reached, layers: usize) -> Result<()> {
        if layers > MAX_PACKING {
            return Err(Fault::malformed(1, Limit::Packing).in_file(file));
        }
        let head = read_head(input, TAR_BLOCK).map_err(|cause| unreadable(cause, file))?;
        let mut input = head.as_slice().chain(input);
        if sniff::is_gzip(&head) {
            self.read(&mut MultiGzDecoder::new(input), file, reached, layers + 1)
        } else if sniff::is_tar(&head) {
            self.read_archive(&mut input, file, layers + 1)
        } else {
            self.read_text(&mut sniff::missing_bom(&head).chain(input), file, reached)
                .map_err(|fault| fault.in_file(file))
        }
    }

    fn read_archive(&mut self, input: &mut dyn Read, file: &str, layers: usize) -> Result<()> {
        // The tar crate's own errors quote the header, which in a damaged archive is some member's content.
        let damaged = |cause: io::Error| match cause.kind() {
            io::ErrorKind::Other => unreadable(io::Error::other("broken tar archive"), file),
            _ => unreadable(cause, file),
        };
        let mut archive = tar::Archive::new(BufReader::new(input));
        for member in archive.entries().map_err(damaged)? {
            let mut member = member.map_err(damaged)?;
            let kind = member.header().entry_type();
            if kind.is_file() || kind.is_gnu_sparse() {
                let path = String::from_utf8_lossy(&member.path_bytes()).replace(char::is_control, "?");
                let name = format!("{file}/{}", path.trim_start_matches("./"));
                self.read(&mut member, &name, Reached::Found, layers)?;
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                self.tally.passed_over += 1;
            }
        }
        // The checksum of a gzip stream comes after the end of the archive.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
        Ok(())
    }

    fn read_text(&mut self, input: &mut dyn Read, file: &str, reached: Reached) -> Result<(), Fault> {
        let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let head = read_head(&mut text, TEXT_SAMPLE).map_err(|cause| Fault::Unreadable { line: 1, cause })?;
        if let Some((line, reason)) = sniff::pasting_fault(&head) {
            return Err(Fault::Invalid { line, reason });
        }
        let is_json = sniff::is_json(&head);
        let mut text = head.as_slice().chain(text);
        let mut objects = Objects::new(file, reached, self.sink);
        let outcome =
            if is_json { json::read(&mut text, &mut objects) } else { yaml::read(&mut text, 1, &mut objects) };
        // JSON logs mention kinds too, and are often cut short, but their first line shows what they are.
        self.tally.empty_lists.append(&mut objects.empty_lists);
        let is_json_log = is_json && objects.saw_other;
        let meant_as_manifest = || objects.saw_manifest || (!is_json_log && sniff::resembles_manifest(&head));
        match (outcome, reached) {
            (Ok(()), _) if objects.saw_manifest => self.tally.files += 1,
            (Ok(()), Reached::Found) => self.tally.passed_over += 1,
            (Ok(()), Reached::Named) => {
                return Err(Fault::Invalid { line: 1, reason: "it is empty: there are no Kubernetes objects in it" });
            }
            (Err(Fault::Malformed { .. }), Reached::Found) if !meant_as_manifest() => self.tally.passed_over += 1,
            (Err(fault), _) => return Err(fault),
        }
        Ok(())
    }
}

fn read_head(input: &mut dyn Read, length: u64) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(length as usize);
    input.take(length).read_to_end(&mut head)?;
    Ok(head)
}

fn unreadable(cause: io::Error, file: &str) -> anyhow::Error {
    Fault::Unreadable { line: 1, cause }.in_file(file)
}
