//! The log: changes in commit order, and one object's history.

use std::collections::BTreeSet;

use itertools::Itertools;
use sqlx::Row as _;
use sqlx::postgres::PgRow;
use uuid::Uuid;

use super::{Reader, Row};
use crate::catalog::{Catalog, KindId};
use crate::error::{ApiError, Code, Result};
use crate::query::cursor::ChangeCursor;
use crate::query::{Filter, Moment, Paging, Reach, Selection};
use crate::store::columns::column;
use crate::store::sql::{Builder, Clock, Rows};
use crate::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[repr(i16)]
pub enum ChangeType {
    Added = 1,
    Modified = 2,
    Deleted = 3,
}

impl ChangeType {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Added => "ADDED",
            Self::Modified => "MODIFIED",
            Self::Deleted => "DELETED",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    pub position: i64,
    /// As the reader's filter sees it: an object that enters the filter is added, and one that leaves is deleted.
    pub change_type: ChangeType,
    pub after_gap: bool,
    pub object: Row,
    /// For a modification, the revision before it.
    pub before: Option<Row>,
}

#[derive(Clone, Debug, Default)]
pub struct ChangeFilter {
    pub kinds: Vec<KindId>,
    pub namespace: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Only with one kind.
    pub filter: Filter,
}

impl ChangeFilter {
    /// The changes of the kinds of these names, or of all kinds if there is none.
    pub fn new(
        kinds: &[&str],
        namespace: Option<&str>,
        (since, until): (Option<Time>, Option<Time>),
        catalog: &Catalog,
    ) -> Result<Self> {
        let named = kinds.iter().map(|name| Ok(catalog.named(name)?.id)).collect::<Result<BTreeSet<_>>>()?;
        let kinds =
            catalog.kinds().map(|kind| kind.id).filter(|kind| named.is_empty() || named.contains(kind)).collect();
        let namespace = namespace.filter(|namespace| !namespace.is_empty()).map(String::from);
        Ok(Self { kinds, namespace, since, until, filter: Filter::default() })
    }

