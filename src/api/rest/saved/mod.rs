//! Saved reports: REST requests that the config file has given a name. They are served beside the built-in ones.

mod route;

use std::sync::OnceLock;

use axum::extract::Path;
use axum::response::Response;
use http::Uri;
use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub use route::Route;

use super::format::{self, Format, columns};
use super::reports::{self as built_in, ReportQuery};
use crate::api::Gateway;
use crate::api::call::Call;
use crate::api::query_string::{Parameters, Query, pairs};
use crate::api::reply;
use crate::catalog::Kind;
use crate::error::{ApiError, Code, Result, excerpt};
use crate::ingest::WantedKinds;
use crate::query::{Budget, Viewer, WindowWords};
use crate::reports::{self, Column, Report, ReportInfo, Table};
use crate::store::{Coverage, Reader, Registry};
use crate::time::Time;
use route::Question;

const MAX_NAME: usize = 63;

/// The parameters of a request, in their order.
pub type Pairs = Vec<(String, String)>;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedReport {
    pub name: String,
    #[serde(default)]
    pub description: String,
    request: String,
    #[serde(default)]
    parameters: IndexMap<String, Value>,
    /// Those that its saved parameters give, once it has been tried.
    #[serde(skip)]
    columns: OnceLock<Vec<Column>>,
}

pub enum AnyReport<'a> {
    BuiltIn(&'static Report),
    Saved(&'a SavedReport),
}

/// Checks what needs no database: the names, the routes and the names of the parameters.
pub fn check_saved_reports(all: &[SavedReport]) -> Result<()> {
    if let Some(name) = all.iter().map(|report| &report.name).duplicates().next() {
        return Err(ApiError::bad_request(format!("reports: two are named `{}`", excerpt(name))));
    }
    all.iter().try_for_each(|report| report.check().map_err(|error| report.blame(error)))
}

impl SavedReport {
    fn check(&self) -> Result<()> {
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        if !(1..=MAX_NAME).contains(&self.name.len()) || !self.name.chars().all(is_allowed) {
            return Err(ApiError::bad_request(format!("a name has up to {MAX_NAME} letters, digits, `-` and `_`")));
        } else if reports::named(&self.name).is_ok() {
            return Err(ApiError::bad_request("a built-in report has that name; choose another"));
        }
        let route = self.route()?;
        let declared = route.parameters();
        let known =
            declared.keys().map(String::as_str).chain(["format", "since", "until", "tz"]).unique().collect_vec();
        if let Some(unknown) = self.parameters.keys().find(|name| !known.contains(&name.as_str())) {
            return Err(ApiError::unknown("parameter", unknown, known));
        }
        let format = self.parameters.get("format").map(format::text);
        Format::choose(format.as_deref(), &Default::default(), route.formats()).map(drop)
    }

    fn blame(&self, error: ApiError) -> ApiError {
        error.within(format!("the saved report `{}`", excerpt(&self.name)))
    }

    pub fn route(&self) -> Result<Route> {
        Route::parse(&self.request).map_err(|error| error.within("request"))
    }

    /// A caller's parameter replaces the saved one of its name.
    fn parameters_with(&self, given: &Pairs) -> Pairs {
        let is_replaced =
            |name: &str| given.iter().any(|(own, _)| own == name || (&**own, name) == ("continue", "offset"));
        let saved = self.parameters.iter().filter(|(name, _)| !is_replaced(name));
        let mut all = saved.map(|(name, value)| (name.clone(), format::text(value))).collect_vec();
        all.extend(given.iter().cloned());
        all.retain(|(_, value)| !value.is_empty());
        all
    }

    /// The request that it stands for.
    fn uri(&self, given: &Pairs, registry: &Registry) -> Result<Uri> {
        let mut all = self.parameters_with(given);
        if let Route::OfKind(path, question) = self.route()? {
            let cutoff = registry.cutoffs.of(path.kind(&registry.catalog)?.id);
            all = with_a_reports_window(all, question, cutoff)?;
        }
        self.uri_with(all)
    }

    /// A caller's own request, with the saved format unless it names one. Links to further pages are made from this.
    fn uri_of_caller(&self, mut given: Pairs) -> Result<Uri> {
        if given.iter().all(|(name, _)| name != "format") {
            given.extend(self.parameters.get("format").map(|saved| ("format".into(), format::text(saved))));
        }
        self.uri_with(given)
    }

    fn uri_with(&self, parameters: Pairs) -> Result<Uri> {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        let uri = format!("/api/v1/reports/{}?{query}", self.name);
        uri.parse().map_err(|_| ApiError::limit("the parameters are too long"))
    }

    pub async fn table(&self, given: Pairs, reader: &Reader) -> Result<Table> {
        let table = self.route()?.table(&self.name, &self.uri(&given, reader.registry())?, reader).await?;
        reader.note_cutoff(self.cutoff_in_default_window(&given, reader.registry())?);
        Ok(table)
    }

    /// The cut-off, if it shortens the window that [`Self::uri`] fills in. A built-in report notes that itself.
    fn cutoff_in_default_window(&self, given: &Pairs, registry: &Registry) -> Result<Option<Time>> {
        let Route::OfKind(path, Question::Timeline | Question::TimeInState) = self.route()? else { return Ok(None) };
        let (all, cutoff) = (self.parameters_with(given), registry.cutoffs.of(path.kind(&registry.catalog)?.id));
        let words = window_words(&all);
        Ok(words.shortening(words.window(cutoff)?, cutoff))
    }

    fn info(&self, registry: &Registry) -> ReportInfo {
        let kind = match self.route() {
            Ok(Route::Report(report)) => report.info().kind,
            Ok(Route::OfKind(path, _)) => path.kind(&registry.catalog).map_or(path.plural(), |kind| kind.name()).into(),
            Err(_) => String::new(),
        };
        ReportInfo {
            name: self.name.clone(),
            description: self.description.clone(),
            kind,
            columns: self.columns.get().cloned().unwrap_or_default(),
            has_window: self.route().is_ok_and(|route| route.has_window()),
            request: Some(self.request.clone()),
            tz: self.parameters.get("tz").map(format::text),
            step: self.parameters.get("step").map(format::text),
        }
    }

    /// Whether an error at the start may pass by itself, or comes only from the time that has gone by.
    fn may_excuse(&self, error: &ApiError, wanted: &WantedKinds, registry: &Registry) -> bool {
        let since = self.parameters.get("since").map(format::text);
        match (error.code, self.route()) {
            (Code::NotFound, Ok(Route::OfKind(path, _))) => wanted.may_include(path.plural()),
            (Code::BadRequest, Ok(Route::OfKind(path, _))) => {
                path.kind(&registry.catalog).is_ok_and(|kind| awaits_fields(kind, registry))
            }
            (Code::LimitExceeded, _) => {
                since.is_some_and(|since| !Time::is_relative(&since)) && !self.parameters.contains_key("until")
            }
            (code, _) => code != Code::BadRequest,
        }
    }
}

/// A neighbouring kind has only a few fields until some source has shown its CRD.
fn awaits_fields(kind: &Kind, registry: &Registry) -> bool {
    let statuses = registry.sources.iter().filter_map(|source| source.kind(kind));
    !kind.resource.is_core() && statuses.into_iter().all(|status| status.version.is_none())
}

fn window_words(all: &Pairs) -> WindowWords<'_> {
    let get = |wanted: &str| all.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str());
    WindowWords { since: get("since"), until: get("until"), tz: get("tz"), step: get("step") }
}

