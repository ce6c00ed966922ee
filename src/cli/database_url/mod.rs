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
    if names_several_hosts(text) {
        bail!("{flag} names several hosts, and the gateway takes one; give the address that follows the primary");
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

/// libpq takes `a:5432,b:5432` in place of the host, and `host=a,b` as a parameter.
fn names_several_hosts(url: &str) -> bool {
    let after_user = url.rsplit_once('@').or(url.split_once("://")).map_or(url, |(_, rest)| rest);
    let query = after_user.split_once('?').map_or("", |(_, query)| query);
    let parameters = form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| key == "host" || key == "hostaddr");
    let mut hosts = parameters.map(|(_, hosts)| hosts).chain(after_user.split(['/', '?']).next().map(Into::into));
    hosts.any(|host| host.contains(','))
}

#[cfg(test)]
mod tests {
    #[test]
    fn several_hosts_are_named_as_the_cause() {
        for url in ["postgres://u:p@a:5432,b:5432/db", "postgres://a,b/db", "postgres:///db?host=a%2Cb"] {
            assert!(super::parse(url, "it").unwrap_err().to_string().contains("several hosts"), "{url}");
        }
        assert!(super::parse("postgres://u:p,q@a/db?application_name=a,b", "it").is_ok());
    }
}
