//! Single sign-on: oauth2-proxy before the gateway, an OpenID provider, and an API server that trusts that provider.

mod provider;
mod proxy;

use std::sync::LazyLock;

use anyhow::{Context, Result};
use itertools::Itertools;
use lab::{Client, Cluster, Database, Gateway, User, eventually};
use serde_json::{Value, json};

use self::provider::{Login, Provider};
use self::proxy::{Proxy, Session, cookies_set_by, set_cookie_headers};
use super::account::{agents_path, grant, on_agents};
use super::stream::{Socket, Stream};
use super::{agent, await_agents};
use crate::stage::{self, BINARY, POSTGRES, items};

const VIEWER: &str = "/api/v1/viewer";
const OTHER_SITE: &str = "https://other.example.com";

/// Shared, so each test keeps to users and namespaces of its own.
static SITE: LazyLock<Site> = LazyLock::new(|| Site::start().expect("the provider, hub, gateway and proxy start"));

struct Site {
    provider: Provider,
    cluster: Cluster,
    database: Database,
    gateway: Gateway,
    /// With the chart's defaults.
    proxy: Proxy,
}

impl Site {
    fn start() -> Result<Self> {
        let provider = Provider::start()?;
        let flags = provider.api_server_flags();
        let cluster = Cluster::start_with("hub", &flags.iter().map(String::as_str).collect_vec())?;
        let crds = BINARY.crds()?.into_iter().filter(|crd| crd["spec"]["names"]["kind"] == "Agent").collect_vec();
        cluster.install_crds(&crds)?;
        let database = POSTGRES.new_database()?;
        let gateway = stage::mirror(&cluster, &database, &["--auth=kubernetes"])?;
        stage::await_state(&gateway.as_user(User::Admin), "Agent", "LIVE")?;
        let proxy = Proxy::start(&provider, &gateway, json!({}))?;
        // The API server is ready before it has asked the provider for its keys.
        let first = proxy.sign_in(&provider, Login::of("first"))?;
        eventually(|| first.client.get(VIEWER)?.success().map(drop))?;
        Ok(Self { provider, cluster, database, gateway, proxy })
    }

    fn sign_in(&self, user: &'static str) -> Result<Session> {
        self.proxy.sign_in(&self.provider, Login::of(user))
    }

    /// Gives a user a namespace of their name with the Agent `first`, and waits until they see that and no other.
    fn settle(&self, user: &'static str) -> Result<Session> {
        let address = format!("{user}/first");
        self.cluster.create(&agent(&address))?;
        let subject = json!({"kind": "User", "name": format!("{user}@example.com")});
        grant(&self.cluster, &subject, Some(user), Some(user), on_agents(&["list", "watch"]))?;
        // Once the API server itself allows it, the gateway has no earlier refusal to remember.
        let as_user = self.cluster.as_user(User::Admin).with_header("Impersonate-User", &format!("{user}@example.com"));
        eventually(|| as_user.get(&agents_path(user))?.success().map(drop))?;
        let session = self.sign_in(user)?;
        await_agents(&session.client, &[address.as_str()])?;
        Ok(session)
    }
}

fn viewer(client: &Client) -> Result<Value> {
    client.get(VIEWER)?.success()?.json()
}

/// A socket of the proxy's own page, with no token but the cookie's, that follows the number of Agents.
fn count_agents(session: &Session) -> Result<Socket> {
    let mut socket = session.socket(&SITE.proxy.origin())?;
    assert_eq!(socket.introduce(None)?["type"], "connection_ack");
    socket.subscribe("1", "subscription { agents { totalCount } }")?;
    Ok(socket)
}

fn next_count(socket: &mut Socket) -> Result<u64> {
    let message = socket.receive()?;
    message["payload"]["data"]["agents"]["totalCount"].as_u64().with_context(|| format!("got {message}"))
}

