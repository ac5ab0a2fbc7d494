//! Adds a batch of calls to the request list.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use proxium_engine::units::Money;
use serde::Serialize;
use sqlx::PgConnection;
use sqlx::types::Json;
use uuid::Uuid;

use super::Record;
use crate::{Result, Secret};

#[derive(Serialize)]
struct Row<'a> {
    project_id: Uuid,
    id: Uuid,
    started_at: DateTime<Utc>,
    conversation: Uuid,
    key_id: Uuid,
    person: Option<&'a str>,
    source: &'a str,
    endpoint: &'a str,
    provider: &'a str,
    model: &'a str,
    status: u16,
    skipped: bool,
    ping: bool,
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_tokens: u64,
    output_tokens: u64,
    cost: Option<Money>,
    estimated: bool,
    duration_ms: u64,
    cache_miss: Option<String>,
    cache_miss_cost: Option<Money>,
    /// As Postgres spells bytes in text.
    sealed_details: Option<String>,
}

impl<'a> Row<'a> {
    fn new(Record { project, key, person, request, .. }: &'a Record, secret: &Secret) -> Self {
        let sealed = request.trace.as_ref().map(|details| secret.seal(*project, details.as_bytes()));
        Self {
            project_id: project.0,
            id: request.id,
            started_at: request.started_at,
            conversation: request.conversation,
            key_id: *key,
            person: person.as_deref(),
            source: &request.source,
            endpoint: request.endpoint,
            provider: &request.provider,
            model: &request.model,
            status: request.status,
            skipped: request.skipped,
            ping: request.ping,
            input_tokens: request.usage.uncached(),
            cached_input_tokens: request.usage.cache_read,
            cache_write_tokens: request.usage.cache_write + request.usage.cache_write_1h,
            output_tokens: request.usage.output,
            cost: request.cost,
            estimated: request.estimated,
            duration_ms: request.duration_ms,
            cache_miss: request.cache_miss.map(|miss| miss.cause.to_string()),
            cache_miss_cost: request.cost.and(request.cache_miss).map(|miss| miss.cost),
            sealed_details: sealed.map(|bytes| format!("\\x{}", hex::encode(bytes))),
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
        "INSERT INTO requests (project_id, id, started_at, conversation, source, endpoint, provider, model, status, skipped,
                               input_tokens, cached_input_tokens, output_tokens, cost, duration_ms, sealed_details, estimated, cache_write_tokens,
                ping, cache_miss, cache_miss_cost, key_id, person)
         SELECT project_id, id, started_at, conversation, source, endpoint, provider, model, status, skipped,
                input_tokens, cached_input_tokens, output_tokens, cost, duration_ms, sealed_details, estimated, cache_write_tokens,
                ping, cache_miss, cache_miss_cost, key_id, person
         FROM jsonb_populate_recordset(NULL::requests, $1) ON CONFLICT DO NOTHING RETURNING id",
        Json(rows) as _,
    );
    Ok(inserted.fetch_all(connection).await?.into_iter().collect())
}
