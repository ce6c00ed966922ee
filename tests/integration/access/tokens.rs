//! What needs a token, and where a token may and may not go.

use anyhow::Result;
use lab::{Client, Gateway, Proxy, User, eventually};
use serde_json::json;

use super::account::{Account, agents_path, on_agents};
use super::stream::Socket;
use super::{GUARDED, await_agents};
use crate::stage::{self, BINARY, POSTGRES, error_code};

#[test]
fn data_needs_a_valid_token() -> Result<()> {
    let gateway = &GUARDED.gateway;
    let strangers: [Client; 4] = [
        Client::clone(gateway),
        gateway.with_token("made-up"),
        gateway.with_token(""),
        gateway.with_header("Authorization", &format!("Basic {}", User::Admin.token())),
    ];
    let routes = ["agents", "agents?format=csv", "changes?watch=true", "reports", "sources", "no/such/route/at/all"]
        .map(|it| format!("/api/v1/{it}"));
    let others = ["/graphql?query=%7B__typename%7D", "/schema.graphql", "/openapi.json", "/k8s/hub/apis", "/k8s/hub/x"];
    for stranger in &strangers {
        for path in routes.iter().map(String::as_str).chain(others) {
            let reply = stranger.get(path)?;
            assert_eq!(reply.status, 401, "{path}");
            assert!(reply.header("www-authenticate").is_some_and(|scheme| scheme.starts_with("Bearer")), "{path}");
        }
        for accepted in ["application/json", "text/event-stream"] {
            let request = json!({"query": "{ __typename }"});
            let reply = stranger.with_header("Accept", accepted).send("POST", "/graphql", Some(&request))?;
            assert_eq!((reply.status, error_code(&reply.json()?)), (401, "UNAUTHENTICATED"));
        }
    }
    Ok(())
}

#[test]
fn a_socket_takes_its_token_from_the_upgrade_or_the_first_message() -> Result<()> {
    let (good, accepted) = (User::Alice.token(), json!({"type": "connection_ack"}));
    let header = format!("Bearer {good}");
    for (headers, token, expected) in [
        (&[][..], Some(good.as_str()), &accepted),
        (&[("authorization", header.as_str())], None, &accepted),
        (&[], None, &json!({"closed": 4403})),
        (&[], Some("made-up"), &json!({"closed": 4403})),
    ] {
        assert_eq!(Socket::open(&GUARDED.gateway, headers)?.introduce(token)?, *expected);
    }
    let mut hasty = Socket::open(&GUARDED.gateway, &[])?;
    hasty.subscribe("1", "{ agents { totalCount } }")?;
    assert_eq!(hasty.receive()?, json!({"closed": 4401}));
    Ok(())
}

#[test]
fn what_stays_open_names_no_object() -> Result<()> {
    GUARDED.add_agents(&["discreet/discreet"])?;
    GUARDED.admin().get("/api/v1/namespaces/discreet/agents/discreet")?.success()?;
    for path in ["/healthz", "/readyz", "/metrics", "/"] {
        assert!(!GUARDED.gateway.get(path)?.success()?.body.contains("discreet"), "{path}");
    }
    Ok(())
}

#[test]
fn an_outage_of_the_source_is_unavailable_and_no_token_is_logged_or_stored() -> Result<()> {
    GUARDED.add_agents(&["outage/a"])?;
    let account = Account::new(&GUARDED.cluster, "patient")?;
    account.grant(Some("outage"), on_agents(&["list"]))?;
    let (proxy, database) = (Proxy::start(GUARDED.cluster.port())?, POSTGRES.new_database()?);
    let kubeconfig = GUARDED.cluster.kubeconfig_for(&User::Mirror.token(), proxy.port())?;
    let flags = ["--auth=kubernetes", "--log-level=trace", "--kubeconfig", &kubeconfig.to_string_lossy()];
    let gateway = Gateway::start(&BINARY, &database.url(), &flags)?;
    stage::await_state(&gateway.as_user(User::Admin), "Agent", "LIVE")?;
    let user = account.at(&gateway);
    await_agents(&user, &["outage/a"])?;
    Socket::ready(&gateway, Some(&account.token))?;
    assert_eq!(gateway.with_token("mistyped-token").get("/api/v1/agents")?.status, 401);

    proxy.cut();
    let newcomer = gateway.as_user(User::Bob);
    assert_eq!(error_code(&newcomer.graphql("{ agents { totalCount } }", json!({}))?), "UNAVAILABLE");
    for path in ["/api/v1/agents".into(), format!("/k8s/hub{}", agents_path("outage"))] {
        assert_eq!(newcomer.get(&path)?.status, 503, "{path}");
    }
    // The token's review is remembered for a while, but no right on Machines has been asked about.
    assert_eq!(error_code(&user.graphql("{ machines { totalCount } }", json!({}))?), "UNAVAILABLE");
    proxy.restore();
    eventually(|| newcomer.get("/api/v1/agents")?.success())?;

    let written = gateway.log() + &database.dump()?;
    for token in [&account.token, "mistyped-token", &User::Bob.token(), &User::Mirror.token()] {
        assert!(!written.contains(token), "{token} was written down");
    }
    Ok(())
}
