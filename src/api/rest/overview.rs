//! What there is: the sources, the kinds and the fleet's clusters.

use axum::response::Response;
use serde_json::{Value, json};

use super::Call;
use super::format::{Format, columns, headed};
use super::parameters::takes;
use crate::catalog::{Catalog, Kind};
use crate::error::{ApiError, Result};
use crate::reports::{FleetCluster, FleetRequest, Members};
use crate::store::{Reader, Row};

pub async fn sources(call: &Call, reader: &mut Reader) -> Result<Response> {
    let format = call.accept(takes::SOURCES, Format::DATA)?;
    let mut items = reader.source_report(call.parameters.counts()?).await?;
    if matches!(format, Format::Csv | Format::Table) {
        let kinds = items.iter().flat_map(|source| {
            source["kinds"].as_array().into_iter().flatten().map(|kind| (&source["name"], kind.clone()))
        });
        let with_source = |(source, mut kind): (&Value, Value)| {
            kind["source"] = source.clone();
            kind
        };
        items = kinds.map(with_source).collect();
    }
    let shown = columns(["source", "kind", "state", "version", "objectCount", "confirmedAt", "error"]);
    call.reply(reader, format, format.items(&items, &shown)?).await
}

fn describe(kind: &Kind, catalog: &Catalog) -> Value {
    let relations = kind.edges.iter().map(|(name, edge)| {
        let target = (!edge.open).then(|| catalog.kind(edge.relations[0].target).name());
        json!({"name": name, "target": target, "many": edge.many, "description": edge.description})
    });
    let resource = &kind.resource;
    json!({
        "name": kind.name(),
        "description": kind.description,
        "group": resource.group,
        "kind": resource.kind,
        "plural": super::plural_of(kind, catalog),
        "shortNames": resource.short_names,
        "namespaced": resource.namespaced,
        "listField": kind.roots[0].list,
        "fetchField": kind.roots[0].fetch,
        "columns": resource.columns.iter().map(|column| json!({"name": column.name, "type": column.type_name, "path": column.path, "priority": column.priority})).collect::<Value>(),
        "problems": kind.problem_rules().iter().map(|(name, rule)| json!({"name": name, "description": rule.description})).collect::<Value>(),
        "relations": relations.collect::<Value>(),
        "indexed": kind.slots.iter().map(|slot| json!({"path": slot.path, "type": slot.value_type.graphql_name()})).collect::<Value>(),
    })
}

pub async fn kinds(call: &Call, reader: &mut Reader) -> Result<Response> {
    let (format, catalog) = (call.accept(&[], Format::DATA)?, reader.catalog());
    let items: Vec<_> = catalog.kinds().map(|kind| describe(kind, &catalog)).collect();
    let shown = columns(["name", "plural", "shortNames", "group", "namespaced"]);
    call.reply(reader, format, format.items(&items, &shown)?).await
}

pub async fn fleet(call: &Call, reader: &mut Reader) -> Result<Response> {
    let (format, parameters) = (call.accept(takes::FLEET, Format::DATA)?, &call.parameters);
    let by_problems = match parameters.text("sort") {
        None | Some("name") => false,
        Some("problems" | "-problems") => true,
        Some(other) => return Err(ApiError::unknown("order", other, ["name", "problems"])),
    };
    let mut paging = parameters.paging(&call.gateway.limits)?;
    if format.is_lines() && parameters.text("limit").is_none() {
        paging.size = call.gateway.limits.reply_objects;
    }
    let request = FleetRequest {
        source: parameters.source(),
        moment: parameters.moment()?,
        name: parameters.text("name"),
        search: parameters.text("search"),
        has_problems: parameters.flag("hasProblems")?,
        by_problems,
        paging,
    };
    let page = request.run(reader).await?;
    let (relation, managed) = page.list(Members::TriggeredAutomations, &reader.catalog())?;
    let (triggered, violated) = (reader.related(&relation, &managed).await?, page.violated_policies(reader).await?);
    let (capacities, problems) = (page.capacities(reader).await?, page.problems(reader).await?);
    let names = |rows: Vec<Row>| {
        rows.iter().map(|row| json!({"namespace": row.namespace, "name": row.name})).collect::<Value>()
    };
    let item = |(cluster, capacity, violated, triggered, problems): (&FleetCluster, _, _, _, &Vec<_>)| {
        json!({
            "source": cluster.anchor.source,
            "namespace": cluster.namespace(),
            "name": cluster.anchor.name,
            "type": cluster.type_name(),
            "managedCluster": cluster.managed.as_ref().map(|managed| &managed.name),
            "capacity": capacity,
            "violatedPolicies": names(violated),
            "triggeredAutomations": names(triggered),
            "problemCount": problems.len(),
            "problems": problems,
        })
    };
    let items: Vec<_> = itertools::izip!(&page.clusters, capacities, violated, triggered, problems).map(item).collect();
    let token = page.clusters.last().filter(|_| page.has_next).map(|last| last.cursor.as_str());
    let capacity = ["hostCount", "vmCount", "cpuCount", "memoryBytes"]
        .map(|name| (name.into(), format!("/capacity/{name}")))
        .to_vec();
    let unknown = headed(&[("unknownCount", "/capacity/unknownCount")]);
    let shown =
        [columns(["source", "namespace", "name", "type"]), capacity, columns(["problemCount"]), unknown].concat();
    let body =
        format.envelope(&json!({"items": items, "continue": token, "totalCount": page.total}), &items, &shown)?;
    Ok(call.link_next(call.reply(reader, format, body).await?, token))
}
