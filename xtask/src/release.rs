//! `cargo xtask release`: records what this version promises. CONTRIBUTING.md says when.

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use lab::fleet::Detail;
use lab::release::{ANSWERS, DATABASE, Release, SURFACE, ask, surface};
use lab::simulation::Simulation;
use lab::{Binary, Client, Cluster, Database, Gateway, Postgres, Scratch, eventually, output_of};
use serde_json::{Value, json};

use crate::fleet::write_lines;

/// The first import is later pruned away, and a rollout is under way in the last ones.
const IMPORTS: [&str; 6] = [
    "2026-10-01T00:00:00Z",
    "2026-10-20T00:00:00Z",
    "2026-11-10T00:00:00Z",
    "2026-11-10T00:10:00Z",
    "2026-11-10T00:20:00Z",
    "2026-11-10T01:00:00Z",
];
const ROLLOUT: usize = 2;
const CUTOFF: &str = "2026-10-21T00:00:00Z";
const PAST: &str = "2026-11-10T00:15:00Z";
const END: &str = "2026-11-11T00:00:00Z";

pub fn run() -> Result<()> {
    let (binary, postgres) = (crate::binary::build("dev")?, Postgres::start()?);
    let version = binary.run(&["--version"])?;
    let release = Release::of(version.split_whitespace().last().context("the gateway printed no version")?);
    ensure!(!release.folder.exists(), "{} exists; give this release another version", release.folder.display());

    let database = postgres.new_database()?;
    import(&binary, &database)?;
    mirror(&binary, &database)?;
    binary.run(&["prune", "--before", CUTOFF, "--database-url", &database.url()])?;
    let gateway = Gateway::start(&binary, &database.url(), &["--no-mirror"])?;
    let answers =
        requests(&gateway)?.into_iter().map(|request| Ok(format!("{}\n", json!([request, ask(&gateway, &request)?]))));
    release.write(ANSWERS, &answers.collect::<Result<String>>()?)?;
    release.write(
        SURFACE,
        &surface(&binary, &gateway, &database)?.into_iter().map(|line| line + "\n").collect::<String>(),
    )?;

    let dump =
        output_of(database.command("pg_dump").args(["--no-owner", "--no-privileges", "--no-toast-compression"]))?;
    // What older servers and clients do not know.
    let is_portable = |line: &&str| {
        !["SET transaction_timeout", r"\restrict", r"\unrestrict"].iter().any(|new| line.starts_with(new))
    };
    release.write(DATABASE, &dump.split_inclusive('\n').filter(is_portable).collect::<String>())?;
    println!("Commit {}", release.folder.display());
    Ok(())
}

fn import(binary: &Binary, database: &Database) -> Result<()> {
    let (mut simulation, folder) = (Simulation::new(1, 3, Detail::Rich, IMPORTS[0].parse()?), Scratch::new("release")?);
    let file = folder.join("fleet.jsonl");
    for (number, at) in IMPORTS.into_iter().enumerate() {
        let time: Timestamp = at.parse()?;
        match number {
            0 => {}
            ROLLOUT => drop(simulation.step_with_rollout(time)),
            _ => drop(simulation.step(time)),
        }
        write_lines(simulation.fleet().objects(), std::fs::File::create(&file)?)?;
        let flags = ["--source", "dump", "--at", at, "--prune", "--database-url", &database.url()];
        output_of(binary.command().arg("import").arg(&file).args(flags))?;
    }
    Ok(())
}

