//! Derived fields and relations, as SQL for the views in the schema `reporting`.

use super::context::{Context, Visibility};
use super::fragment::{Alias, Expr};
use super::scope::{Rows, Scope, Validity};
use super::value::coalesce;
use crate::catalog::{Catalog, Hop, KindId, Operand, Origin, Relation, Route};

/// How a view gets a value.
#[derive(Clone)]
pub enum ViewValue {
    /// An expression on the table that has the row's labels and links.
    InRow { current: String, history: String },
    /// A select that reads other objects or documents. Its parameters are the object's source, namespace and name, and
    /// the time.
    LookedUp(String),
}

/// The `NAMESPACE/NAME` that a single relation leads to. None if a view cannot say it.
pub fn address(relation: &Relation, catalog: &Catalog) -> Option<ViewValue> {
    let context = context(catalog);
    if let Some(links) = own_links(relation) {
        return in_row(relation.from, |row| coalesce(links.iter().map(|link| context.first_address(row, link))));
    }
    looked_up(&context, relation.from, |row| {
        let target = context.related(relation, row);
        expr!("{address}", address = target.select(target.scope.address()))
    })
}

pub fn value(kind: KindId, operand: &Operand, catalog: &Catalog) -> Option<ViewValue> {
    let context = context(catalog);
    if reads_only_labels(&operand.origin) {
        in_row(kind, |row| context.value(row, operand))
    } else {
        looked_up(&context, kind, |row| context.value(row, operand))
    }
}

fn context(catalog: &Catalog) -> Context<'_> {
    let visibility = Visibility::default();
    Context { catalog, visibility, cutoffs: None, has_indexed_noise: false, takes_incomplete_links: true }
}

/// The links that decide a relation, if the object holds them all.
fn own_links(relation: &Relation) -> Option<Vec<&str>> {
    let Route::Forward(hops) = &relation.route else { return None };
    hops.iter().map(|hop| if let Hop::Link(link) = hop { Some(link.as_str()) } else { None }).collect()
}

fn reads_only_labels(origin: &Origin) -> bool {
    match origin {
        Origin::Stored(path) => path.keys().is_some_and(|keys| keys.starts_with(&["metadata", "labels"])),
        Origin::Absent(operand) => reads_only_labels(&operand.origin),
        Origin::First(origins) => origins.iter().all(reads_only_labels),
        Origin::Attribute(_) | Origin::Related(..) => false,
    }
}

fn in_row(kind: KindId, value: impl Fn(&Scope) -> Expr) -> Option<ViewValue> {
    let on = |table| value(&Scope { row: Alias::named(table), ..Scope::new(kind, Validity::Live) }).0.to_definition();
    Some(ViewValue::InRow { current: on("r")?, history: on("s")? })
}

fn looked_up(context: &Context, kind: KindId, value: impl Fn(&Scope) -> Expr) -> Option<ViewValue> {
    let scope = Scope::new(kind, Validity::At { time: expr!("$4"), or_deleted: None });
    let is_the_object = condition!("{row}.source = $1 AND {row}.namespace = $2 AND {row}.name = $3", row = scope.row);
    let select = Rows::of_table(scope.clone(), context.admitted(&scope).and(is_the_object)).select(value(&scope));
    sql!("{select}", select).to_definition().map(ViewValue::LookedUp)
}
