//! Picks parts out of documents.

use itertools::Itertools;

use super::{Builder, slots};
use crate::catalog::{KindId, Type};

/// Its keys, and whether all of it is wanted or only whether it is an object.
pub type Part<'a> = (Vec<&'a str>, bool);

impl Builder<'_> {
    /// Selects each revision's place among `ids`, from 1, and a column of JSON text for each part. A part that is
    /// not wanted whole is some value if it is an object. `hashes` tell a refreshed object from its revision.
    pub fn parts(&mut self, parts: &[&Part], kind: Option<KindId>, hashes: &str, ids: &str) -> String {
        // Picking an object copies all of it, so a part inside it is asked first. A key of digits proves no object,
        // as it might be a list's index.
        let proofs = |keys: &[&str]| {
            let proves =
                |(inner, whole): &&Part| *whole && inner.starts_with(keys) && inner[keys.len()].parse::<i64>().is_err();
            parts.iter().positions(proves).collect_vec()
        };
        let indexed = parts.iter().map(|(keys, whole)| match whole {
            true => self.indexed_part(kind?, keys).map(Some),
            false => (!proofs(keys).is_empty()).then_some(None),
        });
        let indexed: Option<Vec<_>> = indexed.collect();
        let (mut picked, mut columns) = (String::new(), String::new());
        for (index, (keys, whole)) in parts.iter().enumerate() {
            let value = format!("body #> {}", self.texts(keys));
            if *whole {
                picked += &match &indexed {
                    Some(_) => format!(", CASE WHEN body IS NULL THEN to_jsonb(i{index}) ELSE {value} END AS v{index}"),
                    None => format!(", {value} AS v{index}"),
                };
                columns += &format!(", v{index}::text");
            } else {
                let proofs: String = proofs(keys).iter().map(|inner| format!("v{inner} IS NOT NULL OR ")).collect();
                columns += &format!(", CASE WHEN {proofs}jsonb_typeof({value}) = 'object' THEN '0' END");
            }
        }
        // The copy and the fence have each document decompressed once, and not for each part.
        let fresh = "(SELECT fresh FROM live WHERE fresh IS NOT NULL AND id = w.id AND hash = w.hash)";
        let mut source = format!("SELECT coalesce({fresh}, body) #> '{{}}' AS body FROM document WHERE id = w.id");
        if let Some(indexed) = indexed {
            // A row that has every part needs no document. A null may stand for several things, so it takes one.
            let values = || indexed.iter().enumerate().filter_map(|(index, value)| Some((index, value.as_ref()?)));
            source = format!(
                "SELECT {}, CASE WHEN r.hash <> w.hash OR num_nulls({}) > 0 THEN ({source}) END AS body FROM revision r WHERE r.id = w.id",
                values().map(|(index, value)| format!("{value} AS i{index}")).join(", "),
                values().map(|(_, value)| value).join(", "),
            );
        }
        format!(
            "SELECT w.n{columns} FROM unnest((SELECT {hashes}), (SELECT {ids})) WITH ORDINALITY w (hash, id, n),
             LATERAL (SELECT body{picked} FROM ({source} OFFSET 0) whole OFFSET 0) parts"
        )
    }

    /// The value at these keys as the revision `r` has it, if that is exactly as in its document.
    fn indexed_part(&self, kind: KindId, keys: &[&str]) -> Option<String> {
        if keys == ["metadata", "labels"] {
            return Some("r.labels".into());
        }
        let kind = self.catalog.kind(kind);
        let (position, _) = kind.complete_slots().find(|(_, slot)| {
            let is_exact = matches!(slot.value_type, Type::String | Type::Boolean | Type::Int32 | Type::Int64);
            is_exact && slot.path.keys().as_deref() == Some(keys)
        })?;
        Some(slots::value("r.", kind, position))
    }
}
