-- What an admin token makes ends with that token. A session's tokens outlast it, and have NULL here.
ALTER TABLE tokens ADD made_by_token uuid REFERENCES tokens ON DELETE CASCADE;
ALTER TABLE links ADD made_by_token uuid REFERENCES tokens ON DELETE CASCADE;
CREATE INDEX ON tokens (made_by_token) WHERE made_by_token IS NOT NULL;
CREATE INDEX ON links (made_by_token) WHERE made_by_token IS NOT NULL;

-- One row, encrypted under the deployment's secret. A process that cannot open it does not start.
CREATE TABLE secret_check (
    id uuid PRIMARY KEY CHECK (id = '00000000-0000-0000-0000-000000000000'),
    sealed bytea NOT NULL
);

-- A tenant's role can use `public` by default, and no other schema.
DO $$
BEGIN
    EXECUTE format('GRANT USAGE ON SCHEMA %I TO pg_database_owner', current_schema());
END
$$;
