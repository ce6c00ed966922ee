//! The example prints what its cache holds, so its output shows any mix-up there.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use lab::tools::ToolSet;
use lab::{Gateway, Process, Scratch, Signal, User, eventually_within, output_of};
use serde_json::{Value, json};

use super::prepare;
use crate::stage::objects::object;
use crate::stage::{BINARY, HUB, POSTGRES, await_state, dated, import, mirror, reader};

static EXAMPLE: LazyLock<PathBuf> =
    LazyLock::new(|| prepare("examples/apollo", &["build", "lint"]).expect("the example compiles"));

/// With pages of two, so that three hosts need paging.
fn app(gateway: &Gateway, flags: &[&str]) -> Result<Command> {
    let mut node = ToolSet::Node.command("node")?;
    node.arg(EXAMPLE.join("dist/main.js")).env_remove("FLEETGRAPH_TOKEN");
    node.args(["--url", &format!("{}/graphql", gateway.url()), "--page-size", "2"]).args(flags);
    Ok(node)
}

fn host(name: &str, state: &str) -> Value {
    object("Agent", &format!("apollo/{name}"), json!({"status": {"debugInfo": {"state": state}}}))
}

/// A running app, and all that it should have printed so far.
struct Follower {
    process: Process,
    transcript: Vec<&'static str>,
    _folder: Scratch,
}

impl Follower {
    fn start(mut app: Command) -> Result<Self> {
        let folder = Scratch::new("apollo")?;
        app.arg("--follow");
        let process = Process::spawn(app, folder.join("output"), Signal::KILL)?;
        Ok(Self { process, transcript: Vec::new(), _folder: folder })
    }

    fn prints(&mut self, lines: &[&'static str]) -> Result<()> {
        self.transcript.extend(lines);
        eventually_within(Duration::from_secs(90), || {
            let printed = self.process.log();
            ensure!(
                printed.lines().eq(self.transcript.iter().copied()),
                "got\n{printed}expected {:#?}",
                self.transcript
            );
            Ok(())
        })
    }
}

#[test]
fn two_hosts_validations_stay_apart_in_the_cache() -> Result<()> {
    let validated = |name: &str, clock: &str, memory: &str| {
        let mut host = host(name, "insufficient");
        host["status"]["validationsInfo"] = json!({
            "hardware": [{"id": "has-min-memory", "status": memory, "message": format!("memory of {name}")}],
            "network": [{"id": "ntp-synced", "status": clock, "message": format!("clock of {name}")}],
        });
        host
    };
    let hosts = vec![validated("a", "failure", "success"), validated("b", "success", "failure"), host("c", "known")];
    let database = dated(&[("2024-01-01", hosts)])?;
    let gateway = reader(&database, &[])?;

    let expected = [
        "apollo/a is insufficient",
        "apollo/b is insufficient",
        "apollo/c is known",
        "Hosts that fail a validation: 2",
        "a fails ntp-synced: clock of a",
        "b fails has-min-memory: memory of b",
    ];
    assert_eq!(output_of(&mut app(&gateway, &[])?)?.lines().collect_vec(), expected);
    Ok(())
}

#[test]
fn one_object_at_two_times_stays_apart_in_the_cache() -> Result<()> {
    let database = dated(&[
        ("2024-01-01", vec![host("a", "discovering"), host("b", "known"), host("gone", "known")]),
        ("2024-02-01", vec![host("a", "installed"), host("b", "known"), host("new", "known")]),
    ])?;
    let gateway = reader(&database, &[])?;

    let expected = [
        "apollo/a is installed, was discovering",
        "apollo/b is known, was known",
        "apollo/new is known, was absent",
        "Hosts that fail a validation: 0",
    ];
    assert_eq!(output_of(&mut app(&gateway, &["--compare", "2024-01-15"])?)?.lines().collect_vec(), expected);
    Ok(())
}

#[test]
fn a_numbered_page_has_the_counts_of_all_pages() -> Result<()> {
    let hosts = [("a", "known"), ("b", "installed"), ("c", "known"), ("d", "error"), ("e", "known")];
    let database = dated(&[("2024-01-01", hosts.map(|(name, state)| host(name, state)).into())])?;
    let gateway = reader(&database, &[])?;

    let expected = ["known (3), error (1), installed (1)", "apollo/c is known", "apollo/d is error", "Page 2 of 3"];
    assert_eq!(output_of(&mut app(&gateway, &["--page", "2"])?)?.lines().collect_vec(), expected);
    Ok(())
}

/// Imports make the changes, as they are certain to be in the log before the app is back.
#[test]
fn the_subscription_misses_and_repeats_nothing_across_restarts() -> Result<()> {
    let database = dated(&[("2024-01-01", vec![host("a", "discovering")])])?;
    let record = |hosts: &[Value]| import(&database, "dump", hosts, &["--prune"]);
    let gateway = reader(&database, &[])?;
    let mut follower = Follower::start(app(&gateway, &[])?)?;
    follower.prints(&["apollo/a is discovering", "Hosts that fail a validation: 0"])?;
    record(&[host("a", "known")])?;
    follower.prints(&["MODIFIED apollo/a is known; hosts: 1"])?;

    gateway.kill()?;
    record(&[host("a", "installing")])?;
    record(&[host("a", "installing"), host("b", "discovering")])?;
    gateway.restart()?;
    follower.prints(&["MODIFIED apollo/a is installing; hosts: 1", "ADDED apollo/b is discovering; hosts: 2"])?;

    gateway.terminate()?;
    record(&[host("b", "discovering")])?;
    gateway.restart()?;
    record(&[host("b", "known")])?;
    follower.prints(&["DELETED apollo/a is absent; hosts: 1", "MODIFIED apollo/b is known; hosts: 1"])
}

#[test]
fn an_expired_cursor_makes_the_app_read_the_list_again() -> Result<()> {
    let database = dated(&[("2024-01-01", vec![host("a", "discovering")])])?;
    let gateway = reader(&database, &[])?;
    let mut follower = Follower::start(app(&gateway, &[])?)?;
    follower.prints(&["apollo/a is discovering", "Hosts that fail a validation: 0"])?;

    gateway.kill()?;
    import(&database, "dump", &[host("a", "known")], &["--at", "2024-02-01"])?;
    import(&database, "dump", &[host("a", "installed")], &["--at", "2024-03-01"])?;
    BINARY.run(&["prune", "--before", "2024-04-01", "--database-url", &database.url()])?;
    gateway.restart()?;
    follower.prints(&[
        "The missed changes have expired; reading the list again",
        "apollo/a is installed",
        "Hosts that fail a validation: 0",
    ])
}

#[test]
fn the_token_reaches_queries_and_the_socket() -> Result<()> {
    let stored = HUB.create(&host("a", "known"))?;
    let database = POSTGRES.new_database()?;
    let gateway = mirror(&HUB, &database, &["--auth", "kubernetes"])?;
    await_state(&gateway.as_user(User::Admin), "Agent", "LIVE")?;
    let mut command = app(&gateway, &["--namespace", "apollo"])?;
    let refusal = output_of(&mut command).expect_err("the gateway needs a token").to_string();
    assert!(refusal.contains("token"), "{refusal}");

    command.env("FLEETGRAPH_TOKEN", User::Admin.token());
    let mut follower = Follower::start(command)?;
    follower.prints(&["apollo/a is known", "Hosts that fail a validation: 0"])?;
    HUB.set_status(&stored, json!({"debugInfo": {"state": "installing"}}))?;
    follower.prints(&["MODIFIED apollo/a is installing; hosts: 1"])
}
