//! Adds a batch's sums to the rollups and to each key's monthly spend.

use std::collections::BTreeMap;

use chrono::{DateTime, Datelike, NaiveDate, Utc};
use proxium_engine::ledger::{Counts, Scope, Series};
use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use super::Record;
use crate::Result;
use crate::window::{DAY, HOUR, MINUTE, bucket};

#[derive(Debug, Default)]
pub(super) struct Sums {
    minutes: BTreeMap<(Uuid, DateTime<Utc>, Series), Counts>,
    /// By project, key and month.
    spend: BTreeMap<(Uuid, Uuid, NaiveDate), i64>,
}

impl Sums {
    pub(super) fn add(&mut self, record: &Record, posted: BTreeMap<(Scope, String), Counts>) {
        let (project, request) = (record.project.0, &record.request);
        for ((scope, name), counts) in posted {
            let series = Series { app: request.source.clone(), scope, name };
            self.minutes
                .entry((project, bucket(request.started_at, MINUTE), series))
                .or_default()
                .merge(&counts);
        }
        if let Some((cost, month)) =
            request.cost.filter(|cost| cost.0 > 0).zip(request.started_at.date_naive().with_day(1))
        {
            let spend = self.spend.entry((project, record.key, month)).or_default();
            *spend = spend.saturating_add(cost.0);
        }
    }

    /// Returns the projects in which a key has just used up its budget.
    pub(super) async fn write(self, connection: &mut PgConnection) -> Result<Vec<Uuid>> {
        let mut rows: BTreeMap<(Uuid, i32, DateTime<Utc>, &Series), Counts> = BTreeMap::new();
        for ((project, minute, series), counts) in &self.minutes {
            for grain in [MINUTE, HOUR, DAY] {
                rows.entry((*project, grain, bucket(*minute, grain), series)).or_default().merge(counts);
            }
        }
        let rows = rows.into_iter().map(|((project, grain, start, series), counts)| {
            (
                project,
                grain,
                start,
                series.app.as_str(),
                <&str>::from(series.scope),
                series.name.as_str(),
                Json(counts),
            )
        });
        let (projects, grains, starts, apps, scopes, names, counts): (
            Vec<_>,
            Vec<_>,
            Vec<_>,
            Vec<_>,
            Vec<_>,
            Vec<_>,
            Vec<_>,
        ) = rows.collect();
        sqlx::query!(
            "INSERT INTO rollups AS r
             SELECT * FROM unnest($1::uuid[], $2::int[], $3::timestamptz[], $4::text[], $5::text[], $6::text[], $7::jsonb[])
             ON CONFLICT (project_id, grain_seconds, bucket, source, scope, name)
             DO UPDATE SET counts = add_counts(r.counts, excluded.counts)",
            &projects,
            &grains,
            &starts,
            &apps as _,
            &scopes as _,
            &names as _,
            &counts as _,
        )
        .execute(&mut *connection)
        .await?;

        if self.spend.is_empty() {
            return Ok(Vec::new());
        }
        let ((projects, keys, months), amounts): ((Vec<_>, Vec<_>, Vec<_>), Vec<_>) =
            self.spend.into_iter().collect();
        let exhausted = sqlx::query_scalar!(
            "WITH added AS (
                 INSERT INTO key_spend AS s SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::date[], $4::bigint[])
                 ON CONFLICT (key_id, month) DO UPDATE SET spend = s.spend + excluded.spend RETURNING key_id, spend)
             SELECT k.project_id FROM added JOIN gateway_keys k ON k.id = added.key_id WHERE added.spend >= k.monthly_budget",
            &projects,
            &keys,
            &months,
            &amounts,
        );
        Ok(exhausted.fetch_all(connection).await?)
    }
}
