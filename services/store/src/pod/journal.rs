//! The journal's rows. They hold plans, which quote the conversation, so they are encrypted.

use std::collections::{BTreeMap, HashSet};

use proxium_backend::journal::{NewRow, RowId, StoredRow};
use proxium_engine::conversation::{Key, MAX_CHAIN_ROWS, MAX_RECALLED_BYTES, RETRY_WINDOW};
use serde::Serialize;
use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Bytea, uuid};
use crate::{ProjectId, Result, Store};

/// The first byte of an encrypted row.
pub(crate) const SEALED: u8 = 0;

#[derive(Serialize)]
struct Row {
    project_id: ProjectId,
    key: Uuid,
    entry: Bytea,
    plans_digest: i64,
    ambiguous: bool,
    base: Option<Uuid>,
    needs: Option<Uuid>,
}

impl Store {
    /// Also marks the rows as used, at most once a day, so that retention keeps them.
    pub(super) async fn read_rows(
        &self,
        project: ProjectId,
        keys: &[Key],
    ) -> Result<Vec<StoredRow>> {
        let keys: Vec<Uuid> = keys.iter().copied().map(uuid).collect();
        let rows = sqlx::query!(
            r#"WITH touched AS (
                   UPDATE journal SET used_at = now()
                   WHERE project_id = $1 AND key = ANY($2) AND used_at < now() - interval '1 day'),
               found AS (
                   SELECT j.key, j.entry, j.ambiguous,
                          sum(octet_length(j.entry)) OVER (ORDER BY wanted.place) - octet_length(j.entry) AS bytes_before
                   FROM unnest($2::uuid[]) WITH ORDINALITY AS wanted (key, place)
                   JOIN journal j ON j.project_id = $1 AND j.key = wanted.key)
               SELECT key, entry, ambiguous,
                      (SELECT skipped FROM claims c WHERE c.project_id = $1 AND c.key = found.key
                                                      AND c.created_at > now() - make_interval(secs => $3)) AS skipped
               FROM found WHERE bytes_before < $4"#,
            project.0,
            &keys,
            RETRY_WINDOW.as_secs_f64(),
            MAX_RECALLED_BYTES as i64,
        );
        let mut opened = Vec::new();
        let mut opened_bytes = 0;
        for row in rows.fetch_all(&self.pool).await? {
            if opened_bytes >= MAX_RECALLED_BYTES {
                break;
            }
            let bytes = self.open_row(project, &row.entry);
            opened_bytes += bytes.as_ref().map_or(0, Vec::len);
            opened.push(StoredRow {
                key: Key(row.key.as_u128()),
                bytes,
                is_ambiguous: row.ambiguous,
                followed_by_skip: row.skipped,
            });
        }
        Ok(opened)
    }

    pub(super) async fn read_chain(&self, project: ProjectId, key: Key) -> Result<Vec<StoredRow>> {
        let chain = sqlx::query!(
            r#"WITH RECURSIVE chain AS (
                   SELECT key, base, entry, 1 AS length FROM journal WHERE project_id = $1 AND key = $2
                   UNION ALL
                   SELECT j.key, j.base, j.entry, chain.length + 1
                   FROM chain JOIN journal j ON j.project_id = $1 AND j.key = chain.base WHERE chain.length < $3),
               touched AS (
                   UPDATE journal SET used_at = now()
                   WHERE project_id = $1 AND key IN (SELECT key FROM chain) AND used_at < now() - interval '1 day')
               SELECT key AS "key!", entry AS "entry!" FROM chain ORDER BY length"#,
            project.0,
            uuid(key),
            MAX_CHAIN_ROWS as i32,
        );
        let rows = chain.fetch_all(&self.pool).await?.into_iter().map(|row| StoredRow {
            key: Key(row.key.as_u128()),
            bytes: self.open_row(project, &row.entry),
            is_ambiguous: false,
            followed_by_skip: None,
        });
        Ok(rows.collect())
    }

    pub(super) async fn write_rows(
        &self,
        connection: &mut PgConnection,
        rows: BTreeMap<RowId, NewRow>,
    ) -> Result<HashSet<RowId>> {
        let rows = rows.into_iter().map(|((project, key), row)| Row {
            project_id: project,
            key: uuid(key),
            entry: Bytea(self.seal_row(project, &row.bytes)),
            plans_digest: row.plans_digest,
            ambiguous: row.is_ambiguous,
            base: row.base.map(uuid),
            needs: row.needs.map(uuid),
        });
        // With EXISTS, Postgres may read all keys into a hash table.
        let written = sqlx::query!(
            "INSERT INTO journal AS j (project_id, key, entry, plans_digest, ambiguous, base)
             SELECT new.project_id, new.key, new.entry, new.plans_digest, new.ambiguous, new.base
             FROM jsonb_to_recordset($1) AS new (
                 project_id uuid, key uuid, entry bytea, plans_digest bigint, ambiguous boolean, base uuid, needs uuid)
             WHERE new.needs IS NULL OR (SELECT true FROM journal WHERE (project_id, key) = (new.project_id, new.needs))
             ON CONFLICT (project_id, key) DO UPDATE SET
                 entry = excluded.entry, base = excluded.base, used_at = now(),
                 ambiguous = j.ambiguous OR excluded.ambiguous OR j.plans_digest <> excluded.plans_digest
             RETURNING project_id, key",
            Json(rows.collect::<Vec<_>>()) as _,
        );
        let written = written.fetch_all(connection).await?.into_iter();
        Ok(written.map(|row| (ProjectId(row.project_id), Key(row.key.as_u128()))).collect())
    }

    /// Encrypts the rows that were stored as plain JSON.
    pub(crate) async fn encrypt_plain_journal(&self) -> Result<()> {
        loop {
            let mut tx = self.pool.begin().await?;
            let plain = sqlx::query!(
                r"SELECT project_id, key, entry FROM journal WHERE substr(entry, 1, 1) <> '\x00'
                  ORDER BY project_id, key LIMIT 1000 FOR UPDATE"
            );
            let plain = plain.fetch_all(&mut *tx).await?;
            if plain.is_empty() {
                return Ok(tx.commit().await?);
            }
            let sealed = plain.iter().map(|row| {
                (row.project_id, row.key, self.seal_row(ProjectId(row.project_id), &row.entry))
            });
            let (projects, keys, entries): (Vec<_>, Vec<_>, Vec<_>) = sealed.collect();
            sqlx::query!(
                "UPDATE journal j SET entry = sealed.entry
                 FROM unnest($1::uuid[], $2::uuid[], $3::bytea[]) AS sealed (project_id, key, entry)
                 WHERE (j.project_id, j.key) = (sealed.project_id, sealed.key)",
                &projects,
                &keys,
                &entries,
            )
            .execute(&mut *tx)
            .await?;
            tx.commit().await?;
        }
    }

    /// Encrypted bytes do not compress, so that comes first.
    fn seal_row(&self, project: ProjectId, plain: &[u8]) -> Vec<u8> {
        let compressed = zstd::bulk::compress(plain, 1).expect("any bytes can be compressed");
        [&[SEALED][..], &self.secret.seal(project, &compressed)].concat()
    }

    /// `None` for a row that is damaged, or was sealed under a retired secret.
    fn open_row(&self, project: ProjectId, row: &[u8]) -> Option<Vec<u8>> {
        let compressed = self.secret.open(project, row.strip_prefix(&[SEALED])?)?;
        zstd::decode_all(&*compressed).ok()
    }
}
