//! The books' rows, for one batch of calls in one transaction.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use proxium_backend::books::{self, AppId, BookRows, Booked, Claim, Posted};
use proxium_backend::{Change, OVERFLOW_APP, Record};
use proxium_engine::conversation::Key;
use proxium_engine::savers::AppState;
use sqlx::types::Json;
use sqlx::{Postgres, Transaction};
use uuid::Uuid;

use super::steps::{Recorder, note_regrets};
use super::{alerts, announce, marks, requests, sums, uuid};
use crate::{Error, ProjectId, Result, Secret, Store};

impl Store {
    /// Tells every pod of the projects that it must now load again.
    pub(super) async fn commit(&self, records: &[&Record], recorder: &Recorder) -> Result<Booked> {
        let refused = self.admit_apps(records).await?;
        let mut admitted: Vec<Cow<'_, Record>> =
            records.iter().copied().map(Cow::Borrowed).collect();
        for record in &mut admitted {
            if refused.contains(&(record.project.0, record.request.source.clone())) {
                OVERFLOW_APP.clone_into(&mut record.to_mut().request.source);
            }
        }
        let records: Vec<&Record> = admitted.iter().map(Cow::as_ref).collect();

        let mut batch = Batch { tx: self.pool.begin().await?, secret: &self.secret, recorder };
        let booked = books::book(&mut batch, &records).await?;
        announce(
            &mut batch.tx,
            booked.changed.iter().copied().map(Change::Project).collect::<Vec<_>>(),
        )
        .await?;
        batch.tx.commit().await?;
        Ok(booked)
    }
}

struct Batch<'a> {
    tx: Transaction<'static, Postgres>,
    secret: &'a Secret,
    recorder: &'a Recorder,
}

impl BookRows for Batch<'_> {
    type Error = Error;

    /// Every pod locks in the same order, and writes an app's other rows only under this lock.
    async fn lock_apps(&mut self, apps: BTreeSet<AppId>) -> Result<BTreeMap<AppId, AppState>> {
        let (projects, names): (Vec<Uuid>, Vec<String>) =
            apps.into_iter().map(|(project, name)| (project.0, name)).collect();
        let rows = sqlx::query!(
            r#"INSERT INTO apps AS a (project_id, name) SELECT * FROM unnest($1::uuid[], $2::text[])
               ON CONFLICT (project_id, name) DO UPDATE SET gates = a.gates
               RETURNING project_id, name, gates AS "gates: Json<AppState>""#,
            &projects,
            &names,
        );
        let rows = rows.fetch_all(&mut *self.tx).await?.into_iter();
        Ok(rows.map(|row| ((ProjectId(row.project_id), row.name), row.gates.0)).collect())
    }

    async fn insert_requests(&mut self, records: &[&Record]) -> Result<HashSet<Uuid>> {
        requests::insert(&mut self.tx, records, self.secret).await
    }

    async fn claim(&mut self, claims: Vec<Claim>) -> Result<HashSet<(ProjectId, Key)>> {
        if claims.is_empty() {
            return Ok(HashSet::new());
        }
        let columns =
            claims.into_iter().map(|claim| (claim.project.0, uuid(claim.key), claim.is_skip));
        let (projects, keys, skipped): (Vec<_>, Vec<_>, Vec<_>) = columns.collect();
        let won = sqlx::query!(
            "INSERT INTO claims (project_id, key, skipped) SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::boolean[])
             ON CONFLICT DO NOTHING RETURNING project_id, key",
            &projects,
            &keys,
            &skipped,
        );
        let won = won.fetch_all(&mut *self.tx).await?.into_iter();
        Ok(won.map(|row| (ProjectId(row.project_id), Key(row.key.as_u128()))).collect())
    }

    async fn save(&mut self, apps: &BTreeMap<AppId, AppState>, calls: &[Posted<'_>]) -> Result<()> {
        let records: Vec<&Record> = calls.iter().map(|call| call.record).collect();
        self.save_states(apps).await?;
        marks::write(&mut self.tx, &records).await?;
        self.recorder.write(&mut self.tx, self.secret, &records).await?;
        note_regrets(&mut self.tx, &records).await?;
        alerts::write(&mut self.tx, apps, calls).await?;
        sums::write(&mut self.tx, calls).await
    }
}

impl Batch<'_> {
    async fn save_states(&mut self, apps: &BTreeMap<AppId, AppState>) -> Result<()> {
        if apps.is_empty() {
            return Ok(());
        }
        let columns =
            apps.iter().map(|((project, name), state)| (project.0, name.clone(), Json(state)));
        let (projects, names, states): (Vec<_>, Vec<_>, Vec<_>) = columns.collect();
        sqlx::query!(
            "UPDATE apps SET gates = new.gates FROM unnest($1::uuid[], $2::text[], $3::jsonb[]) AS new (project_id, name, gates)
             WHERE (apps.project_id, apps.name) = (new.project_id, new.name)",
            &projects,
            &names,
            &states as _,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}
