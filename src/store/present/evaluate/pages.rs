//! Pages, in the order of `sql/order.rs` and with the same cursors.

use std::cmp::Ordering;
use std::sync::Arc;

use itertools::Itertools;

use super::Evaluation;
use super::field::Field;
use super::scan::{Matcher, Matches};
use crate::catalog::Type;
use crate::query::cursor::{Keys, PageCursors};
use crate::query::{Paging, Selection};
use crate::store::present::object::{Key, Object, Scalar, ScalarRef, key_of};
use crate::store::present::state::{Index, KeyRange};
use crate::store::read::SortedRow;
use crate::store::sql::Walk;
use crate::store::{Parents, Row};
use crate::time::Time;

struct SortKey<'a> {
    field: Field,
    value_type: Type,
    descending: bool,
    index: Option<&'a Index>,
}

/// A place in an order.
struct Place<'v> {
    values: Vec<ScalarRef<'v>>,
    key: &'v str,
}

struct Cursor {
    values: Vec<Scalar>,
    key: Key,
}

/// What a page asks for.
struct Wanted<'a> {
    order: Vec<SortKey<'a>>,
    after: Option<Cursor>,
    before: Option<Cursor>,
    walk: Walk,
    offset: usize,
    /// One more than the page has.
    count: usize,
}

impl<'a> Evaluation<'a> {
    /// For each list, one more row than its page has, in the order in which it is walked.
    pub fn pages(&self, parents: Parents, selection: &Selection, paging: &Paging) -> Option<Vec<Vec<SortedRow>>> {
        let (matcher, wanted) = (self.matcher(selection)?, self.wanted(selection, paging)?);
        self.for_each_list(parents, &matcher, |matches| {
            let page = self.page(matches, &wanted);
            self.give(page.len())?;
            Some(page.into_iter().map(|object| self.sorted_row(object, &wanted)).collect())
        })
    }

    fn wanted(&self, selection: &Selection, paging: &Paging) -> Option<Wanted<'a>> {
        let mut order = Vec::new();
        for key in &selection.order {
            let field = Field::of(selection.kind, &key.operand, self.context.catalog)?;
            let index = field.as_sorted().and_then(|sorted| self.state.table(selection.kind).index(sorted));
            order.push(SortKey { field, value_type: key.operand.value_type, descending: key.descending, index });
        }
        // SQL says what is wrong with a cursor.
        let read = |text: &Option<String>| match text {
            Some(text) => Cursor::of(&PageCursors::of(selection).read(text).ok()?, &order).map(Some),
            None => Some(None),
        };
        let (after, before) = (read(&paging.after)?, read(&paging.before)?);
        let walk = if paging.backward { Walk::Backward } else { Walk::Forward };
        Some(Wanted { order, after, before, walk, offset: paging.offset, count: paging.size + 1 })
    }

    fn page(&self, matches: Matches<'_, 'a>, wanted: &Wanted<'a>) -> Vec<&'a Arc<Object>> {
        let cut = |objects: &mut dyn Iterator<Item = &'a Arc<Object>>| {
            objects.skip(wanted.offset).take(wanted.count).collect()
        };
        match (matches, wanted.order.as_slice()) {
            (Matches::AtRoot(_, matcher, scan), []) => {
                let mut within = KeyRange::all();
                wanted.after.iter().for_each(|cursor| within.after = cursor.key.clone());
                wanted.before.iter().for_each(|cursor| within.before = cursor.key.clone());
                cut(&mut self.scanned(scan, matcher, &within, wanted.walk))
            }
            (Matches::AtRoot(_, matcher, scan), [key @ SortKey { index: Some(index), .. }]) if !scan.is_short() => {
                cut(&mut self.along_index(index, key, matcher, wanted))
            }
            (Matches::Related(objects), []) if wanted.is_from_the_start() => cut(&mut objects.into_iter()),
            (matches, _) => {
                let (mut placed, read) = (Vec::new(), wanted.order.iter().map(|key| &key.field).collect_vec());
                matches.for_each(&read, |object| placed.push((self.place(object, wanted), object)));
                let inside = placed.into_iter().filter(|(place, _)| wanted.has(place));
                let first = inside.k_smallest_relaxed_by(wanted.offset + wanted.count, |a, b| match wanted.walk {
                    Walk::Forward => wanted.compare(&a.0, &b.0),
                    Walk::Backward => wanted.compare(&b.0, &a.0),
                });
                cut(&mut first.map(|(_, object)| object))
            }
        }
    }

    /// The matches from the page's start on, value by value. Ties go by key in both directions, and nulls are last.
    fn along_index(
        &self,
        index: &'a Index,
        key: &SortKey,
        matcher: &Matcher,
        wanted: &Wanted,
    ) -> impl Iterator<Item = &'a Arc<Object>> {
        let (walk, goes_up) = (wanted.walk, key.descending == (wanted.walk == Walk::Backward));
        let (start, end) =
            if walk == Walk::Forward { (&wanted.after, &wanted.before) } else { (&wanted.before, &wanted.after) };
        let further =
            move |value: Option<&Scalar>| if goes_up { index.value_above(value) } else { index.value_below(value) };
        let next = move |value: &Scalar| match (value, walk) {
            (Scalar::Null, Walk::Forward) => None,
            (Scalar::Null, Walk::Backward) => further(None).cloned(),
            (_, Walk::Forward) => Some(further(Some(value)).cloned().unwrap_or(Scalar::Null)),
            (_, Walk::Backward) => further(Some(value)).cloned(),
        };
        let mut first_keys = KeyRange::all();
        let first = match (start, walk) {
            (Some(cursor), _) => {
                *if walk == Walk::Forward { &mut first_keys.after } else { &mut first_keys.before } =
                    cursor.key.clone();
                cursor.values[0].clone()
            }
            (None, Walk::Forward) => further(None).cloned().unwrap_or(Scalar::Null),
            (None, Walk::Backward) => Scalar::Null,
        };
        let runs = std::iter::successors(Some(first), next).flat_map(move |value| {
            index.run(&value, std::mem::replace(&mut first_keys, KeyRange::all()), walk).map(|(_, object)| object)
        });
        let is_every_source = self.context.visibility.is_every_source;
        self.visible(runs)
            .take_while(move |object| end.is_none() || wanted.has(&self.place(object, wanted)))
            .filter(move |object| is_every_source || self.reads_source(&object.row.source))
            .filter(|object| self.matches(matcher, object))
    }

    fn place(&self, object: &'a Object, wanted: &Wanted) -> Place<'a> {
        let value = |key: &SortKey| match self.value(&key.field, object) {
            value if key.index.is_some() && matches!(key.field, Field::Slot(_)) => value.shortened(),
            value => value,
        };
        Place { values: wanted.order.iter().map(value).collect(), key: &object.key }
    }

    fn sorted_row(&self, object: &'a Object, wanted: &Wanted) -> SortedRow {
        let keys = self.place(object, wanted).values.into_iter().map(|value| match value {
            Scalar::Flag(flag) => Some(flag.to_string()),
            Scalar::Integer(number) => Some(number.to_string()),
            Scalar::Text(text) => Some(text.into()),
            Scalar::Null => None,
        });
        SortedRow { row: Row::clone(&object.row), keys: keys.collect() }
    }
}

