//! The configuration file.

use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU32};
use std::ops::Range;

use proxium_engine::wire::Format;
use secrecy::SecretString;
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use crate::Flags;

#[derive(Debug, thiserror::Error)]
#[error("{file}, line {line}, at `{key}`: {cause}")]
pub struct ConfigError {
    file: String,
    line: usize,
    key: String,
    cause: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub(crate) planner: PlannerConfig,
    pub(crate) servers: BTreeMap<Spanned<String>, ServerConfig>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PlannerConfig {
    pub(crate) base_url: Spanned<Url>,
    pub(crate) format: Format,
    pub(crate) model: String,
    pub(crate) api_key_env: Option<KeyVariable>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServerConfig {
    #[serde(default)]
    pub(crate) command: Vec<String>,
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    /// The program's variables that take their values from variables of this process.
    #[serde(default)]
    pub(crate) env_from: BTreeMap<String, KeyVariable>,
    pub(crate) url: Option<Spanned<Url>>,
    pub(crate) api_key_env: Option<KeyVariable>,
    pub(crate) workers: Option<NonZeroU8>,
    pub(crate) timeout_seconds: Option<NonZeroU32>,
    #[serde(default)]
    pub(crate) tools: BTreeMap<Spanned<String>, Flags>,
}

/// The name of an environment variable, and the key in it.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct KeyVariable {
    pub(crate) name: String,
    pub(crate) key: SecretString,
}

impl TryFrom<String> for KeyVariable {
    type Error = &'static str;

    /// The message leaves the name out, because a key may have been pasted in its place.
    fn try_from(name: String) -> Result<Self, Self::Error> {
        let key =
            std::env::var(&name).map_err(|_| "it must name an environment variable that is set")?;
        Ok(Self { name, key: key.trim().into() })
    }
}

impl Config {
    /// `file` is only for messages.
    pub fn parse(file: &str, text: &str) -> Result<Self, ConfigError> {
        let at = |span: Range<usize>, cause: String| {
            let line = text.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
            // Values are left out, since one may be a secret. On a line that has only values, the key stands above.
            let lines: Vec<&str> = text.lines().take(line + 1).collect();
            let key = lines.into_iter().rev().find_map(key_of).unwrap_or_default().to_owned();
            let cause = match (cause.find('"'), cause.rfind('"')) {
                (Some(first), Some(last)) => format!("{}\"…{}", &cause[..first], &cause[last..]),
                _ => cause,
            };
            ConfigError { file: file.to_owned(), line: line + 1, key, cause }
        };
        let config: Self = toml::from_str(text).map_err(|error| {
            at(error.span().unwrap_or_default(), error.message().trim().to_owned())
        })?;
        config.check().map_err(|(span, cause)| at(span, cause))?;
        Ok(config)
    }

    fn check(&self) -> Result<(), (Range<usize>, String)> {
        let mut urls =
            self.servers.values().flat_map(|server| &server.url).chain([&self.planner.base_url]);
        if let Some(url) = urls.find(|url| !matches!(url.get_ref().scheme(), "http" | "https")) {
            return Err((url.span(), "it must be like https://host".to_owned()));
        }
        let mut owners = BTreeMap::new();
        for (name, server) in &self.servers {
            if server.command.is_empty() == server.url.is_none() {
                return Err((name.span(), "a server needs either `command` or `url`".to_owned()));
            }
            if server.tools.is_empty() {
                return Err((
                    name.span(),
                    format!("list a tool, as in [servers.{name}.tools.NAME]"),
                ));
            }
            for (tool, flags) in &server.tools {
                if flags.speculatable && !flags.side_effect_free {
                    return Err((
                        tool.span(),
                        "`speculatable` needs `side_effect_free`".to_owned(),
                    ));
                }
                if let Some(other) = owners.insert(tool.get_ref(), name) {
                    return Err((
                        tool.span(),
                        format!("the server {other} has a tool named {tool} too"),
                    ));
                }
            }
        }
        Ok(())
    }
}

fn key_of(line: &str) -> Option<&str> {
    let key = line.split(['=', '#']).next()?.trim();
    (key.starts_with(|first: char| first == '[' || first.is_alphanumeric())
        && !key.contains([' ', ',']))
    .then_some(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "[planner]\nbase_url = 'http://127.0.0.1:9/v1'\nformat = 'chat'\nmodel = 'm'\n\
        [servers.a]\ncommand = ['a']\n[servers.a.tools.read]\nside_effect_free = true\n";

    #[test]
    fn a_file_as_editors_save_it_is_read() {
        let config =
            Config::parse("f", &format!("\u{feff}{}", GOOD.replace('\n', "  \r\n"))).unwrap();
        assert!(config.servers["a"].tools["read"].side_effect_free);
    }

    #[test]
    fn a_fault_is_named_by_file_line_and_key() {
        for (old, new, message) in [
            ("'chat'", "'grpc'", "line 3, at `format`: unknown variant `grpc`"),
            ("model = 'm'\n", "", "line 1, at `[planner]`: missing field `model`"),
            ("http:", "ftp:", "line 2, at `base_url`: it must be like https://host"),
            (
                "model =",
                "api_key_env = 'sk-pasted'\nmodel =",
                "line 4, at `api_key_env`: it must name an",
            ),
            ("command = ['a']", "workers = 0", "line 6, at `workers`: invalid value"),
            ("command = ['a']", "", "line 5, at `[servers.a]`: a server needs either"),
            ("['a']", "'a sk-token'", "line 6, at `command`: invalid type: string \"…\", expected"),
            ("['a']", "[\n'a'\n'sk-token']", "line 8, at `command`:"),
            ("side_effect_free", "pure", "line 8, at `pure`: unknown field `pure`"),
            (
                "side_effect_free",
                "speculatable",
                "line 7, at `[servers.a.tools.read]`: `speculatable` needs",
            ),
            (
                "true",
                "true\n[servers.b]\ncommand = ['b']\ntools.read = {}",
                "line 11, at `tools.read`: the server a",
            ),
        ] {
            let error =
                Config::parse("my.toml", &GOOD.replace(old, new)).err().unwrap().to_string();
            assert!(
                error.starts_with(&format!("my.toml, {message}")) && !error.contains("sk-"),
                "{error}"
            );
        }
    }
}
