//! `fleetgraph serve`: all the wiring.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use futures_util::future::OptionFuture;
use itertools::Itertools;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::config::{Auth, Config, check_kind_or_group, check_namespace, prefer};
use super::database::Database;
use super::{Usage, interruption};
use crate::access::Access;
use crate::api::{self, Exposure, Gateway, Tls, check_origin};
use crate::cluster::{Cluster, ClusterChoice, Named, check_source_name};
use crate::ingest::Mirrors;
use crate::store::{ConfiguredProblems, EventLimit, PrivateServer, Retention, Store};
use crate::time::Period;

const RECONCILE_EVERY: Duration = Duration::from_secs(6 * 3600);

const EXAMPLES: &str = "\
Examples:
  fleetgraph serve --kubeconfig east=east.yaml --kubeconfig west=west.yaml
  fleetgraph serve --kind deployments.apps --retention 400d
  fleetgraph serve --in-cluster hub --listen 0.0.0.0:8443 --auth kubernetes --tls-cert tls.crt --tls-key tls.key";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Flags {
    /// The address to listen on [default: 127.0.0.1:8080]
    #[arg(long, env = "FLEETGRAPH_LISTEN", value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Mirror this kubeconfig's current context [default: the usual kubeconfig, else the pod's own cluster]
    #[arg(long, env = "FLEETGRAPH_KUBECONFIG", value_name = "[NAME=]FILE", value_delimiter = ',')]
    kubeconfig: Vec<Named>,
    /// Mirror this context
    #[arg(long, env = "FLEETGRAPH_CONTEXT", value_name = "[NAME=]CONTEXT", value_delimiter = ',')]
    context: Vec<Named>,
    /// Mirror the cluster that this pod runs in
    #[arg(long, env = "FLEETGRAPH_IN_CLUSTER", value_name = "NAME", value_parser = check_source_name)]
    in_cluster: Option<String>,
    /// List and watch only this namespace, for credentials with no cluster-wide rights
    #[arg(long, env = "FLEETGRAPH_NAMESPACES", value_name = "NAMESPACE", value_delimiter = ',', value_parser = check_namespace)]
    namespace: Vec<String>,
    /// Only answer queries, and write nothing
    #[arg(long, env = "FLEETGRAPH_NO_MIRROR", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL",
          value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    no_mirror: Option<bool>,
    /// Mirror this kind too, as deployments.apps, or a group and its subgroups, as '*.cluster.x-k8s.io'
    #[arg(long, env = "FLEETGRAPH_KIND", value_name = "PLURAL.GROUP", value_delimiter = ',', value_parser = check_kind_or_group)]
    kind: Vec<String>,
    /// Who may read. It must be given for any address but loopback [default: none]
    #[arg(long, env = "FLEETGRAPH_AUTH")]
    auth: Option<Auth>,
    /// Serve HTTPS with this PEM certificate chain, which is read again when it changes
    #[arg(long, env = "FLEETGRAPH_TLS_CERT", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM key
    #[arg(long, env = "FLEETGRAPH_TLS_KEY", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// Let pages from this origin call the gateway
    #[arg(long, env = "FLEETGRAPH_CORS_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = check_origin)]
    cors_origin: Vec<String>,
    /// Drop history that is older than this, as 400d [default: keep all]
    #[arg(long, env = "FLEETGRAPH_RETENTION", value_name = "AGE")]
    retention: Option<Period>,
    /// Send queries to this streaming replica or pooler
    #[arg(long, env = "FLEETGRAPH_READ_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    read_database_url: Option<String>,
}

impl Flags {
    pub fn over(self, mut config: Config) -> Config {
        // The three flags together say which the sources are.
        if !self.kubeconfig.is_empty() || self.in_cluster.is_some() {
            (config.kubeconfig, config.context, config.in_cluster) = (self.kubeconfig, Vec::new(), self.in_cluster);
        }
        prefer(self.context, &mut config.context);
        prefer(self.kind, &mut config.kind);
        prefer(self.namespace, &mut config.namespaces);
        prefer(self.cors_origin, &mut config.cors_origin);
        Config {
            listen: self.listen.or(config.listen),
            no_mirror: self.no_mirror.unwrap_or(config.no_mirror),
            auth: self.auth.or(config.auth),
            tls_cert: self.tls_cert.or(config.tls_cert),
            tls_key: self.tls_key.or(config.tls_key),
            retention: self.retention.or(config.retention),
            read_database_url: self.read_database_url.or(config.read_database_url),
            ..config
        }
    }
}

