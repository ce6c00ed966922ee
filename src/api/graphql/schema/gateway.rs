//! The types and root fields that belong to no kind.

use async_graphql::{Name, Value};

use super::kinds::{list_arguments, shape_types};
use super::{Builder, Def, def};
use crate::catalog::{Catalog, METADATA};

/// Reads `name: Type, ...`, for arguments and fields whose names say enough.
pub fn arguments(list: &str) -> impl Iterator<Item = Def> + '_ {
    list.split(',').filter_map(|argument| argument.trim().split_once(": ")).map(|(name, type_name)| match name {
        "by" => def(name, type_name, "").or(Value::List(Vec::new())),
        "includeDeleted" => def(name, type_name, "").or(false),
        _ => def(name, type_name, ""),
    })
}

pub const PAGING: &str = "first: Int, after: String, last: Int, before: String";

pub fn resource_fields() -> [Def; 10] {
    [
        def(
            "id",
            "ID!",
            "Opaque. It is another one under `asOf` and in history, so that client caches keep those apart.",
        ),
        def("liveId", "ID!", "The id that this object has, or had, in the present."),
        def("source", "String!", "The cluster or series of imports that it is from."),
        def("apiVersion", "String!", ""),
        def("kind", "String!", ""),
        def("metadata", "ObjectMeta!", ""),
        def("raw", "JSON", "The whole object, or the value at a path.").with(arguments("path: String")),
        def("observedAt", "DateTime!", "When this revision was recorded."),
        def("deletedAt", "DateTime", "When its deletion was recorded."),
        def("owners", "[Resource!]!", "Its mirrored owners."),
    ]
}

pub fn resource_filter_fields() -> [Def; 7] {
    let fields = [
        ("source", "String"),
        ("apiVersion", "String"),
        ("kind", "String"),
        ("metadata", "ObjectMeta"),
        ("raw", "JSON"),
        ("observedAt", "DateTime"),
        ("deletedAt", "DateTime"),
    ];
    fields.map(|(name, of)| def(name, format!("{of}Filter"), ""))
}

pub fn logic(filter: &str) -> [Def; 4] {
    let list = format!("[{filter}!]");
    [def("_and", &list, ""), def("_or", &list, ""), def("_not", filter, ""), def("_exists", "Boolean", "")]
}

pub fn change_fields(object: &str) -> [Def; 6] {
    [
        def("cursor", "String!", "Resumes the feed, or a subscription, after this change."),
        def("type", "ChangeType!", ""),
        def("observedAt", "DateTime!", "When it was recorded."),
        def(
            "afterGap",
            "Boolean!",
            "Whether a list found it and no watch saw it, so that it happened at some earlier time.",
        ),
        def("diff", "[FieldChange!]!", "The leaves that changed. Empty for ADDED and DELETED."),
        def("object", format!("{object}!"), "The object as the change left it, with the relations of that moment."),
    ]
}

pub fn define(builder: &mut Builder, catalog: &Catalog) {
    values(builder);
    shape_types(builder, &METADATA);
    builder.interface("Node", "What `node` can fetch.", resource_fields().into_iter().take(1));
    builder.interface("Resource", "A Kubernetes object of any mirrored kind.", resource_fields());
    builder.input("ResourceFilter", "", resource_filter_fields().into_iter().chain(logic("ResourceFilter")));
    builder.list_filter("Resource");
    builder.queries.push(def("node", "Node", "The object with an id.").with(arguments("id: ID!")));
    lists(builder);
    sources(builder);
    history(builder);
    reports(builder);
    problems(builder, catalog);
    fleet(builder, catalog);
    let stored = arguments(
        "ownerPath: StringFilter, ownedPath: StringFilter, ownerValue: JSONFilter, reason: StringFilter, message: StringFilter",
    );
    builder.input("MappingFilter", "", stored.chain(logic("MappingFilter")));
    builder.list_filter("Mapping");
    builder.object(
        "Mapping",
        "One value that an operator's resource controls, beside what the workload really has.",
        &[],
        [
            def("ownerPath", "String", "The path in the operator's resource."),
            def("ownedPath", "String", "The path in the owned object."),
            def("owned", "Resource", "The owned object, if its kind is mirrored."),
            def("ownerValue", "JSON", "The value in the operator's resource."),
            def("ownedValue", "JSON", "The value in the mirrored owned object."),
            def("inSync", "Boolean", "Whether the two are equal; null where either is unknown."),
            def("reason", "String", "Why the controller could not map this entry."),
            def("message", "String", "The same, in words."),
        ],
    );
}

