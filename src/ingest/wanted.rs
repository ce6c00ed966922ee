//! Which kinds the settings ask for, and which Events.

use serde_json::Value;

use super::manifests::MirroredKinds;
use crate::catalog::{Catalog, KubernetesKind, Resource, group_of};

#[derive(Clone, Default)]
pub struct WantedKinds {
    /// `PLURAL.GROUP` of each.
    pub resources: Vec<String>,
    pub groups: Groups,
    pub events: WantedEvents,
}

/// API groups whose kinds are all wanted, each with its subgroups.
#[derive(Clone, Default)]
pub struct Groups(pub Vec<String>);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum WantedEvents {
    #[default]
    AboutMirroredKinds,
    All,
}

impl Groups {
    pub fn has(&self, group: &str) -> bool {
        let is_under =
            |wanted: &String| group.strip_suffix(wanted).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'));
        self.0.iter().any(is_under)
    }

    /// The same for the group of a `PLURAL.GROUP`.
    pub fn has_resource(&self, resource: &str) -> bool {
        resource.split_once('.').is_some_and(|(_, group)| self.has(group))
    }
}

impl WantedKinds {
    /// Whether a plural, with or without its group, may be that of a kind that no source has shown yet.
    pub fn may_include(&self, plural: &str) -> bool {
        let is_named = |resource: &String| resource == plural || resource.split('.').next() == Some(plural);
        let is_bare = !plural.contains('.');
        self.resources.iter().any(is_named) || self.groups.has_resource(plural) || is_bare && !self.groups.0.is_empty()
    }

    /// The catalog's kinds, and as much as is known of the others.
    pub(super) fn with(&self, catalog: &Catalog) -> MirroredKinds {
        let unknown = self.resources.iter().filter(|name| catalog.named(name).is_err()).map(|name| {
            let (plural, group) = name.split_once('.').unwrap_or((name, ""));
            match KubernetesKind::find(|own| own.name() == *name) {
                Some(own) => own.resource.clone(),
                None => Resource { group: group.into(), plural: plural.into(), ..Resource::default() },
            }
        });
        let resources = catalog.kinds().map(|kind| kind.resource.clone()).chain(unknown).collect();
        MirroredKinds { resources, groups: self.groups.clone() }
    }
}

impl WantedEvents {
    pub(super) fn has(self, event: &Value, mirrored: &MirroredKinds) -> bool {
        let about = &event["involvedObject"];
        let group = about["apiVersion"].as_str().filter(|version| !version.is_empty()).map(group_of);
        self == Self::All || about["kind"].as_str().is_some_and(|kind| mirrored.has(group, kind))
    }
}
