//! OpenID Connect's code flow with PKCE, as a relying party.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::{TimeDelta, Utc};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use proxium_outbound::issuer::Issuer;
use proxium_store::{OrgId, SsoConfig, digest, random_token};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::error::{Error, Result};
use crate::{Control, link};

pub(super) const GOOGLE: &str = "https://accounts.google.com";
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

/// Whom the issuer has signed in. The address is one that it has verified, or that is trusted.
pub(crate) struct Identity {
    pub(crate) subject: String,
    pub(crate) email: String,
    /// `None` if the issuer has left them out because there are too many.
    pub(crate) groups: Option<Vec<String>>,
    pub(crate) refresh_token: Option<String>,
    /// Google's claim `hd`: the domain of the organisation that manages the account.
    pub(crate) hosted_domain: Option<String>,
}

pub(crate) struct RelyingParty<'a> {
    config: &'a SsoConfig,
    redirect_uri: String,
    issuer: Issuer,
}

/// The cause is for whoever set single sign-on up, who seldom sees the page.
pub(crate) fn refused(why: impl std::fmt::Display) -> Error {
    tracing::warn!(cause = %why, "single sign-on failed");
    Error::Forbidden(format!("single sign-on failed: {why}"))
}

impl<'a> RelyingParty<'a> {
    pub(crate) async fn discover(
        control: &Control,
        org: OrgId,
        config: &'a SsoConfig,
    ) -> Result<Self> {
        let issuer = Issuer::discover(&config.issuer, control.options.allow_private_upstreams);
        Ok(Self {
            config,
            redirect_uri: callback_url(control, org),
            issuer: issuer.await.map_err(refused)?,
        })
    }

    fn uses_groups(&self) -> bool {
        !self.config.group_roles.is_empty() || !self.config.teams.is_empty()
    }

    /// Where the browser goes to sign in.
    pub(crate) fn authorization_url(&self, attempt: &Attempt) -> Result<Url> {
        let url = Url::parse(&self.issuer.discovery.authorization_endpoint)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| refused("its authorization endpoint is no web address"))?;
        let offers = |wanted: &str| {
            self.issuer.discovery.scopes_supported.iter().any(|scope| scope == wanted)
        };
        let scopes = [
            ("openid email", true),
            ("profile", self.config.trust_addresses && offers("profile")),
            ("groups", self.uses_groups() && offers("groups")),
            ("offline_access", offers("offline_access")),
        ];
        let scopes: Vec<&str> = scopes
            .into_iter()
            .filter_map(|(scope, is_wanted)| is_wanted.then_some(scope))
            .collect();
        // A refresh token needs the person's consent. Entra gives one without, and many of its users may not consent.
        if self.config.issuer.starts_with(GOOGLE) {
            url.query_pairs_mut().extend_pairs([("access_type", "offline"), ("prompt", "consent")]);
        } else if offers("offline_access")
            && !self.config.issuer.starts_with("https://login.microsoftonline.")
        {
            url.query_pairs_mut().append_pair("prompt", "consent");
        }
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.config.client_id),
            ("redirect_uri", &self.redirect_uri),
            ("scope", &scopes.join(" ")),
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
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &self.redirect_uri),
            ("code_verifier", &attempt.verifier),
        ];
        let tokens = self
            .issuer
            .tokens(&self.config.client_id, client_secret, &fields)
            .await
            .map_err(refused)?;
        let in_token = self.verify(&tokens.id_token, attempt).await?;
        let subject =
            in_token["sub"].as_str().ok_or_else(|| refused("its token names nobody"))?.to_owned();
        let claim = self.config.groups_claim.as_deref().unwrap_or("groups");
        // Past 200 groups, Entra only points to where they are.
        let has_too_many =
            !in_token["_claim_names"][claim].is_null() || in_token["hasgroups"] == true;
        // Some issuers keep these claims out of the token.
        let lacks_claims = self.address_in(&in_token).is_none()
            || (in_token[claim].is_null() && self.uses_groups() && !has_too_many);
        let asked = if lacks_claims {
            self.user_info(&tokens.access_token, &subject).await?
        } else {
            Value::Null
        };
        let is_denied = VERIFIED.iter().any(|claim| in_token[claim] == false);
        let email = self.address_in(&in_token).or(self.address_in(&asked).filter(|_| !is_denied)).ok_or_else(|| {
            refused("it gave no verified address. If its users cannot choose their own, an owner can turn on `trust_addresses`")
        })?;
        let groups = match if in_token[claim].is_null() { &asked[claim] } else { &in_token[claim] }
        {
            Value::Array(groups) => {
                Some(groups.iter().filter_map(Value::as_str).map(str::to_owned).collect())
            }
            Value::String(only) => Some(vec![only.clone()]),
            _ => (!has_too_many).then(Vec::new),
        };
        Ok(Identity {
            subject,
            email: email.to_owned(),
            hosted_domain: in_token["hd"].as_str().map(str::to_lowercase),
            groups,
            refresh_token: tokens.refresh_token,
        })
    }

    fn address_in<'c>(&self, claims: &'c Value) -> Option<&'c str> {
        if self.config.trust_addresses {
            let mut named = ["email", "preferred_username", "upn"]
                .into_iter()
                .filter_map(|claim| claims[claim].as_str());
            return named.find(|name| name.contains('@'));
        }
        let is_verified =
            VERIFIED.iter().any(|claim| claims[claim] == true || claims[claim] == "true");
        claims["email"].as_str().filter(|_| is_verified)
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
        rules.set_issuer(&[&self.issuer.discovery.issuer]);
        rules.set_audience(&[&self.config.client_id]);
        rules.set_required_spec_claims(&["iss", "aud", "exp", "sub"]);

        let set: Value = self
            .issuer
            .get("list of keys", &self.issuer.discovery.jwks_uri, &[])
            .await
            .map_err(refused)?;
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
        let Some(endpoint) = &self.issuer.discovery.userinfo_endpoint else {
            return Ok(Value::Null);
        };
        let bearer = format!("Bearer {access_token}");
        let claims: Value = self
            .issuer
            .get("user info", endpoint, &[("authorization", &bearer)])
            .await
            .map_err(refused)?;
        if claims["sub"] == subject {
            Ok(claims)
        } else {
            Err(refused("its user info is about someone else"))
        }
    }
}
