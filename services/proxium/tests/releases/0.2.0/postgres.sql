SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.add_counts(a jsonb, b jsonb) RETURNS jsonb
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT a || coalesce(jsonb_object_agg(key, least(coalesce((a -> key)::numeric, 0) + value::numeric, 1e18)), '{}')
    FROM jsonb_each(b)
$$;
CREATE FUNCTION public.announce_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_notify('proxium_projects', coalesce(to_jsonb(NEW), to_jsonb(OLD)) ->> TG_ARGV[0]);
    RETURN NULL;
END
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.rollups (
    project_id uuid NOT NULL,
    grain_seconds integer NOT NULL,
    bucket timestamp with time zone NOT NULL,
    source text NOT NULL,
    scope text NOT NULL,
    name text NOT NULL,
    counts jsonb NOT NULL
)
WITH (fillfactor='80');
CREATE FUNCTION public.book_spend_by_app(rollup public.rollups, before jsonb) RETURNS void
    LANGUAGE sql
    AS $$
    WITH added AS (
        SELECT key AS metric, value::bigint - coalesce((before -> key)::bigint, 0) AS amount FROM jsonb_each(rollup.counts))
    INSERT INTO spend AS s (project_id, grain_seconds, bucket, source, model, key_id, person, requests, priced, unpriced, cost, net)
    SELECT rollup.project_id, rollup.grain_seconds, rollup.bucket, rollup.source, '', '00000000-0000-0000-0000-000000000000', '',
           sum(amount * (metric = 'requests')::int), sum(amount * (metric = 'priced')::int),
           sum(amount * (metric = 'unpriced')::int), sum(amount * (metric = 'spend')::int),
           sum(amount * ((metric IN ('credit', 'prune_money'))::int - (metric IN ('plan_money', 'injected_money', 'rewrite_money'))::int))
    FROM added HAVING count(*) > 0
    ON CONFLICT (project_id, grain_seconds, bucket, source, model, key_id, person) DO UPDATE SET
        requests = s.requests + excluded.requests, priced = s.priced + excluded.priced,
        unpriced = s.unpriced + excluded.unpriced, cost = s.cost + excluded.cost, net = s.net + excluded.net
$$;
CREATE FUNCTION public.current_org() RETURNS uuid
    LANGUAGE sql STABLE
    RETURN (NULLIF(current_setting('proxium.org'::text, true), ''::text))::uuid;
CREATE FUNCTION public.follow_older_pods() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM book_spend_by_app(NEW, coalesce(OLD.counts, '{}'));
    RETURN NULL;
END
$$;
CREATE TABLE public.app_settings (
    project_id uuid NOT NULL,
    source text NOT NULL,
    settings jsonb NOT NULL,
    saver text NOT NULL
)
PARTITION BY LIST (saver);
CREATE FUNCTION public.mode_in_force(project uuid, of_saver text, app text) RETURNS text
    LANGUAGE sql STABLE
    RETURN COALESCE((SELECT (app_settings.settings ->> 'mode'::text) FROM public.app_settings WHERE ((app_settings.project_id = mode_in_force.project) AND (app_settings.saver = mode_in_force.of_saver) AND (app_settings.source = ANY (ARRAY[mode_in_force.app, '*'::text]))) ORDER BY (app_settings.source = '*'::text) LIMIT 1), 'off'::text);
CREATE FUNCTION public.plan_mode(project uuid, app text) RETURNS text
    LANGUAGE sql STABLE
    RETURN CASE public.mode_in_force(project, 'autopilot'::text, app) WHEN 'on'::text THEN 'skip'::text ELSE public.mode_in_force(project, 'plan'::text, app) END;
CREATE FUNCTION public.purge_deleted_project() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO '$user', 'public'
    AS $$
BEGIN
    PERFORM purge_project(OLD.id);
    INSERT INTO deleted_projects (id) VALUES (OLD.id);
    RETURN NULL;
END
$$;
CREATE FUNCTION public.purge_project(project uuid) RETURNS void
    LANGUAGE plpgsql
    AS $_$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['journal', 'claims', 'requests', 'recorded_steps', 'rollups', 'key_spend', 'prune_marks',
                                'conversation_activity', 'units', 'arm_sums', 'spend', 'conversations'] LOOP
        EXECUTE format('DELETE FROM %I WHERE project_id = $1', name) USING project;
    END LOOP;
