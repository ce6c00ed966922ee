//! Turns a batch of events into revisions and current rows.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use sqlx::{AssertSqlSafe, FromRow};
use uuid::Uuid;

use super::events::{Event, Tally};
use super::managers::{Before, Modification};
use super::writer::{Run, Writer};
use crate::catalog::Kind;
use crate::query::ChangeType;
use crate::store::Record;
use crate::store::columns::{Columns, column};
use crate::store::history::{History, ListsDuring, Revision};
use crate::store::noise::{self, Refreshed};
use crate::store::write_error::{WriteError, WriteResult};
use crate::time::Time;

type Address<'a> = (&'a str, &'a str);

/// The current object of a name, as the batch has left it so far.
pub(super) struct Current<'a> {
    id: i64,
    pub uid: String,
    hash: Uuid,
    hash_without_noise: Uuid,
    /// The last write that its managed fields show.
    managed_at: Option<Time>,
    /// The revision in this batch that it has, if any.
    revision: Option<usize>,
    /// Its state, if this batch has seen one that differs from what is stored.
    record: Option<&'a Record>,
}

#[derive(FromRow)]
struct CurrentRow {
    /// The place of its name among those asked for, from 1.
    ordinal: i64,
    id: i64,
    uid: String,
    hash: Uuid,
    #[sqlx(rename = "digest")]
    hash_without_noise: Uuid,
    managed_at: Option<Time>,
}

impl Writer {
    pub(super) async fn apply(&mut self, kind: &Kind, events: &[Event]) -> WriteResult<Tally> {
        let mut current = self.current(kind, events.iter().map(Event::address)).await?;
        let mut last_states = self.last_states(kind, events, &current).await?;
        let stored: Vec<_> = current.iter().map(|(address, object)| (*address, object.id)).collect();
        let mut revisions: Vec<Revision> = Vec::new();
        let (mut tally, mut modifications) = (Tally::default(), Vec::new());
        for event in events {
            let address = event.address();
            let (incoming, after_gap) = match event {
                Event::Present { record, after_gap } => (Some(record), *after_gap),
                Event::Deleted(_) => (None, false),
                Event::Missing { after_gap, .. } => (None, *after_gap),
            };
            let mut add = |change, previous, record| {
                let (id, valid_from) = self.next_revision();
                let valid_to = Time::OPEN;
                revisions.push(Revision {
                    id,
                    previous,
                    valid_from,
                    valid_to,
                    change,
                    after_gap,
                    manager: None,
                    record,
                });
                (id, revisions.len() - 1)
            };
            let mut known = current.remove(&address);
            if let Some(gone) = known.take_if(|known| incoming.is_none_or(|record| record.uid != known.uid)) {
                let last_state = match event {
                    Event::Deleted(record) if record.uid == gone.uid => Some(Cow::Borrowed(record)),
                    _ => gone.record.map(Cow::Borrowed).or_else(|| last_states.remove(&gone.id).map(Cow::Owned)),
                };
                add(
                    ChangeType::Deleted,
                    Some(gone.id),
                    last_state.ok_or_else(|| WriteError::internal("a current row has no document"))?,
                );
                tally.deleted += 1;
            }
            let Some(record) = incoming else { continue };
            let managed_at = record.managed_fields.last_write();
            let object = match known {
                Some(known) if known.hash_without_noise == record.hash_without_noise => {
                    tally.unchanged += 1;
                    if known.hash == record.hash {
                        known
                    } else {
                        Current { hash: record.hash, managed_at, record: Some(record), ..known }
                    }
                }
                known => {
                    let (change, count) = if known.is_some() {
                        (ChangeType::Modified, &mut tally.modified)
                    } else {
                        (ChangeType::Added, &mut tally.added)
                    };
                    *count += 1;
                    let (id, index) = add(change, known.as_ref().map(|known| known.id), Cow::Borrowed(record));
                    modifications.extend(known.map(|known| Modification {
                        revision: index,
                        before: known.record.map_or(Before::Stored(known.id), Before::InBatch),
                        managed_at: known.managed_at,
                    }));
                    let Record { hash, hash_without_noise, .. } = *record;
                    Current {
                        id,
                        uid: record.uid.clone(),
                        hash,
                        hash_without_noise,
                        managed_at,
                        revision: Some(index),
                        record: Some(record),
                    }
                }
            };
            current.insert(address, object);
        }
        self.name_managers(&mut revisions, &modifications).await?;
        let to_copy = self.insert_revisions(kind, &mut revisions).await?;
        let removed: Vec<_> =
            stored.iter().filter(|(address, _)| !current.contains_key(address)).map(|(_, id)| *id).collect();
        self.update_live(kind, &removed, &current, &to_copy).await?;
        self.refresh_live(kind, &current, &revisions).await?;
        Ok(tally)
    }

