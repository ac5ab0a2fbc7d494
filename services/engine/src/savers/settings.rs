//! Settings, by the name that they are stored under. Each kind has a row for some apps, and one for `*`.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{all, autopilot, holdout};

/// The row that holds for every app with none of its own.
pub const EVERY_APP: &str = "*";

/// One kind of settings for an app: a saver's, the autopilot's or the holdout's.
pub trait SaverSettings:
    Clone + Default + Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static
{
    /// The name that the rows are stored under.
    const NAME: &'static str;
}

/// All of one app's settings. A kind that is missing has its defaults, which say off.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AppSettings(BTreeMap<String, Arc<Value>>);

impl AppSettings {
    pub fn get<S: SaverSettings>(&self) -> S {
        self.0.get(S::NAME).map(|json| typed(json)).unwrap_or_default()
    }

    pub fn set<S: SaverSettings>(&mut self, settings: S) {
        self.0.insert(S::NAME.to_owned(), json!(settings).into());
    }

    pub fn with<S: SaverSettings>(mut self, settings: S) -> Self {
        self.set(settings);
        self
    }
}

/// Rows are checked when a project is loaded, so the defaults never stand in for one that cannot be read.
fn typed<S: SaverSettings>(json: &Value) -> S {
    S::deserialize(json).unwrap_or_default()
}

/// By kind, and then by app.
type Rows = BTreeMap<String, BTreeMap<String, Arc<Value>>>;

/// Every row of a project. Those of a later release's savers are passed over.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Rows")]
pub struct ProjectSettings(Rows);

impl TryFrom<Rows> for ProjectSettings {
    type Error = serde_json::Error;

    fn try_from(rows: Rows) -> serde_json::Result<Self> {
        let of_kind = |name: &str| rows.get(name).into_iter().flat_map(BTreeMap::values);
        for saver in all() {
            for row in of_kind(saver.settings_name) {
                (saver.read_settings)(row)?;
            }
        }
        for row in of_kind(autopilot::Settings::NAME) {
            autopilot::Settings::deserialize(row.as_ref())?;
        }
        for row in of_kind(holdout::Settings::NAME) {
            holdout::Settings::deserialize(row.as_ref())?;
        }
        Ok(Self(rows))
    }
}

impl ProjectSettings {
    pub fn for_every_app(settings: &AppSettings) -> Self {
        let mut project = Self::default();
        project.set_for_app(EVERY_APP, settings);
        project
    }

    pub fn set_for_app(&mut self, app: &str, settings: &AppSettings) {
        for (kind, row) in &settings.0 {
            self.0.entry(kind.clone()).or_default().insert(app.to_owned(), row.clone());
        }
    }

    /// One kind's rows, by app.
    pub fn rows<S: SaverSettings>(&self) -> BTreeMap<String, S> {
        self.rows_named(S::NAME).map(|(app, row)| (app.clone(), typed(row))).collect()
    }

    pub fn rows_named(&self, kind: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.0.get(kind).into_iter().flatten().map(|(app, row)| (app, row.as_ref()))
    }

    /// The settings in force for an app.
    pub fn of_app(&self, app: &str) -> AppSettings {
        let rows = self
            .0
            .iter()
            .filter_map(|(kind, rows)| Some((kind.clone(), row_for(rows, app)?.clone())));
        autopilot::in_force(AppSettings(rows.collect()))
    }

    pub fn has_row_for(&self, app: &str) -> bool {
        self.0.values().any(|rows| rows.contains_key(app))
    }

    /// Each app that has a row, once for each of its rows.
    pub fn named_apps(&self) -> impl Iterator<Item = &String> {
        self.0.values().flat_map(BTreeMap::keys).filter(|app| *app != EVERY_APP)
    }
}

/// An app's own row, or else the row of `*`.
pub fn row_for<'a, S>(rows: &'a BTreeMap<String, S>, app: &str) -> Option<&'a S> {
    rows.get(app).or_else(|| rows.get(EVERY_APP))
}
