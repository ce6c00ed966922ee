//! The `fleetgraph` binary, run as a user would run it.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::{Client, Clock, Process, Scratch, Signal, User, free_port, output_of};

/// Where a `fleetgraph` binary is.
#[derive(Clone, Debug)]
pub struct Binary(PathBuf);

impl Binary {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// A command that sees none of the caller's settings, databases or clusters.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.0);
        let kept = ["PATH", "TMPDIR", "RUST_BACKTRACE", "RUST_LOG", "LLVM_PROFILE_FILE"];
        command.env_clear().envs(kept.into_iter().filter_map(|key| Some((key, env::var_os(key)?))));
        // Unset, both would fall back to the caller's home folder.
        command.env("KUBECONFIG", "/dev/null").env("HOME", "/nonexistent");
        command
    }

    /// Runs a command that must succeed, and returns what it printed.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        output_of(self.command().args(arguments))
    }

    /// The CRDs of the built-in kinds.
    pub fn crds(&self) -> Result<Vec<Value>> {
        let list: Value = serde_json::from_str(&self.run(&["schema", "--crds"])?).context("the CRDs are not JSON")?;
        list["items"].as_array().cloned().context("the CRDs are not a List")
    }
}

/// A running `fleetgraph serve`. It is also a [`Client`] of itself, without a token.
pub struct Gateway {
    process: Process,
    client: Client,
    address: SocketAddr,
    _folder: Scratch,
}

impl Gateway {
    /// Serves on a free port, and waits until it is ready.
    pub fn start(binary: &Binary, database_url: &str, flags: &[&str]) -> Result<Self> {
        Self::start_command(binary.command(), database_url, flags)
    }

    /// As [`Self::start`], with `clock` as its wall clock.
    pub fn start_with_clock(binary: &Binary, clock: &Clock, database_url: &str, flags: &[&str]) -> Result<Self> {
        let mut command = binary.command();
        clock.govern(&mut command);
        Self::start_command(command, database_url, flags)
    }

    fn start_command(command: Command, database_url: &str, flags: &[&str]) -> Result<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?));
        let gateway = Self::spawn(command, address, ["--database-url", database_url].iter().chain(flags))?;
        gateway.wait_until_ready()?;
        Ok(gateway)
    }

    /// Adds `serve --listen ADDRESS` and `flags` to a [`Binary::command`], and starts it without waiting.
    pub fn spawn(
        mut command: Command,
        address: SocketAddr,
        flags: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Self> {
        let folder = Scratch::new("gateway")?;
        command.args(["serve", "--listen", &address.to_string()]).args(flags).env("HOME", folder.path());
        let process = Process::spawn(command, folder.join("gateway.log"), Signal::KILL)?;
        Ok(Self { process, client: Client::new(&format!("http://{address}")), address, _folder: folder })
    }

    pub fn wait_until_ready(&self) -> Result<()> {
        self.process.wait_until(|| self.get("/readyz")?.success().map(drop))
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    pub fn log(&self) -> String {
        self.process.log()
    }

    /// A client with the token that a [`crate::Cluster`] knows `user` by.
    pub fn as_user(&self, user: User) -> Client {
        self.with_token(&user.token())
    }

    /// The most resident memory that this run has had, in bytes. Linux only.
    pub fn peak_memory(&self) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("the gateway has ended")?;
        Ok(peak.trim_end_matches("kB").trim().parse::<u64>()? * 1024)
    }

    pub fn kill(&self) -> Result<()> {
        self.process.stop(Signal::KILL).map(drop)
    }

    /// Sends SIGTERM and waits for the end.
    pub fn terminate(&self) -> Result<ExitStatus> {
        self.process.stop(Signal::TERM)
    }

    /// Freezes it with its connections open, as if it hung. It waits, as a busy machine delays the signal.
    pub fn pause(&self) -> Result<()> {
        self.process.signal(Signal::STOP)?;
        crate::eventually(|| {
            let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
            anyhow::ensure!(status.contains("State:\tT"), "the gateway has not stopped");
            Ok(())
        })
    }

    pub fn resume(&self) -> Result<()> {
        self.process.signal(Signal::CONT)
    }

    /// Kills it if it runs, starts it with the same port and flags, and waits until it is ready.
    pub fn restart(&self) -> Result<()> {
        self.kill()?;
        self.process.start()?;
        self.wait_until_ready()
    }
}

impl Deref for Gateway {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}