/// Leaves a live source with a checkpoint, an added kind, a deletion, and an object that noise has refreshed.
fn mirror(binary: &Binary, database: &Database) -> Result<()> {
    let (cluster, mut crds) = (Cluster::start("hub")?, binary.crds()?);
    crds.retain(|crd| crd["spec"]["names"]["kind"] == "Agent");
    cluster.install_crds(&crds)?;
    let folder = Scratch::new("release")?;
    let config = folder.write("fleetgraph.yaml", "noise: {paths: [metadata.annotations.scanned]}")?;
    let flags = [
        &format!("--kubeconfig={}", cluster.kubeconfig().display()),
        &format!("--config={}", config.display()),
        "--kind=configmaps",
    ];
    let gateway = Gateway::start(binary, &database.url(), &flags)?;
    let shows = |query: &str, text: &str| {
        eventually(|| {
            let found = gateway.query(query, json!({}))?.to_string();
            ensure!(found.contains(text), "{found} lacks {text}");
            Ok(())
        })
    };
    let [kept, gone] = ["kept", "gone"].map(|name| {
        let metadata = json!({"namespace": "site", "name": name, "annotations": {"scanned": "first"}});
        json!({"apiVersion": "agent-install.openshift.io/v1beta1", "kind": "Agent", "metadata": metadata, "spec": {}})
    });
    cluster.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "site", "name": "notes"}, "data": {"a": "é"}}))?;
    cluster.create(&kept)?;
    cluster.create(&gone)?;
    shows("{ coreConfigMaps(namespace: \"site\") { totalCount } agents { totalCount } }", r#"{"totalCount":2}"#)?;
    cluster.delete(&gone)?;
    cluster.patch(&kept, json!({"spec": {"approved": true}}))?;
    cluster.patch(&kept, json!({"metadata": {"annotations": {"scanned": "second"}}}))?;
    shows("{ agents { nodes { raw } } }", "second")?;
    shows("{ coreConfigMaps(namespace: \"site\") { nodes { raw } } }", "notes")?;
    gateway.terminate().map(drop)
}

/// Requests whose answers do not depend on when they are made. Some bring back ids and cursors of this release.
fn requests(gateway: &Client) -> Result<Vec<String>> {
    let window = format!(r#"source: "dump", since: "{CUTOFF}", until: "{END}""#);
    let sorted = r#"source: "dump", orderBy: {path: "status.inventory.memory.physicalBytes", direction: DESC}"#;
    let mut requests = vec![
        "{ historyCutoff }".into(),
        r#"{ agents(source: "hub", includeDeleted: true) { nodes { id deletedAt spec { approved } history { nodes { type diff { path } } } } } }"#.into(),
        "/api/v1/namespaces/site/agents/kept?source=hub".into(),
        "/api/v1/namespaces/site/configmaps?source=hub".into(),
        "/api/v1/changes?source=dump&limit=1000".into(),
        format!("/api/v1/agents?source=dump&asOf={PAST}&include=cluster,infraEnv&fields=metadata.name,status.progress"),
        "/api/v1/azuremachines?source=dump&include=machine,cluster,provider&fields=metadata.name,location".into(),
        "/api/v1/agents?source=dump&search=node1&labelSelector=region&fields=metadata.name".into(),
        r#"{ clusterDeployments(source: "dump") { nodes { agents { totalCount groups(by: ["status.role"]) { key count } } } } }"#.into(),
        format!(r#"{{ agentTimeline({window}, by: ["status.progress.currentStage"], step: "5d") {{ at key count }} }}"#),
        format!(r#"{{ agentTimeInState({window}, path: "status.progress.currentStage") {{ state totalSeconds completed }} }}"#),
        format!("{{ gaps({window}) {{ kind since until }} }}"),
    ];
    let first = gateway.query(
        &format!(
            r#"{{ now: agents({sorted}, first: 3) {{ nodes {{ id }} pageInfo {{ endCursor }} }}
                  then: agents(source: "dump", asOf: "{PAST}", first: 1) {{ nodes {{ id }} }}
                  changes(source: "dump", last: 5) {{ pageInfo {{ startCursor }} }} reports {{ name }} }}"#
        ),
        json!({}),
    )?;
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    requests.extend(
        ["now", "then"]
            .map(|when| format!("{{ node(id: {}) {{ id ... on Agent {{ raw }} }} }}", first[when]["nodes"][0]["id"])),
    );
    requests
        .push(format!("{{ agents({sorted}, after: {}) {{ nodes {{ id }} }} }}", first["now"]["pageInfo"]["endCursor"]));
    requests.push(format!(
        r#"{{ changes(source: "dump", after: {}) {{ nodes {{ cursor }} }} }}"#,
        first["changes"]["pageInfo"]["startCursor"]
    ));
    requests.extend(
        list(&first["reports"])
            .iter()
            .map(|report| format!("{{ report(name: {}, {window}) {{ rows }} }}", report["name"])),
    );
    Ok(requests)
}
