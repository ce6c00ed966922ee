//! Noise: what changes all the time and means nothing. It makes no revision and appears in no diff.

use serde::{Deserialize, Serialize};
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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FieldChange {
    pub path: Path,
    pub before: Value,
    pub after: Value,
}

impl Noise {
    pub fn new(configured: &[KindRules], settings: &NoiseSettings) -> Self {
        let defaults = IN_EVERY_KIND.iter().filter(|_| settings.defaults).filter_map(|path| path.parse().ok());
        let everywhere =
            defaults.chain([Path::of(["metadata", "resourceVersion"])]).chain(settings.paths.clone()).collect();
        let by_kind = BUILTIN_RULES.iter().filter(|_| settings.defaults).chain(configured);
        Self {
            everywhere,
            by_kind: by_kind.filter(|rules| rules.noise.len() + rules.unordered.len() > 0).cloned().collect(),
        }
    }

    pub fn strip(&self, kind: &Kind, object: &mut Value) {
        self.everywhere.iter().for_each(|path| path.remove(object));
        for rules in self.by_kind.iter().filter(|rules| kind.is_called(&rules.resource)) {
            rules.noise.iter().for_each(|path| path.remove(object));
            for path in &rules.unordered {
                path.change(object, &mut |list| {
                    _ = list.as_array_mut().map(|items| items.sort_by_cached_key(Value::to_string))
                });
            }
        }
    }

    /// The leaves that differ between two revisions.
    pub fn diff(&self, kind: &Kind, mut before: Value, mut after: Value) -> Vec<FieldChange> {
        self.strip(kind, &mut before);
        self.strip(kind, &mut after);
        let mut changes = Vec::new();
        compare(Some(&before), Some(&after), &mut Path::default(), &mut changes);
        changes
    }
}

fn compare(before: Option<&Value>, after: Option<&Value>, path: &mut Path, changes: &mut Vec<FieldChange>) {
    if before == after {
        return;
    }
    let sides = || before.into_iter().chain(after).filter(|side| !side.is_null());
    let mut steps: Vec<Step> = Vec::new();
    if sides().all(Value::is_object) {
        let keys: std::collections::BTreeSet<_> =
            sides().filter_map(Value::as_object).flat_map(|map| map.keys()).collect();
        steps.extend(keys.into_iter().cloned().map(Step::Key));
    } else if sides().all(Value::is_array) {
        let length = sides().filter_map(Value::as_array).map(Vec::len).max().unwrap_or_default();
        steps.extend((0..length as i32).map(Step::Index));
    }
    if steps.is_empty() {
        let value = |side: Option<&Value>| side.cloned().unwrap_or_default();
        changes.push(FieldChange { path: path.clone(), before: value(before), after: value(after) });
    }
    for step in steps {
        let [before, after] = [before, after].map(|side| match &step {
            Step::Index(index) => side?.get(*index as usize),
            step => side?.get(step.key()?),
        });
        path.0.push(step);
        compare(before, after, path, changes);
        path.0.pop();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::catalog::Catalog;

    #[test]
    fn a_diff_has_leaves_and_no_noise() {
        let catalog = Catalog::builtin();
        let before =
            json!({"metadata": {"resourceVersion": "1"}, "spec": {"a": 1, "list": [1, 2], "gone": {"x": true}}});
        let after = json!({"metadata": {"resourceVersion": "2", "labels": {"a.b/c": "d"}}, "spec": {"a": [1], "list": [1], "new": {}}});
        let diff = Noise::new(&[], &NoiseSettings::default()).diff(catalog.named("Agent").unwrap(), before, after);
        let lines: Vec<_> =
            diff.iter().map(|change| format!("{} {} {}", change.path, change.before, change.after)).collect();
        let expected = [
            r#"metadata.labels['a.b/c'] null "d""#,
            "spec.a 1 [1]",
            "spec.gone.x true null",
            "spec.list[1] 2 null",
            "spec.new null {}",
        ];
        assert_eq!(lines, expected);
    }
}
