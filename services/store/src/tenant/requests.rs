//! Reading the request log.

use chrono::{DateTime, Utc};
use proxium_engine::plan::Trace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, Postgres, QueryBuilder};
use strum::{Display, VariantArray};
use uuid::{Builder, Uuid};

use crate::{Project, Result, Tenant};

#[derive(Debug, Serialize, JsonSchema, FromRow)]
pub struct LoggedRequest {
    pub id: Uuid,
    pub started_at: DateTime<Utc>,
    pub conversation: Uuid,
    pub source: String,
    pub endpoint: String,
    pub provider: String,
    pub model: String,
    /// 499 where the agent hung up. An error inside a stream shows as the status that it stands for.
    pub status: i32,
    pub skipped: bool,
    /// All input that was not read from the cache.
    pub input_tokens: i64,
    pub cached_input_tokens: i64,
    pub output_tokens: i64,
    /// Null for a model with no known price.
    pub usd: Option<f64>,
    /// Its usage never came, or not all of it, so its tokens and cost are estimates.
    #[sqlx(rename = "is_estimated")]
    pub estimated: bool,
    /// The part of `input_tokens` that was written to the cache. Null for calls that release 0.1.0 served.
    pub cache_write_tokens: Option<i64>,
    /// Proxium sent it, to keep the conversation's cache.
    #[sqlx(rename = "is_ping")]
    pub ping: bool,
    /// Why it read less from the cache than the conversation's last call left there, if it did.
    pub cache_miss: Option<String>,
    /// What that cost, above the price of reading.
    pub cache_miss_usd: Option<f64>,
    pub duration_ms: i64,
    #[serde(skip)]
    trace: Option<String>,
}

impl LoggedRequest {
    pub fn trace(&self) -> Trace {
        self.trace.as_deref().and_then(|trace| serde_json::from_str(trace).ok()).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RequestOutcome {
    Skipped,
    Failed,
}

#[derive(Debug, Default)]
pub struct RequestFilter<'a> {
    pub since: DateTime<Utc>,
    pub source: Option<&'a str>,
    pub outcome: Option<RequestOutcome>,
    pub conversation: Option<Uuid>,
    /// Only requests older than this one.
    pub cursor: Option<Uuid>,
    pub limit: i64,
}

/// The lowest id that a request made at this time can have.
pub(crate) fn first_id_at(time: DateTime<Utc>) -> Uuid {
    Builder::from_unix_timestamp_millis(time.timestamp_millis().max(0).unsigned_abs(), &[0; 10]).into_uuid()
}

impl Tenant {
    /// Newest first. The query is built, so that each filter gets a plan that uses its own index.
    pub async fn requests(
        &mut self,
        project: &Project,
        filter: &RequestFilter<'_>,
    ) -> Result<Vec<LoggedRequest>> {
        let first_id = first_id_at(filter.since);
        let mut query = QueryBuilder::<Postgres>::new(
            "SELECT *, (cost / 1e9)::float8 AS usd, estimated IS TRUE AS is_estimated, ping IS TRUE AS is_ping,
                    (cache_miss_cost / 1e9)::float8 AS cache_miss_usd
             FROM requests WHERE project_id = ",
        );
        query.push_bind(project.id.0);
        query
            .push(" AND id >= ")
            .push_bind(first_id)
            .push(" AND id < ")
            .push_bind(filter.cursor.unwrap_or(Uuid::max()));
        if let Some(source) = filter.source {
            query.push(" AND source = ").push_bind(source);
        }
        if let Some(conversation) = filter.conversation {
            query.push(" AND conversation = ").push_bind(conversation);
        }
        query.push(match filter.outcome {
            Some(RequestOutcome::Skipped) => " AND skipped",
            Some(RequestOutcome::Failed) => " AND status >= 400",
            None => "",
        });
        query.push(" ORDER BY id DESC LIMIT ").push_bind(filter.limit);
        Ok(query.build_query_as().fetch_all(&mut *self.tx).await?)
    }
}
