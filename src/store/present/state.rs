//! The copy at one edition, with its indexes.

use std::hash::BuildHasher;
use std::ops::Bound;
use std::sync::{Arc, LazyLock};

use arcstr::ArcStr;
use foldhash::fast::RandomState;
use imbl::shared_ptr::DefaultSharedPtr;
use imbl::{GenericHashMap, OrdMap};
use itertools::{Either, Itertools};

use super::object::{Key, Object, Scalar, ScalarRef};
use crate::catalog::{Catalog, Kind, KindId};
use crate::store::read::StoredProblem;
use crate::store::registry::Edition;
use crate::store::sql::Walk;
use crate::store::sql::slots::TypedColumn;

/// Later than every key, as a source's name is ASCII.
pub const LAST_KEY: &str = "\u{10ffff}";
/// What an entry takes in an index whose nodes are half full, and what an object or a problem takes besides its texts.
const ENTRY_BYTES: usize = 72;
const FIXED_BYTES: usize = 600;

type ById<T> = GenericHashMap<i64, Arc<T>, RandomState, DefaultSharedPtr>;

#[derive(Clone, Default)]
pub struct State {
    pub edition: Edition,
    /// The catalog that the tables are laid out for.
    pub catalog: Arc<Catalog>,
    pub(super) tables: Vec<Arc<Table>>,
    pub(super) objects: ById<Object>,
    /// The phases that have not ended. Some have not opened yet.
    pub(super) problems: ById<StoredProblem>,
    /// An estimate of the memory that it takes.
    pub bytes: usize,
}

/// One kind's objects.
#[derive(Clone)]
pub struct Table {
    /// All under a null value.
    pub by_key: Index,
    /// Under the [`link_value`] of each address that they name.
    pub by_link: Index,
    sorted: Vec<(Sorted, Index)>,
}

/// What every kind has an index on, and its `sorted` paths.
#[derive(Clone, Copy, PartialEq)]
pub enum Sorted {
    Name,
    CreatedAt,
    Slot(usize),
}

/// Objects by a value, and then by key.
#[derive(Clone, Default)]
pub struct Index(OrdMap<(Scalar, Key), Arc<Object>>);

impl State {
    /// The same objects under a catalog. None if a kind that has some has gained slots or indexes.
    pub(super) fn under(&self, catalog: &Arc<Catalog>) -> Option<Self> {
        let mut state = Self { catalog: catalog.clone(), ..self.clone() };
        if Arc::ptr_eq(catalog, &self.catalog) {
            return Some(state);
        }
        state.tables.clear();
        for kind in catalog.kinds() {
            let filled = self.catalog.get(kind.id).filter(|_| !self.table(kind.id).by_key.0.is_empty());
            state.tables.push(match filled {
                Some(old) if old.slots != kind.slots => return None,
                Some(_) => self.tables[kind.id as usize - 1].clone(),
                None => Arc::new(Table::of(kind)),
            });
        }
        Some(state)
    }

    pub(super) fn table(&self, kind: KindId) -> &Table {
        &self.tables[kind as usize - 1]
    }

    pub(super) fn add(&mut self, object: Object) {
        let object = Arc::new(object);
        let table = Arc::make_mut(&mut self.tables[object.row.kind as usize - 1]);
        self.bytes += table.bytes_of(&object);
        table.for_each_entry(&object, |index, entry| _ = index.0.insert(entry, object.clone()));
        self.objects.insert(object.row.id, object);
    }

    pub(super) fn remove(&mut self, id: i64) {
        let Some(object) = self.objects.remove(&id) else { return };
        let table = Arc::make_mut(&mut self.tables[object.row.kind as usize - 1]);
        self.bytes -= table.bytes_of(&object);
        table.for_each_entry(&object, |index, entry| _ = index.0.remove(&entry));
    }

    pub(super) fn add_problem(&mut self, problem: StoredProblem) {
        self.bytes += FIXED_BYTES + problem.message.len();
        self.problems.insert(problem.id, Arc::new(problem));
    }

    pub(super) fn remove_problem(&mut self, id: i64) {
        self.bytes -= self.problems.remove(&id).map_or(0, |problem| FIXED_BYTES + problem.message.len());
    }
}

