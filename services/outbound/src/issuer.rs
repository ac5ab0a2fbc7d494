//! An OpenID Connect provider's endpoints.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::Response;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::form_urlencoded;

use crate::{Outbound, fetch};

const MAX_REASON_CHARS: usize = 300;

#[derive(Deserialize)]
pub struct Discovery {
    pub issuer: String,
    pub authorization_endpoint: String,
    token_endpoint: String,
    pub jwks_uri: String,
    pub userinfo_endpoint: Option<String>,
    #[serde(default)]
    pub scopes_supported: Vec<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

/// The type has no `Debug`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tokens {
    pub id_token: String,
    pub access_token: String,
    pub refresh_token: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum IssuerError {
    /// The code or refresh token is no longer good.
    #[error("its token endpoint answered {0}")]
    InvalidGrant(String),
    /// No answer came.
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Other(String),
}

/// An error as OAuth words it, in a body or in a redirect.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct OAuthError {
    pub error: String,
    error_description: String,
}

impl OAuthError {
    pub fn reason(&self) -> String {
        let words = [self.error.as_str(), &self.error_description].join(": ");
        let words = words.trim_matches([':', ' ']).chars();
        words.filter(|letter| !letter.is_control()).take(MAX_REASON_CHARS).collect()
    }
}

pub struct Issuer {
    outbound: Outbound,
    pub discovery: Discovery,
}

impl Issuer {
    pub async fn discover(issuer: &str, allow_private: bool) -> Result<Self, IssuerError> {
        let outbound = Outbound::for_fetching(allow_private)
            .map_err(|error| IssuerError::Other(error.to_string()))?;
        let issuer = issuer.trim_end_matches('/');
        let address = format!("{issuer}/.well-known/openid-configuration");
        let discovery: Discovery =
            json_in("discovery document", fetch(&outbound, &address, &[], None).await)?;
        if discovery.issuer.trim_end_matches('/') != issuer {
            return Err(IssuerError::Other(
                "its discovery document names another issuer".to_owned(),
            ));
        }
        Ok(Self { outbound, discovery })
    }

    /// `what` names the document in an error.
    pub async fn get<T: DeserializeOwned>(
        &self,
        what: &str,
        url: &str,
        headers: &[(&'static str, &str)],
    ) -> Result<T, IssuerError> {
        json_in(what, fetch(&self.outbound, url, headers, None).await)
    }

    /// Redeems the code or the refresh token in `fields`.
    pub async fn tokens(
        &self,
        client_id: &str,
        client_secret: &str,
        fields: &[(&str, &str)],
    ) -> Result<Tokens, IssuerError> {
        let mut fields = fields.to_vec();
        let mut headers = vec![("content-type", "application/x-www-form-urlencoded")];
        let pair = [client_id, client_secret]
            .map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
        let basic = format!("Basic {}", BASE64_STANDARD.encode(pair.join(":")));
        let methods = self.discovery.token_endpoint_auth_methods_supported.as_ref();
        if methods
            .is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"))
        {
            headers.push(("authorization", &basic));
        } else {
            fields.extend([("client_id", client_id), ("client_secret", client_secret)]);
        }
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        json_in(
            "token endpoint",
            fetch(&self.outbound, &self.discovery.token_endpoint, &headers, Some(form)).await,
        )
    }
}

fn json_in<T: DeserializeOwned>(
    what: &str,
    answer: Result<Response<Bytes>, String>,
) -> Result<T, IssuerError> {
    let failed = |how: &str| IssuerError::Other(format!("its {what} {}", how.trim_end()));
    let answer = answer.map_err(|cause| {
        IssuerError::Unreachable(format!("its {what} cannot be reached: {cause}"))
    })?;
    if answer.status().is_success() {
        return serde_json::from_slice(answer.body()).map_err(|_| failed("cannot be read"));
    }
    let refusal: OAuthError = serde_json::from_slice(answer.body()).unwrap_or_default();
    if answer.status().is_client_error() && refusal.error == "invalid_grant" {
        return Err(IssuerError::InvalidGrant(refusal.reason()));
    }
    Err(failed(&format!("answered {} {}", answer.status(), refusal.reason())))
}
