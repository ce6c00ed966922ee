//! Every policy replica of a large hub flips at once, through a real API server's watch.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use lab::fleet::{Detail, Fleet, uid_of};
use lab::{Cluster, Database, Gateway, User, eventually_within};
use serde_json::{Value, json};

use super::Bench;
use super::load::in_parallel;
use super::table::{Figure, Table, Target};

const POLICIES: usize = 45;
const PATH: &str = "/apis/policy.open-cluster-management.io/v1/policies";
const LABEL: &str = "policy.open-cluster-management.io";
const WRITERS: usize = 4;
const PATIENCE: Duration = Duration::from_secs(1800);

pub struct Storm {
    cluster: Cluster,
    database: Database,
    replicas: usize,
    /// A replica of the simulated fleet in either state.
    compliant: Value,
    violated: Value,
}

impl Storm {
    pub fn prepare(bench: &Bench) -> Result<Self> {
        let (cluster, mut crds) = (Cluster::start("hub")?, bench.binary.crds()?);
        crds.retain(|crd| crd["spec"]["names"]["kind"] == "Policy");
        cluster.install_crds(&crds)?;
        let fleet = Fleet::new(1, 20, Detail::Rich, Timestamp::now());
        let replica_in = |state: &str| {
            let found = fleet.objects().find(|object| object["status"]["details"][0]["compliant"] == state);
            found.with_context(|| format!("the fleet has no replica that is {state}"))
        };
        let storm = Self {
            cluster,
            database: bench.postgres.new_database()?,
            replicas: bench.options.replicas,
            compliant: replica_in("Compliant")?,
            violated: replica_in("NonCompliant")?,
        };
        eprintln!("Filling an API server with {} policy replicas", storm.replicas);
        storm.cluster.prefill_in_bulk((0..storm.replicas).map(|number| storm.replica(number, &storm.compliant)))?;
        Ok(storm)
    }

    fn replica(&self, number: usize, with_status_of: &Value) -> Value {
        let (cluster, name) = (format!("site-{}", number / POLICIES), format!("policies.policy-{}", number % POLICIES));
        let mut replica = self.compliant.clone();
        replica["status"] = with_status_of["status"].clone();
        let metadata = &mut replica["metadata"];
        metadata["uid"] = uid_of(&format!("{cluster}/{name}")).into();
        for (label, value) in [("root-policy", &name), ("cluster-name", &cluster), ("cluster-namespace", &cluster)] {
            metadata["labels"][format!("{LABEL}/{label}")] = value.as_str().into();
        }
        (metadata["namespace"], metadata["name"]) = (cluster.into(), name.into());
        replica
    }

    /// Gives every replica a status, and returns when a direct watch has had the last of them.
    fn flip(&self, with_status_of: &Value) -> Result<Instant> {
        let list = self.cluster.request("GET", &format!("{PATH}?limit=1"), None)?;
        let version = list["metadata"]["resourceVersion"].as_str().context("the list has no version")?;
        thread::scope(|scope| {
            let watcher = scope.spawn(|| self.watch(version.into()));
            let share =
                |first| (first..self.replicas).step_by(WRITERS).map(|number| self.replica(number, with_status_of));
            in_parallel(WRITERS, |first| self.cluster.prefill(share(first)))?;
            watcher.join().ok().context("the watcher panicked")?
        })
    }

    /// It parses nothing, and resumes whenever the server ends its watch.
    fn watch(&self, mut version: String) -> Result<Instant> {
        let (client, mut seen) = (self.cluster.as_user(User::Admin).with_header("Accept-Encoding", "identity"), 0);
        loop {
            for line in client.lines(&format!("{PATH}?watch=true&timeoutSeconds=60&resourceVersion={version}"))? {
                let Ok(line) = line else { break };
                ensure!(line.starts_with(r#"{"type":"MODIFIED""#), "the direct watch got {line:.300}");
                let after_key = line.split_once(r#""resourceVersion":""#).context("an object has no version")?.1;
                version = after_key.split('"').next().unwrap_or_default().into();
                seen += 1;
                if seen == self.replicas {
                    return Ok(Instant::now());
                }
            }
        }
    }

    /// Waits until the log has so many changes. That costs the database nothing, as a count would.
    fn await_changes(&self, count: usize) -> Result<()> {
        eventually_within(PATIENCE, || {
            thread::sleep(Duration::from_millis(500));
            let position: usize = self.database.sql("SELECT position FROM fleetgraph.head")?.parse()?;
            ensure!(position >= count, "the log has {position} of {count} changes");
            Ok(())
        })
    }
}

pub fn measure(bench: &Bench, storm: &Storm, table: &mut Table) -> Result<()> {
    let kubeconfig = format!("--kubeconfig={}", storm.cluster.kubeconfig().display());
    let gateway = Gateway::start(&bench.binary, &storm.database.url(), &[&kubeconfig])?;
    storm.await_changes(storm.replicas)?;
    super::dataset::settle(bench, &storm.database)?;

    eprintln!("Flipping them, with a gateway and a direct watch");
    let start = Instant::now();
    let beside = storm.flip(&storm.violated)? - start;
    storm.await_changes(2 * storm.replicas)?;
    let mirrored = Figure::Time(start.elapsed());
    let found =
        gateway.query(r#"{ policies(fieldSelector: "status.compliant=NonCompliant") { totalCount } }"#, json!({}))?;
    ensure!(found["policies"]["totalCount"] == storm.replicas, "not every flip was mirrored: {found}");
    let work = format!("{} policy replicas flip at once", storm.replicas);
    table.compare(&work, mirrored, "a direct watch beside it", Figure::Time(beside), Target::AtMost(1.5));
    let listed = storm
        .database
        .sql("SELECT count(*) FROM reporting.policies_history WHERE after_gap AND status_compliant = 'NonCompliant'")?;
    table.limit("↳ found by a list, and not by the watch", Figure::Count(listed.parse()?), Figure::Count(0));
    table.limit("↳ peak memory", Figure::Bytes(gateway.peak_memory()?), Figure::megabytes(300));
    gateway.terminate()?;

    eprintln!("Flipping them back, with only the direct watch");
    let start = Instant::now();
    let alone = Figure::Time(storm.flip(&storm.compliant)? - start);
    table.compare("↳ against a watch that has the cores to itself", mirrored, "that watch", alone, Target::None);
    Ok(())
}
