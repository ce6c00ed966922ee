SET LOCAL search_path = fleetgraph;

-- The field manager that made the change, where that can be told.
ALTER TABLE revision ADD manager text COLLATE "C";
-- The newest time in the object's `managedFields`, which are not stored.
ALTER TABLE live ADD managed_at timestamptz;

-- Finds the runs of a window, so that a diff costs what changed in it.
CREATE INDEX log_by_time ON log USING gist (tstzrange(least(earliest, latest), latest, '[]'));

-- Whether some labels meet each requirement of a label selector, as a link stores it.
CREATE FUNCTION selects(requirements jsonb, labels jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN requirements IS NOT NULL AND NOT EXISTS (
    SELECT FROM jsonb_array_elements(requirements) r, LATERAL (SELECT labels ->> (r ->> 'key') AS label) l
    WHERE CASE r ->> 'operator'
        WHEN 'In' THEN r -> 'values' ? label
        WHEN 'NotIn' THEN (r -> 'values' ? label) IS NOT TRUE
        WHEN 'Exists' THEN label IS NOT NULL
        WHEN 'DoesNotExist' THEN label IS NULL
    END IS NOT TRUE
);

UPDATE head SET required_format = 10;
