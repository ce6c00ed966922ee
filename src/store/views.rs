//! The schema `reporting`: typed, commented views for BI tools, derived from the catalog.
//!
//! A view's columns are its kind's indexed paths, which only grow, so a view can always be replaced in place and
//! keeps its grants.

use itertools::Itertools;
use sqlx::AssertSqlSafe;

use super::CatalogStore;
use super::sql::slots::SlotColumns;
use super::sql::stands_in_for_sql;
use crate::catalog::{COMPLIANCE, Catalog, Kind, Origin, Type};
use crate::error::Result;
use crate::query::ChangeType;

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
        let script = definitions(catalog);
        let stamp = format!(
            "Stable views over the fleetgraph mirror. They bypass Kubernetes RBAC. ({})",
            &blake3::hash(script.as_bytes()).to_hex()[..12]
        );
        let mut transaction =
            self.writes.write_with("SET LOCAL lock_timeout = '5s'; SET LOCAL standard_conforming_strings = on").await?;
        sqlx::query("SELECT pg_advisory_xact_lock(hashtext('fleetgraph views'))").execute(&mut *transaction).await?;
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

/// The statements that create or replace every view. They need `standard_conforming_strings`.
pub(super) fn definitions(catalog: &Catalog) -> String {
    let of_kinds = catalog
        .kinds()
        .flat_map(|kind| [Revisions::Current, Revisions::All].map(|revisions| view(catalog, kind, revisions)));
    of_kinds.chain(compliance_view(catalog)).chain([gaps_view(), problems_view(catalog)]).join("\n")
}

#[derive(Clone, Copy, PartialEq)]
enum Revisions {
    Current,
    All,
}

fn view(catalog: &Catalog, kind: &Kind, revisions: Revisions) -> String {
    let column = |name: &str, value: &str, comment: &str| ViewColumn::from((name, value, comment));
    let text = |name: &str, value: &str, comment: &str| column(name, &format!("{value} COLLATE \"default\""), comment);
    let (labels, slots) = match revisions {
        Revisions::Current => ("r.labels", SlotColumns::of_current_view()),
        Revisions::All => ("s.labels", SlotColumns::of_history_view()),
    };
    let mut columns = vec![
        text("source", "r.source", "The cluster or series of imports that the object is from."),
        text("namespace", "nullif(r.namespace, '')", "The object's namespace; null for a cluster-scoped kind."),
        text("name", "r.name", "The object's name."),
        text("uid", "r.uid", "Tells one life of a name from another."),
        column("created_at", "r.created_at", "When the API server created the object."),
        column("labels", labels, "The object's labels."),
    ];
    let body = "(SELECT coalesce(d.body, fleetgraph.patched_for_view(b.body, d.patch))
                 FROM fleetgraph.document d LEFT JOIN fleetgraph.document b ON b.id = d.base WHERE d.id = r.id)";
    columns.extend(if revisions == Revisions::All {
        vec![
            column("object", body, "The whole object in this revision, with secrets redacted."),
            column("valid_from", "r.valid_from", "When this revision was recorded."),
            column(
                "valid_to",
                "r.valid_to",
                "When it was replaced or the object deleted; infinity while it is current.",
            ),
            column(
                "after_gap",
                "r.after_gap",
                "Whether a list found this revision, so that it began at some earlier time.",
            ),
        ]
    } else {
        vec![
            column("object", &format!("coalesce(r.fresh, {body})"), "The whole object, with secrets redacted."),
            column("observed_at", "r.valid_from", "When the current revision was recorded."),
        ]
    });
    for (position, slot) in kind.slots.iter().enumerate() {
        let field = match kind.operand_at(&slot.path, catalog).map(|operand| operand.origin) {
            // A field with fallbacks has a slot for each.
            Ok(Origin::First(origins)) => {
                let place = |origin: &Origin| {
                    kind.slots.iter().position(|other| matches!(origin, Origin::Stored(path) if *path == other.path))
                };
                let mut values = origins.iter().filter_map(place).map(|place| slots.value_in_view(kind, place));
                format!("coalesce({})", values.join(", "))
            }
            _ => slots.value_in_view(kind, position),
        };
        let value = match slot.value_type {
            Type::String => format!("{field} COLLATE \"default\""),
            Type::Time => format!("(timestamptz 'epoch' + {field}::bigint * interval '1 microsecond')"),
            Type::Int32 => format!("{field}::integer"),
            Type::Int64 => format!("{field}::bigint"),
            Type::Float => format!("{field}::float8"),
            Type::Boolean | Type::IntOrString | Type::Json | Type::Object | Type::List => field,
        };
        let path = slot.path.to_string();
        let name =
            unique(heck::AsSnakeCase(&path).to_string(), 56, |name| columns.iter().any(|column| column.name == name));
        let described =
            slot.path.keys().and_then(|keys| kind.body.field_at(&keys)).map(|field| field.description.as_str());
        let members = if slot.members.is_empty() {
            String::new()
        } else {
            format!(" Each item has {}.", slot.members.join(", "))
        };
        columns.push(ViewColumn {
            name,
            value,
            comment: format!("{path}: {}{members}", described.unwrap_or("an indexed path.")),
        });
    }
    let name = view_name(catalog, kind);
    if revisions == Revisions::All {
        let from = format!(
            "fleetgraph.revision r LEFT JOIN fleetgraph.shared_values s ON s.id = r.shared WHERE r.kind = {} AND r.change <> {}",
            kind.id,
            ChangeType::Deleted as i16
        );
        create(&format!("{name}_history"), &format!("Every stored revision of each {}.", kind.name()), &columns, &from)
    } else {
        let comment = format!("Each current {}. {}", kind.name(), kind.description);
        create(&name, &comment, &columns, &format!("fleetgraph.live r WHERE r.kind = {}", kind.id))
    }
}

