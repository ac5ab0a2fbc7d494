//! Errors of Proxium's own, in the caller's format.

use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use proxium_engine::wire::{ErrorCode, Format, InvalidJson};

use crate::memory::NoRoom;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("no gateway key; send one as `Authorization: Bearer`, `x-api-key` or `x-proxium-key`")]
    NoKey,
    #[error("the gateway key is unknown or revoked")]
    BadKey,
    #[error(
        "this project's settings cannot be read by this version of Proxium; the gateway's log has the cause"
    )]
    UnreadableProject,
    #[error("x-proxium-source must be a name of 1 to 64 characters, and not `*`")]
    BadSource,
    #[error("this key is limited to {limit} requests a minute")]
    RateLimited { limit: u32, retry_after: u64 },
    /// With no `retry_after` it is a 402. Coding agents would wait in silence until the month ends.
    #[error("{whose} has used up its monthly budget of ${usd}")]
    OverBudget { whose: &'static str, usd: f64, retry_after: Option<u64> },
    #[error("this key may not use the model `{model}`, only: {allowed}")]
    ModelNotAllowed { model: String, allowed: String },
    #[error("the gateway is short of memory, since too many large requests are under way")]
    Busy,
    #[error(
        "the request needs more memory than the gateway has; its operator can raise --memory-mb"
    )]
    TooLargeForPod,
    #[error("the request is larger than {} MB", limit >> 20)]
    TooLarge { limit: usize },
    #[error("Content-Encoding must be gzip or zstd")]
    UnknownEncoding,
    #[error("cannot read the request's body: {0}")]
    Unreadable(String),
    #[error(transparent)]
    InvalidJson(#[from] InvalidJson),
    #[error(
        "`{}` names an answer that Proxium wrote and the provider never saw; send the whole history instead",
        .0.param
    )]
    ReferenceToSkip(ErrorCode),
    #[error(
        "no provider of this project serves the model `{model}` in the {format} format; add one with proxium_set_provider"
    )]
    NoProvider { model: String, format: Format },
    #[error(
        "the provider `{0}` has no stored key. Store one with proxium_set_provider, or send the gateway key as \
         `x-proxium-key` so that your own credential can pass through"
    )]
    NoCredential(String),
    #[error(
        "the stored key of the provider `{0}` was encrypted under another PROXIUM_SECRET; set it again with \
         proxium_set_provider"
    )]
    UnreadableKey(String),
    #[error("the provider `{provider}` failed: {cause}")]
    Unreachable { provider: String, cause: String },
    #[error("WebSockets are not supported; use HTTP")]
    WebSocket,
    #[error("this route takes another method")]
    WrongMethod,
    #[error("no such route")]
    NoRoute,
}

impl From<NoRoom> for Refusal {
    fn from(no_room: NoRoom) -> Self {
        match no_room {
            NoRoom::Now => Self::Busy,
            NoRoom::Ever => Self::TooLargeForPod,
        }
    }
}

impl Refusal {
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::NoKey | Self::BadKey | Self::NoCredential(_) => StatusCode::UNAUTHORIZED,
            Self::BadSource
            | Self::Unreadable(_)
            | Self::InvalidJson(_)
            | Self::ReferenceToSkip(_) => StatusCode::BAD_REQUEST,
            Self::OverBudget { retry_after: None, .. } => StatusCode::PAYMENT_REQUIRED,
            Self::RateLimited { .. } | Self::OverBudget { .. } | Self::Busy => {
                StatusCode::TOO_MANY_REQUESTS
            }
            Self::ModelNotAllowed { .. } => StatusCode::FORBIDDEN,
            Self::TooLarge { .. } | Self::TooLargeForPod => StatusCode::PAYLOAD_TOO_LARGE,
            Self::UnknownEncoding => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::NoProvider { .. } | Self::NoRoute => StatusCode::NOT_FOUND,
            Self::Unreachable { .. } => StatusCode::BAD_GATEWAY,
            Self::UnreadableProject | Self::UnreadableKey(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::WebSocket => StatusCode::UPGRADE_REQUIRED,
            Self::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
        }
    }

    pub(crate) fn respond(&self, format: Format) -> Response {
        let code = if let Self::ReferenceToSkip(code) = self { Some(*code) } else { None };
        let body = format.error_body(self.status().as_u16(), &format!("Proxium: {self}"), code);
        let mut response =
            (self.status(), [(header::CONTENT_TYPE, "application/json")], body).into_response();
        let retry_after = match self {
            Self::RateLimited { retry_after, .. }
            | Self::OverBudget { retry_after: Some(retry_after), .. } => *retry_after,
            Self::Busy => 1,
            _ => return response,
        };
        response.headers_mut().insert(header::RETRY_AFTER, retry_after.into());
        response
    }
}

/// For routes that no one format owns. `path` is what follows `/v1`.
pub(crate) fn guess_format(path: &str, headers: &HeaderMap) -> Format {
    if path.starts_with("/messages") || headers.contains_key("anthropic-version") {
        Format::Messages
    } else {
        Format::Chat
    }
}

/// Codex tries a WebSocket first. On 426 it falls back at once; anything else costs it seven attempts.
pub(crate) async fn wrong_method(uri: Uri, headers: HeaderMap) -> Response {
    let refusal = if headers.contains_key(header::UPGRADE) {
        Refusal::WebSocket
    } else {
        Refusal::WrongMethod
    };
    let allowed = if uri.path() == "/models" { "GET, HEAD" } else { "POST" };
    ([(header::ALLOW, allowed)], refusal.respond(guess_format(uri.path(), &headers)))
        .into_response()
}

pub(crate) async fn no_such_route(uri: Uri, headers: HeaderMap) -> Response {
    Refusal::NoRoute.respond(guess_format(uri.path(), &headers))
}
