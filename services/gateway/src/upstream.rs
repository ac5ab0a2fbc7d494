//! Sends a request on to a provider.

use std::error::Error;
use std::sync::atomic::Ordering;

use axum::BoxError;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, Response, StatusCode, header};
use bytes::Bytes;
use proxium_backend::StoredKey;
use proxium_engine::Profile;
use proxium_engine::wire::Format;
use secrecy::ExposeSecret;
use url::Url;

use crate::caller::API_KEY_HEADER;
use crate::client::Download;
use crate::cloud::{AwsKeys, Outgoing, Tokens};
use crate::credential::{CHATGPT_ACCOUNT_HEADER, Forwarded, is_credential};
use crate::outbound::{Outbound, innermost};
use crate::project::{Destination, Provider};
use crate::refusal::Refusal;
use crate::{Network, Options};

pub const OPENAI_URL: &str = "https://api.openai.com/v1";
/// Where an agent sends the calls of a ChatGPT login, which OpenAI's API refuses.
pub const CHATGPT_URL: &str = "https://chatgpt.com/backend-api/codex";
const AUTHORIZATION: &str = "authorization";

pub(crate) struct Upstream {
    outbound: Outbound,
    google_tokens: Tokens,
}

impl Upstream {
    pub(crate) fn new(options: &Options, network: &Network) -> Result<Self, BoxError> {
        let outbound =
            Outbound::through(network, options.allow_private_upstreams, options.upstream_timeout)?;
        Ok(Self { outbound, google_tokens: Tokens::default() })
    }

    /// Like [`Self::forward`], but a redirect is an error. The agent would follow it, and take the gateway key along.
    pub(crate) async fn send(
        &self,
        destination: &Destination<'_>,
        route: (Format, &str),
        from_agent: &Parts,
        body: &[Bytes],
    ) -> Result<Response<Download>, Refusal> {
        let response = self.forward(destination, route, from_agent, body).await?;
        if response.status().is_redirection() {
            let cause =
                format!("it answered {}, and redirects are not followed", response.status());
            return Err(Refusal::Unreachable {
                provider: destination.provider.name.clone(),
                cause,
            });
        }
        Ok(response)
    }

    /// `path` follows the provider's base URL.
    pub(crate) async fn forward(
        &self,
        destination: &Destination<'_>,
        (format, path): (Format, &str),
        from_agent: &Parts,
        body: &[Bytes],
    ) -> Result<Response<Download>, Refusal> {
        let provider = destination.provider;
        let forwarded = Forwarded::new(destination, &from_agent.headers);
        let query = from_agent.uri.query().map(|query| forwarded.query(query));
        let headers = outgoing_headers(forwarded.headers);
        let mut url: Url = format!("{}{path}", base_url(provider, &headers))
            .parse()
            .map_err(|error| unreachable(&provider.name, &error))?;
        url.set_query(query.as_deref().filter(|query| !query.is_empty()));
        let mut request = Outgoing { url, headers, body: body.to_vec() };
        request.adapt(destination, path)?;

        let method = &from_agent.method;
        let profile = provider.config.profile;
        match &provider.key {
            _ if request.headers.keys().any(is_credential) => {
                self.call(provider, method, &request, &[]).await
            }
            StoredKey::Unreadable => Err(Refusal::UnreadableKey(provider.name.clone())),
            StoredKey::Present(key) if profile.is_cloud() => {
                self.call_cloud(provider, method, request, (format, key.expose_secret())).await
            }
            StoredKey::Present(key) => {
                self.call_with_key(provider, method, &request, (format, key.expose_secret())).await
            }
            // These would only say that the key is missing, not what to do about it.
            StoredKey::Absent
                if profile.is_cloud()
                    || (provider.config.passthrough
                        && matches!(profile, Profile::Anthropic | Profile::OpenAi)) =>
            {
                Err(Refusal::NoCredential(provider.name.clone()))
            }
            StoredKey::Absent => self.call(provider, method, &request, &[]).await,
        }
    }

