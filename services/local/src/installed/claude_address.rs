//! Where Claude Code would call, had `install` not pointed its settings at the router.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::InstallError;
use super::process::Given;
use crate::upstreams::ANTHROPIC_URL;

pub(super) const CLAUDE_URL: &str = "ANTHROPIC_BASE_URL";

/// As `install` found them. No address ends in `/v1`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ClaudeAddress {
    in_settings: Option<String>,
    /// In the shell. The settings win over it.
    exported: Option<String>,
    /// The settings have a credential for their address, and every run sends it.
    has_credential: bool,
}

fn root(url: &str) -> String {
    url.trim().trim_end_matches('/').to_owned()
}

fn anthropic() -> &'static str {
    ANTHROPIC_URL.trim_end_matches("/v1")
}

impl ClaudeAddress {
    pub(super) fn new(settings: &Value, exported: Option<&str>) -> Self {
        let variable = |name: &str| settings["env"][name].as_str().filter(|text| !text.is_empty());
        let in_settings = variable(CLAUDE_URL).map(root);
        let has_credential = settings["apiKeyHelper"].is_string()
            || variable("ANTHROPIC_AUTH_TOKEN").or(variable("ANTHROPIC_API_KEY")).is_some();
        Self {
            has_credential: has_credential && in_settings.is_some(),
            in_settings,
            exported: exported.map(root),
        }
    }

    /// The router's upstream for it.
    pub(super) fn usual(&self) -> &str {
        self.in_settings.as_deref().or(self.exported.as_deref()).unwrap_or(anthropic())
    }

    /// `None` if it cannot be told.
    pub(super) fn of_run(&self, given: Given) -> Result<Option<String>, InstallError> {
        let url = match given {
            Given::Value(url) => root(&url),
            Given::Nothing => return Ok(self.in_settings.clone().or(Some(anthropic().to_owned()))),
            Given::Unknown => return Ok(self.in_settings.clone()),
        };
        if url == self.usual() || Some(&url) == self.exported.as_ref() {
            return Ok(Some(self.usual().to_owned()));
        }
        if self.has_credential {
            return Err(InstallError::Other(format!(
                "{CLAUDE_URL} names another address than your settings, whose credential must not go there. \
                 Unset it, or give both with --settings"
            )));
        }
        Ok(Some(url))
    }
}
