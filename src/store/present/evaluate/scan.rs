//! Finds a selection's matches at the root of a query, through the narrowest index that has them all.

use std::hint::black_box;
use std::sync::Arc;

use itertools::{Either, Itertools};

use super::Evaluation;
use super::field::Field;
use super::predicate::Predicate;
use crate::query::{Permission, Selection};
use crate::store::Parents;
use crate::store::present::object::{Key, Object, Scalar};
use crate::store::present::state::{Index, KeyRange, Sorted};
use crate::store::sql::slots::TEXT_BYTES;
use crate::store::sql::{Walk, without_nul};

/// Each costs a lookup.
const MAX_RUNS: usize = 10_000;
/// Indexes are compared by counting up to so many of their entries.
const SAMPLE: usize = 1000;
/// A scan of all matches takes so many objects at a time.
const BATCH: usize = 128;

/// All that a selection asks of an object.
pub(super) struct Matcher<'s> {
    selection: &'s Selection,
    /// All must hold.
    parts: Vec<Predicate>,
}

/// The runs of an index that have some values and some keys.
pub(super) struct Scan<'a> {
    index: &'a Index,
    values: Vec<Scalar>,
    /// In their order.
    keys: Vec<KeyRange>,
    /// The part of the matcher that all its objects pass.
    settles: Option<usize>,
}

impl<'a> Scan<'a> {
    fn entries(&self, within: &KeyRange, walk: Walk) -> impl Iterator<Item = (&'a Key, &'a Arc<Object>)> {
        let ranges = self.keys.iter().map(|keys| keys.within(within));
        let ranges = if walk == Walk::Forward { Either::Left(ranges) } else { Either::Right(ranges.rev()) };
        ranges.flat_map(move |keys| match self.values.as_slice() {
            [only] => Either::Left(self.index.run(only, keys, walk)),
            several => {
                let runs = several.iter().map(|value| self.index.run(value, keys.clone(), walk)).collect_vec();
                Either::Right(
                    runs.into_iter().kmerge_by(move |a: &(&Key, _), b| (a.0 < b.0) == (walk == Walk::Forward)),
                )
            }
        })
    }

    /// Whether sorting its objects is quicker than walking an index that has their order.
    pub fn is_short(&self) -> bool {
        self.sample() < SAMPLE
    }

    fn sample(&self) -> usize {
        self.entries(&KeyRange::all(), Walk::Forward).take(SAMPLE).count()
    }
}

