//! A steady flow of changes to a few Agents on a real API server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use lab::{Cluster, Database, Gateway, eventually};
use serde_json::{Value, json};

use super::Bench;
use super::load::in_parallel;
use super::table::{Figure, Table, Target};

pub const RATE: u32 = 200;
const WRITERS: usize = 8;
/// A multiple of the writers, so that each Agent has one.
pub const AGENTS: usize = 5 * WRITERS;
pub const NAMESPACE: &str = "stream";
/// Each change sets a hostname to this and its own number.
pub const MARK: &str = "change-";
const SOURCE: &str = "churn";

/// Small, as the API server would need every core to take 200 changes a second to Agents of full size.
pub fn agent(number: usize) -> Value {
    json!({
        "apiVersion": "agent-install.openshift.io/v1beta1",
        "kind": "Agent",
        "metadata": {"namespace": NAMESPACE, "name": format!("host-{number}")},
        "spec": {"approved": true, "role": "worker"},
    })
}

pub fn create_agents(cluster: &Cluster) -> Result<()> {
    (0..AGENTS).try_for_each(|number| cluster.create(&agent(number)).map(drop))
}

/// Waits until a gateway has those Agents, and returns its change cursor.
pub fn await_agents(gateway: &Gateway) -> Result<Value> {
    eventually(|| {
        let query = format!(r#"{{ agents(namespace: "{NAMESPACE}") {{ totalCount changeCursor }} }}"#);
        let mut found = gateway.query(&query, json!({}))?;
        ensure!(found["agents"]["totalCount"] == AGENTS, "the new Agents are not mirrored: {found}");
        Ok(found["agents"]["changeCursor"].take())
    })
}

/// Makes numbered changes for as long as they are wanted, and returns their rate. They go round the Agents.
pub fn write(cluster: &Cluster, is_wanted: impl Fn(usize) -> bool + Sync) -> Result<Figure> {
    let start = Instant::now();
    let writer = |first| {
        let mut count = 0;
        for number in (first..).step_by(WRITERS).take_while(|number| is_wanted(*number)) {
            thread::sleep((Duration::from_secs(number as u64) / RATE).saturating_sub(start.elapsed()));
            cluster.patch(&agent(number % AGENTS), json!({"spec": {"hostname": format!("{MARK}{number}")}}))?;
            count += 1;
        }
        Ok(count)
    };
    let count: u32 = in_parallel(WRITERS, writer)?.into_iter().sum();
    Ok(Figure::PerSecond(f64::from(count) / start.elapsed().as_secs_f64()))
}

pub fn report_rate(rate: Figure, table: &mut Table) {
    let asked = Figure::PerSecond(RATE.into());
    table.compare("↳ rate that the API server took", rate, "asked", asked, Target::AtLeast(0.95));
}

/// Runs `work` while a further gateway mirrors the changes into a database. Their source is removed afterwards.
pub fn during(bench: &Bench, database: &Database, work: impl FnOnce() -> Result<()>) -> Result<Figure> {
    let (cluster, mut crds) = (Cluster::start(SOURCE)?, bench.binary.crds()?);
    crds.retain(|crd| crd["spec"]["names"]["kind"] == "Agent");
    cluster.install_crds(&crds)?;
    create_agents(&cluster)?;
    let kubeconfig = format!("--kubeconfig={}", cluster.kubeconfig().display());
    let mirror = Gateway::start(&bench.binary, &database.url(), &[&kubeconfig])?;
    await_agents(&mirror)?;

    let is_done = AtomicBool::new(false);
    let (outcome, rate) = thread::scope(|scope| {
        let writer = scope.spawn(|| write(&cluster, |_| !is_done.load(Ordering::Relaxed)));
        let outcome = work();
        is_done.store(true, Ordering::Relaxed);
        (outcome, writer.join())
    });
    mirror.terminate()?;
    bench.binary.run(&["source", "remove", SOURCE, "--database-url", &database.url()])?;
    outcome?;
    rate.ok().context("the writer panicked")?
}
