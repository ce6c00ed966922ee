-- The mirror's tables. They are private to the gateway; tools read the schema `reporting`.
SET LOCAL search_path = fleetgraph;

-- One row. Every change locks it last, which makes the order of positions the order of commits.
CREATE TABLE head (
    single          boolean PRIMARY KEY DEFAULT true CHECK (single),
    database_id     uuid    NOT NULL DEFAULT gen_random_uuid(),
    -- The newest migration that a release must know to use this database.
    required_format bigint  NOT NULL DEFAULT 1,
    -- The number of changes ever logged.
    position        bigint  NOT NULL DEFAULT 0,
    -- Grows when the catalog, the set of sources or a kind's state changes.
    generation      bigint  NOT NULL DEFAULT 0,
    catalog_version bigint  NOT NULL DEFAULT 0,
    index_version   integer NOT NULL DEFAULT 0,
    -- History before this time is gone, and so are some changes up to the position `floor`.
    -- They are kept apart because an import can be dated before changes that were logged earlier.
    cutoff          timestamptz,
    floor           bigint  NOT NULL DEFAULT 0
);
INSERT INTO head DEFAULT VALUES;

CREATE TABLE kind (
    id         smallint PRIMARY KEY,
    definition json NOT NULL
);

CREATE TABLE source (
    id          integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name        text COLLATE "C" NOT NULL UNIQUE,
    imported    boolean NOT NULL,
    -- The uid of the cluster's kube-system namespace.
    cluster_uid text,
    -- Grows with each change of holder. A write names its epoch, so a deposed holder writes nothing.
    epoch       bigint NOT NULL DEFAULT 0,
    holder      uuid,
    lease_until timestamptz NOT NULL DEFAULT 'epoch',
    last_seq    bigint NOT NULL DEFAULT 0,
    -- No revision will be dated before this.
    sealed_at   timestamptz
);

-- The running gateways and the sources that each can mirror, so that sources spread over them.
CREATE TABLE replica (
    id      uuid PRIMARY KEY,
    sources integer[] NOT NULL,
    seen_at timestamptz NOT NULL
);

-- How far one resource of one source is mirrored.
CREATE TABLE sync (
    source_id    integer NOT NULL REFERENCES source ON DELETE CASCADE,
    resource     text    NOT NULL,
    state        text    NOT NULL,
    error        text,
    -- The resource as this source presents it, and the CRD revision that it was read from.
    served       jsonb,
    crd_stamp    text,
    -- Where the watch resumes. It commits with the rows, and is null while a list is incomplete.
    checkpoint   text,
    confirmed_at timestamptz,
    -- Tells a writer that lost its connection whether its last commit went through.
    last_batch   uuid,
    -- Objects that could not be stored: NAMESPACE/NAME to the reason.
    set_aside    jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (source_id, resource)
);

-- A closed time for which changes may have been missed. Open ones follow from `sync`.
CREATE TABLE gap (
    source_id integer NOT NULL REFERENCES source ON DELETE CASCADE,
    resource  text    NOT NULL,
    since     timestamptz,
    until     timestamptz NOT NULL
);
CREATE INDEX gap_by_end ON gap (until);

-- Every state of every object. Rows are narrow, so that choosing among them opens no document.
CREATE TABLE revision (
    -- The source's id times 2^40, plus a count within the source.
    id            bigint PRIMARY KEY,
    previous      bigint,
    valid_from    timestamptz NOT NULL,
    valid_to      timestamptz NOT NULL,
    created_at    timestamptz,
    index_version integer  NOT NULL,
    kind          smallint NOT NULL,
    -- 1 added, 2 modified, 3 deleted. A deletion is a revision that holds the last state.
    change        smallint NOT NULL,
    after_gap     boolean  NOT NULL,
    -- Whether the text columns together are too long for `live_values`.
    bulky         boolean  NOT NULL,
    -- Of the document.
    hash          uuid NOT NULL,
    source        text COLLATE "C" NOT NULL,
    -- Empty for a cluster-scoped object.
    namespace     text COLLATE "C" NOT NULL,
    name          text COLLATE "C" NOT NULL,
    uid           text COLLATE "C" NOT NULL,
    -- The values of the kind's indexed paths, which take these columns in their order. Times are microseconds.
    number0 bigint, number1 bigint, number2 bigint, number3 bigint,
    number4 bigint, number5 bigint, number6 bigint, number7 bigint,
    flag0 boolean, flag1 boolean, flag2 boolean, flag3 boolean,
    text0 text COLLATE "C", text1 text COLLATE "C", text2 text COLLATE "C", text3 text COLLATE "C",
    text4 text COLLATE "C", text5 text COLLATE "C", text6 text COLLATE "C", text7 text COLLATE "C",
    text8 text COLLATE "C", text9 text COLLATE "C", text10 text COLLATE "C", text11 text COLLATE "C",
    text12 text COLLATE "C", text13 text COLLATE "C", text14 text COLLATE "C", text15 text COLLATE "C",
    -- Those that fit no column, under their positions.
    fields        jsonb,
    -- For each relation, the NAMESPACE/NAME of the objects that this one names.
    links         jsonb NOT NULL,
    labels        jsonb,
    search        text COLLATE "C" NOT NULL
);
CREATE INDEX revision_by_name ON revision (kind, source, namespace, name, valid_to, valid_from);
-- Without `fastupdate`, as its pending list slows every lookup until the next vacuum.
CREATE INDEX revision_by_link ON revision USING gin (links jsonb_path_ops) WITH (fastupdate = off);

CREATE TABLE document (
    id   bigint PRIMARY KEY,
    body jsonb NOT NULL
);

