//! The manual names every setting, names no flag that does not exist, and has no dead link.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use heck::ToKebabCase;
use lab::Scratch;
use regex::Regex;

use super::page::Page;
use crate::stage::BINARY;

fn flags(text: &str) -> BTreeSet<String> {
    let words = text.split(|letter: char| !letter.is_ascii_lowercase() && letter != '-');
    words.filter(|word| word.len() > 2 && word.starts_with("--")).map(String::from).collect()
}

fn load(config: &str) -> Result<String> {
    let folder = Scratch::new("config")?;
    BINARY.run(&["completions", "bash", "--config", &folder.write("fleetgraph.yaml", config)?.to_string_lossy()])
}

fn reference() -> Result<String> {
    ["configuration", "import", "extending", "security", "redaction", "limits"]
        .map(|name| Ok(Page::read(&format!("docs/{name}.md"))?.text))
        .into_iter()
        .collect()
}

#[test]
fn every_flag_is_described() -> Result<()> {
    let described = flags(&reference()?);
    for command in ["serve", "import", "prune", "schema"] {
        let offered = flags(&BINARY.run(&[command, "--help"])?);
        assert_eq!(offered.difference(&described).collect::<Vec<_>>(), ["--help"], "of `{command}`");
    }
    Ok(())
}

#[test]
fn every_config_key_is_described() -> Result<()> {
    let text = reference()?;
    let sections = ["access", "redaction", "noise", "limits", "database"];
    let nested = sections.map(|section| (format!("{section}."), format!("{section}: {{nonsense: 1}}")));
    let others = ["nonsense: 1", "kinds: [{nonsense: 1}]"].map(|config| (String::new(), config.into()));
    for (prefix, config) in nested.into_iter().chain(others) {
        // The refusal of an unknown key lists the known ones.
        let refusal = format!("{:#}", load(&config).unwrap_err());
        let known = refusal.split_once("expected").with_context(|| refusal.clone())?.1;
        let known = known.split(" at line").next().unwrap_or_default().split([' ', ',', '`']);
        for key in known.filter(|word| !["", "one", "of", "or"].contains(word)) {
            let forms = [
                format!("`{prefix}{key}`"),
                format!("| `{key}` |"),
                format!("`{key}."),
                format!("--{}", key.to_kebab_case()),
            ];
            assert!(forms.iter().any(|form| text.contains(form)), "{prefix}{key} is not described");
        }
    }
    Ok(())
}

#[test]
fn the_sample_config_file_loads() -> Result<()> {
    load(Page::read("docs/configuration.md")?.blocks("yaml")[0]).map(drop)
}

#[test]
fn commands_that_are_not_run_have_real_flags() -> Result<()> {
    let invocation = Regex::new(r"(?m)(?:^|do )fleetgraph (\w+)([^#;|\n]*)")?;
    for page in Page::all()? {
        for found in page.blocks("sh").into_iter().flat_map(|block| invocation.captures_iter(block)) {
            assert!(flags(&found[2]).is_subset(&flags(&BINARY.run(&[&found[1], "--help"])?)), "{}", &found[0]);
        }
    }
    Ok(())
}

#[test]
fn links_lead_somewhere() -> Result<()> {
    let (link, mut dead) = (Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)")?, Vec::new());
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    for page in Page::all()? {
        for found in link.captures_iter(&page.text) {
            let target = if found[1].is_empty() { page.path.clone() } else { page.path.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match| {
                let text = fs::read_to_string(&target).unwrap_or_default();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                dead.push(format!("{}: {}", page.path.display(), &found[0]));
            }
        }
    }
    assert!(dead.is_empty(), "{dead:#?}");
    Ok(())
}
