//! A read-only Kubernetes API over one source, at `/k8s/{source}` and `/k8s/{source}/at/{time}`.

mod discovery;
mod openapi;
mod review;
mod table;
mod watch;

use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::Response;
use http::{HeaderMap, Method, StatusCode, Uri};
use serde_json::{Value, json};

use super::guard::Caller;
use super::rest::{Parameters, segments};
use super::{Gateway, reply};
use crate::catalog::{Catalog, Kind, Resource};
use crate::error::{ApiError, Code, Result, excerpt};
use crate::json;
use crate::query::{Criteria, Moment, Paging, Room, Selection, selector};
use crate::store::{Parents, Reader};
use table::Presentation;

const MAX_REVIEW_BYTES: usize = 64 << 10;

struct Call {
    gateway: Arc<Gateway>,
    caller: Caller,
    headers: HeaderMap,
    /// Only a review has one.
    body: Bytes,
    parameters: Parameters,
    source: String,
    moment: Moment,
    room: Room,
}

/// The objects that a path names.
struct Target {
    resource: Resource,
    selection: Selection,
}

fn status(error: &ApiError, status: StatusCode) -> Value {
    let reason = match status {
        StatusCode::GONE => "Expired".into(),
        other => other.canonical_reason().unwrap_or_default().replace(' ', ""),
    };
    json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure", "message": error.message, "reason": reason, "code": status.as_u16()})
}

pub fn failure(error: &ApiError) -> Response {
    reply::with_body(error.status(), "application/json", status(error, error.status()).to_string())
}

fn not_found() -> ApiError {
    ApiError::not_found("the server could not find the requested resource")
}

pub async fn handle(
    State(gateway): State<Arc<Gateway>>,
    Extension(caller): Extension<Caller>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let is_review = method == Method::POST && uri.path().ends_with(&review::PATH.join("/"));
    if method != Method::GET && method != Method::HEAD && !is_review {
        let (error, code) = (ApiError::bad_request("this is a read-only mirror"), StatusCode::METHOD_NOT_ALLOWED);
        return reply::with_body(code, "application/json", status(&error, code).to_string());
    }
    let answer = async {
        if headers.contains_key("impersonate-user") {
            return Err(ApiError::new(Code::Forbidden, "the gateway impersonates nobody; use that user's own token"));
        }
        let segments = segments(uri.path())?;
        let segments: Vec<_> = segments.iter().map(String::as_str).collect();
        let (source, moment, rest) = match segments[..] {
            [_, source, "at", time, ref rest @ ..] => (source, Moment::parse(Some(time))?, rest),
            [_, source, ref rest @ ..] => (source, Moment::Now, rest),
            _ => return Err(not_found()),
        };
        let body = gateway.in_time(async {
            let too_large = |_| ApiError::limit(format!("a request's body may have at most {MAX_REVIEW_BYTES} bytes"));
            axum::body::to_bytes(body, MAX_REVIEW_BYTES).await.map_err(too_large)
        });
        let call = Call {
            body: body.await?,
            parameters: Parameters::parse(&uri, &gateway.limits)?,
            room: gateway.rooms.room(),
            gateway,
            caller,
            headers,
            source: source.into(),
            moment,
        };
        match call.gateway.answer(&call.caller, &call.room, || call.route(rest)).await? {
            Ok(response) => call.gateway.spool.keep_reply(response).await,
            Err(start) => watch::stream(&call, start).await,
        }
    };
    answer.await.unwrap_or_else(|error| {
        let mut response = failure(&error);
        // kubectl's first request is for `/api`, and of that failure it prints the warnings only.
        if uri.path().ends_with("/api") {
            let warning = format!("299 - \"{}\"", error.message.replace(['"', '\\'], ""));
            if let Ok(value) = http::HeaderValue::try_from(warning) {
                response.headers_mut().append(http::header::WARNING, value);
            }
        }
        response
    })
}

