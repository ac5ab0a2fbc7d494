//! Pruning's settings and marks.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use proxium_engine::prune::{MarkLine, Settings};
use sqlx::types::Json;

use crate::{Project, Result, Tenant};

impl Tenant {
    /// By app, or `*`.
    pub async fn prune_settings(&mut self, project: &Project) -> Result<BTreeMap<String, Settings>> {
        let rows = sqlx::query!(
            r#"SELECT source, settings AS "settings: Json<Settings>" FROM prune_settings WHERE project_id = $1"#,
            project.id.0,
        );
        Ok(rows.fetch_all(&mut *self.tx).await?.into_iter().map(|row| (row.source, row.settings.0)).collect())
    }

    /// `None` removes the row.
    pub async fn set_prune_settings(
        &mut self,
        project: &Project,
        source: &str,
        settings: Option<&Settings>,
    ) -> Result<()> {
        match settings {
            Some(settings) => sqlx::query!(
                "INSERT INTO prune_settings VALUES ($1, $2, $3)
                 ON CONFLICT (project_id, source) DO UPDATE SET settings = excluded.settings",
                project.id.0,
                source,
                Json(settings) as _,
            ),
            None => sqlx::query!(
                "DELETE FROM prune_settings WHERE project_id = $1 AND source = $2",
                project.id.0,
                source
            ),
        }
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// The marks of the 100 conversations that were last active, newest conversation first.
    pub async fn marks(
        &mut self,
        project: &Project,
        source: Option<&str>,
        since: DateTime<Utc>,
    ) -> Result<Vec<MarkLine>> {
        let rows = sqlx::query_scalar!(
            r#"SELECT marks AS "marks: Json<Vec<MarkLine>>" FROM prune_marks
               WHERE project_id = $1 AND ($2::text IS NULL OR source = $2) AND called_at >= $3
               ORDER BY called_at DESC LIMIT 100"#,
            project.id.0,
            source,
            since,
        );
        Ok(rows.fetch_all(&mut *self.tx).await?.into_iter().flat_map(|marks| marks.0).collect())
    }
}
