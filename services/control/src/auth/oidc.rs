//! OpenID Connect's code flow with PKCE, as a relying party.

use axum::http::StatusCode;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use chrono::{TimeDelta, Utc};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use proxium_outbound::{Outbound, fetch};
use proxium_store::{OrgId, SsoConfig, digest, random_token};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::error::{Error, Result};
use crate::{Control, link};

/// The claims that vouch for an address. The second is Microsoft Entra's.
const VERIFIED: [&str; 2] = ["email_verified", "xms_edov"];
const ATTEMPT_LIFETIME: TimeDelta = TimeDelta::minutes(15);

pub(crate) fn start_url(control: &Control, org: OrgId) -> String {
    link(&control.options.public_url, &format!("/sso/{}", org.0))
}

/// Each organisation has its own, so that one's issuer cannot catch a code that was meant for another.
pub(crate) fn callback_url(control: &Control, org: OrgId) -> String {
    start_url(control, org) + "/callback"
}

/// One attempt to sign in. The browser keeps it, signed, while it is at the issuer.
#[derive(Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub(crate) org: OrgId,
    pub(crate) state: String,
    pub(crate) next: String,
    nonce: String,
    verifier: String,
    exp: i64,
}

impl Attempt {
    pub(crate) fn new(org: OrgId, next: String) -> Self {
        let exp = (Utc::now() + ATTEMPT_LIFETIME).timestamp();
        Self {
            org,
            next,
            state: random_token(""),
            nonce: random_token(""),
            verifier: random_token("verifier"),
            exp,
        }
    }
}

/// Whom the issuer has signed in. The address is one that it has verified.
pub(crate) struct Identity {
    pub(crate) subject: String,
    pub(crate) email: String,
    pub(crate) groups: Vec<String>,
    /// Google's claim `hd`: the domain of the organisation that manages the account.
    pub(crate) hosted_domain: Option<String>,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    #[serde(default)]
    scopes_supported: Vec<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    #[serde(default)]
    access_token: String,
}

pub(crate) struct Issuer<'a> {
    config: &'a SsoConfig,
    redirect_uri: String,
    outbound: Outbound,
    discovery: Discovery,
}

fn refused(why: impl std::fmt::Display) -> Error {
    Error::Forbidden(format!("single sign-on failed: {why}"))
}

fn json_in<T: DeserializeOwned>(
    what: &str,
    answer: std::result::Result<(StatusCode, axum::body::Bytes), String>,
) -> Result<T> {
    match answer.map_err(|cause| refused(format!("its {what} cannot be reached: {cause}")))? {
        (status, _) if !status.is_success() => {
            Err(refused(format!("its {what} answered {status}")))
        }
        (_, body) => {
            serde_json::from_slice(&body).map_err(|_| refused(format!("its {what} cannot be read")))
        }
    }
}

impl<'a> Issuer<'a> {
    pub(crate) async fn discover(
        control: &Control,
        org: OrgId,
        config: &'a SsoConfig,
    ) -> Result<Self> {
        let outbound = Outbound::for_fetching(control.options.allow_private_upstreams)
            .map_err(Error::internal)?;
        let address =
            format!("{}/.well-known/openid-configuration", config.issuer.trim_end_matches('/'));
        let discovery: Discovery =
            json_in("discovery document", fetch(&outbound, &address, &[], None).await)?;
        if discovery.issuer.trim_end_matches('/') != config.issuer.trim_end_matches('/') {
            return Err(refused("its discovery document names another issuer"));
        }
        Ok(Self { config, redirect_uri: callback_url(control, org), outbound, discovery })
    }