    /// The changes of the objects that a selection matches.
    pub fn of(selection: Selection) -> Self {
        Self {
            kinds: vec![selection.kind],
            namespace: selection.namespace,
            filter: selection.filter,
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ChangePage {
    pub changes: Vec<Change>,
    pub has_previous: bool,
    pub has_next: bool,
    /// The number of all matches, if it was asked for.
    pub total: Option<i64>,
}

/// Where a change happened: its kind, source and namespace.
pub type Touch = (KindId, String, String);

impl Reader {
    /// The position of the last change that this reader sees.
    pub fn position(&self) -> i64 {
        self.head.position
    }

    pub fn cursor(&self, position: i64) -> ChangeCursor {
        let pruned = if position < self.head.floor { self.head.pruned } else { 0 };
        ChangeCursor { database: self.registry.database, position, pruned, era: self.registry.eras.of(position) }
    }

    /// Where to subscribe from to miss nothing that this reader does not see.
    pub fn change_cursor(&self) -> String {
        self.cursor(self.head.position).write()
    }

    /// The position that a caller's cursor stands for, if that is still in the log, with all that came after it.
    pub fn position_of(&self, cursor: &str) -> Result<i64> {
        let cursor = ChangeCursor::read(cursor)?;
        let is_ahead = cursor.position > self.head.position;
        if cursor.database != self.registry.database {
            Err(ApiError::bad_request(
                "the cursor is from another database; list again, and go on from the new `changeCursor`",
            ))
        } else if is_ahead && self.registry.is_standby {
            Err(ApiError::bad_request("the cursor is ahead of this replica of the database; try again, or list again"))
        } else if is_ahead || cursor.era != self.registry.eras.of(cursor.position) {
            Err(ApiError::new(
                Code::HistoryExpired,
                "the cursor is from changes that the database has lost in a failover or a restore; list again",
            ))
        } else if cursor.position < self.head.floor && cursor.pruned != self.head.pruned {
            let cutoff = self.head.cutoff.unwrap_or(Time::EARLIEST);
            Err(ApiError::new(
                Code::HistoryExpired,
                format!("the cursor is from before the cut-off at {cutoff}; list again"),
            ))
        } else {
            Ok(cursor.position)
        }
    }

    /// The positions that a page lies between, neither included.
    fn bounds(&self, paging: &Paging) -> Result<(Option<i64>, Option<i64>)> {
        let read = |cursor: &Option<String>| cursor.as_deref().map(|cursor| self.position_of(cursor)).transpose();
        Ok((read(&paging.after)?, read(&paging.before)?))
    }

    /// That a revision was recorded between two times, of which the first is the cut-off unless given.
    fn recorded(&self, builder: &mut Builder, rows: &mut Rows, since: Option<Time>, until: Option<Time>) -> Result<()> {
        since.into_iter().chain(until.map(Time::just_before)).try_for_each(|time| self.check_retained(time))?;
        for (bound, symbol) in [(since.or(self.head.cutoff), ">="), (until, "<")] {
            if let Some(bound) = bound {
                rows.and(&format!("{}.valid_from {symbol} {}", rows.scope.alias, builder.bind(bound)));
            }
        }
        Ok(())
    }

    /// `FROM ... WHERE ...` for the changes that match, as `c`, from their runs in the log, as `l`.
    fn logged(&self, builder: &mut Builder, wanted: &ChangeFilter) -> Result<String> {
        let mut branches = Vec::new();
        for &kind in &wanted.kinds {
            // The fence keeps the planner to the run's ids.
            let mut rows = builder.rows(kind, Clock::Ever).among("id BETWEEN l.first_id AND l.last_id");
            let alias = rows.scope.alias.clone();
            self.recorded(builder, &mut rows, wanted.since, wanted.until)?;
            if let Some(namespace) = &wanted.namespace {
                rows.and(&format!("{alias}.namespace = {}", builder.text(namespace)));
            }
            let mut seen_as = format!("{alias}.change");
            if !wanted.filter.is_empty() {
                let mut earlier = builder.rows(kind, Clock::Ever).among(&format!("id = {alias}.previous"));
                earlier.scope.see_from(format!("({alias}.valid_from - interval '1 microsecond')"));
                earlier.and(&builder.filter(&earlier.scope, &wanted.filter));
                let (was, is) =
                    (format!("EXISTS ({})", earlier.select("")), builder.filter(&rows.scope, &wanted.filter));
                seen_as = format!(
                    "(CASE WHEN {alias}.change <> 3 AND {is} THEN 1 + {was}::int WHEN {was} THEN 3 END)::smallint"
                );
            }
            rows.and(&format!("l.kind = {kind}"));
            branches.push(rows.select(&format!("{}, {seen_as} AS seen_as, {}", rows.scope.row(), lineage(&alias))));
        }
        let mut runs = format!("l.kind IN ({})", wanted.kinds.iter().join(", "));
        for (bound, condition) in [(wanted.since, "l.latest >="), (wanted.until, "l.earliest <")] {
            runs.extend(bound.map(|bound| format!(" AND {condition} {}", builder.bind(bound))));
        }
        Ok(format!(
            "FROM log l, LATERAL ({} OFFSET 0) c WHERE c.seen_as IS NOT NULL AND {runs}",
            branches.join(" UNION ALL ")
        ))
    }

    /// A page of the log, in commit order.
    pub async fn changes(&mut self, wanted: &ChangeFilter, paging: &Paging) -> Result<ChangePage> {
        let (after, before) = self.bounds(paging)?;
        self.consult(wanted.kinds.iter().copied(), &Reach::of(&wanted.filter, [])).await?;
        let mut builder = self.builder();
        let logged = self.logged(&mut builder, wanted)?;
        builder.volatile = false;
        let (after, before) = (builder.bind(after.unwrap_or(0)), builder.bind(before.unwrap_or(i64::MAX - (1 << 32))));
        let (position, direction) = ("l.position - l.last_id + c.id", if paging.backward { "DESC" } else { "ASC" });
        // The run that holds `before` is the first whose position is not below it.
        let text = format!(
            "SELECT c.*, {position} {logged} AND l.position > {after} AND {position} > {after} AND {position} < {before}
               AND l.position <= coalesce((SELECT min(position) FROM log WHERE position >= {before}), {before})
             ORDER BY l.position {direction}, c.id {direction} LIMIT {}",
            paging.size + 1
        );
        let statement = builder.finish(text)?;
        let changes = self.fetch(statement).await?.iter().map(read_change).collect::<Result<Vec<_>>>()?;
        self.spend(changes.len().min(paging.size))?;
        Ok(page_of(changes, paging))
    }

    pub async fn count_changes(&mut self, wanted: &ChangeFilter) -> Result<i64> {
        self.consult(wanted.kinds.iter().copied(), &Reach::default()).await?;
        let mut builder = self.builder();
        let text = format!("SELECT count(*) {}", self.logged(&mut builder, wanted)?);
        let statement = builder.finish(text)?;
        self.fetch(statement).await?.first().map_or(Ok(0), |row| Ok(row.try_get(0)?))
    }

    /// Where the changes after a position happened, whoever may see them. None if there are too many to be of use.
    pub async fn touched_since(&mut self, position: i64) -> Result<Option<BTreeSet<Touch>>> {
        if !(0..5000).contains(&(self.head.position - position)) {
            return Ok(None);
        }
        let mut builder = self.builder();
        let text = format!(
            "SELECT DISTINCT r.* FROM log l, LATERAL (SELECT kind, source, namespace FROM revision WHERE id BETWEEN l.first_id AND l.last_id OFFSET 0) r
             WHERE l.position BETWEEN {0} + 1 AND {0} + 5000",
            builder.bind(position)
        );
        let statement = builder.finish(text)?;
        let rows = self.fetch(statement).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?, row.try_get(2)?))).collect::<Result<_>>().map(Some)
    }

