//! The faults. Each mends itself, and those with different targets overlap.

use std::fmt;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;
use lab::{Gateway, Proxy, eventually_within};

use super::rig::{GATEWAYS, Rig, SOURCES, Target};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Kill,
    Terminate,
    Pause,
    Hang,
    CrashPostgres,
    RestartApiServer,
    CompactAndRestart,
    Compact,
    CutSource,
    StallSource,
    DelaySource,
    CutDatabase,
    StallDatabase,
}

/// How many of 50 faults are of each kind. Those that stop a mirror for long are rare, so that watches do most work.
const MIX: [(Kind, usize, &str); 13] = [
    (Kind::Kill, 6, "kill a gateway"),
    (Kind::Terminate, 6, "terminate a gateway"),
    (Kind::Pause, 6, "pause a gateway"),
    (Kind::Hang, 2, "pause a gateway past its lease"),
    (Kind::CrashPostgres, 3, "crash PostgreSQL"),
    (Kind::RestartApiServer, 1, "restart an API server"),
    (Kind::CompactAndRestart, 1, "compact etcd and restart its API server"),
    (Kind::Compact, 5, "compact etcd"),
    (Kind::CutSource, 5, "cut a source off"),
    (Kind::StallSource, 4, "stall a source's connections"),
    (Kind::DelaySource, 2, "delay a source's connections"),
    (Kind::CutDatabase, 5, "cut a gateway off from the database"),
    (Kind::StallDatabase, 4, "stall a gateway's database connections"),
];
const PAST_THE_LEASE: Duration = Duration::from_secs(13);

pub struct Fault {
    kind: Kind,
    label: &'static str,
    /// Which gateway or source.
    target: usize,
    length: Duration,
}

/// The mix is dealt in rounds, so that a run of 13 faults already has one of each kind.
pub fn plan(count: usize, rng: &mut Rng) -> Vec<Fault> {
    let most = MIX.iter().map(|(_, share, _)| *share).max().unwrap_or_default();
    let deck = (0..most).flat_map(|round| MIX.into_iter().filter(move |(_, share, _)| round < *share));
    let faults = deck.cycle().take(count).map(|(kind, _, label)| {
        let targets = match kind {
            Kind::Kill | Kind::Terminate => GATEWAYS - 1,
            Kind::Pause | Kind::Hang | Kind::CutDatabase | Kind::StallDatabase => GATEWAYS,
            Kind::CrashPostgres => 1,
            _ => SOURCES.len(),
        };
        Fault { kind, label, target: rng.usize(..targets), length: Duration::from_millis(rng.u64(100..2500)) }
    });
    let mut faults: Vec<_> = faults.collect();
    rng.shuffle(&mut faults);
    faults
}

pub fn summary(faults: &[Fault]) -> String {
    let count = |kind| faults.iter().filter(|fault| fault.kind == kind).count();
    MIX.map(|(kind, _, label)| format!("{:>8}  {label}\n", count(kind))).concat()
}

impl Fault {
    pub fn cause(&self, rig: &Rig) -> Result<()> {
        let (replica, source) = (|| &rig.replicas[self.target], || &rig.sources[self.target]);
        match self.kind {
            Kind::Kill => self.end(&replica().gateway, Gateway::kill),
            Kind::Terminate => self.end(&replica().gateway, |gateway| {
                let status = gateway.terminate()?;
                ensure!(status.success(), "SIGTERM ended a gateway with {status}");
                Ok(())
            }),
            Kind::Pause => pause(&replica().gateway, self.length),
            Kind::Hang => pause(&replica().gateway, PAST_THE_LEASE),
            Kind::CrashPostgres => {
                let _turn = rig.postgres.await_turn();
                rig.postgres.crash()?;
                rig.postgres.restart()
            }
            Kind::RestartApiServer => {
                let _turn = source().cluster.await_turn();
                source().cluster.stop_api_server()?;
                source().cluster.start_api_server()
            }
            Kind::CompactAndRestart => {
                let _turn = source().cluster.await_turn();
                source().cluster.expire_resource_versions()
            }
            Kind::Compact => {
                let _turn = source().cluster.await_turn();
                source().cluster.compact_etcd()
            }
            Kind::CutSource => self.spoil(&source().link, Proxy::cut),
            Kind::StallSource => self.spoil(&source().link, Proxy::stall),
            Kind::DelaySource => self.spoil(&source().link, |link| link.delay(Duration::from_millis(200))),
            Kind::CutDatabase => self.spoil(&replica().database_link, Proxy::cut),
            Kind::StallDatabase => self.spoil(&replica().database_link, Proxy::stall),
        }
    }

    fn end(&self, gateway: &Target<Gateway>, end: impl Fn(&Gateway) -> Result<()>) -> Result<()> {
        let _turn = gateway.await_turn();
        gateway.process().ensure_running()?;
        end(gateway)?;
        sleep(self.length);
        // It refuses to start while the database is down, and is then started again, as a kubelet would.
        eventually_within(Duration::from_secs(120), || gateway.restart())
    }

    fn spoil(&self, link: &Target<Proxy>, spoil: impl Fn(&Proxy)) -> Result<()> {
        let _turn = link.await_turn();
        spoil(link);
        sleep(self.length);
        link.restore();
        Ok(())
    }
}

fn pause(gateway: &Target<Gateway>, length: Duration) -> Result<()> {
    let _turn = gateway.await_turn();
    gateway.process().ensure_running()?;
    gateway.pause()?;
    sleep(length);
    gateway.resume()
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} (number {})", self.label, self.target + 1)
    }
}
