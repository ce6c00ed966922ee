//! Each limit just below and far above, on gateways with a cap on their memory that must go on answering.

mod load;
mod replies;
mod requests;
mod slow_clients;
mod transport;
pub mod unread;

use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use itertools::Itertools;
use lab::{Database, Gateway, Scratch, free_port};
use serde_json::{Value, json};

use crate::access::config_file;
use crate::stage::objects::object;
use crate::stage::{self, BINARY, POSTGRES};

const MEMORY_CAP_KIB: u32 = 512 * 1024;

/// 1,200 Agents: the first 100 in the namespace `few`, and all bound to one cluster.
static DATABASE: LazyLock<Database> = LazyLock::new(|| with_agents(1200).expect("the agents are imported"));
static STANDARD: LazyLock<Gateway> = LazyLock::new(|| capped(&DATABASE, json!({}), &[]).expect("the gateway starts"));
/// For limits that would take long to reach, or that no URL can.
static LOWERED: LazyLock<Gateway> = LazyLock::new(|| {
    let limits = json!({"bodyBytes": 4096, "replyObjects": 500, "replyBytes": 300_000});
    capped(&DATABASE, json!({"limits": limits}), &[]).expect("the gateway starts")
});

fn with_agents(count: usize) -> Result<Database> {
    let database = POSTGRES.new_database()?;
    let agents = (0..count).map(|number| {
        let spec = json!({"hostname": "h".repeat(1000), "clusterDeploymentName": {"namespace": "few", "name": "site"}});
        object("Agent", &format!("{}/a{number}", if number < 100 { "few" } else { "many" }), json!({"spec": spec}))
    });
    stage::import(
        &database,
        "dump",
        &agents.chain([object("ClusterDeployment", "few/site", json!({}))]).collect_vec(),
        &[],
    )?;
    Ok(database)
}

/// A gateway that only answers, and to which the system refuses memory past the cap.
fn capped(database: &Database, config: Value, flags: &[&str]) -> Result<Gateway> {
    let folder = Scratch::new("config")?;
    let mut command = Command::new("/bin/sh");
    command.env_clear().env("KUBECONFIG", "/dev/null").env("TOKIO_WORKER_THREADS", "4");
    command
        .args(["-c", &format!(r#"ulimit -d {MEMORY_CAP_KIB} && exec "$0" "$@""#)])
        .arg(BINARY.command().get_program());
    let own = ["--no-mirror", "--database-url", &database.url(), "--config", &config_file(&folder, &config)?];
    let gateway =
        Gateway::spawn(command, SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?)), own.iter().chain(flags))?;
    gateway.wait_until_ready()?;
    Ok(gateway)
}

fn still_answers(gateway: &Gateway) -> Result<()> {
    gateway.process().ensure_running()?;
    ensure!(
        gateway.query("{ clusterDeployments { totalCount } }", json!({}))?["clusterDeployments"]["totalCount"] == 1
    );
    ensure!(!gateway.log().contains("panicked"), "{}", gateway.log());
    Ok(())
}
