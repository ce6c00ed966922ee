SET LOCAL search_path = fleetgraph;

-- A kind's state as of now: the one definition of stale, for the APIs and the views alike. Nobody is left to record
-- that a mirror has died, so that shows in its lease, or in how long ago it last confirmed the kind.
CREATE FUNCTION state_now(recorded text, confirmed_at timestamptz, lease_until timestamptz) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE
    WHEN recorded IN ('IMPORTED', 'STALE', 'FORBIDDEN') THEN recorded
    WHEN NOT is_held(lease_until) OR recorded <> 'SYNCING' AND confirmed_at < now() - interval '80 s' THEN 'STALE'
    ELSE recorded
END;
