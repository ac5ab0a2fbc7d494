ALTER TABLE members
    DROP CONSTRAINT members_role_check,
    ADD CHECK (role IN ('owner', 'admin', 'viewer', 'member')),
    ADD team text,
    -- None of their sessions, tokens and keys works until they sign in again.
    ADD suspended_at timestamptz,
    -- The issuer's refresh token, encrypted, and when the issuer last vouched for them.
    ADD sso_refresh bytea,
    ADD sso_checked_at timestamptz;

-- Single sign-on does not admit these. An invitation gives them their id back, and with it their spend.
CREATE TABLE removed_members (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES organisations ON DELETE CASCADE,
    email text,
    sso_identity text
);
CREATE INDEX ON removed_members (org_id);

-- Where members could not make keys, their agents cannot sign in either until an admin says so.
ALTER TABLE projects ADD allows_sign_in boolean NOT NULL DEFAULT true;
UPDATE projects SET allows_sign_in = personal_keys;

-- Pods hear of a key by its own id, so that they load no other.
DROP TRIGGER announce ON gateway_keys;
ALTER TABLE gateway_keys
    -- Given by an admin, made by its owner, or standing behind an agent's sign-in.
    ADD kind text NOT NULL DEFAULT 'given' CHECK (kind IN ('given', 'own', 'sign_in')),
    ADD expires_at timestamptz;
CREATE INDEX ON gateway_keys (member_id);
UPDATE gateway_keys k SET kind = 'own' FROM members m WHERE m.id = k.member_id AND k.name = left(m.email, 64);

CREATE FUNCTION announce_key() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('proxium_projects', 'key ' || coalesce(NEW.id, OLD.id));
    -- A person's sign-ins have the limits of their own key.
    PERFORM pg_notify('proxium_projects', 'key ' || id) FROM gateway_keys
    WHERE NEW.kind = 'own' AND member_id IN (NEW.member_id, OLD.member_id) AND kind = 'sign_in' AND revoked_at IS NULL;
    RETURN NULL;
END
$$;
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON gateway_keys FOR EACH ROW EXECUTE FUNCTION announce_key();

CREATE FUNCTION announce_keys_of_member() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('proxium_projects', 'key ' || id) FROM gateway_keys WHERE member_id = NEW.id AND revoked_at IS NULL;
    RETURN NULL;
END
$$;
CREATE TRIGGER announce AFTER UPDATE ON members FOR EACH ROW
    WHEN ((OLD.email, OLD.team, OLD.suspended_at) IS DISTINCT FROM (NEW.email, NEW.team, NEW.suspended_at))
    EXECUTE FUNCTION announce_keys_of_member();

-- What a person has let an agent do by OAuth. It lasts as long as its key or its admin token.
CREATE TABLE grants (
    id uuid PRIMARY KEY,
    org_id uuid NOT NULL REFERENCES organisations ON DELETE CASCADE,
    key_id uuid UNIQUE REFERENCES gateway_keys ON DELETE CASCADE,
    token_id uuid UNIQUE REFERENCES tokens ON DELETE CASCADE,
    -- How often it has been redeemed. A code or a refresh token names the number that it is good for.
    generation integer NOT NULL DEFAULT 0,
    CHECK ((key_id IS NULL) <> (token_id IS NULL))
);

-- Agents that wait for a person to approve them. They belong to no tenant.
CREATE TABLE device_codes (
    user_code text PRIMARY KEY,
    hash bytea NOT NULL UNIQUE,
    client text NOT NULL,
    expires_at timestamptz NOT NULL,
    -- NULL while it waits, and 'null' if it was refused.
    answer jsonb
);

-- A provider is a project's, or else the whole organisation's. Its key is encrypted for its `owner`.
DROP TRIGGER announce ON providers;
ALTER TABLE providers DROP CONSTRAINT providers_pkey;
ALTER TABLE providers
    ALTER project_id DROP NOT NULL,
    ADD org_id uuid REFERENCES organisations ON DELETE CASCADE,
    -- The project began with it, and nobody has changed it.
    ADD is_starter boolean NOT NULL DEFAULT false,
    ADD CHECK ((project_id IS NULL) <> (org_id IS NULL));
ALTER TABLE providers ADD owner uuid GENERATED ALWAYS AS (coalesce(project_id, org_id)) STORED;
ALTER TABLE providers ADD PRIMARY KEY (owner, name);
CREATE UNIQUE INDEX ON providers (project_id, name);
CREATE POLICY shared ON providers USING (org_id = current_org());
UPDATE providers p SET is_starter = true FROM projects
WHERE projects.id = p.project_id AND p.sealed_key IS NULL AND p.set_at < projects.created_at + interval '1 minute'
  AND p.config @> '{"passthrough": true, "models": ["*"]}'
  AND (p.name, p.config ->> 'base_url') IN (('openai', 'https://api.openai.com/v1'), ('anthropic', 'https://api.anthropic.com/v1'));

CREATE FUNCTION announce_provider() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('proxium_projects', id::text) FROM projects
    WHERE id IN (NEW.project_id, OLD.project_id) OR org_id IN (NEW.org_id, OLD.org_id);
    RETURN NULL;
END
$$;
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON providers FOR EACH ROW EXECUTE FUNCTION announce_provider();

-- A project's own come first, then the organisation's, then its starters. Of one name, only the first counts.
CREATE FUNCTION providers_of(project uuid, org uuid) RETURNS SETOF providers LANGUAGE sql STABLE AS $$
    SELECT * FROM (
        SELECT DISTINCT ON (name) * FROM providers WHERE owner IN (project, org) ORDER BY name, is_starter, project_id IS NULL
    ) named ORDER BY is_starter, project_id IS NULL, position, name
$$;

ALTER TABLE audit_log ADD project_id uuid;
UPDATE audit_log a SET project_id = p.id FROM projects p WHERE (p.org_id, p.name) = (a.org_id, a.project) AND a.at >= p.created_at;

-- The history of alerts outlasts their webhook.
ALTER TABLE alerts DROP CONSTRAINT alerts_org_id_fkey, ADD FOREIGN KEY (org_id) REFERENCES organisations ON DELETE CASCADE;

-- New calls are summed here, under a wider key. `spend` keeps the earlier ones, and so need not be rewritten.
CREATE TABLE spend_sums (
    LIKE spend,
    team text NOT NULL,
    repository text NOT NULL,
    PRIMARY KEY (project_id, grain_seconds, bucket, source, model, key_id, person, team, repository)
) WITH (fillfactor = 70);
CREATE VIEW all_spend WITH (security_invoker) AS SELECT * FROM spend_sums UNION ALL SELECT *, '', '' FROM spend;
ALTER TABLE spend_sums ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON spend_sums USING (project_id IN (SELECT id FROM projects));
GRANT SELECT ON spend_sums, all_spend TO pg_database_owner;

ALTER TABLE removed_members ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON removed_members USING (org_id = current_org());
ALTER TABLE grants ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON grants USING (org_id = current_org());
GRANT SELECT, INSERT, UPDATE, DELETE ON removed_members, grants TO pg_database_owner;

INSERT INTO jobs (name, schedule) VALUES ('leavers', '*/30 * * * *');
