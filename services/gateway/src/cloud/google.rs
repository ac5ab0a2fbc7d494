//! Access tokens for a Google service account.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use moka::sync::Cache;
use proxium_backend::digest;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use crate::Outbound;
use crate::failure::message_in;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const GRANT: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const LIFETIME: Duration = Duration::from_secs(3600);

/// The part of its key file that is used. It has no `Debug`.
#[derive(Deserialize)]
pub struct ServiceAccount {
    pub project_id: Option<String>,
    pub token_uri: String,
    client_email: String,
    private_key: String,
    private_key_id: Option<String>,
}

impl ServiceAccount {
    /// Other kinds of Google credential name files, programs or metadata addresses to get a token from.
    pub fn read(file: &str) -> Result<Self, &'static str> {
        let account: Self = serde_json::from_str(file).map_err(
            |_| "must be a service account's key file, with client_email, private_key and token_uri",
        )?;
        account.assertion().map_err(|_| "has no private key that can sign")?;
        Ok(account)
    }

    fn assertion(&self) -> jsonwebtoken::errors::Result<String> {
        let now = jsonwebtoken::get_current_timestamp();
        let claims = json!({"iss": self.client_email, "scope": SCOPE, "aud": self.token_uri, "iat": now, "exp": now + LIFETIME.as_secs()});
        let header = Header { kid: self.private_key_id.clone(), ..Header::new(Algorithm::RS256) };
        jsonwebtoken::encode(&header, &claims, &EncodingKey::from_rsa_pem(self.private_key.as_bytes())?)
    }
}

#[derive(Deserialize)]
struct Granted {
    access_token: String,
    expires_in: u64,
}

struct Token {
    secret: SecretString,
    renew_at: Instant,
}

/// By the hash of the key file. Calls that need a new one wait for the same request.
pub(crate) struct Tokens(Cache<[u8; 32], Arc<Mutex<Option<Token>>>>);

impl Default for Tokens {
    fn default() -> Self {
        Self(Cache::builder().max_capacity(10_000).time_to_idle(LIFETIME).build())
    }
}

impl Tokens {
    pub(crate) async fn get(&self, key_file: &str, outbound: &Outbound) -> Result<SecretString, String> {
        let slot = self.0.get_with(digest(key_file), Arc::default);
        let mut token = slot.lock().await;
        if let Some(token) = token.as_ref().filter(|token| Instant::now() < token.renew_at) {
            return Ok(token.secret.clone());
        }
        let granted = request(key_file, outbound)
            .await
            .map_err(|cause| format!("no token for its service account: {cause}"))?;
        let renew_at = Instant::now() + Duration::from_secs(granted.expires_in).min(LIFETIME).mul_f32(0.9);
        Ok(token.insert(Token { secret: granted.access_token.into(), renew_at }).secret.clone())
    }

    /// Vertex has refused it.
    pub(crate) fn forget(&self, key_file: &str) {
        self.0.invalidate(&digest(key_file));
    }
}

async fn request(key_file: &str, outbound: &Outbound) -> Result<Granted, String> {
    let account = ServiceAccount::read(key_file)?;
    let assertion = account.assertion().map_err(|error| error.to_string())?;
    let form = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs([("grant_type", GRANT), ("assertion", &assertion)])
        .finish();
    let (status, body) = outbound
        .fetch(&account.token_uri, &[("content-type", "application/x-www-form-urlencoded")], Some(form))
        .await?;
    if !status.is_success() {
        return Err(format!("{status}: {}", message_in(&body).chars().take(200).collect::<String>()));
    }
    serde_json::from_slice(&body).map_err(|_| "the token endpoint's answer has no token".to_owned())
}
