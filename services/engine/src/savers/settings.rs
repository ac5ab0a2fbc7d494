//! Settings, by the name that they are stored under. Each kind has a row for some apps, and one for `*`.
//!
//! A saver's mode is stored apart from its other settings, so that an app can have one of its own and inherit the
//! other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{all, autopilot, holdout};

/// The row that holds for every app with none of its own.
pub const EVERY_APP: &str = "*";
/// The setting that has rows of its own.
pub const MODE: &str = "mode";

/// The kind whose rows hold nothing but the modes of `kind`.
pub fn modes_of(kind: &str) -> String {
    format!("{kind}_{MODE}")
}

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

    /// One kind's settings, as far as they were given.
    pub fn json(&self, kind: &str) -> Value {
        self.0.get(kind).map_or_else(|| json!({}), |json| Value::clone(json))
    }

    pub(super) fn mode(&self, kind: &str) -> Option<&str> {
        self.0.get(kind)?[MODE].as_str()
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
pub struct ProjectSettings {
    /// None of these has a mode in it.
    rows: Rows,
    /// By the kind that each is the mode of.
    modes: Rows,
}

impl TryFrom<Rows> for ProjectSettings {
    type Error = serde_json::Error;

    fn try_from(mut stored: Rows) -> serde_json::Result<Self> {
        let mut project = Self::default();
        for saver in all() {
            let kind = saver.settings_name;
            for (app, row) in stored.remove(&modes_of(kind)).unwrap_or_default() {
                (saver.read_settings)(&row)?;
                project
                    .modes
                    .entry(kind.to_owned())
                    .or_default()
                    .insert(app, row[MODE].clone().into());
            }
            for (app, row) in stored.remove(kind).unwrap_or_default() {
                project.set_row(kind, &app, &row);
                (saver.read_settings)(&project.rows[kind][&app])?;
            }
        }
        for (app, row) in stored.remove(autopilot::Settings::NAME).unwrap_or_default() {
            autopilot::Settings::deserialize(row.as_ref())?;
            project.set_row(autopilot::Settings::NAME, &app, &row);
        }
        for (app, row) in stored.remove(holdout::Settings::NAME).unwrap_or_default() {
            holdout::Settings::deserialize(row.as_ref())?;
            project.set_row(holdout::Settings::NAME, &app, &row);
        }
        Ok(project)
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
            self.set_row(kind, app, row);
            if let Some(mode) = row.get(MODE) {
                self.modes
                    .entry(kind.clone())
                    .or_default()
                    .insert(app.to_owned(), mode.clone().into());
            }
        }
    }

    fn set_row(&mut self, kind: &str, app: &str, row: &Value) {
        let mut row = row.clone();
        row.as_object_mut().map(|fields| fields.shift_remove(MODE));
        self.rows.entry(kind.to_owned()).or_default().insert(app.to_owned(), row.into());
    }

    /// The apps that have a mode or other settings of this kind, and `*` if it has.
    pub fn sources(&self, kind: &str) -> BTreeSet<&String> {
        [&self.rows, &self.modes]
            .into_iter()
            .filter_map(|rows| rows.get(kind))
            .flat_map(BTreeMap::keys)
            .collect()
    }

    /// The settings in force for each of [`Self::sources`].
    pub fn rows<S: SaverSettings>(&self) -> BTreeMap<String, S> {
        self.sources(S::NAME).into_iter().map(|app| (app.clone(), self.of_app(app).get())).collect()
    }

    pub fn has_own_mode(&self, kind: &str, app: &str) -> bool {
        self.modes.get(kind).is_some_and(|modes| modes.contains_key(app))
    }

    /// The settings in force for an app.
    pub fn of_app(&self, app: &str) -> AppSettings {
        let mut settings = BTreeMap::new();
        for (kind, rows) in &self.rows {
            settings.extend(row_for(rows, app).map(|row| (kind.clone(), row.clone())));
        }
        for (kind, modes) in &self.modes {
            let Some(mode) = row_for(modes, app) else { continue };
            let row = settings.entry(kind.clone()).or_insert_with(|| json!({}).into());
            if let Some(fields) = Arc::make_mut(row).as_object_mut() {
                fields.insert(MODE.to_owned(), Value::clone(mode));
            }
        }
        AppSettings(settings)
    }

    pub fn has_row_for(&self, app: &str) -> bool {
        self.rows.values().chain(self.modes.values()).any(|rows| rows.contains_key(app))
    }

    /// Each app that has a row, once for each of its rows.
    pub fn named_apps(&self) -> impl Iterator<Item = &String> {
        let kinds = self.rows.values().chain(self.modes.values());
        kinds.flat_map(BTreeMap::keys).filter(|app| *app != EVERY_APP)
    }
}

/// An app's own row, or else the row of `*`.
pub fn row_for<'a, S>(rows: &'a BTreeMap<String, S>, app: &str) -> Option<&'a S> {
    rows.get(app).or_else(|| rows.get(EVERY_APP))
}
