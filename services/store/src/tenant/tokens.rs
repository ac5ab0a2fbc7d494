//! The rows behind sessions and admin tokens.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::Serialize;
use strum::Display;
use uuid::Uuid;

use crate::{Project, Result, Tenant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum TokenKind {
    Session,
    Admin,
}

#[derive(Debug)]
pub struct NewToken<'a> {
    pub member: Uuid,
    pub kind: TokenKind,
    pub name: &'a str,
    pub only_project: Option<&'a Project>,
    pub read_only: bool,
    pub expires_at: DateTime<Utc>,
    /// The admin token that it ends with.
    pub made_by_token: Option<Uuid>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Token {
    pub id: Uuid,
    pub name: String,
    /// The member whose rights it carries.
    pub member_id: Uuid,
    pub email: Option<String>,
    pub only_project: Option<String>,
    pub read_only: bool,
    /// It is not read-only, and its member's role allows changes.
    pub can_change: bool,
    pub expires_at: DateTime<Utc>,
    /// The id of the admin token that made it, and that it ends with.
    pub made_by_token: Option<Uuid>,
}

impl Tenant {
    pub async fn create_token(&mut self, token: &NewToken<'_>) -> Result<Uuid> {
        let id = Uuid::now_v7();
        sqlx::query!(
            "INSERT INTO tokens (id, org_id, member_id, kind, name, project_id, read_only, expires_at, made_by_token)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
            id,
            self.org.0,
            token.member,
            token.kind.to_string(),
            token.name,
            token.only_project.map(|project| project.id.0),
            token.read_only,
            token.expires_at, token.made_by_token)
        .execute(&mut *self.tx)
        .await?;
        Ok(id)
    }

    /// The admin tokens that still work.
    pub async fn admin_tokens(&mut self) -> Result<Vec<Token>> {
        let tokens = sqlx::query_as!(
            Token,
            r#"SELECT t.id, t.name, t.member_id, m.email, p.name AS "only_project?", t.read_only, t.expires_at, t.made_by_token,
                      NOT t.read_only AND m.role IN ('admin', 'owner') AS "can_change!"
               FROM tokens t JOIN members m ON m.id = t.member_id LEFT JOIN projects p ON p.id = t.project_id
               WHERE t.org_id = $1 AND t.kind = 'admin' AND t.expires_at > now() ORDER BY t.id"#,
            self.org.0,
        );
        Ok(tokens.fetch_all(&mut *self.tx).await?)
    }

    /// The tokens and links that it made end too.
    pub async fn revoke_token(&mut self, id: Uuid) -> Result<()> {
        sqlx::query!("DELETE FROM tokens WHERE org_id = $1 AND id = $2", self.org.0, id)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }
}
