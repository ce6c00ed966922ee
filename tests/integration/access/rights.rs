//! What `get`, `list` and `watch` each allow, and for which life of a namespace.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use lab::eventually;
use serde_json::{Value, json};

use super::account::{Account, agents_path, on_agents};
use super::stream::Stream;
use super::{GUARDED, addresses, agent, agents, await_agents};
use crate::stage::expect;
use crate::stage::objects::{named, object};

#[test]
fn get_allows_a_fetch_by_name_or_id_and_nothing_more() -> Result<()> {
    GUARDED.add_agents(&["fetch/granted", "fetch/other"])?;
    let reference = json!({"spec": {"clusterDeploymentName": {"namespace": "fetch", "name": "site"}}});
    GUARDED.cluster.create(&object("ClusterDeployment", "fetch/site", json!({})))?;
    GUARDED.cluster.patch(&agent("fetch/granted"), reference)?;
    let by_name =
        |name: &str, fields: &str| format!(r#"{{ agent(namespace: "fetch", name: "{name}") {{ {fields} }} }}"#);
    let joined = by_name("granted", "cluster { metadata { name } }");
    expect(&GUARDED.admin(), &joined, json!({"agent": {"cluster": named("site")}}))?;
    let (account, mut rules) = (Account::new(&GUARDED.cluster, "fetcher")?, on_agents(&["get"]));
    rules[0]["resourceNames"] = json!(["granted"]);
    account.grant(Some("fetch"), rules)?;
    account.await_right(&format!("{}/granted", agents_path("fetch")))?;
    let user = account.at(&GUARDED.gateway);

    for (name, found, rest, kubernetes) in [("granted", named("granted"), 200, 200), ("other", Value::Null, 404, 403)] {
        assert_eq!(user.query(&by_name(name, "metadata { name }"), json!({}))?["agent"], found);
        let id = &GUARDED.admin().query(&by_name(name, "id"), json!({}))?["agent"]["id"];
        let by_id = format!("{{ node(id: {id}) {{ ... on Agent {{ metadata {{ name }} }} }} }}");
        assert_eq!(user.query(&by_id, json!({}))?["node"], found);
        assert_eq!(user.get(&format!("/api/v1/namespaces/fetch/agents/{name}"))?.status, rest);
        assert_eq!(user.get(&format!("/k8s/hub{}/{name}", agents_path("fetch")))?.status, kubernetes);
    }
    assert_eq!(user.query(&joined, json!({}))?, json!({"agent": {"cluster": null}}));
    assert_eq!(agents(&user)?, [""; 0]);
    assert_eq!(user.get(&format!("/k8s/hub{}", agents_path("fetch")))?.status, 403);

    for route in ["", "/history", "/cluster"] {
        let reply = |name: &str| {
            let reply = user.get(&format!("/api/v1/namespaces/fetch/agents/{name}{route}"))?;
            anyhow::Ok((reply.status, reply.body.replace(name, "NAME")))
        };
        assert_eq!(reply("other")?, reply("absent")?, "a hidden object should look like one that never was");
    }
    Ok(())
}

#[test]
fn a_stream_needs_both_list_and_watch() -> Result<()> {
    let objects = ["may-list/listed", "may-watch/watched", "may-do-both/streamed"];
    GUARDED.add_agents(&objects)?;
    let account = Account::new(&GUARDED.cluster, "watcher")?;
    account.grant(Some("may-list"), on_agents(&["list"]))?;
    account.grant(Some("may-watch"), on_agents(&["watch"]))?;
    account.grant(Some("may-do-both"), on_agents(&["list", "watch"]))?;
    let user = account.at(&GUARDED.gateway);
    await_agents(&user, &["may-do-both/streamed", "may-list/listed"])?;

    let cursor = &user.query("{ agents { changeCursor } }", json!({}))?["agents"]["changeCursor"];
    let changes =
        |field| format!("subscription {{ {field}(after: {cursor}) {{ object {{ metadata {{ name labels }} }} }} }}");
    let streams = [
        Stream::socket(&GUARDED.gateway, &account.token, &changes("agentChanges"))?,
        Stream::events(&user, &changes("changes"))?,
        Stream::events(&user, "subscription { agents { nodes { metadata { name labels } } } }")?,
        Stream::lines(&user, &format!("/api/v1/changes?watch=true&after={}", cursor.as_str().unwrap_or_default()))?,
        Stream::lines(&user, &format!("/k8s/hub{}?watch=true", agents_path("may-do-both")))?,
    ];
    for address in objects {
        GUARDED.cluster.patch(&agent(address), json!({"metadata": {"labels": {"state": "poked"}}}))?;
    }
    for stream in streams {
        let received = stream.until("poked")?;
        assert!(
            received.contains("streamed") && !received.contains("listed") && !received.contains("watched"),
            "{received}"
        );
    }
    for namespace in ["may-list", "may-watch"] {
        assert_eq!(user.get(&format!("/k8s/hub{}?watch=true&timeoutSeconds=1", agents_path(namespace)))?.status, 403);
    }
    Ok(())
}

#[test]
fn callers_with_the_same_live_query_each_get_their_own_answer() -> Result<()> {
    let namespaces = ["own-left", "own-right"];
    GUARDED.add_agents(&["own-left/a", "own-right/a"])?;
    let live = r#"subscription { agents(labelSelector: "own") { nodes { metadata { namespace labels } } } }"#;
    let mut streams = Vec::new();
    for namespace in namespaces {
        let account = Account::new(&GUARDED.cluster, namespace)?;
        account.grant(Some(namespace), on_agents(&["list", "watch"]))?;
        await_agents(&account.at(&GUARDED.gateway), &[&format!("{namespace}/a")])?;
        streams.push(Stream::socket(&GUARDED.gateway, &account.token, live)?);
    }
    for mark in ["first", "second"] {
        for namespace in namespaces {
            GUARDED.cluster.patch(&agent(&format!("{namespace}/a")), json!({"metadata": {"labels": {"own": mark}}}))?;
        }
        for (stream, own) in streams.iter().zip(namespaces) {
            let received = stream.until(mark)?;
            assert!(namespaces.iter().all(|it| received.contains(it) == (*it == own)), "{own} got {received}");
        }
    }
    Ok(())
}

#[test]
fn a_namespace_made_again_does_not_inherit_its_history() -> Result<()> {
    let cluster = &GUARDED.cluster;
    GUARDED.add_agents(&["reused/former"])?;
    let in_former_life = Timestamp::now();
    let fetch = format!(r#"{{ agent(namespace: "reused", name: "former", asOf: "{in_former_life}") {{ id }} }}"#);
    let id = &GUARDED.admin().query(&fetch, json!({}))?["agent"]["id"];
    cluster.delete(&agent("reused/former"))?;
    expect(
        &GUARDED.admin(),
        r#"{ agents(namespace: "reused") { totalCount } }"#,
        json!({"agents": {"totalCount": 0}}),
    )?;
    // No controller is there to finish the deletion.
    let mut namespace = cluster.request("DELETE", "/api/v1/namespaces/reused", None)?;
    namespace["spec"]["finalizers"] = json!([]);
    cluster.request("PUT", "/api/v1/namespaces/reused/finalize", Some(&namespace))?;
    // Creation times are whole seconds.
    let emptied = Timestamp::now().as_second();
    eventually(|| {
        ensure!(
            cluster.request("GET", "/api/v1/namespaces/reused", None).is_err()
                && Timestamp::now().as_second() > emptied
        );
        cluster.create_namespace("reused")
    })?;
    eventually(|| GUARDED.add_agents(&["reused/present"]))?;

    let (tenant, auditor) = (Account::new(cluster, "tenant")?, Account::new(cluster, "auditor")?);
    auditor.grant(None, on_agents(&["get", "list"]))?;
    tenant.grant(Some("reused"), on_agents(&["get", "list"]))?;
    await_agents(&tenant.at(&GUARDED.gateway), &["reused/present"])?;
    let fields = "{ metadata { name } }";
    let queries = [
        format!(r#"{{ agents(namespace: "reused", includeDeleted: true) {{ nodes {fields} }} }}"#),
        format!(r#"{{ agents(namespace: "reused", asOf: "{in_former_life}") {{ nodes {fields} }} }}"#),
        format!(r#"{{ agent(namespace: "reused", name: "former", asOf: "{in_former_life}") {fields} }}"#),
        format!("{{ node(id: {id}) {{ ... on Agent {fields} }} }}"),
        format!(r#"{{ changes(namespace: "reused") {{ nodes {{ object {fields} }} }} }}"#),
        format!(
            r#"{{ agentTimeline(namespace: "reused", since: "{in_former_life}", step: "1h", by: ["metadata.name"]) {{ key }} }}"#
        ),
        r#"{ agentTimeInState(namespace: "reused", since: "-1h", path: "metadata.name") { state } }"#.into(),
    ];
    let past = format!("/k8s/hub/at/{in_former_life}{}", agents_path("reused"));
    for (account, sees_it) in [(&tenant, false), (&auditor, true)] {
        let user = account.at(&GUARDED.gateway);
        for query in &queries {
            assert_eq!(user.query(query, json!({}))?.to_string().contains("former"), sees_it, "{query}");
        }
        assert_eq!(user.get("/api/v1/namespaces/reused/agents/former/history")?.body.contains("DELETED"), sees_it);
        assert_eq!(addresses(&user.get(&past)?.success()?.json()?["items"]).len(), usize::from(sees_it));
    }
    Ok(())
}
