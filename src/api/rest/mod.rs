//! REST, under `/api/v1`.

mod aggregates;
mod changed;
mod changes;
mod differences;
mod export;
mod fields;
mod fleet;
mod format;
mod items;
mod listing;
mod objects;
mod openapi;
mod over_time;
mod overview;
mod parameters;
mod paths;
mod problems;
mod relations;
mod reply;
mod reports;
mod saved;
mod tree;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

pub use openapi::{openapi, public_openapi};
pub use saved::{AnyReport, Pairs, SavedReport, check_saved_reports};

use super::Gateway;
use super::caller::Caller;
use super::reply::no_route;

pub fn routes() -> Router<Arc<Gateway>> {
    let mut router = Router::new()
        .route("/sources", get(overview::sources))
        .route("/viewer", get(overview::viewer))
        .route("/viewer/rights", get(overview::rights))
        .route("/kinds", get(overview::kinds))
        .route("/fleetclusters", get(fleet::clusters))
        .route("/fleetclusters/{name}", get(fleet::one))
        .route("/fleetclusters/{name}/tree", get(tree::tree))
        .route("/fleetclusters/{name}/{second}", get(fleet::one))
        .route("/fleetclusters/{name}/{second}/tree", get(tree::tree))
        .route("/changes", get(changes::feed))
        .route("/diff", get(differences::diff))
        .route("/problems", get(problems::problems))
        .route("/reports", get(saved::list))
        .route("/reports/{name}", get(saved::run));
    for kind in ["/{plural}", "/namespaces/{namespace}/{plural}"] {
        router = router
            .route(kind, get(objects::list))
            .route(&format!("{kind}/{{name}}"), get(objects::one))
            .route(&format!("{kind}/{{name}}/{{relation}}"), get(relations::related));
    }
    // Namespaces can be mirrored too. Without routes of their own, `history` and `-` would be read as other names.
    for kind in ["/{plural}", "/namespaces/{namespace}/{plural}", "/namespaces"] {
        router = router
            .route(&format!("{kind}/{{name}}/history"), get(changes::history))
            .route(&format!("{kind}/-/fields"), get(fields::fields))
            .route(&format!("{kind}/-/groups"), get(aggregates::groups))
            .route(&format!("{kind}/-/timeline"), get(over_time::timeline))
            .route(&format!("{kind}/-/time-in-state"), get(over_time::time_in_state));
    }
    router.fallback(async |_: Caller| no_route())
}
