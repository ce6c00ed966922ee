//! Rights and tokens that change while streams are open.

use anyhow::{Result, ensure};
use lab::eventually;
use serde_json::json;

use super::account::{Account, agents_path, on_agents};
use super::stream::Stream;
use super::{GUARDED, agent, await_agents};

const LIVE: &str = "subscription { agents { nodes { metadata { name labels } } } }";

/// A stream of changes on each transport, and then a live query.
fn open_streams(account: &Account) -> Result<[Stream; 4]> {
    let user = account.at(&GUARDED.gateway);
    let cursor = &user.query("{ agents { changeCursor } }", json!({}))?["agents"]["changeCursor"];
    let changes =
        format!("subscription {{ agentChanges(after: {cursor}) {{ object {{ metadata {{ name labels }} }} }} }}");
    Ok([
        Stream::socket(&GUARDED.gateway, &account.token, &changes)?,
        Stream::events(&user, &changes)?,
        Stream::lines(&user, &format!("/api/v1/changes?watch=true&after={}", cursor.as_str().unwrap_or_default()))?,
        Stream::socket(&GUARDED.gateway, &account.token, LIVE)?,
    ])
}

fn poke(address: &str, mark: &str) -> Result<()> {
    GUARDED.cluster.patch(&agent(address), json!({"metadata": {"labels": {"mark": mark}}})).map(drop)
}

#[test]
fn open_streams_follow_rights_as_they_are_revoked_and_granted() -> Result<()> {
    GUARDED.add_agents(&["lost/a", "gained/a", "kept/a"])?;
    let account = Account::new(&GUARDED.cluster, "mover")?;
    account.grant(Some("kept"), on_agents(&["list", "watch"]))?;
    // The roles change and their bindings do not, so nothing tells the gateway.
    let lost = account.grant(Some("lost"), on_agents(&["list", "watch"]))?;
    let gained = account.grant(Some("gained"), on_agents(&["update"]))?;
    let user = account.at(&GUARDED.gateway);
    await_agents(&user, &["kept/a", "lost/a"])?;
    let streams = open_streams(&account)?;
    let watch = Stream::lines(&user, &format!("/k8s/hub{}?watch=true", agents_path("lost")))?;
    poke("lost/a", "at-first")?;
    streams.iter().chain([&watch]).try_for_each(|stream| stream.until("at-first").map(drop))?;

    GUARDED.cluster.delete(&lost)?;
    GUARDED.cluster.patch(&gained, json!({"rules": on_agents(&["list", "watch"])}))?;
    await_agents(&user, &["gained/a", "kept/a"])?;
    let mut round = 0;
    eventually(|| {
        round += 1;
        let mark = |namespace: &str| format!("{namespace}-{round}-mark");
        ["lost", "gained", "kept"]
            .iter()
            .try_for_each(|namespace| poke(&format!("{namespace}/a"), &mark(namespace)))?;
        for stream in &streams {
            let received = stream.until(&mark("kept"))?;
            ensure!(received.contains(&mark("gained")) && !received.contains(&mark("lost")), "{received}");
        }
        Ok(())
    })?;
    poke("lost/a", "too-late")?;
    poke("kept/a", "at-last")?;
    streams.iter().try_for_each(|stream| stream.until("at-last").map(drop))?;
    assert!(!watch.so_far().contains("too-late"));
    Ok(())
}

#[test]
fn a_revoked_token_ends_its_streams() -> Result<()> {
    GUARDED.add_agents(&["leaver/a"])?;
    let account = Account::new(&GUARDED.cluster, "leaver")?;
    account.grant(Some("leaver"), on_agents(&["list", "watch"]))?;
    let user = account.at(&GUARDED.gateway);
    await_agents(&user, &["leaver/a"])?;
    let streams = open_streams(&account)?;
    let watch = Stream::lines(&user, &format!("/k8s/hub{}?watch=true", agents_path("leaver")))?;
    poke("leaver/a", "at-first")?;
    streams.iter().chain([&watch]).try_for_each(|stream| stream.until("at-first").map(drop))?;

    account.delete()?;
    let endings = [r#""closed":4403"#, "UNAUTHENTICATED", "UNAUTHENTICATED", r#""closed":4403"#, "401"];
    for (stream, ending) in streams.iter().chain([&watch]).zip(endings) {
        let rest = stream.rest()?;
        assert!(rest.contains(ending), "no {ending} in {rest}");
    }
    assert_eq!(user.get("/api/v1/agents")?.status, 401);
    Ok(())
}
