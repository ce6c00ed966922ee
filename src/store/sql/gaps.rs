//! The recorded gaps. Open ones follow from each kind's state.

use super::fragment::{Statement, bind, texts};
use super::select::Select;
use crate::error::Result;
use crate::time::Time;

/// Those of some resources that end after a time.
pub fn closed_gaps(resources: impl Iterator<Item = String>, after: Time) -> Result<Statement> {
    let is_wanted = condition!(
        "until > {after} AND resource = ANY ({resources})",
        after = bind(after),
        resources = texts(resources)
    );
    Statement::new(&Select::new("source_id, resource, since, until").from("gap").filter(is_wanted))
}
