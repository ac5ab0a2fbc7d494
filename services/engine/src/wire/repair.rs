//! What to try when the provider refuses a request that Proxium had a hand in.

use serde::{Deserialize, Serialize};
use strum::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Repair {
    /// Leave out the earlier thinking blocks.
    Signature,
    /// Stop asking a Chat stream for its usage.
    Usage,
    /// Leave out the injection.
    Schema,
    /// Leave out the skipped turns, and append them to the result before.
    Fold,
    /// Leave the cache marks as the agent sent them.
    Marks,
    /// Leave the effort as the agent sent it.
    Effort,
}

impl Repair {
    /// The first repair that the error's text, in lower case, names and that is `possible`.
    pub(crate) fn choose(
        status: u16,
        error: &str,
        possible: impl Fn(Self) -> bool,
    ) -> Option<Self> {
        let in_order =
            [Self::Signature, Self::Usage, Self::Schema, Self::Fold, Self::Marks, Self::Effort];
        let named_effort = error.contains("effort").then_some(Self::Effort);
        named_effort.into_iter().chain(in_order).find(|repair| {
            matches!(status, 400 | 422) && repair.is_named_in(error) && possible(*repair)
        })
    }

    pub(crate) fn is_named_in(self, error: &str) -> bool {
        let says = |words: &[&str]| words.iter().any(|word| error.contains(word));
        let points_at_a_tool = || {
            error.split("tools.").skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        match self {
            Self::Signature => says(&[
                "signature",
                "different conversation",
                "blocks in the latest assistant message",
            ]),
            Self::Usage => says(&["stream_options", "include_usage"]),
            Self::Schema => {
                says(&["proxium_", "schema", "is reserved", "tools[", "function_declarations"])
                    || points_at_a_tool()
            }
            // These three are tried whatever else the error says.
            Self::Fold => !says(&["cache_control", "ttl"]),
            Self::Marks | Self::Effort => true,
        }
    }
}
