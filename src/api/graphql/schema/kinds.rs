//! The types, filters and root fields of a kind.

use super::filters::{common_tests, define_for_list, define_for_object, test};
use crate::api::changes::ChangeSummary;
use crate::api::graphql::arguments;
use crate::api::graphql::declare::{Builder, Field, FieldSet, field};
use crate::api::graphql::fields::{
    ChangeField, ConnectionField, DocumentField, EdgeField, KindField, MappedKindField, ObjectConnectionField, RowField,
};
use crate::catalog::{self, Catalog, Edge, HAS_PROBLEM, Kind, OWNERS, Shape};

pub const CONDITION: &str = "Condition";

/// A type that has all of these is a condition.
pub fn condition_fields() -> Vec<Field> {
    let texts = ["type", "status", "reason", "message"].map(|name| field(name, "String", ""));
    texts.into_iter().chain([field("lastTransitionTime", "DateTime", "")]).collect()
}

/// The fields of `Query` and of `Subscription`.
pub struct Roots {
    pub queries: Vec<Field>,
    pub subscriptions: Vec<Field>,
}

/// What a root field of a kind does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KindRoot {
    List,
    Fetch,
    Timeline,
    TimeInState,
    Changes,
}

pub fn root_names(roots: &catalog::Roots) -> [(String, KindRoot); 5] {
    let catalog::Roots { list, fetch } = roots;
    [
        (list.clone(), KindRoot::List),
        (fetch.clone(), KindRoot::Fetch),
        (format!("{fetch}Timeline"), KindRoot::Timeline),
        (format!("{fetch}TimeInState"), KindRoot::TimeInState),
        (format!("{fetch}Changes"), KindRoot::Changes),
    ]
}

pub fn resource_fields(builder: &mut Builder) -> Vec<Field> {
    [RowField::declare(builder), DocumentField::declare(builder)].concat()
}

pub fn change_fields(builder: &mut Builder, object: &str) -> Vec<Field> {
    [builder.fields::<ChangeSummary>(), declare_for::<ChangeField>(builder, object)].concat()
}

fn declare_for<F: FieldSet>(builder: &mut Builder, name: &str) -> Vec<Field> {
    F::declare(builder).into_iter().map(|field| field.of(name)).collect()
}

/// `{node}Connection` and `{node}Edge`.
pub fn define_connection(builder: &mut Builder, node: &str, more: Vec<Field>) {
    let (edge, connection) = (declare_for::<EdgeField>(builder, node), declare_for::<ConnectionField>(builder, node));
    builder.object(&format!("{node}Edge"), "", &[], edge);
    builder.object(&format!("{node}Connection"), "", &[], [connection, more].concat());
}

/// Fits a field's arguments to the kind that they choose among.
pub fn for_kind(mut field: Field, kind: &Kind) -> Field {
    field.arguments.retain(|argument| kind.resource.namespaced || argument.name != "namespace");
    for argument in field.arguments.iter_mut().filter(|argument| argument.name == "where") {
        argument.type_name = format!("{}Filter", kind.name());
    }
    field
}

pub fn define(builder: &mut Builder, kind: &Kind, catalog: &Catalog, roots: &mut Roots) {
    let name = kind.name();
    let (mut fields, mut tests) = (resource_fields(builder), common_tests());
    add_members(builder, &kind.body, &mut fields, &mut tests);
    for (derived_name, derived) in &kind.derived {
        let scalar = kind.operand(derived_name, catalog).map_or("JSON", |operand| operand.value_type.graphql_name());
        fields.push(field(derived_name, scalar, &derived.description));
        tests.push(test(derived_name, scalar));
    }
    for (edge_name, edge) in &kind.edges {
        let target = catalog.kind(edge.relations[0].target);
        let target_name = if edge.open { "Resource" } else { target.name() };
        tests.push(test(edge_name, &if edge.many { format!("{target_name}List") } else { target_name.into() }));
        if edge_name != OWNERS {
            fields.push(edge_field(builder, edge_name, edge, catalog));
        }
    }
    if kind.filters_by_problem() && !(kind.builtin_problems.is_empty() && kind.configured_problems.is_empty()) {
        tests.push(field(HAS_PROBLEM, "[String!]", "It has an open problem of one of these rules."));
    }
    if kind.mappings.is_some() {
        fields.extend(MappedKindField::declare(builder));
        tests.push(test("mappings", "MappingList"));
    }
    fields.extend(declare_for::<KindField>(builder, name));
    builder.object(name, &kind.description, &["Resource", "Node"], fields);
    define_for_object(builder, name, tests);
    define_for_list(builder, name);

    let (of_connection, of_change) = (ObjectConnectionField::declare(builder), change_fields(builder, name));
    define_connection(builder, name, of_connection);
    builder.object(&format!("{name}Change"), "", &["Change"], of_change);
    define_connection(builder, &format!("{name}Change"), Vec::new());
    for (root_name, root) in kind.roots.iter().flat_map(root_names) {
        define_root(builder, kind, &root_name, root, roots);
    }
}

