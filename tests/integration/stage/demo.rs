//! The demo's fleet, with fewer moments of its past.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use lab::fleet::{Detail, Fleet, KINDS, Kind};
use lab::simulation::Simulation;
use lab::{Database, Gateway};
use serde_json::json;

use super::{POSTGRES, import, reader};

const DAY: i64 = 24 * 60;
/// In minutes before now, as the ages below are.
const ROLLOUT: i64 = 5 * DAY;
const INCIDENT: i64 = 5 * 60;

pub struct Demo {
    pub gateway: Gateway,
    pub database: Database,
    /// That of the first change, so that a stream from it has something to send.
    pub cursor: String,
}

pub static DEMO: LazyLock<Demo> = LazyLock::new(|| demo().expect("the fleet is imported"));

fn demo() -> Result<Demo> {
    let (database, now) = (POSTGRES.new_database()?, Timestamp::now());
    let time_at = |age| (now - SignedDuration::from_mins(age)).to_string();
    let mut simulation = Simulation::new(1, 12, Detail::Rich, time_at(31 * DAY).parse()?);
    for age in [31 * DAY, 12 * DAY, ROLLOUT, ROLLOUT - 10, ROLLOUT - 15, 0] {
        let time = time_at(age);
        if age == 12 * DAY {
            // Enough for some VMs to be replaced.
            for days in (13..20).rev() {
                simulation.step(time_at(days * DAY).parse()?);
            }
        }
        if age == 0 {
            for moment in simulation.plan_incident(time_at(INCIDENT).parse()?) {
                simulation.follow_plans(moment);
                import_fleet(&database, simulation.fleet(), &moment.to_string())?;
            }
        }
        if age == ROLLOUT {
            simulation.step_with_rollout(time.parse()?);
        } else {
            simulation.step(time.parse()?);
        }
        import_fleet(&database, simulation.fleet(), &time)?;
    }
    let gateway = reader(&database, &[])?;
    let first = gateway.query("{ changes(first: 1) { nodes { cursor } } }", json!({}))?;
    let cursor = first["changes"]["nodes"][0]["cursor"].as_str().context("there is no change")?.into();
    Ok(Demo { gateway, database, cursor })
}

fn import_fleet(database: &Database, fleet: &Fleet, time: &str) -> Result<()> {
    let mut objects = KINDS.map(Kind::empty_list).to_vec();
    objects.extend(fleet.objects().map(|object| fleet.with_managed_fields(object)));
    import(database, "demo", &objects, &["--at", time, "--prune"]).map(drop)
}
