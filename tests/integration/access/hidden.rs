//! Changing or deleting what a user may not see changes no data in any reply to that user.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use fastrand::Rng;
use itertools::Itertools;
use jiff::Timestamp;
use lab::fleet::{Detail, Fleet, KINDS};
use lab::{Client, eventually};
use serde_json::{Value, json};

use super::Guarded;
use super::account::Account;
use crate::stage::items;

/// Each kind's list, its single relations and its connections.
const RELATIONS: [(&str, &[&str], &[&str]); 30] = [
    ("agents", &["cluster", "infraEnv", "bareMetalHost", "agentMachine"], &[]),
    ("clusterDeployments", &["install", "managedCluster", "clusterInstance"], &["agents", "infraEnvs"]),
    ("agentClusterInstalls", &["cluster"], &[]),
    ("infraEnvs", &["cluster"], &["agents", "nmStateConfigs", "bareMetalHosts"]),
    ("bareMetalHosts", &["agent", "infraEnv"], &[]),
    ("azureMachines", &["machine", "cluster", "provider"], &[]),
    ("machines", &["cluster", "azureMachine", "machineSet", "machineDeployment", "controlPlane"], &[]),
    ("clusters", &["azureCluster", "controlPlane"], &["machines", "azureMachines", "azureMachinePoolMachines"]),
    ("azureClusters", &["cluster"], &[]),
    ("providers", &[], &[]),
    ("policyAutomations", &["policy"], &["eventClusters", "jobs"]),
    ("ansibleJobs", &["automation"], &[]),
    ("policies", &["root", "managedCluster"], &["replicas", "managedClusters", "automations", "bindings"]),
    ("managedClusters", &[], &["clusterDeployments", "rootPolicies", "replicatedPolicies", "triggeredAutomations"]),
    ("operatorResourceMappings", &[], &[]),
    ("kubeadmControlPlanes", &["cluster"], &["machines"]),
    ("machineDeployments", &["cluster"], &["machines", "machineSets"]),
    ("machineSets", &["machineDeployment"], &["machines"]),
    ("machinePools", &["azureMachinePool"], &["machines"]),
    ("azureMachinePools", &["machinePool", "cluster"], &["machines"]),
    ("azureMachinePoolMachines", &["azureMachinePool", "machine", "cluster"], &[]),
    ("clusterInstances", &["cluster"], &[]),
    ("clusterGroupUpgrades", &[], &["managedClusters", "policies"]),
    ("nmStateConfigs", &[], &["infraEnvs"]),
    ("hostedClusters", &["managedCluster"], &["nodePools"]),
    ("nodePools", &["hostedCluster"], &[]),
    ("agentMachines", &["agent", "machine"], &[]),
    ("placements", &[], &["bindings"]),
    ("placementBindings", &["placement"], &["policies", "policySets"]),
    ("policySets", &[], &["policies"]),
];
const NAME: &str = "metadata { name labels }";

