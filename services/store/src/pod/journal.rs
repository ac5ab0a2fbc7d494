//! Reading and writing the journal. Its table holds entries, and the state rows that they name.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use proxium_engine::conversation::{
    Entry, Key, MAX_CHAIN_ROWS, MAX_RECALLED_BYTES, RETRY_WINDOW, Recall, StateRow,
};
use sqlx::PgConnection;
use uuid::Uuid;
use zstd::bulk::Compressor;

use super::Record;
use crate::{ProjectId, Result, Store, Upgrade};

/// The first byte of an encrypted row. Until an upgrade from release 0.1.0 is complete, rows are plain JSON.
pub(crate) const SEALED: u8 = 0;

/// A row's project and key.
type Place = (Uuid, Uuid);

#[derive(Default)]
struct NewRow {
    bytes: Vec<u8>,
    plans_digest: i64,
    ambiguous: bool,
    base: Option<Uuid>,
    /// The row is written only if this one is there.
    needs: Option<Uuid>,
}

fn uuid(key: Key) -> Uuid {
    Uuid::from_u128(key.0)
}

impl Store {
    /// Also marks the entries as used, at most once a day, so that retention keeps them.
    pub async fn recall(&self, project: ProjectId, keys: &[Key]) -> Result<Recall> {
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
        let mut recall = Recall::default();
        let mut opened_bytes = 0;
        for row in rows.fetch_all(&self.pool).await? {
            let key = Key(row.key.as_u128());
            let Some(json) =
                self.opened(project, row.entry).filter(|_| opened_bytes < MAX_RECALLED_BYTES)
            else {
                continue;
            };
            opened_bytes += json.len();
            let Ok(entry) = serde_json::from_slice::<Entry>(&json) else { continue };
            recall
                .entries
                .insert(key, Arc::new(if row.ambiguous { entry.without_plans() } else { entry }));
            recall.followed_by_skip.extend(row.skipped.map(|skipped| (key, skipped)));
        }
        Ok(recall)
    }

    /// A state row, and each base behind it. They are marked as used too.
    pub async fn recall_state(&self, project: ProjectId, key: Key) -> Result<Vec<Vec<u8>>> {
        let chain = sqlx::query_scalar!(
            r#"WITH RECURSIVE chain AS (
                   SELECT key, base, entry, 1 AS length FROM journal WHERE project_id = $1 AND key = $2
                   UNION ALL
                   SELECT j.key, j.base, j.entry, chain.length + 1
                   FROM chain JOIN journal j ON j.project_id = $1 AND j.key = chain.base WHERE chain.length < $3),
               touched AS (
                   UPDATE journal SET used_at = now()
                   WHERE project_id = $1 AND key IN (SELECT key FROM chain) AND used_at < now() - interval '1 day')
               SELECT entry AS "entry!" FROM chain ORDER BY length"#,
            project.0,
            uuid(key),
            MAX_CHAIN_ROWS as i32,
        );
        Ok(chain
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .map_while(|row| self.opened(project, row))
            .collect())
    }

    /// Writes the calls' entries, in a format that every running pod can read. Doing so twice changes nothing.
    pub(super) async fn remember(
        &self,
        connection: &mut PgConnection,
        records: &[&Record],
        upgrade: Upgrade,
    ) -> Result<()> {
        if !upgrade.is_past_first_release() {
            return write_rows(connection, rows(records, |entry| (entry.encode_whole(), None)))
                .await
                .map(drop);
        }
        let written =
            write_rows(connection, self.sealed(rows(records, Entry::encode_apart))).await?;
        // A base is missing if it was dropped in an outage, or was made before the upgrade was complete.
        let mut unwritten = records.to_vec();
        unwritten.retain(|record| {
            record
                .entry
                .as_ref()
                .is_some_and(|(key, _)| !written.contains(&(record.project.0, uuid(*key))))
        });
        let whole = rows(&unwritten, |entry| (entry.encode_apart().0, entry.whole_state_row()));
        write_rows(connection, self.sealed(whole)).await.map(drop)
    }

    /// Entries hold plans, which quote the conversation. Encrypted bytes do not compress, so that comes first.
    fn sealed(&self, mut rows: BTreeMap<Place, NewRow>) -> BTreeMap<Place, NewRow> {
        for ((project, _), row) in &mut rows {
            let compressed = compress(&row.bytes);
            row.bytes = [&[SEALED][..], &self.secret.seal(*project, &compressed)].concat();
        }
        rows
    }

    /// `None` for a row that was sealed under a retired secret.
    fn opened(&self, project: ProjectId, row: Vec<u8>) -> Option<Vec<u8>> {
        match row.split_first() {
            Some((&SEALED, sealed)) => zstd::decode_all(&*self.secret.open(project, sealed)?).ok(),
            _ => Some(row),
        }
    }
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    thread_local! {
        /// Setting one up takes as long as compressing a row.
        static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(Compressor::new(1).unwrap_or_default());
    }
    COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(bytes)).unwrap_or_default()
}

