//! Eager plans: a model writes a program over tools, and each call starts as soon as that is safe.
//!
//! The finished program runs unchanged, line by line. A scout runs ahead of it, also while it is being written, and
//! guesses its calls. A broker between them starts the guesses that are safe, and hands their results over.

mod analysis;
mod broker;
mod config;
mod driver;
mod execution;
mod fence;
mod init;
mod mcp;
mod pages;
mod piece;
mod plan;
mod planner;
mod progress;
mod registry;
mod report;
mod sandbox;
mod scout;
mod shorten;
mod tools;

use std::collections::VecDeque;
use std::sync::Arc;

use axum::Router;
use parking_lot::Mutex;
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use url::Url;

pub use crate::analysis::{Admission, Class, Decision};
pub use crate::broker::{CallId, Command, Request};
pub use crate::config::{Config, ConfigError};
pub use crate::execution::{Execution, Schedule, Step};
pub use crate::init::{Agent, Draft};
use crate::plan::Plan;
use crate::planner::Planner;
pub use crate::registry::{Answer, Flags, Registry};
use crate::tools::Tools;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

pub struct Options {
    /// Where the pages are served.
    pub url: Url,
    pub schedule: Schedule,
    /// The pages then say that planner and tools are simulated.
    pub simulated: bool,
}

pub struct Eager {
    tools: Arc<Tools>,
    planner: Planner,
    url: Url,
    schedule: Schedule,
    simulated: bool,
    /// The newest first.
    plans: Mutex<VecDeque<Arc<Plan>>>,
    stopping: CancellationToken,
    under_way: TaskTracker,
}

impl Eager {
    /// Starts the tool servers.
    pub async fn start(
        config: Config,
        Options { url, schedule, simulated }: Options,
    ) -> Result<Arc<Self>, Error> {
        let mut planner = Planner::new(&config.planner).map_err(Error)?;
        let tools = Arc::new(Tools::start(config).await.map_err(Error)?);
        planner.teach(&tools.described);
        let (plans, stopping, under_way) = Default::default();
        Ok(Arc::new(Self { tools, planner, url, schedule, simulated, plans, stopping, under_way }))
    }

    /// The pages, and if asked for, MCP at `/mcp`.
    pub fn routes(self: &Arc<Self>, with_mcp: bool) -> Router {
        let mut routes = pages::routes(self.clone());
        if with_mcp {
            // The hosts are checked below, for all routes alike.
            let config = StreamableHttpServerConfig::default().disable_allowed_hosts();
            let server = mcp::Server(self.clone());
            let sessions = Arc::new(LocalSessionManager::default());
            routes = routes.route_service(
                "/mcp",
                StreamableHttpService::new(move || Ok(server.clone()), sessions, config),
            );
        }
        proxium_pages::loopback::only_from_this_machine(routes)
    }

    /// Serves MCP until standard input closes.
    pub async fn serve_stdio(self: &Arc<Self>) -> Result<(), Error> {
        let stopping = self.stopping.clone();
        // The session would let plans finish for a client that has left.
        let input = InspectReader::new(tokio::io::stdin(), move |read| {
            if read.is_empty() {
                stopping.cancel()
            }
        });
        let session = mcp::Server(self.clone()).serve((input, tokio::io::stdout())).await;
        let session =
            session.map_err(|error| Error(format!("no MCP client on standard input: {error}")))?;
        session.waiting().await.map(drop).map_err(|error| Error(error.to_string()))
    }

    /// Runs one plan with no client, and returns its waterfall's address.
    pub async fn run(self: &Arc<Self>, goal: &str) -> Result<String, Error> {
        Ok(self.plan(goal.to_owned(), &Default::default()).await.map_err(Error)?.report.url.clone())
    }

    /// Cancels every plan, and ends the tool servers.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.under_way.close();
        drop(tokio::time::timeout(std::time::Duration::from_secs(2), self.under_way.wait()).await);
        self.tools.close().await;
    }
}
