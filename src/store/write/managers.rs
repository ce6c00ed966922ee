//! Gives a batch's revisions their managers.

use super::writer::Writer;
use crate::json;
use crate::managers::Writes;
use crate::query::ChangeType;
use crate::store::Record;
use crate::store::history::Revision;
use crate::store::write_error::{WriteError, WriteResult};
use crate::time::Time;

/// A revision that follows another state of its object.
pub(super) struct Modification<'a> {
    /// Its place in the batch.
    pub revision: usize,
    pub before: Before<'a>,
    /// The last write that the earlier state's managed fields showed.
    pub managed_at: Option<Time>,
}

pub(super) enum Before<'a> {
    InBatch(&'a Record),
    /// The current object that has this revision.
    Stored(i64),
}

impl Writer {
    /// Call it before `live` is written.
    pub(super) async fn name_managers(
        &mut self,
        revisions: &mut [Revision<'_>],
        modifications: &[Modification<'_>],
    ) -> WriteResult<()> {
        for revision in revisions.iter_mut().filter(|revision| revision.change == ChangeType::Added) {
            revision.manager = revision.record.managed_fields.creator().map(String::from);
        }
        // Times tell most writers without a look at the earlier state.
        let mut untold = Vec::new();
        for modification in modifications {
            let revision = &mut revisions[modification.revision];
            let fields = &revision.record.managed_fields;
            let writes = if revision.after_gap { Writes::Unknown } else { self.writes };
            let writer = modification.managed_at.and_then(|time| fields.writer_after(time));
            match writer {
                Some(writer) if writes == Writes::One => revision.manager = Some(writer.into()),
                _ if fields.is_empty() => {}
                _ => untold.push((modification, writes)),
            }
        }

        let ids = untold.iter().filter_map(|(modification, _)| match modification.before {
            Before::Stored(id) => Some(id),
            Before::InBatch(_) => None,
        });
        let stored = self.stored_objects(ids.collect()).await?;
        let parse = |record: &Record| json::parse(&record.body).map_err(WriteError::internal);
        for (modification, writes) in untold {
            let before = match modification.before {
                Before::InBatch(record) => parse(record)?,
                Before::Stored(id) => {
                    stored.get(&id).ok_or_else(|| WriteError::internal("a current row has no document"))?.object()?
                }
            };
            let Revision { record, manager, .. } = &mut revisions[modification.revision];
            *manager = record.managed_fields.owner_of_changes(&before, &parse(record)?, writes).map(String::from);
        }
        Ok(())
    }
}