END
$_$;
CREATE FUNCTION public.this_month() RETURNS date
    LANGUAGE sql STABLE
    RETURN (date_trunc('month'::text, (now() AT TIME ZONE 'UTC'::text)))::date;
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.alerts (
    org_id uuid NOT NULL,
    event text NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    kind text NOT NULL,
    text text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone DEFAULT now(),
    sent_at timestamp with time zone,
    failure text
);
CREATE TABLE public.apps (
    project_id uuid NOT NULL,
    name text NOT NULL,
    gates jsonb DEFAULT '{}'::jsonb NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE public.arm_sums (
    project_id uuid NOT NULL,
    grain_seconds integer NOT NULL,
    bucket timestamp with time zone NOT NULL,
    source text NOT NULL,
    is_held_out boolean NOT NULL,
    share_bp integer NOT NULL,
    units bigint NOT NULL,
    cost double precision NOT NULL,
    cost_squared double precision NOT NULL,
    net double precision NOT NULL,
    calls bigint NOT NULL,
    errors bigint NOT NULL,
    interruptions bigint NOT NULL,
    unpriced_calls bigint NOT NULL
)
WITH (fillfactor='80');
CREATE TABLE public.audit_log (
    id uuid NOT NULL,
    org_id uuid NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    actor text NOT NULL,
    face text NOT NULL,
    operation text NOT NULL,
    project text,
    subject text NOT NULL,
    before jsonb NOT NULL,
    after jsonb NOT NULL
);
CREATE TABLE public.budgets (
    id uuid NOT NULL,
    org_id uuid NOT NULL,
    project_id uuid,
    member_id uuid,
    scope text NOT NULL,
    monthly bigint NOT NULL,
    is_hard boolean NOT NULL,
    month date NOT NULL,
    spent bigint NOT NULL,
    CONSTRAINT budgets_scope_check CHECK ((scope = ANY (ARRAY['organisation'::text, 'project'::text, 'person'::text])))
)
WITH (fillfactor='50');
CREATE TABLE public.claims (
    project_id uuid NOT NULL,
    key uuid NOT NULL,
    skipped boolean NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.conversation_activity (
    project_id uuid NOT NULL,
    conversation uuid NOT NULL,
    moved_ms bigint NOT NULL,
    visited_ms bigint NOT NULL,
    pinged_ms bigint NOT NULL
);
CREATE TABLE public.conversations (
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    started_at timestamp with time zone NOT NULL,
    last_call_at timestamp with time zone NOT NULL,
    last_call_hour timestamp with time zone GENERATED ALWAYS AS (date_bin('01:00:00'::interval, last_call_at, '1970-01-01 00:00:00+00'::timestamp with time zone)) STORED,
    requests bigint NOT NULL,
    skips bigint NOT NULL,
    errors bigint NOT NULL,
    unpriced bigint NOT NULL,
    cost bigint NOT NULL,
    pings bigint,
    misses bigint,
    source text NOT NULL
)
WITH (fillfactor='90');
CREATE TABLE public.deleted_projects (
    id uuid NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.gateway_keys (
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    name text NOT NULL,
    hash bytea NOT NULL,
    hint text NOT NULL,
    source text,
    requests_per_minute integer,
    monthly_budget bigint,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_at timestamp with time zone,
    member_id uuid,
    models text[] DEFAULT '{}'::text[] NOT NULL,
    budget_is_hard boolean DEFAULT true NOT NULL
);
CREATE TABLE public.jobs (
    name text NOT NULL,
    schedule text NOT NULL,
    last_run_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.journal (
    project_id uuid NOT NULL,
    key uuid NOT NULL,
    entry bytea NOT NULL,
    plans_digest bigint NOT NULL,
    ambiguous boolean DEFAULT false NOT NULL,
    used_at timestamp with time zone DEFAULT now() NOT NULL,
    base uuid
);
CREATE TABLE public.key_spend (
    project_id uuid NOT NULL,
    key_id uuid NOT NULL,
    month date NOT NULL,
    spend bigint NOT NULL,
    assumed bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE public.links (
    hash bytea NOT NULL,
    org_id uuid NOT NULL,
    member_id uuid NOT NULL,
    purpose text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    created_by uuid,
    CONSTRAINT links_purpose_check CHECK ((purpose = ANY (ARRAY['sign_in'::text, 'password'::text])))
);
CREATE TABLE public.members (
    id uuid NOT NULL,
    org_id uuid NOT NULL,
    email text,
    password_hash text,
    role text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    project_ids uuid[],
    sso_identity text,
    role_from_groups boolean DEFAULT false NOT NULL,
    CONSTRAINT members_role_check CHECK ((role = ANY (ARRAY['owner'::text, 'admin'::text, 'viewer'::text])))
);
CREATE TABLE public.organisations (
    id uuid NOT NULL,
    name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.other_settings (
    project_id uuid NOT NULL,
    source text NOT NULL,
    settings jsonb NOT NULL,
    saver text NOT NULL
);
CREATE TABLE public.plan_settings (
    project_id uuid NOT NULL,
    source text NOT NULL,
    settings jsonb NOT NULL,
    saver text DEFAULT 'plan'::text NOT NULL
);
CREATE TABLE public.prices (
    project_id uuid NOT NULL,
    model text NOT NULL,
    price jsonb NOT NULL,
    everywhere boolean DEFAULT false NOT NULL
);
CREATE TABLE public.projects (
    id uuid NOT NULL,
    org_id uuid NOT NULL,
    name text NOT NULL,
    instruction jsonb NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    personal_keys boolean DEFAULT false NOT NULL
);
CREATE TABLE public.providers (
    project_id uuid NOT NULL,
    name text NOT NULL,
    config jsonb NOT NULL,
    sealed_key bytea,
    set_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
CREATE TABLE public.prune_marks (
    project_id uuid NOT NULL,
    conversation uuid NOT NULL,
    source text NOT NULL,
    marks jsonb NOT NULL,
    called_at timestamp with time zone NOT NULL
);
CREATE TABLE public.prune_settings (
    project_id uuid NOT NULL,
    source text NOT NULL,
    settings jsonb NOT NULL,
    saver text DEFAULT 'prune'::text NOT NULL
);
CREATE TABLE public.recorded_steps (
    project_id uuid NOT NULL,
    key uuid NOT NULL,
    source text NOT NULL,
    sealed bytea NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    regretted boolean DEFAULT false NOT NULL
);
ALTER TABLE ONLY public.recorded_steps ALTER COLUMN sealed SET STORAGE EXTERNAL;
CREATE TABLE public.requests (
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    started_at timestamp with time zone NOT NULL,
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
    trace text,
    estimated boolean,
    cache_write_tokens bigint,
    ping boolean,
    cache_miss text,
    cache_miss_cost bigint,
    key_id uuid,
    person text,
    sealed_details bytea
);
CREATE TABLE public.rescorings (
    project_id uuid NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    scores jsonb NOT NULL
);
CREATE TABLE public.routes (
    project_id uuid NOT NULL,
    name text NOT NULL,
    targets jsonb NOT NULL
);
CREATE TABLE public.sign_in_attempts (
    email_hash bytea NOT NULL,
    attempts integer NOT NULL,
    since timestamp with time zone NOT NULL
);
CREATE TABLE public.single_sign_on (
    org_id uuid NOT NULL,
    config jsonb NOT NULL,
    sealed_secret bytea NOT NULL
);
CREATE TABLE public.spend (
    project_id uuid NOT NULL,
    key_id uuid NOT NULL,
    bucket timestamp with time zone NOT NULL,
    requests bigint NOT NULL,
    priced bigint NOT NULL,
    unpriced bigint NOT NULL,
    cost bigint NOT NULL,
    net bigint NOT NULL,
    estimated bigint,
    unpriced_tokens bigint,
    assumed bigint,
    grain_seconds integer NOT NULL,
    source text NOT NULL,
    model text NOT NULL,
    person text NOT NULL
)
WITH (fillfactor='90');
CREATE TABLE public.tokens (
    id uuid NOT NULL,
    org_id uuid NOT NULL,
    member_id uuid NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    project_id uuid,
    read_only boolean NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    CONSTRAINT tokens_kind_check CHECK ((kind = ANY (ARRAY['session'::text, 'admin'::text])))
);
CREATE TABLE public.units (
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    started_at timestamp with time zone NOT NULL,
    cost bigint NOT NULL,
    share_bp integer NOT NULL,
    is_held_out boolean NOT NULL,
    source text NOT NULL
)
WITH (fillfactor='90');
CREATE TABLE public.upgrade (
    complete_through bigint NOT NULL
);
CREATE TABLE public.webhooks (
    org_id uuid NOT NULL,
    host text NOT NULL,
    thresholds integer[] NOT NULL,
    sealed bytea NOT NULL
);
ALTER TABLE ONLY public.app_settings ATTACH PARTITION public.other_settings DEFAULT;
ALTER TABLE ONLY public.app_settings ATTACH PARTITION public.plan_settings FOR VALUES IN ('plan');
ALTER TABLE ONLY public.app_settings ATTACH PARTITION public.prune_settings FOR VALUES IN ('prune');
INSERT INTO public._sqlx_migrations VALUES (1, 'initial', '2026-12-29 12:18:58.544148+00', true, '\xb2909051a2ac9800e7cb52c8a7168f1223a5cb77ffaae46898b58120b144539989ae6aa8e26ade7b2a5849afed284a1c', 201996197);
INSERT INTO public._sqlx_migrations VALUES (2, 'worker', '2026-12-29 12:18:58.748621+00', true, '\x11270e9865211d0e73bf68b13383a5aab9afe36e3cec60653888c222e7feed06531d2c7b5ce45b08cceadb01a20b42a2', 33522829);
INSERT INTO public._sqlx_migrations VALUES (3, 'pruning', '2026-12-29 12:18:58.786088+00', true, '\x4fa94749d922e373a9baa1c04689c458054b0f9b0708350c5ec36a0a4b2596cb892a169e2481413ba84f111b747a32f6', 28678343);
INSERT INTO public._sqlx_migrations VALUES (4, 'upgrades', '2026-12-29 12:18:58.82562+00', true, '\xc1951d070a5023d5081d494d3f1a20d83e346c8ac2f4f825d3727f699d9f62fe88cfc669a26a71152c65729e34304dfc', 8428171);
INSERT INTO public._sqlx_migrations VALUES (5, 'app settings', '2026-12-29 12:18:58.838484+00', true, '\x27e4e8785e445e6339a6b5b6541521028a4ec1e0850ea335c563147efb722983896f55f7b68198002e28a9f3f508e517', 25370570);
INSERT INTO public._sqlx_migrations VALUES (6, 'billing', '2026-12-29 12:18:58.867166+00', true, '\x99801d7959df022a5c8f136b851b9c1c657ac9da08b299dded4adfe7d436398e2712b1d604fdedf73ee868c705447562', 7077867);
INSERT INTO public._sqlx_migrations VALUES (7, 'caching', '2026-12-29 12:18:58.878573+00', true, '\xcfe15de86ee652ebeaabf5e3f6a1005833a41a84ba9ac322cef4b03df53691ebf79f59d09b8dd2f5e490f090b1980ef8', 7547431);
INSERT INTO public._sqlx_migrations VALUES (8, 'proof', '2026-12-29 12:18:58.890051+00', true, '\xd0ae30f1544ed28de479c97b85860e1dc2b631864064c04c06a48412356857b5187dd4fb8af45d57047452f52693f6de', 25334286);
INSERT INTO public._sqlx_migrations VALUES (9, 'spend', '2026-12-29 12:18:58.91821+00', true, '\x0745fe04c6e43840c885a51b33550a7a53869a3bc7d6aaac355e323deed8ed853aabd74122f924caac7bf60ae84ebed0', 31899282);
INSERT INTO public._sqlx_migrations VALUES (10, 'company', '2026-12-29 12:18:58.951602+00', true, '\x113d5f16b5b07091d7daa6f61cd816d4064ee51c1036fc6c49cc4e5cd3af89e16909dfc55e1cada949246de5b2633102', 61316522);
INSERT INTO public.apps VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'default', '{"warm": {"recent": [{"at_ms": 1798546739909, "start": 3994224596, "conversation": 3920824027}, {"at_ms": 1798546739898, "start": 3994224596, "conversation": 551157698}, {"at_ms": 1798546739795, "start": 927095874, "conversation": 364832107}], "learned": {"revision": 0, "histories": [{"kind": "after_words", "late": [], "unended": 1.0, "lifetime_ms": 1800000, "evidence_at_revision": 0.0}, {"kind": "after_tool_call", "late": [], "unended": 0.0, "lifetime_ms": 1800000, "evidence_at_revision": 0.0}]}, "unpinged": []}, "fills": {"simulated": {"closed": false, "usable": 3, "answers": 8, "last_window": null}}, "pairs": {"read|contains": {"open": true, "decided": 1, "matches": 1, "regrets": [], "samples": 1, "since_ms": 1798546739673, "lone_matches": 1}}, "losses": {"days": [{"nets": [-18996000, -2311000, 0], "spend": 73711000, "number": 20816}], "past_cap": ["plan_reuse", "pruning"]}, "served_by": {}}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-4f87-75db-94e4-327850114ff1', '01a2c1bd-4f62-71f2-8d25-be947164da2d', '2026-12-29 12:18:59.048861+00', 'operator', 'cli', 'create_organisation', NULL, 'My organisation', 'null', '{"name": "My organisation"}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-5075-7542-b9f1-02bdebc012b5', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:18:59.300297+00', 'operator', 'cli', 'create_organisation', NULL, 'Test', 'null', '{"name": "Test"}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-513e-7484-bbea-da4618084b90', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:18:59.509166+00', 'first owner (first token)', 'api', 'delete_provider', 'default', 'anthropic', '{"name": "anthropic", "models": ["*"], "formats": ["messages"], "profile": "anthropic", "base_url": "https://api.anthropic.com/v1", "position": 1, "has_api_key": false, "passthrough": true, "cache_lifetime_seconds": null}', 'null');
INSERT INTO public.audit_log VALUES ('01a2c1bd-5162-765c-8476-42590831f0a0', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:18:59.54232+00', 'first owner (first token)', 'api', 'delete_provider', 'default', 'openai', '{"name": "openai", "models": ["*"], "formats": ["chat", "responses"], "profile": "openai", "base_url": "https://api.openai.com/v1", "position": 1, "has_api_key": false, "passthrough": true, "cache_lifetime_seconds": null}', 'null');
INSERT INTO public.audit_log VALUES ('01a2c1bd-5177-72b4-9fac-7a149e5cd40c', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:18:59.56988+00', 'first owner (first token)', 'api', 'set_provider', 'default', 'mock', 'null', '{"name": "mock", "models": ["*"], "formats": ["messages", "chat", "responses"], "profile": "generic", "base_url": "http://127.0.0.1:38699/v1", "position": 1, "has_api_key": false, "passthrough": false, "cache_lifetime_seconds": null}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-518f-7098-a148-8aa5cd5b366e', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:18:59.58948+00', 'first owner (first token)', 'api', 'set_provider', 'default', 'mock', '{"name": "mock", "models": ["*"], "formats": ["messages", "chat", "responses"], "profile": "generic", "base_url": "http://127.0.0.1:38699/v1", "position": 1, "has_api_key": false, "passthrough": false, "cache_lifetime_seconds": null}', '{"name": "mock", "models": ["*"], "api_key": "(new)", "formats": ["messages", "chat", "responses"], "profile": "generic", "base_url": "http://127.0.0.1:38699/v1", "position": 1, "has_api_key": true, "passthrough": false, "cache_lifetime_seconds": null}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-51a2-71a4-af56-6ac7e4db07a4', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:18:59.613529+00', 'first owner (first token)', 'api', 'set_price', 'default', 'simulated', 'null', '{"input": 10.0, "model": "simulated", "output": 50.0, "cache_read": 1.0, "cache_write": 12.5, "cache_write_1h": 20.0}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-51b8-7303-b0b4-26bf47a72210', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:18:59.632111+00', 'first owner (first token)', 'api', 'set_plan_reuse', 'default', '*', 'null', '{"mode": "skip", "wide": false, "fill_retry": 500, "keep_plans": false, "fill_window": 50, "min_fill_bp": 2000, "min_samples": 1, "max_regret_bp": 100, "regret_window": 200, "min_precision_bp": 9900}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-5281-771d-9ff5-d8de0089e633', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:18:59.83802+00', 'first owner (first token)', 'api', 'set_pruning', 'default', '*', 'null', '{"mode": "on", "drop_thinking": false, "min_output_chars": 2000}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-5307-7601-a089-2d718aacd5c1', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:18:59.957138+00', 'first owner (first token)', 'api', 'set_budget', 'default', 'default', 'null', '{"hard": true, "scope": "project", "monthly_usd": 1000.0}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-531c-70cd-90ca-945785e707f7', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:18:59.991103+00', 'first owner (first token)', 'api', 'set_alerts', NULL, 'alerts', 'null', '{"url": "(new)", "host": "alerts.example", "thresholds": [80, 100]}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-532f-7224-ad5d-6e2616101f32', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:19:00.008579+00', 'first owner (first token)', 'api', 'set_sso', NULL, 'single sign-on', 'null', '{"issuer": "https://id.example", "domains": ["example.com"], "required": false, "client_id": "c", "group_roles": {}, "client_secret": "(new)"}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-533f-7691-bcf0-594564564aa8', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:19:00.025355+00', 'first owner (first token)', 'api', 'set_caching', 'default', 'other', 'null', '{"mode": "on", "pings": null}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-5357-7369-81e2-95970faaf9f9', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:19:00.044536+00', 'first owner (first token)', 'api', 'set_autopilot', 'default', 'other', 'null', '{"mode": "on", "max_loss_bp": 100}');
INSERT INTO public.audit_log VALUES ('01a2c1bd-5372-7101-a9d8-e8f7b6417ae9', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '2026-12-29 12:19:00.075826+00', 'first owner (first token)', 'api', 'set_holdout', 'default', 'other', 'null', '{"share_bp": 1000}');
INSERT INTO public.budgets VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '01a2c1bd-5069-74c4-a92f-374b43c7b19d', NULL, 'project', 1000000000000, true, '2026-12-01', 73711000);
INSERT INTO public.claims VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'ac95646f-978b-c1a2-3c64-36f415d90ba0', false, '2026-12-29 12:18:59.705633+00');
INSERT INTO public.claims VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'f5116f61-6a07-99a2-ba76-5be9a151b49a', true, '2026-12-29 12:18:59.816743+00');
INSERT INTO public.claims VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '8bca35fd-12ff-7e31-91d0-f80a80a5a069', false, '2026-12-29 12:18:59.816743+00');
INSERT INTO public.conversations VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'aa8c6461-95d4-14bc-a5c7-0fb799e94c70', '2026-12-29 12:18:59.651514+00', '2026-12-29 12:18:59.67394+00', DEFAULT, 2, 0, 0, 0, 9943500, 0, 0, 'default');
INSERT INTO public.conversations VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '0dc74aa4-240d-a8be-ebf7-195b15bee56b', '2026-12-29 12:18:59.768035+00', '2026-12-29 12:18:59.795369+00', DEFAULT, 3, 1, 0, 0, 10226500, 0, 0, 'default');
INSERT INTO public.conversations VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '05c04e1a-26e4-1d25-0f83-a11d20d9ffc2', '2026-12-29 12:18:59.853838+00', '2026-12-29 12:18:59.898011+00', DEFAULT, 4, 0, 0, 0, 47702000, 0, 1, 'default');
INSERT INTO public.conversations VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '9bad1f0d-f65f-d0b1-1291-53ffe9b306db', '2026-12-29 12:18:59.909848+00', '2026-12-29 12:18:59.909848+00', DEFAULT, 1, 0, 0, 0, 5839000, 0, 0, 'default');
INSERT INTO public.gateway_keys VALUES ('01a2c1bd-4f88-7312-82bd-0d04c5e21ed1', '01a2c1bd-4f72-765d-8872-fd6580a68074', 'first key', '\xed01d6aa74d924d56e08a5bc4ddd0b3833ed56bdc8e573541bf84a8988aa867a', 'Ing9', NULL, NULL, NULL, '2026-12-29 12:18:59.048861+00', NULL, NULL, '{}', true);
INSERT INTO public.gateway_keys VALUES ('01a2c1bd-5077-7198-a267-94d9a5731465', '01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'first key', '\x3fd5dc94f6cde71764fd370227d950ad32f87d93119446f35c54c5d7e591549e', 'w14U', NULL, NULL, NULL, '2026-12-29 12:18:59.300297+00', NULL, NULL, '{}', true);
INSERT INTO public.jobs VALUES ('rescore', '0 3 * * MON', '2026-12-29 12:18:58.748621+00');
INSERT INTO public.jobs VALUES ('retention', '*/5 * * * *', '2026-12-29 12:18:58.748621+00');
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'ac95646f-978b-c1a2-3c64-36f415d90ba0', '\x0026a24a948c73b1c55c687435c70cf558b74047fb524061e0d38e5b7d09eb8b18e3ea700b9a8a64acfa5e3039a4bf3a88eee1e9eb3f8e35b96c657858503af6bfce7eea465ef07e1061785d79592f55964fbf646c492922228a62c37926383843553333f245f8d61e350807b9b82f8e7c34cc63269712adfbf5bd49a117c5fd6ad9db930acf6f19267812da7fe7ab69f1a396b911b314f35eab9a6cb1b57bb28d4c3253117bb2464baca4bdcc5a3b0efd8338e5f59f0c7d81b00545eb9c8bb75231bb5f85a3adb6b6e45b1f9d2c7478799d099ef2bba9c0418e5b586c5483ce66f721e3a5525ef1e6ba67b557890be0a467c037231e678448bdf3f010257bfbc327ffe112c7f90a301c0b6f05bd678864a2993067b80dcee84980da5b404ba189a0b07db681e07216534210505db7ad1b8b6c194fd62f376185f627b8c27b0259ab86b6e11364b3a5817ac34953bb7f2b64cf3c71602143fd581a7c5d5e4e4b2c0b516fd534c7d889a2a568ace2ee4bfcf90e3a940a74fe86416452a585418a4e9693ddf054a34816504cea60141e2bc21595bdaf38cb2a3318aace8855efed94f9e683fa77251b27e8db788cda023dd93e6d9651eab6bb047e46949b13b7bc2b8c80eb1d01a285ad23020e3e42a0c842b4f3e2170e83b6b143fc117b232b63b555b1834ef2debb58f1ef6e557300e1bce096b10c7c149e7f71f9c2a263138a2e4695a46301d65b6575e1f93f27ef98e6a246040689bf0cc9d4976dce8b0fbe91d32979305a7d128f35b740482bdabad5b96a9013cf01c81d55d0368a82b996d61872d841aa9975807130df2468457a4b357dcc07ba08e491f040797b52af48304be1dbfed542998788f26781c58085ccf3812f5a7950f91dfed588c1649d3a7370a4e74559cf95c62dc5bd7cf24ee25a75dbc015ed1d5c812ed6e377a733a89a4b8340925af5125f94b02cd6260c0f87b632d4c06986d449485594b23ec9cceff2968f76c1dc4985e5a9fd361063de1b1467ebf3a5ef5a53d6206040481e00a042a2', 9001189404348948227, false, '2026-12-29 12:18:59.665615+00', NULL);
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'd5bcf78e-d737-2913-54ac-0b21756bce97', '\x006401e505471a8678d4b5b71215cb3110f8f0a19e5c3831b85866488994f701c799b89c598ea16bd4ff648453e38df166aa4820bf3451268e93d7e7b62857094476da9b9f72dbf763adcd7b9a50d2f70d370dcd92eb6fd4822aaba7ddb0a91b29b9d66e84d7a64aad38b0a0b496e9e12885d8becb7c2170efe6a9e959c82fab36288082702d225a3e40494361c3cda4be5ae8084d977df537bb619906ae5cd4a8c5130cc2dfdfcc7f2a6c839485904d75d487b3087d156f8208082fcc5b265ade663dea1a960421a1becf5fe78b20f8f06a1046a8c2403d92fe51fd3874aaeb894b18a975665b12e3346c74fc27a83585dd51f8a032e39c5428c13d33ee2e66b0832306c4354ff28c3022c4470a2c4d1e599657ed10b3177fbdb30943097512ca7ca88fc9b4ec949f31369204d21ebd7601db4b8316117a0421e82703b12c65c461fc777410abc1893040a13abb389b605ddd59bc4cda7b3204dbe54bcf7e3505cf0b1d8abb003e0f5d04d3bc0804d8554b52b2ab270077c5bfaea60e0949e9c93ffcd479f03eaaa94ffe1ff575de35fefef8f796a5a73a70e89645e6f1c9cb112d75bc663f8456bd79a5517149c26491d2b3945285512a29c5747efb67db23ba1150166f74d7f078d0179ba2baf2bceca0a8b1589d58b2bd4c663aed7ff0f96deabc2f02193a6d9006d9d3fa354ee59343b298887cb9707b03221fb5a1d1d8c583e0edaa77dee9ccdb7187a48616017b5e77bc409a64fc17c8d3a7a14efa2fcf5fcd8173d0fe72162d7e33b789e10806a14eaf446b45c34e952f1e51c35992db142986534b978443582d3bb61c47ca2d873672f909ae819c1f22b8460e19c2190881b0cec807701cd86c06cee56855ff2d3824b879439414f7a310e72609b1332e106c7ac3', 2513929649267733720, false, '2026-12-29 12:18:59.680684+00', NULL);
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'f5116f61-6a07-99a2-ba76-5be9a151b49a', '\x004f5e82bd2ddc8c80f925a9d56c8170ff88e67918f9d3975979a6560210d59c038810bbe253ee6cbd164bcddf9f3d526ebe44206dfc528b9e0471534e2d6390c2fa2f5755c903486436759d585fcf1d05b528debdded01a30c2b4333009d961109b16de1d361778a16be72d764e9c72202a69f88b94151dd15f0829d551d3542da87e927ae3c66791feb401d67e4d004ed19562fed56b1b96044c2e7b67bdc80d39b34a1720af906e190a93c7785ee0dc876e39a7a1a60b5d97fcdff6ecf84a4c4065808a09bff2bf01fbc700201eae8d82671069a4515e398b31d7c851371e260fd609ae8c0cfc8d0d0be4568161e5c4b3746beb509b012a73c104e03cb0d4b097243d744d744271896a3aad015d8f3e06161456219dea1df4bd8c99e10c1160f8d8bee0a5eaec372f3584199fc11c5636a0355afffc3685240266fe3e9d26331d74aefdba1c0ee27763f94980c0e4b2f6e976fc093d6cfc6a49b1536b3fd7f810dae2e4a7285dd86c1559441a5864a8c6022e4b93f4f96498902735706af6a1359674271a2c9adc7e686150867b4819e492d90ca6068e9386c67618cc5c886ba3cfdabd1e8e3c6a4bbd71614d933c19e4705e373f2eb2feddc7eb3ea00c7f138fce78bc91c005c2eff2560acf4e575e23ceb92a93e75e94bdeb2cf2891bcbd7f4345df28c5a710e47877146d8be70765a18ff223077d86a4f41bc955ccc3f6d5e1232c1f26686ac8354666022a15d65d0871ce471fe9a8382d5773b8f140e9de6f447b1244af58e85d4ba509a65c05fc7053ddc84ade96d0763c94b9ab22daeb3d0ec7df9fbc9242eb2c17ee244321501f451e417753eb233c5e8b20f1c24a8613705f7d22a982ee364c06a0aece567804467c3c9945a34b4cf5411007000d39b96ac32acbf2ab9ad508f6b35ca2abf4ea33278cfc929050067709ca08f20d2129dd103820c5c01eddd2e309f904e32f51511517954f4a57972cb1940a621b3fdcd3141fb7f98bebfe3fbc0fe29134a1b9aa7f0acafb78e72fb01', -5994753367157743844, false, '2026-12-29 12:18:59.774793+00', NULL);
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'e02e12b5-bbdc-dac8-c354-eae2af8fe63b', '\x006b1095ef5acf063f2b8f0d096cc21c7f241099a7bbc8cb538a21e4c9b15b1e3829b650a0d1680401b556610d1c9be723644cdf4ec2698e5552e4c2abdcc0962c3d51b80b8332c045e3b67680f5b1f94be1ea6170342b3f5b057222cadff5d3d06887e0981b8956f85e1b0ec0ef5502f235e08311abce84775cefbd4d97ed4f96282c45fd769f166ea87e8e008d557a70492fa908e86af7a0ad8acda12301a55bdd6b376840526a6161f007a473ddc0dbc3464d56714e1c2f617208dff047af5fefabb842c411b9ff5265c8ed98d9025e7b27f4ebac1e73c9835d573ebc369b949043ab535f56e4def16e29078c5b6eca5aa4e3ce728b3045eb57442893a31c450dbfe98201a920445a608e837e9ed603ab3178c1418a6bb76c5fb2c63528a416da3555f6863990919ff34f7a084f98eb52067638fc405c3f420b81c71438119c776b58fc0fa89c03b4f76161df64083a90f2fd0f325f3c1af3aecf6bfa1902a9198b345cdb5e5da2d7c0823ad3141e14852f9ccb7bc57ae4b7e6ccba98a9a7b533fe9bab9bb650542ed8f018e92dc1b23d516de7c73f4b1d9f3e144020d4859ba3377ecf0f26f976ae61c35ebe175b0ee70b8ec7cc7165b0ee80c5f762b975e4f7bcc81d4fc2448211f29daaa4a8cbd8a815745c0883c664028f5d2ef70f73344c6252cc924c34839f72f3becd0ff0ba03d661ed2b8ff1244f11770572685c7fcb9c61d001120edf10b2baad7626679a16c695ddf0ed50eedd56671960b4384fb058cfa9e617395bc3374e8c00af5c392625b01428103fbb86a7ac6ae6c2ab0e7d6dcc302e84d3b7420d75700e447e2eb0352e452d8aee0b42d8dcd2fdee5af0e68dab9d04473e5b6b8a7ea21a3bdf4e01fa8437da3bc0653d9e9966aec0e88393cfcce8858b5a4927a9e3f23d2841895acb8bd15165fd71bfc4b7d943adc2b47a151a94aa76cf5cdc32552df59d83418635695d976c7f2c40dae62bf0ca6f8c75c51f4145b56559f19198f9a46a13693899ddc11eeaf727e4fc7b9ae50ae1d317a53ac5319f1aad7699fca4cb2fe0343cdd9e0465177c170da4f6085ddac6978a', 2513929649267733720, false, '2026-12-29 12:18:59.791668+00', NULL);
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'a87a87f5-b0d3-bd38-a4f6-cbe07c446e96', '\x00187d7a7c46e259e0341e0367dd338b5a1dc816320db0f60eebf9752e307e534654a8d9a20b839fbcdc0050c54e1dc9388b48fbe2668999574ea260e342588adae37d403e405d7a01bf77879d18e1f258691aba090ba64567674388b42659ac244b49f168c39bebbb7112326ae188c5fd0d56891380adf0b691a44048b2890266df9bd5c5bf4f48167d4730cde8d96809c14ccc91e428201e91de7d44a28208057501d7f52faef92051ce6a105f4209789ffb8bac2d9116ccbaf91e09835adc18b56f2bf8dcb17772e866eb5000c602f556586977bdde9eca81c3259fdd25da0dfbd4c51883241c5e06303a816d272e95c59d5b64f505a384c2dba86dbed928ad05761d852d296dfa280eb9784a606d9c694d231cddbe144299b84a3a4cc6d94e643ad3db421999f1eab1aad5db3c1818377997e24b2a58fd102caa62ca322767c3ce8d7940a8d567005b57b3346104d1f1cf08c38ff67bda5b57273c8a0bf6d304cf6f72264b1c940bdc5290c45d1be35cd44db58565710cfb65f669605f7e7554bfbb8b2c63339a3384fa417b9c199881a1e8b9708a7d754a1db3a5db2ce2fd20f45bcf32ab6277dff64a8e10518d97caf51f1eb6756c3482940116105727cdba593c4aa574a38380ad53dfa1fa9323f3fafc62e28438d48bae609e0720b285bdc34523f7770a1b6383a7ca4fcafb3eb5c3ff32497b02aa73eca5cccc55708df4307cfcb7342c88a184bc91e1fed3cd9f05b7b3695009212da2733f2fc7d31cd66bd9a8eb70b25598eed59fcf5ab5c338425fba90db9a4fc4e8bf7061828d95fbc7979d7efcd20dcc9e54260d47e8bda2e6ffab8d308cde0d9d45bbcd7bcaa9efd1c3ce4369ebbbaf6040238c88bf4e31091f4977d898b12495f72feb4ea487cd', 2513929649267733720, false, '2026-12-29 12:18:59.809602+00', NULL);
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '8f6222ef-ec46-65fc-7e29-444595060bcc', '\x00f133d7624fe73c97fd63d9c8b75b876fdf9f93067fcf91fd8a9a89522cbf7de90eec47709127031c315be0c49dd7022e699e1d2d06acbe1ee43a9c99156711085552b412ea10dc930f94d474c5af05dbb9c3cf881aabfc75ee3f16582e29339a11265aa99146c162277ec6c31d0fe7af3f51d4a07aeb6287634bd14d7793abd170bfac226368e99dd1a9f5e23fa421839d8ecb92825376e3b310a6ea497c4c039b3f4be64c50f41837e02d6665c8b57adc6aa473a3dc05ba15beea1b5e6eee48c13a8a79c27f022f94dec2c5995579585956312f1ed6d0845c7e9dafe7abc7d1e008adb2af15e1472bdca432c2149304fb0fd135dfe318cf12a0ec7e8a400f732860809a6a04e0c6301bb22d345525a5548d1dee642c8e5e637f8a02eef25d86ac114513bb819d4f6a9ae6a2a1a24269c1502591c7f7261176b884b37485650097f44228f83f5e20ec436cdeaa36030dd271a25a1ea3761c40d5534845b978444c5d8b700d58b73890beefd49ac38bcfed2c7ee6a0c4fd9f5eca8bb0def4b8ec567469fa772965cac9e0bc3db86a98c2ef2c28810a63caf5cbb3704d027492ab57ed61b8cec34c9fe6b95d63de0795df0b3e38916d72415e86ae99bce487f3b1455c482a4dcef8dfc6d7979d8dcdc8e9a3eff4b8a0c4cc284c70edeb84a9a3661dcd22a998f93a894eb339a53b8b8eea642af4f08900d806a053acc611e562974248af344a4287aacdc1510a6d3e3ecaf5dbdbb8591530bec0b584bfc37d339e0d34f49a5c91125bcd6073dbe4e40f0bf28c55454abe47d2fa79f27d8f0cf14e339f453037c7e894bb2167f1f3ca1cbb5492c6030eed671daace22108e82fa3536b69f0e644c3c5cc4c5da83a2d1b99dbfef0cd8bd1134d99410f7bcbee2e1a232703f6bd7414bfefb89f97c698ee7ac31212cf1a43a4cabc1dfce3fefaabc472d13b2e515fb1535c4429f8f7f2b7bda96644b46576ec0', 2513929649267733720, false, '2026-12-29 12:18:59.861652+00', NULL);
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '36acbca5-9cb8-8ccb-a1c4-05cc7f626b6c', '\x001f18e4e28841cf5936e118d7fc793e0685060386596b8ad020b09cca109b1f65c0376f053cbd910341871738ff2db7a0087fb452e22a3ef3fa7c9094b679ac2050e085bbbe06a9a13533da400f27db47add7358610cfd34c5d1985709093c3fee3e14d16b1f8cbec272f52d0825f9deb6c18ed8e8bea489a4f0eb421f5b18027d7c1ceefa668c555637d4b1b45e74891d99c07b7a91e994f0ffdb1df0eeeaf14574f89cd0b02c822c0e24a503544dbbcfd5ab4c67c04a5d15b7dba6e277c13231119e134972ae1b4e2be7f9833842b25d53e3347c775bf73b9d810b4174db611ba94e35ff6c329df6faaaea0c02a28b5f6c770674ac048462c3ae0d4f9b96f1236248369a43417a86a01a2badba2cc947382d289b9317c03f3d0984622fb11ebbae31aed345a4f6e1842db7840acc367d42098b42450c7845dd02b5c2710450f565785efca823b5cc06a7dd34f87eb246da591c53dd15a3172ab11a2a6e99e134df4c06495519ec6750634ee20ce4e4ac415059a950dbe3ecf7b1a36c6188f732a00ca91f42fcd8cfbd7dc28c5d410325c87bd5438eebd98b23c99d0758b5f68e266c4e668a64b68b87332cf5d96fd27235aaa388111eea919ab1dfc338d74fa969822be0d6389a201c96398b4b8c8c94d97589585cf80734e7475f54ba807e77e1fedbdcf0c35b3ef67191b43419b26e576a68b6527da679eade93bd4c16e3bb7381c9251627d9a784e05dfc71b8f76106170f7353ffaad7de9bba575ccd14759234c9ede0d797d22e768563ad4868f0f7636f1835418879e3d6eb7191aa75817b6adf840024dc429f6afb3497ed5b03ecb234fe9fbb37d7a99c8ee967094f99e5a74ccb1f08f1d00601fb3be0539799a839342306cad0604b0ebf55ac648b5ab7e87380971639344db8abe2069c6bcdaec2b00cf89633875a0b34d8ce2190922f42b9a6b450475307a8251fe9d8bc704e3984d6a8ba6071ed0af8a6214be8f048204028536ef7cce556eb30b8e37e2aff229ff739a9d1b65dc66f71c10ff8c9f880b49d84a1b364cc012a0ceaafad459d38e5f552bce9bd7f666609c', 2513929649267733720, false, '2026-12-29 12:18:59.877786+00', NULL);
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '605498bc-d580-bb95-02c4-eb071d00f6cc', '\x00953b7814d803446fa2584f5095ab45f0041cbef0cc14cd92ffae1921715f52814efc94d23c49334b507f7786e4aa547463fd77b59de28843c0a8b32c7406e84932e1becbf934fa89fc6672519a59f07ce949ff96dc83cd1c2957f659a89c3f148b4383909dd8a3a169651ec7a5618e839b6eb8096ff836164f113c4c869a9279292d7b4af6bb2868d1ef5d36a657d5849f714fc8a6d3f067c19a9441fc54b8a9d39ea945ab08d3de842be74b60c5eae35789cc30454ffd91b5bc7a26ed43af867061c4f051623918e500e8b9bfff4c41c21b2a6c299322919ddf2fa86c9c63478525d323ddf42dcab310c4cd93354922c2fecb629a6d7cd24b0f4c109ac0cbba1e6d6a79bea769cfa9e6c4c07e', 0, false, '2026-12-29 12:18:59.877786+00', NULL);
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '04464d04-678b-53d7-ff58-8fc8412e378f', '\x00846360529f2c8f54eafe15a1ee27646a4f5ad329b3e8d772d961abbae2fa330035c464fa97861ecf224965a8956a62c6ca11df64eb8cdb7061099600f10862b8e7cb4b8878287221dd881ffc9690fed8571e8bbfe2e27dc9c2313fc82c53bd06aac17cdd5b5478c37590861c53a75e751bf1d9d566d91324c24d9083f19114301748cf5020dbc3587dc66c5891cf26729ac2673f84198726a7045715c33998cbe38631423835525fa94d3c469928fc8bbc2bb20dfa35acb6c4a604a59796f4d0324ed045c8c6b1a08e07a29cd60e82841e01d103f25673ff830c8e9adcc7ec50264a17dfa6f3e53b14ea01fe832b33e9a10f5cc49b0b5c9dae869f075e9a7724cd9b1a2ba792f334833227331ff1455262f8585be59f38efaf0a1a4fb05a20cd95eedf5dbcbd0f9dca6cfc88c69fc2590d186819bcbe9d4ba6b585c78a08c22915c5e3519ad70e9f85fe3d53', 0, false, '2026-12-29 12:18:59.894242+00', NULL);
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '7277646b-063e-bd6d-bdf5-e7793e4e53af', '\x009c7fe0b212635f7c19ee6c98883f0be651646d2b8d261c4b6b0db560934931733cc39a087c4fba6fd50f0fdda58f50f59f7495fa8cefc3e2b68fbfb553c458b0f7ca6f67baeff957ee0a0bb0a1d436569761f842982611491537c656134559e652354292f8b7f9733ecf1f744a6b17eee5f278f3daf74f54566104cda1ddf5e0d33d0ad8935ddd8788528d9940acf5b1c33086835862f81c503f28aad01bd2774575ac6611fbeb30faaad22333d1a6808a265a259f6cf7fc1c7a3935a48d1d78abf9c2d33a18b2360e846df750bb2c11e33b6488cd8e999a9b5cf9b01a1107c63f3fda6e07c12a820c5e44cc5ec45db2b914f45cd22d6c336d96e6a0953b8388dbfe0d7fb8dcf7fcf3144134eaea4cb66ba5ebe7aeb44807eeeb4452d43c1c9f092a44a8b16608feeb9e92a6ac3cc0c26eee10a873dfb7cb81807519a43eb1f80439b77fed7226a19c4b02a32e9048713f80c5de769e8bc2cd3c4c03beb51bbb2f2b999109ed80788fac92eb34699917220911c5b30880525aae3e22a4d14f5177a4b47bc24959258a97d1b9d0190ee89e6c318d52ee70d47ae06f1c60a385d78b35469f344e00917b3f943cf2eb8cdc1ff2a192c33ecb778d559818880eb4a512f2359ac9a7b2047b5966d98b462ea2cd4973ba369dea5d6c3518f8c621262c2a5d53bf1854c4048805a62670031e79acc065b60a419c685cac65f0e65a8f377ca6f1d83ce8fe3181b1d3bd63c415afdcce30c6888bda3af11040b29cf4b03f2a95a156d828662237e53e80966bd7a8d869d13f0abf75ed978e4efeab72f4b2767498bf907458306be1e6a720d745f4f3ffe62e7b2ec83ffd5664e44cbf44b8f3013b036e6d02b4f7afb1eae7897a5c6c280e26c0790c5244471f19378cbd05a5540d68ee13ff2071251f1d248bd03d4d814df68172836a7de96a082b03e50034b6e3316c2eb5d77e8e5aca1bba4e118d706cbeda7beee46c4101ef389252faaf25b77eba3fd612b61d94f1a853461577520f352f017c812a568364e27aafd4d57cef2df289e902d42ccdbe165284b39a36cc7093734fd8f50b', 2513929649267733720, false, '2026-12-29 12:18:59.894242+00', NULL);
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '1f40a55a-9b6e-5848-c9fb-ae14e7600298', '\x006e4b904452b42267987f4e4f3ac322df0394e1ac587023f87051f9e4669b187136bfaa55893e16e8408ffda102c5f9d1351ea0363d918ff40335d7dfd26c68aee8624237e8648d75447c4c701f5f8575a7d9555a1fff42151254f8d2a4a12923bee34195e8f9b312ee16898a3a320388e73e27d522ef27433cbb0954ce6ee6c592f688ad50ff58ca7175de1631d143f52e5364022b3787f2f3547db68daad95e5e4ec05c2789faef6fe8f2412b6387493ad8d9170886632ff6790608a911e5210b64f93516862358ea2e609236539e0362c8f46f4221ca21f092b01f493f012ed4b4ba93b75cf95932e5b568e2c314cc26578c8771dddf8986970e964ab5f7bb2a088ff359a2218da30371b270d9d95b4bb6abe1a2bc814763617951f0e2c425c040466c0a5cdc945417ce562c71d20dc80987f3beeef82fc359fe777d1529955c7558624471289ab6d55a1203447d0f44de0bd0eb62c0cf9815ec93ded299183aa147abfd83698a64c630b8c1f977f761b292a2c6614d837186dd5b411c5abfaad819296cb776fa2f9c5c567af377080c8ddf238db9b4930335444fa49ebce3cff3afcc0f1c6716163436efcda8f1947fcd6f1871fc16bad1d8fcf58943e1012e01d8546ae0fdd533f5dfd059760348cd42cec2275ebeb9586b9e6e173586c04f749dbb303df26bb198a94cfd6825762bf70d59a48f77f790cc2ead5eacdbfdbe948731a61d9f9015d300df3eda3cffd8dc3680ca95844aad0d7bce72f8589ab0dee29c5e5e12d47727db2e5ae2e652da4df80fac88e62826aad6cfe9ec7bd1cd266d121c5044b886d4794b0502deb8a1179cde2276acb66dbea0682df4e67901d98a25e094721c08f13116a5c8b0be3b8750b25b3e58f45d006eaafbb66693d87e890874d37cf462815ffde5a96a873496684c46e540fead1f1386b2a082bdcb5a4add3b', 2513929649267733720, false, '2026-12-29 12:18:59.90551+00', NULL);
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '42439626-cd27-f7a7-967b-9a0e60406fb9', '\x0040ee7f990f2190597f5d7269934f1c4414ca722b15cd20c6c86595753ee455e9bce9693da336e9c99a4b4b6149fe218a1133a829f815917b592200dc8fb80fa08f709abd15947f492d8b49defedf1606f43396ea33a9753af7c7168b174eecd90c982d22c7fce0557cabbdad14836c5bb3cbcbb1be15f49d47bf724a0ecde572c18de7a64edc4f13db903efbaece376f229e99e6f1abe58b3f148b54680ad3de3bf81d8943653b08ebdf2454df588afc40dc91a05637e221cd9cce441c5a6cf7549158dc64960f0d8504c7be93794a14c76bc6350394d88c126cd0ed1647bed6db29207f746f5233dc84d295a9f01c87958057937c0e082bd46b351d72a0289e015905b0157717a78dad181481ed981dc23a5bb03f47ca8a71579de94bf354abdae005271a7dc33dae3cb74fc50c9202239a8932dabc0e5d565d1da5f361a0f0466dab359b76dce3052a14c9ea10589b06b040376e588d265ecc04d9658b7ba933e467df3403c0', 0, false, '2026-12-29 12:18:59.90551+00', '04464d04-678b-53d7-ff58-8fc8412e378f');
INSERT INTO public.journal VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'a68f7e55-673d-70f3-8f0e-a4805a54d67d', '\x00acadb09e04d3bb11eaff2cceee68634e69393ad052a05cc63336d87c69420765d9e675043f1f21df1217f26804e3b3a5f91bb7ea6013678b1fa144254f4f3e21d23ce265498d3c7c1209c7a800cc7bb857d5b9ca9edeadf5543465977545fdeb6d78a3a8031abba9d846ea8c47f6386db7532144e36a6984f4dd1d068e5ff490046ff7cbaea1d67471cd5e3ae4f5b6f071af3bf445d7e65618bcd361c28838a01c68121b945b0011d7b6b73757139d1958a7d0452301c7d93259b838ca35afa9c0c64d300a75f5122f7ad300d976a40c8ed8df856399ab622920b8400b513e0d0c852ff242df4da5dac6e64ae1eb47a94c9cfeeffb4f57e655f81fdd2533f2381eca284dea101fae2b9053215a6f22cc02f53980a3a8d73d1b22df07c3937f867944156af759d50e8198f0413a683e60561d5d401ca755bd946245ec2b2142aaf9528acf797407397326ed5c38971e80efac1381294e640a5c690762393b2fba59297f379b82dbf2fd18569ce1fd7a71085b24a9122815bc2efbdab8bf599717dcca474c7911c2fabc29bd97fb6fdff6e4b68342f17ba24dcfd671b27178d2618e762218b7eee6360085301b1a351b997fd2db8c9b4ad7eb59e9bbbcc70b55f5f4c909c15b35fcc5d3cdabb732c113359a80fa336ca62b401c51a9b70f69591b0d3c1a9d3926951478f5641149c3503559b4cd63fbd844e90e996c65fa17e19fdb6528b4ebf61978b2f1b8346f29fb1642f72e23c793cb64a3ca55ea9a07408060f86b46c55225caf2e72765c8623fe6ecf100b9bd0e4cfccd637c3599d44489c1a00b67102380eb85a699ddf3950f3b8cf2fb28853afc729e29012d935c57ac291843e22233d4da21c7997426cbb5b169e6fb9fff388e4cc573b881391af1794357924b220c9c83cb44cefbfbdf95673d1f1e2a79a0b3bf01b059df1ac6c8d9ee6f4bdf0c6f4d6185b651fbc616a1d54ff13ecf0e9eea835ceabeefc99b4e7bff8e90cea742ef5a36975ff1e14c82e1b685baf295461f738ff88b86305d707f82ea261bcf5e7062543cde9e92d211b91279a3a8dcedbebfcc69204bc94383192fa283c2bb21082421d02f90d149', 4584994228560046570, false, '2026-12-29 12:18:59.917775+00', NULL);
INSERT INTO public.key_spend VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-5077-7198-a267-94d9a5731465', '2026-12-01', 73711000, 0);
INSERT INTO public.links VALUES ('\x97261905d052c499720501c9f263731c36feb52d816d4e36440598a0da3da38d', '01a2c1bd-4f62-71f2-8d25-be947164da2d', '01a2c1bd-4f6d-7548-b8cc-aa7243e76db5', 'sign_in', '2026-12-30 12:18:59.098135+00', NULL);
INSERT INTO public.links VALUES ('\x9eaab9ff567b4903458994fba57055b66224fce95773a1330c8d0e2ff2d73514', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '01a2c1bd-5066-7227-891a-c6b07d442eb7', 'sign_in', '2026-12-30 12:18:59.358222+00', NULL);
INSERT INTO public.members VALUES ('01a2c1bd-4f6d-7548-b8cc-aa7243e76db5', '01a2c1bd-4f62-71f2-8d25-be947164da2d', NULL, NULL, 'owner', '2026-12-29 12:18:59.048861+00', NULL, NULL, false);
INSERT INTO public.members VALUES ('01a2c1bd-5066-7227-891a-c6b07d442eb7', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', NULL, NULL, 'owner', '2026-12-29 12:18:59.300297+00', NULL, NULL, false);
INSERT INTO public.organisations VALUES ('01a2c1bd-4f62-71f2-8d25-be947164da2d', 'My organisation', '2026-12-29 12:18:59.048861+00');
INSERT INTO public.organisations VALUES ('01a2c1bd-505d-7092-ac38-f8c4bf76840d', 'Test', '2026-12-29 12:18:59.300297+00');
INSERT INTO public.other_settings VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'other', '{"mode": "on", "pings": null}', 'warm');
INSERT INTO public.other_settings VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'other', '{"mode": "on", "max_loss_bp": 100}', 'autopilot');
INSERT INTO public.other_settings VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'other', '{"share_bp": 1000}', 'holdout');
INSERT INTO public.plan_settings VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '*', '{"mode": "skip", "wide": false, "fill_retry": 500, "keep_plans": false, "fill_window": 50, "min_fill_bp": 2000, "min_samples": 1, "max_regret_bp": 100, "regret_window": 200, "min_precision_bp": 9900}', 'plan');
INSERT INTO public.prices VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'simulated', '{"input": 10000000000, "output": 50000000000, "cache_read": 1000000000, "cache_write": 12500000000, "cache_write_1h": 20000000000}', false);
INSERT INTO public.projects VALUES ('01a2c1bd-4f72-765d-8872-fd6580a68074', '01a2c1bd-4f62-71f2-8d25-be947164da2d', 'default', '{"guards": ["contains", "exit_code", "file_exists", "max_lines", "min_lines", "not_contains"], "version": 1, "max_entries": 4}', '2026-12-29 12:18:59.048861+00', false);
INSERT INTO public.projects VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', 'default', '{"guards": ["contains", "exit_code", "file_exists", "max_lines", "min_lines", "not_contains"], "version": 1, "max_entries": 4}', '2026-12-29 12:18:59.300297+00', false);
INSERT INTO public.providers VALUES ('01a2c1bd-4f72-765d-8872-fd6580a68074', 'openai', '{"models": ["*"], "formats": ["chat", "responses"], "profile": "openai", "base_url": "https://api.openai.com/v1", "passthrough": true, "cache_lifetime_seconds": null}', NULL, '2026-12-29 12:18:58.048861+00');
INSERT INTO public.providers VALUES ('01a2c1bd-4f72-765d-8872-fd6580a68074', 'anthropic', '{"models": ["*"], "formats": ["messages"], "profile": "anthropic", "base_url": "https://api.anthropic.com/v1", "passthrough": true, "cache_lifetime_seconds": null}', NULL, '2026-12-29 12:18:58.548861+00');
INSERT INTO public.providers VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'mock', '{"models": ["*"], "formats": ["messages", "chat", "responses"], "profile": "generic", "base_url": "http://127.0.0.1:38699/v1", "passthrough": false, "cache_lifetime_seconds": null}', '\xadedd8d617d0d3e7ec310dda2331df0bb1ab300944e703911a8371b1850db8c5697739098a6b901d027f3024dc91', '2026-12-29 12:18:59.08948+00');
INSERT INTO public.prune_marks VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '05c04e1a-26e4-1d25-0f83-a11d20d9ffc2', 'default', '[{"id": "GTfA", "mode": "prune", "tool": "read", "turn": 2, "lines": 100, "saved": 247, "source": "default", "applied": true, "conversation": null, "removed_tokens": 2478, "original_tokens": 2500, "benefiting_turns": 1}]', '2026-12-29 12:18:59.89801+00');
INSERT INTO public.prune_settings VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '*', '{"mode": "on", "drop_thinking": false, "min_output_chars": 2000}', 'prune');
INSERT INTO public.recorded_steps VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'ac95646f-978b-c1a2-3c64-36f415d90ba0', 'default', '\x6845841587f83f575556f9c6a235016c5323674eae712156585cb5499f3566bee72761545b8c13931523bb5a5f0829b8476f831b2abff45a9f55d5c4053121cba5828662456af5fdb723b0b975157498366b8b51dfcbe88c4fa69ed4189b7ed24731dee32893b9246795fb7ea9265495081ad44e7777acc591b06294e8537f43d88aa54024e8069d3415af6308598ddef39cc6eaf90ac30f36e6a710adeaee80008249f47a2fab0625c6e4d4a1125b8389d4ba4607b4c78903dbe0a12160de49a5945e3924bc9915ef9708844824d6ad78926e54ae482249e049843701bad96ca339a9d39e34aa2f424276f3b7ebddbdeb7a45e0b576533811e4df1763601b7aaa2cbdfdff92951a89bdf3e61c67ca4ed923ef13dc861ba9196b2a44987703c72b787925a78f1a86b9e51f37bcae444b53b4f457aee076536744', '2026-12-29 12:18:59.727634+00', false);
INSERT INTO public.recorded_steps VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 'f5116f61-6a07-99a2-ba76-5be9a151b49a', 'default', '\x6ed65092b315b2d56cc243ca6c93706308d96efb80b6f188421cf1e53181c81ecdd23bb14d5e30e42117d6f8ce983563488d8a9da3716b8558e43dc0441dba12a290f53d72425f7c4320cfca4b33dec2476b58036fcc04aa95a3ff2c7ae05e564cfaa8c869f22d85ab0173b8fb2a5b47028bb0932062e2cc9f96450592f2e2ac95815bc241578038b14292dcbb8bda5bae03b2d2d668ddd7db9dc2299cb287a0e79c6c4c1f6690f87ae0a609be120a223196a6d8d94d8d1778c690ce461cdb977d4e51cb5fc44ae99d9584cecfeddd5e3587d409dc206ed6cbc1b6897108d6501ed1d52f0d09411c27279e2ec01938716f643e556e36f309f90ecfbf66899a2bdc0f80b0c966ec72323559758c2d5915bcd7504510be76c5c9c4e4dd1204c5c4d27eb5b7c05f91351d74ef9b86169fb8e22dce8160f7264e82b1', '2026-12-29 12:18:59.827505+00', false);
INSERT INTO public.requests VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-51c3-706c-8857-9f0e271cf869', '2026-12-29 12:18:59.651514+00', 'aa8c6461-95d4-14bc-a5c7-0fb799e94c70', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 556, 0, 27, 8300000, 6, NULL, false, 556, false, NULL, NULL, '01a2c1bd-5077-7198-a267-94d9a5731465', NULL, '\xf64a64041ca35e57cb8debad2cd97c5706c91d82ac92287743546e469532efa51dd506757bf8b40310485825b0b9c91ec07ce529951b73aa12459df045683151115c7732428011e1aca96d736c64f0d12caa0fa75f2405a4d52ecac4c368c6d6e274b39c8ca39fa962a66043c9f26d8c9ea94547b10ba5ad188ff25394b23368cde5bd22a33dddb62886934278ee045fc4536fe56247f205e7c332a55ce4f7db09de44e2bcc761a05ab666a44ad27a2b1f5b690dd57f97eda8d8bfcb0c164b5c780e5d08d30be3465c575f6e7366e5bc54');
INSERT INTO public.requests VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-51d9-73ce-b091-58815e6cb9bb', '2026-12-29 12:18:59.67394+00', 'aa8c6461-95d4-14bc-a5c7-0fb799e94c70', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 67, 556, 5, 1643500, 5, NULL, false, 67, false, NULL, NULL, '01a2c1bd-5077-7198-a267-94d9a5731465', NULL, '\xd138e00e14c44c6dbe9d06d16d78c63efe677ec7101f9a7bae5053c97da3ee9baaa268bd5c6466372755d9c32a122b7f7bf64cd7298318c907dbdd59c8a61913b016db6bcd0e439c03746544b344b3c93e2e287d9b29009ea3083baed30ae9593c714ec3136f9f5aa06025d2c42d1ab0879ea6a1d56941e78fb96affe832170f489557cb3cee608398349443162d51fb892eff3888a97fe48806d6437b98193a525423acb587d67118019ff15ac5664507bc12935c5b177cd0715c99da8f76c6f04123bfc8e62eaa707f9dd44be97c19115f0afcd80ad0c7c8ac251959bc41ffa39d8859ff6d6284c1f23b8931ae76fef565ad1e3b991441e66a31b05df535da57b2cb6c2b47b6cc0f18d114c992029fe96549de6b710d0273454110f40ebd6a6fcc096b81409a0ab097f6e234415d895baf55b7567a4b9103f8393f8e586b4db02f9f3b81f0796bde79ad3098d933718fae36a9d0d39cc9aaa3c6e4d634');
INSERT INTO public.requests VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-5237-73b2-b9ed-3a27fd86edb3', '2026-12-29 12:18:59.768035+00', '0dc74aa4-240d-a8be-ebf7-195b15bee56b', 'default', '/messages', 'mock', 'simulated', 200, false, 539, 0, 27, 8087500, 4, NULL, false, 539, false, NULL, NULL, '01a2c1bd-5077-7198-a267-94d9a5731465', NULL, '\x37c882384b449403bd00cbef652613d3d606bb2b60359d046a065416c49fea91f116f336f221925c95af5b8d24f272bde0ff1157bcf9f4f62e51db51ed8cc3c9132714893a96108528b65b64e865d18971f6a03411a30d66b17e1f288630edfbaff457af1545b2cb0a8a028958bd1915655f12dcd26a48d38964c27d2a21ec6d30e5cd2847b5489de53f673b3d92473fbecbaf6d5b1523125d1851524b35b3eaa0d3c066327b0b705feedd7540c8fa3fc420a8e6f7794bb7ab575ddebde94b35871f8376b575e3ae01e47306dbef47f771');
INSERT INTO public.requests VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-5242-75a5-a56f-aac561b21b18', '2026-12-29 12:18:59.778923+00', '0dc74aa4-240d-a8be-ebf7-195b15bee56b', 'default', '/messages', 'mock', 'simulated', 200, true, 0, 0, 0, 0, 2, NULL, false, 0, false, NULL, NULL, '01a2c1bd-5077-7198-a267-94d9a5731465', NULL, '\x28ced05283ef0a96e0886d7f57ae62c1b5f6645ae50554280a4d847bc275f0a0a173d75adcf14757cccef24c702c1ac87dac7a729536767d15cb681f98ba5922965375e23f12f19b4b28dc0c16d3562cb1e669be36b00412b77f02ffa58498081f68194fcf7a2ef2b083b22fcc6fcbafa9b8f8287133725148a182cb0976c37cf82c40febcc015c1f23eaf84ef764b6a1454277e758b9bf37f7fcb9831eaa5e62f6b84756179ae7a659e68bb1152e623b1c3418a473bf69096b8fb36759cd2dc62aa270bf3a8c1b7d58a2c0ba81392ebadea692dc09930f80709113a8781142bceba14f70b0cecb83a65fb4055a52e4618408e0a898077a0cd15e4be67715b4a04ce0439837cb120781c2d16f9634b579987e9c7eebb4ff6c9abd8c23a60ec0895a63cfe088c3f873411df707121ab659a5694');
INSERT INTO public.requests VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-5253-774c-a049-8f5a0f1f0820', '2026-12-29 12:18:59.795369+00', '0dc74aa4-240d-a8be-ebf7-195b15bee56b', 'default', '/messages', 'mock', 'simulated', 200, false, 104, 539, 6, 2139000, 12, NULL, false, 104, false, NULL, NULL, '01a2c1bd-5077-7198-a267-94d9a5731465', NULL, '\xfd435252fd5787a83a47e6b94f2292ecbe2b5729c4f19bd55000c71f883c5c69a1ea4ad28aee6c629d2deaa1faa6eedd3797c01155f9edce819d64591e4fd2c768f7276017a9d023b721764dbe8937c44be58dc1e3dc07a86826289b931025a40ecd427bee41d63b17c04a63733c0d1325f1ae33ae172b87ccd44647f6864755579562968864fd81baa6d6d4d88f8f884a1ef4b020ecd9b53ebbb6ffbef5b4c3b5cc7376c483');
INSERT INTO public.requests VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-528d-766f-8a69-976f0219706b', '2026-12-29 12:18:59.853838+00', '05c04e1a-26e4-1d25-0f83-a11d20d9ffc2', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 342, 214, 6, 4789000, 6, NULL, false, 342, false, NULL, NULL, '01a2c1bd-5077-7198-a267-94d9a5731465', NULL, '\x49e5df902fd86896dc5b9356cf57de318224e767d91fadc77fe01d30303303f4d39a0974b51e410003010b20edc33a4c179553278e142164fba4696bd6a89c73467ec44c666b933e3ecd9178f39fb7c3e5626694dff786bbec3d63448c9fbfd392dc9d66a306adde1639389413d3e1c1c1bee22233b21d7cdeadfbad3984921a');
INSERT INTO public.requests VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-529b-76bd-a368-fd167ad53a84', '2026-12-29 12:18:59.867811+00', '05c04e1a-26e4-1d25-0f83-a11d20d9ffc2', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 2720, 556, 2, 34656000, 7, NULL, false, 2720, false, NULL, NULL, '01a2c1bd-5077-7198-a267-94d9a5731465', NULL, NULL);
INSERT INTO public.requests VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-52a9-76c7-88e8-d9a2efb7e0d3', '2026-12-29 12:18:59.882069+00', '05c04e1a-26e4-1d25-0f83-a11d20d9ffc2', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 0, 3276, 11, 3826000, 5, NULL, false, 0, false, NULL, NULL, '01a2c1bd-5077-7198-a267-94d9a5731465', NULL, '\xaa533672d17ebae7eaebb3c9fed93d24ac6527fd1ed65236933833dc19dcfc6a6ff4b946fcf35e6cbe11adccfa0fca819351f9dc3312c3fcea6f56f27b848ce7ffb8e80a42d6ec77acc64224ac20e9dd17177b08bc103d1d34b79680c9ef8d4c73457db963c60e249207396cbe2273d74d43c31982227568e5fa2471890234f98af17bafcb16acd9e1ade662730cc42d46c22e84e7c8aa478e22e1c4cb028d82595946c6466b87ac7a4551e1ab27e8887c30c8fb11483d028a97bea4');
INSERT INTO public.requests VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-52b9-76fd-b260-0291033671c9', '2026-12-29 12:18:59.898011+00', '05c04e1a-26e4-1d25-0f83-a11d20d9ffc2', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 286, 556, 6, 4431000, 5, NULL, false, 286, false, 'proxium_edit', 2783000, '01a2c1bd-5077-7198-a267-94d9a5731465', NULL, '\x8bbe5174ea3538bbfcb9708c25b8c4d591744c2eeccd84fb0304aa1c7d71dfae3f6c1b1e2208bb4ce1ac6e16191eb0c931487381f43c4711dda7c369c9b5733e7da297778f0e26c86a3fc0273da1c0a6522961f1bf2a5fe15bda5fe7cd28f2a2c5da21970f88e9b581bd03de398edf5904198187848c0de82ce0f6e6e2bddcc67712f1edd933a97a90c36006dd29abf881e96e8893d76240806709cd384c45edcbc5e9cc22d7b0cd515d373057a0');
INSERT INTO public.requests VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-52c5-7278-8164-96638ef15a5f', '2026-12-29 12:18:59.909848+00', '9bad1f0d-f65f-d0b1-1291-53ffe9b306db', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 342, 214, 27, 5839000, 5, NULL, false, 342, false, NULL, NULL, '01a2c1bd-5077-7198-a267-94d9a5731465', NULL, '\xc24c9270b1836dd63081fe6d9c097c59a6b1f5313e46fa0f891001f13cf46bdbca9aaa85ed543e4641b79481518e9373c105d3430172c97ac607633eded1bbfad6662a330370a0babad0341f86879e3743b4fc5ed94896184f6bec840a832acfabdf2bc0ccc90ddca7bdc78639e83b145a891afc37a223c35e198cb105c0ddc74352a8803fe9ab4a5df5560854702536843bd67c5fa8bf3703cfc69641598c55b3f6f18300738ec821c02b8d20fd6e42c40fdeb0b9810f15b40c2314dbb744be2d1bae4cc3f9c35a016e32b94b95ffac5f');
INSERT INTO public.rollups VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 60, '2026-12-29 12:18:00+00', 'default', 'pair', 'read|contains', '{"skips": 1, "credit": 407000, "matches": 1, "samples": 1, "saved_money": 8087500, "decided_skips": 1, "saved_wait_ms": 3, "saved_input_tokens": 539, "saved_output_tokens": 27}');
INSERT INTO public.rollups VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 3600, '2026-12-29 12:00:00+00', 'default', 'pair', 'read|contains', '{"skips": 1, "credit": 407000, "matches": 1, "samples": 1, "saved_money": 8087500, "decided_skips": 1, "saved_wait_ms": 3, "saved_input_tokens": 539, "saved_output_tokens": 27}');
INSERT INTO public.rollups VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 86400, '2026-12-29 00:00:00+00', 'default', 'pair', 'read|contains', '{"skips": 1, "credit": 407000, "matches": 1, "samples": 1, "saved_money": 8087500, "decided_skips": 1, "saved_wait_ms": 3, "saved_input_tokens": 539, "saved_output_tokens": 27}');
INSERT INTO public.rollups VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 60, '2026-12-29 12:18:00+00', 'default', 'app', '', '{"skips": 1, "spend": 73711000, "credit": 407000, "priced": 10, "usable": 3, "matches": 1, "samples": 1, "itemised": 10, "requests": 10, "with_plan": 3, "plan_money": 2550000, "plan_tokens": 51, "prune_calls": 5, "prune_marks": 15000, "prune_money": -2311000, "prune_saved": 247800, "saved_money": 8087500, "input_tokens": 4956, "offered_read": 8, "skip_replies": 1, "decided_skips": 1, "output_tokens": 117, "prune_rewrite": 278300, "saved_wait_ms": 3, "injected_money": 16853000, "injected_tokens": 3465, "prune_inventory": 185600, "instructed_answers": 8, "saved_input_tokens": 539, "cached_input_tokens": 5911, "saved_output_tokens": 27, "prune_removed_tokens": 2478, "warm_misses.proxium_edit": 1, "warm_miss_money.proxium_edit": 2783000, "warm_missed_tokens.proxium_edit": 242}');
INSERT INTO public.rollups VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 60, '2026-12-29 12:18:00+00', 'default', 'model', 'simulated', '{"usable": 3, "instructed_answers": 8}');
INSERT INTO public.rollups VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 3600, '2026-12-29 12:00:00+00', 'default', 'model', 'simulated', '{"usable": 3, "instructed_answers": 8}');
INSERT INTO public.rollups VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 86400, '2026-12-29 00:00:00+00', 'default', 'model', 'simulated', '{"usable": 3, "instructed_answers": 8}');
INSERT INTO public.rollups VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 3600, '2026-12-29 12:00:00+00', 'default', 'app', '', '{"skips": 1, "spend": 73711000, "credit": 407000, "priced": 10, "usable": 3, "matches": 1, "samples": 1, "itemised": 10, "requests": 10, "with_plan": 3, "plan_money": 2550000, "plan_tokens": 51, "prune_calls": 5, "prune_marks": 15000, "prune_money": -2311000, "prune_saved": 247800, "saved_money": 8087500, "input_tokens": 4956, "offered_read": 8, "skip_replies": 1, "decided_skips": 1, "output_tokens": 117, "prune_rewrite": 278300, "saved_wait_ms": 3, "injected_money": 16853000, "injected_tokens": 3465, "prune_inventory": 185600, "instructed_answers": 8, "saved_input_tokens": 539, "cached_input_tokens": 5911, "saved_output_tokens": 27, "prune_removed_tokens": 2478, "warm_misses.proxium_edit": 1, "warm_miss_money.proxium_edit": 2783000, "warm_missed_tokens.proxium_edit": 242}');
INSERT INTO public.rollups VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', 86400, '2026-12-29 00:00:00+00', 'default', 'app', '', '{"skips": 1, "spend": 73711000, "credit": 407000, "priced": 10, "usable": 3, "matches": 1, "samples": 1, "itemised": 10, "requests": 10, "with_plan": 3, "plan_money": 2550000, "plan_tokens": 51, "prune_calls": 5, "prune_marks": 15000, "prune_money": -2311000, "prune_saved": 247800, "saved_money": 8087500, "input_tokens": 4956, "offered_read": 8, "skip_replies": 1, "decided_skips": 1, "output_tokens": 117, "prune_rewrite": 278300, "saved_wait_ms": 3, "injected_money": 16853000, "injected_tokens": 3465, "prune_inventory": 185600, "instructed_answers": 8, "saved_input_tokens": 539, "cached_input_tokens": 5911, "saved_output_tokens": 27, "prune_removed_tokens": 2478, "warm_misses.proxium_edit": 1, "warm_miss_money.proxium_edit": 2783000, "warm_missed_tokens.proxium_edit": 242}');
INSERT INTO public.single_sign_on VALUES ('01a2c1bd-505d-7092-ac38-f8c4bf76840d', '{"issuer": "https://id.example", "domains": ["example.com"], "required": false, "client_id": "c", "group_roles": {}}', '\xd1b5227b6877e7f8f5d7c0ce3a9e91b852bb03566b69d97b49798460fbfd059fa3f4830b5c13a24961');
INSERT INTO public.spend VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-5077-7198-a267-94d9a5731465', '2026-12-29 00:00:00+00', 10, 10, 0, 73711000, -21307000, 0, 0, 0, 86400, 'default', 'simulated', '');
INSERT INTO public.spend VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-5077-7198-a267-94d9a5731465', '2026-12-29 12:18:00+00', 10, 10, 0, 73711000, -21307000, 0, 0, 0, 60, 'default', 'simulated', '');
INSERT INTO public.spend VALUES ('01a2c1bd-5069-74c4-a92f-374b43c7b19d', '01a2c1bd-5077-7198-a267-94d9a5731465', '2026-12-29 12:00:00+00', 10, 10, 0, 73711000, -21307000, 0, 0, 0, 3600, 'default', 'simulated', '');
INSERT INTO public.tokens VALUES ('01a2c1bd-4f8e-75ab-af34-1ffc3c95e4f9', '01a2c1bd-4f62-71f2-8d25-be947164da2d', '01a2c1bd-4f6d-7548-b8cc-aa7243e76db5', 'admin', 'first token', NULL, false, '2026-12-29 12:18:59.048861+00', '2027-12-29 12:18:59.08667+00');
INSERT INTO public.tokens VALUES ('01a2c1bd-5083-7171-8f32-c0018e8c2754', '01a2c1bd-505d-7092-ac38-f8c4bf76840d', '01a2c1bd-5066-7227-891a-c6b07d442eb7', 'admin', 'first token', NULL, false, '2026-12-29 12:18:59.300297+00', '2027-12-29 12:18:59.331271+00');
INSERT INTO public.upgrade VALUES (10);
INSERT INTO public.webhooks VALUES ('01a2c1bd-505d-7092-ac38-f8c4bf76840d', 'alerts.example', '{80,100}', '\x95da3bd6118bc7a0e6f52a1ebd72989ac37958fb57009368ec0f6aba1465afb8ab554aff496f89966de0973d90294e28cb5cabe4130ca702c4de374fb3954bdabeb7048ce9fe25a68df4ede6183c86e1d2dc430741c220054607320160c15ece3cd081143351b6cc3250214c32ed3fd1617126150149f943d9a3b7e75e74cfe4c1de71cf97d48d4658cc2c');
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_id_key UNIQUE (id);
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (org_id, event);
ALTER TABLE ONLY public.app_settings
    ADD CONSTRAINT app_settings_project_id_saver_source_key UNIQUE (project_id, saver, source);
