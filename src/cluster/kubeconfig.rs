//! Reads kubeconfigs as kubectl does. Only the entries in use have to make sense, and an empty field is an absent one.
//!
//! No error here quotes a value, as any may be a token.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use encoding_rs_io::DecodeReaderBytesBuilder;
use kube::config::{AuthInfo, Cluster, Context};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::tls::{Identity, Trust};

const BOOLEAN_KEYS: [&str; 3] = ["insecure-skip-tls-verify", "disable-compression", "provideClusterInfo"];

/// How to reach one cluster, with the files that its kubeconfig names read.
pub struct Settings {
    pub server: http::Uri,
    pub trust: Trust,
    /// The name to expect in the server's certificate, if not its host's.
    pub server_name: Option<String>,
    pub proxy_url: Option<String>,
    pub identity: Option<Identity>,
    pub user: AuthInfo,
    /// What the kubeconfig's cluster has for a credential plugin.
    pub plugin_extension: Option<Value>,
}

/// Several files as one. The first that has a name wins.
pub struct Kubeconfig(Vec<(PathBuf, Document)>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Document {
    current_context: Option<String>,
    clusters: Entries,
    users: Entries,
    contexts: Entries,
}

type Entries = Option<Vec<Option<Entry>>>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    name: Option<String>,
    #[serde(alias = "cluster", alias = "user", alias = "context")]
    fields: Value,
}

impl Kubeconfig {
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        let mut all = Vec::new();
        for file in files {
            let documents = read_documents(file).with_context(|| {
                format!("cannot read the kubeconfig {}; check --kubeconfig or KUBECONFIG", file.display())
            })?;
            let folder = file.parent().unwrap_or(Path::new("."));
            all.extend(documents.into_iter().map(|document| (folder.to_owned(), document)));
        }
        Ok(Self(all))
    }

    pub fn current_context(&self) -> Option<String> {
        self.0.iter().find_map(|(_, document)| document.current_context.clone().filter(|name| !name.is_empty()))
    }

    pub fn context_names(&self) -> Vec<String> {
        let contexts = self.0.iter().flat_map(|(_, document)| document.contexts.iter().flatten().flatten());
        contexts.filter_map(|context| context.name.clone()).collect()
    }

    pub fn settings(&self, context: &str) -> Result<Settings> {
        let missing = |what: &str| anyhow!("the context `{context}` is incomplete: the kubeconfig has no {what}");
        let (_, names): (_, Context) =
            self.entry("context", context, |document| &document.contexts)?.ok_or_else(|| missing("such context"))?;
        let (cluster_folder, cluster): (_, Cluster) = self
            .entry("cluster", &names.cluster, |document| &document.clusters)?
            .ok_or_else(|| missing(&format!("cluster `{}`", names.cluster)))?;
        // kubectl goes on without credentials.
        let (user_folder, mut user): (_, AuthInfo) = self
            .entry("user", &names.user.unwrap_or_default(), |document| &document.users)?
            .unwrap_or((cluster_folder, AuthInfo::default()));

        let server = cluster.server.ok_or_else(|| missing("server for its cluster"))?;
        let server = if server.contains("://") { server } else { format!("https://{server}") };
        let authority = pem(
            "certificate-authority",
            cluster.certificate_authority_data.as_deref(),
            cluster.certificate_authority.map(|file| cluster_folder.join(file)),
        )?;
        let trust = match authority {
            _ if cluster.insecure_skip_tls_verify == Some(true) => Trust::Anyone,
            Some(pem) => Trust::Authorities(pem),
            None => Trust::System,
        };
        let identity = identity(&user, user_folder)?;
        let in_folder = |file: &String| user_folder.join(file).to_string_lossy().into_owned();
        user.token_file = user.token_file.as_ref().map(in_folder);
        if let Some(command) = user.exec.as_mut().and_then(|exec| exec.command.as_mut()).filter(|it| it.contains('/')) {
            *command = in_folder(command);
        }
        let mut extensions = cluster.extensions.into_iter().flatten();
        Ok(Settings {
            server: server.trim().parse().context("the cluster's `server` is not a URL")?,
            trust,
            server_name: cluster.tls_server_name,
            proxy_url: cluster.proxy_url,
            identity,
            user,
            plugin_extension: extensions
                .find(|it| it.name == "client.authentication.k8s.io/exec")
                .map(|it| it.extension),
        })
    }

    /// The first entry of this name, and the folder that its paths are relative to.
    fn entry<T: DeserializeOwned>(
        &self,
        what: &str,
        name: &str,
        section: fn(&Document) -> &Entries,
    ) -> Result<Option<(&Path, T)>> {
        for (folder, document) in &self.0 {
            let mut entries = section(document).iter().flatten().flatten();
            let Some(entry) = entries.find(|entry| entry.name.as_deref() == Some(name)) else { continue };
            let mut fields = if entry.fields.is_null() { serde_json::json!({}) } else { entry.fields.clone() };
            tidy(&mut fields);
            let parsed = serde_path_to_error::deserialize(fields).map_err(|error| {
                anyhow!("in the kubeconfig's {what} `{name}`, `{}` lacks a field or has the wrong type", error.path())
            })?;
            return Ok(Some((folder, parsed)));
        }
        Ok(None)
    }
}

fn read_documents(file: &Path) -> Result<Vec<Document>> {
    let mut text = String::new();
    DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(file)?).read_to_string(&mut text)?;
    let options = serde_saphyr::options! {
        strict_booleans: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
    };
    serde_saphyr::from_multiple_with_options(&text, options).map_err(|error| {
        anyhow!("line {} is not the YAML of a kubeconfig", error.location().map_or(1, |location| location.line()))
    })
}

/// Drops empty fields, and gives each scalar the type that its key has.
fn tidy(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null() && *value != "");
            for (key, value) in fields {
                if BOOLEAN_KEYS.contains(&key.as_str()) {
                    *value = (*value == true || *value == "yes" || *value == "on").into();
                } else if key != "extensions" {
                    tidy(value);
                } else if let Some(extensions) = value.as_array_mut() {
                    extensions.retain(|entry| entry["name"].is_string() && entry.get("extension").is_some());
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Number(_) | Value::Bool(_) => *value = value.to_string().into(),
        Value::String(_) | Value::Null => {}
    }
}

fn identity(user: &AuthInfo, folder: &Path) -> Result<Option<Identity>> {
    let in_folder = |file: &Option<String>| file.as_ref().map(|file| folder.join(file));
    let certificate =
        pem("client-certificate", user.client_certificate_data.as_deref(), in_folder(&user.client_certificate))?;
    let Some(certificate) = certificate else { return Ok(None) };
    let key =
        pem("client-key", user.client_key_data.as_ref().map(|key| key.expose_secret()), in_folder(&user.client_key))?;
    Ok(Some(Identity { certificate, key: key.context("the user has a client certificate and no client-key")? }))
}

/// The field `KEY-data`, or else the file that `KEY` names.
fn pem(key: &str, data: Option<&str>, file: Option<PathBuf>) -> Result<Option<Vec<u8>>> {
    match (data, file) {
        (Some(data), _) => {
            let decoded = STANDARD.decode(data.split_whitespace().collect::<String>());
            Ok(Some(decoded.map_err(|_| anyhow!("`{key}-data` is not base64"))?))
        }
        (None, Some(file)) => {
            Ok(Some(fs::read(&file).with_context(|| format!("cannot read the {key} {}", file.display()))?))
        }
        (None, None) => Ok(None),
    }
}
