//! The local router: the gateway for one developer, with no account and no Postgres.

mod agent;
mod backend;
mod state;
mod stats;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::middleware::map_request;
use proxium_engine::ledger::Metric;
use proxium_engine::{AgentFiles, plan, prune};
use proxium_gateway::{Gateway, KEY_HEADER};
use proxium_pages::show::{Count, Dollars};
use url::Url;

pub use crate::agent::agent_command;
use crate::backend::{Local, OWN_KEY};
use crate::state::State;

#[derive(Clone, Debug)]
pub struct Options {
    pub state_dir: PathBuf,
    /// Base URLs: for Messages, and for the other two formats.
    pub anthropic_url: Url,
    pub openai_url: Url,
    pub allow_private_upstreams: bool,
    pub plan_reuse: plan::Settings,
    pub pruning: prune::Settings,
    /// Where the agent runs, if the router starts it.
    pub agent_folder: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the state file {}: {cause}. It was left as it is; move it away, or choose another --state-dir", path.display())]
    State { path: PathBuf, cause: String },
    #[error(transparent)]
    Gateway(proxium_gateway::StartError),
}

#[derive(Clone)]
pub struct LocalRouter {
    pub gateway: Gateway,
    local: Arc<Local>,
}

impl LocalRouter {
    pub async fn start(options: Options) -> Result<Self, Error> {
        let files = AgentFiles { exists: Path::exists, folder: options.agent_folder.clone() };
        let (state, path) = (State::open(&options.state_dir)?, options.state_dir.join(state::FILE_NAME));
        let local = Arc::new(Local::new(options, state));
        let limits = proxium_gateway::Options {
            allow_private_upstreams: local.options.allow_private_upstreams,
            upstream_timeout: Duration::from_secs(3600),
            database_wait: Duration::from_secs(2),
            event_buffer_bytes: 16 << 20,
        };
        match Gateway::start_local(local.clone(), limits, files).await {
            Ok(gateway) => Ok(Self { gateway, local }),
            Err(proxium_gateway::StartError::Backend(failure)) => {
                Err(Error::State { path, cause: failure.to_string() })
            }
            Err(other) => Err(Error::Gateway(other)),
        }
    }

    pub fn routes(&self) -> Router {
        let calls = self.gateway.router().layer(map_request(async |mut request: Request| {
            request.headers_mut().insert(KEY_HEADER, HeaderValue::from_static(OWN_KEY));
            request
        }));
        proxium_pages::loopback::only_from_this_machine(calls.merge(stats::routes(self.clone())))
    }

    async fn flush(&self) {
        self.gateway.flush(Duration::from_secs(10)).await;
    }

    /// What this process's calls saved, in words.
    pub async fn summary(&self) -> String {
        self.flush().await;
        let (counts, options) = (self.local.own.lock(), &self.local.options);
        let count = |metric| counts.get(metric).grouped();
        let mut lines = vec![format!(
            "Proxium: {} {}, spend {}.",
            count(Metric::Requests),
            if counts.get(Metric::Requests) == 1 { "call" } else { "calls" },
            counts.usd(counts.money(Metric::Spend)).dollars()
        )];
        if options.plan_reuse.mode != plan::Mode::Off {
            let (skips, matches, samples) =
                (count(Metric::Skips), count(Metric::Matches), count(Metric::Samples));
            let net = counts.usd(counts.net_all_in()).signed();
            lines.push(format!("Plan reuse: {skips} skipped, {matches} of {samples} samples matched. Saved net, all in: {net}."));
        }
        if options.pruning.mode == prune::Mode::On {
            let totals = prune::PruneTotals::from(&*counts);
            let (tokens, usd) = (totals.net_all_in.grouped(), totals.net_all_in_usd.signed());
            lines.push(format!("Pruning: saved net, all in: {tokens} equivalent input tokens ({usd})."));
            if totals.bound_calls > 0 {
                lines.push(format!(
                    "{} calls were not pruned because of signed thinking; see --drop-thinking.",
                    totals.bound_calls
                ));
            }
        }
        lines.join("\n")
    }
}
