//! Counts, and groups with their sums, minima and maxima.

use std::collections::HashMap;

use super::Evaluation;
use super::field::Field;
use crate::catalog::{Operand, Type};
use crate::query::{Aggregate, Function, Selection};
use crate::store::Parents;
use crate::store::present::object::{Scalar, ScalarRef};
use crate::store::read::StoredGroup;

#[derive(Clone, Copy)]
enum Total<'a> {
    Sum(Option<i128>),
    Min(ScalarRef<'a>),
    Max(ScalarRef<'a>),
}

impl<'a> Total<'a> {
    /// None for a mean, whose last digit is PostgreSQL's to round.
    fn of(aggregate: &Aggregate) -> Option<Self> {
        match (aggregate.function, aggregate.operand.value_type) {
            (Function::Sum, Type::Int32 | Type::Int64) => Some(Self::Sum(None)),
            (Function::Sum | Function::Avg, _) | (_, Type::Boolean) => None,
            (Function::Min, _) => Some(Self::Min(Scalar::Null)),
            (Function::Max, _) => Some(Self::Max(Scalar::Null)),
        }
    }

    fn add(&mut self, value: ScalarRef<'a>) {
        match (self, value) {
            (_, Scalar::Null) => {}
            (Self::Sum(sum), Scalar::Integer(number)) => *sum.get_or_insert(0) += i128::from(number),
            (Self::Min(least), _) if value < *least => *least = value,
            (Self::Max(most), _) if value > *most || *most == Scalar::Null => *most = value,
            _ => {}
        }
    }

    fn to_json(self) -> Option<String> {
        match self {
            Self::Sum(sum) => sum.map(|sum| sum.to_string()),
            Self::Min(value) | Self::Max(value) => Some(value.to_json().to_string()),
        }
    }
}

impl<'a> Evaluation<'a> {
    pub fn counts(&self, parents: Parents, selection: &Selection) -> Option<Vec<i64>> {
        self.for_each_list(parents, &self.matcher(selection)?, |matches| {
            let mut count = 0;
            matches.for_each(&[], |_| count += 1);
            Some(count)
        })
    }

    pub fn groups(
        &self,
        parents: Parents,
        selection: &Selection,
        by: &[Operand],
        aggregates: &[Aggregate],
    ) -> Option<Vec<Vec<StoredGroup>>> {
        let field = |operand| Field::of(selection.kind, operand, self.context.catalog);
        let by: Vec<_> = by.iter().map(field).collect::<Option<_>>()?;
        let measured: Vec<_> = aggregates.iter().map(|aggregate| field(&aggregate.operand)).collect::<Option<_>>()?;
        let nothing: Vec<_> = aggregates.iter().map(Total::of).collect::<Option<_>>()?;
        let read: Vec<_> = by.iter().chain(&measured).collect();

        self.for_each_list(parents, &self.matcher(selection)?, |matches| {
            let mut places = HashMap::<Vec<ScalarRef<'a>>, usize, foldhash::fast::RandomState>::default();
            let (mut groups, mut key) = (Vec::<(i64, Vec<Total>)>::new(), Vec::new());
            matches.for_each(&read, |object| {
                key.clear();
                key.extend(by.iter().map(|field| self.value(field, object)));
                let place = places.get(&key).copied().unwrap_or_else(|| {
                    places.insert(key.clone(), groups.len());
                    groups.push((0, nothing.clone()));
                    groups.len() - 1
                });
                let (count, totals) = &mut groups[place];
                *count += 1;
                totals.iter_mut().zip(&measured).for_each(|(total, field)| total.add(self.value(field, object)));
            });
            self.give(groups.len())?;
            let stored = places.into_iter().map(|(key, place)| StoredGroup {
                key: key.into_iter().map(|value| Some(value.to_json().to_string())).collect(),
                count: groups[place].0,
                aggregates: groups[place].1.iter().map(|total| total.to_json()).collect(),
            });
            Some(stored.collect())
        })
    }
}
