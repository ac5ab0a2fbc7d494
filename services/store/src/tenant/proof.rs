//! Reading the sums of the holdout's arms.

use chrono::{DateTime, Utc};
use proxium_engine::proof::{ArmSums, OutcomeCounts, OutcomeSums};
use proxium_engine::units::BasisPoints;

use crate::{Period, Project, Result, Tenant};

/// The sums of an app's units that began at about one time.
pub struct ArmRow {
    pub start: DateTime<Utc>,
    pub app: String,
    pub sums: ArmSums,
}

impl Tenant {
    /// For the units that began in the period.
    pub async fn outcome_sums(
        &mut self,
        project: &Project,
        period: Period,
        source: Option<&str>,
    ) -> Result<Vec<OutcomeSums>> {
        let rows = sqlx::query!(
            r#"SELECT is_held_out, share_bp, count(*) AS "sessions!", sum(user_turns)::bigint AS "user_turns!",
                      count(*) FILTER (WHERE ended_in_error) AS "ended_in_error!",
                      count(*) FILTER (WHERE was_interrupted) AS "interrupted!",
                      count(*) FILTER (WHERE has_committed) AS "committed!",
                      count(*) FILTER (WHERE last_tests = 'passed') AS "tests_passed!",
                      count(*) FILTER (WHERE last_tests = 'failed') AS "tests_failed!",
                      count(*) FILTER (WHERE posted_success) AS "posted_successes!",
                      count(*) FILTER (WHERE NOT posted_success) AS "posted_failures!",
                      (sum(cost) FILTER (WHERE has_committed))::float8 AS committed_cost
               FROM units
               WHERE project_id = $1 AND share_bp > 0 AND started_at >= $2 AND started_at < $3
                 AND ($4::text IS NULL OR source = $4) AND ended_in_error IS NOT NULL
               GROUP BY 1, 2"#,
            project.id.0,
            period.start,
            period.end,
            source,
        );
        let sums = rows.fetch_all(&mut *self.tx).await?.into_iter().map(|row| OutcomeSums {
            is_held_out: row.is_held_out,
            share: BasisPoints(row.share_bp as u16),
            committed_cost: row.committed_cost.unwrap_or_default(),
            counts: OutcomeCounts {
                sessions: row.sessions,
                ended_in_error: row.ended_in_error,
                interrupted: row.interrupted,
                committed: row.committed,
                tests_passed: row.tests_passed,
                tests_failed: row.tests_failed,
                user_turns: row.user_turns,
                posted_successes: row.posted_successes,
                posted_failures: row.posted_failures,
            },
        });
        Ok(sums.collect())
    }

    /// For the units that began in the period. Oldest first.
    pub async fn arm_sums(
        &mut self,
        project: &Project,
        period: Period,
        source: Option<&str>,
    ) -> Result<Vec<ArmRow>> {
        let cover = period.cover();
        let rows = sqlx::query!(
            r#"SELECT bucket, source, is_held_out, share_bp, units, cost, assumed, cost_squared, net, calls, errors, interruptions, unpriced_calls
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
                cost: row.cost + row.assumed,
                assumed: row.assumed,
                cost_squared: row.cost_squared,
                net: row.net,
                calls: row.calls,
                errors: row.errors,
                interruptions: row.interruptions,
                unpriced_calls: row.unpriced_calls,
            };
            ArmRow { start: row.bucket, app: row.source, sums }
        });
        Ok(sums.collect())
    }
}
