//! Every revision comes back exactly, from the gateway and from SQL alike, through random edits, prunes and scrubs.

use std::collections::BTreeSet;

use anyhow::Result;
use fastrand::Rng;
use itertools::Itertools;
use lab::{Database, Gateway, Scratch};
use serde_json::{Value, json};

use super::series::minute;
use crate::access::config_file;
use crate::stage::objects::object;
use crate::stage::{BINARY, POSTGRES, import, items, reader};

const POLICIES: usize = 12;
const ROUNDS: i64 = 16;
/// Each scrub makes one more of these fields of `spec` a secret.
const SECRETS: [&str; 2] = ["first", "second"];
const KEYS: [&str; 4] = ["0", "a", "b", "name"];
/// What no revision needs any more.
const LEFTOVERS: &str = "
    SET search_path = fleetgraph;
    SELECT (SELECT count(*) FROM document d WHERE id NOT IN (SELECT id FROM revision UNION SELECT coalesce(base, 0) FROM document))
         + (SELECT count(*) FROM shared_values WHERE id NOT IN (SELECT shared FROM revision))
         + (SELECT count(*) FROM tracked_list WHERE id NOT IN (SELECT list_id FROM stay))";

fn any_value(random: &mut Rng, depth: usize) -> Value {
    let length = random.usize(..4);
    match random.usize(..if depth == 0 { 5 } else { 9 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => json!([1, -2.5, 1_u64 << 60])[random.usize(..3)].clone(),
        3 | 4 => ["x", "ü\"\\", ""][random.usize(..3)].into(),
        5 | 6 => (0..length).map(|_| any_value(random, depth - 1)).collect(),
        _ => (0..length).map(|_| (KEYS[random.usize(..4)], any_value(random, depth - 1))).collect(),
    }
}

/// Changes one place in a value.
fn edit(value: &mut Value, random: &mut Rng) {
    let choice = random.usize(..8);
    match value {
        Value::Object(members) if choice == 0 => _ = members.shift_remove(KEYS[random.usize(..4)]),
        Value::Object(members) if choice < 7 => {
            edit(members.entry(KEYS[random.usize(..4)]).or_insert(Value::Null), random)
        }
        Value::Array(items) if !items.is_empty() && choice < 7 => {
            let (place, other) = (random.usize(..items.len()), random.usize(..items.len()));
            match choice {
                0 => _ = items.remove(place),
                1 => items.insert(place, any_value(random, 2)),
                2 => items.swap(place, other),
                3 => items.rotate_left(place),
                _ => edit(&mut items[place], random),
            }
        }
        _ => *value = any_value(random, 3),
    }
}

fn change(policy: &mut Value, round: i64, random: &mut Rng) {
    policy["spec"]["round"] = round.into();
    for _ in 0..random.usize(..4) {
        edit(&mut policy["spec"]["free"], random);
    }
    for secret in SECRETS {
        match random.usize(..6) {
            0 => policy["spec"][secret] = format!("{secret}-hunter{round}").into(),
            1 => _ = policy["spec"].as_object_mut().and_then(|spec| spec.shift_remove(secret)),
            _ => {}
        }
    }
    if random.usize(..4) == 0 {
        policy["metadata"]["labels"] = json!({"tier": random.u8(..2).to_string()});
    }
    let Value::Array(clusters) = &mut policy["status"]["status"] else { return };
    let name = format!("c{}", random.u8(..6));
    clusters.retain(|entry| entry["clustername"] != name);
    if let Some(state) = ["Compliant", "NonCompliant"].get(random.usize(..3)) {
        clusters.insert(random.usize(..=clusters.len()), json!({"clustername": name, "compliant": state}));
    }
}

struct Revision {
    since: i64,
    until: Option<i64>,
    object: Value,
}

struct Model {
    revisions: Vec<Revision>,
    cutoff: i64,
}

impl Model {
    fn kept(&self) -> impl Iterator<Item = &Revision> {
        self.revisions.iter().filter(|revision| revision.until.is_none_or(|until| until >= self.cutoff))
    }

    fn at(&self, time: i64) -> impl Iterator<Item = &Value> {
        let valid =
            self.revisions.iter().filter(move |it| it.since <= time && it.until.is_none_or(|until| time < until));
        valid.map(|revision| &revision.object).sorted_by_key(|object| object["metadata"]["name"].to_string())
    }

    fn check(&self, database: &Database, gateway: &Gateway, now: i64) -> Result<()> {
        let stored =
            database.sql(r#"SELECT object FROM reporting.policies_history ORDER BY valid_from, name COLLATE "C""#)?;
        let stored: Vec<Value> = stored.lines().map(serde_json::from_str).try_collect()?;
        assert_eq!(stored, self.kept().map(|revision| revision.object.clone()).collect_vec());
        assert_eq!(database.sql(LEFTOVERS)?, "0");
        for time in self.cutoff..=now {
            self.check_gateway(gateway, time)?;
            self.check_stays(database, time)?;
        }
        Ok(())
    }

    fn check_gateway(&self, gateway: &Gateway, time: i64) -> Result<()> {
        let query = r#"query($at: DateTime) { policies(asOf: $at) {
            nodes { raw part: raw(path: "spec.free.a") managedClusters { totalCount } }
            groups(by: ["metadata.name", "raw.spec.free", "raw.spec.free.a.b", "metadata.labels.tier"]) { key } } }"#;
        let found = gateway.query(query, json!({"at": minute(time)}))?["policies"].take();
        let node = |object: &Value| {
            let clusters = json!({"totalCount": items(&object["status"]["status"]).len()});
            json!({"raw": object, "part": object["spec"]["free"]["a"], "managedClusters": clusters})
        };
        assert_eq!(found["nodes"], self.at(time).map(node).collect::<Value>(), "at {time}");
        // Groups are read in SQL, a part at a time.
        let key = |object: &Value| {
            let (metadata, free) = (&object["metadata"], &object["spec"]["free"]);
            json!([metadata["name"], free, free["a"]["b"], metadata["labels"]["tier"]])
        };
        let keys =
            items(&found["groups"]).iter().map(|group| group["key"].clone()).sorted_by_key(|key| key[0].to_string());
        assert_eq!(keys.collect_vec(), self.at(time).map(key).collect_vec(), "at {time}");
        Ok(())
    }

    fn check_stays(&self, database: &Database, time: i64) -> Result<()> {
        let stays = database.sql(&format!(
            "SELECT json_build_array(policy, cluster, compliant)::jsonb FROM reporting.policy_compliance_history
             WHERE valid_from <= '{0}' AND valid_to > '{0}'",
            minute(time)
        ))?;
        let entries = self.at(time).flat_map(|object| {
            let entry = |entry: &Value| {
                format!("[{}, {}, {}]", object["metadata"]["name"], entry["clustername"], entry["compliant"])
            };
            items(&object["status"]["status"]).iter().map(entry)
        });
        assert_eq!(stays.lines().sorted().collect_vec(), entries.sorted().collect_vec(), "at {time}");
        Ok(())
    }
}