ALTER TABLE ONLY public.apps
    ADD CONSTRAINT apps_pkey PRIMARY KEY (project_id, name);
ALTER TABLE ONLY public.arm_sums
    ADD CONSTRAINT arm_sums_pkey PRIMARY KEY (project_id, grain_seconds, bucket, source, is_held_out, share_bp);
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (org_id, id);
ALTER TABLE ONLY public.budgets
    ADD CONSTRAINT budgets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.claims
    ADD CONSTRAINT claims_pkey PRIMARY KEY (project_id, key);
ALTER TABLE ONLY public.conversation_activity
    ADD CONSTRAINT conversation_activity_pkey PRIMARY KEY (project_id, conversation);
ALTER TABLE ONLY public.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (project_id, id);
ALTER TABLE ONLY public.deleted_projects
    ADD CONSTRAINT deleted_projects_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.gateway_keys
    ADD CONSTRAINT gateway_keys_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.gateway_keys
    ADD CONSTRAINT gateway_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (project_id, key);
ALTER TABLE ONLY public.key_spend
    ADD CONSTRAINT key_spend_pkey PRIMARY KEY (key_id, month);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_member_id_purpose_key UNIQUE (member_id, purpose);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_email_org_id_key UNIQUE (email, org_id);
ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.organisations
    ADD CONSTRAINT organisations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.other_settings
    ADD CONSTRAINT other_settings_project_id_saver_source_key UNIQUE (project_id, saver, source);
