//! How to reach one of an agent's servers, whichever agent it belongs to.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use toml::Spanned;
use url::Url;

use super::setting::Setting;
use super::settings_files::Entry;
use crate::config::{KeyVariable, ServerConfig};

pub(super) enum Launch {
    Program { command: Vec<Setting>, env: BTreeMap<String, Setting> },
    Http { url: Setting, token: Option<Setting> },
}

impl Launch {
    /// An error says why eager plans cannot use the server.
    pub(super) fn of(entry: &Entry, home: &Path) -> Result<Self, String> {
        match entry.settings["url"].as_str() {
            Some(url) => Self::http(url, entry, home),
            None => Self::program(entry, home),
        }
    }

    fn program(entry: &Entry, home: &Path) -> Result<Self, String> {
        let settings = &entry.settings;
        if settings["cwd"].is_string() {
            return Err("it sets cwd, which eager plans cannot".to_owned());
        }
        let mut command = Vec::new();
        for word in entry.command() {
            command.push(Setting::read(word, entry, home)?);
        }
        if command.is_empty() {
            return Err("it has neither a command nor a url".to_owned());
        }
        let mut env = BTreeMap::new();
        for (name, text) in pairs(&settings["env"]).chain(pairs(&settings["environment"])) {
            env.insert(name.to_owned(), Setting::read(&text, entry, home)?);
        }
        Ok(Self::Program { command, env })
    }

    fn http(url: &str, entry: &Entry, home: &Path) -> Result<Self, String> {
        let settings = &entry.settings;
        if let Some(kind @ ("sse" | "ws")) = settings["type"].as_str() {
            return Err(format!("eager plans do not have its transport, {kind}"));
        }
        let unsendable = |name: &str| {
            format!("it needs the header {name}, and eager plans send only a bearer token")
        };
        if let Some((name, _)) = pairs(&settings["env_http_headers"]).next() {
            return Err(unsendable(name));
        }
        let mut token =
            settings["bearer_token_env_var"].as_str().map(Setting::of_variable).transpose()?;
        for (name, text) in pairs(&settings["headers"]).chain(pairs(&settings["http_headers"])) {
            match text.strip_prefix("Bearer ") {
                Some(bearer) if name.eq_ignore_ascii_case("authorization") => {
                    token = Some(Setting::read(bearer.trim(), entry, home)?);
                }
                _ => return Err(unsendable(name)),
            }
        }
        Ok(Self::Http { url: Setting::read(url, entry, home)?, token })
    }

    /// A configuration with the secrets in it, to start the server now.
    pub(super) fn config(&self) -> Result<ServerConfig, String> {
        Ok(match self {
            Self::Program { command, env } => ServerConfig {
                command: command.iter().map(|word| word.value.clone()).collect(),
                env: env.iter().map(|(name, own)| (name.clone(), own.value.clone())).collect(),
                ..ServerConfig::default()
            },
            Self::Http { url, token } => {
                let url = Url::parse(&url.value)
                    .map_err(|error| format!("its url is faulty: {error}"))?;
                let api_key_env = token.as_ref().map(|token| KeyVariable {
                    name: String::new(),
                    key: token.value.trim().into(),
                });
                ServerConfig {
                    url: Some(Spanned::new(0..0, url)),
                    api_key_env,
                    ..ServerConfig::default()
                }
            }
        })
    }
}

/// A table's names, each with its value as text.
fn pairs(table: &Value) -> impl Iterator<Item = (&str, String)> {
    table.as_object().into_iter().flatten().map(|(name, value)| {
        (name.as_str(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    })
}
