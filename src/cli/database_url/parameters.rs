//! The parameters of a database URL, and the environment variables that stand in for them.

use anyhow::{anyhow, bail};
use url::Url;

use super::ENCODING;
use crate::error::excerpt;

/// Those that sqlx or `tls` acts on.
const APPLIED: &[&str] = &[
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "ssl",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "statement-cache-capacity",
    "user",
];

/// sqlx's other spellings, each with libpq's.
const ALIASES: &[(&str, &str)] = &[
    ("ssl-mode", "sslmode"),
    ("ssl-root-cert", "sslrootcert"),
    ("ssl-ca", "sslrootcert"),
    ("ssl-cert", "sslcert"),
    ("ssl-key", "sslkey"),
];

/// libpq's tuning, which has no effect here: the gateway has its own deadlines, name and encoding.
const IGNORED: &[&str] = &[
    "client_encoding",
    "connect_timeout",
    "fallback_application_name",
    "keepalives",
    "keepalives_count",
    "keepalives_idle",
    "keepalives_interval",
    "sslcompression",
    "tcp_user_timeout",
];

/// A parameter with which libpq can demand something that sqlx cannot do.
struct Demand {
    name: &'static str,
    variable: &'static str,
    /// The values that every connection satisfies.
    met: &'static [&'static str],
}

const DEMANDS: &[Demand] = &[
    Demand { name: "channel_binding", variable: "PGCHANNELBINDING", met: &["disable", "prefer"] },
    Demand { name: "gssencmode", variable: "PGGSSENCMODE", met: &["disable", "prefer"] },
    Demand { name: "require_auth", variable: "PGREQUIREAUTH", met: &[] },
    Demand { name: "requirepeer", variable: "PGREQUIREPEER", met: &[] },
    Demand { name: "requiressl", variable: "PGREQUIRESSL", met: &["0"] },
    Demand { name: "service", variable: "PGSERVICE", met: &[] },
    Demand { name: "ssl_max_protocol_version", variable: "PGSSLMAXPROTOCOLVERSION", met: &["TLSv1.3"] },
    Demand {
        name: "ssl_min_protocol_version",
        variable: "PGSSLMINPROTOCOLVERSION",
        met: &["TLSv1", "TLSv1.1", "TLSv1.2"],
    },
    Demand { name: "sslcertmode", variable: "PGSSLCERTMODE", met: &["allow"] },
    Demand { name: "sslcrl", variable: "PGSSLCRL", met: &[] },
    Demand { name: "sslcrldir", variable: "PGSSLCRLDIR", met: &[] },
    Demand { name: "sslnegotiation", variable: "PGSSLNEGOTIATION", met: &["postgres"] },
    Demand { name: "sslsni", variable: "PGSSLSNI", met: &["1"] },
    Demand { name: "target_session_attrs", variable: "PGTARGETSESSIONATTRS", met: &["any"] },
];

/// Names and values in the URL's order. All are known, and none demands what cannot be done.
pub struct Parameters(Vec<(String, String)>);

pub struct Setting {
    /// The parameter or variable that gave it, for messages.
    pub origin: &'static str,
    pub value: String,
}

impl Parameters {
    pub fn of(url: &Url) -> anyhow::Result<Self> {
        let mut parameters = Self(Vec::new());
        for (written, value) in url.query_pairs() {
            let name = ALIASES.iter().find(|(alias, _)| *alias == written).map_or(&*written, |(_, name)| name);
            let is_server_option = name.starts_with("options[") && name.ends_with(']');
            if !is_server_option && !known_names().any(|known| known == name) {
                return Err(parameters.unknown(name, url));
            }
            let (name, value) = match (name, &*value) {
                ("ssl", "true") => ("sslmode", "require"),
                ("ssl", _) => bail!("the parameter `ssl` can only be `true`; use `sslmode` for anything else"),
                other => other,
            };
            parameters.0.push((name.into(), value.into()));
        }
        parameters.check_demands()?;
        Ok(parameters)
    }

    /// The URL's last value for a parameter, or else its variable. An empty variable counts as unset.
    pub fn setting(&self, name: &'static str, variable: &'static str) -> Option<Setting> {
        if let Some((_, value)) = self.0.iter().rfind(|(given, _)| given == name) {
            return Some(Setting { origin: name, value: value.clone() });
        }
        let value = std::env::var_os(variable).filter(|value| !value.is_empty())?;
        Some(Setting { origin: variable, value: value.to_string_lossy().into() })
    }

    fn check_demands(&self) -> anyhow::Result<()> {
        for Demand { name, variable, met } in DEMANDS {
            let Some(Setting { origin, value }) = self.setting(name, variable) else { continue };
            if value.is_empty() || met.contains(&value.as_str()) {
                continue;
            }
            if met.is_empty() {
                bail!("`{origin}` is not supported");
            }
            bail!("`{origin}` is supported only as `{}`", met.join("` or `"));
        }
        Ok(())
    }

    /// The error for a name that follows the parameters read so far.
    fn unknown(&self, name: &str, url: &Url) -> anyhow::Error {
        let lowercase = name.to_lowercase();
        let nearest = known_names().map(|known| (strsim::damerau_levenshtein(&lowercase, known), known)).min();
        if let Some((0..=2, nearest)) = nearest {
            return anyhow!("unknown parameter `{name}`; did you mean `{nearest}`?");
        }
        // A `?` or `&` that was not encoded turns the rest of a password into a parameter's name.
        let follows_password = self.0.iter().any(|(given, _)| given == "password");
        let precedes_host = url.query().is_some_and(|query| query.contains('@'));
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if follows_password || precedes_host || !is_word {
            return anyhow!("parameter number {} is unknown; {ENCODING}", self.0.len() + 1);
        }
        anyhow!("unknown parameter `{}`", excerpt(name))
    }
}

fn known_names() -> impl Iterator<Item = &'static str> {
    APPLIED.iter().chain(IGNORED).copied().chain(DEMANDS.iter().map(|demand| demand.name))
}
