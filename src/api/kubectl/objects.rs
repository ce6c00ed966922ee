//! Gets and lists.

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::source::{SourceCall, Verb, respond};
use super::status::{Status, not_found};
use super::table::Presentation;
use super::watch::{self, WatchOptions};
use crate::api::query_string::{List, Parameters};
use crate::api::reply;
use crate::catalog::Resource;
use crate::error::{ApiError, Code, Result, excerpt};
use crate::json;
use crate::query::{Criteria, Paging, Selection, cursor, selector};
use crate::store::{Parents, View};

#[derive(Deserialize)]
pub struct ObjectsPath {
    /// Empty for the core group.
    #[serde(default)]
    group: String,
    version: String,
    namespace: Option<String>,
    plural: String,
    name: Option<String>,
}

impl ObjectsPath {
    fn is_of(&self, resource: &Resource) -> bool {
        (&resource.group, &resource.version, &resource.plural) == (&self.group, &self.version, &self.plural)
            && (resource.namespaced || self.namespace.is_none())
    }
}

/// As an API server does, the gateway ignores any other parameter.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Options {
    #[serde(default)]
    label_selector: List,
    #[serde(default)]
    field_selector: List,
    limit: Option<i64>,
    r#continue: Option<String>,
    include_object: Option<String>,
    watch: Option<bool>,
}

struct Request {
    call: SourceCall,
    path: ObjectsPath,
    options: Options,
}

pub async fn get(call: SourceCall, Path(path): Path<ObjectsPath>) -> Result<Response, Status> {
    let request = Request { options: Options::among(&call.call.uri)?, call, path };
    if request.options.watch == Some(true) {
        return Ok(request.watch().await?);
    }
    Ok(request.call.call.answer(|| request.read()).await?)
}

impl Request {
    async fn read(&self) -> Result<Response> {
        let (view, served) = self.call.open().await?;
        let resource = served.iter().find(|resource| self.path.is_of(resource));
        match (resource, &self.path.name) {
            (Some(resource), Some(name)) => self.one(&view, resource, name).await,
            (Some(resource), None) => self.list(&view, resource).await,
            // After a 404 kubectl asks whether the namespace exists, to blame that. The mirror does not know.
            (None, Some(name)) if self.path.group.is_empty() && self.path.plural == "namespaces" => {
                let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
                respond(&view, json::to_vec(&namespace)).await
            }
            (None, _) => Err(not_found()),
        }
    }

    async fn one(&self, view: &View, resource: &Resource, name: &str) -> Result<Response> {
        let Some(row) = view.one(&self.select(Verb::Get, view, resource).await?).await? else {
            // That nothing was found may itself be for a gap, or a stale kind.
            let error = ApiError::not_found(format!("{} \"{}\" not found", resource.name(), excerpt(name)));
            return Ok(reply::warn(Status(error).into_response(), &view.coverage().await?));
        };
        respond(view, self.presentation(resource).one(&view.documents(&[row]).await?.concat())?).await
    }

    /// A list's `resourceVersion` is a change cursor. Later chunks keep the first one's, so a watch from it misses nothing.
    async fn list(&self, view: &View, resource: &Resource) -> Result<Response> {
        let selection = self.select(Verb::List, view, resource).await?;
        let (after, version) = match &self.options.r#continue {
            Some(token) => {
                let (after, version) = token.split_once('.').ok_or_else(|| cursor::not_of_this_list(token))?;
                (Some(after.to_owned()), version.to_owned())
            }
            None => (None, view.change_cursor()),
        };
        let size = match self.options.limit {
            None | Some(0) => view.limits().reply_objects + 1,
            Some(limit) => view.limits().page_size.min(limit as usize),
        };
        let page = view.page(Parents::Root, &selection, &Paging { after, ..Paging::first(size) }).await?;
        let mut metadata = json!({"resourceVersion": version});
        if let Some(last) = page.next_cursor(&selection) {
            metadata["continue"] = format!("{last}.{version}").into();
        }
        respond(view, self.presentation(resource).list(&view.documents(&page.rows).await?, &metadata)?).await
    }

    /// Only the start of a watch takes a turn.
    async fn watch(&self) -> Result<Response> {
        let options = WatchOptions::among(&self.call.call.uri)?;
        let start = || async {
            let (view, served) = self.call.open().await?;
            let resource = served.iter().find(|resource| self.path.is_of(resource)).ok_or_else(not_found)?;
            let selection = self.select(Verb::Watch, &view, resource).await?;
            watch::start(&self.call, &options, &view, selection, self.presentation(resource)).await
        };
        watch::stream(&self.call.call, &options, self.call.call.in_turn(start).await?).await
    }

    fn presentation(&self, resource: &Resource) -> Presentation {
        Presentation::of(&self.call, self.options.include_object.as_deref(), resource)
    }

    /// Refuses with 403 what Kubernetes would, where every other API shows nothing.
    async fn select(&self, verb: Verb, view: &View, resource: &Resource) -> Result<Selection> {
        let (catalog, namespace, name) = (view.catalog(), self.path.namespace.as_deref(), self.path.name.as_deref());
        let kind = catalog.named(&resource.name())?;
        if !self.call.may(verb, kind, namespace, name).await? {
            let scope = match namespace {
                Some(namespace) => format!("in the namespace \"{}\"", excerpt(namespace)),
                None => "at the cluster scope".into(),
            };
            let message = format!("{} is forbidden: the caller cannot {verb} it {scope}", resource.name());
            return Err(ApiError::new(Code::Forbidden, message));
        }
        if let Some(name) = name {
            return Ok(Selection::named(kind, namespace, name));
        }
        let criteria =
            Criteria { namespace, label_selector: self.options.label_selector.text(), ..Criteria::default() };
        let fields = selector::kubernetes_fields(self.options.field_selector.text().unwrap_or_default(), kind, catalog);
        let fields = fields.map_err(|error| error.within("fieldSelector"))?;
        Ok(Selection::matching(kind, criteria, catalog)?.and(fields))
    }
}