pub fn clusters(config: &Config) -> anyhow::Result<Vec<Arc<Cluster>>> {
    let in_cluster = config.in_cluster.as_deref().map(check_source_name).transpose().map_err(Usage)?;
    let namespaces: Vec<_> = config.namespaces.iter().sorted().dedup().cloned().collect();
    let choice = ClusterChoice {
        kubeconfigs: &config.kubeconfig,
        contexts: &config.context,
        in_cluster: in_cluster.as_deref(),
        namespaces: &namespaces,
    };
    let clusters = choice.resolve()?;
    if let Some(name) = clusters.iter().map(|cluster| &cluster.name).duplicates().next() {
        return Err(Usage(format!("two sources are named `{name}`; name each, as in --kubeconfig east=FILE")).into());
    }
    Ok(clusters.into_iter().map(Arc::new).collect())
}

fn exposure(config: &Config) -> anyhow::Result<(SocketAddr, Exposure)> {
    let listen = config.listen.as_deref().unwrap_or("127.0.0.1:8080");
    let address = listen.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    let address =
        address.ok_or_else(|| Usage(format!("--listen takes HOST:PORT, as 127.0.0.1:8080, and `{listen}` is none")))?;
    if !address.ip().is_loopback() && config.auth.is_none() {
        let advice = "pass --auth kubernetes, or --auth none if everyone who can reach it may read everything";
        return Err(Usage(format!("other machines can reach {address}, so say who may read: {advice}")).into());
    }
    let origins =
        config.cors_origin.iter().map(|origin| check_origin(origin)).collect::<Result<_, _>>().map_err(Usage)?;
    Ok((
        address,
        Exposure { origins, loopback_only: address.ip().is_loopback() && config.auth != Some(Auth::Kubernetes) },
    ))
}

pub async fn run(flags: Flags, config: Config) -> anyhow::Result<()> {
    let mut interrupted = std::pin::pin!(interruption()?);
    let running = tokio::select! {
        started = start(flags.over(config)) => started?,
        () = &mut interrupted => return Ok(()),
    };
    let Running { gateway, mirrors, listener, tls, database, config } = running;
    let (store, private) = (&database.store, database.private.clone());
    let server = tokio::spawn(api::serve(gateway.clone(), listener, tls));
    // A task of its own, as a load keeps a core busy for seconds.
    let _follower = AbortOnDropHandle::new(tokio::spawn({
        let reads = store.reads.clone();
        async move { reads.follow_present().await }
    }));
    let background = tokio::spawn({
        let (store, gateway, mirrors) = (store.clone(), gateway.clone(), mirrors.clone());
        async move {
            let has_replica = !Arc::ptr_eq(&store.primary, &store.reads);
            tokio::join!(
                store.primary.monitor(),
                store.primary.follow_commits(),
                OptionFuture::from(has_replica.then(|| store.reads.monitor())),
                gateway.run(),
                OptionFuture::from(mirrors.as_ref().map(Mirrors::run)),
                OptionFuture::from((!config.no_mirror).then(|| maintain(
                    &store,
                    config.retentions(),
                    config.max_event_revisions
                ))),
                OptionFuture::from(private.map(supervise)),
            );
        }
    });
    let stop_background = background.abort_handle();
    let mut background = std::pin::pin!(background);
    let outcome = tokio::select! {
        () = interrupted => Ok(()),
        ended = &mut background => Err(anyhow!("the gateway's background work stopped: {ended:?}")),
    };
    tracing::info!("shutting down");
    gateway.stopping.cancel();
    stop_background.abort();
    if outcome.is_ok() {
        background.await.ok();
    }
    let (served, _) = tokio::join!(server, OptionFuture::from(mirrors.as_deref().map(Mirrors::resign)));
    outcome.and(served.map_err(Into::into))
}

