//! How much of a dollar figure is known. Every report that has one has this beside it.

use proxium_engine::ledger::{Counts, Metric, counted};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Coverage {
    /// Calls to models with no known price. They are in no money figure.
    pub unpriced_requests: i64,
    /// The tokens of those calls. Null, like the next, where they were not recorded.
    pub unpriced_tokens: Option<i64>,
    /// Calls whose usage never came. They are in the figures with an estimate.
    pub estimated_requests: Option<i64>,
}

impl From<&Counts> for Coverage {
    fn from(counts: &Counts) -> Self {
        let is_recorded = counts.get(Metric::Itemised) > 0 || counts.get(Metric::Requests) == 0;
        Self {
            unpriced_requests: counts.get(Metric::Unpriced),
            unpriced_tokens: is_recorded.then(|| counts.get(Metric::UnpricedTokens)),
            estimated_requests: is_recorded.then(|| counts.get(Metric::Estimated)),
        }
    }
}

impl Coverage {
    /// Sentences to follow a figure, each after a space. Empty if the figure is whole.
    pub fn in_words(&self) -> String {
        let mut words = String::new();
        if self.unpriced_requests > 0 {
            let calls = counted(self.unpriced_requests, "call");
            let tokens = self
                .unpriced_tokens
                .filter(|tokens| *tokens > 0)
                .map(|tokens| format!(", of {}", counted(tokens, "token")))
                .unwrap_or_default();
            words += &format!(" Dollar figures leave out {calls} with no known price{tokens}.");
        }
        if let Some(estimated @ 1..) = self.estimated_requests {
            let calls = counted(estimated, "call");
            words += &format!(" The usage of {calls} never came, and is estimated.");
        }
        words
    }
}
