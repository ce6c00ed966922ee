SET LOCAL search_path = fleetgraph;

-- Release 0.1.0 could take a namespaced kind for a cluster-scoped one. It then filed a live source's objects under no
-- namespace, and those of one name replaced one another. Their documents still say where they belong.
-- The 15 built-in kinds come first, and were never wrong.
CREATE TEMPORARY TABLE misfiled ON COMMIT DROP AS
SELECT r.id, r.source, r.kind, d.body #>> '{metadata,namespace}' AS namespace
FROM revision r JOIN document d USING (id)
WHERE r.kind > 15 AND r.namespace = '' AND d.body #>> '{metadata,namespace}' <> '';

UPDATE revision r SET namespace = m.namespace FROM misfiled m WHERE r.id = m.id;
UPDATE live l SET namespace = m.namespace FROM misfiled m WHERE l.id = m.id;

-- Their history has deletions that never happened, so it is a gap. A new list finds the objects that are missing.
WITH relisted AS (
    UPDATE sync y SET checkpoint = NULL
    FROM (SELECT DISTINCT source, kind FROM misfiled) m, source s, kind k
    WHERE s.name = m.source AND k.id = m.kind AND y.source_id = s.id
      AND y.resource = concat_ws('.', k.definition #>> '{resource,plural}', nullif(k.definition #>> '{resource,group}', ''))
    RETURNING y.source_id, y.resource
)
INSERT INTO gap SELECT source_id, resource, NULL, now() FROM relisted;
