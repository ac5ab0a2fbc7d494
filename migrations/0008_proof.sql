-- The holdout's units: each a session with its subagents, or a conversation that names none. The first call decides
-- the arm. A session that began at share 0 is in neither, and has a row so that it is never drawn again.
CREATE TABLE units (
    project_id uuid NOT NULL,
    id uuid NOT NULL,
    started_at timestamptz NOT NULL,
    cost bigint NOT NULL,
    share_bp integer NOT NULL,
    is_held_out boolean NOT NULL,
    source text NOT NULL,
    PRIMARY KEY (project_id, id)
) WITH (fillfactor = 90);

-- Sums over the units that began in a minute, an hour or a day. They are all that the proof reads.
CREATE TABLE arm_sums (
    project_id uuid NOT NULL,
    grain_seconds integer NOT NULL,
    bucket timestamptz NOT NULL,
    source text NOT NULL,
    is_held_out boolean NOT NULL,
    share_bp integer NOT NULL,
    units bigint NOT NULL,
    cost float8 NOT NULL,
    cost_squared float8 NOT NULL,
    net float8 NOT NULL,
    calls bigint NOT NULL,
    errors bigint NOT NULL,
    interruptions bigint NOT NULL,
    unpriced_calls bigint NOT NULL,
    PRIMARY KEY (project_id, grain_seconds, bucket, source, is_held_out, share_bp)
) WITH (fillfactor = 80);

ALTER TABLE units ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON units USING (project_id IN (SELECT id FROM projects));
ALTER TABLE arm_sums ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON arm_sums USING (project_id IN (SELECT id FROM projects));
GRANT SELECT ON units, arm_sums TO pg_database_owner;

CREATE FUNCTION mode_in_force(project uuid, of_saver text, app text) RETURNS text LANGUAGE sql STABLE RETURN coalesce((
    SELECT settings ->> 'mode' FROM app_settings
    WHERE project_id = project AND saver = of_saver AND source IN (app, '*') ORDER BY source = '*' LIMIT 1
), 'off');

CREATE OR REPLACE FUNCTION plan_mode(project uuid, app text) RETURNS text LANGUAGE sql STABLE
    RETURN CASE mode_in_force(project, 'autopilot', app) WHEN 'on' THEN 'skip' ELSE mode_in_force(project, 'plan', app) END;
