//! The credential that a project has stored for a provider, and how each kind goes into a request.

use std::sync::atomic::Ordering;

use http::{Response, StatusCode};
use proxium_backend::{ProviderConfig, StoredKey};
use proxium_engine::Profile;
use proxium_engine::wire::Format;
use proxium_outbound::{AwsKeys, Download};
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

use super::credential::is_credential;
use super::tokens::Source;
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
    /// The pod's own role at the provider's cloud.
    Role,
}

impl Auth {
    pub(crate) fn new(key: StoredKey, config: &ProviderConfig, may_use_role: bool) -> Self {
        match (key, config.profile) {
            (StoredKey::Absent, Profile::Bedrock | Profile::Vertex)
                if may_use_role && is_the_clouds_own(config) =>
            {
                Self::Role
            }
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
            Self::Absent | Self::Unreadable | Self::Role => Vec::new(),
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
                self.send_with_token(provider, &request, Source::KeyFile(key_file.expose_secret()))
                    .await
            }
            Auth::Role if provider.config.profile == Profile::Vertex => {
                self.send_with_token(provider, &request, Source::GoogleRole).await
            }
            Auth::Role => {
                let keys = self.tokens.get(Source::AwsRole, &*self.transport).await;
                let keys = keys.and_then(|json| {
                    serde_json::from_str(json.expose_secret()).map_err(|_| String::new())
                });
                sign(
                    &keys.map_err(|cause| Refusal::unreachable(provider, cause))?,
                    provider,
                    &mut request,
                )?;
                self.transmit(provider, &request, &[]).await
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

    async fn send_with_token(
        &self,
        provider: &Provider,
        request: &Outgoing,
        source: Source<'_>,
    ) -> Answer {
        let token = self.tokens.get(source, &*self.transport).await;
        let token = token.map_err(|cause| Refusal::unreachable(provider, cause))?;
        let bearer = format!("Bearer {}", token.expose_secret());
        let response = self.transmit(provider, request, &[(AUTHORIZATION, &bearer)]).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.tokens.forget(source);
        }
        Ok(response)
    }
}

/// The pod's role goes only to its cloud, or to a proxy on the pod's own machine.
fn is_the_clouds_own(config: &ProviderConfig) -> bool {
    let url = Url::parse(&config.base_url).ok();
    match url.as_ref().and_then(Url::host) {
        Some(Host::Domain(host)) => Profile::of_cloud_host(host, true) == Some(config.profile),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        _ => false,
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
