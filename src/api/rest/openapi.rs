//! The OpenAPI 3.1 document, from the catalog and from the parameter lists that the routes themselves check.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use http::HeaderMap;
use serde_json::{Map, Value, json};

use super::format::Format;
use super::parameters::takes;
use crate::api::{Gateway, reply};
use crate::catalog::{Catalog, Kind, METADATA};
use crate::error::{ApiError, Result};
use crate::query::Limits;
use crate::{json, reports};

/// The parts that no catalog changes: descriptions, parameters and the gateway's own schemas.
const BASE: &str = include_str!("openapi.yaml");

pub async fn openapi(State(gateway): State<Arc<Gateway>>, headers: HeaderMap) -> Result<Response> {
    let reads = &gateway.store.reads;
    let catalog = reads.refresh().await.unwrap_or_else(|_| reads.registry()).catalog.clone();
    respond(gateway, catalog, &headers).await
}

/// For the page at `/docs`, which has no token yet. Where one is needed, it shows nothing that a cluster has added.
pub async fn public_openapi(State(gateway): State<Arc<Gateway>>, headers: HeaderMap) -> Result<Response> {
    static BUILTIN: std::sync::LazyLock<Arc<Catalog>> = std::sync::LazyLock::new(|| Catalog::builtin().into());
    match gateway.access {
        Some(_) => respond(gateway, BUILTIN.clone(), &headers).await,
        None => openapi(State(gateway), headers).await,
    }
}

async fn respond(gateway: Arc<Gateway>, catalog: Arc<Catalog>, headers: &HeaderMap) -> Result<Response> {
    let (limits, needs_token) = (gateway.limits.clone(), gateway.access.is_some());
    let built = tokio::task::spawn_blocking(move || {
        document(&catalog, &limits, needs_token).map(|document| json::to_vec(&document))
    });
    gateway
        .spool
        .keep_reply(reply::tagged(headers, "application/json", built.await.map_err(ApiError::internal)??))
        .await
}

fn schema(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

/// `{"items": [...]}` and what a page has besides.
fn listing(item: Value) -> Value {
    json!({"allOf": [schema("Page"), {"type": "object", "required": ["items"], "properties": {"items": {"type": "array", "items": item}}}]})
}

struct Paths(Map<String, Value>);

impl Paths {
    fn add(&mut self, path: &str, tag: &str, summary: &str, parameters: &[&[&str]], formats: &[Format], body: Value) {
        let in_path = path
            .split('/')
            .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
            .map(|name| format!("{name}InPath"));
        let given = parameters
            .concat()
            .into_iter()
            .filter(|name| !(*name == "namespace" && path.contains("{namespace}")))
            .map(|name| match name {
                "since" if path.contains("/-/") => "requiredSince",
                "sort" if path == "/fleetclusters" => "fleetSort",
                "watch" if path == "/problems" => "watchPage",
                "after" if path == "/problems" => "afterProblem",
                _ => name,
            })
            .map(String::from);
        let mut parameters: Vec<_> =
            in_path.chain(given).map(|name| json!({"$ref": format!("#/components/parameters/{name}")})).collect();
        let names: Vec<_> = formats.iter().map(|format| format.name()).collect();
        parameters.push(json!({"name": "format", "in": "query", "description": "Overrides the Accept header.", "schema": {"type": "string", "enum": names}}));
        let content = formats.iter().map(|format| {
            let media_type = format.media_type().split(';').next().unwrap_or_default();
            (media_type, if *format == Format::Json { json!({"schema": body}) } else { json!({}) })
        });
        let operation = json!({
            "tags": [tag],
            "summary": summary,
            "operationId": heck::AsLowerCamelCase(format!("get {}", path.replace("{name}", "one").replace("/{namespace}", ""))).to_string(),
            "parameters": parameters,
            "responses": {
                "200": {"description": "The answer. `Warning` headers name stale kinds and gaps.", "content": content.collect::<Value>()},
                "304": {"description": "It is still what the ETag in `If-None-Match` stands for."},
                "default": {"$ref": "#/components/responses/Problem"},
            },
        });
        self.0.insert(format!("/api/v1{path}"), json!({"get": operation}));
    }

    fn add_kind(&mut self, kind: &Kind, catalog: &Catalog) {
        let (name, resource) = (kind.name(), &kind.resource);
        let plural = super::plural_of(kind, catalog);
        let (list, one) = (takes::LIST, takes::ONE);
        let scoped =
            if resource.namespaced { format!("/namespaces/{{namespace}}/{plural}") } else { format!("/{plural}") };
        self.add(&format!("/{plural}"), name, &format!("List {plural}"), list, Format::DATA, listing(schema(name)));
        if resource.namespaced {
            self.add(
                &scoped,
                name,
                &format!("List the {plural} of a namespace"),
                list,
                Format::DATA,
                listing(schema(name)),
            );
        }
        self.add(&format!("{scoped}/{{name}}"), name, &format!("Get one {name}"), one, Format::DATA, schema(name));
        self.add(
            &format!("{scoped}/{{name}}/history"),
            name,
            "Every change of every life of a name, newest first",
            takes::HISTORY,
            Format::DATA,
            listing(schema("Change")),
        );
        for (relation, edge) in &kind.edges {
            let target = schema(if edge.open { "Item" } else { catalog.kind(edge.relations[0].target).name() });
            let (parameters, body) = (takes::relation(edge), if edge.many { listing(target) } else { target });
            self.add(&format!("{scoped}/{{name}}/{relation}"), name, &edge.description, parameters, Format::DATA, body);
        }
        self.add(
            &format!("/{plural}/-/groups"),
            name,
            "Count and sum up by key",
            takes::GROUPS,
            Format::DATA,
            listing(schema("Group")),
        );
        self.add(
            &format!("/{plural}/-/timeline"),
            name,
            "Counts at each step",
            takes::TIMELINE,
            Format::CHARTED,
            listing(schema("TimelinePoint")),
        );
        self.add(
            &format!("/{plural}/-/time-in-state"),
            name,
            "How long objects kept each value",
            takes::TIME_IN_STATE,
            Format::CHARTED,
            listing(schema("StateDuration")),
        );
    }
}

/// A stored value may be of any type, so a schema's types only describe and its values may also be null.
fn plain(schema: &mut Value) {
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|keyword, _| !keyword.starts_with("x-kubernetes"));
        if let Some(only @ Value::String(_)) = keywords.get_mut("type") {
            *only = json!([only.take(), "null"]);
        }
        keywords
            .get_mut("properties")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flat_map(Map::values_mut)
            .for_each(plain);
        ["items", "additionalProperties"]
            .iter()
            .for_each(|keyword| keywords.get_mut(*keyword).into_iter().for_each(plain));
    }
}

