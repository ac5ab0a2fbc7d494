//! What would work on this machine, from the agents' configuration alone. It calls no provider, and starts no agent.

use std::fmt;
use std::path::Path;

use proxium_engine::Profile;
use proxium_engine::model::Capabilities;
use proxium_engine::plan::PlanReuse;
use proxium_engine::prune::Pruning;
use proxium_engine::savers::Saver;
use proxium_engine::warm::CacheKeeping;
use proxium_gateway::CHATGPT_URL;
use proxium_reports::{AutopilotApp, Status};
use serde::Serialize;
use url::Url;

use crate::agent::{Account, Agent, SignIn};
use crate::{Installed, Launch, stats};

#[derive(Serialize)]
pub struct Checkup {
    agents: Vec<Finding>,
    not_installed: Vec<&'static str>,
}

#[derive(Serialize)]
struct Finding {
    agent: &'static str,
    calls: Vec<Calls>,
    /// The proxy that the router would use.
    proxy: Option<String>,
    /// Why none of its calls would go through Proxium.
    bypass: Option<String>,
    notes: Vec<String>,
    savers: Vec<Outlook>,
}

#[derive(Serialize)]
struct Calls {
    sign_in: SignIn,
    go_to: Option<String>,
}

#[derive(Serialize)]
struct Outlook {
    saver: &'static str,
    #[serde(skip)]
    title: &'static str,
    can_act: bool,
    why: &'static str,
    /// Present once the agent has called through a router.
    #[serde(flatten)]
    status: Option<Status>,
}

impl Checkup {
    pub fn run(state_dir: &Path) -> Self {
        // A state file that cannot be read is for `stats` to report.
        let apps = stats::savers(state_dir).unwrap_or_default();
        let router =
            Installed::read(state_dir).unwrap_or_default().map(|installed| installed.url());
        let (installed, not_installed): (Vec<_>, _) = ["claude", "codex", "opencode"]
            .into_iter()
            .partition(|agent| which::which(agent).is_ok());
        Self {
            agents: installed
                .into_iter()
                .map(|agent| Finding::of(agent, router.as_deref()).with_states(&apps))
                .collect(),
            not_installed,
        }
    }
}

/// A path, a query or a user's name can hold a secret.
fn shown(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    if url.as_str() == CHATGPT_URL {
        CHATGPT_URL.to_owned()
    } else {
        format!("{}://{}{port}", url.scheme(), url.host_str().unwrap_or_default())
    }
}

impl Finding {
    fn with_states(mut self, apps: &[AutopilotApp]) -> Self {
        let name = if self.agent == "claude" { "claude-code" } else { self.agent };
        let app = apps.iter().find(|app| app.source == name);
        for outlook in &mut self.savers {
            outlook.status = app.and_then(|app| Some(app.saver(outlook.saver)?.status.clone()));
        }
        self
    }

    /// `installed` is the address of the router that `proxium install` has set up.
    fn of(agent: &'static str, installed: Option<&str>) -> Self {
        let nothing = Self {
            agent,
            calls: Vec::new(),
            proxy: None,
            bypass: None,
            notes: Vec::new(),
            savers: Vec::new(),
        };
        let prepared = Url::parse("http://127.0.0.1").map_err(|error| error.to_string());
        let launch = match prepared.and_then(|router| {
            Launch::prepare(agent.as_ref(), &[], &router, None, None)
                .map_err(|error| error.to_string())
        }) {
            Ok(launch) => launch,
            Err(why) => return Self { bypass: Some(why), ..nothing },
        };
        let calls = launch.accounts.iter().map(|account| Calls {
            sign_in: account.sign_in,
            go_to: account.upstream.as_ref().map(shown),
        });
        let calls = calls.collect();
        if let Some(bypass) = launch.bypass() {
            return Self { calls, bypass: Some(bypass.to_owned()), ..nothing };
        }
        if launch.has_unrouted_model {
            return Self { bypass: Some(launch.notices.join(" ")), ..nothing };
        }
        let mut notes = launch.notices.clone();
        notes.extend(
            launch.local_servers().filter_map(|server| about_local_server(&server, installed)),
        );
        let has_chatgpt = launch.accounts.iter().any(|account| {
            account.upstream.as_ref().is_some_and(|url| url.as_str() == CHATGPT_URL)
        });
        if has_chatgpt && launch.agent == Agent::Opencode {
            notes.push("With a ChatGPT login, it sends calls for a gateway's /v1 straight to chatgpt.com. Start it under proxium local.".to_owned());
        }
        let proxy = launch
            .network
            .proxies
            .as_ref()
            .map(|proxies| proxies.https.as_str())
            .filter(|proxy| !proxy.is_empty());
        let proxy = proxy.and_then(|proxy| {
            Url::parse(&if proxy.contains("://") {
                proxy.to_owned()
            } else {
                format!("http://{proxy}")
            })
            .ok()
        });
        Self {
            calls,
            notes,
            proxy: proxy.as_ref().map(shown),
            savers: vec![plan_reuse(&launch), pruning(&launch), caching(&launch)],
            ..nothing
        }
    }
}

