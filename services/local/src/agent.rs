//! Starts an agent so that it calls the router, without touching its configuration files.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use serde_json::{Map, Value, json};
use url::Url;

const OPENCODE_CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

/// Any program gets the variables that the providers' SDKs and the known agents read.
pub fn agent_command(program: &OsStr, arguments: &[OsString], router: &Url) -> Command {
    let root = router.as_str().trim_end_matches('/');
    let v1 = format!("{root}/v1");
    let mut command = Command::new(program);
    command
        .env("ANTHROPIC_BASE_URL", root)
        .env("OPENAI_BASE_URL", &v1)
        .env(OPENCODE_CONFIG, opencode_config(&v1));
    if Path::new(program).file_stem().is_some_and(|name| name == "codex") {
        let key =
            ["CODEX_API_KEY", "OPENAI_API_KEY"].into_iter().find(|name| std::env::var_os(name).is_some());
        let login =
            key.map_or_else(|| "requires_openai_auth=true".to_owned(), |name| format!(r#"env_key="{name}""#));
        let provider = format!(
            r#"model_providers.proxium={{name="Proxium",base_url="{v1}",wire_api="responses",{login}}}"#
        );
        command.args(["-c", "model_provider=proxium", "-c", &provider]);
    }
    command.args(arguments);
    command
}

/// Whatever else the user has in that variable stays.
fn opencode_config(base_url: &str) -> String {
    let own = std::env::var(OPENCODE_CONFIG).ok().and_then(|text| serde_json::from_str(&text).ok());
    let mut config: Value = own.unwrap_or_default();
    for provider in ["anthropic", "openai"] {
        let place =
            ["provider", provider, "options", "baseURL"].into_iter().fold(&mut config, |parent, key| {
                if !parent.is_object() {
                    *parent = Map::new().into();
                }
                &mut parent[key]
            });
        *place = json!(base_url);
    }
    config.to_string()
}
