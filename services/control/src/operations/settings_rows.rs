//! Changing settings that have a row for each app, and one for `*`.

use std::collections::BTreeSet;
use std::fmt::Display;

use proxium_engine::savers::{AnySaver, EVERY_APP, MODE, ProjectSettings, SaverSettings, modes_of};
use proxium_store::MAX_APPS;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{app, room_for_one_more};
use crate::error::{Error, Result};
use crate::operation::Context;

pub(super) const INHERIT: &str = "inherit";
/// The apps that agents get by themselves.
const AGENTS: [&str; 3] = ["claude-code", "codex", "opencode"];

pub(super) type Fields = Map<String, Value>;

/// A change of mode, for a saver that is either off or on.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Switch {
    Off,
    On,
    Auto,
    Inherit,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct InForce<S> {
    pub(super) source: String,
    /// The app follows `*`: in its mode, or in all else if there are no modes.
    pub(super) inherited: bool,
    /// The mode that now applies to it.
    pub(super) in_force: String,
    /// Only other settings than the mode have changed.
    #[serde(skip)]
    pub(super) keeps_its_mode: bool,
    #[serde(flatten)]
    pub(super) settings: S,
    /// Why the change may not do what was meant.
    pub(super) warnings: Vec<String>,
}

/// The arguments that were given, less `source`.
pub(super) fn given(arguments: &impl Serialize) -> Fields {
    let Value::Object(mut fields) = json!(arguments) else { return Fields::new() };
    fields.retain(|name, value| name != "source" && !value.is_null());
    fields
}

/// One app's settings, or those of `*`, before a change.
pub(super) struct Row {
    pub(super) source: String,
    pub(super) before: ProjectSettings,
}

impl Row {
    pub(super) async fn read(source: &str, cx: &mut Context<'_>) -> Result<Self> {
        let source = app(Some(source))?.unwrap_or_else(|| EVERY_APP.to_owned());
        let before = cx.tenant.all_settings(&cx.project, None).await?;
        let others: BTreeSet<&String> = before.named_apps().filter(|app| **app != source).collect();
        if !before.has_row_for(&source) {
            room_for_one_more(others.len(), MAX_APPS + 1, "source", "rows")?;
        }
        Ok(Self { source, before })
    }

    /// Stores a saver's settings. What `changes` leaves out keeps its value. The mode `inherit`, or a true
    /// `inherit`, removes all that the app has of its own.
    pub(super) async fn change(
        &self,
        saver: &AnySaver,
        changes: Fields,
        cx: &mut Context<'_>,
    ) -> Result<InForce<Fields>> {
        let kind = saver.settings_name;
        let checked = |settings: &Value| {
            (saver.read_settings)(settings)
                .map_err(|error| Error::invalid("arguments", format!("are not valid: {error}")))
        };
        let was = checked(&self.before.of_app(&self.source).json(kind))?;
        let inherits = self.store(kind, &was, changes, checked, cx).await?;

        let after = cx.tenant.all_settings(&cx.project, None).await?;
        let settings = after.of_app(&self.source);
        let now = checked(&settings.json(kind))?;
        let has_own = |project: &ProjectSettings| project.sources(kind).contains(&self.source);
        cx.changed(
            &self.source,
            has_own(&self.before).then_some(&was),
            has_own(&after).then_some(&now),
        );
        if inherits && without_mode(&was) != without_mode(&now) {
            cx.require_confirmation(format!(
                "This erases the settings that {} has of its own.",
                self.source
            ));
        }
        let has_modes = !saver.modes.is_empty();
        let mut warnings = Vec::new();
        if !inherits {
            warnings.extend(self.never_seen(cx).await?);
            warnings.extend(self.not_reached(&[saver], &after).filter(|_| was[MODE] != now[MODE]));
        }
        Ok(InForce {
            source: self.source.clone(),
            inherited: if has_modes {
                !after.has_own_mode(kind, &self.source)
            } else {
                !has_own(&after)
            },
            in_force: saver.mode(&settings).to_owned(),
            keeps_its_mode: has_modes && was != now && was[MODE] == now[MODE],
            settings: serde_json::from_value(now).map_err(Error::internal)?,
            warnings,
        })
    }

