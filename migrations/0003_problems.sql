SET LOCAL search_path = fleetgraph;

-- What the catalog's rules find wrong, worked out from the revisions as they are written. A row is one phase of a
-- problem: a time for which its message stayed the same.
CREATE TABLE problem (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    valid_from   timestamptz NOT NULL,
    valid_to     timestamptz NOT NULL,
    -- Since when the rule's condition has been recorded without a break.
    held_since   timestamptz NOT NULL,
    -- From when it counts as a problem. Under a time limit this is the deadline, which may be still to come.
    opened_at    timestamptz NOT NULL,
    -- When it began by the object's own word, which may be before it was recorded.
    since        timestamptz NOT NULL,
    -- The object's.
    created_at   timestamptz,
    source_id    integer  NOT NULL REFERENCES source ON DELETE CASCADE,
    kind         smallint NOT NULL,
    -- Whether another phase follows.
    continued    boolean  NOT NULL,
    namespace    text COLLATE "C" NOT NULL,
    name         text COLLATE "C" NOT NULL,
    uid          text COLLATE "C" NOT NULL,
    rule         text COLLATE "C" NOT NULL,
    -- The cluster as the object itself names it, or empty. With another name there, it is another problem.
    own_cluster  text NOT NULL,
    message      text NOT NULL,
    -- ClusterDeployment, Cluster or ManagedCluster. The namespace of the last is empty.
    cluster_kind      text,
    cluster_namespace text COLLATE "C",
    cluster_name      text COLLATE "C",
    -- NAMESPACE/NAME of the object of this kind whose problem it is shown as.
    reported_as  text COLLATE "C",
    -- The kinds that a caller must be able to list to see the problem: in its namespace, and in all.
    read_nearby   smallint[] NOT NULL,
    read_anywhere smallint[] NOT NULL,
    -- The same for seeing the cluster, in its namespace.
    cluster_read  smallint[] NOT NULL
);
CREATE INDEX problem_by_object ON problem (source_id, kind, namespace, name, valid_to);
CREATE INDEX problem_by_end ON problem (valid_to);
CREATE INDEX problem_by_cluster ON problem (cluster_name, valid_to);
CREATE INDEX problem_by_stand_in ON problem (reported_as, cluster_name, valid_to) WHERE reported_as IS NOT NULL;

-- Objects whose problems must be worked out again from a time on: those of a kind, after a namespace and name.
CREATE TABLE problem_backlog (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- No foreign key: checking one would lock the source while `head` is locked, against the writers' order.
    source_id       integer  NOT NULL,
    kind            smallint NOT NULL,
    since           timestamptz NOT NULL,
    -- Whether the stored problems follow other rules than the catalog's, so that none can be served meanwhile.
    outdated        boolean NOT NULL,
    after_namespace text NOT NULL DEFAULT '',
    after_name      text NOT NULL DEFAULT ''
);

-- The last revision whose problems are stored. It lags behind `last_seq` where the release before has written.
ALTER TABLE source ADD problems_seq bigint NOT NULL DEFAULT 0;
UPDATE source SET problems_seq = last_seq;

CREATE INDEX gap_before_first_list ON gap (source_id, resource) WHERE since IS NULL;

-- The name passes to the view of problems. A kind with that plural gets a view with its group in the name.
DROP VIEW IF EXISTS reporting.problems;
