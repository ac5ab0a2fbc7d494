//! Plan reuse settings, gates and recorded steps.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use proxium_engine::ledger::Books;
use proxium_engine::plan::{Pair, Scores, Settings};
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;

use crate::{Project, Result, Tenant};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Rescoring {
    pub at: DateTime<Utc>,
    #[serde(flatten)]
    pub scores: Scores,
}

impl Tenant {
    /// Newest first.
    pub async fn rescorings(&mut self, project: &Project, limit: i64) -> Result<Vec<Rescoring>> {
        let rows = sqlx::query!(
            r#"SELECT at, scores AS "scores: Json<Scores>" FROM rescorings WHERE project_id = $1 ORDER BY at DESC LIMIT $2"#,
            project.id.0,
            limit,
        );
        Ok(rows
            .fetch_all(&mut *self.tx)
            .await?
            .into_iter()
            .map(|row| Rescoring { at: row.at, scores: row.scores.0 })
            .collect())
    }

    /// By app, or `*`.
    pub async fn plan_settings(&mut self, project: &Project) -> Result<BTreeMap<String, Settings>> {
        let rows = sqlx::query!(
            r#"SELECT source, settings AS "settings: Json<Settings>" FROM plan_settings WHERE project_id = $1"#,
            project.id.0,
        );
        Ok(rows.fetch_all(&mut *self.tx).await?.into_iter().map(|row| (row.source, row.settings.0)).collect())
    }

    /// `None` removes the row. Apps that are off afterwards lose their recorded steps.
    pub async fn set_plan_settings(
        &mut self,
        project: &Project,
        source: &str,
        settings: Option<&Settings>,
    ) -> Result<()> {
        match settings {
            Some(settings) => sqlx::query!(
                "INSERT INTO plan_settings VALUES ($1, $2, $3)
                 ON CONFLICT (project_id, source) DO UPDATE SET settings = excluded.settings",
                project.id.0,
                source,
                Json(settings) as _,
            ),
            None => sqlx::query!(
                "DELETE FROM plan_settings WHERE project_id = $1 AND source = $2",
                project.id.0,
                source
            ),
        }
        .execute(&mut *self.tx)
        .await?;
        sqlx::query!(
            "DELETE FROM recorded_steps WHERE project_id = $1 AND plan_mode(project_id, source) = 'off'",
            project.id.0
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Every app that has made a call, or only `source`, with its gates.
    pub async fn apps(&mut self, project: &Project, source: Option<&str>) -> Result<BTreeMap<String, Books>> {
        let rows = sqlx::query!(
            r#"SELECT name, gates AS "gates: Json<Books>" FROM apps WHERE project_id = $1 AND ($2::text IS NULL OR name = $2)"#,
            project.id.0,
            source,
        );
        Ok(rows.fetch_all(&mut *self.tx).await?.into_iter().map(|row| (row.name, row.gates.0)).collect())
    }

    /// Resets one app's gates, or every app's, and returns how many there were.
    pub async fn reset_gates(
        &mut self,
        project: &Project,
        source: Option<&str>,
        pair: Option<&Pair>,
    ) -> Result<usize> {
        let rows = sqlx::query!(
            r#"SELECT name, gates AS "gates: Json<Books>" FROM apps
               WHERE project_id = $1 AND ($2::text IS NULL OR name = $2) ORDER BY name COLLATE "C" FOR NO KEY UPDATE"#,
            project.id.0,
            source,
        );
        let mut count = 0;
        for mut row in rows.fetch_all(&mut *self.tx).await? {
            count += row.gates.reset(pair);
            sqlx::query!(
                "UPDATE apps SET gates = $3 WHERE project_id = $1 AND name = $2",
                project.id.0,
                row.name,
                row.gates as _
            )
            .execute(&mut *self.tx)
            .await?;
        }
        crate::pod::announce(&mut self.tx, &[project.id.0]).await?;
        Ok(count)
    }

    pub async fn count_recorded_steps(&mut self, project: &Project, source: Option<&str>) -> Result<i64> {
        let count = sqlx::query_scalar!(
            r#"SELECT count(*) AS "count!" FROM recorded_steps WHERE project_id = $1 AND ($2::text IS NULL OR source = $2)"#,
            project.id.0,
            source,
        );
        Ok(count.fetch_one(&mut *self.tx).await?)
    }
}
