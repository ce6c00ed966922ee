//! Whose RBAC governs which source.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Result, ensure};
use lab::{Client, Cluster, Gateway, Proxy, Scratch, User, eventually, free_port};
use serde_json::{Value, json};

use super::account::{Account, grant, on_agents};
use super::stream::Socket;
use super::{GUARDED, addresses, agent, await_agents, config_file};
use crate::history::series::{pick, with};
use crate::stage::{self, BINARY, POSTGRES, error_code};
use jiff::Timestamp;

fn in_source(client: &Client, source: &str) -> Result<Value> {
    client.graphql(
        &format!(r#"{{ agents(source: "{source}") {{ nodes {{ metadata {{ namespace name }} }} }} }}"#),
        json!({}),
    )
}

#[test]
fn each_source_follows_the_cluster_that_the_config_names() -> Result<()> {
    let (hub, edge) = (&GUARDED.cluster, stage::cluster("edge", &["Agent"])?);
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    let everywhere = |name: &str| ["east", "west"].map(|namespace| agent(&format!("{namespace}/{name}")));
    for (cluster, namespace) in [(hub, "east"), (&edge, "west")] {
        everywhere(cluster.name()).iter().try_for_each(|object| cluster.create(object).map(drop))?;
        let team = json!({"kind": "Group", "name": User::Alice.group()});
        grant(cluster, &team, Some(namespace), Some(namespace), on_agents(&["list"]))?;
    }
    for source in ["ruled", "unruled"] {
        stage::import(&database, source, &everywhere(source), &[])?;
    }
    let flags = ["--auth=kubernetes", "--kubeconfig", &edge.kubeconfig().to_string_lossy()];
    let serve = |access: Value| {
        let config = config_file(&folder, &json!({"access": access}))?;
        stage::mirror(hub, &database, &[&flags[..], &["--config", &config]].concat())
    };

    for (access, complaint) in [
        (json!({}), "governedBy"),
        (json!({"governedBy": {"hub": "hub"}}), "`edge`"),
        (json!({"governedBy": {"hub": "hub", "edge": "ruled"}}), "access.governedBy"),
        (json!({"governedBy": {"hub": "hub", "edge": "hub"}, "tokenSource": "nowhere"}), "access.tokenSource"),
    ] {
        let refusal = format!("{:#}", serve(access).err().expect("it should not start"));
        assert!(refusal.contains(complaint), "{refusal}");
    }

    for (governor, narrow, on_edge) in [("edge", true, "west/edge"), ("hub", false, "east/edge")] {
        let rules = json!({"hub": "hub", "edge": governor, "ruled": "hub"});
        let gateway = serve(json!({"governedBy": rules, "narrowByRoleBindings": narrow}))?;
        let (alice, admin) = (gateway.as_user(User::Alice), gateway.as_user(User::Admin));
        let mut expected = ["east/hub", on_edge];
        expected.sort_unstable();
        await_agents(&alice, &expected)?;
        assert_eq!(addresses(&in_source(&alice, "ruled")?["data"]["agents"]["nodes"]), ["east/ruled"]);

        assert_eq!(error_code(&in_source(&admin, "unruled")?), "BAD_REQUEST");
        for path in ["sources", "changes?limit=1000&namespace=east", "agents?source=unrule"] {
            assert!(!admin.get(&format!("/api/v1/{path}"))?.body.contains("unruled"), "{path}");
        }
        assert_eq!(admin.get("/k8s/unruled/apis")?.status, admin.get("/k8s/nowhere/apis")?.status);
    }

    let metrics = edge.as_user(User::Admin).get("/metrics")?.success()?.body;
    let was_sent = |resource: &str| {
        metrics
            .lines()
            .any(|line| line.starts_with("apiserver_request_total") && line.contains(&format!("=\"{resource}\"")))
    };
    assert!(was_sent("subjectaccessreviews") && !was_sent("tokenreviews"), "tokens should go to the first source only");
    Ok(())
}

#[test]
fn an_import_beside_the_only_cluster_is_hidden() -> Result<()> {
    stage::import(&GUARDED.database, "later", &[agent("later/a")], &[])?;
    assert_eq!(error_code(&in_source(&GUARDED.admin(), "later")?), "BAD_REQUEST");
    assert_eq!(GUARDED.admin().query("{ sources { name } }", json!({}))?, json!({"sources": [{"name": "hub"}]}));
    Ok(())
}

#[test]
fn without_a_cluster_no_token_can_be_reviewed() -> Result<()> {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?));
    let flags = ["--auth=kubernetes", "--database-url", &POSTGRES.new_database()?.url()];
    let gateway = Gateway::spawn(BINARY.command(), address, flags)?;
    eventually(|| {
        ensure!(gateway.process().exit_status()?.is_some_and(|status| !status.success()), "it still runs");
        Ok(())
    })?;
    assert!(gateway.log().contains("--kubeconfig"), "{}", gateway.log());
    Ok(())
}

