//! Admin tokens, for MCP and the REST API.

use chrono::{DateTime, TimeDelta, Utc};
use proxium_store::{NewToken, Role, Token, TokenKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use super::members::manageable;
use super::paging::{Listed, Paging};
use super::{Removed, not_found};
use crate::auth::token;
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

/// List the admin tokens that still work. Whoever is no admin sees only their own.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListTokens {
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Tokens {
    pub(crate) tokens: Vec<Token>,
    pub(crate) next_cursor: Option<String>,
}

impl Listed for Token {
    fn cursor(&self) -> String {
        self.id.to_string()
    }

    fn names(&self) -> Vec<Option<&str>> {
        vec![Some(&self.name), self.email.as_deref()]
    }
}

impl Operation for ListTokens {
    const NAME: &'static str = "list_tokens";
    const ACCESS: Access = Access::READ.of_organisation(Role::Member);
    type Output = Tokens;

    async fn run(self, cx: &mut Context<'_>) -> Result<Tokens> {
        let mut tokens = cx.tenant.admin_tokens().await?;
        tokens.retain(|token| {
            cx.who.organisation_role() >= Role::Admin || token.member_id == cx.who.member
        });
        Ok(Tokens { next_cursor: self.paging.cut(&mut tokens, cx.interface)?, tokens })
    }

    fn summary(list: &Tokens) -> String {
        format!("Admin tokens on this page: {}.", list.tokens.len())
    }
}

/// Create an admin token for MCP and the REST API. It acts as you, and can never do more than you can at
/// that moment. If an admin token makes it, it ends when that one does. It is returned this once.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CreateToken {
    #[schemars(length(min = 1, max = 64))]
    name: String,
    /// Limit it to this project.
    #[schemars(length(min = 1, max = 64))]
    only_project: Option<String>,
    /// Limit it to reading.
    read_only: Option<bool>,
    /// Default: 90.
    #[schemars(range(min = 1, max = 3650))]
    expires_in_days: Option<u16>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct NewAdminToken {
    id: Uuid,
    name: String,
    token: String,
    expires_at: DateTime<Utc>,
}

impl Operation for CreateToken {
    const NAME: &'static str = "create_token";
    const ACCESS: Access = Access::ADD.of_organisation(Role::Member);
    type Output = NewAdminToken;

    async fn run(self, cx: &mut Context<'_>) -> Result<NewAdminToken> {
        let only_project =
            self.only_project.map(|name| Context::find_project(&cx.projects, &name)).transpose();
        let only_project = only_project
            .map_err(|_| Error::NotFound("`only_project` names no project of yours".to_owned()))?;
        let read_only = self.read_only.unwrap_or(false);
        let lifetime = TimeDelta::days(self.expires_in_days.unwrap_or(90).into());
        let expires_at = cx.who.limit_expiry(cx.now + lifetime);
        let new = NewToken {
            member: cx.who.member,
            kind: TokenKind::Admin,
            name: &self.name,
            only_project: only_project.as_ref(),
            read_only,
            expires_at,
            made_by_token: cx.who.admin_token(),
        };
        let (id, token) = token::issue(&cx.control.store, &mut cx.tenant, &new).await?;
        let only_project = only_project.map(|project| project.name);
        cx.changed(
            &self.name,
            (),
            json!({"id": id, "only_project": only_project, "read_only": read_only, "expires_at": expires_at}),
        );
        Ok(NewAdminToken { id, name: self.name, token, expires_at })
    }

    fn summary(new: &NewAdminToken) -> String {
        format!("Token {} is ready. Keep it now: it is not shown again.", new.name)
    }
}

/// Revoke an admin token, at once and for good. The tokens and links that it made end with it.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RevokeToken {
    id: Uuid,
}

impl Operation for RevokeToken {
    const NAME: &'static str = "revoke_token";
    const ACCESS: Access = Access::REPLACE.of_organisation(Role::Member);
    type Output = Removed;

    async fn run(self, cx: &mut Context<'_>) -> Result<Removed> {
        let tokens = cx.tenant.admin_tokens().await?;
        let before = tokens.iter().find(|token| token.id == self.id);
        let before = before.ok_or_else(|| not_found("token", "id"))?;
        manageable(cx, before.member_id).await?;
        cx.tenant.revoke_token(self.id).await?;
        for made in tokens.iter().filter(|token| token.made_by_token == Some(self.id)) {
            cx.require_confirmation(format!("The token {}, which it made, ends too.", made.name));
        }
        cx.changed(&before.name, before, ());
        Ok(Removed { removed: before.name.clone() })
    }

    fn summary(gone: &Removed) -> String {
        format!("Token {} is revoked.", gone.removed)
    }
}
