//! The real kubectl, aimed at `/k8s`.

mod clients;

use std::process::Command;

use anyhow::{Result, ensure};
use itertools::Itertools;
use lab::tools::ToolSet;
use lab::{Client, Process, Scratch, Signal, output_of};
use serde_json::{Value, json};

use crate::history::live::{MIRROR, await_mirrored};
use crate::history::series::{ARCHIVE, deployment, host, minute, pick, record, with};
use crate::stage::objects::object;
use crate::stage::{HUB, POSTGRES, import, reader};

struct Kubectl {
    server: String,
    home: Scratch,
}

impl Kubectl {
    fn new(gateway: &Client, path: &str) -> Result<Self> {
        Ok(Self { server: format!("{}/k8s/{path}", gateway.url()), home: Scratch::new("kubectl")? })
    }

    fn command(&self, arguments: &str) -> Result<Command> {
        let mut command = Command::new(ToolSet::Servers.program("kubectl")?);
        command.env_clear().env("HOME", self.home.path()).args(["--server", &self.server]).args(arguments.split(' '));
        Ok(command)
    }

    fn run(&self, arguments: &str) -> Result<String> {
        output_of(&mut self.command(arguments)?)
    }

    fn refusal(&self, arguments: &str) -> String {
        format!("{:#}", self.run(arguments).expect_err(arguments))
    }
}

#[test]
fn it_prints_what_the_api_server_would() -> Result<()> {
    let mirror = Kubectl::new(&MIRROR, "hub")?;
    let progress =
        json!({"role": "master", "progress": {"currentStage": "Rebooting"}, "inventory": {"hostname": "one"}});
    let objects = [
        with(host("kubectl/a", Some("edge"), "z"), "status", progress),
        host("kubectl/b", None, "y"),
        with(host("kubectl/c", None, "x"), "spec.approved", false),
        host("kubectl-too/a", None, "w"),
        deployment("kubectl/edge", "example"),
        object("ManagedCluster", "kubectl", json!({"spec": {"hubAcceptsClient": true}})),
    ];
    // Written straight to etcd, they can be so old that their age reads the same in both outputs.
    let objects = objects.map(|object| {
        let uid = lab::fleet::uid_of(&object.to_string());
        let object = with(with(object, "metadata.uid", uid), "metadata.labels.test", "kubectl");
        with(object, "metadata.creationTimestamp", "2001-01-01T00:00:00Z")
    });
    HUB.prefill(objects.clone())?;
    objects.iter().try_for_each(|object| await_mirrored(&MIRROR, "hub", &HUB.get(object)?))?;

    for arguments in [
        "get agents -n kubectl",
        "get agents -n kubectl -o wide --show-labels",
        "get agents -n kubectl -o yaml",
        "get agent a -n kubectl -o json",
        "get agents -n kubectl --chunk-size 1",
        "get agents -n kubectl --sort-by .spec.role",
        "get agents -n kubectl --field-selector metadata.name!=b -o name",
        "get agents -A -l test=kubectl --chunk-size 3 --sort-by .spec.role",
        "get cd,agents -n kubectl",
        "get managedcluster kubectl",
        "api-resources --api-group hive.openshift.io",
    ] {
        assert_eq!(mirror.run(arguments)?, output_of(HUB.kubectl()?.args(arguments.split(' ')))?, "{arguments}");
    }
    assert_eq!(
        mirror.run("get agents -n kubectl --field-selector spec.role=y -o name")?,
        "agent.agent-install.openshift.io/b\n"
    );

    assert!(mirror.run("explain agents.spec")?.contains("clusterDeploymentName"));
    assert_eq!(mirror.run("auth can-i watch agents")?, "yes\n");
    assert!(mirror.run("auth can-i delete agents").is_err());

    for (arguments, cause) in [
        ("get agent nobody -n kubectl", "(NotFound): agents.agent-install.openshift.io \"nobody\" not found"),
        ("get pods", "doesn't have a resource type"),
        ("get agents --field-selector spec.rol=x", "role"),
        ("delete agent a -n kubectl", "read-only"),
    ] {
        let refusal = mirror.refusal(arguments);
        assert!(refusal.contains(cause), "{refusal}");
    }
    Ok(())
}

