//! A model's own name, from the ways in which clouds and relays spell it.

use std::sync::LazyLock;

use regex::Regex;

/// Models that only their maker sells, so that they cost the same at any address.
const CLOSED: [&str; 11] =
    ["claude", "gpt", "chatgpt", "codex", "o1", "o3", "o4", "gemini", "grok", "muse", "composer"];

/// The end of a name for Claude's fast mode.
pub(crate) const FAST_SUFFIX: &str = "-fast";

static SPELLING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"(?x)^
        (?:.*/)?                                            # A vendor, a resource path or an ARN
        (?:(?<region>[a-z-]+\.)?(?<maker>anthropic|openai)\.)?  # Bedrock
        (?<model>.+?)
        (?:-\d{8}|-\d{4}-\d\d-\d\d)?                          # A snapshot's date
        (?:-v\d+:\d+|-v1)?                                  # Bedrock's version
        (?:[@\[].*|:(?:nitro|floor|online|thinking))?         # Vertex's version, a context size, OpenRouter's routing
        $",
    )
    .ok()
});

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Name {
    pub(crate) model: String,
    /// Bedrock's, and not its `global.` profile.
    pub(crate) is_regional: bool,
    pub(crate) is_on_bedrock: bool,
    /// Whether the name is one for Claude's fast mode, as on Foundry. `model` lacks that suffix.
    pub(crate) is_fast: bool,
}

impl Name {
    /// `spelled` is in lower case.
    pub(crate) fn of(spelled: &str) -> Self {
        let parts = SPELLING.as_ref().and_then(|spelling| spelling.captures(spelled));
        let part = |name: &str| Some(parts.as_ref()?.name(name)?.as_str());
        let model = part("model").unwrap_or(spelled);
        let is_on_bedrock = part("maker").is_some();
        // A name with no version before the suffix, such as `claude-fast`, is only a deployment's.
        let without_fast = model.strip_suffix(FAST_SUFFIX).filter(|rest| {
            rest.starts_with("claude") && rest.ends_with(|c: char| c.is_ascii_digit())
        });
        let model = without_fast.unwrap_or(model);
        Self {
            model: if model.starts_with("claude") {
                model.replace('.', "-")
            } else {
                model.to_owned()
            },
            is_regional: is_on_bedrock && part("region") != Some("global."),
            is_on_bedrock,
            is_fast: without_fast.is_some(),
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        let family = self.model.split(['-', '.']).next().unwrap_or_default();
        CLOSED.contains(&family) && !self.model.starts_with("gpt-oss")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_the_models_own_name() {
        for spelled in [
            "anthropic/claude-opus-5.6",
            "anthropic/claude-opus-5.6:nitro",
            "global.anthropic.claude-opus-5-6",
            "us.anthropic.claude-opus-5-6-20261221-v1:0",
            "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-5-6-v1",
            "publishers/anthropic/models/claude-opus-5-6@20261221",
            "claude-opus-5-6[1m]",
        ] {
            let name = Name::of(spelled);
            assert_eq!(
                (name.model.as_str(), name.is_closed()),
                ("claude-opus-5-6", true),
                "{spelled}"
            );
            assert_eq!(
                name.is_regional,
                spelled.contains("us.a") || spelled.contains("eu.a"),
                "{spelled}"
            );
        }
        assert!(!Name::of("openai/gpt-oss-120b").is_closed() && !Name::of("gemma-4").is_closed());
    }
}
