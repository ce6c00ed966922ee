//! A kind's two views, and the function that gives the first of them at a time.

use itertools::Itertools;

use super::computed::{self, Computed, Source};
use super::{Existing, ViewColumn, create, identifier};
use crate::catalog::{Catalog, Kind, Origin, Type};
use crate::query::ChangeType;
use crate::store::sql::literal;
use crate::store::sql::slots::SlotColumns;

/// Later than every revision, and earlier than the end of a current one.
const PRESENT: &str = "timestamptz '9999-12-31 UTC'";

/// True, or else an error: a time before the cut-off would give a partial answer.
pub const IS_RETAINED: &str = "
    CREATE OR REPLACE FUNCTION fleetgraph.is_retained(of_kind integer, instant timestamptz) RETURNS boolean
    LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = fleetgraph, pg_temp AS $$
    DECLARE
        earliest timestamptz := greatest((SELECT head.cutoff FROM head), (SELECT before FROM cutoff WHERE kind = of_kind));
    BEGIN
        IF instant < earliest THEN
            RAISE EXCEPTION 'the history before % has been pruned', earliest;
        END IF;
        RETURN true;
    END $$;";

#[derive(Clone, Copy, PartialEq)]
enum Revisions {
    Current,
    All,
}

pub fn definitions(kind: &Kind, catalog: &Catalog, existing: &Existing) -> String {
    let name = view_name(catalog, kind);
    let (history_name, mut computed) = (format!("{name}_history"), computed::columns(kind, catalog));
    let [mut current, mut history] = [Revisions::Current, Revisions::All].map(|it| stored_columns(kind, catalog, it));
    for column in &mut computed {
        column.name = unique(column.name.clone(), 56, |name| current.iter().chain(&history).any(|it| it.name == name));
        current.push(computed_column(column, Revisions::Current));
        history.push(computed_column(column, Revisions::All));
    }
    let (current, history) = (in_order(current, existing.get(&name)), in_order(history, existing.get(&history_name)));

    let functions = computed.iter().filter_map(|column| match &column.source {
        Source::Function { definition, .. } => Some(definition.clone()),
        Source::InRow { .. } => None,
    });
    let revisions = format!(
        "fleetgraph.revision r LEFT JOIN fleetgraph.shared_values s ON s.id = r.shared WHERE r.kind = {} AND r.change <> {}",
        kind.id,
        ChangeType::Deleted as i16
    );
    let comment = format!("Each current {}. {}", kind.name(), kind.description);
    let views = [
        create(&name, &comment, &current, &format!("fleetgraph.live r WHERE r.kind = {}", kind.id)),
        create(&history_name, &format!("Every stored revision of each {}.", kind.name()), &history, &revisions),
        at_a_time(kind, &name, &current, &computed),
    ];
    functions.dedup().chain(views).join("\n")
}

/// The function `NAME_at`. It reads only the history view, and so has that view's grants.
fn at_a_time(kind: &Kind, name: &str, columns: &[ViewColumn], computed: &[Computed]) -> String {
    let value = |column: &ViewColumn| match computed.iter().find(|it| it.name == column.name) {
        Some(Computed { source: Source::Function { name, .. }, part, value_type, .. }) => {
            typed(&part.of(&format!("{name}(h.source, coalesce(h.namespace, ''), h.name, $1)")), *value_type)
        }
        _ if column.name == "observed_at" => "h.valid_from".into(),
        _ => format!("h.{}", identifier(&column.name)),
    };
    let [view, history, function] = ["", "_history", "_at"].map(|ending| identifier(&format!("{name}{ending}")));
    format!(
        "CREATE OR REPLACE FUNCTION reporting.{function}(timestamptz) RETURNS SETOF reporting.{view}
         LANGUAGE sql STABLE PARALLEL RESTRICTED BEGIN ATOMIC
             SELECT {values} FROM reporting.{history} h
             WHERE h.valid_from <= $1 AND $1 < h.valid_to AND fleetgraph.is_retained({id}, $1);
         END;
         COMMENT ON FUNCTION reporting.{function}(timestamptz) IS {comment};",
        values = columns.iter().map(value).join(", "),
        id = kind.id,
        comment = literal(&format!("Each {} as it was at a time, with the relations of that time.", kind.name())),
    )
}

/// A view can only gain columns at its end, so those that it has come first.
fn in_order(mut columns: Vec<ViewColumn>, existing: Option<&Vec<(String, String)>>) -> Vec<ViewColumn> {
    let mut ordered = Vec::new();
    for (name, sql_type) in existing.into_iter().flatten() {
        ordered.push(match columns.iter().position(|column| column.name == *name) {
            Some(place) => columns.remove(place),
            None => (name.as_str(), format!("NULL::{sql_type}").as_str(), "No longer filled.").into(),
        });
    }
    [ordered, columns].concat()
}

