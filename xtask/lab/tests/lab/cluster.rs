use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use lab::fleet::{Detail, Fleet, KINDS, Kind, Managers};
use lab::simulation::{Change, Simulation};
use lab::{Cluster, User, eventually, output_of};
use serde_json::{Value, json};

use crate::fleet::{items, start};

fn crd(kind: &Kind) -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{}", kind.plural, kind.group)},
        "spec": {
            "group": kind.group,
            "scope": if kind.name == "ManagedCluster" { "Cluster" } else { "Namespaced" },
            "names": {"kind": kind.name, "plural": kind.plural},
            "versions": [{
                "name": kind.version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    })
}

/// One story, since a cluster takes seconds to start.
#[test]
fn a_cluster_keeps_objects_guards_them_forgets_and_goes_back() -> Result<()> {
    let cluster = Cluster::start("hub")?;
    cluster.install_crds(&KINDS.iter().filter(|kind| kind.name.ends_with("Machine")).map(crd).collect::<Vec<_>>())?;
    let fleet = Fleet::new(1, 2, Detail::Lean, start());
    let objects: Vec<Value> =
        fleet.objects().filter(|it| it["kind"] == "Machine" || it["kind"] == "AzureMachine").collect();
    let (first_site, second_site) = objects.split_at(10);

    let (machine, vm) = (cluster.create(&first_site[0])?, cluster.create(&first_site[1])?);
    assert_eq!(vm["status"], first_site[1]["status"]);
    assert_eq!(vm["metadata"]["ownerReferences"][0]["uid"], machine["metadata"]["uid"]);
    assert_eq!(cluster.set_status(&vm, json!({"ready": false}))?["status"]["ready"], false);
    assert_eq!(cluster.patch(&vm, json!({"spec": {"vmSize": "small"}}))?["spec"]["vmSize"], "small");
    let applied = cluster.apply(&first_site[1])?;
    assert_eq!((&applied["spec"], &applied["status"]), (&vm["spec"], &vm["status"]));

    cluster.prefill(second_site.iter().cloned())?;
    let mut prefilled = cluster.get(&second_site[0])?;
    prefilled["metadata"].as_object_mut().context("no metadata")?.remove("resourceVersion");
    assert_eq!(prefilled, second_site[0]);
    assert_eq!(output_of(cluster.kubectl()?.args(["get", "machines", "-A", "-o", "name"]))?.lines().count(), 6);
    assert_eq!(cluster.as_user(User::Alice).get(&cluster.path(&vm)?)?.status, 403);

    let snapshot = cluster.snapshot_etcd()?;
    cluster.delete(&vm)?;
    let machines = cluster.collection_path(&machine)?;
    let version = cluster.request("GET", &machines, None)?["metadata"]["resourceVersion"].take();
    cluster.expire_resource_versions()?;
    let watch =
        format!("{machines}?watch=true&timeoutSeconds=1&resourceVersion={}", version.as_str().unwrap_or_default());
    eventually(|| {
        let reply = cluster.as_user(User::Mirror).get(&watch)?;
        ensure!(reply.json()?["object"]["code"] == 410, "the watch gave {}", reply.body);
        Ok(())
    })?;

    assert!(cluster.get(&vm).is_err());
    cluster.restore_etcd(&snapshot)?;
    assert_eq!(cluster.get(&vm)?, applied);
    cluster.remove_crd("machines.cluster.x-k8s.io")?;
    assert!(cluster.get(&machine).is_err());
    Ok(())
}

#[test]
fn a_cluster_takes_a_rich_fleets_changes_with_their_managers_and_events() -> Result<()> {
    let cluster = Cluster::start("hub")?;
    cluster.install_crds(&KINDS.iter().filter(|kind| !kind.group.is_empty()).map(crd).collect::<Vec<_>>())?;
    let mut simulation = Simulation::new(1, 3, Detail::Rich, start());
    let [_, _, created, failed, expired] = simulation.plan_incident(start() + SignedDuration::from_hours(1));
    simulation.follow_plans(created);
    let fleet = simulation.fleet();
    cluster.prefill(fleet.objects().map(|object| fleet.with_managed_fields(object)))?;
    for event in fleet.objects().filter(|object| object["kind"] == "Event") {
        let mut stored = cluster.get(&event)?;
        let metadata = stored["metadata"].as_object_mut().context("no metadata")?;
        metadata.retain(|key, _| key != "resourceVersion" && key != "managedFields");
        assert_eq!(stored, event);
    }

    let mut changes = simulation.follow_plans(failed);
    changes.extend(simulation.step_with_rollout(expired));
    changes.extend(simulation.step(expired + SignedDuration::from_mins(50)));
    for change in changes {
        match change {
            Change::Delete(object) => cluster.delete(&object)?,
            Change::Upsert(object) => {
                let managers = Managers::of(&object);
                let stored = cluster.apply_as(&object, Some(managers))?;
                let entries = items(&stored["metadata"]["managedFields"]);
                let newest = entries.iter().max_by_key(|entry| entry["time"].as_str()).context("no managers")?;
                assert!(newest["manager"] == managers.spec || newest["manager"] == managers.status, "{newest}");
                if object["kind"] == "Event" {
                    let about = &stored["involvedObject"];
                    let involved = json!({"apiVersion": about["apiVersion"], "kind": about["kind"], "metadata": about});
                    assert_eq!(cluster.get(&involved)?["metadata"]["uid"], about["uid"]);
                }
            }
        }
    }
    Ok(())
}