    /// Returns whether the app now inherits everything.
    async fn store(
        &self,
        kind: &str,
        was: &Value,
        mut changes: Fields,
        checked: impl Fn(&Value) -> Result<Value>,
        cx: &mut Context<'_>,
    ) -> Result<bool> {
        let mode = changes.shift_remove(MODE);
        let is_cleared = changes.shift_remove(INHERIT).is_some_and(|inherit| inherit == true);
        if is_cleared && (mode.is_some() || !changes.is_empty()) {
            return Err(Error::invalid(INHERIT, "cannot be given beside a setting"));
        }
        if is_cleared || mode.as_ref().is_some_and(|mode| mode == INHERIT) {
            self.set_mode(kind, None, cx).await?;
            cx.tenant.set_settings(&cx.project, kind, &self.source, None::<Value>).await?;
            return Ok(true);
        }
        if let Some(mode) = mode {
            checked(&json!({MODE: mode}))?;
            self.set_mode(kind, mode.as_str(), cx).await?;
        }
        if !changes.is_empty() {
            let mut row = without_mode(was);
            row.extend(changes);
            let row = without_mode(&checked(&row.into())?);
            cx.tenant.set_settings(&cx.project, kind, &self.source, Some(row)).await?;
        }
        Ok(false)
    }

    /// With `None`, the app follows `*`.
    pub(super) async fn set_mode(
        &self,
        kind: &str,
        mode: Option<&str>,
        cx: &mut Context<'_>,
    ) -> Result<()> {
        let row = mode.map(|mode| json!({MODE: mode}));
        Ok(cx.tenant.set_settings(&cx.project, &modes_of(kind), &self.source, row).await?)
    }

    /// A warning, if no call has had this app's name.
    pub(super) async fn never_seen(&self, cx: &mut Context<'_>) -> Result<Option<String>> {
        let source = &self.source;
        let seen = cx.tenant.app_names(&cx.project).await?;
        if source == EVERY_APP || seen.contains(source) {
            return Ok(None);
        }
        let agents = AGENTS.into_iter().filter(|_| !AGENTS.contains(&source.as_str()));
        let likeness = |name: &&str| strsim::jaro_winkler(name, source);
        let nearest = agents
            .chain(seen.iter().map(String::as_str))
            .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let hint = nearest.map(|name| format!(" The nearest name is {name}.")).unwrap_or_default();
        Ok(Some(format!(
            "No app named {source} has called yet, so this does nothing so far.{hint}"
        )))
    }

    /// A warning, if this is the row of `*` and some apps are in other modes.
    pub(super) fn not_reached(
        &self,
        savers: &[&AnySaver],
        after: &ProjectSettings,
    ) -> Option<String> {
        const MOST_NAMED: usize = 5;
        if self.source != EVERY_APP {
            return None;
        }
        let for_all = after.of_app(EVERY_APP);
        let differs = |app: &&String| {
            savers.iter().any(|saver| saver.mode(&after.of_app(app)) != saver.mode(&for_all))
        };
        let apps: BTreeSet<&String> = after.named_apps().collect();
        let others: Vec<&str> = apps.into_iter().filter(differs).map(String::as_str).collect();
        let more = if others.len() > MOST_NAMED { " and more" } else { "" };
        let named = others[..others.len().min(MOST_NAMED)].join(", ");
        (!others.is_empty()).then(|| format!("These apps keep a mode of their own: {named}{more}."))
    }
}

fn without_mode(settings: &Value) -> Fields {
    let mut fields = settings.as_object().cloned().unwrap_or_default();
    fields.shift_remove(MODE);
    fields
}

impl InForce<Fields> {
    pub(super) fn typed<S: SaverSettings>(self) -> Result<InForce<S>> {
        let Self { source, inherited, in_force, keeps_its_mode, settings, warnings } = self;
        let settings = serde_json::from_value(settings.into()).map_err(Error::internal)?;
        Ok(InForce { source, inherited, in_force, keeps_its_mode, settings, warnings })
    }
}

impl<S> InForce<S> {
    pub(super) fn in_words(&self, feature: &str, mode: impl Display) -> String {
        let app = if self.source == EVERY_APP {
            "every app with no setting of its own"
        } else {
            &self.source
        };
        let said = if self.keeps_its_mode {
            format!("{feature} for {app} has its new settings, and stays {mode}.")
        } else {
            format!(
                "{feature} for {app} is now: {mode}{}.",
                if self.inherited { ", inherited" } else { "" }
            )
        };
        self.warnings.iter().fold(said, |said, warning| said + " " + warning)
    }
}
