//! With random roles and bindings, the gateway shows each user what the API server lets them list.

use anyhow::{Result, ensure};
use fastrand::Rng;
use itertools::{Itertools, iproduct};
use lab::{Client, User, eventually};
use serde_json::{Value, json};

use super::account::{Account, grant};
use super::{GUARDED, addresses};
use crate::stage::objects::object;

const NAMESPACES: [&str; 4] = ["random-a", "random-b", "random-c", "random-d"];
/// Kind, GraphQL field and group.
const KINDS: [(&str, &str, &str); 4] = [
    ("Agent", "agents", "agent-install.openshift.io"),
    ("InfraEnv", "infraEnvs", "agent-install.openshift.io"),
    ("Machine", "machines", "cluster.x-k8s.io"),
    ("ManagedCluster", "managedClusters", "cluster.open-cluster-management.io"),
];
const SELECTOR: &str = "labelSelector=test%3Drandom";

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn random_rule(rng: &mut Rng) -> Value {
    let (_, field, group) = pick(rng, &KINDS);
    let plural = field.to_lowercase();
    json!({
        "apiGroups": [pick(rng, &[group, group, group, "*", "example.com"])],
        "resources": [pick(rng, &[&plural, &plural, &plural, "*", &format!("{plural}/status")])],
        "verbs": pick(rng, &[&["list"][..], &["list"], &["get", "list", "watch"], &["*"], &["get", "watch"], &["update"]]),
        "resourceNames": pick(rng, &[&[][..], &[], &[], &[], &["one"]]),
    })
}

/// The list at a path, or None if it is forbidden.
fn listed(client: &Client, path: &str) -> Result<Option<Vec<String>>> {
    let reply = client.get(&format!("{path}?{SELECTOR}"))?;
    if reply.status == 403 { Ok(None) } else { Ok(Some(addresses(&reply.success()?.json()?["items"]))) }
}

/// Compares one kind through every API, and returns how many objects the account sees.
fn compare(account: &Account, kind: &str, field: &str) -> Result<usize> {
    let (cluster, gateway) = (account.at(&GUARDED.cluster.as_user(User::Admin)), account.at(&GUARDED.gateway));
    let scopes = NAMESPACES.iter().filter(|_| kind != "ManagedCluster").map(|namespace| format!("{namespace}/any"));
    let mut allowed = Vec::new();
    for scope in scopes.chain(["any".into()]) {
        let path = GUARDED.cluster.collection_path(&object(kind, &scope, json!({})))?;
        let (expected, got) = (listed(&cluster, &path)?, listed(&gateway, &format!("/k8s/hub{path}"))?);
        ensure!(got == expected, "{path} is {got:?}, and at the API server {expected:?}");
        allowed.extend(expected.unwrap_or_default());
    }
    let allowed = allowed.into_iter().sorted().dedup().collect_vec();
    let selection = "totalCount nodes { metadata { namespace name } }";
    let data =
        gateway.query(&format!(r#"{{ all: {field}(labelSelector: "test=random") {{ {selection} }} }}"#), json!({}))?;
    let in_graphql = addresses(&data["all"]["nodes"]) == allowed && data["all"]["totalCount"] == allowed.len();
    ensure!(in_graphql, "GraphQL has {data}, and the API server {allowed:?}");
    let rest = listed(&gateway, &format!("/api/v1/{}", field.to_lowercase()))?;
    ensure!(rest.as_ref() == Some(&allowed), "REST has {rest:?}, and the API server {allowed:?}");
    Ok(allowed.len())
}

#[test]
fn each_user_sees_what_the_api_server_lets_them_list() -> Result<()> {
    let cluster = &GUARDED.cluster;
    for ((kind, ..), namespace, name) in iproduct!(KINDS, NAMESPACES, ["one", "two"]) {
        let address = if kind == "ManagedCluster" { name.into() } else { format!("{namespace}/{name}") };
        cluster.apply(&object(kind, &address, json!({"metadata": {"labels": {"test": "random"}}})))?;
    }
    let accounts: Vec<_> = (0..12).map(|seed| Account::new(cluster, &format!("random-{seed}"))).try_collect()?;
    for (seed, account) in (0..).zip(&accounts) {
        let rng = &mut Rng::with_seed(seed);
        for _ in 0..rng.usize(1..6) {
            let binding_in = Some(pick(rng, &NAMESPACES)).filter(|_| rng.usize(..5) > 0);
            let role_in = binding_in.filter(|_| rng.bool());
            let rules = json!([random_rule(rng), random_rule(rng)]);
            grant(cluster, &pick(rng, &account.subjects()), role_in, binding_in, rules)?;
        }
    }

    let mut counts = Vec::new();
    for ((seed, account), (kind, field, _)) in iproduct!(accounts.iter().enumerate(), KINDS) {
        counts
            .push(eventually(|| compare(account, kind, field)).map_err(|error| error.context(format!("seed {seed}")))?);
    }
    assert!([0, 2, 4, 8].iter().all(|count| counts.contains(count)), "the seeds should give all sorts: {counts:?}");
    Ok(())
}
