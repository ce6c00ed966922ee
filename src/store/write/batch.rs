//! Turns a batch of events into revisions and current rows.

use std::borrow::Cow;
use std::collections::HashMap;

use itertools::Itertools;
use sqlx::{AssertSqlSafe, FromRow};
use uuid::Uuid;

use super::events::{Event, Record, Tally};
use super::writer::{Run, Writer};
use crate::catalog::Kind;
use crate::json;
use crate::query::ChangeType;
use crate::store::columns::{Columns, column};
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
}

#[derive(FromRow)]
struct LastStateRow {
    id: i64,
    namespace: String,
    name: String,
    uid: String,
    created_at: Option<Time>,
    labels: Option<String>,
    hash: Uuid,
    #[sqlx(rename = "digest")]
    hash_without_noise: Uuid,
    body: String,
}

struct Revision<'a> {
    id: i64,
    previous: Option<i64>,
    valid_from: Time,
    valid_to: Time,
    change: ChangeType,
    after_gap: bool,
    record: Cow<'a, Record>,
}

impl Writer {
    pub(super) async fn apply(&mut self, kind: &Kind, events: &[Event]) -> WriteResult<Tally> {
        let mut current = self.current(kind, events.iter().map(Event::address)).await?;
        let mut last_states = self.last_states(kind, events, &current).await?;
        let stored: Vec<_> = current.iter().map(|(address, object)| (*address, object.id)).collect();
        let mut revisions: Vec<Revision> = Vec::new();
        let mut tally = Tally::default();
        for event in events {
            let address = event.address();
            let (incoming, after_gap) = match event {
                Event::Present { record, after_gap } => (Some(record), *after_gap),
                Event::Deleted(_) => (None, false),
                Event::Missing { after_gap, .. } => (None, *after_gap),
            };
            let mut add = |change, previous, record| {
                let (id, valid_from) = self.next_revision();
                revisions.push(Revision { id, previous, valid_from, valid_to: Time::OPEN, change, after_gap, record });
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
            let object = match known {
                Some(known) if known.hash_without_noise == record.hash_without_noise => {
                    tally.unchanged += 1;
                    if known.hash == record.hash {
                        known
                    } else {
                        Current { hash: record.hash, record: Some(record), ..known }
                    }
                }
                known => {
                    let (change, count) = if known.is_some() {
                        (ChangeType::Modified, &mut tally.modified)
                    } else {
                        (ChangeType::Added, &mut tally.added)
                    };
                    *count += 1;
                    let (id, index) = add(change, known.map(|known| known.id), Cow::Borrowed(record));
                    let Record { hash, hash_without_noise, .. } = *record;
                    Current {
                        id,
                        uid: record.uid.clone(),
                        hash,
                        hash_without_noise,
                        revision: Some(index),
                        record: Some(record),
                    }
                }
            };
            current.insert(address, object);
        }
        self.insert_revisions(kind, &mut revisions).await?;
        let removed: Vec<_> =
            stored.iter().filter(|(address, _)| !current.contains_key(address)).map(|(_, id)| *id).collect();
        self.update_live(kind, &removed, &current, &revisions).await?;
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
            SELECT wanted.n AS ordinal, l.id, l.uid, l.hash, l.digest
            FROM unnest($3, $4) WITH ORDINALITY AS wanted (namespace, name, n), LATERAL (
                SELECT id, namespace, name, uid, hash, digest FROM live
                WHERE kind = $1 AND source = $2 AND (namespace, name) >= (wanted.namespace, wanted.name)
                ORDER BY namespace, name LIMIT 1
            ) l
            WHERE l.namespace = wanted.namespace AND l.name = wanted.name";
        let find = sqlx::query_as(find).bind(kind.id).bind(&self.source.name);
        let find = find.bind(column(&addresses, |address| address.0)).bind(column(&addresses, |address| address.1));
        let found: Vec<CurrentRow> = find.fetch_all(&mut *self.transaction).await?;
        let found = found.into_iter().map(|CurrentRow { ordinal, id, uid, hash, hash_without_noise }| {
            (
                addresses[ordinal as usize - 1],
                Current { id, uid, hash, hash_without_noise, revision: None, record: None },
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
        let ids: Vec<_> = ended.collect();
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let load = "
            SELECT id, namespace, name, uid, created_at, labels::text AS labels, hash, digest,
                   coalesce(fresh, (SELECT body FROM document d WHERE d.id = l.id))::text AS body
            FROM live l WHERE id = ANY ($1)";
        let rows: Vec<LastStateRow> = sqlx::query_as(load).bind(ids).fetch_all(&mut *self.transaction).await?;
        let mut records = HashMap::new();
        for LastStateRow { id, namespace, name, uid, created_at, labels, hash, hash_without_noise, body } in rows {
            let index = kind.index(&json::parse(&body).map_err(WriteError::internal)?);
            records
                .insert(id, Record { namespace, name, uid, created_at, labels, body, hash, hash_without_noise, index });
        }
        Ok(records)
    }

    async fn insert_revisions(&mut self, kind: &Kind, revisions: &mut [Revision<'_>]) -> WriteResult<()> {
        let (Some(first), Some(last)) = (revisions.first(), revisions.last()) else { return Ok(()) };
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

        let indexes = column(revisions, |new| &new.record.index);
        let mut columns = Columns::of_indexes(kind, &indexes)?;
        let revisions = || revisions.iter();
        columns.add("id", revisions().map(|new| new.id))?;
        columns.add("previous", revisions().map(|new| new.previous))?;
        columns.add("valid_from", revisions().map(|new| new.valid_from))?;
        columns.add("valid_to", revisions().map(|new| new.valid_to))?;
        columns.add("change", revisions().map(|new| new.change))?;
        columns.add("after_gap", revisions().map(|new| new.after_gap))?;
        columns.add("created_at", revisions().map(|new| new.record.created_at))?;
        columns.add("hash", revisions().map(|new| new.record.hash))?;
        columns.add("namespace", revisions().map(|new| new.record.namespace.as_str()))?;
        columns.add("name", revisions().map(|new| new.record.name.as_str()))?;
        columns.add("uid", revisions().map(|new| new.record.uid.as_str()))?;
        columns.add_json("labels", revisions().map(|new| new.record.labels.as_deref()))?;
        let ids = columns.bind(revisions().map(|new| new.id).collect_vec())?;
        let bodies = columns.bind(revisions().map(|new| new.record.body.as_str()).collect_vec())?;
        let same = [columns.bind(kind.id)?, columns.bind(&self.source.name)?, columns.bind(self.index_version)?];
        let insert = format!(
            "WITH documents AS (INSERT INTO document SELECT unnest({ids}), unnest({bodies})::jsonb)
             INSERT INTO revision (kind, source, index_version, {}) SELECT {}, {}",
            columns.names(""),
            same.join(", "),
            columns.rows()
        );
        columns.run(insert, &mut self.transaction).await?;
        Ok(())
    }

    async fn update_live(
        &mut self,
        kind: &Kind,
        removed: &[i64],
        current: &HashMap<Address<'_>, Current<'_>>,
        revisions: &[Revision<'_>],
    ) -> WriteResult<()> {
        if !removed.is_empty() {
            sqlx::query("DELETE FROM live WHERE id = ANY ($1)").bind(removed).execute(&mut *self.transaction).await?;
        }
        let revised: Vec<_> =
            current.values().filter(|object| object.revision.is_some()).sorted_by_key(|object| object.id).collect();
        if !revised.is_empty() {
            let own = ["id", "valid_from", "created_at", "hash", "uid", "labels"];
            let derived = Columns::of_indexes(kind, &[])?;
            let changing = |row| own.map(|name| format!("{row}{name}, ")).concat() + &derived.names(row);
            let (names, copied, excluded) = (changing(""), changing("r."), changing("excluded."));
            let copy = format!(
                "INSERT INTO live (kind, source, namespace, name, digest, {names})
                 SELECT $1, source, namespace, name, revised.digest, {copied}
                 FROM unnest($2, $3) AS revised (id, digest), LATERAL (SELECT * FROM revision WHERE id = revised.id OFFSET 0) r
                 ON CONFLICT (kind, source, namespace, name) DO UPDATE SET (fresh, digest, {names}) = (NULL, excluded.digest, {excluded})"
            );
            let copy = sqlx::query(AssertSqlSafe(copy)).bind(kind.id).bind(column(&revised, |object| object.id));
            copy.bind(column(&revised, |object| object.hash_without_noise)).execute(&mut *self.transaction).await?;
        }
        let refreshed = current.values().filter_map(|object| {
            let record = object
                .record
                .filter(|record| object.revision.is_none_or(|index| revisions[index].record.hash != record.hash))?;
            Some((object.id, record))
        });
        let refreshed: Vec<_> = refreshed.collect();
        if !refreshed.is_empty() {
            let refresh = "
                UPDATE live SET hash = new.hash, redacted_hash = new.hash, fresh = new.body::jsonb
                FROM unnest($1, $2, $3) AS new (id, hash, body) WHERE live.id = new.id";
            sqlx::query(refresh)
                .bind(column(&refreshed, |(id, _)| *id))
                .bind(column(&refreshed, |(_, record)| record.hash))
                .bind(column(&refreshed, |(_, record)| record.body.as_str()))
                .execute(&mut *self.transaction)
                .await?;
            let rows = column(&refreshed, |(id, record)| Refreshed {
                id: *id,
                labels: record.labels.as_deref(),
                index: &record.index,
            });
            let has_changed = noise::index(&mut self.transaction, kind, &rows).await?;
            self.announces |= has_changed && !self.registry.has_indexed_noise;
        }
        Ok(())
    }
}
