//! `fleetgraph doctor`: checks what `serve` would need with the same settings, and changes nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::ensure;
use itertools::Itertools;
use k8s_openapi::api::authorization::v1::ResourceAttributes;
use serde_json::Value;

use super::config::{Auth, Config};
use super::database::Database;
use super::serve::{self, Flags};
use super::{counted, say};
use crate::access::Access;
use crate::api::Tls;
use crate::cluster::{Cluster, ClusterError, Served};
use crate::ingest::{OUTSIDE_NAMESPACES, WantedKinds};
use crate::json;
use crate::mappings::{self, kinds_to_add};
use crate::query::{Budget, Moment, Viewer};
use crate::store::{CANNOT_WRITE, Registry, Store};

#[derive(Default)]
struct Findings {
    faults: usize,
}

impl Findings {
    fn good(&self, what: impl std::fmt::Display) -> anyhow::Result<()> {
        say(format_args!("ok    {what}"))
    }

    fn note(&self, what: impl std::fmt::Display) -> anyhow::Result<()> {
        say(format_args!("note  {what}"))
    }

    fn warning(&self, what: impl std::fmt::Display) -> anyhow::Result<()> {
        say(format_args!("warn  {}", what.to_string().replace('\n', "\n      ")))
    }

    fn kinds_to_add(&self, source: &str, resources: BTreeSet<String>) -> anyhow::Result<()> {
        if resources.is_empty() {
            return Ok(());
        }
        self.note(format_args!(
            "source {source}: orm-health cannot see drift in workloads that are not mirrored; add --kind {}",
            resources.iter().join(",")
        ))
    }

    fn fault(&mut self, what: impl std::fmt::Display) -> anyhow::Result<()> {
        self.faults += 1;
        say(format_args!("FAIL  {}", what.to_string().replace('\n', "\n      ")))
    }
}

pub async fn run(flags: Flags, config: Config) -> anyhow::Result<()> {
    let (config, mut findings) = (flags.over(config), Findings::default());
    let registry = match check_database(&config, &mut findings).await {
        Ok(registry) => registry,
        Err(error) => findings.fault(format_args!("database: {error:#}")).map(|()| Arc::default())?,
    };
    for complaint in config.idle_secrets(&registry.catalog) {
        findings.fault(format_args!("config: {complaint}"))?;
    }
    if let Some(Err(error)) =
        config.tls_cert.clone().zip(config.tls_key.clone()).map(|(certificate, key)| Tls::new(certificate, key))
    {
        findings.fault(format_args!("TLS: {error:#}"))?;
    }
    let clusters = match serve::clusters(&config) {
        Ok(clusters) if clusters.is_empty() => findings
            .note("there is no cluster to mirror; pass --kubeconfig FILE or set KUBECONFIG")
            .map(|()| clusters)?,
        Ok(clusters) => clusters,
        Err(error) => findings.fault(format_args!("sources: {error:#}")).map(|()| Vec::new())?,
    };
    if let Some(Err(error)) = (config.auth == Some(Auth::Kubernetes)).then(|| Access::new(&clusters, &config.access)) {
        findings.fault(format_args!("access: {error:#}"))?;
    }
    for cluster in &clusters {
        if let Err(error) = check_cluster(cluster, &config, &registry, &mut findings).await {
            let error: ClusterError = error.downcast()?;
            findings.fault(format_args!(
                "source {}: {error}\nCheck its address and credentials, as with `kubectl get --raw /readyz`.",
                cluster.name
            ))?;
        }
    }
    ensure!(findings.faults == 0, "checks that failed: {}", findings.faults);
    Ok(())
}

