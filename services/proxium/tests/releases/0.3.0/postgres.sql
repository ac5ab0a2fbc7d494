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
CREATE FUNCTION public.announce_budget() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    budget budgets := coalesce(NEW, OLD);
BEGIN
    PERFORM pg_notify('proxium_projects', 'budget ' || budget.payer_id);
    IF budget.scope = 'person' AND budget.member_id IS NULL THEN
        PERFORM pg_notify('proxium_projects', 'budget ' || id) FROM members WHERE org_id = budget.org_id;
    END IF;
    RETURN NULL;
END
$$;
CREATE FUNCTION public.announce_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_notify('proxium_projects', coalesce(to_jsonb(NEW), to_jsonb(OLD)) ->> TG_ARGV[0]);
    RETURN NULL;
END
$$;
CREATE FUNCTION public.announce_key() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_notify('proxium_projects', 'key ' || coalesce(NEW.id, OLD.id));
    -- A person's sign-ins have the limits of their own key.
    PERFORM pg_notify('proxium_projects', 'key ' || id) FROM gateway_keys
    WHERE NEW.kind = 'own' AND member_id IN (NEW.member_id, OLD.member_id) AND kind = 'sign_in' AND revoked_at IS NULL;
    RETURN NULL;
END
$$;
CREATE FUNCTION public.announce_keys_of_member() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_notify('proxium_projects', 'key ' || id) FROM gateway_keys WHERE member_id = NEW.id AND revoked_at IS NULL;
    RETURN NULL;
END
$$;
CREATE FUNCTION public.announce_provider() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_notify('proxium_projects', id::text) FROM projects
    WHERE id IN (NEW.project_id, OLD.project_id) OR org_id IN (NEW.org_id, OLD.org_id);
    RETURN NULL;
END
$$;
CREATE FUNCTION public.current_org() RETURNS uuid
    LANGUAGE sql STABLE
    RETURN (NULLIF(current_setting('proxium.org'::text, true), ''::text))::uuid;
SET default_tablespace = '';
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
    RETURN public.mode_in_force(project, 'plan_mode'::text, app);
SET default_table_access_method = heap;
CREATE TABLE public.providers (
    project_id uuid,
    name text NOT NULL,
    config jsonb NOT NULL,
    sealed_key bytea,
    set_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    "position" integer DEFAULT 0 NOT NULL,
    org_id uuid,
    is_starter boolean DEFAULT false NOT NULL,
    owner uuid GENERATED ALWAYS AS (COALESCE(project_id, org_id)) STORED NOT NULL,
    CONSTRAINT providers_check CHECK (((project_id IS NULL) <> (org_id IS NULL)))
);
CREATE FUNCTION public.providers_of(project uuid, org uuid) RETURNS SETOF public.providers
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM (
        SELECT DISTINCT ON (name) * FROM providers WHERE owner IN (project, org) ORDER BY name, is_starter, project_id IS NULL
    ) named ORDER BY is_starter, project_id IS NULL, position, name
$$;
CREATE FUNCTION public.purge_deleted_project() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public'
    AS $$
BEGIN
    INSERT INTO deleted_projects (id) VALUES (OLD.id);
    RETURN NULL;
END
$$;
CREATE FUNCTION public.purge_project(project uuid) RETURNS boolean
    LANGUAGE plpgsql
    AS $_$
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
$_$;
CREATE FUNCTION public.start_of(period text) RETURNS date
    LANGUAGE sql STABLE
    RETURN (date_trunc(period, (now() AT TIME ZONE 'UTC'::text)))::date;
