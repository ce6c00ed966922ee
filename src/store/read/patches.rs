//! The two sides of changes, as bases and patches. Comparing those rebuilds neither document.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;
use sqlx::FromRow;

use super::documents::parse_document;
use super::row::Row;
use super::view::View;
use crate::error::{ApiError, Result};
use crate::patch::Patched;
use crate::query::Reach;

/// An object after a change and, for a modification, before it.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub before: Option<&'a Row>,
    pub after: &'a Row,
}

#[derive(FromRow)]
struct DocumentRow<'r> {
    /// None if the revision before has the same base.
    body: Option<&'r str>,
    patch: Option<&'r str>,
}

struct Document {
    base: Arc<Value>,
    patch: Option<Value>,
}

impl Document {
    fn patched(&self) -> Patched<'_> {
        Patched::new(&self.base, self.patch.as_ref())
    }
}

impl View {
    /// Hands over each modification's place among the changes, with its object before and after. It takes one statement.
    pub async fn compare(
        &self,
        changes: &[Sides<'_>],
        mut take: impl FnMut(usize, Patched, Patched) -> Result<()> + Send,
    ) -> Result<()> {
        let modifications = changes.iter().enumerate().filter_map(|(place, it)| Some((place, it.before?, it.after)));
        // An object's revisions come together and in order, so only one base is held at a time.
        let modifications =
            modifications.sorted_by_key(|(_, _, after)| (after.kind, &after.identity, after.id)).collect_vec();
        let places: HashMap<_, _> = modifications.iter().map(|(place, _, after)| (after.id, *place)).into_group_map();
        let ids = modifications.iter().flat_map(|(_, before, after)| [before.id, after.id]).unique().collect_vec();
        if ids.is_empty() {
            return Ok(());
        }
        // The rows have passed the viewer's rights already.
        let statement = self.sql([], &Reach::default()).await?.bases_and_patches(ids.clone())?;
        let (mut ids, mut before) = (ids.into_iter(), None::<Document>);
        self.each(statement, |row| {
            let DocumentRow { body, patch } = DocumentRow::from_row(&row)?;
            let parse = |text: &str| parse_document(text.as_bytes());
            let base = match (body, &before) {
                (Some(body), _) => Arc::new(parse(body)?),
                (None, Some(before)) => before.base.clone(),
                (None, None) => return Err(ApiError::internal("a patch has no base")),
            };
            let after = Document { base, patch: patch.map(parse).transpose()? };
            if let (Some(places), Some(before)) = (ids.next().and_then(|id| places.get(&id)), &before) {
                places.iter().try_for_each(|&place| take(place, before.patched(), after.patched()))?;
            }
            before = Some(after);
            Ok(())
        })
        .await?;
        match ids.next() {
            Some(_) => Err(ApiError::internal("a revision has no document")),
            None => Ok(()),
        }
    }
}
