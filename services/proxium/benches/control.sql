-- Adds :count requests over the last 30 days, with their rollups. Half go to the project :busy, spread
-- evenly over three apps. The rest go to the other projects, in bursts of 25.
SET synchronous_commit = off;
SET work_mem = '512MB';

CREATE TEMPORARY TABLE new AS
WITH others AS (SELECT array_agg(id) AS ids FROM projects WHERE id <> :'busy')
SELECT CASE WHEN n % 2 = 0 THEN :'busy' ELSE ids[1 + n / 50 % cardinality(ids)] END AS project_id,
       now() - interval '30 days' * ((CASE WHEN n % 2 = 0 THEN n ELSE n / 50 * 50 END)::float8 / :count) AS at,
       (ARRAY['claude-code', 'codex', 'opencode'])[1 + (CASE WHEN n % 2 = 0 THEN n ELSE n / 50 END) % 3] AS source,
       n
FROM others, generate_series(:count, 1, -1) AS n;

INSERT INTO requests
SELECT project_id,
       (lpad(to_hex((extract(epoch FROM at) * 1000)::bigint), 12, '0') || '70008' || lpad(to_hex(:count::bigint * 10 + n), 15, '0'))::uuid,
       at, lpad(to_hex(n / 40), 32, '0')::uuid, source, '/messages', 'mock', 'simulated', 200, n % 10 = 0, 900, 50000, 200, n::bigint * 7919 % 90000000, 4000, NULL
FROM new;

INSERT INTO rollups AS r
SELECT project_id, grain, bucket, source, scope, name,
       (SELECT jsonb_object_agg(metric, calls) FROM unnest(metrics) AS metric)
FROM (SELECT project_id, grain, date_bin(grain * interval '1 s', at, 'epoch') AS bucket, source, count(*) AS calls
      FROM new, unnest(ARRAY[60, 3600, 86400]) AS grain GROUP BY 1, 2, 3, 4) AS buckets,
     (VALUES ('app', '', ARRAY['requests', 'itemised', 'priced', 'input_tokens', 'cached_input_tokens', 'output_tokens', 'spend',
                               'instructed_answers', 'offered_read', 'with_plan', 'usable', 'plan_tokens', 'plan_money',
                               'injected_tokens', 'injected_money', 'samples', 'matches', 'skips', 'saved_money', 'credit']),
             ('model', 'simulated', ARRAY['instructed_answers', 'usable']),
             ('pair', 'read|contains', ARRAY['samples', 'matches', 'skips', 'saved_money', 'credit']),
             ('pair', 'grep|min_lines', ARRAY['samples', 'matches'])) AS series (scope, name, metrics)
ON CONFLICT (project_id, grain_seconds, bucket, source, scope, name) DO UPDATE SET counts = add_counts(r.counts, excluded.counts);

-- A year of spend by 50 people with 4 models, and a month of the holdout's sums.
INSERT INTO spend_sums (project_id, grain_seconds, bucket, source, model, key_id, person, team, repository, requests, priced, unpriced, cost, net)
SELECT :'busy', 86400, date_bin('1 day', now(), 'epoch') - day * interval '1 day', 'claude-code', 'model ' || model,
       lpad(to_hex(person), 32, '0')::uuid, person || '@example.com', '', '', 34, 34, 0, 1e9, 1e8
FROM generate_series(0, 364) AS day, generate_series(1, 4) AS model, generate_series(1, 50) AS person
ON CONFLICT DO NOTHING;

INSERT INTO arm_sums AS s
SELECT project_id, grain, date_bin(grain * interval '1 s', at, 'epoch'), source, n / 4 % 10 = 0, 1000,
       count(*), sum(1 + n % 7), sum((1 + n % 7) ^ 2), 0, count(*) * 2, 0, 0, 0
FROM new, unnest(ARRAY[60, 3600, 86400]) AS grain WHERE n % 4 = 0 GROUP BY 1, 2, 3, 4, 5
ON CONFLICT (project_id, grain_seconds, bucket, source, is_held_out, share_bp) DO UPDATE
SET units = s.units + excluded.units, cost = s.cost + excluded.cost, cost_squared = s.cost_squared + excluded.cost_squared;

INSERT INTO apps
SELECT DISTINCT project_id, source, '{"pairs": {"read|contains": {}, "grep|min_lines": {}}, "fills": {"simulated": {}}}'::jsonb FROM new
ON CONFLICT DO NOTHING;

VACUUM ANALYZE;
CHECKPOINT;
