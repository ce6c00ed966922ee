//! The rights that a reader has relied on, to be checked again after it has gone.

use std::sync::Arc;

use super::Reader;
use crate::catalog::{Catalog, KindId};
use crate::error::{ApiError, Code, Result};
use crate::query::{Permission, Viewer};

#[derive(Clone)]
pub struct UsedRights {
    catalog: Arc<Catalog>,
    sources: Vec<String>,
    /// For each kind, the permission of each source.
    permissions: Vec<(KindId, Vec<Permission>)>,
}

impl Reader {
    pub fn used_rights(&self) -> UsedRights {
        UsedRights {
            catalog: self.catalog(),
            sources: self.visibility.sources.clone(),
            permissions: self.visibility.permissions.clone().into_iter().flatten().collect(),
        }
    }
}

impl UsedRights {
    /// Fails if the viewer has lost one of them.
    pub async fn check(&self, viewer: &Viewer) -> Result<()> {
        for (kind, permissions) in &self.permissions {
            for (source, had) in self.sources.iter().zip(permissions) {
                if !viewer.permission(source, self.catalog.kind(*kind)).await?.includes(had) {
                    return Err(ApiError::new(Code::Forbidden, "the caller's rights have changed"));
                }
            }
        }
        Ok(())
    }
}