/// Returns those that were written.
async fn write_rows(
    connection: &mut PgConnection,
    rows: BTreeMap<Place, NewRow>,
) -> Result<HashSet<Place>> {
    if rows.is_empty() {
        return Ok(HashSet::new());
    }
    let (projects, keys): (Vec<_>, Vec<_>) = rows.keys().copied().collect();
    let columns = rows
        .into_values()
        .map(|row| (row.bytes, row.plans_digest, row.ambiguous, row.base, row.needs));
    let (entries, digests, ambiguous, bases, needs): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        columns.collect();
    // With EXISTS, Postgres may read all keys into a hash table.
    let written = sqlx::query!(
        "INSERT INTO journal AS j (project_id, key, entry, plans_digest, ambiguous, base)
         SELECT new.project_id, new.key, new.entry, new.plans_digest, new.ambiguous, new.base
         FROM unnest($1::uuid[], $2::uuid[], $3::bytea[], $4::bigint[], $5::boolean[], $6::uuid[], $7::uuid[])
              AS new (project_id, key, entry, plans_digest, ambiguous, base, needs)
         WHERE new.needs IS NULL OR (SELECT true FROM journal WHERE (project_id, key) = (new.project_id, new.needs))
         ON CONFLICT (project_id, key) DO UPDATE SET
             entry = excluded.entry, base = excluded.base, used_at = now(),
             ambiguous = j.ambiguous OR excluded.ambiguous OR j.plans_digest <> excluded.plans_digest
         RETURNING project_id, key",
        &projects,
        &keys,
        &entries,
        &digests,
        &ambiguous,
        &bases as _,
        &needs as _,
    );
    Ok(written
        .fetch_all(connection)
        .await?
        .into_iter()
        .map(|row| (row.project_id, row.key))
        .collect())
}

/// One statement cannot write a key twice, so a later entry takes the place of an earlier one.
fn rows(
    records: &[&Record],
    encode: impl Fn(&Entry) -> (Vec<u8>, Option<StateRow>),
) -> BTreeMap<Place, NewRow> {
    let mut rows: BTreeMap<Place, NewRow> = BTreeMap::new();
    for record in records {
        let Some((key, entry)) = &record.entry else { continue };
        let (bytes, state) = encode(entry);
        let needs = state.as_ref().and_then(|state| state.base).map(uuid);
        if let Some(state) = state {
            let row = NewRow { bytes: state.bytes, base: needs, needs, ..NewRow::default() };
            rows.insert((record.project.0, uuid(state.key)), row);
        }
        let place = (record.project.0, uuid(*key));
        let plans_digest = entry.plans_digest();
        let ambiguous = rows
            .get(&place)
            .is_some_and(|earlier| earlier.ambiguous || earlier.plans_digest != plans_digest);
        rows.insert(place, NewRow { bytes, plans_digest, ambiguous, base: None, needs });
    }
    rows
}
