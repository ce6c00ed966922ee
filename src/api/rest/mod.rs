//! REST, under `/api/v1`.

mod aggregates;
mod changes;
mod export;
mod format;
mod items;
mod objects;
mod openapi;
mod overview;
mod parameters;
mod problems;

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use http::{HeaderMap, Uri};

pub use openapi::{openapi, public_openapi};
pub use parameters::{Parameters, segments};

use super::feed::Subscription;
use super::guard::Caller;
use super::outflow::Framing;
use super::{Gateway, reply};
use crate::catalog::{Catalog, Kind};
use crate::error::{ApiError, Code, Result};
use crate::query::Room;
use crate::store::Reader;
use format::Format;

/// A request, as every route needs it.
struct Call {
    gateway: Arc<Gateway>,
    caller: Caller,
    uri: Uri,
    headers: HeaderMap,
    parameters: Parameters,
    room: Room,
}

pub async fn handle(
    State(gateway): State<Arc<Gateway>>,
    Extension(caller): Extension<Caller>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response> {
    let segments = segments(uri.path())?;
    let segments: Vec<_> = segments.iter().skip(2).map(String::as_str).collect();
    let parameters = Parameters::parse(&uri, &gateway.limits)?;
    let call = Call { parameters, room: gateway.rooms.room(), gateway, caller, uri, headers };
    match segments[..] {
        ["changes"] if call.parameters.flag("watch")? == Some(true) => return changes::watch(&call).boxed().await,
        ["problems"] if call.parameters.flag("watch")? == Some(true) => return problems::watch(&call).boxed().await,
        _ => {}
    }
    let response = call.gateway.answer(&call.caller, &call.room, || call.route(&segments)).await?;
    let mut response = call.gateway.spool.keep_reply(response).await?;
    response.headers_mut().append(http::header::VARY, http::HeaderValue::from_static("accept"));
    Ok(response)
}

impl Call {
    /// Futures are boxed, or every request would copy the size of the largest.
    async fn route(&self, segments: &[&str]) -> Result<Response> {
        let mut reader = self.reader().await?;
        let catalog = reader.catalog();
        let (namespace, plural, rest) = match *segments {
            ["sources"] => return overview::sources(self, &mut reader).boxed().await,
            ["kinds"] => return overview::kinds(self, &mut reader).boxed().await,
            ["fleetclusters"] => return overview::fleet(self, &mut reader).boxed().await,
            ["changes"] => return changes::feed(self, reader).boxed().await,
            ["problems"] => return problems::list(self, reader).boxed().await,
            ["reports"] => return aggregates::reports(self, &mut reader).boxed().await,
            ["reports", name] => return aggregates::report(self, &mut reader, name).boxed().await,
            // Namespaces can be mirrored too, and are then objects with relations of their own.
            ["namespaces", namespace, plural, ref rest @ ..]
                if namespace != "-" && (plural != "history" || !rest.is_empty()) =>
            {
                (Some(namespace), plural, rest)
            }
            [plural, ref rest @ ..] => (None, plural, rest),
            [] => return Err(no_route()),
        };
        let kind = kind_of(plural, &catalog)?;
        if namespace.is_some() && !kind.resource.namespaced {
            return Err(ApiError::not_found(format!("{} is cluster-scoped; it is at /api/v1/{plural}", kind.name())));
        }
        if !kind.resource.namespaced && matches!(*rest, [] | ["-", ..]) && self.parameters.text("namespace").is_some() {
            return Err(ApiError::bad_request(format!(
                "{} is cluster-scoped, so it takes no `namespace`",
                kind.name()
            )));
        }
        match *rest {
            [] => objects::list(self, reader, kind, namespace).await,
            ["-", "groups"] => aggregates::groups(self, &mut reader, kind, namespace).boxed().await,
            ["-", "timeline"] => aggregates::timeline(self, &mut reader, kind, namespace).boxed().await,
            ["-", "time-in-state"] => aggregates::time_in_state(self, &mut reader, kind, namespace).boxed().await,
            ["-", ..] => Err(no_route()),
            // A kind whose scope was corrected may still have objects without a namespace.
            _ if kind.resource.namespaced && namespace.is_none() && kind.resource.is_builtin() => {
                Err(ApiError::not_found(format!(
                    "{} is namespaced; one of them is at /api/v1/namespaces/NAMESPACE/{plural}/NAME",
                    kind.name()
                )))
            }
            [name] => objects::one(self, &mut reader, kind, namespace, name).boxed().await,
            [name, "history"] => changes::history(self, reader, kind, namespace, name).boxed().await,
            [name, relation] => objects::related(self, reader, kind, (namespace, name), relation).boxed().await,
            _ => Err(no_route()),
        }
    }

    async fn reader(&self) -> Result<Reader> {
        self.gateway.reader(&self.caller, &self.room).await
    }

    /// Checks the parameters against a route's, and chooses among its formats.
    fn accept(&self, parameters: &[&[&str]], formats: &[Format]) -> Result<Format> {
        self.parameters.allow(&[parameters.concat(), vec!["format"]].concat())?;
        Format::choose(self.parameters.written("format"), &self.headers, formats)
    }

    /// A whole reply, with its ETag and what the reader has to admit.
    async fn reply(&self, reader: &mut Reader, format: Format, body: Vec<u8>) -> Result<Response> {
        let limit = self.gateway.limits.reply_bytes;
        if body.len() > limit {
            return Err(crate::store::too_large(limit));
        }
        Ok(reply::warn(reply::tagged(&self.headers, format.media_type(), body), &reader.coverage().await?))
    }

    /// Streams a subscription's messages as NDJSON. If the stream fails, its last line is the problem.
    async fn follow(&self, subscription: Subscription) -> Result<Response> {
        let failure = |error: ApiError| error.details(error.status()).to_string().into();
        let messages = self.gateway.follow(&self.caller, subscription).await?;
        Ok(reply::live(Format::Ndjson.media_type(), self.gateway.outflow(messages, Framing("", "\n"), failure)))
    }

    /// Adds the `Link` to the page that a token leads to.
    fn link_next(&self, response: Response, token: Option<&str>) -> Response {
        let Some(token) = token else { return response };
        let link = format!("<{}?{}>; rel=\"next\"", self.uri.path(), self.parameters.continuing(token));
        ([(http::header::LINK, link)], response).into_response()
    }
}

/// The routes that stand where a kind's plural does.
const OWN_ROUTES: [&str; 6] = ["changes", "fleetclusters", "kinds", "problems", "reports", "sources"];

/// What leads to a kind in a path: its plural, with its group if an older kind or another route has that.
fn plural_of(kind: &Kind, catalog: &Catalog) -> String {
    let plural = kind.resource.plural.as_str();
    let is_own = !OWN_ROUTES.contains(&plural) && catalog.by_plural(plural).is_some_and(|first| first.id == kind.id);
    if is_own { plural.into() } else { kind.resource.name() }
}

fn kind_of<'a>(plural: &str, catalog: &'a Catalog) -> Result<&'a Kind> {
    let known = catalog.kinds().map(|kind| kind.resource.plural.as_str()).chain(OWN_ROUTES);
    catalog.by_plural(&plural.to_lowercase()).ok_or_else(|| match OWN_ROUTES.contains(&plural) {
        true => no_route(),
        false => ApiError { code: Code::NotFound, ..ApiError::unknown("kind", plural, known) },
    })
}

fn no_route() -> ApiError {
    ApiError::not_found("there is no such route; /docs lists them")
}
