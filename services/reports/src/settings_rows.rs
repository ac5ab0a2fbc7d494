//! Rows of settings, as a report lists them.

use proxium_engine::savers::{EVERY_APP, ProjectSettings, SaverSettings};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Serialize, JsonSchema)]
pub struct SettingsRow<S> {
    pub source: String,
    #[serde(flatten)]
    pub settings: S,
}

impl<S: SaverSettings> SettingsRow<S> {
    pub fn list(project: &ProjectSettings) -> Vec<Self> {
        project.rows().into_iter().map(|(source, settings)| Self { source, settings }).collect()
    }

    pub fn own_row(rows: &[Self], source: &str) -> Option<S> {
        rows.iter().find(|row| row.source == source).map(|row| row.settings.clone())
    }

    pub fn in_force(rows: &[Self], source: &str) -> S {
        Self::own_row(rows, source).or_else(|| Self::own_row(rows, EVERY_APP)).unwrap_or_default()
    }
}
