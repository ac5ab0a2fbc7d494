//! Model providers. Their keys are encrypted, and only pods read them back.

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use sqlx::types::Json;
use uuid::Uuid;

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
    /// It is the organisation's, and serves every project that has none of this name.
    pub everywhere: bool,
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
            r#"SELECT name AS "name!", config AS "config!: Json<ProviderConfig>", sealed_key IS NOT NULL AS "has_api_key!",
                      project_id IS NULL AS "everywhere!"
               FROM providers_of($1, $2) WITH ORDINALITY ORDER BY ordinality"#,
            project.id.0,
            self.org.0,
        )
        .fetch_all(&mut *self.tx)
        .await?;
        let providers = rows.into_iter().zip(1..).map(|(row, position)| Provider {
            name: row.name,
            config: row.config.0,
            has_api_key: row.has_api_key,
            everywhere: row.everywhere,
            position,
        });
        Ok(providers.collect())
    }

    /// With no new `api_key`, the one that the project has had under this name stays if `provider.has_api_key`.
    pub async fn set_provider(
        &mut self,
        project: &Project,
        provider: &Provider,
        api_key: Option<&SecretString>,
    ) -> Result<()> {
        let owner = self.owner_of(project, provider);
        let sealed_key = match api_key {
            Some(key) => Some(self.secret.seal(owner, key.expose_secret().as_bytes())),
            None if provider.has_api_key => self.stored_key(project, &provider.name, owner).await?,
            None => None,
        };
        sqlx::query!(
            "WITH shared AS (DELETE FROM providers WHERE $5 AND (owner, name) = ($1, $2))
             INSERT INTO providers (project_id, org_id, name, config, sealed_key)
             VALUES (CASE WHEN NOT $5 THEN $1::uuid END, CASE WHEN $5 THEN $6::uuid END, $2, $3, $4)
             ON CONFLICT (owner, name) DO UPDATE SET config = $3, sealed_key = $4, is_starter = false",
            project.id.0,
            provider.name,
            Json(&provider.config) as _,
            sealed_key,
            provider.everywhere,
            self.org.0,
        )
        .execute(&mut *self.tx)
        .await?;

        let mut order = self.providers(project).await?;
        order.retain(|other| other.name != provider.name);
        order.insert(
            usize::from(provider.position.saturating_sub(1)).min(order.len()),
            provider.clone(),
        );
        let names: Vec<String> = order.into_iter().map(|each| each.name).collect();
        // A starter that is placed before one of the project's own providers has become one of them.
        sqlx::query!(
            "UPDATE providers SET position = array_position($2, name), is_starter = is_starter AND array_position($2, name) > $3
             WHERE owner = $1 AND name = ANY($2)",
            owner,
            &names,
            i32::from(provider.position),
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Says of a new project's providers that they give way to the organisation's.
    pub async fn mark_starters(&mut self, project: &Project) -> Result<()> {
        sqlx::query!("UPDATE providers SET is_starter = true WHERE owner = $1", project.id.0)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    pub async fn delete_provider(&mut self, project: &Project, provider: &Provider) -> Result<()> {
        sqlx::query!(
            "DELETE FROM providers WHERE owner = $1 AND name = $2",
            self.owner_of(project, provider),
            provider.name
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    fn owner_of(&self, project: &Project, provider: &Provider) -> Uuid {
        if provider.everywhere { self.org.0 } else { project.id.0 }
    }

    /// Encrypted for `owner`, unless it cannot be opened.
    async fn stored_key(
        &mut self,
        project: &Project,
        name: &str,
        owner: Uuid,
    ) -> Result<Option<Vec<u8>>> {
        let row = sqlx::query!(
            r#"SELECT owner AS "owner!", sealed_key AS "sealed!" FROM providers_of($1, $2) WHERE name = $3 AND sealed_key IS NOT NULL"#,
            project.id.0,
            self.org.0,
            name,
        );
        Ok(row.fetch_optional(&mut *self.tx).await?.map(|row| {
            self.secret
                .open(row.owner, &row.sealed)
                .map_or(row.sealed, |key| self.secret.seal(owner, &key))
        }))
    }
}