ALTER TABLE ONLY public.plan_settings
    ADD CONSTRAINT plan_settings_pkey PRIMARY KEY (project_id, source);
ALTER TABLE ONLY public.plan_settings
    ADD CONSTRAINT plan_settings_project_id_saver_source_key UNIQUE (project_id, saver, source);
ALTER TABLE ONLY public.prices
    ADD CONSTRAINT prices_pkey PRIMARY KEY (project_id, model);
ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_org_id_name_key UNIQUE (org_id, name);
ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.providers
    ADD CONSTRAINT providers_pkey PRIMARY KEY (project_id, name);
ALTER TABLE ONLY public.prune_marks
    ADD CONSTRAINT prune_marks_pkey PRIMARY KEY (project_id, conversation);
ALTER TABLE ONLY public.prune_settings
    ADD CONSTRAINT prune_settings_pkey PRIMARY KEY (project_id, source);
ALTER TABLE ONLY public.prune_settings
    ADD CONSTRAINT prune_settings_project_id_saver_source_key UNIQUE (project_id, saver, source);
ALTER TABLE ONLY public.recorded_steps
    ADD CONSTRAINT recorded_steps_pkey PRIMARY KEY (project_id, key);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (project_id, id);
ALTER TABLE ONLY public.rescorings
    ADD CONSTRAINT rescorings_pkey PRIMARY KEY (project_id, at);
