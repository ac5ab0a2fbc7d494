//! What each agent's own files get, so that it calls the router and its hooks start that.

use std::path::{Path, PathBuf};

use proxium_engine::agents::CLAUDE_HINTS_VARIABLE;
use proxium_engine::window::claude_hook;
use proxium_gateway::OPENAI_URL;
use proxium_outbound::address::base_url;
use serde_json::{Value, json};

use super::change::Change;
use super::claude_address::{CLAUDE_URL, ClaudeAddress};
use super::settings::CLAUDE_PATH;
use super::{InstallError, Installed};
use crate::Launch;
use crate::agent::{CODEX_SYSTEM_CONFIG, Syntax, Variables, merge, window};

const EVENTS: [&str; 3] = ["SessionStart", "UserPromptSubmit", "SessionEnd"];
/// Every command that `install` writes has these words.
const GONE: &str = "To undo its set-up, get it again and run: proxium uninstall";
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
}

/// The agents' own folders, and the file that Claude Code reads beneath its settings.
struct Folders {
    claude: PathBuf,
    claude_state: PathBuf,
    codex: PathBuf,
    opencode: PathBuf,
}

impl Folders {
    fn find(variables: &Variables) -> Result<Self, InstallError> {
        let home =
            dirs::home_dir().ok_or(InstallError::Other("there is no home folder".to_owned()))?;
        let folder = |variable: &str, in_home: &str| {
            variables.get(variable).map_or_else(|| home.join(in_home), PathBuf::from)
        };
        Ok(Self {
            claude: folder("CLAUDE_CONFIG_DIR", ".claude"),
            claude_state: folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
            codex: folder("CODEX_HOME", ".codex"),
            opencode: folder("XDG_CONFIG_HOME", ".config").join("opencode"),
        })
    }
}

/// For when there is no record of an install. What one has replaced is then lost, so only the user can put it back.
pub(super) fn check_for_leftovers() -> Result<(), InstallError> {
    let Folders { claude, codex, opencode, .. } = Folders::find(&Variables::of_this_process())?;
    let remedies = [
        (
            claude.join("settings.json"),
            "remove Proxium's hooks and status line, and env.ANTHROPIC_BASE_URL",
        ),
        (
            codex.join("hooks.json"),
            "remove Proxium's hooks, and the base URL in config.toml beside it",
        ),
        (opencode.join("plugins/proxium.js"), "delete it"),
    ];
    let left: Vec<String> = remedies
        .iter()
        .filter(|(path, _)| std::fs::read_to_string(path).is_ok_and(|text| text.contains(GONE)))
        .map(|(path, remedy)| format!("\n  {}: {remedy}", path.display()))
        .collect();
    if left.is_empty() {
        return Ok(());
    }
    Err(InstallError::Other(format!(
        "Proxium is set up, but not from this state folder. Give its --state-dir. If that is gone, undo it by hand, \
         and put back any address of your own:{}",
        left.concat()
    )))
}

/// A file's own settings, over those of the file that the agent reads beneath it.
fn laid_over(lower: &Path, syntax: Syntax, file: &Change) -> Result<Value, InstallError> {
    let text = super::read(lower)?.unwrap_or_default();
    let mut settings = syntax.parse(&text).map_err(|cause| InstallError::file(lower, cause))?;
    merge(&mut settings, file.users_own()?);
    Ok(settings)
}

impl Wiring {
    /// For each agent that is on the PATH, or has a folder of settings.
    pub(super) fn of_all(
        mut settings: Installed,
        earlier: Vec<Change>,
    ) -> Result<Self, InstallError> {
        let variables = Variables::of_this_process();
        let Folders { claude, claude_state, codex, opencode } = Folders::find(&variables)?;
        settings.environment.clear();
        settings.apps_without_window.clear();
        let mut wiring = Self {
            settings,
            earlier,
            changes: Vec::new(),
            notes: Vec::new(),
            variables: variables.clone(),
        };
        wiring.take_network_from(|name| variables.get(name));

        let is_there =
            |agent: &str, folder: &PathBuf| which::which(agent).is_ok() || folder.is_dir();
        if is_there("claude", &claude) {
            wiring.claude(claude, &claude_state)?;
        }
        if is_there("codex", &codex) {
            wiring.codex(codex)?;
        }
        if is_there("opencode", &opencode) {
            wiring.opencode(opencode)?;
        }
        Ok(wiring)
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
        let gone = quote(&format!("Proxium's program is gone. {GONE}"));
        format!(
            "test -x {binary} || {{ echo {gone} >&2; exit 2; }}; exec {binary} {arguments} --state-dir {state_dir}"
        )
    }

    fn add_hooks(&self, file: &mut Change, agent: &str) -> Result<(), InstallError> {
        let hook = json!({"hooks": [{"type": "command", "command": self.command(&format!("hook {agent}"))}]});
        EVENTS.iter().try_for_each(|event| file.append(&["hooks", event], hook.clone()))
    }

    /// What to set for the window, if one is wanted and this app can have it.
    fn window<T>(&mut self, app: &str, choose: impl FnOnce(u32) -> window::Choice<T>) -> Option<T> {
        let chosen = choose(Some(self.settings.window).filter(|tokens| *tokens > 0)?);
        if let Err(why) = chosen {
            self.notes.push(format!("The window changes nothing for {app}: {why}."));
            self.settings.apps_without_window.push(app.to_owned());
        }
        chosen.ok()
    }

    /// `None`, with a note, if the agent's calls cannot go through a router.
    fn launch(&mut self, agent: &str) -> Option<Launch> {
        let launch = self.settings.launch(agent);
        launch.map_err(|why| self.notes.push(format!("{agent} is left as it is. {why}"))).ok()
    }

    fn claude(&mut self, folder: PathBuf, state_file: &Path) -> Result<(), InstallError> {
        let mut file = self.open(folder.join("settings.json"))?;
        let own = laid_over(state_file, Syntax::Json, &file)?;
        if self.launch("claude").is_none() {
            return Ok(());
        }
        let router = self.settings.url() + CLAUDE_PATH;
        let exported = self.variables.get(CLAUDE_URL).filter(|url| *url != router);
        self.settings.claude = ClaudeAddress::new(&own, exported);
        self.take_network_from(|name| own["env"][name].as_str());
        // Claude Code uses this one for HTTPS too.
        if let Some(proxy) = self.settings.environment.get("HTTP_PROXY").cloned() {
            self.settings.environment.entry("HTTPS_PROXY".to_owned()).or_insert(proxy);
        }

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
        let variables = self.variables.clone().under(&own["env"]);
        let choose = |tokens| window::for_claude(tokens, [&own].into_iter(), &variables);
        if let Some(tokens) = self.window("claude-code", choose) {
            file.set(&["autoCompactWindow"], tokens)?;
            file.append(&["hooks", "PreCompact"], claude_hook())?;
        }
        self.changes.push(file);
        Ok(())
    }

    fn codex(&mut self, folder: PathBuf) -> Result<(), InstallError> {
        let mut file = self.open(folder.join("config.toml"))?;
        let own = laid_over(Path::new(CODEX_SYSTEM_CONFIG), Syntax::Toml, &file)?;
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
        if let Some(limit) = self.window("codex", |tokens| window::for_codex(tokens, &own)) {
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
        let window = self.window("opencode", |tokens| window::for_opencode(tokens, &launch.config));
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
