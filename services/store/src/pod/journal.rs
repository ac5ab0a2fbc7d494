//! Reading and writing the journal.

use std::collections::BTreeMap;
use std::sync::Arc;

use proxium_engine::journal::{Entry, Key, RETRY_WINDOW, Recall};
use uuid::Uuid;

use super::Record;
use crate::{ProjectId, Result, Store};

impl Store {
    /// Also marks the entries as used, at most once a day, so that retention keeps them.
    pub async fn recall(&self, project: ProjectId, keys: &[Key]) -> Result<Recall> {
        let keys: Vec<Uuid> = keys.iter().map(|key| Uuid::from_u128(key.0)).collect();
        let rows = sqlx::query!(
            r#"WITH touched AS (
                   UPDATE journal SET used_at = now()
                   WHERE project_id = $1 AND key = ANY($2) AND used_at < now() - interval '1 day')
               SELECT j.key, j.entry, j.ambiguous,
                      (SELECT skipped FROM claims c WHERE c.project_id = $1 AND c.key = j.key
                                                      AND c.created_at > now() - make_interval(secs => $3)) AS skipped
               FROM journal j WHERE j.project_id = $1 AND j.key = ANY($2)"#,
            project.0,
            &keys,
            RETRY_WINDOW.as_secs_f64(),
        );
        let mut recall = Recall::default();
        for row in rows.fetch_all(&self.pool).await? {
            let key = Key(row.key.as_u128());
            let Ok(entry) = serde_json::from_slice::<Entry>(&row.entry) else { continue };
            recall.entries.insert(key, Arc::new(if row.ambiguous { entry.without_plans() } else { entry }));
            recall.followed_by_skip.extend(row.skipped.map(|skipped| (key, skipped)));
        }
        Ok(recall)
    }

    /// Writes the calls' entries. Doing so twice changes nothing.
    pub async fn remember(&self, records: &[&Record]) -> Result<()> {
        // One statement cannot write a key twice.
        let mut rows: BTreeMap<(Uuid, Uuid), (Vec<u8>, i64, bool)> = BTreeMap::new();
        for record in records {
            let Some((key, entry)) = &record.entry else { continue };
            let (key, digest) = ((record.project.0, Uuid::from_u128(key.0)), entry.plans_digest());
            let ambiguous =
                rows.get(&key).is_some_and(|(_, earlier, ambiguous)| *ambiguous || *earlier != digest);
            rows.insert(key, (serde_json::to_vec(entry).unwrap_or_default(), digest, ambiguous));
        }
        if rows.is_empty() {
            return Ok(());
        }
        let ((projects, keys), (entries, digests, ambiguous)): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>, Vec<_>)) =
            rows.into_iter().collect();
        sqlx::query!(
            "INSERT INTO journal AS j (project_id, key, entry, plans_digest, ambiguous)
         SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::bytea[], $4::bigint[], $5::boolean[])
         ON CONFLICT (project_id, key) DO UPDATE SET
             entry = excluded.entry, used_at = now(),
             ambiguous = j.ambiguous OR excluded.ambiguous OR j.plans_digest <> excluded.plans_digest",
            &projects,
            &keys,
            &entries,
            &digests,
            &ambiguous,
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
