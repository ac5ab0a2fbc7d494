//! Calls to addresses that a tenant has chosen: providers, issuers, token endpoints and webhooks.
//!
//! Every call goes through the [`address`] rules, and no redirect is followed.

pub mod address;
mod aws;
mod client;
mod download;
mod fetch;
mod google;
pub mod issuer;
mod network;
pub mod role;
mod upload;

use async_trait::async_trait;
use http::{Request, Response};

pub use self::aws::AwsKeys;
pub use self::client::Outbound;
pub use self::download::Download;
pub use self::fetch::fetch;
pub use self::google::ServiceAccount;
pub use self::network::{Network, Proxies};
pub use self::upload::{Progress, Upload};

pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Carries a request to its server. [`Outbound`] does so over the network.
#[async_trait]
pub trait Transport: Send + Sync {
    /// Nothing is sent twice, since a provider may have begun to bill it.
    async fn send(&self, request: Request<Upload>) -> Result<Response<Download>, SendError>;
}

/// Why a request got no answer. It never holds an address.
#[derive(Debug, thiserror::Error)]
pub enum SendError {
    #[error("timed out")]
    TimedOut,
    #[error("{0}")]
    Failed(String),
}

impl SendError {
    pub fn of(error: &dyn std::error::Error) -> Self {
        Self::Failed(innermost(error))
    }
}

/// An error's innermost cause, which has no URL in it.
pub fn innermost(error: &dyn std::error::Error) -> String {
    let mut cause = error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    cause.to_string()
}
