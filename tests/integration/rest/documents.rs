//! The OpenAPI document and its page.

use anyhow::Result;
use regex::Regex;

use super::GATEWAY;

#[test]
fn the_openapi_document_is_whole_and_its_routes_exist() -> Result<()> {
    let reply = GATEWAY.get("/openapi.json")?;
    let document = reply.json()?;
    assert!(document["openapi"].as_str().is_some_and(|version| version.starts_with("3.1")));
    for found in Regex::new(r##""\$ref": ?"#([^"]+)""##)?.captures_iter(&reply.body) {
        assert!(document.pointer(&found[1]).is_some(), "{} dangles", &found[1]);
    }
    let paths: Vec<_> = document["paths"].as_object().into_iter().flatten().map(|(path, _)| path).collect();
    assert!(paths.iter().any(|path| path.ends_with("/agents/{name}/cluster")), "{paths:?}");
    for path in paths.iter().filter(|path| !path.contains('{')) {
        assert!([200, 400].contains(&GATEWAY.get(path)?.status), "{path}");
    }
    Ok(())
}

#[test]
fn the_docs_page_needs_only_the_gateway() -> Result<()> {
    let page = GATEWAY.get("/docs")?.success()?.body;
    let links = Regex::new(r#"(?:src|href)="([^"]+)""#)?;
    let assets: Vec<_> = links.captures_iter(&page).map(|found| found[1].to_owned()).collect();
    assert!(assets.iter().any(|asset| asset.ends_with(".js")), "{page}");
    for asset in assets {
        assert!(!asset.contains("//"), "{asset} is on another host");
        assert_eq!(GATEWAY.get(&format!("/{}", asset.trim_start_matches('/')))?.status, 200, "{asset}");
    }
    Ok(())
}
