//! TLS, with a certificate that is read again when its files change.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

const RELOAD: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Tls(pub(super) tokio_rustls::TlsAcceptor);

#[derive(Debug)]
struct Files {
    certificate: PathBuf,
    key: PathBuf,
    provider: Arc<CryptoProvider>,
    loaded: Mutex<(Instant, Arc<CertifiedKey>)>,
}

impl Tls {
    pub fn new(certificate: PathBuf, key: PathBuf) -> anyhow::Result<Self> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth();
        let loaded = Mutex::new((Instant::now(), load(&certificate, &key, &provider)?));
        let mut config = builder.with_cert_resolver(Arc::new(Files { certificate, key, provider, loaded }));
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Self(Arc::new(config).into()))
    }
}

fn load(certificate: &Path, key: &Path, provider: &CryptoProvider) -> anyhow::Result<Arc<CertifiedKey>> {
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain.with_context(|| format!("cannot read --tls-cert {}", certificate.display()))?;
    ensure!(!chain.is_empty(), "--tls-cert {} holds no PEM certificate", certificate.display());
    let secret = PrivateKeyDer::from_pem_file(key)
        .with_context(|| format!("cannot read a PEM key from --tls-key {}", key.display()))?;
    let pair = CertifiedKey::from_der(chain, secret, provider);
    Ok(Arc::new(pair.with_context(|| format!("--tls-key {} does not go with the certificate", key.display()))?))
}

impl ResolvesServerCert for Files {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let mut loaded = self.loaded.lock().ok()?;
        if loaded.0.elapsed() > RELOAD {
            loaded.0 = Instant::now();
            // The two files are not replaced at one instant, so a mismatch may be about to mend.
            match load(&self.certificate, &self.key, &self.provider) {
                Ok(pair) => loaded.1 = pair,
                Err(error) => tracing::warn!("keeping the old certificate: {error:#}"),
            }
        }
        Some(loaded.1.clone())
    }
}
