//! The ways in which servers that speak the same format differ.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Profile {
    Anthropic,
    OpenAi,
    OpenRouter,
    Gemini,
    DeepSeek,
    Kimi,
    Mistral,
    Bedrock,
    Vertex,
    Azure,
    #[default]
    Generic,
}

impl Profile {
    pub fn of_host(host: &str) -> Self {
        // The first match wins.
        const DOMAINS: [(&str, Profile); 11] = [
            ("anthropic.com", Profile::Anthropic),
            ("claude.googleapis.com", Profile::Anthropic),
            ("openai.com", Profile::OpenAi),
            ("chatgpt.com", Profile::OpenAi),
            ("openrouter.ai", Profile::OpenRouter),
            ("googleapis.com", Profile::Gemini),
            ("deepseek.com", Profile::DeepSeek),
            ("moonshot.ai", Profile::Kimi),
            ("moonshot.cn", Profile::Kimi),
            ("kimi.com", Profile::Kimi),
            ("mistral.ai", Profile::Mistral),
        ];
        let within = |domain: &str| {
            host.strip_suffix(domain).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'))
        };
        if host.starts_with("aws-external-anthropic.")
            && (within("api.aws") || within("amazonaws.com"))
        {
            return Self::Anthropic;
        }
        DOMAINS
            .iter()
            .find(|(domain, _)| within(domain))
            .map_or(Self::Generic, |(_, profile)| *profile)
    }

    /// A host under Google's domain is Vertex only for Claude, and is otherwise Gemini's.
    pub fn of_cloud_host(host: &str, speaks_only_messages: bool) -> Option<Self> {
        let under = |domains: &[&str]| domains.iter().any(|domain| host.ends_with(domain));
        if host.starts_with("bedrock-") && under(&[".amazonaws.com", ".api.aws"]) {
            Some(Self::Bedrock)
        } else if host.contains("aiplatform.")
            && under(&[".googleapis.com"])
            && speaks_only_messages
        {
            Some(Self::Vertex)
        } else {
            under(&[".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com"])
                .then_some(Self::Azure)
        }
    }

    pub fn is_cloud(self) -> bool {
        matches!(self, Self::Bedrock | Self::Vertex | Self::Azure)
    }

    /// To the savers, a cloud is the maker whose API it serves.
    pub(crate) fn for_savers(self, is_messages: bool) -> Self {
        match self {
            cloud if cloud.is_cloud() && is_messages => Self::Anthropic,
            Self::Azure => Self::OpenAi,
            own => own,
        }
    }

    /// These servers reject an assistant turn that they did not write.
    pub(crate) fn needs_fold(self) -> bool {
        matches!(self, Self::Gemini | Self::DeepSeek | Self::Kimi)
    }

    /// Mistral rejects `stream_options`, and reports usage without being asked.
    pub(crate) fn accepts_usage_option(self) -> bool {
        self != Self::Mistral
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_names_its_profile_only_by_whole_labels() {
        assert_eq!(Profile::of_host("api.anthropic.com"), Profile::Anthropic);
        assert_eq!(Profile::of_host("openrouter.ai"), Profile::OpenRouter);
        assert_eq!(Profile::of_host("notopenai.com"), Profile::Generic);
    }

    #[test]
    fn anthropics_own_platforms_on_the_clouds_have_its_profile() {
        for host in ["claude.googleapis.com", "aws-external-anthropic.us-west-2.api.aws"] {
            assert_eq!(Profile::of_host(host), Profile::Anthropic, "{host}");
            assert_eq!(Profile::of_cloud_host(host, true), None, "{host}");
        }
        assert_eq!(Profile::of_host("generativelanguage.googleapis.com"), Profile::Gemini);
        assert_eq!(Profile::of_host("aws-external-anthropic.example.com"), Profile::Generic);
    }
}