#[test]
fn a_user_signs_in_and_sees_what_rbac_allows() -> Result<()> {
    SITE.cluster.create(&agent("not-anns/hidden"))?;
    let count = r#"{ agents(namespace: "not-anns") { totalCount } }"#;
    stage::expect(&SITE.gateway.as_user(User::Admin), count, json!({"agents": {"totalCount": 1}}))?;

    let ann = SITE.settle("ann")?;
    assert_eq!(ann.client.get("/")?.status, 200);
    let known = viewer(&ann.client)?;
    assert_eq!(known["name"], "ann@example.com");
    assert!(items(&known["groups"]).contains(&json!("id-token")), "{known}");
    assert_eq!(ann.client.query("{ viewer { name groups } }", json!({}))?["viewer"], known);
    assert_eq!(ann.client.get(&format!("/k8s/hub{}", agents_path("ann")))?.status, 200);
    assert_eq!(ann.client.get(&format!("/k8s/hub{}", agents_path("not-anns")))?.status, 403);

    let headers = set_cookie_headers(&ann.welcome);
    let cookie = headers.iter().find(|header| header.starts_with("__Host-fleetgraph=")).context("no session cookie")?;
    for attribute in ["; HttpOnly", "; Secure", "; SameSite=Lax"] {
        assert!(cookie.contains(attribute), "{cookie}");
    }
    Ok(())
}

#[test]
fn without_a_session_pages_lead_to_the_provider_and_the_apis_take_a_token() -> Result<()> {
    let stranger = &SITE.proxy.stranger;
    for path in ["/", "/graphiql", "/metrics"] {
        let reply = stranger.get(path)?;
        assert!(reply.header("location").is_some_and(|url| url.starts_with(SITE.provider.url())), "{path}: {reply:?}");
    }
    for path in ["/healthz", "/readyz", "/schema.graphql", "/openapi.json"] {
        let direct = SITE.gateway.get(path)?.status;
        assert_eq!(stranger.get(path)?.status, direct, "{path}");
    }
    let script = stranger.with_token(&User::Admin.token());
    for path in ["/api/v1/agents", "/graphql?query=%7B__typename%7D", "/k8s/hub/api"] {
        assert_eq!(stranger.get(path)?.status, 401, "{path}");
        assert_eq!(script.get(path)?.status, 200, "{path}");
    }
    Ok(())
}

#[test]
fn sockets_events_and_watches_pass_through_the_proxy() -> Result<()> {
    let sue = SITE.settle("sue")?;
    let mut socket = count_agents(&sue)?;
    assert_eq!(next_count(&mut socket)?, 1);
    let events = Stream::events(&sue.client, "subscription { agents { nodes { metadata { name } } } }")?;
    let watch = Stream::lines(&sue.client, &format!("/k8s/hub{}?watch=true", agents_path("sue")))?;
    for stream in [&events, &watch] {
        stream.until("first")?;
    }

    SITE.cluster.create(&agent("not-sues/hidden"))?;
    SITE.cluster.create(&agent("sue/second"))?;
    assert_eq!(next_count(&mut socket)?, 2);
    for stream in [&events, &watch] {
        let received = stream.until("second")?;
        assert!(!received.contains("hidden"), "{received}");
    }
    Ok(())
}

#[test]
fn an_expired_token_ends_its_stream_and_is_refused_unless_the_proxy_renews_it() -> Result<()> {
    SITE.settle("eve")?;
    let renewing = Proxy::start(&SITE.provider, &SITE.gateway, json!({"refreshAfter": "1s"}))?;
    let brief = Login { token_seconds: 12, ..Login::of("eve") };
    // This one signs in first, so its first token has expired by the time the other's has.
    let renewed = renewing.sign_in(&SITE.provider, Login { renewable: true, ..brief })?;
    let expiring = SITE.proxy.sign_in(&SITE.provider, brief)?;
    let mut socket = count_agents(&expiring)?;
    assert_eq!(next_count(&mut socket)?, 1);

    assert_eq!(socket.receive()?, json!({"closed": 4403}));
    assert_eq!(expiring.client.get("/api/v1/agents")?.status, 401);

    let reply = renewed.client.get(VIEWER)?.success()?;
    assert_eq!(reply.json()?["name"], "eve@example.com");
    assert!(cookies_set_by(&reply).starts_with("__Host-fleetgraph="), "{reply:?}");
    Ok(())
}

