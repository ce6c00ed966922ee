use anyhow::{Context, Result, ensure};
use lab::fleet::{Detail, Fleet, KINDS, Kind};
use lab::{Cluster, User, eventually, output_of};
use serde_json::{Value, json};

use crate::fleet::start;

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
