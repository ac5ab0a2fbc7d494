-- An attempt that failed and was followed by another has a row of its own.
ALTER TABLE requests ADD fell_back boolean NOT NULL DEFAULT false, ADD passed_over_until timestamptz;

-- The order of choice. The first is 1.
ALTER TABLE providers ADD position integer NOT NULL DEFAULT 0;
UPDATE providers p SET position = ordered.position
FROM (SELECT project_id, name, row_number() OVER (PARTITION BY project_id ORDER BY set_at DESC) AS position
      FROM providers) ordered
WHERE (p.project_id, p.name) = (ordered.project_id, ordered.name);

-- Finds the rows that were stored unencrypted. The first process that has the secret encrypts them.
CREATE INDEX journal_unencrypted ON journal (project_id, key) WHERE substr(entry, 1, 1) <> '\x00';

DROP TRIGGER older_pods_insert ON rollups;
DROP TRIGGER older_pods_update ON rollups;
DROP FUNCTION follow_older_pods, book_spend_by_app;

-- Release 0.2.0 reads this table in every transaction, and may be running while this is applied.
UPDATE upgrade SET complete_through = 10;
