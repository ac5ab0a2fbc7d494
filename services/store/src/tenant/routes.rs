//! Routes: a model name that stands for providers' models, in order of fallback.

use std::collections::BTreeMap;

use sqlx::types::Json;

use crate::{Project, Result, RouteTarget, Tenant};

impl Tenant {
    pub async fn routes(
        &mut self,
        project: &Project,
    ) -> Result<BTreeMap<String, Vec<RouteTarget>>> {
        let rows = sqlx::query!(
            r#"SELECT name, targets AS "targets: Json<Vec<RouteTarget>>" FROM routes WHERE project_id = $1"#,
            project.id.0
        );
        Ok(rows
            .fetch_all(&mut *self.tx)
            .await?
            .into_iter()
            .map(|row| (row.name, row.targets.0))
            .collect())
    }

    pub async fn set_route(
        &mut self,
        project: &Project,
        name: &str,
        targets: &[RouteTarget],
    ) -> Result<()> {
        sqlx::query!(
            "INSERT INTO routes VALUES ($1, $2, $3) ON CONFLICT (project_id, name) DO UPDATE SET targets = excluded.targets",
            project.id.0,
            name,
            Json(targets) as _,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    pub async fn delete_route(&mut self, project: &Project, name: &str) -> Result<()> {
        sqlx::query!("DELETE FROM routes WHERE project_id = $1 AND name = $2", project.id.0, name)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }
}
