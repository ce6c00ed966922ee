//! Groups, timelines, time in state and the named reports.

use axum::response::Response;
use itertools::Itertools;
use serde_json::{Value, json};

use super::Call;
use super::format::{self, Format, SheetColumn, columns};
use super::parameters::takes;
use crate::api::chart::{self, Series};
use crate::catalog::{Kind, Operand};
use crate::error::{ApiError, Result};
use crate::query::{Function, Moment, Selection, Window};
use crate::reports::{self, ReportRequest};
use crate::store::{Parents, Reader, parse_document};
use crate::time::Calendar;

/// A column for each path of `by`, out of an item's `key`.
fn key_columns(call: &Call) -> Vec<SheetColumn> {
    call.parameters
        .list("by")
        .iter()
        .enumerate()
        .map(|(index, path)| (path.to_string(), format!("/key/{index}")))
        .collect()
}

fn name_of<'a>(key: impl IntoIterator<Item = &'a Value>) -> String {
    let name =
        key.into_iter().map(|value| if value.is_null() { "(none)".into() } else { format::text(value) }).join(" / ");
    if name.is_empty() { "all".into() } else { name }
}

fn bar(names: Vec<&Value>, item: impl Fn(&str) -> Option<f64>, measures: &[&str]) -> Series {
    (name_of(names), measures.iter().map(|measure| item(measure).unwrap_or_default()).collect())
}

pub async fn groups(call: &Call, reader: &mut Reader, kind: &Kind, namespace: Option<&str>) -> Result<Response> {
    let format = call.accept(takes::GROUPS, Format::DATA)?;
    let (parameters, catalog) = (&call.parameters, reader.catalog());
    let (selection, by) =
        (parameters.selection(kind, namespace, &catalog)?, kind.keys(&parameters.list("by"), &catalog)?);
    // One path's aggregate is under the function's name, as in GraphQL. Several are told apart by their paths.
    let asked = Function::ALL.into_iter().flat_map(|function| {
        let paths = parameters.list(function.name());
        let name =
            move |path, alone| if alone { function.name().into() } else { format!("{}({path})", function.name()) };
        paths
            .iter()
            .map(|path| Ok((name(path, paths.len() == 1), function.of(path, kind, &catalog)?)))
            .collect::<Vec<_>>()
    });
    let (names, aggregates): (Vec<String>, Vec<_>) = asked.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    reader.focus(parameters.source(), parameters.moment()?)?;
    let groups = reader.groups(Parents::Root, &selection, &by, &aggregates).await?.concat().into_iter().map(|group| {
        let mut item = json!({"key": group.key, "count": group.count});
        names.iter().zip(group.aggregates).for_each(|(name, value)| item[name] = value);
        item
    });
    let items: Vec<_> = groups.collect();
    let body = format.items(&items, &[key_columns(call), columns(["count"]), columns(&names)].concat())?;
    call.reply(reader, format, body).await
}

fn over_time(
    call: &Call,
    reader: &mut Reader,
    kind: &Kind,
    namespace: Option<&str>,
) -> Result<(Selection, Vec<Operand>, Window)> {
    let (parameters, catalog) = (&call.parameters, reader.catalog());
    let window = Window::parse(Some(parameters.required("since")?), parameters.text("until"), |until| until)?;
    let (selection, by) =
        (parameters.selection(kind, namespace, &catalog)?, kind.keys(&parameters.list("by"), &catalog)?);
    reader.focus_window(parameters.source(), window, Moment::Now)?;
    Ok((selection, by, window))
}

