//! Holds each project to its cap on apps, however many pods meet new ones at once.

use std::collections::BTreeSet;

use proxium_backend::Change;
use uuid::Uuid;

use super::{Record, announce};
use crate::{MAX_APPS, ProjectId, Result, Store};

impl Store {
    /// Adds the apps that are new, as far as there is room. Returns the others.
    pub(super) async fn admit_apps(&self, records: &[&Record]) -> Result<BTreeSet<(Uuid, String)>> {
        let apps: BTreeSet<(Uuid, &str)> = records
            .iter()
            .map(|record| (record.project.0, record.request.source.as_str()))
            .collect();
        let (projects, names): (Vec<Uuid>, Vec<&str>) = apps.into_iter().collect();
        let unknown = sqlx::query!(
            r#"SELECT project AS "project!", app AS "app!" FROM unnest($1::uuid[], $2::text[]) AS given (project, app)
               WHERE NOT EXISTS (SELECT FROM apps WHERE (project_id, name) = (project, app)) ORDER BY project"#,
            &projects,
            &names as _,
        )
        .fetch_all(&self.pool)
        .await?;

        let mut refused = BTreeSet::new();
        for of_project in unknown.chunk_by(|a, b| a.project == b.project) {
            let names: Vec<&str> = of_project.iter().map(|row| row.app.as_str()).collect();
            let project = of_project[0].project;
            refused
                .extend(self.admit(project, &names).await?.into_iter().map(|name| (project, name)));
        }
        Ok(refused)
    }

    /// Returns the names that found no room.
    async fn admit(&self, project: Uuid, names: &[&str]) -> Result<Vec<String>> {
        let mut tx = self.pool.begin().await?;
        sqlx::query!(
            "SELECT pg_advisory_xact_lock(hashtext('proxium apps'), hashtext($1::uuid::text))",
            project
        )
        .execute(&mut *tx)
        .await?;
        let refused = sqlx::query_scalar!(
            r#"WITH new AS (
                   SELECT app, row_number() OVER () + (SELECT count(*) FROM apps WHERE project_id = $1) <= $3
                               OR EXISTS (SELECT FROM app_settings WHERE (project_id, source) = ($1, app)) AS has_room
                   FROM unnest($2::text[]) AS app
                   WHERE NOT EXISTS (SELECT FROM apps WHERE (project_id, name) = ($1, app))),
               added AS (INSERT INTO apps (project_id, name) SELECT $1, app FROM new WHERE has_room ON CONFLICT DO NOTHING)
               SELECT app AS "app!" FROM new WHERE NOT has_room"#,
            project,
            names as _,
            MAX_APPS as i64,
        )
        .fetch_all(&mut *tx)
        .await?;
        announce(&mut tx, [Change::Project(ProjectId(project))]).await?;
        tx.commit().await?;
        Ok(refused)
    }
}
