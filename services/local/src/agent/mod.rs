//! Starts an agent so that it calls the router, and is otherwise as it would be alone.
//!
//! Each agent's module reads that agent's configuration to learn where its calls would go, and makes that
//! place the router's upstream. No file of the agent's is changed. Where the place cannot be known, the agent
//! starts untouched and the user is told, so that a credential never reaches a host that it was not meant for.

mod arguments;
mod claude;
mod codex;
mod codex_sessions;
mod config;
mod network;
mod opencode;
mod standalone;
pub(crate) mod window;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use proxium_engine::savers::AppSettings;
use proxium_engine::{plan, prune};
use proxium_outbound::Network;
use serde::Serialize;
use tempfile::NamedTempFile;
use url::Url;

use self::arguments::Arguments;
pub(crate) use self::codex::SYSTEM_CONFIG as CODEX_SYSTEM_CONFIG;
pub(crate) use self::config::{Syntax, Variables, merge};
pub use self::standalone::Standalone;
use crate::upstreams::is_same_server;
use crate::{Error, Installed, Upstreams};

/// What every router answers at `/_router`.
pub(crate) const ROUTER_GREETING: &str = "proxium";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Agent {
    Claude,
    Codex,
    Opencode,
    /// It gets the variables that the providers' SDKs and opencode read.
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SignIn {
    ApiKey,
    Subscription,
    Cloud,
    /// In the system's keyring, or of a kind that is not known here.
    Hidden,
    #[default]
    None,
}

/// One way in which an agent calls a model. It holds no credential.
#[derive(Clone)]
pub(crate) struct Account {
    pub(crate) sign_in: SignIn,
    /// `None` if it cannot be known.
    pub(crate) upstream: Option<Url>,
}

/// Why an agent's calls cannot go through the router, and what the user can do about it.
struct Bypass(String);

/// An agent that is ready to start, and what the router must be for it.
pub struct Launch {
    pub upstreams: Upstreams,
    pub network: Network,
    /// The agent gets the window that was asked for.
    pub has_window: bool,
    pub(crate) agent: Agent,
    pub(crate) accounts: Vec<Account>,
    /// The one that the agent's configuration names.
    pub(crate) model: Option<String>,
    /// opencode's configuration, and the upstream of each of its providers that calls the router.
    pub(crate) config: serde_json::Value,
    pub(crate) providers: Vec<(String, Url)>,
    program: OsString,
    arguments: Arguments,
    /// Those that are added to the environment.
    added_variables: BTreeMap<String, String>,
    pub(crate) notices: Vec<String>,
    bypass: Option<String>,
    /// Its configured model goes round the router, though another would not.
    pub(crate) has_unrouted_model: bool,
    /// Removed when the run is over.
    files: Vec<NamedTempFile>,
}

/// What each agent's module works on.
struct Setup {
    launch: Launch,
    /// The router's address, with no slash at its end.
    router: String,
    /// `--upstream`, which wins over the agent's configuration.
    forced_upstream: Option<Url>,
    /// In tokens.
    window: Option<u32>,
    variables: Variables,
    folder: PathBuf,
    home: PathBuf,
    /// What could not be read or used, and so leaves the agent's upstream unknown.
    doubts: Vec<String>,
}

impl Launch {
    pub fn prepare(
        program: &OsStr,
        arguments: &[OsString],
        router: &Url,
        forced_upstream: Option<&Url>,
        window: Option<u32>,
    ) -> Result<Self, Error> {
        let variables = Variables::of_this_process();
        let upstreams = upstreams_of(&variables, router, forced_upstream)?;
        let agent = match Path::new(program).file_stem().and_then(OsStr::to_str) {
            Some("claude") => Agent::Claude,
            Some("codex") => Agent::Codex,
            Some("opencode") => Agent::Opencode,
            _ => Agent::Other,
        };
        let untouched = || Self {
            upstreams: upstreams.clone(),
            network: Network::default(),
            program: program.to_owned(),
            accounts: Vec::new(),
            model: None,
            config: serde_json::Value::Null,
            providers: Vec::new(),
            has_unrouted_model: false,
            has_window: false,
            agent,
            arguments: Arguments(arguments.to_vec()),
            added_variables: BTreeMap::new(),
            notices: Vec::new(),
            bypass: None,
            files: Vec::new(),
        };
        let mut setup = Setup {
            launch: untouched(),
            router: router.as_str().trim_end_matches('/').to_owned(),
            forced_upstream: forced_upstream.cloned(),
            window,
            variables,
            folder: std::env::current_dir().unwrap_or_default(),
            home: dirs::home_dir().unwrap_or_default(),
            doubts: Vec::new(),
        };
        let Err(Bypass(reason)) = setup.route() else { return Ok(setup.launch) };
        let name = Path::new(program).file_name().unwrap_or(program).display();
        let bypass =
            Some(format!("{name} bypasses the router, so nothing is saved or counted: {reason}."));
        Ok(Self { bypass, accounts: setup.launch.accounts, ..untouched() })
    }

    /// The servers on this machine that the agent's own settings point it at, each as `http://HOST:PORT`.
    pub(crate) fn local_servers(&self) -> impl Iterator<Item = String> {
        let upstreams = self.accounts.iter().filter_map(|account| account.upstream.as_ref());
        let local = upstreams.filter(|url| {
            url.scheme() == "http"
                && matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"))
        });
        local.map(|url| url.origin().ascii_serialization())
    }

    /// The address of a router that the agent calls anyway. A second one would count each call again.
    pub async fn own_router(&self, installed: Option<&Installed>) -> Option<String> {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(std::time::Duration::from_secs(2))
            .build()
            .ok()?;
        if let Some(installed) =
            installed.filter(|installed| self.agent == Agent::Opencode && installed.has_plugin())
        {
            return Some(installed.url());
        }
        for server in self.local_servers() {
            let greeting =
                async { client.get(format!("{server}/_router")).send().await?.text().await };
            if installed.is_some_and(|installed| installed.url() == server)
                || greeting.await.is_ok_and(|text| text == ROUTER_GREETING)
            {
                return Some(server.clone());
            }
        }
        None
    }

    pub fn is_claude(&self) -> bool {
        self.agent == Agent::Claude
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments.0).envs(&self.added_variables);
        command
    }

    /// Why the agent's calls will not reach the router, if they will not.
    pub fn bypass(&self) -> Option<&str> {
        self.bypass.as_deref()
    }

    /// What the user should know before the agent starts.
    pub fn notices(&self, settings: &AppSettings) -> Vec<&str> {
        let plan_reuse: plan::Settings = settings.get();
        let pruning: prune::Settings = settings.get();

        if let Some(bypass) = self.bypass() {
            return vec![bypass];
        }
        let limits = [
            (
                self.agent == Agent::Codex
                    && matches!(plan_reuse.mode, plan::Mode::Shadow | plan::Mode::Skip)
                    && !plan_reuse.wide,
                "Codex reads through its shell, so plan reuse cannot skip anything without --wide.",
            ),
            (
                self.agent == Agent::Claude
                    && pruning.mode == prune::Mode::On
                    && !pruning.drop_thinking.is_allowed(),
                "Claude Code's default model signs its thinking, so pruning cannot act on it without --drop-thinking.",
            ),
        ];
        let limits = limits.into_iter().filter_map(|(applies, limit)| applies.then_some(limit));
        self.notices.iter().map(String::as_str).chain(limits).collect()
    }
}