CREATE FUNCTION public.team_payer(org uuid, team text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN (((org)::text || ' '::text) || team);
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
CREATE TABLE public.spend_sums (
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
    person text NOT NULL,
    team text NOT NULL,
    repository text NOT NULL
)
WITH (fillfactor='70');
CREATE VIEW public.all_spend WITH (security_invoker='true') AS
 SELECT spend_sums.project_id,
    spend_sums.key_id,
    spend_sums.bucket,
    spend_sums.requests,
    spend_sums.priced,
    spend_sums.unpriced,
    spend_sums.cost,
    spend_sums.net,
    spend_sums.estimated,
    spend_sums.unpriced_tokens,
    spend_sums.assumed,
    spend_sums.grain_seconds,
    spend_sums.source,
    spend_sums.model,
    spend_sums.person,
    spend_sums.team,
    spend_sums.repository
   FROM public.spend_sums
UNION ALL
 SELECT spend.project_id,
    spend.key_id,
    spend.bucket,
    spend.requests,
    spend.priced,
    spend.unpriced,
    spend.cost,
    spend.net,
    spend.estimated,
    spend.unpriced_tokens,
    spend.assumed,
    spend.grain_seconds,
    spend.source,
    spend.model,
    spend.person,
    ''::text AS team,
    ''::text AS repository
   FROM public.spend;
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
    unpriced_calls bigint NOT NULL,
    assumed double precision DEFAULT 0 NOT NULL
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
    after jsonb NOT NULL,
    project_id uuid
);
CREATE TABLE public.budgets (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    org_id uuid NOT NULL,
    project_id uuid,
    member_id uuid,
    scope text NOT NULL,
    monthly bigint NOT NULL,
    is_hard boolean NOT NULL,
    month date DEFAULT public.this_month() NOT NULL,
    spent bigint DEFAULT 0 NOT NULL,
    team text,
    period text DEFAULT 'month'::text NOT NULL,
    payer_id text GENERATED ALWAYS AS (COALESCE((project_id)::text, (member_id)::text, public.team_payer(org_id, team), ((org_id)::text ||
CASE scope
    WHEN 'person'::text THEN '*'::text
    ELSE ''::text
END))) STORED,
    CONSTRAINT budgets_period_check CHECK ((period = ANY (ARRAY['day'::text, 'week'::text, 'month'::text]))),
    CONSTRAINT budgets_scope_check CHECK ((scope = ANY (ARRAY['organisation'::text, 'project'::text, 'team'::text, 'person'::text])))
)
WITH (fillfactor='50');
CREATE TABLE public.daily_spend (
    org_id uuid NOT NULL,
    payer text NOT NULL,
    day date NOT NULL,
    priced bigint NOT NULL,
    assumed bigint NOT NULL
)
WITH (fillfactor='70');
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
    budget_is_hard boolean DEFAULT true NOT NULL,
    kind text DEFAULT 'given'::text NOT NULL,
    expires_at timestamp with time zone,
    CONSTRAINT gateway_keys_kind_check CHECK ((kind = ANY (ARRAY['given'::text, 'own'::text, 'sign_in'::text])))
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
    team text,
    suspended_at timestamp with time zone,
    sso_refresh bytea,
    sso_checked_at timestamp with time zone,
    CONSTRAINT members_role_check CHECK ((role = ANY (ARRAY['owner'::text, 'admin'::text, 'viewer'::text, 'member'::text])))
);
CREATE TABLE public.projects (
    id uuid NOT NULL,
    org_id uuid NOT NULL,
    name text NOT NULL,
    instruction jsonb NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    personal_keys boolean DEFAULT false NOT NULL,
    allows_sign_in boolean DEFAULT true NOT NULL
);
CREATE VIEW public.budgets_in_force WITH (security_invoker='true') AS
 SELECT b.org_id,
    b.payer,
    b.scope,
    b.project_id,
    b.member_id,
    b.team,
    b.period,
    b.amount,
    b.is_hard,
    b.is_default,
    public.start_of(b.period) AS starts,
    spent.priced,
    spent.assumed
   FROM ( SELECT budgets.org_id,
            budgets.payer_id AS payer,
            budgets.scope,
            budgets.project_id,
            budgets.member_id,
            budgets.team,
            budgets.period,
            budgets.monthly AS amount,
            budgets.is_hard,
            false AS is_default
           FROM public.budgets
        UNION ALL
         SELECT m.org_id,
            (m.id)::text AS id,
            budgets.scope,
            NULL::uuid,
            m.id,
            NULL::text,
            budgets.period,
            budgets.monthly,
            budgets.is_hard,
            true
           FROM (public.members m
             JOIN public.budgets ON ((budgets.payer_id = ((m.org_id)::text || '*'::text))))
          WHERE (NOT (EXISTS ( SELECT
                   FROM public.budgets budgets_1
                  WHERE (budgets_1.payer_id = (m.id)::text))))
        UNION ALL
         SELECT p.org_id,
            (k.id)::text AS id,
            'key'::text,
            k.project_id,
            NULL::uuid,
            NULL::text,
            'month'::text,
            k.monthly_budget,
            k.budget_is_hard,
            false
           FROM (public.gateway_keys k
             JOIN public.projects p ON ((p.id = k.project_id)))
          WHERE (k.monthly_budget IS NOT NULL)) b,
    LATERAL ( SELECT (LEAST(COALESCE(sum(s.priced), (0)::numeric), '1000000000000000000'::numeric))::bigint AS priced,
            (LEAST(COALESCE(sum(s.assumed), (0)::numeric), '1000000000000000000'::numeric))::bigint AS assumed
           FROM public.daily_spend s
          WHERE ((s.payer = b.payer) AND (s.day >= public.start_of(b.period)) AND (s.day < (public.start_of(b.period) + (('1 '::text || b.period))::interval)))) spent;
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
    source text NOT NULL,
    held_out boolean DEFAULT false NOT NULL
)
WITH (fillfactor='90');
CREATE TABLE public.deleted_projects (
    id uuid NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.device_codes (
    user_code text NOT NULL,
    hash bytea NOT NULL,
    client text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    answer jsonb
);
CREATE TABLE public.grants (
    id uuid NOT NULL,
    org_id uuid NOT NULL,
    key_id uuid,
    token_id uuid,
    generation integer DEFAULT 0 NOT NULL,
    CONSTRAINT grants_check CHECK (((key_id IS NULL) <> (token_id IS NULL)))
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
    made_by_token uuid,
    CONSTRAINT links_purpose_check CHECK ((purpose = ANY (ARRAY['sign_in'::text, 'password'::text])))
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
CREATE UNLOGGED TABLE public.rate_limits (
    key_id uuid NOT NULL,
    per_minute integer NOT NULL,
    drained_at timestamp with time zone NOT NULL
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
CREATE TABLE public.removed_members (
    id uuid NOT NULL,
    org_id uuid NOT NULL,
    email text,
    sso_identity text
);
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
    sealed_details bytea,
    fell_back boolean DEFAULT false NOT NULL,
    passed_over_until timestamp with time zone
);
CREATE TABLE public.rescorings (
    project_id uuid NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    scores jsonb NOT NULL
);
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
CREATE TABLE public.routes (
    project_id uuid NOT NULL,
    name text NOT NULL,
    targets jsonb NOT NULL
);
CREATE TABLE public.secret_check (
    id uuid NOT NULL,
    sealed bytea NOT NULL,
    CONSTRAINT secret_check_id_check CHECK ((id = '00000000-0000-0000-0000-000000000000'::uuid))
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
    made_by_token uuid,
    CONSTRAINT tokens_kind_check CHECK ((kind = ANY (ARRAY['session'::text, 'admin'::text])))
);
CREATE TABLE public.units (
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    started_at timestamp with time zone NOT NULL,
    cost bigint NOT NULL,
    share_bp integer NOT NULL,
    is_held_out boolean NOT NULL,
    source text NOT NULL,
    ended_in_error boolean,
    was_interrupted boolean DEFAULT false NOT NULL,
    has_committed boolean DEFAULT false NOT NULL,
    last_tests text,
    user_turns bigint DEFAULT 0 NOT NULL,
    posted_success boolean,
    CONSTRAINT units_last_tests_check CHECK ((last_tests = ANY (ARRAY['passed'::text, 'failed'::text, 'unknown'::text])))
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
INSERT INTO public._sqlx_migrations VALUES (1, 'initial', '2026-12-31 04:42:45.983208+00', true, '\xb2909051a2ac9800e7cb52c8a7168f1223a5cb77ffaae46898b58120b144539989ae6aa8e26ade7b2a5849afed284a1c', 226704626);
INSERT INTO public._sqlx_migrations VALUES (2, 'worker', '2026-12-31 04:42:46.210839+00', true, '\x11270e9865211d0e73bf68b13383a5aab9afe36e3cec60653888c222e7feed06531d2c7b5ce45b08cceadb01a20b42a2', 25907396);
INSERT INTO public._sqlx_migrations VALUES (3, 'pruning', '2026-12-31 04:42:46.241856+00', true, '\x4fa94749d922e373a9baa1c04689c458054b0f9b0708350c5ec36a0a4b2596cb892a169e2481413ba84f111b747a32f6', 11560350);
INSERT INTO public._sqlx_migrations VALUES (4, 'upgrades', '2026-12-31 04:42:46.254002+00', true, '\xc1951d070a5023d5081d494d3f1a20d83e346c8ac2f4f825d3727f699d9f62fe88cfc669a26a71152c65729e34304dfc', 9035654);
INSERT INTO public._sqlx_migrations VALUES (5, 'app settings', '2026-12-31 04:42:46.263395+00', true, '\x27e4e8785e445e6339a6b5b6541521028a4ec1e0850ea335c563147efb722983896f55f7b68198002e28a9f3f508e517', 27456125);
INSERT INTO public._sqlx_migrations VALUES (6, 'billing', '2026-12-31 04:42:46.297927+00', true, '\x99801d7959df022a5c8f136b851b9c1c657ac9da08b299dded4adfe7d436398e2712b1d604fdedf73ee868c705447562', 3856144);
INSERT INTO public._sqlx_migrations VALUES (7, 'caching', '2026-12-31 04:42:46.305807+00', true, '\xcfe15de86ee652ebeaabf5e3f6a1005833a41a84ba9ac322cef4b03df53691ebf79f59d09b8dd2f5e490f090b1980ef8', 3512812);
INSERT INTO public._sqlx_migrations VALUES (8, 'proof', '2026-12-31 04:42:46.31118+00', true, '\xd0ae30f1544ed28de479c97b85860e1dc2b631864064c04c06a48412356857b5187dd4fb8af45d57047452f52693f6de', 26116479);
INSERT INTO public._sqlx_migrations VALUES (9, 'spend', '2026-12-31 04:42:46.336059+00', true, '\x0745fe04c6e43840c885a51b33550a7a53869a3bc7d6aaac355e323deed8ed853aabd74122f924caac7bf60ae84ebed0', 23649033);
INSERT INTO public._sqlx_migrations VALUES (10, 'company', '2026-12-31 04:42:46.361826+00', true, '\x113d5f16b5b07091d7daa6f61cd816d4064ee51c1036fc6c49cc4e5cd3af89e16909dfc55e1cada949246de5b2633102', 48313175);
INSERT INTO public._sqlx_migrations VALUES (11, 'defaults', '2026-12-31 04:42:46.414171+00', true, '\xe1684ca3ab3f749c06b445c72087bda55737742b0ce09920dcf097f8b2eb6d07c290f3a1d11aac5b9c1c203765ea03ff', 20825244);
INSERT INTO public._sqlx_migrations VALUES (12, 'routing', '2026-12-31 04:42:46.435619+00', true, '\xfffe4b006e17bc47a7bb331ce0ec67e743ecfc56a978f415ed59561c73847e854c60bd196b1d402fb528c5c6ca3c9dd5', 30174566);
INSERT INTO public._sqlx_migrations VALUES (13, 'modes', '2026-12-31 04:42:46.469729+00', true, '\xae1e65a4328b0620d2f8719a0256c1d4fede1a4b0afb057baff93aa0feedac5f0afc4484e01bcb86fef774dec27c1b25', 16135383);
INSERT INTO public._sqlx_migrations VALUES (14, 'outcomes', '2026-12-31 04:42:46.487475+00', true, '\x25f24e01a16cbf3a0cc2a8589025552c6dc20c2f74de934ab5a96fd28e0fa1031110f7e7b261555e432487749d63ebf7', 12296388);
INSERT INTO public._sqlx_migrations VALUES (15, 'people', '2026-12-31 04:42:46.508321+00', true, '\x19d5c2adea7056e025278735db08277d3c4c1d2805a43194b13ce2a870ebb20841311a523b4d42e8bbaa04311a40c3cb', 132909927);
INSERT INTO public._sqlx_migrations VALUES (16, 'budgets', '2026-12-31 04:42:46.63874+00', true, '\x2437f838147348f15279000902d364fadb6315bc871e05082f81ff25e7f8dc7e3703267fd213341188dacf8efc861aad', 92999737);
INSERT INTO public._sqlx_migrations VALUES (17, 'fleet', '2026-12-31 04:42:46.736286+00', true, '\xe2c8f6df4aab0282e93ecd46bbc8fb68fd1d312d9c4ece01b85dce187dff605e2dc256dd413a6d225d3acb44b06c175c', 25512223);
INSERT INTO public.apps VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'default', '{"warm": {"recent": [{"at_ms": 1798692168071, "start": 3994224596, "conversation": 26631171}, {"at_ms": 1798692168044, "start": 3994224596, "conversation": 658019906}, {"at_ms": 1798692167858, "start": 927095874, "conversation": 3140961567}], "learned": {"revision": 0, "histories": [{"kind": "after_words", "late": [], "unended": 1.0, "lifetime_ms": 1800000, "evidence_at_revision": 0.0}, {"kind": "after_tool_call", "late": [], "unended": 0.0, "lifetime_ms": 1800000, "evidence_at_revision": 0.0}]}, "unpinged": []}, "fills": {"simulated": {"closed": false, "usable": 3, "answers": 8, "last_window": null}}, "pairs": {"read|contains": {"open": true, "decided": 1, "matches": 1, "regrets": [], "samples": 1, "since_ms": 1798692167647, "lone_matches": 1}}, "watch": {"seen": {"cost": 71498500, "plans": -13448000, "answers": 9, "pruning": 2118000, "wide_plans": -18887000}, "runs_plans": false, "runs_pruning": false, "has_chosen_wide": false}, "losses": {"by_day": [{"nets": {"pruning": -3000000, "plan_reuse": -16193000}, "spend": 71498500, "number": 20818}], "past_cap": []}, "served_by": {}}');
INSERT INTO public.audit_log VALUES ('01a2ca68-5ccf-77e0-88b9-34af2045dd22', '01a2ca68-5c8f-7272-9db2-5d6ac037dbe3', '2026-12-31 04:42:46.800016+00', 'operator', 'cli', 'create_organisation', NULL, 'My organisation', 'null', '{"name": "My organisation"}', NULL);
INSERT INTO public.audit_log VALUES ('01a2ca68-5ddc-7515-928f-06add06a0779', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:47.125604+00', 'operator', 'cli', 'create_organisation', NULL, 'Test', 'null', '{"name": "Test"}', NULL);
INSERT INTO public.audit_log VALUES ('01a2ca68-5e69-7403-b280-6c84f9c1cc66', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:47.212961+00', 'first owner (first token)', 'api', 'delete_provider', 'default', 'anthropic', '{"name": "anthropic", "models": ["*"], "formats": ["messages"], "profile": "anthropic", "base_url": "https://api.anthropic.com/v1", "position": 1, "everywhere": false, "has_api_key": false, "passthrough": true, "cache_lifetime_seconds": null}', 'null', '01a2ca68-5dd7-7434-8e88-337041676682');
INSERT INTO public.audit_log VALUES ('01a2ca68-5ea1-751f-b7e8-b637b907facf', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:47.307832+00', 'first owner (first token)', 'api', 'delete_provider', 'default', 'openai', '{"name": "openai", "models": ["*"], "formats": ["chat", "responses"], "profile": "openai", "base_url": "https://api.openai.com/v1", "position": 1, "everywhere": false, "has_api_key": false, "passthrough": true, "cache_lifetime_seconds": null}', 'null', '01a2ca68-5dd7-7434-8e88-337041676682');
INSERT INTO public.audit_log VALUES ('01a2ca68-5ed2-7425-b7e2-cdb80cb00e8a', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:47.34946+00', 'first owner (first token)', 'api', 'set_provider', 'default', 'mock', 'null', '{"name": "mock", "models": ["*"], "formats": ["messages", "chat", "responses"], "profile": "generic", "base_url": "http://127.0.0.1:32787/v1", "position": 1, "everywhere": false, "has_api_key": false, "passthrough": false, "cache_lifetime_seconds": null}', '01a2ca68-5dd7-7434-8e88-337041676682');
INSERT INTO public.audit_log VALUES ('01a2ca68-5f12-729a-adcc-9d5c39e28b6a', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:47.407801+00', 'first owner (first token)', 'api', 'set_provider', 'default', 'mock', '{"name": "mock", "models": ["*"], "formats": ["messages", "chat", "responses"], "profile": "generic", "base_url": "http://127.0.0.1:32787/v1", "position": 1, "everywhere": false, "has_api_key": false, "passthrough": false, "cache_lifetime_seconds": null}', '{"name": "mock", "models": ["*"], "api_key": "(new)", "formats": ["messages", "chat", "responses"], "profile": "generic", "base_url": "http://127.0.0.1:32787/v1", "position": 1, "everywhere": false, "has_api_key": true, "passthrough": false, "cache_lifetime_seconds": null}', '01a2ca68-5dd7-7434-8e88-337041676682');
INSERT INTO public.audit_log VALUES ('01a2ca68-5f5c-74c3-adfb-cb1bad65fc3c', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:47.481713+00', 'first owner (first token)', 'api', 'set_price', 'default', 'simulated', 'null', '{"input": 10.0, "model": "simulated", "output": 50.0, "cache_read": 1.0, "everywhere": false, "cache_write": 12.5, "cache_write_1h": 20.0}', '01a2ca68-5dd7-7434-8e88-337041676682');
INSERT INTO public.audit_log VALUES ('01a2ca68-5f90-700e-8261-b0e200d82ba6', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:47.538108+00', 'first owner (first token)', 'api', 'set_plan_reuse', 'default', '*', 'null', '{"mode": "skip", "wide": false, "fill_retry": 500, "keep_plans": false, "fill_window": 50, "min_fill_bp": 2000, "min_samples": 1, "max_regret_bp": 100, "regret_window": 200, "min_precision_bp": 9900}', '01a2ca68-5dd7-7434-8e88-337041676682');
INSERT INTO public.audit_log VALUES ('01a2ca68-610d-7519-8e7e-47c69d152212', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:47.934252+00', 'first owner (first token)', 'api', 'set_pruning', 'default', '*', 'null', '{"mode": "on", "drop_thinking": false, "min_output_chars": 2000}', '01a2ca68-5dd7-7434-8e88-337041676682');
INSERT INTO public.audit_log VALUES ('01a2ca68-61f9-744f-826d-e3a6bfff8bcd', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:48.172375+00', 'first owner (first token)', 'api', 'set_budget', 'default', 'default', 'null', '{"usd": 1000.0, "hard": true, "scope": "project", "period": "month"}', '01a2ca68-5dd7-7434-8e88-337041676682');
INSERT INTO public.audit_log VALUES ('01a2ca68-6209-723c-9969-e1a792849ed8', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:48.196041+00', 'first owner (first token)', 'api', 'set_alerts', NULL, 'alerts', 'null', '{"url": "(new)", "host": "alerts.example", "thresholds": [80, 100]}', NULL);
INSERT INTO public.audit_log VALUES ('01a2ca68-6216-7274-9999-ac7f0801b743', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:48.209753+00', 'first owner (first token)', 'api', 'set_sso', NULL, 'single sign-on', 'null', '{"teams": [], "anyone": false, "issuer": "https://id.example", "domains": ["example.com"], "required": false, "client_id": "c", "group_roles": {}, "groups_claim": null, "client_secret": "(new)", "trust_addresses": false}', NULL);
INSERT INTO public.audit_log VALUES ('01a2ca68-6221-757c-9e57-70790d13c913', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:48.218765+00', 'first owner (first token)', 'api', 'set_caching', 'default', 'other', 'null', '{"mode": "on", "pings": null, "lifetime": "learn"}', '01a2ca68-5dd7-7434-8e88-337041676682');
INSERT INTO public.audit_log VALUES ('01a2ca68-622f-7712-b48b-0669f60b8158', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:48.235154+00', 'first owner (first token)', 'api', 'set_autopilot', 'default', 'other', '{"mode": "off", "max_loss_bp": 100, "allowance_usd": 5.0}', '{"mode": "on", "max_loss_bp": 100, "allowance_usd": 5.0}', '01a2ca68-5dd7-7434-8e88-337041676682');
INSERT INTO public.audit_log VALUES ('01a2ca68-623c-74d8-b716-b905b066116d', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31 04:42:48.249923+00', 'first owner (first token)', 'api', 'set_holdout', 'default', 'other', 'null', '{"share_bp": 1000}', '01a2ca68-5dd7-7434-8e88-337041676682');
INSERT INTO public.budgets VALUES ('be809272-1ab8-418f-aee8-e42bcb5784cb', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '01a2ca68-5dd7-7434-8e88-337041676682', NULL, 'project', 1000000000000, true, '2026-12-01', 0, NULL, 'month', DEFAULT);
INSERT INTO public.claims VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'c2efa8b0-0ec6-682b-c6d8-0fabae198852', false, '2026-12-31 04:42:47.710749+00');
INSERT INTO public.claims VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '99075b0c-1fb7-f758-1026-429a6f6e84bc', true, '2026-12-31 04:42:47.901698+00');
INSERT INTO public.claims VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '5f956d34-0528-058f-cd05-e767c393e135', false, '2026-12-31 04:42:47.901698+00');
INSERT INTO public.conversations VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '7f0db5e8-106e-992c-2148-2da3a8a2a7f2', '2026-12-31 04:42:47.591587+00', '2026-12-31 04:42:47.647669+00', DEFAULT, 2, 0, 0, 0, 9214500, 0, 0, 'default', false);
INSERT INTO public.conversations VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '3a94a489-877e-a752-bc7f-8bfdbb37451f', '2026-12-31 04:42:47.830934+00', '2026-12-31 04:42:47.858304+00', DEFAULT, 3, 1, 0, 0, 9511000, 0, 0, 'default', false);
INSERT INTO public.conversations VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '8fcd05d2-6096-98e3-f460-1b1627389642', '2026-12-31 04:42:47.962851+00', '2026-12-31 04:42:48.044764+00', DEFAULT, 4, 0, 0, 0, 46046500, 0, 1, 'default', false);
INSERT INTO public.conversations VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '593bc65b-bc37-d055-9420-d90c01965c03', '2026-12-31 04:42:48.071541+00', '2026-12-31 04:42:48.071541+00', DEFAULT, 1, 0, 0, 0, 6726500, 0, 0, 'default', false);
INSERT INTO public.daily_spend VALUES ('01a2ca68-5dd5-773d-822a-c8241a1900ee', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '2026-12-31', 71498500, 0);
INSERT INTO public.daily_spend VALUES ('01a2ca68-5dd5-773d-822a-c8241a1900ee', '01a2ca68-5dd7-7434-8e88-337041676682', '2026-12-31', 71498500, 0);
INSERT INTO public.daily_spend VALUES ('01a2ca68-5dd5-773d-822a-c8241a1900ee', '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', '2026-12-31', 71498500, 0);
INSERT INTO public.gateway_keys VALUES ('01a2ca68-5cd5-70c6-a458-5a32f43fa55d', '01a2ca68-5cb2-748a-8c50-208f8e59d1f3', 'first key', '\xfc5bf8c07dbc44ba8c5dd11f4b598d791151415dda337138826b2ca3ec23f731', 'yGyX', NULL, NULL, NULL, '2026-12-31 04:42:46.800016+00', NULL, NULL, '{}', true, 'given', NULL);
INSERT INTO public.gateway_keys VALUES ('01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', '01a2ca68-5dd7-7434-8e88-337041676682', 'first key', '\xf72ec94b387053400212b3f0d7f17700fa164f41d788a03eba59b6ebe1405579', 'a9Ey', NULL, NULL, NULL, '2026-12-31 04:42:47.125604+00', NULL, NULL, '{}', true, 'given', NULL);
INSERT INTO public.jobs VALUES ('rescore', '0 3 * * MON', '2026-12-31 04:42:46.210839+00');
INSERT INTO public.jobs VALUES ('retention', '*/5 * * * *', '2026-12-31 04:42:46.210839+00');
INSERT INTO public.jobs VALUES ('harm', '*/15 * * * *', '2026-12-31 04:42:46.487475+00');
INSERT INTO public.jobs VALUES ('leavers', '*/30 * * * *', '2026-12-31 04:42:46.508321+00');
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'c2efa8b0-0ec6-682b-c6d8-0fabae198852', '\x00ea72b0e957e914ccb7b5a22fd6629570759ba346f9c903dace957615875a33ef423a40fb6f8b596b2c6471ac4378e4202bc18deff3183a853e10b8240e5f6177cd04c26934b2b7f794ff8480bf7cb743b93496690d9f61fa59448806b1932cc7277b320f6b4c79259beea929adcbbd2c0fb9122250a842c3cc19afb044232aef6348b3ad6522b7843134b1036b66da818e9e032859c8c2d41c344923a4be208b349e99b9f8bbd64a3e0049e2a03c19f311febd78f35f645009e5423d384c57d7685b48c637b83449f49a7ef52932f6363b412b053615be8bf222c10a2aa9556a585ffa6ab02b2a1a1f7a0e6309cc6b36db181f9e22872b26a37bf90b06a0a3c6c4f494404270782d1a8d99be003161024b1834172995f5832c66a93f4bae851a5f269cceada4bc83ceee932d2ce5573163434fd4f8f5d20a0b8f7f12c687afe1168324d488f38fe664d58ee532852e1ff20d742afb5d860cb70e3fb03015ededc6d5b9a24dfbe15c27ef8c6d14f60b5f476a7816f8ce03ff7c613b55fb63c96cccd20e2644aaca27c921727e0e03029c7671fa3ac98dc58192870510153208b3a39de543bb89fce3167a1ab58868c2a6142096fc0ca616218f64bb23e8ed36114137872c41595131ece2a41e8b89853c87a2b8e8bdc58ac67701c5d41aac2a90525ac80cd195305295ea3377282c6845c3b0ed08e70365665416d63b56623b963a37ade859e5d664fac986428308fd627c795cad33669a647afb96e1df082179344e0e2c63f2fc8f14a242d35d2a6636948606990b988998cf9810a0982a63f418a20f04a0cf101b95c255ac4c9cba2a500e36cc3948896e3052c12837db86169a4e9ad2b78b57a5514ec2a92d5055befc51adea0856cc7a08091a4f675ad963a6d5bc65b83697a77b773071256a960054b290d137e17ee3ae9f4385726f89fcc9227974d37c470122961f550d3a8fbe9da2ea7ea217178d454e3601fc6c58cf262ebc69f9cbccb1dca97e9f9f0b792d121d27cd7f09ab973f52d915051ca45c703acf7acb99f68b39242ca5d211b048d52e45b73b7aa624290a8c731c65bd', 2811136344302639106, false, '2026-12-31 04:42:47.641344+00', NULL);
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '4e57b6d0-8f20-fb9e-11b0-c01586c94cae', '\x00b74408cf246a0106a4c4897e12c5f7b82969600d125cb70f1f3f4c2b684a7a106b48fdd964fa38f7613d1e1973c20a3689399ad43ac72088d2bf3054a3784fff6d068d14f84314c9ef5dc4b4f2d7a3ca3d10eeae1ca4d7ceced4b97839e66ba7c48661838dc0ea6a57d8b84294eb3d24fe2ced1b0073b020529456831f9967014a634b08882a14f13cde068ccd1886d56b3c9727c5cda70f8891ec42fe27d9a28ff98f41a9106f8a1abc4fdbbe081daadeb0a60f4f9e46987e79f7833ba07a78bcc0556480fdad8a6f759f8d73f6febd5fbc88a03ec4e9b0fea3204cc6473d3b7a975a0b29b90eca3195b967f522096afc9a8e2caa1e1945a4c984d9b534fc98bd904149390c078351604c82465796e49563afdfcd86c227f4dbabf93b4fa41987acd7e4367729fa913c4acd9d8a4022f0dd37e87560901696c0f578a311ba0e92d541715ff68cccc5624fadb394ad8fe15df2fc1649b6bb9e8c524a32546556f6b52e6da774515b1f8494d7581ee401d661534900284d7a2d55e7d3b7ec428d984c33fb8d21c0334497bb49e4d4b9366ca949263975c0d11f4a66b1cb03b8d50f98dc8fa265b5c3c206f0ff8d8182a8514d5d0e66de4442e0e19c53a9b3f17aa307196085786671d2c39ff5bdfed89f98e91b6afdca706a87f806afe6b38b7ab59244ca6bdde56e4299a5cb21bb209bdd36e14a566edf25a2675550f83cb08b67aa013d9be2054afc002ee8fbd9e6e2e815a8016f6d0d13b5a5493b78d2c98e8caad06ca25d5c74df0e7392aaf742a063c0a225496d4d1b34b42c15723dcb866d032c23e64ef45c7cf45e29181339e662e4ff66d8f4611e83f482c5eeb39e7b6c3ebb68031644ae49f977ebffeb43f8e5046925e4846b951286698a21ef66a2e84385c6b8fe8aaf1bd7e4864f55f9d67b3bd447e5bf85923f9292f2919d292b2f', 2513929649267733720, false, '2026-12-31 04:42:47.674259+00', NULL);
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '99075b0c-1fb7-f758-1026-429a6f6e84bc', '\x00bae38b47742a0c29571c4d408c86c909fa18c8409f637f3e4928248910427e7e2987960ade98ba4c17a56c48d1f584bb00983ff50082271bcfe1685c16dfa5cc4debcd691f832e8e2fd5eba87748ff66ae092be844d15c8635bbddbf5cc3242342380aeed262f4480eeb7d1b7de0e714a172699e9484a263741e10fc71d4bb797a06c02088ddf166e0df85994c55cf4b993cdb2f90cc53747d4d5d8512a20afe6931a866e86f13cb4404f3923a5de9977f5667ffd3f9b0c521bb487e44674edf18c1068c4f0c827b20143ae8bb43ad58a8c7b000ee6707c1d005b05849a2296bec307de54447901798b5804f1b6ecccbd3fdd007d20d6463cae5973338a3e054e023c545a56a22ffdf9268f4f30a0d6e524bf3c78df6cb92a3087774a3fa9cff07865c1e9cdfd035dee51fdbafab688ea9f36269e5a1481f51094c420775181b534b79fb78e367199403a296009ca6f511adfa6e52dd315eff3f6984a6ce3c4c6577bd8319a4efbb23e2cf1d240cef87355e1a625a1d4a71b2d80a43012eb8433bd25eb5a2559402c0b03f41d62d856307de5b4f4a007e02df6562f02fef344bc1bf51ac51d1a62e7c28297fc9256c05075307e9cc8e856bd2f403fba7b799db1cabf4104a064fd051eabaf0ddf2b67ee8cb9a8d1a8e6967f1ff66b7a677f533ae6eef0fae6a524d88f75792044a7a40ef596b4875fc8aca50fae3566b6a7fbaa769d0840795db1669e84f8b9f6928a4f45f87d7fdcc901614409b3a11f1d6f97602aa03ddf51956cb41a355fa3cb415a5d26f6c1ccb87efd1591a9ef0eaa7c10b7043d0a446f99c0e5c7f8265ef974fce5bb9c6730646857a52eb3e3e1271c0bd8154bd2546abcfe52c847445046971ab446cc017064a7f1d94255c961a73fd72922d1fb2682f028a30827e30fc431f3c498cdbbbfbd6f2da741521ba2dd551da335df5c25bd51761bfcc77d30a39bc80215a6c80db9271578948ab4f3cc4bdbeeef86e582fd0260b2b15df0a5bbdf3de177af25ce7dc17e14e983a89ca63c6daefefa23fd951e8b9d922f940ee2b1baab68cce9fc09bb7fbe0', 8993848788498008407, false, '2026-12-31 04:42:47.841666+00', NULL);
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'ccfdbf5a-5071-02ed-0419-255cc0b2e4b4', '\x00becb2a0fb0dd08a035a219baee5def3fdb9b8ff41ef343dd63f96fb7a916a0b59603e8344d1bd02042bbb9334d8e27a1e0e44d50acf67fb97648292a06a0bdbfd32d8eabdd69ca5424389ae97d6f310b19071dcc8ed6579cd77405c8a31885131d4cefa0d60e28dbf284a3d8b9adf92dc4dfbe31f5a297051b49fbf8358b3b0efe045b680abfde11139bd595e0834b9d7d52a3ee0909f56ed056f9eb82fbaff355a7ebef88c79bcf2a35424f71513a4c161b9f02395e894c6d74052db25d3312cad630bf59c9f7f7dfb58c2221948184b23a1083c06d67662449e4c39aea6299973e1ba6000548745f195fc68111e8fde2415f9e12f1a8f97177bd350e7e1445ad32627869e5b05c4e32da57b67bd236885dca7a52c58bc5bff6bdfccbe47fc26e765adc24d76adfa33abc81e588d2e9f0af776cd25c0efe79b88ea243c33901092c9c015ccc7b0f3524d692579c38709bac63c1ba9b0593da118e717c87442a6dc2afd90c581120ee2ce4fad6b24a691d5c1f9f9598ef1a7abd740b68540d8e3a2e71ce2c3d6d46d103377fc8716e367f3ce6438bf8eb08af27e258d5b0715e6d5ea5a2e53f985077555bbc242697f2cd2205ccbf465a9b24f81db25a055b6b7d11a59d2605d4722154038b455c5b38a5ecbd034e99f11cd20f86d924f2bea3dbab9df675f20acd7cec93551fb991fcfae16213f63671d39eaf9397183a81b5ef5a3f332b7b223a1621f9c5824a410c7d4f39cb9bd7c8b11e27f921254dfa4898a294056affd9c4051da14cf6d9ef63500d247461cd9b6cfba4e70d94ff426eee4917f4b11633f2d2dba2e983f3822ece908ed9ef453ab44df89f000673269b9e1e008d7c20a8b4eb98484dd60767678ade554ebfd90ee4eb8d75d40785972a290df3135b17988172de87acab1e196c696bd495be6e8bb7c9d911c4d8fd55eb7851bd6ab0301708d04f6c5b9b857f0dcd87ff074e00abf81fae4b28108e29dab002975a58f53bbfdd3deae268d65747038e9b614fe02c01f9921265d576dd246bc5c1316f2127571175ae4ff3ca11d0528bc478144de7154909e98aa724990b20b71f83f9d5783420a75b66ef942991de9b525fe23d4e8814e6', 2513929649267733720, false, '2026-12-31 04:42:47.846941+00', NULL);
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '282f87d8-def8-54f2-114a-ef500518c563', '\x008818e4b2d7d12e3cf86635ab9717c06a54ce11008e8f0b5a078094cf11f290b700c712f543a925b9ba01ade17152b2cb61a80c499cd8bd33c953913718c865f59a4c6d4934670141a1e075f8db1032d61700f7721b729927bd9540eb0d84be4e0f307d3096614d955480cf23406bbb45252ecbd6a7abe800b9a011eb614dde717cd290aed5a7bc7af93d4da53644dbb33684c13726908f442a4b727dbaa4c4abdedb4bab6659842b97eff98a71576bd8c4e6e6020b97d2179b622ccd31f09daac60ed1ce7117521fffbc0676da8bda60471231c65d14aa253e42cfc7c5b1afe14b8d503b0bf9302db4f571f9e148ffb00cf81f718cc401a8156b94eb6a489ede2230e4d032dced0e7f5a5602ba4145a8d9de76f9f652f35558eab73ede39a3731fc6dc096c9c855fca0bd2777d9b856ac5c613eea6a7a0276bbe3e9174dbb40cca923707479adf7e8877f11f8007a091e10152cd0c64df18e64e57e7b5ae9e578b98bb942a3ef4a463752227d6cdfbc172390c4de58adb7bed7b0758c29d4fd7d9fe106292724600c6d7b2e952a95e5caa8e82c07805c8fd02800890a5c77728c636fe616ce9fac7592caa3fde4bb958132b491376d5c1f3f52e402afa3410e9539f28806f842143335588374b80f102c6af173bbf9ced227b6caefccaf1dfed9373453043cbbdd503774573bf989e8a392f6e76aaabea39f94ca6e6ae034576799e1aa6043fddfa8e97b740cec179c795301685bd80b0a194e6d0ef32b997f5f3b468d4d1bc56aa223a3c05e03d49e8327c3a010f2589339d55fa673704e45426afbe950d504d22fd227fdee776c10159fef1f820e0cb2d4cac563c29e1f9f5ed57a638684533ca31b1f5b1658d6c985e5cf38fd7286504954c792740eb6c5109f9257732f6468502a2888355fb957e409587fa90d530f4b02c0733325e', 2513929649267733720, false, '2026-12-31 04:42:47.87296+00', NULL);
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '31e99aa8-8bbe-10fb-cae5-cf450f54bca5', '\x008a165ea96d809283a042eb247968cbf12d68ff031041fbb494db7e4644788bc1b761b1bb10e1ac3c075d5a06567e94a04069460457ae18e36d44e190879348ecc7c19c3fe0cc6983ff9ade02d8a2fad49542dd3b4929c3a86343d7f42223af71d5b7ac87d0c3182a5de680686e8a721541fd95927266f8885171ea50379f02c369b79586a3a08bd4ddc766c053f4a7f12b54a57c1efc41a54acb2c4e4f4a460d1209c1983b62c597e8e5fd0d85861f200e778820255a0b5166958e019c22e427c2ac70beb8fb054e9b6f207ae5f95617b97b7c271d269a0eea2d62f5b216963f1dae03c005405ca8411b25fed15288e9bbe147bc6724fdd5b078b6e4c699d6c40c5b1de2e69e0cc271abc89dc97518ca28c3af46edb307e952c9f906f4e3b848ea3c66af73e1dfc9e69fa8c335c55ab9d99708bb52bcc0d1dab391a472467c49732d2ea07ac2572b0b3696edb998746b717fc843ed4eb475760fcdd8a4054493bf31563e23584dfd6ae24ef5265167b923caf5466d2b6f0a22ff071ff91dc5c3b1d06cd493fdf7c98038cb4c4c68af5f6b6d3e84c25df73422a3e0198867f99dcb95d2c9ff8ab4d525c2c729f86140b7cfb8f90a38fc4598c2e26c6bd62c052316ba97c5176c325c67aa2c519ddd224bd92bf13dfcc8060d9bd6ef9968647ce626e05322fa9bc6a065be55cab7f93cf57d6bde713dae03ed92dfb728b8f6577ee917fed0b924b12b6c90b25487bb24dcd4b531e4bd355bffda2e0c027c5aacab752e63bbabfbd60d27c81afcd1869c54720c5036f61f73572624e2614310223719c51af06cf3b172fc54542190c2fe9c19b4c78f9dbac2d9fdb6d3a4ed7d6419ae1e64bbcfd8d07227f51ed8447048498c26b04050a3f27c1cad2411d981198f209b8c2fcb72c470382ce6eea0797cb05e892e0aaa506db9e24e7e86ebcd3586443e418c29485ca9eb46a969bc86d658f2e07ca8cb6a4ce03fbbb8c877306e0214', 2513929649267733720, false, '2026-12-31 04:42:47.976915+00', NULL);
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'e61e5ea7-140f-c671-08fe-a3aa1227ce41', '\x00233c8b05da85fa1448f34bc52267e9ec9ac294f9af346642004215a253b36e32be1e3bd663ca52bd06ec6fb122e692f8e06cffbd983c003212c9deb7aa2f93130250eecedc4712b897358426bb8b666f1b53f0b19d381df20a6282793295a96a924fbbe214807117e0f1c662b2b718e51021fbf1c04f9ec218660cd27f5fbb87a337025520bd4de62f44a7bab892f987ae925610203fe8e26de28c4c0003006e1d3cea8ec413b14e214ed60995d5f99efb3cdcbf07266ac3db5965318b72', 0, false, '2026-12-31 04:42:47.976915+00', NULL);
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '2440eb68-4dbd-e464-7c26-039685b21830', '\x00760a3afa765d4e7662027e5781d9fe13887604e9695bb2b841b4cb7279faef6b0d8488dc990c386d1faf8de3fb25083abfb1ac21487e4db57ae68da7c97c5ebfd30eafd20bc84dbda522d01029884cd0a5d96629f3212a833fd8e44d938be7c25803ac9d4944f809aaf8b87928e87226504cc6cbff5ddbfbd2da47db9895fa63194591b66e6760473f7b0a44f3d3a8d01f7f9d9661386b56ee701cc8ba86ce9099aebd6f9f116fb72ec35723f3b6943db959e1830825f6cfe0730934e4d6c376a1d937481348d154d15ac90d4952b25dcc2bdb71f175e2eb953a452f0cc50014d0b22b7e21676a839ad825c474a8204ad85c57ce5e0f697d914850d9f78b46ce0c3233eee565152164dc29605eac823a99227f47b9ca7c21d47f34ab7ee38fd2a673b2cb5e391f5de50c8e460c7fff35cc6e2e3db53059fbfed7fea2cd', 0, false, '2026-12-31 04:42:48.00479+00', 'e61e5ea7-140f-c671-08fe-a3aa1227ce41');
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'a1f1670d-14d3-b1b4-e80c-4dd3e8a6ee5a', '\x006f99bb4732a7f44a99a51e761c496897a615c2b26dc021ddd89981d73e9cd447972a64027a96f46224f73a112b10268c9ad9c851bdf59dede3cb7e48887c6ae2829d3c314631561b74624ee1df4fc8e7a10804aae26eec3074f7c94595b2232081977007a6d3c67ae3bbf87555106b5927f59a09f6708cfa4095b9cbf5e403da4a4bf6b5d31de06a1fd2daff7aa7ff3572fa5f8a1c77efbef4bd346a0dadb6713e072379b33875d918cfd66982fb824706ea6f29ebf9ea09fdf10e23c16301cebf8ef07324877261940523ee4e7c76ab0314bf48db83c55d327edbecc2d9d15845baee62c148bc1b636876ca2a0eb534b9a5da3177a192a0419391fce02cdefa09a34f0f2f4945deb66cb489533e65a4998e30dfb7a073ec647e85bcd1608baa4b51aa3f13ea55fcc0c508edd42b29c507b62bc410b4f4ab9e093587e08db55015f320be2d74be2ee5027b5c722f87b858532fba695ba4816866b8f0746c6eb5f07b20f2917147fec251874fe67e5f10faefa29d911899a7d42a8c8acdacbb286c4be7699f0f2170b6d43c320f8d98eaa0c0d09db725b3201e6fa6789d15bcb249393a838a466f6501a3ec97d85bd5e705cfe93245344bbb6f8febebaf62c84fa32152454c9f4a2e47a764dbcc6e67f1e05f47330011ee2363d789d094232367cfb7dab4d8c09c3e00e08aa2af8b268d9a4f0d2a38558125df7777695ed989b550dcc0e925bca69c6453cd8a9528eaa77a46de9181745388f8ad521100a28142509dd75f87267bf9dc9aac59ae8386219ff9101beae05fce6aeb083aca64bf4999bd3e9936435fdc7cc826f3734bccc8e06055333ecd947ce623a95e3a3afc7870a8d6d6ac9e587859f090be8945098a91986cb113ea98ecc9299f4e6e3d08caf1058c6a36c217fe596b5cef461c305aff3d39453bbe2af853d4fb438ae59d7a6cd17da2b58ae3a68137bd604af9cf456852f1cbaa036f5c8bbcd29abc897b680155d7bff2dd7fbf85565f6df4494230cdd3951c62a7828fada9703fe339da78e293202e40e190d3c7211f93894f90484615d8f4a75f62e98b707ce157e224edd173b159b9b46246497dfc31dd605582962ced67220ff94bfd48c6', 2513929649267733720, false, '2026-12-31 04:42:48.00479+00', NULL);
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '42f6fb8a-f6d3-b8c4-8be4-cc932e52cae2', '\x0037e6b449f8bdb7e0aaf470112bb7989ba2f7fef555c51e5890329ba086ce523f3836ffdb8b860872a4833347dd97a0d9b138e9183f7d3a70abe72f01acdf3b247cc5820f9ab6e2da82a5286a3b0f3342d3c2352f3e8b87a73385a2e204c93e3199ef17b1ba5415835e13f3d250eb121c54a5fd9e3cd6a1cb7d0b56da4c46d6c264c78febb71ac8ac26526c499db0e708860900d6e2d7f5cadcb6ba72a0c8255b84e21097fa2d17140dfac9c2d694b2366844786482b2e9f9ce0d2251c7b41a05f39bbfae6b506ca92a9da3c5246e9d0b0cdb03711526d5e13ae3c24e30dfe3a19fa2a8c549ddddaf1008914607e95f5c0729f3068b0905fb710287f394c40e6d6344feebe7d3935e21b38de80da509a2aa86904febd477049d4fc8e64fba0e9e429b04d4abc198af856b25e2020ff09bba49c04ffbcae60e9d668c6f08b5ecc2aba9d2b30690b1263a4c25293e598afe53c795b35cccbe90788423bc169f8d6d647f956ee96184eee3bbeb069fd650597f267042afdd23cd0f92cc7ad2989e9ace517d6d32f6fc2e28d11415277a8561235bbbf83ab6ea37771f17c405162e32953cd8e704a5e25214dabdbf144730009ff6546a4b1bd55fc0f964b4de1dca79c0b5c68733ec0aef05b7ad5373c1835333d69bd2a8180e0bf2b17112756868964788e88801d699e59c0a9cdf3645337cf13fe5e8e008fc2fc3cc159642c471c9efcc50736b7a0e67efd398dc734b49d8d7664fb2048378066c52bbab14435ebfe0ed5a410d2eaf36d79ad457903101f5beda7473f65fcd96368a5618838f9fbb28c1328324a0b9b0dc872648487b5d002d7e363b61dbe1a59cd0daa35fdfca02af2e53a413e4b985521277f3963916ebf0ed7b5d0cedc70f13358d10b5fbea841f6462b343245a5b22465eb4c55f1651f9bee3e682d7511aab2af19e6868431661015296d0f6727a8dbf7dfd1ce5064518cbc2355dff6d60bde1441c275216b5561de7f18f01eeaf3458f8e245783b3a78a1f11accbd5a8e912f8a94357c2cca8f0d5a097090da64a0409d0dccfe02fa0c514548ade4535031609110a902bcf05f0836d4f4b69178b25a9f04698e1b0d94aca1d9847b71a05f2c475ef4b4', 2513929649267733720, false, '2026-12-31 04:42:48.029226+00', NULL);
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '79ba9293-47c7-c1c4-6d5e-51b498f1944f', '\x0066d9d64f49b392c5710522b62d9765afbab09c5493fd4e263140578ec2ae7ed67dd9af0a8476be450a648aa84771113625c9eb80fbcd445e596eb198a9aa5bbe5f7ef3f9fffc359aade5d1d229d39c98b9fb4a64358f3295c44826454e467660adcbb00217b18420197cde368db1bf4e7fe0692aa9b66b4f67626661ab45ee3b4f46c6d2b11d326d221b893f91404a8aba17c806b163297afd39d47e68b77c6ff748bbda14198d31b5166eaddb16ebe3166a5594f192fec80b10489c28a0c3e9d644c7f3696344bdac04609844ad620653eda60575b96110baebf19b29bf08ec24fc32f4cc1409f15627d0171120a399c6a327ae98785469961cb326224151d9c81be84527b6dd42bbf7ab0ee962a70a1003f079e50e85b2c56456d6c0779eace71806896e6a0150aee331a710c97ab63875a78f15ae6f913b5d2d9c03a1a07655e127ab3044ad27487aac41dead4fd5ce131a7832f16281a87a126ccaa6d74967b74a4dd3f58f018c6bb61dd82f63dd4a1eb849', 0, false, '2026-12-31 04:42:48.029226+00', 'e61e5ea7-140f-c671-08fe-a3aa1227ce41');
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '146d2988-f801-5b87-5a36-aeffcb171291', '\x00f2364ce8318e94d8dc827f830a0f86a0a3cd9b3897a24e71eae224b10da62be086940f9134d3104445554ac83e548f320821afb7bebb621ac6266f99164737f7aaa047af36975f83cfccd40926659d39bec3b8a41c2ebf05fa957e29eac26440df7762fa7c27d769612a18e51aaca84b64cb1bf91c077023ccf1732bc31e9f9f1b22b79b94bc6821680e306fb23e54469ff664c8af907856e7d218a4a50ddc7b5dbc3bd22d3b05023ad8ee68a424052a35b1e6544a5f9886b179ff69a4424aa3d64d44c13ee9b861a19c7ec4cae137ee47b42b31dfcf6a8b4e173a098ceb1df7897e271349fecdefc47d27b3adaf941fcab40ade5ab27e69d7b67000adc2d508fd29829a48f22b8b36cba6c61ff94dd1631b72a2606238b960988d8c9fda44f4b92ae6047a2d3b433d6dbe01c392f27149ebb785d14a188e25e3a72360f7a822d4e55acda0efb90e18cc3edb5759ba6face7d172f4e5052501', 0, false, '2026-12-31 04:42:48.061318+00', NULL);
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'a8cdeb11-6fbc-f609-9f9e-39aacfa4618f', '\x00dad116ea3bc0a7dfff54396560659dfb0db2891a73238116aab94ef9bd33e55f42e3ea4118b9fc37ea1f92269fae38731c85c41b169c804884e5c5510aef22e4b275915eb6cb9630e54e3f95ba49f2e3e445b75b9ad3e82ea8d257ef9fdab2d973bea63d67276ea2d4bcc59ea7cc04d01c64a4bce99248c37600e2c0214e9ff4dbf7c3a4a0519f8a32b2f4fde0275681a5b49edc8dac98e212f3aff89d2130a0394bb416e9b9c95b85921e4ea61bdbc68b3fef36e062d61d45c20050200becfec7dec3d8d9727f05e060ff69d60fdaf64f0b8791751d5d109595d118a04474ff1f826b26cab8ef3b106272670c9633891447d086407b85b4311a999a1830eaaaf0c915e01d6de1fcc2969e5f33d76704afb0e67a05e898642e47477cac860a8612e3787ea1aa9c169b16cb3c63b4ba52aef896153d23c4a444f76a8bce1e6b37985fd0bc2bb325a66101bcc2e75036116eb1d1a51b908b4e0ce90f5ebce6bbf454bce80757e88537ca4ecb4585a26a92ae9f3a9ae805388fec6bad6b15184c00fb322a328dc2f5bea7c457bd5f43652d94f4b1a4b26704a1fad1176ecc5d4d0e7bbca89ae9a5d72c6cff417008cacfd07dd8c06cbb4f93e2d5878fd8f5b3af911801ffde4bc23bed60cd401b573d1fe668827a10fd404a282cbecdb6809cf008dba0aa94e2732221de507f2d76dbb629f9383415be52e461eac7b991e18b90c84d5e0c22e50ab43dd50837662a96627813b6c64af966b2684dcee727d02b37ef1d1da54df325beae404a1ae78464ff133240c616198d13735c6210425688340eeb102365f61d531f6c82847e037bc221ecbe08422d45f03e476121dc33bcd2db7b5fc8600aa8a6a502c0042d72c16f46b15ccc44b2b6d611212cca51611ea7acb73a5ae491c8df49885a2fa0fe9a1d834cee57fe46440b367c95e0aba065a207688b82bf63e13fc0365e66ece201cfd0c1583019851412c99d98e08024f8023c1b4437cfd453', 2513929649267733720, false, '2026-12-31 04:42:48.061318+00', NULL);
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '2760c6db-340b-9846-9e7c-8cb65d4b174d', '\x00c50f4f4743cbcce20fd8d2a6d95ecb91aa58be02b1982786398c890eb8829870d1b2fa1ffa64638e63a98641b00e15daa62c28f91a4e6158b3b68790345166a929a6b6e0df88e855b719d68e6ab2f0490c09cf830bee529efd34108237dac97ba6130b041b9db3fda3e91119020a7d61f111a8377969b4af78bdb8556310aab1c9ba2eb4877839925127c3f39b1678ee831cda52cbd3054b38201a2e5525a4a46195378febd4345b128f9824a3f6e5c796a90825d789852f1b4aed658a0ec4c4256c3bde089dc7820dda3439bbd94f78cd54a8da8dbbe2194c881bcccd8fef2fcc2ea214d6c2bd7b1ae4de7047743d668206f90cc4a7f85d16ae1ae1b452145785f1f4f9ce460c20428cad121978563b386c7e359b43a7791a837650379f101c8ee2d4455bcf96df751d181e646224ef5972f042323c1d2d11b20a425b60321dbfd78ff72a5985c1aff22dec42233793497488f073670258ee64245f527ecb67b94f8b03079ce57169d48362f38962e066093723d0c80474e11657b08de6f1269400b5d49e0e9891450dd3813cecc48914b9ade4daae99c14906685c66043267a9b933709c87b28a2dc65f1ad0349a8bb6c9cf9c8e8a55938bf766c14e8479b064d5bb574173e710efbda4d937fdfd3820da838b3e8bcb9b7542c825dc726625c4df47e2affea7608554ccaa7253f5cf36c36e5c2e0887b98d81030f2b10e735d8dfe7819a94073678db46d2dbe7501382253171adb4bdcb88df7c4930370e970f9ea002d671353327a5c078268623fc1567b2e12a06a4eae277bd2b40c725b284aa39e96b2fd87cdb8963241149aaf75424ca0dfc4b81a586e409f6f84c5a40d93c70937858c85f347a916ed9fe3a64486c87f208ff96883aca3ddcf2a36d5735d249f7b7722c7ae36d6184c449e9eafd6ce9c7eb82b35d87e09d6e3b683e2890e00e6790fa6706f6dce47bc902efc92c8b7513e52d59f01bb1e9d55177ee3cbf80170e87efff709250db9e23547224a7c2aa015f1d9fe2efb76bd5ed3978adfacde65879cc9d75dd846538c093c6a2e3ed8af513c56f071bb0e9ff0b6b7d8144fe26fc4b84b840baa9d6804d68a9f310cd7f547f994238a7e0eb37cd76e60640', -1087334013170080403, false, '2026-12-31 04:42:48.098862+00', NULL);
INSERT INTO public.journal VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'a3cb04c7-7726-09a8-0232-4719582cf1a9', '\x00bd400662d5f951f0e016c843ce01be50801fec902a7c5cffba028967b11f3cddaf0207e95b24c4d0789b05ec70c791c0620823e65e859bd74dd55952874531542e46753d652191e9e6254c52d6133650096300cee4cf9ea28a1f60f6c33a429432f8edaf10ac9765b9304bf53f1261fc72b67196d5923e61fd32874cdf3a3cec22d1c32600826f8ebdbfb7fbf46ca9fadb15891c2e3adf6d68fad4644563451fc9b1fa8be7a612f19a20d7989a96fca698b41bba6e0b3df8c54095454bfb', 0, false, '2026-12-31 04:42:48.098862+00', NULL);
INSERT INTO public.links VALUES ('\x71833f319668cfeaa6c147d77b55a2e4091164e345d3974f41ec333a85fcfe00', '01a2ca68-5c8f-7272-9db2-5d6ac037dbe3', '01a2ca68-5ca5-71be-99c6-e506aef05f70', 'sign_in', '2027-01-01 04:42:46.901363+00', NULL, NULL);
INSERT INTO public.links VALUES ('\x13af47e4e01f71207efad9138983758756dbac1b9df2bf3f03cac3d85ec11d76', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '01a2ca68-5dd6-77eb-b22c-0fd40018ab6c', 'sign_in', '2027-01-01 04:42:47.142447+00', NULL, NULL);
INSERT INTO public.members VALUES ('01a2ca68-5ca5-71be-99c6-e506aef05f70', '01a2ca68-5c8f-7272-9db2-5d6ac037dbe3', NULL, NULL, 'owner', '2026-12-31 04:42:46.800016+00', NULL, NULL, false, NULL, NULL, NULL, NULL);
INSERT INTO public.members VALUES ('01a2ca68-5dd6-77eb-b22c-0fd40018ab6c', '01a2ca68-5dd5-773d-822a-c8241a1900ee', NULL, NULL, 'owner', '2026-12-31 04:42:47.125604+00', NULL, NULL, false, NULL, NULL, NULL, NULL);
INSERT INTO public.organisations VALUES ('01a2ca68-5c8f-7272-9db2-5d6ac037dbe3', 'My organisation', '2026-12-31 04:42:46.800016+00');
INSERT INTO public.organisations VALUES ('01a2ca68-5dd5-773d-822a-c8241a1900ee', 'Test', '2026-12-31 04:42:47.125604+00');
INSERT INTO public.other_settings VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '*', '{"mode": "skip"}', 'plan_mode');
INSERT INTO public.other_settings VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '*', '{"mode": "on"}', 'prune_mode');
INSERT INTO public.other_settings VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'other', '{"mode": "auto"}', 'plan_mode');
INSERT INTO public.other_settings VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'other', '{"mode": "auto"}', 'prune_mode');
INSERT INTO public.other_settings VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'other', '{"mode": "auto"}', 'warm_mode');
INSERT INTO public.other_settings VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'other', '{"share_bp": 1000}', 'holdout');
INSERT INTO public.plan_settings VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '*', '{"wide": false, "fill_retry": 500, "keep_plans": false, "fill_window": 50, "min_fill_bp": 2000, "min_samples": 1, "max_regret_bp": 100, "regret_window": 200, "min_precision_bp": 9900}', 'plan');
INSERT INTO public.prices VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'simulated', '{"input": 10000000000, "output": 50000000000, "cache_read": 1000000000, "cache_write": 12500000000, "cache_write_1h": 20000000000}', false);
INSERT INTO public.projects VALUES ('01a2ca68-5cb2-748a-8c50-208f8e59d1f3', '01a2ca68-5c8f-7272-9db2-5d6ac037dbe3', 'default', '{"guards": ["contains", "exit_code", "file_exists", "max_lines", "min_lines", "not_contains"], "version": 1, "max_entries": 4}', '2026-12-31 04:42:46.800016+00', false, true);
INSERT INTO public.projects VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-5dd5-773d-822a-c8241a1900ee', 'default', '{"guards": ["contains", "exit_code", "file_exists", "max_lines", "min_lines", "not_contains"], "version": 1, "max_entries": 4}', '2026-12-31 04:42:47.125604+00', false, true);
INSERT INTO public.providers VALUES ('01a2ca68-5cb2-748a-8c50-208f8e59d1f3', 'openai', '{"models": ["*"], "formats": ["chat", "responses"], "profile": "openai", "base_url": "https://api.openai.com/v1", "passthrough": true, "cache_lifetime_seconds": null}', NULL, '2026-12-31 04:42:46.840524+00', 2, NULL, true, DEFAULT);
INSERT INTO public.providers VALUES ('01a2ca68-5cb2-748a-8c50-208f8e59d1f3', 'anthropic', '{"models": ["*"], "formats": ["messages"], "profile": "anthropic", "base_url": "https://api.anthropic.com/v1", "passthrough": true, "cache_lifetime_seconds": null}', NULL, '2026-12-31 04:42:46.856318+00', 1, NULL, true, DEFAULT);
INSERT INTO public.providers VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'mock', '{"models": ["*"], "formats": ["messages", "chat", "responses"], "profile": "generic", "base_url": "http://127.0.0.1:32787/v1", "passthrough": false, "cache_lifetime_seconds": null}', '\x910ab81dc5b209005d3024b5f7ec4502ad0af620483fa99f259b2615c1ca028d5e0165e85b0ff2e6ce24d02a7e94', '2026-12-31 04:42:47.369976+00', 1, NULL, false, DEFAULT);
INSERT INTO public.prune_marks VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '8fcd05d2-6096-98e3-f460-1b1627389642', 'default', '[{"id": "sM5T", "mode": "prune", "tool": "read", "turn": 2, "lines": 100, "saved": 247, "source": "default", "applied": true, "conversation": null, "removed_tokens": 2478, "original_tokens": 2500, "benefiting_turns": 1}]', '2026-12-31 04:42:48.044764+00');
INSERT INTO public.recorded_steps VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 'c2efa8b0-0ec6-682b-c6d8-0fabae198852', 'default', '\x213d1a1fc3a5427f04c39e235c6f458a0aa18f6a87b38c13f3b71601cbff3f13e75e8d97bc404b61ec8a1aa724d84a1fb27ecee93a0a54febc134a27270289e6d917b00482a1ee97a076b1b81ba4215f636875342f67fba17e74c0b5f81b0b4ebb88a33b241e226b113fe2aebe7093eeb41fca48c0ae1bd56cdadd46b7214e2cb23d42a281023ac6c2313d75f5ffaec88ba62ba05350cda94a11e1a3df4ee16e61161c201d808d8a1540d3acb4f12918062734dcd174c443b00d0711654257265b26df79b2ced4f0cda6e27d0e76e0b446cfa68db60746860d5f3c70531af1764ca9f51c42d0d50c549d8ae7404e1c7acb4d2ab2df9b3fbe0be55016a90d626aad39009e24726a6d62598359a6de73125cc99b365d6036e1a369ddd4cd0c3ac9f4bef314889a4bcf55513ce01aa75aea4763e1c6893f24e3a54d', '2026-12-31 04:42:47.73743+00', false);
INSERT INTO public.recorded_steps VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '99075b0c-1fb7-f758-1026-429a6f6e84bc', 'default', '\x26dd3dec50c08f4760498e95c586914d149859940714419d6f05b642d7054bd714e1bac9e571c7848a1e76870e74d4203faccc71edd690dbcefbdd0555fa9ac8ae4bc3a683620d659da642ea50b8973301008a0690c00acf5c187d464b21561ce7e92eb2ba50be6f7f2d5038ca2cade5b8f769b356ff303fb5976899da54a52b2535d0334d9c0f8bc391945544fa6dc8af5e0554d63a7201ec3d0a6e4f2395284c4f935d0213dc69d61f058e0b6e73b3b097545c579dc1b582e2cf43d61725f241d3ba7254874c668d4f4e1519dd7e8ae80821fe852fdbf88709fbefdc641984a4b87be6569a72f83e94aa0adf18cd957548945b0caecce34bd1c9c46168b72d68571d384e1a5f73e8cd6ee605958fcde235a8b9b04007c5474b0015a83da49822314bd2ca00ec2eac5227a0eaaf0c9cf180a9faa11a5b2b69b3', '2026-12-31 04:42:47.912453+00', false);
INSERT INTO public.requests VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-5fa7-7762-9480-a6b3d296c67d', '2026-12-31 04:42:47.591587+00', '7f0db5e8-106e-992c-2148-2da3a8a2a7f2', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 502, 0, 27, 7625000, 12, NULL, false, 502, false, NULL, NULL, '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', NULL, '\x144899d88a6706a10583f05215f8457617d668adc1fe865671ceeabdf8a4ce823b2611e74634db925b92dfda2e62267810a7bedfc10515e1053b37f3e45a87e09a9138a033740edd221ea1b97060a629d049c695170a63ab2113a5eb8d1ea3bb1d04921379a07516c320bb722f54d9988aee2d92e44c2d7c9cd9e63de08d7005ffd953ef919fc11f338a12838147b965c540fad20b4f51d556541e0acc88be54e98d158eafbdf6634ab9084a0b0de45552565c7d5855fcee11b341befdc373a1e46d4f9032a36a7e8adcbe38dee858de29', false, NULL);
INSERT INTO public.requests VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-5fdf-75f4-8e78-f2c5b5091352', '2026-12-31 04:42:47.647669+00', '7f0db5e8-106e-992c-2148-2da3a8a2a7f2', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 67, 502, 5, 1589500, 10, NULL, false, 67, false, NULL, NULL, '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', NULL, '\x8dde56121c9413a2c2b4c49cee0afbcb4f8a4f07430ab49dbccab0c616a3a6a74b880275e46c6e574611ddb9504e0b41965190f4236281a2980d2ea5e909605c3e8d0739f0fb69fc7ebfb6bd027ceecd66d8035d4d2eb52e15b8b7ec241cf53242344417733cbb66238f5d8f1b9bde327651c8b9da73b575271576388f142a8cf86421a84899c3a0a3617992b216af6ca0ac22d83737042a249759639e1f640d1f963abd5ca9006f48502f6f3e7dcc42babdc2beb5b8ec6fb025ae3dd4964b0070c04e90efb69b5ac2febfb565506f91e7a3e1e70957905eb5cdaa664170a8d0050113ade6cae55c502b5f312f8dbd282b5794594ff42a2585c51ac7c129b9509eb76d3bab0b675b1a1eb8adb83f06da04e2948b9e3e13efb2cc1c0426ca18df78fb2396c2d776c88d0353665685b7872038b1a07b2676cdbcde92311161f1d7597e8304bdb7ca91f3378042af41e546a383f6c0618df6af2bee92ae4cf9', false, NULL);
INSERT INTO public.requests VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-6096-7227-b59d-59917f96b02f', '2026-12-31 04:42:47.830934+00', '3a94a489-877e-a752-bc7f-8bfdbb37451f', 'default', '/messages', 'mock', 'simulated', 200, false, 486, 0, 27, 7425000, 5, NULL, false, 486, false, NULL, NULL, '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', NULL, '\xcb8b2657dede6cac9111ca4c7350c1288688006735e98cb9c8fcddba795322df36bd7082726c87ad6970547506bd1e8d1fd04348d181a4c08b45d8064d806d0c85431f2da81b77380b2d7973ed29949eb6bc3af27af266186f95ec21de61a3040bd5a76cfad82596bdb2019f1d23b13238c1ba692d74aa6d7be29022d3eea73d38f8c00ea820963f40150d730b06805de96a8fd52b7464d3cbe1bd480c4985927acfe4ae71525452abc843bab5f8ea5dc7fe31c2184a77bc6df4ca4c94bdc92f200698c76d3a97c1840bab019850a907db', false, NULL);
INSERT INTO public.requests VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-60a4-72b6-bd48-593d2c785e26', '2026-12-31 04:42:47.844915+00', '3a94a489-877e-a752-bc7f-8bfdbb37451f', 'default', '/messages', 'mock', 'simulated', 200, true, 0, 0, 0, 0, 0, NULL, false, 0, false, NULL, NULL, '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', NULL, '\x0b6e8fd97d06d5cebd2c1a722c0d3a4e833cf059af96cb7617ff0abde249598d5003a5e6c310324f6da4aea8552e3bbfdb943146ca3d0273e5657ae9f55981d1bb5b46bfaf5aa605c783b86774de8e22191a76944bfae30757dc5c21d7487960f76d12bbaf5068d3aca9f5d55e8e1f6e1b43d8478ee8b6899f9e33b300d175aa9d87c33d746bde0f4de549e853b6704de6eaffc872071f757caa34273fe53af6865f66a34799723b20ba9baa87900ae4d5414907c80d852a3160af3d0efe4ce667e78e202cbec676be160c25373a55b795921cd67596a098c629fc7ffd7b2e4858326cb125b78ba6e6bca3f685a3adbcbb924b0d7210bfd94d4c87b87581fceff04d65f05ebc90c2cad25fe4d94209c513f98c773c2c4eb449eb3dfacc305524e9244bfb401ebc2eb614d698668fd3e352f418', false, NULL);
INSERT INTO public.requests VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-60b2-7454-8bca-ba4d2b48ec5f', '2026-12-31 04:42:47.858304+00', '3a94a489-877e-a752-bc7f-8bfdbb37451f', 'default', '/messages', 'mock', 'simulated', 200, false, 104, 486, 6, 2086000, 12, NULL, false, 104, false, NULL, NULL, '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', NULL, '\x222630d4d6cc73aba38ac4ac37e09651d447b3d0115d998dc7c4c523ed298e359900dd9e4006faa294256cb6ea0ae29ba2ff1c48cb54a0dc24a5bb3a8298690ba2442822b6dad5695e612deb9b7b5024ae654ae91a30c2fb93f4f5647320c26d5842fd013ac92f3f5bf2a5d3d5601ec0db0050915c5a1f694bc4b9cd6456db7e2af96ce7e640547d11a9a94500312b83088a46c2e79d6948924ac608f41c9ea58b69adbcb023', false, NULL);
INSERT INTO public.requests VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-611a-76e8-aa3a-e5dd6dd182bd', '2026-12-31 04:42:47.962851+00', '8fcd05d2-6096-98e3-f460-1b1627389642', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 413, 214, 6, 5676500, 10, NULL, false, 413, false, NULL, NULL, '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', NULL, '\xfe3adf334c2c0125c1b93ffe9486afdc5d6ac0a2b9911dd17a5823d0e3da8ff06e6f40242af69c14f98cb097aee400a622fc5c20b3f7528f64a7d5c81e00ff8fb9065000a19a3e64df77b18dabd13ed833330bc967a0f843bc6c74261d91f5e5918f05b4674f1514338fe16d793c58bb33130c63635fc58ddcea9dd831a33bd2', false, NULL);
INSERT INTO public.requests VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-6136-7456-970c-a7a39df40df7', '2026-12-31 04:42:47.990697+00', '8fcd05d2-6096-98e3-f460-1b1627389642', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 2614, 627, 2, 33402000, 12, NULL, false, 2614, false, NULL, NULL, '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', NULL, NULL, false, NULL);
INSERT INTO public.requests VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-6150-74e0-86f6-642d23157178', '2026-12-31 04:42:48.016108+00', '8fcd05d2-6096-98e3-f460-1b1627389642', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 0, 3241, 11, 3791000, 11, NULL, false, 0, false, NULL, NULL, '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', NULL, '\xbc7e62b5081ce8e91eb2b40455576b8ecbe5c1e7b969f4f6a2de7feddecf8f401c4e377821742b362616995bd61a2bebeb5000574eba3834e7a1c802e85ddaaad6ae991dcbf9327f097820430fea10babceb27eea55ee9b5ee7bb1f04f785c1762ee5953af8c568f28af8d0c4c8a24c482314fd0e89a886f9eb70c9c0fc0bcaf350a949e69c8d20556aed60292714ff28086c31671536900940ea7a0bf065af4e4e5deb8f76bf889b575fe6dd627289bae483b829ef3ba6ec36bfa5a', false, NULL);
INSERT INTO public.requests VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-616c-7003-a4e8-c57590031c1e', '2026-12-31 04:42:48.044764+00', '8fcd05d2-6096-98e3-f460-1b1627389642', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 180, 627, 6, 3177000, 15, NULL, false, 180, false, 'proxium_edit', 1564000, '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', NULL, '\xb5ccf81b437883f9ab050a26ac3df85cce48418113bbcb7dc50bda34e861c5790e962f9a130e99126205e1e75bde29ce49dbfc9d4a003f56f9885c75b9c17809fa0756ffecef8b8f4dcbb6378b676768ee80963be39590c25ab1538f2c655aa95e012b5da60b6ca7f089be5e16fcb86e42017c71392d6a1ff147932f7aa1f1658ab157f3168542ca5a2c08f9110c120dba545303142304191e8ced61d3dcb6b5e77b212c5c4862333a846d97770f', false, NULL);
INSERT INTO public.requests VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-6187-74ea-9900-2a21a9f2080e', '2026-12-31 04:42:48.071541+00', '593bc65b-bc37-d055-9420-d90c01965c03', 'default', '/chat/completions', 'mock', 'simulated', 200, false, 413, 214, 27, 6726500, 12, NULL, false, 413, false, NULL, NULL, '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', NULL, '\x89b271bcbe0f5a49480b0612f8ae4a7c9c90174d9619d4ebfe55559ecb7af67185b584774e45ac1d0338e9f5d42c96570f11d65fd04ca8744e330ed49a8e22c729854886f71d9b10b59ae120e614ac6cab5f7ccaab504d8902e3c0eafd11a393d668bf008d3351f7354445a74027ac3cd8d4c34770cf29b9436402d5c9db0a5d5d61b91cc1fd24a2cffd8f50c68c81e264b71537e3cd390f5cb8aa2c688e827d130070f27f35d09fc60b2bf5865471cfde2269bae1fbb830f600fc8c0d6c221374fc682bdb0aeb18e7982ec5a2c8809df9', false, NULL);
INSERT INTO public.rollups VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 60, '2026-12-31 04:42:00+00', 'default', 'app', '', '{"skips": 1, "spend": 71498500, "credit": 405000, "priced": 10, "usable": 3, "ceiling": -13448000, "matches": 1, "samples": 1, "itemised": 10, "requests": 10, "with_plan": 3, "plan_money": 2550000, "plan_tokens": 51, "prune_calls": 5, "prune_marks": 15000, "prune_money": -3000000, "prune_saved": 247800, "saved_money": 7425000, "input_tokens": 4779, "offered_read": 8, "skip_replies": 1, "wide_ceiling": -18887000, "decided_skips": 1, "output_tokens": 117, "prune_ceiling": 2118000, "prune_rewrite": 156400, "saved_wait_ms": 5, "injected_money": 14048000, "injected_tokens": 3006, "prune_inventory": 376400, "instructed_answers": 8, "saved_input_tokens": 486, "cached_input_tokens": 5911, "saved_output_tokens": 27, "prune_removed_tokens": 2478, "warm_misses.proxium_edit": 1, "warm_misses_without_marks": 1, "warm_miss_money.proxium_edit": 1564000, "warm_missed_tokens.proxium_edit": 136}');
INSERT INTO public.rollups VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 60, '2026-12-31 04:42:00+00', 'default', 'model', 'simulated', '{"usable": 3, "instructed_answers": 8}');
INSERT INTO public.rollups VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 60, '2026-12-31 04:42:00+00', 'default', 'pair', 'read|contains', '{"skips": 1, "credit": 405000, "matches": 1, "samples": 1, "saved_money": 7425000, "decided_skips": 1, "saved_wait_ms": 5, "saved_input_tokens": 486, "saved_output_tokens": 27}');
INSERT INTO public.rollups VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 3600, '2026-12-31 04:00:00+00', 'default', 'app', '', '{"skips": 1, "spend": 71498500, "credit": 405000, "priced": 10, "usable": 3, "ceiling": -13448000, "matches": 1, "samples": 1, "itemised": 10, "requests": 10, "with_plan": 3, "plan_money": 2550000, "plan_tokens": 51, "prune_calls": 5, "prune_marks": 15000, "prune_money": -3000000, "prune_saved": 247800, "saved_money": 7425000, "input_tokens": 4779, "offered_read": 8, "skip_replies": 1, "wide_ceiling": -18887000, "decided_skips": 1, "output_tokens": 117, "prune_ceiling": 2118000, "prune_rewrite": 156400, "saved_wait_ms": 5, "injected_money": 14048000, "injected_tokens": 3006, "prune_inventory": 376400, "instructed_answers": 8, "saved_input_tokens": 486, "cached_input_tokens": 5911, "saved_output_tokens": 27, "prune_removed_tokens": 2478, "warm_misses.proxium_edit": 1, "warm_misses_without_marks": 1, "warm_miss_money.proxium_edit": 1564000, "warm_missed_tokens.proxium_edit": 136}');
INSERT INTO public.rollups VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 3600, '2026-12-31 04:00:00+00', 'default', 'model', 'simulated', '{"usable": 3, "instructed_answers": 8}');
INSERT INTO public.rollups VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 3600, '2026-12-31 04:00:00+00', 'default', 'pair', 'read|contains', '{"skips": 1, "credit": 405000, "matches": 1, "samples": 1, "saved_money": 7425000, "decided_skips": 1, "saved_wait_ms": 5, "saved_input_tokens": 486, "saved_output_tokens": 27}');
INSERT INTO public.rollups VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 86400, '2026-12-31 00:00:00+00', 'default', 'pair', 'read|contains', '{"skips": 1, "credit": 405000, "matches": 1, "samples": 1, "saved_money": 7425000, "decided_skips": 1, "saved_wait_ms": 5, "saved_input_tokens": 486, "saved_output_tokens": 27}');
INSERT INTO public.rollups VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 86400, '2026-12-31 00:00:00+00', 'default', 'app', '', '{"skips": 1, "spend": 71498500, "credit": 405000, "priced": 10, "usable": 3, "ceiling": -13448000, "matches": 1, "samples": 1, "itemised": 10, "requests": 10, "with_plan": 3, "plan_money": 2550000, "plan_tokens": 51, "prune_calls": 5, "prune_marks": 15000, "prune_money": -3000000, "prune_saved": 247800, "saved_money": 7425000, "input_tokens": 4779, "offered_read": 8, "skip_replies": 1, "wide_ceiling": -18887000, "decided_skips": 1, "output_tokens": 117, "prune_ceiling": 2118000, "prune_rewrite": 156400, "saved_wait_ms": 5, "injected_money": 14048000, "injected_tokens": 3006, "prune_inventory": 376400, "instructed_answers": 8, "saved_input_tokens": 486, "cached_input_tokens": 5911, "saved_output_tokens": 27, "prune_removed_tokens": 2478, "warm_misses.proxium_edit": 1, "warm_misses_without_marks": 1, "warm_miss_money.proxium_edit": 1564000, "warm_missed_tokens.proxium_edit": 136}');
INSERT INTO public.rollups VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', 86400, '2026-12-31 00:00:00+00', 'default', 'model', 'simulated', '{"usable": 3, "instructed_answers": 8}');
INSERT INTO public.secret_check VALUES ('00000000-0000-0000-0000-000000000000', '\xaff8c64bdbd2322d520d61382028ee118a994a6d96d6634ac07a725c8574da43e4636cab6144d695');
INSERT INTO public.single_sign_on VALUES ('01a2ca68-5dd5-773d-822a-c8241a1900ee', '{"teams": [], "anyone": false, "issuer": "https://id.example", "domains": ["example.com"], "required": false, "client_id": "c", "group_roles": {}, "groups_claim": null, "trust_addresses": false}', '\xab6363fa43b19d0fed754f97cfff66f3f9d3e0be2249095dd4c801571a23d379980e0dc630b33a3764');
INSERT INTO public.spend_sums VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', '2026-12-31 04:00:00+00', 10, 10, 0, 71498500, -19193000, 0, 0, 0, 3600, 'default', 'simulated', '', '', '');
INSERT INTO public.spend_sums VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', '2026-12-31 00:00:00+00', 10, 10, 0, 71498500, -19193000, 0, 0, 0, 86400, 'default', 'simulated', '', '', '');
INSERT INTO public.spend_sums VALUES ('01a2ca68-5dd7-7434-8e88-337041676682', '01a2ca68-5ddd-71ef-ac58-cdc787b71ca8', '2026-12-31 04:42:00+00', 10, 10, 0, 71498500, -19193000, 0, 0, 0, 60, 'default', 'simulated', '', '', '');
INSERT INTO public.tokens VALUES ('01a2ca68-5cdf-70a1-b307-7215d7bd17bf', '01a2ca68-5c8f-7272-9db2-5d6ac037dbe3', '01a2ca68-5ca5-71be-99c6-e506aef05f70', 'admin', 'first token', NULL, false, '2026-12-31 04:42:46.800016+00', '2027-12-31 04:42:46.879841+00', NULL);
INSERT INTO public.tokens VALUES ('01a2ca68-5de0-756f-9ed7-e7b69fd09c5d', '01a2ca68-5dd5-773d-822a-c8241a1900ee', '01a2ca68-5dd6-77eb-b22c-0fd40018ab6c', 'admin', 'first token', NULL, false, '2026-12-31 04:42:47.125604+00', '2027-12-31 04:42:47.136092+00', NULL);
INSERT INTO public.upgrade VALUES (10);
INSERT INTO public.webhooks VALUES ('01a2ca68-5dd5-773d-822a-c8241a1900ee', 'alerts.example', '{80,100}', '\xfca8aafe608fe3ccb23e12ca7a7c3ca40013968b4e560c910d0c14041dd55952af09850d0ff467aa80fbf2af4cd77dbaa4a2152e4a031a6feac2db15c2a03a9b28e268e6a3ec3ba36d5c1ee123200cdcbe32cc6b1defda4468d73c5fdd2720da8305917dfabad51122bc32216a2cb0e24b319f6390e14a72f591c7dba779bf50f70b90d91777d117cf7cf0');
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
    ADD CONSTRAINT budgets_payer_id_period_key UNIQUE (payer_id, period);
