//! A request to one source at one moment, and what that source serves.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path};
use axum::response::Response;
use http::StatusCode;
use http::request::Parts;
use serde::{Deserialize, Serialize};

use super::status::Status;
use crate::api::call::Call;
use crate::api::{Gateway, reply};
use crate::catalog::{Catalog, Kind, Resource};
use crate::error::{ApiError, Code, Result};
use crate::json;
use crate::query::Moment;
use crate::store::View;

pub struct SourceCall {
    pub call: Call,
    pub source: String,
    pub moment: Moment,
}

#[derive(Deserialize)]
struct Prefix {
    source: String,
    time: Option<String>,
}

impl FromRequestParts<Arc<Gateway>> for SourceCall {
    type Rejection = Status;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self, Status> {
        let call = Call::from_request_parts(parts, gateway).await?;
        if call.headers.contains_key("impersonate-user") {
            return Err(
                ApiError::new(Code::Forbidden, "the gateway impersonates nobody; use that user's own token").into()
            );
        }
        let Path(Prefix { source, time }) =
            Path::from_request_parts(parts, gateway).await.map_err(ApiError::internal)?;
        Ok(Self { call, source, moment: Moment::parse(time.as_deref())? })
    }
}

/// The verbs that the gateway has.
#[derive(Clone, Copy, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Get,
    List,
    Watch,
}

impl SourceCall {
    /// The view, and the resources that it serves. Only for work in the caller's turn.
    pub async fn open(&self) -> Result<(View, Vec<Resource>)> {
        let view = self.call.reader().await?.at(Some(&self.source), self.moment)?;
        let Some(source) = view.registry().source(&self.source) else { return Ok((view, Vec::new())) };
        let mut served = view.served(source).await?;
        for kind in view.catalog().kinds() {
            // A kind that is still being listed has rows already, and one whose CRD is gone had some in the past.
            let may_have_rows =
                source.kind(kind).is_some_and(|status| status.state.is_behind() || self.moment != Moment::Now);
            if may_have_rows && served.iter().all(|known| known.name() != kind.resource.name()) {
                served.push(kind.resource.clone());
            }
        }
        Ok((view, served))
    }

    /// Answers with a document about what the source serves.
    pub async fn describe<T: Serialize>(
        &self,
        document: impl Fn(&[Resource], &Catalog) -> Result<T>,
    ) -> Result<Response, Status> {
        let work = || async {
            let (view, served) = self.open().await?;
            let body = json::to_vec(&document(&served, view.catalog())?);
            respond(&view, body).await
        };
        Ok(self.call.answer(work).await?)
    }

    pub async fn may(&self, verb: Verb, kind: &Kind, namespace: Option<&str>, name: Option<&str>) -> Result<bool> {
        let viewer = &self.call.caller.viewer;
        let permission = match (verb, name) {
            (Verb::Watch, _) => viewer.watching().permission(&self.source, kind).await?,
            (Verb::Get, Some(name)) => {
                viewer.permission_for_object(&self.source, kind, namespace.unwrap_or_default(), name).await?
            }
            _ => viewer.permission(&self.source, kind).await?,
        };
        Ok(permission.covers(namespace))
    }
}

pub async fn respond(view: &View, body: Vec<u8>) -> Result<Response> {
    Ok(reply::warn(reply::with_body(StatusCode::OK, "application/json", body), &view.coverage().await?))
}