fn queries(since: Timestamp) -> Vec<String> {
    let mut queries = Vec::new();
    for (list, singles, connections) in RELATIONS {
        let nested = singles.iter().map(|single| format!("{single} {{ {NAME} history {{ totalCount }} }}")).chain(
            connections.iter().map(|many| format!("{many}(includeDeleted: true) {{ totalCount nodes {{ {NAME} }} }}")),
        );
        let nodes =
            format!("totalCount nodes {{ {NAME} owners {{ {NAME} }} children {{ {NAME} }} {} }}", nested.format(" "));
        queries.push(format!("{{ {list} {{ {nodes} }} }}"));
        queries.push(format!(r#"{{ {list}(asOf: "now", includeDeleted: true) {{ {nodes} }} }}"#));
        queries.extend(singles.iter().map(|single| {
            format!(
                r#"{{ with: {list}(where: {{{single}: {{_exists: true}}}}) {{ totalCount }}
                  without: {list}(where: {{{single}: {{_exists: false}}}}) {{ totalCount }}
                  {list}(orderBy: [{{path: "{single}.metadata.name", direction: DESC}}]) {{
                    edges {{ cursor node {{ {NAME} }} }} groups(by: ["{single}.metadata.labels.touched"]) {{ key count }} }} }}"#
            )
        }));
        queries.extend(connections.iter().map(|many| {
            let test = r#"{metadata: {labels: {key: "touched", exists: true}}}"#;
            let count = |word| format!("{word}: {list}(where: {{{many}: {{{word}: {test}}}}}) {{ totalCount }}");
            format!("{{ {} }}", ["some", "every", "none"].map(count).join(" "))
        }));
    }
    let fields = [
        r#"azureMachines(orderBy: [{path: "location"}]) { nodes { location } groups(by: ["location"]) { key count } }"#,
        "azureMachines(where: {location: {exists: true}}) { totalCount }",
        r#"agents(search: "-") { groups { count sum(path: "status.inventory.cpu.count") max(path: "cluster.metadata.name") } }"#,
        "operatorResourceMappings { nodes { owner { kind } mappings { owned { kind } ownedValue inSync } } }",
        "problems(first: 1000) { totalCount nodes { rule cluster name message since object { id } } }",
        "changes(last: 50) { totalCount nodes { type diff { path after } object { kind metadata { name } } } }",
        "sources { name kinds { kind objectCount } }",
        "fleetClusters(orderBy: PROBLEMS) { totalCount nodes { name type clusterDeployment { id } cluster { id }
           managedCluster { id } hosts { totalCount } vms { totalCount } violatedPolicies { id } triggeredAutomations { totalCount }
           capacity { hostCount vmCount cpuCount memoryBytes diskBytes } problemCount problems { report kind name } } }",
        &format!(r#"agentTimeline(since: "{since}", step: "250ms", by: ["cluster.metadata.name"]) {{ key count }}"#),
        &format!(r#"azureMachineTimeInState(since: "{since}", path: "machine.status.phase") {{ state completed }}"#),
        &format!(r#"agentTimeInState(since: "{since}", path: "metadata.labels.touched") {{ state completed }}"#),
    ];
    queries.extend(fields.map(|field| format!("{{ {field} }}")));
    queries
}

fn paths(client: &Client, namespace: &str, clusters: &[String]) -> Result<Vec<String>> {
    let reports = client.get("/api/v1/reports")?.success()?.json()?;
    let reports = items(&reports["items"]).iter().filter_map(|report| report["name"].as_str());
    let lists = [
        "agents?include=cluster,infraEnv,cluster.install&fields=metadata.name",
        "azuremachines?include=machine.cluster,provider&limit=5&sort=-machine.metadata.name",
        "azuremachines?format=csv&fields=metadata.name,location,machine.status.phase",
        "agents?format=table&fields=metadata.name&fieldSelector=cluster.metadata.name!=",
        "machines?format=ndjson&includeDeleted=true",
        "agents/-/groups?by=cluster.metadata.name",
        "changes?kinds=Agent,Policy&limit=5",
        "diff?from=-1d&fields=metadata.labels&limit=1000",
    ];
    let story = |cluster| {
        [
            format!("fleetclusters/{cluster}"),
            format!("fleetclusters/{cluster}/tree"),
            format!("problems?cluster={cluster}"),
            format!("changes?cluster={cluster}&fields=metadata.labels&limit=1000"),
            format!("diff?cluster={cluster}&from=-1d&fields=metadata.labels&limit=1000"),
        ]
    };
    let stories = clusters.iter().flat_map(story);
    let rest = reports.map(|name| format!("reports/{name}")).chain(lists.map(String::from)).chain(stories);
    let kubernetes =
        ["hub", "hub/at/now"].into_iter().cartesian_product(["agents", "infraenvs"]).map(|(root, plural)| {
            format!("/k8s/{root}/apis/agent-install.openshift.io/v1beta1/namespaces/{namespace}/{plural}")
        });
    Ok(rest.map(|path| format!("/api/v1/{path}")).chain(kubernetes).collect())
}

/// Drops what moves with the clock, and positions in the log.
fn steady(value: &mut Value) {
    match value {
        Value::Array(list) => list.iter_mut().for_each(steady),
        Value::Object(map) => {
            let moves = |key: &str| {
                key.ends_with("Seconds") || ["changeCursor", "resourceVersion", "gaps", "compliantRatio"].contains(&key)
            };
            map.retain(|key, _| !moves(key));
            map.values_mut().for_each(steady);
            if let Some(Value::Array(points)) = map.get_mut("agentTimeline") {
                *points = points.iter().unique().cloned().collect();
            }
        }
        _ => {}
    }
}

fn replies(client: &Client, queries: &[String], paths: &[String]) -> Result<Vec<Value>> {
    let mut replies: Vec<_> = queries.iter().map(|query| client.query(query, json!({}))).try_collect()?;
    for path in paths {
        let reply = client.get(path)?;
        // A cluster of which nothing is visible is refused as one that never was.
        let may_be_refused = path.starts_with("/k8s") || path.contains("cluster=") || path.contains("fleetclusters/");
        ensure!(reply.status == 200 || (reply.status < 500 && may_be_refused), "{path}: {}", reply.body);
        replies.push(reply.json().unwrap_or(reply.body.into()));
    }
    replies.iter_mut().for_each(steady);
    Ok(replies)
}

/// Waits until the mirror has so many of the fleet's objects that match a selector.
fn await_count(hub: &Guarded, selector: &str, expected: usize) -> Result<()> {
    let counts = RELATIONS.map(|(list, ..)| format!(r#"{list}(labelSelector: "{selector}") {{ totalCount }}"#));
    eventually(|| {
        let data = hub.admin().query(&format!("{{ {} }}", counts.join(" ")), json!({}))?;
        let count: u64 = RELATIONS.iter().filter_map(|(list, ..)| data[list]["totalCount"].as_u64()).sum();
        ensure!(count == expected as u64, "{count} objects match `{selector}`, not {expected}");
        Ok(())
    })
}

/// A kind, and a namespace unless it is cluster-scoped.
fn place(object: &Value) -> (String, Option<String>) {
    (object["kind"].as_str().unwrap_or_default().into(), object["metadata"]["namespace"].as_str().map(String::from))
}

fn account_for<'a>(hub: &'a Guarded, name: &str, visible: &[Value]) -> Result<Account<'a>> {
    let (account, mut plurals) = (Account::new(&hub.cluster, name)?, BTreeMap::<_, Vec<_>>::new());
    for (kind, namespace) in visible.iter().map(place).unique() {
        plurals.entry(namespace).or_default().extend(KINDS.iter().filter(|it| it.name == kind).map(|it| it.plural));
    }
    for (namespace, plurals) in plurals {
        account.grant(namespace.as_deref(), json!([{"apiGroups": ["*"], "resources": plurals, "verbs": ["list"]}]))?;
    }
    eventually(|| {
        let data = account.at(&hub.gateway).query("{ sources { kinds { objectCount } } }", json!({}))?;
        let count: u64 = items(&data["sources"][0]["kinds"]).iter().filter_map(|it| it["objectCount"].as_u64()).sum();
        ensure!(count == visible.len() as u64, "{count} objects are visible, not {}", visible.len());
        Ok(())
    })?;
    Ok(account)
}

/// Gives each hidden object the content of another of its kind, a visible one if there is any. It then refers to
/// what that one does, and competes with it in relations.
fn impersonate(hub: &Guarded, hidden: &[Value], visible: &[Value]) -> Result<()> {
    let mut rng = Rng::with_seed(11);
    for object in hidden {
        let is_peer = |other: &&Value| other["kind"] == object["kind"] && *other != object;
        let mut pick = |among: &[Value]| rng.choice(among.iter().filter(is_peer).collect_vec()).cloned();
        let mut rewritten = pick(visible).or_else(|| pick(hidden)).unwrap_or_else(|| object.clone());
        for key in ["namespace", "name", "deletionTimestamp", "deletionGracePeriodSeconds"] {
            rewritten["metadata"][key] = object["metadata"][key].clone();
        }
        hub.cluster.apply(&rewritten)?;
        // The status is written apart from the rest, so only a later write shows that the mirror has both.
        hub.cluster.patch(object, json!({"metadata": {"labels": {"touched": "again"}}}))?;
    }
    await_count(hub, "touched=again", hidden.len())
}

#[test]
fn hidden_objects_leave_no_trace() -> Result<()> {
    let (hub, mut rng) = (Guarded::start()?, Rng::with_seed(7));
    let mut objects = Fleet::new(7, 9, Detail::Rich, Timestamp::now().to_string().parse()?).objects().collect_vec();
    // An API server refuses an Event about another namespace, so Events cannot be impersonated.
    objects.retain(|object| object["kind"] != "Event");
    objects.iter_mut().for_each(|object| _ = object["metadata"].as_object_mut().map(|it| it.remove("finalizers")));
    hub.cluster.prefill(objects.clone())?;
    await_count(&hub, "", objects.len())?;

    let is_cluster = |object: &&Value| object["kind"] == "ClusterDeployment" || object["kind"] == "Cluster";
    let clusters = objects.iter().filter(is_cluster).filter_map(|object| object["metadata"]["name"].as_str());
    let clusters = clusters.map(String::from).collect_vec();

    // Kinds with one place are hidden by turns, and the others by chance.
    for (round, kinds) in [&["Provider"][..], &["ManagedCluster"]].into_iter().enumerate() {
        let is_hidden = |(kind, namespace): &(String, Option<String>)| {
            kinds.contains(&kind.as_str()) || (namespace.is_some() && rng.usize(..3) == 0)
        };
        let hidden_places = objects.iter().map(place).unique().filter(is_hidden).collect_vec();
        let hidden;
        (hidden, objects) = objects.into_iter().partition::<Vec<_>, _>(|it| hidden_places.contains(&place(it)));
        let user = account_for(&hub, &format!("user-{round}"), &objects)?.at(&hub.gateway);
        let namespace = objects.iter().find(|it| it["kind"] == "Agent").and_then(|it| place(it).1).unwrap_or_default();
        let (queries, paths) = (queries(Timestamp::now()), paths(&user, &namespace, &clusters)?);
        let (before, for_admin) = (replies(&user, &queries, &paths)?, replies(&hub.admin(), &queries, &paths)?);
        let differing = before.iter().zip(&for_admin).filter(|(own, all)| own != all).count();
        assert!(differing > before.len() / 2, "only {differing} replies could show a hidden object");

        let check = |what: &str| {
            let after = replies(&user, &queries, &paths)?;
            let changed =
                queries.iter().chain(&paths).zip(before.iter().zip(after)).filter(|(_, (old, new))| *old != new);
            let changed = changed.map(|(asked, (old, new))| format!("{asked}\n{old}\n{new}")).join("\n\n");
            ensure!(changed.is_empty(), "in round {round}, {what} hidden objects changed:\n{changed}");
            Ok(())
        };
        for object in &hidden {
            hub.cluster.patch(object, json!({"metadata": {"labels": {"touched": "yes"}}}))?;
        }
        await_count(&hub, "touched", hidden.len())?;
        check("labelling")?;
        impersonate(&hub, &hidden, &objects)?;
        check("rewriting")?;
        hidden.iter().try_for_each(|object| hub.cluster.delete(object))?;
        await_count(&hub, "touched", 0)?;
        check("deleting")?;
    }
    Ok(())
}
