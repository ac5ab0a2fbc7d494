//! Where an agent runs: an emptied environment, a scratch home and a scratch repository.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use proxium_simulator::Provider;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::App;

/// The agent's own credential, which must pass through.
pub(crate) const OWN_KEY: &str = "sk-dummy-of-the-agent";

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
        assert!(std::fs::exists(AGENTS).unwrap(), "the agents are not installed; run `make test-agents`");
        // Codex will not put its sandbox's helpers under /tmp.
        let place = Self(tempfile::Builder::new().prefix("proxium-agent-").tempdir_in("/var/tmp").unwrap());
        place.write("repository/a.txt", "now see b.txt\n");
        place.write("repository/b.txt", "now see c.txt\n");
        place.write("repository/c.txt", "the end of the trail\n");
        place.write(".codex/config.toml", CODEX_OFFLINE);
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

    /// Runs an agent by its recipe, and returns what it printed.
    pub(crate) async fn run(&self, app: &App, provider: &Provider, agent: &str, arguments: &str) -> String {
        let options = json!({"baseURL": format!("{}/v1", app.url), "apiKey": OWN_KEY, "headers": {"x-proxium-key": app.key}});
        self.configure_opencode(&options);
        let recipes = proxium_control::agent_recipes(&app.url.parse().unwrap());
        let recipe = recipes.iter().find(|recipe| recipe.name == agent).unwrap();
        self.shell(
            provider,
            &format!(
                "PROXIUM_KEY={} {} {arguments}",
                app.key,
                recipe.command.replace("$PROXIUM_KEY", &app.key)
            ),
        )
        .await
    }

    /// Runs `proxium local` with these arguments.
    pub(crate) async fn run_local(&self, provider: &Provider, arguments: &str) -> String {
        self.configure_opencode(&json!({}));
        self.shell(
            provider,
            &format!(
                "{} local --upstream {} {arguments}",
                env!("CARGO_BIN_EXE_proxium"),
                provider.base_url()
            ),
        )
        .await
    }

    /// `options` are for its provider of Chat Completions.
    fn configure_opencode(&self, options: &Value) {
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
            &self.shell(provider, &format!("{} replay --json {path}", env!("CARGO_BIN_EXE_proxium"))).await,
        )
        .unwrap()
    }

    pub(crate) async fn shell(&self, provider: &Provider, line: &str) -> String {
        let mut command = tokio::process::Command::new("sh");
        command.arg("-c").arg(format!("exec env {line}")).current_dir(self.repository());
        command
            .env_clear()
            .env("HOME", self.0.path())
            .env("PATH", format!("{AGENTS}:{}", std::env::var("PATH").unwrap()));
        command.envs(KEEP_OFFLINE.map(|name| (name, "1"))).env("npm_config_offline", "true");
        // Anything that still tries to leave the machine ends at the test's own server.
        command.env("HTTPS_PROXY", provider.base_url().replace("/v1", "")).env("NO_PROXY", "127.0.0.1");
        command.env("ANTHROPIC_API_KEY", OWN_KEY).env("OPENAI_API_KEY", OWN_KEY);
        let running = command.stdin(Stdio::null()).kill_on_drop(true).output();
        let output = tokio::time::timeout(Duration::from_secs(400), running).await.unwrap().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{printed}");
        printed
    }
}
