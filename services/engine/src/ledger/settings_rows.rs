//! Which row of settings is in force for an app.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

/// An app's own row wins over the `*` row. With neither, the defaults hold, and they say off.
fn in_force<S: Default>(row: impl Fn(&str) -> Option<S>, app: &str) -> S {
    row(app).or_else(|| row("*")).unwrap_or_default()
}

pub fn settings_for<S: Copy + Default>(rows: &BTreeMap<String, S>, app: &str) -> S {
    in_force(|name| rows.get(name).copied(), app)
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SettingsRow<S> {
    pub source: String,
    #[serde(flatten)]
    pub settings: S,
}

impl<S: Copy + Default> SettingsRow<S> {
    pub fn list(rows: &BTreeMap<String, S>) -> Vec<Self> {
        rows.iter()
            .map(|(source, settings)| Self { source: source.clone(), settings: *settings })
            .collect()
    }

    pub fn own_row(rows: &[Self], source: &str) -> Option<S> {
        rows.iter().find(|row| row.source == source).map(|row| row.settings)
    }

    pub fn in_force(rows: &[Self], source: &str) -> S {
        in_force(|name| Self::own_row(rows, name), source)
    }
}
