//! What a model can do, as far as its name tells.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Claude,
    Gpt,
    /// OpenAI's o1, o3 and o4.
    OSeries,
    Gemini,
    /// Any other name, such as a route's or a deployment's.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    pub family: Family,
    /// The major and the minor version, of a Claude or a GPT model.
    pub version: Option<(u8, u8)>,
    /// The model checks signed thinking against everything before it.
    pub checks_signatures: bool,
    /// The model takes a ping in the Responses format.
    pub can_prewarm: bool,
    /// A tool's argument may be JSON of any shape.
    pub takes_free_arguments: bool,
    /// The context that its agent compacts under by default. For the newest models that is 400k or more.
    pub window_tokens: u64,
}

impl Capabilities {
    /// An unknown name may stand for any model, so it gets what the newest ones can do.
    pub fn of(model: &str) -> Self {
        let family = Family::of(model);
        let version = version(model, family);
        let newest = Self {
            family,
            version,
            checks_signatures: true,
            can_prewarm: true,
            takes_free_arguments: true,
            window_tokens: window_tokens(model, family, version),
        };
        match (family, version) {
            (Family::Claude, Some((..=4, _))) => Self { checks_signatures: false, ..newest },
            (Family::Claude, Some((5, 0))) if model.contains("opus") => {
                Self { checks_signatures: false, ..newest }
            }
            (Family::Gpt, version) if version < Some((5, 6)) => {
                Self { can_prewarm: false, ..newest }
            }
            (Family::OSeries, _) => Self { can_prewarm: false, ..newest },
            (Family::Gemini, _) => Self { takes_free_arguments: false, ..newest },
            _ => newest,
        }
    }
}

impl Family {
    pub fn of(model: &str) -> Self {
        if model.contains("claude") {
            Self::Claude
        } else if model.contains("gpt-") {
            Self::Gpt
        } else if model.contains("gemini") {
            Self::Gemini
        } else if ["o1", "o3", "o4"].iter().any(|prefix| model.starts_with(prefix)) {
            Self::OSeries
        } else {
            Self::Unknown
        }
    }
}

fn window_tokens(model: &str, family: Family, version: Option<(u8, u8)>) -> u64 {
    match family {
        Family::Claude
            if model.contains("haiku") || version.is_some_and(|version| version < (4, 6)) =>
        {
            200_000
        }
        Family::Gpt => 272_000,
        _ => 400_000,
    }
}

fn version(model: &str, family: Family) -> Option<(u8, u8)> {
    let parts: Vec<&str> = match family {
        // A version's parts have one or two digits, and a date has eight.
        Family::Claude => {
            let (_, name) = model.split_once("claude")?;
            name.split(|c: char| !c.is_ascii_alphanumeric())
                .filter(|part| part.len() <= 2)
                .collect()
        }
        Family::Gpt => {
            let (_, name) = model.split_once("gpt-")?;
            name.split(|c: char| !c.is_ascii_digit() && c != '.').next()?.split('.').collect()
        }
        Family::OSeries | Family::Gemini | Family::Unknown => return None,
    };
    let mut numbers = parts.into_iter().filter_map(|part| part.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_opus_5_and_older_are_known_not_to_check_signatures() {
        for model in [
            "claude-opus-5",
            "claude-opus-5-20260301",
            "claude-sonnet-4-5-20250929",
            "anthropic/claude-3.7-sonnet",
        ] {
            assert!(!Capabilities::of(model).checks_signatures, "{model}");
        }
        for model in [
            "claude-opus-5-6",
            "claude-opus-5.5",
            "claude-fable-5",
            "claude-haiku-5-5",
            "claude-opus-6",
            "smart",
        ] {
            assert!(Capabilities::of(model).checks_signatures, "{model}");
        }
    }

    #[test]
    fn only_newer_models_prewarm() {
        for model in ["gpt-5.6-terra", "gpt-6", "gpt-6.3-astra"] {
            assert!(Capabilities::of(model).can_prewarm, "{model}");
        }
        for model in ["gpt-5.5", "gpt-5-codex", "openai/gpt-4o", "gpt-oss-120b", "o3"] {
            assert!(!Capabilities::of(model).can_prewarm, "{model}");
        }
    }
}