/// Where calls under `/v1` go. A variable that already names the router says nothing about that.
fn upstreams_of(
    variables: &Variables,
    router: &Url,
    forced_upstream: Option<&Url>,
) -> Result<Upstreams, Error> {
    if let Some(url) = forced_upstream {
        return Ok(Upstreams::all_at(url));
    }
    let names_router = |url: &str| Url::parse(url).is_ok_and(|url| is_same_server(&url, router));
    let [anthropic, openai] = ["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"]
        .map(|name| variables.get(name).filter(|url| !names_router(url)));
    Upstreams::from_base_urls(anthropic, openai)
}

impl Setup {
    fn route(&mut self) -> Result<(), Bypass> {
        self.set_variable("ANTHROPIC_BASE_URL", self.router.clone());
        self.set_variable("OPENAI_BASE_URL", format!("{}/v1", self.router));
        match self.launch.agent {
            Agent::Claude => claude::route(self)?,
            Agent::Codex => codex::route(self)?,
            Agent::Opencode => opencode::route(self)?,
            Agent::Other => {
                self.choose_window(|_, _| {
                    window::Choice::<()>::Err(
                        "only Claude Code, Codex and opencode have a setting for it",
                    )
                });
                self.window = None;
                opencode::route_if_started(self);
                network::route(self)?;
            }
        }
        if self.forced_upstream.is_none() && !self.doubts.is_empty() {
            let doubts = self.doubts.join("; ");
            return Err(Bypass(format!(
                "{doubts}. Mend that, or say where its calls go with --upstream"
            )));
        }
        self.launch
            .notices
            .extend(self.doubts.iter().map(|doubt| format!("{doubt}. It is left as it is.")));
        Ok(())
    }

    fn set_variable(&mut self, name: &str, value: String) {
        self.launch.added_variables.insert(name.to_owned(), value);
    }

    /// An address from the agent's configuration. It is not repeated in a message, since it may hold a password.
    fn parse_url(&mut self, written: &str, setting: &str) -> Option<Url> {
        let url = proxium_outbound::address::base_url(written.trim());
        url.map_err(|rule| self.doubts.push(format!("{setting} {rule}"))).ok()
    }

    /// Makes the router lead to `url`, and returns the base URL to give the agent in its place.
    fn base_url_for(&mut self, url: Url) -> String {
        format!("{}{}", self.router, self.launch.upstreams.add(url))
    }
}
