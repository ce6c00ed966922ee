//! The types and root fields that belong to no kind.

use super::filters::{common_tests, define_for_list, define_for_object, test};
use super::kinds::{
    CONDITION, Roots, change_fields, common_edge_fields, condition_fields, define_connection, define_shape, for_kind,
    resource_fields,
};
use crate::api::graphql::declare::{Builder, FieldSet};
use crate::api::graphql::fields::{
    DifferenceField, FleetClusterField, GroupField, MappingField, PageInfo, PointField, ProblemField, QueryField,
    ReportField, SubscriptionField, TreeMemberField,
};
use crate::catalog::{Catalog, METADATA};
use crate::ingest::FieldChange;
use crate::mappings::Mapping;
use crate::query::ViewerInfo;
use crate::reports::{Capacity, ClusterSummary, ReportInfo, ReportScope, StateDuration, Table, TreeMember};
use crate::store::{FleetProblem, Gap, KindRights, SourceInfo, TimelinePoint};

pub fn define(builder: &mut Builder, catalog: &Catalog) -> Roots {
    builder.derived::<Capacity>(Vec::new());
    builder.derived::<FieldChange>(Vec::new());
    builder.derived::<Gap>(Vec::new());
    builder.derived::<KindRights>(Vec::new());
    builder.derived::<PageInfo>(Vec::new());
    builder.derived::<ReportInfo>(Vec::new());
    builder.derived::<ReportScope>(Vec::new());
    builder.derived::<SourceInfo>(Vec::new());
    builder.derived::<StateDuration>(Vec::new());
    builder.derived::<ViewerInfo>(Vec::new());
    builder.derived_with::<TimelinePoint, PointField>();
    builder.derived_with::<FleetProblem, ProblemField>();
    builder.derived_with::<Mapping, MappingField>();
    builder.derived_with::<Table, ReportField>();
    builder.derived_with::<TreeMember, TreeMemberField>();

    let lists = FleetClusterField::declare(builder).into_iter().map(|field| {
        let kind = field.type_name.strip_suffix("Connection").and_then(|kind| catalog.named(kind).ok());
        if let Some(kind) = kind { for_kind(field, kind) } else { field }
    });
    let lists = Vec::from_iter(lists);
    let cluster = [builder.fields::<ClusterSummary>(), lists].concat();
    let about = "A cluster, however it was made, with what a landing page shows of it.";
    builder.object("FleetCluster", about, &["Node"], cluster);
    let difference = DifferenceField::declare(builder);
    builder.object("ObjectDifference", "An object that differs between two times.", &[], difference);
    let about = "The matches that share a key. An aggregate's path may have `[*]`, to use every value.";
    let groups = GroupField::declare(builder);
    builder.object("Group", about, &[], groups);

    let resource = [resource_fields(builder), common_edge_fields(builder, catalog)].concat();
    let change = change_fields(builder, "Resource");
    builder.interface("Node", "What `node` can fetch.", resource[..1].to_vec());
    builder.interface("Resource", "A Kubernetes object of any mirrored kind.", resource);
    builder.interface("Change", "One revision of an object.", change);
    for node in ["Change", "FleetCluster", "FleetProblem", "ObjectDifference"] {
        define_connection(builder, node, Vec::new());
    }

    if catalog.kinds().all(|kind| kind.name() != CONDITION) {
        builder.interface(CONDITION, "An item of an object's `conditions`.", condition_fields());
    }
    define_shape(builder, &METADATA);
    let mut of_mappings = ["ownerPath", "ownedPath", "reason", "message"].map(|name| test(name, "String")).to_vec();
    of_mappings.push(test("ownerValue", "JSON"));
    for (name, tests) in [("Resource", common_tests()), ("Mapping", of_mappings)] {
        define_for_object(builder, name, tests);
        define_for_list(builder, name);
    }

    // A kind that was published under a name before the gateway had a field of that name keeps it.
    let is_free = |name: &String| {
        catalog.kinds().flat_map(|kind| &kind.roots).all(|roots| roots.list != *name && roots.fetch != *name)
    };
    let mut roots = Roots { queries: QueryField::declare(builder), subscriptions: SubscriptionField::declare(builder) };
    roots.queries.retain(|field| is_free(&field.name));
    roots.subscriptions.retain(|field| is_free(&field.name));
    roots
}
