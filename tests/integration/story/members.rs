//! `cluster=` and the other filters of `changes`.

use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use lab::{Gateway, Scratch};
use serde_json::{Value, json};

use super::{refusal, told};
use crate::access::config_file;
use crate::history::series::{deployment, minute, pick, record_in, with};
use crate::reports::shapes::{cloud, machine, policy, replica, vm};
use crate::stage::objects::{no_more, object};
use crate::stage::{BINARY, HUB, POSTGRES, await_state, dated, error_code, mirror, reader};
use crate::subscriptions::socket::Socket;

static GATEWAY: LazyLock<Gateway> = LazyLock::new(|| serve().expect("the gateway starts"));

/// A host on the BareMetalHost `metal`, bound to a cluster in the namespace of that name.
fn bound(address: &str, cluster: Option<&str>, rack: &str) -> Value {
    let labels = json!({"agent-install.openshift.io/bmh": "metal", "rack": rack});
    let spec = json!({"clusterDeploymentName": cluster.map(|name| json!({"namespace": name, "name": name}))});
    object("Agent", address, json!({"metadata": {"labels": labels}, "spec": spec}))
}

/// A host is spare at minute 0, joins `edge` at 10 and moves to `core` at 30. `edge` is deleted at 50.
fn serve() -> Result<Gateway> {
    let state = |at: i64, cluster, rack| {
        let mut all = vec![
            bound("pool/host", cluster, rack),
            object("BareMetalHost", "pool/metal", json!({"spec": {"description": format!("at {}", at / 20)}})),
            deployment("core/core", "a"),
            deployment("east/twin", "a"),
            deployment("west/twin", "a"),
            policy("n/audit", &[("edge", "Compliant")]),
            machine("m", json!({})),
            vm("m", json!({})),
            no_more("ManagedCluster"),
        ];
        all.extend(cloud());
        if at < 50 {
            let managed = object("ManagedCluster", "edge", json!({}));
            all.extend([deployment("edge/edge", "a"), managed, replica("audit", "edge", "Compliant", 0)]);
        }
        (at, all)
    };
    let (database, edge, core) = (POSTGRES.new_database()?, Some("edge"), Some("core"));
    let states = [(0, None, "1"), (10, edge, "1"), (20, edge, "2"), (30, core, "2"), (40, core, "3"), (50, core, "3")];
    record_in(&database, "dump", &states.map(|(at, cluster, rack)| state(at, cluster, rack)))?;
    reader(&database, &[])
}

/// In the order of their words, as an import's changes have none among themselves.
fn changes_at(at: i64, filter: (&str, &str)) -> Result<String> {
    let (since, until) = (minute(at), minute(at + 1));
    Ok(told(&GATEWAY, "changes", &[filter, ("since", &since), ("until", &until)])?.iter().sorted().join(", "))
}

#[test]
fn a_change_counts_if_its_object_belonged_to_the_cluster_before_or_after() -> Result<()> {
    for (cluster, at, expected) in [
        ("edge", 0, "ADDED ClusterDeployment edge, ADDED ManagedCluster edge, ADDED Policy n.audit"),
        ("edge", 10, "MODIFIED Agent host"),
        ("edge", 20, "MODIFIED Agent host, MODIFIED BareMetalHost metal"),
        ("edge", 30, "MODIFIED Agent host"),
        ("edge", 40, ""),
        ("edge/edge", 50, "DELETED ClusterDeployment edge, DELETED ManagedCluster edge, DELETED Policy n.audit"),
        ("core", 20, ""),
        ("core", 30, "MODIFIED Agent host"),
        ("core", 40, "MODIFIED Agent host, MODIFIED BareMetalHost metal"),
        ("east/twin", 0, "ADDED ClusterDeployment twin"),
        ("cloud", 0, "ADDED AzureCluster cloud, ADDED AzureMachine m, ADDED Cluster cloud, ADDED Machine m"),
    ] {
        assert_eq!(changes_at(at, ("cluster", cluster))?, expected, "{cluster} at minute {at}");
    }
    Ok(())
}

#[test]
fn changes_are_chosen_by_name_labels_and_plural() -> Result<()> {
    for (filter, at, expected) in [
        (("name", "metal"), 20, "MODIFIED BareMetalHost metal"),
        (("kinds", "agents"), 20, "MODIFIED Agent host"),
        (("labelSelector", "rack=2"), 10, ""),
        (("labelSelector", "rack=2"), 20, "MODIFIED Agent host"),
        (("labelSelector", "rack=2"), 40, "MODIFIED Agent host"),
    ] {
        assert_eq!(changes_at(at, filter)?, expected, "{filter:?} at minute {at}");
    }
    Ok(())
}

