//! The types, filters and root fields of a kind.

use super::gateway::{PAGING, arguments, change_fields, logic, resource_fields, resource_filter_fields};
use super::{Builder, Def, Root, def};
use crate::catalog::{Catalog, HAS_PROBLEM, Kind, Object, Roots, Shape};

pub fn root_names(roots: &Roots) -> [(String, Root); 5] {
    let Roots { list, fetch } = roots;
    [
        (list.clone(), Root::List),
        (fetch.clone(), Root::Fetch),
        (format!("{fetch}Timeline"), Root::Timeline),
        (format!("{fetch}TimeInState"), Root::TimeInState),
        (format!("{fetch}Changes"), Root::Changes),
    ]
}

fn criteria(kind: &Kind, at_root: bool) -> Vec<Def> {
    let all = format!(
        "source: String, namespace: String, labelSelector: String, fieldSelector: String, where: {}Filter",
        kind.name()
    );
    let applies = |argument: &Def| {
        (at_root || argument.name != "source") && (kind.resource.namespaced || argument.name != "namespace")
    };
    arguments(&all).filter(applies).collect()
}

/// A nested list has the source and time of its parent.
pub fn list_arguments(kind: &Kind, at_root: bool) -> Vec<Def> {
    let time = if at_root { "asOf: DateTime," } else { "" };
    let rest = format!("search: String, orderBy: [Order!], {PAGING}, {time} includeDeleted: Boolean");
    criteria(kind, at_root).into_iter().chain(arguments(&rest)).collect()
}

pub fn define(builder: &mut Builder, kind: &Kind, catalog: &Catalog) {
    let name = kind.name();
    let (mut fields, mut filters) = (resource_fields().to_vec(), resource_filter_fields().to_vec());
    let (own_fields, own_filters) = members(builder, &kind.body);
    fields.splice(6..6, own_fields);
    filters.extend(own_filters);
    for (field, derived) in &kind.derived {
        let scalar = kind.operand(field, catalog).map_or("JSON", |operand| operand.value_type.graphql_name());
        fields.push(def(field, scalar, &derived.description));
        filters.push(def(field, format!("{scalar}Filter"), ""));
    }
    for (field, edge) in &kind.edges {
        let target = catalog.kind(edge.relations[0].target);
        let target_name = if edge.open { "Resource" } else { target.name() };
        filters.push(def(field, format!("{target_name}{}Filter", if edge.many { "List" } else { "" }), ""));
        match (edge.many, edge.open) {
            _ if field == "owners" => {}
            (false, _) => fields.push(def(field, target_name, &edge.description)),
            (true, true) => fields.push(def(field, "[Resource!]!", &edge.description)),
            (true, false) => fields.push(
                def(field, format!("{target_name}Connection"), &edge.description).with(list_arguments(target, false)),
            ),
        }
    }
    if kind.filters_by_problem() && !(kind.builtin_problems.is_empty() && kind.configured_problems.is_empty()) {
        filters.push(def(HAS_PROBLEM, "[String!]", "It has an open problem of one of these rules."));
    }
    if kind.mappings.is_some() {
        filters.push(def("mappings", "MappingListFilter", ""));
        fields.push(def(
            "mappings",
            "[Mapping!]!",
            "Each of `status.ownerValues`, compared with the mirrored owned object.",
        ));
    }
    let history = def("history", format!("{name}ChangeConnection"), "Its changes, newest first.");
    fields.push(history.with(arguments("since: DateTime, until: DateTime").chain(arguments(PAGING))));
    builder.object(name, &kind.description, &["Resource", "Node"], fields);
    builder.input(&format!("{name}Filter"), "", filters.into_iter().chain(logic(&format!("{name}Filter"))));
    builder.list_filter(name);
    builder.connection(
        name,
        [
            def("groups", "[Group!]!", "Groups of all matches, the largest first. With no `by`, exactly one.")
                .with(arguments("by: [String!]!")),
            def(
                "changeCursor",
                "String!",
                "Subscribe from here to miss nothing and see nothing twice. Of several pages, keep the first one's.",
            ),
        ],
    );
    builder.object(&format!("{name}Change"), "", &[], change_fields(name));
    builder.connection(&format!("{name}Change"), []);
    kind.roots.iter().flat_map(root_names).for_each(|(field, root)| root_field(builder, kind, field, root));
}