-- A copy of the open revisions but deletions. The catalog adds indexes, here and there, for `sorted` paths.
CREATE TABLE live (
    id            bigint NOT NULL UNIQUE,
    valid_from    timestamptz NOT NULL,
    created_at    timestamptz,
    kind          smallint NOT NULL,
    bulky         boolean  NOT NULL,
    -- Of `fresh` where there is one.
    hash          uuid NOT NULL,
    -- Of the object without its noise.
    digest        uuid NOT NULL,
    source        text COLLATE "C" NOT NULL,
    namespace     text COLLATE "C" NOT NULL,
    name          text COLLATE "C" NOT NULL,
    uid           text COLLATE "C" NOT NULL,
    number0 bigint, number1 bigint, number2 bigint, number3 bigint,
    number4 bigint, number5 bigint, number6 bigint, number7 bigint,
    flag0 boolean, flag1 boolean, flag2 boolean, flag3 boolean,
    text0 text COLLATE "C", text1 text COLLATE "C", text2 text COLLATE "C", text3 text COLLATE "C",
    text4 text COLLATE "C", text5 text COLLATE "C", text6 text COLLATE "C", text7 text COLLATE "C",
    text8 text COLLATE "C", text9 text COLLATE "C", text10 text COLLATE "C", text11 text COLLATE "C",
    text12 text COLLATE "C", text13 text COLLATE "C", text14 text COLLATE "C", text15 text COLLATE "C",
    fields        jsonb,
    links         jsonb NOT NULL,
    labels        jsonb,
    search        text COLLATE "C" NOT NULL,
    -- The whole object, where only noise has changed since the revision.
    fresh         jsonb,
    PRIMARY KEY (kind, source, namespace, name)
) WITH (autovacuum_vacuum_scale_factor = 0.05);
-- An eighth of the table's size, and enough for counts and groups on indexed paths.
CREATE INDEX live_values ON live (kind, source, namespace) INCLUDE (
    number0, number1, number2, number3, number4, number5, number6, number7, flag0, flag1, flag2, flag3,
    text0, text1, text2, text3, text4, text5, text6, text7, text8, text9, text10, text11, text12, text13, text14, text15
) WHERE NOT bulky;
CREATE INDEX live_bulky ON live (kind) WHERE bulky;
CREATE INDEX live_by_name ON live (kind, name);
CREATE INDEX live_by_age ON live (kind, created_at NULLS LAST, source, namespace, name);
CREATE INDEX live_by_youth ON live (kind, created_at DESC NULLS LAST, source, namespace, name);
CREATE INDEX live_by_link ON live USING gin (links jsonb_path_ops) WITH (fastupdate = off);
CREATE INDEX live_refreshed ON live (id) WHERE fresh IS NOT NULL;
CREATE INDEX live_by_label ON live USING gin (labels jsonb_path_ops) WITH (fastupdate = off);

-- Runs of revisions in commit order. The last one is at `position`, and the others count down from it.
CREATE TABLE log (
    position bigint PRIMARY KEY,
    first_id bigint NOT NULL,
    last_id  bigint NOT NULL UNIQUE,
    earliest timestamptz NOT NULL,
    latest   timestamptz NOT NULL,
    kind     smallint NOT NULL
);

-- No plan depends on these, and sampling them would be most of ANALYZE's work.
ALTER TABLE revision ALTER fields SET STATISTICS 0, ALTER search SET STATISTICS 0;
ALTER TABLE live ALTER fields SET STATISTICS 0, ALTER search SET STATISTICS 0, ALTER fresh SET STATISTICS 0;
ALTER TABLE document ALTER body SET STATISTICS 0;

DO $$ BEGIN
    ALTER TABLE document ALTER body SET COMPRESSION lz4;
    ALTER TABLE live ALTER fresh SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    RAISE NOTICE 'this server was built without lz4; documents will be slower to read';
END $$;

-- A JSON value as an SQL one, or null if it is of another type. No stored value can make these fail.
CREATE FUNCTION as_text(value jsonb) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN jsonb_typeof(value) = 'string' THEN value #>> '{}' END;

CREATE FUNCTION as_number(value jsonb) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN jsonb_typeof(value) = 'number' THEN value::numeric END;

CREATE FUNCTION as_integer(value jsonb, bound numeric) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN jsonb_typeof(value) <> 'number' THEN NULL
            WHEN value::numeric % 1 = 0 AND value::numeric >= -bound AND value::numeric < bound THEN trunc(value::numeric) END;

CREATE FUNCTION as_boolean(value jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN jsonb_typeof(value) = 'boolean' THEN value::boolean END;

CREATE FUNCTION as_type(value jsonb, wanted text) RETURNS jsonb LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN jsonb_typeof(value) = wanted THEN value END;

-- PostgreSQL 15 has no cast that may fail quietly, so the pattern knows the calendar.
CREATE FUNCTION as_time(value jsonb) RETURNS timestamptz LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN value #>> '{}' COLLATE "C" ~
    '^(?!0000)(?:[0-9]{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)'
    '|(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)-02-29)'
    '[Tt](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:[.][0-9]{1,9})?(?:[Zz]|[-+](?:0[0-9]|1[0-5]):[0-5][0-9])$'
    THEN (value #>> '{}')::timestamptz END;

CREATE FUNCTION micros(instant timestamptz) RETURNS numeric LANGUAGE sql STABLE PARALLEL SAFE
RETURN trunc(extract(epoch FROM instant) * 1000000);

-- Its views are derived from the catalog when a gateway starts.
DO $$ BEGIN
    IF to_regnamespace('reporting') IS NULL THEN CREATE SCHEMA reporting; END IF;
END $$;
