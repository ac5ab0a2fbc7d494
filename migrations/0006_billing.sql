-- Release 0.1.0 writes NULL into the columns of this table that it does not know.
ALTER TABLE requests ADD estimated boolean, ADD cache_write_tokens bigint;

-- What the calls that had no price count against the key's budget.
ALTER TABLE key_spend ADD assumed bigint NOT NULL DEFAULT 0;

-- A project that is made later gets this price too.
ALTER TABLE prices ADD everywhere boolean NOT NULL DEFAULT false;
