//! No kubelet runs here, so the test plays its part: it mounts the pod's volumes and runs its container's arguments.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use lab::tools::ToolSet;
use lab::{Client, Gateway, Scratch, User, eventually, free_port, output_of};
use serde_json::{Value, json};

use super::helm::{install, installed, kubectl, render};
use crate::stage::objects::object;
use crate::stage::{BINARY, HUB, POSTGRES, await_state, expect, items};

/// Fills the config and TLS volumes, and returns the certificate.
fn mount(namespace: &str, volumes: &Scratch) -> Result<Vec<u8>> {
    for volume in ["config", "tls"] {
        fs::create_dir(volumes.join(volume))?;
    }
    let config = installed(namespace, "configmap")?;
    volumes.write("config/fleetgraph.yaml", config["data"]["fleetgraph.yaml"].as_str().context("no config file")?)?;
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=fleetgraph \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    output_of(ToolSet::Servers.command("openssl")?.current_dir(volumes.join("tls")).args(request.split_whitespace()))?;
    Ok(fs::read(volumes.join("tls/tls.crt"))?)
}

#[test]
fn the_gateway_works_with_the_charts_account_and_arguments() -> Result<()> {
    let values = json!({
        "tls": {"secretName": "tls"},
        "extraKinds": ["deployments.apps"],
        "config": {
            "kinds": [{"resource": "nodes"}, {"resource": "Agent", "indexed": ["spec.machineConfigPool"]}],
            "limits": {"replyBytes": 268_435_456},
        },
    });
    let token = install("chart", values)?;
    let (database, volumes) = (POSTGRES.new_database()?, Scratch::new("volumes")?);
    let certificate = mount("chart", &volumes)?;
    let container = installed("chart", "deployment")?["spec"]["template"]["spec"]["containers"][0].take();
    let account = format!("--kubeconfig=local={}", HUB.kubeconfig_for(&token, HUB.port())?.display());
    let arguments = items(&container["args"]).iter().filter_map(Value::as_str);
    let arguments = arguments.filter(|argument| *argument != "serve" && !argument.starts_with("--listen"));
    let mounted = volumes.path().to_string_lossy();
    let arguments =
        arguments.map(|argument| argument.replace("--in-cluster=local", &account).replace("/etc/fleetgraph", &mounted));
    let arguments = arguments.collect_vec();
    let command = || {
        let mut command = BINARY.command();
        command.env(container["env"][0]["name"].as_str().unwrap(), database.url());
        command
    };

    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?));
    let gateway = Gateway::spawn(command(), address, &arguments)?;
    let client = Client::trusting(&format!("https://{address}"), &certificate)?;
    for probe in ["startupProbe", "livenessProbe", "readinessProbe"].map(|probe| &container[probe]["httpGet"]) {
        assert_eq!(probe["scheme"], "HTTPS");
        gateway.process().wait_until(|| client.get(probe["path"].as_str().unwrap())?.success().map(drop))?;
    }
    let (admin, crds) = (client.with_token(&User::Admin.token()), BINARY.crds()?);
    let builtin = crds.iter().filter_map(|crd| crd["spec"]["names"]["kind"].as_str());
    for kind in builtin.chain(["AppsDeployment", "CoreNode"]) {
        await_state(&admin, kind, "LIVE")?;
    }

    assert_eq!(client.with_token("made-up").get("/api/v1/agents")?.status, 401);
    for address in ["chart/seen", "chart-other/hidden"] {
        HUB.create(&object("Agent", address, json!({})))?;
    }
    expect(&admin, r#"{ agents(namespace: "chart-other") { totalCount } }"#, json!({"agents": {"totalCount": 1}}))?;
    for command in [
        "create serviceaccount reader",
        "create role reader --verb=list --resource=agents.agent-install.openshift.io",
        "create rolebinding reader --role=reader --serviceaccount=chart:reader",
    ] {
        kubectl("chart", &command.split(' ').collect_vec())?;
    }
    let reader = client.with_token(kubectl("chart", &["create", "token", "reader"])?.trim());
    let seen = json!({"agents": {"nodes": [{"metadata": {"name": "seen"}}]}});
    expect(&reader, "{ agents { nodes { metadata { name } } } }", seen)?;

    let findings = output_of(command().arg("doctor").args(&arguments))?;
    assert!(!findings.contains("grant"), "{findings}");
    assert!(!gateway.log().contains("forbidden"), "{}", gateway.log());
    Ok(())
}

#[test]
fn without_auth_the_account_can_read_the_mirrored_kinds_and_little_else() -> Result<()> {
    let values = json!({
        "auth": "none",
        "database": {"readUrlKey": "read-url", "caKey": "ca.crt"},
        "remoteSources": {"secretName": "sources", "names": ["east"]},
    });
    install("chart-open", values)?;
    let may = |request: &str| {
        let mut kubectl = HUB.kubectl()?;
        kubectl.args(["auth", "can-i", "--all-namespaces", "--as=system:serviceaccount:chart-open:fleetgraph"]);
        anyhow::Ok(kubectl.args(request.split(' ')).output()?.status.success())
    };
    eventually(|| {
        ensure!(may("watch agents.agent-install.openshift.io")? && may("get namespaces/kube-system")?);
        Ok(())
    })?;
    for request in [
        "get secrets",
        "update agents.agent-install.openshift.io",
        "list customresourcedefinitions",
        "list namespaces",
        "list rolebindings",
        "create tokenreviews",
        "create subjectaccessreviews",
    ] {
        assert!(!may(request)?, "it may {request}");
    }
    assert_eq!(installed("chart-open", "poddisruptionbudget")?["spec"]["maxUnavailable"], 1);
    let pod = installed("chart-open", "deployment")?["spec"]["template"]["spec"].take();
    assert_eq!(pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"], true);
    Ok(())
}

#[test]
fn unsafe_or_incomplete_values_are_refused_with_the_remedy() {
    for (values, remedy) in [
        (json!({}), "tls.secretName"),
        (json!({"auth": "none", "database": {"secretName": ""}}), "database.secretName"),
        (json!({"auth": "none", "extraKinds": ["secrets"]}), "never mirrored"),
        (json!({"auth": "none", "config": {"kinds": [{"resource": "dep*.apps"}]}}), "PLURAL.GROUP"),
        (json!({"auth": "none", "config": {"databaseUrl": "postgres://a:b@c/d"}}), "belongs in the Secret"),
        (json!({"auth": "none", "replicaCount": 3}), "replicaCount"),
    ] {
        let refusal = format!("{:#}", render("chart", values).unwrap_err());
        assert!(refusal.contains(remedy), "{refusal}");
    }
}
