//! Adds a batch of calls to the spend by model, key and person, and to each conversation's totals.

use proxium_engine::ledger::{Counts, Metric};
use proxium_engine::savers::net_all_in;
use sqlx::PgConnection;

use super::{Record, column};
use crate::Result;
use crate::window::GRAINS;

/// Each call comes with the counts that it added to its app, so the two always agree.
pub(super) async fn write(
    connection: &mut PgConnection,
    calls: &[(&Record, Counts)],
) -> Result<()> {
    let requests = &column(calls, |(record, _)| &record.request);
    sqlx::query!(
        "WITH call AS (
             SELECT * FROM unnest($2::uuid[], $3::uuid[], $4::text[], $5::uuid[], $6::timestamptz[], $7::text[], $8::text[],
                                  $9::boolean[], $10::boolean[], $11::boolean[], $12::boolean[], $13::bigint[],
                                  $14::bigint[], $15::bigint[], $16::bigint[], $17::bigint[], $18::bigint[], $19::bigint[])
             AS call (project_id, key_id, person, conversation, started_at, source, model, skipped, failed, ping, missed,
                      priced, unpriced, unpriced_tokens, estimated, cost, assumed, net)),
         totals AS (
             INSERT INTO conversations AS c (project_id, id, source, started_at, last_call_at, requests, skips, errors, pings,
                                             misses, unpriced, cost)
             SELECT project_id, conversation, min(source), min(started_at), max(started_at), count(*), sum(skipped::int),
                    sum(failed::int), sum(ping::int), sum(missed::int), sum(unpriced), least(sum(cost), 1e18)
             FROM call WHERE conversation IS NOT NULL GROUP BY project_id, conversation
             ON CONFLICT (project_id, id) DO UPDATE SET
                 started_at = least(c.started_at, excluded.started_at),
                 last_call_at = greatest(c.last_call_at, excluded.last_call_at), requests = c.requests + excluded.requests,
                 skips = c.skips + excluded.skips, errors = c.errors + excluded.errors, pings = c.pings + excluded.pings,
                 misses = c.misses + excluded.misses, unpriced = c.unpriced + excluded.unpriced,
                 cost = least(c.cost + excluded.cost, 1e18))
         INSERT INTO spend AS s (project_id, grain_seconds, bucket, source, model, key_id, person, requests, priced, unpriced,
                                 unpriced_tokens, estimated, cost, assumed, net)
         SELECT project_id, grain, date_bin(make_interval(secs => grain), started_at, 'epoch'), source, model, key_id, person,
                count(*), sum(priced), sum(unpriced), sum(unpriced_tokens), sum(estimated), least(sum(cost), 1e18),
                least(sum(assumed), 1e18), greatest(least(sum(net), 1e18), -1e18)
         FROM call, unnest($1::int[]) AS grain GROUP BY 1, 2, 3, 4, 5, 6, 7
         ON CONFLICT (project_id, grain_seconds, bucket, source, model, key_id, person) DO UPDATE SET
             requests = s.requests + excluded.requests, priced = s.priced + excluded.priced,
             unpriced = s.unpriced + excluded.unpriced, unpriced_tokens = s.unpriced_tokens + excluded.unpriced_tokens,
             estimated = s.estimated + excluded.estimated, cost = least(s.cost + excluded.cost, 1e18),
             assumed = least(s.assumed + excluded.assumed, 1e18), net = greatest(least(s.net + excluded.net, 1e18), -1e18)",
        &GRAINS[..],
        &column(calls, |(record, _)| record.project.0),
        &column(calls, |(record, _)| record.key),
        column(calls, |(record, _)| record.person.as_deref().unwrap_or_default()) as _,
        column(requests, |request| request.has_conversation().then_some(request.conversation)) as _,
        &column(requests, |request| request.started_at),
        column(requests, |request| &request.source) as _,
        column(requests, |request| &request.model) as _,
        &column(requests, |request| request.skipped),
        &column(requests, |request| request.status >= 400),
        &column(requests, |request| request.ping),
        &column(requests, |request| request.cache_miss.is_some()),
        &column(calls, |(_, counts)| counts.get(Metric::Priced)),
        &column(calls, |(_, counts)| counts.get(Metric::Unpriced)),
        &column(calls, |(_, counts)| counts.get(Metric::UnpricedTokens)),
        &column(calls, |(_, counts)| counts.get(Metric::Estimated)),
        &column(calls, |(_, counts)| counts.money(Metric::Spend).0),
        &column(calls, |(_, counts)| counts.money(Metric::AssumedSpend).0),
        &column(calls, |(_, counts)| net_all_in(counts).0),
    )
    .execute(connection)
    .await?;
    Ok(())
}