/// The kind's plural, with its group if an older kind has that too.
fn view_name(catalog: &Catalog, kind: &Kind) -> String {
    let resource = &kind.resource;
    let first =
        catalog.kinds().find(|other| other.resource.plural == resource.plural).is_some_and(|first| first.id == kind.id);
    let name = heck::AsSnakeCase(if first && !["gaps", "problems"].contains(&resource.plural.as_str()) {
        resource.plural.clone()
    } else {
        resource.name()
    })
    .to_string();
    if name.len() > 55 { format!("{}_{}", &name[..name.floor_char_boundary(48)], kind.id) } else { name }
}

fn unique(mut name: String, length: usize, taken: impl Fn(&str) -> bool) -> String {
    name.truncate(name.floor_char_boundary(length));
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    std::iter::once(name.clone()).chain(numbered).find(|name| !taken(name)).unwrap_or_default()
}

fn compliance_view(catalog: &Catalog) -> Option<String> {
    let columns = [
        ("source", "source COLLATE \"default\"", "The cluster or series of imports that the policy is from."),
        ("namespace", "namespace COLLATE \"default\"", "The root policy's namespace."),
        ("policy", "name COLLATE \"default\"", "The root policy's name."),
        ("uid", "uid COLLATE \"default\"", "Tells one life of the policy from another."),
        ("cluster", "key COLLATE \"default\"", "The ManagedCluster's name."),
        (
            "compliant",
            "state COLLATE \"default\"",
            "Compliant, NonCompliant or Pending; null while the cluster has not reported.",
        ),
        ("valid_from", "s.valid_from", "When the stay in this state was first recorded."),
        ("valid_to", "s.valid_to", "When it ended; infinity while it lasts."),
    ];
    let columns = columns.map(ViewColumn::from);
    let from = format!(
        "fleetgraph.tracked_list t JOIN fleetgraph.stay s ON s.list_id = t.id WHERE t.list = '{COMPLIANCE}' AND t.kind = {}",
        catalog.named("Policy").ok()?.id
    );
    Some(create(
        "policy_compliance_history",
        "A row for each root policy, cluster and stay in one state of compliance.",
        &columns,
        &from,
    ))
}

fn problems_view(catalog: &Catalog) -> String {
    let names = catalog.kinds().map(|kind| format!("WHEN {} THEN {}", kind.id, literal(kind.name()))).join(" ");
    let kind = format!("CASE p.kind {names} END");
    let columns = [
        ("source", "s.name COLLATE \"default\"", "The cluster or series of imports that the object is from."),
        ("rule", "p.rule COLLATE \"default\"", "The rule that found it, such as host-failed."),
        ("cluster", "p.cluster_name COLLATE \"default\"", "The cluster that the object belongs to, if any."),
        (
            "cluster_namespace",
            "nullif(p.cluster_namespace, '') COLLATE \"default\"",
            "That cluster's namespace; null for a ManagedCluster.",
        ),
        ("kind", &kind, "The object's kind."),
        (
            "namespace",
            "nullif(coalesce(split_part(p.reported_as, '/', 1), p.namespace), '') COLLATE \"default\"",
            "The object's namespace. For a violation, the object is the root policy.",
        ),
        ("name", "coalesce(split_part(p.reported_as, '/', 2), p.name) COLLATE \"default\"", "The object's name."),
        ("message", "p.message", "The controller's last words on it."),
        ("since", "p.since", "When it began, by the object's own timestamp where it has one."),
        ("until", "nullif(p.valid_to, 'infinity')", "When its end was recorded; null while it lasts."),
        ("valid_from", "p.opened_at", "When it was first recorded, or its time limit ran out."),
        ("valid_to", "p.valid_to", "The same as until, but infinity while it lasts."),
    ];
    let from = format!(
        "fleetgraph.problem p JOIN fleetgraph.source s ON s.id = p.source_id
         WHERE NOT p.continued AND p.opened_at <= greatest(p.valid_from, now())
               AND NOT EXISTS (SELECT FROM fleetgraph.problem q WHERE {})",
        stands_in_for_sql("q", "p")
    );
    create(
        "problems",
        "A row for each problem that the rules have found, open or ended.",
        &columns.map(ViewColumn::from),
        &from,
    )
}

fn gaps_view() -> String {
    let columns = [
        ("source", "s.name COLLATE \"default\"", "The cluster or series of imports."),
        ("resource", "g.resource", "The kind, as PLURAL.GROUP."),
        ("valid_from", "coalesce(g.since, '-infinity')", "When it was last observed before; -infinity if never."),
        ("valid_to", "g.until", "When it was observed again; infinity while it is not."),
    ];
    let from = "(SELECT source_id, resource, since, until FROM fleetgraph.gap UNION ALL
                 SELECT y.source_id, y.resource, y.confirmed_at, 'infinity' FROM fleetgraph.sync y JOIN fleetgraph.source s ON s.id = y.source_id
                 WHERE fleetgraph.state_now(y.state, y.confirmed_at, s.lease_until) IN ('SYNCING', 'STALE', 'FORBIDDEN') UNION ALL
                 SELECT source_id, resource, set_aside_since, 'infinity' FROM fleetgraph.sync WHERE set_aside <> '{}') g
                JOIN fleetgraph.source s ON s.id = g.source_id";
    create("gaps", "The times for which changes may have been missed.", &columns.map(ViewColumn::from), from)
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

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''").replace('\0', ""))
}
