//! The local router: the gateway for one developer, with no account and no Postgres.

mod agent;
mod backend;
mod books;
mod doctor;
mod file;
mod installed;
mod journal;
mod limits;
mod page;
mod state;
mod stats;
mod stored;
mod summary;
mod traffic;
mod upstreams;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use proxium_backend::{Failure, RunningGateway};
use proxium_engine::AgentFiles;
use proxium_engine::ledger::Price;
use proxium_engine::savers::AppSettings;
use proxium_engine::window;
use proxium_gateway::{Gateway, MemoryLimits, Surroundings};
use proxium_outbound::{BoxError, Network, Outbound};

pub use crate::agent::{Launch, Standalone};
pub use crate::backend::StateFile;
pub use crate::doctor::Checkup;
pub use crate::file::FileError;
pub use crate::installed::{
    Hook, InstallError, Installation, Installed, Plan, is_in_use_by_a_process,
};
pub use crate::stats::{Stats, status_line};
pub use crate::upstreams::Upstreams;

const UPSTREAM_TIMEOUT: Duration = Duration::from_secs(3600);
/// The most that the state file may add to a call.
const STATE_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct Options {
    pub state_dir: PathBuf,
    pub upstreams: Upstreams,
    pub allow_private_upstreams: bool,
    /// For every app.
    pub settings: AppSettings,
    /// The window of `settings` has not reached these, so their own compactions are no saving.
    pub apps_without_window: Vec<String>,
    pub prices: BTreeMap<String, Price>,
    /// For a provider whose prompt cache lasts another time than is usual.
    pub cache_lifetime_seconds: Option<u32>,
    /// Where the agent runs, if the router starts it.
    pub agent_folder: Option<PathBuf>,
}

impl Options {
    fn settings_of(&self, app: &str) -> AppSettings {
        let mut settings = self.settings.clone();
        if self.apps_without_window.iter().any(|name| name == app) {
            settings.set(window::Settings::default());
        }
        settings
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the state file {}: {cause}", path.display())]
    State { path: PathBuf, cause: FileError },
    #[error("cannot read the state file: {0}")]
    Unreadable(#[from] Failure),
    #[error("{variable} cannot be used: it {rule}")]
    BaseUrl { variable: &'static str, rule: &'static str },
    #[error("cannot set up the client for providers: {0}")]
    Client(BoxError),
}

impl Error {
    fn state(folder: &Path, cause: impl Into<FileError>) -> Self {
        Self::State { path: folder.join(file::FILE_NAME), cause: cause.into() }
    }
}

#[derive(Clone)]
pub struct LocalRouter {
    pub gateway: Gateway,
    file: Arc<StateFile>,
    started_ms: i64,
    /// Present if it is the router that `proxium install` has set up.
    installed: Option<Arc<installed::Running>>,
}

impl LocalRouter {
    pub async fn start(options: Options, network: &Network) -> Result<Self, Error> {
        let outbound = Outbound::new(options.allow_private_upstreams, UPSTREAM_TIMEOUT, network)
            .map_err(Error::Client)?;
        let files = AgentFiles {
            resolve: |path| path.canonicalize().ok(),
            folder: options.agent_folder.clone(),
        };
        let surroundings = Surroundings { agent_files: Some(files), ..Surroundings::new(outbound) };
        let limits = proxium_gateway::Options {
            database_wait: STATE_WAIT,
            memory: MemoryLimits {
                calls: 2 << 30,
                pings: 256 << 20,
                records: 16 << 20,
                journal: 8 << 20,
            },
            prices: options.prices.clone(),
        };
        let file = Arc::new(StateFile::open(options)?);
        let gateway = Gateway::start_alone(file.clone(), limits, surroundings).await?;
        Ok(Self {
            gateway,
            file,
            installed: None,
            started_ms: chrono::Utc::now().timestamp_millis(),
        })
    }

    /// What the user must know of the state file.
    pub fn notice(&self) -> Option<&'static str> {
        let notice = "the state file is locked or the disk is full, so this run starts with no gates, and its figures are not kept.";
        self.file.is_in_memory.then_some(notice)
    }

    pub fn routes(&self) -> Router {
        let mut routes = page::routes(self.clone()).merge(installed::routes(self));
        for (path, entrance) in self.file.options().upstreams.entrances() {
            routes = routes.nest(&path, self.gateway.api(entrance));
        }
        proxium_pages::loopback::only_from_this_machine(routes)
    }

    /// Returns whether every call that has ended is stored.
    async fn flush(&self) -> bool {
        self.gateway.flush(Duration::from_secs(10)).await
    }
}
