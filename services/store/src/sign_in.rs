//! Finding out who someone is, before their tenant is known.

use sqlx::types::Json;
use uuid::Uuid;

use crate::{LinkPurpose, OrgId, ProjectId, Result, Role, Store, TokenKind, digest};

/// A live token, with the rights that its member has now.
#[derive(Clone, Debug)]
pub struct Credential {
    pub token: Uuid,
    pub token_name: String,
    pub org: OrgId,
    pub org_name: String,
    pub member: Uuid,
    pub email: Option<String>,
    pub role: Role,
    pub only_project: Option<ProjectId>,
    pub read_only: bool,
}

#[derive(Clone)]
pub struct Account {
    pub org: OrgId,
    pub org_name: String,
    pub member: Uuid,
    pub email: Option<String>,
    pub password_hash: Option<String>,
}

impl Store {
    pub async fn credential(&self, token: Uuid, kind: TokenKind) -> Result<Option<Credential>> {
        let row = sqlx::query!(
            r#"SELECT t.name, t.org_id, o.name AS org_name, t.member_id, m.email, to_jsonb(m.role) AS "role!: Json<Role>",
                      t.project_id, t.read_only
               FROM tokens t JOIN members m ON m.id = t.member_id JOIN organisations o ON o.id = t.org_id
               WHERE t.id = $1 AND t.kind = $2 AND t.expires_at > now()"#,
            token,
            kind.to_string(),
        )
        .fetch_optional(&self.pool)
        .await?;
        Ok(row.map(|row| Credential {
            token,
            token_name: row.name,
            org: OrgId(row.org_id),
            org_name: row.org_name,
            member: row.member_id,
            email: row.email,
            role: row.role.0,
            only_project: row.project_id.map(ProjectId),
            read_only: row.read_only,
        }))
    }

    /// The oldest accounts with this address and a password. One address can be in several organisations.
    pub async fn accounts(&self, email: &str, org_name: Option<&str>, limit: i64) -> Result<Vec<Account>> {
        let rows = sqlx::query!(
            "SELECT m.id, m.org_id, o.name, m.email, m.password_hash
             FROM members m JOIN organisations o ON o.id = m.org_id
             WHERE m.email = $1 AND m.password_hash IS NOT NULL AND ($2::text IS NULL OR lower(o.name) = lower($2))
             ORDER BY m.created_at LIMIT $3",
            email,
            org_name,
            limit,
        )
        .fetch_all(&self.pool)
        .await?;
        let account = |(member, org, org_name, email, password_hash)| Account {
            org: OrgId(org),
            org_name,
            member,
            email,
            password_hash,
        };
        Ok(rows
            .into_iter()
            .map(|row| account((row.id, row.org_id, row.name, row.email, row.password_hash)))
            .collect())
    }

    /// The account that a link is for, while the link works.
    pub async fn linked_account(&self, link: &str, purpose: LinkPurpose) -> Result<Option<Account>> {
        let row = sqlx::query!(
            "SELECT m.id, m.org_id, o.name, m.email
             FROM links l JOIN members m ON m.id = l.member_id JOIN organisations o ON o.id = l.org_id
             WHERE l.hash = $1 AND l.purpose = $2 AND l.expires_at > now()",
            &digest(link)[..],
            purpose.to_string(),
        )
        .fetch_optional(&self.pool)
        .await?;
        Ok(row.map(|row| Account {
            org: OrgId(row.org_id),
            org_name: row.name,
            member: row.id,
            email: row.email,
            password_hash: None,
        }))
    }

    /// Counts an attempt at something, and returns how many there have been in its current period.
    pub async fn count_attempt(&self, at: &str, period_minutes: i32) -> Result<i32> {
        let attempts = sqlx::query_scalar!(
"INSERT INTO sign_in_attempts AS a VALUES ($1, 1, now())
             ON CONFLICT (email_hash) DO UPDATE SET
                 attempts = CASE WHEN a.since < now() - make_interval(mins => $2) THEN 1 ELSE a.attempts + 1 END,
                 since = CASE WHEN a.since < now() - make_interval(mins => $2) THEN now() ELSE a.since END
             RETURNING attempts",
&digest(at)[..],
period_minutes,
);
        Ok(attempts.fetch_one(&self.pool).await?)
    }

    /// Takes back this many, or as many as there are.
    pub async fn forget_attempts(&self, at: &str, count: i32) -> Result<()> {
        sqlx::query!(
            "UPDATE sign_in_attempts SET attempts = greatest(attempts - $2, 0) WHERE email_hash = $1",
            &digest(at)[..],
            count
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
