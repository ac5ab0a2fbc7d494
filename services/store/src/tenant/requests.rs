//! Reading the request log.

use chrono::{DateTime, Utc};
use proxium_backend::{CallError, Details};
use proxium_engine::units::Money;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, Postgres, QueryBuilder};
use strum::{Display, VariantArray};
use uuid::{Builder, Uuid};

use crate::{Credential, Period, Project, Result, Tenant};

#[derive(Debug, Serialize, JsonSchema, FromRow)]
pub struct LoggedRequest {
    pub id: Uuid,
    pub started_at: DateTime<Utc>,
    /// Its own id if Proxium refused it before it found a conversation.
    pub conversation: Uuid,
    pub source: String,
    pub endpoint: String,
    pub provider: String,
    pub model: String,
    /// The gateway key's name, if it was recorded.
    pub key: Option<String>,
    /// The address of the key's owner.
    pub person: Option<String>,
    /// 499 where the agent hung up. An error inside a stream shows as the status that it stands for.
    pub status: i32,
    pub skipped: bool,
    /// It is an attempt that failed, after which the call was tried again. The call has a row of its own.
    pub fell_back: bool,
    /// All input that was not read from the cache.
    pub input_tokens: i64,
    pub cached_input_tokens: i64,
    pub output_tokens: i64,
    /// Null for a model with no known price.
    pub usd: Option<f64>,
    /// Its usage never came, or not all of it, so its tokens and cost are estimates.
    #[sqlx(rename = "is_estimated")]
    pub estimated: bool,
    /// The part of `input_tokens` that was written to the cache, if that was recorded.
    pub cache_write_tokens: Option<i64>,
    /// Proxium sent it, to keep the conversation's cache.
    #[sqlx(rename = "is_ping")]
    pub ping: bool,
    /// Why it read less from the cache than the conversation's last call left there, if it did.
    pub cache_miss: Option<String>,
    /// What that cost, above the price of reading.
    pub cache_miss_usd: Option<f64>,
    pub duration_ms: i64,
    /// Who refused it, and why. Null for a call that worked, and where it was not recorded.
    #[sqlx(skip)]
    pub error: Option<CallError>,
    /// What the agent asked for, if it got less effort or another model.
    #[sqlx(skip)]
    pub cheaper_call: Option<proxium_engine::cheaper::Trace>,
    /// Its plans and the provider's message are left out. Only admins and its own person read those.
    #[sqlx(skip)]
    pub details_withheld: bool,
    #[serde(skip)]
    #[sqlx(skip)]
    pub details: Details,
}

#[derive(FromRow)]
struct Row {
    #[sqlx(flatten)]
    request: LoggedRequest,
    /// The details of the oldest rows, which are not encrypted.
    trace: Option<String>,
    sealed_details: Option<Vec<u8>>,
}

impl LoggedRequest {
    pub fn has_conversation(&self) -> bool {
        self.conversation != self.id
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    #[default]
    Newest,
    Cost,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RequestOutcome {
    Skipped,
    Failed,
}

#[derive(Debug, Default)]
pub struct RequestFilter<'a> {
    pub period: Option<Period>,
    pub source: Option<&'a str>,
    pub outcome: Option<RequestOutcome>,
    pub conversation: Option<Uuid>,
    pub id: Option<Uuid>,
    pub model: Option<&'a str>,
    /// A name or an id.
    pub key: Option<&'a str>,
    pub person: Option<&'a str>,
    /// A part of the app, the model or the person, in any case.
    pub search: Option<&'a str>,
    pub min_cost: Option<Money>,
    /// Only requests older than this one.
    pub before: Option<Uuid>,
}

impl RequestFilter<'_> {
    /// Queries are built, so that each filter gets a plan that uses its own index.
    fn push_rows(&self, project: &Project, query: &mut QueryBuilder<Postgres>) {
        query.push(" FROM requests WHERE project_id = ").push_bind(project.id.0);
        let ids = [
            (" AND id >= ", self.period.map(|period| first_id_at(period.start))),
            (" AND id < ", self.period.map(|period| first_id_at(period.end))),
            (" AND id < ", self.before),
            (" AND id = ", self.id),
            (" AND conversation = ", self.conversation),
        ];
        for (test, id) in ids.into_iter().filter_map(|(test, id)| Some((test, id?))) {
            query.push(test).push_bind(id);
        }
        let names = [
            (" AND source = ", self.source),
            (" AND lower(model) = ", self.model),
            (" AND person = ", self.person),
        ];
        for (test, name) in names.into_iter().filter_map(|(test, name)| Some((test, name?))) {
            query.push(test).push_bind(name.to_lowercase());
        }
        if let Some(key) = self.key {
            query
                .push(" AND key_id IN (SELECT id FROM gateway_keys WHERE project_id = ")
                .push_bind(project.id.0);
            query.push(" AND lower(").push_bind(key).push(") IN (lower(name), id::text))");
        }
        if let Some(part) = self.search {
            query
                .push(" AND strpos(lower(concat_ws(' ', source, model, person)), lower(")
                .push_bind(part)
                .push(")) > 0");
        }
        if let Some(least) = self.min_cost {
            query.push(" AND coalesce(cost, -1) >= ").push_bind(least.0);
        }
        query.push(match self.outcome {
            Some(RequestOutcome::Skipped) => " AND skipped",
            Some(RequestOutcome::Failed) => " AND status >= 400",
            None => "",
        });
    }
}