fn computed_column(column: &Computed, revisions: Revisions) -> ViewColumn {
    let call = |function: &str, time: &str| format!("{function}(r.source, r.namespace, r.name, {time})");
    let value = match (&column.source, revisions) {
        (Source::InRow { current, .. }, Revisions::Current) => current.clone(),
        (Source::InRow { history, .. }, Revisions::All) => history.clone(),
        (Source::Function { name, .. }, Revisions::Current) => call(name, PRESENT),
        // A related object may be recorded a moment after this one, or deleted a moment before.
        (Source::Function { name, .. }, Revisions::All) => {
            let end = format!("least(r.valid_to, {PRESENT}) - interval '1 microsecond'");
            format!("coalesce({}, {})", call(name, &end), call(name, "r.valid_from"))
        }
    };
    let value = typed(&column.part.of(&value), column.value_type);
    ViewColumn { name: column.name.clone(), value, comment: column.comment.clone() }
}

/// A value as statements have it, in the type that a view shows.
fn typed(value: &str, value_type: Type) -> String {
    match value_type {
        Type::String => format!("({value}) COLLATE \"default\""),
        Type::Time => format!("(timestamptz 'epoch' + ({value})::bigint * interval '1 microsecond')"),
        Type::Int32 => format!("({value})::integer"),
        Type::Int64 => format!("({value})::bigint"),
        Type::Float => format!("({value})::float8"),
        Type::Boolean | Type::IntOrString | Type::Json | Type::Object | Type::List => value.into(),
    }
}

/// Those that every kind has, and then one for each indexed path.
fn stored_columns(kind: &Kind, catalog: &Catalog, revisions: Revisions) -> Vec<ViewColumn> {
    let column = |name: &str, value: &str, comment: &str| ViewColumn::from((name, value, comment));
    let text = |name: &str, value: &str, comment: &str| column(name, &format!("{value} COLLATE \"default\""), comment);
    let (labels, slots) = match revisions {
        Revisions::Current => ("r.labels", SlotColumns::of_current_view()),
        Revisions::All => ("s.labels", SlotColumns::of_history_view()),
    };
    let mut columns = vec![
        text("source", "r.source", "The cluster or series of imports that the object is from."),
        text("namespace", "nullif(r.namespace, '')", "The object's namespace; null for a cluster-scoped kind."),
        text("name", "r.name", "The object's name."),
        text("uid", "r.uid", "Tells one life of a name from another."),
        column("created_at", "r.created_at", "When the API server created the object."),
        column("labels", labels, "The object's labels."),
    ];
    let body = "(SELECT coalesce(d.body, fleetgraph.patched_for_view(b.body, d.patch))
                 FROM fleetgraph.document d LEFT JOIN fleetgraph.document b ON b.id = d.base WHERE d.id = r.id)";
    columns.extend(if revisions == Revisions::All {
        vec![
            column("object", body, "The whole object in this revision, with secrets redacted."),
            column("valid_from", "r.valid_from", "When this revision was recorded."),
            column(
                "valid_to",
                "r.valid_to",
                "When it was replaced or the object deleted; infinity while it is current.",
            ),
            column(
                "after_gap",
                "r.after_gap",
                "Whether a list found this revision, so that it began at some earlier time.",
            ),
        ]
    } else {
        vec![
            column("object", &format!("coalesce(r.fresh, {body})"), "The whole object, with secrets redacted."),
            column("observed_at", "r.valid_from", "When the current revision was recorded."),
        ]
    });
    for (position, slot) in kind.slots.iter().enumerate() {
        let field = match kind.operand_at(&slot.path, catalog).map(|operand| operand.origin) {
            // A field with fallbacks has a slot for each.
            Ok(Origin::First(origins)) => {
                let place = |origin: &Origin| {
                    kind.slots.iter().position(|other| matches!(origin, Origin::Stored(path) if *path == other.path))
                };
                let mut values = origins.iter().filter_map(place).map(|place| slots.value_in_view(kind, place));
                format!("coalesce({})", values.join(", "))
            }
            _ => slots.value_in_view(kind, position),
        };
        let value = typed(&field, slot.value_type);
        let path = slot.path.to_string();
        let name =
            unique(heck::AsSnakeCase(&path).to_string(), 56, |name| columns.iter().any(|column| column.name == name));
        let described =
            slot.path.keys().and_then(|keys| kind.body.field_at(&keys)).map(|field| field.description.as_str());
        let members = if slot.members.is_empty() {
            String::new()
        } else {
            format!(" Each item has {}.", slot.members.join(", "))
        };
        columns.push(ViewColumn {
            name,
            value,
            comment: format!("{path}: {}{members}", described.unwrap_or("an indexed path.")),
        });
    }
    columns
}

/// The kind's plural, with its group if an older kind has that too.
fn view_name(catalog: &Catalog, kind: &Kind) -> String {
    let resource = &kind.resource;
    let first =
        catalog.kinds().find(|other| other.resource.plural == resource.plural).is_some_and(|first| first.id == kind.id);
    let name = heck::AsSnakeCase(if first && !["gaps", "problems"].contains(&resource.plural.as_str()) {
        resource.plural.clone()
    } else {
        resource.name()
    })
    .to_string();
    if name.len() > 55 { format!("{}_{}", &name[..name.floor_char_boundary(48)], kind.id) } else { name }
}

fn unique(mut name: String, length: usize, taken: impl Fn(&str) -> bool) -> String {
    name.truncate(name.floor_char_boundary(length));
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    std::iter::once(name.clone()).chain(numbered).find(|name| !taken(name)).unwrap_or_default()
}