ALTER TABLE ONLY public.budgets
    ADD CONSTRAINT budgets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.claims
    ADD CONSTRAINT claims_pkey PRIMARY KEY (project_id, key);
ALTER TABLE ONLY public.conversation_activity
    ADD CONSTRAINT conversation_activity_pkey PRIMARY KEY (project_id, conversation);
ALTER TABLE ONLY public.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (project_id, id);
ALTER TABLE ONLY public.daily_spend
    ADD CONSTRAINT daily_spend_pkey PRIMARY KEY (payer, day);
ALTER TABLE ONLY public.deleted_projects
    ADD CONSTRAINT deleted_projects_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.device_codes
    ADD CONSTRAINT device_codes_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.device_codes
    ADD CONSTRAINT device_codes_pkey PRIMARY KEY (user_code);
ALTER TABLE ONLY public.gateway_keys
    ADD CONSTRAINT gateway_keys_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.gateway_keys
    ADD CONSTRAINT gateway_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_key_id_key UNIQUE (key_id);
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_token_id_key UNIQUE (token_id);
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
    ADD CONSTRAINT providers_pkey PRIMARY KEY (owner, name);
ALTER TABLE ONLY public.prune_marks
    ADD CONSTRAINT prune_marks_pkey PRIMARY KEY (project_id, conversation);
