//! Who is asking.

pub(crate) mod attempts;
pub(crate) mod oidc;
pub(crate) mod password;
pub(crate) mod sso_member;
pub(crate) mod token;

use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;
use proxium_store::{Credential, TokenKind};

use crate::{Control, Error};

/// Proof of a live admin token.
#[derive(Clone, Debug)]
pub(crate) struct Bearer(pub(crate) Credential);

impl FromRequestParts<Control> for Bearer {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, control: &Control) -> Result<Self, Error> {
        let value = parts
            .headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, jwt) = value
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or(Error::Unauthenticated)?;
        token::verify(&control.store, jwt.trim(), TokenKind::Admin).await.map(Self)
    }
}