async fn check_database(config: &Config, findings: &mut Findings) -> anyhow::Result<Arc<Registry>> {
    let database = Database::locate(config).await?;
    let pending = database.store.migrations.pending().await?;
    if pending > 0 {
        findings.good("database: reachable")?;
        return findings
            .note(format_args!(
                "database: migrations are pending ({pending}); `serve` or `fleetgraph migrate` applies them"
            ))
            .map(|()| Arc::default());
    }
    let registry = database.store.primary.refresh().await?;
    if let Err(error) = database.store.catalog.check_rules(&registry.catalog) {
        findings.fault(format_args!("config: {error}"))?;
    }
    database.store.await_replica().await?;
    findings.good(format_args!(
        "database: reachable and up to date, with {}",
        counted(registry.sources.len() as u64, "source")
    ))?;
    if let Err(error) = database.store.maintenance.check_room().await {
        findings.fault(format_args!("database: {error}\nAdd disk space, then shorten the retention or prune."))?;
    }
    for source in &registry.sources {
        let behind = source
            .kinds
            .iter()
            .filter(|status| status.state.is_behind())
            .into_group_map_by(|status| (status.state.as_str(), &status.error));
        for ((state, error), kinds) in behind.into_iter().sorted_by_key(|(key, _)| *key) {
            let finding = format!(
                "stored source {}: {} {state}{}",
                source.name,
                counted(kinds.len() as u64, "kind"),
                error.as_ref().map(|error| format!(": {error}")).unwrap_or_default()
            );
            if error.as_ref().is_some_and(|error| error.starts_with(CANNOT_WRITE)) {
                findings.fault(finding)?;
            } else {
                findings.note(finding)?;
            }
        }
        if source.imported {
            let entries = stored_mapping_entries(&database.store, &source.name).await?;
            findings.kinds_to_add(
                &source.name,
                kinds_to_add(&entries, &registry.catalog, |resource| source.has(resource)),
            )?;
        }
        for example in source.kinds.iter().filter_map(|status| status.set_aside_example.as_ref()) {
            if example.ends_with(OUTSIDE_NAMESPACES) {
                findings.note(format_args!("stored source {}: {example}", source.name))?;
                continue;
            }
            findings.fault(format_args!(
                "stored source {}: set aside {example}\nMend or delete that object in the cluster.",
                source.name
            ))?;
        }
    }
    Ok(registry)
}

/// The entries of every OperatorResourceMapping in a cluster.
async fn mapping_entries(cluster: &Arc<Cluster>, served: &Served) -> Result<Vec<Value>, ClusterError> {
    let (mut pages, mut entries) = (cluster.list_mirrored(served, None), Vec::new());
    while let Some(page) = pages.items.recv().await {
        for mapping in page?.items.iter().filter_map(|item| json::parse(item.get()).ok()) {
            entries.extend(mapping["status"]["ownerValues"].as_array().into_iter().flatten().cloned());
        }
    }
    Ok(entries)
}

/// The same for a series of imports.
async fn stored_mapping_entries(store: &Store, source: &str) -> anyhow::Result<Vec<Value>> {
    let reader = store.primary.reader(&Viewer::Unrestricted, Budget::default()).await?;
    Ok(mappings::every_entry(&reader.at(Some(source), Moment::Now)?).await?)
}

