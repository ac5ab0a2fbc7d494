//! What can go wrong in an operation.

use axum::http::StatusCode;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{argument}` {problem}")]
    Invalid { argument: String, problem: String },
    #[error(
        "the token is missing, expired or revoked; send an admin token as `Authorization: Bearer`"
    )]
    Unauthenticated,
    #[error("{0}")]
    Forbidden(String),
    /// Also for what belongs to another tenant.
    #[error("{0}")]
    NotFound(String),
    /// The page that sent the form is out of date.
    #[error("{0}")]
    Conflict(String),
    /// A question that the person must say yes to first.
    #[error("{0}")]
    Unconfirmed(String),
    #[error("too many attempts; try again in {0} minutes")]
    Throttled(i32),
    #[error("this organisation has too many requests under way; try again shortly")]
    Busy,
    #[error("this took over 30 seconds; choose fewer days, groups or projects")]
    TooSlow,
    #[error("the database is not available; try again shortly")]
    Store(#[source] proxium_store::Error),
    #[error("something went wrong inside Proxium; its log has the cause")]
    Internal(#[source] Box<dyn std::error::Error + Send + Sync>),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl From<proxium_store::Error> for Error {
    fn from(error: proxium_store::Error) -> Self {
        if error.is_too_slow() { Self::TooSlow } else { Self::Store(error) }
    }
}

impl Error {
    pub(crate) fn invalid(argument: &str, problem: impl Into<String>) -> Self {
        Self::Invalid { argument: argument.to_owned(), problem: problem.into() }
    }

    pub(crate) fn internal(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Internal(cause.into())
    }

    pub(crate) fn argument(&self) -> Option<&str> {
        if let Self::Invalid { argument, .. } = self { Some(argument) } else { None }
    }

    /// The status to answer with. A cause that the caller is not told goes to the log.
    pub(crate) fn report(&self) -> StatusCode {
        if let Some(cause) = std::error::Error::source(self) {
            tracing::error!(%cause, "an operation failed");
        }
        match self {
            Self::Invalid { .. } | Self::TooSlow => StatusCode::BAD_REQUEST,
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Conflict(_) | Self::Unconfirmed(_) => StatusCode::CONFLICT,
            Self::Throttled(_) | Self::Busy => StatusCode::TOO_MANY_REQUESTS,
            Self::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}
