-- One table for every saver's settings, so that a new saver needs no SQL. The two tables of release 0.1.0
-- become its partitions, and older processes go on using them directly.
CREATE TABLE app_settings (
    project_id uuid NOT NULL,
    source text NOT NULL,
    settings jsonb NOT NULL,
    saver text NOT NULL,
    UNIQUE (project_id, saver, source)
) PARTITION BY LIST (saver);

ALTER TABLE plan_settings ADD saver text NOT NULL DEFAULT 'plan';
ALTER TABLE app_settings ATTACH PARTITION plan_settings FOR VALUES IN ('plan');
ALTER TABLE prune_settings ADD saver text NOT NULL DEFAULT 'prune';
ALTER TABLE app_settings ATTACH PARTITION prune_settings FOR VALUES IN ('prune');

CREATE TABLE other_settings PARTITION OF app_settings (
    FOREIGN KEY (project_id) REFERENCES projects ON DELETE CASCADE
) DEFAULT;
CREATE TRIGGER announce AFTER INSERT OR UPDATE OR DELETE ON other_settings
    FOR EACH ROW EXECUTE FUNCTION announce_change(project_id);

ALTER TABLE app_settings ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON app_settings USING (project_id IN (SELECT id FROM projects));
GRANT SELECT, INSERT, UPDATE, DELETE ON app_settings TO pg_database_owner;