impl Table {
    fn of(kind: &Kind) -> Self {
        let slots = kind.slots.iter().positions(|slot| slot.sorted);
        let slots = slots.filter(|position| TypedColumn::of(kind, *position).is_some()).map(Sorted::Slot);
        let sorted = [Sorted::Name, Sorted::CreatedAt].into_iter().chain(slots).map(|it| (it, Index::default()));
        Self { by_key: Index::default(), by_link: Index::default(), sorted: sorted.collect() }
    }

    pub fn index(&self, wanted: Sorted) -> Option<&Index> {
        self.sorted.iter().find(|(sorted, _)| *sorted == wanted).map(|(_, index)| index)
    }

    fn for_each_entry(&mut self, object: &Object, mut visit: impl FnMut(&mut Index, (Scalar, Key))) {
        visit(&mut self.by_key, (Scalar::Null, object.key.clone()));
        for (link, address) in &object.links {
            visit(&mut self.by_link, (link_value(link, address), object.key.clone()));
        }
        for (sorted, index) in &mut self.sorted {
            let value = match *sorted {
                Sorted::Name => Scalar::Text(object.row.name.as_str().into()),
                Sorted::CreatedAt => ScalarRef::of_time(object.created_at).owned(),
                Sorted::Slot(position) => match &object.slots[position] {
                    whole if whole.borrowed().shortened() == whole.borrowed() => whole.clone(),
                    long => long.borrowed().shortened().owned(),
                },
            };
            visit(index, (value, object.key.clone()));
        }
    }

    fn bytes_of(&self, object: &Object) -> usize {
        let long_texts = object.slots.iter().map(|value| if let Scalar::Text(text) = value { text.len() } else { 0 });
        let texts = long_texts.sum::<usize>() + 3 * object.key.len() + object.row.links.len() + object.search.len();
        let values = object.slots.len() + object.labels.len() + object.links.len();
        FIXED_BYTES + texts + values * size_of::<Scalar>() + (1 + object.links.len() + self.sorted.len()) * ENTRY_BYTES
    }
}

/// A hash, which compares far sooner than the texts. Whoever finds an object by it must check that one's links.
pub fn link_value(link: &str, address: &str) -> Scalar {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    Scalar::Integer(HASHER.hash_one((link, address)) as i64)
}

/// The keys between two, neither of which is included.
#[derive(Clone)]
pub struct KeyRange {
    pub after: ArcStr,
    pub before: ArcStr,
}

impl KeyRange {
    pub fn all() -> Self {
        Self { after: ArcStr::new(), before: arcstr::literal!(LAST_KEY) }
    }

    /// The keys with these first parts.
    pub fn under(parts: &[&str]) -> Self {
        let start = parts.join("\0");
        Self { before: [&start, "\u{1}"].concat().into(), after: start.into() }
    }

    pub fn within(&self, other: &Self) -> Self {
        Self { after: (&self.after).max(&other.after).clone(), before: (&self.before).min(&other.before).clone() }
    }
}

impl Index {
    pub fn get(&self, key: &str) -> Option<&Arc<Object>> {
        self.0.get(&(Scalar::Null, Key::from(key)))
    }

    /// The objects with a value, by key.
    pub fn run<'a>(
        &'a self,
        value: &Scalar,
        keys: KeyRange,
        walk: Walk,
    ) -> impl Iterator<Item = (&'a Key, &'a Arc<Object>)> + use<'a> {
        let end = keys.before.max(keys.after.clone());
        // The lower end is a key that is to be left out, or else no key at all.
        let range = (Bound::Excluded((value.clone(), keys.after)), Bound::Excluded((value.clone(), end)));
        let found = self.0.range(range).map(|((_, key), object)| (key, object));
        if walk == Walk::Forward { Either::Left(found) } else { Either::Right(found.rev()) }
    }

    /// The least value above one, or of all. It is never null.
    pub fn value_above(&self, value: Option<&Scalar>) -> Option<&Scalar> {
        let start = value.map_or(Bound::Unbounded, |value| Bound::Excluded((value.clone(), KeyRange::all().before)));
        let ((found, _), _) = self.0.range((start, Bound::Unbounded)).next()?;
        Some(found).filter(|found| **found != Scalar::Null)
    }

    /// The greatest value below one, or of all. It is never null.
    pub fn value_below(&self, value: Option<&Scalar>) -> Option<&Scalar> {
        let end = (value.cloned().unwrap_or(Scalar::Null), Key::new());
        self.0.range(..end).next_back().map(|((found, _), _)| found)
    }
}