fn values(builder: &mut Builder) {
    builder.scalar("DateTime", "RFC 3339. As input also a date, epoch milliseconds, or an age such as -36h or -7d.");
    builder
        .scalar("Int64", "A whole number of up to 64 bits, as an exact JSON number. As input also a string of digits.");
    builder.scalar("IntOrString", "A number or a string, as stored.");
    builder.scalar("StringMap", "A JSON object whose values are strings.");
    builder.scalar("JSON", "Any JSON value.");
    for scalar in ["String", "Int", "Int64", "Float", "Boolean", "DateTime", "IntOrString", "StringMap", "JSON"] {
        let value = if scalar == "StringMap" { "String" } else { scalar };
        let mut fields = Vec::from_iter(match scalar {
            "StringMap" => Some(def("key", "String!", "The key whose value is tested.")),
            "JSON" => Some(def("path", "String", "The path inside the value that is tested.")),
            _ => None,
        });
        fields.extend(["eq", "ne", "lt", "lte", "gt", "gte"].map(|operator| def(operator, value, "")));
        fields.extend(["in", "notIn"].map(|operator| def(operator, format!("[{value}!]"), "")));
        fields.push(def("exists", "Boolean", ""));
        if ["String", "IntOrString", "JSON"].contains(&value) {
            fields.extend(
                ["contains", "startsWith", "endsWith"].map(|operator| def(operator, "String", "Ignores case.")),
            );
        }
        let missing = if scalar == "Boolean" {
            "A missing value equals false."
        } else {
            "A missing value passes only `ne`, `notIn` and `exists: false`."
        };
        builder.input(&format!("{scalar}Filter"), missing, fields);
    }
}

fn lists(builder: &mut Builder) {
    builder.object(
        "PageInfo",
        "",
        &[],
        arguments("hasNextPage: Boolean!, hasPreviousPage: Boolean!, startCursor: String, endCursor: String"),
    );
    builder.enumeration(
        "Direction",
        "Missing values come last in both.",
        &[("ASC", "Smallest first."), ("DESC", "Largest first.")],
    );
    builder.input(
        "Order",
        "",
        [
            def(
                "path",
                "String!",
                "As `status.inventory.cpu.count`, or through single relations as `cluster.metadata.name`.",
            ),
            def("direction", "Direction", "").or(Value::Enum(Name::new("ASC"))),
        ],
    );
    let aggregate = |name, type_name| def(name, type_name, "").with(arguments("path: String!"));
    builder.object(
        "Group",
        "The matches that share a key. An aggregate's path may have `[*]`, to use every value.",
        &[],
        [
            def("key", "[JSON]!", "The value of each path in `by`."),
            def("count", "Int!", ""),
            aggregate("sum", "JSON"),
            aggregate("avg", "Float"),
            aggregate("min", "JSON"),
            aggregate("max", "JSON"),
        ],
    );
}

fn sources(builder: &mut Builder) {
    builder.enumeration(
        "SyncState",
        "How a kind's mirror stands to its source.",
        &[
            ("SYNCING", "A full list is under way."),
            ("LIVE", "A watch is delivering changes."),
            ("STALE", "The watch or the mirror is lost; what was stored is served."),
            ("NOT_INSTALLED", "The source has no such resource."),
            ("FORBIDDEN", "The gateway may not read it."),
            ("IMPORTED", "It comes from files."),
        ],
    );
    builder.object(
        "KindStatus",
        "",
        &[],
        [
            def("kind", "String!", ""),
            def("state", "SyncState!", ""),
            def("version", "String", "The API version that is mirrored."),
            def("objectCount", "Int!", "The current objects that the caller may see."),
            def("confirmedAt", "DateTime", "When the mirror last knew that it was complete."),
            def("error", "String", "What is wrong, if anything is."),
            def("setAsideCount", "Int!", "Objects that could not be stored."),
        ],
    );
    builder.object(
        "Source",
        "A Kubernetes API server, or a series of imports.",
        &[],
        arguments("name: String!, imported: Boolean!, kinds: [KindStatus!]!"),
    );
    builder.queries.push(def("sources", "[Source!]!", "Every source, with the freshness of each kind."));
}

