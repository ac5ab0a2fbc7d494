//! The installed router's settings: `router.toml` in the state folder.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use proxium_backend::digest;
use proxium_engine::savers::AppSettings;
use proxium_engine::{plan, prune, warm, window};
use proxium_gateway::OPENAI_URL;
use proxium_outbound::address::base_url;
use serde::{Deserialize, Serialize};

use super::InstallError;
use super::claude_address::ClaudeAddress;
use crate::Upstreams;
use crate::upstreams::base_path;

/// Claude Code's base URL. Calls there are checked against what its hooks have said.
pub(super) const CLAUDE_PATH: &str = "/claude";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Installed {
    #[serde(skip)]
    pub(super) state_dir: PathBuf,
    pub listen: SocketAddr,
    pub(super) plan_reuse: plan::Mode,
    pub(super) pruning: prune::Mode,
    pub(super) caching: warm::Mode,
    /// For the ledger. The agents have it in their own settings.
    pub(super) window: u32,
    /// Those that did not get it, such as one with a window of the user's own.
    pub(super) apps_without_window: Vec<String>,
    /// The router proves with it that it is this user's.
    pub(super) secret: String,
    pub(super) claude: ClaudeAddress,
    /// Agents' settings name these by their place, so the list only grows.
    pub(super) upstreams: Vec<String>,
    /// All that the router has in its environment: proxies and certificates.
    pub(super) environment: BTreeMap<String, String>,
}

impl Installed {
    pub(super) fn new(state_dir: &Path, listen: SocketAddr) -> Self {
        Self {
            state_dir: state_dir.to_owned(),
            listen,
            plan_reuse: plan::Mode::Auto,
            pruning: prune::Mode::Auto,
            caching: warm::Mode::Auto,
            window: 0,
            apps_without_window: Vec::new(),
            secret: uuid::Uuid::new_v4().simple().to_string(),
            claude: ClaudeAddress::default(),
            upstreams: Vec::new(),
            environment: BTreeMap::new(),
        }
    }

    pub(super) fn path_in(state_dir: &Path) -> PathBuf {
        state_dir.join("router.toml")
    }

    /// `None` if Proxium is not installed.
    pub fn read(state_dir: &Path) -> Result<Option<Self>, InstallError> {
        let path = Self::path_in(state_dir);
        let Some(text) = super::read(&path)? else { return Ok(None) };
        let parsed = toml::from_str(text.trim_start_matches('\u{feff}'));
        let settings: Self =
            parsed.map_err(|error: toml::de::Error| InstallError::file(&path, error.message()))?;
        if !settings.listen.ip().is_loopback() {
            return Err(InstallError::file(&path, "`listen` must be a loopback address"));
        }
        Ok(Some(Self { state_dir: state_dir.to_owned(), ..settings }))
    }

    pub(super) fn text(&self) -> String {
        toml::to_string(self).expect("the settings are plain TOML")
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.listen)
    }

    pub(super) fn binary(&self) -> PathBuf {
        self.state_dir.join("bin/proxium")
    }

    pub(super) fn proof(&self, challenge: &str) -> String {
        hex::encode(digest(&format!("{challenge} {}", self.secret)))
    }

    /// The base URL that leads through the router to this upstream.
    pub(super) fn way_to(&self, upstream: &str) -> Option<String> {
        let place = self.upstreams.iter().position(|known| known == upstream)?;
        Some(self.url() + &base_path(place + 1))
    }

    pub(super) fn add_upstream(&mut self, upstream: &str) -> String {
        self.way_to(upstream).unwrap_or_else(|| {
            self.upstreams.push(upstream.to_owned());
            self.url() + &base_path(self.upstreams.len())
        })
    }

    pub(super) fn app_settings(&self) -> AppSettings {
        AppSettings::default()
            .with(plan::Settings { mode: self.plan_reuse, ..plan::Settings::default() })
            .with(prune::Settings { mode: self.pruning, ..prune::Settings::default() })
            .with(warm::Settings { mode: self.caching, ..warm::Settings::default() })
            .with(window::Settings { tokens: self.window })
    }

    pub(super) fn routed_upstreams(&self) -> Result<Upstreams, InstallError> {
        let parse = |url: &str| {
            base_url(url).map_err(|rule| {
                InstallError::file(&Self::path_in(&self.state_dir), format!("an address {rule}"))
            })
        };
        Ok(Upstreams {
            anthropic: parse(&format!("{}/v1", self.claude.usual()))?,
            openai: parse(OPENAI_URL)?,
            of_agent: self.upstreams.iter().map(|url| parse(url)).collect::<Result<_, _>>()?,
        })
    }
}
