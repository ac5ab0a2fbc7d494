//! Reading sums over a window.

use chrono::{DateTime, Utc};
use proxium_engine::ledger::{Counts, Scope, Series};
use sqlx::types::Json;
use uuid::Uuid;

use crate::{Period, Project, ProjectId, Result, Tenant};

#[derive(Debug)]
pub struct Rollup {
    pub project: ProjectId,
    pub start: DateTime<Utc>,
    pub series: Series,
    pub counts: Counts,
}

impl Tenant {
    /// The rows that add up to the window: of one app or all, and of one scope or all.
    pub async fn rollups(
        &mut self,
        projects: &[Project],
        period: Period,
        source: Option<&str>,
        scope: Option<Scope>,
    ) -> Result<Vec<Rollup>> {
        let ids: Vec<Uuid> = projects.iter().map(|project| project.id.0).collect();
        let cover = period.cover();
        // OFFSET 0 keeps each range an index scan of its own, whatever the planner guesses of its size.
        let rows = sqlx::query!(
            r#"SELECT r.project_id, r.bucket, r.source, r.scope, r.name, r.counts AS "counts: Json<Counts>"
               FROM unnest($1::uuid[]) AS p (id), unnest($2::int[], $3::timestamptz[], $4::timestamptz[]) AS c (grain, since, until),
               LATERAL (SELECT * FROM rollups
                        WHERE project_id = p.id AND grain_seconds = c.grain AND bucket >= c.since AND bucket < c.until
                          AND ($5::text IS NULL OR source = $5) AND ($6::text IS NULL OR scope = $6) OFFSET 0) r"#,
            &ids,
            &cover.grains,
            &cover.from,
            &cover.until,
            source,
            scope.map(<&str>::from),
        )
        .fetch_all(&mut *self.tx)
        .await?;
        let rollups = rows.into_iter().filter_map(|row| {
            let series = Series { app: row.source, scope: row.scope.parse().ok()?, name: row.name };
            Some(Rollup {
                project: ProjectId(row.project_id),
                start: row.bucket,
                series,
                counts: row.counts.0,
            })
        });
        Ok(rollups.collect())
    }
}
