//! An app's settings for cache keeping.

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
#[schemars(rename = "CachingMode")]
pub enum Mode {
    #[default]
    Off,
    On,
    Auto,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "CachingSettings")]
pub struct Settings {
    pub mode: Mode,
    /// The most pings in one pause. Null while that is learned.
    pub pings: Option<u8>,
}

impl SaverSettings for Settings {
    const NAME: &'static str = "warm";
}
