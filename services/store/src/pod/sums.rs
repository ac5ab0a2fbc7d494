//! Adds a batch's sums to the rollups and to each key's monthly spend.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use proxium_engine::ledger::{Counts, Scope, Series};
use proxium_engine::units::Money;
use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use super::Record;
use super::spend::{self, BookedCall};
use super::units::Units;
use crate::Result;
use crate::window::{GRAINS, MINUTE, bucket};

#[derive(Default)]
pub(super) struct Sums<'a> {
    units: Units,
    calls: Vec<BookedCall<'a>>,
    minutes: BTreeMap<(Uuid, DateTime<Utc>, Series), Counts>,
    /// By project and key. The month is the database's, since a pod's clock may be wrong.
    spend: BTreeMap<(Uuid, Uuid), KeySpend>,
}

#[derive(Debug, Default)]
struct KeySpend {
    priced: Money,
    assumed: Money,
}

impl<'a> Sums<'a> {
    pub(super) fn add(&mut self, record: &'a Record, posted: BTreeMap<(Scope, String), Counts>) {
        let project = record.project.0;
        let request = &record.request;
        for ((scope, name), counts) in posted {
            if scope == Scope::App {
                self.units.add(record, &counts);
                self.calls.push(BookedCall::new(record, &counts));
            }
            let series = Series { app: request.source.clone(), scope, name };
            self.minutes
                .entry((project, bucket(request.started_at, MINUTE), series))
                .or_default()
                .merge(&counts);
        }
        let priced = request.cost.unwrap_or_default();
        if priced + request.assumed_cost() > Money(0) {
            let spend = self.spend.entry((project, record.key)).or_default();
            spend.priced = spend.priced + priced;
            spend.assumed = spend.assumed + request.assumed_cost();
        }
    }

    /// Returns the projects in which a key has just used up its budget.
    pub(super) async fn write(self, connection: &mut PgConnection) -> Result<Vec<Uuid>> {
        let mut rows: BTreeMap<(Uuid, i32, DateTime<Utc>, &Series), Counts> = BTreeMap::new();
        for ((project, minute, series), counts) in &self.minutes {
            for grain in GRAINS {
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

        self.units.write(connection).await?;
        spend::write(connection, &self.calls).await?;
        if self.spend.is_empty() {
            return Ok(Vec::new());
        }
        let (projects, keys): (Vec<_>, Vec<_>) = self.spend.keys().copied().collect();
        let (priced, assumed): (Vec<_>, Vec<_>) =
            self.spend.values().map(|spend| (spend.priced.0, spend.assumed.0)).collect();
        let exhausted = sqlx::query_scalar!(
            "WITH added AS (
                 INSERT INTO key_spend AS s (project_id, key_id, spend, assumed, month)
                 SELECT *, date_trunc('month', now() AT TIME ZONE 'UTC')
                 FROM unnest($1::uuid[], $2::uuid[], $3::bigint[], $4::bigint[])
                 ON CONFLICT (key_id, month) DO UPDATE
                 SET spend = least(s.spend + excluded.spend, 1e18), assumed = least(s.assumed + excluded.assumed, 1e18)
                 RETURNING key_id, spend + assumed AS counted)
             SELECT k.project_id FROM added JOIN gateway_keys k ON k.id = added.key_id WHERE added.counted >= k.monthly_budget",
            &projects,
            &keys,
            &priced,
            &assumed,
        );
        Ok(exhausted.fetch_all(connection).await?)
    }
}