#[test]
fn the_access_token_can_stand_for_the_user_instead() -> Result<()> {
    SITE.settle("ada")?;
    let proxy = Proxy::start(&SITE.provider, &SITE.gateway, json!({"token": "access"}))?;
    let ada = proxy.sign_in(&SITE.provider, Login::of("ada"))?;
    let known = viewer(&ada.client)?;
    assert_eq!(known["name"], "ada@example.com");
    assert!(items(&known["groups"]).contains(&json!("access-token")), "{known}");
    await_agents(&ada.client, &["ada/first"])?;
    assert_eq!(ada.socket(&proxy.origin())?.introduce(None)?["type"], "connection_ack");
    assert_eq!(viewer(&ada.client.with_token(&User::Bob.token()))?["name"], "bob");
    Ok(())
}

#[test]
fn a_forged_header_gets_nothing() -> Result<()> {
    let fay = SITE.sign_in("fay")?;
    let direct: &Client = &SITE.gateway;
    for (header, value) in [
        ("X-Forwarded-User", "admin"),
        ("X-Forwarded-Email", "fay@example.com"),
        ("X-Forwarded-Groups", "system:masters"),
        ("X-Forwarded-Access-Token", "made-up"),
    ] {
        for client in [direct, &SITE.proxy.stranger] {
            assert_eq!(client.with_header(header, value).get("/api/v1/agents")?.status, 401, "{header}");
        }
        assert_eq!(viewer(&fay.client.with_header(header, value))?, viewer(&fay.client)?, "{header}");
    }
    assert_eq!(SITE.proxy.stranger.with_header("Cookie", "__Host-fleetgraph=made-up").get(VIEWER)?.status, 401);
    Ok(())
}

/// The cookie is sent here as it would be from another host of the same domain, which `SameSite` does not stop.
#[test]
fn another_sites_page_gets_nothing_with_the_users_cookie() -> Result<()> {
    let oli = SITE.sign_in("oli")?;
    let query = json!({"query": "{ viewer { name } }"});
    for (origin, status) in [(SITE.proxy.origin().as_str(), 200), (OTHER_SITE, 403), ("null", 403)] {
        let page = oli.client.with_header("Origin", origin);
        assert_eq!(page.get(VIEWER)?.status, status, "{origin}");
        assert_eq!(page.send("POST", "/graphql", Some(&query))?.status, status, "{origin}");
    }
    let refusal = oli.socket(OTHER_SITE).err().context("another site's socket was opened")?;
    assert!(refusal.to_string().contains("403"), "{refusal}");

    // A script or image tag sends no `Origin`. Nor does a link, whose reply only the user sees.
    for (site, destination, status) in [
        ("cross-site", "script", 403),
        ("same-site", "image", 403),
        ("same-site", "iframe", 403),
        ("cross-site", "document", 200),
        ("same-origin", "empty", 200),
    ] {
        let page = oli.client.with_header("Sec-Fetch-Site", site).with_header("Sec-Fetch-Dest", destination);
        assert_eq!(page.get(VIEWER)?.status, status, "{site} {destination}");
    }
    Ok(())
}

#[test]
fn allowing_every_origin_does_not_lend_them_the_users_cookie() -> Result<()> {
    let gateway =
        stage::mirror(&SITE.cluster, &SITE.database, &["--auth=kubernetes", "--no-mirror", "--cors-origin=*"])?;
    for token in ["id", "access"] {
        let proxy = Proxy::start(&SITE.provider, &gateway, json!({"token": token}))?;
        let wes = proxy.sign_in(&SITE.provider, Login::of("wes"))?;
        assert_eq!(wes.socket(&proxy.origin())?.introduce(None)?["type"], "connection_ack", "{token}");

        // Without this header, a browser keeps the reply to a request with cookies from the page.
        let reply = wes.client.with_header("Origin", OTHER_SITE).get(VIEWER)?;
        assert_eq!(reply.header("access-control-allow-credentials"), None, "{token}");
        // Browsers have no such rule for sockets.
        assert_eq!(wes.socket(OTHER_SITE)?.introduce(None)?, json!({"closed": 4403}), "{token}");
        let with_own_token = wes.socket(OTHER_SITE)?.introduce(Some(&User::Bob.token()))?;
        assert_eq!(with_own_token["type"], "connection_ack", "{token}");
    }
    Ok(())
}
