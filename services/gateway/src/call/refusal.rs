//! Errors of Proxium's own, in the caller's format.

use std::fmt::Display;

use http::{HeaderMap, StatusCode, header};
use proxium_backend::{HardBudget, Refuser};
use proxium_engine::wire::{ErrorCode, Format, InvalidJson};

use super::reply::{Reply, own_reply};
use crate::memory::NoRoom;
use crate::tenants::Provider;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("no gateway key; send one as `Authorization: Bearer`, `x-api-key` or `x-proxium-key`")]
    NoKey,
    #[error("the gateway key is unknown or revoked, or the sign-in has ended")]
    BadKey,
    #[error("the gateway key has expired")]
    ExpiredKey,
    #[error(
        "this project's settings cannot be read by this version of Proxium; the gateway's log has the cause"
    )]
    UnreadableProject,
    #[error("x-proxium-source must be a name of 1 to 64 characters, and not `*`")]
    BadSource,
    #[error("this key is limited to {limit} requests a minute")]
    RateLimited { limit: u32, retry_after: u64 },
    /// With no `retry_after` it is a 402. Coding agents would wait in silence until it renews.
    #[error("this {} has used up its {} budget of ${}", budget.scope.replace("person", "person's account"), budget.period.adjective(), budget.amount.usd())]
    OverBudget { budget: HardBudget, retry_after: Option<u64> },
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
    #[error("the provider `{0}` failed: timed out")]
    Silent(String),
    #[error("ChatGPT has refused the login")]
    ExpiredLogin,
    #[error("something went wrong inside the gateway; its log has the cause")]
    Internal,
    #[error("the database is not available; try again shortly")]
    DatabaseAway,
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
    pub(crate) fn unreachable(provider: &Provider, cause: impl Display) -> Self {
        Self::Unreachable { provider: provider.name.clone(), cause: cause.to_string() }
    }

    /// Whose doing it is and why, for the request log.
    pub(super) fn reason(&self) -> (Refuser, String) {
        match self {
            Self::Unreachable { cause, .. } => (Refuser::Provider, cause.clone()),
            Self::Silent(_) => (Refuser::Provider, "timed out".to_owned()),
            Self::ExpiredLogin => (Refuser::Provider, self.to_string()),
            own => (Refuser::Proxium, own.to_string()),
        }
    }

    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::NoKey
            | Self::BadKey
            | Self::ExpiredKey
            | Self::NoCredential(_)
            | Self::ExpiredLogin => StatusCode::UNAUTHORIZED,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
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
            Self::Unreachable { .. } | Self::Silent(_) => StatusCode::BAD_GATEWAY,
            Self::UnreadableProject | Self::UnreadableKey(_) | Self::DatabaseAway => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            Self::WebSocket => StatusCode::UPGRADE_REQUIRED,
            Self::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
        }
    }

    pub(crate) fn reply(&self, format: Format) -> Reply {
        let code = if let Self::ReferenceToSkip(code) = self { Some(*code) } else { None };
        let body = format.error_body(self.status().as_u16(), &format!("Proxium: {self}"), code);
        let mut response = own_reply(self.status(), "application/json", body);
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

/// Other upgrades, such as to HTTP/2, are offers that a server may ignore.
pub(crate) fn is_websocket(headers: &HeaderMap) -> bool {
    headers
        .get(header::UPGRADE)
        .is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))
}
