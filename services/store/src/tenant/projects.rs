//! Projects.

use proxium_engine::plan::Instruction;
use sqlx::types::Json;
use uuid::Uuid;

use crate::{ProjectId, Result, Tenant};

/// Proof that a project is the tenant's: only a [`Tenant`] can make one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Project {
    pub id: ProjectId,
    pub name: String,
    pub instruction: Instruction,
    /// Every member may make a key of their own.
    pub personal_keys: bool,
    /// Every member may sign an agent in to the gateway.
    pub allows_sign_in: bool,
}

impl Tenant {
    pub async fn set_instruction(
        &mut self,
        project: &Project,
        instruction: &Instruction,
    ) -> Result<()> {
        sqlx::query!(
            "UPDATE projects SET instruction = $2 WHERE id = $1",
            project.id.0,
            Json(instruction) as _
        )
        .execute(self.connection())
        .await?;
        Ok(())
    }

    /// Oldest first.
    pub async fn projects(&mut self) -> Result<Vec<Project>> {
        let rows = sqlx::query!(
            r#"SELECT id, name, personal_keys, allows_sign_in, instruction AS "instruction: Json<Instruction>" FROM projects WHERE org_id = $1 ORDER BY id"#,
            self.org.0,
        )
        .fetch_all(&mut *self.tx)
        .await?;
        Ok(rows
            .into_iter()
            .map(|row| Project {
                id: ProjectId(row.id),
                name: row.name,
                instruction: row.instruction.0,
                personal_keys: row.personal_keys,
                allows_sign_in: row.allows_sign_in,
            })
            .collect())
    }

    /// Stores its name and what its members may do.
    pub async fn update_project(&mut self, project: &Project) -> Result<()> {
        sqlx::query!(
            "UPDATE projects SET name = $2, personal_keys = $3, allows_sign_in = $4 WHERE id = $1",
            project.id.0,
            project.name,
            project.personal_keys,
            project.allows_sign_in
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Nobody can read its data from now on. The worker deletes that.
    pub async fn delete_project(&mut self, project: &Project) -> Result<()> {
        sqlx::query!("DELETE FROM projects WHERE id = $1", project.id.0)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    pub async fn create_project(&mut self, name: &str) -> Result<Project> {
        let project = Project {
            id: ProjectId(Uuid::now_v7()),
            name: name.to_owned(),
            instruction: Instruction::default(),
            personal_keys: false,
            allows_sign_in: true,
        };
        sqlx::query!(
            "INSERT INTO projects (id, org_id, name, instruction) VALUES ($1, $2, $3, $4)",
            project.id.0,
            self.org.0,
            name,
            Json(&project.instruction) as _,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(project)
    }
}
