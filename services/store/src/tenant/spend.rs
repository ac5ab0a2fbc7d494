//! Reading spend, by any of its groups.

use chrono::{DateTime, Utc};
use proxium_engine::units::Money;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, Postgres, QueryBuilder};
use strum::{Display, VariantArray};
use uuid::Uuid;

use crate::{Period, Project, Result, Tenant};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Group {
    Project,
    App,
    Model,
    Key,
    Person,
    Day,
    Time,
}

/// A group that was not asked for is `None`. So is one that was not recorded.
#[derive(Debug, FromRow)]
pub struct SpendSums {
    #[sqlx(default)]
    pub project_id: Option<Uuid>,
    #[sqlx(default)]
    pub source: Option<String>,
    #[sqlx(default)]
    pub model: Option<String>,
    #[sqlx(default)]
    pub key_id: Option<Uuid>,
    /// Empty for a key that has no owner.
    #[sqlx(default)]
    pub person: Option<String>,
    /// For a day or a time.
    #[sqlx(default)]
    pub bucket: Option<DateTime<Utc>>,
    pub requests: i64,
    pub priced: i64,
    pub unpriced: i64,
    pub unpriced_tokens: Option<i64>,
    pub estimated: Option<i64>,
    cost: i64,
    net: i64,
}

impl SpendSums {
    pub fn cost(&self) -> Money {
        Money(self.cost)
    }

    pub fn net(&self) -> Money {
        Money(self.net)
    }
}

impl Tenant {
    /// The query is built, so that it groups by no more than it must.
    pub async fn spend(
        &mut self,
        projects: &[Project],
        period: Period,
        source: Option<&str>,
        groups: &[Group],
        limit: i64,
    ) -> Result<Vec<SpendSums>> {
        let columns = [
            (groups.contains(&Group::Project), "project_id"),
            (groups.contains(&Group::App), "source"),
            (groups.contains(&Group::Model), "CASE WHEN key_id <> nil THEN model END AS model"),
            (groups.contains(&Group::Key), "nullif(key_id, nil) AS key_id"),
            (groups.contains(&Group::Person), "CASE WHEN key_id <> nil THEN person END AS person"),
            (groups.contains(&Group::Day) || groups.contains(&Group::Time), "bucket"),
        ];
        let columns: Vec<&str> = columns
            .into_iter()
            .filter_map(|(is_wanted, column)| is_wanted.then_some(column))
            .collect();
        let cover = period.cover();
        let mut query = QueryBuilder::<Postgres>::new("SELECT ");
        for column in &columns {
            query.push(column).push(", ");
        }
        query.push(
            "sum(requests)::bigint AS requests, sum(priced)::bigint AS priced, sum(unpriced)::bigint AS unpriced,
             sum(unpriced_tokens)::bigint AS unpriced_tokens, sum(estimated)::bigint AS estimated,
             least(sum(cost), 9e18)::bigint AS cost, greatest(least(sum(net), 9e18), -9e18)::bigint AS net
             FROM (SELECT '00000000-0000-0000-0000-000000000000'::uuid) AS constants (nil), unnest(",
        );
        query
            .push_bind(projects.iter().map(|project| project.id.0).collect::<Vec<_>>())
            .push(") AS p (id), unnest(");
        query.separated(", ").push_bind(cover.grains).push_bind(cover.from).push_bind(cover.until);
        // OFFSET 0 keeps each range an index scan of its own.
        query.push(
            ") AS c (grain, since, until),
             LATERAL (SELECT * FROM spend
                      WHERE project_id = p.id AND grain_seconds = c.grain AND bucket >= c.since AND bucket < c.until OFFSET 0) s",
        );
        if let Some(source) = source {
            query.push(" WHERE source = ").push_bind(source);
        }
        query.push(" GROUP BY ()");
        for place in 1..=columns.len() {
            query.push(", ").push(place);
        }
        query.push(" HAVING count(*) > 0 LIMIT ").push_bind(limit);
        Ok(query.build_query_as().fetch_all(&mut *self.tx).await?)
    }

    /// Of revoked keys too.
    pub async fn key_names(&mut self, ids: &[Uuid]) -> Result<Vec<(Uuid, String)>> {
        let rows = sqlx::query!("SELECT id, name FROM gateway_keys WHERE id = ANY($1)", ids);
        Ok(rows.fetch_all(&mut *self.tx).await?.into_iter().map(|row| (row.id, row.name)).collect())
    }
}
