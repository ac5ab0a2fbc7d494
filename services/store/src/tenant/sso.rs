//! The organisation's identity provider, and whom it has signed in.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use uuid::Uuid;

use crate::{Result, Role, Tenant};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SsoConfig {
    pub issuer: String,
    pub client_id: String,
    /// The domains whose addresses may sign in. With none, and without `anyone`, only present members may.
    pub domains: Vec<String>,
    /// Everyone whom the issuer signs in may join.
    #[serde(default)]
    pub anyone: bool,
    /// An address counts even if the issuer does not say that it is verified.
    #[serde(default)]
    pub trust_addresses: bool,
    /// The claim that has the groups. Null is `groups`.
    #[serde(default)]
    pub groups_claim: Option<String>,
    pub group_roles: BTreeMap<String, Role>,
    /// The groups that count as teams. Someone who is in several gets the first.
    #[serde(default)]
    pub teams: Vec<String>,
    /// Passwords and password links sign nobody in.
    pub required: bool,
}

impl Tenant {
    /// The client's secret is missing if it was encrypted under a retired secret.
    pub async fn sso(&mut self) -> Result<Option<(SsoConfig, Option<SecretString>)>> {
        let row = sqlx::query!(
            r#"SELECT config AS "config: Json<SsoConfig>", sealed_secret FROM single_sign_on WHERE org_id = $1"#,
            self.org.0
        );
        Ok(row.fetch_optional(&mut *self.tx).await?.map(|row| {
            let secret = self
                .secret
                .open(self.org, &row.sealed_secret)
                .and_then(|bytes| String::from_utf8(bytes).ok());
            (row.config.0, secret.map(SecretString::from))
        }))
    }

    pub async fn set_sso(&mut self, config: &SsoConfig, client_secret: &str) -> Result<()> {
        sqlx::query!(
            "INSERT INTO single_sign_on (org_id, config, sealed_secret) VALUES ($1, $2, $3)
             ON CONFLICT (org_id) DO UPDATE SET config = $2, sealed_secret = $3",
            self.org.0,
            Json(config) as _,
            self.secret.seal(self.org, client_secret.as_bytes()),
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    pub async fn delete_sso(&mut self) -> Result<()> {
        sqlx::query!(
            "WITH unchecked AS (UPDATE members SET sso_checked_at = NULL WHERE org_id = $1)
             DELETE FROM single_sign_on WHERE org_id = $1",
            self.org.0,
        )
        .execute(&mut *self.tx)
        .await?;
        self.forget_sso_identities().await
    }

    /// They were another issuer's. Those whom it vouched for have a week to sign in at the new one.
    pub async fn forget_sso_identities(&mut self) -> Result<()> {
        sqlx::query!(
            "UPDATE members SET sso_identity = NULL, sso_refresh = NULL, role_from_groups = false WHERE org_id = $1",
            self.org.0,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Ends every session but this one.
    pub async fn end_other_sessions(&mut self, own: Uuid) -> Result<()> {
        sqlx::query!(
            "DELETE FROM tokens WHERE org_id = $1 AND kind = 'session' AND id <> $2",
            self.org.0,
            own
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    pub async fn link_sso_identity(
        &mut self,
        member: Uuid,
        identity: &str,
        is_role_from_groups: bool,
    ) -> Result<()> {
        sqlx::query!(
            "UPDATE members SET sso_identity = $3, role_from_groups = $4 WHERE org_id = $1 AND id = $2",
            self.org.0,
            member,
            identity,
            is_role_from_groups,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}
