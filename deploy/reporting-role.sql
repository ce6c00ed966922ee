-- A role for Grafana and other BI tools. It reads the views in the schema `reporting`, including those that later
-- kinds add, and nothing in the schema `fleetgraph`. The views bypass Kubernetes RBAC: the role sees every source
-- and namespace.
--
-- Run this in the gateway's database after the gateway has first started, as a superuser or as the administrator who
-- created the gateway's role. It is safe to repeat.
--
--   psql "$ADMIN_URL" --file deploy/reporting-role.sql --command '\password fleetgraph_reporting'

DO $$
DECLARE
    gateway name := (SELECT tableowner FROM pg_tables WHERE schemaname = 'fleetgraph' AND tablename = 'revision');
    borrows_role boolean := NOT pg_has_role(gateway, 'USAGE');
BEGIN
    IF gateway IS NULL THEN
        RAISE EXCEPTION 'the database % has no fleetgraph tables', current_database()
            USING HINT = 'Connect to the gateway''s database, and run `fleetgraph migrate` first.';
    END IF;
    IF to_regrole('fleetgraph_reporting') IS NULL THEN
        CREATE ROLE fleetgraph_reporting LOGIN;
    END IF;

    -- Only their owner can grant the views. On a managed service the administrator is no superuser, but may join that role.
    IF borrows_role THEN
        EXECUTE format('GRANT %I TO %I', gateway, current_user);
    END IF;
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO fleetgraph_reporting', current_database());
    GRANT USAGE ON SCHEMA reporting TO fleetgraph_reporting;
    GRANT SELECT ON ALL TABLES IN SCHEMA reporting TO fleetgraph_reporting;
    EXECUTE format(
        'ALTER DEFAULT PRIVILEGES FOR ROLE %I IN SCHEMA reporting GRANT SELECT ON TABLES TO fleetgraph_reporting',
        gateway
    );
    IF borrows_role THEN
        EXECUTE format('REVOKE %I FROM %I', gateway, current_user);
    END IF;

    ALTER ROLE fleetgraph_reporting SET search_path = reporting;
    -- A forgotten query or transaction would hold up vacuuming, and the views' next upgrade.
    ALTER ROLE fleetgraph_reporting SET statement_timeout = '2min';
    ALTER ROLE fleetgraph_reporting SET idle_in_transaction_session_timeout = '5min';
END $$;
