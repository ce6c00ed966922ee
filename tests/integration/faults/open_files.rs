//! The limit of open files.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use lab::{Gateway, eventually, free_port};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use super::scene::{EAST, Scene};
use crate::stage::{BINARY, POSTGRES};

#[test]
fn the_soft_limit_is_raised_to_the_hard_one() -> Result<()> {
    let mut command = Command::new("/bin/sh");
    command.env_clear().args(["-c", r#"ulimit -Sn 100 && ulimit -Hn 900 && exec "$0" "$@""#]);
    command.arg(BINARY.command().get_program());
    let (address, database) = (SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?)), POSTGRES.new_database()?);
    let gateway = Gateway::spawn(command, address, ["--no-mirror", "--database-url", &database.url()])?;
    gateway.wait_until_ready()?;
    let limits = fs::read_to_string(format!("/proc/{}/limits", gateway.process().id()))?;
    let line = limits.lines().find_map(|line| line.strip_prefix("Max open files")).context("no such limit")?;
    assert_eq!(Vec::from_iter(line.split_whitespace()), ["900", "900", "files"]);
    Ok(())
}

#[test]
fn running_out_of_files_is_named_as_the_cause() -> Result<()> {
    let Scene { gateway, widgets, source_link, database, .. } = &Scene::start(&EAST, &[])?;
    let pid = Pid::from_raw(gateway.process().id().try_into()?).context("the gateway has no process")?;
    let none = Rlimit { current: Some(0), ..getrlimit(Resource::Nofile) };
    let usual = prlimit(Some(pid), Resource::Nofile, none)?;
    source_link.cut();
    // The gateway can accept no request now, but it still has its connections to the database.
    eventually(|| {
        let errors = database.sql("SELECT error FROM fleetgraph.sync")?;
        assert!(!errors.contains("kubeconfig"), "{errors}");
        ensure!(errors.contains("the gateway has too many open files"), "{errors}");
        Ok(())
    })?;

    prlimit(Some(pid), Resource::Nofile, usual)?;
    source_link.restore();
    widgets.put("a", 1)?;
    widgets.expect(gateway, &["a=1"])
}
