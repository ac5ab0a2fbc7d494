//! Each conversation's totals.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::{FromRow, Postgres, QueryBuilder};
use uuid::Uuid;

use crate::{Period, Project, Result, Sort, Tenant};

/// Over its whole life, also the calls that have left the request log.
#[derive(Debug, Serialize, JsonSchema, FromRow)]
pub struct ConversationTotals {
    pub id: Uuid,
    pub source: String,
    pub started_at: DateTime<Utc>,
    pub last_call_at: DateTime<Utc>,
    pub requests: i64,
    /// Null if no call had a price.
    pub usd: Option<f64>,
    #[sqlx(rename = "unpriced")]
    pub unpriced_requests: i64,
    pub skips: i64,
    pub errors: i64,
    /// These two are null where they were not recorded.
    pub pings: Option<i64>,
    #[sqlx(rename = "misses")]
    pub cache_misses: Option<i64>,
    /// The holdout kept it without any saver.
    pub held_out: bool,
}

impl ConversationTotals {
    /// The agent's own, without the pings.
    pub fn calls(&self) -> i64 {
        self.requests - self.pings.unwrap_or(0)
    }
}

fn select(project: &Project) -> QueryBuilder<Postgres> {
    let mut query = QueryBuilder::new(
        "SELECT *, CASE WHEN cost > 0 OR unpriced = 0 THEN (cost / 1e9)::float8 END AS usd FROM conversations WHERE project_id = ",
    );
    query.push_bind(project.id.0);
    query
}

impl Tenant {
    pub async fn conversation(
        &mut self,
        project: &Project,
        id: Uuid,
    ) -> Result<Option<ConversationTotals>> {
        Ok(select(project)
            .push(" AND id = ")
            .push_bind(id)
            .build_query_as()
            .fetch_optional(&mut *self.tx)
            .await?)
    }

    /// Those that were under way in the period, from after the conversation `cursor`.
    pub async fn conversations(
        &mut self,
        project: &Project,
        period: Period,
        (source, search): (Option<&str>, Option<&str>),
        sort: Sort,
        cursor: Option<Uuid>,
        limit: i64,
    ) -> Result<Vec<ConversationTotals>> {
        let order = match sort {
            Sort::Newest => "started_at",
            Sort::Cost => "cost",
        };
        let mut query = select(project);
        query.push(" AND last_call_hour > ").push_bind(period.start - chrono::TimeDelta::hours(1));
        query
            .push(" AND last_call_at >= ")
            .push_bind(period.start)
            .push(" AND started_at < ")
            .push_bind(period.end);
        if let Some(source) = source {
            query.push(" AND source = ").push_bind(source);
        }
        if let Some(part) = search {
            query.push(" AND strpos(source || ' ' || id, lower(").push_bind(part).push(")) > 0");
        }
        if let Some(cursor) = cursor {
            query.push(format_args!(
                " AND ({order}, id) < (SELECT {order}, id FROM conversations WHERE project_id = "
            ));
            query.push_bind(project.id.0).push(" AND id = ").push_bind(cursor).push(")");
        }
        query.push(format_args!(" ORDER BY {order} DESC, id DESC LIMIT ")).push_bind(limit);
        Ok(query.build_query_as().fetch_all(&mut *self.tx).await?)
    }
}
