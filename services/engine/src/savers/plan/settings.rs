//! An app's plan reuse settings.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use crate::savers::SaverSettings;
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
pub enum Mode {
    #[default]
    Off,
    /// Measure only.
    Shadow,
    Skip,
    /// Skip, once the app's traffic shows that plans could pay.
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    pub mode: Mode,
    pub min_samples: NonZeroU32,
    pub min_precision_bp: BasisPoints,
    pub max_regret_bp: BasisPoints,
    pub regret_window: NonZeroU32,
    pub min_fill_bp: BasisPoints,
    pub fill_window: NonZeroU32,
    pub fill_retry: NonZeroU32,
    pub wide: bool,
    pub keep_plans: bool,
}

impl SaverSettings for Settings {
    const NAME: &'static str = "plan";
}

impl Default for Settings {
    fn default() -> Self {
        let count = |n: u32| NonZeroU32::new(n).unwrap_or(NonZeroU32::MIN);
        Self {
            mode: Mode::Off,
            min_samples: count(500),
            min_precision_bp: BasisPoints(9900),
            max_regret_bp: BasisPoints(100),
            regret_window: count(200),
            min_fill_bp: BasisPoints(2000),
            fill_window: count(50),
            fill_retry: count(500),
            wide: false,
            keep_plans: false,
        }
    }
}

impl Settings {
    /// What a gate's samples depend on. Those taken in one style say nothing of another.
    pub fn style(&self) -> (bool, bool) {
        (self.wide, self.keep_plans)
    }
}
