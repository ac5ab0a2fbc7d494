//! Where the router's calls go.

use proxium_backend::{ProviderConfig, StoredKey};
use proxium_engine::Profile;
use proxium_engine::wire::Format;
use proxium_gateway::{Entrance, OPENAI_URL};
use proxium_outbound::address::base_url;
use url::Url;

use crate::Error;
use crate::backend::PROJECT;

pub(crate) const ANTHROPIC_URL: &str = "https://api.anthropic.com/v1";

/// Each is a base URL.
#[derive(Clone, Debug)]
pub struct Upstreams {
    /// For Messages under `/v1`.
    pub(crate) anthropic: Url,
    /// For all else under `/v1`.
    pub(crate) openai: Url,
    /// An agent's providers, each under a path of its own. A program that the agent runs can have
    /// another provider than the agent has, and a credential for that one.
    pub(crate) of_agent: Vec<Url>,
}

impl Upstreams {
    pub fn all_at(url: &Url) -> Self {
        Self { anthropic: url.clone(), openai: url.clone(), of_agent: Vec::new() }
    }

    /// From the values of `ANTHROPIC_BASE_URL` and `OPENAI_BASE_URL`. With neither, the two providers' own APIs.
    pub(crate) fn from_base_urls(
        anthropic: Option<&str>,
        openai: Option<&str>,
    ) -> Result<Self, Error> {
        let parse =
            |variable, url: &str| base_url(url).map_err(|rule| Error::BaseUrl { variable, rule });
        let anthropic = anthropic.map(|root| format!("{}/v1", root.trim_end_matches('/')));
        Ok(Self {
            anthropic: parse("ANTHROPIC_BASE_URL", anthropic.as_deref().unwrap_or(ANTHROPIC_URL))?,
            openai: parse("OPENAI_BASE_URL", openai.unwrap_or(OPENAI_URL))?,
            of_agent: Vec::new(),
        })
    }

    /// The two under `/v1`, and then the agent's.
    pub(crate) fn providers(
        &self,
        cache_lifetime_seconds: Option<u32>,
    ) -> Vec<(String, ProviderConfig, StoredKey)> {
        let provider = |base_url: &Url, formats: &[Format]| {
            let host = base_url.host_str().unwrap_or_default();
            let config = ProviderConfig {
                base_url: base_url.as_str().trim_end_matches('/').to_owned(),
                formats: formats.to_vec(),
                passthrough: true,
                models: vec!["*".to_owned()],
                profile: Profile::of_host(host),
                cache_lifetime_seconds,
                ..ProviderConfig::default()
            };
            (host.to_owned(), config, StoredKey::Absent)
        };
        let mut all = vec![
            provider(&self.anthropic, &[Format::Messages]),
            provider(&self.openai, &[Format::Chat, Format::Responses]),
        ];
        all.extend(
            self.of_agent
                .iter()
                .map(|url| provider(url, &[Format::Messages, Format::Chat, Format::Responses])),
        );
        all
    }

    /// Each base path, with those of [`Self::providers`] that its calls go to.
    pub(crate) fn entrances(&self) -> Vec<(String, Entrance)> {
        let to = |first_provider, providers| Entrance::Local {
            project: PROJECT,
            first_provider,
            providers,
        };
        let mut all = vec![(base_path(0), to(0, 2))];
        all.extend((1..=self.of_agent.len()).map(|number| (base_path(number), to(number + 1, 1))));
        all
    }

    /// Returns the router's base path for it.
    pub(crate) fn add(&mut self, url: Url) -> String {
        self.of_agent.push(url);
        base_path(self.of_agent.len())
    }
}

/// Upstreams are numbered from 1, and 0 stands for the two under `/v1`. The others have no `/v1` in their path,
/// since opencode would send a ChatGPT login's calls for such a path straight to chatgpt.com.
pub(crate) fn base_path(number: usize) -> String {
    if number == 0 { "/v1".to_owned() } else { format!("/upstream/{number}") }
}

/// Whether `url` leads to the router, by its address or as `localhost`.
pub(crate) fn is_same_server(url: &Url, router: &Url) -> bool {
    let is_same_host = url.host() == router.host() || url.host_str() == Some("localhost");
    is_same_host && url.port_or_known_default() == router.port_or_known_default()
}
