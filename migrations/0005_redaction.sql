SET LOCAL search_path = fleetgraph;

-- The source's revisions up to the count `redacted_seq` have passed this version of the built-in redaction rules.
-- A release with other rules moves only `last_seq`, which leaves what it wrote to be scrubbed.
ALTER TABLE source
    ADD redaction_version integer NOT NULL DEFAULT 0,
    ADD redacted_seq      bigint  NOT NULL DEFAULT 0;

-- Noise changes `fresh` without a revision. This equals `hash` where that copy has passed the rules.
ALTER TABLE live ADD redacted_hash uuid;
CREATE INDEX live_unredacted ON live (id) WHERE fresh IS NOT NULL AND redacted_hash IS DISTINCT FROM hash;

-- Whether the task follows a scrub, so that stored messages may still quote secrets.
ALTER TABLE problem_backlog ADD after_scrub boolean NOT NULL DEFAULT false;
