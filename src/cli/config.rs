//! The config file. Each flag's key is its name in camel case.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use serde::{Deserialize, Deserializer};

use super::{Usage, logging, problem_rules};
use crate::access::AccessSettings;
use crate::api::{SavedReport, check_saved_reports};
use crate::catalog::{BUILTIN_RULES, Catalog, EVENTS, KindRules};
use crate::cluster::Named;
use crate::ingest::{Groups, Intake, NoiseSettings, RedactionSettings, WantedEvents, WantedKinds};
use crate::query::Limits;
use crate::store::{Retention, Tuning};
use crate::time::Period;

const USUAL_FILE: &str = "fleetgraph.yaml";
/// What stands before a group in `--kind`.
const WHOLE_GROUP: &str = "*.";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Auth {
    /// Everyone who can connect sees everything
    None,
    /// Callers send a Kubernetes token, and see what its RBAC lets them list
    Kubernetes,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The file that this was read from, if there is one.
    #[serde(skip)]
    pub file: Option<PathBuf>,

    pub database_url: Option<String>,
    pub read_database_url: Option<String>,
    pub data_dir: Option<PathBuf>,
    pub log_format: Option<logging::Format>,
    pub log_level: Option<logging::Level>,

    pub listen: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub kubeconfig: Vec<Named>,
    #[serde(deserialize_with = "one_or_many")]
    pub context: Vec<Named>,
    pub in_cluster: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub namespaces: Vec<String>,
    pub no_mirror: bool,
    #[serde(deserialize_with = "one_or_many")]
    pub kind: Vec<String>,
    pub auth: Option<Auth>,
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    #[serde(deserialize_with = "one_or_many")]
    pub cors_origin: Vec<String>,
    pub retention: Option<Period>,

    pub source: Option<String>,
    pub at: Option<String>,
    pub prune: bool,
    pub namespace: Option<String>,
    pub before: Option<String>,

    /// More kinds to mirror, and more rules for any kind.
    #[serde(deserialize_with = "or_default")]
    pub kinds: Vec<KindRules>,
    #[serde(deserialize_with = "or_default")]
    pub reports: Vec<SavedReport>,
    pub max_event_revisions: Option<u32>,
    pub reconcile_every: Option<Period>,
    #[serde(deserialize_with = "or_default")]
    pub access: AccessSettings,
    #[serde(deserialize_with = "or_default")]
    pub redaction: RedactionSettings,
    #[serde(deserialize_with = "or_default")]
    pub noise: NoiseSettings,
    #[serde(deserialize_with = "or_default")]
    pub limits: Limits,
    #[serde(deserialize_with = "or_default")]
    pub database: Tuning,
}

/// A section whose lines are all commented out is null.
fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::<T>::deserialize(deserializer)?.unwrap_or_default())
}

fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let items = match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Array(items) => items,
        serde_json::Value::Null => Vec::new(),
        one => vec![one],
    };
    items.into_iter().map(|item| T::deserialize(item).map_err(serde::de::Error::custom)).collect()
}

fn plural_and_group(text: &str) -> Result<String, String> {
    let resource = text.trim().trim_end_matches('.').to_lowercase();
    let bare = resource.strip_suffix(".v1").or(resource.strip_suffix(".core")).unwrap_or(&resource);
    if ["secrets", "secret"].contains(&bare) {
        Err("Secrets are never mirrored".into())
    } else if resource.split('.').all(is_label) {
        Ok(bare.into())
    } else {
        Err(format!("`{text}` is not PLURAL.GROUP, as deployments.apps and nodes are"))
    }
}

/// The `PLURAL.GROUP` of a kind. A built-in one also goes by its name or plural. Rules under a near miss
/// of those would wait for a kind that never comes, and redact nothing.
pub fn check_kind(text: &str) -> Result<String, String> {
    let resource = plural_and_group(text)?;
    let builtin = BUILTIN_RULES.iter().flat_map(|rules| {
        let words = rules.name.as_deref().into_iter().chain(rules.resource.split('.').next());
        words.map(|word| (strsim::damerau_levenshtein(&resource, &word.to_lowercase()), &rules.resource))
    });
    match builtin.min() {
        Some((0, builtin)) => Ok(builtin.clone()),
        Some((1, builtin)) => Err(format!("there is no kind `{text}`; did you mean `{builtin}`?")),
        _ => Ok(resource),
    }
}

/// The same for `--kind`, which also takes `*.GROUP`.
pub fn check_kind_or_group(text: &str) -> Result<String, String> {
    match text.trim().strip_prefix(WHOLE_GROUP).map(|group| group.trim_end_matches('.').to_lowercase()) {
        Some(group) if group.split('.').all(is_label) => Ok(format!("{WHOLE_GROUP}{group}")),
        Some(_) => Err(format!("`{text}` is not *.GROUP, as *.cluster.x-k8s.io is")),
        None => check_kind(text),
    }
}

fn is_label(part: &str) -> bool {
    !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

pub fn check_namespace(name: &str) -> Result<String, String> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if (1..=63).contains(&name.len()) && name.chars().all(is_allowed) {
        Ok(name.into())
    } else {
        Err(format!("`{name}` cannot name a namespace, which has up to 63 lower-case letters, digits and `-`"))
    }
}

/// Without a snippet of the file, or a URL that was taken for a key, as either could show the database's password.
fn explain(error: &serde_saphyr::Error, key: &str) -> String {
    let mut message = error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
    if ![".", "?"].contains(&key) && !message.contains(&format!("`{key}`")) {
        message = format!("{key}: {message}");
    }
    match message.find("://").zip(message.rfind('@')) {
        Some((start, end)) if start < end => format!("{}://…{}", &message[..start], &message[end..]),
        _ => message,
    }
}

