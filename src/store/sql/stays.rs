//! Tracked lists: the relations that they stand for, and their items' stays.
//!
//! A stay has its own validity. So a list is read at the time at which its holder's relations are followed.

use super::context::Context;
use super::fragment::{Alias, Expr, Statement, bind, text};
use super::scope::{Scope, Validity, same};
use super::select::{Condition, Select};
use crate::error::Result;
use crate::query::{Selection, Window};

impl Context<'_> {
    /// The `id`, `source`, `namespace` and `name` of each such list in a selection's namespaces that has an item at
    /// some time in the window. They are in the order of their objects.
    pub fn tracked_lists(&self, selection: &Selection, list: &str, window: Window) -> Result<Statement> {
        let rows = self.with_address(self.rows(selection.kind, Validity::Ever).read_from("tracked_list"), selection);
        let (row, stay) = (&rows.scope.row, Alias::new("t"));
        let stays = stays_of(&stay, &expr!("{row}.id", row)).filter(touches(&stay, window));
        let lists = rows
            .select(sql!("{row}.id, {row}.source, {row}.namespace, {row}.name", row))
            .filter(condition!("{row}.list = {list}", row, list = text(list)).and(stays.behind_barrier().exists()));
        Statement::new(&lists.order_by("2, 3, 4, 1"))
    }

    /// The `list_id`, `key`, `state`, `valid_from` and `valid_to` of some lists' stays that touch a window.
    pub fn stays(&self, lists: Vec<i64>, window: Window) -> Result<Statement> {
        let stay = Alias::named("t");
        let stays = Select::new("list_id, key, state, valid_from, valid_to")
            .from("stay t")
            .filter(condition!("list_id = ANY ({lists})", lists = bind(lists)).and(touches(&stay, window)));
        Statement::new(&stays.with_custom_plan())
    }

    /// Selects, as `value`, each address that `holder`'s link has while its targets are to be valid.
    pub(super) fn tracked_addresses(&self, holder: &Scope, link: &Expr, validity: &Validity) -> Select {
        let (list, stay) = (Alias::new("l"), Alias::new("t"));
        let mut is_valid = overlaps(&stay, validity);
        if let Validity::During(..) = validity {
            is_valid = is_valid.and(overlaps_row(&stay, &holder.row));
        }
        Select::new(sql!("{stay}.key AS value", stay))
            .from(sql!("tracked_list {list}", list))
            .lateral(stays_of(&stay, &expr!("{list}.id", list)).filter(is_valid).behind_barrier(), &stay)
            .filter(condition!("{list}.kind = {kind} AND {list}.list = {link}", list, kind = holder.kind, link))
            .filter(same(&["source", "namespace", "name"], &list, &holder.row))
    }

    /// The rows of the scope `holder` whose link names `named`.
    pub(super) fn tracking(&self, holder: &Scope, link: &Expr, named: &Scope) -> Select {
        let (list, stay) = (Alias::new("l"), Alias::new("t"));
        let mut stays = Select::all_from(sql!("stay {stay}", stay)).filter(condition!(
            "{stay}.key = {address}",
            stay,
            address = named.address()
        ));
        // A deleted holder has the links of just before its deletion, whenever that was.
        if !holder.validity.includes_deleted() {
            stays = stays.filter(overlaps(&stay, &holder.validity));
        }
        let lists = Select::all_from(sql!("tracked_list {list}", list))
            .filter(condition!("{list}.id = {stay}.list_id AND {list}.list = {link}", list, stay, link))
            .filter(same(&["source"], &list, &named.row));
        let has_stay = match (&holder.validity, &holder.join_time.time) {
            (Validity::Live, _) => Condition::True,
            (_, Some(time)) => covers(&stay, time),
            (_, None) => overlaps_row(&stay, &holder.row),
        };
        let is_holder = same(&["kind", "source", "namespace", "name", "uid"], &holder.row, &list);
        let holders =
            Select::all_from(holder.table()).filter(Condition::all([self.admitted(holder), is_holder, has_stay]));
        Select::new(sql!("{row}.*", row = holder.row))
            .from(sql!("{stays} {stay}", stays = stays.behind_barrier(), stay))
            .lateral(lists.behind_barrier(), &list)
            .lateral(holders.behind_barrier(), &holder.row)
    }
}

fn stays_of(stay: &Alias, list: &Expr) -> Select {
    Select::all_from(sql!("stay {stay}", stay)).filter(condition!("{stay}.list_id = {list}", stay, list))
}

fn touches(stay: &Alias, window: Window) -> Condition {
    let (since, until) = (bind(window.since), bind(window.until));
    condition!("{stay}.valid_to > {since} AND {stay}.valid_from < {until}", stay, since, until)
}

fn covers(stay: &Alias, time: &Expr) -> Condition {
    condition!("{stay}.valid_from <= {time} AND {stay}.valid_to > {time}", stay, time)
}

fn overlaps(stay: &Alias, validity: &Validity) -> Condition {
    match validity {
        Validity::Live => condition!("{stay}.valid_to = 'infinity'", stay),
        Validity::At { time, .. } => covers(stay, time),
        Validity::During(first, last) => {
            condition!("{stay}.valid_from <= {last} AND {stay}.valid_to > {first}", stay, first, last)
        }
        Validity::Ever => Condition::True,
    }
}

fn overlaps_row(stay: &Alias, row: &Alias) -> Condition {
    condition!("{stay}.valid_from < {row}.valid_to AND {stay}.valid_to > {row}.valid_from", stay, row)
}
