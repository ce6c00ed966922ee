//! The fleet's clusters, however each was made.

use anyhow::Result;
use serde_json::json;

use super::shapes::agent;
use super::{cloud, machine, policy, vm};
use crate::history::series::{ARCHIVE, deployment, minute, pick, record, with};
use crate::stage::objects::object;

#[test]
fn each_cluster_has_one_entry_with_its_capacity_and_problems() -> Result<()> {
    let inventory = json!({"cpu": {"count": 16}, "memory": {"physicalBytes": 1024}});
    let sized = |name| with(agent(name, "known", &[]), "status.inventory", inventory.clone());
    let events = json!({"status": {"clustersWithEvent": {"edge": {"eventTime": minute(0)}}}});
    let state = |healthy: bool| {
        let objects = vec![
            deployment("n/edge", "a"),
            object("ManagedCluster", "edge", json!({})),
            object("ManagedCluster", "adopted", json!({})),
            sized("a"),
            with(sized("b"), "spec.approved", healthy),
            vm("one", json!({"vmState": if healthy { "Creating" } else { "Failed" }})),
            machine("one", json!({})),
            policy("n/audit", &[("edge", if healthy { "Compliant" } else { "NonCompliant" })]),
            object("PolicyAutomation", "n/mend", events.clone()),
        ];
        [cloud(), objects].concat()
    };
    record("fleet", &[(0, state(true)), (30, state(false))])?;
    let page = |arguments: &str| {
        let fields = "name type managedCluster { kind } hosts { totalCount } vms { totalCount } capacity { cpuCount unknownCount }
            triggeredAutomations { totalCount } violatedPolicies { metadata { name } } problemCount problems { report name }";
        let query = format!(
            "{{ fleetClusters(source: \"fleet\" {arguments}) {{ totalCount pageInfo {{ endCursor }} nodes {{ {fields} }} }} }}"
        );
        ARCHIVE.query(&query, json!({})).map(|mut data| data["fleetClusters"].take())
    };

    let nodes = page("")?["nodes"].take();
    let columns = "name type managedCluster.kind hosts.totalCount vms.totalCount capacity.cpuCount triggeredAutomations.totalCount";
    let expected = json!([
        ["adopted", "MANAGED_CLUSTER", "ManagedCluster", 0, 0, 0, 0],
        ["cloud", "CLUSTER_API", null, 0, 1, 0, 0],
        ["edge", "CLUSTER_DEPLOYMENT", "ManagedCluster", 2, 0, 32, 1],
    ]);
    assert_eq!(pick(&nodes, columns), expected);
    assert_eq!(pick(&nodes, "capacity.unknownCount"), json!([[1], [1], [0]]), "only hosts tell their size");
    assert_eq!(pick(&nodes[1]["problems"], "report name"), json!([["machine-failures", "one"]]));
    assert_eq!(
        pick(&nodes[2]["problems"], "report name"),
        json!([["blocked-hosts", "b"], ["policy-compliance", "audit"]])
    );
    assert_eq!(pick(&nodes[2]["violatedPolicies"], "metadata.name"), json!([["audit"]]));

    let worst = page("orderBy: PROBLEMS, first: 2")?;
    assert_eq!(worst["totalCount"], 3);
    assert_eq!(page("hasProblems: true, first: 1")?["totalCount"], 2);
    for (arguments, expected) in [
        ("orderBy: PROBLEMS, first: 2".into(), json!([["edge", 2], ["cloud", 1]])),
        (format!("orderBy: PROBLEMS, after: {}", worst["pageInfo"]["endCursor"]), json!([["adopted", 0]])),
        ("hasProblems: true".into(), json!([["cloud", 1], ["edge", 2]])),
        ("hasProblems: false".into(), json!([["adopted", 0]])),
        (format!("hasProblems: true, asOf: \"{}\"", minute(10)), json!([])),
        ("last: 1".into(), json!([["edge", 2]])),
        ("name: \"cloud\"".into(), json!([["cloud", 1]])),
        ("name: \"clou\"".into(), json!([])),
        ("search: \"LOU\"".into(), json!([["cloud", 1]])),
        (format!("asOf: \"{}\"", minute(10)), json!([["adopted", 0], ["cloud", 0], ["edge", 0]])),
        (format!("asOf: \"{}\"", minute(-10)), json!([])),
    ] {
        assert_eq!(pick(&page(&arguments)?["nodes"], "name problemCount"), expected, "{arguments}");
    }

    let path = "/api/v1/fleetclusters?source=fleet&sort=problems&limit=2";
    let first = ARCHIVE.get(path)?.json()?;
    let columns =
        "name capacity.hostCount capacity.vmCount violatedPolicies.0.name triggeredAutomations.0.name problemCount";
    assert_eq!(
        pick(&first["items"], columns),
        json!([["edge", 2, 0, "audit", "mend", 2], ["cloud", 0, 1, null, null, 1]])
    );
    let rest = ARCHIVE.get(&format!("{path}&continue={}", first["continue"].as_str().unwrap_or_default()))?.json()?;
    assert_eq!(pick(&rest["items"], "name"), json!([["adopted"]]));
    for (flag, expected) in [(true, json!([["cloud"], ["edge"]])), (false, json!([["adopted"]]))] {
        let list = ARCHIVE.get(&format!("/api/v1/fleetclusters?source=fleet&hasProblems={flag}"))?.json()?;
        assert_eq!(pick(&list["items"], "name"), expected, "{flag}");
    }
    Ok(())
}
