//! Relations by label selector. `catalog/selector.rs` says what the links at their two ends hold.

use super::context::Context;
use super::fragment::Alias;
use super::relation::has_link;
use super::scope::{Scope, Validity, same};
use super::select::{Condition, Select};
use crate::catalog::{KindId, SelectorLinks, needed_key};

impl Context<'_> {
    /// The objects of a kind that `holder`'s selector matches.
    pub(super) fn selected_by(
        &self,
        holder: &Scope,
        links: &SelectorLinks,
        kind: KindId,
        validity: &Validity,
    ) -> Select {
        let (scope, labels) = (Scope::new(kind, validity.clone()), self.link_name(kind, &links.labels));
        let matches = condition!(
            "links @> jsonb_build_object({labels}, {needed}) AND selects({selector}, links -> {labels})",
            labels,
            needed = self.addresses(holder, &needed_key(&links.selector)),
            selector = self.addresses(holder, &links.selector),
        );
        self.linked(&scope, matches, &holder.row).filter(is_near(links, &scope, holder))
    }

    /// The objects of a kind whose selector matches `target`. Each is found by the first term that it needs.
    pub(super) fn selecting(&self, target: &Scope, links: &SelectorLinks, kind: KindId, validity: &Validity) -> Select {
        let (scope, term) = (Scope::new(kind, validity.clone()), Alias::new("a"));
        let (terms, needed) =
            (self.addresses(target, &links.labels), self.link_name(kind, &needed_key(&links.selector)));
        let matches = has_link(&needed, &expr!("{term}.value", term)).and(condition!(
            "links -> {needed} ->> 0 = {term}.value AND selects(links -> {selector}, {terms})",
            needed,
            term,
            selector = self.link_name(kind, &links.selector),
            terms,
        ));
        let holders = self.linked(&scope, matches, &target.row).filter(is_near(links, &scope, target));
        Select::new(sql!("{row}.*", row = scope.row))
            .from(sql!("jsonb_array_elements_text({terms}) {term}", terms, term))
            .lateral(holders, &scope.row)
    }
}

fn is_near(links: &SelectorLinks, one: &Scope, other: &Scope) -> Condition {
    if links.in_namespace { same(&["namespace"], &one.row, &other.row) } else { Condition::True }
}
