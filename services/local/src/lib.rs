//! The local router: the gateway for one developer, with no account and no Postgres.

mod agent;
mod backend;
mod doctor;
mod journal;
mod page;
mod state;
mod stats;
mod summary;
mod traffic;
mod upstreams;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::map_request;
use proxium_engine::AgentFiles;
use proxium_engine::ledger::Price;
use proxium_engine::savers::AppSettings;
use proxium_gateway::{Gateway, KEY_HEADER, MemoryLimits, Network};

pub use crate::agent::{Launch, Standalone};
use crate::backend::{Local, own_key};
pub use crate::doctor::Checkup;
use crate::state::State;
pub use crate::stats::{Stats, status_line};
pub use crate::upstreams::Upstreams;
use crate::upstreams::base_path;

#[derive(Clone, Debug)]
pub struct Options {
    pub state_dir: PathBuf,
    pub upstreams: Upstreams,
    pub allow_private_upstreams: bool,
    /// For every app.
    pub settings: AppSettings,
    pub prices: BTreeMap<String, Price>,
    /// For a provider whose prompt cache lasts another time than is usual.
    pub cache_lifetime_seconds: Option<u32>,
    /// Where the agent runs, if the router starts it.
    pub agent_folder: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the state file {}: {cause}. It was left as it is; move it away, or choose another --state-dir", path.display())]
    State { path: PathBuf, cause: String },
    #[error("{variable} cannot be used: it {rule}")]
    BaseUrl { variable: &'static str, rule: &'static str },
    #[error(transparent)]
    Gateway(proxium_gateway::StartError),
}

#[derive(Clone)]
pub struct LocalRouter {
    pub gateway: Gateway,
    local: Arc<Local>,
}

impl LocalRouter {
    pub async fn start(options: Options, network: &Network) -> Result<Self, Error> {
        let files = AgentFiles {
            resolve: |path| path.canonicalize().ok(),
            folder: options.agent_folder.clone(),
        };
        let (state, path) =
            (State::open(&options.state_dir)?, options.state_dir.join(state::FILE_NAME));
        let local = Arc::new(Local::new(options, state));
        let limits = proxium_gateway::Options {
            allow_private_upstreams: local.options.allow_private_upstreams,
            upstream_timeout: Duration::from_secs(3600),
            database_wait: Duration::from_secs(2),
            memory: MemoryLimits { calls: 2 << 30, pings: 256 << 20, records: 16 << 20 },
            prices: local.options.prices.clone(),
        };
        match Gateway::start_local(local.clone(), limits, network, files).await {
            Ok(gateway) => Ok(Self { gateway, local }),
            Err(proxium_gateway::StartError::Backend(failure)) => {
                Err(Error::State { path, cause: failure.to_string() })
            }
            Err(other) => Err(Error::Gateway(other)),
        }
    }

    pub fn routes(&self) -> Router {
        let calls = self.local.numbers().fold(Router::new(), |calls, number| {
            let key = HeaderValue::try_from(own_key(number)).ok();
            let add_key = map_request(move |mut request: Request| {
                request
                    .headers_mut()
                    .extend(key.clone().map(|key| (HeaderName::from_static(KEY_HEADER), key)));
                std::future::ready(request)
            });
            calls.nest(&base_path(number), self.gateway.api().layer(add_key))
        });
        proxium_pages::loopback::only_from_this_machine(calls.merge(page::routes(self.clone())))
    }

    async fn flush(&self) {
        self.gateway.flush(Duration::from_secs(10)).await;
    }
}
