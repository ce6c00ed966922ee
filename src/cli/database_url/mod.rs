//! Reads a database URL. sqlx alone would skip what it does not know, and so connect less safely than psql does.

mod parameters;
mod tls;

use anyhow::{Context, anyhow, bail};
use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use url::Url;

use parameters::Parameters;
use tls::Tls;

const ENCODING: &str = "characters such as @, /, ?, & and # in a password must be percent-encoded";

/// No error quotes the URL, which may hold a password.
pub fn parse(text: &str, flag: &str) -> anyhow::Result<PgConnectOptions> {
    if !text.starts_with("postgres://") && !text.starts_with("postgresql://") {
        bail!("{flag} must be a URL such as postgres://USER:PASSWORD@HOST:5432/DATABASE");
    }
    let malformed = |cause: &dyn std::fmt::Display| anyhow!("{flag} is malformed ({cause}); {ENCODING}");
    let unusable = || format!("cannot use {flag}");
    let url = Url::parse(text).map_err(|error| malformed(&error))?;
    if url.fragment().is_some() {
        return Err(malformed(&"what follows `#` would be ignored"));
    }
    let tls = Parameters::of(&url).and_then(|parameters| Tls::chosen_by(&parameters)).with_context(unusable)?;
    let options = PgConnectOptions::from_url(&url).map_err(|error| malformed(&error))?;
    tls.apply(options).with_context(unusable)
}
