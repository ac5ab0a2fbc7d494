-- Schedules are cron expressions, in UTC. Operators may change them here.
CREATE TABLE jobs (
    name text PRIMARY KEY,
    schedule text NOT NULL,
    last_run_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO jobs (name, schedule) VALUES ('rescore', '0 3 * * MON'), ('retention', '*/5 * * * *');

CREATE TABLE rescorings (
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    scores jsonb NOT NULL,
    PRIMARY KEY (project_id, at)
);
ALTER TABLE rescorings ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON rescorings USING (project_id IN (SELECT id FROM projects));
GRANT SELECT ON rescorings TO pg_database_owner;

-- A skip is recorded before it is judged.
ALTER TABLE recorded_steps ADD regretted boolean NOT NULL DEFAULT false;

CREATE INDEX ON journal (project_id, used_at);
CREATE INDEX ON claims (project_id, created_at);
