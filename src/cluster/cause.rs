//! Why an API server cannot be reached, in words that are safe to store, log and show to every caller.

use std::error::Error;

use kube::client::{AuthError, RustlsTlsError};

use crate::open_files::OutOfFiles;
use crate::problem::excerpt;

pub(super) fn describe(error: &(dyn Error + 'static)) -> String {
    if let Some(cause) = OutOfFiles::behind(error) {
        return cause.to_string();
    }
    let causes = || std::iter::successors(Some(error), |&error| error.source());
    if let Some(words) = causes().find_map(about_credentials) {
        return words;
    }
    let root = causes().last().unwrap_or(error);
    excerpt(root.to_string().lines().next().unwrap_or_default()).into()
}

/// A parser's error quotes the file, which has tokens and a plugin's arguments and environment.
pub(super) fn describe_settings(error: &anyhow::Error) -> String {
    match OutOfFiles::behind(error.as_ref()) {
        Some(cause) => cause.to_string(),
        None => "the source's kubeconfig or service account cannot be read; `fleetgraph doctor` says why".into(),
    }
}

/// Replaces the errors that may quote a token, a key, a proxy's password or whatever a plugin has printed.
fn about_credentials(error: &(dyn Error + 'static)) -> Option<String> {
    if let Some(error) = error.downcast_ref::<AuthError>() {
        return Some(about_authentication(error));
    }
    if let Some(RustlsTlsError::InvalidIdentityPem(_)) = error.downcast_ref() {
        return Some("the client certificate or its key is not valid PEM".into());
    }
    match error.downcast_ref()? {
        kube::Error::ProxyProtocolUnsupported { .. } | kube::Error::ProxyProtocolDisabled { .. } => {
            Some("the proxy's protocol is not supported".into())
        }
        _ => None,
    }
}

fn about_authentication(error: &AuthError) -> String {
    const ADVICE: &str = "run kubectl with the source's kubeconfig to see why";
    match error {
        AuthError::AuthExecStart(cause) => format!("the credential plugin cannot be started: {}", cause.kind()),
        AuthError::AuthExecRun { out, .. } => format!("the credential plugin failed ({}); {ADVICE}", out.status),
        AuthError::AuthExecParse(_)
        | AuthError::ExecPluginFailed
        | AuthError::MalformedTokenExpirationDate(_)
        | AuthError::ParseTokenKey(_)
        | AuthError::UnrefreshableTokenResponse => format!("the credential plugin's output is unusable; {ADVICE}"),
        AuthError::InvalidBearerToken(_) => "the token has characters that a header cannot hold".into(),
        AuthError::ReadTokenFile(cause, _) => format!("the token file cannot be read: {}", cause.kind()),
        AuthError::Oidc(_) => format!("the OIDC token cannot be read or refreshed; {ADVICE}"),
        _ => format!("the source's credentials cannot be used; {ADVICE}"),
    }
}
