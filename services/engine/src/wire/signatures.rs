//! Which models check their signed thinking.

/// Whether `model` checks signed thinking against everything before it. Only Claude Opus 5 and older
/// are known not to.
pub fn checks_signatures(model: &str) -> bool {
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
            assert!(!checks_signatures(model), "{model}");
        }
        for model in [
            "claude-opus-5-6",
            "claude-opus-5.5",
            "claude-fable-5",
            "claude-haiku-5-5",
            "claude-opus-6",
            "smart",
        ] {
            assert!(checks_signatures(model), "{model}");
        }
    }
}
