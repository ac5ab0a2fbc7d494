//! Who is asking.

pub(crate) mod attempts;
pub(crate) mod oidc;
pub(crate) mod password;
pub(crate) mod sso_member;
pub(crate) mod token;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use proxium_store::{Credential, TokenKind};

use crate::{Control, Error};

/// Proof of a live admin token.
#[derive(Clone, Debug)]
pub(crate) struct Bearer(pub(crate) Credential);

impl FromRequestParts<Control> for Bearer {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, control: &Control) -> Result<Self, Error> {
        token::verify(&control.store, bearer_in(&parts.headers)?, TokenKind::Admin).await.map(Self)
    }
}

pub(crate) fn bearer_in(headers: &HeaderMap) -> Result<&str, Error> {
    let value =
        headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let bearer = value.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    bearer.map(|(_, token)| token.trim()).ok_or(Error::Unauthenticated)
}