    /// For each object, all of one kind, a page of its changes up to its moment, newest first.
    /// With `every_life`, those of all objects that have had its name.
    pub async fn history(
        &mut self,
        objects: &[Row],
        every_life: bool,
        wanted: &ChangeFilter,
        paging: &Paging,
        counted: bool,
    ) -> Result<Vec<ChangePage>> {
        let Some(kind) = objects.first().map(|object| object.kind) else { return Ok(Vec::new()) };
        let (after, before) = self.bounds(paging)?;
        self.consult([kind], &Reach::default()).await?;
        let mut builder = self.builder();
        let arrays = [
            builder.bind(column(objects, |object| object.source.as_str())),
            builder.bind(column(objects, |object| object.namespace.as_str())),
            builder.bind(column(objects, |object| object.name.as_str())),
            builder.bind(column(objects, |object| object.uid.as_str())),
            builder.bind(column(objects, |object| object.moment.time().unwrap_or(Time::LATEST))),
        ];
        let life = if every_life { "" } else { " AND uid = p.uid" };
        let same = format!(
            "kind = {kind} AND source = p.source AND namespace = p.namespace AND name = p.name{life} AND valid_from <= p.at"
        );
        let mut rows = builder.rows(kind, Clock::Ever).among(&same);
        self.recorded(&mut builder, &mut rows, wanted.since, wanted.until)?;
        let alias = &rows.scope.alias;
        let mut between = String::from("true");
        for (bound, symbol) in [(after, "<"), (before, ">")] {
            between.extend(bound.map(|bound| format!(" AND position {symbol} {}", builder.bind(bound))));
        }
        let position = format!(
            "(SELECT position - last_id + {alias}.id FROM log WHERE last_id >= {alias}.id ORDER BY last_id LIMIT 1) AS position"
        );
        let all = rows.select(&format!("{}, {alias}.change, {}, {position}", rows.scope.row(), lineage(alias)));
        let text = format!(
            "SELECT page.*, total.count, p.n FROM unnest({}) WITH ORDINALITY p (source, namespace, name, uid, at, n)
             CROSS JOIN LATERAL ({}) total
             LEFT JOIN LATERAL (SELECT * FROM ({all}) changes WHERE {between} ORDER BY id {} LIMIT {}) page ON true",
            arrays.iter().map(|array| format!("(SELECT {array})")).join(", "),
            if counted { rows.select("count(*)") } else { "SELECT NULL::bigint AS count".into() },
            if paging.backward { "ASC" } else { "DESC" },
            paging.size + 1,
        );
        let statement = builder.finish(text)?;
        let mut found = vec![(Vec::new(), None); objects.len()];
        let mut room = self.limits.reply_objects + objects.len();
        self.each(statement, |row| {
            let (changes, total) = &mut found[row.try_get::<i64, _>(row.len() - 1)? as usize - 1];
            *total = row.try_get(row.len() - 2)?;
            room = room
                .checked_sub(1)
                .ok_or_else(|| ApiError::limit("the reply would hold too many changes; ask for smaller pages"))?;
            if row.try_get::<Option<KindId>, _>(0)?.is_some() {
                changes.push(read_change(&row)?);
            }
            Ok(())
        })
        .await?;
        self.spend(found.iter().map(|(changes, _)| changes.len().min(paging.size)).sum())?;
        Ok(found.into_iter().map(|(changes, total)| ChangePage { total, ..page_of(changes, paging) }).collect())
    }
}

/// The columns that follow a change's row and type.
fn lineage(alias: &str) -> String {
    format!(
        "{alias}.after_gap, {alias}.previous, (SELECT hash FROM revision WHERE id = {alias}.previous AND {alias}.change = 2) AS previous_hash"
    )
}

fn read_change(row: &PgRow) -> Result<Change> {
    let object = Row::read(row, Moment::Now)?;
    let object = object.seen_at(Moment::At(object.observed_at));
    let column = |index| Row::COLUMNS + index;
    let change_type = row.try_get(column(0))?;
    let before = row.try_get::<Option<i64>, _>(column(2))?.zip(row.try_get::<Option<Uuid>, _>(column(3))?);
    Ok(Change {
        change_type,
        after_gap: row.try_get(column(1))?,
        before: before.filter(|_| change_type == ChangeType::Modified).map(|(id, hash)| object.sibling(id, hash)),
        position: row.try_get(column(4))?,
        object,
    })
}

fn page_of(mut changes: Vec<Change>, paging: &Paging) -> ChangePage {
    let (has_previous, has_next) = paging.trim(&mut changes);
    ChangePage { changes, has_previous, has_next, total: None }
}
