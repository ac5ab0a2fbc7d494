//! Sessions and admin tokens. Each is a JWT that names a row, so deleting the row revokes it at once.

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use proxium_store::{Credential, NewToken, Store, Tenant, TokenKind};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error::{Error, Result};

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

pub(crate) fn sign(store: &Store, claims: &impl Serialize) -> Result<String> {
    let key = EncodingKey::from_secret(store.secret().signing_key()).map_err(Error::internal)?;
    jsonwebtoken::encode(&Header::new(Algorithm::HS256), claims, &key).map_err(Error::internal)
}

/// The claims of a JWT that this deployment has signed, until their `exp`.
pub(crate) fn open<T: DeserializeOwned>(store: &Store, jwt: &str) -> Option<T> {
    let decode = |key: &[u8; 32]| {
        jsonwebtoken::decode(
            jwt,
            &DecodingKey::from_secret(key).ok()?,
            &Validation::new(Algorithm::HS256),
        )
        .ok()
    };
    store.secret().verifying_keys().find_map(decode).map(|token| token.claims)
}
