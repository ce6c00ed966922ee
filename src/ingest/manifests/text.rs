//! Reads one file of text. If it is broken, decides whether that refuses the import.

use std::io::Read;
use std::sync::LazyLock;

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;
use regex::bytes::Regex;

use super::fault::Fault;
use super::meter::Metered;
use super::mirrored::Mentions;
use super::objects::{Contents, Objects};
use super::{Reached, Reader, head, json, yaml};

const HEAD_BYTES: u64 = 64 << 10;
const EXTENSIONS: [&str; 5] = ["yaml", "yml", "json", "jsonl", "ndjson"];

/// After any comments, the first key is one of a manifest's.
static STARTS_AS_MANIFEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)\A(?:[-\s\[{"']|#.*\n)*(?:apiVersion|kind|metadata|items|spec|status)["']?\s*:"#)
        .expect("the pattern is valid")
});

impl Reader<'_, '_> {
    pub(super) fn read_text(&mut self, input: &mut dyn Read, file: &str, reached: Reached) -> Result<()> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let (head, rest) = head::split(text, HEAD_BYTES);
        let mut text = Mentions::new(head.as_slice().chain(rest), self.mirrored);
        let mut objects = Objects::new(file, reached, self.mirrored, self.sink);
        let metered = Metered::start(&mut text);
        let outcome =
            if json::starts(&head) { json::read(metered, &mut objects) } else { yaml::read(metered, &mut objects) };
        let contents = objects.contents;
        let Err(fault) = outcome else { return self.count(contents, file, reached) };

        let is_manifest = is_meant_as_manifest(file, &head, &contents);
        let is_damaged = matches!(fault, Fault::Unreadable { .. });
        let refuses_import = reached == Reached::Named
            || matches!(fault, Fault::Aborted(_))
            // Nothing is known of what it holds.
            || (is_damaged && head.is_empty())
            || (is_manifest && text.names_a_mirrored_kind());
        if refuses_import {
            return Err(fault.in_file(file));
        }
        if is_manifest || is_damaged {
            self.tally.broken.push(fault.in_file(file).to_string());
        } else {
            self.tally.pass_over(file);
        }
        Ok(())
    }

    fn count(&mut self, contents: Contents, file: &str, reached: Reached) -> Result<()> {
        self.tally.empty_lists.extend(contents.empty_lists);
        if contents.has_manifest {
            self.tally.files += 1;
        } else if reached == Reached::Named {
            return Err(Fault::malformed(1, "it is empty: there are no Kubernetes objects in it").in_file(file));
        } else if contents.first_incomplete.is_none() {
            self.tally.pass_over(file);
        }
        self.tally.incomplete.extend(contents.first_incomplete.map(|fault| fault.in_file(file).to_string()));
        Ok(())
    }
}

/// False for a log or a page that merely quotes a manifest.
fn is_meant_as_manifest(file: &str, head: &[u8], contents: &Contents) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file).to_lowercase();
    let has_extension = name.split('.').skip(1).any(|extension| EXTENSIONS.contains(&extension));
    let is_log = contents.has_other || contents.first_incomplete.is_some();
    let head: Vec<u8> = head.iter().copied().filter(|byte| *byte != 0).collect();
    has_extension || contents.has_manifest || (!is_log && STARTS_AS_MANIFEST.is_match(&head))
}