fn history(builder: &mut Builder) {
    builder.enumeration(
        "ChangeType",
        "",
        &[
            ("ADDED", "It was created, or has entered a subscription's filter."),
            ("MODIFIED", "It changed by more than noise."),
            ("DELETED", "It was deleted, or has left a subscription's filter."),
        ],
    );
    builder.object("FieldChange", "", &[], arguments("path: String!, before: JSON, after: JSON"));
    builder.interface("Change", "One revision of an object.", change_fields("Resource"));
    builder.connection("Change", []);
    let gap = arguments("source: String!, kind: String!, since: DateTime, until: DateTime");
    builder.object("Gap", "A time for which changes may have been missed. An end that is null is open.", &[], gap);
    let gaps = def("gaps", "[Gap!]", "The gaps that touch a window, which is all of history unless given.");
    builder.queries.push(gaps.with(arguments("kinds: [String!], source: String, since: DateTime, until: DateTime")));
    builder.queries.push(def("historyCutoff", "DateTime", "The time up to which history has been pruned, if it has."));
    let observed = def("observed", "Boolean!", "False inside a gap, where the count is only the last that was known.");
    builder.object("TimelinePoint", "", &[], arguments("at: DateTime!, key: [JSON]!, count: Int!").chain([observed]));
    builder.object(
        "StateDuration",
        "The stays in one state. The percentiles cover the completed ones.",
        &[],
        [
            def("state", "JSON", "The value at `path`."),
            def(
                "key",
                "[JSON]!",
                "The value of each path in `by`. A completed stay counts under the one that it began with.",
            ),
            def("totalSeconds", "Float!", "The observed time in the window with this state and key."),
            def("unobservedSeconds", "Float!", "The time in gaps for which they were the last that was known."),
            def(
                "completed",
                "Int!",
                "The stays that were seen to begin and to end, inside the window, by a change of the value.",
            ),
            def("p50Seconds", "Float", ""),
            def("p95Seconds", "Float", ""),
            def("maxSeconds", "Float", ""),
        ],
    );
    let scope = || arguments("kinds: [String!], source: String, namespace: String");
    let feed = scope().chain(arguments("since: DateTime, until: DateTime")).chain(arguments(PAGING));
    builder.queries.push(
        def("changes", "ChangeConnection", "The changes of all kinds, or of those named, in commit order.").with(feed),
    );
    let stream = def("changes", "Change!", "Each change from now, or from a cursor, once and in commit order.");
    builder.subscriptions.push(stream.with(scope().chain(arguments("after: String"))));
}

fn reports(builder: &mut Builder) {
    builder.object("Column", "", &[], arguments("name: String!, type: String!, description: String!"));
    builder.object(
        "ReportInfo",
        "",
        &[],
        arguments("name: String!, description: String!, kind: String!, columns: [Column!]!"),
    );
    let warnings = def("warnings", "[String!]!", "The selectors and `by` paths that found nothing.");
    let fields = arguments("name: String!, columns: [Column!]!, rows: [JSON!]!, gaps: [Gap!]!").chain([warnings]);
    builder.object("Report", "A row is an object keyed by column name.", &[], fields);
    builder.queries.push(def("reports", "[ReportInfo!]!", "The named reports."));
    let report = def(
        "report",
        "Report",
        "A named report, by default of the last 30 days. The selectors and `by` apply to its main kind.",
    );
    builder.queries.push(report.with(arguments(
        "name: String!, source: String, namespace: String, labelSelector: String, fieldSelector: String, clusterSelector: String, by: [String!]!, since: DateTime, until: DateTime",
    )));
}