#[test]
fn pages_of_one_reach_every_change_in_either_order() -> Result<()> {
    let mut expected = told(&GATEWAY, "changes", &[("cluster", "edge")])?;
    assert_eq!(expected.len(), 10);
    for order in ["oldest", "newest"] {
        assert_eq!(told(&GATEWAY, "changes", &[("cluster", "edge"), ("order", order)])?, expected);
        let (mut token, mut names) = (String::new(), Vec::new());
        for _ in &expected {
            let path = format!("/api/v1/changes?cluster=edge&order={order}&limit=1&fields=metadata.name{token}");
            let page = GATEWAY.get(&path)?.success()?.json()?;
            names.extend(page["items"][0]["object"]["metadata.name"].as_str().map(String::from));
            token = page["continue"].as_str().map(|token| format!("&continue={token}")).unwrap_or_default();
        }
        assert_eq!(names, expected.iter().filter_map(|line| line.split(' ').next_back()).collect_vec());
        assert_eq!(token, "");
        expected.reverse();
    }
    Ok(())
}

#[test]
fn an_unknown_cluster_gets_the_nearest_name_and_an_ambiguous_one_the_candidates() -> Result<()> {
    for route in ["changes?cluster=", "problems?cluster=", "diff?from=-1h&cluster=", "fleetclusters/"] {
        let (status, words) = refusal(&GATEWAY, &format!("{route}cores"))?;
        assert!([400, 404].contains(&status) && words.contains("did you mean `core`"), "{route}: {words}");
        let (status, words) = refusal(&GATEWAY, &format!("{route}twin"))?;
        assert!(status == 409 && words.contains("`east/twin`, `west/twin`"), "{route}: {words}");
    }
    assert!(refusal(&GATEWAY, "changes?cluster=a/b/c")?.1.contains("NAME or NAMESPACE/NAME"));
    assert_eq!(error_code(&GATEWAY.graphql(r#"{ changes(cluster: "twin") { totalCount } }"#, json!({}))?), "AMBIGUOUS");
    Ok(())
}

#[test]
fn one_cluster_is_found_by_its_name_and_its_id() -> Result<()> {
    let fields = "id name type capacity { hostCount }";
    let core = GATEWAY.query(&format!(r#"{{ it: fleetCluster(name: "core") {{ {fields} }} }}"#), json!({}))?;
    assert_eq!(pick(&json!([core["it"]]), "name capacity.hostCount"), json!([["core", 1]]));
    let by_id = format!("query($id: ID!) {{ it: node(id: $id) {{ ... on FleetCluster {{ {fields} }} }} }}");
    assert_eq!(GATEWAY.query(&by_id, json!({"id": core["it"]["id"]}))?, core);

    let (status, words) = refusal(&GATEWAY, "fleetclusters/edge")?;
    assert!(status == 404 && words.contains("give `asOf`"), "{words}");
    let then = GATEWAY.get_with("/api/v1/fleetclusters/edge", &[("asOf", &minute(15))])?.success()?.json()?;
    assert_eq!(then["capacity"]["hostCount"], 1);
    Ok(())
}

#[test]
fn a_subscription_follows_a_host_into_the_cluster_and_out() -> Result<()> {
    let gateway = mirror(&HUB, &POSTGRES.new_database()?, &[])?;
    ["Agent", "ClusterDeployment"].iter().try_for_each(|kind| await_state(&gateway, kind, "LIVE"))?;
    HUB.create(&deployment("followed/followed", "a"))?;
    let first =
        lab::eventually(|| gateway.query(r#"{ changes(cluster: "followed") { nodes { cursor } } }"#, json!({})))?;
    let cursor = &first["changes"]["nodes"][0]["cursor"];
    let field = format!(r#"changes(cluster: "followed", after: {cursor}) {{ object {{ metadata {{ labels }} }} }}"#);
    let mut socket = Socket::subscribed(&gateway, &field)?;

    let inside = Some("followed");
    for (cluster, rack) in [(None, "0"), (inside, "1"), (inside, "2"), (None, "3"), (None, "4"), (inside, "5")] {
        HUB.apply(&bound("followed-hosts/host", cluster, rack))?;
    }
    assert_eq!(pick(&socket.take(4)?, "object.metadata.labels.rack"), json!([["1"], ["2"], ["3"], ["5"]]));
    Ok(())
}

#[test]
fn a_rule_of_the_config_file_holds_for_stored_history() -> Result<()> {
    let provider = with(object("Provider", "n/azure", json!({})), "metadata.labels.site", "edge");
    let (database, folder) = (dated(&[("-1h", vec![deployment("n/edge", "a"), provider])])?, Scratch::new("config")?);
    let migrate = |rule: Value| {
        let config = config_file(&folder, &json!({"kinds": [{"resource": "Provider", "memberOf": rule}]}))?;
        BINARY.run(&["migrate", "--database-url", &database.url(), "--config", &config])
    };
    for (rule, fault) in [
        (json!({"name": "metadata.labels.site"}), "`kind` and `name` go together"),
        (json!({"through": ["nothing"]}), "`nothing` is none"),
        (json!({"kind": "ClusterDeployment", "name": "versoin"}), "did you mean `version`"),
    ] {
        let error = migrate(rule).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
    migrate(json!({"kind": "ClusterDeployment", "name": "metadata.labels.site"}))?;
    let gateway = reader(&database, &[])?;
    let changes = told(&gateway, "changes", &[("cluster", "edge"), ("kinds", "Provider")])?;
    assert_eq!(changes, ["ADDED Provider azure"]);
    Ok(())
}
