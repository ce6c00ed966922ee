//! The chart's ways in from outside the cluster: an Ingress, a Route, and the sign-on proxy behind either.
//!
//! `access::sign_on` runs that proxy.

use anyhow::Result;
use serde_json::{Value, json};

use super::helm::{install, installed, render, rendered};
use crate::stage::items;

const HOST: &str = "fleet.example.com";

/// Safe values with an Ingress and the proxy, and then these changes, each at a path such as `tls.secretName`.
fn values(changes: &[(&str, Value)]) -> Value {
    let mut values = json!({
        "tls": {"secretName": "tls"},
        "ingress": {"enabled": true, "host": HOST, "tls": {"secretName": "public"}},
        "signOn": {"enabled": true, "issuerUrl": "https://login.example.com", "secretName": "sign-on"},
    });
    for (path, value) in changes {
        let mut place = &mut values;
        for key in path.split('.') {
            place = &mut place[key];
        }
        *place = value.clone();
    }
    values
}

/// The name of the container that a port of the Service leads to.
fn container_behind(port_name: &Value, service: &Value, deployment: &Value) -> Option<Value> {
    let port = items(&service["spec"]["ports"]).iter().find(|port| port["name"] == *port_name)?;
    let containers = items(&deployment["spec"]["template"]["spec"]["containers"]);
    let container = containers.iter().find(|container| container["ports"][0]["name"] == port["targetPort"])?;
    Some(container["name"].clone())
}

#[test]
fn by_default_there_is_no_way_in_and_no_proxy() -> Result<()> {
    let manifests = render("chart", json!({"tls": {"secretName": "tls"}}))?;
    for text in ["kind: Ingress", "kind: Route", "sign-on"] {
        assert!(!manifests.contains(text), "{text}");
    }
    Ok(())
}

#[test]
fn the_ingress_leads_to_the_proxy_if_there_is_one() -> Result<()> {
    for (namespace, has_proxy, container) in
        [("chart-sign-on", true, "sign-on"), ("chart-ingress", false, "fleetgraph")]
    {
        install(namespace, values(&[("signOn.enabled", json!(has_proxy)), ("signOn.caKey", json!("ca.crt"))]))?;
        let ingress = installed(namespace, "ingress")?["spec"].take();
        assert_eq!(ingress["tls"], json!([{"hosts": [HOST], "secretName": "public"}]));
        assert_eq!(ingress["rules"][0]["host"], HOST);
        let port = &ingress["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"]["name"];
        let (service, deployment) = (installed(namespace, "service")?, installed(namespace, "deployment")?);
        assert_eq!(container_behind(port, &service, &deployment), Some(json!(container)));
    }
    Ok(())
}

#[test]
fn the_route_is_encrypted_as_far_as_the_pods_are() -> Result<()> {
    for (tls, termination, listener) in [
        (json!({"secretName": "tls"}), "reencrypt", "--https-address=0.0.0.0:4180"),
        (json!({"terminatedElsewhere": true}), "edge", "--http-address=0.0.0.0:4180"),
    ] {
        let route = json!({"enabled": true, "host": HOST});
        let values = values(&[("tls", tls), ("ingress.enabled", json!(false)), ("route", route)]);
        let route = rendered("Route", values.clone())?["spec"].take();
        assert_eq!(route["tls"], json!({"termination": termination, "insecureEdgeTerminationPolicy": "Redirect"}));
        let (service, deployment) = (rendered("Service", values.clone())?, rendered("Deployment", values)?);
        assert_eq!(container_behind(&route["port"]["targetPort"], &service, &deployment), Some(json!("sign-on")));
        let arguments = items(&deployment["spec"]["template"]["spec"]["containers"][1]["args"]);
        for argument in [listener.to_string(), format!("--redirect-url=https://{HOST}/oauth2/callback")] {
            assert!(arguments.contains(&json!(argument)), "{argument} is not in {arguments:?}");
        }
    }
    Ok(())
}

#[test]
fn an_unsafe_or_incomplete_way_in_is_refused_with_the_remedy() {
    let no_auth = || ("auth", json!("none"));
    let no_ingress = || ("ingress.enabled", json!(false));
    let no_proxy = || ("signOn.enabled", json!(false));
    let route = || ("route.enabled", json!(true));
    for (changes, remedy) in [
        (vec![no_auth(), no_ingress()], "signOn needs `auth: kubernetes`"),
        (vec![no_auth(), no_proxy()], "an Ingress would make everything public"),
        (vec![no_auth(), no_proxy(), no_ingress(), route()], "a Route would make everything public"),
        (vec![("tls.secretName", json!(""))], "set tls.secretName"),
        (vec![("ingress.tls.secretName", json!(""))], "set ingress.tls.secretName"),
        (vec![no_proxy(), ("ingress.host", json!(""))], "set ingress.host"),
        (vec![no_ingress(), route()], "route.host or signOn.host"),
        (vec![route(), ("route.host", json!("other.example.com"))], "either ingress or route"),
        (vec![("signOn.issuerUrl", json!(""))], "set signOn.issuerUrl"),
        (vec![("signOn.issuerUrl", json!("http://login.example.com"))], "must start with https://"),
        (vec![("signOn.secretName", json!(""))], "set signOn.secretName"),
        (vec![("signOn.clientSecret", json!("in-clear"))], "clientSecret"),
    ] {
        let refusal = format!("{:#}", render("chart", values(&changes)).unwrap_err());
        assert!(refusal.contains(remedy), "{refusal}");
    }
}
