//! Child processes that never outlive this one.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

use crate::wait::{eventually, eventually_within};
use crate::watchdog::Watchdog;

/// Runs a command to its end and returns what it printed. A failure carries its standard error.
pub fn output_of(command: &mut Command) -> Result<String> {
    let program = Path::new(command.get_program()).display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program} failed ({}): {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).with_context(|| format!("{program} printed something other than UTF-8"))
}

/// A server that can be stopped and started again, with both its outputs in a log file.
pub struct Process {
    name: String,
    log: PathBuf,
    last_signal: Signal,
    state: Mutex<State>,
}

struct State {
    command: Command,
    child: Child,
    /// Gone once the child is reaped, as its id may then pass to a stranger.
    watchdog: Option<Watchdog>,
}

impl Process {
    /// Starts `command`. It gets `last_signal` on drop, or when this process dies.
    pub fn spawn(mut command: Command, log: PathBuf, last_signal: Signal) -> Result<Self> {
        let name = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
        let file = File::options().create(true).append(true).open(&log)?;
        // In a group of its own, Ctrl-C leaves the order of the shutdown to us.
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).process_group(0);
        let (child, watchdog) = launch(&mut command, last_signal)?;
        Ok(Self { name, log, last_signal, state: Mutex::new(State { command, child, watchdog: Some(watchdog) }) })
    }

    /// Starts the same command again, unless it is running.
    pub fn start(&self) -> Result<()> {
        let mut state = self.state();
        if state.exit_status()?.is_some() {
            let (child, watchdog) = launch(&mut state.command, self.last_signal)?;
            (state.child, state.watchdog) = (child, Some(watchdog));
        }
        Ok(())
    }

    pub fn id(&self) -> u32 {
        self.state().child.id()
    }

    /// `None` while it runs.
    pub fn exit_status(&self) -> Result<Option<ExitStatus>> {
        self.state().exit_status()
    }

    /// Does nothing to a process that has ended.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        let mut state = self.state();
        if state.exit_status()?.is_none() {
            kill_process(Pid::from_child(&state.child), signal)?;
        }
        Ok(())
    }

    /// Sends `signal` and waits for the end, even of a paused process.
    pub fn stop(&self, signal: Signal) -> Result<ExitStatus> {
        self.signal(signal)?;
        self.signal(Signal::CONT)?;
        eventually(|| self.exit_status()?.with_context(|| format!("{} is still running", self.name)))
    }

    /// Fails, with the end of the log, if the process has ended.
    pub fn ensure_running(&self) -> Result<()> {
        match self.exit_status()? {
            None => Ok(()),
            Some(status) => Err(anyhow!("{} ended ({status}). Its log ends:\n{}", self.name, self.log_tail())),
        }
    }

    /// Repeats `check` until it succeeds, but stops at once if the process ends.
    pub fn wait_until(&self, mut check: impl FnMut() -> Result<()>) -> Result<()> {
        eventually_within(Duration::from_secs(180), || if self.exit_status()?.is_some() { Ok(()) } else { check() })
            .with_context(|| format!("{} is not ready. Its log ends:\n{}", self.name, self.log_tail()))?;
        self.ensure_running()
    }

    pub fn log_path(&self) -> &Path {
        &self.log
    }

    /// All that it has printed, in every run.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<&str> = log.lines().collect();
        lines[lines.len().saturating_sub(20)..].join("\n")
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        let status = self.child.try_wait()?;
        if status.is_some() {
            self.watchdog = None;
        }
        Ok(status)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.stop(self.last_signal).or_else(|_| self.stop(Signal::KILL));
    }
}

fn launch(command: &mut Command, last_signal: Signal) -> Result<(Child, Watchdog)> {
    let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let (signal, id) = (last_signal.as_raw().to_string(), child.id().to_string());
    match Watchdog::new(r#"kill "-$1" "$2"; kill -CONT "$2""#, &[signal.as_ref(), id.as_ref()]) {
        Ok(watchdog) => Ok((child, watchdog)),
        Err(error) => {
            child.kill()?;
            child.wait()?;
            Err(error)
        }
    }
}
