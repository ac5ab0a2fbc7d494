//! Pruning's marks.

use chrono::{DateTime, Utc};
use proxium_engine::prune::MarkLine;
use sqlx::types::Json;

use crate::{Project, Result, Tenant};

impl Tenant {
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
