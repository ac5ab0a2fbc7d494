//! An app's pruning settings.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use crate::savers::SaverSettings;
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
#[schemars(rename = "PruningMode")]
pub enum Mode {
    #[default]
    Off,
    On,
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    pub mode: Mode,
    pub min_output_chars: NonZeroU32,
    pub drop_thinking: bool,
}

impl SaverSettings for Settings {
    const NAME: &'static str = "prune";
}

impl Default for Settings {
    fn default() -> Self {
        let min_output_chars = NonZeroU32::new(2000).unwrap_or(NonZeroU32::MIN);
        Self { mode: Mode::Off, min_output_chars, drop_thinking: false }
    }
}
