//! The console in a real browser. The scenes are in tests/browser; this sets their stage.

mod incident;
pub mod scenes;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use lab::Scratch;
use lab::fleet::{Detail, Fleet};
use lab::tools::ToolSet;
use serde_json::json;

use self::incident::Incident;
use crate::stage::demo::DEMO;
use crate::stage::objects::object;
use crate::stage::{self, BINARY};

const SAVED_REPORTS: &str = "
reports:
  - name: chargeback
    description: VM time by size and month.
    request: azuremachines/-/time-in-state
    parameters: {path: status.vmState, by: spec.vmSize, step: 1mo, tz: Europe/Berlin}
  - {name: cores, request: agents/-/timeline, parameters: {sum: status.inventory.cpu.count, step: 1w}}
  - {name: vendors, request: agents/-/groups, parameters: {by: status.inventory.systemVendor.manufacturer}}
  - {name: masters, request: agents, parameters: {fieldSelector: spec.role=master}}
  - {name: by-standard, request: reports/compliance-summary, parameters: {by: standard}}
";

#[test]
fn an_operator_walks_an_incident_in_a_browser() -> Result<()> {
    let incident = Incident::stage()?;
    let open = stage::mirror(&incident.cluster, &incident.database, &[])?;
    let guarded = stage::mirror(&incident.cluster, &incident.database, &["--auth", "kubernetes"])?;
    let neglected = incident.neglected_mirror()?;
    for kind in incident.kinds() {
        stage::await_state(&open, &kind, "LIVE")?;
    }
    scenes::play(
        &["incident.test.js", "steady.test.js", "lists.test.js", "admissions.test.js"],
        &[
            ("INCIDENT", &incident.facts().to_string()),
            ("GATEWAY", &open.url()),
            ("GUARDED_GATEWAY", &guarded.url()),
            ("NEGLECTED_GATEWAY", &neglected.url()),
            ("KUBECTL", &ToolSet::Servers.program("kubectl")?),
            ("KUBECONFIG", &incident.cluster.kubeconfig()),
        ],
    )
}

#[test]
fn the_demo_serves_everyday_jobs_and_has_no_broken_link() -> Result<()> {
    let folder = Scratch::new("console")?;
    let config = folder.write("fleetgraph.yaml", SAVED_REPORTS)?;
    let flags = ["--config", &config.to_string_lossy()];
    let gateway = stage::reader(&DEMO.database, &flags)?;

    let now = Timestamp::from_second(Timestamp::now().as_second())?;
    let [start, cutoff] = [25, 10].map(|days| now - SignedDuration::from_hours(24 * days));
    let fleet = Fleet::new(1, 2, Detail::Rich, start.to_string().parse()?);
    let twins = ["east/twin", "west/twin"].map(|address| object("Cluster", address, json!({})));
    let database = stage::dated(&[(&start.to_string(), fleet.objects().chain(twins).collect())])?;
    // The second import shows that the kind has namespaces.
    for widget in ["homeless", "lab/housed"] {
        let widget = object("Widget", widget, json!({"apiVersion": "example.com/v1"}));
        stage::import(&database, "dump", &[widget], &["--kind", "widgets.example.com"])?;
    }
    let labels = json!({"policy.open-cluster-management.io/root-policy": "unqualified"});
    let replica = json!({"metadata": {"labels": labels}, "status": {"compliant": "Compliant"}});
    stage::import(&database, "stray", &[object("Policy", "stray/unqualified", replica)], &[])?;
    BINARY.run(&["prune", "--before", &cutoff.to_string(), "--database-url", &database.url()])?;
    let pruned = stage::reader(&database, &flags)?;
    scenes::play(
        &["jobs.test.js", "links.test.js"],
        &[("GATEWAY", &gateway.url()), ("PRUNED_GATEWAY", &pruned.url()), ("CUTOFF", &cutoff.to_string())],
    )
}
