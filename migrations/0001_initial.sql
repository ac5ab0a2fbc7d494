-- Money is in billionths of a US dollar.

CREATE TABLE organisations (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- An account belongs to one organisation, so that no organisation's reset link opens another's door.
CREATE TABLE members (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES organisations ON DELETE CASCADE,
    -- The first owner signs in by link, and has no address until they set one.
    email text,
    password_hash text,
    role text NOT NULL CHECK (role IN ('owner', 'admin', 'viewer')),
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (email, org_id)
);
CREATE INDEX ON members (org_id);

CREATE TABLE projects (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES organisations ON DELETE CASCADE,
    name text NOT NULL,
    instruction jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (org_id, name)
);

-- A JWT names one of these rows, and works only while the row is there.
CREATE TABLE tokens (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES organisations ON DELETE CASCADE,
    member_id uuid NOT NULL REFERENCES members ON DELETE CASCADE,
    kind text NOT NULL CHECK (kind IN ('session', 'admin')),
    name text NOT NULL,
    project_id uuid REFERENCES projects ON DELETE CASCADE,
    read_only boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON tokens (org_id);
CREATE INDEX ON tokens (member_id);

CREATE TABLE links (
    hash bytea PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES organisations ON DELETE CASCADE,
    member_id uuid NOT NULL REFERENCES members ON DELETE CASCADE,
    purpose text NOT NULL CHECK (purpose IN ('sign_in', 'password')),
    expires_at timestamptz NOT NULL,
    UNIQUE (member_id, purpose)
);

-- Keyed by a hash, since people type passwords into the address field.
CREATE TABLE sign_in_attempts (
    email_hash bytea PRIMARY KEY,
    attempts integer NOT NULL,
    since timestamptz NOT NULL
);

CREATE TABLE audit_log (
    id uuid NOT NULL,
    org_id uuid NOT NULL REFERENCES organisations ON DELETE CASCADE,
    at timestamptz NOT NULL DEFAULT now(),
    actor text NOT NULL,
    face text NOT NULL,
    operation text NOT NULL,
    project text,
    subject text NOT NULL,
    before jsonb NOT NULL,
    after jsonb NOT NULL,
    PRIMARY KEY (org_id, id)
);

-- What gateway pods cache.

CREATE TABLE gateway_keys (
    id uuid PRIMARY KEY,
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    name text NOT NULL,
    hash bytea NOT NULL UNIQUE,
    hint text NOT NULL,
    source text,
    requests_per_minute integer,
    monthly_budget bigint,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
CREATE INDEX ON gateway_keys (project_id);

CREATE TABLE providers (
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    name text NOT NULL,
    config jsonb NOT NULL,
    sealed_key bytea,
    set_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (project_id, name)
);

CREATE TABLE routes (
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    name text NOT NULL,
    targets jsonb NOT NULL,
    PRIMARY KEY (project_id, name)
);

CREATE TABLE prices (
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    model text NOT NULL,
    price jsonb NOT NULL,
    PRIMARY KEY (project_id, model)
);

CREATE TABLE plan_settings (
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    source text NOT NULL,
    settings jsonb NOT NULL,
    PRIMARY KEY (project_id, source)
);

-- A row's lock is what advances its gates one event at a time.
CREATE TABLE apps (
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    name text NOT NULL,
    gates jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (project_id, name)
) WITH (fillfactor = 50);

-- What gateway pods write. These tables have no foreign keys, which would cost a lookup for every row.

CREATE TABLE journal (
    project_id uuid NOT NULL,
    key uuid NOT NULL,
    entry bytea NOT NULL,
    plans_digest bigint NOT NULL,
    ambiguous boolean NOT NULL DEFAULT false,
    used_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project_id, key)
);

-- A sample, a skip or a verdict counts only for the attempt that inserts its row here.
CREATE TABLE claims (
    project_id uuid NOT NULL,
    key uuid NOT NULL,
    skipped boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project_id, key)
);

CREATE TABLE requests (
    project_id uuid NOT NULL,
    -- A version 7 UUID: its order is the order in time.
    id uuid NOT NULL,
    started_at timestamptz NOT NULL,
    conversation uuid NOT NULL,
    source text NOT NULL,
    endpoint text NOT NULL,
    provider text NOT NULL,
    model text NOT NULL,
    status integer NOT NULL,
    skipped boolean NOT NULL,
    input_tokens bigint NOT NULL,
    cached_input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost bigint,
    duration_ms bigint NOT NULL,
    -- JSON, kept as text because a model can write characters that jsonb refuses.
    trace text,
    PRIMARY KEY (project_id, id)
);
CREATE INDEX ON requests (project_id, source, id);
CREATE INDEX ON requests (conversation);
CREATE INDEX ON requests (project_id, id) WHERE skipped;
CREATE INDEX ON requests (project_id, id) WHERE status >= 400;

CREATE TABLE recorded_steps (
    project_id uuid NOT NULL,
    key uuid NOT NULL,
    source text NOT NULL,
    sealed bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (project_id, key)
);
CREATE INDEX ON recorded_steps (project_id, created_at);
-- Encrypted bytes do not compress.
ALTER TABLE recorded_steps ALTER sealed SET STORAGE EXTERNAL;

-- Every sum is kept by the minute, the hour and the day, so a report reads about a hundred rows a series.
CREATE TABLE rollups (
    project_id uuid NOT NULL,
    grain_seconds integer NOT NULL,
    bucket timestamptz NOT NULL,
    source text NOT NULL,
    scope text NOT NULL,
    name text NOT NULL,
    counts jsonb NOT NULL,
    PRIMARY KEY (project_id, grain_seconds, bucket, source, scope, name)
) WITH (fillfactor = 80);

CREATE TABLE key_spend (
    project_id uuid NOT NULL,
    key_id uuid NOT NULL,
    month date NOT NULL,
    spend bigint NOT NULL,
    PRIMARY KEY (key_id, month)
) WITH (fillfactor = 50);

CREATE FUNCTION add_counts(a jsonb, b jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE AS $$
    SELECT a || coalesce(jsonb_object_agg(key, least(coalesce((a -> key)::numeric, 0) + value::numeric, 1e18)), '{}')
    FROM jsonb_each(b)
$$;

-- Lets a statement refuse to keep the recorded steps of an app that is off, whatever a pod still believes.
CREATE FUNCTION plan_mode(project uuid, app text) RETURNS text LANGUAGE sql STABLE RETURN coalesce((
    SELECT settings ->> 'mode' FROM plan_settings
    WHERE project_id = project AND source IN (app, '*') ORDER BY source = '*' LIMIT 1
), 'off');

-- Pods hear of a change by its project's id. The argument names the column that holds it.
CREATE FUNCTION announce_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('proxium_projects', coalesce(to_jsonb(NEW), to_jsonb(OLD)) ->> TG_ARGV[0]);
    RETURN NULL;
END
$$;

CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON projects FOR EACH ROW EXECUTE FUNCTION announce_change('id');

-- Row-level security. A tenant's transaction takes the role pg_database_owner, which owns no table and
-- so is bound by these policies. That role is built in, so neither migrating nor restoring needs CREATEROLE.
CREATE FUNCTION current_org() RETURNS uuid LANGUAGE sql STABLE
    RETURN nullif(current_setting('proxium.org', true), '')::uuid;

DO $$
DECLARE
    name text;
    rule text;
BEGIN
    FOREACH name IN ARRAY ARRAY['gateway_keys', 'providers', 'routes', 'prices', 'plan_settings'] LOOP
        EXECUTE format('CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON %I
                        FOR EACH ROW EXECUTE FUNCTION announce_change(project_id)', name);
    END LOOP;

    FOR name, rule IN
        SELECT 'organisations', 'id = current_org()'
        UNION ALL
        SELECT unnest(ARRAY['members', 'projects', 'tokens', 'links', 'audit_log']), 'org_id = current_org()'
        UNION ALL
        SELECT unnest(ARRAY['gateway_keys', 'providers', 'routes', 'prices', 'plan_settings', 'apps', 'journal',
                            'claims', 'requests', 'recorded_steps', 'rollups', 'key_spend']),
               'project_id IN (SELECT id FROM projects)'
    LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format('CREATE POLICY tenant ON %I USING (%s)', name, rule);
        EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %I TO pg_database_owner', name);
    END LOOP;
END
$$;

REVOKE UPDATE, DELETE ON audit_log FROM pg_database_owner;
