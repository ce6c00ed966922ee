//! TLS to an API server. It takes what Go's does, where the defaults of rustls take less, and checks no less than Go.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, InconsistentKeys, RootCertStore, SignatureScheme,
};

pub enum Trust {
    System,
    /// PEM certificates.
    Authorities(Vec<u8>),
    /// The kubeconfig says `insecure-skip-tls-verify`.
    Anyone,
}

/// A client's certificate chain and key, as PEM.
#[derive(Clone)]
pub struct Identity {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

/// The errors of this are safe to show to every caller.
pub fn client_config(trust: &Trust, identity: Option<&Identity>) -> Result<ClientConfig> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier = Verifier { roots: Roots::of(trust)?, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    Ok(match identity {
        Some(identity) => {
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.load(&provider)?)))
        }
        None => builder.with_no_client_auth(),
    })
}

fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok().filter(|all| !all.is_empty())
}

impl Identity {
    /// Not through `with_client_auth_cert`, which refuses X.509 v1. The API server is the judge of the certificate.
    fn load(&self, provider: &CryptoProvider) -> Result<CertifiedKey> {
        let (chain, key) = certificates(&self.certificate)
            .zip(PrivateKeyDer::from_pem_slice(&self.key).ok())
            .context("the client certificate or its key is not valid PEM, or the key is encrypted")?;
        let key = provider.key_provider.load_private_key(key).map_err(|_| {
            anyhow!("the client key is too weak or of an unknown type; use RSA of 2,048 bits or more, ECDSA or Ed25519")
        })?;
        let pair = CertifiedKey::new(chain, key);
        if let Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) = pair.keys_match() {
            bail!("the client key does not go with the client certificate");
        }
        Ok(pair)
    }
}

#[derive(Debug)]
struct Roots {
    store: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

impl Roots {
    fn of(trust: &Trust) -> Result<Option<Self>> {
        let certificates = match trust {
            Trust::Anyone => return Ok(None),
            Trust::System => rustls_native_certs::load_native_certs().certs,
            Trust::Authorities(pem) => certificates(pem).context("the certificate authority is not valid PEM")?,
        };
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        ensure!(
            !store.is_empty() || matches!(trust, Trust::System),
            "the certificate authority is no X.509 certificate"
        );
        Ok(Some(Self { store, certificates }))
    }
}

#[derive(Debug)]
struct Verifier {
    /// None if any certificate will do.
    roots: Option<Roots>,
    algorithms: WebPkiSupportedAlgorithms,
}

/// A certificate that is itself trusted needs no issuer. It must still be in date, and be meant for a server.
fn check_trusted(certificate: &CertificateDer, now: UnixTime) -> Result<(), CertificateError> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?;
    let usage = parsed.extended_key_usage().map_err(|_| CertificateError::BadEncoding)?;
    let now = now.as_secs().cast_signed();
    if now < parsed.validity().not_before.timestamp() {
        Err(CertificateError::NotValidYet)
    } else if now > parsed.validity().not_after.timestamp() {
        Err(CertificateError::Expired)
    } else if usage.is_some_and(|usage| !usage.value.server_auth && !usage.value.any) {
        Err(CertificateError::InvalidPurpose)
    } else {
        Ok(())
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            if roots.certificates.iter().any(|trusted| trusted == certificate) {
                check_trusted(certificate, now)?;
            } else {
                verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    &roots.store,
                    intermediates,
                    now,
                    self.algorithms.all,
                )?;
            }
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{CertificateParams, ExtendedKeyUsagePurpose, KeyPair, date_time_ymd};

    use super::*;

    fn certificate(change: impl FnOnce(&mut CertificateParams)) -> rcgen::Certificate {
        let mut parameters = CertificateParams::new(["hub.example".into()]).unwrap();
        parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        change(&mut parameters);
        parameters.self_signed(&KeyPair::generate().unwrap()).unwrap()
    }

    fn accepts(trusted: &rcgen::Certificate, shown: &rcgen::Certificate, name: &str) -> bool {
        let verifier = Verifier {
            roots: Roots::of(&Trust::Authorities(trusted.pem().into())).unwrap(),
            algorithms: rustls::crypto::aws_lc_rs::default_provider().signature_verification_algorithms,
        };
        verifier.verify_server_cert(shown.der(), &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
    }

    #[test]
    fn a_servers_own_certificate_is_trusted_only_for_its_name_time_and_purpose() {
        let own = certificate(|_| {});
        assert!(accepts(&own, &own, "hub.example"));
        assert!(!accepts(&own, &own, "other.example"));
        assert!(!accepts(&own, &certificate(|_| {}), "hub.example"));
        for unfit in [
            certificate(|it| it.not_after = date_time_ymd(2001, 1, 1)),
            certificate(|it| it.not_before = date_time_ymd(3001, 1, 1)),
            certificate(|it| it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth]),
        ] {
            assert!(!accepts(&unfit, &unfit, "hub.example"));
        }
    }
}
