//! How strongly a name suggests that its value is a secret.

/// `values::is_secret` weighs this against the value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// `image`, `authorization-mode`.
    Plain,
    /// `tokenGitlab`: it has a secret's word in it, and only the value can tell.
    Mention,
    /// `pullSecret`: nearly always the name of a Secret.
    Reference,
    /// `secret`, `credentials`: as often a name as the secret itself.
    SecretOrName,
    /// `password`, `clientSecret`.
    Secret,
}
