//! Settings that have a row for each app, and one for `*`.

use std::collections::BTreeMap;
use std::fmt::Display;

use proxium_engine::savers::{SaverSettings, row_for};
use proxium_store::MAX_APPS;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{app, room_for_one_more};
use crate::error::Result;
use crate::operation::Context;

/// A change of mode, for a saver that is either off or on.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Switch {
    Off,
    On,
    Inherit,
}

impl Switch {
    /// `None` if the row is to go.
    pub(super) fn choose<M>(self, off: M, on: M) -> Option<M> {
        match self {
            Self::Off => Some(off),
            Self::On => Some(on),
            Self::Inherit => None,
        }
    }
}

/// A row that is about to change.
pub(super) struct Row<S> {
    kind: &'static str,
    source: String,
    pub(super) all: BTreeMap<String, S>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct InForce<S> {
    source: String,
    /// The app has no row of its own.
    inherited: bool,
    /// Only other settings than the mode have changed.
    #[serde(skip)]
    keeps_its_mode: bool,
    #[serde(flatten)]
    pub(super) settings: S,
}

impl<S: SaverSettings> Row<S> {
    pub(super) async fn read(source: &str, cx: &mut Context<'_>) -> Result<Self> {
        Self::read_kind(S::NAME, source, cx).await
    }
}

impl<S: Clone + Default + Serialize + DeserializeOwned> Row<S> {
    pub(super) async fn read_kind(
        kind: &'static str,
        source: &str,
        cx: &mut Context<'_>,
    ) -> Result<Self> {
        let all = cx.tenant.settings(&cx.project, kind).await?;
        let source = app(Some(source))?.unwrap_or_else(|| "*".to_owned());
        room_for_one_more(
            all.keys().filter(|row| **row != source).count(),
            MAX_APPS + 1,
            "source",
            "rows",
        )?;
        Ok(Self { kind, source, all })
    }

    /// Its own settings, or those that it inherits.
    pub(super) fn in_force(&self) -> S {
        row_for(&self.all, &self.source).cloned().unwrap_or_default()
    }

    /// `None` removes the row.
    pub(super) async fn change_to(
        mut self,
        after: Option<S>,
        cx: &mut Context<'_>,
    ) -> Result<InForce<S>> {
        cx.tenant.set_settings(&cx.project, self.kind, &self.source, after.clone()).await?;
        let was = json!(self.in_force());
        let before = self.all.remove(&self.source);
        cx.changed(&self.source, &before, &after);
        let settings = after.clone().unwrap_or_else(|| self.in_force());
        if after.is_none()
            && before.is_some_and(|before| without_mode(before) != without_mode(&settings))
        {
            cx.require_confirmation(format!(
                "This erases the settings that {} has of its own.",
                self.source
            ));
        }
        let keeps_its_mode = was != json!(settings)
            && was["mode"].is_string()
            && was["mode"] == json!(settings)["mode"];
        Ok(InForce { source: self.source, inherited: after.is_none(), keeps_its_mode, settings })
    }
}

/// A mode is one click to set again.
fn without_mode(settings: impl Serialize) -> Value {
    let mut fields = json!(settings);
    fields["mode"].take();
    fields
}

impl<S> InForce<S> {
    pub(super) fn in_words(&self, feature: &str, mode: impl Display) -> String {
        let app =
            if self.source == "*" { "every app with no setting of its own" } else { &self.source };
        if self.keeps_its_mode {
            return format!("{feature} for {app} has its new settings, and stays {mode}.");
        }
        format!(
            "{feature} for {app} is now: {mode}{}.",
            if self.inherited { ", inherited" } else { "" }
        )
    }
}
