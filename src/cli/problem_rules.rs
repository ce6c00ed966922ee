//! Checks the names in the config file's problem rules. They need no database, so every command checks them.

use crate::catalog::{BUILTIN_RULES, KindRules};
use crate::error::{ApiError, Result, excerpt};
use crate::reports;

/// Refuses a `null` that switches no rule off, and a `report` that names none.
pub fn check_names(configured: &[KindRules]) -> Result<()> {
    for (position, rules) in configured.iter().enumerate() {
        let earlier = BUILTIN_RULES.iter().chain(&configured[..position]);
        let of_same_kind = earlier.filter(|other| other.resource == rules.resource);
        let known: Vec<&String> = of_same_kind.flat_map(|other| other.problems.keys()).collect();
        for (name, rule) in &rules.problems {
            let key = format!("{}: problems.{}", rules.resource, excerpt(name));
            let Some(rule) = rule else {
                if !known.contains(&name) {
                    return Err(ApiError::unknown("rule to switch off", name, &known).within(key));
                }
                continue;
            };
            if let Some(report) = &rule.report {
                reports::named(report).map_err(|error| error.within(key))?;
            }
        }
    }
    Ok(())
}
