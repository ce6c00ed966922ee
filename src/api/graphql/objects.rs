//! Kubernetes objects: their stored fields in one pass over their documents, and then each relation for all at once.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::Itertools;

use super::cells::{Cell, each};
use super::execute::Executor;
use super::selection::Selected;
use super::shaping::{Member, Runs};
use crate::catalog::{Kind, METADATA, Path, Shape, Type};
use crate::error::Result;
use crate::store::{Mapping, Parents, Row};

/// Sorts items by kind, and gives the way to put what is made of them back in the items' order.
pub fn by_kind<T: Clone>(items: &[T], row: impl Fn(&T) -> &Row) -> Vec<(Vec<usize>, Vec<T>)> {
    let groups = items.iter().cloned().enumerate().into_group_map_by(|(_, item)| row(item).kind);
    groups.into_iter().sorted_by_key(|(kind, _)| *kind).map(|(_, group)| group.into_iter().unzip()).collect()
}

impl<'a> Executor<'a> {
    /// Objects of any kinds.
    pub fn objects<'b>(&'b mut self, selected: &'b Selected<'a>, rows: &'b [Row]) -> BoxFuture<'b, Result<Vec<Cell>>> {
        async move {
            if let Ok(kind) = rows.iter().map(|row| row.kind).all_equal_value() {
                return self.objects_of_kind(selected, self.catalog.kind(kind), rows).await;
            }
            let mut cells = vec![Cell::default(); rows.len()];
            for (places, rows) in by_kind(rows, |row| row) {
                let made = self.objects_of_kind(selected, self.catalog.kind(rows[0].kind), &rows).await?;
                places.into_iter().zip(made).for_each(|(place, cell)| cells[place] = cell);
            }
            Ok(cells)
        }
        .boxed()
    }

    /// For each list of rows, its first object or null.
    pub async fn maybe_objects(&mut self, selected: &Selected<'a>, found: Vec<Vec<Row>>) -> Result<Vec<Cell>> {
        let rows: Vec<_> = found.iter().filter_map(|rows| rows.first().cloned()).collect();
        Ok(Cell::optional(self.objects(selected, &rows).await?, found.iter().map(|rows| !rows.is_empty())))
    }

    /// For each list of rows, a list of objects.
    pub async fn object_lists(&mut self, selected: &Selected<'a>, found: &[Vec<Row>]) -> Result<Vec<Cell>> {
        Ok(Cell::lists(self.objects(selected, &found.concat()).await?, found.iter().map(Vec::len)))
    }

    async fn objects_of_kind(&mut self, selected: &Selected<'a>, kind: &Kind, rows: &[Row]) -> Result<Vec<Cell>> {
        // In the reply's order: None for each run of stored fields, and each other field by itself.
        let (mut runs, mut steps) = (Runs::default(), Vec::new());
        for field in self.request.fields(selected, kind.name()) {
            match (self.stored_member(&field, kind), runs.0.last_mut(), steps.last()) {
                (Some(member), Some(run), Some(None)) => run.push(member),
                (Some(member), ..) => {
                    runs.0.push(vec![member]);
                    steps.push(None);
                }
                (None, ..) => steps.push(Some(field)),
            }
        }
        let stored = if runs.0.is_empty() { Vec::new() } else { self.reader.project(rows, &runs).await? };
        let mut stored: Vec<&[u8]> = stored.iter().map(AsRef::as_ref).collect();
        let mut objects = self.objects_of(rows.len());
        for step in steps {
            if let Some(field) = step {
                // What is nested is of the change's moment, and must not replace the present in a client's cache.
                let live_ids = self.live_ids;
                self.live_ids &= field.name() == "id";
                let values = self.computed(&field, kind, rows).await;
                self.live_ids = live_ids;
                objects.add(&field, values)?;
                continue;
            }
            for (index, rest) in stored.iter_mut().enumerate() {
                let (run, later) = rest.split_at(memchr::memchr(0, rest).unwrap_or(rest.len()));
                objects.add_written(index, &[run])?;
                *rest = later.get(1..).unwrap_or_default();
            }
        }
        Ok(objects.finish())
    }

    /// The field, if the object's document alone decides its value.
    fn stored_member(&self, field: &Selected<'a>, kind: &Kind) -> Option<Member> {
        let request = self.request;
        Some(match field.name() {
            "__typename" => Member::text(field, kind.name()),
            "kind" => Member::text(field, &kind.resource.kind),
            "apiVersion" => request.member_at(field, "apiVersion", Vec::new(), &Shape::Leaf(Type::String)),
            "metadata" => request.member_at(field, "metadata", Vec::new(), &METADATA),
            "raw" => match request.arguments(field).ok()?.text("path").filter(|path| !["", "."].contains(path)) {
                Some(path) => Member::raw(field, kind.raw_path(path.parse().ok()?, self.catalog)?),
                None => Member::raw(field, Path::default()),
            },
            name => request.member(field, kind.body.by_name(name)?),
        })
    }

    async fn computed(&mut self, field: &Selected<'a>, kind: &Kind, rows: &[Row]) -> Result<Vec<Cell>> {
        let name = field.name();
        match (name, kind.edges.get(name), &kind.mappings) {
            ("id", ..) if !self.live_ids => each(rows, |row| row.object_id().write()),
            ("id" | "liveId", ..) => each(rows, |row| row.live_id().write()),
            ("source", ..) => each(rows, |row| &row.source),
            ("observedAt", ..) => each(rows, |row| row.observed_at),
            ("deletedAt", ..) => each(rows, Row::deleted_at),
            ("history", ..) => self.history(field, rows).boxed().await,
            (_, Some(edge), _) if edge.many && !edge.open => {
                let (relation, arguments) = (&edge.relations[0], self.request.arguments(field)?);
                self.connections(field, &arguments, self.catalog.kind(relation.target), Parents::Under(relation, rows))
                    .await
            }
            (_, Some(edge), _) => {
                let found = self.reader.follow(edge, rows).await?;
                if edge.many { self.object_lists(field, &found).await } else { self.maybe_objects(field, found).await }
            }
            ("mappings", _, Some(path)) => {
                let mappings = self.reader.mappings(rows, path).boxed().await?;
                Ok(Cell::lists(self.mappings(field, &mappings.concat()).boxed().await?, mappings.iter().map(Vec::len)))
            }
            // A derived field, or `raw` with a path that is malformed or leads out of the document.
            _ => {
                let arguments = self.request.arguments(field)?;
                let operand = kind.operand(arguments.text("path").unwrap_or(name), self.catalog)?;
                each(self.reader.values(rows, &[operand]).await?, |mut values| values.pop())
            }
        }
    }

    async fn mappings(&mut self, selected: &Selected<'a>, mappings: &[Mapping]) -> Result<Vec<Cell>> {
        let mut objects = self.objects_of(mappings.len());
        for field in self.request.fields(selected, "Mapping") {
            let values = match field.name() {
                "__typename" => objects.same("Mapping"),
                "owned" => {
                    self.maybe_objects(
                        &field,
                        mappings.iter().map(|mapping| Vec::from_iter(mapping.owned.clone())).collect(),
                    )
                    .await
                }
                "ownedPath" => each(mappings, |mapping| mapping.entry["owned"]["path"].as_str()),
                "ownerValue" => each(mappings, |mapping| &mapping.owner_value),
                "ownedValue" => each(mappings, |mapping| &mapping.owned_value),
                "inSync" => each(mappings, Mapping::in_sync),
                name => each(mappings, |mapping| mapping.entry[name].as_str()),
            };
            objects.add(&field, values)?;
        }
        Ok(objects.finish())
    }
}
