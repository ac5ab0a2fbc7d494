//! Pruning's marks.

use proxium_engine::prune::MarkLine;
use sqlx::types::Json;

use crate::{Period, Project, Result, Tenant};

impl Tenant {
    /// The marks of the 100 conversations that were last active, newest conversation first.
    pub async fn marks(
        &mut self,
        project: &Project,
        source: Option<&str>,
        period: Period,
    ) -> Result<Vec<MarkLine>> {
        let rows = sqlx::query!(
            r#"SELECT conversation, marks AS "marks: Json<Vec<MarkLine>>" FROM prune_marks
               WHERE project_id = $1 AND ($2::text IS NULL OR source = $2) AND called_at >= $3 AND called_at < $4
               ORDER BY called_at DESC LIMIT 100"#,
            project.id.0,
            source,
            period.start,
            period.end,
        );
        let marks = rows.fetch_all(&mut *self.tx).await?.into_iter().flat_map(|row| {
            let marks = MarkLine::newest_first(row.marks.0).into_iter();
            marks.map(move |mark| MarkLine {
                conversation: Some(row.conversation.to_string()),
                ..mark
            })
        });
        Ok(marks.collect())
    }
}
