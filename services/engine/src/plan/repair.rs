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
}

impl Repair {
    /// The first repair that the error's text names and that is `possible`. Fold is the default.
    pub(crate) fn choose(status: u16, error: &str, possible: impl Fn(Self) -> bool) -> Option<Self> {
        let error = error.to_lowercase();
        let named = |repair: &Self| {
            let words: &[&str] = match repair {
                Self::Signature => {
                    &["signature", "different conversation", "blocks in the latest assistant message"]
                }
                Self::Usage => &["stream_options", "include_usage"],
                Self::Schema => {
                    &["proxium_next", "schema", "is reserved", "tools[", "tools.", "function_declarations"]
                }
                Self::Fold => &[""],
            };
            words.iter().any(|word| error.contains(word))
        };
        let in_order = [Self::Signature, Self::Usage, Self::Schema, Self::Fold];
        in_order.into_iter().filter(named).find(|repair| matches!(status, 400 | 422) && possible(*repair))
    }
}
