//! Programs from conda-forge, installed on first use.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use anyhow::{Context, Result, ensure};

/// Packages that are installed together, in a prefix of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolSet {
    /// The newest PostgreSQL, etcd, kube-apiserver and kubectl.
    Servers,
    /// One major version of PostgreSQL.
    Postgres(u8),
    Helm,
    Compose,
    Node,
    /// k9s, tmux to run it in, Python with the `kubernetes` package, and its linter.
    KubernetesClients,
    OpenSsl,
    OAuth2Proxy,
}

impl ToolSet {
    /// The set with the PostgreSQL that `LAB_POSTGRES_VERSION` asks for, or else with the newest.
    pub fn chosen_postgres() -> Result<Self> {
        match env::var("LAB_POSTGRES_VERSION").unwrap_or_default().as_str() {
            "" => Ok(Self::Servers),
            version => version.parse().map(Self::Postgres).with_context(|| {
                format!("LAB_POSTGRES_VERSION is `{version}`; give a major version such as 15, or unset it")
            }),
        }
    }

    /// The path of one of the set's programs, installed if need be.
    pub fn program(self, name: &str) -> Result<PathBuf> {
        let path = self.install()?.join(name);
        ensure!(path.exists(), "{} is missing; delete {} to install it again", path.display(), self.prefix().display());
        Ok(path)
    }

    /// A command for one of the set's programs, with the others first on its PATH, as `npm` needs `node`.
    pub fn command(self, name: &str) -> Result<Command> {
        let mut command = Command::new(self.program(name)?);
        let path = env::var_os("PATH").unwrap_or_default();
        command.env("PATH", env::join_paths([self.install()?].into_iter().chain(env::split_paths(&path)))?);
        Ok(command)
    }

    /// Installs the set unless it is there, and returns the folder of its programs.
    pub fn install(self) -> Result<PathBuf> {
        let (prefix, packages) = (self.prefix(), self.packages());
        // Packages have their prefix written into them, so a checkout that was moved needs them again.
        let (marker, receipt) = (prefix.join(".installed"), format!("{}\n{}\n", prefix.display(), packages.join(" ")));
        let is_installed = || fs::read_to_string(&marker).is_ok_and(|found| found == receipt);
        if !is_installed() {
            let _lock = lock(&folder())?;
            if !is_installed() {
                if prefix.exists() {
                    fs::remove_dir_all(&prefix).with_context(|| format!("cannot clear {}", prefix.display()))?;
                }
                fetch(&prefix, &packages)?;
                fs::write(&marker, &receipt)?;
            }
        }
        Ok(prefix.join("bin"))
    }

    fn prefix(self) -> PathBuf {
        folder().join(match self {
            Self::Servers => "servers".into(),
            Self::Postgres(version) => format!("postgres-{version}"),
            Self::Helm => "helm".into(),
            Self::Compose => "compose".into(),
            Self::Node => "node".into(),
            Self::KubernetesClients => "kubernetes-clients".into(),
            Self::OAuth2Proxy => "oauth2-proxy".into(),
            Self::OpenSsl => "openssl".to_string(),
        })
    }

    fn packages(self) -> Vec<String> {
        match self {
            Self::Servers => ["postgresql", "etcd", "kubernetes-server", "kubernetes-client"].map(String::from).into(),
            Self::Postgres(version) => vec![format!("postgresql={version}")],
            Self::Helm => vec!["kubernetes-helm".into()],
            Self::Compose => vec!["docker-compose".into()],
            Self::Node => vec!["nodejs>=22".into()],
            Self::KubernetesClients => ["k9s", "tmux", "python-kubernetes", "ruff"].map(String::from).into(),
            Self::OpenSsl => vec!["openssl".into()],
            Self::OAuth2Proxy => vec!["oauth2-proxy=7.15".into()],
        }
    }
}

/// The root of the checkout.
pub fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate lives in xtask/lab")
}

/// Cargo, in the root of the checkout.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(project_root());
    // `cargo run` set these for us. Build scripts watch them, so passing them on would rebuild C libraries every time.
    for (key, _) in env::vars_os() {
        if key.to_str().is_some_and(|key| key.starts_with("CARGO_PKG_") || key.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(key);
        }
    }
    command
}

/// Whether a user with no rights of their own can enter `path`, as far as it exists.
pub(crate) fn is_open_to_all(path: &Path) -> bool {
    let Some(existing) = path.ancestors().find_map(|folder| folder.canonicalize().ok()) else { return false };
    existing.ancestors().all(|folder| fs::metadata(folder).is_ok_and(|found| found.permissions().mode() & 0o001 != 0))
}

/// `.tools` in the checkout, unless we are root and the checkout is in a place such as /root. PostgreSQL then runs as
/// another user, who must reach the very prefix that it was installed to: it reads its time zones from there.
fn folder() -> PathBuf {
    let usual = project_root().join(".tools");
    if rustix::process::geteuid().is_root() && !is_open_to_all(&usual) {
        PathBuf::from("/var/cache/fleetgraph-tools")
    } else {
        usual
    }
}

fn lock(folder: &Path) -> Result<File> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let file = File::create(folder.join("lock"))?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            eprintln!("Waiting for another installation into {}", folder.display());
            file.lock()?;
        }
        Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the folder of tools"),
    }
    Ok(file)
}

fn fetch(prefix: &Path, packages: &[String]) -> Result<()> {
    eprintln!("Installing {} from conda-forge into {}", packages.join(", "), prefix.display());
    let mut installer = if has_micromamba() {
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        micromamba
    } else {
        eprintln!("The installer takes a few minutes to build, once. With micromamba on PATH it is not needed.");
        let mut cargo = cargo();
        cargo.args(["run", "--locked", "--manifest-path", "xtask/install/Cargo.toml"]);
        // A folder of its own, since the cargo that runs our tests may hold the lock on the usual one.
        cargo.args(["--target-dir", "xtask/install/target", "--"]);
        cargo
    };
    let status = installer.arg(prefix).args(packages).stdin(Stdio::null()).stdout(io::stderr()).status()?;
    ensure!(status.success(), "cannot install {}; check that conda-forge can be reached", packages.join(", "));
    Ok(())
}

fn has_micromamba() -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join("micromamba").is_file())
}
