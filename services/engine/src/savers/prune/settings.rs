//! An app's pruning settings.

use std::borrow::Cow;
use std::num::NonZeroU32;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, VariantArray};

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
    pub drop_thinking: DropThinking,
}

/// Whether to prune conversations with signed thinking, which then lose the thinking after the edit.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantArray,
)]
#[serde(try_from = "Value", into = "Value")]
#[strum(ascii_case_insensitive)]
pub enum DropThinking {
    #[default]
    #[strum(to_string = "false", serialize = "0", serialize = "no", serialize = "off")]
    Never,
    /// Only when the cache has expired anyway.
    #[strum(to_string = "when_cold")]
    WhenCold,
    #[strum(to_string = "true", serialize = "1", serialize = "yes", serialize = "on")]
    Always,
}

impl DropThinking {
    pub fn is_allowed(self) -> bool {
        self != Self::Never
    }
}

impl TryFrom<Value> for DropThinking {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        value.to_string().trim_matches('"').parse().or(Err("must be true, false or when_cold"))
    }
}

impl From<DropThinking> for Value {
    fn from(choice: DropThinking) -> Self {
        if choice == DropThinking::WhenCold {
            choice.to_string().into()
        } else {
            choice.is_allowed().into()
        }
    }
}

impl JsonSchema for DropThinking {
    fn schema_name() -> Cow<'static, str> {
        "DropThinking".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["boolean", "string"], "enum": [false, true, "when_cold"]})
    }
}

impl SaverSettings for Settings {
    const NAME: &'static str = "prune";
}

impl Default for Settings {
    fn default() -> Self {
        let min_output_chars = NonZeroU32::new(2000).unwrap_or(NonZeroU32::MIN);
        Self { mode: Mode::Off, min_output_chars, drop_thinking: DropThinking::Never }
    }
}
