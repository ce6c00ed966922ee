-- What a user of PostGraphile would load: typed tables with only the needed columns, and an index for each query.
-- Rows are numbered in the gateway's order, so that both give the same pages.
CREATE SCHEMA typed;
SET LOCAL search_path = typed;

-- The concatenation decompresses each document once, where every `#>>` would do so again.
CREATE TEMPORARY TABLE picked ON COMMIT DROP AS
SELECT o ->> 'kind' AS kind, o #>> '{metadata,namespace}' AS namespace, o #>> '{metadata,name}' AS name,
       o -> 'spec' AS spec, o -> 'metadata' AS metadata,
       (o -> 'status') - '{conditions,validationsInfo}'::text[] #- '{inventory,disks}' #- '{inventory,cpu,flags}'
           #- '{inventory,interfaces}' #- '{progress,progressStages}' AS status,
       jsonb_path_query_array(o, '$.status.inventory.interfaces[*].macAddress')
           || jsonb_path_query_array(o, '$.status.inventory.interfaces[*].ipV4Addresses[*]')
           || jsonb_path_query_array(o, '$.metadata.labels.*') AS words
FROM (SELECT body || '{}' AS o FROM (TABLE public.plain_agent UNION ALL TABLE public.plain_other) AS plain OFFSET 0)
    AS documents;
ANALYZE picked (kind, namespace, name);

CREATE TABLE deployment AS
SELECT row_number() OVER (ORDER BY namespace, name)::int AS number, namespace, name,
       (spec -> 'installed')::boolean AS installed, spec ->> 'baseDomain' AS base_domain
FROM picked WHERE kind = 'ClusterDeployment';
ALTER TABLE deployment ADD PRIMARY KEY (number), ADD UNIQUE (namespace, name);

CREATE TABLE agent AS
SELECT row_number() OVER (ORDER BY a.namespace, a.name)::int AS number, a.namespace, a.name,
       (spec -> 'approved')::boolean AS approved, spec ->> 'hostname' AS hostname, status ->> 'role' AS role,
       status #>> '{progress,currentStage}' AS stage, status #>> '{debugInfo,state}' AS state,
       (status #> '{inventory,cpu,count}')::int AS cpus,
       (status #> '{inventory,memory,physicalBytes}')::bigint AS memory,
       status #>> '{inventory,systemVendor,serialNumber}' AS serial, d.number AS deployment
FROM picked a
LEFT JOIN deployment d
    ON (d.namespace, d.name) = (spec #>> '{clusterDeploymentName,namespace}', spec #>> '{clusterDeploymentName,name}')
WHERE kind = 'Agent' ORDER BY 1;
ALTER TABLE agent ADD PRIMARY KEY (number), ADD FOREIGN KEY (deployment) REFERENCES deployment,
    ALTER memory SET NOT NULL;
CREATE INDEX ON agent (stage, number);
CREATE INDEX ON agent (deployment, number);
CREATE INDEX ON agent (memory, number);
CREATE INDEX ON agent (memory DESC, number);

CREATE TABLE cluster AS
SELECT row_number() OVER (ORDER BY namespace, name)::int AS number, namespace, name, status ->> 'phase' AS phase
FROM picked WHERE kind = 'Cluster';
ALTER TABLE cluster ADD PRIMARY KEY (number);

CREATE TABLE machine AS
SELECT row_number() OVER (ORDER BY m.namespace, m.name)::int AS number, m.namespace, m.name,
       status ->> 'phase' AS phase, spec ->> 'version' AS version, c.number AS cluster
FROM picked m LEFT JOIN cluster c ON (c.namespace, c.name) = (m.namespace, spec ->> 'clusterName')
WHERE kind = 'Machine';
ALTER TABLE machine ADD PRIMARY KEY (number), ADD FOREIGN KEY (cluster) REFERENCES cluster;
CREATE INDEX ON machine (cluster);

CREATE TABLE vm AS
SELECT row_number() OVER (ORDER BY v.namespace, v.name)::int AS number, v.namespace, v.name,
       spec ->> 'vmSize' AS size, status ->> 'vmState' AS state, m.number AS machine
FROM picked v LEFT JOIN machine m ON (m.namespace, m.name) = (v.namespace, metadata #>> '{ownerReferences,0,name}')
WHERE kind = 'AzureMachine';
ALTER TABLE vm ADD PRIMARY KEY (number), ADD FOREIGN KEY (machine) REFERENCES machine;
CREATE INDEX ON vm (machine);

-- The rest is for the bare SQL alone, and outside the schema that PostGraphile serves.
CREATE TABLE public.agent_words AS
SELECT lower(concat_ws(' ', name, spec ->> 'hostname', status #>> '{inventory,systemVendor,serialNumber}', words)) AS words
FROM picked WHERE kind = 'Agent';

-- pgbench can vary only numbers, so it draws `n` and looks up the rest.
CREATE TABLE public.variant (n int PRIMARY KEY, stage text, number int NOT NULL, memory bigint);
