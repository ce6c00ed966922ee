//! The report `policy-compliance`, and the warnings that reports give.

use anyhow::Result;
use itertools::Itertools;
use lab::Scratch;
use serde_json::{Value, json};

use super::shapes::replica;
use super::{policy, rows};
use crate::access::config_file;
use crate::history::series::{ARCHIVE, host, minute, pick, record, with};
use crate::stage::objects::object;
use crate::stage::{POSTGRES, import, items, reader};

const GOOD: &str = "Compliant";
const BAD: &str = "NonCompliant";
const REGION: &str = "managedCluster.metadata.labels.region";

fn managed(name: &str, region: &str) -> Value {
    object("ManagedCluster", name, json!({"metadata": {"labels": {"region": region}}}))
}

#[test]
fn policy_compliance_accounts_for_every_second() -> Result<()> {
    let root = |a| policy("n/audit", &[("a", a), ("b", GOOD)]);
    record(
        "compliance",
        &[
            (0, vec![root(GOOD), policy("n/retired", &[("a", BAD)]), replica("audit", "a", GOOD, 0)]),
            (10, vec![root(BAD), policy("n/retired", &[("a", BAD), ("b", "Pending")])]),
            (30, vec![root(GOOD)]),
            (50, vec![root(BAD)]),
        ],
    )?;
    let columns = "policy cluster compliantSeconds nonCompliantSeconds pendingSeconds unobservedSeconds violations";
    let expected = json!([
        ["audit", "a", 1800, 1800, 0, 300, 2],
        ["audit", "b", 3600, 0, 0, 300, 0],
        ["retired", "a", 0, 1800, 0, 300, 1],
        ["retired", "b", 0, 0, 1200, 300, 0],
    ]);
    assert_eq!(pick(&rows("policy-compliance", "compliance", (-5, 60), &[])?, columns), expected);
    // The violations end and begin exactly at this window's edges.
    let between = json!([["audit", "a", 1200, 0, 0, 0, 0], ["audit", "b", 1200, 0, 0, 0, 0]]);
    assert_eq!(pick(&rows("policy-compliance", "compliance", (30, 50), &[])?, columns), between);
    Ok(())
}

#[test]
fn compliance_goes_to_the_region_that_the_cluster_had_at_the_time() -> Result<()> {
    let clusters = |region| vec![managed("a", region), managed("b", "amer")];
    let roots = vec![policy("n/audit", &[("a", BAD), ("b", GOOD)])];
    let replicas = vec![replica("audit", "a", BAD, 0), replica("audit", "b", GOOD, 0)];
    for (source, policies) in
        [("roots", roots.clone()), ("replicas", replicas.clone()), ("both-policies", [roots, replicas].concat())]
    {
        record(source, &[(0, [policies, clusters("emea")].concat()), (20, clusters("apac"))])?;
        let report = |more| rows("policy-compliance", source, (0, 60), more);
        let columns = "namespace policy cluster compliantSeconds nonCompliantSeconds";
        let row = |cluster, good, bad| json!(["n", "audit", cluster, good, bad]);
        assert_eq!(pick(&report(&[])?, columns), json!([row("a", 0, 3600), row("b", 3600, 0)]), "{source}");

        let by_region = report(&[("by", REGION)])?;
        assert_eq!(items(&by_region).iter().map(|row| &row[REGION]).collect::<Vec<_>>(), ["apac", "emea", "amer"]);
        assert_eq!(pick(&by_region, columns), json!([row("a", 0, 2400), row("a", 0, 1200), row("b", 3600, 0)]));

        for (selector, expected) in [
            ("region=emea", json!([row("a", 0, 1200)])),
            ("region in (apac,amer)", json!([row("a", 0, 2400), row("b", 3600, 0)])),
            ("region=mars", json!([])),
        ] {
            let chosen = rows("policy-compliance", source, (0, 60), &[("clusterSelector", selector)])?;
            assert_eq!(pick(&chosen, columns), expected, "{source}: {selector}");
        }
    }
    Ok(())
}

