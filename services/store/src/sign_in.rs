//! Finding out who someone is, before their tenant is known.

use chrono::{DateTime, Utc};
use proxium_backend::KeySelection;
use sqlx::types::Json;
use uuid::Uuid;

use crate::{
    LinkPurpose, OrgId, Project, ProjectId, Result, Role, Store, Tenant, TokenKind, digest,
};

/// A live token, with the rights that its member has now.
#[derive(Clone, Debug)]
pub struct Credential {
    pub token: Uuid,
    pub token_name: String,
    pub token_kind: TokenKind,
    pub token_expires_at: DateTime<Utc>,
    pub org: OrgId,
    pub org_name: String,
    pub member: Uuid,
    pub email: Option<String>,
    pub joined_at: DateTime<Utc>,
    pub role: Role,
    /// The token's own limit.
    pub only_project: Option<ProjectId>,
    /// The projects that the member's role is limited to.
    pub role_projects: Option<Vec<Uuid>>,
    pub read_only: bool,
}

impl Credential {
    pub fn sees(&self, project: ProjectId) -> bool {
        self.only_project.is_none_or(|only| only == project)
            && self.role_projects.as_ref().is_none_or(|own| own.contains(&project.0))
    }

    /// The admin token that new tokens and links must end with. `None` for a session.
    pub fn admin_token(&self) -> Option<Uuid> {
        (self.token_kind == TokenKind::Admin).then_some(self.token)
    }

    /// When a new token or link ends that is asked to last until `wanted`.
    pub fn limit_expiry(&self, wanted: DateTime<Utc>) -> DateTime<Utc> {
        match self.token_kind {
            TokenKind::Admin => wanted.min(self.token_expires_at),
            TokenKind::Session => wanted,
        }
    }

    /// Whether they may read the plans and the provider's errors of a call that this person made.
    /// Before they joined, their address may have been someone else's.
    pub fn reads_calls_of(&self, person: Option<&str>, made_at: DateTime<Utc>) -> bool {
        let is_own = person.is_some() && person == self.email.as_deref();
        self.role >= Role::Admin || (is_own && made_at >= self.joined_at)
    }

    /// Present for the role `member`: the person to whom all that they read is limited.
    pub fn only_person(&self) -> Option<&str> {
        (self.role == Role::Member).then(|| self.email.as_deref().unwrap_or("first owner"))
    }

    pub fn is_limited_to_projects(&self) -> bool {
        self.only_project.is_some() || self.role_projects.is_some()
    }

    /// An admin of some projects manages nothing of the organisation.
    pub fn organisation_role(&self) -> Role {
        if self.role_projects.is_some() { self.role.min(Role::Viewer) } else { self.role }
    }
}

#[derive(Clone)]
pub struct Account {
    pub org: OrgId,
    pub org_name: String,
    pub member: Uuid,
    pub email: Option<String>,
    pub password_hash: Option<String>,
    /// Its organisation signs in only through its identity provider.
    pub needs_sso: bool,
}

struct AccountRow {
    id: Uuid,
    org_id: Uuid,
    name: String,
    email: Option<String>,
    password_hash: Option<String>,
    needs_sso: Option<bool>,
}

impl From<AccountRow> for Account {
    fn from(row: AccountRow) -> Self {
        Self {
            org: OrgId(row.org_id),
            org_name: row.name,
            member: row.id,
            email: row.email,
            password_hash: row.password_hash,
            needs_sso: row.needs_sso == Some(true),
        }
    }
}

