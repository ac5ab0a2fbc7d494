//! Any saver's settings.

use proxium_engine::savers::ProjectSettings;
use serde::Serialize;
use serde_json::json;
use sqlx::types::Json;

use crate::{Project, Result, Tenant};

impl Tenant {
    /// Every saver's rows; or only those that bear on `source`.
    pub async fn all_settings(
        &mut self,
        project: &Project,
        source: Option<&str>,
    ) -> Result<ProjectSettings> {
        let settings = sqlx::query_scalar!(
            r#"SELECT json_object_agg(saver, by_app) AS "settings: Json<ProjectSettings>" FROM (
                   SELECT saver, json_object_agg(source, settings) AS by_app FROM app_settings
                   WHERE project_id = $1 AND ($2::text IS NULL OR source IN ($2, '*')) GROUP BY saver) s"#,
            project.id.0,
            source,
        );
        Ok(settings.fetch_one(&mut *self.tx).await?.unwrap_or_default().0)
    }

    /// Sets a row of the settings that are stored under `kind`. `None` removes it.
    pub async fn set_settings(
        &mut self,
        project: &Project,
        kind: &str,
        source: &str,
        settings: Option<impl Serialize>,
    ) -> Result<()> {
        let query = match settings {
            Some(settings) => sqlx::query!(
                "INSERT INTO app_settings (project_id, saver, source, settings) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (project_id, saver, source) DO UPDATE SET settings = excluded.settings",
                project.id.0,
                kind,
                source,
                json!(settings),
            ),
            None => sqlx::query!(
                "DELETE FROM app_settings WHERE (project_id, saver, source) = ($1, $2, $3)",
                project.id.0,
                kind,
                source,
            ),
        };
        query.execute(&mut *self.tx).await?;
        Ok(())
    }
}
