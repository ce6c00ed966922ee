//! A kind that belongs to one test, so that tests can share a cluster and still empty or redefine their kinds.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use lab::{Client, Cluster, eventually};
use serde_json::{Value, json};

use crate::stage::items;

pub const NAMESPACE: &str = "shop";

/// The kind as a gateway shows it. Each object has a `spec.size`.
#[derive(Clone)]
pub struct Kind {
    pub name: &'static str,
    pub group: String,
}

/// The kind's objects in one cluster.
pub struct Things<'a> {
    pub cluster: &'a Cluster,
    pub kind: Kind,
}

impl Kind {
    pub fn new(name: &'static str) -> Self {
        static GROUPS: AtomicUsize = AtomicUsize::new(0);
        Self { name, group: format!("shop.test{}.example.com", GROUPS.fetch_add(1, Ordering::Relaxed)) }
    }

    /// A kind that is not built in is known by the first word of its group too.
    fn type_name(&self) -> String {
        format!("Shop{}", self.name)
    }

    pub fn plural(&self) -> String {
        format!("{}s", self.name.to_lowercase())
    }

    pub fn resource(&self) -> String {
        format!("{}.{}", self.plural(), self.group)
    }

    pub fn crd(&self) -> Value {
        let fields = json!({"size": {"type": "integer"}, "extra": {"x-kubernetes-preserve-unknown-fields": true}});
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": self.resource()},
            "spec": {
                "group": self.group,
                "scope": "Namespaced",
                "names": {"kind": self.name, "plural": self.plural()},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
            },
        })
    }

    pub fn object(&self, name: &str, size: u32) -> Value {
        let (version, metadata) = (format!("{}/v1", self.group), json!({"namespace": NAMESPACE, "name": name}));
        json!({"apiVersion": version, "kind": self.name, "metadata": metadata, "spec": {"size": size}})
    }

    /// The object as a server would store it.
    pub fn stored(&self, name: &str, size: u32) -> Value {
        let mut object = self.object(name, size);
        object["metadata"]["uid"] = format!("uid-of-{name}").into();
        object["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z".into();
        object
    }

    pub fn install_in<'a>(&self, cluster: &'a Cluster) -> Result<Things<'a>> {
        cluster.install_crds(&[self.crd()])?;
        Ok(Things { cluster, kind: self.clone() })
    }

    pub fn list(&self, gateway: &Client, parameters: &[(&str, &str)]) -> Result<Value> {
        gateway.get_with(&format!("/api/v1/{}", self.plural()), parameters)?.success()?.json()
    }

    /// Waits until the objects are these, each as `NAME=SIZE`.
    pub fn expect(&self, gateway: &Client, expected: &[&str]) -> Result<()> {
        eventually(|| {
            let found = items(&self.list(gateway, &[])?["items"]).iter().map(summary).collect_vec();
            ensure!(found == expected, "the objects are {found:?}, not {expected:?}");
            Ok(())
        })
    }

    pub fn changes(&self, gateway: &Client, parameters: &[(&str, &str)]) -> Result<Value> {
        gateway.get_with("/api/v1/changes", &[&[("kinds", &*self.type_name())], parameters].concat())?.success()?.json()
    }

    /// Waits until the whole history is this, each change as [`describe`] has it.
    pub fn expect_history(&self, gateway: &Client, expected: &[&str]) -> Result<()> {
        eventually(|| {
            let found = items(&self.changes(gateway, &[])?["items"]).iter().map(describe).collect_vec();
            ensure!(found == expected, "the history is {found:?}, not {expected:?}");
            Ok(())
        })
    }

    /// A stream of every change from now on, each as [`describe`] has it.
    pub fn subscribe(&self, gateway: &Client) -> Result<impl FnMut() -> Result<String> + use<>> {
        let mut lines = gateway.lines(&format!("/api/v1/changes?watch=true&kinds={}", self.type_name()))?;
        Ok(move || {
            let line = lines.find(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
            Ok(describe(&serde_json::from_str(&line.context("the stream has ended")??)?))
        })
    }

    /// Its entry in `sources`.
    pub fn status(&self, gateway: &Client, source: &str) -> Result<Value> {
        let sources = gateway.get("/api/v1/sources")?.success()?.json()?;
        let kinds =
            items(&sources["items"]).iter().filter(|it| it["name"] == source).flat_map(|it| items(&it["kinds"]));
        let status =
            kinds.into_iter().find(|status| status["kind"] == self.type_name() || status["kind"] == self.resource());
        status.cloned().with_context(|| format!("{sources} lacks {}", self.name))
    }

    pub fn await_state(&self, gateway: &Client, source: &str, state: &str) -> Result<Value> {
        self.await_error(gateway, source, state, "")
    }

    /// Waits for a state, and for an error that has `cause` in it.
    pub fn await_error(&self, gateway: &Client, source: &str, state: &str, cause: &str) -> Result<Value> {
        eventually(|| {
            let status = self.status(gateway, source)?;
            let explained = status["error"].as_str().unwrap_or_default().contains(cause);
            ensure!(status["state"] == state && explained, "{status} is not {state} with `{cause}`");
            Ok(status)
        })
    }

    /// The `Warning` headers of a list.
    pub fn warnings(&self, gateway: &Client, parameters: &[(&str, &str)]) -> Result<String> {
        let reply = gateway.get_with(&format!("/api/v1/{}", self.plural()), parameters)?.success()?;
        Ok(reply.headers.get_all("warning").iter().filter_map(|value| value.to_str().ok()).join("\n"))
    }
}

impl Things<'_> {
    pub fn put(&self, name: &str, size: u32) -> Result<()> {
        self.cluster.apply(&self.object(name, size)).map(drop)
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        self.cluster.delete(&self.object(name, 0))
    }
}

impl std::ops::Deref for Things<'_> {
    type Target = Kind;

    fn deref(&self) -> &Kind {
        &self.kind
    }
}

fn summary(object: &Value) -> String {
    format!("{}={}", object["metadata"]["name"].as_str().unwrap_or_default(), object["spec"]["size"])
}

/// As `MODIFIED a=2`, with ` (listed)` after a change that no watch saw.
pub fn describe(change: &Value) -> String {
    let listed = if change["afterGap"] == true { " (listed)" } else { "" };
    format!("{} {}{listed}", change["type"].as_str().unwrap_or_default(), summary(&change["object"]))
}
