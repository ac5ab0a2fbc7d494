//! Sends a request on to a provider.

use std::error::Error;
use std::sync::atomic::Ordering;

use axum::BoxError;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode, header};
use bytes::Bytes;
use proxium_backend::{KEY_PREFIX, digest};
use proxium_engine::Profile;
use proxium_engine::wire::Format;
use secrecy::ExposeSecret;
use url::Url;

use crate::caller::{API_KEY_HEADER, KEY_HEADER, credential};
use crate::client::{Client, Download};
use crate::project::{Destination, Provider};
use crate::refusal::Refusal;
use crate::{Network, Options, address};

pub const OPENAI_URL: &str = "https://api.openai.com/v1";
/// Where an agent sends the calls of a ChatGPT login, which OpenAI's API refuses.
pub const CHATGPT_URL: &str = "https://chatgpt.com/backend-api/codex";
const CHATGPT_ACCOUNT_HEADER: &str = "chatgpt-account-id";

pub(crate) struct Upstream {
    client: Client,
    allow_private: bool,
}

impl Upstream {
    pub(crate) fn new(options: &Options, network: &Network) -> Result<Self, BoxError> {
        let allow_private = options.allow_private_upstreams;
        Ok(Self { client: Client::new(allow_private, options.upstream_timeout, network)?, allow_private })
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
            let cause = format!("it answered {}, and redirects are not followed", response.status());
            return Err(Refusal::Unreachable { provider: destination.provider.name.clone(), cause });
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
        let headers = passed_headers(destination, &from_agent.headers);
        let url = format!("{}{path}", base_url(provider, &headers));
        let send = |headers| self.call(provider, &url, from_agent, headers, body);
        if headers.keys().any(is_credential) {
            return send(headers).await;
        }
        let profile = provider.config.profile;
        let Some(key) = provider.key.as_ref().map(ExposeSecret::expose_secret) else {
            // Anthropic and OpenAI would only say that the key is missing, not what to do about it.
            if provider.config.passthrough && matches!(profile, Profile::Anthropic | Profile::OpenAi) {
                return Err(Refusal::NoCredential(provider.name.clone()));
            }
            return send(headers).await;
        };
        let with_key = |name: HeaderName, value: &str| {
            let mut value =
                HeaderValue::try_from(value).map_err(|error| unreachable(&provider.name, &error))?;
            value.set_sensitive(true);
            let mut headers = headers.clone();
            headers.insert(name, value);
            Ok::<_, Refusal>(headers)
        };
        let as_bearer = || with_key(header::AUTHORIZATION, &format!("Bearer {key}"));
        let takes_api_key = format == Format::Messages
            && matches!(profile, Profile::Anthropic | Profile::DeepSeek | Profile::Generic)
            && !provider.takes_only_bearer.load(Ordering::Relaxed);
        if !takes_api_key {
            return send(as_bearer()?).await;
        }
        let response = send(with_key(HeaderName::from_static(API_KEY_HEADER), key)?).await?;
        if profile != Profile::Generic || !refuses_credential(&response) {
            return Ok(response);
        }
        // Some servers, such as vLLM, take only Bearer. Others refuse a request that has both.
        let retried = send(as_bearer()?).await?;
        provider.takes_only_bearer.store(retried.status().is_success(), Ordering::Relaxed);
        Ok(if refuses_credential(&retried) { response } else { retried })
    }

    async fn call(
        &self,
        provider: &Provider,
        url: &str,
        from_agent: &Parts,
        headers: HeaderMap,
        body: &[Bytes],
    ) -> Result<Response<Download>, Refusal> {
        let failed = |cause: &dyn Error| unreachable(&provider.name, cause);
        let mut url: Url = url.parse().map_err(|error| failed(&error))?;
        url.set_query(from_agent.uri.query());
        if !self.allow_private {
            address::check(&url).map_err(|error| failed(&error))?;
        }
        let request = Request::builder().method(&from_agent.method).uri(String::from(url)).body(());
        let mut request = request.map_err(|error| failed(&error))?;
        *request.headers_mut() = headers;
        self.client.send(request, body).await.map_err(|error| failed(&*error))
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

/// Names the innermost cause, which has no URL in it.
pub(crate) fn unreachable(provider: &str, error: &dyn Error) -> Refusal {
    let mut cause = error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    Refusal::Unreachable { provider: provider.to_owned(), cause: cause.to_string() }
}

/// Headers about one hop, or about Proxium, in either direction.
pub(crate) fn stays_behind(name: &HeaderName) -> bool {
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
    let of_this_site =
        matches!(name, "cookie" | "set-cookie" | "forwarded" | "alt-svc" | "strict-transport-security");
    of_this_hop
        || of_this_site
        || ["proxy-", "x-proxium-", "x-forwarded-"].iter().any(|prefix| name.starts_with(prefix))
}

pub(crate) fn is_credential(name: &HeaderName) -> bool {
    name == header::AUTHORIZATION || [API_KEY_HEADER, "api-key", "x-goog-api-key"].contains(&name.as_str())
}

/// What may be told of the credential that a provider gets.
pub(crate) struct Credential {
    pub(crate) fingerprint: u16,
    pub(crate) may_be_login: bool,
}

impl Credential {
    pub(crate) fn of(destination: &Destination<'_>, from_agent: &HeaderMap) -> Self {
        let provider = destination.provider;
        let passed: Vec<_> =
            passed(destination, from_agent).filter(|(name, _)| is_credential(name)).collect();
        let stored = provider.key.as_ref().map_or("", ExposeSecret::expose_secret);
        let secret = passed.first().map_or(stored, |(_, value)| credential(value));
        let is_api_key = |(name, value): &(&HeaderName, &HeaderValue)| {
            is_api_key(credential(value), *name == header::AUTHORIZATION)
        };
        let is_chatgpt = from_agent.contains_key(CHATGPT_ACCOUNT_HEADER) && !passed.is_empty();
        let [first, second, ..] = digest(secret);
        Self {
            fingerprint: u16::from_be_bytes([first, second]),
            may_be_login: is_chatgpt
                || provider.config.base_url == CHATGPT_URL
                || is_anthropic_login(secret)
                || !passed.iter().all(is_api_key),
        }
    }
}

fn is_anthropic_login(secret: &str) -> bool {
    secret.starts_with("sk-ant-oat") || secret.starts_with("sk-ant-ort")
}

/// `Bearer` carries logins and API keys alike, so there only the secret's own form tells.
fn is_api_key(secret: &str, is_bearer: bool) -> bool {
    !is_anthropic_login(secret) && (!is_bearer || secret.starts_with("sk-"))
}

/// The agent's headers that the provider gets.
fn passed<'a>(
    destination: &Destination<'_>,
    from_agent: &'a HeaderMap,
) -> impl Iterator<Item = (&'a HeaderName, &'a HeaderValue)> + use<'a> {
    let passes_through = from_agent.contains_key(KEY_HEADER)
        && destination.provider.config.passthrough
        && !destination.is_fallback;
    from_agent.iter().filter(move |(name, value)| {
        !stays_behind(name)
            && !credential(value).starts_with(KEY_PREFIX)
            && (passes_through || !is_credential(name))
    })
}

fn passed_headers(destination: &Destination<'_>, from_agent: &HeaderMap) -> HeaderMap {
    let mut headers: HeaderMap =
        passed(destination, from_agent).map(|(name, value)| (name.clone(), value.clone())).collect();
    headers.remove(header::CONTENT_ENCODING);
    headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("*/*"));
    // The answer has to be read, and compression would hold its events back.
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    headers
}
