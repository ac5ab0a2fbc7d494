//! Adds a batch's sums to the rollups, and to every other table of sums.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use proxium_engine::ledger::{Counts, Scope, Series};

use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use super::Record;
use super::budgets::Spent;
use super::spend;
use super::units::Units;
use crate::Result;
use crate::window::{GRAINS, MINUTE, bucket};

#[derive(Default)]
pub(super) struct Sums<'a> {
    units: Units,
    calls: Vec<(&'a Record, Counts)>,
    minutes: BTreeMap<(Uuid, DateTime<Utc>, Series), Counts>,
    spent: Spent,
}

impl<'a> Sums<'a> {
    pub(super) fn add(&mut self, record: &'a Record, posted: BTreeMap<(Scope, String), Counts>) {
        let project = record.project.0;
        let request = &record.request;
        for ((scope, name), counts) in posted {
            let series = Series { app: request.source.clone(), scope, name };
            self.minutes
                .entry((project, bucket(request.started_at, MINUTE), series))
                .or_default()
                .merge(&counts);
            if scope == Scope::App {
                self.units.add(record, &counts);
                self.calls.push((record, counts));
            }
        }
        self.spent.add(record);
    }

    /// Returns the projects in which a budget has just been used up.
    pub(super) async fn write(self, connection: &mut PgConnection) -> Result<Vec<Uuid>> {
        let mut rows: BTreeMap<(Uuid, i32, DateTime<Utc>, &Series), Counts> = BTreeMap::new();
        for ((project, minute, series), counts) in &self.minutes {
            for grain in GRAINS {
                rows.entry((*project, grain, bucket(*minute, grain), series))
                    .or_default()
                    .merge(counts);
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
        self.spent.write(connection).await
    }
}
