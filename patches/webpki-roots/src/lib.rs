//! Stands in for the crate `webpki-roots`, so that sqlx trusts only the root certificates that it is given.
//!
//! sqlx adds `sslrootcert` to a list of public authorities, and has no setting to leave them out. Any of them could
//! then vouch for the database. This crate can go when sqlx gets such a setting.

pub const TLS_SERVER_ROOTS: &[rustls_pki_types::TrustAnchor<'static>] = &[];
