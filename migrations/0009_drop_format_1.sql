SET LOCAL search_path = fleetgraph;

-- The gateway moves the revisions between the last migration and this one.
DO $$ BEGIN
    IF (SELECT count(*) FROM revision_format_1) <> (SELECT count(*) FROM revision) THEN
        RAISE 'some revisions are still in format 1; run `fleetgraph migrate`';
    END IF;
END $$;

-- A kind with the plural `problems` has had views with its group in their names since the view of problems came.
DROP VIEW IF EXISTS reporting.problems_history;
DROP TABLE revision_format_1, document_format_1;