fn edge_field(builder: &mut Builder, name: &str, edge: &Edge, catalog: &Catalog) -> Field {
    let relation = &edge.relations[0];
    let target = catalog.kind(relation.target);
    let typed = |type_name: &str| {
        field(name, type_name, &edge.description).of(if edge.open { "Resource" } else { target.name() })
    };
    match (edge.many, edge.open) {
        (false, _) => typed("{}"),
        (true, true) => typed("[{}!]!"),
        (true, false) => {
            let mut arguments = builder.arguments::<arguments::List>();
            arguments.retain(|argument| !relation.includes_deleted || argument.name != "includeDeleted");
            for_kind(typed("{}Connection").with(arguments), target)
        }
    }
}

/// The fields of the common edges that every kind has. A kind may have had a field of such a name first.
pub fn common_edge_fields(builder: &mut Builder, catalog: &Catalog) -> Vec<Field> {
    let is_everywhere = |name: &str| catalog.kinds().all(|kind| kind.edges.get(name).is_some_and(|edge| edge.common));
    let edges = catalog.kinds().take(1).flat_map(|kind| &kind.edges).filter(|(name, _)| is_everywhere(name));
    edges.map(|(name, edge)| edge_field(builder, name, edge, catalog)).collect()
}

fn define_root(builder: &mut Builder, kind: &Kind, name: &str, root: KindRoot, roots: &mut Roots) {
    let declare =
        |type_name, about, arguments| for_kind(field(name, type_name, about).of(kind.name()).with(arguments), kind);
    match root {
        KindRoot::List => {
            let arguments = builder.arguments::<arguments::RootList>();
            roots.queries.push(declare("{}Connection", "Lists {} objects.", arguments.clone()));
            let about = "A live query: the result now, and again whenever it differs.";
            roots.subscriptions.push(declare("{}Connection", about, arguments));
        }
        KindRoot::Fetch => {
            let about = "The {} of a name. It is AMBIGUOUS if several sources have one.";
            roots.queries.push(declare("{}", about, builder.arguments::<arguments::Fetch>()));
        }
        KindRoot::Timeline => {
            let about = "Counts at each step, such as 15m, 1h, 1d or 1mo.";
            roots.queries.push(declare("[TimelinePoint!]", about, builder.arguments::<arguments::Timeline>()));
        }
        KindRoot::TimeInState => {
            let about = "How long objects kept each value at `path`.";
            roots.queries.push(declare("[StateDuration!]", about, builder.arguments::<arguments::TimeInState>()));
        }
        KindRoot::Changes => {
            let about = "Each change from now, or from a cursor, once and in commit order.";
            roots.subscriptions.push(declare("{}Change!", about, builder.arguments::<arguments::KindStream>()));
        }
    }
}

/// Adds an object's fields, as they are selected and as they are filtered.
fn add_members(builder: &mut Builder, object: &catalog::Object, fields: &mut Vec<Field>, tests: &mut Vec<Field>) {
    for member in &object.fields {
        let types = define_shape(builder, &member.shape);
        fields.push(field(&member.name, types.output, &member.description));
        tests.push(test(&member.name, &types.filtered));
    }
}

pub struct ShapeTypes {
    output: String,
    /// Its filter's name, less `Filter`.
    filtered: String,
}

pub fn define_shape(builder: &mut Builder, shape: &Shape) -> ShapeTypes {
    let both = |name: &str| ShapeTypes { output: name.into(), filtered: name.into() };
    match shape {
        Shape::Leaf(leaf) => both(leaf.graphql_name()),
        Shape::StringMap => both("StringMap"),
        Shape::Object(object) => {
            let (mut fields, mut tests) = (Vec::new(), Vec::new());
            add_members(builder, object, &mut fields, &mut tests);
            let has =
                |wanted: &Field| fields.iter().any(|own| own.name == wanted.name && own.type_name == wanted.type_name);
            let is_condition = builder.has_interface(CONDITION) && condition_fields().iter().all(has);
            builder.object(&object.name, "", if is_condition { &[CONDITION] } else { &[] }, fields);
            define_for_object(builder, &object.name, tests);
            both(&object.name)
        }
        Shape::List(item) => {
            let item = define_shape(builder, item);
            ShapeTypes { output: format!("[{}]", item.output), filtered: define_for_list(builder, &item.filtered) }
        }
        Shape::Map { entry, value } => {
            let value = define_shape(builder, value);
            builder.object(entry, "", &[], vec![field("key", "String!", ""), field("value", value.output, "")]);
            define_for_object(builder, entry, vec![test("key", "String"), test("value", &value.filtered)]);
            ShapeTypes { output: format!("[{entry}!]"), filtered: define_for_list(builder, entry) }
        }
    }
}
