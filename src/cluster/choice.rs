//! Which clusters the settings name.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, bail};

use super::Cluster;
use super::connection::{Connection, Credentials};
use super::kubeconfig::Kubeconfig;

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
    pub namespaces: &'a [String],
}

impl ClusterChoice<'_> {
    /// The clusters, each with a kubeconfig that can be used. None is contacted.
    pub fn resolve(&self) -> anyhow::Result<Vec<Cluster>> {
        let mut chosen: Vec<(Option<String>, Credentials)> = Vec::new();
        let given: Vec<_> = self.kubeconfigs.iter().map(|file| PathBuf::from(&file.value)).collect();
        for (named, file) in self.kubeconfigs.iter().zip(&given) {
            let files = vec![file.clone()];
            match Kubeconfig::read(&files)?.current_context() {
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
            match Kubeconfig::read(&files)?.current_context() {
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
            let settings =
                credentials.settings().with_context(|| format!("cannot use the credentials of the source `{name}`"))?;
            let server = settings.server.authority().and_then(|authority| authority.as_str().rsplit('@').next());
            clusters.push(Cluster {
                server: server.unwrap_or_default().into(),
                source: name.clone().into(),
                name,
                namespaces: self.namespaces.to_vec(),
                connection: Connection::new(credentials),
            });
        }
        Ok(clusters)
    }
}

fn find_context(searched: &[Vec<PathBuf>], context: &str) -> anyhow::Result<Credentials> {
    let mut known = Vec::new();
    for files in searched {
        known.extend(Kubeconfig::read(files)?.context_names());
        if known.iter().any(|name| name == context) {
            return Ok(Credentials::Context { files: files.clone(), context: context.into() });
        }
    }
    Err(crate::error::ApiError::unknown("kubeconfig context", context, known).into())
}

fn usual_files() -> Vec<PathBuf> {
    let files = match std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty()) {
        Some(paths) => std::env::split_paths(&paths).collect(),
        None => Vec::from_iter(dirs::home_dir().map(|home| home.join(".kube/config"))),
    };
    files.into_iter().filter(|file| file.exists()).collect()
}
