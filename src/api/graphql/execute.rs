//! Runs an operation: its root fields, one after the other, on one reader.

use futures_util::FutureExt;
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::cells::{Cell, Objects};
use super::request::Prepared;
use super::schema::Root;
use super::selection::Selected;
use crate::api::Gateway;
use crate::api::guard::Caller;
use crate::catalog::{Catalog, Kind};
use crate::error::{ApiError, Result};
use crate::json;
use crate::query::cursor::ObjectId;
use crate::query::{Moment, Room, Selection};
use crate::reports::{self, ReportRequest};
use crate::store::{Coverage, Parents, Reader};
use crate::time::Calendar;

pub struct Executor<'a> {
    pub gateway: &'a Gateway,
    pub request: &'a Prepared,
    pub reader: &'a mut Reader,
    /// The reader's, which has all that the request's schema has.
    pub catalog: &'a Catalog,
    /// Whether a change's object has its live id, as in a subscription, so that client caches update.
    pub live_ids: bool,
}

impl Gateway {
    /// Keep `room` until the reply is in the spool.
    pub(super) async fn query(&self, caller: &Caller, request: &Prepared, room: &Room) -> Result<Vec<u8>> {
        self.answer(caller, room, || async {
            let mut reader = self.reader(caller, room).await?;
            let catalog = reader.catalog();
            let data = Executor { gateway: self, request, reader: &mut reader, catalog: &catalog, live_ids: false }
                .run()
                .await?;
            Ok(response(&data, &reader.coverage().await?))
        })
        .await
    }
}

/// The JSON of a whole reply.
pub fn response(data: &Cell, coverage: &Coverage) -> Vec<u8> {
    let mut out = Vec::with_capacity(data.json.len() + 16);
    out.push(b'{');
    if !data.errors.is_empty() {
        out.extend_from_slice(b"\"errors\":");
        json::write(&mut out, &data.errors);
        out.push(b',');
    }
    out.extend_from_slice(b"\"data\":");
    out.extend_from_slice(if data.json.is_empty() { b"null" } else { &data.json });
    if !coverage.is_empty() {
        out.extend_from_slice(b",\"extensions\":");
        json::write(&mut out, coverage);
    }
    out.push(b'}');
    out
}

