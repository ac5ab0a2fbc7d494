//! Reads an agent's configuration files and environment.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value;

use super::Setup;

#[derive(Clone, Default)]
pub(crate) struct Variables(pub(super) BTreeMap<String, String>);

impl Variables {
    pub(crate) fn of_this_process() -> Self {
        let as_text = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self(as_text.collect())
    }

    /// With the `env` of Claude Code's settings laid over them.
    pub(crate) fn under(mut self, env: &Value) -> Self {
        self.0.extend(variables_in(env).map(|(name, value)| (name.clone(), value)));
        self
    }

    /// The agents take an empty variable for one that is not set.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn first_of(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    pub(super) fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| {
            ["1", "true", "yes", "on"].contains(&&*value.trim().to_lowercase())
        })
    }
}

/// A value that is no string counts as its JSON.
pub(super) fn variables_in(env: &Value) -> impl Iterator<Item = (&String, String)> {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    env.as_object().into_iter().flatten().map(move |(name, value)| (name, as_text(value)))
}

#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    Json,
    /// With comments and trailing commas.
    Jsonc,
    Toml,
}

impl Syntax {
    /// The error gives a place and no text, since these files hold keys.
    pub(crate) fn parse(self, text: &str) -> Result<Value, String> {
        let text = text.trim_start_matches('\u{feff}');
        if text.trim().is_empty() {
            return Ok(Value::Null);
        }
        let (name, parsed) = match self {
            Self::Json => ("JSON", serde_json::from_str(text).map_err(|error| error.line())),
            Self::Jsonc => {
                let parsed = jsonc_parser::parse_to_serde_value(
                    text,
                    &jsonc_parser::ParseOptions::default(),
                );
                ("JSON", parsed.map_err(|error| error.line_display()))
            }
            Self::Toml => {
                let line_of = |offset: usize| {
                    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
                };
                (
                    "TOML",
                    toml::from_str(text)
                        .map_err(|error| line_of(error.span().unwrap_or_default().start)),
                )
            }
        };
        match parsed {
            Ok(value @ (Value::Object(_) | Value::Null)) => Ok(value),
            Ok(_) => Err(format!("it is no {name} object")),
            Err(line) => Err(format!("line {line} is not valid {name}")),
        }
    }
}

impl Setup {
    /// Null if the file is not there, or cannot be read. The latter is noted as a doubt.
    pub(super) fn read(&mut self, path: &Path, syntax: Syntax) -> Value {
        match std::fs::read_to_string(path) {
            Ok(text) => self.parse(&text, syntax, &path.display().to_string()),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Value::Null
            }
            Err(error) => {
                self.doubts.push(format!("{} cannot be read: {error}", path.display()));
                Value::Null
            }
        }
    }

    pub(super) fn parse(&mut self, text: &str, syntax: Syntax, source: &str) -> Value {
        syntax
            .parse(text)
            .map_err(|cause| self.doubts.push(format!("{source} cannot be read: {cause}")))
            .unwrap_or_default()
    }
}

/// Lays `upper` over `lower`, table by table.
pub(crate) fn merge(lower: &mut Value, upper: Value) {
    match (lower, upper) {
        (_, Value::Null) => {}
        (Value::Object(lower), Value::Object(upper)) => {
            for (key, value) in upper {
                merge(lower.entry(key).or_insert(Value::Null), value);
            }
        }
        (lower, upper) => *lower = upper,
    }
}

/// The nearest folder from `folder` upward that is a git checkout.
pub(super) fn checkout_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}
