//! Reads the pages, and the examples on them.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use lab::tools::project_root;

pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

impl Page {
    pub fn read(name: &str) -> Result<Self> {
        let path = project_root().join(name);
        Ok(Self { text: fs::read_to_string(&path).with_context(|| format!("cannot read {name}"))?, path })
    }

    pub fn all() -> Result<Vec<Self>> {
        let mut pages = vec![Self::read("README.md")?];
        for entry in fs::read_dir(project_root().join("docs"))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.ends_with(".md") {
                pages.push(Self::read(&format!("docs/{name}"))?);
            }
        }
        Ok(pages)
    }

    pub fn blocks(&self, language: &str) -> Vec<&str> {
        let blocks = self.text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        blocks.filter(|(marked, _)| *marked == language).map(|(_, content)| content).collect()
    }

    /// Each command of the `console` blocks, with the output that is shown for it.
    pub fn commands(&self) -> Vec<(&str, &str)> {
        let entries = self.blocks("console").into_iter().flat_map(|block| block.trim_start_matches("$ ").split("\n$ "));
        let commands = entries.map(|entry| entry.split_once('\n').unwrap_or((entry, "")));
        commands.filter(|(command, _)| !command.starts_with("FG=")).collect()
    }
}
