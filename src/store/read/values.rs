//! The values of operands for rows that have been chosen, through relations too.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use indexmap::IndexMap;
use serde_json::Value;

use super::documents::{Projection, parse_document};
use super::row::Row;
use super::view::View;
use crate::catalog::{Attribute, Operand, Origin, Path, Relation, Type};
use crate::error::Result;
use crate::json::{self, Wanted};

/// The value at each path, or null where it does not fit: a list of them, or with `names` an object.
#[derive(Hash)]
struct Paths<'a> {
    paths: Vec<(&'a Path, Type)>,
    names: Option<&'a [String]>,
}

impl Projection for Paths<'_> {
    fn wanted(&self) -> Wanted {
        let mut wanted = Wanted::default();
        self.paths.iter().for_each(|(path, _)| path.want(&mut wanted));
        wanted
    }

    fn write(&self, document: &Value, out: &mut Vec<u8>, limit: usize) {
        let values = self.paths.iter().map(|(path, value_type)| {
            let fitting = |value: Value| if value_type.fits(&value) { value } else { Value::Null };
            match path.read(document) {
                Value::Array(values) if path.fans_out() => values.into_iter().map(fitting).collect(),
                value => fitting(value),
            }
        });
        let [open, close] = if self.names.is_some() { *b"{}" } else { *b"[]" };
        out.push(open);
        json::write_each(values.enumerate(), out, limit, |(index, value), out| {
            if let Some(names) = self.names {
                json::write(out, &names[index]);
                out.push(b':');
            }
            json::write(out, &value);
        });
        out.push(close);
    }
}

/// What some operands need: paths in the rows' own documents, and operands of related rows.
#[derive(Default)]
struct Needs<'a> {
    own: Vec<(&'a Path, Type)>,
    related: IndexMap<&'a Arc<Relation>, Vec<Operand>>,
}

impl<'a> Needs<'a> {
    fn add(&mut self, origin: &'a Origin, operand: &Operand) {
        match origin {
            Origin::Attribute(_) => {}
            Origin::Stored(path) => self.own.push((path, operand.value_type)),
            Origin::Related(relation, inner) => {
                self.related.entry(relation).or_default().push(Operand { origin: (**inner).clone(), ..*operand })
            }
            Origin::First(origins) => origins.iter().for_each(|origin| self.add(origin, operand)),
            Origin::Absent(inner) => self.add(&inner.origin, inner),
        }
    }
}

/// One row's answers, in the order in which [`Needs`] asked.
struct Answers<'a> {
    row: &'a Row,
    own: std::vec::IntoIter<Value>,
    related: IndexMap<&'a Arc<Relation>, std::vec::IntoIter<Value>>,
}

impl Answers<'_> {
    fn take(&mut self, origin: &Origin) -> Value {
        match origin {
            Origin::Attribute(Attribute::Source) => self.row.source.as_str().into(),
            Origin::Attribute(Attribute::ObservedAt) => self.row.observed_at.into(),
            Origin::Attribute(Attribute::DeletedAt) => self.row.deleted_at().into(),
            Origin::Stored(_) => self.own.next().unwrap_or_default(),
            Origin::Related(relation, _) => self.related.get_mut(relation).and_then(Iterator::next).unwrap_or_default(),
            Origin::First(origins) => origins
                .iter()
                .map(|origin| self.take(origin))
                .fold(Value::Null, |first, next| if first.is_null() { next } else { first }),
            Origin::Absent(inner) => self.take(&inner.origin).is_null().into(),
        }
    }
}

impl View {
    /// For each row, the JSON of an object with each operand's value under its name. The names must differ.
    pub async fn named_values(&self, rows: &[Row], names: &[String], operands: &[Operand]) -> Result<Vec<Arc<[u8]>>> {
        let own = operands.iter().map(|operand| match &operand.origin {
            Origin::Stored(path) => Some((path, operand.value_type)),
            _ => None,
        });
        if let Some(paths) = own.collect() {
            return self.project(rows, &Paths { paths, names: Some(names) }).await;
        }
        let named = |values| json::to_vec(&names.iter().zip(values).collect::<IndexMap<_, _>>()).into();
        Ok(self.values(rows, operands).await?.into_iter().map(named).collect())
    }

    /// For each row, the value of each operand.
    pub fn values<'a>(&'a self, rows: &'a [Row], operands: &'a [Operand]) -> BoxFuture<'a, Result<Vec<Vec<Value>>>> {
        async move {
            let mut needs = Needs::default();
            operands.iter().for_each(|operand| needs.add(&operand.origin, operand));
            let mut answers: Vec<_> =
                rows.iter().map(|row| Answers { row, own: Vec::new().into_iter(), related: IndexMap::new() }).collect();
            if !needs.own.is_empty() {
                for (answers, text) in
                    answers.iter_mut().zip(self.project(rows, &Paths { paths: needs.own, names: None }).await?)
                {
                    if let Value::Array(values) = parse_document(&text)? {
                        answers.own = values.into_iter();
                    }
                }
            }
            for (relation, inner) in needs.related {
                let targets = self.related(relation, rows).await?;
                let mut values = self.values(&targets.concat(), &inner).await?.into_iter();
                for (answers, _) in answers.iter_mut().zip(&targets).filter(|(_, target)| !target.is_empty()) {
                    answers.related.insert(relation, values.next().unwrap_or_default().into_iter());
                }
            }
            Ok(answers
                .into_iter()
                .map(|mut answers| operands.iter().map(|operand| answers.take(&operand.origin)).collect())
                .collect())
        }
        .boxed()
    }
}
