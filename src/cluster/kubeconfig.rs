//! Which clusters the settings name, and how to connect to each.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use kube::config::{KubeConfigOptions, Kubeconfig};

use super::{Cluster, cause};
use crate::open_files::OutOfFiles;

/// `[NAME=]VALUE`.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Named {
    name: Option<String>,
    value: String,
}

impl FromStr for Named {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('=').filter(|(name, _)| !name.contains('/')) {
            Some((name, value)) => Ok(Self { name: Some(check_source_name(name)?), value: value.into() }),
            None => Ok(Self { name: None, value: text.into() }),
        }
    }
}

impl TryFrom<String> for Named {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._-".contains(c)
}

pub fn check_source_name(name: &str) -> Result<String, String> {
    if (1..=253).contains(&name.len()) && name.chars().all(is_allowed) && !name.chars().all(|c| c == '.') {
        Ok(name.into())
    } else {
        Err(format!("`{name}` cannot name a source; use up to 253 letters, digits, `.`, `_` and `-`"))
    }
}

pub struct ClusterChoice<'a> {
    pub kubeconfigs: &'a [Named],
    pub contexts: &'a [Named],
    pub in_cluster: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Credentials {
    /// The files are merged as kubectl merges them.
    Context {
        files: Vec<PathBuf>,
        context: String,
    },
    InCluster,
}

impl ClusterChoice<'_> {
    /// The clusters, each with a kubeconfig that can be used. None is contacted.
    pub async fn resolve(&self) -> anyhow::Result<Vec<Cluster>> {
        let mut chosen: Vec<(Option<String>, Credentials)> = Vec::new();
        let given: Vec<_> = self.kubeconfigs.iter().map(|file| PathBuf::from(&file.value)).collect();
        for (named, file) in self.kubeconfigs.iter().zip(&given) {
            let files = vec![file.clone()];
            match read(&files)?.current_context {
                Some(context) => chosen.push((named.name.clone(), Credentials::Context { files, context })),
                None if !self.contexts.is_empty() => {}
                None => bail!("the kubeconfig {} has no current context; pick one with --context", file.display()),
            }
        }
        let searched =
            if given.is_empty() { vec![usual_files()] } else { given.into_iter().map(|file| vec![file]).collect() };
        for Named { name, value: context } in self.contexts {
            let credentials = find_context(&searched, context)?;
            // Picking a file's current context only names it.
            chosen.retain(|(name, known)| name.is_some() || *known != credentials);
            chosen.push((name.clone(), credentials));
        }
        chosen.extend(self.in_cluster.map(|name| (Some(name.into()), Credentials::InCluster)));
        if chosen.is_empty() {
            let files = usual_files();
            match read(&files)?.current_context {
                Some(context) => chosen.push((None, Credentials::Context { files, context })),
                None if std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() => {
                    chosen.push((None, Credentials::InCluster))
                }
                None => {}
            }
        }
        let mut clusters = Vec::new();
        for (name, credentials) in chosen {
            let name = name.unwrap_or_else(|| match &credentials {
                Credentials::Context { context, .. } => {
                    context.chars().take(253).map(|c| if is_allowed(c) { c } else { '-' }).collect()
                }
                Credentials::InCluster => "local".into(),
            });
            let config = credentials
                .config()
                .await
                .with_context(|| format!("cannot use the credentials of the source `{name}`"))?;
            let server = config.cluster_url.authority().and_then(|authority| authority.as_str().rsplit('@').next());
            clusters.push(Cluster {
                server: server.unwrap_or_default().into(),
                source: name.clone().into(),
                name,
                credentials,
                client: None.into(),
            });
        }
        Ok(clusters)
    }
}

fn find_context(searched: &[Vec<PathBuf>], context: &str) -> anyhow::Result<Credentials> {
    let mut known = Vec::new();
    for files in searched {
        known.extend(read(files)?.contexts.into_iter().map(|context| context.name));
        if known.iter().any(|name| name == context) {
            return Ok(Credentials::Context { files: files.clone(), context: context.into() });
        }
    }
    Err(crate::problem::Problem::unknown("kubeconfig context", context, known).into())
}

fn usual_files() -> Vec<PathBuf> {
    let files = match std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty()) {
        Some(paths) => std::env::split_paths(&paths).collect(),
        None => Vec::from_iter(dirs::home_dir().map(|home| home.join(".kube/config"))),
    };
    files.into_iter().filter(|file| file.exists()).collect()
}

fn read(files: &[PathBuf]) -> anyhow::Result<Kubeconfig> {
    files.iter().try_fold(Kubeconfig::default(), |merged, file| {
        let mut one = read_one(file).with_context(|| {
            format!("cannot read the kubeconfig {}; check --kubeconfig or KUBECONFIG", file.display())
        })?;
        // kubectl writes an empty one for none, which kube would let hide a later file's.
        one.current_context.take_if(|context| context.is_empty());
        Ok(merged.merge(one)?)
    })
}

fn read_one(file: &Path) -> anyhow::Result<Kubeconfig> {
    if std::fs::File::open(file)?.take(1).read_to_end(&mut Vec::new())? == 0 {
        return Ok(Kubeconfig::default());
    }
    Kubeconfig::read_from(file).map_err(|error| match OutOfFiles::behind(&error) {
        Some(cause) => cause.into(),
        // The parser's later lines show the file, with its tokens.
        None => anyhow!("{}", error.to_string().lines().next().unwrap_or_default()),
    })
}

impl Credentials {
    async fn config(&self) -> anyhow::Result<kube::Config> {
        let mut config = match self {
            Self::InCluster => {
                kube::Config::incluster().context("--in-cluster works only in a pod with a service account")?
            }
            Self::Context { files, context } => {
                let options = KubeConfigOptions { context: Some(context.clone()), ..KubeConfigOptions::default() };
                let config = kube::Config::from_custom_kubeconfig(read(files)?, &options).await;
                config.map_err(|error| match OutOfFiles::behind(&error) {
                    Some(cause) => cause.into(),
                    None => anyhow!("the context `{context}` is incomplete: {error}"),
                })?
            }
        };
        // The mirror has its own deadlines and backoff, and must see each failure to report it.
        config.default_retry = false;
        config.disable_compression = true;
        config.connect_timeout = Some(Duration::from_secs(5));
        config.read_timeout = None;
        Ok(config)
    }

    pub(super) async fn connect(&self) -> Result<kube::Client, String> {
        let config = self.config().await.map_err(|error| cause::describe_settings(&error))?;
        // It may run a credential plugin.
        let client = tokio::task::spawn_blocking(|| kube::Client::try_from(config)).await;
        let client = client.map_err(|_| "setting up its client was interrupted")?;
        client.map_err(|error| cause::describe(&error))
    }
}