    /// Where the browser goes to sign in.
    pub(crate) fn authorization_url(&self, attempt: &Attempt) -> Result<Url> {
        let url = Url::parse(&self.discovery.authorization_endpoint)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| refused("its authorization endpoint is no web address"))?;
        let has_groups = self.discovery.scopes_supported.iter().any(|scope| scope == "groups");
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.config.client_id),
            ("redirect_uri", &self.redirect_uri),
            ("scope", if has_groups { "openid email groups" } else { "openid email" }),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(digest(&attempt.verifier))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url)
    }

    pub(crate) async fn identify(
        &self,
        attempt: &Attempt,
        code: &str,
        client_secret: &str,
    ) -> Result<Identity> {
        let tokens = self.redeem(attempt, code, client_secret).await?;
        let in_token = self.verify(&tokens.id_token, attempt).await?;
        let subject =
            in_token["sub"].as_str().ok_or_else(|| refused("its token names nobody"))?.to_owned();
        // Some issuers keep these claims out of the token.
        let has_address =
            !in_token["email"].is_null() && VERIFIED.iter().any(|claim| !in_token[claim].is_null());
        let lacks_claims =
            !has_address || (in_token["groups"].is_null() && !self.config.group_roles.is_empty());
        let asked = if lacks_claims {
            self.user_info(&tokens.access_token, &subject).await?
        } else {
            Value::Null
        };
        let address = if has_address { &in_token } else { &asked };
        let is_verified =
            VERIFIED.iter().any(|claim| address[claim] == true || address[claim] == "true");
        let email = address["email"]
            .as_str()
            .filter(|_| is_verified)
            .ok_or_else(|| refused("it gave no verified address"))?;
        let groups =
            in_token["groups"].as_array().or(asked["groups"].as_array()).into_iter().flatten();
        Ok(Identity {
            subject,
            email: email.to_owned(),
            hosted_domain: in_token["hd"].as_str().map(str::to_lowercase),
            groups: groups.filter_map(Value::as_str).map(str::to_owned).collect(),
        })
    }

    async fn redeem(&self, attempt: &Attempt, code: &str, client_secret: &str) -> Result<Tokens> {
        let client_id = self.config.client_id.as_str();
        let mut fields = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &self.redirect_uri),
            ("code_verifier", &attempt.verifier),
        ];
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

    /// Returns the token's claims.
    async fn verify(&self, id_token: &str, attempt: &Attempt) -> Result<Value> {
        let header = jsonwebtoken::decode_header(id_token)
            .map_err(|_| refused("its token cannot be read"))?;
        // The issuer's keys are public, so anyone could sign with one as a shared secret.
        if matches!(header.alg, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512) {
            return Err(refused("its token is not signed with a private key"));
        }
        let mut rules = Validation::new(header.alg);
        rules.set_issuer(&[&self.discovery.issuer]);
        rules.set_audience(&[&self.config.client_id]);
        rules.set_required_spec_claims(&["iss", "aud", "exp", "sub"]);

        let set: Value = json_in(
            "list of keys",
            fetch(&self.outbound, &self.discovery.jwks_uri, &[], None).await,
        )?;
        let keys = set["keys"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|key| Jwk::deserialize(key).ok());
        let named =
            keys.filter(|key| header.kid.is_none() || key.common.key_id == header.kid).take(10);
        let decoded = named.map(|key| {
            jsonwebtoken::decode::<Value>(id_token, &DecodingKey::from_jwk(&key)?, &rules)
        });
        let claims = decoded
            .reduce(|a, b| a.or(b))
            .ok_or_else(|| refused("its token is signed with an unknown key"))?;
        let claims =
            claims.map_err(|error| refused(format!("its token is not valid ({error})")))?.claims;
        let is_for_another =
            claims["azp"].as_str().is_some_and(|client| client != self.config.client_id);
        if claims["nonce"] != attempt.nonce || is_for_another {
            return Err(refused("its token was made for another sign-in"));
        }
        Ok(claims)
    }

    async fn user_info(&self, access_token: &str, subject: &str) -> Result<Value> {
        let Some(endpoint) = &self.discovery.userinfo_endpoint else { return Ok(Value::Null) };
        let answer = fetch(
            &self.outbound,
            endpoint,
            &[("authorization", &format!("Bearer {access_token}"))],
            None,
        )
        .await;
        let claims: Value = json_in("user info", answer)?;
        if claims["sub"] == subject {
            Ok(claims)
        } else {
            Err(refused("its user info is about someone else"))
        }
    }
}
