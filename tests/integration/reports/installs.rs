//! How long clusters take to install.

use anyhow::Result;
use serde_json::{Value, json};

use super::{condition, rows};
use crate::history::series::{deployment, minute, pick, record, with};
use crate::stage::objects::object;

/// A ClusterDeployment and its AgentClusterInstall.
fn by_agents(name: &str, status: &str, end: i64) -> Vec<Value> {
    let address = format!("n/{name}");
    let reference = json!({"group": "extensions.hive.openshift.io", "kind": "AgentClusterInstall", "name": name});
    let body = json!({
        "metadata": {"creationTimestamp": minute(0)},
        "status": {"conditions": [condition("Completed", status, end)]},
    });
    vec![
        with(deployment(&address, "a"), "spec.clusterInstallRef", reference),
        object("AgentClusterInstall", &address, body),
    ]
}

#[test]
fn cluster_installs_count_both_sorts_and_deleted_ones() -> Result<()> {
    let times = json!({"installStartedTimestamp": minute(10), "installedTimestamp": minute(60)});
    let staying = [
        by_agents("busy", "False", 5),
        by_agents("quick", "True", 30),
        vec![with(deployment("n/hive", "b"), "status", times)],
    ]
    .concat();
    record(
        "installs",
        &[
            (0, by_agents("quick", "False", 0)),
            (70, [staying.clone(), by_agents("gone", "True", 40)].concat()),
            (80, staying),
        ],
    )?;
    let installs = |window| rows("cluster-installs", "installs", window, &[]);
    let columns = "count p50Seconds p95Seconds p99Seconds maxSeconds";
    // They took 30, 40 and 50 minutes.
    assert_eq!(pick(&installs((-10, 100))?, columns), json!([[3, 2400, 2940, 2988, 3000]]));
    assert_eq!(pick(&installs((45, 100))?, columns), json!([[1, 3000, 3000, 3000, 3000]]));
    assert_eq!(installs((90, 100))?, json!([]));
    Ok(())
}

#[test]
fn cluster_installs_count_each_install_once() -> Result<()> {
    let renewed = |mut pair: Vec<Value>, index: usize| {
        pair[index]["metadata"]["uid"] =
            format!("new-{}", pair[index]["metadata"]["name"].as_str().unwrap_or_default()).into();
        pair
    };
    let times = json!({"installStartedTimestamp": minute(1), "installedTimestamp": minute(10)});
    let restored = vec![with(deployment("n/restored", "b"), "status", times)];
    let (inherited, orphan) = (by_agents("inherited", "True", 20), by_agents("orphan", "True", 30).split_off(1));
    let mut again = renewed(by_agents("again", "True", 110), 1);
    again[1]["metadata"]["creationTimestamp"] = minute(60).into();
    let first = [restored.clone(), inherited.clone(), orphan.clone(), by_agents("again", "True", 40)];
    let second = [renewed(restored, 0), renewed(inherited, 0), orphan, again];
    record("reinstalls", &[(0, first.concat()), (120, second.concat())])?;

    let installs = |more| rows("cluster-installs", "reinstalls", (-10, 130), more);
    // They took 9, 20, 30, 40 and 50 minutes.
    assert_eq!(pick(&installs(&[])?, "count p50Seconds"), json!([[5, 1800]]));
    let by_name = pick(&installs(&[("by", "metadata.name")])?, "count maxSeconds");
    assert_eq!(by_name, json!([[2, 3000], [1, 1200], [1, 540]]));
    Ok(())
}

/// The pair with more fields: first the ClusterDeployment's, then the AgentClusterInstall's.
fn amended(pair: Vec<Value>, fields: [&[(&str, Value)]; 2]) -> Vec<Value> {
    let amend = |object, (path, value): &(&str, Value)| with(object, path, value.clone());
    pair.into_iter().zip(fields).map(|(object, fields)| fields.iter().fold(object, amend)).collect()
}

#[test]
fn adopted_and_restored_clusters_are_no_installs() -> Result<()> {
    let [created, installed] = [("metadata.creationTimestamp", minute(0).into()), ("spec.installed", true.into())];
    let at_creation = ("status.installedTimestamp", minute(0).into());
    let adding = |info: &str| ("status.debugInfo", json!({"state": "adding-hosts", "stateInfo": info}));
    // The installer was down for ten minutes when these three came, so their times look like a quick install's.
    let hub = [created.clone(), installed.clone(), at_creation];
    let known = [adding("cluster is adding hosts to existing OCP cluster")];
    let imported = |status, at| amended(by_agents("imported", status, at), [std::slice::from_ref(&installed), &[]]);
    let last = [
        amended(by_agents("hub", "True", 10), [&hub, &[]]),
        amended(by_agents("hosted", "True", 10), [&[], &known]),
        imported("True", 10),
        by_agents("restored", "True", 0),
        amended(by_agents("real", "True", 45), [&[created, installed.clone()], &[adding("Cluster is installed")]]),
        vec![hub.iter().fold(deployment("n/moved", "a"), |moved, (path, value)| with(moved, path, value.clone()))],
    ];
    record("adoptions", &[(0, [imported("Unknown", 0), by_agents("real", "False", 0)].concat()), (50, last.concat())])?;
    let installs = rows("cluster-installs", "adoptions", (0, 60), &[])?;
    assert_eq!(pick(&installs, "count p50Seconds maxSeconds"), json!([[1, 2700, 2700]]));
    Ok(())
}

#[test]
fn an_install_that_is_called_complete_again_keeps_its_first_time() -> Result<()> {
    // A bad pull secret makes Completed unknown, and its repair makes it true anew. Only Hive remembers the first
    // time of the cluster that was repaired before the record began.
    let times = json!({"installStartedTimestamp": minute(5), "installedTimestamp": minute(30)});
    let earlier = amended(by_agents("earlier", "True", 900), [&[("status", times)], &[]]);
    let states = [
        (0, by_agents("watched", "False", 0)),
        (40, by_agents("watched", "True", 40)),
        (500, by_agents("watched", "Unknown", 500)),
        (1000, [by_agents("watched", "True", 1000), earlier].concat()),
    ];
    record("repairs", &states)?;
    let installs = |since| rows("cluster-installs", "repairs", (since, 2000), &[]);
    assert_eq!(pick(&installs(0)?, "count p50Seconds maxSeconds"), json!([[2, 2100, 2400]]));
    assert_eq!(installs(100)?, json!([]));
    Ok(())
}

#[test]
fn copies_that_share_a_uid_are_separate_installs() -> Result<()> {
    let copy = |name, end| {
        let times = json!({"installStartedTimestamp": minute(1), "installedTimestamp": minute(end)});
        let deployment = [("metadata.uid", json!("one-deployment")), ("status", times)];
        amended(by_agents(name, "True", end), [&deployment, &[("metadata.uid", json!("one-install"))]])
    };
    record("copies", &[(60, [copy("first", 20), copy("second", 40)].concat())])?;
    let by_name = rows("cluster-installs", "copies", (0, 100), &[("by", "metadata.name")])?;
    assert_eq!(pick(&by_name, "count maxSeconds"), json!([[1, 1200], [1, 2400]]));
    Ok(())
}
