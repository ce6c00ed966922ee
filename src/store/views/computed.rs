//! The columns for a kind's derived fields and single relations.
//!
//! A value that takes a lookup is in a function of its own. That has the gateway's rights, so that `reporting.KIND_at`
//! needs none, and the planner can merge it into its caller's query and leave out the columns that nobody reads.

use heck::ToSnakeCase;
use itertools::Itertools;

use super::identifier;
use crate::catalog::{Catalog, Edge, Kind, Type};
use crate::store::sql::literal;
use crate::store::sql::view_columns::{self, ViewValue};

pub struct Computed {
    pub name: String,
    pub comment: String,
    pub value_type: Type,
    pub source: Source,
    /// What it shows of the source's value.
    pub part: Part,
}

#[derive(Clone)]
pub enum Source {
    InRow {
        current: String,
        history: String,
    },
    /// It takes an object's source, namespace and name, and a time.
    Function {
        name: String,
        definition: String,
    },
}

#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    /// Of `NAMESPACE/NAME`.
    Namespace,
    Name,
    /// Of an address whose target has no namespace.
    Nothing,
}

impl Part {
    pub fn of(self, value: &str) -> String {
        match self {
            Self::Whole => value.into(),
            Self::Namespace => format!("nullif(split_part({value}, '/', 1), '')"),
            Self::Name => format!("split_part({value}, '/', 2)"),
            Self::Nothing => "NULL::text".into(),
        }
    }
}

pub fn columns(kind: &Kind, catalog: &Catalog) -> Vec<Computed> {
    let derived = kind.derived.iter().filter_map(|(name, derived)| {
        let operand = kind.operand(name, catalog).ok()?;
        let source = source(kind, name, operand.value_type, view_columns::value(kind.id, &operand, catalog)?);
        let (comment, value_type) = (format!("{name}: {}", derived.description), operand.value_type);
        Some(Computed { name: name.to_snake_case(), comment, value_type, source, part: Part::Whole })
    });
    let singles = kind.edges.iter().filter(|(_, edge)| !edge.many);
    derived.chain(singles.filter_map(|(name, edge)| keys(kind, name, edge, catalog)).flatten()).collect()
}

/// The namespace and name of a single relation's target, and its kind if that may be any.
fn keys(kind: &Kind, name: &str, edge: &Edge, catalog: &Catalog) -> Option<Vec<Computed>> {
    let column = |ending: &str, source: Source, part| Computed {
        name: format!("{}_{ending}", name.to_snake_case()),
        comment: format!("The {ending} that `{name}` leads to. {}", edge.description),
        value_type: Type::String,
        source,
        part,
    };
    if !edge.open {
        let relation = &edge.relations[0];
        let address = source(kind, name, Type::String, view_columns::address(relation, catalog)?);
        let namespace = if catalog.kind(relation.target).resource.namespaced { Part::Namespace } else { Part::Nothing };
        return Some(vec![column("namespace", address.clone(), namespace), column("name", address, Part::Name)]);
    }
    let mut targets = Vec::new();
    for relation in &edge.relations {
        let ViewValue::InRow { current, history } = view_columns::address(relation, catalog)? else { return None };
        targets.push((catalog.kind(relation.target), current, history));
    }
    let first = |value: &dyn Fn(&Kind, &str) -> String| Source::InRow {
        current: format!("coalesce({})", targets.iter().map(|(kind, address, _)| value(kind, address)).join(", ")),
        history: format!("coalesce({})", targets.iter().map(|(kind, _, address)| value(kind, address)).join(", ")),
    };
    let namespaces =
        first(&|kind, address| if kind.resource.namespaced { Part::Namespace } else { Part::Nothing }.of(address));
    let kinds =
        first(&|kind, address| format!("CASE WHEN {address} IS NOT NULL THEN {} END", literal(&kind.resource.kind)));
    Some(vec![
        column("kind", kinds, Part::Whole),
        column("namespace", namespaces, Part::Whole),
        column("name", first(&|_, address| address.into()), Part::Name),
    ])
}

fn source(kind: &Kind, field: &str, value_type: Type, value: ViewValue) -> Source {
    let select = match value {
        ViewValue::InRow { current, history } => return Source::InRow { current, history },
        ViewValue::LookedUp(select) => select,
    };
    let sql_type = match value_type {
        Type::String => "text",
        Type::Boolean => "boolean",
        Type::Time | Type::Int32 | Type::Int64 | Type::Float => "numeric",
        Type::IntOrString | Type::Json | Type::Object | Type::List => "jsonb",
    };
    let name = format!("fleetgraph.{}", identifier(&format!("kind_{}_{field}", kind.id)));
    let definition = format!(
        "CREATE OR REPLACE FUNCTION {name}(text, text, text, timestamptz) RETURNS {sql_type}
         LANGUAGE sql STABLE PARALLEL RESTRICTED SECURITY DEFINER SET search_path = fleetgraph, pg_temp SET jit = off
         RETURN {select};"
    );
    Source::Function { name, definition }
}
