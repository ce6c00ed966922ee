//! Picks parts out of documents.

use itertools::Itertools;
use uuid::Uuid;

use super::context::Context;
use super::fragment::{Alias, Expr, Sql, Statement, bind_each, texts};
use super::select::{Condition, Select};
use super::slots;
use crate::catalog::{KindId, Type};
use crate::error::Result;

/// Its keys, and whether all of it is wanted or only whether it is an object.
pub type Part<'a> = (Vec<&'a str>, bool);

impl Context<'_> {
    /// For each revision, its `place` among them from 1, and then a column of JSON text for each part. A part that is
    /// not wanted whole is some value if it is an object. A revision is given by its id, and by the hash that tells
    /// whether noise has refreshed it. `kind` is theirs, if they share one.
    pub fn parts(&self, revisions: &[(i64, Uuid)], kind: Option<KindId>, parts: &[&Part]) -> Result<Statement> {
        let indexed = kind.and_then(|kind| self.indexed_parts(kind, parts));
        let (mut picked, mut columns) = (vec![sql!("body")], vec![sql!("w.place")]);
        for (number, (keys, is_whole)) in parts.iter().enumerate() {
            let value = expr!("(body #> {keys})", keys = texts(keys));
            if *is_whole {
                picked.push(match indexed {
                    Some(_) => sql!(
                        "CASE WHEN body IS NULL THEN to_jsonb(i{number}) ELSE {value} END AS v{number}",
                        number,
                        value
                    ),
                    None => sql!("{value} AS v{number}", value, number),
                });
                columns.push(sql!("v{number}::text", number));
            } else {
                // Picking an object copies all of it, so the parts inside it are asked first.
                let has_inner =
                    inner_parts(parts, keys).into_iter().map(|inner| condition!("v{inner} IS NOT NULL", inner));
                let is_object = Condition::any(has_inner).or(condition!("jsonb_typeof({value}) = 'object'", value));
                columns.push(sql!("CASE WHEN {is_object} THEN '0' END", is_object));
            }
        }
        // The copy and the barriers have each document decompressed once, and not for each part.
        let fresh = "(SELECT fresh FROM live WHERE fresh IS NOT NULL AND id = w.id AND hash = w.hash)";
        let document = Select::new(sql!("coalesce({fresh}, body) #> '{{}}' AS body", fresh));
        let document = document.from("document").filter(condition!("id = w.id"));
        let source = match indexed {
            Some(indexed) => row_or_document(&indexed, document),
            None => document,
        };
        let wanted = sql!(
            "unnest((SELECT {ids}), (SELECT {hashes})) WITH ORDINALITY w (id, hash, place)",
            ids = bind_each(revisions, |(id, _)| *id),
            hashes = bind_each(revisions, |(_, hash)| *hash),
        );
        let parts = Select::new(Sql::list(picked)).from(sql!("{source} whole", source = source.behind_barrier()));
        Statement::new(&Select::new(Sql::list(columns)).from(wanted).lateral(parts.behind_barrier(), "parts"))
    }

    /// Each whole part's number and value in the revision `r`, if that row alone can answer for all parts.
    fn indexed_parts(&self, kind: KindId, parts: &[&Part]) -> Option<Vec<(usize, Expr)>> {
        let mut indexed = Vec::new();
        for (number, (keys, is_whole)) in parts.iter().enumerate() {
            if *is_whole {
                indexed.push((number, self.indexed_part(kind, keys)?));
            } else if inner_parts(parts, keys).is_empty() {
                return None;
            }
        }
        Some(indexed)
    }

    /// The value at these keys, if the row has it exactly as its document does.
    fn indexed_part(&self, kind: KindId, keys: &[&str]) -> Option<Expr> {
        if keys == ["metadata", "labels"] {
            return Some(expr!("r.labels"));
        }
        let kind = self.catalog.kind(kind);
        let (position, _) = kind.complete_slots().find(|(_, slot)| {
            let is_exact = matches!(slot.value_type, Type::String | Type::Boolean | Type::Int32 | Type::Int64);
            is_exact && slot.path.keys().as_deref() == Some(keys)
        })?;
        Some(slots::value(&Alias::named("r"), "fields", kind, position))
    }
}

/// The numbers of the whole parts whose presence proves that there is an object at `keys`. A key of digits proves
/// none, as it might be a list's index.
fn inner_parts(parts: &[&Part], keys: &[&str]) -> Vec<usize> {
    let proves =
        |(inner, is_whole): &&Part| *is_whole && inner.starts_with(keys) && inner[keys.len()].parse::<i64>().is_err();
    parts.iter().positions(proves).collect()
}

/// The row's values as `i0` and so on, with a null `body` if they are enough. They are not if noise has refreshed the
/// object, or if one is null: the document may then lack the field, or have a value of another type there.
fn row_or_document(indexed: &[(usize, Expr)], document: Select) -> Select {
    let columns = sql!(
        "{named}, CASE WHEN r.hash <> w.hash OR num_nulls({values}) > 0 THEN {document} END AS body",
        named = Sql::list(indexed.iter().map(|(number, value)| sql!("{value} AS i{number}", value, number = *number))),
        values = Sql::list(indexed.iter().map(|(_, value)| value)),
        document,
    );
    Select::new(columns).from("revision r").filter(condition!("r.id = w.id"))
}
