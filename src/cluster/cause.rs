//! Why an API server cannot be reached, in words that are safe to store, log and show to every caller.

use std::error::Error;

use kube::client::AuthError;
use rustls::CertificateError;

use crate::error::excerpt;
use crate::open_files::OutOfFiles;

pub(super) fn describe(error: &(dyn Error + 'static)) -> String {
    if let Some(cause) = OutOfFiles::behind(error) {
        return cause.to_string();
    }
    let causes = || std::iter::successors(Some(error), |&error| error.source());
    if let Some(error) = causes().find_map(|error| error.downcast_ref::<AuthError>()) {
        return about_authentication(error);
    }
    let root = causes().last().unwrap_or(error).to_string();
    let root = excerpt(root.lines().next().unwrap_or_default());
    match causes().find_map(certificate_error) {
        Some(CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. }) => {
            format!("{root}; set `tls-server-name` in the kubeconfig to a name that the certificate has")
        }
        Some(CertificateError::UnknownIssuer | CertificateError::BadSignature) => {
            format!("{root}; the kubeconfig's `certificate-authority` must be the one that signed it")
        }
        Some(_) => {
            format!("{root}; the server needs an X.509 v3 certificate that is in date, with a key of usual strength")
        }
        None => root.into(),
    }
}

/// `io::Error::source` skips the error that it wraps.
fn certificate_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a CertificateError> {
    match error.downcast_ref() {
        Some(rustls::Error::InvalidCertificate(cause)) => Some(cause),
        _ => certificate_error(error.downcast_ref::<std::io::Error>()?.get_ref()?),
    }
}

/// The error itself names files and entries of the gateway's machine, which are not for its callers.
pub(super) fn describe_settings(error: &anyhow::Error) -> String {
    match OutOfFiles::behind(error.as_ref()) {
        Some(cause) => cause.to_string(),
        None => "the source's kubeconfig or service account cannot be read; `fleetgraph doctor` says why".into(),
    }
}

/// The errors of an `auth-provider` may quote a token, or whatever its command has printed.
fn about_authentication(error: &AuthError) -> String {
    const ADVICE: &str = "run kubectl with the source's kubeconfig to see why";
    match error {
        AuthError::Oidc(_) => format!("the OIDC token cannot be read or refreshed; {ADVICE}"),
        _ => format!("the source's credentials cannot be used; {ADVICE}"),
    }
}
