//! Books a batch of calls in one transaction. Doing so twice changes nothing.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use proxium_backend::{OVERFLOW_APP, Record};
use proxium_engine::conversation::Key;
use proxium_engine::savers::AppState;
use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use super::alerts::Alerts;
use super::steps::{Recorder, note_regrets};
use super::sums::Sums;
use super::{announce, marks, requests};
use crate::{ProjectId, Result, Store};

type Apps = BTreeMap<(Uuid, String), AppState>;

impl Store {
    /// Returns the projects that pods must now load again, and tells the other pods of them.
    pub(super) async fn commit(
        &self,
        records: &[&Record],
        recorder: &Recorder,
    ) -> Result<Vec<ProjectId>> {
        let refused = self.admit_apps(records).await?;
        let mut records: Vec<Cow<'_, Record>> =
            records.iter().copied().map(Cow::Borrowed).collect();
        for record in &mut records {
            if refused.contains(&(record.project.0, record.request.source.clone())) {
                OVERFLOW_APP.clone_into(&mut record.to_mut().request.source);
            }
        }
        self.book(&records.iter().map(Cow::as_ref).collect::<Vec<_>>(), recorder).await
    }

    async fn book(&self, records: &[&Record], recorder: &Recorder) -> Result<Vec<ProjectId>> {
        let mut tx = self.pool.begin().await?;
        let before = lock_apps(&mut tx, records).await?;
        let new = requests::insert(&mut tx, records, &self.secret).await?;
        let records: Vec<&Record> =
            records.iter().copied().filter(|record| new.contains(&record.request.id)).collect();
        let mut claimed = claim(&mut tx, &records).await?;

        let mut after = before.clone();
        let mut sums = Sums::default();
        let mut alerts = Alerts::default();
        for record in &records {
            let state = after.entry((record.project.0, record.request.source.clone())).or_default();
            let is_first = |key: Key| claimed.remove(&(record.project.0, Uuid::from_u128(key.0)));
            let posted = state.post(&record.asked_for, &record.facts, is_first);
            alerts.add(record, &posted, state);
            sums.add(record, posted);
        }
        let differing = after.iter().filter(|(app, state)| {
            before.get(app).is_none_or(|before| !before.decides_like(state))
        });
        let mut changed: BTreeSet<Uuid> = differing.map(|((project, _), _)| *project).collect();
        after.retain(|app, state| before.get(app) != Some(state));

        save_gates(&mut tx, after).await?;
        marks::write(&mut tx, &records).await?;
        recorder.write(&mut tx, &self.secret, &records).await?;
        note_regrets(&mut tx, &records).await?;
        alerts.write(&mut tx).await?;
        changed.extend(sums.write(&mut tx).await?);
        let changed: Vec<Uuid> = changed.into_iter().collect();
        if !changed.is_empty() {
            announce(&mut tx, &changed).await?;
        }
        tx.commit().await?;
        Ok(changed.into_iter().map(ProjectId).collect())
    }
}

/// Every pod locks in the same order, and writes an app's other rows only under this lock.
async fn lock_apps(connection: &mut PgConnection, records: &[&Record]) -> Result<Apps> {
    let apps: BTreeSet<(Uuid, &str)> =
        records.iter().map(|record| (record.project.0, record.request.source.as_str())).collect();
    let (projects, names): (Vec<Uuid>, Vec<&str>) = apps.into_iter().collect();
    let rows = sqlx::query!(
        r#"INSERT INTO apps AS a (project_id, name) SELECT * FROM unnest($1::uuid[], $2::text[])
           ON CONFLICT (project_id, name) DO UPDATE SET gates = a.gates
           RETURNING project_id, name, gates AS "gates: Json<AppState>""#,
        &projects,
        &names as _,
    )
    .fetch_all(connection)
    .await?;
    Ok(rows.into_iter().map(|row| ((row.project_id, row.name), row.gates.0)).collect())
}

/// Returns the claims that no earlier attempt has made.
async fn claim(
    connection: &mut PgConnection,
    records: &[&Record],
) -> Result<HashSet<(Uuid, Uuid)>> {
    let claims = records.iter().flat_map(|record| {
        record
            .facts
            .claims()
            .map(|(key, skipped)| (record.project.0, Uuid::from_u128(key.0), skipped))
    });
    let (projects, keys, skipped): (Vec<_>, Vec<_>, Vec<_>) = claims.collect();
    if keys.is_empty() {
        return Ok(HashSet::new());
    }
    let rows = sqlx::query!(
        "INSERT INTO claims (project_id, key, skipped) SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::boolean[])
         ON CONFLICT DO NOTHING RETURNING project_id, key",
        &projects,
        &keys,
        &skipped,
    );
    Ok(rows.fetch_all(connection).await?.into_iter().map(|row| (row.project_id, row.key)).collect())
}

async fn save_gates(connection: &mut PgConnection, apps: Apps) -> Result<()> {
    let ((projects, names), gates): ((Vec<_>, Vec<_>), Vec<_>) =
        apps.into_iter().map(|(app, state)| (app, Json(state))).collect();
    if !gates.is_empty() {
        sqlx::query!(
            "UPDATE apps SET gates = new.gates FROM unnest($1::uuid[], $2::text[], $3::jsonb[]) AS new (project_id, name, gates)
             WHERE (apps.project_id, apps.name) = (new.project_id, new.name)",
            &projects,
            &names,
            &gates as _,
        )
        .execute(connection)
        .await?;
    }
    Ok(())
}
