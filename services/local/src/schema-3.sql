-- An app whose last call was under the autopilot has its savers in `auto`, and does not go back to watching.
UPDATE apps
SET gates = json_patch(gates, '{"watch": {"runs_plans": true, "runs_pruning": true}}'),
    settings = json_patch(
        settings,
        '{"plan": {"mode": "auto"}, "prune": {"mode": "auto", "drop_thinking": false}, "warm": {"mode": "auto"}}')
WHERE settings ->> '$.autopilot.mode' = 'on';

-- The last that was seen of each of a subscription's limits, and how much of it each session's answers showed as used.
CREATE TABLE limits (
    app TEXT NOT NULL,
    window_minutes INTEGER NOT NULL,
    used_percent REAL NOT NULL,
    resets_at INTEGER NOT NULL,
    by_session TEXT NOT NULL,
    PRIMARY KEY (app, window_minutes)
);
