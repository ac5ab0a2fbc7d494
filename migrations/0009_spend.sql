-- Each conversation's totals. They outlast the request log.
CREATE TABLE conversations (
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    started_at timestamptz NOT NULL,
    last_call_at timestamptz NOT NULL,
    -- Indexed in place of `last_call_at`, so that most calls change no index.
    last_call_hour timestamptz GENERATED ALWAYS AS (date_bin('1 hour', last_call_at, 'epoch')) STORED,
    requests bigint NOT NULL,
    skips bigint NOT NULL,
    errors bigint NOT NULL,
    unpriced bigint NOT NULL,
    cost bigint NOT NULL,
    -- These two are NULL where they were not recorded.
    pings bigint,
    misses bigint,
    source text NOT NULL,
    PRIMARY KEY (project_id, id)
) WITH (fillfactor = 90);

INSERT INTO conversations (project_id, id, source, started_at, last_call_at, requests, skips, errors, unpriced, cost)
SELECT project_id, conversation, min(source), min(started_at), max(started_at), count(*), count(*) FILTER (WHERE skipped),
       count(*) FILTER (WHERE status >= 400), count(*) FILTER (WHERE cost IS NULL AND input_tokens + cached_input_tokens > 0),
       least(coalesce(sum(cost), 0), 1e18)
FROM requests WHERE conversation <> id GROUP BY project_id, conversation;
CREATE INDEX ON conversations (project_id, last_call_hour);

-- From here until the commit, running pods wait to book their calls.
-- `sealed_details` takes the place of `trace`, encrypted.
ALTER TABLE requests ADD key_id uuid, ADD person text, ADD sealed_details bytea;
CREATE INDEX requests_by_cost ON requests (project_id, (coalesce(cost, -1)), id);

-- Spend by the minute, the hour and the day. Release 0.1.0 recorded only the app, and its calls are under the nil key.
CREATE TABLE spend (
    project_id uuid NOT NULL,
    key_id uuid NOT NULL,
    bucket timestamptz NOT NULL,
    requests bigint NOT NULL,
    priced bigint NOT NULL,
    unpriced bigint NOT NULL,
    cost bigint NOT NULL,
    net bigint NOT NULL,
    -- These three are NULL where they were not recorded.
    estimated bigint,
    unpriced_tokens bigint,
    assumed bigint,
    grain_seconds integer NOT NULL,
    source text NOT NULL,
    model text NOT NULL,
    person text NOT NULL,
    PRIMARY KEY (project_id, grain_seconds, bucket, source, model, key_id, person)
) WITH (fillfactor = 90);

-- Books what release 0.1.0 has added to an app's rollup since it held `before`.
CREATE FUNCTION book_spend_by_app(rollup rollups, before jsonb) RETURNS void LANGUAGE sql AS $$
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

CREATE FUNCTION follow_older_pods() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM book_spend_by_app(NEW, coalesce(OLD.counts, '{}'));
    RETURN NULL;
END
$$;

-- Later releases count each call as `itemised`, and book its spend themselves.
CREATE TRIGGER older_pods_insert AFTER INSERT ON rollups FOR EACH ROW
    WHEN (NEW.scope = 'app' AND NOT NEW.counts ? 'itemised') EXECUTE FUNCTION follow_older_pods();
CREATE TRIGGER older_pods_update AFTER UPDATE OF counts ON rollups FOR EACH ROW
    WHEN (NEW.scope = 'app' AND NEW.counts -> 'itemised' IS NOT DISTINCT FROM OLD.counts -> 'itemised')
    EXECUTE FUNCTION follow_older_pods();
SELECT count(book_spend_by_app(rollups, '{}')) FROM rollups WHERE scope = 'app';

ALTER TABLE spend ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON spend USING (project_id IN (SELECT id FROM projects));
ALTER TABLE conversations ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON conversations USING (project_id IN (SELECT id FROM projects));
GRANT SELECT ON spend, conversations TO pg_database_owner;