struct Running {
    gateway: Arc<Gateway>,
    mirrors: Option<Arc<Mirrors>>,
    listener: TcpListener,
    tls: Option<Tls>,
    database: Database,
    config: Config,
}

/// Checks the settings before it touches the database, and opens the port only once queries can be answered.
async fn start(config: Config) -> anyhow::Result<Running> {
    let (address, exposure) = exposure(&config)?;
    let tls = match (config.tls_cert.clone(), config.tls_key.clone()) {
        (Some(certificate), Some(key)) => Some(Tls::new(certificate, key)?),
        (None, None) => None,
        _ => return Err(Usage("--tls-cert and --tls-key go together".into()).into()),
    };
    let needs_review = config.auth == Some(Auth::Kubernetes);
    let clusters = if config.no_mirror && !needs_review { Vec::new() } else { clusters(&config)? };
    let access = needs_review.then(|| Access::new(&clusters, &config.access)).transpose()?;
    let bind = async || {
        TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}; stop what uses it, or choose another with --listen"))
    };
    drop(bind().await?);
    let database = if config.no_mirror {
        Database::open_to_read(&config).await?
    } else {
        Database::open(&config, ConfiguredProblems::Replace).await?
    };
    let (store, intake) = (database.store.clone(), config.intake());
    let mut mirrors = None;
    if !config.no_mirror && clusters.is_empty() {
        tracing::warn!(
            "there is no cluster to mirror: pass --kubeconfig FILE or set KUBECONFIG, or load files with `fleetgraph import`"
        );
    } else if !config.no_mirror {
        let reconcile_every = config.reconcile_every.map_or(RECONCILE_EVERY, Period::duration);
        mirrors = Some(
            Mirrors::prepare(store.clone(), intake.clone(), &clusters, config.watched_kinds(), reconcile_every).await?,
        );
    }
    store.primary.refresh().await?;
    store.await_replica().await.context("cannot read from --read-database-url")?;
    OptionFuture::from(access.as_ref().map(|access| access.start(&store.primary))).await;
    let (limits, reports) = (config.limits.clone(), config.reports.clone());
    let gateway = Gateway::new(store, intake, limits, config.database.connections, access, exposure, reports);
    gateway.try_saved_reports(&config.wanted_kinds()).await?;
    let listener = bind().await?;
    tracing::info!("listening on http{}://{}", if tls.is_some() { "s" } else { "" }, listener.local_addr()?);
    Ok(Running { gateway, mirrors, listener, tls, database, config })
}

/// Completes what new rules have outdated, and keeps history within its retention.
async fn maintain(store: &Store, mut retention: Retention, max_event_revisions: Option<u32>) {
    let complete = async {
        let mut completed = None;
        loop {
            // Whatever adds work also starts a new generation.
            let registry = store.primary.registry();
            if completed != Some(registry.generation) {
                match store.backfill.complete(&registry.catalog).await {
                    Ok(()) => completed = Some(registry.generation),
                    Err(error) => tracing::debug!("will index again: {error}"),
                }
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    let prune = async {
        let Some(shortest) = retention.shortest() else { return };
        loop {
            let pruned = retention.prune(&store.pruner).await;
            match &pruned {
                Ok(dropped) => tracing::debug!(dropped, "pruned"),
                Err(error) => tracing::warn!("cannot prune: {error}"),
            }
            let longest = Duration::from_secs(if pruned.is_ok() { 3600 } else { 60 });
            tokio::time::sleep((shortest / 10).clamp(Duration::from_secs(1), longest)).await;
        }
    };
    let limit_events = async {
        let mut limit = EventLimit::new(max_event_revisions);
        loop {
            if let Err(error) = limit.enforce(&store.pruner).await {
                tracing::debug!("will count the Events again: {error}");
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    tokio::join!(complete, prune, limit_events);
}

async fn supervise(server: Arc<PrivateServer>) {
    loop {
        tokio::time::sleep(Duration::from_secs(3)).await;
        let server = server.clone();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || server.revive()).await {
            tracing::error!("the private PostgreSQL is down: {error:#}");
        }
    }
}
