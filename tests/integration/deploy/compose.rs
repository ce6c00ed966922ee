use anyhow::Result;
use lab::output_of;
use lab::tools::{ToolSet, project_root};
use serde_json::Value;

use crate::stage::{BINARY, items};

fn resolved(password: &str) -> Result<Value> {
    let mut compose = ToolSet::Compose.command("docker-compose")?;
    compose.current_dir(project_root()).env("POSTGRES_PASSWORD", password).env_remove("FLEETGRAPH_AUTH");
    Ok(serde_json::from_str(&output_of(compose.args(["config", "--format", "json"]))?)?)
}

#[test]
fn only_the_gateway_is_published_and_only_on_loopback() -> Result<()> {
    let services = &resolved("hunter2")?["services"];
    assert_eq!(services["postgres"].get("ports"), None);
    let addresses: Vec<_> = items(&services["gateway"]["ports"]).iter().map(|port| &port["host_ip"]).collect();
    assert_eq!(addresses, ["127.0.0.1"]);

    let (settings, help) = (&services["gateway"]["environment"], BINARY.run(&["serve", "--help"])?);
    assert_eq!(settings["FLEETGRAPH_DATABASE_URL"], "postgres://fleetgraph:hunter2@postgres/fleetgraph");
    assert_eq!(settings["FLEETGRAPH_AUTH"], "kubernetes");
    for variable in settings.as_object().into_iter().flat_map(|settings| settings.keys()) {
        let flag = variable.replace("FLEETGRAPH_", "--").replace('_', "-").to_lowercase();
        assert!(help.contains(&flag), "{variable} is no setting");
    }
    Ok(())
}

#[test]
fn the_database_has_no_default_password() {
    let refusal = format!("{:#}", resolved("").unwrap_err());
    assert!(refusal.contains("POSTGRES_PASSWORD"), "{refusal}");
}
