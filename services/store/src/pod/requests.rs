//! Adds a batch of calls to the request log.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use proxium_engine::units::Money;
use serde::Serialize;
use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use super::{Bytea, Record};
use crate::{ProjectId, Result, Secret};

/// The fields are the table's columns.
#[derive(Serialize)]
struct Row<'a> {
    project_id: ProjectId,
    key_id: Uuid,
    person: Option<&'a str>,
    id: Uuid,
    started_at: DateTime<Utc>,
    conversation: Uuid,
    source: &'a str,
    endpoint: &'a str,
    provider: &'a str,
    model: &'a str,
    status: u16,
    skipped: bool,
    ping: bool,
    fell_back: bool,
    passed_over_until: Option<DateTime<Utc>>,
    input_tokens: i64,
    cached_input_tokens: i64,
    cache_write_tokens: i64,
    output_tokens: i64,
    cost: Option<Money>,
    estimated: bool,
    duration_ms: i64,
    cache_miss: Option<String>,
    cache_miss_cost: Option<Money>,
    sealed_details: Option<Bytea>,
}

impl<'a> Row<'a> {
    fn new(Record { project, key, request, .. }: &'a Record, secret: &Secret) -> Self {
        let usage = request.usage;
        Self {
            project_id: *project,
            key_id: key.id,
            person: key.person.as_deref(),
            id: request.id,
            started_at: request.started_at,
            conversation: request.conversation,
            source: &request.source,
            endpoint: request.endpoint,
            provider: &request.provider,
            model: &request.model,
            status: request.status,
            skipped: request.skipped,
            ping: request.ping,
            fell_back: request.fell_back,
            passed_over_until: request.passed_over_until,
            input_tokens: bigint(usage.uncached()),
            cached_input_tokens: bigint(usage.cache_read),
            cache_write_tokens: bigint(usage.cache_write + usage.cache_write_1h),
            output_tokens: bigint(usage.output),
            cost: request.cost,
            estimated: request.estimated,
            duration_ms: bigint(request.duration_ms),
            cache_miss: request.cache_miss.map(|miss| miss.cause.to_string()),
            cache_miss_cost: request.cost.and(request.cache_miss).map(|miss| miss.cost),
            sealed_details: request
                .trace
                .as_ref()
                .map(|details| Bytea(secret.seal(*project, details.as_bytes()))),
        }
    }
}

/// Returns the requests that were not there yet. It names its columns, so that a later release's get their defaults.
pub(super) async fn insert(
    connection: &mut PgConnection,
    records: &[&Record],
    secret: &Secret,
) -> Result<HashSet<Uuid>> {
    let rows: Vec<Row<'_>> = records.iter().map(|record| Row::new(record, secret)).collect();
    let inserted = sqlx::query_scalar!(
        "INSERT INTO requests (
             project_id, key_id, person, id, started_at, conversation, source, endpoint, provider, model, status,
             skipped, ping, fell_back, passed_over_until, input_tokens, cached_input_tokens, cache_write_tokens,
             output_tokens, cost, estimated, duration_ms, cache_miss, cache_miss_cost, sealed_details)
         SELECT
             project_id, key_id, person, id, started_at, conversation, source, endpoint, provider, model, status,
             skipped, ping, fell_back, passed_over_until, input_tokens, cached_input_tokens, cache_write_tokens,
             output_tokens, cost, estimated, duration_ms, cache_miss, cache_miss_cost, sealed_details
         FROM jsonb_populate_recordset(NULL::requests, $1)
         ON CONFLICT DO NOTHING RETURNING id",
        Json(rows) as _,
    );
    Ok(inserted.fetch_all(connection).await?.into_iter().collect())
}

fn bigint(count: u64) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}
