//! Renders the chart, and installs it in the shared API server.

use anyhow::{Context, Result};
use lab::tools::{ToolSet, project_root};
use lab::{Scratch, output_of};
use serde_json::{Value, json};

use crate::stage::HUB;

pub fn render(namespace: &str, values: Value) -> Result<String> {
    let folder = Scratch::new("chart")?;
    let required = json!({"image": {"repository": "fleetgraph"}, "database": {"secretName": "database"}});
    let mut helm = ToolSet::Helm.command("helm")?;
    helm.args(["template", "fleetgraph", "--namespace", namespace]).arg(project_root().join("deploy/helm/fleetgraph"));
    for (name, values) in [("required.json", required), ("values.json", values)] {
        helm.arg("--values").arg(folder.write(name, values.to_string())?);
    }
    output_of(helm.env("KUBECONFIG", "/dev/null"))
}

/// The chart's object of this kind, with no API server involved.
pub fn rendered(kind: &str, values: Value) -> Result<Value> {
    let (manifests, line) = (render("chart", values)?, format!("\nkind: {kind}\n"));
    let manifest = manifests.split("\n---\n").find(|manifest| manifest.contains(&line));
    Ok(serde_saphyr::from_str(manifest.with_context(|| format!("the chart has no {kind}"))?)?)
}

pub fn kubectl(namespace: &str, arguments: &[&str]) -> Result<String> {
    output_of(HUB.kubectl()?.args(["--namespace", namespace]).args(arguments))
}

/// Installs the chart where the API server objects to any pod that is not `restricted`. Returns the account's token.
pub fn install(namespace: &str, values: Value) -> Result<String> {
    let folder = Scratch::new("release")?;
    let manifests = folder.write("release.yaml", render(namespace, values)?)?;
    HUB.create_namespace(namespace)?;
    kubectl(namespace, &["label", "namespace", namespace, "pod-security.kubernetes.io/warn=restricted"])?;
    kubectl(namespace, &["apply", "--warnings-as-errors", "--filename", &manifests.to_string_lossy()])?;
    Ok(kubectl(namespace, &["create", "token", "fleetgraph"])?.trim().into())
}

pub fn installed(namespace: &str, kind: &str) -> Result<Value> {
    Ok(serde_json::from_str(&kubectl(namespace, &["get", kind, "fleetgraph", "--output", "json"])?)?)
}
