//! Sends a request on to a provider.

use std::error::Error;

use axum::BoxError;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Request, Response, header};
use bytes::Bytes;
use proxium_engine::Profile;
use proxium_engine::wire::Format;
use proxium_store::KEY_PREFIX;
use secrecy::ExposeSecret;
use url::Url;

use crate::caller::{API_KEY_HEADER, KEY_HEADER, credential};
use crate::client::{Client, Download};
use crate::project::Destination;
use crate::refusal::Refusal;
use crate::{Options, address};

pub(crate) struct Upstream {
    client: Client,
    allow_private: bool,
}

impl Upstream {
    pub(crate) fn new(options: Options) -> Result<Self, BoxError> {
        let allow_private = options.allow_private_upstreams;
        Ok(Self { client: Client::new(allow_private, options.upstream_timeout)?, allow_private })
    }

    /// `path` follows the provider's base URL.
    pub(crate) async fn send(
        &self,
        destination: &Destination<'_>,
        (format, path): (Format, &str),
        from_agent: &Parts,
        body: &[Bytes],
    ) -> Result<Response<Download>, Refusal> {
        let provider = destination.provider;
        let failed = |cause: &dyn Error| unreachable(&provider.name, cause);
        let mut url: Url =
            format!("{}{path}", provider.config.base_url).parse().map_err(|error| failed(&error))?;
        url.set_query(from_agent.uri.query());
        if !self.allow_private {
            address::check(&url).map_err(|error| failed(&error))?;
        }
        let request = Request::builder().method(&from_agent.method).uri(String::from(url)).body(());
        let mut request = request.map_err(|error| failed(&error))?;
        *request.headers_mut() = headers(destination, format, &from_agent.headers)?;
        let response = self.client.send(request, body).await.map_err(|error| failed(&*error))?;
        // The agent would follow a redirect, and take the gateway key along.
        if response.status().is_redirection() {
            let cause = format!("it answered {}, and redirects are not followed", response.status());
            return Err(Refusal::Unreachable { provider: provider.name.clone(), cause });
        }
        Ok(response)
    }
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

fn headers(
    destination: &Destination<'_>,
    format: Format,
    from_agent: &HeaderMap,
) -> Result<HeaderMap, Refusal> {
    let provider = destination.provider;
    let passes_through =
        from_agent.contains_key(KEY_HEADER) && provider.config.passthrough && !destination.is_fallback;
    let is_credential = |name: &HeaderName| {
        name == header::AUTHORIZATION
            || [API_KEY_HEADER, "api-key", "x-goog-api-key"].contains(&name.as_str())
    };
    let goes_on = |(name, value): &(&HeaderName, &HeaderValue)| {
        !stays_behind(name)
            && !credential(value).starts_with(KEY_PREFIX)
            && (passes_through || !is_credential(name))
    };
    let mut headers: HeaderMap =
        from_agent.iter().filter(goes_on).map(|(name, value)| (name.clone(), value.clone())).collect();
    headers.remove(header::CONTENT_ENCODING);
    headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("*/*"));
    // The answer has to be read, and compression would hold its events back.
    headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    if headers.keys().any(is_credential) {
        return Ok(headers);
    }
    let Some(key) = provider.key.as_ref().map(ExposeSecret::expose_secret) else {
        // Anthropic and OpenAI would only say that the key is missing, not what to do about it.
        let hopeless = provider.config.passthrough
            && matches!(provider.config.profile, Profile::Anthropic | Profile::OpenAi);
        return if hopeless { Err(Refusal::NoCredential(provider.name.clone())) } else { Ok(headers) };
    };
    let (name, value) = match (format, provider.config.profile) {
        (Format::Messages, Profile::Anthropic | Profile::DeepSeek | Profile::Generic) => {
            (HeaderName::from_static(API_KEY_HEADER), key.to_owned())
        }
        _ => (header::AUTHORIZATION, format!("Bearer {key}")),
    };
    let mut value = HeaderValue::try_from(value).map_err(|error| unreachable(&provider.name, &error))?;
    value.set_sensitive(true);
    headers.insert(name, value);
    Ok(headers)
}
