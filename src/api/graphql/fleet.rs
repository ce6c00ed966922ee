//! `fleetClusters`, and one cluster's tree.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::arguments;
use super::cells::{Cell, each};
use super::executor::Executor;
use super::fields::{FleetClusterField, TreeMemberField};
use super::paged::{Cells, Extent, Paged};
use super::selection::Selected;
use crate::catalog::ClusterKind;
use crate::error::Result;
use crate::reports::{Branch, FleetPage, Members};
use crate::store::Parents;

impl Paged for FleetPage {
    fn extents(&self) -> Vec<Extent> {
        vec![Extent { length: self.clusters.len(), has_previous: self.has_previous, has_next: self.has_next }]
    }

    fn cursor(&self, _: usize, index: usize) -> Option<String> {
        self.clusters.get(index).map(|cluster| cluster.cursor.clone())
    }

    fn nodes<'a>(&'a self, executor: Executor<'a>, selected: &'a Selected<'a>) -> Cells<'a> {
        executor.fleet_clusters(selected, self).boxed()
    }

    fn totals<'a>(&'a self, _: Executor<'a>) -> BoxFuture<'a, Result<Vec<i64>>> {
        async { Ok(vec![self.total as i64]) }.boxed()
    }
}

impl<'a> Executor<'a> {
    pub async fn tree(self, selected: &Selected<'a>, roots: &[Branch]) -> Result<Vec<Cell>> {
        let members = Vec::from_iter(roots.iter().flat_map(Branch::members));
        let written = Vec::from_iter(members.iter().map(|member| json!(member)));
        let mut objects = self.objects_of(selected, "FleetClusterMember", members.len());
        while let Some(field) = objects.next_field()? {
            let values = match self.request.field_among(&field)? {
                Some(TreeMemberField::Object) => {
                    self.objects(&field, &Vec::from_iter(members.iter().map(|member| member.object.clone()))).await
                }
                Some(TreeMemberField::Problems) => {
                    let problems = Vec::from_iter(members.iter().flat_map(|member| member.problems.clone()));
                    let lengths = members.iter().map(|member| member.problems.len());
                    self.fleet_problems(&field, &problems).await.map(|problems| Cell::lists(problems, lengths))
                }
                None => self.request.plain_field(&field, &written),
            };
            objects.add(&field, values)?;
        }
        Ok(vec![Cell::list(objects.finish())])
    }

    pub async fn fleet_clusters(self, selected: &Selected<'a>, page: &FleetPage) -> Result<Vec<Cell>> {
        let written = Vec::from_iter(page.clusters.iter().map(|cluster| json!(cluster.summary())));
        let mut objects = self.objects_of(selected, "FleetCluster", page.clusters.len());
        while let Some(field) = objects.next_field()? {
            objects.add(&field, self.fleet_field(&field, page, &written).await)?;
        }
        Ok(objects.finish())
    }

    async fn fleet_field(self, field: &Selected<'a>, page: &FleetPage, summaries: &[Value]) -> Result<Vec<Cell>> {
        let Some(own) = self.request.field_among(field)? else { return self.request.plain_field(field, summaries) };
        let rows = |kind| page.clusters.iter().map(|cluster| cluster.object(kind).cloned()).collect();
        match own {
            FleetClusterField::ClusterDeployment => {
                self.maybe_objects(field, rows(ClusterKind::ClusterDeployment)).await
            }
            FleetClusterField::Cluster => self.maybe_objects(field, rows(ClusterKind::Cluster)).await,
            FleetClusterField::ManagedCluster => self.maybe_objects(field, rows(ClusterKind::ManagedCluster)).await,
            FleetClusterField::Hosts(list) => self.members(field, &list, page, Members::Hosts).await,
            FleetClusterField::Vms(list) => self.members(field, &list, page, Members::Vms).await,
            FleetClusterField::TriggeredAutomations(list) => {
                self.members(field, &list, page, Members::TriggeredAutomations).await
            }
            FleetClusterField::ViolatedPolicies => {
                self.object_lists(field, &page.violated_policies(self.view).await?).await
            }
            FleetClusterField::Capacity => self.request.plain(field, page.capacities(self.view).await?),
            FleetClusterField::ProblemCount => each(page.problems(self.view).await?, Vec::len),
            FleetClusterField::Problems => {
                let problems = page.problems(self.view).await?;
                Ok(Cell::lists(self.fleet_problems(field, &problems.concat()).await?, problems.iter().map(Vec::len)))
            }
        }
    }

    async fn members(
        self,
        field: &Selected<'a>,
        list: &arguments::List,
        page: &FleetPage,
        members: Members,
    ) -> Result<Vec<Cell>> {
        let catalog = self.view.catalog();
        let (relation, parents) = page.list(members, catalog)?;
        self.connections(field, list, catalog.kind(relation.target), Parents::Under(&relation, &parents)).await
    }
}
