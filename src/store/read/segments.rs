//! History cut into segments: times during which an object, and all that is read through it, stay the same.
//!
//! Timelines, time in state and the reports are all folds over these.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row as _};

use super::groups::{parse_or_null, present};
use super::view::View;
use crate::catalog::{Operand, Type};
use crate::error::Result;
use crate::query::{Filter, Identity, Selection};
use crate::time::Time;

/// A segment's statement has the operands' values after so many other columns.
const FIXED_COLUMNS: usize = 5;

#[derive(Clone, Debug)]
pub struct Segment {
    /// Shared by all segments of the object.
    pub object: Arc<Identity>,
    /// Cut to the times that were asked for.
    pub since: Time,
    /// None while it lasts.
    pub until: Option<Time>,
    /// Whether the change that began it was found by a list, and so happened at some earlier time.
    pub after_gap: bool,
    /// Whether it passes the selection's filter.
    pub matches: bool,
    pub values: Vec<Value>,
}

impl Segment {
    /// Whether this is what came right after `earlier` for the same object.
    pub fn continues(&self, earlier: &Self) -> bool {
        self.is_of_same_object(earlier) && earlier.until == Some(self.since)
    }

    pub fn is_of_same_object(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.object, &other.object)
    }
}

impl View {
    /// Hands over each object's segments in order of time, from one time up to and including another.
    /// Those that fail the filter come too, marked so.
    pub async fn segments(
        &self,
        selection: &Selection,
        operands: &[Operand],
        times: (Time, Time),
        take: impl FnMut(Segment) -> Result<()> + Send,
    ) -> Result<()> {
        self.segments_among(&Filter::default(), selection, operands, times, take).await
    }

    /// The same for only the revisions that pass `among`, which must follow no relation.
    pub async fn segments_among(
        &self,
        among: &Filter,
        selection: &Selection,
        operands: &[Operand],
        times: (Time, Time),
        mut take: impl FnMut(Segment) -> Result<()> + Send,
    ) -> Result<()> {
        let sql = self.sql([selection.kind], &selection.reach(operands)).await?;
        let (mut last_identity, mut object) = (String::new(), Arc::default());
        self.each(sql.segments(selection, among, operands, times)?, |row| {
            let (identity, since, until, after_gap, matches) = <(&str, Time, Time, bool, bool)>::from_row(&row)?;
            if identity != last_identity {
                let (source, namespace, name, uid) =
                    identity.splitn(4, '/').map(String::from).next_tuple().unwrap_or_default();
                (last_identity, object) = (identity.into(), Arc::new(Identity { source, namespace, name, uid }));
            }
            let values =
                operands.iter().zip(FIXED_COLUMNS..).map(|(operand, column)| read_value(&row, column, operand));
            let until = if until == Time::OPEN { None } else { Some(until) };
            take(Segment {
                object: Arc::clone(&object),
                since,
                until,
                after_gap,
                matches,
                values: values.try_collect()?,
            })
        })
        .await
    }
}

fn read_value(row: &PgRow, column: usize, operand: &Operand) -> Result<Value> {
    if operand.many {
        let mut values = parse_or_null(row.try_get(column)?)?;
        values
            .as_array_mut()
            .into_iter()
            .flatten()
            .filter(|item| !operand.value_type.fits(item))
            .for_each(|item| *item = Value::Null);
        return Ok(values);
    }
    let mut value = match operand.value_type {
        Type::String => row.try_get::<Option<&str>, _>(column)?.into(),
        Type::Boolean => row.try_get::<Option<bool>, _>(column)?.into(),
        Type::Time | Type::Int32 | Type::Int64 => row.try_get::<Option<i64>, _>(column)?.into(),
        _ => parse_or_null(row.try_get(column)?)?,
    };
    present(&mut value, operand);
    Ok(value)
}
