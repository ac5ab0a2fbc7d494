CREATE TABLE prune_settings (
    project_id uuid NOT NULL REFERENCES projects ON DELETE CASCADE,
    source text NOT NULL,
    settings jsonb NOT NULL,
    PRIMARY KEY (project_id, source)
);
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON prune_settings
    FOR EACH ROW EXECUTE FUNCTION announce_change(project_id);
ALTER TABLE prune_settings ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON prune_settings USING (project_id IN (SELECT id FROM projects));
GRANT SELECT, INSERT, UPDATE, DELETE ON prune_settings TO pg_database_owner;

-- Each conversation's marks as of its last call. The report's totals come from the rollups.
CREATE TABLE prune_marks (
    project_id uuid NOT NULL,
    conversation uuid NOT NULL,
    source text NOT NULL,
    marks jsonb NOT NULL,
    called_at timestamptz NOT NULL,
    PRIMARY KEY (project_id, conversation)
);
CREATE INDEX ON prune_marks (project_id, called_at);
ALTER TABLE prune_marks ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON prune_marks USING (project_id IN (SELECT id FROM projects));
GRANT SELECT ON prune_marks TO pg_database_owner;