/// Every report takes a window, of the last 30 days by default, and one of a state gives the state at its end.
fn with_a_reports_window(mut all: Pairs, question: Question, cutoff: Option<Time>) -> Result<Pairs> {
    let words = window_words(&all);
    let window = words.window(cutoff)?;
    match question {
        Question::Timeline | Question::TimeInState if words.since.is_some() => {}
        Question::Timeline | Question::TimeInState => all.push(("since".into(), window.since.to_string())),
        Question::List | Question::Groups => {
            let as_of = words.until.map(|_| ("asOf".into(), window.until.just_before().to_string()));
            all.retain(|(name, _)| {
                !["since", "until", "tz"].contains(&name.as_str()) && (name != "asOf" || as_of.is_none())
            });
            all.extend(as_of);
        }
    }
    Ok(all)
}

impl Gateway {
    /// Runs each saved report for a viewer who sees nothing. That finds a wrong path, and gives its columns.
    pub async fn try_saved_reports(&self, wanted: &WantedKinds) -> Result<()> {
        for report in &self.saved_reports {
            let room = self.rooms.room();
            let reader = self.store.reads.reader(&Viewer::nobody(), Budget::new(&self.limits, &room)).await?;
            match report.table(vec![("source".into(), String::new())], &reader).await {
                Ok(table) => _ = report.columns.set(table.columns),
                Err(error) if report.may_excuse(&error, wanted, reader.registry()) => {
                    tracing::warn!("{}", report.blame(error))
                }
                Err(error) => return Err(report.blame(error)),
            }
        }
        Ok(())
    }

    pub(in crate::api) fn report_named(&self, name: &str) -> Result<AnyReport<'_>> {
        if let Some(saved) = self.saved_reports.iter().find(|saved| saved.name == name) {
            return Ok(AnyReport::Saved(saved));
        }
        let names = reports::ALL.iter().map(|report| report.name).chain(self.saved_reports.iter().map(|it| &*it.name));
        reports::named(name).map(AnyReport::BuiltIn).map_err(|_| ApiError::unknown("report", name, names))
    }

    pub(in crate::api) fn report_infos(&self, reader: &Reader) -> Vec<ReportInfo> {
        let saved = self.saved_reports.iter().map(|report| report.info(reader.registry()));
        reports::ALL.iter().map(|report| report.info()).chain(saved).collect()
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ReportsQuery {}

pub async fn list(call: Call, _: Query<ReportsQuery>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let body = format.items(&call.gateway.report_infos(&reader), &columns(["name", "kind", "description"]))?;
        call.reply(&reader, format, body).await
    })
    .await
}

pub async fn run(mut call: Call, Path(name): Path<String>) -> Result<Response> {
    let gateway = call.gateway.clone();
    match gateway.report_named(&name).map_err(|error| ApiError::not_found(error.message))? {
        AnyReport::BuiltIn(report) => built_in::answer(&call, report, &name, &ReportQuery::from_uri(&call.uri)?).await,
        AnyReport::Saved(saved) => {
            let registry = gateway.store.reads.refresh().await?;
            let given: Pairs = pairs(&call.uri).into_owned().collect();
            call.uri = saved.uri_of_caller(given.clone())?;
            let response = saved.route()?.answer(&name, saved.uri(&given, &registry)?, call).await?;
            let cutoff = saved.cutoff_in_default_window(&given, &registry)?;
            Ok(reply::warn(response, &Coverage { cutoff, ..Coverage::default() }))
        }
    }
}
