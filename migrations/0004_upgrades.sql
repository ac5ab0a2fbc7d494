-- Processes of the release before keep running on this schema until the upgrade is complete.

-- One row: the newest migration that every running process knows. What older processes cannot read is
-- written only from then on. `proxium migrate --complete` raises it.
CREATE TABLE upgrade (complete_through bigint NOT NULL);
CREATE UNIQUE INDEX ON upgrade ((true));
INSERT INTO upgrade VALUES (3);

-- For a row that holds a conversation's state as a delta: the row that it is a delta from.
ALTER TABLE journal ADD base uuid;

-- Whoever made a link may have kept a copy, so it ends with their membership.
ALTER TABLE links ADD created_by uuid REFERENCES members ON DELETE CASCADE;
