//! Page numbers.

use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use lab::Gateway;
use serde_json::{Value, json};

use super::refusal;
use crate::history::series::{ARCHIVE, deployment, host, minute, pick, record, with};
use crate::stage::{error_code, items};

static PAGED: LazyLock<&Gateway> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(3);
    let mut state = (0..7).map(|index| deployment(&format!("n/c{index}"), ["a", "b"][index % 2])).collect_vec();
    state.extend((0..23).map(|index| {
        let host =
            host(&format!("n/h{index}"), Some(&format!("c{}", index % 3)), ["worker", "master"][random.usize(..2)]);
        let host = with(host, "status.inventory.cpu.count", random.choice([None, Some(8), Some(64)]).flatten());
        with(host, "status.debugInfo.state", if index % 2 == 0 { "error" } else { "known" })
    }));
    record("offset", &[(0, state.clone()), (10, state[..state.len() - 3].into())]).expect("the fleet is imported");
    &ARCHIVE
});

fn list(route: &str, more: &str) -> Result<Value> {
    PAGED.get(&format!("/api/v1/{route}&source=offset{more}"))?.success()?.json()
}

#[test]
fn a_page_at_an_offset_is_that_part_of_the_whole_list() -> Result<()> {
    let past = format!("agents?sort=spec.role&asOf={}", minute(5));
    for route in [
        "agents?",
        "agents?sort=-status.inventory.cpu.count,spec.role",
        "agents?sort=cluster.spec.baseDomain,-observedAt",
        "agents?sort=-metadata.name&includeDeleted=true",
        "agents?fieldSelector=spec.role=worker",
        &past,
        "namespaces/n/clusterdeployments/c0/agents?sort=status.inventory.cpu.count",
        "problems?",
        "fleetclusters?sort=problems",
    ] {
        let whole = list(route, "")?["items"].take();
        let whole = items(&whole);
        assert!(whole.len() > 5, "{route} is dull");
        for offset in [0, 1, 3, whole.len() - 1, whole.len(), whole.len() + 5] {
            let page = list(route, &format!("&offset={offset}&limit=2"))?;
            let part = |start| whole.iter().skip(start).take(2).collect_vec();
            assert_eq!(items(&page["items"]).iter().collect_vec(), part(offset), "{route} at {offset}");
            assert_eq!(page["totalCount"], whole.len(), "{route} at {offset}");
            assert_eq!(page["continue"].is_string(), offset + 2 < whole.len(), "{route} at {offset}");
            if let Some(token) = page["continue"].as_str() {
                let next = list(route, &format!("&continue={token}&limit=2"))?;
                assert_eq!(items(&next["items"]).iter().collect_vec(), part(offset + 2), "{route} after {offset}");
            }
        }
    }
    Ok(())
}

#[test]
fn nested_lists_sheets_and_links_take_it_too() -> Result<()> {
    let query = r#"{ clusterDeployments(source: "offset", first: 2, offset: 1) {
        pageInfo { hasPreviousPage }
        nodes { agents(first: 1, offset: 2) { nodes { metadata { name } } } }
    } }"#;
    let clusters = PAGED.query(query, json!({}))?["clusterDeployments"].take();
    assert_eq!(clusters["pageInfo"]["hasPreviousPage"], true);
    assert_eq!(pick(&clusters["nodes"], "agents.nodes.0.metadata.name"), json!([["h13"], ["h17"]]));

    let sheet = PAGED.get("/api/v1/agents?source=offset&offset=18&fields=metadata.name&format=csv")?;
    assert_eq!(sheet.body.lines().collect_vec(), ["metadata.name", "h8", "h9"]);
    let page = PAGED.get("/api/v1/agents?source=offset&offset=3&limit=2")?;
    assert!(page.header("link").is_some_and(|link| link.contains("continue=") && !link.contains("offset=3")));
    Ok(())
}

#[test]
fn a_bad_offset_is_explained() -> Result<()> {
    let token = list("agents?", "&limit=1")?["continue"].take();
    for (more, cause) in [
        (format!("offset=1&continue={}", token.as_str().unwrap_or_default()), "takes no cursor"),
        ("offset=100001".into(), "at most 100000"),
        ("offset=-1".into(), "offset"),
        ("offset=two".into(), "offset"),
    ] {
        for format in ["json", "csv"] {
            let words = refusal(&PAGED, &format!("agents?source=offset&format={format}&{more}"))?;
            assert!(words.contains(cause), "{more}: {words}");
        }
    }
    for arguments in [format!("after: {token}"), "last: 1".into()] {
        let reply = PAGED.graphql(&format!("{{ agents(offset: 1, {arguments}) {{ totalCount }} }}"), json!({}))?;
        assert_eq!(error_code(&reply), "BAD_REQUEST");
    }
    Ok(())
}
