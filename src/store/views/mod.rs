//! The schema `reporting`: typed, commented views for BI tools, derived from the catalog.
//!
//! A view's columns only grow, so a view can always be replaced in place and keeps its grants.

mod computed;
mod kinds;
mod others;

use std::collections::HashMap;

use itertools::Itertools;
use sqlx::{AssertSqlSafe, PgConnection};

use super::CatalogStore;
use super::sql::literal;
use crate::catalog::Catalog;
use crate::error::Result;

#[derive(Clone)]
struct ViewColumn {
    name: String,
    value: String,
    comment: String,
}

impl From<(&str, &str, &str)> for ViewColumn {
    fn from((name, value, comment): (&str, &str, &str)) -> Self {
        Self { name: name.into(), value: value.into(), comment: comment.into() }
    }
}

impl CatalogStore {
    pub(super) async fn create_views(&self, catalog: &Catalog) -> Result<()> {
        let mut transaction =
            self.writes.write_with("SET LOCAL lock_timeout = '5s'; SET LOCAL standard_conforming_strings = on").await?;
        sqlx::query("SELECT pg_advisory_xact_lock(hashtext('fleetgraph views'))").execute(&mut *transaction).await?;
        let script = definitions(&mut transaction, catalog).await?;
        let stamp = format!(
            "Stable views over the fleetgraph mirror. They bypass Kubernetes RBAC. ({})",
            &blake3::hash(script.as_bytes()).to_hex()[..12]
        );
        let current = "SELECT coalesce(obj_description('reporting'::regnamespace, 'pg_namespace') = $1, false)";
        if sqlx::query_scalar(current).bind(&stamp).fetch_one(&mut *transaction).await? {
            return transaction.commit().await;
        }
        let script = format!("{script}\nCOMMENT ON SCHEMA reporting IS {}", literal(&stamp));
        match sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut *transaction).await {
            Ok(_) => transaction.commit().await,
            // A long report may hold a view. The mirror matters more, and the next start tries again.
            Err(error) => {
                tracing::warn!(%error, "cannot update the views in the schema `reporting`");
                Ok(())
            }
        }
    }
}

/// For each view that exists, the name and type of each column.
type Existing = HashMap<String, Vec<(String, String)>>;

/// The statements that create or replace every view and function. They need `standard_conforming_strings`.
pub(super) async fn definitions(connection: &mut PgConnection, catalog: &Catalog) -> Result<String> {
    let columns = "
        SELECT relname::text, attname::text, format_type(atttypid, atttypmod)
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE relnamespace = 'reporting'::regnamespace AND relkind = 'v' ORDER BY attnum";
    let columns: Vec<(String, String, String)> = sqlx::query_as(columns).fetch_all(connection).await?;
    let existing = columns.into_iter().map(|(view, name, sql_type)| (view, (name, sql_type))).into_group_map();
    let of_kinds = catalog.kinds().map(|kind| kinds::definitions(kind, catalog, &existing));
    let others =
        others::compliance_view(catalog).into_iter().chain([others::gaps_view(), others::problems_view(catalog)]);
    Ok([kinds::IS_RETAINED.into()].into_iter().chain(of_kinds).chain(others).join("\n"))
}

fn create(name: &str, comment: &str, columns: &[ViewColumn], from: &str) -> String {
    let view = format!("reporting.{}", identifier(name));
    let selected = columns.iter().map(|column| format!("{} AS {}", column.value, identifier(&column.name))).join(", ");
    let mut comments = columns.iter().map(|column| {
        format!("COMMENT ON COLUMN {view}.{} IS {};", identifier(&column.name), literal(&column.comment))
    });
    format!(
        "CREATE OR REPLACE VIEW {view} AS SELECT {selected} FROM {from}; COMMENT ON VIEW {view} IS {}; {}",
        literal(comment),
        comments.join(" ")
    )
}

// DDL takes no bound values, so its names and comments are quoted here.
fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