pub async fn timeline(call: &Call, reader: &mut Reader, kind: &Kind, namespace: Option<&str>) -> Result<Response> {
    let format = call.accept(takes::TIMELINE, Format::CHARTED)?;
    let (selection, by, window) = over_time(call, reader, kind, namespace)?;
    let calendar = Calendar::of(call.parameters.required("since")?);
    let steps = window.steps(call.parameters.required("step")?, &calendar, &call.gateway.limits)?;
    let points = reader.timeline(&selection, &by, &steps).await?;
    let body = if format == Format::Svg {
        let keys = points.len() / steps.len();
        let series = (0..keys).map(|key| {
            (name_of(&points[key].key), points[key..].iter().step_by(keys).map(|point| point.count as f64).collect())
        });
        let gaps: Vec<_> = reader.gaps(true).await?.iter().map(|gap| (gap.since, gap.until)).unique().collect();
        chart::lines(&format!("{} objects (UTC)", kind.name()), &steps, series.collect(), &gaps)?.into_bytes()
    } else {
        let items: Vec<_> = points.iter().map(|point| json!(point)).collect();
        format.items(&items, &[columns(["at"]), key_columns(call), columns(["count", "observed"])].concat())?
    };
    call.reply(reader, format, body).await
}

pub async fn time_in_state(call: &Call, reader: &mut Reader, kind: &Kind, namespace: Option<&str>) -> Result<Response> {
    let format = call.accept(takes::TIME_IN_STATE, Format::CHARTED)?;
    let (selection, by, window) = over_time(call, reader, kind, namespace)?;
    let path = call.parameters.required("path")?;
    let state = kind.single_operand(path, &reader.catalog())?;
    let items: Vec<_> = reports::time_in_state(reader, &selection, state, &by, window)
        .await?
        .iter()
        .map(|duration| json!(duration))
        .collect();
    let body = if format == Format::Svg {
        let measures = ["totalSeconds"];
        let names = |item: &'_ Value| {
            std::iter::once(&item["state"])
                .chain(item["key"].as_array().into_iter().flatten())
                .cloned()
                .collect::<Vec<_>>()
        };
        let bars =
            items.iter().map(|item| bar(names(item).iter().collect(), |measure| item[measure].as_f64(), &measures));
        chart::bars(&format!("Time in {path}"), &measures, bars.collect())?.into_bytes()
    } else {
        let measures =
            columns(["totalSeconds", "completed", "p50Seconds", "p95Seconds", "maxSeconds", "unobservedSeconds"]);
        format.items(&items, &[columns(["state"]), key_columns(call), measures].concat())?
    };
    call.reply(reader, format, body).await
}

pub async fn reports(call: &Call, reader: &mut Reader) -> Result<Response> {
    let format = call.accept(&[], Format::DATA)?;
    let items: Vec<_> = reports::ALL.iter().map(|report| report.info()).collect();
    call.reply(reader, format, format.items(&items, &columns(["name", "kind", "description"]))?).await
}

pub async fn report(call: &Call, reader: &mut Reader, name: &str) -> Result<Response> {
    let report = reports::named(name).map_err(|error| ApiError::not_found(error.message))?;
    let parameters = &call.parameters;
    let format =
        call.accept(takes::report(report), if report.chart.is_some() { Format::CHARTED } else { Format::DATA })?;
    let (source, criteria, by) = (parameters.source(), parameters.criteria(None)?, &parameters.list("by"));
    let table = report
        .run(
            reader,
            ReportRequest {
                source,
                criteria,
                cluster_selector: parameters.text("clusterSelector"),
                by,
                since: parameters.text("since"),
                until: parameters.text("until"),
            },
        )
        .await?;
    let names: Vec<_> = table.columns.iter().map(|column| column.name.as_str()).collect();
    let body = match report.chart.filter(|_| format == Format::Svg) {
        Some((labels, measures)) => {
            let labels = labels.iter().chain(&names[names.len() - by.len()..]);
            let bars = table.rows.iter().map(|row| {
                let row = parse_document(row.get().as_bytes())?;
                let names = labels.clone().filter_map(|label| row.get(*label)).collect();
                Ok(bar(names, |measure| row[measure].as_f64(), measures))
            });
            chart::bars(report.name, measures, bars.collect::<Result<_>>()?)?.into_bytes()
        }
        None => format.envelope(&table, &table.rows, &columns(names))?,
    };
    call.reply(reader, format, body).await
}
