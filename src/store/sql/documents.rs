//! Picks parts out of documents.

use itertools::Itertools;
use uuid::Uuid;

use super::context::Context;
use super::fragment::{Expr, Sql, Statement, bind, bind_each, texts};
use super::joins::decompressed_document;
use super::scope::{Rows, Scope, Validity};
use super::select::{Condition, Select};
use crate::catalog::KindId;
use crate::error::Result;

/// Its keys, and whether all of it is wanted or only whether it is an object.
pub type Part<'a> = (Vec<&'a str>, bool);

impl Context<'_> {
    /// For each revision, its `place` among them from 1, its `patch` if that is still to be applied, and then a column
    /// of JSON text for each part. A part that is not wanted whole is some value if it is an object. A revision is given
    /// by its id, and by the hash that tells whether its current row has a whole copy of it. `kind` is theirs, if they share one.
    pub fn parts(&self, revisions: &[(i64, Uuid)], kind: Option<KindId>, parts: &[&Part]) -> Result<Statement> {
        let scope = kind.map(|kind| Scope::new(kind, Validity::Ever));
        let indexed = scope.and_then(|scope| Some((self.indexed_parts(&scope, parts)?, scope)));
        let (mut picked, mut columns) = (vec![sql!("body, patch")], vec![sql!("w.place, patch::text")]);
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
        let fresh = expr!("(SELECT fresh FROM live WHERE fresh IS NOT NULL AND id = w.id AND hash = w.hash)");
        let document =
            Select::all_from(sql!("{stored} stored", stored = decompressed_document(&expr!("w.id"), Some(&fresh))));
        let source = match indexed {
            Some((indexed, scope)) => row_or_document(&scope, &indexed, document),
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

    /// For each of some revisions in turn: the `body` of its base, which may be itself, unless the revision before had
    /// the same, and its `patch`.
    pub fn bases_and_patches(&self, revisions: Vec<i64>) -> Result<Statement> {
        let stored = Select::new("coalesce(base, id) AS base, patch").from("document").filter(condition!("id = w.id"));
        let is_new = condition!("base IS DISTINCT FROM lag(base) OVER (ORDER BY place)");
        let bases = Select::new(sql!("place, base, patch, {is_new} AS is_new", is_new))
            .from(sql!("unnest((SELECT {ids})) WITH ORDINALITY w (id, place)", ids = bind(revisions)))
            .lateral(stored.behind_barrier(), "stored");
        let body = Select::new("b.body::text").from("document b").filter(condition!("b.id = bases.base"));
        let columns = sql!("CASE WHEN is_new THEN {body} END AS body, patch::text", body);
        Statement::new(&Select::new(columns).from(sql!("{bases} bases", bases)).order_by("place"))
    }

    /// Each whole part's number and value in the scope's row, if that alone can answer for all parts.
    fn indexed_parts(&self, scope: &Scope, parts: &[&Part]) -> Option<Vec<(usize, Expr)>> {
        let mut indexed = Vec::new();
        for (number, (keys, is_whole)) in parts.iter().enumerate() {
            if *is_whole {
                indexed.push((number, self.indexed_part(scope, keys)?));
            } else if inner_parts(parts, keys).is_empty() {
                return None;
            }
        }
        Some(indexed)
    }

    /// The value at these keys, if the row has it exactly as its document does.
    fn indexed_part(&self, scope: &Scope, keys: &[&str]) -> Option<Expr> {
        if keys == ["metadata", "labels"] {
            return Some(scope.labels());
        }
        let kind = self.catalog.kind(scope.kind);
        Some(scope.slot_columns().value(kind, kind.exact_slot(keys)?))
    }
}

/// The numbers of the whole parts whose presence proves that there is an object at `keys`. A key of digits proves
/// none, as it might be a list's index.
pub fn inner_parts(parts: &[&Part], keys: &[&str]) -> Vec<usize> {
    let proves =
        |(inner, is_whole): &&Part| *is_whole && inner.starts_with(keys) && inner[keys.len()].parse::<i64>().is_err();
    parts.iter().positions(proves).collect()
}

/// The row's values as `i0` and so on, with a null `body` if they are enough. They are not if noise has refreshed the
/// object, or if one is null: the document may then lack the field, or have a value of another type there.
fn row_or_document(scope: &Scope, indexed: &[(usize, Expr)], document: Select) -> Select {
    let row = &scope.row;
    let named = Sql::list(indexed.iter().map(|(number, value)| sql!("{value} AS i{number}", value, number = *number)));
    let values = Sql::list(indexed.iter().map(|(_, value)| value));
    let is_needed = condition!("{row}.hash <> w.hash OR num_nulls({values}) > 0", row, values);
    Rows::of_table(scope.clone(), condition!("{row}.id = w.id", row))
        .select(sql!("{named}, needed.*", named))
        .optional_lateral(document.filter(is_needed).behind_barrier(), "needed")
}