fn new_policy(number: usize, round: i64) -> Value {
    // A short object gets a new base more often.
    let spec =
        json!({"padding": "x".repeat(300 << (number % 4)), "free": {"a": {"b": [{"name": "x"}, {"name": "y"}]}}});
    let body = json!({"metadata": {"uid": format!("{number}-{round}")}, "spec": spec, "status": {"status": []}});
    object("Policy", &format!("n/p{number:02}"), body)
}

fn redact(object: &mut Value, secrets: &[&str]) {
    for secret in secrets {
        if let Some(value) = object["spec"].get_mut(*secret) {
            *value = "REDACTED".into();
        }
    }
}

fn run(seed: u64) -> Result<()> {
    let (database, folder, mut random) = (POSTGRES.new_database()?, Scratch::new("config")?, Rng::with_seed(seed));
    let clusters = (0..6).map(|number| object("ManagedCluster", &format!("c{number}"), json!({}))).collect_vec();
    import(&database, "dump", &clusters, &["--at", &minute(0)])?;
    let (gateway, url) = (reader(&database, &[])?, database.url());
    let (mut model, mut secrets) = (Model { revisions: Vec::new(), cutoff: 0 }, &SECRETS[..0]);
    let mut policies = (0..POLICIES).map(|number| new_policy(number, 0)).collect_vec();
    let config = |secrets: &[&str]| {
        let paths = secrets.iter().map(|secret| format!("spec.{secret}")).collect_vec();
        config_file(&folder, &json!({"kinds": [{"resource": "Policy", "secrets": paths}]}))
    };
    for round in 0..ROUNDS {
        let changed: BTreeSet<_> = (0..POLICIES).filter(|_| round == 0 || random.usize(..4) > 0).collect();
        for &number in &changed {
            let policy = &mut policies[number];
            if random.usize(..20) == 0 {
                *policy = new_policy(number, round);
            }
            change(policy, round, &mut random);
            let before =
                model.revisions.iter_mut().rfind(|it| it.object["metadata"]["name"] == policy["metadata"]["name"]);
            before.into_iter().for_each(|before| before.until = Some(round));
            model.revisions.push(Revision { since: round, until: None, object: policy.clone() });
        }
        import(&database, "dump", &policies, &["--at", &minute(round), "--config", &config(secrets)?])?;
        if round % 5 == 4 {
            model.cutoff = random.i64(model.cutoff..round);
            BINARY.run(&["prune", "--before", &minute(model.cutoff), "--database-url", &url])?;
        }
        if round % 6 == 5 {
            secrets = &SECRETS[..=secrets.len()];
            BINARY.run(&["scrub", "--config", &config(secrets)?, "--database-url", &url])?;
            let dump = database.dump()?;
            assert!(secrets.iter().all(|secret| !dump.contains(&format!("{secret}-hunter"))), "a secret is left");
        }
        model.revisions.iter_mut().for_each(|revision| redact(&mut revision.object, secrets));
        if round % 6 == 5 || round == ROUNDS - 1 {
            model.check(&database, &gateway, round)?;
        }
    }
    let forms = "SELECT count(patch) > count(*) / 3 AND count(body) > count(*) / 10 FROM fleetgraph.document";
    assert_eq!(database.sql(forms)?, "t", "both patches and bases were tried");
    BINARY.run(&["source", "remove", "dump", "--database-url", &url])?;
    assert_eq!(database.sql(LEFTOVERS)?, "0");
    Ok(())
}

#[test]
fn every_revision_is_rebuilt_exactly() -> Result<()> {
    [1, 2].into_iter().try_for_each(run)
}
