//! How the first real model call after a skip judges it.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use strum::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Regret {
    Repeated,
    Disowned,
    ProviderError,
    /// The agent stopped asking for its safety checks right after the skip.
    SafeguardsLost,
}

/// Each phrase must point back at the call: "not needed" alone is everyday talk about code.
/// `docs/plan-reuse.md` lists them.
static DISOWNING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let call = r"(?:tool call|call|read|search|grep|lookup|step)";
    let subject = format!(r"(?:that|(?:that|(?:the|my|that) (?:last|previous)) {call})");
    let fault = r"(?:(?:was not|wasn't) (?:needed|necessary|intended|what i (?:wanted|meant|intended))|was (?:unnecessary|unneeded|unintended|a mistake))";
    let wrong =
        format!(r"(?:that|(?:the|my|that) (?:last|previous)) {call} was (?:wrong|incorrect)");
    let denial = format!(
        r"i (?:did not|didn't) (?:(?:mean|intend) to (?:read|call|run|open|search)|(?:ask for|request|make|need) that {call})"
    );
    Regex::new(&format!(
        r"(?-u:\b)(?:{subject} {fault}|{wrong}|{denial}|i (?:read|opened) the wrong file)"
    ))
    .ok()
});

/// Whether an answer's text disowns the call before it.
pub(crate) fn disowns(text: &str) -> bool {
    DISOWNING
        .as_ref()
        .is_some_and(|phrases| phrases.is_match(&text.to_lowercase().replace('’', "'")))
}

/// These statuses are about the account or the provider's load, so the retry gets to judge.
pub(crate) fn is_auth_or_overload(status: u16) -> bool {
    matches!(status, 401 | 403 | 429 | 529)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_phrase_that_points_at_the_call_disowns_it() {
        for text in [
            "That was not needed.",
            "Hm, the last call was wrong",
            "that read wasn’t necessary",
            "I didn't mean to read it",
        ] {
            assert!(disowns(text), "{text}");
        }
        for text in [
            "This import is not needed.",
            "The test was wrong.",
            "The last call to lock() was wrong",
            "",
        ] {
            assert!(!disowns(text), "{text}");
        }
    }
}
