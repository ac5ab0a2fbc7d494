-- Deleting a project touches no row that pods write, so it holds up no books. The worker deletes those, in batches.
ALTER TABLE apps DROP CONSTRAINT apps_project_id_fkey;

CREATE OR REPLACE FUNCTION purge_deleted_project() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO deleted_projects (id) VALUES (OLD.id);
    RETURN NULL;
END
$$;

DROP FUNCTION purge_project;
-- Deletes one batch. Returns whether there may be more.
CREATE FUNCTION purge_project(project uuid) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    name text;
    deleted bigint;
BEGIN
    FOREACH name IN ARRAY ARRAY['journal', 'claims', 'requests', 'recorded_steps', 'rollups', 'prune_marks',
                                'conversation_activity', 'units', 'arm_sums', 'spend', 'spend_sums', 'key_spend',
                                'conversations', 'apps'] LOOP
        EXECUTE format('DELETE FROM %1$I WHERE ctid = ANY(ARRAY(SELECT ctid FROM %1$I WHERE project_id = $1 LIMIT 10000))', name)
            USING project;
        GET DIAGNOSTICS deleted = ROW_COUNT;
        -- One table at a time, so that it cannot deadlock with a pod.
        IF deleted > 0 THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END
$$;

-- Each key's limit on requests a minute, for all pods. Every request puts `drained_at` later by its share of a minute.
CREATE UNLOGGED TABLE rate_limits (
    key_id uuid PRIMARY KEY,
    per_minute integer NOT NULL,
    drained_at timestamptz NOT NULL
);
