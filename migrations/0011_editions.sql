-- Each gateway keeps a copy of `live` and of the open problems in memory. Triggers note every edit of those tables, so
-- that no write can pass the copies by.
SET LOCAL search_path = fleetgraph;

-- In the order in which a running gateway takes them.
LOCK source IN EXCLUSIVE MODE;
LOCK head, live, revision, problem;

-- The rows that one statement has added, changed or removed.
CREATE TABLE edit (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- They are rows of `live` otherwise.
    of_problems boolean  NOT NULL,
    ids         bigint[] NOT NULL
);

-- The last edits, numbered in commit order.
CREATE TABLE edition (
    number bigint PRIMARY KEY,
    -- After a failover or a restore a number is used again, with another stamp.
    stamp  uuid NOT NULL,
    edit   bigint
);

ALTER TABLE head ADD edition bigint NOT NULL DEFAULT 0, ADD edition_stamp uuid NOT NULL DEFAULT gen_random_uuid();
INSERT INTO edition SELECT edition, edition_stamp, NULL FROM head;

CREATE FUNCTION note_edit() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    edited bigint[];
BEGIN
    CASE TG_OP
        WHEN 'INSERT' THEN edited := ARRAY(SELECT id FROM new_rows);
        WHEN 'DELETE' THEN edited := ARRAY(SELECT id FROM old_rows);
        ELSE edited := ARRAY(SELECT id FROM old_rows UNION SELECT id FROM new_rows);
    END CASE;
    IF edited <> '{}' THEN
        INSERT INTO fleetgraph.edit (of_problems, ids) VALUES (TG_TABLE_NAME = 'problem', edited);
    END IF;
    RETURN NULL;
END $$;

DO $$ DECLARE copied text; BEGIN
    FOREACH copied IN ARRAY ARRAY['live', 'problem'] LOOP
        EXECUTE format($triggers$
            CREATE TRIGGER added AFTER INSERT ON %1$I REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION note_edit();
            CREATE TRIGGER changed AFTER UPDATE ON %1$I REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
                EXECUTE FUNCTION note_edit();
            CREATE TRIGGER removed AFTER DELETE ON %1$I REFERENCING OLD TABLE AS old_rows EXECUTE FUNCTION note_edit();
        $triggers$, copied);
    END LOOP;
END $$;

-- A copy that is more than 10,000 editions behind is loaded anew.
CREATE FUNCTION number_edit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    WITH moved AS (
        UPDATE fleetgraph.head SET edition = edition + 1, edition_stamp = gen_random_uuid() RETURNING edition, edition_stamp
    ), numbered AS (
        INSERT INTO fleetgraph.edition SELECT edition, edition_stamp, NEW.id FROM moved
    ), forgotten AS (
        DELETE FROM fleetgraph.edition WHERE number = (SELECT edition - 10000 FROM moved) RETURNING edit
    )
    DELETE FROM fleetgraph.edit WHERE id = (SELECT edit FROM forgotten);
    RETURN NULL;
END $$;

-- It runs at the commit, so `head` is still locked last.
CREATE CONSTRAINT TRIGGER numbered AFTER INSERT ON edit INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION number_edit();

-- Filters and orders on the present use the indexes in memory.
DROP INDEX live_by_name, live_by_age, live_by_youth, live_by_label;
DO $$ DECLARE unused regclass; BEGIN
    FOR unused IN SELECT oid FROM pg_class WHERE relnamespace = 'fleetgraph'::regnamespace AND relname LIKE 'live_by_slot%' LOOP
        EXECUTE format('DROP INDEX %s', unused);
    END LOOP;
END $$;
-- Its two indexes go with it. The upgrade from format 1 has dropped it already.
ALTER TABLE live DROP IF EXISTS bulky;
ALTER TABLE revision DROP IF EXISTS bulky;

UPDATE head SET required_format = 11;
