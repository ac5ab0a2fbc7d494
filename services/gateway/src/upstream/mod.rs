//! Spells a request for its provider, gives it its credential, and sends it.

mod auth;
mod betas;
mod cloud;
mod credential;
mod errors;
mod residency;
mod tokens;

use std::sync::Arc;

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, header};
use proxium_engine::wire::Format;
use proxium_outbound::{Download, Progress, SendError, Transport, Upload};
use url::Url;

pub(crate) use self::auth::Auth;
pub(crate) use self::cloud::error_in_format;
pub use self::credential::is_anthropic_login;
pub(crate) use self::credential::{API_KEY_HEADER, CredentialSummary, secret_in};
use self::credential::{CHATGPT_ACCOUNT_HEADER, Forwarded};
pub(crate) use self::errors::{message_in, without_secrets};
use self::residency::Residency;
use self::tokens::Tokens;
use crate::call::Refusal;
use crate::routing::Target;
use crate::tenants::Provider;

pub const OPENAI_URL: &str = "https://api.openai.com/v1";
/// Where an agent sends the calls of a ChatGPT login, which OpenAI's API refuses.
pub const CHATGPT_URL: &str = "https://chatgpt.com/backend-api/codex";

pub(crate) struct Upstream {
    transport: Arc<dyn Transport>,
    tokens: Tokens,
    residency: Residency,
}

/// A request as the gateway wants it sent.
pub(crate) struct Sending<'a> {
    pub(crate) target: &'a Target,
    pub(crate) format: Format,
    /// What follows the provider's base URL.
    pub(crate) path: &'a str,
    pub(crate) from_agent: &'a Parts,
    pub(crate) body: &'a [Bytes],
    pub(crate) progress: Progress,
}

/// A request as its provider spells it.
struct Outgoing {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Vec<Bytes>,
    progress: Progress,
}

type Answer = Result<Response<Download>, Refusal>;

impl Upstream {
    pub(crate) fn new(transport: Arc<dyn Transport>) -> Self {
        Self { transport, tokens: Tokens::default(), residency: Residency::default() }
    }

    /// Like [`Self::forward`], but a redirect is an error. The agent would follow it, and take the gateway key along.
    pub(crate) async fn send(&self, sending: Sending<'_>) -> Answer {
        let provider = &sending.target.provider;
        let response = self.forward(sending).await?;
        if response.status().is_redirection() {
            let cause =
                format!("it answered {}, and redirects are not followed", response.status());
            return Err(Refusal::unreachable(provider, cause));
        }
        Ok(response)
    }

    /// The answer comes without the headers of its hop.
    pub(crate) async fn forward(&self, sending: Sending<'_>) -> Answer {
        let Sending { target, format, path, from_agent, body, progress } = sending;
        let provider = &target.provider;
        let forwarded = Forwarded::new(target, &from_agent.headers);
        let query = from_agent.uri.query().map(|query| forwarded.query(query));
        let headers = outgoing_headers(forwarded.headers);
        let url = format!("{}{path}", base_url(provider, &headers));
        let mut url = Url::parse(&url).map_err(|error| Refusal::unreachable(provider, error))?;
        url.set_query(query.as_deref().filter(|query| !query.is_empty()));

        let mut request = Outgoing {
            method: from_agent.method.clone(),
            url,
            headers,
            body: body.to_vec(),
            progress,
        };
        request.adapt(target, path)?;
        self.residency.redirect(&*self.transport, provider, &mut request).await?;
        let mut response = self.send_with_credential(provider, format, request).await?;
        let mut kept = HeaderMap::new();
        for (name, value) in response.headers().iter().filter(|(name, _)| !is_hop_header(name)) {
            kept.append(name, value.clone());
        }
        *response.headers_mut() = kept;
        *response.version_mut() = http::Version::default();
        response.extensions_mut().clear();
        Ok(response)
    }

    async fn transmit(
        &self,
        provider: &Provider,
        request: &Outgoing,
        credentials: &[(&'static str, &str)],
    ) -> Answer {
        let mut sent =
            Request::new(Upload::watched(request.body.clone(), request.progress.clone()));
        *sent.method_mut() = request.method.clone();
        *sent.uri_mut() =
            request.url.as_str().parse().map_err(|error| Refusal::unreachable(provider, error))?;
        *sent.headers_mut() = request.headers.clone();
        for (name, secret) in credentials {
            let mut value = HeaderValue::try_from(*secret)
                .map_err(|error| Refusal::unreachable(provider, error))?;
            value.set_sensitive(true);
            sent.headers_mut().insert(*name, value);
        }
        self.transport.send(sent).await.map_err(|error| match error {
            SendError::TimedOut => Refusal::Silent(provider.name.clone()),
            SendError::Failed(cause) => Refusal::unreachable(provider, cause),
        })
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

/// Headers about one hop, or about Proxium, in either direction.
fn is_hop_header(name: &HeaderName) -> bool {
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
