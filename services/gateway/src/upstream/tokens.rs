//! Credentials that last a while: those of a Google service account, and of the pod's own cloud role.

use std::sync::Arc;
use std::time::{Duration, Instant};

use moka::sync::Cache;
use proxium_backend::digest;
use proxium_outbound::{BoxError, ServiceAccount, Transport, fetch, innermost, role};
use secrecy::SecretString;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::message_in;

const GRANT: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const LIFETIME: Duration = Duration::from_secs(3600);
const RETRY_AFTER: Duration = Duration::from_secs(2);

/// AWS renews a role's keys well before this much is left of them.
const AWS_ROLE_SECONDS: u64 = 300;

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// The text of a service account's key file.
    KeyFile(&'a str),
    GoogleRole,
    /// Its token is the keys, as JSON.
    AwsRole,
}

impl Source<'_> {
    fn id(self) -> [u8; 32] {
        match self {
            Self::KeyFile(file) => digest(file),
            Self::GoogleRole => [0; 32],
            Self::AwsRole => [1; 32],
        }
    }

    async fn ask(self, transport: &dyn Transport) -> Result<Granted, BoxError> {
        Ok(match self {
            Self::KeyFile(file) => request(file, transport).await?,
            Self::GoogleRole => serde_json::from_str(&role::google_token().await?)?,
            Self::AwsRole => Granted {
                access_token: serde_json::to_string(&role::aws_keys().await?)?,
                expires_in: AWS_ROLE_SECONDS,
            },
        })
    }
}

#[derive(Deserialize)]
struct Granted {
    access_token: String,
    expires_in: u64,
}

/// What the token endpoint last gave.
struct Slot {
    token: Result<SecretString, String>,
    renew_at: Instant,
    expires_at: Instant,
}

impl Default for Slot {
    fn default() -> Self {
        Self { token: Err(String::new()), renew_at: Instant::now(), expires_at: Instant::now() }
    }
}

impl Slot {
    /// A failure is kept for a moment, or each waiting call would wait for a failure of its own.
    fn update(&mut self, answer: Result<Granted, String>, now: Instant) {
        match answer {
            Ok(granted) => {
                let lifetime = Duration::from_secs(granted.expires_in).min(LIFETIME);
                self.token = Ok(granted.access_token.into());
                self.renew_at = now + lifetime.mul_f32(0.9);
                self.expires_at = now + lifetime;
            }
            Err(cause) => {
                self.renew_at = now + RETRY_AFTER;
                if self.expires_at <= self.renew_at {
                    self.token = Err(format!("no token for its service account: {cause}"));
                }
            }
        }
    }
}

/// By their source. Calls that need a new one wait for the same request.
pub(super) struct Tokens(Cache<[u8; 32], Arc<Mutex<Slot>>>);

impl Default for Tokens {
    fn default() -> Self {
        Self(Cache::builder().max_capacity(10_000).time_to_idle(LIFETIME).build())
    }
}

impl Tokens {
    pub(super) async fn get(
        &self,
        source: Source<'_>,
        transport: &dyn Transport,
    ) -> Result<SecretString, String> {
        let slot = self.0.get_with(source.id(), Arc::default);
        let mut slot = slot.lock().await;
        if Instant::now() >= slot.renew_at {
            let answer = source.ask(transport).await.map_err(|error| innermost(&*error));
            slot.update(answer, Instant::now());
        }
        slot.token.clone()
    }

    /// Vertex has refused it.
    pub(super) fn forget(&self, source: Source<'_>) {
        self.0.invalidate(&source.id());
    }
}

async fn request(key_file: &str, transport: &dyn Transport) -> Result<Granted, String> {
    let account = ServiceAccount::read(key_file)?;
    let assertion = account.assertion().map_err(|error| error.to_string())?;
    let form = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs([("grant_type", GRANT), ("assertion", &assertion)])
        .finish();
    let answer = fetch(
        transport,
        &account.token_uri,
        &[("content-type", "application/x-www-form-urlencoded")],
        Some(form),
    )
    .await?;
    let (status, body) = (answer.status(), answer.into_body());
    if !status.is_success() {
        return Err(format!(
            "{status}: {}",
            message_in(&body).chars().take(200).collect::<String>()
        ));
    }
    serde_json::from_slice(&body).map_err(|_| "the token endpoint's answer has no token".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_outlasts_a_failed_renewal_and_a_failure_is_not_asked_for_again_at_once() {
        let (mut slot, start) = (Slot::default(), Instant::now());
        slot.update(Ok(Granted { access_token: "token".to_owned(), expires_in: 1000 }), start);
        for (seconds, has_token) in [(900, true), (999, false)] {
            let now = start + Duration::from_secs(seconds);
            slot.update(Err("down".to_owned()), now);
            assert_eq!((slot.token.is_ok(), slot.renew_at), (has_token, now + RETRY_AFTER));
        }
    }
}