/// Without a namespace, whether the gateway may do so in the whole cluster.
async fn may(
    cluster: &Cluster,
    verbs: &[&str],
    resource: &str,
    namespace: &str,
    name: &str,
) -> Result<bool, ClusterError> {
    let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
    for verb in verbs {
        let attributes = ResourceAttributes {
            verb: Some(verb.to_string()),
            group: Some(group.into()),
            resource: Some(plural.into()),
            namespace: Some(namespace.into()),
            name: Some(name.into()),
            ..Default::default()
        };
        if !cluster.review_own_access(attributes).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Where the gateway must be granted `list` and `watch` on a resource, if it lacks them anywhere.
async fn missing_role(cluster: &Cluster, served: &Served) -> Result<Option<String>, ClusterError> {
    let resource = served.offer.resource.name();
    if cluster.namespaces.is_empty() || !served.offer.resource.namespaced {
        let is_allowed = may(cluster, &["list", "watch"], &resource, "", "").await?;
        return Ok((!is_allowed).then(|| "a ClusterRole, or pass --namespace".into()));
    }
    for namespace in &cluster.namespaces {
        if !may(cluster, &["list", "watch"], &resource, namespace, "").await? {
            return Ok(Some(format!("a Role of the namespace {namespace}")));
        }
    }
    Ok(None)
}

async fn check_cluster(
    cluster: &Arc<Cluster>,
    config: &Config,
    registry: &Registry,
    findings: &mut Findings,
) -> anyhow::Result<()> {
    let (name, version) = (&cluster.name, cluster.version().await?);
    findings.good(format_args!("source {name}: Kubernetes {} answers", version.git_version))?;
    match (cluster.uid().await?, registry.source(name)) {
        (_, Some(known)) if known.imported => findings.fault(format_args!("source {name}: that name holds imports\nChoose another with --kubeconfig NAME=FILE."))?,
        (None, _) => findings.note(format_args!("source {name}: cannot tell which cluster this is; grant `get` on the namespace kube-system"))?,
        (uid, Some(known)) if known.cluster_uid.is_some() && registry.sources.iter().all(|source| source.cluster_uid != uid) => findings.fault(format_args!(
            "source {name}: that name mirrors another cluster\nChoose another with --kubeconfig NAME=FILE, or see `fleetgraph source rename`."
        ))?,
        _ => {}
    }
    let WantedKinds { resources, groups, .. } = config.watched_kinds();
    let in_groups = cluster.resources_in(|group| groups.has(group)).await?;
    let resources = resources.into_iter().chain(in_groups).unique().collect_vec();
    let is_needed = |served: &Served| {
        let resource = &served.offer.resource;
        resource.is_core() || config.named_resources().contains(&resource.name())
    };
    let (mut ready, mut absent, mut forbidden) = (0, Vec::new(), Vec::new());
    for resource in resources.iter().filter(|_| !config.no_mirror) {
        let Some(served) = cluster.discover(resource).await? else {
            // A CRD's group has a dot in it.
            if resource.matches('.').count() < 2 {
                findings.fault(format_args!(
                    "source {name}: there is no {resource}\nWrite its plural and group as `kubectl api-resources -o name` does."
                ))?;
            } else {
                absent.push(resource.clone());
            }
            continue;
        };
        if !served.can_be_watched {
            findings.fault(format_args!(
                "source {name}: the API server has no watch for {resource}, so it cannot be mirrored\nLeave that kind out."
            ))?;
        } else if let Some(role) = missing_role(cluster, &served).await? {
            if !is_needed(&served) {
                forbidden.push(resource.clone());
                continue;
            }
            findings.fault(format_args!(
                "source {name}: may not read {resource}\nGrant `list` and `watch` on it in {role}."
            ))?;
        } else {
            ready += 1;
            if resource == mappings::RESOURCE {
                let entries = mapping_entries(cluster, &served).await?;
                let is_mirrored = |resource: &str| resources.iter().any(|known| known == resource);
                findings.kinds_to_add(name, kinds_to_add(&entries, &registry.catalog, is_mirrored))?;
            }
        }
    }
    if !config.no_mirror {
        findings.good(format_args!("source {name}: {} can be mirrored", counted(ready, "kind")))?;
    }
    if !forbidden.is_empty() {
        findings.warning(format_args!(
            "source {name}: may not read {}\nThe gateway works without them. To mirror them, grant `list` and `watch`.",
            forbidden.join(", ")
        ))?;
    }
    if !absent.is_empty() {
        findings.note(format_args!(
            "source {name}: not installed, and mirrored once their CRDs are: {}",
            absent.join(", ")
        ))?;
    }
    if !may(cluster, &["get"], "customresourcedefinitions.apiextensions.k8s.io", "", &resources[0]).await? {
        findings.note(format_args!(
            "source {name}: may not read CRDs, so their changes and printer columns go unnoticed; grant `get` on them"
        ))?;
    }
    let reviews = ["tokenreviews.authentication.k8s.io", "subjectaccessreviews.authorization.k8s.io"]
        .map(|resource| (&["create"][..], resource));
    for (verbs, resource) in reviews
        .into_iter()
        .chain([(&["get", "list"][..], "namespaces")])
        .filter(|_| config.auth == Some(Auth::Kubernetes))
    {
        if !may(cluster, verbs, resource, "", "").await? {
            findings.fault(format_args!(
                "source {name}: --auth kubernetes needs {resource}\nGrant `{}` on it in a ClusterRole.",
                verbs.join("` and `")
            ))?;
        }
    }
    Ok(())
}
