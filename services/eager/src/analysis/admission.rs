//! The decision on one call.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Serialize;

use crate::Flags;

/// Where a value comes from. Whatever is built from two has the later class.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Class {
    #[default]
    Literal,
    Pure,
    Resolved,
    Tainted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Decision {
    Speculate,
    Defer,
    Refuse,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Admission {
    pub decision: Decision,
    pub reason: &'static str,
    /// Of its arguments.
    pub class: Class,
}

impl Admission {
    pub(crate) const UNANALYSED: Self = Self {
        decision: Decision::Refuse,
        reason: "the analyser did not follow this call",
        class: Class::Tainted,
    };

    /// `control` is the class of the conditions and loops that the call is under.
    pub(super) fn of(flags: Flags, class: Class, control: Class) -> Self {
        let (decision, reason) = match class {
            _ if !flags.side_effect_free => (Decision::Refuse, "the tool has side effects"),
            _ if !flags.speculatable => (Decision::Refuse, "the tool is not speculatable"),
            Class::Tainted => {
                (Decision::Refuse, "an argument comes from the clock, chance or unknown syntax")
            }
            _ if control >= Class::Resolved => {
                (Decision::Defer, "a condition or loop must be decided first")
            }
            Class::Resolved => (Decision::Speculate, "it needs only an earlier call's result"),
            Class::Literal | Class::Pure => {
                (Decision::Speculate, "its arguments are known from the text")
            }
        };
        Self { decision, reason, class }
    }
}

/// A place where the program calls a tool.
pub(crate) struct Site {
    pub(crate) tool: String,
    pub(crate) bytes: Range<usize>,
    pub(crate) admission: Admission,
}
