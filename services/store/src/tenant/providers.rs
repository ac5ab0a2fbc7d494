//! Model providers. Their keys are encrypted, and only pods read them back.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use sqlx::types::Json;

use super::first_id_at;
use crate::{Project, ProviderConfig, Result, Tenant};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Provider {
    pub name: String,
    #[serde(flatten)]
    pub config: ProviderConfig,
    pub has_api_key: bool,
    /// Its place in the order of choice. The first is 1.
    pub position: u16,
}

/// How a provider has fared in the last hour, on all pods.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct ProviderHealth {
    /// Attempts that got a 429, a 5xx or no answer, or that had to be made again.
    pub recent_failures: i64,
    pub last_failure_at: Option<DateTime<Utc>>,
    /// Until then, some pod tries a route's other targets first.
    pub passed_over_until: Option<DateTime<Utc>>,
}

impl Tenant {
    /// By name, for the providers that have failed.
    pub async fn provider_health(
        &mut self,
        project: &Project,
        now: DateTime<Utc>,
    ) -> Result<BTreeMap<String, ProviderHealth>> {
        let rows = sqlx::query!(
            r#"SELECT provider, count(*) AS "failures!", max(started_at) AS last_failure_at,
                      max(passed_over_until) AS passed_over_until
               FROM requests
               WHERE project_id = $1 AND id >= $2 AND status >= 400 AND (fell_back OR status = 429 OR status >= 500)
               GROUP BY provider"#,
            project.id.0,
            first_id_at(now - TimeDelta::hours(1)),
        );
        let health = rows.fetch_all(&mut *self.tx).await?.into_iter().map(|row| {
            let health = ProviderHealth {
                recent_failures: row.failures,
                last_failure_at: row.last_failure_at,
                passed_over_until: row.passed_over_until.filter(|until| *until > now),
            };
            (row.provider, health)
        });
        Ok(health.collect())
    }

    /// In the order that they are chosen in.
    pub async fn providers(&mut self, project: &Project) -> Result<Vec<Provider>> {
        let rows = sqlx::query!(
            r#"SELECT name, config AS "config: Json<ProviderConfig>", sealed_key IS NOT NULL AS "has_api_key!"
               FROM providers WHERE project_id = $1 ORDER BY position, name"#,
            project.id.0,
        )
        .fetch_all(&mut *self.tx)
        .await?;
        let providers = rows.into_iter().zip(1..).map(|(row, position)| Provider {
            name: row.name,
            config: row.config.0,
            has_api_key: row.has_api_key,
            position,
        });
        Ok(providers.collect())
    }

    /// With no new `api_key`, the stored one stays if `provider.has_api_key`.
    pub async fn set_provider(
        &mut self,
        project: &Project,
        provider: &Provider,
        api_key: Option<&SecretString>,
    ) -> Result<()> {
        sqlx::query!(
            "INSERT INTO providers AS p (project_id, name, config, sealed_key) VALUES ($1, $2, $3, $4)
             ON CONFLICT (project_id, name) DO UPDATE SET
                 config = excluded.config,
                 sealed_key = CASE WHEN $5 THEN coalesce(excluded.sealed_key, p.sealed_key) END",
            project.id.0,
            provider.name,
            Json(&provider.config) as _,
            api_key.map(|key| self.secret.seal(project.id, key.expose_secret().as_bytes())),
            provider.has_api_key,
        )
        .execute(&mut *self.tx)
        .await?;
        sqlx::query!(
            "WITH wanted AS (
                 SELECT name, row_number() OVER (ORDER BY position, name)::float8 AS place
                 FROM providers WHERE project_id = $1 AND name <> $2
                 UNION ALL SELECT $2, $3::int - 0.5),
             ordered AS (SELECT name, row_number() OVER (ORDER BY place) AS position FROM wanted)
             UPDATE providers p SET position = ordered.position
             FROM ordered WHERE p.project_id = $1 AND p.name = ordered.name",
            project.id.0,
            provider.name,
            i32::from(provider.position),
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    pub async fn delete_provider(&mut self, project: &Project, name: &str) -> Result<()> {
        sqlx::query!(
            "DELETE FROM providers WHERE project_id = $1 AND name = $2",
            project.id.0,
            name
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}
