//! TLS towards PostgreSQL, held against what psql does with the same URL and environment.

use std::fs;
use std::os::unix::fs::chown;
use std::process::Command;

use anyhow::Result;
use lab::{Database, Gateway, Postgres, Scratch, output_of};

use super::tls::issue;
use crate::stage::{BINARY, POSTGRES};

/// A server whose certificate is `right.crt`, and names 127.0.0.1 only. `wrong.crt` is unrelated.
struct Secured {
    postgres: Postgres,
    database: Database,
    folder: Scratch,
}

impl Secured {
    fn start() -> Result<Self> {
        let folder = Scratch::new("tls")?;
        let [certificate, key] = issue(&folder, "right")?;
        issue(&folder, "wrong")?;
        if rustix::process::geteuid().is_root() {
            // The server then runs as nobody.
            [folder.path(), key.as_ref()].iter().try_for_each(|path| chown(path, Some(65534), None))?;
        }
        let postgres =
            Postgres::start_with(&["ssl=on", &format!("ssl_cert_file={certificate}"), &format!("ssl_key_file={key}")])?;
        for home in ["right", "wrong"] {
            fs::create_dir_all(folder.join(&format!("{home}/.postgresql")))?;
            fs::copy(folder.join(&format!("{home}.crt")), folder.join(&format!("{home}/.postgresql/root.crt")))?;
        }
        Ok(Self { database: postgres.new_database()?, postgres, folder })
    }

    /// Runs a client among the certificates, with variables that are written as `A=1 B=2`.
    fn run(&self, command: &mut Command, variables: &str) -> Result<String> {
        command.current_dir(self.folder.path()).env("HOME", self.folder.path());
        output_of(command.envs(variables.split(' ').filter_map(|variable| variable.split_once('='))))
    }

    fn fleetgraph(&self, url: &str, variables: &str) -> Result<String> {
        self.run(BINARY.command().args(["source", "list", "--database-url", url]), variables)
    }

    fn psql(&self, url: &str, variables: &str) -> Result<String> {
        let mut psql = Command::new(self.database.command("psql").get_program());
        self.run(psql.env_clear().args(["--no-psqlrc", "--command", "SELECT 1", "--dbname", url]), variables)
    }
}

