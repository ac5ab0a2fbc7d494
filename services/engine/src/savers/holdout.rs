//! The holdout: a share of an app's sessions gets no saver, so that the saving can be measured.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SaverSettings;
use crate::keys::Key;
use crate::units::BasisPoints;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "HoldoutSettings")]
pub struct Settings {
    pub share_bp: BasisPoints,
}

impl SaverSettings for Settings {
    const NAME: &'static str = "holdout";
}

/// A session with its subagents, or a conversation that names no session. It never changes its arm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    pub id: Key,
    pub is_held_out: bool,
    /// The holdout's share when it began. At 0 it is in neither arm.
    pub share_bp: BasisPoints,
}

impl Unit {
    /// The hash is keyed by the project, so every pod draws the same arm.
    pub fn of_session(project: u128, app: &str, session: &[u8], share: BasisPoints) -> Self {
        Self::draw(Key::of([&project.to_le_bytes(), app.as_bytes(), session]), share)
    }

    pub(crate) fn draw(id: Key, share_bp: BasisPoints) -> Self {
        let lot = id.derive("arm").short() % BasisPoints::WHOLE;
        Self { id, is_held_out: lot < share_bp.0.into(), share_bp }
    }

    pub fn has_arm(&self) -> bool {
        self.share_bp.0 > 0
    }
}
