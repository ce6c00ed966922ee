use std::collections::{BTreeMap, HashSet};

use jiff::SignedDuration;
use lab::fleet::Detail;
use lab::simulation::{Change, Simulation};
use serde_json::Value;

use crate::fleet::start;

fn by_name(objects: impl Iterator<Item = Value>) -> BTreeMap<String, Value> {
    objects.map(|object| (name(&object), object)).collect()
}

fn name(object: &Value) -> String {
    format!("{}/{}/{}", object["kind"], object["metadata"]["namespace"], object["metadata"]["name"])
}

/// Three weeks, each with one rollout that is watched closely.
fn run(simulation: &mut Simulation) -> Vec<Change> {
    let mut changes = Vec::new();
    for week in 1..=3 {
        let rollout = start() + SignedDuration::from_hours(week * 7 * 24);
        changes.extend(simulation.step_with_rollout(rollout));
        changes.extend((1..=10).flat_map(|step| simulation.step(rollout + SignedDuration::from_mins(5 * step))));
    }
    changes
}

#[test]
fn the_changes_lead_to_the_final_fleet_which_has_not_grown() {
    let mut simulation = Simulation::new(2, 3, Detail::Rich, start());
    let mut mirror = by_name(simulation.fleet().objects());
    let size = |fleet: &BTreeMap<String, Value>| fleet.values().filter(|object| object["kind"] != "AnsibleJob").count();
    let first_size = size(&mirror);
    for change in run(&mut simulation) {
        match change {
            Change::Delete(object) => assert_eq!(mirror.remove(&name(&object)), Some(object)),
            Change::Upsert(object) => {
                if let Some(old) = mirror.insert(name(&object), object.clone()) {
                    assert_ne!(old, object);
                    assert_eq!(old["metadata"]["uid"], object["metadata"]["uid"], "a new life follows a deletion");
                }
            }
        }
    }
    assert!(mirror == by_name(simulation.fleet().objects()));
    assert_eq!(size(&mirror), first_size);
}

#[test]
fn time_does_not_go_back() {
    let mut simulation = Simulation::new(1, 1, Detail::Lean, start());
    assert_eq!(simulation.step_with_rollout(start() - SignedDuration::from_mins(1)), []);
}

#[test]
fn every_report_has_something_to_show() {
    let mut simulation = Simulation::new(1, 9, Detail::Rich, start());
    let changes = run(&mut simulation);
    let present: Vec<Value> = simulation.fleet().objects().collect();
    for (report, pointer, value) in [
        ("blocked-hosts", "/status/debugInfo/state", "insufficient"),
        ("free-hosts", "/status/debugInfo/state", "known-unbound"),
        ("stuck-installs", "/status/debugInfo/state", "installing-in-progress"),
        ("stuck-installs", "/status/progress/currentStage", "Failed"),
        ("vms-without-node", "/status/conditions/2/reason", "BootstrapFailed"),
        ("automation-runs", "/spec/mode", "disabled"),
        ("orm-health", "/status/state", "error"),
        ("orm-health", "/spec/topology/version", "v1.34.3"),
    ] {
        assert!(
            present.iter().any(|object| object.pointer(pointer).is_some_and(|it| it == value)),
            "{report}: {value}"
        );
    }

    let seen = |pointer| -> HashSet<&str> {
        let objects = changes.iter().map(|(Change::Upsert(object) | Change::Delete(object))| object);
        objects.filter_map(|object| object.pointer(pointer)?.as_str()).collect()
    };
    for (report, pointer, values) in [
        ("install-stages", "/status/progress/currentStage", ["Writing image to disk", "Rebooting"]),
        ("cluster-installs", "/status/conditions/1/reason", ["InstallationInProgress", "InstallationCompleted"]),
        ("vm-provisioning", "/status/phase", ["Provisioning", "Running"]),
        ("machine-failures", "/status/vmState", ["Creating", "Failed"]),
        ("provider-versions", "/version", ["v1.11.1", "v1.21.1"]),
        ("policy-compliance", "/status/compliant", ["Compliant", "NonCompliant"]),
        ("automation-runs", "/status/ansibleJobResult/status", ["running", "successful"]),
    ] {
        assert!(seen(pointer).is_superset(&values.into()), "{report} saw only {:?}", seen(pointer));
    }
}
