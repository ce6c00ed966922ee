//! The rights that a reader has relied on. They hold for its whole reply, and an export checks them again as it goes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::catalog::{Catalog, Kind, KindId};
use crate::error::{ApiError, Code, Result};
use crate::query::{Permission, Viewer};

/// By source and kind.
type Permissions = HashMap<(String, KindId), Permission>;

#[derive(Default)]
pub(super) struct KnownRights(Mutex<Permissions>);

#[derive(Clone)]
pub struct UsedRights {
    catalog: Arc<Catalog>,
    permissions: Permissions,
}

impl KnownRights {
    fn lock(&self) -> MutexGuard<'_, Permissions> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn permission(&self, viewer: &Viewer, source: &str, kind: &Kind) -> Result<Permission> {
        let key = (source.to_owned(), kind.id);
        if let Some(known) = self.lock().get(&key) {
            return Ok(known.clone());
        }
        let permission = viewer.permission(source, kind).await?;
        self.lock().insert(key, permission.clone());
        Ok(permission)
    }

    pub fn used(&self, catalog: &Arc<Catalog>) -> UsedRights {
        UsedRights { catalog: catalog.clone(), permissions: self.lock().clone() }
    }
}

impl UsedRights {
    /// Fails if the viewer has lost one of them.
    pub async fn check(&self, viewer: &Viewer) -> Result<()> {
        for ((source, kind), had) in &self.permissions {
            if !viewer.permission(source, self.catalog.kind(*kind)).await?.includes(had) {
                return Err(ApiError::new(Code::Forbidden, "the caller's rights have changed"));
            }
        }
        Ok(())
    }
}