impl Config {
    pub fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        let Some(file) = file.or(Some(Path::new(USUAL_FILE)).filter(|usual| usual.exists())) else {
            return Ok(Self::default());
        };
        let mut text = String::new();
        let read = std::fs::File::open(file).and_then(|opened| {
            encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(opened).read_to_string(&mut text)
        });
        read.with_context(|| format!("cannot read the config file {}", file.display()))?;
        let wrong = |cause: String| anyhow!("the config file {} is wrong: {cause}", file.display());
        let mut track = serde_path_to_error::Track::new();
        let parsed = serde_saphyr::with_deserializer_from_str(&text, |yaml| {
            or_default(serde_path_to_error::Deserializer::new(yaml, &mut track))
        });
        let mut config: Self = parsed.map_err(|error| wrong(explain(&error, &track.path().to_string())))?;
        if let Some(key) = config.limits.zero() {
            return Err(wrong(format!("limits.{key} must be 1 or more")));
        }
        for resource in config.kinds.iter_mut().map(|rules| &mut rules.resource) {
            *resource = check_kind(resource).map_err(wrong)?;
        }
        for resource in &mut config.kind {
            *resource = check_kind_or_group(resource).map_err(wrong)?;
        }
        if config.max_event_revisions == Some(0) {
            return Err(wrong("maxEventRevisions must be 1 or more".into()));
        }
        for namespace in &config.namespaces {
            check_namespace(namespace).map_err(wrong)?;
        }
        problem_rules::check_names(&config.kinds).map_err(|error| wrong(error.message))?;
        check_saved_reports(&config.reports).map_err(|error| wrong(error.message))?;
        config.file = Some(file.into());
        Ok(config)
    }

    /// The database is a URL or a folder, so the two flags, their variables and their keys each count as one setting.
    pub fn take_database(&mut self, url: Option<String>, folder: Option<PathBuf>) -> Result<(), Usage> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let levels = [
            (url, folder),
            (variable("FLEETGRAPH_DATABASE_URL"), variable("FLEETGRAPH_DATA_DIR").map(PathBuf::from)),
            (variable("DATABASE_URL"), None),
            (self.database_url.take(), self.data_dir.take()),
        ];
        (self.database_url, self.data_dir) =
            levels.into_iter().find(|(url, folder)| url.is_some() || folder.is_some()).unwrap_or_default();
        if self.database_url.is_some() && self.data_dir.is_some() {
            return Err(Usage(
                "give --database-url or --data-dir, not both: the folder is for the private server".into(),
            ));
        }
        Ok(())
    }

    /// `PLURAL.GROUP` of each kind that the settings name.
    pub fn named_resources(&self) -> impl Iterator<Item = &String> + Clone {
        let added = self.kind.iter().filter(|kind| !kind.starts_with(WHOLE_GROUP));
        self.kinds.iter().map(|rules| &rules.resource).chain(added)
    }

    /// The built-in kinds and those that the settings add.
    pub fn wanted_kinds(&self) -> WantedKinds {
        let resources = BUILTIN_RULES.iter().map(|rules| &rules.resource).chain(self.named_resources());
        let names_events = self.named_resources().any(|resource| resource == EVENTS);
        WantedKinds {
            resources: itertools::Itertools::unique(resources).cloned().collect(),
            groups: Groups(
                self.kind.iter().filter_map(|kind| kind.strip_prefix(WHOLE_GROUP)).map(String::from).collect(),
            ),
            events: if names_events { WantedEvents::All } else { WantedEvents::AboutMirroredKinds },
        }
    }

    /// The same for a live source. With `--namespace`, a built-in kind that has none is left out unless `--kind` names it.
    pub fn watched_kinds(&self) -> WantedKinds {
        let mut wanted = self.wanted_kinds();
        if !self.namespaces.is_empty() {
            let builtin = Catalog::builtin();
            let is_cluster_scoped =
                |resource: &str| builtin.named(resource).is_ok_and(|kind| !kind.resource.namespaced);
            wanted.resources.retain(|resource| self.kind.contains(resource) || !is_cluster_scoped(resource));
        }
        wanted
    }

    /// What is wrong with each `secrets` path that its kind's schema lacks. That is no error, as a newer CRD may
    /// bring the field, and the rule must be in force before its first value comes.
    pub fn idle_secrets(&self, catalog: &Catalog) -> Vec<String> {
        let mut complaints = Vec::new();
        for rules in &self.kinds {
            let Some(kind) = catalog.named(&rules.resource).ok().filter(|kind| !kind.body.fields.is_empty()) else {
                continue;
            };
            for path in &rules.secrets {
                let cause = match (kind.operand_at(path, catalog), kind.raw_path(path.clone(), catalog)) {
                    (Err(error), _) => error.message,
                    (_, Some(stored)) if stored == *path => continue,
                    (_, Some(stored)) => format!("write `{path}` as the object has it, `{stored}`"),
                    (_, None) => format!("`{path}` is no part of the object itself"),
                };
                complaints.push(format!("a rule in `secrets` of {} may redact nothing: {cause}", kind.name()));
            }
        }
        complaints
    }

    pub fn retentions(&self) -> Retention {
        let own = self.kinds.iter().filter_map(|rules| Some((rules.resource.clone(), rules.retention?)));
        Retention::new(self.retention, own.collect())
    }

    pub fn intake(&self) -> Arc<Intake> {
        Arc::new(Intake::new(&self.kinds, &self.redaction, &self.noise))
    }
}

/// Lets a flag or variable that was given replace the file's value.
pub fn prefer<T>(given: Vec<T>, configured: &mut Vec<T>) {
    if !given.is_empty() {
        *configured = given;
    }
}
