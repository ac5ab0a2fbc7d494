//! Which injection a running conversation gets. Changing it rewrites the prompt cache, and on current
//! Claude models it invalidates every signed thinking block.

use super::{Injection, Mode};
use crate::journal::Conversation;

pub(crate) struct Situation<'a> {
    pub(crate) mode: Mode,
    /// What a new conversation would get.
    pub(crate) present: Option<&'a Injection>,
    /// `None` if the journal could not be read.
    pub(crate) conversation: Option<&'a Conversation>,
    pub(crate) bound: bool,
    pub(crate) now_ms: i64,
}

pub(crate) fn choose_injection(situation: &Situation<'_>) -> Option<Injection> {
    let Some(conversation) = situation.conversation else { return situation.present.cloned() };
    let warm = conversation.last_call.as_ref().is_some_and(|call| call.is_warm(situation.now_ms));
    if situation.bound {
        conversation.injection.clone()
    } else if situation.mode == Mode::Off || conversation.refuses_injection {
        None
    } else if conversation.mode_on && warm {
        conversation.injection.clone()
    } else {
        situation.present.cloned()
    }
}

/// Whether `model` checks signed thinking against everything before it. Only Claude Opus 5 and older
/// are known not to.
pub fn is_bound(model: &str) -> bool {
    let Some((_, name)) = model.split_once("claude") else { return true };
    // A version's parts have one or two digits; a date has eight.
    let numbers = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| part.len() <= 2);
    let mut version = numbers.filter_map(|part| part.parse::<u8>().ok());
    match (version.next(), version.next()) {
        (Some(0..=4), _) => false,
        (Some(5), None | Some(0)) => !name.contains("opus"),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_opus_5_and_older_are_known_not_to_check() {
        for model in [
            "claude-opus-5",
            "claude-opus-5-20260301",
            "claude-sonnet-4-5-20250929",
            "anthropic/claude-3.7-sonnet",
        ] {
            assert!(!is_bound(model), "{model}");
        }
        for model in [
            "claude-opus-5-6",
            "claude-opus-5.5",
            "claude-fable-5",
            "claude-haiku-5-5",
            "claude-opus-6",
            "smart",
        ] {
            assert!(is_bound(model), "{model}");
        }
    }
}
