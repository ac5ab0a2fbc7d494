//! The credential that a project has stored for a provider, and how each kind goes into a request.

use std::sync::atomic::Ordering;

use http::{Response, StatusCode};
use proxium_backend::StoredKey;
use proxium_engine::Profile;
use proxium_engine::wire::Format;
use proxium_outbound::{AwsKeys, Download};
use secrecy::{ExposeSecret, SecretString};

use super::credential::is_credential;
use super::{API_KEY_HEADER, Answer, Outgoing, Upstream};
use crate::call::Refusal;
use crate::tenants::Provider;
use crate::workload::Workload;

const AUTHORIZATION: &str = "authorization";

pub(crate) enum Auth {
    Absent,
    /// It was encrypted under a secret that this process does not have.
    Unreadable,
    ApiKey(SecretString),
    Aws(AwsKeys),
    /// The text of a service account's key file.
    Google(SecretString),
}

impl Auth {
    pub(crate) fn new(key: StoredKey, profile: Profile) -> Self {
        match (key, profile) {
            (StoredKey::Absent, _) => Self::Absent,
            (StoredKey::Unreadable, _) => Self::Unreadable,
            (StoredKey::Present(key_file), Profile::Vertex) => Self::Google(key_file),
            // Bedrock takes an API key too.
            (StoredKey::Present(key), Profile::Bedrock) => {
                match serde_json::from_str(key.expose_secret()) {
                    Ok(keys) => Self::Aws(keys),
                    Err(_) => Self::ApiKey(key),
                }
            }
            (StoredKey::Present(key), _) => Self::ApiKey(key),
        }
    }

    /// The texts that must never be shown. The first one tells this credential from others.
    pub(super) fn secrets(&self) -> Vec<&str> {
        match self {
            Self::Absent | Self::Unreadable => Vec::new(),
            Self::ApiKey(secret) | Self::Google(secret) => vec![secret.expose_secret()],
            Self::Aws(keys) => [&keys.secret_access_key]
                .into_iter()
                .chain(&keys.session_token)
                .map(String::as_str)
                .collect(),
        }
    }
}

impl Upstream {
    /// The stored credential is used unless the caller's own is in the request.
    pub(super) async fn send_with_credential(
        &self,
        provider: &Provider,
        format: Format,
        mut request: Outgoing,
    ) -> Answer {
        if request.headers.keys().any(is_credential) {
            return self.transmit(provider, &request, &[]).await;
        }
        match &provider.auth {
            // The provider would only say that the key is missing, and not what to do about it.
            Auth::Absent if needs_credential(provider) => {
                Err(Refusal::NoCredential(provider.name.clone()))
            }
            Auth::Absent => self.transmit(provider, &request, &[]).await,
            Auth::Unreadable => Err(Refusal::UnreadableKey(provider.name.clone())),
            Auth::ApiKey(key) => {
                self.send_with_key(provider, format, &request, key.expose_secret()).await
            }
            Auth::Aws(keys) => {
                sign(keys, provider, &mut request)?;
                self.transmit(provider, &request, &[]).await
            }
            Auth::Google(key_file) => {
                self.send_with_google_token(provider, &request, key_file.expose_secret()).await
            }
        }
    }

    async fn send_with_key(
        &self,
        provider: &Provider,
        format: Format,
        request: &Outgoing,
        key: &str,
    ) -> Answer {
        let bearer = format!("Bearer {key}");
        let as_bearer = [(AUTHORIZATION, bearer.as_str())];
        let as_api_key = [(API_KEY_HEADER, key)];
        match (provider.config.profile, format) {
            (Profile::Azure, Format::Messages) => {
                self.transmit(provider, request, &[(API_KEY_HEADER, key), ("api-key", key)]).await
            }
            (Profile::Azure, _) => self.transmit(provider, request, &[("api-key", key)]).await,
            (Profile::Anthropic | Profile::DeepSeek, Format::Messages) => {
                self.transmit(provider, request, &as_api_key).await
            }
            // Some servers, such as vLLM, take only Bearer. Others refuse a request that has both.
            (Profile::Generic, Format::Messages)
                if !provider.takes_only_bearer.load(Ordering::Relaxed) =>
            {
                let response = self.transmit(provider, request, &as_api_key).await?;
                if !refuses_credential(&response) {
                    return Ok(response);
                }
                let retried = self.transmit(provider, request, &as_bearer).await?;
                provider.takes_only_bearer.store(retried.status().is_success(), Ordering::Relaxed);
                Ok(if refuses_credential(&retried) { response } else { retried })
            }
            _ => self.transmit(provider, request, &as_bearer).await,
        }
    }

    async fn send_with_google_token(
        &self,
        provider: &Provider,
        request: &Outgoing,
        key_file: &str,
    ) -> Answer {
        let token = self.google_tokens.get(key_file, &*self.transport).await;
        let token = token.map_err(|cause| Refusal::unreachable(provider, cause))?;
        let bearer = format!("Bearer {}", token.expose_secret());
        let response = self.transmit(provider, request, &[(AUTHORIZATION, &bearer)]).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.google_tokens.forget(key_file);
        }
        Ok(response)
    }
}

fn needs_credential(provider: &Provider) -> bool {
    let config = &provider.config;
    config.profile.is_cloud()
        || (config.passthrough && matches!(config.profile, Profile::Anthropic | Profile::OpenAi))
}

fn sign(keys: &AwsKeys, provider: &Provider, request: &mut Outgoing) -> Result<(), Refusal> {
    let config = &provider.config;
    let region = config
        .region
        .as_deref()
        .ok_or_else(|| Refusal::unreachable(provider, "it has no region"))?;
    let scope = (region, config.aws_service.as_deref().unwrap_or("bedrock"));
    let Outgoing { method, url, headers, body, .. } = request;
    let workload = Workload::of(body.iter().map(|piece| piece.len()).sum());
    workload
        .run(|| keys.sign(scope, method, url, headers, body))
        .map_err(|error| Refusal::unreachable(provider, error))
}

fn refuses_credential(response: &Response<Download>) -> bool {
    matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}
