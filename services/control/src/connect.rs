//! The shell lines that point an agent at Proxium. They read the key from `PROXIUM_KEY`, and leave the
//! agent's own login and configuration files alone.

use proxium_backend::{OPENAI_BASE_PATH, REPLACED_URL_HEADER};
use proxium_engine::agents::CLAUDE_HINTS_VARIABLE;
use proxium_engine::savers::ProjectSettings;
use proxium_engine::window::{self, CODEX_WINDOW_TOKENS};
use serde_json::{Value, json};
use url::{Host, Url};

use crate::{Options, link};

#[derive(Debug)]
pub struct Recipe {
    pub name: &'static str,
    pub command: String,
    /// How the agent then differs from one that runs alone.
    pub caveat: &'static str,
}

pub fn agent_recipes(gateway_url: &Url) -> [Recipe; 3] {
    [claude_code(gateway_url), codex(gateway_url), opencode(gateway_url)]
        .map(|recipe| Recipe { command: past_any_proxy(gateway_url) + &recipe.command, ..recipe })
}

/// A proxy cannot reach a gateway on the agent's own machine. Each agent prefers another spelling of the variable.
fn past_any_proxy(gateway_url: &Url) -> String {
    let host = match gateway_url.host() {
        Some(Host::Ipv4(address)) if address.is_loopback() => address.to_string(),
        Some(Host::Ipv6(address)) if address.is_loopback() => address.to_string(),
        Some(Host::Domain(name @ "localhost")) => name.to_owned(),
        _ => return String::new(),
    };
    format!(
        r#"NO_PROXY="{host},${{NO_PROXY:-$no_proxy}}" no_proxy="{host},${{no_proxy:-$NO_PROXY}}" "#
    )
}

fn claude_code(gateway_url: &Url) -> Recipe {
    // The headers come first, so that they name the address that the line replaces.
    let headers = format!(
        r#""$(printf 'x-proxium-key: %s\n{REPLACED_URL_HEADER}: %s\n%s' "$PROXIUM_KEY" "$ANTHROPIC_BASE_URL" "$ANTHROPIC_CUSTOM_HEADERS")""#
    );
    let url = link(gateway_url, "");
    // Its settings files beat its environment, and would send the gateway key to the address that they name.
    let settings = json!({"env": {"ANTHROPIC_BASE_URL": url}});
    Recipe {
        name: "Claude Code",
        command: format!(
            "ANTHROPIC_CUSTOM_HEADERS={headers} ANTHROPIC_BASE_URL={url} claude --settings '{settings}'"
        ),
        caveat: "It keeps its login, sessions and tools. Behind any gateway, it stops fetching the settings that an \
                 organisation manages at claude.ai. If its settings.json sets ANTHROPIC_CUSTOM_HEADERS, that wins, \
                 so move it out first. With Bedrock, Vertex or Foundry turned on, it bypasses Proxium.",
    }
}

/// Codex's built-in provider takes no header, so only a provider of its own can carry the gateway key.
fn codex(gateway_url: &Url) -> Recipe {
    let base_url = link(gateway_url, "/v1");
    let headers = r#"{x-proxium-key="PROXIUM_KEY",OpenAI-Organization="OPENAI_ORGANIZATION",OpenAI-Project="OPENAI_PROJECT"}"#;
    let provider = format!(
        r#"{{name="Proxium",base_url="{base_url}",wire_api="responses",requires_openai_auth=true,supports_standalone_web_search=true,capabilities={{remote_compaction="v2"}},env_http_headers={headers}}}"#
    );
    Recipe {
        name: "Codex",
        command: format!("codex -c model_provider=proxium -c 'model_providers.proxium={provider}'"),
        caveat: "It keeps its login, ChatGPT's too, its web search and its compaction. Lost: sessions made with this line \
                 resume only with it, and your other sessions only without it. Under proxium local that is not so.",
    }
}

fn opencode(gateway_url: &Url) -> Recipe {
    let options = |path: &str| json!({"options": {"baseURL": link(gateway_url, path), "headers": {"x-proxium-key": "{env:PROXIUM_KEY}"}}});
    let config =
        json!({"provider": {"anthropic": options("/v1"), "openai": options(OPENAI_BASE_PATH)}});
    Recipe {
        name: "opencode",
        command: format!("OPENCODE_CONFIG_CONTENT='{config}' opencode"),
        caveat: "It keeps its login, ChatGPT's too, its sessions and its tools. Only its providers anthropic and openai \
                 go through Proxium, and the line replaces any OPENCODE_CONFIG_CONTENT of your own.",
    }
}

