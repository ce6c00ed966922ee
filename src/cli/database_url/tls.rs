//! Whether a connection to the database must use TLS, and whose certificates it trusts. The rules are libpq's.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use super::parameters::{Parameters, Setting};

pub enum Tls {
    Off,
    /// Used if the server offers it. The certificate is not checked.
    IfOffered,
    /// Required. The certificate is not checked.
    Unverified,
    /// The certificate must come from one of the roots.
    VerifyIssuer(Roots),
    /// The certificate must also name the host.
    VerifyHost(Roots),
}

pub enum Roots {
    File(PathBuf),
    System,
}

impl Tls {
    pub fn chosen_by(parameters: &Parameters) -> anyhow::Result<Self> {
        let mode = parameters.setting("sslmode", "PGSSLMODE").map(parse_mode).transpose()?;
        let roots = match parameters.setting("sslrootcert", "PGSSLROOTCERT") {
            Some(given) if given.value == "system" => Some(Roots::System),
            Some(given) if !given.value.is_empty() => Some(Roots::File(given.value.into())),
            _ => in_home("root.crt").map(Roots::File),
        };
        // Anyone can get a certificate from the system's authorities, so with those only the host's name proves anything.
        Ok(match (mode, roots) {
            (None | Some(PgSslMode::VerifyFull), Some(Roots::System)) => Self::VerifyHost(Roots::System),
            (Some(_), Some(Roots::System)) => bail!("`sslrootcert=system` works only with `sslmode=verify-full`"),
            (Some(PgSslMode::Disable), _) => Self::Off,
            (None | Some(PgSslMode::Allow | PgSslMode::Prefer), _) => Self::IfOffered,
            (Some(PgSslMode::Require), None) => Self::Unverified,
            (Some(PgSslMode::Require | PgSslMode::VerifyCa), Some(roots)) => Self::VerifyIssuer(roots),
            (Some(PgSslMode::VerifyCa), None) => bail!("`sslmode=verify-ca` needs a CA's file as `sslrootcert`"),
            (Some(PgSslMode::VerifyFull), roots) => Self::VerifyHost(roots.unwrap_or(Roots::System)),
        })
    }

    pub fn apply(self, options: PgConnectOptions) -> anyhow::Result<PgConnectOptions> {
        // PostgreSQL offers no TLS on a Unix socket, and libpq asks for none there.
        if options.get_socket().is_some() || options.get_host().starts_with('/') {
            return Ok(options.ssl_mode(PgSslMode::Disable));
        }
        Ok(match self {
            Self::Off => options.ssl_mode(PgSslMode::Disable),
            Self::IfOffered => options.ssl_mode(PgSslMode::Prefer),
            Self::Unverified => options.ssl_mode(PgSslMode::Require),
            Self::VerifyIssuer(roots) => options.ssl_mode(PgSslMode::VerifyCa).ssl_root_cert_from_pem(roots.pem()?),
            Self::VerifyHost(roots) => options.ssl_mode(PgSslMode::VerifyFull).ssl_root_cert_from_pem(roots.pem()?),
        })
    }
}

fn parse_mode(Setting { origin, value }: Setting) -> anyhow::Result<PgSslMode> {
    value.parse().map_err(|_| anyhow!("`{origin}` must be disable, allow, prefer, require, verify-ca or verify-full"))
}

/// One of the files that libpq looks for, if it exists.
fn in_home(name: &str) -> Option<PathBuf> {
    Some(dirs::home_dir()?.join(".postgresql").join(name)).filter(|file| file.exists())
}

impl Roots {
    fn pem(&self) -> anyhow::Result<Vec<u8>> {
        // sqlx trusts this list too. Cargo applies the patch that empties it only to a build of the whole workspace.
        ensure!(
            webpki_roots::TLS_SERVER_ROOTS.is_empty(),
            "this build lacks patches/webpki-roots, and would trust other authorities too; build it from the repository"
        );
        if let Some(list) = in_home("root.crl") {
            bail!("{} is a revocation list, and those are not supported", list.display());
        }
        match self {
            Self::File(file) => {
                read_roots(file).with_context(|| format!("cannot read the root certificates in {}", file.display()))
            }
            Self::System => system_roots(),
        }
    }
}

fn read_roots(file: &Path) -> anyhow::Result<Vec<u8>> {
    let pem = std::fs::read(file)?;
    let has_certificate = CertificateDer::from_pem_slice(&pem).is_ok();
    ensure!(has_certificate, "it has no certificate in PEM format");
    Ok(pem)
}

fn system_roots() -> anyhow::Result<Vec<u8>> {
    let mut pem = String::new();
    for certificate in rustls_native_certs::load_native_certs().certs {
        // sqlx would refuse them all for one that it cannot parse.
        if RootCertStore::empty().add(certificate.clone()).is_ok() {
            let encoded = BASE64_STANDARD.encode(&certificate);
            pem.push_str(&format!("-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----\n"));
        }
    }
    ensure!(!pem.is_empty(), "the system has no root certificates; give a CA's file as `sslrootcert`");
    Ok(pem.into())
}