    async fn call_with_key(
        &self,
        provider: &Provider,
        method: &Method,
        request: &Outgoing,
        (format, key): (Format, &str),
    ) -> Result<Response<Download>, Refusal> {
        let profile = provider.config.profile;
        let bearer = format!("Bearer {key}");
        let as_bearer = [(AUTHORIZATION, bearer.as_str())];
        let takes_api_key = format == Format::Messages
            && matches!(profile, Profile::Anthropic | Profile::DeepSeek | Profile::Generic)
            && !provider.takes_only_bearer.load(Ordering::Relaxed);
        if !takes_api_key {
            return self.call(provider, method, request, &as_bearer).await;
        }
        let response = self.call(provider, method, request, &[(API_KEY_HEADER, key)]).await?;
        if profile != Profile::Generic || !refuses_credential(&response) {
            return Ok(response);
        }
        // Some servers, such as vLLM, take only Bearer. Others refuse a request that has both.
        let retried = self.call(provider, method, request, &as_bearer).await?;
        provider.takes_only_bearer.store(retried.status().is_success(), Ordering::Relaxed);
        Ok(if refuses_credential(&retried) { response } else { retried })
    }

    async fn call_cloud(
        &self,
        provider: &Provider,
        method: &Method,
        mut request: Outgoing,
        (format, key): (Format, &str),
    ) -> Result<Response<Download>, Refusal> {
        match (provider.config.profile, serde_json::from_str::<AwsKeys>(key)) {
            (Profile::Vertex, _) => {
                let token = self.google_tokens.get(key, &self.outbound).await;
                let token = token.map_err(|cause| Refusal::Unreachable {
                    provider: provider.name.clone(),
                    cause,
                })?;
                let bearer = format!("Bearer {}", token.expose_secret());
                let response =
                    self.call(provider, method, &request, &[(AUTHORIZATION, &bearer)]).await?;
                if response.status() == StatusCode::UNAUTHORIZED {
                    self.google_tokens.forget(key);
                }
                Ok(response)
            }
            (Profile::Bedrock, Ok(keys)) => {
                keys.sign(method, &mut request, &provider.config)
                    .map_err(|error| unreachable(&provider.name, &*error))?;
                self.call(provider, method, &request, &[]).await
            }
            (Profile::Bedrock, Err(_)) => {
                self.call(provider, method, &request, &[(AUTHORIZATION, &format!("Bearer {key}"))])
                    .await
            }
            _ if format == Format::Messages => {
                self.call(provider, method, &request, &[(API_KEY_HEADER, key), ("api-key", key)])
                    .await
            }
            _ => self.call(provider, method, &request, &[("api-key", key)]).await,
        }
    }

    async fn call(
        &self,
        provider: &Provider,
        method: &Method,
        request: &Outgoing,
        credentials: &[(&'static str, &str)],
    ) -> Result<Response<Download>, Refusal> {
        let mut headers = request.headers.clone();
        for (name, secret) in credentials {
            let mut value = HeaderValue::try_from(*secret)
                .map_err(|error| unreachable(&provider.name, &error))?;
            value.set_sensitive(true);
            headers.insert(*name, value);
        }
        let sending = self.outbound.send(method, request.url.clone(), headers, &request.body);
        sending.await.map_err(|error| unreachable(&provider.name, &*error))
    }
}

/// A ChatGPT login that passes through goes where its agent would have sent it.
fn base_url<'a>(provider: &'a Provider, passed: &HeaderMap) -> &'a str {
    let is_chatgpt_login =
        passed.contains_key(CHATGPT_ACCOUNT_HEADER) && passed.contains_key(header::AUTHORIZATION);
    match provider.config.base_url.as_str() {
        OPENAI_URL if is_chatgpt_login => CHATGPT_URL,
        own => own,
    }
}

fn refuses_credential(response: &Response<Download>) -> bool {
    matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

pub(crate) fn unreachable(provider: &str, error: &dyn Error) -> Refusal {
    Refusal::Unreachable { provider: provider.to_owned(), cause: innermost(error) }
}

/// Headers about one hop, or about Proxium, in either direction.
pub(crate) fn is_hop_header(name: &HeaderName) -> bool {
    let name = name.as_str();
    let of_this_hop = matches!(
        name,
        "connection"
            | "keep-alive"
            | "te"
            | "trailer"
            | "transfer-encoding"
            | "upgrade"
            | "expect"
            | "host"
            | "content-length"
    );
    let of_this_site = matches!(
        name,
        "cookie" | "set-cookie" | "forwarded" | "alt-svc" | "strict-transport-security"
    );
    of_this_hop
        || of_this_site
        || ["proxy-", "x-proxium-", "x-forwarded-"].iter().any(|prefix| name.starts_with(prefix))
}

fn outgoing_headers(mut headers: HeaderMap) -> HeaderMap {
    headers.remove(header::CONTENT_ENCODING);
    headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("*/*"));
    // The answer has to be read, and compression would hold its events back.
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    headers
}
