//! Whom an identity provider has vouched for, and their suspension when it no longer does.

use secrecy::SecretString;
use uuid::Uuid;

use crate::{OrgId, Result, Store, Tenant};

/// A member who is not suspended, and whose issuer gave a refresh token or should have.
pub struct Vouched {
    pub id: Uuid,
    pub email: Option<String>,
    pub refresh_token: Option<SecretString>,
    pub days_since_checked: f64,
    /// As it was read. A sign-in since then makes any verdict on the old token void.
    checked_at: chrono::DateTime<chrono::Utc>,
}

impl Store {
    pub async fn organisations_with_issuer(&self) -> Result<Vec<OrgId>> {
        let ids =
            sqlx::query_scalar!("SELECT org_id FROM single_sign_on").fetch_all(&self.pool).await?;
        Ok(ids.into_iter().map(OrgId).collect())
    }
}

impl Tenant {
    pub async fn vouched_members(&mut self) -> Result<Vec<Vouched>> {
        let rows = sqlx::query!(
            r#"SELECT id, email, sso_refresh, sso_checked_at AS "checked_at!",
                      extract(epoch FROM now() - sso_checked_at)::float8 / 86400 AS "days!"
               FROM members WHERE org_id = $1 AND sso_checked_at IS NOT NULL AND suspended_at IS NULL ORDER BY sso_checked_at"#,
            self.org.0,
        );
        let members = rows.fetch_all(&mut *self.tx).await?.into_iter().map(|row| {
            let opened = row.sso_refresh.and_then(|sealed| self.secret.open(self.org, &sealed));
            Vouched {
                id: row.id,
                email: row.email,
                refresh_token: opened
                    .and_then(|bytes| String::from_utf8(bytes).ok())
                    .map(Into::into),
                days_since_checked: row.days,
                checked_at: row.checked_at,
            }
        });
        Ok(members.collect())
    }

    /// The issuer has signed the member in, which lifts any suspension.
    pub async fn note_sign_in(&mut self, member: Uuid, refresh_token: Option<&str>) -> Result<()> {
        sqlx::query!(
            "UPDATE members SET suspended_at = NULL, sso_checked_at = now(), sso_refresh = $3 WHERE org_id = $1 AND id = $2",
            self.org.0,
            member,
            refresh_token.map(|token| self.secret.seal(self.org, token.as_bytes())),
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// With no `new_token`, the old one stays.
    pub async fn note_refresh(&mut self, member: &Vouched, new_token: Option<&str>) -> Result<()> {
        sqlx::query!(
            "UPDATE members SET sso_checked_at = now(), sso_refresh = coalesce($4, sso_refresh)
             WHERE org_id = $1 AND id = $2 AND sso_checked_at = $3",
            self.org.0,
            member.id,
            member.checked_at,
            new_token.map(|token| self.secret.seal(self.org, token.as_bytes())),
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Returns whether it did so. The links that they have made end for good.
    pub async fn suspend(&mut self, member: &Vouched) -> Result<bool> {
        let suspending = sqlx::query!(
            "WITH suspended AS (
                 UPDATE members SET suspended_at = now(), sso_refresh = NULL
                 WHERE org_id = $1 AND id = $2 AND sso_checked_at = $3 RETURNING id),
             links AS (DELETE FROM links USING suspended WHERE created_by = suspended.id)
             SELECT id FROM suspended",
            self.org.0,
            member.id,
            member.checked_at,
        );
        Ok(suspending.fetch_optional(&mut *self.tx).await?.is_some())
    }

    /// For a member whom the operator or an admin lets in by other means. Their issuer is not asked again.
    /// Returns whether they were suspended.
    pub async fn lift_suspension(&mut self, member: Uuid) -> Result<bool> {
        let lifting = sqlx::query!(
            "UPDATE members SET suspended_at = NULL, sso_checked_at = NULL WHERE org_id = $1 AND id = $2 AND suspended_at IS NOT NULL",
            self.org.0,
            member,
        );
        Ok(lifting.execute(&mut *self.tx).await?.rows_affected() == 1)
    }

    /// They were given to another client or by another issuer, and would all be refused.
    pub async fn forget_refresh_tokens(&mut self) -> Result<()> {
        sqlx::query!("UPDATE members SET sso_refresh = NULL WHERE org_id = $1", self.org.0)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }
}