impl Call {
    /// The reply, or the start of a watch, which outlasts the request's turn.
    async fn route(&self, path: &[&str]) -> Result<Result<Response, watch::Start>> {
        let mut reader = self.gateway.reader(&self.caller, &self.room).await?;
        reader.focus(Some(&self.source), self.moment)?;
        let (registry, catalog) = (reader.registry().clone(), reader.catalog());
        let mut served = reader.served(registry.source(&self.source).map_or(0, |source| source.id)).await?;
        if let Some(source) = registry.source(&self.source) {
            // A kind that is still being listed has rows already, and one whose CRD is gone had some in the past.
            let listed = |kind: &&crate::catalog::Kind| {
                source.kind(kind).is_some_and(|status| status.state.is_behind() || self.moment != Moment::Now)
            };
            let others: Vec<_> = catalog
                .kinds()
                .filter(listed)
                .filter(|kind| served.iter().all(|known| known.name() != kind.resource.name()))
                .collect();
            served.extend(others.into_iter().map(|kind| kind.resource.clone()));
        }
        let (group, version, rest) = match *path {
            _ if path == review::PATH => {
                let review = review::answer(self, &served, &catalog).await?;
                return Ok(Ok(reply::with_body(StatusCode::CREATED, "application/json", review.to_string())));
            }
            ["openapi", "v3", ref rest @ ..] => {
                let document = openapi::answer(rest, &served, &catalog).ok_or_else(not_found)?;
                return self.respond(&mut reader, json::to_vec(&document)).await.map(Ok);
            }
            ["api", version, ref rest @ ..] if !rest.is_empty() => ("", version, rest),
            ["apis", group, version, ref rest @ ..] if !rest.is_empty() => (group, version, rest),
            _ => {
                return self
                    .respond(&mut reader, json::to_vec(&discovery::answer(path, &served).ok_or_else(not_found)?))
                    .await
                    .map(Ok);
            }
        };
        let (namespace, plural, name) = match *rest {
            ["namespaces", namespace, plural] => (Some(namespace), plural, None),
            ["namespaces", namespace, plural, name] => (Some(namespace), plural, Some(name)),
            [plural] => (None, plural, None),
            [plural, name] => (None, plural, Some(name)),
            _ => return Err(not_found()),
        };
        let resource = served
            .into_iter()
            .find(|resource| (&*resource.group, &*resource.version, &*resource.plural) == (group, version, plural));
        let Some(resource) = resource.filter(|resource| resource.namespaced || namespace.is_none()) else {
            // After a 404 kubectl asks whether the namespace exists, to blame that. The mirror does not know.
            let namespace = name.filter(|_| (group, plural) == ("", "namespaces")).ok_or_else(not_found)?;
            return self
                .respond(
                    &mut reader,
                    json::to_vec(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})),
                )
                .await
                .map(Ok);
        };
        let target = self.target(resource, namespace, name, &catalog).await?;
        let presentation = Presentation::of(self, &target.resource);
        if self.parameters.flag("watch")? == Some(true) {
            return watch::start(self, &mut reader, target, presentation).await.map(Err);
        }
        let body = if name.is_some() {
            match self.one(&mut reader, &target, &presentation).await {
                // That nothing was found may itself be for a gap, or a stale kind.
                Err(error) if error.code == Code::NotFound => {
                    return Ok(Ok(reply::warn(failure(&error), &reader.coverage().await?)));
                }
                body => body?,
            }
        } else {
            self.list(&mut reader, &target, &presentation).await?
        };
        self.respond(&mut reader, body).await.map(Ok)
    }

    /// Refuses with 403 what Kubernetes would, where every other API shows nothing.
    async fn target(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        name: Option<&str>,
        catalog: &Catalog,
    ) -> Result<Target> {
        let kind = catalog.named(&resource.name())?;
        let verb = match name {
            _ if self.parameters.flag("watch")? == Some(true) => "watch",
            Some(_) => "get",
            None => "list",
        };
        if !self.may(verb, kind, namespace, name).await? {
            let scope = namespace.map_or("at the cluster scope".into(), |namespace| {
                format!("in the namespace \"{}\"", excerpt(namespace))
            });
            return Err(ApiError::new(
                Code::Forbidden,
                format!("{} is forbidden: the caller cannot {verb} it {scope}", resource.name()),
            ));
        }
        if let Some(name) = name {
            return Ok(Target { resource, selection: Selection::named(kind, namespace, name) });
        }
        let criteria =
            Criteria { namespace, label_selector: self.parameters.text("labelSelector"), ..Criteria::default() };
        let fields =
            selector::kubernetes_fields(self.parameters.text("fieldSelector").unwrap_or_default(), kind, catalog);
        let fields = fields.map_err(|error| error.within("fieldSelector"))?;
        Ok(Target { resource, selection: Selection::matching(kind, criteria, catalog)?.and(fields) })
    }

    async fn may(&self, verb: &str, kind: &Kind, namespace: Option<&str>, name: Option<&str>) -> Result<bool> {
        let viewer = &self.caller.viewer;
        let permission = match (verb, name) {
            ("watch", _) => viewer.watching().permission(&self.source, kind).await?,
            ("get", Some(name)) => {
                viewer.permission_for_object(&self.source, kind, namespace.unwrap_or_default(), name).await?
            }
            _ => viewer.permission(&self.source, kind).await?,
        };
        Ok(permission.covers(namespace))
    }

    async fn one(&self, reader: &mut Reader, target: &Target, presentation: &Presentation) -> Result<Vec<u8>> {
        let name = excerpt(target.selection.name.as_deref().unwrap_or_default());
        let row = reader
            .one(&target.selection)
            .await?
            .ok_or_else(|| ApiError::not_found(format!("{} \"{name}\" not found", target.resource.name())))?;
        presentation.one(&reader.documents(&[row]).await?.concat())
    }

    /// A list's `resourceVersion` is a change cursor. Later chunks keep the first one's, so a watch from it misses nothing.
    async fn list(&self, reader: &mut Reader, target: &Target, presentation: &Presentation) -> Result<Vec<u8>> {
        let limits = &self.gateway.limits;
        let (after, version) = match self.parameters.text("continue") {
            Some(token) => token
                .split_once('.')
                .map(|(after, version)| (Some(after.into()), version.into()))
                .ok_or_else(|| crate::query::cursor::not_of_this_list(token))?,
            None => (None, reader.change_cursor()),
        };
        let size = self
            .parameters
            .number("limit")?
            .filter(|limit| *limit > 0)
            .map_or(limits.reply_objects + 1, |limit| limits.page_size.min(limit as usize));
        let page = reader.page(Parents::Root, &target.selection, &Paging { after, ..Paging::first(size) }).await?;
        let mut metadata = json!({"resourceVersion": version});
        if let Some(last) = page.next_cursor(&target.selection) {
            metadata["continue"] = format!("{last}.{version}").into();
        }
        presentation.list(&reader.documents(&page.rows).await?, &metadata)
    }

    async fn respond(&self, reader: &mut Reader, body: Vec<u8>) -> Result<Response> {
        Ok(reply::warn(reply::with_body(StatusCode::OK, "application/json", body), &reader.coverage().await?))
    }
}
