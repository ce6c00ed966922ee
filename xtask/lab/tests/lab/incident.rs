use jiff::SignedDuration;
use lab::fleet::Detail;
use lab::simulation::{Change, Simulation};
use serde_json::{Value, json};

use crate::fleet::{condition, items, start};

/// The new and changed objects in the namespace of the incident.
fn upserts(changes: Vec<Change>) -> Vec<Value> {
    let objects = changes.into_iter().filter_map(|change| match change {
        Change::Upsert(object) => Some(object),
        Change::Delete(_) => None,
    });
    objects.filter(|object| object["metadata"]["namespace"] == "lisbon-1").collect()
}

fn find<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap()
}

#[test]
fn one_edit_leads_to_a_vm_that_fails_with_a_warning_and_stays_failed() {
    let mut simulation = Simulation::new(1, 2, Detail::Rich, start());
    let [before, edited, created, failed, expired] = simulation.plan_incident(start() + SignedDuration::from_hours(1));
    assert_eq!(upserts(simulation.follow_plans(before)), [] as [Value; 0]);

    let [deployment] = upserts(simulation.follow_plans(edited)).try_into().unwrap();
    assert_eq!(deployment["metadata"]["name"], "lisbon-1-cloud-md-0");
    assert_eq!([&deployment["spec"]["replicas"], &deployment["status"]["replicas"]], [5, 4]);
    let deployment = simulation.fleet().with_managed_fields(deployment);
    let entries = items(&deployment["metadata"]["managedFields"]);
    let owners: Vec<&Value> = entries.iter().filter(|it| it["fieldsV1"]["f:spec"]["f:replicas"].is_object()).collect();
    assert_eq!(owners.len(), 1);
    assert_eq!(json!([owners[0]["manager"], owners[0]["time"]]), json!(["kubectl-edit", edited]));

    assert_eq!(find(&upserts(simulation.follow_plans(created)), "MachineSet")["spec"]["replicas"], 5);

    let objects = upserts(simulation.follow_plans(failed));
    let (vm, event) = (find(&objects, "AzureMachine"), find(&objects, "Event"));
    assert_eq!(condition(vm, "VMRunning")["reason"], "Failed");
    assert_eq!([&event["type"], &event["reason"]], ["Warning", "ReconcileError"]);
    assert_eq!(event["involvedObject"]["uid"], vm["metadata"]["uid"]);

    assert!(simulation.follow_plans(expired).contains(&Change::Delete(event.clone())));
    for hour in 1..=50 {
        simulation.step(expired + SignedDuration::from_hours(hour));
    }
    assert!(simulation.fleet().objects().any(|object| object == *vm));
}
