//! Sessions and admin tokens. Each is a JWT that names a row, so deleting the row revokes it at once.

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use proxium_store::{Credential, NewToken, Store, Tenant, TokenKind};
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
    let key = EncodingKey::from_secret(store.secret().signing_key()).map_err(Error::internal)?;
    Ok((
        claims.jti,
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &key).map_err(Error::internal)?,
    ))
}

pub(crate) async fn verify(store: &Store, jwt: &str, kind: TokenKind) -> Result<Credential> {
    let decode = |key: &[u8; 32]| {
        jsonwebtoken::decode::<Claims>(
            jwt,
            &DecodingKey::from_secret(key).ok()?,
            &Validation::new(Algorithm::HS256),
        )
        .ok()
    };
    let token = store.secret().verifying_keys().find_map(decode).ok_or(Error::Unauthenticated)?;
    store.credential(token.claims.jti, kind).await?.ok_or(Error::Unauthenticated)
}