impl<'a> Evaluation<'a> {
    pub(super) fn matcher<'s>(&self, selection: &'s Selection) -> Option<Matcher<'s>> {
        let names = selection.namespace.iter().chain(&selection.name).chain(selection.namespaces.iter().flatten());
        if selection.include_deleted || names.into_iter().any(|name| without_nul(name) != *name) {
            return None;
        }
        let parts = match self.compile(selection.kind, &selection.filter)? {
            Predicate::All(parts) => parts,
            single => vec![single],
        };
        Some(Matcher { selection, parts })
    }

    /// For an object that the viewer may see.
    pub(super) fn matches(&self, matcher: &Matcher, object: &Arc<Object>) -> bool {
        matcher.has_address(object) && matcher.parts.iter().all(|part| self.holds(part, object))
    }

    /// What `work` makes of the matches at the root, or under each parent.
    pub(super) fn for_each_list<T>(
        &self,
        parents: Parents,
        matcher: &Matcher,
        mut work: impl FnMut(Matches<'_, 'a>) -> Option<T>,
    ) -> Option<Vec<T>> {
        let Parents::Under(relation, rows) = parents else {
            return Some(vec![work(Matches::AtRoot(self, matcher, &self.scan(matcher)))?]);
        };
        let lists = self.under_each(relation, rows)?.map(|objects| {
            let mut objects = objects?;
            objects.retain(|object| self.matches(matcher, object));
            work(Matches::Related(objects))
        });
        lists.collect()
    }

    pub(super) fn scanned(
        &self,
        scan: &Scan<'a>,
        matcher: &Matcher,
        within: &KeyRange,
        walk: Walk,
    ) -> impl Iterator<Item = &'a Arc<Object>> {
        let open = matcher.open_parts(scan);
        let objects = self.visible(scan.entries(within, walk).map(|(_, object)| object));
        objects.filter(move |object| matcher.has_address(object) && open.iter().all(|part| self.holds(part, object)))
    }

    /// Visits what [`Self::scanned`] would give. Waiting for memory is most of a scan's time, and the processor waits for
    /// many objects at once if a short loop first touches what will be read of a batch.
    fn scan_all(&self, scan: &Scan<'a>, matcher: &Matcher, read: &[&Field], mut visit: impl FnMut(&'a Arc<Object>)) {
        let (open, mut batch) = (matcher.open_parts(scan), Vec::with_capacity(BATCH));
        let fields = open.iter().filter_map(|part| part.field()).chain(read.iter().copied());
        let slots = fields.filter_map(Field::slot).collect_vec();
        let searches = open.iter().any(|part| matches!(part, Predicate::Search(_)));
        let mut finish = |batch: &mut Vec<&'a Arc<Object>>| {
            for position in &slots {
                black_box(batch.iter().filter(|object| matches!(object.slots[*position], Scalar::Null)).count());
            }
            if searches {
                black_box(batch.iter().filter_map(|object| object.search.bytes().next()).max());
            }
            for object in self.visible(batch.drain(..)) {
                if matcher.has_address(object) && open.iter().all(|part| self.holds(part, object)) {
                    visit(object);
                }
            }
        };
        for (value, keys) in scan.values.iter().cartesian_product(&scan.keys) {
            for (_, object) in scan.index.run(value, keys.clone(), Walk::Forward) {
                batch.push(object);
                if batch.len() == BATCH {
                    finish(&mut batch);
                    if !self.step() {
                        return;
                    }
                }
            }
        }
        finish(&mut batch);
    }

    pub(super) fn scan(&self, matcher: &Matcher) -> Scan<'a> {
        let (selection, keys) = (matcher.selection, self.key_ranges(matcher.selection));
        let table = self.state.table(selection.kind);
        if let (Some(name), None, Some(index)) = (&selection.name, &selection.namespace, table.index(Sorted::Name)) {
            return Scan { index, values: vec![Scalar::Text(name.into())], keys, settles: None };
        }
        let by_value = matcher.parts.iter().enumerate().filter_map(|(place, part)| {
            let Predicate::In(field, values) = part else { return None };
            // An index has only the start of a long text.
            let is_short = |value: &Scalar| !matches!(value, Scalar::Text(text) if text.len() >= TEXT_BYTES);
            let index = table.index(field.as_sorted()?).filter(|_| values.iter().all(is_short))?;
            let scan = || Scan { index, values: values.clone(), keys: keys.clone(), settles: Some(place) };
            (values.len() * keys.len() <= MAX_RUNS).then(scan)
        });
        match by_value.at_most_one() {
            Ok(Some(only)) => Some(only),
            Ok(None) => None,
            Err(several) => several.min_by_key(Scan::sample),
        }
        .unwrap_or(Scan {
            index: &table.by_key,
            values: vec![Scalar::Null],
            keys: keys.clone(),
            settles: None,
        })
    }

    /// The sources and namespaces that the selection asks for, and that the viewer may see.
    fn key_ranges(&self, selection: &Selection) -> Vec<KeyRange> {
        let mut ranges = Vec::new();
        for source in self.context.visibility.sources {
            match (&selection.namespace, &selection.name, self.permission(selection.kind, source)) {
                (.., None) => {}
                (Some(namespace), Some(name), _) => ranges.push(KeyRange::under(&[source, namespace, name])),
                (Some(namespace), None, _) => ranges.push(KeyRange::under(&[source, namespace])),
                (None, _, Some(Permission::ClusterWide)) => ranges.push(KeyRange::under(&[source])),
                (None, _, Some(Permission::Namespaces(grants))) => {
                    ranges.extend(grants.iter().map(|grant| KeyRange::under(&[source, &grant.name])));
                }
            }
        }
        ranges
    }
}

impl Matcher<'_> {
    /// Those that a scan's objects have still to pass.
    fn open_parts(&self, scan: &Scan) -> Vec<&Predicate> {
        let parts = self.parts.iter().enumerate().filter(|(place, _)| Some(*place) != scan.settles);
        parts.map(|(_, part)| part).collect()
    }

    #[inline]
    fn has_address(&self, object: &Object) -> bool {
        let Selection { namespace, namespaces, name, .. } = self.selection;
        namespace.as_ref().is_none_or(|namespace| *namespace == object.row.namespace)
            && name.as_ref().is_none_or(|name| *name == object.row.name)
            && namespaces.as_ref().is_none_or(|namespaces| namespaces.contains(&object.row.namespace))
    }
}

/// One list's matches.
pub(super) enum Matches<'m, 'a> {
    AtRoot(&'m Evaluation<'a>, &'m Matcher<'m>, &'m Scan<'a>),
    /// In the order of their keys.
    Related(Vec<&'a Arc<Object>>),
}

impl<'a> Matches<'_, 'a> {
    /// In no order. `read` is the fields that `visit` will read.
    pub fn for_each(self, read: &[&Field], visit: impl FnMut(&'a Arc<Object>)) {
        match self {
            Self::AtRoot(evaluation, matcher, scan) => evaluation.scan_all(scan, matcher, read, visit),
            Self::Related(objects) => objects.into_iter().for_each(visit),
        }
    }
}