impl Store {
    pub async fn credential(&self, token: Uuid, kind: TokenKind) -> Result<Option<Credential>> {
        let row = sqlx::query!(
            r#"SELECT t.name, t.org_id, o.name AS org_name, t.member_id, m.email, to_jsonb(m.role) AS "role!: Json<Role>",
                      t.project_id, t.read_only, t.expires_at, m.project_ids, m.created_at
               FROM tokens t JOIN members m ON m.id = t.member_id JOIN organisations o ON o.id = t.org_id
               WHERE t.id = $1 AND t.kind = $2 AND t.expires_at > now() AND m.suspended_at IS NULL"#,
            token,
            kind.to_string(),
        )
        .fetch_optional(&self.pool)
        .await?;
        Ok(row.map(|row| Credential {
            token,
            token_name: row.name,
            token_kind: kind,
            token_expires_at: row.expires_at,
            org: OrgId(row.org_id),
            org_name: row.org_name,
            member: row.member_id,
            email: row.email,
            joined_at: row.created_at,
            role: row.role.0,
            only_project: row.project_id.map(ProjectId),
            role_projects: row.project_ids,
            read_only: row.read_only,
        }))
    }

    /// The project of a key that works, in its tenant.
    pub async fn project_of_key(&self, hash: &[u8; 32]) -> Result<Option<(Tenant, Project)>> {
        let keys = self.live_keys(KeySelection::Hash(hash)).await?;
        let Some(key) = keys.first() else { return Ok(None) };
        let org = sqlx::query_scalar!("SELECT org_id FROM projects WHERE id = $1", key.project.0);
        let mut tenant = self.tenant(OrgId(org.fetch_one(&self.pool).await?)).await?;
        let project = tenant.projects().await?.into_iter().find(|own| own.id == key.project);
        Ok(project.map(|project| (tenant, project)))
    }

    /// The oldest accounts with this address and a password. One address can be in several organisations.
    pub async fn accounts(
        &self,
        email: &str,
        org_name: Option<&str>,
        limit: i64,
    ) -> Result<Vec<Account>> {
        let rows = sqlx::query_as!(
            AccountRow,
            r#"SELECT m.id, m.org_id, o.name, m.email, m.password_hash, (s.config -> 'required')::boolean OR (s.org_id IS NOT NULL AND m.suspended_at IS NOT NULL) AS needs_sso
               FROM members m JOIN organisations o ON o.id = m.org_id LEFT JOIN single_sign_on s ON s.org_id = o.id
               WHERE m.email = $1 AND m.password_hash IS NOT NULL AND (m.suspended_at IS NULL OR s.org_id IS NOT NULL)
                 AND ($2::text IS NULL OR lower(o.name) = lower($2))
               ORDER BY m.created_at LIMIT $3"#,
            email,
            org_name,
            limit,
        );
        Ok(rows.fetch_all(&self.pool).await?.into_iter().map(Account::from).collect())
    }

    /// Those of this name that have an identity provider. Two are enough to know that the name is not enough.
    pub async fn organisations_with_sso(&self, name: &str) -> Result<Vec<OrgId>> {
        let ids = sqlx::query_scalar!(
            "SELECT id FROM organisations JOIN single_sign_on ON org_id = id WHERE lower(name) = lower($1) LIMIT 2",
            name
        );
        Ok(ids.fetch_all(&self.pool).await?.into_iter().map(OrgId).collect())
    }

    /// The account that a link is for, while the link works.
    pub async fn linked_account(
        &self,
        link: &str,
        purpose: LinkPurpose,
    ) -> Result<Option<Account>> {
        let row = sqlx::query_as!(
            AccountRow,
            r#"SELECT m.id, m.org_id, o.name, m.email, NULL AS password_hash, (s.config -> 'required')::boolean OR (s.org_id IS NOT NULL AND m.suspended_at IS NOT NULL) AS needs_sso
               FROM links l JOIN members m ON m.id = l.member_id JOIN organisations o ON o.id = l.org_id
               LEFT JOIN single_sign_on s ON s.org_id = o.id
               WHERE l.hash = $1 AND l.purpose = $2 AND l.expires_at > now()"#,
            &digest(link)[..],
            purpose.to_string(),
        );
        Ok(row.fetch_optional(&self.pool).await?.map(Account::from))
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
