//! Other real clients of `/k8s`. Each loses its connection, and must then get what it has missed.

use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use itertools::Itertools;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::{WatchStreamExt, watcher};
use lab::tools::{ToolSet, project_root};
use lab::{Database, Gateway, Process, Proxy, Scratch, Signal, eventually, output_of};
use serde_json::{Value, json};

use crate::stage::objects::object;
use crate::stage::{POSTGRES, import, reader};

struct Scene {
    database: Database,
    gateway: Gateway,
    link: Proxy,
}

impl Scene {
    fn start() -> Result<Self> {
        let database = POSTGRES.new_database()?;
        import(&database, "dump", &[object("Agent", "n/first", json!({}))], &[])?;
        let gateway = reader(&database, &[])?;
        Ok(Self { link: Proxy::start(gateway.address().port())?, database, gateway })
    }

    fn server(&self) -> String {
        format!("http://127.0.0.1:{}/k8s/dump", self.link.port())
    }

    fn add(&self, name: &str) -> Result<()> {
        import(&self.database, "dump", &[object("Agent", &format!("n/{name}"), json!({}))], &[]).map(drop)
    }

    /// `shows` waits until the client has shown these names.
    fn play(&self, shows: impl Fn(&str) -> Result<()>) -> Result<()> {
        shows("first")?;
        self.add("second")?;
        shows("first second")?;
        self.link.cut();
        self.add("third")?;
        self.link.restore();
        shows("first second third")
    }
}

#[test]
fn a_kube_watcher_resumes_without_listing_again() -> Result<()> {
    for config in [watcher::Config::default(), watcher::Config::default().streaming_lists()] {
        let (scene, runtime) = (Scene::start()?, tokio::runtime::Runtime::new()?);
        let (server, seen) = (scene.server().parse()?, Arc::new(Mutex::new(Vec::new())));
        let _in_runtime = runtime.enter();
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("agent-install.openshift.io", "v1beta1", "Agent"));
        let agents = Api::<DynamicObject>::all_with(kube::Config::new(server).try_into()?, &kind);
        let names = seen.clone();
        runtime.spawn(watcher(agents, config).default_backoff().applied_objects().for_each(move |agent| {
            names.lock().unwrap().extend(agent.ok().and_then(|agent| agent.metadata.name));
            async {}
        }));
        scene.play(|expected| {
            eventually(|| {
                let seen = seen.lock().unwrap().join(" ");
                ensure!(seen == expected, "the watcher saw {seen}");
                Ok(())
            })
        })?;
    }
    Ok(())
}

#[test]
fn pythons_client_reads_the_version_and_resumes() -> Result<()> {
    let (scene, folder) = (Scene::start()?, Scratch::new("python")?);
    let mut python = ToolSet::KubernetesClients.command("python")?;
    python.env_clear().arg(project_root().join("tests/clients/watch.py")).arg(scene.server());
    let python = Process::spawn(python, folder.join("log"), Signal::KILL)?;
    scene.play(|expected| {
        python.wait_until(|| {
            ensure!(python.log().lines().join(" ") == format!("1 {expected}"), "Python printed {}", python.log());
            Ok(())
        })
    })
}

#[test]
fn k9s_shows_a_kind_and_follows_it() -> Result<()> {
    let (scene, home) = (Scene::start()?, Scratch::new("k9s")?);
    let kubeconfig = json!({
        "current-context": "dump",
        "contexts": [{"name": "dump", "context": {"cluster": "dump"}}],
        "clusters": [{"name": "dump", "cluster": {"server": scene.server()}}],
    });
    let kubeconfig = home.write("kubeconfig", kubeconfig.to_string())?;
    home.write("config.yaml", "k9s: {skipLatestRevCheck: true, maxConnRetry: 100}")?;
    let tmux = || {
        let mut tmux = ToolSet::KubernetesClients.command("tmux")?;
        tmux.env("HOME", home.path()).env("KUBECONFIG", &kubeconfig).env("K9S_CONFIG_DIR", home.path());
        tmux.env("K9S_LOGS_DIR", home.path()).arg("-S").arg(home.join("socket"));
        anyhow::Ok(tmux)
    };
    let mut server = tmux()?;
    server.arg("-D");
    let server = Process::spawn(server, home.join("tmux.log"), Signal::TERM)?;
    let k9s = ["new-session", "-d", "-x", "200", "-y", "40", "k9s", "--splashless", "-A", "-c", "agents"];
    server.wait_until(|| output_of(tmux()?.arg("-N").args(k9s)).map(drop))?;
    scene.play(|expected| {
        server.wait_until(|| {
            let screen = output_of(tmux()?.args(["capture-pane", "-p"]))?;
            ensure!(expected.split(' ').all(|name| screen.contains(name)), "k9s shows\n{screen}");
            Ok(())
        })
    })
}

#[test]
fn a_version_that_cannot_be_resumed_is_an_error_event() -> Result<()> {
    let scene = Scene::start()?;
    let path = "/k8s/dump/apis/agent-install.openshift.io/v1beta1/agents?watch=true&resourceVersion=12345";
    let event: Value = scene.gateway.get(path)?.success()?.json()?;
    assert_eq!((&event["type"], &event["object"]["code"]), (&json!("ERROR"), &json!(410)));
    Ok(())
}
