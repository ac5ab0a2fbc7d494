ALTER TABLE projects ADD personal_keys boolean NOT NULL DEFAULT false;

ALTER TABLE members
    -- The projects that the role holds in. NULL is all of them.
    ADD project_ids uuid[],
    -- The issuer and the subject that the member signs in as.
    ADD sso_identity text,
    -- A role that a group gave ends with the membership of that group.
    ADD role_from_groups boolean NOT NULL DEFAULT false;
CREATE UNIQUE INDEX ON members (org_id, sso_identity);

ALTER TABLE gateway_keys
    ADD member_id uuid REFERENCES members ON DELETE SET NULL,
    ADD models text[] NOT NULL DEFAULT '{}',
    ADD budget_is_hard boolean NOT NULL DEFAULT true;

-- A key's budget is on its own row, and its spend in `key_spend`.
CREATE TABLE budgets (
    -- The id of the organisation, project or member that it is for.
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES organisations ON DELETE CASCADE,
    project_id uuid REFERENCES projects ON DELETE CASCADE,
    member_id uuid REFERENCES members ON DELETE CASCADE,
    scope text NOT NULL CHECK (scope IN ('organisation', 'project', 'person')),
    monthly bigint NOT NULL,
    is_hard boolean NOT NULL,
    -- What was spent in that month, with unpriced calls at the cautious rate.
    month date NOT NULL,
    spent bigint NOT NULL
) WITH (fillfactor = 50);
CREATE INDEX ON budgets (org_id);

CREATE FUNCTION this_month() RETURNS date LANGUAGE sql STABLE RETURN date_trunc('month', now() AT TIME ZONE 'UTC')::date;

CREATE TABLE single_sign_on (
    org_id uuid PRIMARY KEY REFERENCES organisations ON DELETE CASCADE,
    config jsonb NOT NULL,
    sealed_secret bytea NOT NULL
);

CREATE TABLE webhooks (
    org_id uuid PRIMARY KEY REFERENCES organisations ON DELETE CASCADE,
    host text NOT NULL,
    thresholds integer[] NOT NULL,
    -- The signing secret and the whole address, which for Slack is a secret too.
    sealed bytea NOT NULL
);

-- An outbox. `event` names what happened, so that it is told once.
CREATE TABLE alerts (
    org_id uuid NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    event text NOT NULL,
    id uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    kind text NOT NULL,
    text text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    attempts integer NOT NULL DEFAULT 0,
    -- NULL once it is sent, or given up.
    due_at timestamptz DEFAULT now(),
    sent_at timestamptz,
    failure text,
    PRIMARY KEY (org_id, event)
);
CREATE INDEX ON alerts (due_at) WHERE due_at IS NOT NULL;

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['budgets', 'single_sign_on', 'webhooks', 'alerts'] LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format('CREATE POLICY tenant ON %I USING (org_id = current_org())', name);
        EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %I TO pg_database_owner', name);
    END LOOP;
END
$$;

-- The tables that pods write have no foreign keys, so a project's rows there go by this.
CREATE FUNCTION purge_project(project uuid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['journal', 'claims', 'requests', 'recorded_steps', 'rollups', 'key_spend', 'prune_marks',
                                'conversation_activity', 'units', 'arm_sums', 'spend', 'conversations'] LOOP
        EXECUTE format('DELETE FROM %I WHERE project_id = $1', name) USING project;
    END LOOP;
END
$$;

-- Calls that were under way can still write, so the worker purges each of these again for a day.
CREATE TABLE deleted_projects (id uuid PRIMARY KEY, at timestamptz NOT NULL DEFAULT now());

CREATE FUNCTION purge_deleted_project() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM purge_project(OLD.id);
    INSERT INTO deleted_projects (id) VALUES (OLD.id);
    RETURN NULL;
END
$$;
CREATE TRIGGER purge AFTER DELETE ON projects FOR EACH ROW EXECUTE FUNCTION purge_deleted_project();
