//! Members, their passwords and their links.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use strum::{Display, VariantArray};
use uuid::Uuid;

use crate::{Credential, Result, Tenant, digest, random_token};

/// Each role may do what the ones before it may.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Member,
    Viewer,
    Admin,
    Owner,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Member {
    pub id: Uuid,
    pub email: Option<String>,
    pub role: Role,
    /// False until an invitation is accepted.
    pub has_password: bool,
    /// Whether a link to set a password still works.
    pub has_password_link: bool,
    /// They have signed in through the organisation's identity provider.
    pub has_sso: bool,
    /// The names of the projects that the role is limited to. Null for all.
    pub projects: Option<Vec<String>>,
    #[serde(skip)]
    pub sso_identity: Option<String>,
    /// A group at the identity provider gives the role, anew at each sign-in.
    pub is_role_from_groups: bool,
    pub team: Option<String>,
    /// Their issuer no longer vouches for them, so none of their credentials works until they sign in again.
    pub suspended_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
}

impl Member {
    /// The first owner has no address, and signs in by a link from the command line.
    pub fn can_sign_in(&self) -> bool {
        self.suspended_at.is_none() && (self.has_password || self.has_sso || self.email.is_none())
    }
}

#[derive(Clone, Copy, Debug, Display)]
#[strum(serialize_all = "snake_case")]
pub enum LinkPurpose {
    SignIn,
    /// An invitation or a reset.
    Password,
}

impl Tenant {
    pub async fn members(&mut self) -> Result<Vec<Member>> {
        let rows = sqlx::query!(
            r#"SELECT id, email, to_jsonb(role) AS "role!: Json<Role>", password_hash IS NOT NULL AS "has_password!", created_at,
                      EXISTS (SELECT FROM links WHERE member_id = m.id AND purpose = 'password' AND expires_at > now()) AS "has_password_link!",
                      sso_identity, role_from_groups, team, suspended_at,
                      CASE WHEN project_ids IS NOT NULL THEN ARRAY(SELECT name FROM projects WHERE id = ANY(project_ids) ORDER BY id) END AS projects
               FROM members m WHERE org_id = $1 ORDER BY id"#,
            self.org.0,
        )
        .fetch_all(&mut *self.tx)
        .await?;
        let members = rows.into_iter().map(|row| Member {
            id: row.id,
            email: row.email,
            role: row.role.0,
            has_password: row.has_password,
            has_password_link: row.has_password_link,
            has_sso: row.sso_identity.is_some(),
            projects: row.projects,
            sso_identity: row.sso_identity,
            is_role_from_groups: row.role_from_groups,
            team: row.team,
            suspended_at: row.suspended_at,
            created_at: row.created_at,
        });
        Ok(members.collect())
    }

    /// Someone who was removed gets their id back, so what they have spent still counts.
    pub async fn add_member(&mut self, email: Option<&str>, role: Role) -> Result<Uuid> {
        let id = sqlx::query_scalar!(
            "WITH back AS (DELETE FROM removed_members WHERE org_id = $2 AND email = $3 RETURNING id)
             INSERT INTO members (id, org_id, email, role) VALUES (coalesce((SELECT id FROM back LIMIT 1), $1), $2, $3, $4) RETURNING id",
            Uuid::now_v7(),
            self.org.0,
            email,
            role.to_string(),
        );
        Ok(id.fetch_one(&mut *self.tx).await?)
    }

    pub async fn was_removed(&mut self, email: &str, sso_identity: &str) -> Result<bool> {
        let found = sqlx::query!(
            "SELECT id FROM removed_members WHERE org_id = $1 AND (email = $2 OR sso_identity = $3) LIMIT 1",
            self.org.0,
            email,
            sso_identity,
        );
        Ok(found.fetch_optional(&mut *self.tx).await?.is_some())
    }

