//! Adds a batch's sums to the rollups, and to every other table of sums.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use proxium_backend::books::Posted;
use proxium_engine::ledger::{Counts, Series};
use serde::Serialize;
use sqlx::PgConnection;
use sqlx::types::Json;

use super::budgets::Spent;
use super::spend;
use super::units::Units;
use crate::window::{GRAINS, bucket};
use crate::{ProjectId, Result};

/// The fields are the table's columns.
#[derive(Serialize)]
struct Rollup<'a> {
    project_id: ProjectId,
    grain_seconds: i32,
    bucket: DateTime<Utc>,
    source: &'a str,
    scope: &'static str,
    name: &'a str,
    counts: Counts,
}

pub(super) async fn write(connection: &mut PgConnection, calls: &[Posted<'_>]) -> Result<()> {
    let mut units = Units::default();
    let mut spent = Spent::default();
    for call in calls {
        units.add(call.record, call.of_app());
        spent.add(call.record);
    }
    sqlx::query!(
        "INSERT INTO rollups AS r (project_id, grain_seconds, bucket, source, scope, name, counts)
         SELECT project_id, grain_seconds, bucket, source, scope, name, counts
         FROM jsonb_populate_recordset(NULL::rollups, $1)
         ON CONFLICT (project_id, grain_seconds, bucket, source, scope, name)
         DO UPDATE SET counts = add_counts(r.counts, excluded.counts)",
        Json(rollups(calls)) as _,
    )
    .execute(&mut *connection)
    .await?;
    units.write(connection).await?;
    spend::write(connection, calls).await?;
    spent.write(connection).await
}

fn rollups<'a>(calls: &'a [Posted<'_>]) -> Vec<Rollup<'a>> {
    let mut sums: BTreeMap<(ProjectId, i32, DateTime<Utc>, &Series), Counts> = BTreeMap::new();
    for Posted { record, sums: of_call } in calls {
        for grain in GRAINS {
            let start = bucket(record.request.started_at, grain);
            for (series, counts) in of_call {
                sums.entry((record.project, grain, start, series)).or_default().merge(counts);
            }
        }
    }
    let rows =
        sums.into_iter().map(|((project_id, grain_seconds, bucket, series), counts)| Rollup {
            project_id,
            grain_seconds,
            bucket,
            source: &series.app,
            scope: series.scope.into(),
            name: &series.name,
            counts,
        });
    rows.collect()
}
