//! The views that are not those of a kind.

use itertools::Itertools;

use super::{ViewColumn, create};
use crate::catalog::{COMPLIANCE, Catalog};
use crate::store::sql::{literal, stands_in_for_sql};

pub fn compliance_view(catalog: &Catalog) -> Option<String> {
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

pub fn problems_view(catalog: &Catalog) -> String {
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

pub fn gaps_view() -> String {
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
