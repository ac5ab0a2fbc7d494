//! Reading the sums of the holdout's arms.

use chrono::{DateTime, Utc};
use proxium_engine::proof::ArmSums;
use proxium_engine::units::BasisPoints;

use crate::{Period, Project, Result, Tenant};

impl Tenant {
    /// For the units that began in the period, each with about when they did. Oldest first.
    pub async fn arm_sums(
        &mut self,
        project: &Project,
        period: Period,
        source: Option<&str>,
    ) -> Result<Vec<(DateTime<Utc>, ArmSums)>> {
        let cover = period.cover();
        let rows = sqlx::query!(
            r#"SELECT bucket, is_held_out, share_bp, units, cost, cost_squared, net, calls, errors, interruptions, unpriced_calls
               FROM unnest($2::int[], $3::timestamptz[], $4::timestamptz[]) AS c (grain, since, until),
               LATERAL (SELECT * FROM arm_sums
                        WHERE project_id = $1 AND grain_seconds = c.grain AND bucket >= c.since AND bucket < c.until
                          AND ($5::text IS NULL OR source = $5) OFFSET 0) s
               ORDER BY bucket"#,
            project.id.0,
            &cover.grains,
            &cover.from,
            &cover.until,
            source,
        );
        let sums = rows.fetch_all(&mut *self.tx).await?.into_iter().map(|row| {
            let sums = ArmSums {
                is_held_out: row.is_held_out,
                share: BasisPoints(row.share_bp as u16),
                units: row.units,
                cost: row.cost,
                cost_squared: row.cost_squared,
                net: row.net,
                calls: row.calls,
                errors: row.errors,
                interruptions: row.interruptions,
                unpriced_calls: row.unpriced_calls,
            };
            (row.bucket, sums)
        });
        Ok(sums.collect())
    }
}
