//! The faults. Each mends itself, and those with different targets overlap.

use std::fmt;
use std::sync::mpsc::Sender;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;
use jiff::Timestamp;
use lab::{Clock, Gateway, Proxy, eventually_within};

use super::record::Failover;
use super::rig::{GATEWAYS, Replica, Rig, SOURCES, Target};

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
    FailOver,
    DatabaseClock,
    GatewayClock,
    FullDisk,
}

/// How many of 58 faults are of each kind. Those that stop a mirror for long are rare, so that watches do most work.
const MIX: [(Kind, usize, &str); 17] = [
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
    (Kind::FailOver, 2, "fail over to a standby that lacks the last commits"),
    (Kind::DatabaseClock, 2, "set the database's clock a day ahead"),
    (Kind::GatewayClock, 2, "set a gateway's clock 60 days ahead"),
    (Kind::FullDisk, 2, "fill the database's disk"),
];
const DAY: Duration = Duration::from_hours(24);
/// Added to a full disk's length, as writes only fail once the free space in the tables' pages is used up.
const TIME_TO_FILL_PAGES: Duration = Duration::from_secs(1);
const PAST_THE_LEASE: Duration = Duration::from_secs(13);

pub struct Fault {
    kind: Kind,
    label: &'static str,
    /// Which gateway or source.
    target: usize,
    length: Duration,
}

/// The mix is dealt in rounds, so that a run of 17 faults already has one of each kind.
pub fn plan(count: usize, rng: &mut Rng) -> Vec<Fault> {
    let most = MIX.iter().map(|(_, share, _)| *share).max().unwrap_or_default();
    let deck = (0..most).flat_map(|round| MIX.into_iter().filter(move |(_, share, _)| round < *share));
    let faults = deck.cycle().take(count).map(|(kind, _, label)| {
        let targets = match kind {
            Kind::Kill | Kind::Terminate | Kind::DatabaseClock | Kind::GatewayClock => GATEWAYS - 1,
            Kind::Pause | Kind::Hang | Kind::CutDatabase | Kind::StallDatabase => GATEWAYS,
            Kind::CrashPostgres | Kind::FailOver | Kind::FullDisk => 1,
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
    pub fn cause(&self, rig: &Rig, failovers: &Sender<Failover>) -> Result<()> {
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
            Kind::FailOver => Ok(failovers.send(self.fail_over(rig)?)?),
            Kind::DatabaseClock => {
                let _turns = (replica().gateway.await_turn(), rig.postgres.await_turn());
                self.set_ahead(&rig.postgres.clock, DAY, replica())
            }
            Kind::GatewayClock => {
                let _turn = replica().gateway.await_turn();
                self.set_ahead(&replica().clock, 60 * DAY, replica())
            }
            Kind::FullDisk => {
                let _turn = rig.postgres.await_turn();
                rig.postgres.disk.fill()?;
                sleep(TIME_TO_FILL_PAGES + self.length);
                rig.postgres.disk.free()
            }
        }
    }

    fn fail_over(&self, rig: &Rig) -> Result<Failover> {
        let _turn = rig.postgres.await_turn();
        let since = Timestamp::now();
        let standby = rig.postgres.lagging_standby()?;
        sleep(self.length);
        rig.postgres.fail_over(standby)?;
        Ok(Failover { since, until: Timestamp::now() })
    }

    /// A gateway prunes when it starts, so one is restarted while the clock is wrong.
    fn set_ahead(&self, clock: &Clock, lead: Duration, replica: &Replica) -> Result<()> {
        replica.gateway.process().ensure_running()?;
        clock.set_ahead(lead)?;
        replica.gateway.terminate()?;
        start_again(&replica.gateway)?;
        sleep(self.length);
        clock.set_true()
    }

    fn end(&self, gateway: &Target<Gateway>, end: impl Fn(&Gateway) -> Result<()>) -> Result<()> {
        let _turn = gateway.await_turn();
        gateway.process().ensure_running()?;
        end(gateway)?;
        sleep(self.length);
        start_again(gateway)
    }

    fn spoil(&self, link: &Target<Proxy>, spoil: impl Fn(&Proxy)) -> Result<()> {
        let _turn = link.await_turn();
        spoil(link);
        sleep(self.length);
        link.restore();
        Ok(())
    }
}

/// It refuses to start while the database is down, and is then started again, as a kubelet would.
fn start_again(gateway: &Gateway) -> Result<()> {
    eventually_within(Duration::from_secs(120), || gateway.restart())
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
