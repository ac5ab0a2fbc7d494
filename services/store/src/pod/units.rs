//! The holdout's units, and the sums of their arms.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use proxium_backend::AGENT_HUNG_UP;
use proxium_engine::conversation::Key;
use proxium_engine::holdout::Unit;
use proxium_engine::ledger::{Counts, Metric};
use proxium_engine::savers::net_in_holdout;
use proxium_engine::savers::outcomes::TestRun;
use proxium_engine::units::{BasisPoints, Money};
use serde::Serialize;
use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use super::Record;
use crate::window::GRAINS;
use crate::{ProjectId, Result, Store};

impl Store {
    pub(super) async fn note_outcome(
        &self,
        project: ProjectId,
        units: &[Key],
        success: bool,
    ) -> Result<bool> {
        let ids: Vec<Uuid> = units.iter().copied().map(super::uuid).collect();
        let noting = sqlx::query!(
            "UPDATE units SET posted_success = $3 WHERE project_id = $1 AND id = ANY($2)",
            project.0,
            &ids,
            success,
        );
        Ok(noting.execute(&self.pool).await?.rows_affected() > 0)
    }

    pub(super) async fn unit(&self, project: ProjectId, id: Key) -> Result<Option<Unit>> {
        let row = sqlx::query!(
            "SELECT is_held_out, share_bp FROM units WHERE (project_id, id) = ($1, $2)",
            project.0,
            Uuid::from_u128(id.0)
        );
        let row = row.fetch_optional(&self.pool).await?;
        Ok(row.map(|row| Unit {
            id,
            is_held_out: row.is_held_out,
            share_bp: BasisPoints(row.share_bp as u16),
        }))
    }
}

/// What a batch adds to each unit.
#[derive(Default)]
pub(super) struct Units(BTreeMap<(ProjectId, Key), Added>);

#[derive(Default, Serialize)]
struct Added {
    project_id: Uuid,
    id: Uuid,
    source: String,
    started_at: DateTime<Utc>,
    is_held_out: bool,
    share_bp: BasisPoints,
    cost: Money,
    net: Money,
    calls: i64,
    errors: i64,
    interruptions: i64,
    unpriced_calls: i64,
    assumed: Money,
    /// These two are `None` where the batch has nothing new to say.
    ended_in_error: Option<bool>,
    last_tests: Option<TestRun>,
    was_interrupted: bool,
    has_committed: bool,
    user_turns: i64,
}

impl Units {
    /// `counts` are what the call added to its app.
    pub(super) fn add(&mut self, Record { project, request, facts, .. }: &Record, counts: &Counts) {
        let Some(unit) = facts.unit else { return };
        let added = self.0.entry((*project, unit.id)).or_insert_with(|| Added {
            project_id: project.0,
            id: Uuid::from_u128(unit.id.0),
            source: request.source.clone(),
            started_at: request.started_at,
            is_held_out: unit.is_held_out,
            share_bp: unit.share_bp,
            ..Added::default()
        });
        added.cost = added.cost + counts.money(Metric::Spend);
        added.net = added.net + net_in_holdout(counts);
        added.unpriced_calls += counts.get(Metric::Unpriced);
        added.assumed = added.assumed + counts.money(Metric::AssumedSpend);
        // The signs of harm are about the agent's own calls.
        if request.ping || request.fell_back {
            return;
        }
        let has_hung_up = request.status == AGENT_HUNG_UP;
        let has_failed = request.status >= 400 && !has_hung_up;
        let signs = facts.signs;
        added.calls += 1;
        added.interruptions += i64::from(has_hung_up);
        added.errors += i64::from(has_failed);
        added.ended_in_error = signs.is_main.then_some(has_failed).or(added.ended_in_error);
        added.last_tests = signs.tests.or(added.last_tests);
        added.was_interrupted |= signs.was_interrupted || (signs.is_main && has_hung_up);
        added.has_committed |= signs.has_committed;
        // The agent sends a failed call again, with the same words of the user.
        added.user_turns += i64::from(signs.has_user_spoken && !has_failed);
    }

    /// A unit that is stored already keeps its start and its arm.
    pub(super) async fn write(self, connection: &mut PgConnection) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let added: Vec<Added> = self.0.into_values().collect();
        sqlx::query!(
            "WITH added AS (
                 SELECT * FROM jsonb_to_recordset($1) AS added (
                     project_id uuid, id uuid, source text, started_at timestamptz, is_held_out boolean, share_bp integer,
                     cost bigint, assumed bigint, net bigint, calls bigint, errors bigint, interruptions bigint,
                     unpriced_calls bigint, ended_in_error boolean, last_tests text, was_interrupted boolean,
                     has_committed boolean, user_turns bigint)
             ), unit AS (
                 INSERT INTO units AS u (project_id, id, source, started_at, is_held_out, share_bp, cost,
                                         ended_in_error, last_tests, was_interrupted, has_committed, user_turns)
                 SELECT project_id, id, source, started_at, is_held_out, share_bp, cost + assumed,
                        ended_in_error, last_tests, was_interrupted, has_committed, user_turns
                 FROM added
                 ON CONFLICT (project_id, id) DO UPDATE SET
                     cost = least(u.cost + excluded.cost, 1e18),
                     ended_in_error = coalesce(excluded.ended_in_error, u.ended_in_error),
                     last_tests = coalesce(excluded.last_tests, u.last_tests),
                     was_interrupted = u.was_interrupted OR excluded.was_interrupted,
                     has_committed = u.has_committed OR excluded.has_committed,
                     user_turns = u.user_turns + excluded.user_turns
                 WHERE u.share_bp > 0
                 RETURNING project_id, id, source, started_at, is_held_out, share_bp, cost::float8, xmax = 0 AS is_new
             )
             INSERT INTO arm_sums AS s (project_id, grain_seconds, bucket, source, is_held_out, share_bp, units, cost,
                                        assumed, cost_squared, net, calls, errors, interruptions, unpriced_calls)
             SELECT project_id, grain, date_bin(make_interval(secs => grain), unit.started_at, 'epoch'), unit.source,
                    unit.is_held_out, unit.share_bp, count(*) FILTER (WHERE is_new), sum(added.cost), sum(assumed),
                    sum(unit.cost ^ 2 - (unit.cost - added.cost - assumed) ^ 2),
                    sum(net), sum(calls), sum(errors), sum(interruptions), sum(unpriced_calls)
             FROM unit JOIN added USING (project_id, id), unnest($2::int[]) AS grain
             WHERE unit.share_bp > 0 GROUP BY 1, 2, 3, 4, 5, 6
             ON CONFLICT (project_id, grain_seconds, bucket, source, is_held_out, share_bp) DO UPDATE SET
                 units = s.units + excluded.units, cost = s.cost + excluded.cost, assumed = s.assumed + excluded.assumed,
                 cost_squared = s.cost_squared + excluded.cost_squared, net = s.net + excluded.net,
                 calls = s.calls + excluded.calls, errors = s.errors + excluded.errors,
                 interruptions = s.interruptions + excluded.interruptions,
                 unpriced_calls = s.unpriced_calls + excluded.unpriced_calls",
            Json(added) as _,
            &GRAINS[..],
        )
        .execute(connection)
        .await?;
        Ok(())
    }
}