#[test]
fn a_path_or_selector_that_finds_nothing_gets_a_warning() -> Result<()> {
    let spare = with(host("n/a", None, "worker"), "status.debugInfo.state", "known-unbound");
    record("warnings", &[(0, vec![policy("n/audit", &[("a", BAD)]), managed("a", "emea"), spare])])?;
    let ask = |report: &str, parameter| {
        let parameters = [("source", "warnings"), ("since", &minute(0)), ("until", &minute(60)), parameter];
        ARCHIVE.get_with(&format!("/api/v1/reports/{report}"), &parameters)
    };
    for (report, parameter, hint) in [
        ("policy-compliance", ("by", "metadata.labels.region"), Some("`managedCluster.`")),
        ("policy-compliance", ("labelSelector", "region=emea"), Some("`clusterSelector`")),
        ("policy-compliance", ("clusterSelector", "region=mars"), Some("no ManagedCluster")),
        ("policy-compliance", ("by", REGION), None),
        ("policy-compliance", ("clusterSelector", "region=emea"), None),
        ("free-hosts", ("by", "metadata.labels.region"), Some("no Agent")),
        ("free-hosts", ("labelSelector", "region=emea"), Some("the kind Agent")),
        // The selector finds a host, and nothing is wrong with it.
        ("blocked-hosts", ("fieldSelector", "spec.role=worker"), None),
    ] {
        let reply = ask(report, parameter)?.success()?;
        let warnings = reply.json()?["warnings"].take();
        assert_eq!(items(&warnings).len(), usize::from(hint.is_some()), "{report} {parameter:?}: {warnings}");
        assert!(hint.is_none_or(|hint| warnings.to_string().contains(hint)), "{warnings}");
        assert!(hint.is_none() || reply.header("warning").is_some(), "a sheet has only the header");
    }
    assert_eq!(ask("free-hosts", ("clusterSelector", "region=emea"))?.status, 400);
    assert_eq!(ask("policy-compliance", ("clusterSelector", "region in ("))?.status, 400);
    Ok(())
}

#[test]
fn compliance_goes_to_the_label_that_the_policy_had_at_the_time() -> Result<()> {
    let root = |severity, state| with(policy("n/audit", &[("a", state)]), "metadata.labels.severity", severity);
    record("severity", &[(0, vec![root("low", BAD)]), (10, vec![root("high", BAD)]), (40, vec![root("high", GOOD)])])?;
    let report = |more| rows("policy-compliance", "severity", (0, 60), more);
    let columns = "compliantSeconds nonCompliantSeconds violations lastState";
    let (high, low) = (json!([1200, 1800, 1, GOOD]), json!([0, 600, 1, BAD]));
    assert_eq!(pick(&report(&[("by", "metadata.labels.severity")])?, columns), json!([high, low]));
    assert_eq!(pick(&report(&[("labelSelector", "severity=low")])?, columns), json!([low]));
    Ok(())
}

#[test]
fn a_report_too_long_for_one_reply_is_streamed_as_lines() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    let clusters = (0..1000).map(|number| format!("site-{number:04}")).collect_vec();
    let states = clusters.iter().map(|name| (name.as_str(), GOOD)).collect_vec();
    let mut objects = (0..21).map(|number| policy(&format!("n/p{number:02}"), &states)).collect_vec();
    let spare = |number| with(host(&format!("n/h{number}"), None, "worker"), "status.debugInfo.state", "known-unbound");
    objects.extend((0..700).map(spare));
    import(&database, "dump", &objects, &["--at=-1d"])?;
    let gateway = reader(&database, &["--config", &config_file(&folder, &json!({"limits": {"replyObjects": 600}}))?])?;

    for (report, count) in [("policy-compliance", 21_000), ("free-hosts", 700)] {
        let ask = |format| gateway.get(&format!("/api/v1/reports/{report}?format={format}"));
        let refused = ask("json")?;
        assert!(refused.status >= 400 && refused.body.contains("stream NDJSON or CSV"), "{refused:?}");
        assert_eq!(ask("ndjson")?.success()?.body.lines().count(), count, "{report}");

        let csv = ask("csv")?.success()?;
        assert!(csv.header("warning").is_some_and(|warning| warning.contains("gap")));
        let rows = csv.body.lines().skip(1).collect_vec();
        assert!(rows.len() == count && rows.is_sorted() && rows.iter().all_unique(), "{report}");
    }
    Ok(())
}