ALTER TABLE ONLY public.rollups
    ADD CONSTRAINT rollups_pkey PRIMARY KEY (project_id, grain_seconds, bucket, source, scope, name);
ALTER TABLE ONLY public.routes
    ADD CONSTRAINT routes_pkey PRIMARY KEY (project_id, name);
ALTER TABLE ONLY public.sign_in_attempts
    ADD CONSTRAINT sign_in_attempts_pkey PRIMARY KEY (email_hash);
ALTER TABLE ONLY public.single_sign_on
    ADD CONSTRAINT single_sign_on_pkey PRIMARY KEY (org_id);
ALTER TABLE ONLY public.spend
    ADD CONSTRAINT spend_pkey PRIMARY KEY (project_id, grain_seconds, bucket, source, model, key_id, person);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.units
    ADD CONSTRAINT units_pkey PRIMARY KEY (project_id, id);
ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (org_id);
CREATE INDEX alerts_due_at_idx ON public.alerts USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX budgets_org_id_idx ON public.budgets USING btree (org_id);
CREATE INDEX claims_project_id_created_at_idx ON public.claims USING btree (project_id, created_at);
CREATE INDEX conversations_project_id_last_call_hour_idx ON public.conversations USING btree (project_id, last_call_hour);
CREATE INDEX gateway_keys_project_id_idx ON public.gateway_keys USING btree (project_id);
CREATE INDEX journal_project_id_used_at_idx ON public.journal USING btree (project_id, used_at);
CREATE INDEX members_org_id_idx ON public.members USING btree (org_id);
CREATE UNIQUE INDEX members_org_id_sso_identity_idx ON public.members USING btree (org_id, sso_identity);
CREATE INDEX prune_marks_project_id_called_at_idx ON public.prune_marks USING btree (project_id, called_at);
CREATE INDEX recorded_steps_project_id_created_at_idx ON public.recorded_steps USING btree (project_id, created_at);
CREATE INDEX requests_by_cost ON public.requests USING btree (project_id, COALESCE(cost, ('-1'::integer)::bigint), id);
CREATE INDEX requests_conversation_idx ON public.requests USING btree (conversation);
CREATE INDEX requests_project_id_id_idx ON public.requests USING btree (project_id, id) WHERE skipped;
CREATE INDEX requests_project_id_id_idx1 ON public.requests USING btree (project_id, id) WHERE (status >= 400);
CREATE INDEX requests_project_id_source_id_idx ON public.requests USING btree (project_id, source, id);
CREATE INDEX tokens_member_id_idx ON public.tokens USING btree (member_id);
CREATE INDEX tokens_org_id_idx ON public.tokens USING btree (org_id);
CREATE UNIQUE INDEX upgrade_expr_idx ON public.upgrade USING btree ((true));
ALTER INDEX public.app_settings_project_id_saver_source_key ATTACH PARTITION public.other_settings_project_id_saver_source_key;
ALTER INDEX public.app_settings_project_id_saver_source_key ATTACH PARTITION public.plan_settings_project_id_saver_source_key;
ALTER INDEX public.app_settings_project_id_saver_source_key ATTACH PARTITION public.prune_settings_project_id_saver_source_key;
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.gateway_keys FOR EACH ROW EXECUTE FUNCTION public.announce_change('project_id');
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.other_settings FOR EACH ROW EXECUTE FUNCTION public.announce_change('project_id');
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.plan_settings FOR EACH ROW EXECUTE FUNCTION public.announce_change('project_id');
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.prices FOR EACH ROW EXECUTE FUNCTION public.announce_change('project_id');
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.projects FOR EACH ROW EXECUTE FUNCTION public.announce_change('id');
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.providers FOR EACH ROW EXECUTE FUNCTION public.announce_change('project_id');
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.prune_settings FOR EACH ROW EXECUTE FUNCTION public.announce_change('project_id');
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.routes FOR EACH ROW EXECUTE FUNCTION public.announce_change('project_id');
CREATE TRIGGER older_pods_insert AFTER INSERT ON public.rollups FOR EACH ROW WHEN (((new.scope = 'app'::text) AND (NOT (new.counts ? 'itemised'::text)))) EXECUTE FUNCTION public.follow_older_pods();
CREATE TRIGGER older_pods_update AFTER UPDATE OF counts ON public.rollups FOR EACH ROW WHEN (((new.scope = 'app'::text) AND (NOT ((new.counts -> 'itemised'::text) IS DISTINCT FROM (old.counts -> 'itemised'::text))))) EXECUTE FUNCTION public.follow_older_pods();
CREATE TRIGGER purge AFTER DELETE ON public.projects FOR EACH ROW EXECUTE FUNCTION public.purge_deleted_project();
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.webhooks(org_id) ON DELETE CASCADE;
ALTER TABLE ONLY public.apps
    ADD CONSTRAINT apps_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.budgets
    ADD CONSTRAINT budgets_member_id_fkey FOREIGN KEY (member_id) REFERENCES public.members(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.budgets
    ADD CONSTRAINT budgets_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.budgets
    ADD CONSTRAINT budgets_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.gateway_keys
    ADD CONSTRAINT gateway_keys_member_id_fkey FOREIGN KEY (member_id) REFERENCES public.members(id) ON DELETE SET NULL;
ALTER TABLE ONLY public.gateway_keys
    ADD CONSTRAINT gateway_keys_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_created_by_fkey FOREIGN KEY (created_by) REFERENCES public.members(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_member_id_fkey FOREIGN KEY (member_id) REFERENCES public.members(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.other_settings
    ADD CONSTRAINT other_settings_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.plan_settings
    ADD CONSTRAINT plan_settings_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.prices
    ADD CONSTRAINT prices_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.providers
    ADD CONSTRAINT providers_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.prune_settings
    ADD CONSTRAINT prune_settings_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.rescorings
    ADD CONSTRAINT rescorings_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.routes
    ADD CONSTRAINT routes_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.single_sign_on
    ADD CONSTRAINT single_sign_on_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_member_id_fkey FOREIGN KEY (member_id) REFERENCES public.members(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
ALTER TABLE public.alerts ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.app_settings ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.apps ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.arm_sums ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.audit_log ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.budgets ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.claims ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.conversation_activity ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.conversations ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.gateway_keys ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.journal ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.key_spend ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.links ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.members ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.organisations ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.plan_settings ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.prices ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.projects ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.providers ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.prune_marks ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.prune_settings ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.recorded_steps ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.requests ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.rescorings ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.rollups ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.routes ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.single_sign_on ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.spend ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON public.alerts USING ((org_id = public.current_org()));
CREATE POLICY tenant ON public.app_settings USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.apps USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.arm_sums USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.audit_log USING ((org_id = public.current_org()));
CREATE POLICY tenant ON public.budgets USING ((org_id = public.current_org()));
CREATE POLICY tenant ON public.claims USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.conversation_activity USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.conversations USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.gateway_keys USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.journal USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.key_spend USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.links USING ((org_id = public.current_org()));
CREATE POLICY tenant ON public.members USING ((org_id = public.current_org()));
CREATE POLICY tenant ON public.organisations USING ((id = public.current_org()));
CREATE POLICY tenant ON public.plan_settings USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.prices USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.projects USING ((org_id = public.current_org()));
CREATE POLICY tenant ON public.providers USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.prune_marks USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.prune_settings USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.recorded_steps USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.requests USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.rescorings USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.rollups USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.routes USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.single_sign_on USING ((org_id = public.current_org()));
CREATE POLICY tenant ON public.spend USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.tokens USING ((org_id = public.current_org()));
CREATE POLICY tenant ON public.units USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.webhooks USING ((org_id = public.current_org()));
ALTER TABLE public.tokens ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.units ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.webhooks ENABLE ROW LEVEL SECURITY;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.rollups TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.app_settings TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.alerts TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.apps TO pg_database_owner;
GRANT SELECT ON TABLE public.arm_sums TO pg_database_owner;
GRANT SELECT,INSERT ON TABLE public.audit_log TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.budgets TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.claims TO pg_database_owner;
GRANT SELECT ON TABLE public.conversation_activity TO pg_database_owner;
GRANT SELECT ON TABLE public.conversations TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.gateway_keys TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.journal TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.key_spend TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.links TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.members TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.organisations TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.plan_settings TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.prices TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.projects TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.providers TO pg_database_owner;
GRANT SELECT ON TABLE public.prune_marks TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.prune_settings TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.recorded_steps TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.requests TO pg_database_owner;
GRANT SELECT ON TABLE public.rescorings TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.routes TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.single_sign_on TO pg_database_owner;
GRANT SELECT ON TABLE public.spend TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.tokens TO pg_database_owner;
GRANT SELECT ON TABLE public.units TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.webhooks TO pg_database_owner;