ALTER TABLE ONLY public.prune_settings
    ADD CONSTRAINT prune_settings_pkey PRIMARY KEY (project_id, source);
ALTER TABLE ONLY public.prune_settings
    ADD CONSTRAINT prune_settings_project_id_saver_source_key UNIQUE (project_id, saver, source);
ALTER TABLE ONLY public.rate_limits
    ADD CONSTRAINT rate_limits_pkey PRIMARY KEY (key_id);
ALTER TABLE ONLY public.recorded_steps
    ADD CONSTRAINT recorded_steps_pkey PRIMARY KEY (project_id, key);
ALTER TABLE ONLY public.removed_members
    ADD CONSTRAINT removed_members_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (project_id, id);
ALTER TABLE ONLY public.rescorings
    ADD CONSTRAINT rescorings_pkey PRIMARY KEY (project_id, at);
ALTER TABLE ONLY public.rollups
    ADD CONSTRAINT rollups_pkey PRIMARY KEY (project_id, grain_seconds, bucket, source, scope, name);
ALTER TABLE ONLY public.routes
    ADD CONSTRAINT routes_pkey PRIMARY KEY (project_id, name);
ALTER TABLE ONLY public.secret_check
    ADD CONSTRAINT secret_check_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sign_in_attempts
    ADD CONSTRAINT sign_in_attempts_pkey PRIMARY KEY (email_hash);
