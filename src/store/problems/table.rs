//! Reads and writes the rows of the table `problem`.

use serde::Deserialize;
use serde_json::Value;
use sqlx::{FromRow, PgConnection};

use super::phases::{Details, Phase, Subject};
use crate::catalog::ClusterName;
use crate::catalog::{ClusterKind, KindId};
use crate::error::Result;
use crate::store::SourceId;
use crate::store::columns::{Columns, column};
use crate::store::sql::Addresses;
use crate::time::Time;

#[derive(Clone, PartialEq, Eq, Hash, FromRow)]
pub(in crate::store) struct ClusterColumns {
    pub cluster_kind: Option<String>,
    pub cluster_namespace: Option<String>,
    pub cluster_name: Option<String>,
}

impl ClusterColumns {
    pub fn into_name(self) -> Option<ClusterName> {
        let kind = ClusterKind::deserialize(Value::from(self.cluster_kind?)).ok()?;
        Some(ClusterName { kind, namespace: self.cluster_namespace?, name: self.cluster_name? })
    }
}

#[derive(FromRow)]
struct StoredPhase {
    id: i64,
    valid_from: Time,
    valid_to: Time,
    held_since: Time,
    opened_at: Time,
    since: Time,
    created_at: Option<Time>,
    continued: bool,
    namespace: String,
    name: String,
    uid: String,
    rule: String,
    own_cluster: String,
    message: String,
    #[sqlx(flatten)]
    cluster: ClusterColumns,
    reported_as: Option<String>,
    read_nearby: Vec<KindId>,
    read_anywhere: Vec<KindId>,
    cluster_read: Vec<KindId>,
}

/// The phases of some objects that lasted up to `since` or longer, with their ids.
pub async fn load(
    connection: &mut PgConnection,
    source: SourceId,
    kind: KindId,
    addresses: &Addresses,
    since: Time,
) -> Result<Vec<(i64, Subject, Phase)>> {
    let load = "
        SELECT p.* FROM unnest($3, $4) AS wanted (namespace, name), LATERAL (
            SELECT * FROM problem
            WHERE source_id = $1 AND kind = $2 AND namespace = wanted.namespace AND name = wanted.name AND valid_to >= $5
            OFFSET 0
        ) p";
    let rows: Vec<StoredPhase> = sqlx::query_as(load)
        .bind(source)
        .bind(kind)
        .bind(column(addresses, |(namespace, _)| namespace.as_str()))
        .bind(column(addresses, |(_, name)| name.as_str()))
        .bind(since)
        .fetch_all(connection)
        .await?;
    let phases = rows.into_iter().map(|row| {
        let StoredPhase { id, namespace, name, uid, rule, own_cluster, cluster, .. } = row;
        let cluster = cluster.into_name();
        let StoredPhase { message, reported_as, created_at, read_nearby, read_anywhere, cluster_read, .. } = row;
        let StoredPhase { valid_from, valid_to, held_since, opened_at, since, continued, .. } = row;
        let details = Details { message, cluster, reported_as, created_at, read_nearby, read_anywhere, cluster_read };
        let subject = Subject { namespace, name, uid, rule, own_cluster };
        (id, subject, Phase { valid_from, valid_to, held_since, opened_at, since, continued, details })
    });
    Ok(phases.collect())
}

/// Deletes some rows and adds others.
pub async fn replace(
    connection: &mut PgConnection,
    source: SourceId,
    kind: KindId,
    outdated: &[i64],
    new: &[(Subject, Phase)],
) -> Result<()> {
    if outdated.is_empty() && new.is_empty() {
        return Ok(());
    }
    let subjects = || new.iter().map(|(subject, _)| subject);
    let phases = || new.iter().map(|(_, phase)| phase);
    let details = || phases().map(|phase| &phase.details);
    let clusters = || details().map(|details| details.cluster.as_ref());
    let mut columns = Columns::default();
    columns.add("namespace", subjects().map(|subject| subject.namespace.as_str()))?;
    columns.add("name", subjects().map(|subject| subject.name.as_str()))?;
    columns.add("uid", subjects().map(|subject| subject.uid.as_str()))?;
    columns.add("rule", subjects().map(|subject| subject.rule.as_str()))?;
    columns.add("own_cluster", subjects().map(|subject| subject.own_cluster.as_str()))?;
    columns.add("cluster_kind", clusters().map(|cluster| Some(cluster?.kind.name())))?;
    columns.add("cluster_namespace", clusters().map(|cluster| Some(cluster?.namespace.as_str())))?;
    columns.add("cluster_name", clusters().map(|cluster| Some(cluster?.name.as_str())))?;
    columns.add("valid_from", phases().map(|phase| phase.valid_from))?;
    columns.add("valid_to", phases().map(|phase| phase.valid_to))?;
    columns.add("held_since", phases().map(|phase| phase.held_since))?;
    columns.add("opened_at", phases().map(|phase| phase.opened_at))?;
    columns.add("since", phases().map(|phase| phase.since))?;
    columns.add("continued", phases().map(|phase| phase.continued))?;
    columns.add("message", details().map(|details| details.message.as_str()))?;
    columns.add("reported_as", details().map(|details| details.reported_as.as_deref()))?;
    columns.add("created_at", details().map(|details| details.created_at))?;
    columns.add_kinds("read_nearby", details().map(|details| &details.read_nearby[..]))?;
    columns.add_kinds("read_anywhere", details().map(|details| &details.read_anywhere[..]))?;
    columns.add_kinds("cluster_read", details().map(|details| &details.cluster_read[..]))?;
    let (outdated, source, kind) = (columns.bind(outdated)?, columns.bind(source)?, columns.bind(kind)?);
    let replace = format!(
        "WITH deleted AS (DELETE FROM problem WHERE id = ANY ({outdated}))
         INSERT INTO problem (source_id, kind, {}) SELECT {source}, {kind}, {}",
        columns.names(""),
        columns.rows()
    );
    columns.run(replace, connection).await?;
    Ok(())
}