    pub async fn set_team(&mut self, member: Uuid, team: Option<&str>) -> Result<()> {
        sqlx::query!(
            "UPDATE members SET team = $3 WHERE org_id = $1 AND id = $2",
            self.org.0,
            member,
            team
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    pub async fn set_email(&mut self, member: Uuid, email: &str) -> Result<()> {
        sqlx::query!(
            "UPDATE members SET email = $3 WHERE org_id = $1 AND id = $2",
            self.org.0,
            member,
            email
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Returns the members whose links have ended, because whoever made them could not make them now.
    pub async fn set_role(&mut self, member: Uuid, role: Role) -> Result<Vec<Uuid>> {
        sqlx::query!(
            "UPDATE members SET role = $3, role_from_groups = role_from_groups AND role = $3,
                 project_ids = CASE WHEN $3 <> 'owner' THEN project_ids END
             WHERE org_id = $1 AND id = $2",
            self.org.0,
            member,
            role.to_string()
        )
        .execute(&mut *self.tx)
        .await?;
        // A link with no maker on record may have been made by an admin.
        let ended = sqlx::query_scalar!(
            "DELETE FROM links l USING members target
             WHERE l.org_id = $1 AND target.id = l.member_id AND $2 IN (l.member_id, l.created_by)
               AND l.purpose = 'password' AND l.expires_at > now() AND l.created_by IS DISTINCT FROM l.member_id
               AND CASE coalesce((SELECT CASE WHEN project_ids IS NULL THEN role ELSE 'viewer' END FROM members WHERE id = l.created_by), 'admin')
                       WHEN 'owner' THEN false WHEN 'admin' THEN target.role = 'owner' ELSE true END
             RETURNING l.member_id",
            self.org.0,
            member,
        );
        Ok(ended.fetch_all(&mut *self.tx).await?)
    }

    /// `None` is all projects. Call [`Self::set_role`] after it, which ends the links that they can no longer make.
    pub async fn limit_member(&mut self, member: Uuid, projects: Option<&[Uuid]>) -> Result<()> {
        sqlx::query!(
            "UPDATE members SET project_ids = $3 WHERE org_id = $1 AND id = $2",
            self.org.0,
            member,
            projects
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Their sessions, tokens and links go too, and so do the links that they made for others.
    pub async fn remove_member(&mut self, member: Uuid) -> Result<()> {
        sqlx::query!(
            "WITH removed AS (DELETE FROM members WHERE org_id = $1 AND id = $2 RETURNING id, org_id, email, sso_identity)
             INSERT INTO removed_members SELECT * FROM removed",
            self.org.0,
            member,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Also ends the member's sessions, and their links.
    pub async fn set_password(
        &mut self,
        member: Uuid,
        email: &str,
        password_hash: &str,
    ) -> Result<()> {
        sqlx::query!(
            "WITH sessions AS (DELETE FROM tokens WHERE org_id = $1 AND member_id = $2 AND kind = 'session'),
                  links AS (DELETE FROM links WHERE org_id = $1 AND member_id = $2)
             UPDATE members SET email = $3, password_hash = $4 WHERE org_id = $1 AND id = $2",
            self.org.0,
            member,
            email,
            password_hash,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Ends the member's password, sessions, admin tokens and links.
    pub async fn end_credentials(&mut self, member: Uuid) -> Result<()> {
        sqlx::query!(
            "WITH tokens AS (DELETE FROM tokens WHERE org_id = $1 AND member_id = $2),
                  links AS (DELETE FROM links WHERE org_id = $1 AND member_id = $2)
             UPDATE members SET password_hash = NULL WHERE org_id = $1 AND id = $2",
            self.org.0,
            member,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Returns the link's secret. It replaces the member's earlier link for the same purpose.
    pub async fn create_link(
        &mut self,
        member: Uuid,
        purpose: LinkPurpose,
        maker: Option<&Credential>,
        expires_at: DateTime<Utc>,
    ) -> Result<String> {
        let link = random_token("");
        sqlx::query!(
            "INSERT INTO links (hash, org_id, member_id, purpose, expires_at, created_by, made_by_token)
             VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (member_id, purpose) DO UPDATE
             SET hash = excluded.hash, expires_at = excluded.expires_at, created_by = excluded.created_by,
                 made_by_token = excluded.made_by_token",
            &digest(&link)[..],
            self.org.0,
            member,
            purpose.to_string(),
            expires_at,
            maker.map(|maker| maker.member),
            maker.and_then(Credential::admin_token),
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(link)
    }

    /// Returns whether this call was the one that used the link up.
    pub async fn use_link(&mut self, link: &str) -> Result<bool> {
        let deleted = sqlx::query!(
            "DELETE FROM links WHERE org_id = $1 AND hash = $2",
            self.org.0,
            &digest(link)[..]
        );
        Ok(deleted.execute(&mut *self.tx).await?.rows_affected() == 1)
    }
}