ALTER TABLE ONLY public.single_sign_on
    ADD CONSTRAINT single_sign_on_pkey PRIMARY KEY (org_id);
ALTER TABLE ONLY public.spend
    ADD CONSTRAINT spend_pkey PRIMARY KEY (project_id, grain_seconds, bucket, source, model, key_id, person);
ALTER TABLE ONLY public.spend_sums
    ADD CONSTRAINT spend_sums_pkey PRIMARY KEY (project_id, grain_seconds, bucket, source, model, key_id, person, team, repository);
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
CREATE INDEX gateway_keys_id_idx ON public.gateway_keys USING btree (((id)::text)) WHERE (monthly_budget IS NOT NULL);
CREATE INDEX gateway_keys_member_id_idx ON public.gateway_keys USING btree (member_id);
CREATE INDEX gateway_keys_project_id_idx ON public.gateway_keys USING btree (project_id);
CREATE INDEX journal_project_id_used_at_idx ON public.journal USING btree (project_id, used_at);
CREATE INDEX journal_unencrypted ON public.journal USING btree (project_id, key) WHERE (substr(entry, 1, 1) <> '\x00'::bytea);
CREATE INDEX links_made_by_token_idx ON public.links USING btree (made_by_token) WHERE (made_by_token IS NOT NULL);
CREATE INDEX members_id_idx ON public.members USING btree (((id)::text));
CREATE INDEX members_org_id_idx ON public.members USING btree (org_id);
CREATE UNIQUE INDEX members_org_id_sso_identity_idx ON public.members USING btree (org_id, sso_identity);
CREATE UNIQUE INDEX providers_project_id_name_idx ON public.providers USING btree (project_id, name);
CREATE INDEX prune_marks_project_id_called_at_idx ON public.prune_marks USING btree (project_id, called_at);
CREATE INDEX recorded_steps_project_id_created_at_idx ON public.recorded_steps USING btree (project_id, created_at);
CREATE INDEX removed_members_org_id_idx ON public.removed_members USING btree (org_id);
CREATE INDEX requests_by_cost ON public.requests USING btree (project_id, COALESCE(cost, ('-1'::integer)::bigint), id);
CREATE INDEX requests_conversation_idx ON public.requests USING btree (conversation);
CREATE INDEX requests_project_id_id_idx ON public.requests USING btree (project_id, id) WHERE skipped;
CREATE INDEX requests_project_id_id_idx1 ON public.requests USING btree (project_id, id) WHERE (status >= 400);
CREATE INDEX requests_project_id_source_id_idx ON public.requests USING btree (project_id, source, id);
CREATE INDEX tokens_made_by_token_idx ON public.tokens USING btree (made_by_token) WHERE (made_by_token IS NOT NULL);
CREATE INDEX tokens_member_id_idx ON public.tokens USING btree (member_id);
CREATE INDEX tokens_org_id_idx ON public.tokens USING btree (org_id);
CREATE INDEX units_project_id_started_at_idx ON public.units USING btree (project_id, started_at) WHERE (share_bp > 0);
CREATE UNIQUE INDEX upgrade_expr_idx ON public.upgrade USING btree ((true));
ALTER INDEX public.app_settings_project_id_saver_source_key ATTACH PARTITION public.other_settings_project_id_saver_source_key;
ALTER INDEX public.app_settings_project_id_saver_source_key ATTACH PARTITION public.plan_settings_project_id_saver_source_key;
ALTER INDEX public.app_settings_project_id_saver_source_key ATTACH PARTITION public.prune_settings_project_id_saver_source_key;
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.budgets FOR EACH ROW EXECUTE FUNCTION public.announce_budget();
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.gateway_keys FOR EACH ROW EXECUTE FUNCTION public.announce_key();
CREATE TRIGGER announce AFTER UPDATE ON public.members FOR EACH ROW WHEN ((((old.email IS DISTINCT FROM new.email) OR (old.team IS DISTINCT FROM new.team)) OR (old.suspended_at IS DISTINCT FROM new.suspended_at))) EXECUTE FUNCTION public.announce_keys_of_member();
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.other_settings FOR EACH ROW EXECUTE FUNCTION public.announce_change('project_id');
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.plan_settings FOR EACH ROW EXECUTE FUNCTION public.announce_change('project_id');
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.prices FOR EACH ROW EXECUTE FUNCTION public.announce_change('project_id');
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.projects FOR EACH ROW EXECUTE FUNCTION public.announce_change('id');
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.providers FOR EACH ROW EXECUTE FUNCTION public.announce_provider();
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.prune_settings FOR EACH ROW EXECUTE FUNCTION public.announce_change('project_id');
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.routes FOR EACH ROW EXECUTE FUNCTION public.announce_change('project_id');
CREATE TRIGGER purge AFTER DELETE ON public.projects FOR EACH ROW EXECUTE FUNCTION public.purge_deleted_project();
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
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
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_key_id_fkey FOREIGN KEY (key_id) REFERENCES public.gateway_keys(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_token_id_fkey FOREIGN KEY (token_id) REFERENCES public.tokens(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_created_by_fkey FOREIGN KEY (created_by) REFERENCES public.members(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_made_by_token_fkey FOREIGN KEY (made_by_token) REFERENCES public.tokens(id) ON DELETE CASCADE;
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
    ADD CONSTRAINT providers_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.providers
    ADD CONSTRAINT providers_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.prune_settings
    ADD CONSTRAINT prune_settings_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.removed_members
    ADD CONSTRAINT removed_members_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.rescorings
    ADD CONSTRAINT rescorings_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.routes
    ADD CONSTRAINT routes_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.single_sign_on
    ADD CONSTRAINT single_sign_on_org_id_fkey FOREIGN KEY (org_id) REFERENCES public.organisations(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_made_by_token_fkey FOREIGN KEY (made_by_token) REFERENCES public.tokens(id) ON DELETE CASCADE;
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
ALTER TABLE public.daily_spend ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.gateway_keys ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.grants ENABLE ROW LEVEL SECURITY;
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
ALTER TABLE public.removed_members ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.requests ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.rescorings ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.rollups ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.routes ENABLE ROW LEVEL SECURITY;
CREATE POLICY shared ON public.providers USING ((org_id = public.current_org()));
ALTER TABLE public.single_sign_on ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.spend ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.spend_sums ENABLE ROW LEVEL SECURITY;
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
CREATE POLICY tenant ON public.daily_spend USING ((org_id = public.current_org()));
CREATE POLICY tenant ON public.gateway_keys USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.grants USING ((org_id = public.current_org()));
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
CREATE POLICY tenant ON public.removed_members USING ((org_id = public.current_org()));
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
CREATE POLICY tenant ON public.spend_sums USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.tokens USING ((org_id = public.current_org()));
CREATE POLICY tenant ON public.units USING ((project_id IN ( SELECT projects.id
   FROM public.projects)));
CREATE POLICY tenant ON public.webhooks USING ((org_id = public.current_org()));
ALTER TABLE public.tokens ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.units ENABLE ROW LEVEL SECURITY;
ALTER TABLE public.webhooks ENABLE ROW LEVEL SECURITY;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.app_settings TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.providers TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.alerts TO pg_database_owner;
GRANT SELECT ON TABLE public.spend TO pg_database_owner;
GRANT SELECT ON TABLE public.spend_sums TO pg_database_owner;
GRANT SELECT ON TABLE public.all_spend TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.apps TO pg_database_owner;
GRANT SELECT ON TABLE public.arm_sums TO pg_database_owner;
GRANT SELECT,INSERT ON TABLE public.audit_log TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.budgets TO pg_database_owner;
GRANT SELECT ON TABLE public.daily_spend TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.gateway_keys TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.members TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.projects TO pg_database_owner;
GRANT SELECT ON TABLE public.budgets_in_force TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.claims TO pg_database_owner;
GRANT SELECT ON TABLE public.conversation_activity TO pg_database_owner;
GRANT SELECT ON TABLE public.conversations TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.grants TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.journal TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.key_spend TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.links TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.organisations TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.plan_settings TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.prices TO pg_database_owner;
GRANT SELECT ON TABLE public.prune_marks TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.prune_settings TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.recorded_steps TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.removed_members TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.requests TO pg_database_owner;
GRANT SELECT ON TABLE public.rescorings TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.rollups TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.routes TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.single_sign_on TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.tokens TO pg_database_owner;
GRANT SELECT ON TABLE public.units TO pg_database_owner;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE public.webhooks TO pg_database_owner;
