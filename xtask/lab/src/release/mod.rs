//! What a release leaves in `tests/releases/`, for every later build to be held against.

mod surface;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

pub use surface::surface;

use crate::Client;
use crate::tools::project_root;

/// The database that the release wrote, as SQL.
pub const DATABASE: &str = "database.sql";
/// A line for each request to that database: a JSON list of the request and its answer.
pub const ANSWERS: &str = "answers.jsonl";
/// A line for each promise of [`surface`].
pub const SURFACE: &str = "surface.txt";

pub struct Release {
    pub folder: PathBuf,
}

impl Release {
    pub fn of(version: &str) -> Self {
        Self { folder: project_root().join("tests/releases").join(version) }
    }

    pub fn all() -> Result<Vec<Self>> {
        fs::read_dir(Self::of("").folder)?.map(|entry| Ok(Self { folder: entry?.path() })).collect()
    }

    pub fn read(&self, name: &str) -> Result<String> {
        let path = self.folder.join(format!("{name}.gz"));
        let text = File::open(&path).and_then(|file| io::read_to_string(GzDecoder::new(file)));
        text.with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = GzEncoder::new(File::create(self.folder.join(format!("{name}.gz")))?, Compression::best());
        file.write_all(text.as_bytes())?;
        Ok(file.try_finish()?)
    }
}

/// The answer to a REST path or a GraphQL query.
pub fn ask(gateway: &Client, request: &str) -> Result<Value> {
    if request.starts_with('/') { gateway.get(request)?.success()?.json() } else { gateway.query(request, json!({})) }
}
