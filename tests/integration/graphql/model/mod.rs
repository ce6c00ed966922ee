//! A second, plain implementation of the query language, to hold the SQL against.
//!
//! It works on JSON in which each relation's targets are written out as if they were fields.

mod evaluate;
mod generate;

use serde_json::{Value, json};

pub use evaluate::{compare, matches};
pub use generate::{filter, fleet, order};

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Text,
    Integer,
    Boolean,
    Time,
    Json,
}

#[derive(Clone)]
pub enum Shape {
    Leaf(Scalar),
    Object(Vec<(&'static str, Shape)>),
    List(Box<Shape>),
    /// A map that GraphQL shows as a list of `{key, value}`.
    Keyed(Box<Shape>),
    StringMap,
    Raw,
    Single(Box<Shape>),
    Connection(Box<Shape>),
}

const TEXT: Shape = Shape::Leaf(Scalar::Text);
const INTEGER: Shape = Shape::Leaf(Scalar::Integer);
const BOOLEAN: Shape = Shape::Leaf(Scalar::Boolean);
const TIME: Shape = Shape::Leaf(Scalar::Time);

fn object<const N: usize>(fields: [(&'static str, Shape); N]) -> Shape {
    Shape::Object(fields.into())
}

fn list(item: Shape) -> Shape {
    Shape::List(item.into())
}

fn entry(value: &Shape) -> Shape {
    object([("key", TEXT), ("value", value.clone())])
}

fn resource(spec: Shape, status: Shape, relation: Option<(&'static str, Shape)>) -> Shape {
    let metadata = object([("name", TEXT), ("namespace", TEXT), ("labels", Shape::StringMap)]);
    let own = [("source", TEXT), ("raw", Shape::Raw), ("metadata", metadata), ("spec", spec), ("status", status)];
    Shape::Object(own.into_iter().chain(relation).collect())
}

/// Fields that are sorted, indexed and neither, and relations to this depth.
pub fn agent(depth: u8) -> Shape {
    let spec = object([
        ("approved", BOOLEAN),
        ("hostname", TEXT),
        ("machineConfigPool", TEXT),
        ("nodeLabels", Shape::StringMap),
    ]);
    let inventory = object([
        ("hostname", TEXT),
        ("cpu", object([("count", INTEGER), ("clockMegahertz", INTEGER), ("flags", list(TEXT))])),
        ("systemVendor", object([("virtual", BOOLEAN)])),
        ("disks", list(object([("name", TEXT), ("sizeBytes", INTEGER), ("bootable", BOOLEAN)]))),
    ]);
    let status = object([
        ("conditions", list(object([("type", TEXT), ("status", TEXT), ("lastTransitionTime", TIME)]))),
        (
            "progress",
            object([("installationPercentage", INTEGER), ("stageStartTime", TIME), ("stageUpdateTime", TIME)]),
        ),
        ("validationsInfo", Shape::Keyed(list(object([("status", TEXT)])).into())),
        ("inventory", inventory),
    ]);
    resource(spec, status, depth.checked_sub(1).map(|depth| ("cluster", Shape::Single(deployment(depth).into()))))
}

pub fn deployment(depth: u8) -> Shape {
    let agents = depth.checked_sub(1).map(|depth| ("agents", Shape::Connection(agent(depth).into())));
    resource(object([("baseDomain", TEXT), ("installed", BOOLEAN)]), object([("installedTimestamp", TIME)]), agents)
}

/// An object with its relation written out, to this depth.
pub fn joined(object: &Value, fleet: &[Value], depth: u8) -> Value {
    let is_bound = |agent: &Value, cluster: &Value| {
        let reference = &agent["spec"]["clusterDeploymentName"];
        cluster["kind"] == "ClusterDeployment"
            && agent["source"] == cluster["source"]
            && ["namespace", "name"].iter().all(|key| reference[key] == cluster["metadata"][key])
    };
    let (mut whole, follow) = (object.clone(), |other| joined(other, fleet, depth - 1));
    if depth > 0 && object["kind"] == "Agent" {
        whole["cluster"] = json!(fleet.iter().find(|cluster| is_bound(object, cluster)).map(follow));
    } else if depth > 0 {
        whole["agents"] = fleet.iter().filter(|agent| is_bound(agent, object)).map(follow).collect();
    }
    whole
}
