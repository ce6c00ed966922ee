//! `fleetClusters`.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::arguments::Arguments;
use super::cells::{Cell, each};
use super::connections::Paged;
use super::execute::Executor;
use super::selection::Selected;
use crate::catalog::ClusterKind;
use crate::error::Result;
use crate::reports::{FleetCluster, FleetPage, FleetRequest, Members};
use crate::store::Parents;

impl<'a> Paged<'a> for FleetPage {
    fn extents(&self) -> Vec<(usize, bool, bool)> {
        vec![(self.clusters.len(), self.has_previous, self.has_next)]
    }

    fn cursor(&self, _: usize, index: usize) -> Option<String> {
        self.clusters.get(index).map(|cluster| cluster.cursor.clone())
    }

    fn nodes<'b>(
        &'b self,
        executor: &'b mut Executor<'a>,
        selected: &'b Selected<'a>,
    ) -> BoxFuture<'b, Result<Vec<Cell>>> {
        executor.fleet_clusters(selected, self).boxed()
    }
}

impl<'a> Executor<'a> {
    pub async fn fleet(&mut self, selected: &Selected<'a>, arguments: &Arguments) -> Result<Vec<Cell>> {
        let request = FleetRequest {
            source: arguments.source(),
            moment: arguments.moment()?,
            name: arguments.text("name"),
            search: arguments.text("search"),
            has_problems: arguments.flag("hasProblems"),
            by_problems: arguments.text("orderBy") == Some("PROBLEMS"),
            paging: arguments.paging(&self.gateway.limits)?,
        };
        let page = request.run(self.reader).await?;
        let mut objects = self.objects_of(1);
        for field in self.request.fields(selected, selected.type_name()) {
            let values = if field.name() == "totalCount" {
                objects.same(&page.total)
            } else {
                self.paged_field(selected, &field, &page).await
            };
            objects.add(&field, values)?;
        }
        Ok(objects.finish())
    }

    async fn fleet_clusters(&mut self, selected: &Selected<'a>, page: &FleetPage) -> Result<Vec<Cell>> {
        let clusters = &page.clusters;
        let rows = |kind| clusters.iter().map(|cluster| Vec::from_iter(cluster.object(kind).cloned())).collect();
        let mut objects = self.objects_of(clusters.len());
        for field in self.request.fields(selected, "FleetCluster") {
            let values = match field.name() {
                "source" => each(clusters, |cluster| &cluster.anchor.source),
                "namespace" => each(clusters, FleetCluster::namespace),
                "name" => each(clusters, |cluster| &cluster.anchor.name),
                "type" => each(clusters, FleetCluster::type_name),
                "clusterDeployment" => self.maybe_objects(&field, rows(ClusterKind::ClusterDeployment)).await,
                "cluster" => self.maybe_objects(&field, rows(ClusterKind::Cluster)).await,
                "managedCluster" => self.maybe_objects(&field, rows(ClusterKind::ManagedCluster)).await,
                "hosts" => self.fleet_list(&field, page, Members::Hosts).await,
                "vms" => self.fleet_list(&field, page, Members::Vms).await,
                "triggeredAutomations" => self.fleet_list(&field, page, Members::TriggeredAutomations).await,
                "violatedPolicies" => {
                    let violated = page.violated_policies(self.reader).await?;
                    self.object_lists(&field, &violated).await
                }
                "capacity" => self.request.plain(&field, page.capacities(self.reader).await?),
                "problemCount" => each(page.problems(self.reader).await?, Vec::len),
                "problems" => {
                    let problems = page.problems(self.reader).await?;
                    Ok(Cell::lists(
                        self.fleet_problems(&field, &problems.concat()).await?,
                        problems.iter().map(Vec::len),
                    ))
                }
                _ => objects.same("FleetCluster"),
            };
            objects.add(&field, values)?;
        }
        Ok(objects.finish())
    }

    async fn fleet_list(&mut self, field: &Selected<'a>, page: &FleetPage, members: Members) -> Result<Vec<Cell>> {
        let (relation, parents) = page.list(members, self.catalog)?;
        let arguments = self.request.arguments(field)?;
        self.connections(field, &arguments, self.catalog.kind(relation.target), Parents::Under(&relation, &parents))
            .await
    }
}
