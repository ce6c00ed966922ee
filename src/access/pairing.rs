//! Which cluster's RBAC governs which source.
//!
//! The settings speak in names, but contexts and sources get renamed, and a name may come to lead to another cluster.
//! So a source is paired with a cluster by the uid of `kube-system` wherever both have one.

use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Identity {
    Unasked,
    /// It may not be read, so the name is all there is to go by.
    Withheld,
    Uid(String),
}

/// A cluster in the settings.
pub(super) struct Member<'a> {
    pub name: &'a str,
    /// The name that a mirror in this process has found it to have, or else `name`.
    pub source: String,
    pub identity: &'a Identity,
}

/// A stored source's name, and its cluster's uid if it has one.
pub(super) type Stored<'a> = (&'a str, Option<&'a str>);

/// The place of a source's governor among the members.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    Governed(usize),
    /// That member has yet to say which cluster it is.
    Unproven(usize),
}

impl Member<'_> {
    /// The name of its source. None if it is a stranger under the name of a known cluster.
    pub fn own_source<'s>(&'s self, sources: &[Stored<'s>]) -> Option<&'s str> {
        let Identity::Uid(uid) = self.identity else { return Some(&self.source) };
        // Two sources may mirror one cluster.
        let same = sources.iter().filter(|(_, known)| *known == Some(uid)).map(|(name, _)| *name);
        let same = same.min_by_key(|name| *name != self.source);
        same.or_else(|| (!self.has_known_name(sources)).then_some(&self.source))
    }

    fn has_known_name(&self, sources: &[Stored]) -> bool {
        sources.iter().any(|(name, uid)| *name == self.source && uid.is_some())
    }
}

/// `governed_by` has source names as the settings do, with places among `members`. A source that is left out of the
/// result is hidden.
pub(super) fn pair(
    members: &[Member],
    governed_by: &BTreeMap<String, usize>,
    sources: &[Stored],
) -> HashMap<String, Verdict> {
    let own: Vec<_> = members.iter().map(|member| member.own_source(sources)).collect();
    let is_unasked = |member: &Member| *member.identity == Identity::Unasked;
    let unplaced = members.iter().position(|member| is_unasked(member) && !member.has_known_name(sources));
    let verdict = |&(source, uid): &Stored| {
        let owners = members.iter().zip(&own).filter(|(_, own)| **own == Some(source));
        let rule = match owners.min_by_key(|(member, _)| member.source != source) {
            Some((member, _)) => governed_by.get(member.name),
            // The rule under this name is about a cluster that has turned out to be another.
            None if members.iter().any(|member| member.name == source) => None,
            None => governed_by.get(source),
        };
        match rule {
            Some(&governor) if is_unasked(&members[governor]) => Some(Verdict::Unproven(governor)),
            Some(&governor) => own[governor].map(|_| Verdict::Governed(governor)),
            None => uid.and(unplaced).map(Verdict::Unproven),
        }
    };
    sources.iter().filter_map(|source| Some((source.0.to_owned(), verdict(source)?))).collect()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// Each argument is a list of `name=value`. A cluster's uid is `?` until it is asked, and `-` if it is withheld.
    fn governors(clusters: &str, rules: &str, stored: &str) -> String {
        let pairs = |text| str::split_whitespace(text).filter_map(|pair| pair.split_once('='));
        let identity = |uid| match uid {
            "?" => Identity::Unasked,
            "-" => Identity::Withheld,
            uid => Identity::Uid(uid.into()),
        };
        let identities: Vec<_> = pairs(clusters).map(|(name, uid)| (name, identity(uid))).collect();
        let members: Vec<_> =
            identities.iter().map(|(name, identity)| Member { name, source: (*name).into(), identity }).collect();
        let place = |name| members.iter().position(|member| member.name == name).unwrap();
        let rules = pairs(rules).map(|(source, governor)| (source.into(), place(governor))).collect();
        let stored: Vec<_> = pairs(stored).map(|(name, uid)| (name, Some(uid).filter(|uid| *uid != "-"))).collect();
        let words = pair(&members, &rules, &stored).into_iter().map(|(source, verdict)| match verdict {
            Verdict::Governed(governor) => format!("{source}={}", members[governor].name),
            Verdict::Unproven(governor) => format!("{source}={}?", members[governor].name),
        });
        words.sorted().join(" ")
    }

    #[test]
    fn a_rule_follows_its_cluster_and_passes_to_no_other() {
        for (case, clusters, rules, stored, expected) in [
            ("an import with no rule", "a=A", "a=a", "a=A dump=-", "a=a"),
            ("an import with one", "a=A", "a=a dump=a", "a=A dump=-", "a=a dump=a"),
            ("a renamed context", "new=A", "new=new", "a=A", "a=new"),
            ("an import under its new name", "new=A", "new=new", "a=A new=-", "a=new"),
            ("swapped names", "a=B b=A", "a=a b=b", "a=A b=B", "a=b b=a"),
            ("a stranger", "a=X", "a=a b=a dump=a", "a=A b=B dump=-", ""),
            ("a governed stranger", "a=A b=X", "a=a b=a", "a=A b=B", "a=a"),
            ("a second mirror with no rule", "b=A", "b=b", "a=A b=A", "b=b"),
            ("a second mirror with one", "a=A c=C", "a=a b=c c=c", "a=A b=A c=C", "a=a b=c c=c"),
            ("a withheld uid", "a=- b=A", "a=a b=b", "a=A b=A", "a=a b=b"),
            ("a silent governor", "a=?", "a=a", "a=A b=B dump=-", "a=a?"),
            ("a silent source", "a=A b=?", "a=a b=a", "a=A b=B", "a=a b=a"),
            ("a silent, renamed context", "a=A new=?", "a=a new=new", "a=A b=B dump=-", "a=a b=new?"),
        ] {
            assert_eq!(governors(clusters, rules, stored), expected, "{case}");
        }
    }
}
