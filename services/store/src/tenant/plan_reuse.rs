//! Plan reuse gates and recorded steps.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use proxium_engine::plan::{Pair, Scores};
use proxium_engine::savers::AppState;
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

    /// Recorded steps hold tool results, so apps with plan reuse off keep none.
    pub async fn delete_unwanted_steps(&mut self, project: &Project) -> Result<()> {
        sqlx::query!(
            "DELETE FROM recorded_steps WHERE project_id = $1 AND plan_mode(project_id, source) = 'off'",
            project.id.0
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Every app that has made a call, or only `source`, with its gates.
    pub async fn apps(
        &mut self,
        project: &Project,
        source: Option<&str>,
    ) -> Result<BTreeMap<String, AppState>> {
        let rows = sqlx::query!(
            r#"SELECT name, gates AS "gates: Json<AppState>" FROM apps WHERE project_id = $1 AND ($2::text IS NULL OR name = $2)"#,
            project.id.0,
            source,
        );
        Ok(rows
            .fetch_all(&mut *self.tx)
            .await?
            .into_iter()
            .map(|row| (row.name, row.gates.0))
            .collect())
    }

    pub async fn app_names(&mut self, project: &Project) -> Result<Vec<String>> {
        let names = sqlx::query_scalar!(
            "SELECT name FROM apps WHERE project_id = $1 ORDER BY name",
            project.id.0
        );
        Ok(names.fetch_all(&mut *self.tx).await?)
    }

    /// Resets one app's gates, or every app's, and returns how many there were.
    pub async fn reset_gates(
        &mut self,
        project: &Project,
        source: Option<&str>,
        pair: Option<&Pair>,
    ) -> Result<usize> {
        let rows = sqlx::query!(
            r#"SELECT name, gates AS "gates: Json<AppState>" FROM apps
               WHERE project_id = $1 AND ($2::text IS NULL OR name = $2) ORDER BY name COLLATE "C" FOR NO KEY UPDATE"#,
            project.id.0,
            source,
        );
        let mut count = 0;
        for mut row in rows.fetch_all(&mut *self.tx).await? {
            count += row.gates.0.gates.reset(pair);
            sqlx::query!(
                "UPDATE apps SET gates = $3 WHERE project_id = $1 AND name = $2",
                project.id.0,
                row.name,
                row.gates as _
            )
            .execute(&mut *self.tx)
            .await?;
        }
        crate::pod::announce(&mut self.tx, [proxium_backend::Change::Project(project.id)]).await?;
        Ok(count)
    }

    pub async fn count_recorded_steps(
        &mut self,
        project: &Project,
        source: Option<&str>,
    ) -> Result<i64> {
        let count = sqlx::query_scalar!(
            r#"SELECT count(*) AS "count!" FROM recorded_steps WHERE project_id = $1 AND ($2::text IS NULL OR source = $2)"#,
            project.id.0,
            source,
        );
        Ok(count.fetch_one(&mut *self.tx).await?)
    }
}