fn root_field(builder: &mut Builder, kind: &Kind, field: String, root: Root) {
    let name = kind.name();
    let with = |rest: &'static str| criteria(kind, true).into_iter().chain(arguments(rest));
    match root {
        Root::List => {
            let list = |description: String| {
                def(&field, format!("{name}Connection"), description).with(list_arguments(kind, true))
            };
            builder.queries.push(list(format!("Lists {name} objects.")));
            builder.subscriptions.push(list("A live query: the result now, and again whenever it differs.".into()));
        }
        Root::Fetch => {
            let all = arguments("source: String, namespace: String!, name: String!, asOf: DateTime");
            let all = all.filter(|argument| kind.resource.namespaced || argument.name != "namespace");
            builder.queries.push(
                def(field, name, format!("The {name} of a name. It is AMBIGUOUS if several sources have one."))
                    .with(all),
            );
        }
        Root::Timeline => {
            let timeline = def(field, "[TimelinePoint!]", "Counts at each step, such as 15m, 1h, 1d or 1mo.");
            builder
                .queries
                .push(timeline.with(with("by: [String!]!, since: DateTime!, until: DateTime, step: String!")));
        }
        Root::TimeInState => {
            let durations = def(field, "[StateDuration!]", "How long objects kept each value at `path`.");
            builder
                .queries
                .push(durations.with(with("path: String!, by: [String!]!, since: DateTime!, until: DateTime")));
        }
        Root::Changes => {
            let changes = def(
                field,
                format!("{name}Change!"),
                "Each change from now, or from a cursor, once and in commit order.",
            );
            builder.subscriptions.push(changes.with(with("after: String")));
        }
    }
}

/// An object's fields, as they are selected and as they are filtered.
fn members(builder: &mut Builder, object: &Object) -> (Vec<Def>, Vec<Def>) {
    let each = object.fields.iter().map(|field| {
        let (output, filtered) = shape_types(builder, &field.shape);
        (def(&field.name, output, &field.description), def(&field.name, format!("{filtered}Filter"), ""))
    });
    each.unzip()
}

/// Defines a shape's types. Returns its output type, and its filter's name less `Filter`.
pub fn shape_types(builder: &mut Builder, shape: &Shape) -> (String, String) {
    let object = |name: &str, (fields, filters): (Vec<Def>, Vec<Def>), builder: &mut Builder| {
        builder.object(name, "", &[], fields);
        builder.input(&format!("{name}Filter"), "", filters.into_iter().chain(logic(&format!("{name}Filter"))));
    };
    match shape {
        Shape::Leaf(leaf) => (leaf.graphql_name().into(), leaf.graphql_name().into()),
        Shape::StringMap => ("StringMap".into(), "StringMap".into()),
        Shape::Object(fields) => {
            object(&fields.name, members(builder, fields), builder);
            (fields.name.clone(), fields.name.clone())
        }
        Shape::List(item) => {
            let (output, filtered) = shape_types(builder, item);
            (format!("[{output}]"), builder.list_filter(&filtered))
        }
        Shape::Map { entry, value } => {
            let (output, filtered) = shape_types(builder, value);
            let filters = vec![def("key", "StringFilter", ""), def("value", format!("{filtered}Filter"), "")];
            object(entry, (vec![def("key", "String!", ""), def("value", output, "")], filters), builder);
            (format!("[{entry}!]"), builder.list_filter(entry))
        }
    }
}

impl Builder {
    /// Defines `{item}ListFilter`, and returns its name less `Filter`.
    pub(super) fn list_filter(&mut self, item: &str) -> String {
        self.input(
            &format!("{item}ListFilter"),
            "",
            ["some", "every", "none"].map(|quantifier| def(quantifier, format!("{item}Filter"), "")),
        );
        format!("{item}List")
    }
}