impl<'a> Executor<'a> {
    pub fn objects_of(&self, count: usize) -> Objects<'a> {
        Objects::new(count, self.request, self.reader.room.clone())
    }

    /// The `data` of a query.
    pub async fn run(&mut self) -> Result<Cell> {
        let request = self.request;
        let (mut data, mut introspected) = (self.objects_of(1), None);
        for selected in request.root_fields() {
            let value = match selected.name() {
                "__typename" => Ok(Cell::of(request.operation.object_type().as_str())),
                "__schema" | "__type" => {
                    let all = introspected.get_or_insert_with(|| tokio::task::block_in_place(|| introspect(request)));
                    all.as_ref().map(|all| Cell::of(&all.get(selected.key()))).map_err(ApiError::clone)
                }
                _ => self.root(&selected).await,
            };
            // The whole reply is about to be built again.
            if self.reader.room.ran_out() {
                return Err(Room::crowded());
            }
            // Whatever went wrong, the other root fields stand.
            data.add(&selected, Ok(vec![value.unwrap_or_else(|error| Cell::failed(&error, &selected, request))]))?;
        }
        Ok(data.finish().remove(0))
    }

    /// The rare fields' futures are boxed, or every request would copy their size.
    pub async fn root(&mut self, selected: &Selected<'a>) -> Result<Cell> {
        let (request, arguments) = (self.request, self.request.arguments(selected)?);
        let plain = |value: Value| request.plain(selected, [value]);
        let cells = match (request.schema.roots.get(selected.name()), selected.name()) {
            (Some((kind, root)), _) => {
                let kind = self
                    .catalog
                    .get(*kind)
                    .ok_or_else(|| ApiError::unavailable("the schema is changing; try again"))?;
                self.kind_root(selected, &arguments, kind, *root).await
            }
            (None, "node") => {
                let found = self.reader.by_id(&ObjectId::read(arguments.required("id"))?).boxed().await?;
                self.maybe_objects(selected, vec![Vec::from_iter(found)]).await
            }
            (None, "sources") => {
                let kinds = request.fields(selected, "Source").into_iter().filter(|field| field.name() == "kinds");
                let counted = kinds
                    .flat_map(|kinds| request.fields(&kinds, "KindStatus"))
                    .any(|field| field.name() == "objectCount");
                plain(self.reader.source_report(counted).boxed().await?.into())
            }
            (None, "changes") => self.feed(selected, &arguments).boxed().await,
            (None, "gaps") => {
                let wanted = arguments.change_filter(self.catalog)?;
                self.reader.focus(arguments.source(), Moment::Now)?;
                plain(json!(self.reader.gaps_between(&wanted.kinds, wanted.since, wanted.until).await?))
            }
            (None, "historyCutoff") => plain(self.reader.cutoff().into()),
            (None, "reports") => plain(reports::ALL.iter().map(|report| report.info()).collect()),
            (None, "report") => self.report(selected, &arguments).boxed().await,
            (None, "problems") => self.problems(selected, &arguments).boxed().await,
            (None, _) => self.fleet(selected, &arguments).boxed().await,
        };
        Ok(cells?.remove(0))
    }

    async fn report(&mut self, selected: &Selected<'a>, arguments: &Arguments) -> Result<Vec<Cell>> {
        let (source, criteria, by) = (arguments.source(), arguments.criteria(), &arguments.texts("by"));
        let asked = ReportRequest {
            source,
            criteria,
            cluster_selector: arguments.text("clusterSelector"),
            by,
            since: arguments.text("since"),
            until: arguments.text("until"),
        };
        let table = reports::named(arguments.required("name"))?.run(self.reader, asked).await?;
        let mut object = self.objects_of(1);
        for field in self.request.fields(selected, selected.type_name()) {
            let value = match field.name() {
                "name" => object.same(table.name),
                "columns" => self.request.plain(&field, [&table.columns]),
                "rows" => object.same(&table.rows),
                "gaps" => self.request.plain(&field, [&table.gaps]),
                "warnings" => object.same(&table.warnings),
                _ => object.same(selected.type_name()),
            };
            object.add(&field, value)?;
        }
        Ok(object.finish())
    }

    async fn kind_root(
        &mut self,
        selected: &Selected<'a>,
        arguments: &Arguments,
        kind: &Kind,
        root: Root,
    ) -> Result<Vec<Cell>> {
        let (request, catalog) = (self.request, self.catalog);
        match root {
            Root::List | Root::Changes => {
                self.reader.focus(arguments.source(), arguments.moment()?)?;
                self.connections(selected, arguments, kind, Parents::Root).await
            }
            Root::Fetch => {
                self.reader.focus(arguments.source(), arguments.moment()?)?;
                let found = self
                    .reader
                    .one(&Selection::named(kind, arguments.text("namespace"), arguments.required("name")))
                    .await?;
                self.maybe_objects(selected, vec![Vec::from_iter(found)]).await
            }
            Root::Timeline | Root::TimeInState => {
                let (selection, window) = (arguments.selection(kind, catalog)?, arguments.window()?);
                let by = kind.keys(&arguments.texts("by"), catalog)?;
                self.reader.focus_window(arguments.source(), window, Moment::Now)?;
                Ok(if root == Root::Timeline {
                    let calendar = Calendar::of(arguments.required("since"));
                    let steps = window.steps(arguments.required("step"), &calendar, &self.gateway.limits)?;
                    vec![Cell::list(
                        request.plain(selected, self.reader.timeline(&selection, &by, &steps).boxed().await?)?,
                    )]
                } else {
                    let state = kind.single_operand(arguments.required("path"), catalog)?;
                    request.plain(
                        selected,
                        [reports::time_in_state(self.reader, &selection, state, &by, window).boxed().await?],
                    )?
                })
            }
        }
    }
}

fn introspect(request: &Prepared) -> Result<apollo_compiler::response::JsonMap> {
    let Prepared { schema, document, operation, variables, .. } = request;
    let answered = apollo_compiler::introspection::partial_execute(
        &schema.types,
        &schema.implementers,
        document,
        operation,
        variables,
    );
    let answered = answered.map_err(|error| ApiError::bad_request(error.message().to_string()))?;
    answered
        .errors
        .first()
        .map_or(Ok(answered.data.unwrap_or_default()), |error| Err(ApiError::bad_request(&error.message)))
}
