//! What the feed, a history and a diff share: changed objects of any kinds, as JSON or as the rows of a sheet.

use itertools::{Itertools, izip};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::format::text;
use super::items::{Items, field_paths};
use super::parameters::Source;
use crate::api::query_string::List;
use crate::catalog::{Catalog, Kind, KindId, Operand, Origin, Type};
use crate::error::Result;
use crate::ingest::FieldChange;
use crate::query::ChangeCriteria;
use crate::store::{Row, View};

/// Which objects count.
#[derive(Deserialize, JsonSchema)]
pub struct Changed {
    /// Kinds by name or plural, as `Agent,policies`.
    #[serde(default)]
    kinds: List,
    #[serde(flatten)]
    pub source: Source,
    /// The objects that belong to one cluster, in any namespace: `NAME` or `NAMESPACE/NAME`.
    #[schemars(title = "memberOf")]
    cluster: Option<String>,
    /// One namespace.
    namespace: Option<String>,
}

impl Changed {
    pub fn criteria(&self) -> ChangeCriteria<'_> {
        let (cluster, namespace) = (self.cluster.as_deref(), self.namespace.as_deref());
        ChangeCriteria { kinds: self.kinds.items(), cluster, namespace, ..ChangeCriteria::default() }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Fields {
    /// Paths to give, each under its own name, in the place of the whole object. One that a kind lacks is null.
    #[serde(default)]
    #[schemars(title = "fieldsOfAnyKind")]
    fields: List,
}

/// The paths of `fields`. Each is one that some wanted kind has.
#[derive(Clone, Default)]
pub struct Shown(pub Vec<String>);

impl Fields {
    pub fn check(&self, kinds: &[KindId], catalog: &Catalog) -> Result<Shown> {
        let paths = field_paths(&self.fields)?;
        for path in &paths {
            let attempts = kinds.iter().map(|kind| catalog.kind(*kind).operand(path, catalog));
            if let Some(Err(error)) = attempts.find_or_first(Result::is_ok) {
                return Err(error.within("fields"));
            }
        }
        Ok(Shown(paths))
    }
}

impl Shown {
    /// Each object's JSON.
    pub async fn objects(&self, view: &View, rows: &[Row]) -> Result<Vec<Vec<u8>>> {
        if self.0.is_empty() {
            return Items::default().each(view, rows).await;
        }
        let mut objects = vec![Vec::new(); rows.len()];
        for (kind, places, rows) in by_kind(view, rows) {
            let items = Items::of_fields(self.0.clone(), self.operands(kind, view.catalog()));
            places.into_iter().zip(items.each(view, &rows).await?).for_each(|(place, object)| objects[place] = object);
        }
        Ok(objects)
    }

    /// Each object's cells.
    pub async fn cells(&self, view: &View, rows: &[Row]) -> Result<Vec<Vec<Value>>> {
        let mut cells = vec![Vec::new(); rows.len()];
        for (kind, places, rows) in by_kind(view, rows) {
            let values = view.values(&rows, &self.operands(kind, view.catalog())).await?;
            places.into_iter().zip(values).for_each(|(place, values)| cells[place] = values);
        }
        Ok(cells)
    }

    fn operands(&self, kind: &Kind, catalog: &Catalog) -> Vec<Operand> {
        let null = Operand { origin: Origin::First(Vec::new()), value_type: Type::Json, many: false };
        self.0.iter().map(|path| kind.operand(path, catalog).unwrap_or_else(|_| null.clone())).collect()
    }
}

/// The rows of each kind, with their places among all.
fn by_kind<'a>(view: &'a View, rows: &[Row]) -> Vec<(&'a Kind, Vec<usize>, Vec<Row>)> {
    let places = (0..rows.len()).into_group_map_by(|place| rows[*place].kind);
    let group = |(kind, places): (KindId, Vec<usize>)| {
        let own = places.iter().map(|place| rows[*place].clone()).collect();
        (view.catalog().kind(kind), places, own)
    };
    places.into_iter().map(group).collect()
}

/// The cells `source`, `kind`, `namespace` and `name`.
pub fn identity_cells(row: &Row, catalog: &Catalog) -> [Value; 4] {
    [&row.source, &catalog.kind(row.kind).resource.kind, &row.namespace, &row.name].map(|text| text.as_str().into())
}

/// For each object, the cell `diff`: the leaves that changed or, for an Event, what it says.
pub async fn diff_cells(view: &View, rows: &[Row], diffs: Vec<Vec<FieldChange>>) -> Result<Vec<Value>> {
    let is_event = |row: &Row| view.catalog().kind(row.kind).is_event();
    let events = rows.iter().filter(|row| is_event(row)).cloned().collect_vec();
    let words = Shown(["type", "reason", "message"].map(String::from).to_vec());
    let mut said = words.cells(view, &events).await?.into_iter();
    let cells = izip!(rows, diffs).map(|(row, diff)| {
        let said = if is_event(row) { said.next() } else { None };
        match said.as_deref() {
            Some([level, reason, message]) if diff.is_empty() => {
                format!("{} {}: {}", text(level), text(reason), text(message)).trim_start().into()
            }
            _ => diff.iter().map(|leaf| format!("{}: {} -> {}", leaf.path, leaf.before, leaf.after)).join("; ").into(),
        }
    });
    Ok(cells.collect())
}
