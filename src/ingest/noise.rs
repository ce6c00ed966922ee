//! Noise: what changes all the time and means nothing. It makes no revision and appears in no diff.

use serde::Deserialize;
use serde_json::Value;

use crate::catalog::{BUILTIN_RULES, Kind, KindRules, Path, Step};

const IN_EVERY_KIND: [&str; 2] = ["status.conditions[*].lastHeartbeatTime", "status.conditions[*].lastProbeTime"];

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NoiseSettings {
    /// Whether the built-in rules apply. `resourceVersion` is noise either way.
    pub defaults: bool,
    /// More noise, in every kind.
    pub paths: Vec<Path>,
}

impl Default for NoiseSettings {
    fn default() -> Self {
        Self { defaults: true, paths: Vec::new() }
    }
}

pub struct Noise {
    everywhere: Vec<Path>,
    by_kind: Vec<KindRules>,
}

impl Noise {
    pub fn new(configured: &[KindRules], settings: &NoiseSettings) -> Self {
        let (mut everywhere, mut by_kind) = (Vec::<Path>::new(), Vec::new());
        if settings.defaults {
            everywhere.extend(IN_EVERY_KIND.iter().filter_map(|path| path.parse().ok()));
            by_kind.extend(BUILTIN_RULES.iter());
        }
        everywhere.push(Path::of(["metadata", "resourceVersion"]));
        everywhere.extend_from_slice(&settings.paths);
        by_kind.extend(configured);
        by_kind.retain(|rules| !rules.noise.is_empty() || !rules.unordered.is_empty());
        Self { everywhere, by_kind: by_kind.into_iter().cloned().collect() }
    }

    /// Whether some of a kind's indexed values may change by noise alone.
    pub fn reaches_slots(&self, kind: &Kind) -> bool {
        let is_noise = |path: &Path| {
            let mut inside = self.of(kind);
            path.0.iter().any(|step| {
                inside = inside.after(|noisy| step.key().is_none_or(|key| noisy.selects_member(key)));
                inside.is_whole_value() || inside.is_order()
            })
        };
        kind.slots.iter().any(|slot| is_noise(&slot.path))
    }

    pub fn of(&self, kind: &Kind) -> NoiseInside<'_> {
        let own = || self.by_kind.iter().filter(|rules| kind.is_called(&rules.resource));
        let fields = self.everywhere.iter().chain(own().flat_map(|rules| &rules.noise));
        NoiseInside {
            fields: fields.map(|path| &path.0[..]).filter(|steps| steps.last().and_then(Step::key).is_some()).collect(),
            unordered: own().flat_map(|rules| &rules.unordered).map(|path| &path.0[..]).collect(),
        }
    }
}

/// The noise in one value, as paths from there.
#[derive(Default)]
pub struct NoiseInside<'a> {
    fields: Vec<&'a [Step]>,
    unordered: Vec<&'a [Step]>,
}

impl NoiseInside<'_> {
    /// That in the member or item that some steps lead to.
    pub fn after(&self, leads_there: impl Fn(&Step) -> bool) -> Self {
        let follow = |paths: &[_]| {
            let split = paths.iter().copied().filter_map(<[Step]>::split_first);
            split.filter(|(first, _)| leads_there(first)).map(|(_, rest)| rest).collect()
        };
        Self { fields: follow(&self.fields), unordered: follow(&self.unordered) }
    }

    pub fn is_whole_value(&self) -> bool {
        self.fields.iter().any(|steps| steps.is_empty())
    }

    /// Whether the value is a list whose order is noise.
    pub fn is_order(&self) -> bool {
        self.unordered.iter().any(|steps| steps.is_empty())
    }

    pub fn strip(&self, value: &mut Value) {
        for steps in &self.fields {
            Path(steps.to_vec()).remove(value);
        }
        for steps in &self.unordered {
            Path(steps.to_vec()).change(value, &mut |list| {
                if let Value::Array(items) = list {
                    items.sort_by_cached_key(Value::to_string);
                }
            });
        }
    }
}
