//! One entry of the fleet, by its name or its id.

use tokio::sync::OnceCell;

use super::{FleetCluster, FleetPage, clusters_named};
use crate::catalog::ClusterKind;
use crate::error::{ApiError, Code, Result, excerpt};
use crate::query::cursor::ObjectId;
use crate::query::{ClusterKey, ClusterWords, Moment, Selection, Span};
use crate::store::{Reader, View};

/// The cluster that `NAME` or `NAMESPACE/NAME` means at the view's moment, and the view of its source.
pub(super) async fn find(view: &View, text: &str) -> Result<(View, ClusterKey)> {
    match view.find_cluster(ClusterWords::parse(text)?, Span::at(view.moment())).await? {
        Some(cluster) => Ok((view.within(&cluster.source), cluster)),
        None => Err(ApiError { code: Code::NotFound, ..view.unknown_cluster(text).await? }),
    }
}

pub(super) fn not_there(view: &View, text: &str) -> ApiError {
    let name = excerpt(text);
    ApiError::not_found(match view.moment() {
        Moment::Now => format!("there is no cluster `{name}` now; for one that has been deleted, give `asOf`"),
        Moment::At(time) => format!("there was no cluster `{name}` at {time}"),
    })
}

/// A page with the one entry of a name.
pub async fn one_cluster(view: &View, text: &str) -> Result<(View, FleetPage)> {
    let (view, cluster) = find(view, text).await?;
    let mut objects = Vec::new();
    for name in cluster.names() {
        let selection = Selection::named(view.catalog().named(name.kind.name())?, Some(&name.namespace), &name.name);
        objects.extend(view.one(&selection).await?.map(|row| (name.kind, row)));
    }
    let managed = objects.iter().find(|(kind, _)| *kind == ClusterKind::ManagedCluster).map(|(_, row)| row.clone());
    let (kind, anchor) = objects.into_iter().next().ok_or_else(|| not_there(&view, text))?;
    let entry = FleetCluster { kind, anchor, managed, cursor: String::new(), owns_name: cluster.is_managed };
    Ok((view, page_of(entry)))
}

/// The same for the entry that stands on an object.
pub async fn cluster_by_id(reader: &Reader, anchor: &ObjectId) -> Result<Option<(View, FleetPage)>> {
    let Some((view, row)) = reader.by_id(anchor).await? else { return Ok(None) };
    let entry = clusters_named(&view, Some(&row.name)).await?.into_iter().find(|entry| entry.anchor.id == row.id);
    Ok(entry.map(|entry| (view, page_of(entry))))
}

fn page_of(entry: FleetCluster) -> FleetPage {
    FleetPage { clusters: vec![entry], total: 1, has_previous: false, has_next: false, problems: OnceCell::new() }
}
