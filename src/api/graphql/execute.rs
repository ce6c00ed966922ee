//! Runs an operation: its root fields, one after the other, on one reader.

use futures_util::FutureExt;

use super::arguments::{self, of_kinds};
use super::cells::{Cell, Objects};
use super::executor::{Executor, Ids};
use super::fields::QueryField;
use super::request::Prepared;
use super::schema::KindRoot;
use super::selection::Selected;
use crate::api::Gateway;
use crate::api::caller::Caller;
use crate::catalog::Kind;
use crate::error::{ApiError, Result};
use crate::json;
use crate::query::cursor::ObjectId;
use crate::query::{ChangeFilter, Moment, Room, Selection};
use crate::reports;
use crate::store::{Counts, Coverage, Parents, Reader, View};

pub struct Operation<'a> {
    pub gateway: &'a Gateway,
    pub request: &'a Prepared,
    pub reader: &'a Reader,
}

impl Gateway {
    /// Keep `room` until the reply is in the spool.
    pub(super) async fn query(&self, caller: &Caller, request: &Prepared, room: &Room) -> Result<Vec<u8>> {
        self.answer(caller, room, || async {
            let reader = self.reader(caller, room).await?;
            let data = Operation { gateway: self, request, reader: &reader }.run().await?;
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

impl<'a> Operation<'a> {
    /// So many `data` objects, whose fields are the root fields.
    pub fn data(&self, count: usize) -> Objects<'a> {
        let type_name = Cell::of(self.request.operation.object_type().as_str());
        Objects::new(self.request, self.reader.budget(), self.request.root_fields(), type_name, count)
    }

    async fn run(&self) -> Result<Cell> {
        let (mut data, mut introspected) = (self.data(1), None);
        while let Some(selected) = data.next_field()? {
            let value = if ["__schema", "__type"].contains(&selected.name()) {
                let all = introspected.get_or_insert_with(|| tokio::task::block_in_place(|| introspect(self.request)));
                all.as_ref().map(|all| Cell::of(&all.get(selected.key()))).map_err(ApiError::clone)
            } else {
                self.root(&selected).await
            };
            // The whole reply is about to be built again.
            if self.reader.budget().room().ran_out() {
                return Err(Room::crowded());
            }
            // Whatever went wrong, the other root fields stand.
            let value = value.unwrap_or_else(|error| Cell::failed(&error, &selected, self.request));
            data.add(&selected, Ok(vec![value]))?;
        }
        Ok(data.finish().remove(0))
    }

    pub async fn root(&self, selected: &Selected<'a>) -> Result<Cell> {
        let cells = match self.request.schema.roots.get(selected.name()) {
            Some(&(kind, root)) => {
                let kind = self.reader.catalog().get(kind);
                self.kind_root(
                    selected,
                    kind.ok_or_else(|| ApiError::unavailable("the schema is changing; try again"))?,
                    root,
                )
                .await
            }
            // The rarer fields' futures are boxed, or every request would copy their size.
            None => self.own_root(selected).boxed().await,
        };
        Ok(cells?.remove(0))
    }

    fn executor<'v>(&self, view: &'v View) -> Executor<'v>
    where
        'a: 'v,
    {
        Executor { gateway: self.gateway, request: self.request, view, ids: Ids::OfItsMoment }
    }

    async fn own_root(&self, selected: &Selected<'a>) -> Result<Vec<Cell>> {
        let Self { request, reader, .. } = *self;
        match request.field(selected)? {
            QueryField::Node(arguments) => self.node(selected, &arguments.id).await,
            QueryField::Sources => {
                let kinds = request.fields(selected, "Source").into_iter().filter(|field| field.name() == "kinds");
                let mut fields = kinds.flat_map(|kinds| request.fields(&kinds, "KindStatus"));
                let counts = Counts::wanted_if(fields.any(|field| field.name() == "objectCount"));
                request.plain(selected, [reader.source_infos(counts).await?])
            }
            QueryField::Gaps(arguments) => {
                let criteria = arguments.period.of(of_kinds(&arguments.kinds))?;
                let mut wanted = ChangeFilter::new(&criteria, reader.catalog())?;
                let view = reader.at(arguments.source.as_deref(), Moment::Now)?;
                wanted.kinds.retain(|kind| !criteria.kinds.is_empty() || !view.does_without(*kind));
                request.plain(selected, [view.gaps_between(&wanted.kinds, wanted.since, wanted.until).await?])
            }
            QueryField::HistoryCutoff(arguments) => {
                let wanted = ChangeFilter::new(&of_kinds(&arguments.kinds), reader.catalog())?;
                Ok(vec![Cell::of(&reader.cutoffs().latest(wanted.owed_kinds))])
            }
            QueryField::Changes(arguments) => {
                let view = reader.at(arguments.which.changed.source.as_deref(), Moment::Now)?;
                let (view, wanted) = view.choose_changes(&arguments.criteria()?, None).await?;
                self.executor(&view).feed(selected, wanted, &arguments.history.page.paging(reader.limits())?).await
            }
            QueryField::Diff(arguments) => {
                let comparison = self.gateway.comparison(reader, arguments.request()).await?;
                self.executor(&comparison.view).diff(selected, &comparison, &arguments.paging(reader.limits())?).await
            }
            QueryField::Viewer => request.plain(selected, [reader.viewer().describe()]),
            QueryField::ViewerRights => request.plain(selected, [reader.viewer_rights().await?]),
            QueryField::Reports => request.plain(selected, [self.gateway.report_infos(reader)]),
            QueryField::Report(arguments) => self.report(selected, &arguments).await,
            QueryField::Problems(arguments) => {
                let (view, selection) = arguments.request().select(reader).await?;
                self.executor(&view).problems(selected, &selection, &arguments.paging(reader.limits())?).await
            }
            QueryField::FleetClusters(arguments) => {
                let view = reader.at(arguments.source.as_deref(), arguments.moment()?)?;
                self.executor(&view).paged(selected, &arguments.request(reader.limits())?.run(&view).await?).await
            }
            QueryField::FleetCluster(arguments) => {
                let (view, page) = reports::one_cluster(&arguments.view(reader)?, &arguments.name).await?;
                self.executor(&view).fleet_clusters(selected, &page).await
            }
            QueryField::FleetClusterTree(arguments) => {
                let (view, roots) = reports::cluster_tree(&arguments.view(reader)?, &arguments.name).await?;
                self.executor(&view).tree(selected, &roots).await
            }
        }
    }

    async fn node(&self, selected: &Selected<'a>, id: &str) -> Result<Vec<Cell>> {
        if let Some(anchor) = ObjectId::read_as_cluster(id) {
            return match reports::cluster_by_id(self.reader, &anchor?).await? {
                Some((view, page)) => self.executor(&view).fleet_clusters(selected, &page).await,
                None => Ok(vec![Cell::null()]),
            };
        }
        match self.reader.by_id(&ObjectId::read(id)?).await? {
            Some((view, row)) => self.executor(&view).objects(selected, &[row]).await,
            None => Ok(vec![Cell::null()]),
        }
    }

    async fn kind_root(&self, selected: &Selected<'a>, kind: &Kind, root: KindRoot) -> Result<Vec<Cell>> {
        let Self { request, reader, .. } = *self;
        match root {
            KindRoot::List => {
                let arguments::RootList { source, list, as_of } = request.arguments(selected)?;
                let view = reader.at(source.as_deref(), Moment::parse(as_of.as_deref())?)?;
                self.executor(&view).connections(selected, &list, kind, Parents::Root).await
            }
            KindRoot::Fetch => {
                let arguments::Fetch { source, namespace, name, as_of } = request.arguments(selected)?;
                let view = reader.at(source.as_deref(), Moment::parse(as_of.as_deref())?)?;
                let found = view.one(&Selection::named(kind, Some(&namespace), &name)).await?;
                self.executor(&view).maybe_objects(selected, vec![found]).await
            }
            KindRoot::Timeline => self.timeline(selected, kind).boxed().await,
            KindRoot::TimeInState => self.time_in_state(selected, kind).boxed().await,
            KindRoot::Changes => Err(ApiError::internal("a stream of changes was run as a query")),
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
