//! The shell lines that point an agent at Proxium. They read the key from `PROXIUM_KEY`, and leave the
//! agent's own login and configuration files alone.

use serde_json::json;
use url::Url;

use crate::link;

#[derive(Debug)]
pub struct Recipe {
    pub name: &'static str,
    pub command: String,
}

pub fn agent_recipes(gateway_url: &Url) -> [Recipe; 3] {
    let (root, v1) = (link(gateway_url, ""), link(gateway_url, "/v1"));
    let codex = format!(
        r#"{{name="Proxium",base_url="{v1}",wire_api="responses",env_key="OPENAI_API_KEY",env_http_headers={{x-proxium-key="PROXIUM_KEY"}}}}"#
    );
    let options = json!({"options": {"baseURL": v1, "headers": {"x-proxium-key": "{env:PROXIUM_KEY}"}}});
    let opencode = json!({"provider": {"anthropic": options, "openai": options}});
    [
        (
            "Claude Code",
            format!(
                r#"ANTHROPIC_BASE_URL={root} ANTHROPIC_CUSTOM_HEADERS="x-proxium-key: $PROXIUM_KEY" claude"#
            ),
        ),
        ("Codex", format!("codex -c model_provider=proxium -c 'model_providers.proxium={codex}'")),
        ("opencode", format!("OPENCODE_CONFIG_CONTENT='{opencode}' opencode")),
    ]
    .map(|(name, command)| Recipe { name, command })
}

/// It reads the admin token from `PROXIUM_TOKEN`.
pub fn mcp_recipe(public_url: &Url) -> Recipe {
    let url = link(public_url, "/mcp");
    Recipe {
        name: "MCP",
        command: format!(
            r#"claude mcp add --transport http proxium {url} --header "Authorization: Bearer $PROXIUM_TOKEN""#
        ),
    }
}