#[test]
fn a_cluster_governs_its_source_under_any_name() -> Result<()> {
    let (cluster, database) = (&GUARDED.cluster, POSTGRES.new_database()?);
    let serve = |name: &str, more: &[&str]| {
        let source = format!("{name}={}", cluster.kubeconfig().display());
        Gateway::start(&BINARY, &database.url(), &[&["--auth=kubernetes", "--kubeconfig", &source], more].concat())
    };
    let shows = |gateway: &Gateway, name: &str| {
        let sources = gateway.as_user(User::Admin).query("{ sources { name } }", json!({}))?;
        ensure!(sources == json!({"sources": [{"name": name}]}), "{sources}");
        Ok(())
    };
    let (mirror, reader) = (serve("first", &[])?, serve("other-context", &["--no-mirror"])?);
    shows(&reader, "first")?;
    BINARY.run(&["source", "rename", "first", "second", "--database-url", &database.url()])?;
    eventually(|| shows(&mirror, "second").and(shows(&reader, "second")))
}

#[test]
fn no_name_lets_a_cluster_govern_the_source_of_another() -> Result<()> {
    let (hub, edge) = (&stage::cluster("hub", &["Agent"])?, stage::cluster("edge", &["Agent"])?);
    let database = POSTGRES.new_database()?;
    for (cluster, user) in [(hub, User::Alice), (&edge, User::Bob)] {
        cluster.create(&agent(&format!("paired/of-{}", cluster.name())))?;
        let team = json!({"kind": "Group", "name": user.group()});
        grant(cluster, &team, Some("paired"), Some("paired"), on_agents(&["list"]))?;
    }
    let folder = Scratch::new("config")?;
    let serve = |sources: &[(&str, &Cluster)], no_mirror: bool| {
        let rules: Value = sources.iter().map(|(name, _)| (*name, *name)).collect();
        let sources = sources.iter().map(|(name, cluster)| format!("{name}={}", cluster.kubeconfig().display()));
        let settings =
            json!({"kubeconfig": sources.collect::<Value>(), "noMirror": no_mirror, "access": {"governedBy": rules}});
        Gateway::start(&BINARY, &database.url(), &["--auth=kubernetes", "--config", &config_file(&folder, &settings)?])
    };
    let sees = |gateway: &Gateway, user: User, expected: Value| {
        let query = r#"{ agents(namespace: "paired") { nodes { source metadata { name } } } }"#;
        let seen = pick(&gateway.as_user(user).query(query, json!({}))?["agents"]["nodes"], "source metadata.name");
        ensure!(seen == expected, "{user:?} sees {seen}");
        Ok(())
    };
    let each_sees_their_own = |gateway: &Gateway| {
        eventually(|| {
            sees(gateway, User::Alice, json!([["hub", "of-hub"]]))?;
            sees(gateway, User::Bob, json!([["edge", "of-edge"]]))
        })
    };
    let mirror = serve(&[("hub", hub), ("edge", &edge)], false)?;
    each_sees_their_own(&mirror)?;
    mirror.terminate()?;
    for no_mirror in [true, false] {
        each_sees_their_own(&serve(&[("hub", &edge), ("edge", hub)], no_mirror)?)?;
    }

    let remove = || BINARY.run(&["source", "remove", "edge", "--database-url", &database.url()]);
    eventually(remove)?;
    let stranger = serve(&[("hub", &edge)], true)?;
    assert!(stranger.log().contains("another cluster"), "{}", stranger.log());
    sees(&stranger, User::Bob, json!([]))
}

#[test]
fn a_stream_ends_when_its_governor_stays_away() -> Result<()> {
    let (proxy, folder) = (Proxy::start(GUARDED.cluster.port())?, Scratch::new("config")?);
    let far = format!("far={}", GUARDED.cluster.kubeconfig_for(&User::Mirror.token(), proxy.port())?.display());
    let config = config_file(&folder, &json!({"access": {"governedBy": {"hub": "far", "far": "far"}}}))?;
    let flags = ["--auth=kubernetes", "--no-mirror", "--kubeconfig", &far, "--config", &config];
    let gateway = stage::mirror(&GUARDED.cluster, &GUARDED.database, &flags)?;
    let mut socket = Socket::ready(&gateway, Some(&User::Admin.token()))?;
    socket.subscribe("1", r#"subscription { agents(namespace: "empty") { totalCount } }"#)?;
    assert_eq!(socket.receive()?["type"], "next");
    proxy.cut();
    assert_eq!(error_code(&json!({"errors": socket.receive()?["payload"]})), "UNAVAILABLE");
    Ok(())
}

#[test]
fn an_import_hides_what_a_namespace_held_for_an_earlier_tenant() -> Result<()> {
    let (hub, database) = (&GUARDED.cluster, POSTGRES.new_database()?);
    let tenant = Account::new(hub, "later-tenant")?;
    tenant.grant(Some("relet"), on_agents(&["list"]))?;
    let created = |address, time: String| with(agent(address), "metadata.creationTimestamp", time);
    let objects =
        [created("relet/old", "2020-01-01T00:00:00Z".into()), created("relet/new", Timestamp::now().to_string())];
    stage::import(&database, "dump", &objects, &[])?;
    let gateway = GUARDED.reader(&database, json!({"governedBy": {"dump": "hub"}}), &[])?;

    let user = tenant.at(&gateway);
    await_agents(&user, &["relet/new"])?;
    for path in ["changes", "agents?asOf=now", "agents?includeDeleted=true", "namespaces/relet/agents/old/history"] {
        let reply = user.get(&format!("/api/v1/{path}"))?;
        assert!(!reply.body.contains("2020-01-01"), "{path} gives {reply:?}");
    }
    assert_eq!(user.get("/api/v1/namespaces/relet/agents/old")?.status, 404);
    Ok(())
}
