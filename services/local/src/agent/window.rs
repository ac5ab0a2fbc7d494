//! Gives an agent a shorter window for one run, by its own setting. A window that the user has set stays.

use std::io::Write;

use proxium_engine::model::Capabilities;
use proxium_engine::window::{CODEX_WINDOW_TOKENS, KEEP_THE_RULES, Settings};
use serde_json::{Value, json};

use super::Setup;
use super::config::Variables;

pub(crate) const CLAUDE_FLAG: &str = "--autocompact";
pub(crate) const CODEX_LIMIT: &str = "model_auto_compact_token_limit";
const USERS_OWN: &str = "it has a window of your own, which stays";
const NOT_LOWER: &str = "its own window is no larger, and Proxium only ever lowers one";

/// What to set, or why nothing is.
pub(crate) type Choice<T> = Result<T, &'static str>;

/// `settings` are those of each of its files.
pub(crate) fn for_claude<'a>(
    tokens: u32,
    mut settings: impl Iterator<Item = &'a Value>,
    variables: &Variables,
) -> Choice<u32> {
    let has_window = |settings: &Value| !settings["autoCompactWindow"].is_null();
    let of_a_model = |settings: &Value| {
        settings["modelSettings"].as_object().is_some_and(|models| models.values().any(has_window))
    };
    if variables.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW").is_some()
        || settings.any(|file| has_window(file) || of_a_model(file))
    {
        return Err(USERS_OWN);
    }
    let is_offline = ["DISABLE_TELEMETRY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]
        .iter()
        .any(|name| variables.is_true(name));
    if tokens < if is_offline { 400_000 } else { 1_000_000 } { Ok(tokens) } else { Err(NOT_LOWER) }
}

/// The size at which it is to compact.
pub(crate) fn for_codex(tokens: u32, config: &Value) -> Choice<u64> {
    if !config[CODEX_LIMIT].is_null() {
        return Err(USERS_OWN);
    }
    let of_model = config["model"]
        .as_str()
        .map_or(CODEX_WINDOW_TOKENS, |model| Capabilities::of(model).window_tokens);
    Settings { tokens }
        .limit_under(config["model_context_window"].as_u64().unwrap_or(of_model))
        .ok_or(NOT_LOWER)
}

/// The text of a plugin. Only a plugin sees the limits of the models that opencode knows by itself.
pub(crate) fn for_opencode(tokens: u32, config: &Value) -> Choice<String> {
    let providers =
        config["provider"].as_object().into_iter().flat_map(|providers| providers.values());
    let mut models = providers
        .filter_map(|provider| provider["models"].as_object())
        .flat_map(|models| models.values());
    if !config["compaction"]["reserved"].is_null()
        || models.any(|model| !model["limit"]["input"].is_null())
    {
        return Err(USERS_OWN);
    }
    let constants =
        format!("const WINDOW = {tokens};\nconst KEEP_THE_RULES = {};\n", json!(KEEP_THE_RULES));
    Ok(constants + include_str!("window-plugin.js"))
}

impl Setup {
    /// What to set, if a window is wanted. If it cannot be set, the user is told why.
    pub(super) fn choose_window<T>(
        &mut self,
        choose: impl FnOnce(u32, &Self) -> Choice<T>,
    ) -> Option<T> {
        let chosen = choose(self.window?, self);
        self.launch.has_window = chosen.is_ok();
        chosen
            .map_err(|why| {
                self.launch.notices.push(format!("--window changes nothing for this agent: {why}."))
            })
            .ok()
    }

    /// Returns the address of a file that lasts as long as the run.
    pub(super) fn write_plugin(&mut self, text: &str) -> std::io::Result<String> {
        let mut file = tempfile::Builder::new().suffix(".js").tempfile()?;
        file.write_all(text.as_bytes())?;
        let address = format!("file://{}", file.path().display());
        self.launch.files.push(file);
        Ok(address)
    }
}
