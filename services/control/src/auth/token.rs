//! Sessions and admin tokens. Each is a JWT that names a row, so deleting the row revokes it at once.

use proxium_store::{Credential, NewToken, Store, Tenant, TokenKind};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error::{Error, Result};

const MCP: &str = "mcp";

#[derive(Serialize, Deserialize)]
struct Claims {
    jti: Uuid,
    sub: Uuid,
    exp: i64,
}

/// Returns the token's id, and the JWT.
pub(crate) async fn issue(
    store: &Store,
    tenant: &mut Tenant,
    token: &NewToken<'_>,
) -> Result<(Uuid, String)> {
    let claims = Claims {
        jti: tenant.create_token(token).await?,
        sub: token.member,
        exp: token.expires_at.timestamp(),
    };
    Ok((claims.jti, sign(store, &claims)?))
}

pub(crate) async fn verify(store: &Store, jwt: &str, kind: TokenKind) -> Result<Credential> {
    let claims: Claims = open(store, jwt).ok_or(Error::Unauthenticated)?;
    store.credential(claims.jti, kind).await?.ok_or(Error::Unauthenticated)
}

/// An access token for the MCP server alone, which stands for an admin token.
pub(crate) fn for_mcp(store: &Store, token: Uuid, member: Uuid, exp: i64) -> Result<String> {
    store
        .secret()
        .sign(Some(MCP), &Claims { jti: token, sub: member, exp })
        .map_err(Error::internal)
}

/// The MCP server takes both those and admin tokens.
pub(crate) async fn verify_for_mcp(store: &Store, jwt: &str) -> Result<Credential> {
    let claims: Option<Claims> = store.secret().verify(Some(MCP), jwt).or_else(|| open(store, jwt));
    let id = claims.ok_or(Error::Unauthenticated)?.jti;
    store.credential(id, TokenKind::Admin).await?.ok_or(Error::Unauthenticated)
}

pub(crate) fn sign(store: &Store, claims: &impl Serialize) -> Result<String> {
    store.secret().sign(None, claims).map_err(Error::internal)
}

/// The claims of a JWT that this deployment has signed for no audience, until their `exp`.
pub(crate) fn open<T: DeserializeOwned>(store: &Store, jwt: &str) -> Option<T> {
    store.secret().verify(None, jwt)
}
