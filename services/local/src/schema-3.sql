-- An app whose last call was under the autopilot has its savers in `auto`, and does not go back to watching.
UPDATE apps
SET gates = json_patch(gates, '{"watch": {"runs_plans": true, "runs_pruning": true}}'),
    settings = json_patch(
        settings,
        '{"plan": {"mode": "auto"}, "prune": {"mode": "auto", "drop_thinking": false}, "warm": {"mode": "auto"}}')
WHERE settings ->> '$.autopilot.mode' = 'on';