    pub(super) async fn current<'a>(
        &mut self,
        kind: &Kind,
        addresses: impl Iterator<Item = Address<'a>>,
    ) -> WriteResult<HashMap<Address<'a>, Current<'a>>> {
        let addresses: Vec<_> = addresses.unique().collect();
        // The plan may be made while `live` is empty, when every index with these columns seems as good as another.
        // Only the primary key has this order, so asking for the next row keeps each name to one lookup in it.
        let find = "
            SELECT wanted.n AS ordinal, l.id, l.uid, l.hash, l.digest, l.managed_at
            FROM unnest($3, $4) WITH ORDINALITY AS wanted (namespace, name, n), LATERAL (
                SELECT id, namespace, name, uid, hash, digest, managed_at FROM live
                WHERE kind = $1 AND source = $2 AND (namespace, name) >= (wanted.namespace, wanted.name)
                ORDER BY namespace, name LIMIT 1
            ) l
            WHERE l.namespace = wanted.namespace AND l.name = wanted.name";
        let find = sqlx::query_as(find).bind(kind.id).bind(&self.source.name);
        let find = find.bind(column(&addresses, |address| address.0)).bind(column(&addresses, |address| address.1));
        let found: Vec<CurrentRow> = find.fetch_all(&mut *self.transaction).await?;
        let found = found.into_iter().map(|CurrentRow { ordinal, id, uid, hash, hash_without_noise, managed_at }| {
            (
                addresses[ordinal as usize - 1],
                Current { id, uid, hash, hash_without_noise, managed_at, revision: None, record: None },
            )
        });
        Ok(found.collect())
    }

    /// The stored objects that the events end without saying what their last state was, by revision.
    async fn last_states(
        &mut self,
        kind: &Kind,
        events: &[Event],
        current: &HashMap<Address<'_>, Current<'_>>,
    ) -> WriteResult<HashMap<i64, Record>> {
        let ended = events.iter().filter_map(|event| {
            let known = current.get(&event.address())?;
            let same =
                matches!(event, Event::Present { record, .. } | Event::Deleted(record) if record.uid == known.uid);
            (!same).then_some(known.id)
        });
        let stored = self.stored_objects(ended.collect()).await?;
        stored.into_iter().map(|(id, stored)| Ok((id, stored.into_record(kind)?))).collect()
    }

    /// Returns the ids of those that a current row should keep a whole copy of.
    async fn insert_revisions(&mut self, kind: &Kind, revisions: &mut [Revision<'_>]) -> WriteResult<HashSet<i64>> {
        let (Some(first), Some(last)) = (revisions.first(), revisions.last()) else { return Ok(HashSet::new()) };
        self.runs.push(Run { kind: kind.id, ids: (first.id, last.id), times: (first.valid_from, last.valid_from) });

        // Each revision ends the one before it of the same object. That may be a deletion, as an etcd restore
        // brings uids back.
        let mut next = HashMap::new();
        for Revision { record, valid_from, valid_to, .. } in revisions.iter_mut().rev() {
            let record: &Record = record;
            *valid_to = next.insert((&record.namespace, &record.name, &record.uid), *valid_from).unwrap_or(Time::OPEN);
        }
        let ended: Vec<_> = next.into_iter().collect();
        let close = "
            UPDATE revision SET valid_to = ended.at
            FROM (
                SELECT open.id, e.at FROM unnest($3, $4, $5, $6) AS e (namespace, name, uid, at), LATERAL (
                    SELECT id FROM revision
                    WHERE kind = $1 AND source = $2 AND namespace = e.namespace AND name = e.name AND valid_to = 'infinity' AND uid = e.uid
                    OFFSET 0
                ) open
            ) ended
            WHERE revision.id = ended.id";
        sqlx::query(close)
            .bind(kind.id)
            .bind(&self.source.name)
            .bind(column(&ended, |(object, _)| object.0.as_str()))
            .bind(column(&ended, |(object, _)| object.1.as_str()))
            .bind(column(&ended, |(object, _)| object.2.as_str()))
            .bind(column(&ended, |(_, at)| *at))
            .execute(&mut *self.transaction)
            .await?;
        let mut history = History { connection: &mut self.transaction, source: &self.source, kind };
        Ok(history.append(revisions, self.index_version).await?)
    }

    async fn update_live(
        &mut self,
        kind: &Kind,
        removed: &[i64],
        current: &HashMap<Address<'_>, Current<'_>>,
        to_copy: &HashSet<i64>,
    ) -> WriteResult<()> {
        if !removed.is_empty() {
            sqlx::query("DELETE FROM live WHERE id = ANY ($1)").bind(removed).execute(&mut *self.transaction).await?;
        }
        let revised: Vec<_> =
            current.values().filter(|object| object.revision.is_some()).sorted_by_key(|object| object.id).collect();
        if revised.is_empty() {
            return Ok(());
        }
        let own = ["id", "valid_from", "created_at", "hash", "uid", "digest", "fresh", "managed_at"];
        let derived = Columns::of_indexes(kind, &[])?;
        let changing = |row| own.map(|name| format!("{row}{name}, ")).concat() + &derived.names(row);
        let (names, excluded) = (changing(""), changing("excluded."));
        let copy = format!(
            "INSERT INTO live (kind, source, namespace, name, {names})
             SELECT $1, source, namespace, name, {names}
             FROM unnest($2, $3, $4::jsonb[], $5) AS revised (revision_id, digest, fresh, managed_at),
                  LATERAL (SELECT * FROM revision WHERE id = revision_id OFFSET 0) r,
                  LATERAL (SELECT fields, links, labels, search FROM shared_values WHERE id = r.shared OFFSET 0) s
             ON CONFLICT (kind, source, namespace, name) DO UPDATE SET ({names}) = ({excluded})"
        );
        sqlx::query(AssertSqlSafe(copy))
            .bind(kind.id)
            .bind(column(&revised, |object| object.id))
            .bind(column(&revised, |object| object.hash_without_noise))
            .bind(column(&revised, |object| {
                object.record.filter(|_| to_copy.contains(&object.id)).map(|record| record.body.as_str())
            }))
            .bind(column(&revised, |object| object.managed_at))
            .execute(&mut *self.transaction)
            .await?;
        Ok(())
    }

    /// Takes in the noise that the batch has brought since each object's last revision.
    async fn refresh_live(
        &mut self,
        kind: &Kind,
        current: &HashMap<Address<'_>, Current<'_>>,
        revisions: &[Revision<'_>],
    ) -> WriteResult<()> {
        let refreshed = current.values().filter_map(|object| {
            let record = object
                .record
                .filter(|record| object.revision.is_none_or(|index| revisions[index].record.hash != record.hash))?;
            Some((object.id, record))
        });
        let refreshed: Vec<_> = refreshed.collect();
        if refreshed.is_empty() {
            return Ok(());
        }
        let refresh = "
            UPDATE live SET hash = new.hash, fresh = new.body::jsonb, managed_at = new.managed_at
            FROM unnest($1, $2, $3, $4) AS new (id, hash, body, managed_at) WHERE live.id = new.id";
        sqlx::query(refresh)
            .bind(column(&refreshed, |(id, _)| *id))
            .bind(column(&refreshed, |(_, record)| record.hash))
            .bind(column(&refreshed, |(_, record)| record.body.as_str()))
            .bind(column(&refreshed, |(_, record)| record.managed_fields.last_write()))
            .execute(&mut *self.transaction)
            .await?;
        let rows = column(&refreshed, |(id, record)| Refreshed { id: *id, index: &record.index });
        let has_changed = noise::index(&mut self.transaction, kind, &rows).await?;
        self.announces |= has_changed && !self.registry.has_indexed_noise;

        let lists = column(&refreshed, |(_, object)| ListsDuring {
            object,
            since: self.clock,
            until: Time::OPEN,
            lists: Some(&object.index.lists),
        });
        Ok(History { connection: &mut self.transaction, source: &self.source, kind }.track_lists(&lists).await?)
    }
}
