//! The accounts that every cluster knows.

/// A user with a static token, the same in every cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    /// Has every right, and makes the changes.
    Admin,
    /// Has every right, and is the one in the cluster's kubeconfig.
    Mirror,
    /// In group `team-a`, with no rights until they are granted.
    Alice,
    /// In group `team-b`, with no rights until they are granted.
    Bob,
}

impl User {
    pub fn name(self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Mirror => "mirror",
            Self::Alice => "alice",
            Self::Bob => "bob",
        }
    }

    pub fn group(self) -> &'static str {
        match self {
            Self::Admin | Self::Mirror => "system:masters",
            Self::Alice => "team-a",
            Self::Bob => "team-b",
        }
    }

    pub fn token(self) -> String {
        format!("{}-token", self.name())
    }

    pub(super) fn token_file() -> String {
        [Self::Admin, Self::Mirror, Self::Alice, Self::Bob]
            .map(|user| format!("{},{name},{name},{}\n", user.token(), user.group(), name = user.name()))
            .concat()
    }
}
