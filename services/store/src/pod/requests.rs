//! Adds a batch of calls to the request list.

use std::collections::HashSet;

use sqlx::PgConnection;
use uuid::Uuid;

use super::{Record, column};
use crate::{Result, Secret};

/// Returns the requests that were not there yet. It names its columns, so that a later release's get their defaults.
pub(super) async fn insert(
    connection: &mut PgConnection,
    records: &[&Record],
    secret: &Secret,
) -> Result<HashSet<Uuid>> {
    let requests = &column(records, |record| &record.request);
    let sealed_details = column(records, |Record { project, request, .. }| {
        request.trace.as_ref().map(|details| secret.seal(*project, details.as_bytes()))
    });
    let inserted = sqlx::query_scalar!(
        "INSERT INTO requests (project_id, key_id, person, id, started_at, conversation, source, endpoint, provider, model,
                               status, skipped, ping, input_tokens, cached_input_tokens, cache_write_tokens, output_tokens,
                               cost, estimated, duration_ms, cache_miss, cache_miss_cost, sealed_details)
         SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::text[], $4::uuid[], $5::timestamptz[], $6::uuid[], $7::text[],
                              $8::text[], $9::text[], $10::text[], $11::integer[], $12::boolean[], $13::boolean[],
                              $14::bigint[], $15::bigint[], $16::bigint[], $17::bigint[], $18::bigint[], $19::boolean[],
                              $20::bigint[], $21::text[], $22::bigint[], $23::bytea[])
         ON CONFLICT DO NOTHING RETURNING id",
        &column(records, |record| record.project.0),
        &column(records, |record| record.key),
        column(records, |record| record.person.as_deref()) as _,
        &column(requests, |request| request.id),
        &column(requests, |request| request.started_at),
        &column(requests, |request| request.conversation),
        column(requests, |request| &request.source) as _,
        column(requests, |request| request.endpoint) as _,
        column(requests, |request| &request.provider) as _,
        column(requests, |request| &request.model) as _,
        &column(requests, |request| i32::from(request.status)),
        &column(requests, |request| request.skipped),
        &column(requests, |request| request.ping),
        &column(requests, |request| bigint(request.usage.uncached())),
        &column(requests, |request| bigint(request.usage.cache_read)),
        &column(requests, |request| bigint(request.usage.cache_write + request.usage.cache_write_1h)),
        &column(requests, |request| bigint(request.usage.output)),
        column(requests, |request| request.cost.map(|cost| cost.0)) as _,
        &column(requests, |request| request.estimated),
        &column(requests, |request| bigint(request.duration_ms)),
        column(requests, |request| request.cache_miss.map(|miss| miss.cause.to_string())) as _,
        column(requests, |request| request.cost.and(request.cache_miss).map(|miss| miss.cost.0)) as _,
        sealed_details as _,
    );
    Ok(inserted.fetch_all(connection).await?.into_iter().collect())
}

fn bigint(count: u64) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}
