//! Keeps the tables `tracked_list` and `stay` in step with what objects' lists hold.

use std::collections::HashMap;
use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;
use sqlx::FromRow;

use super::revision::{History, Revision};
use super::stays::{Content, restate};
use crate::catalog::Item;
use crate::error::Result;
use crate::query::ChangeType;
use crate::store::Record;
use crate::store::columns::column;
use crate::time::Time;

/// What an object's tracked lists hold for a time.
pub struct ListsDuring<'a> {
    pub object: &'a Record,
    pub since: Time,
    pub until: Time,
    /// None once the object is deleted.
    pub lists: Option<&'a HashMap<String, Vec<Item>>>,
}

impl<'a> ListsDuring<'a> {
    pub(super) fn of(revision: &'a Revision) -> Self {
        let lists = (revision.change != ChangeType::Deleted).then_some(&revision.record.index.lists);
        Self { object: &revision.record, since: revision.valid_from, until: revision.valid_to, lists }
    }
}

/// One list of one object.
struct List<'a> {
    object: &'a Record,
    name: &'a str,
    /// In order of time. There is at least one.
    contents: Vec<Content<'a>>,
}

impl List<'_> {
    fn time(&self) -> Range<Time> {
        self.contents[0].time.start..self.contents[self.contents.len() - 1].time.end
    }
}

#[derive(FromRow)]
struct StayRow {
    id: i64,
    list_id: i64,
    key: String,
    state: Option<String>,
    valid_from: Time,
    valid_to: Time,
}

struct StoredStay {
    id: i64,
    item: Item,
    time: Range<Time>,
}

impl History<'_> {
    /// Writes the stays that differ from the stored ones. Each object's times must be in order.
    pub async fn track_lists(&mut self, all: &[ListsDuring<'_>]) -> Result<()> {
        let lists = by_list(all, &self.kind.tracked_lists());
        let lists = self.identify(lists).await?;
        if lists.is_empty() {
            return Ok(());
        }
        let stored = self.stays_near(&lists).await?;
        let (mut outdated, mut new) = (Vec::new(), Vec::new());
        for (list_id, list) in &lists {
            let stored = stored.get(list_id).map_or(&[][..], Vec::as_slice);
            let mut wanted = restate(stored.iter().map(|stay| (&stay.item, stay.time.clone())), &list.contents);
            for stay in stored {
                let times = wanted.entry(&stay.item).or_default();
                match times.iter().position(|time| *time == stay.time) {
                    Some(unchanged) => _ = times.swap_remove(unchanged),
                    None => outdated.push(stay.id),
                }
            }
            for (item, times) in wanted {
                new.extend(times.into_iter().map(|time| (*list_id, item, time)));
            }
        }
        if outdated.is_empty() && new.is_empty() {
            return Ok(());
        }
        let replace = "
            WITH outdated AS (DELETE FROM stay WHERE id = ANY ($1))
            INSERT INTO stay (list_id, key, state, valid_from, valid_to) SELECT * FROM unnest($2, $3, $4, $5, $6)";
        sqlx::query(replace)
            .bind(outdated)
            .bind(column(&new, |(list_id, ..)| *list_id))
            .bind(column(&new, |(_, item, _)| item.key.as_str()))
            .bind(column(&new, |(_, item, _)| item.state.as_deref()))
            .bind(column(&new, |(.., time)| time.start))
            .bind(column(&new, |(.., time)| time.end))
            .execute(&mut *self.connection)
            .await?;
        Ok(())
    }

    /// Gives each list its id. One that has never had an item has none, and is left out.
    async fn identify<'l>(&mut self, lists: Vec<List<'l>>) -> Result<Vec<(i64, List<'l>)>> {
        if lists.is_empty() {
            return Ok(Vec::new());
        }
        let identify = "
            WITH wanted AS (
                SELECT w.*, (
                    SELECT id FROM tracked_list t
                    WHERE (t.kind, t.source, t.namespace, t.name, t.uid, t.list) = ($1, $2, w.namespace, w.name, w.uid, w.list)
                ) AS id
                FROM unnest($3, $4, $5, $6, $7, $8, $9) WITH ORDINALITY
                    AS w (namespace, name, uid, list, created_at, valid_from, has_items, place)
            ), numbered AS (
                SELECT *, CASE WHEN id IS NULL AND has_items THEN nextval('tracked_list_id_seq') END AS new_id FROM wanted
            ), added AS (
                INSERT INTO tracked_list (id, kind, source, namespace, name, uid, list, created_at, valid_from)
                OVERRIDING SYSTEM VALUE
                SELECT new_id, $1, $2, namespace, name, uid, list, created_at, valid_from FROM numbered WHERE new_id IS NOT NULL
            )
            SELECT coalesce(id, new_id) FROM numbered ORDER BY place";
        let ids: Vec<Option<i64>> = sqlx::query_scalar(identify)
            .bind(self.kind.id)
            .bind(&self.source.name)
            .bind(column(&lists, |list| list.object.namespace.as_str()))
            .bind(column(&lists, |list| list.object.name.as_str()))
            .bind(column(&lists, |list| list.object.uid.as_str()))
            .bind(column(&lists, |list| list.name))
            .bind(column(&lists, |list| list.object.created_at))
            .bind(column(&lists, |list| list.time().start))
            .bind(column(&lists, |list| list.contents.iter().any(|content| !content.items.is_empty())))
            .fetch_all(&mut *self.connection)
            .await?;
        Ok(ids.into_iter().zip(lists).filter_map(|(id, list)| Some((id?, list))).collect())
    }

    /// Each list's stays that overlap or touch the time of its contents.
    async fn stays_near(&mut self, lists: &[(i64, List<'_>)]) -> Result<HashMap<i64, Vec<StoredStay>>> {
        let load = "
            SELECT s.* FROM unnest($1, $2, $3) AS w (id, since, until), LATERAL (
                SELECT * FROM stay WHERE list_id = w.id AND valid_to >= w.since AND valid_from <= w.until
                ORDER BY valid_to, valid_from
            ) s";
        let rows: Vec<StayRow> = sqlx::query_as(load)
            .bind(column(lists, |(id, _)| *id))
            .bind(column(lists, |(_, list)| list.time().start))
            .bind(column(lists, |(_, list)| list.time().end))
            .fetch_all(&mut *self.connection)
            .await?;
        let stays = rows.into_iter().map(|StayRow { id, list_id, key, state, valid_from, valid_to }| {
            (list_id, StoredStay { id, item: Item { key, state }, time: valid_from..valid_to })
        });
        Ok(stays.into_group_map())
    }
}

fn by_list<'a>(all: &[ListsDuring<'a>], names: &[&'a str]) -> Vec<List<'a>> {
    let mut lists = IndexMap::new();
    for (&ListsDuring { object, since, until, lists: held }, &name) in all.iter().cartesian_product(names) {
        let items = held.and_then(|held| held.get(name)).map_or(&[][..], Vec::as_slice);
        let list = lists.entry((&object.namespace, &object.name, &object.uid, name));
        list.or_insert(List { object, name, contents: Vec::new() })
            .contents
            .push(Content { time: since..until, items });
    }
    lists.into_values().collect()
}
