//! What each agent's own files get, so that it calls the router and its hooks start that.

use std::path::PathBuf;

use proxium_engine::agents::CLAUDE_HINTS_VARIABLE;
use proxium_engine::window::claude_hook;
use proxium_gateway::OPENAI_URL;
use proxium_outbound::address::base_url;
use serde_json::{Value, json};

use super::change::Change;
use super::settings::CLAUDE_PATH;
use super::{InstallError, Installed};
use crate::Launch;
use crate::agent::{Variables, window};
use crate::upstreams::ANTHROPIC_URL;

const EVENTS: [&str; 3] = ["SessionStart", "UserPromptSubmit", "SessionEnd"];
pub(super) const CLAUDE_URL: &str = "ANTHROPIC_BASE_URL";
const NETWORK_VARIABLES: [&str; 8] = [
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "CODEX_CA_CERTIFICATE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

pub(super) struct Wiring {
    pub(super) settings: Installed,
    /// Those of the last install.
    earlier: Vec<Change>,
    pub(super) changes: Vec<Change>,
    pub(super) notes: Vec<String>,
    variables: Variables,
    home: PathBuf,
}

impl Wiring {
    /// For each agent that is on the PATH, or has a folder of settings.
    pub(super) fn of_all(settings: Installed, earlier: Vec<Change>) -> Result<Self, InstallError> {
        let home =
            dirs::home_dir().ok_or(InstallError::Other("there is no home folder".to_owned()))?;
        let mut wiring = Self {
            settings,
            earlier,
            changes: Vec::new(),
            notes: Vec::new(),
            variables: Variables::of_this_process(),
            home,
        };
        let own = wiring.variables.clone();
        wiring.take_network_from(|name| own.get(name));

        let claude = wiring.folder("CLAUDE_CONFIG_DIR", ".claude");
        let codex = wiring.folder("CODEX_HOME", ".codex");
        let opencode = wiring.folder("XDG_CONFIG_HOME", ".config").join("opencode");
        let is_there =
            |agent: &str, folder: &PathBuf| which::which(agent).is_ok() || folder.is_dir();
        if is_there("claude", &claude) {
            wiring.claude(claude)?;
        }
        if is_there("codex", &codex) {
            wiring.codex(codex)?;
        }
        if is_there("opencode", &opencode) {
            wiring.opencode(opencode)?;
        }
        Ok(wiring)
    }

    fn folder(&self, variable: &str, in_home: &str) -> PathBuf {
        self.variables.get(variable).map_or_else(|| self.home.join(in_home), PathBuf::from)
    }

    fn take_network_from<'a>(&mut self, get: impl Fn(&str) -> Option<&'a str>) {
        for name in NETWORK_VARIABLES {
            if let Some(value) = get(name).or_else(|| get(&name.to_lowercase())) {
                self.settings.environment.insert(name.to_owned(), value.to_owned());
            }
        }
    }

    fn has_proxy(&self) -> bool {
        ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"]
            .iter()
            .any(|name| self.settings.environment.contains_key(*name))
    }

    /// A file's text without the last install's changes.
    fn own_text(&self, path: &PathBuf) -> Result<Option<String>, InstallError> {
        let now = super::read(path)?;
        match self.earlier.iter().find(|change| change.path == *path) {
            Some(change) => change.undone(now),
            None => Ok(now),
        }
    }

    fn open(&self, path: PathBuf) -> Result<Change, InstallError> {
        let before = self.own_text(&path)?;
        Ok(Change::new(path, before))
    }

    /// A shell line. Its status 2 stops the session.
    fn command(&self, arguments: &str) -> String {
        let quote = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
        let binary = quote(&self.settings.binary().to_string_lossy());
        let state_dir = quote(&self.settings.state_dir.to_string_lossy());
        let gone = quote(
            "Proxium's program is gone. To undo its set-up, get it again and run: proxium uninstall",
        );
        format!(
            "test -x {binary} || {{ echo {gone} >&2; exit 2; }}; exec {binary} {arguments} --state-dir {state_dir}"
        )
    }

    fn add_hooks(&self, file: &mut Change, agent: &str) -> Result<(), InstallError> {
        let hook = json!({"hooks": [{"type": "command", "command": self.command(&format!("hook {agent}"))}]});
        EVENTS.iter().try_for_each(|event| file.append(&["hooks", event], hook.clone()))
    }

    fn window<T>(
        &mut self,
        agent: &str,
        choose: impl FnOnce(u32, &Variables) -> window::Choice<T>,
    ) -> Option<T> {
        let tokens = Some(self.settings.window).filter(|tokens| *tokens > 0)?;
        choose(tokens, &self.variables)
            .map_err(|why| {
                self.notes.push(format!("The window changes nothing for {agent}: {why}."))
            })
            .ok()
    }

    /// `None`, with a note, if the agent's calls cannot go through a router.
    fn launch(&mut self, agent: &str) -> Option<Launch> {
        let launch = self.settings.launch(agent);
        launch.map_err(|why| self.notes.push(format!("{agent} is left as it is. {why}"))).ok()
    }

    fn claude(&mut self, folder: PathBuf) -> Result<(), InstallError> {
        let mut file = self.open(folder.join("settings.json"))?;
        let own = file.users_own()?;
        if self.launch("claude").is_none() {
            return Ok(());
        }
        let router = self.settings.url() + CLAUDE_PATH;
        let written = own["env"][CLAUDE_URL].as_str().filter(|url| !url.is_empty());
        let exported = self.variables.get(CLAUDE_URL).filter(|url| *url != router);
        let root = |url: Option<&str>| {
            url.unwrap_or(ANTHROPIC_URL.trim_end_matches("/v1"))
                .trim()
                .trim_end_matches('/')
                .to_owned()
        };
        self.settings.claude = root(written.or(exported));
        self.settings.claude_by_default = root(written);
        self.take_network_from(|name| own["env"][name].as_str());

        file.set(&["env", CLAUDE_URL], router)?;
        if own["env"][CLAUDE_HINTS_VARIABLE].is_null() {
            file.set(&["env", CLAUDE_HINTS_VARIABLE], "1")?;
        }
        let except = self.settings.environment.get("NO_PROXY").cloned().unwrap_or_default();
        if self.has_proxy() && except != "*" {
            let hosts = format!("{},{except}", self.settings.listen.ip());
            for name in ["NO_PROXY", "no_proxy"] {
                file.set(&["env", name], hosts.trim_end_matches(','))?;
            }
        }
        self.add_hooks(&mut file, "claude")?;
        if own["statusLine"].is_null() {
            file.set(
                &["statusLine"],
                json!({"type": "command", "command": self.command("stats --status-line")}),
            )?;
        } else {
            self.notes.push("Claude Code keeps your status line. `proxium stats --status-line` prints Proxium's part.".to_owned());
        }
        if let Some(tokens) = self.window("Claude Code", |tokens, variables| {
            window::for_claude(tokens, [&own].into_iter(), variables)
        }) {
            file.set(&["autoCompactWindow"], tokens)?;
            file.append(&["hooks", "PreCompact"], claude_hook())?;
        }
        self.changes.push(file);
        Ok(())
    }

    fn codex(&mut self, folder: PathBuf) -> Result<(), InstallError> {
        let mut file = self.open(folder.join("config.toml"))?;
        let own = file.users_own()?;
        if self.launch("codex").is_none() {
            return Ok(());
        }
        let (place, written): (Vec<&str>, &Value) = match own["model_provider"].as_str() {
            None | Some("openai") => (vec!["openai_base_url"], &own["openai_base_url"]),
            Some(name) => (
                vec!["model_providers", name, "base_url"],
                &own["model_providers"][name]["base_url"],
            ),
        };
        if written.is_null() && !own["chatgpt_base_url"].is_null() {
            self.notes.push("codex is left as it is, since its upstream depends on its login. Start it under `proxium local`.".to_owned());
            return Ok(());
        }
        let upstream = base_url(written.as_str().unwrap_or(OPENAI_URL).trim());
        let upstream = upstream
            .map_err(|rule| InstallError::file(&file.path, format!("its base URL {rule}")))?;
        file.set(&place, self.settings.add_upstream(upstream.as_str()))?;
        if let Some(limit) = self.window("Codex", |tokens, _| window::for_codex(tokens, &own)) {
            file.set(&[window::CODEX_LIMIT], limit)?;
        }
        let mut hooks = self.open(folder.join("hooks.json"))?;
        self.add_hooks(&mut hooks, "codex")?;
        self.changes.extend([file, hooks]);
        self.notes.push("Codex runs a hook only once you trust it. Start `codex`, and trust Proxium's hooks when it asks. Until then it cannot start the router.".to_owned());
        if self.settings.environment.keys().any(|name| name == "HTTP_PROXY" || name == "ALL_PROXY")
        {
            self.notes.push(format!(
                "Add {} to NO_PROXY, so that Codex and opencode reach the router.",
                self.settings.listen.ip()
            ));
        }
        Ok(())
    }

    /// Its settings stay as they are. A plugin gives its providers their new addresses at each start.
    fn opencode(&mut self, folder: PathBuf) -> Result<(), InstallError> {
        let Some(launch) = self.launch("opencode") else { return Ok(()) };
        for (_, upstream) in &launch.providers {
            self.settings.add_upstream(upstream.as_str());
        }
        let plugin = format!(
            "const HOOK = {};\n{}",
            json!(self.command("hook opencode")),
            include_str!("plugin.js")
        );
        let window =
            self.window("opencode", |tokens, _| window::for_opencode(tokens, &launch.config));
        for (name, text) in [("proxium.js", Some(plugin)), ("proxium-window.js", window)] {
            let path = folder.join("plugins").join(name);
            let before = self.own_text(&path)?;
            self.changes.extend(text.map(|text| Change::whole(path, before, text)));
        }
        Ok(())
    }
}

impl Installed {
    /// The agent as its settings are now; or why no router can take its calls.
    pub(super) fn launch(&self, agent: &str) -> Result<Launch, String> {
        let router = self.url().parse().map_err(|error: url::ParseError| error.to_string())?;
        let launch = Launch::prepare(agent.as_ref(), &[], &router, None, None)
            .map_err(|error| error.to_string())?;
        match launch.bypass() {
            Some(why) => Err(why.to_owned()),
            None => Ok(launch),
        }
    }
}
