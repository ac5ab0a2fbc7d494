//! Where an agent runs: an emptied environment, a scratch home and a scratch repository.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use proxium_simulator::Provider;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{App, FakeInternet};

/// The agent's own credential, which must pass through.
pub(crate) const OWN_KEY: &str = "sk-dummy-of-the-agent";
/// An unsigned JWT that names a made-up account on the plan `plus`, and expires in 2100.
pub(crate) const CHATGPT_TOKEN: &str = "eyJhbGciOiJub25lIn0.eyJleHAiOjQxMDI0NDQ4MDAsImh0dHBzOi8vYXBpLm9wZW5haS5jb20vYXV0aCI6eyJjaG\
    F0Z3B0X3BsYW5fdHlwZSI6InBsdXMiLCJjaGF0Z3B0X2FjY291bnRfaWQiOiJhY2NvdW50IiwiY2hhdGdwdF91c2VyX2lkIjoidXNlciJ9fQ.unsigned";
pub(crate) const PROXIUM: &str = env!("CARGO_BIN_EXE_proxium");

const AGENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/node_modules/.bin");

const KEEP_OFFLINE: [&str; 8] = [
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
];

const CODEX_OFFLINE: &str = "check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {plugins = false, remote_plugin = false, apps = false}
";

pub(crate) struct Workplace(TempDir);

impl Workplace {
    pub(crate) fn new() -> Self {
        assert!(
            std::fs::exists(AGENTS).unwrap(),
            "the agents are not installed; run `make test-agents`"
        );
        // Codex will not put its sandbox's helpers under /tmp.
        let place =
            Self(tempfile::Builder::new().prefix("proxium-agent-").tempdir_in("/var/tmp").unwrap());
        place.write("repository/a.txt", "now see b.txt\n");
        place.write("repository/b.txt", "now see c.txt\n");
        place.write("repository/c.txt", "the end of the trail\n");
        place.write(".codex/config.toml", CODEX_OFFLINE);
        place.write(
            ".codex/auth.json",
            &json!({"auth_mode": "apikey", "OPENAI_API_KEY": OWN_KEY}).to_string(),
        );
        // What a person answers at Claude Code's first start.
        let answers = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": [OWN_KEY[OWN_KEY.len() - 20..]]},
            "projects": {place.repository().to_str().unwrap(): {"hasTrustDialogAccepted": true}},
        });
        place.write(".claude.json", &answers.to_string());
        place
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub(crate) fn repository(&self) -> PathBuf {
        self.0.path().join("repository")
    }

    pub(crate) fn home(&self) -> &Path {
        self.0.path()
    }

    /// A made-up login, as `codex login` stores it.
    pub(crate) fn sign_codex_in_with_chatgpt(&self) {
        let tokens = json!({
            "id_token": CHATGPT_TOKEN, "access_token": CHATGPT_TOKEN, "refresh_token": "made-up", "account_id": "account",
        });
        let login = json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2099-01-01T00:00:00Z"});
        self.write(".codex/auth.json", &login.to_string());
    }

    /// The line that Connect prints for an agent.
    pub(crate) fn recipe(&self, app: &App, agent: &str) -> String {
        let options = json!({"baseURL": format!("{}/v1", app.url), "apiKey": OWN_KEY, "headers": {"x-proxium-key": app.key}});
        self.configure_opencode(&options);
        let recipes = proxium_control::agent_recipes(&app.url.parse().unwrap());
        let recipe = recipes.iter().find(|recipe| recipe.name == agent).unwrap();
        format!("PROXIUM_KEY={} {}", app.key, recipe.command.replace("$PROXIUM_KEY", &app.key))
    }

    /// Runs an agent by its recipe, and returns what it printed.
    pub(crate) async fn run(
        &self,
        app: &App,
        provider: &Provider,
        agent: &str,
        arguments: &str,
    ) -> String {
        self.shell(provider, &format!("{} {arguments}", self.recipe(app, agent))).await
    }

    /// Runs `proxium local` with these arguments.
    pub(crate) async fn run_local(&self, provider: &Provider, arguments: &str) -> String {
        self.configure_opencode(&json!({}));
        self.shell(
            provider,
            &format!("{PROXIUM} local --upstream {} {arguments}", provider.base_url()),
        )
        .await
    }

    /// `options` are for its provider of Chat Completions.
    pub(crate) fn configure_opencode(&self, options: &Value) {
        let opencode = json!({
            "autoupdate": false, "share": "disabled", "lsp": false, "formatter": false,
            "enabled_providers": ["compatible", "anthropic", "openai"],
            "provider": {
                "compatible": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}},
                "anthropic": {"models": {"claude-opus-5-6": {}}},
                "openai": {"models": {"m": {}}},
            },
        });
        self.write(".config/opencode/opencode.json", &opencode.to_string());
    }

    /// What `proxium replay` makes of the transcripts that the agents left, or of one file.
    pub(crate) async fn replay(&self, provider: &Provider, path: &str) -> Value {
        serde_json::from_str(
            &self.shell(provider, &format!("{PROXIUM} replay --json {path}")).await,
        )
        .unwrap()
    }

    /// All that an agent has in its environment.
    pub(crate) fn variables(&self, provider: &Provider) -> Vec<(&'static str, String)> {
        let mut variables = vec![
            ("HOME", self.home().display().to_string()),
            ("PATH", format!("{AGENTS}:{}", std::env::var("PATH").unwrap())),
            ("npm_config_offline", "true".to_owned()),
            // Anything that still tries to leave the machine ends at the test's own server.
            ("HTTPS_PROXY", provider.base_url().replace("/v1", "")),
            ("ANTHROPIC_API_KEY", OWN_KEY.to_owned()),
            ("OPENAI_API_KEY", OWN_KEY.to_owned()),
        ];
        variables.extend(KEEP_OFFLINE.map(|name| (name, "1".to_owned())));
        variables
    }

    /// Returns whether the line succeeded, and what it printed.
    pub(crate) async fn try_shell(&self, provider: &Provider, line: &str) -> (bool, String) {
        let mut command = tokio::process::Command::new("sh");
        command.arg("-c").arg(format!("exec env {line}")).current_dir(self.repository());
        command.env_clear().envs(self.variables(provider));
        let running = command.stdin(Stdio::null()).kill_on_drop(true).output();
        let output =
            tokio::time::timeout(Duration::from_secs(400), running).await.unwrap().unwrap();
        (
            output.status.success(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        )
    }

    pub(crate) async fn shell(&self, provider: &Provider, line: &str) -> String {
        let (succeeded, printed) = self.try_shell(provider, line).await;
        assert!(succeeded, "{printed}");
        printed
    }
}

/// The start of a line that runs behind this proxy.
pub(crate) fn behind(internet: &FakeInternet) -> String {
    internet.variables().map(|(name, value)| format!("{name}={value}")).join(" ")
}
