//! The tables that have the rest of a row: its document, and the values that it shares with other revisions. A select
//! joins each only if something in it reads that.

use super::fragment::{Alias, Expr, Lookups, Sql};

/// How to get the rest of a select's row.
#[derive(Clone)]
pub struct RowJoins {
    pub row: Alias,
    /// The whole object, where a current row may have a copy of it.
    pub fresh: Option<Expr>,
}

impl RowJoins {
    /// The joins that a select needs, given all else in it.
    pub fn needed_by(&self, reader: &Sql) -> Sql {
        let row = &self.row;
        let shared = reader
            .reads_shared_values(row)
            .then(|| sql!(" JOIN shared_values {row}s ON {row}s.id = {row}.shared", row));
        let document = self.document(reader.lookups_into(row));
        let document = document.map(|document| sql!(" CROSS JOIN LATERAL {document} {row}d", document, row));
        sql!("{shared}{document}", shared, document)
    }

    fn document(&self, lookups: Lookups) -> Option<Sql> {
        let id = expr!("{row}.id", row = self.row);
        match lookups {
            Lookups::None => None,
            Lookups::One => Some(document_to_read_once(&id, self.fresh.as_ref())),
            Lookups::Several => Some(decompressed_document(&id, self.fresh.as_ref())),
        }
    }
}

/// Selects a revision's `body`, and the `patch` to apply to that if there is one. With `=`, the planner might hash the
/// documents of all history instead of looking these up.
fn document_to_read_once(id: &Expr, fresh: Option<&Expr>) -> Sql {
    let Stored { body, base, patch } = Stored::unless(fresh);
    sql!(
        "(SELECT {body} AS body, {patch} AS patch FROM document d LEFT JOIN document b ON b.id = ANY (ARRAY[{base}]) \
         WHERE d.id = ANY (ARRAY[{id}]))",
        body,
        patch,
        base,
        id
    )
}

/// The same for several lookups. The barrier and the copy make the server decompress the body once, rather than for each
/// path. They also keep it from reading documents in parallel.
pub fn decompressed_document(id: &Expr, fresh: Option<&Expr>) -> Sql {
    let Stored { body, base, patch } = Stored::unless(fresh);
    sql!(
        "(SELECT {body} #> '{{}}' AS body, {patch} AS patch FROM document d LEFT JOIN document b ON b.id = {base} \
         WHERE d.id = {id} OFFSET 0)",
        body,
        patch,
        base,
        id
    )
}

/// In terms of a revision's row `d` of `document`, and its base's row `b`.
struct Stored {
    body: Expr,
    base: Expr,
    patch: Expr,
}

impl Stored {
    fn unless(fresh: Option<&Expr>) -> Self {
        let Some(fresh) = fresh else {
            return Self { body: expr!("coalesce(d.body, b.body)"), base: expr!("d.base"), patch: expr!("d.patch") };
        };
        let if_patched =
            |column| expr!("CASE WHEN d.base IS NOT NULL AND {fresh} IS NULL THEN d.{column} END", fresh, column);
        Self {
            body: expr!("coalesce({fresh}, d.body, b.body)", fresh),
            base: if_patched("base"),
            patch: if_patched("patch"),
        }
    }
}
