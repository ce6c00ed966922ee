//! The gateway's own fields that take a read to answer. Those that are plain data are on `SimpleObject` structs,
//! beside the code that makes them.

use super::arguments::{
    AtPath, ById, Cutoff, Diff, Feed, Fleet, Gaps, GroupBy, History, List, OneCluster, Problems, Raw, RunReport, Stream,
};

fields! {
    pub enum QueryField {
        /// The object with an id.
        Node(ById): "Node",
        /// Every source, with the freshness of each kind.
        Sources: "[Source!]!",
        /// The gaps that touch a window, which is all of history unless given.
        Gaps(Gaps): "[Gap!]",
        /// The time up to which the history of any kind, or of those named, has been pruned, if it has. Events count
        /// only if they are named.
        HistoryCutoff(Cutoff): "DateTime",
        /// The changes of all kinds, or of those named, in commit order.
        Changes(Feed): "ChangeConnection",
        /// Each object that differs between two times. What changed back, or came and went, is left out.
        Diff(Diff): "ObjectDifferenceConnection",
        /// Who the caller is.
        Viewer: "Viewer!",
        /// Which kinds the caller may list and watch, in each source.
        ViewerRights: "[KindRights!]",
        /// The built-in reports, and then the saved ones.
        Reports: "[ReportInfo!]!",
        /// A named report, by default of the last 30 days. The selectors and `by` apply to its main kind.
        Report(RunReport): "Report",
        /// The problems that are open now, at `asOf`, or at some time since `since`. Newest first.
        Problems(Problems): "FleetProblemConnection",
        /// Every ClusterDeployment and Cluster API Cluster, and every ManagedCluster that has neither.
        FleetClusters(Fleet): "FleetClusterConnection",
        /// One of them. An unknown name is NOT_FOUND, and one that several have is AMBIGUOUS.
        FleetCluster(OneCluster): "FleetCluster",
        /// The objects that belong to a cluster, with their states, each after its parent.
        FleetClusterTree(OneCluster): "[FleetClusterMember!]",
    }
}

fields! {
    pub enum SubscriptionField {
        /// Each change from now, or from a cursor, once and in commit order.
        Changes(Stream): "Change!",
        /// A live query: the result now, and again whenever it differs.
        Problems(Problems): "FleetProblemConnection",
    }
}

// What every object has in its row.
fields! {
    pub enum RowField {
        /// Opaque. It is another one under `asOf` and in history, so that client caches keep those apart.
        Id: "ID!",
        /// The id that this object has, or had, in the present.
        LiveId: "ID!",
        /// The cluster or series of imports that it is from.
        Source: "String!",
        /// When this revision was recorded.
        ObservedAt: "DateTime!",
        /// When its deletion was recorded.
        DeletedAt: "DateTime",
        /// Its mirrored owners.
        Owners: "[Resource!]!",
    }
}

// What every object has in its document.
fields! {
    pub enum DocumentField {
        ApiVersion: "String!",
        Kind: "String!",
        Metadata: "ObjectMeta!",
        /// The whole object, or the value at a path.
        Raw(Raw): "JSON",
    }
}

// What each kind's type has, and the interface `Resource` does not.
fields! {
    pub enum KindField {
        /// Its changes, newest first.
        History(History): "{}ChangeConnection",
    }
}

// Only on a kind whose rules name its mappings.
fields! {
    pub enum MappedKindField {
        /// Each of `status.ownerValues`, compared with the mirrored owned object.
        Mappings: "[Mapping!]!",
    }
}

fields! {
    pub enum MappingField {
        /// The owned object, if its kind is mirrored.
        Owned: "Resource",
    }
}

fields! {
    pub enum ConnectionField {
        Nodes: "[{}!]!",
        Edges: "[{}Edge!]!",
        PageInfo: "PageInfo!",
        /// The number of all matches, not only this page's.
        TotalCount: "Int!",
    }
}

// What a connection of objects has besides.
fields! {
    pub enum ObjectConnectionField {
        /// Groups of all matches, the largest first. With no `by`, exactly one.
        Groups(GroupBy): "[Group!]!",
        /// Subscribe from here to miss nothing and see nothing twice. Of several pages, keep the first one's.
        ChangeCursor: "String!",
    }
}

fields! {
    pub enum EdgeField {
        Node: "{}!",
        Cursor: "String!",
    }
}

fields! {
    pub enum GroupField {
        /// The value of each path in `by`.
        Key: "[JSON]!",
        Count: "Int!",
        Sum(AtPath): "JSON",
        Avg(AtPath): "Float",
        Min(AtPath): "JSON",
        Max(AtPath): "JSON",
    }
}

fields! {
    pub enum PointField {
        /// What a group would have at this time.
        Sum(AtPath): "JSON",
        Avg(AtPath): "Float",
    }
}

fields! {
    pub enum ChangeField {
        /// The leaves that changed. Empty for ADDED and DELETED.
        Diff: "[FieldChange!]!",
        /// The object as the change left it, with the relations of that moment.
        Object: "{}!",
    }
}

fields! {
    pub enum DifferenceField {
        Type: "ChangeType!",
        /// At the later time, or in its last state.
        Object: "Resource!",
        /// The leaves that differ. Empty for ADDED and DELETED.
        Diff: "[FieldChange!]!",
    }
}

fields! {
    pub enum TreeMemberField {
        Object: "Resource!",
        /// Its open problems, newest first.
        Problems: "[FleetProblem!]!",
    }
}

fields! {
    pub enum ReportField {
        Rows: "[JSON!]!",
        /// The time that it covers, and how its rows are split.
        Scope: "ReportScope!",
    }
}

fields! {
    pub enum ProblemField {
        /// As it was at the problem's last moment, of those that were asked about.
        Object: "Resource",
    }
}

fields! {
    pub enum FleetClusterField {
        ClusterDeployment: "ClusterDeployment",
        Cluster: "Cluster",
        ManagedCluster: "ManagedCluster",
        /// The Agents bound to it.
        Hosts(List): "AgentConnection",
        /// Its AzureMachines.
        Vms(List): "AzureMachineConnection",
        /// The root policies that it does not comply with.
        ViolatedPolicies: "[Policy!]!",
        /// The automations that its present violations have started.
        TriggeredAutomations(List): "PolicyAutomationConnection",
        Capacity: "FleetCapacity!",
        ProblemCount: "Int!",
        Problems: "[FleetProblem!]!",
    }
}

#[derive(serde::Serialize, async_graphql::SimpleObject)]
#[serde(rename_all = "camelCase")]
pub struct PageInfo {
    pub has_next_page: bool,
    pub has_previous_page: bool,
    pub start_cursor: Option<String>,
    pub end_cursor: Option<String>,
}
