//! Rights and tokens that are revoked while an export is under way.

use anyhow::{Result, ensure};
use itertools::Itertools;
use lab::eventually;
use serde_json::json;

use super::account::{Account, on_agents};
use super::{GUARDED, await_agents};
use crate::stage::objects::object;
use crate::stage::{self, POSTGRES};

const AGENTS: usize = 3000;
/// Each line has the cluster in it. That makes 48 MB, far more than the buffers on the way to a client hold.
const CLUSTER_BYTES: usize = 16_000;

#[test]
fn an_export_breaks_off_when_its_right_or_its_token_is_revoked() -> Result<()> {
    let database = POSTGRES.new_database()?;
    // What was imported before a namespace was created is not its tenant's.
    GUARDED.cluster.create_namespace("exported")?;
    let spec = json!({"spec": {"clusterDeploymentName": {"namespace": "exported", "name": "site"}}});
    let agents = (0..AGENTS).map(|number| object("Agent", &format!("exported/a{number}"), spec.clone()));
    let site = object("ClusterDeployment", "exported/site", json!({"spec": {"baseDomain": "d".repeat(CLUSTER_BYTES)}}));
    stage::import(&database, "dump", &agents.chain([site]).collect_vec(), &[])?;
    let gateway = GUARDED.reader(&database, json!({"governedBy": {"dump": "hub"}}), &[])?;

    let start = |name: &str| {
        let account = Account::new(&GUARDED.cluster, name)?;
        let on_clusters = json!([{"apiGroups": ["*"], "resources": ["clusterdeployments"], "verbs": ["list"]}]);
        account.grant(Some("exported"), on_clusters)?;
        let role = account.grant(Some("exported"), on_agents(&["list"]))?;
        let user = account.at(&gateway).with_header("Accept-Encoding", "identity");
        let rest = eventually(|| {
            let mut lines = user.lines("/api/v1/agents?format=ndjson&include=cluster")?;
            ensure!(lines.next().transpose()?.is_some_and(|line| line.len() > CLUSTER_BYTES), "a right is missing");
            Ok(lines)
        })?;
        anyhow::Ok((account, role, rest))
    };
    let (demoted, role, without_right) = start("demoted-exporter")?;
    let (deleted, _, without_token) = start("deleted-exporter")?;
    let (.., mut undisturbed) = start("steady-exporter")?;

    GUARDED.cluster.delete(&role)?;
    deleted.delete()?;
    await_agents(&demoted.at(&gateway), &[])?;
    eventually(|| {
        ensure!(deleted.at(&gateway).get("/api/v1/sources")?.status == 401, "the token still works");
        Ok(())
    })?;

    for (lost, mut lines) in [("right", without_right), ("token", without_token)] {
        let broken_at = lines.position(|line| line.is_err());
        assert!(broken_at.is_some_and(|line| line < AGENTS * 2 / 3), "without its {lost}, it broke at {broken_at:?}");
    }
    assert_eq!(undisturbed.try_fold(1, |count, line| line.map(|_| count + 1))?, AGENTS);
    Ok(())
}
