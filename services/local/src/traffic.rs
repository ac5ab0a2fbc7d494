//! The calls in the state file: the latest ones, and their sums by day and by session.

use std::collections::BTreeMap;

use chrono::{DateTime, Local, Utc};
use proxium_backend::{CallError, Details, Record, RequestLog};
use proxium_engine::cache::{left_in_cache, lifetime_ms};
use proxium_engine::ledger::Counts;
use proxium_engine::wire::Format;
use rusqlite::{Connection, OptionalExtension, Result, params};
use serde::{Deserialize, Serialize};

use crate::state::{json, text};

const KEPT_CALLS: u32 = 30;

/// It has the fields that the console's parts show of a request.
#[derive(Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) started_at: DateTime<Utc>,
    pub(crate) source: String,
    pub(crate) provider: String,
    pub(crate) model: String,
    pub(crate) status: u16,
    pub(crate) skipped: bool,
    #[serde(default)]
    pub(crate) fell_back: bool,
    pub(crate) ping: bool,
    pub(crate) estimated: bool,
    pub(crate) usd: Option<f64>,
    pub(crate) cache_miss: Option<String>,
    pub(crate) cache_miss_usd: Option<f64>,
    pub(crate) duration_ms: u64,
    pub(crate) error: Option<CallError>,
}

impl From<&RequestLog> for Call {
    fn from(request: &RequestLog) -> Self {
        let details = request.trace.as_deref().filter(|_| request.status >= 400);
        Self {
            started_at: request.started_at,
            source: request.source.clone(),
            provider: request.provider.clone(),
            model: request.model.clone(),
            status: request.status,
            skipped: request.skipped,
            fell_back: request.fell_back,
            ping: request.ping,
            estimated: request.estimated,
            usd: request.cost.map(|cost| cost.usd()),
            cache_miss: request.cache_miss.map(|miss| miss.cause.to_string()),
            cache_miss_usd: request
                .cache_miss
                .filter(|_| request.cost.is_some())
                .map(|miss| miss.cost.usd()),
            duration_ms: request.duration_ms,
            error: details.and_then(|json| serde_json::from_str::<Details>(json).ok()?.error),
        }
    }
}

/// Of one session's calls in a conversation, or of all its calls.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sums {
    pub(crate) counts: Counts,
    /// When the prompt cache was last renewed, and how long it lasts from then.
    pub(crate) cache_ms: Option<(i64, i64)>,
}

/// `counts` is what the call added to its app's sums.
pub(crate) fn add(
    tx: &Connection,
    Record { request, .. }: &Record,
    counts: &Counts,
    cache_seconds: Option<u32>,
) -> Result<()> {
    tx.execute("INSERT INTO calls (call) VALUES (?1)", [text(&Call::from(request))])?;
    tx.execute("DELETE FROM calls WHERE number <= last_insert_rowid() - ?1", [KEPT_CALLS])?;

    let day = request.started_at.with_timezone(&Local).date_naive().to_string();
    let key = [&day, &request.source, &request.model];
    let stored = tx.query_row(
        "SELECT counts FROM days WHERE (day, app, model) = (?1, ?2, ?3)",
        key,
        |row| json(row, 0),
    );
    let mut of_day: Counts = stored.optional()?.unwrap_or_default();
    of_day.merge(counts);
    tx.execute(
        "REPLACE INTO days VALUES (?1, ?2, ?3, ?4)",
        params![day, request.source, request.model, text(&of_day)],
    )?;

    add_to_session(tx, request, counts, cache_seconds)
}

/// A forked session goes on with its original's conversation, so a row's id is the conversation's
/// followed by the session's. A call that names no session goes to the conversation's latest row.
fn add_to_session(
    tx: &Connection,
    request: &RequestLog,
    counts: &Counts,
    cache_seconds: Option<u32>,
) -> Result<()> {
    let conversation = request.conversation.as_bytes().as_slice();
    // No text has this byte, so every id of the conversation sorts before this one.
    let end = [conversation, [0xff_u8].as_slice()].concat();
    let latest = tx.query_row(
        "SELECT id, sums FROM conversations WHERE id >= ?1 AND id < ?2 ORDER BY called_ms DESC LIMIT 1",
        params![conversation, end],
        |row| Ok((row.get::<_, Vec<u8>>(0)?, json::<Sums>(row, 1)?)),
    );
    let (latest_id, latest) =
        latest.optional()?.unwrap_or_else(|| (conversation.to_vec(), Sums::default()));
    let id = match &request.session {
        Some(session) => [conversation, session.as_bytes()].concat(),
        None => latest_id,
    };
    let stored =
        tx.query_row("SELECT sums FROM conversations WHERE id = ?1", [&id], |row| json(row, 0));
    let mut sums: Sums = stored.optional()?.unwrap_or_default();
    // The cache is the conversation's, whichever session renewed it.
    sums.cache_ms = latest.cache_ms;
    sums.counts.merge(counts);
    let called_ms = request.started_at.timestamp_millis();
    let format = if request.endpoint == "/messages" { Format::Messages } else { Format::Responses };
    if left_in_cache(format, request.usage) > 0 {
        let usual = lifetime_ms(format, request.usage, sums.cache_ms.map(|(_, lifetime)| lifetime));
        sums.cache_ms =
            Some((called_ms, cache_seconds.map_or(usual, |seconds| i64::from(seconds) * 1000)));
    }
    // A ping names no session, and does not make its conversation the one that the person is in.
    tx.execute(
        "INSERT INTO conversations VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE
         SET sums = ?4, session = coalesce(?2, session), called_ms = iif(?5, called_ms, ?3)",
        params![id, request.session, called_ms, text(&sums), request.ping],
    )?;
    Ok(())
}

/// The newest first.
pub(crate) fn latest_calls(state: &Connection) -> Result<Vec<Call>> {
    state
        .prepare("SELECT call FROM calls ORDER BY number DESC")?
        .query_map([], |row| json(row, 0))?
        .collect()
}

/// By day, app and model.
pub(crate) fn days(state: &Connection) -> Result<Vec<([String; 3], Counts)>> {
    let mut all = state.prepare("SELECT day, app, model, counts FROM days")?;
    all.query_map([], |row| Ok(([row.get(0)?, row.get(1)?, row.get(2)?], json(row, 3)?)))?.collect()
}

/// Each app's sums over the last 30 days.
pub(crate) fn recent(state: &Connection) -> Result<BTreeMap<String, Counts>> {
    let mut days = state
        .prepare("SELECT app, counts FROM days WHERE day > date('now', 'localtime', '-30 days')")?;
    let mut sums: BTreeMap<String, Counts> = BTreeMap::new();
    for row in days.query_map([], |row| Ok((row.get(0)?, json(row, 1)?)))? {
        let (app, counts) = row?;
        sums.entry(app).or_default().merge(&counts);
    }
    Ok(sums)
}

/// The cache is the one that lasts longest, so that a side call's short one does not stand for the session's.
pub(crate) fn session(state: &Connection, id: &str) -> Result<Sums> {
    let mut conversations = state.prepare("SELECT sums FROM conversations WHERE session = ?1 ")?;
    let mut all = Sums::default();
    for sums in conversations.query_map([id], |row| json::<Sums>(row, 0))? {
        let sums = sums?;
        all.counts.merge(&sums.counts);
        all.cache_ms = sums
            .cache_ms
            .into_iter()
            .chain(all.cache_ms)
            .max_by_key(|(renewed, lifetime)| renewed + lifetime);
    }
    Ok(all)
}
