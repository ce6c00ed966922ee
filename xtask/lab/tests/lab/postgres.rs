use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use lab::{FaultyPostgres, Postgres};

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

#[test]
fn a_failover_and_a_restore_lose_the_later_commits() -> Result<()> {
    let postgres = Postgres::start()?;
    let database = postgres.new_database()?;
    database.sql("CREATE TABLE notes AS SELECT 'kept' AS note")?;
    let lose = || database.sql("INSERT INTO notes VALUES ('lost')");
    let notes_and_timeline = || database.sql("SELECT note, left(pg_walfile_name(pg_current_wal_lsn()), 8) FROM notes");

    let backup = postgres.back_up()?;
    lose()?;
    postgres.restore(backup)?;
    assert_eq!(notes_and_timeline()?, "kept|00000001");

    let dump = database.dump()?;
    lose()?;
    postgres.restore_dump(&database, &dump)?;
    assert_eq!(notes_and_timeline()?, "kept|00000001");

    for expected in ["kept|00000002", "kept|00000003"] {
        let standby = postgres.lagging_standby()?;
        lose()?;
        postgres.fail_over(standby)?;
        assert_eq!(notes_and_timeline()?, expected);
    }
    Ok(())
}

#[test]
fn a_clock_steps_ahead_and_back() -> Result<()> {
    let postgres = FaultyPostgres::start()?;
    let hours_ahead = || {
        let query = format!("SELECT round(extract(epoch FROM now() - '{}') / 3600)", Timestamp::now());
        postgres.superuser().sql(&query)
    };
    assert_eq!(hours_ahead()?, "0");
    postgres.clock.set_ahead(Duration::from_hours(24))?;
    assert_eq!(hours_ahead()?, "24");
    postgres.clock.set_true()?;
    assert_eq!(hours_ahead()?, "0");
    Ok(())
}

#[test]
fn a_full_disk_refuses_only_the_writes_that_need_space() -> Result<()> {
    let postgres = FaultyPostgres::start()?;
    let database = postgres.new_database()?;
    database.sql("CREATE TABLE numbers AS SELECT 1 AS number")?;
    let grow = || database.sql("INSERT INTO numbers SELECT generate_series(1, 10000)");

    postgres.disk.fill()?;
    assert_eq!(database.sql("UPDATE numbers SET number = 2 RETURNING number")?, "2");
    let refusal = grow().expect_err("the table cannot grow").to_string();
    assert!(refusal.contains("No space left on device"), "{refusal}");
    assert_eq!(database.sql("SELECT count(*) FROM numbers")?, "1");
    postgres.disk.free()?;
    grow().map(drop)
}
