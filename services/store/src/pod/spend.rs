//! Adds a batch of calls to the spend by model, key and person, and to each conversation's totals.

use chrono::{DateTime, Utc};
use proxium_backend::books::Posted;
use proxium_engine::ledger::Metric;
use proxium_engine::savers::net_all_in;
use proxium_engine::units::Money;
use serde::Serialize;
use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use crate::window::GRAINS;
use crate::{ProjectId, Result};

/// What one call adds. It is taken from what the call added to its app, so the two always agree.
#[derive(Serialize)]
struct Row<'a> {
    project_id: ProjectId,
    key_id: Uuid,
    person: &'a str,
    team: &'a str,
    repository: &'a str,
    conversation: Option<Uuid>,
    started_at: DateTime<Utc>,
    source: &'a str,
    model: &'a str,
    requests: i64,
    errors: i64,
    skipped: bool,
    ping: bool,
    missed: bool,
    held_out: bool,
    priced: i64,
    unpriced: i64,
    unpriced_tokens: i64,
    estimated: i64,
    cost: Money,
    assumed: Money,
    net: Money,
}

impl<'a> From<&Posted<'a>> for Row<'a> {
    fn from(call: &Posted<'a>) -> Self {
        let counts = call.of_app();
        let request = &call.record.request;
        Self {
            project_id: call.record.project,
            key_id: call.record.key.id,
            person: call.record.key.person.as_deref().unwrap_or_default(),
            team: call.record.key.team.as_deref().unwrap_or_default(),
            repository: call.record.repository.as_deref().unwrap_or_default(),
            conversation: request.has_conversation().then_some(request.conversation),
            started_at: request.started_at,
            source: &request.source,
            model: &request.model,
            requests: counts.get(Metric::Requests),
            errors: counts.get(Metric::Errors),
            skipped: request.skipped,
            ping: request.ping,
            missed: request.cache_miss.is_some(),
            held_out: call.record.facts.unit.is_some_and(|unit| unit.is_held_out),
            priced: counts.get(Metric::Priced),
            unpriced: counts.get(Metric::Unpriced),
            unpriced_tokens: counts.get(Metric::UnpricedTokens),
            estimated: counts.get(Metric::Estimated),
            cost: counts.money(Metric::Spend),
            assumed: counts.money(Metric::AssumedSpend),
            net: net_all_in(counts),
        }
    }
}

pub(super) async fn write(connection: &mut PgConnection, calls: &[Posted<'_>]) -> Result<()> {
    let rows: Vec<Row<'_>> = calls.iter().map(Row::from).collect();
    sqlx::query!(
        "WITH call AS (
             SELECT * FROM jsonb_to_recordset($2) AS call (
                 project_id uuid, key_id uuid, person text, team text, repository text, conversation uuid, started_at timestamptz, source text,
                 model text, requests bigint, errors bigint, skipped boolean, ping boolean, missed boolean, held_out boolean, priced bigint,
                 unpriced bigint, unpriced_tokens bigint, estimated bigint, cost bigint, assumed bigint, net bigint)),
         totals AS (
             INSERT INTO conversations AS c (project_id, id, source, started_at, last_call_at, requests, skips, errors, pings,
                                             misses, unpriced, cost,
                                             held_out)
             SELECT project_id, conversation, min(source), min(started_at), max(started_at), sum(requests), sum(skipped::int), sum(errors), sum(ping::int), sum(missed::int), sum(unpriced), least(sum(cost), 1e18),
                    bool_or(held_out)
             FROM call WHERE conversation IS NOT NULL GROUP BY project_id, conversation
             ON CONFLICT (project_id, id) DO UPDATE SET
                 started_at = least(c.started_at, excluded.started_at),
                 last_call_at = greatest(c.last_call_at, excluded.last_call_at), requests = c.requests + excluded.requests,
                 skips = c.skips + excluded.skips, errors = c.errors + excluded.errors, pings = c.pings + excluded.pings,
                 misses = c.misses + excluded.misses, unpriced = c.unpriced + excluded.unpriced,
                 cost = least(c.cost + excluded.cost, 1e18),
                 held_out = c.held_out OR excluded.held_out)
         INSERT INTO spend_sums AS s (project_id, grain_seconds, bucket, source, model, key_id, person, team, repository, requests, priced, unpriced,
                                 unpriced_tokens, estimated, cost, assumed, net)
         SELECT project_id, grain, date_bin(make_interval(secs => grain), started_at, 'epoch'), source, model, key_id, person, team, repository,
                sum(requests), sum(priced), sum(unpriced), sum(unpriced_tokens), sum(estimated), least(sum(cost), 1e18),
                least(sum(assumed), 1e18), greatest(least(sum(net), 1e18), -1e18)
         FROM call, unnest($1::int[]) AS grain GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9
         ON CONFLICT (project_id, grain_seconds, bucket, source, model, key_id, person, team, repository) DO UPDATE SET
             requests = s.requests + excluded.requests, priced = s.priced + excluded.priced,
             unpriced = s.unpriced + excluded.unpriced, unpriced_tokens = s.unpriced_tokens + excluded.unpriced_tokens,
             estimated = s.estimated + excluded.estimated, cost = least(s.cost + excluded.cost, 1e18),
             assumed = least(s.assumed + excluded.assumed, 1e18), net = greatest(least(s.net + excluded.net, 1e18), -1e18)",
        &GRAINS[..],
        Json(rows) as _,
 )
.execute(connection).await?;
    Ok(())
}
