//! The REST routes that a saved report can ask, and how each gives a report's rows.

use std::sync::Arc;

use axum::extract::Path;
use axum::response::Response;
use http::Uri;
use itertools::Itertools;

use crate::api::call::Call;
use crate::api::query_string::{Declared, Parameters, Query};
use crate::api::rest::aggregates::{self, GroupsQuery};
use crate::api::rest::format::Format;
use crate::api::rest::objects::{self, ListQuery};
use crate::api::rest::over_time::{self, TimeInStateQuery, TimelineQuery};
use crate::api::rest::paths::{KindPath, OWN_ROUTES};
use crate::api::rest::reports::{self as built_in, ReportQuery};
use crate::error::{ApiError, Result, excerpt};
use crate::json;
use crate::reports::{self, Report, Table};
use crate::store::Reader;

pub enum Route {
    Report(&'static Report),
    OfKind(KindPath, Question),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    List,
    Groups,
    Timeline,
    TimeInState,
}

impl Route {
    /// Reads a path under `/api/v1`.
    pub fn parse(request: &str) -> Result<Self> {
        if request.contains('?') {
            return Err(ApiError::bad_request("it takes no query string; write that under `parameters`"));
        }
        let segments = request.trim_matches('/').trim_start_matches("api/v1/").split('/').collect_vec();
        let (namespace, rest) = match segments.as_slice() {
            ["namespaces", namespace, rest @ ..] if *namespace != "-" && !rest.is_empty() => (Some(*namespace), rest),
            rest => (None, rest),
        };
        let (plural, question) = match rest {
            ["reports", name] if namespace.is_none() => return reports::named(name).map(Self::Report),
            [plural] if !OWN_ROUTES.contains(plural) => (plural, Question::List),
            [plural, "-", "groups"] => (plural, Question::Groups),
            [plural, "-", "timeline"] => (plural, Question::Timeline),
            [plural, "-", "time-in-state"] => (plural, Question::TimeInState),
            _ => {
                return Err(ApiError::bad_request(format!(
                    "`{}` cannot be saved; write reports/NAME, PLURAL, PLURAL/-/groups, PLURAL/-/timeline or \
                     PLURAL/-/time-in-state",
                    excerpt(request)
                )));
            }
        };
        Ok(Self::OfKind(KindPath::new(namespace, plural), question))
    }

    pub fn has_window(&self) -> bool {
        match self {
            Self::Report(report) => report.has_periods(),
            Self::OfKind(_, question) => matches!(question, Question::Timeline | Question::TimeInState),
        }
    }

    pub fn parameters(&self) -> Arc<Declared> {
        match self {
            Self::Report(_) => ReportQuery::declared(),
            Self::OfKind(_, Question::List) => ListQuery::declared(),
            Self::OfKind(_, Question::Groups) => GroupsQuery::declared(),
            Self::OfKind(_, Question::Timeline) => TimelineQuery::declared(),
            Self::OfKind(_, Question::TimeInState) => TimeInStateQuery::declared(),
        }
    }

    pub fn formats(&self) -> &'static [Format] {
        match self {
            Self::Report(report) => built_in::formats(report),
            Self::OfKind(_, Question::List | Question::Groups) => Format::DATA,
            Self::OfKind(_, Question::Timeline | Question::TimeInState) => Format::CHARTED,
        }
    }

    /// The answer to the parameters in `uri`, as a report of this name.
    pub async fn table(&self, name: &str, uri: &Uri, reader: &Reader) -> Result<Table> {
        let listing = match self {
            Self::Report(report) => {
                return Ok(Table { name: name.into(), ..ReportQuery::from_uri(uri)?.run(report, reader).await? });
            }
            Self::OfKind(path, Question::List) => ListQuery::from_uri(uri)?.listing(path, reader).await?,
            Self::OfKind(path, Question::Groups) => GroupsQuery::from_uri(uri)?.listing(path, reader).await?,
            Self::OfKind(path, Question::Timeline) => TimelineQuery::from_uri(uri)?.listing(path, reader).await?,
            Self::OfKind(path, Question::TimeInState) => TimeInStateQuery::from_uri(uri)?.listing(path, reader).await?,
        };
        listing.into_table(name)
    }

    /// Sheets and charts are the route's own. The other formats have a report's rows.
    pub async fn answer(self, name: &str, uri: Uri, call: Call) -> Result<Response> {
        let format = call.format(self.formats())?;
        match self {
            Self::Report(report) => built_in::answer(&call, report, name, &ReportQuery::from_uri(&uri)?).await,
            Self::OfKind(path, question) if format.is_sheet() || format == Format::Svg => match question {
                Question::List => objects::list(call, Path(path), Query::of(&uri)?).await,
                Question::Groups => aggregates::groups(call, Path(path), Query::of(&uri)?).await,
                Question::Timeline => over_time::timeline(call, Path(path), Query::of(&uri)?).await,
                Question::TimeInState => over_time::time_in_state(call, Path(path), Query::of(&uri)?).await,
            },
            Self::OfKind(..) => {
                call.answer(|| async {
                    let reader = call.reader().await?;
                    let table = self.table(name, &uri, &reader).await?;
                    if format.is_lines() {
                        return built_in::lines(&call, &reader, format, (table, None)).await;
                    }
                    call.reply(&reader, format, format.document(json::to_vec(&table))?).await
                })
                .await
            }
        }
    }
}
