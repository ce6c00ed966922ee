use anyhow::Result;
use lab::Postgres;

#[test]
fn a_database_belongs_to_a_plain_role_survives_a_crash_and_reaches_a_replica() -> Result<()> {
    let postgres = Postgres::start()?;
    let database = postgres.new_database()?;
    assert_eq!(database.sql("SET TimeZone = 'Asia/Tokyo'; SHOW is_superuser")?, "off");
    database.sql("CREATE TABLE notes AS SELECT 'first note' AS note")?;

    postgres.crash()?;
    assert!(database.sql("SELECT 1").is_err());
    postgres.restart()?;
    assert!(database.dump()?.contains("first note"));

    let replica = postgres.replica()?;
    database.sql("INSERT INTO notes VALUES ('second note')")?;
    replica.catch_up_with(&postgres)?;
    assert_eq!(database.at_port(replica.port()).sql("SELECT count(*), pg_is_in_recovery() FROM notes")?, "2|t");
    Ok(())
}
