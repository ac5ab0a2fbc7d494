//! The control plane.
//!
//! Each thing that it can do is one [`operation::Operation`], in [`operations`]. The [`console`], [`mcp`]
//! and [`api`] are thin faces over them, so all three share one permission check and one audit log.

mod api;
mod auth;
mod connect;
mod console;
mod error;
mod export;
mod mcp;
mod oauth;
mod onboarding;
mod openapi;
mod operation;
mod operations;
mod turns;

use std::sync::Arc;

use axum::Router;
use proxium_backend::RunningGateway;
use proxium_store::Store;
use url::Url;

pub use connect::{Recipe, agent_recipes, managed_settings, mcp_recipe, signed_in_settings};
pub use console::routes as console_routes;
pub use error::Error;
pub use onboarding::{FirstCredentials, Founded, found_organisation, sign_in_link};

#[derive(Clone, Debug)]
pub struct Options {
    /// The address in links.
    pub public_url: Url,
    /// The address that agents are pointed at.
    pub gateway_url: Url,
    pub allow_private_upstreams: bool,
    pub allow_sign_up: bool,
    /// Every page says that its traffic is simulated.
    pub simulated: bool,
}

#[derive(Clone)]
pub struct Control {
    store: Store,
    options: Arc<Options>,
    turns: turns::Turns,
    /// The gateway in this process, if there is one. Changes then apply at once, and reports count
    /// every call that has ended.
    gateway: Option<Arc<dyn RunningGateway>>,
}

impl Control {
    pub fn new(store: Store, options: Options, gateway: Option<Arc<dyn RunningGateway>>) -> Self {
        Self { store, options: Arc::new(options), turns: turns::Turns::default(), gateway }
    }

    /// Makes the changes so far apply in this process's gateway.
    async fn catch_up(&self) {
        if let Some(gateway) = &self.gateway {
            gateway.catch_up().await;
        }
    }

    pub fn router(&self) -> Router {
        console::router(&self.options)
            .merge(api::router())
            .merge(oauth::router())
            .merge(mcp::router(self))
            .with_state(self.clone())
    }
}

/// `path` under `base`.
pub fn link(base: &Url, path: &str) -> String {
    format!("{}{path}", base.as_str().trim_end_matches('/'))
}