fn about_local_server(server: &str, installed: Option<&str>) -> Option<String> {
    let is_up = std::net::TcpStream::connect(server.trim_start_matches("http://")).is_ok();
    match (installed == Some(server), is_up) {
        (true, true) => Some("That is the installed router.".to_owned()),
        (true, false) => Some(
            "That is the installed router, which is not running. The agent's hook starts it."
                .to_owned(),
        ),
        (false, false) => Some(format!(
            "Nothing is running at {server}, so its calls fail. Start that, or take the address out of its settings."
        )),
        (false, true) => None,
    }
}

fn plan_reuse(launch: &Launch) -> Outlook {
    let why = match launch.agent {
        Agent::Claude => {
            "In auto mode, its default, only reads inside the working folder are skipped."
        }
        Agent::Codex => "It reads through its shell, so this needs --wide or --auto.",
        Agent::Opencode | Agent::Other => "Its read, grep and glob can be skipped.",
    };
    Outlook { saver: PlanReuse::NAME, title: PlanReuse::TITLE, can_act: true, why, status: None }
}

fn pruning(launch: &Launch) -> Outlook {
    let model = launch.model.as_deref();
    let is_claude =
        launch.agent == Agent::Claude || model.is_some_and(|model| model.contains("claude"));
    let (can_act, why) = match model {
        _ if is_claude && model.is_none_or(|model| Capabilities::of(model).checks_signatures) => (
            false,
            "Its model signs its thinking, so this needs --drop-thinking, which loses some of it.",
        ),
        None if launch.agent == Agent::Opencode => {
            (true, "Except on a Claude model that signs its thinking.")
        }
        _ => (true, "Its model can drop outputs that it has finished with."),
    };
    Outlook { saver: Pruning::NAME, title: Pruning::TITLE, can_act, why, status: None }
}

fn caching(launch: &Launch) -> Outlook {
    let keys: Vec<_> =
        launch.accounts.iter().filter(|account| account.sign_in == SignIn::ApiKey).collect();
    let is_at_maker = |account: &&Account| {
        let host = account.upstream.as_ref().and_then(Url::host_str).unwrap_or_default();
        matches!(Profile::of_host(host), Profile::Anthropic | Profile::OpenAi)
    };
    let (can_act, why) = match keys.iter().any(is_at_maker) {
        true if !launch
            .model
            .as_deref()
            .is_none_or(|model| Capabilities::of(model).can_prewarm) =>
        {
            (false, "OpenAI takes pings only from GPT-5.6 on.")
        }
        true => (true, "It pays by API key."),
        false if keys.is_empty() => {
            (false, "It needs an API key, and a subscription is never pinged.")
        }
        false => (false, "Only Anthropic's and OpenAI's own APIs are pinged."),
    };
    Outlook { saver: CacheKeeping::NAME, title: CacheKeeping::TITLE, can_act, why, status: None }
}

impl fmt::Display for Checkup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.agents.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
        if !self.not_installed.is_empty() {
            writeln!(f, "Not on the PATH: {}.", self.not_installed.join(", "))?;
        }
        match self.agents.iter().find(|finding| finding.bypass.is_none()) {
            Some(finding) => {
                write!(
                    f,
                    "Nothing was called. To set it up for good: proxium install. For one run: proxium local --auto -- {}",
                    finding.agent
                )
            }
            None => write!(f, "No agent here would call Proxium."),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.agent)?;
        for Calls { sign_in, go_to } in &self.calls {
            let how = match sign_in {
                SignIn::ApiKey => "It signs in with an API key",
                SignIn::Subscription => "It signs in with a subscription",
                SignIn::Cloud => "It signs in to a cloud",
                SignIn::Hidden => "Its login cannot be read from here",
                SignIn::None => "No key or login was found",
            };
            writeln!(
                f,
                "  {how}{}.",
                go_to
                    .as_ref()
                    .map(|url| format!(", and its calls go to {url}"))
                    .unwrap_or_default()
            )?;
        }
        self.proxy
            .iter()
            .try_for_each(|proxy| writeln!(f, "  The router would use the proxy {proxy}."))?;
        self.bypass.iter().chain(&self.notes).try_for_each(|note| writeln!(f, "  {note}"))?;
        for Outlook { title, can_act, why, status, .. } in &self.savers {
            writeln!(f, "  {title} {} act. {why}", if *can_act { "can" } else { "cannot" })?;
            if let Some(Status { state, sentence }) = status {
                writeln!(f, "    Now: {}. {sentence}", state.to_string().to_lowercase())?;
            }
        }
        Ok(())
    }
}
