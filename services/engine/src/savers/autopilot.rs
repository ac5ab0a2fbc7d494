//! The autopilot: one switch that turns on every saver that can act, and caps what each may lose.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::{AppSettings, SaverSettings, plan, prune, warm};

use crate::units::BasisPoints;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schemars(rename = "AutopilotMode")]
pub enum Mode {
    #[default]
    Off,
    On,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "AutopilotSettings")]
pub struct Settings {
    pub mode: Mode,
    /// What each saver may lose, as a share of the app's spend over 30 days.
    pub max_loss_bp: BasisPoints,
}

impl Default for Settings {
    fn default() -> Self {
        Self { mode: Mode::Off, max_loss_bp: BasisPoints(100) }
    }
}

impl SaverSettings for Settings {
    const NAME: &'static str = "autopilot";
}

impl Settings {
    pub fn is_on(self) -> bool {
        self.mode == Mode::On
    }
}

/// The autopilot's modes take the place of the app's own. The thresholds stay.
pub fn in_force(settings: AppSettings) -> AppSettings {
    if !settings.get::<Settings>().is_on() {
        return settings;
    }
    let plan = plan::Settings { mode: plan::Mode::Skip, ..settings.get() };
    let prune = prune::Settings { mode: prune::Mode::On, drop_thinking: false, ..settings.get() };
    let warm = warm::Settings { mode: warm::Mode::On, ..settings.get() };
    settings.with(plan).with(prune).with(warm)
}
