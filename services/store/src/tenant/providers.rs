//! Model providers. Their keys are encrypted, and only pods read them back.

use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use sqlx::types::Json;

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

impl Tenant {
    /// In the order that they are chosen in.
    pub async fn providers(&mut self, project: &Project) -> Result<Vec<Provider>> {
        let rows = sqlx::query!(
            r#"SELECT name, config AS "config: Json<ProviderConfig>", sealed_key IS NOT NULL AS "has_api_key!"
               FROM providers WHERE project_id = $1 ORDER BY set_at DESC"#,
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
        // The order is kept in `set_at`, latest first, since that is what pods of release 0.1.0 go by.
        sqlx::query!(
            "WITH places AS (
                 SELECT name, row_number() OVER (ORDER BY set_at DESC)::float8 AS place
                 FROM providers WHERE project_id = $1 AND name <> $2
                 UNION ALL SELECT $2, $3::int - 0.5)
             UPDATE providers p SET set_at = now() - place * interval '1 second'
             FROM places WHERE p.project_id = $1 AND p.name = places.name",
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