impl Wanted<'_> {
    fn is_from_the_start(&self) -> bool {
        self.after.is_none() && self.before.is_none() && self.walk == Walk::Forward
    }

    fn compare(&self, a: &Place, b: &Place) -> Ordering {
        let by_value = itertools::izip!(&self.order, &a.values, &b.values).map(|(key, a, b)| {
            let has_null = *a == Scalar::Null || *b == Scalar::Null;
            if key.descending && !has_null { b.cmp(a) } else { a.cmp(b) }
        });
        by_value.into_iter().find(|order| order.is_ne()).unwrap_or_else(|| a.key.cmp(b.key))
    }

    /// Whether a place is between the cursors.
    fn has(&self, place: &Place) -> bool {
        self.after.as_ref().is_none_or(|after| self.compare(place, &after.place()).is_gt())
            && self.before.as_ref().is_none_or(|before| self.compare(place, &before.place()).is_lt())
    }
}

impl Cursor {
    fn of(texts: &Keys, order: &[SortKey]) -> Option<Self> {
        let (values, [Some(source), Some(namespace), Some(name), Some(_uid)]) = texts.split_at_checked(order.len())?
        else {
            return None;
        };
        if texts.iter().flatten().any(|text| text.contains('\0')) {
            return None;
        }
        let value = |(text, key): (&Option<String>, &SortKey)| {
            let Some(text) = text else { return Some(Scalar::Null) };
            match (key.value_type, &key.field) {
                (Type::String, _) => Some(Scalar::Text(text.into())),
                (Type::Boolean, _) => text.parse().ok().map(Scalar::Flag),
                (_, Field::CreatedAt) => {
                    Some(Scalar::Integer(Time(text.parse().ok()?).clamp(Time::EARLIEST, Time::LATEST).0))
                }
                _ => text.parse().ok().map(Scalar::Integer),
            }
        };
        let values = values.iter().zip(order).map(value).collect::<Option<_>>()?;
        Some(Self { values, key: key_of(&[source, namespace, name]).into() })
    }

    fn place(&self) -> Place<'_> {
        Place { values: self.values.iter().map(Scalar::borrowed).collect(), key: &self.key }
    }
}
