use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use lab::fleet::Detail;
use lab::simulation::{Change, Simulation};
use serde_json::Value;

use crate::fleet::{condition, items, start, time};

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
    let comes_and_goes =
        |object: &Value| ["AnsibleJob", "ClusterGroupUpgrade", "Event"].iter().any(|it| object["kind"] == *it);
    let size = |fleet: &BTreeMap<String, Value>| fleet.values().filter(|object| !comes_and_goes(object)).count();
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
fn following_plans_does_not_alter_later_steps() {
    let [mut plain, mut watched] = [(); 2].map(|()| Simulation::new(1, 3, Detail::Lean, start()));
    for minute in 1..=40 {
        let now = start() + SignedDuration::from_mins(5 * minute);
        watched.follow_plans(now - SignedDuration::from_secs(1));
        watched.step(now);
        plain.step(now);
    }
    assert!(plain.fleet().objects().eq(watched.fleet().objects()));
}

#[test]
fn events_are_about_objects_of_the_fleet_and_last_an_hour() {
    let mut simulation = Simulation::new(1, 2, Detail::Rich, start());
    let mut objects: HashSet<Value> = simulation.fleet().objects().map(|it| it["metadata"]["uid"].clone()).collect();
    let mut reasons = HashSet::new();
    for minute in 1..=150 {
        let now = start() + SignedDuration::from_mins(minute);
        for change in simulation.step(now) {
            match change {
                Change::Upsert(event) if event["kind"] == "Event" => {
                    assert!(objects.contains(&event["involvedObject"]["uid"]), "{event}");
                    assert_eq!(now.duration_since(time(&event["lastTimestamp"])).as_mins(), 0, "{event}");
                    reasons.insert(event["reason"].as_str().unwrap().to_string());
                }
                Change::Delete(event) if event["kind"] == "Event" => {
                    assert_eq!(now.duration_since(time(&event["lastTimestamp"])).as_mins(), 60, "{event}");
                }
                Change::Upsert(object) => drop(objects.insert(object["metadata"]["uid"].clone())),
                Change::Delete(object) => drop(objects.remove(&object["metadata"]["uid"])),
            }
        }
    }
    for reason in ["SuccessfulCreate", "SuccessfulSetNodeRef", "ReconcileError", "PolicyStatusSync"] {
        assert!(reasons.contains(reason), "{reason} is not among {reasons:?}");
    }
    simulation.follow_plans(start() + SignedDuration::from_hours(5));
    assert!(simulation.fleet().objects().all(|object| object["kind"] != "Event"));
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
        ("stuck-installs", "/status/debugInfo/state", "error"),
        ("vms-without-node", "/status/conditions/1/message", "kubeadm could not reach the control plane"),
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
        ("machine-failures", "/status/vmState", ["Succeeded", "Failed"]),
        ("provider-versions", "/version", ["v1.11.1", "v1.21.1"]),
        ("policy-compliance", "/status/compliant", ["Compliant", "NonCompliant"]),
        ("automation-runs", "/status/ansibleJobResult/status", ["running", "successful"]),
    ] {
        assert!(seen(pointer).is_superset(&values.into()), "{report} saw only {:?}", seen(pointer));
    }
}

/// One object before and after a step.
struct Update {
    old: Value,
    new: Value,
    /// The time of the step before.
    then: Timestamp,
    now: Timestamp,
}

/// The updates while all nine sites are installed again, which shows every scenario, with a step each minute.
static UPDATES: LazyLock<Vec<Update>> = LazyLock::new(|| {
    let mut simulation = Simulation::new(1, 9, Detail::Lean, start());
    let mut mirror = by_name(simulation.fleet().objects());
    let mut updates = Vec::new();
    for minute in 1..=90 {
        let [then, now] = [minute - 1, minute].map(|minute| start() + SignedDuration::from_mins(minute));
        for change in if minute <= 3 { simulation.step_with_rollout(now) } else { simulation.step(now) } {
            match change {
                Change::Delete(object) => drop(mirror.remove(&name(&object))),
                Change::Upsert(new) => {
                    if let Some(old) = mirror.insert(name(&new), new.clone()) {
                        updates.push(Update { old, new, then, now });
                    }
                }
            }
        }
    }
    updates
});

impl Update {
    fn changes(&self, pointer: &str) -> bool {
        self.old.pointer(pointer) != self.new.pointer(pointer)
    }
}

#[test]
fn a_transition_time_moves_with_the_status_alone() {
    for Update { old, new, then, now } in UPDATES.iter() {
        // The older conditions of Cluster API are the exception.
        let fields: &[&str] =
            if new["kind"] == "AzureMachine" { &["status", "reason", "message"] } else { &["status"] };
        for after in items(&new["status"]["conditions"]) {
            let before = condition(old, after["type"].as_str().unwrap());
            let since = time(&after["lastTransitionTime"]);
            if fields.iter().any(|field| before[field] != after[field]) {
                assert!(*then < since && since <= *now, "{}: {before} became {after}", name(new));
            } else {
                assert_eq!(since, time(&before["lastTransitionTime"]), "{}: {before} became {after}", name(new));
            }
        }
    }
}

#[test]
fn a_day_2_hosts_last_stages_first_have_the_start_of_the_stage_before() {
    let (stage, start) = ("/status/progress/currentStage", "/status/progress/stageStartTime");
    for name in ["Joined", "Done"] {
        let in_stage = || UPDATES.iter().filter(|update| update.new["status"]["progress"]["currentStage"] == name);
        let is_day_2 = |update: &Update| update.new["status"]["kind"] == "AddToExistingClusterHost";
        for entry in in_stage().filter(|update| update.changes(stage)) {
            assert_eq!(entry.changes(start), !is_day_2(entry));
        }
        assert!(in_stage().any(|update| is_day_2(update) && !update.changes(stage) && update.changes(start)));
    }
}

#[test]
fn a_single_node_reboots_for_longer_than_other_hosts_may() {
    let started = |agent: &Value| time(&agent["status"]["progress"]["stageStartTime"]);
    let reboots = UPDATES.iter().filter(|update| update.old["status"]["progress"]["currentStage"] == "Rebooting");
    let longest = reboots.map(|update| started(&update.new).duration_since(started(&update.old))).max().unwrap();
    assert!((41..80).contains(&longest.as_mins()));
}

#[test]
fn a_bootstrap_that_is_under_way_is_false_and_then_succeeds() {
    assert!(UPDATES.iter().any(|Update { old, new, .. }| {
        let before = condition(old, "BootstrapSucceeded");
        [&before["status"], &before["reason"], &before["severity"]] == ["False", "Creating", "Info"]
            && old["status"]["ready"] == false
            && condition(new, "BootstrapSucceeded")["status"] == "True"
    }));
}

#[test]
fn controllers_make_their_usual_noise() {
    for (noise, meaning) in [
        ("/status/progress/stageUpdateTime", "/status/progress/currentStage"),
        ("/status/ntpSources", "/status/conditions"),
        ("/status/validationsInfo", "/status/conditions"),
        ("/status/conditions/7/lastProbeTime", "/status/conditions/7/status"),
        ("/status/lastTransitionTime", "/status/state"),
        ("/status/ownerValues/0/owned/name", "/status/state"),
    ] {
        assert!(UPDATES.iter().any(|update| update.changes(noise) && !update.changes(meaning)), "{noise} is quiet");
    }
}
