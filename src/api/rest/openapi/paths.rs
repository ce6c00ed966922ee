//! The operations, with each kind's and each report's routes written out.

use std::sync::Arc;

use heck::ToLowerCamelCase;
use serde_json::{Map, Value, json};

use super::schemas::{derived, listing, named};
use crate::api::query_string::{Declared, Parameters};
use crate::api::rest::aggregates::GroupsQuery;
use crate::api::rest::changes::{FeedQuery, HistoryQuery};
use crate::api::rest::differences::DiffQuery;
use crate::api::rest::fields::FieldsQuery;
use crate::api::rest::fleet::FleetQuery;
use crate::api::rest::format::Format;
use crate::api::rest::objects::{ListQuery, ObjectQuery, StateQuery};
use crate::api::rest::over_time::{TimeInStateQuery, TimelineQuery};
use crate::api::rest::overview::{KindItem, KindsQuery, SourcesQuery, ViewerQuery};
use crate::api::rest::parameters::SourceAndTime;
use crate::api::rest::paths::plural_of;
use crate::api::rest::problems::ProblemsQuery;
use crate::api::rest::reports::{ReportQuery, formats};
use crate::api::rest::saved::{ReportsQuery, SavedReport};
use crate::catalog::{Catalog, Edge, Kind};
use crate::query::ViewerInfo;
use crate::reports::{self, ReportInfo};
use crate::store::KindRights;

#[derive(Default)]
pub struct Paths {
    pub operations: Map<String, Value>,
    /// What the operations refer to.
    pub parameters: Map<String, Value>,
}

struct Operation {
    summary: String,
    parameters: Arc<Declared>,
    /// Those of them that this operation does not take.
    without: Vec<&'static str>,
    /// Whether none of them is needed, as they have been saved.
    has_defaults: bool,
    formats: &'static [Format],
    body: Value,
}

fn get<Query: Parameters>(summary: impl Into<String>, body: Value) -> Operation {
    Operation {
        summary: summary.into(),
        parameters: Query::declared(),
        without: Vec::new(),
        has_defaults: false,
        formats: Format::DATA,
        body,
    }
}

impl Operation {
    fn charted(self) -> Self {
        Self { formats: Format::CHARTED, ..self }
    }
}

impl Paths {
    pub fn of(catalog: &Catalog, saved_reports: &[SavedReport]) -> Self {
        let mut paths = Self::default();
        let list_of = |name| listing(named(name));
        for (path, operation) in [
            ("/viewer", get::<ViewerQuery>("Who the caller is", derived::<ViewerInfo>())),
            (
                "/viewer/rights",
                get::<ViewerQuery>("Which kinds the caller may list and watch", listing(derived::<KindRights>())),
            ),
            ("/sources", get::<SourcesQuery>("The sources, with the freshness of each kind", list_of("Source"))),
            (
                "/kinds",
                get::<KindsQuery>(
                    "The mirrored kinds, with their columns and relations",
                    listing(derived::<KindItem>()),
                ),
            ),
            (
                "/fleetclusters",
                get::<FleetQuery>("Every cluster, with its capacity and problems", list_of("FleetCluster")),
            ),
            (
                "/problems",
                get::<ProblemsQuery>(
                    "What is wrong now, at a time or in a window, newest first",
                    list_of("FleetProblem"),
                ),
            ),
            ("/changes", get::<FeedQuery>("Changes in commit order, as pages or as a stream", list_of("Change"))),
            ("/diff", get::<DiffQuery>("Each object that differs between two times", list_of("ObjectDifference"))),
            (
                "/fleetclusters/{name}",
                get::<SourceAndTime>("One cluster, by `NAME` or `NAMESPACE/NAME`", named("FleetCluster")),
            ),
            (
                "/fleetclusters/{name}/tree",
                get::<SourceAndTime>(
                    "The objects that belong to a cluster, with their states",
                    list_of("FleetClusterMember"),
                ),
            ),
        ] {
            paths.add(path, "Overview", operation);
        }
        let report_list =
            get::<ReportsQuery>("The named reports, with their columns", listing(derived::<ReportInfo>()));
        paths.add("/reports", "Reports", report_list);
        for report in reports::ALL {
            let optional = [("clusterSelector", report.has_cluster_rows()), ("step", report.has_periods())];
            let operation = Operation {
                without: optional.into_iter().filter(|(_, is_taken)| !is_taken).map(|(name, _)| name).collect(),
                formats: formats(report),
                ..get::<ReportQuery>(report.description, named("Report"))
            };
            paths.add(&format!("/reports/{}", report.name), "Reports", operation);
        }
        for (report, route) in saved_reports.iter().filter_map(|report| Some((report, report.route().ok()?))) {
            let operation = Operation {
                parameters: route.parameters(),
                has_defaults: true,
                formats: route.formats(),
                ..get::<ReportQuery>(&report.description, named("Report"))
            };
            paths.add(&format!("/reports/{}", report.name), "Reports", operation);
        }
        for kind in catalog.kinds() {
            paths.add_kind(kind, catalog);
        }
        paths
    }

