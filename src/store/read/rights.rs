//! The rights that a reader has relied on, to be checked again after it has gone.

use std::sync::Arc;

use super::Reader;
use crate::catalog::{Catalog, KindId};
use crate::problem::{Code, Problem, Result};
use crate::query::{Sight, Viewer};

#[derive(Clone)]
pub struct UsedRights {
    catalog: Arc<Catalog>,
    sources: Vec<String>,
    /// For each kind, the sight of each source.
    sights: Vec<(KindId, Vec<Sight>)>,
}

impl Reader {
    pub fn used_rights(&self) -> UsedRights {
        UsedRights {
            catalog: self.catalog(),
            sources: self.visibility.sources.clone(),
            sights: self.visibility.sights.clone().into_iter().flatten().collect(),
        }
    }
}

impl UsedRights {
    /// Fails if the viewer has lost one of them.
    pub async fn check(&self, viewer: &Viewer) -> Result<()> {
        for (kind, sights) in &self.sights {
            for (source, had) in self.sources.iter().zip(sights) {
                if !viewer.sight(source, self.catalog.kind(*kind)).await?.includes(had) {
                    return Err(Problem::new(Code::Forbidden, "the caller's rights have changed"));
                }
            }
        }
        Ok(())
    }
}
