//! Settings that have a row for each app, and one for `*`.

use std::collections::BTreeMap;
use std::fmt::Display;

use proxium_engine::ledger::settings_for;
use proxium_gateway::MAX_APPS;
use schemars::JsonSchema;
use serde::Serialize;

use super::{app, room_for_one_more};
use crate::error::Result;
use crate::operation::Context;

/// A row that is about to change.
pub(super) struct Row<S> {
    pub(super) source: String,
    pub(super) all: BTreeMap<String, S>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct InForce<S> {
    source: String,
    /// The app has no row of its own.
    inherited: bool,
    #[serde(flatten)]
    pub(super) settings: S,
}

impl<S: Copy + Default + Serialize> Row<S> {
    pub(super) fn new(source: &str, all: BTreeMap<String, S>) -> Result<Self> {
        let source = app(Some(source))?.unwrap_or_else(|| "*".to_owned());
        room_for_one_more(all.keys().filter(|row| **row != source).count(), MAX_APPS + 1, "source", "rows")?;
        Ok(Self { source, all })
    }

    /// Notes the change for the audit log. `None` is the row's removal.
    pub(super) fn changed_to(mut self, after: Option<S>, cx: &mut Context<'_>) -> InForce<S> {
        cx.changed(&self.source, self.all.remove(&self.source), after);
        let settings = after.unwrap_or_else(|| settings_for(&self.all, &self.source));
        InForce { source: self.source, inherited: after.is_none(), settings }
    }
}

impl<S> InForce<S> {
    pub(super) fn in_words(&self, feature: &str, mode: impl Display) -> String {
        let app = if self.source == "*" { "every app with no setting of its own" } else { &self.source };
        format!("{feature} for {app} is now: {mode}{}.", if self.inherited { ", inherited" } else { "" })
    }
}
