//! YAML as kubectl reads it: version 1.1, without timestamps.

use std::io::{self, Read};

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{DuplicateKeyPolicy, Error, ExternalMessageSource, NonFiniteFloatPolicy, Options, Spanned};

use super::document::{Node, Parsed, Syntax};
use super::fault::Fault;
use super::limits::{BYTES_PER_VALUE, Limit, MAX_ALIAS_BYTES, MAX_ALIASED_VALUES, MAX_NESTING};
use super::meter;
use super::objects::Objects;

struct Yaml;

impl Syntax for Yaml {
    fn with_line<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<(T, u64), D::Error> {
        let spanned = Spanned::deserialize(deserializer)?;
        Ok((spanned.value, spanned.referenced.line()))
    }

    fn value<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
        match Spanned::<Node<Self>>::deserialize(deserializer) {
            Ok(node) => Ok(boolean_word(&node).map_or(node.value.0, Value::Bool)),
            Err(error) => overflowing_number(&error).map(Value::String).ok_or(error),
        }
    }
}

/// YAML 1.1's words for Booleans, where they have no quotes. The library's own list has `y` and `n` too, which
/// other tools write bare when they mean text.
fn boolean_word(node: &Spanned<Node<Yaml>>) -> Option<bool> {
    let word = node.value.0.as_str().filter(|word| word.len() as u64 == node.defined.span().len())?;
    match word {
        "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

/// kubectl writes a commit hash such as `12e3456` bare, since it is too large to be a number. serde-saphyr has its
/// text only in this error. This can go when `NonFiniteFloatPolicy::AsString` keeps the spelling.
fn overflowing_number(error: &impl ToString) -> Option<String> {
    let message = error.to_string();
    let (_, rest) = message.split_once("non-finite float `")?;
    Some(rest.split_once('`')?.0.to_owned())
}

pub fn read(mut text: impl Read, objects: &mut Objects) -> Result<(), Fault> {
    for document in serde_saphyr::read_with_options::<_, Parsed<Yaml>>(&mut text, options()) {
        let Parsed(document, line, _) =
            document.map_err(|error| meter::take_fault().unwrap_or_else(|| fault(&error)))?;
        objects.take(document, line)?;
    }
    meter::take_fault().map_or(Ok(()), Err)
}

fn options() -> Options {
    // An item may be as deep as any object, inside a list and its `items`.
    let nesting = MAX_NESTING + 2;
    serde_saphyr::options! {
        // A list may be of any size, so the meter limits its items instead.
        budget: serde_saphyr::budget! {
            max_reader_input_bytes: None,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_documents: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
            max_merge_keys: usize::MAX,
            max_aliases: usize::MAX,
            max_anchors: usize::MAX,
            enforce_alias_anchor_ratio: false,
            max_recorded_anchor_bytes: MAX_ALIAS_BYTES,
            max_recorded_anchor_events: MAX_ALIAS_BYTES / BYTES_PER_VALUE,
            max_depth: nesting,
            flow_nesting_limit: nesting,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_VALUES },
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        non_finite_float_policy: NonFiniteFloatPolicy::Reject,
        legacy_octal_numbers: true,
        strict_booleans: true,
        null_as_string: true,
        emit_comments: false,
        with_snippet: false,
    }
}

/// In words of its own wherever the library's would quote the file.
fn fault(error: &Error) -> Fault {
    let line = error.location().map_or_else(meter::line, |location| location.line());
    let invalid = |reason: &dyn std::fmt::Display| Fault::malformed(line, format_args!("not valid YAML: {reason}"));
    match error.original_error() {
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => Fault::malformed(line, Limit::Nesting),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } | Error::AliasReplayStackDepthExceeded { .. } => {
            Fault::malformed(line, Limit::Aliases)
        }
        Error::InvalidUtf8Input => Fault::malformed(line, meter::NOT_TEXT),
        Error::IOError { cause } if cause.kind() == io::ErrorKind::InvalidData => {
            Fault::malformed(line, meter::NOT_TEXT)
        }
        Error::UnknownAnchor { .. } => invalid(&"a value starts with `*`, and is no alias; put it in quotes"),
        Error::RecursiveReferencesRequireWeakTypes { .. } => invalid(&"an alias refers to a value that contains it"),
        Error::Unexpected { .. } => invalid(&"a key is not text, as in a template's `{{ }}`"),
        Error::MergeValueNotMapOrSeqOfMaps { .. } => invalid(&"`<<` merges something other than mappings"),
        Error::ExternalMessage { source, .. } => match &**source {
            ExternalMessageSource::Parser(scan) => match scan.kind() {
                ErrorKind::RecursionLimitExceeded => Fault::malformed(line, Limit::Nesting),
                ErrorKind::UnexpectedCharacter { character: '`', .. } => {
                    invalid(&"a backtick; if it is a Markdown fence, remove that line")
                }
                ErrorKind::UnexpectedCharacter { .. } => invalid(&"unexpected character"),
                kind => invalid(&kind),
            },
            _ => invalid(&"it cannot be parsed"),
        },
        _ => invalid(&"a value does not fit its tag"),
    }
}
