-- A payer is whatever a budget can be for: the id of an organisation, project, member or key, or this for a team.
CREATE FUNCTION team_payer(org uuid, team text) RETURNS text LANGUAGE sql IMMUTABLE RETURN org::text || ' ' || team;

-- It is kept whether or not the payer has a budget, so a new budget misses no call.
CREATE TABLE daily_spend (
    org_id uuid NOT NULL,
    payer text NOT NULL,
    -- In UTC. A call counts on the day that it began, as it does in the reports.
    day date NOT NULL,
    priced bigint NOT NULL,
    -- What the calls with no price count, at the cautious rate.
    assumed bigint NOT NULL,
    PRIMARY KEY (payer, day)
) WITH (fillfactor = 70);

INSERT INTO daily_spend
SELECT p.org_id, payer, (bucket AT TIME ZONE 'UTC')::date, least(sum(cost), 1e18), least(sum(coalesce(assumed, 0)), 1e18)
FROM spend s JOIN projects p ON p.id = s.project_id LEFT JOIN members m ON (m.org_id, m.email) = (p.org_id, s.person),
     unnest(ARRAY[p.org_id, p.id, m.id]) AS payer
WHERE grain_seconds = 86400 AND bucket > now() - interval '40 days' AND payer IS NOT NULL GROUP BY 1, 2, 3;

INSERT INTO daily_spend
SELECT org_id, key_id, month, spend, assumed FROM key_spend JOIN projects p ON p.id = project_id;

-- A budget has also counted the projects that were deleted since.
INSERT INTO daily_spend AS s
SELECT org_id, id, month, spent - known, 0
FROM budgets b, LATERAL (SELECT coalesce(sum(priced + assumed), 0) FROM daily_spend WHERE payer = b.id::text AND day >= month) d (known)
WHERE month = this_month() AND spent > known
ON CONFLICT (payer, day) DO UPDATE SET priced = s.priced + excluded.priced;

-- `monthly` is the amount for each `period`. Nothing reads `month`, `spent` or the table `key_spend` from here on.
ALTER TABLE budgets
    ALTER id SET DEFAULT gen_random_uuid(), ALTER month SET DEFAULT this_month(), ALTER spent SET DEFAULT 0,
    DROP CONSTRAINT budgets_scope_check,
    ADD CHECK (scope IN ('organisation', 'project', 'team', 'person')),
    ADD team text,
    ADD period text NOT NULL DEFAULT 'month' CHECK (period IN ('day', 'week', 'month'));
-- A person's budget with no member is everyone's default.
ALTER TABLE budgets ADD payer_id text GENERATED ALWAYS AS (coalesce(
    project_id::text, member_id::text, team_payer(org_id, team), org_id::text || CASE scope WHEN 'person' THEN '*' ELSE '' END
)) STORED;
ALTER TABLE budgets ADD UNIQUE (payer_id, period);

CREATE FUNCTION start_of(period text) RETURNS date LANGUAGE sql STABLE RETURN date_trunc(period, now() AT TIME ZONE 'UTC')::date;

-- Every budget with its spend: also those of keys, and the default for each person who has none of their own.
CREATE VIEW budgets_in_force WITH (security_invoker) AS
SELECT b.*, start_of(period) AS starts, spent.*
FROM (
    SELECT org_id, payer_id AS payer, scope, project_id, member_id, team, period, monthly AS amount, is_hard, false AS is_default FROM budgets
    UNION ALL
    SELECT m.org_id, m.id::text, scope, NULL, m.id, NULL, period, monthly, is_hard, true
    FROM members m JOIN budgets ON payer_id = m.org_id::text || '*'
    WHERE NOT EXISTS (SELECT FROM budgets WHERE payer_id = m.id::text)
    UNION ALL
    SELECT org_id, k.id::text, 'key', project_id, NULL, NULL, 'month', monthly_budget, budget_is_hard, false
    FROM gateway_keys k JOIN projects p ON p.id = project_id WHERE monthly_budget IS NOT NULL
) b, LATERAL (
    SELECT least(coalesce(sum(priced), 0), 1e18)::bigint AS priced, least(coalesce(sum(assumed), 0), 1e18)::bigint AS assumed
    FROM daily_spend s
    WHERE s.payer = b.payer AND day >= start_of(period) AND day < start_of(period) + ('1 ' || period)::interval
) spent;
CREATE INDEX ON members ((id::text));
CREATE INDEX ON gateway_keys ((id::text)) WHERE monthly_budget IS NOT NULL;

CREATE FUNCTION announce_budget() RETURNS trigger LANGUAGE plpgsql AS $$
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
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON budgets FOR EACH ROW EXECUTE FUNCTION announce_budget();

ALTER TABLE daily_spend ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON daily_spend USING (org_id = current_org());
GRANT SELECT ON daily_spend, budgets_in_force TO pg_database_owner;
