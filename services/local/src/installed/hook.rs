//! What runs at an agent's events: it starts the router, and tells it of sessions.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::claude_address::CLAUDE_URL;
use super::guard::Announcement;
use super::settings::CLAUDE_PATH;
use super::{InstallError, Installed, process};

/// What an agent gives its hook.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Hook {
    hook_event_name: String,
    session_id: String,
}

impl Hook {
    pub fn starts_session(&self) -> bool {
        self.hook_event_name == "SessionStart"
    }

    /// Returns what to print. Claude Code and Codex would show that to their model, so they get nothing.
    pub async fn run(&self, agent: &str, state_dir: &Path) -> Result<String, InstallError> {
        let missing = || {
            InstallError::file(
                &Installed::path_in(state_dir),
                "it is gone. Run `proxium install` again, or `proxium uninstall`",
            )
        };
        let router = Installed::read(state_dir)?.ok_or_else(missing)?;
        if self.hook_event_name == "SessionEnd" {
            if matches!(router.is_running().await, Ok(true)) {
                router.tell("end", &self.session_id).await?;
            }
            return Ok(String::new());
        }
        router.start().await?;
        let address = if agent == "claude" { meant_address(&router)? } else { None };
        router.tell("session", &Announcement { session: self.session_id.clone(), address }).await?;
        Ok(if agent == "opencode" && self.starts_session() {
            opencode_addresses(&router)
        } else {
            String::new()
        })
    }
}

/// Where this run of Claude Code was told to call, before its settings pointed it at the router.
fn meant_address(router: &Installed) -> Result<Option<String>, InstallError> {
    let agent = std::env::var("CLAUDE_PID")
        .ok()
        .and_then(|id| id.parse().ok())
        .unwrap_or_else(std::process::id);
    let given = process::original_variable(agent, CLAUDE_URL, &(router.url() + CLAUDE_PATH));
    router.claude.of_run(given)
}

/// By provider, as JSON. One whose upstream the router does not have keeps its own address.
fn opencode_addresses(router: &Installed) -> String {
    let providers = router.launch("opencode").map(|launch| launch.providers).unwrap_or_default();
    let routed: BTreeMap<String, String> = providers
        .into_iter()
        .filter_map(|(name, upstream)| Some((name, router.way_to(upstream.as_str())?)))
        .collect();
    serde_json::json!(routed).to_string()
}
