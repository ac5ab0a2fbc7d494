//! A Google service account's key file.

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde::Deserialize;
use serde_json::json;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const ASSERTION_SECONDS: u64 = 3600;

/// The part of the key file that is used. The type has no `Debug`.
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

    /// The signed claim that the token endpoint exchanges for an access token.
    pub fn assertion(&self) -> jsonwebtoken::errors::Result<String> {
        let now = jsonwebtoken::get_current_timestamp();
        let claims = json!({"iss": self.client_email, "scope": SCOPE, "aud": self.token_uri, "iat": now, "exp": now + ASSERTION_SECONDS});
        let header = Header { kid: self.private_key_id.clone(), ..Header::new(Algorithm::RS256) };
        jsonwebtoken::encode(
            &header,
            &claims,
            &EncodingKey::from_rsa_pem(self.private_key.as_bytes())?,
        )
    }
}
