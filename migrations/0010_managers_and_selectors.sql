SET LOCAL search_path = fleetgraph;

-- The field manager that made the change, where that can be told.
ALTER TABLE revision ADD manager text COLLATE "C";
-- The newest time in the object's `managedFields`, which are not stored.
ALTER TABLE live ADD managed_at timestamptz;

-- Finds the runs of a window, so that a diff costs what changed in it.
CREATE INDEX log_by_time ON log USING gist (tstzrange(least(earliest, latest), latest, '[]'));

-- Whether an object's labels meet a selector, both as src/catalog/selector.rs stores them.
CREATE FUNCTION selects(requirements jsonb, terms jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN NOT EXISTS (
    SELECT FROM jsonb_array_elements(requirements) r
    WHERE (terms ?| ARRAY(SELECT jsonb_array_elements_text(r -> 'terms'))) <> (r -> 'wanted')::boolean
);

UPDATE head SET required_format = 10;
