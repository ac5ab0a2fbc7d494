//! The last step of rotating the secret.

use crate::{ProjectId, Result, Store};

impl Store {
    /// Encrypts every provider key again under the present secret. Returns how many it could, and how many it could not open.
    pub async fn reseal(&self) -> Result<(usize, usize)> {
        let mut tx = self.pool.begin().await?;
        let rows = sqlx::query!(
            r#"SELECT project_id, name, sealed_key AS "sealed_key!" FROM providers WHERE sealed_key IS NOT NULL FOR UPDATE"#
        );
        let rows = rows.fetch_all(&mut *tx).await?;
        let mut done = 0;
        for row in &rows {
            let project = ProjectId(row.project_id);
            let Some(key) = self.secret.open(project, &row.sealed_key) else { continue };
            let sealed = self.secret.seal(project, &key);
            sqlx::query!(
                "UPDATE providers SET sealed_key = $3 WHERE project_id = $1 AND name = $2",
                project.0,
                row.name,
                sealed
            )
            .execute(&mut *tx)
            .await?;
            done += 1;
        }
        tx.commit().await?;
        Ok((done, rows.len() - done))
    }
}
