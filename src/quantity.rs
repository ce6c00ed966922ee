//! Kubernetes' quantities, such as `500m` and `2Gi`. A built-in kind stores them in one spelling, and a custom
//! resource as they were written.

use std::cmp::Ordering;

use serde_json::Value;

use crate::json;

/// A longer number is no quantity, so that none can overflow.
const MAX_DIGITS: usize = 40;
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// The keys under which Kubernetes' own types keep quantities.
pub const HOLDERS: [&str; 8] =
    ["resources", "limits", "requests", "capacity", "allocatable", "hard", "used", "overhead"];

/// A number, or the amount of a string that is a quantity. The SQL function `as_amount` must agree with this.
pub fn amount(value: &Value) -> Option<f64> {
    let Some(text) = value.as_str() else { return value.as_f64() };
    let (number, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, ""));
    let has_two_scales = !exponent.is_empty() && !suffix.is_empty();
    if digits.len() > MAX_DIGITS || exponent.trim_start_matches(['+', '-']).len() > 2 || has_two_scales {
        return None;
    }
    let decimal = DECIMAL.into_iter().zip(-3..).map(|(known, power)| (known, 1000_f64.powi(power)));
    let binary = BINARY.into_iter().zip(1..).map(|(known, power)| (known, 1024_f64.powi(power)));
    let (_, factor) = decimal.chain(binary).find(|(known, _)| *known == suffix)?;
    Some(number.parse::<f64>().ok()? * factor)
}

/// Quantities by amount, and then all else as [`json::compare`] has it.
pub fn compare(a: &Value, b: &Value) -> Ordering {
    match (amount(a), amount(b)) {
        (Some(one), Some(other)) => one.total_cmp(&other).then_with(|| json::compare(a, b)),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => json::compare(a, b),
    }
}

/// Whether two values from the place that `path` names are equal, with resources compared by their amounts.
pub fn are_same(path: &str, a: &Value, b: &Value) -> bool {
    let keys = path.split(|c: char| !c.is_alphanumeric());
    keys.fold(Equality::Exact, Equality::under).holds(a, b)
}

#[derive(Clone, Copy, PartialEq)]
enum Equality {
    Exact,
    /// `1Gi` equals `1024Mi`. This applies to everything under one of [`HOLDERS`].
    ByAmount,
}

impl Equality {
    fn under(self, key: &str) -> Self {
        if HOLDERS.contains(&key) { Self::ByAmount } else { self }
    }

    fn holds(self, a: &Value, b: &Value) -> bool {
        match (a, b) {
            (Value::Object(a), Value::Object(b)) => {
                a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| self.under(key).holds(a, b)))
            }
            (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.holds(a, b)),
            _ => json::compare(a, b).is_eq() || (self == Self::ByAmount && have_same_amount(a, b)),
        }
    }
}

/// Allows for rounding, as `300m` is computed as 300 times 0.001.
fn have_same_amount(a: &Value, b: &Value) -> bool {
    let (Some(a), Some(b)) = (amount(a), amount(b)) else { return false };
    (a - b).abs() <= a.abs() * 4.0 * f64::EPSILON
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::are_same;

    #[test]
    fn only_resources_are_compared_by_amount() {
        let equal =
            json!([["1000m", "1"], [1, "1"], ["1024Mi", "1Gi"], [0.3, "300m"], ["1e3", "1k"], ["1.5Gi", "1536Mi"]]);
        let unequal =
            json!([["1G", "1Gi"], ["1m", "1M"], ["1x", "1"], ["", "0"], ["é", "e"], ["1Ti", "1099511627777"]]);
        for (pairs, expected) in [(equal, true), (unequal, false)] {
            for pair in pairs.as_array().into_iter().flatten() {
                let [a, b] = [0, 1].map(|side| json!([{"limits": {"cpu": pair[side]}}]));
                assert_eq!(are_same(".spec.containers", &a, &b), expected, "{pair}");
                assert_eq!(are_same(".spec.resources.limits.cpu", &pair[0], &pair[1]), expected, "{pair}");
                assert!(!are_same(".spec.version", &pair[0], &pair[1]), "{pair}");
            }
        }
    }
}
