CREATE TABLE journal (key BLOB PRIMARY KEY, entry BLOB NOT NULL, plans_digest INTEGER NOT NULL, ambiguous INTEGER NOT NULL, used_at INTEGER NOT NULL);
CREATE INDEX journal_by_use ON journal (used_at);

-- A sample, a skip or a verdict counts only for the attempt that inserts its row here.
CREATE TABLE claims (key BLOB PRIMARY KEY, skipped INTEGER NOT NULL, created_at INTEGER NOT NULL);
CREATE INDEX claims_by_age ON claims (created_at);

-- Routers with other --wide and --keep-plans flags can run at the same time, so each style has its own gates.
CREATE TABLE apps (name TEXT, style TEXT, gates TEXT NOT NULL, first_call_ms INTEGER NOT NULL, PRIMARY KEY (name, style));
CREATE TABLE sums (app TEXT, scope TEXT, name TEXT, counts TEXT NOT NULL, PRIMARY KEY (app, scope, name));

CREATE TABLE marks (conversation BLOB PRIMARY KEY, marks TEXT NOT NULL, called_ms INTEGER NOT NULL);
CREATE INDEX marks_by_call ON marks (called_ms);
