-- Storage format 2. This makes its tables, and sets those of format 1 aside. The gateway then moves the revisions over
-- in batches, and the next migration drops the old tables.
SET LOCAL search_path = fleetgraph;

-- In the order in which a running gateway takes them.
LOCK source IN EXCLUSIVE MODE;
LOCK head, source, live, revision, document;

ALTER TABLE revision RENAME TO revision_format_1;
ALTER TABLE document RENAME TO document_format_1;
ALTER INDEX revision_pkey RENAME TO revision_format_1_pkey;
ALTER INDEX document_pkey RENAME TO document_format_1_pkey;
DO $$ DECLARE unused regclass; BEGIN
    FOR unused IN SELECT indexrelid FROM pg_index WHERE indrelid = 'revision_format_1'::regclass AND NOT indisprimary LOOP
        EXECUTE format('DROP INDEX %s', unused);
    END LOOP;
END $$;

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
    -- Its row in `shared_values`.
    shared        uuid NOT NULL,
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
    text12 text COLLATE "C", text13 text COLLATE "C", text14 text COLLATE "C", text15 text COLLATE "C"
) WITH (autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX revision_by_name ON revision (kind, source, namespace, name, valid_to, valid_from);
CREATE INDEX revision_by_shared ON revision (shared);

-- What seldom changes from one revision to the next, stored once for all of a source's revisions that have it.
CREATE TABLE shared_values (
    -- A hash of the source's id and the other columns.
    id     uuid PRIMARY KEY,
    -- The values of indexed paths that fit no column of `revision`, under their positions.
    fields jsonb,
    -- For each relation that is no tracked list, the NAMESPACE/NAME of the objects that this one names.
    links  jsonb NOT NULL,
    labels jsonb,
    search text COLLATE "C" NOT NULL
);
-- Without `fastupdate`, as its pending list slows every lookup until the next vacuum.
CREATE INDEX shared_values_by_link ON shared_values USING gin (links jsonb_path_ops) WITH (fastupdate = off);

-- Each revision's object: whole, or as a patch against an earlier whole one, its base. A base outlives its revision
-- for as long as a patch needs it.
CREATE TABLE document (
    -- The revision's, or one from `retired_base`.
    id       bigint PRIMARY KEY,
    base     bigint,
    -- The bytes that the patches against this base, up to this one, have repeated from the patch before.
    repeated integer,
    body     jsonb,
    patch    jsonb
);
CREATE INDEX document_by_base ON document (base) WHERE base IS NOT NULL;

-- A scrub moves a base that it replaces to one of these ids, until it has reached the last patch against it.
CREATE SEQUENCE retired_base INCREMENT BY -1;

-- A list of one object that may have thousands of items, of which few change at a time.
CREATE TABLE tracked_list (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    valid_from timestamptz NOT NULL,
    -- The object's.
    created_at timestamptz,
    kind       smallint NOT NULL,
    source     text COLLATE "C" NOT NULL,
    namespace  text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    uid        text COLLATE "C" NOT NULL,
    -- A link's name, or `compliance`.
    list       text COLLATE "C" NOT NULL,
    UNIQUE (kind, source, namespace, name, uid, list)
);

-- A time for which such a list had an item in one state.
CREATE TABLE stay (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    list_id    bigint NOT NULL,
    valid_from timestamptz NOT NULL,
    valid_to   timestamptz NOT NULL,
    -- A link's NAMESPACE/NAME, or the name of a policy's cluster.
    key        text COLLATE "C" NOT NULL,
    state      text COLLATE "C"
);
CREATE INDEX stay_by_list ON stay (list_id, valid_to, valid_from);
CREATE INDEX stay_by_key ON stay (key, valid_to);

-- No plan depends on these, and sampling them would be most of ANALYZE's work.
ALTER TABLE shared_values ALTER fields SET STATISTICS 0, ALTER search SET STATISTICS 0;
ALTER TABLE document ALTER body SET STATISTICS 0, ALTER patch SET STATISTICS 0;

DO $$ BEGIN
    ALTER TABLE document ALTER body SET COMPRESSION lz4, ALTER patch SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    RAISE NOTICE 'this server was built without lz4; documents will be slower to read';
END $$;

-- A value with a patch applied. src/patch.rs describes the format, and must give the same results.
CREATE FUNCTION patched(base jsonb, patch jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    nested jsonb;
    key    text;
    piece  jsonb;
    items  jsonb[];
BEGIN
    IF jsonb_typeof(patch) = 'object' THEN
        nested := jsonb_path_query_array(
            patch, 'strict $.keyvalue() ? (@.value.type() == "object" || @.value.type() == "array").key');
        -- The copy has a stored value decompressed once.
        base := CASE WHEN jsonb_typeof(base) = 'object' THEN base #> '{}' ELSE '{}' END;
        FOR place IN 0 .. jsonb_array_length(nested) - 1 LOOP
            key := nested ->> place;
            IF patch -> key = '[null]' THEN
                base := base - key;
                patch := patch - key;
            ELSE
                patch := jsonb_set(patch, ARRAY[key], fleetgraph.patched(base -> key, patch -> key));
            END IF;
        END LOOP;
        RETURN base || patch;
    END IF;
    items := '{}';
    FOR place IN 0 .. jsonb_array_length(patch) - 1 LOOP
        piece := patch -> place;
        IF jsonb_array_length(piece) = 1 THEN
            items := array_append(items, piece -> 0);
        ELSIF jsonb_typeof(piece -> 1) = 'object' THEN
            items := array_append(items, fleetgraph.patched(base -> (piece -> 0)::int, piece -> 1));
        ELSE
            FOR taken IN (piece -> 0)::int .. (piece -> 0)::int + (piece -> 1)::int - 1 LOOP
                items := array_append(items, base -> taken);
            END LOOP;
        END IF;
    END LOOP;
    RETURN to_jsonb(items);
END $$;

-- The value at some keys of a patched document. It rebuilds only that part, and opens the base only if it must.
CREATE FUNCTION patched_part(base jsonb, patch jsonb, keys text[]) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 10 AS $$
DECLARE
    key text;
BEGIN
    FOREACH key IN ARRAY keys LOOP
        IF jsonb_typeof(patch) <> 'object' THEN
            RETURN NULL;
        END IF;
        patch := patch -> key;
        IF patch IS NULL THEN
            RETURN base #> keys;
        END IF;
    END LOOP;
    RETURN CASE
        WHEN jsonb_typeof(patch) NOT IN ('object', 'array') THEN patch
        WHEN patch <> '[null]' THEN fleetgraph.patched(base #> keys, patch)
    END;
END $$;

-- For the views, whose readers may not look names up in this schema, as `patched` does to call itself.
CREATE FUNCTION patched_for_view(base jsonb, patch jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN patched(base, patch);

-- Lookups that only some rows of a scan need. As subqueries or joins, they would keep it from running in parallel.
CREATE FUNCTION base_body(base_id bigint) RETURNS jsonb LANGUAGE sql STABLE PARALLEL SAFE COST 1
RETURN (SELECT body FROM document WHERE id = base_id);
CREATE FUNCTION shared_fields(shared uuid) RETURNS jsonb LANGUAGE sql STABLE PARALLEL SAFE COST 1
RETURN (SELECT fields FROM shared_values WHERE id = shared);

-- How far each kind has been pruned. `head.cutoff` is the earliest of these, and holds for a kind that has no row.
CREATE TABLE cutoff (
    kind    smallint PRIMARY KEY,
    before  timestamptz NOT NULL,
    -- Some changes up to this position are gone. An import can be dated before changes that were logged earlier.
    floor   bigint NOT NULL,
    -- The number of the last pruning that took changes out of the log. All kinds count together.
    pruning bigint NOT NULL
);
INSERT INTO cutoff SELECT kind.id, cutoff, floor, floor + prunings FROM kind, head WHERE cutoff IS NOT NULL;
-- A running gateway of format 1 reads `floor` first in every request, and so fails rather than answer wrongly.
ALTER TABLE head DROP floor, DROP prunings;
UPDATE head SET required_format = 8;

-- No older release writes beside this one, so none of its writes need following up. `redaction_version` is now the one
-- that all of a source's revisions have passed, and `redacted_seq` how far the next has come.
UPDATE source SET redacted_seq = 0, redaction_version = CASE WHEN redacted_seq < last_seq THEN 0 ELSE redaction_version END;
ALTER TABLE source DROP problems_seq;
ALTER TABLE live DROP redacted_hash;

-- Every release sets this search path in its transactions, and those from format 2 on name their format too. Each of
-- their writes begins in one of these tables.
CREATE FUNCTION refuse_other_format() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    RAISE 'the database has been upgraded to storage format 2, which this release of fleetgraph cannot write';
END $$;
DO $$ DECLARE guarded text; BEGIN
    FOREACH guarded IN ARRAY ARRAY['head', 'source', 'replica', 'revision', 'document'] LOOP
        EXECUTE format($trigger$
            CREATE TRIGGER format_2_only BEFORE INSERT OR UPDATE OR DELETE ON %I FOR EACH STATEMENT
            WHEN (current_setting('search_path') = 'fleetgraph' AND current_setting('fleetgraph.format', true) IS DISTINCT FROM '2')
            EXECUTE FUNCTION refuse_other_format()
        $trigger$, guarded);
    END LOOP;
END $$;