    fn add_kind(&mut self, kind: &Kind, catalog: &Catalog) {
        let (name, plural) = (kind.name(), plural_of(kind, catalog));
        let list_of = |name| listing(named(name));
        let mut add = |path: String, operation| self.add(&path, name, operation);
        add(format!("/{plural}"), get::<ListQuery>(format!("List {plural}"), list_of(name)));
        let mut home = format!("/{plural}");
        if kind.resource.namespaced {
            home = format!("/namespaces/{{namespace}}/{plural}");
            let list = get::<ListQuery>(format!("List the {plural} of a namespace"), list_of(name));
            add(home.clone(), list);
        }
        add(format!("{home}/{{name}}"), get::<ObjectQuery>(format!("Get one {name}"), named(name)));
        let history = get::<HistoryQuery>("Every change of every life of a name, newest first", list_of("Change"));
        add(format!("{home}/{{name}}/history"), history);
        for (relation, edge) in &kind.edges {
            let target = if edge.open { "Item" } else { catalog.kind(edge.relations[0].target).name() };
            let operation = match edge {
                Edge { many: false, .. } => get::<ObjectQuery>(&edge.description, named(target)),
                Edge { open: false, .. } => get::<ListQuery>(&edge.description, list_of(target)),
                Edge { open: true, .. } => get::<StateQuery>(&edge.description, list_of(target)),
            };
            add(format!("{home}/{{name}}/{relation}"), operation);
        }
        for (path, operation) in [
            ("fields", get::<FieldsQuery>("The paths that it has, with their types", list_of("PathInfo"))),
            ("groups", get::<GroupsQuery>("Count and sum up by key", list_of("Group"))),
            ("timeline", get::<TimelineQuery>("Counts at each step", list_of("TimelinePoint")).charted()),
            (
                "time-in-state",
                get::<TimeInStateQuery>("How long objects kept each value", list_of("StateDuration")).charted(),
            ),
        ] {
            add(format!("/{plural}/-/{path}"), operation);
        }
    }

    fn add(&mut self, path: &str, tag: &str, operation: Operation) {
        let mut content = Map::new();
        for &format in operation.formats {
            let media_type = format.media_type().split(';').next().unwrap_or_default();
            content.insert(
                media_type.into(),
                if format == Format::Json { json!({"schema": operation.body}) } else { json!({}) },
            );
        }
        let get = json!({
            "tags": [tag],
            "summary": operation.summary,
            "operationId": format!("get {}", path.replace("{name}", "one").replace("/{namespace}", "")).to_lower_camel_case(),
            "parameters": self.parameters_of(path, &operation),
            "responses": {
                "200": {"description": "The answer. `Warning` headers name stale kinds and gaps.", "content": content},
                "304": {"description": "It is still what the ETag in `If-None-Match` stands for."},
                "default": {"$ref": "#/components/responses/Problem"},
            },
        });
        self.operations.insert(format!("/api/v1{path}"), json!({"get": get}));
    }

    fn parameters_of(&mut self, path: &str, operation: &Operation) -> Vec<Value> {
        let in_path =
            Vec::from_iter(path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}')));
        let mut all = Vec::new();
        for name in &in_path {
            let parameter =
                json!({"name": name, "in": "path", "required": true, "schema": {"type": "string", "minLength": 1}});
            all.push(self.refer(&format!("{name}InPath"), parameter));
        }
        for (name, declared) in operation.parameters.iter() {
            if in_path.contains(&name.as_str()) || operation.without.contains(&name.as_str()) {
                continue;
            }
            let mut schema = declared.schema.clone();
            let mut take = |keyword| schema.as_object_mut().and_then(|keywords| keywords.shift_remove(keyword));
            let (title, description, examples) = (take("title"), take("description"), take("examples"));
            let is_required = declared.is_required && !operation.has_defaults;
            let mut parameter = json!({"name": name, "in": "query", "required": is_required, "schema": schema});
            parameter["description"] = description.unwrap_or_else(|| "".into());
            if let Some(examples) = examples {
                parameter["example"] = examples[0].clone();
            }
            all.push(self.refer(title.as_ref().and_then(Value::as_str).unwrap_or(name), parameter));
        }
        let formats = Vec::from_iter(operation.formats.iter().map(|format| format.name()));
        let schema = json!({"type": "string", "enum": formats});
        all.push(
            json!({"name": "format", "in": "query", "description": "Overrides the Accept header.", "schema": schema}),
        );
        all
    }

    /// A reference to a parameter, which is filed under its `title` or else its name. If another is already there, it
    /// is the parameter itself.
    fn refer(&mut self, key: &str, parameter: Value) -> Value {
        if *self.parameters.entry(key).or_insert_with(|| parameter.clone()) == parameter {
            json!({"$ref": format!("#/components/parameters/{key}")})
        } else {
            parameter
        }
    }
}
