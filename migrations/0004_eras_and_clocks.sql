SET LOCAL search_path = fleetgraph;

-- A failover or a restore can lose the last changes, whose positions are then used again. So the log is cut into
-- eras, one for each run of a server, and a cursor names the era of its position. The first one is 0 and has no row.
CREATE TABLE era (
    after_position bigint PRIMARY KEY,
    id             bigint NOT NULL
);

-- The run of the server that the last era belongs to. Being unlogged, the row outlasts no crash and no failover.
CREATE UNLOGGED TABLE era_server (
    started_at timestamptz NOT NULL,
    -- It changes when a dump is restored.
    table_oid  bigint      NOT NULL
);
INSERT INTO era_server VALUES (pg_postmaster_start_time(), 'era_server'::regclass::oid);

ALTER TABLE head
    -- The last era.
    ADD era         bigint NOT NULL DEFAULT 0,
    -- How often the cut-off has moved past a change. `floor` stays put while a backdated import is the last of them.
    ADD prunings    bigint NOT NULL DEFAULT 0,
    -- The latest time that retention has believed.
    ADD believed_at timestamptz;

-- A gateway whose clock was ahead could leave it there, and nothing could be written before it.
UPDATE head SET cutoff = now() WHERE cutoff > now();

-- Counts the mirror's commits, so that it notices when one that it has made is gone.
ALTER TABLE source ADD commits bigint NOT NULL DEFAULT 0;

-- A time that a live source's clock has passed over: the mirror was not running, or the database's clock jumped.
CREATE TABLE leap (
    source_id integer     NOT NULL REFERENCES source ON DELETE CASCADE,
    since     timestamptz NOT NULL,
    until     timestamptz NOT NULL,
    PRIMARY KEY (source_id, until)
);

ALTER TABLE sync
    -- When the last complete list began. The mirror is known to have been right then.
    ADD listed_at       timestamptz,
    -- Since when some object has been set aside. That is an open gap.
    ADD set_aside_since timestamptz;
UPDATE sync y SET
    listed_at = (SELECT max(until) FROM gap g WHERE (g.source_id, g.resource) = (y.source_id, y.resource)),
    set_aside_since = CASE WHEN set_aside <> '{}' THEN confirmed_at END;

-- Whether noise has ever changed the row's labels or indexed values, which then differ from its revision's.
ALTER TABLE live ADD has_indexed_noise boolean NOT NULL DEFAULT false;
CREATE INDEX live_with_indexed_noise ON live (id) WHERE has_indexed_noise;

-- A lease that ends too far ahead was written by a clock that was wrong, and would keep every replica out.
CREATE FUNCTION is_held(lease_until timestamptz) RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
    RETURN lease_until BETWEEN now() AND statement_timestamp() + interval '20 s';
