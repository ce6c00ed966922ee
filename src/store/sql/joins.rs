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
        let (id, fresh) = (expr!("{row}.id", row = self.row), self.fresh.as_ref());
        match lookups {
            Lookups::None => None,
            // With `=`, the planner might hash the documents of all history instead of looking these up.
            Lookups::One => Some(sql!(
                "(SELECT {body} AS body, {patch} AS patch FROM document WHERE id = ANY (ARRAY[{id}]))",
                body = body(fresh),
                patch = patch(fresh),
                id
            )),
            Lookups::Several => Some(decompressed_document(&id, fresh)),
        }
    }
}

/// Selects a revision's `body`, and the `patch` to apply to that if there is one. The barrier and the copy make the server
/// decompress the body once, rather than for each path. They also keep it from reading documents in parallel.
pub fn decompressed_document(id: &Expr, fresh: Option<&Expr>) -> Sql {
    sql!(
        "(SELECT {body} #> '{{}}' AS body, {patch} AS patch FROM document WHERE id = {id} OFFSET 0)",
        body = body(fresh),
        patch = patch(fresh),
        id
    )
}

fn body(fresh: Option<&Expr>) -> Expr {
    expr!("coalesce({fresh}body, base_body(base))", fresh = fresh.map(|fresh| sql!("{fresh}, ", fresh)))
}

fn patch(fresh: Option<&Expr>) -> Expr {
    match fresh {
        Some(fresh) => expr!("CASE WHEN patch IS NOT NULL AND {fresh} IS NULL THEN patch END", fresh),
        None => expr!("patch"),
    }
}