fn problems(builder: &mut Builder, catalog: &Catalog) {
    builder.object(
        "FleetProblem",
        "Something that a rule finds wrong with an object.",
        &[],
        [
            def("rule", "String!", "As `host-failed`."),
            def("report", "String!", "The report that lists it, or else its rule."),
            def("source", "String!", ""),
            def("cluster", "String", "The name of the cluster that the object belongs to."),
            def("kind", "String!", ""),
            def("namespace", "String", ""),
            def("name", "String!", ""),
            def("object", "Resource", "As it was at the problem's last moment, of those that were asked about."),
            def("message", "String!", "The controller's own words, or else the rule's description."),
            def("since", "DateTime!", "When it began, by the object's own timestamp where it has one."),
            def("until", "DateTime", "When its end was recorded. Null if it lasted at the time that was asked about."),
        ],
    );
    builder.connection("FleetProblem", []);
    // A kind that was published under this name before the field existed keeps it.
    if catalog.kinds().flat_map(|kind| &kind.roots).any(|roots| roots.list == "problems" || roots.fetch == "problems") {
        return;
    }
    let field = |description| {
        let scope =
            "source: String, cluster: String, rules: [String!], asOf: DateTime, since: DateTime, until: DateTime";
        let all = arguments(scope).chain(arguments("first: Int, after: String"));
        def("problems", "FleetProblemConnection", description).with(all)
    };
    builder
        .queries
        .push(field("The problems that are open now, at `asOf`, or at some time since `since`. Newest first."));
    builder.subscriptions.push(field("A live query: the result now, and again whenever it differs."));
}

fn fleet(builder: &mut Builder, catalog: &Catalog) {
    builder.enumeration(
        "FleetClusterType",
        "What a fleet's entry stands on.",
        &[
            ("CLUSTER_DEPLOYMENT", "A ClusterDeployment."),
            ("CLUSTER_API", "A Cluster API Cluster."),
            ("MANAGED_CLUSTER", "A ManagedCluster that has neither."),
        ],
    );
    builder.enumeration(
        "FleetClusterOrder",
        "",
        &[("NAME", "By name."), ("PROBLEMS", "Most problems first, then by name.")],
    );
    builder.object(
        "FleetCapacity",
        "Totals over a cluster's hosts, and its number of VMs.",
        &[],
        arguments("hostCount: Int!, vmCount: Int!, cpuCount: Int64!, memoryBytes: Int64!, diskBytes: Int64!").chain([def(
            "unknownCount",
            "Int!",
            "The machines whose size the totals lack: VMs, and hosts with no inventory. 1 if none of its machines is mirrored.",
        )]),
    );
    let list = |name, kind: &str, description| {
        let arguments = catalog.named(kind).map(|kind| list_arguments(kind, false)).unwrap_or_default();
        def(name, format!("{kind}Connection"), description).with(arguments)
    };
    let own = arguments(
        "source: String!, namespace: String, name: String!, type: FleetClusterType!, clusterDeployment: ClusterDeployment, cluster: Cluster, managedCluster: ManagedCluster",
    );
    builder.object(
        "FleetCluster",
        "A cluster, however it was made, with what a landing page shows of it.",
        &[],
        own.chain([
            list("hosts", "Agent", "The Agents bound to it."),
            list("vms", "AzureMachine", "Its AzureMachines."),
            def("violatedPolicies", "[Policy!]!", "The root policies that it does not comply with."),
            list(
                "triggeredAutomations",
                "PolicyAutomation",
                "The automations that its present violations have started.",
            ),
            def("capacity", "FleetCapacity!", ""),
            def("problemCount", "Int!", ""),
            def("problems", "[FleetProblem!]!", ""),
        ]),
    );
    builder.connection("FleetCluster", []);
    let order = def("orderBy", "FleetClusterOrder", "").or(Value::Enum(Name::new("NAME")));
    let all = arguments("source: String, name: String, search: String, hasProblems: Boolean")
        .chain([order])
        .chain(arguments(PAGING))
        .chain(arguments("asOf: DateTime"));
    let description = "Every ClusterDeployment and Cluster API Cluster, and every ManagedCluster that has neither.";
    builder.queries.push(def("fleetClusters", "FleetClusterConnection", description).with(all));
}
