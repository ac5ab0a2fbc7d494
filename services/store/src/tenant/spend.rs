//! Reading spend, by any of its groups.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::TryStreamExt;
use proxium_engine::units::Money;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::{Postgres, QueryBuilder, Row};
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
    Team,
    Repository,
    Day,
    Time,
}

/// A report with more rows is refused.
pub const MAX_SPEND_ROWS: i64 = 200_000;

pub struct SpendQuery<'a> {
    pub period: Period,
    pub app: Option<&'a str>,
    pub person: Option<&'a str>,
    pub groups: &'a [Group],
    /// At most [`MAX_SPEND_ROWS`].
    pub max_rows: i64,
}

#[derive(Debug)]
pub struct SpendRow {
    /// For each group. Rows share their texts, since a year's report has many rows and few names.
    pub names: Box<[Option<Arc<str>>]>,
    pub sums: SpendSums,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SpendSums {
    pub requests: i64,
    pub priced: i64,
    pub unpriced: i64,
    /// These two are `None` where they were not recorded.
    pub unpriced_tokens: Option<i64>,
    pub estimated: Option<i64>,
    pub cost: Money,
    pub net: Money,
}

impl SpendSums {
    fn plus(self, other: Self) -> Self {
        let known =
            |a: Option<i64>, b: Option<i64>| a.into_iter().chain(b).reduce(i64::saturating_add);
        Self {
            requests: self.requests + other.requests,
            priced: self.priced + other.priced,
            unpriced: self.unpriced + other.unpriced,
            unpriced_tokens: known(self.unpriced_tokens, other.unpriced_tokens),
            estimated: known(self.estimated, other.estimated),
            cost: self.cost + other.cost,
            net: self.net + other.net,
        }
    }
}

impl SpendRow {
    /// `None` if it was not recorded, and empty if there is none, as for a key that has no owner.
    pub fn name(&self, place: usize) -> Option<&str> {
        self.names.get(place)?.as_deref()
    }
}

impl Group {
    /// The oldest calls are under the nil key, which has no row.
    fn column(self, period: Period) -> String {
        let recorded = |column: &str| format!("CASE WHEN k.id IS NOT NULL THEN {column} END");
        match self {
            Self::Project => "p.name".to_owned(),
            Self::App => "s.source".to_owned(),
            Self::Key => "k.name".to_owned(),
            Self::Model | Self::Person | Self::Team | Self::Repository => {
                recorded(&format!("s.{self}"))
            }
            Self::Day => "to_char(bucket AT TIME ZONE 'UTC', 'YYYY-MM-DD')".to_owned(),
            Self::Time => format!(
                r#"to_char(date_bin('{} s', bucket, 'epoch') AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS+00:00')"#,
                period.chart_grain()
            ),
        }
    }
}

impl SpendQuery<'_> {
    /// It is built, so that it groups by no more than it must.
    fn build(&self, projects: &[Project]) -> QueryBuilder<Postgres> {
        let mut query = QueryBuilder::new("SELECT ");
        for group in self.groups {
            query.push(format_args!(
                r#"({}) COLLATE "C" AS by_{group}, "#,
                group.column(self.period)
            ));
        }
        query.push(
            "sum(requests)::bigint AS requests, sum(priced)::bigint AS priced, sum(unpriced)::bigint AS unpriced,
             sum(unpriced_tokens)::bigint AS unpriced_tokens, sum(estimated)::bigint AS estimated,
             least(sum(cost), 9e18)::bigint AS cost, greatest(least(sum(net), 9e18), -9e18)::bigint AS net,
             count(*) OVER () AS rows
             FROM unnest(",
        );
        let (ids, names): (Vec<Uuid>, Vec<String>) =
            projects.iter().map(|project| (project.id.0, project.name.clone())).collect();
        query.push_bind(ids).push(", ").push_bind(names).push(") AS p (id, name), unnest(");
        let cover = self.period.cover();
        query.separated(", ").push_bind(cover.grains).push_bind(cover.from).push_bind(cover.until);
        // OFFSET 0 keeps each range an index scan of its own.
        query.push(
            ") AS c (grain, since, until), LATERAL (
                 SELECT * FROM all_spend
                 WHERE project_id = p.id AND grain_seconds = c.grain AND bucket >= c.since AND bucket < c.until OFFSET 0
             ) s LEFT JOIN gateway_keys k ON k.id = key_id WHERE true",
        );
        for (test, name) in [(" AND s.source = ", self.app), (" AND person = ", self.person)] {
            if let Some(name) = name {
                query.push(test).push_bind(name);
            }
        }
        let named = |is_time: fn(&&Group) -> bool| -> String {
            self.groups.iter().filter(is_time).map(|group| format!(", by_{group}")).collect()
        };
        let (all, times) =
            (named(|_| true), named(|group| matches!(group, Group::Day | Group::Time)));
        query.push(format_args!(" GROUP BY (){all} HAVING count(*) > 0 ORDER BY rows{times}, cost DESC{all} LIMIT {MAX_SPEND_ROWS}"));
        query
    }
}

impl Tenant {
    /// The rows and their total. They are by day or time if that is a group, and then the dearest first.
    /// `None` if that is too many rows. Each is converted as it arrives, so that the report is in memory once.
    pub async fn spend<T>(
        &mut self,
        projects: &[Project],
        query: &SpendQuery<'_>,
        convert: impl Fn(SpendRow) -> T,
    ) -> Result<Option<(Vec<T>, SpendSums)>> {
        let mut built = query.build(projects);
        let mut found = built.build().persistent(false).fetch(&mut *self.tx);
        let mut texts: HashSet<Arc<str>> = HashSet::new();
        let (mut rows, mut total) = (Vec::new(), None);
        while let Some(row) = found.try_next().await? {
            let count: i64 = row.try_get("rows")?;
            if count > query.max_rows {
                return Ok(None);
            }
            rows.reserve_exact(count as usize - rows.len());
            let mut names = Vec::with_capacity(query.groups.len());
            for place in 0..query.groups.len() {
                let name = row.try_get::<Option<&str>, _>(place)?;
                let shared =
                    name.map(|name| texts.get(name).cloned().unwrap_or_else(|| name.into()));
                texts.extend(shared.clone());
                names.push(shared);
            }
            let sums = SpendSums {
                requests: row.try_get("requests")?,
                priced: row.try_get("priced")?,
                unpriced: row.try_get("unpriced")?,
                unpriced_tokens: row.try_get("unpriced_tokens")?,
                estimated: row.try_get("estimated")?,
                cost: Money(row.try_get("cost")?),
                net: Money(row.try_get("net")?),
            };
            total = Some(total.map_or(sums, |total| sums.plus(total)));
            rows.push(convert(SpendRow { names: names.into(), sums }));
        }
        let nothing =
            SpendSums { unpriced_tokens: Some(0), estimated: Some(0), ..SpendSums::default() };
        Ok(Some((rows, total.unwrap_or(nothing))))
    }
}
