//! What a person's consent makes.

use chrono::{DateTime, TimeDelta, Utc};
use proxium_store::{
    Credential, KeyKind, KeyLimits, NewAuditEntry, NewToken, OrgId, Project, Role, Store, Tenant,
    TokenKind,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::operation::Interface;
use crate::operations::keys::room_for_a_key;

pub(super) const CODE: &str = "code";
/// A grant that is not redeemed in this time ends.
const TO_REDEEM: TimeDelta = TimeDelta::minutes(10);

/// The right to redeem a grant once. It is what a code or a refresh token holds.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ticket {
    pub(super) org: OrgId,
    pub(super) grant: Uuid,
    pub(super) generation: i32,
    /// The fingerprint of the client's id. The device flow's clients have none.
    pub(super) client: Option<String>,
    pub(super) exp: i64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Code {
    #[serde(flatten)]
    pub(crate) ticket: Ticket,
    pub(crate) redirect_uri: String,
    pub(crate) challenge: String,
}

impl Code {
    pub(crate) fn sign(&self, store: &Store) -> Result<String> {
        store.secret().sign(Some(CODE), self).map_err(Error::internal)
    }
}

pub(crate) fn may_sign_in(who: &Credential, project: &Project) -> bool {
    project.allows_sign_in || who.role >= Role::Admin
}

/// A person's yes to a client, in a transaction.
pub(crate) struct Consent<'a> {
    pub(crate) tenant: Tenant,
    pub(crate) who: &'a Credential,
    pub(crate) client_name: &'a str,
}

impl Consent<'_> {
    pub(crate) async fn grant_gateway(mut self, project: &Project) -> Result<Ticket> {
        room_for_a_key(&mut self.tenant, project).await?;
        let limits = KeyLimits {
            kind: KeyKind::SignIn,
            owner: Some(self.who.member),
            expires_at: Some(deadline()),
            ..KeyLimits::default()
        };
        let (key, _) = self.tenant.create_key(project, self.client_name, &limits).await?;
        let grant = self.tenant.create_grant(Some(key), None).await?;
        self.commit(grant, None, Some(project), json!({"for": "gateway"})).await
    }

    /// With no `project`, it is for all.
    pub(crate) async fn grant_mcp(
        mut self,
        client: String,
        project: Option<&Project>,
        read_only: bool,
    ) -> Result<Ticket> {
        let token = NewToken {
            member: self.who.member,
            kind: TokenKind::Admin,
            name: self.client_name,
            only_project: project,
            read_only,
            expires_at: deadline(),
            made_by_token: None,
        };
        let token = self.tenant.create_token(&token).await?;
        let grant = self.tenant.create_grant(None, Some(token)).await?;
        self.commit(grant, Some(client), project, json!({"for": "mcp", "read_only": read_only}))
            .await
    }

    async fn commit(
        mut self,
        grant: Uuid,
        client: Option<String>,
        project: Option<&Project>,
        after: Value,
    ) -> Result<Ticket> {
        let entry = NewAuditEntry {
            actor: self.who.email.as_deref().unwrap_or("first owner"),
            face: Interface::Console.into(),
            operation: "sign_in_agent",
            project,
            subject: self.client_name,
            before: Value::Null,
            after,
        };
        self.tenant.audit(entry).await?;
        self.tenant.commit().await?;
        Ok(Ticket { org: self.who.org, grant, generation: 0, client, exp: deadline().timestamp() })
    }
}

fn deadline() -> DateTime<Utc> {
    Utc::now() + TO_REDEEM
}
