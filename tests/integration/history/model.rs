//! Random changes to real clusters, held against a model of what they should hold.

use std::collections::BTreeMap;
use std::thread;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use lab::{Cluster, Gateway, eventually};
use serde_json::{Value, json};

use super::series::{deployment, host};
use crate::stage::{HUB, POSTGRES, await_state, cluster, expect, items, mirror};
use crate::subscriptions::socket::Socket;

const STEPS: usize = 40;

/// A cluster's objects by name, as its API server returned them.
#[derive(Default)]
struct Model(BTreeMap<String, Value>);

impl Model {
    /// Creates, updates, rebinds, deletes or recreates one object.
    fn step(&mut self, cluster: &Cluster, random: &mut fastrand::Rng) -> Result<()> {
        let (name, value) = (format!("c{}", random.u8(..3)), format!("v{}", random.u32(..)));
        let wanted = if random.u8(..3) == 0 {
            deployment(&format!("model/{name}"), &value)
        } else {
            host(&format!("model/h{}", random.u8(..5)), (random.u8(..5) > 0).then_some(&name), &value)
        };
        let name = wanted["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        let choice = random.u8(..6);
        if choice < 2 && self.0.remove(&name).is_some() {
            cluster.delete(&wanted)?;
        }
        if choice > 0 {
            self.0.insert(name, cluster.apply(&wanted)?);
        }
        Ok(())
    }

    /// The answer to [`joined`].
    fn joined(&self) -> Value {
        let of_kind = |kind: &'static str| self.0.values().filter(move |object| object["kind"] == kind);
        let cluster_of = |agent: &Value| self.0.get(agent["spec"]["clusterDeploymentName"]["name"].as_str()?);
        let brief = |object: &Value| json!({"uid": object["metadata"]["uid"], "spec": object["spec"]});
        let agents = of_kind("Agent")
            .map(|agent| json!({"uid": agent["metadata"]["uid"], "cluster": cluster_of(agent).map(brief)}));
        let clusters = of_kind("ClusterDeployment").map(|cluster| {
            let members: Value =
                of_kind("Agent").filter(|agent| cluster_of(agent) == Some(cluster)).map(brief).collect();
            json!({"uid": cluster["metadata"]["uid"], "agents": {"nodes": members}})
        });
        let unbound: Value = of_kind("Agent").filter(|agent| cluster_of(agent).is_none()).map(brief).collect();
        json!({
            "agents": {"nodes": agents.collect::<Value>()},
            "clusterDeployments": {"nodes": clusters.collect::<Value>()},
            "unbound": {"nodes": unbound},
        })
    }
}

fn joined(source: &str, at: Option<Timestamp>) -> String {
    let scope = format!("source: \"{source}\", namespace: \"model\", asOf: {}", json!(at));
    let (uid, spec) = (r#"uid: raw(path: "metadata.uid")"#, r#"spec: raw(path: "spec")"#);
    format!(
        "{{ agents({scope}) {{ nodes {{ {uid} cluster {{ {uid} {spec} }} }} }}
            clusterDeployments({scope}) {{ nodes {{ {uid} agents {{ nodes {{ {uid} {spec} }} }} }} }}
            unbound: agents({scope}, where: {{cluster: {{_exists: false}}}}) {{ nodes {{ {uid} {spec} }} }} }}"
    )
}

/// Changes a cluster, and notes the joined answer after each step.
fn play(cluster: &Cluster, gateway: &Gateway, seed: u64) -> Result<Vec<(Timestamp, Value)>> {
    let (mut model, mut random) = (Model::default(), fastrand::Rng::with_seed(seed));
    let step = |_| {
        model.step(cluster, &mut random)?;
        expect(gateway, &joined(cluster.name(), None), model.joined())?;
        Ok((Timestamp::now(), model.joined()))
    };
    (0..STEPS).map(step).collect()
}

const OBJECT: &str = r#"id source spec: raw(path: "spec")"#;

/// The hosts of all sources by id, and the cursor that goes with them.
fn list(gateway: &Gateway) -> Result<(BTreeMap<String, Value>, Value)> {
    let query = format!("{{ agents(namespace: \"model\") {{ changeCursor nodes {{ {OBJECT} }} }} }}");
    let page = gateway.query(&query, json!({}))?["agents"].take();
    Ok((
        items(&page["nodes"]).iter().map(|node| (node["id"].to_string(), node.clone())).collect(),
        page["changeCursor"].clone(),
    ))
}

#[test]
fn every_past_answer_comes_back_and_every_list_can_be_followed() -> Result<()> {
    let (edge, database) = (cluster("edge", &["Agent", "ClusterDeployment"])?, POSTGRES.new_database()?);
    let gateway = &mirror(&HUB, &database, &["--kubeconfig", &edge.kubeconfig().to_string_lossy()])?;
    eventually(|| {
        ensure!(items(&gateway.query("{ sources { name } }", json!({}))?["sources"]).len() == 2, "a source is missing");
        Ok(())
    })?;
    ["Agent", "ClusterDeployment"].iter().try_for_each(|kind| await_state(gateway, kind, "LIVE"))?;

    // Lists are taken, and subscriptions opened, while both sources write.
    let follow = || {
        let (state, cursor) = list(gateway)?;
        let field = format!("agentChanges(namespace: \"model\", after: {cursor}) {{ type object {{ {OBJECT} }} }}");
        anyhow::Ok((state, Socket::subscribed(gateway, &field)?))
    };
    let (notes, followers) = thread::scope(|scope| {
        let players = [(&*HUB, 1), (&edge, 2)].map(|(cluster, seed)| scope.spawn(move || play(cluster, gateway, seed)));
        let mut followers = vec![follow()?];
        while followers.len() < 20 && !players.iter().all(|player| player.is_finished()) {
            thread::sleep(std::time::Duration::from_millis(150));
            followers.push(follow()?);
        }
        anyhow::Ok((players.map(|player| player.join().expect("the player does not panic")), followers))
    })?;

    for (source, notes) in ["hub", "edge"].into_iter().zip(notes) {
        for (step, (at, answer)) in notes?.into_iter().enumerate() {
            assert_eq!(gateway.query(&joined(source, Some(at)), json!({}))?, answer, "step {step} of {source}");
        }
    }

    let (last, _) = list(gateway)?;
    HUB.create(&host("model/end", None, "end"))?;
    for (mut state, mut socket) in followers {
        loop {
            let change = socket.next()?;
            let (id, object) = (change["object"]["id"].to_string(), change["object"].clone());
            if object["spec"]["role"] == "end" {
                break;
            }
            let earlier =
                if change["type"] == "DELETED" { state.remove(&id) } else { state.insert(id, object.clone()) };
            assert_eq!(earlier.is_none(), change["type"] == "ADDED", "{change} is lost or repeated");
            assert!(change["type"] != "MODIFIED" || earlier != Some(object), "{change} is repeated");
        }
        assert_eq!(state, last);
    }
    Ok(())
}
