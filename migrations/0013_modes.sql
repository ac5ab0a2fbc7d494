-- A saver's mode gets a row of its own, under the kind `NAME_mode`. Where the autopilot was on, it is `auto`.
-- The mode that a saver's other row still has is no longer read.
INSERT INTO app_settings (project_id, saver, source, settings)
SELECT DISTINCT named.project_id, kind || '_mode', named.source, jsonb_build_object('mode',
    CASE mode_in_force(named.project_id, 'autopilot', named.source)
        WHEN 'on' THEN 'auto' ELSE mode_in_force(named.project_id, kind, named.source) END)
FROM app_settings named, unnest(ARRAY['plan', 'prune', 'warm']) AS kind
WHERE named.saver IN (kind, 'autopilot');

-- The autopilot never dropped thinking, whatever the row said. An app that has left it keeps what it inherited.
INSERT INTO app_settings (project_id, saver, source, settings)
SELECT own.project_id, 'prune', own.source, inherited.settings
FROM app_settings own JOIN app_settings inherited USING (project_id)
WHERE own.saver = 'autopilot' AND (inherited.saver, inherited.source) = ('prune', '*')
    AND inherited.settings ->> 'drop_thinking' = 'true'
    AND mode_in_force(own.project_id, 'autopilot', own.source) <> mode_in_force(own.project_id, 'autopilot', '*')
ON CONFLICT DO NOTHING;
UPDATE app_settings SET settings = settings || '{"drop_thinking": false}'
WHERE saver = 'prune' AND mode_in_force(project_id, 'autopilot', source) = 'on';

-- Whoever chose a cap has not agreed to an allowance.
UPDATE app_settings SET settings = settings || '{"allowance_usd": 0}'
WHERE saver = 'autopilot' AND settings ->> 'max_loss_bp' <> '100';

-- An app that was under the autopilot does not go back to watching.
INSERT INTO apps (project_id, name)
SELECT project_id, source FROM app_settings
WHERE saver = 'autopilot' AND source <> '*' AND settings ->> 'mode' = 'on'
ON CONFLICT DO NOTHING;
UPDATE apps SET gates = gates || '{"watch": {"runs_plans": true, "runs_pruning": true}}'
WHERE mode_in_force(project_id, 'autopilot', name) = 'on';

CREATE OR REPLACE FUNCTION plan_mode(project uuid, app text) RETURNS text LANGUAGE sql STABLE
    RETURN mode_in_force(project, 'plan_mode', app);

ALTER TABLE conversations ADD held_out boolean NOT NULL DEFAULT false;
