//! How much of a dollar figure is known. Every report that has one has this beside it.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Counts, Metric, counted};

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Coverage {
    /// Calls to models with no known price. They are in no money figure.
    pub unpriced_requests: i64,
    /// The tokens of those calls.
    pub unpriced_tokens: i64,
    /// Calls whose usage never came. They are in the figures with an estimate.
    pub estimated_requests: i64,
}

impl From<&Counts> for Coverage {
    fn from(counts: &Counts) -> Self {
        Self {
            unpriced_requests: counts.get(Metric::Unpriced),
            unpriced_tokens: counts.get(Metric::UnpricedTokens),
            estimated_requests: counts.get(Metric::Estimated),
        }
    }
}

impl Coverage {
    /// Sentences to follow a figure, each after a space. Empty if the figure is whole.
    pub fn in_words(&self) -> String {
        let mut words = String::new();
        if self.unpriced_requests > 0 {
            let calls = counted(self.unpriced_requests, "call");
            words += &format!(
                " Dollar figures leave out {calls} with no known price, of {} tokens.",
                self.unpriced_tokens
            );
        }
        if self.estimated_requests > 0 {
            let calls = counted(self.estimated_requests, "call");
            words += &format!(" The usage of {calls} never came, and is estimated.");
        }
        words
    }
}
