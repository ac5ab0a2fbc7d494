//! Checks that a process has the deployment's secret, and encrypts everything again in a rotation.

use sqlx::AssertSqlSafe;
use uuid::Uuid;

use crate::pod::SEALED;
use crate::{Error, Result, Store};

const BATCH: i64 = 1000;

/// A column of encrypted values.
struct Sealed {
    table: &'static str,
    column: &'static str,
    /// The project or organisation that they are encrypted for.
    owner: &'static str,
    /// With the owner, it names a row. And its SQL type.
    key: (&'static str, &'static str),
    /// What comes before the encrypted bytes.
    prefix: &'static [u8],
}

const CREDENTIALS: [Sealed; 3] = [
    Sealed {
        table: "providers",
        column: "sealed_key",
        owner: "owner",
        key: ("name", "text"),
        prefix: &[],
    },
    Sealed {
        table: "single_sign_on",
        column: "sealed_secret",
        owner: "org_id",
        key: ("org_id", "uuid"),
        prefix: &[],
    },
    Sealed {
        table: "webhooks",
        column: "sealed",
        owner: "org_id",
        key: ("org_id", "uuid"),
        prefix: &[],
    },
];
/// What nobody needs to set again if it is lost.
const RECORDS: [Sealed; 3] = [
    Sealed {
        table: "members",
        column: "sso_refresh",
        owner: "org_id",
        key: ("id", "uuid"),
        prefix: &[],
    },
    Sealed {
        table: "journal",
        column: "entry",
        owner: "project_id",
        key: ("key", "uuid"),
        prefix: &[SEALED],
    },
    Sealed {
        table: "requests",
        column: "sealed_details",
        owner: "project_id",
        key: ("id", "uuid"),
        prefix: &[],
    },
];

impl Store {
    /// Fails unless this process can read what the others write. The first process sets the secret.
    pub(crate) async fn check_secret(&self) -> Result<()> {
        if self.secret_check().await?.is_none() {
            if !self.opens_stored_values().await? {
                return Err(Error::WrongSecret);
            }
            sqlx::query!(
                "INSERT INTO secret_check (id, sealed) VALUES ($1, $2) ON CONFLICT DO NOTHING",
                Uuid::nil(),
                self.secret.seal(Uuid::nil(), &[]),
            )
            .execute(&self.pool)
            .await?;
        }
        let sealed = self.secret_check().await?.unwrap_or_default();
        self.secret.open(Uuid::nil(), &sealed).map(drop).ok_or(Error::WrongSecret)
    }

    async fn secret_check(&self) -> Result<Option<Vec<u8>>> {
        Ok(sqlx::query_scalar!("SELECT sealed FROM secret_check")
            .fetch_optional(&self.pool)
            .await?)
    }

    /// From now on, only a process that accepts the present secret starts.
    pub(crate) async fn replace_secret_check(&self) -> Result<()> {
        sqlx::query!(
            "INSERT INTO secret_check (id, sealed) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET sealed = $2",
            Uuid::nil(),
            self.secret.seal(Uuid::nil(), &[]),
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// For a database with no check yet: whether it has no encrypted value, or one that the secret opens.
    async fn opens_stored_values(&self) -> Result<bool> {
        let mut has_values = false;
        for Sealed { table, column, owner, prefix, .. } in CREDENTIALS.iter().chain(&RECORDS) {
            let sample = format!(
                "SELECT {owner}, {column} FROM {table} WHERE position($1 IN {column}) = 1 LIMIT {BATCH}"
            );
            let rows: Vec<(Uuid, Vec<u8>)> =
                sqlx::query_as(AssertSqlSafe(sample)).bind(prefix).fetch_all(&self.pool).await?;
            has_values |= !rows.is_empty();
            for (owner, value) in rows {
                if self.secret.open(owner, &value[prefix.len()..]).is_some() {
                    return Ok(true);
                }
            }
        }
        Ok(!has_values)
    }

    /// Encrypts everything again under the present secret, apart from recorded steps, which last only days. Returns
    /// how many credentials it could, and how many it could not open.
    pub async fn reseal(&self) -> Result<(usize, usize)> {
        let mut resealed = 0;
        let mut unreadable = 0;
        for sealed in &CREDENTIALS {
            let (done, failed) = self.reseal_column(sealed).await?;
            resealed += done;
            unreadable += failed;
        }
        for sealed in &RECORDS {
            self.reseal_column(sealed).await?;
        }
        self.replace_secret_check().await?;
        Ok((resealed, unreadable))
    }

    /// A value that has changed since it was read is left alone: it was sealed under the present secret.
    async fn reseal_column(
        &self,
        Sealed { table, column, owner, key: (key, kind), prefix }: &Sealed,
    ) -> Result<(usize, usize)> {
        let read = format!(
            "SELECT {owner}, {key}::text, {column} FROM {table}
             WHERE {column} IS NOT NULL AND ({owner}, {key}) > ($1, $2::{kind}) ORDER BY {table}.{owner}, {table}.{key} LIMIT {BATCH}"
        );
        let write = format!(
            "UPDATE {table} t SET {column} = given.new FROM unnest($1::uuid[], $2::text[], $3::bytea[], $4::bytea[]) AS given (owner, key, old, new)
             WHERE (t.{owner}, t.{key}, t.{column}) = (given.owner, given.key::{kind}, given.old)"
        );
        let mut after = (Uuid::nil(), Uuid::nil().to_string());
        let mut done = 0;
        let mut failed = 0;
        loop {
            let reading = sqlx::query_as(AssertSqlSafe(read.as_str())).bind(after.0).bind(&after.1);
            let mut rows: Vec<(Uuid, String, Vec<u8>)> = reading.fetch_all(&self.pool).await?;
            let Some((owner, key, _)) = rows.last() else { return Ok((done, failed)) };
            after = (*owner, key.clone());
            rows.retain(|(.., old)| old.starts_with(prefix));
            let found = rows.len();
            let opened = rows.into_iter().filter_map(|(owner, key, old)| {
                let plain = self.secret.open(owner, &old[prefix.len()..])?;
                Some((owner, key, old, [prefix, &self.secret.seal(owner, &plain)[..]].concat()))
            });
            let (owners, keys, old, new): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = opened.collect();
            done += owners.len();
            failed += found - owners.len();
            sqlx::query(AssertSqlSafe(write.as_str()))
                .bind(owners)
                .bind(keys)
                .bind(old)
                .bind(new)
                .execute(&self.pool)
                .await?;
        }
    }
}
