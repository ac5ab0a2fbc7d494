-- The flags of the router that took the last call.
ALTER TABLE apps ADD settings TEXT;
ALTER TABLE apps ADD last_call_ms INTEGER NOT NULL DEFAULT 0;

-- Calls from before this table have no day and no model.
CREATE TABLE days (day TEXT, app TEXT, model TEXT, counts TEXT NOT NULL, PRIMARY KEY (day, app, model));
INSERT INTO days SELECT '', app, '', counts FROM sums WHERE scope = 'app';

CREATE TABLE conversations (id BLOB PRIMARY KEY, session TEXT, called_ms INTEGER NOT NULL, sums TEXT NOT NULL);
CREATE INDEX conversations_by_session ON conversations (session);

-- Only the latest are kept.
CREATE TABLE calls (number INTEGER PRIMARY KEY, call TEXT NOT NULL);
