//! Kubernetes objects: their stored fields in one pass over their documents, and then each relation for all at once.

use futures_util::FutureExt;
use itertools::Itertools;
use serde_json::json;

use super::cells::{Cell, each};
use super::executor::{Executor, Ids};
use super::fields::{DocumentField, KindField, MappedKindField, MappingField, RowField};
use super::paged::Cells;
use super::selection::Selected;
use super::shaping::{Member, Runs};
use crate::catalog::{Edge, Kind, METADATA, OWNERS, Path, Shape, Type};
use crate::error::Result;
use crate::mappings::{self, Mapping};
use crate::store::{Parents, Row};

/// Sorts items by kind, and gives the way to put what is made of them back in the items' order.
pub fn by_kind<T: Clone>(items: &[T], row: impl Fn(&T) -> &Row) -> Vec<(Vec<usize>, Vec<T>)> {
    let groups = items.iter().cloned().enumerate().into_group_map_by(|(_, item)| row(item).kind);
    groups.into_iter().sorted_by_key(|(kind, _)| *kind).map(|(_, group)| group.into_iter().unzip()).collect()
}

/// A part of an object in the reply.
enum Step<'a> {
    /// The next run of fields that its document alone decides.
    Stored,
    Computed(Selected<'a>),
}

impl<'a> Executor<'a> {
    /// Objects of any kinds.
    pub fn objects<'b>(self, selected: &'b Selected<'a>, rows: &'b [Row]) -> Cells<'b> {
        async move {
            let catalog = self.view.catalog();
            if let Ok(kind) = rows.iter().map(|row| row.kind).all_equal_value() {
                return self.objects_of_kind(selected, catalog.kind(kind), rows).await;
            }
            let mut cells = vec![Cell::default(); rows.len()];
            for (places, rows) in by_kind(rows, |row| row) {
                let made = self.objects_of_kind(selected, catalog.kind(rows[0].kind), &rows).await?;
                places.into_iter().zip(made).for_each(|(place, cell)| cells[place] = cell);
            }
            Ok(cells)
        }
        .boxed()
    }

    /// An object for each row, and null for each None.
    pub async fn maybe_objects(self, selected: &Selected<'a>, found: Vec<Option<Row>>) -> Result<Vec<Cell>> {
        let rows = found.iter().flatten().cloned().collect_vec();
        Ok(Cell::optional(self.objects(selected, &rows).await?, found.iter().map(Option::is_some)))
    }

    /// For each list of rows, a list of objects.
    pub async fn object_lists(self, selected: &Selected<'a>, found: &[Vec<Row>]) -> Result<Vec<Cell>> {
        Ok(Cell::lists(self.objects(selected, &found.concat()).await?, found.iter().map(Vec::len)))
    }

    async fn objects_of_kind(self, selected: &Selected<'a>, kind: &Kind, rows: &[Row]) -> Result<Vec<Cell>> {
        let (mut runs, mut steps) = (Runs::default(), Vec::new());
        for field in self.request.fields(selected, kind.name()) {
            match (self.stored_member(&field, kind), runs.0.last_mut(), steps.last()) {
                (Some(member), Some(run), Some(Step::Stored)) => run.push(member),
                (Some(member), ..) => {
                    runs.0.push(vec![member]);
                    steps.push(Step::Stored);
                }
                (None, ..) => steps.push(Step::Computed(field)),
            }
        }
        let stored = if runs.0.is_empty() { Vec::new() } else { self.view.project(rows, &runs).await? };
        let mut stored: Vec<&[u8]> = stored.iter().map(AsRef::as_ref).collect();
        let mut objects = self.objects_of(selected, kind.name(), rows.len());
        for step in steps {
            match step {
                Step::Computed(field) => objects.add(&field, self.computed(&field, kind, rows).await)?,
                Step::Stored => {
                    for (index, rest) in stored.iter_mut().enumerate() {
                        let (run, later) = rest.split_at(memchr::memchr(0, rest).unwrap_or(rest.len()));
                        objects.add_written(index, &[run])?;
                        *rest = later.get(1..).unwrap_or_default();
                    }
                }
            }
        }
        Ok(objects.finish())
    }

    /// The field, if the object's document alone decides its value.
    fn stored_member(&self, field: &Selected<'a>, kind: &Kind) -> Option<Member> {
        let request = self.request;
        if field.name() == "__typename" {
            return Some(Member::text(field, kind.name()));
        } else if let Some(own) = kind.body.by_name(field.name()) {
            return Some(request.member(field, own));
        }
        Some(match request.field_among(field).ok()?? {
            DocumentField::Kind => Member::text(field, &kind.resource.kind),
            DocumentField::ApiVersion => request.member_at(field, "apiVersion", Vec::new(), &Shape::Leaf(Type::String)),
            DocumentField::Metadata => request.member_at(field, "metadata", Vec::new(), &METADATA),
            DocumentField::Raw(arguments) => match arguments.path.as_deref() {
                None | Some("" | ".") => Member::raw(field, Path::default()),
                Some(path) => Member::raw(field, kind.raw_path(path.parse().ok()?, self.view.catalog())?),
            },
        })
    }

    async fn computed(self, field: &Selected<'a>, kind: &Kind, rows: &[Row]) -> Result<Vec<Cell>> {
        // What is nested is of the change's moment, and must not replace the present in a client's cache.
        let nested = Self { ids: Ids::OfItsMoment, ..self };
        if let Some(own) = self.request.field_among(field)? {
            return match own {
                RowField::Id if self.ids == Ids::OfItsMoment => each(rows, |row| row.object_id().write()),
                RowField::Id | RowField::LiveId => each(rows, |row| row.live_id().write()),
                RowField::Source => each(rows, |row| &row.source),
                RowField::ObservedAt => each(rows, |row| row.observed_at),
                RowField::DeletedAt => each(rows, Row::deleted_at),
                RowField::Owners => nested.relation(field, &kind.edges[OWNERS], rows).boxed().await,
            };
        }
        if let Some(edge) = kind.edges.get(field.name()) {
            return nested.relation(field, edge, rows).await;
        }
        if let Some(KindField::History(arguments)) = self.request.field_among(field)? {
            return nested.history(field, &arguments, rows).boxed().await;
        }
        if let (Some(MappedKindField::Mappings), Some(path)) = (self.request.field_among(field)?, &kind.mappings) {
            let mappings = mappings::read(self.view, rows, path).boxed().await?;
            return Ok(Cell::lists(
                nested.mappings(field, &mappings.concat()).boxed().await?,
                mappings.iter().map(Vec::len),
            ));
        }
        // A derived field, or `raw` with a path that is malformed or leads out of the document.
        let path = match self.request.field_among(field)? {
            Some(DocumentField::Raw(arguments)) => arguments.path,
            _ => None,
        };
        let operand = kind.operand(path.as_deref().unwrap_or(field.name()), self.view.catalog())?;
        each(self.view.values(rows, &[operand]).await?, |mut values| values.pop())
    }

    async fn relation(self, field: &Selected<'a>, edge: &Edge, rows: &[Row]) -> Result<Vec<Cell>> {
        if edge.many && !edge.open {
            let (relation, arguments) = (&edge.relations[0], self.request.arguments(field)?);
            let target = self.view.catalog().kind(relation.target);
            return self.connections(field, &arguments, target, Parents::Under(relation, rows)).await;
        }
        let found = self.view.follow(edge, rows).await?;
        if edge.many {
            self.object_lists(field, &found).await
        } else {
            self.maybe_objects(field, found.into_iter().map(|rows| rows.into_iter().next()).collect()).await
        }
    }

    async fn mappings(self, selected: &Selected<'a>, mappings: &[Mapping]) -> Result<Vec<Cell>> {
        let written = mappings.iter().map(|mapping| json!(mapping)).collect_vec();
        let mut objects = self.objects_of(selected, "Mapping", mappings.len());
        while let Some(field) = objects.next_field()? {
            let values = match self.request.field_among(&field)? {
                Some(MappingField::Owned) => {
                    self.maybe_objects(&field, mappings.iter().map(|mapping| mapping.owned.clone()).collect()).await
                }
                None => self.request.plain_field(&field, &written),
            };
            objects.add(&field, values)?;
        }
        Ok(objects.finish())
    }
}