/// The lowest id that a request made at this time can have.
pub(crate) fn first_id_at(time: DateTime<Utc>) -> Uuid {
    Builder::from_unix_timestamp_millis(time.timestamp_millis().max(0).unsigned_abs(), &[0; 10])
        .into_uuid()
}

fn select(project: &Project, filter: &RequestFilter<'_>) -> QueryBuilder<Postgres> {
    let mut query = QueryBuilder::new(
        "SELECT *, (cost / 1e9)::float8 AS usd, estimated IS TRUE AS is_estimated, ping IS TRUE AS is_ping,
                (cache_miss_cost / 1e9)::float8 AS cache_miss_usd, (SELECT name FROM gateway_keys k WHERE k.id = key_id) AS key",
    );
    filter.push_rows(project, &mut query);
    query
}

impl Tenant {
    /// From after the request `cursor`.
    pub async fn requests(
        &mut self,
        reader: &Credential,
        project: &Project,
        filter: &RequestFilter<'_>,
        sort: Sort,
        cursor: Option<Uuid>,
        limit: i64,
    ) -> Result<Vec<LoggedRequest>> {
        let mut query = select(project, filter);
        match (sort, cursor) {
            (_, None) => &mut query,
            (Sort::Newest, Some(cursor)) => query.push(" AND id < ").push_bind(cursor),
            (Sort::Cost, Some(cursor)) => {
                query.push(" AND (coalesce(cost, -1), id) < (SELECT coalesce(cost, -1), id FROM requests WHERE project_id = ");
                query.push_bind(project.id.0).push(" AND id = ").push_bind(cursor).push(")")
            }
        };
        query.push(match sort {
            Sort::Newest => " ORDER BY id DESC LIMIT ",
            Sort::Cost => " ORDER BY coalesce(cost, -1) DESC, id DESC LIMIT ",
        });
        query.push_bind(limit);
        self.fetch_requests(reader, project, query).await
    }

    /// Oldest first, after the first `offset`.
    pub async fn steps(
        &mut self,
        reader: &Credential,
        project: &Project,
        conversation: Uuid,
        offset: i64,
        limit: i64,
    ) -> Result<Vec<LoggedRequest>> {
        let mut query = select(
            project,
            &RequestFilter { conversation: Some(conversation), ..RequestFilter::default() },
        );
        query.push(" ORDER BY id OFFSET ").push_bind(offset).push(" LIMIT ").push_bind(limit);
        self.fetch_requests(reader, project, query).await
    }

    /// It stops counting at `most`.
    pub async fn count_requests(
        &mut self,
        project: &Project,
        filter: &RequestFilter<'_>,
        most: i64,
    ) -> Result<i64> {
        let mut query = QueryBuilder::new("SELECT count(*) FROM (SELECT");
        filter.push_rows(project, &mut query);
        query.push(" LIMIT ").push_bind(most).push(") found");
        Ok(query.build_query_scalar().persistent(false).fetch_one(&mut *self.tx).await?)
    }

    async fn fetch_requests(
        &mut self,
        reader: &Credential,
        project: &Project,
        mut query: QueryBuilder<Postgres>,
    ) -> Result<Vec<LoggedRequest>> {
        // A prepared statement would settle on one plan for every period.
        let rows: Vec<Row> =
            query.build_query_as().persistent(false).fetch_all(&mut *self.tx).await?;
        let requests = rows.into_iter().map(|row| {
            let opened =
                row.sealed_details.and_then(|sealed| self.secret.open(project.id, &sealed));
            let json = opened.or(row.trace.map(String::into_bytes)).unwrap_or_default();
            let mut details: Details = serde_json::from_slice(&json).unwrap_or_default();
            let details_withheld =
                !reader.reads_calls_of(row.request.person.as_deref(), row.request.started_at);
            if details_withheld {
                details.remove_quotes();
            }
            LoggedRequest {
                error: details.error.take(),
                cheaper_call: details.cheaper_call.take(),
                details,
                details_withheld,
                ..row.request
            }
        });
        Ok(requests.collect())
    }
}
