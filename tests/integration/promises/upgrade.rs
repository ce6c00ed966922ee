//! The one-way move from storage format 1.

use anyhow::Result;
use lab::Database;
use lab::release::Release;

use super::{restored, upgraded};
use crate::stage::BINARY;

/// What must be the same afterwards, through the views and beside them.
const RECORD: &str = "
    SELECT id, previous, valid_from, valid_to, change, after_gap, source, namespace, name, uid FROM fleetgraph.revision ORDER BY id;
    SELECT * FROM fleetgraph.log ORDER BY position;
    SELECT * FROM fleetgraph.gap ORDER BY 1, 2, 4;
    SELECT * FROM reporting.policy_compliance_history ORDER BY 1, 2, 3, 4, 5, 7;
    SELECT * FROM own_view ORDER BY 1, 2, 3;
    SELECT has_table_privilege('public', 'reporting.policies_history', 'SELECT')";

fn first_release() -> Result<Database> {
    let database = restored(&Release::of("0.1.0"))?;
    database.sql(
        "CREATE VIEW own_view AS SELECT source, uid, valid_from, labels, object FROM reporting.policies_history;
         GRANT SELECT ON reporting.policies_history TO public",
    )?;
    Ok(database)
}

#[test]
fn an_upgrade_that_is_broken_off_goes_on_and_loses_nothing() -> Result<()> {
    let database = first_release()?;
    let before = database.sql(RECORD)?;
    let middle = database.sql("SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY id) FROM fleetgraph.revision")?;
    database.sql(&format!("UPDATE fleetgraph.revision SET change = change + 10 WHERE id = {middle}"))?;
    let error = BINARY.run(&["migrate", "--database-url", &database.url()]).unwrap_err().to_string();
    assert!(error.contains("moving revisions to storage format 2") && error.contains("run it again"), "{error}");
    assert_eq!(database.sql(&format!("SELECT max(id) < {middle} FROM fleetgraph.revision"))?, "t");

    database.sql(&format!("UPDATE fleetgraph.revision_format_1 SET change = change - 10 WHERE id = {middle}"))?;
    let database = upgraded(database)?;
    assert_eq!(database.sql(RECORD)?, before);
    let left = "SELECT to_regclass('fleetgraph.document_format_1') IS NULL, count(patch) > 0 FROM fleetgraph.document";
    assert_eq!(database.sql(left)?, "t|t");
    Ok(())
}

#[test]
fn a_release_of_format_1_can_neither_start_nor_go_on() -> Result<()> {
    let database = upgraded(first_release()?)?;
    assert_eq!(database.sql("SELECT required_format FROM fleetgraph.head")?, "11");
    let as_old_release =
        |statement: &str| database.sql(&format!("BEGIN; SET LOCAL search_path = fleetgraph; {statement}"));
    for write in [
        "UPDATE source SET lease_until = now()",
        "UPDATE head SET cutoff = now()",
        "DELETE FROM replica",
        "DELETE FROM document",
        "DELETE FROM revision",
    ] {
        let error = as_old_release(write).unwrap_err().to_string();
        assert!(error.contains("upgraded to storage format 2"), "{write}: {error}");
    }
    assert!(as_old_release("SELECT position, generation, floor FROM head").is_err());
    Ok(())
}
