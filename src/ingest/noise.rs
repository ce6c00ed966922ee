//! Noise: what changes all the time and means nothing. It makes no revision and appears in no diff.

use serde::Deserialize;
use serde_json::Value;

use crate::catalog::{BUILTIN_RULES, Kind, KindRules, Path};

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

    pub fn strip(&self, kind: &Kind, object: &mut Value) {
        self.everywhere.iter().for_each(|path| path.remove(object));
        for rules in self.by_kind.iter().filter(|rules| kind.is_called(&rules.resource)) {
            rules.noise.iter().for_each(|path| path.remove(object));
            for path in &rules.unordered {
                path.change(object, &mut |list| {
                    if let Value::Array(items) = list {
                        items.sort_by_cached_key(Value::to_string);
                    }
                });
            }
        }
    }
}