fn document(catalog: &Catalog, limits: &Limits, needs_token: bool) -> Result<Value> {
    let mut document: Value = serde_saphyr::from_str(BASE).map_err(ApiError::internal)?;
    let mut paths = Paths(Map::new());
    paths.add(
        "/sources",
        "Overview",
        "The sources, with the freshness of each kind",
        takes::SOURCES,
        Format::DATA,
        listing(schema("Source")),
    );
    paths.add(
        "/kinds",
        "Overview",
        "The mirrored kinds, with their columns and relations",
        &[],
        Format::DATA,
        listing(json!({"type": "object"})),
    );
    paths.add(
        "/fleetclusters",
        "Overview",
        "Every cluster, with its capacity and problems",
        takes::FLEET,
        Format::DATA,
        listing(schema("FleetCluster")),
    );
    paths.add(
        "/problems",
        "Overview",
        "What is wrong now, at a time or in a window, newest first",
        takes::PROBLEMS,
        Format::DATA,
        listing(schema("FleetProblem")),
    );
    paths.add(
        "/changes",
        "Overview",
        "Changes in commit order, as pages or as a stream",
        takes::CHANGES,
        Format::DATA,
        listing(schema("Change")),
    );
    paths.add(
        "/reports",
        "Reports",
        "The named reports, with their columns",
        &[],
        Format::DATA,
        listing(json!({"type": "object"})),
    );
    for report in reports::ALL {
        let formats = if report.chart.is_some() { Format::CHARTED } else { Format::DATA };
        paths.add(
            &format!("/reports/{}", report.name),
            "Reports",
            report.description,
            takes::report(report),
            formats,
            schema("Report"),
        );
    }
    let mut shapes = vec![("ObjectMeta", METADATA.to_openapi())];
    for kind in catalog.kinds() {
        paths.add_kind(kind, catalog);
        shapes.push((kind.name(), kind.body.to_openapi()));
        document["tags"]
            .as_array_mut()
            .into_iter()
            .for_each(|tags| tags.push(json!({"name": kind.name(), "description": kind.description})));
    }
    for (name, mut shape) in shapes {
        plain(&mut shape);
        document["components"]["schemas"][name] =
            if name == "ObjectMeta" { shape } else { json!({"allOf": [schema("Item"), shape]}) };
    }
    for name in ["first", "last"] {
        document["components"]["parameters"][name]["schema"]["maximum"] = limits.page_size.into();
    }
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    document["security"] = if needs_token { json!([{"token": []}]) } else { json!([]) };
    document["paths"] = paths.0.into();
    Ok(document)
}