enum Outcome {
    Connects,
    /// With this in the message.
    Fails(&'static str),
}
use Outcome::{Connects, Fails};

fn assert_outcome(result: Result<String>, expected: &Outcome, case: &str) {
    match (result, expected) {
        (Ok(_), Connects) => {}
        (Ok(_), Fails(_)) => panic!("{case}: connected"),
        (Err(error), Connects) => panic!("{case}: {error:#}"),
        (Err(error), Fails(cause)) => assert!(format!("{error:#}").contains(cause), "{case}: {error:#}"),
    }
}

#[test]
fn a_certificate_is_trusted_exactly_when_psql_trusts_it() -> Result<()> {
    let server = Secured::start()?;
    let other_name = "host=localhost&hostaddr=127.0.0.1";
    for (query, variables, expected) in [
        ("sslmode=require", "", Connects),
        ("sslmode=require&sslrootcert=right.crt", "", Connects),
        ("sslmode=require&sslrootcert=wrong.crt", "", Fails("certificate")),
        ("ssl=true&sslrootcert=wrong.crt", "", Fails("certificate")),
        ("sslmode=verify-ca", "SSL_CERT_FILE=right.crt", Fails("sslrootcert")),
        ("sslmode=verify-ca&sslrootcert=wrong.crt", "SSL_CERT_FILE=right.crt", Fails("certificate")),
        ("sslmode=verify-full&sslrootcert=wrong.crt", "SSL_CERT_FILE=right.crt", Fails("certificate")),
        ("sslmode=verify-full&sslrootcert=right.crt", "", Connects),
        ("sslmode=verify-full&sslrootcert=missing.crt", "", Fails("missing.crt")),
        ("sslmode=verify-full&sslrootcert=right.key", "", Fails("no certificate")),
        (&format!("sslmode=verify-ca&sslrootcert=right.crt&{other_name}"), "", Connects),
        (&format!("sslmode=verify-full&sslrootcert=right.crt&{other_name}"), "", Fails("certificate")),
        ("sslmode=require", "PGSSLROOTCERT=wrong.crt", Fails("certificate")),
        ("sslrootcert=wrong.crt", "PGSSLMODE=require", Fails("certificate")),
        ("sslmode=require&sslrootcert=right.crt", "PGSSLMODE=nonsense PGSSLROOTCERT=wrong.crt", Connects),
        ("", "PGSSLMODE=verify_full", Fails("PGSSLMODE")),
        ("sslmode=require", "HOME=right", Connects),
        ("sslmode=require", "HOME=wrong", Fails("certificate")),
        ("sslmode=verify-full", "HOME=wrong SSL_CERT_FILE=right.crt", Fails("certificate")),
        ("sslmode=require&channel_binding=require", "", Fails("channel_binding")),
        ("sslmode=require&channel_binding=prefer&connect_timeout=10&application_name=mine", "", Connects),
    ] {
        let (url, case) = (format!("{}?{query}", server.database.url()), format!("{variables} ?{query}"));
        assert_outcome(server.fleetgraph(&url, variables), &expected, &case);
        let by_psql = server.psql(&url, variables);
        assert_eq!(by_psql.is_ok(), matches!(expected, Connects), "psql with {case}: {by_psql:?}");
    }
    Ok(())
}

/// psql is left out, as it knows `system` only from version 16 on, and has revocation lists.
#[test]
fn the_systems_roots_need_the_hosts_name_and_no_demand_is_skipped() -> Result<()> {
    let server = Secured::start()?;
    for (query, variables, expected) in [
        ("sslrootcert=system", "SSL_CERT_FILE=right.crt", Connects),
        ("", "PGSSLROOTCERT=system SSL_CERT_FILE=wrong.crt", Fails("certificate")),
        ("sslrootcert=system&host=localhost&hostaddr=127.0.0.1", "SSL_CERT_FILE=right.crt", Fails("certificate")),
        ("sslrootcert=system&sslmode=require", "SSL_CERT_FILE=right.crt", Fails("verify-full")),
        ("sslmode=verify-full", "SSL_CERT_FILE=right.crt", Connects),
        ("sslmode=verify-full", "SSL_CERT_FILE=wrong.crt", Fails("certificate")),
        ("sslmode=require&sslrootcert=missing.crt", "", Fails("missing.crt")),
        ("ssl-mode=require&ssl-ca=wrong.crt", "", Fails("certificate")),
        ("sslmode=require", "PGSSLCRL=revoked.crl", Fails("PGSSLCRL")),
        ("ssl_min_protocol_version=TLSv1.3", "", Fails("ssl_min_protocol_version")),
    ] {
        let outcome = server.fleetgraph(&format!("{}?{query}", server.database.url()), variables);
        assert_outcome(outcome, &expected, &format!("{variables} ?{query}"));
    }
    Ok(())
}

#[test]
fn both_urls_are_held_to_their_tls_settings() -> Result<()> {
    let Secured { postgres, database, folder } = &Secured::start()?;
    let trusting = |root| format!("{}?sslmode=require&sslrootcert={}", database.url(), folder.join(root).display());
    let start = |reads: &str| Gateway::start(&BINARY, &trusting("right.crt"), &["--read-database-url", reads]);

    let gateway = start(&trusting("right.crt"))?;
    gateway.get("/api/v1/agents")?.success()?;
    let encrypted = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename";
    assert_eq!(postgres.superuser().sql(&format!("{encrypted} = '{}'", database.role))?, "t");

    let without_tls = POSTGRES.new_database()?.url();
    for (reads, cause) in [
        (trusting("wrong.crt"), "certificate"),
        (format!("{without_tls}?sslmode=require"), "TLS"),
        (format!("{without_tls}?ssl=true"), "TLS"),
        (format!("{without_tls}?ssl_mode=require"), "`ssl_mode`"),
    ] {
        assert_outcome(start(&reads).map(|gateway| gateway.log()), &Fails(cause), &reads);
    }
    Ok(())
}

#[test]
fn a_wrong_parameter_is_named_and_no_part_of_a_password_is() -> Result<()> {
    let place = format!("127.0.0.1:{}", POSTGRES.port());
    for (url, hint) in [
        (format!("me:hunter2@{place}/db?ssl_mode=require"), "`ssl_mode`; did you mean `sslmode`"),
        (format!("me:hunter2@{place}/db?encrypt=yes"), "`encrypt`"),
        (format!("me:hunter2@{place}/db?ssl=1"), "`ssl`"),
        (format!("me@{place}/db?password=hunter2&sslMode=require"), "`sslMode`"),
        (format!("me@{place}/db?pasword=hunter2"), "`pasword`"),
        (format!("me@{place}/db?sslmode=require;password=hunter2"), "`sslmode`"),
        (format!("me@{place}/db?password=a&hunter2"), "number 2"),
        (format!("me@{place}/db?password:hunter2"), "number 1"),
        (format!("localhost:1?hunter2=@{place}/db"), "percent-encoded"),
        (format!("me@{place}/db?password=a#hunter2&sslmode=require"), "`#`"),
    ] {
        let output = BINARY.command().args(["migrate", "--database-url", &format!("postgres://{url}")]).output()?;
        let message = String::from_utf8(output.stderr)?;
        assert!(!output.status.success() && message.contains(hint) && !message.contains("hunter2"), "{url}: {message}");
    }
    Ok(())
}