#[test]
fn it_watches() -> Result<()> {
    let kubectl = Kubectl::new(&MIRROR, "hub")?;
    await_mirrored(&MIRROR, "hub", &HUB.create(&host("watched/a", None, "worker"))?)?;
    let watch = |target: &str, log: &str| {
        let columns = "custom-columns=TYPE:.type,NAME:.object.metadata.name,ROLE:.object.spec.role";
        let command =
            kubectl.command(&format!("get {target} -n watched -w --output-watch-events --no-headers -o {columns}"))?;
        Process::spawn(command, kubectl.home.join(log), Signal::KILL)
    };
    let shows = |watcher: &Process, expected: &str| {
        watcher.wait_until(|| {
            ensure!(watcher.log().split_whitespace().join(" ") == expected, "kubectl printed {}", watcher.log());
            Ok(())
        })
    };
    let (all, one) = (watch("agents", "all.log")?, watch("agent a", "one.log")?);
    shows(&all, "ADDED a worker")?;
    shows(&one, "ADDED a worker")?;
    HUB.create(&host("watched/b", None, "worker"))?;
    HUB.delete(&host("watched/b", None, ""))?;
    shows(&all, "ADDED a worker ADDED b worker DELETED b worker")?;
    HUB.apply(&host("watched/a", None, "master"))?;
    shows(&all, "ADDED a worker ADDED b worker DELETED b worker MODIFIED a master")?;
    shows(&one, "ADDED a worker MODIFIED a master")
}

#[test]
fn it_reads_the_past_of_an_import() -> Result<()> {
    let edge = with(deployment("n/edge", "a"), "metadata.creationTimestamp", minute(0));
    let machine = object("Machine", "n/node", json!({}));
    let older = with(machine.clone(), "apiVersion", "cluster.x-k8s.io/v1beta1");
    let first = vec![host("n/a", None, "worker"), host("n/b", None, "worker"), edge, older];
    record("gathered", &[(0, first), (30, vec![host("n/a", None, "master"), machine])])?;
    let at = |time: &str| Kubectl::new(&ARCHIVE, &format!("gathered/at/{time}"));
    for (time, expected) in [
        (minute(-1), json!([])),
        (minute(15), json!([["a", "worker"], ["b", "worker"]])),
        ("-1h".into(), json!([["a", "master"]])),
    ] {
        let list: Value = serde_json::from_str(&at(&time)?.run("get agents -A -o json --chunk-size 1")?)?;
        assert_eq!(pick(&list["items"], "metadata.name spec.role"), expected, "{time}");
    }
    let then = at(&minute(15))?;
    assert!(then.run("get cd -n n")?.contains("15m"), "ages count up to the time that is asked for");
    assert_eq!(
        then.run("get machines -A -o name")?,
        "machine.cluster.x-k8s.io/node\n",
        "from before the CRD's upgrade"
    );
    assert!(then.refusal("get agents -n n -w").contains("cannot be watched"));
    assert!(then.refusal("get agents -n n --as bob").contains("impersonates nobody"));
    assert!(at(&minute(-1))?.refusal("get agent a -n n").contains("was not observed"));
    for (path, cause) in [("gathered/at/yesterday", "is not a time"), ("gatherd", "gathered")] {
        let reply = ARCHIVE.get(&format!("/k8s/{path}/apis"))?;
        assert!(reply.json()?["kind"] == "Status" && reply.body.contains(cause), "{reply:?}");
        let refusal = Kubectl::new(&ARCHIVE, path)?.refusal("get agents");
        assert!(refusal.contains("Warning") && refusal.contains(cause), "{refusal}");
    }
    Ok(())
}

#[test]
fn field_selectors_that_are_no_paths_mean_what_they_mean_to_the_api_server() -> Result<()> {
    let core = |kind: &str, address: &str, body: Value| object(kind, address, with(body, "apiVersion", "v1"));
    let objects = [
        core("Event", "n/old", json!({"source": {"component": "kubelet"}})),
        core("Event", "n/new", json!({"reportingComponent": "kubelet"})),
        core("Event", "n/other", json!({"source": {"component": "scheduler"}, "reportingComponent": "kubelet"})),
        core("Node", "open", json!({})),
        core("Node", "cordoned", json!({"spec": {"unschedulable": true}})),
    ];
    let database = POSTGRES.new_database()?;
    import(&database, "dump", &objects, &["--kind", "events,nodes"])?;
    let gateway = reader(&database, &[])?;
    let kubectl = Kubectl::new(&gateway, "dump")?;
    for (arguments, expected) in [
        ("ev --field-selector source=kubelet", "event/new\nevent/old\n"),
        ("ev --field-selector source!=kubelet", "event/other\n"),
        ("no --field-selector spec.unschedulable=false", "node/open\n"),
    ] {
        assert_eq!(kubectl.run(&format!("get {arguments} -A -o name"))?, expected);
    }
    Ok(())
}
