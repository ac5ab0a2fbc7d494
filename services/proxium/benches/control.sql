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
       at, lpad(to_hex(n / 40), 32, '0')::uuid, source, '/messages', 'mock', 'simulated', 200, n % 10 = 0, 900, 50000, 200, 30000000, 4000, NULL
FROM new;

INSERT INTO rollups AS r
SELECT project_id, grain, bucket, source, scope, name,
       (SELECT jsonb_object_agg(metric, calls) FROM unnest(metrics) AS metric)
FROM (SELECT project_id, grain, date_bin(grain * interval '1 s', at, 'epoch') AS bucket, source, count(*) AS calls
      FROM new, unnest(ARRAY[60, 3600, 86400]) AS grain GROUP BY 1, 2, 3, 4) AS buckets,
     (VALUES ('app', '', ARRAY['requests', 'priced', 'input_tokens', 'cached_input_tokens', 'output_tokens', 'spend',
                               'instructed_answers', 'offered_read', 'with_plan', 'usable', 'plan_tokens', 'plan_money',
                               'injected_tokens', 'injected_money', 'samples', 'matches', 'skips', 'saved_money', 'credit']),
             ('model', 'simulated', ARRAY['instructed_answers', 'usable']),
             ('pair', 'read|contains', ARRAY['samples', 'matches', 'skips', 'saved_money', 'credit']),
             ('pair', 'grep|min_lines', ARRAY['samples', 'matches'])) AS series (scope, name, metrics)
ON CONFLICT (project_id, grain_seconds, bucket, source, scope, name) DO UPDATE SET counts = add_counts(r.counts, excluded.counts);

INSERT INTO apps
SELECT DISTINCT project_id, source, '{"pairs": {"read|contains": {}, "grep|min_lines": {}}, "fills": {"simulated": {}}}'::jsonb FROM new
ON CONFLICT DO NOTHING;

VACUUM ANALYZE;
CHECKPOINT;