/// It reads the admin token from `PROXIUM_TOKEN`.
pub fn mcp_recipe(public_url: &Url) -> Recipe {
    let url = link(public_url, "/mcp");
    Recipe {
        name: "MCP",
        command: format!(
            r#"claude mcp add --transport http proxium {url} --header "Authorization: Bearer $PROXIUM_TOKEN""#
        ),
        caveat: "",
    }
}

/// The files with which an administrator points every Claude Code and Codex at the gateway. Each says where it goes.
pub fn managed_settings(gateway_url: &Url, project: &ProjectSettings) -> [Recipe; 2] {
    [
        Recipe {
            name: "Claude Code",
            command: claude_with_helper(gateway_url, project, "printenv PROXIUM_KEY"),
            caveat: "In /etc/claude-code/managed-settings.json; on macOS, under /Library/Application Support/ClaudeCode.",
        },
        Recipe {
            name: "Codex",
            command: codex_config(gateway_url, project, r#"env_key = "PROXIUM_KEY""#),
            caveat: "In /etc/codex/managed_config.toml.",
        },
    ]
}

/// The settings of agents that sign in as their person, and so need no key.
pub fn signed_in_settings(options: &Options, project: &ProjectSettings) -> [Recipe; 4] {
    let gateway_url = &options.gateway_url;
    let own_login = json!({"forceLoginMethod": "gateway", "forceLoginGatewayUrl": link(&options.public_url, "")});
    let auth = r#"auth = { command = "proxium", args = ["token"], refresh_interval_ms = 300000 }"#;
    let base_url = json!(link(gateway_url, "/v1")).to_string();
    [
        Recipe {
            name: "Claude Code, by its own /login",
            command: format!("{own_login:#}"),
            caveat: "In ~/.claude/settings.json, or its managed settings. It then fetches the project's settings by itself. \
                     Its default model changes to Opus 5.5, it stops sending context_management, and each new certificate \
                     needs a new login. The gateway must be under this same address, and that on a private network.",
        },
        Recipe {
            name: "Claude Code, by proxium login",
            command: claude_with_helper(gateway_url, project, "proxium token"),
            caveat: "In the same file. This way changes none of the above.",
        },
        Recipe {
            name: "Codex",
            command: codex_config(gateway_url, project, auth),
            caveat: "In ~/.codex/config.toml, or /etc/codex/managed_config.toml.",
        },
        Recipe {
            name: "opencode",
            command: include_str!("opencode-plugin.js")
                .trim_end()
                .replace(r#""BASE_URL""#, &base_url),
            caveat: "In ~/.config/opencode/plugins/proxium-login.js.",
        },
    ]
}

fn claude_with_helper(gateway_url: &Url, project: &ProjectSettings, helper: &str) -> String {
    let mut settings = claude_settings(project);
    settings["env"]["ANTHROPIC_BASE_URL"] = link(gateway_url, "").into();
    settings["apiKeyHelper"] = helper.into();
    format!("{settings:#}")
}

/// `credential` is the line that says where Codex gets one.
fn codex_config(gateway_url: &Url, project: &ProjectSettings, credential: &str) -> String {
    let mut lines = vec![r#"model_provider = "proxium""#.to_owned()];
    let limit = project.of_app("codex").get::<window::Settings>().limit_under(CODEX_WINDOW_TOKENS);
    lines.extend(limit.map(|tokens| format!("model_auto_compact_token_limit = {tokens}")));
    lines.extend(
        [
            "[model_providers.proxium]",
            r#"name = "Proxium""#,
            &format!("base_url = {}", json!(link(gateway_url, "/v1"))),
            r#"wire_api = "responses""#,
            credential,
            "supports_standalone_web_search = true",
        ]
        .map(str::to_owned),
    );
    lines.join("\n")
}

/// What the project's savers need of Claude Code, however it reaches the gateway.
pub(crate) fn claude_settings(project: &ProjectSettings) -> Value {
    let mut settings = json!({"env": {CLAUDE_HINTS_VARIABLE: "1"}});
    if let Some(tokens) = project.of_app("claude-code").get::<window::Settings>().window() {
        settings["autoCompactWindow"] = tokens.into();
        settings["hooks"]["PreCompact"] = json!([window::claude_hook()]);
    }
    settings
}
