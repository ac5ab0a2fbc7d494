//! An app's settings for cache keeping.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::{Learned, Pause};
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
    pub lifetime: Lifetime,
}

/// Which lifetime the cache marks ask for.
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
pub enum Lifetime {
    #[default]
    Learn,
    Agent,
    #[serde(rename = "1h")]
    #[strum(to_string = "1h")]
    Hour,
}

impl SaverSettings for Settings {
    const NAME: &'static str = "warm";
}

impl Settings {
    /// The most pings that a pause gets.
    pub fn pings_for(&self, pause: &Pause, learned: &Learned) -> u8 {
        self.pings.filter(|_| !pause.kind.is_an_end()).unwrap_or_else(|| learned.pings_for(pause))
    }
}
