//! What pods tell each other about conversations whose cache is kept warm.

use proxium_engine::cache::Activity;
use uuid::Uuid;

use crate::{ProjectId, Result, Store};

impl Store {
    pub(super) async fn activity(
        &self,
        project: ProjectId,
        conversation: u128,
    ) -> Result<Activity> {
        let noted = sqlx::query_as!(
            Activity,
            "SELECT moved_ms, visited_ms, pinged_ms FROM conversation_activity WHERE (project_id, conversation) = ($1, $2)",
            project.0,
            Uuid::from_u128(conversation),
        );
        Ok(noted.fetch_optional(&self.pool).await?.unwrap_or_default())
    }

    pub(super) async fn note_activity(
        &self,
        project: ProjectId,
        conversation: u128,
        activity: Activity,
    ) -> Result<()> {
        sqlx::query!(
            "INSERT INTO conversation_activity AS a (project_id, conversation, moved_ms, visited_ms, pinged_ms)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (project_id, conversation) DO UPDATE SET
                 moved_ms = greatest(a.moved_ms, $3), visited_ms = greatest(a.visited_ms, $4), pinged_ms = greatest(a.pinged_ms, $5)",
            project.0,
            Uuid::from_u128(conversation),
            activity.moved_ms,
            activity.visited_ms,
            activity.pinged_ms,
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
