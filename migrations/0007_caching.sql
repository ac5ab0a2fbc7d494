ALTER TABLE requests ADD ping boolean, ADD cache_miss text, ADD cache_miss_cost bigint;

-- What pods tell each other about a conversation whose cache is kept warm. Times are in milliseconds since 1970.
CREATE TABLE conversation_activity (
    project_id uuid NOT NULL,
    conversation uuid NOT NULL,
    moved_ms bigint NOT NULL,
    visited_ms bigint NOT NULL,
    pinged_ms bigint NOT NULL,
    PRIMARY KEY (project_id, conversation)
);
ALTER TABLE conversation_activity ENABLE ROW LEVEL SECURITY;
CREATE POLICY tenant ON conversation_activity USING (project_id IN (SELECT id FROM projects));
GRANT SELECT ON conversation_activity TO pg_database_owner;
