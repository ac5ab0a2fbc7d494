//! The router on its own. Calls go where this user's programs would have sent them without it.

use proxium_gateway::{CHATGPT_URL, OPENAI_URL};
use proxium_outbound::Network;
use url::Url;

use super::Launch;
use super::config::Variables;
use crate::upstreams::{base_path, is_same_server};
use crate::{Error, Upstreams};

pub struct Standalone {
    pub upstreams: Upstreams,
    pub network: Network,
    /// How to point each agent at the router, and where its calls then go.
    pub instructions: String,
}

impl Standalone {
    pub fn prepare(router: &Url, forced_upstream: Option<&Url>) -> Result<Self, Error> {
        let variables = Variables::of_this_process();
        let mut upstreams = super::upstreams_of(&variables, router, forced_upstream)?;
        let codex = Launch::prepare("codex".as_ref(), &[], router, forced_upstream, None)?;
        let codex_relay = codex.upstreams.of_agent.into_iter().find(|url| {
            ![OPENAI_URL, CHATGPT_URL].contains(&url.as_str())
                && forced_upstream.is_none()
                && !is_same_server(url, router)
        });
        let (codex_path, codex_upstream) = match codex_relay {
            Some(relay) => (upstreams.add(relay.clone()), relay),
            None => (base_path(0), upstreams.openai.clone()),
        };
        let root = router.as_str().trim_end_matches('/');
        let Upstreams { anthropic, openai, .. } = &upstreams;
        let instructions = format!(
            "Proxium is on {root}, with its figures there. Point an agent at it:\n  \
             ANTHROPIC_BASE_URL={root} claude    # goes to {anthropic}\n  \
             codex -c openai_base_url={root}{codex_path}    # goes to {codex_upstream}\n  \
             any other: the base URL {root}/v1    # Chat and Responses go to {openai}"
        );
        let certificates = variables.first_of(&["NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"]);
        // An agent reports a file that it cannot read, and goes on without it.
        let extra_certificates =
            std::fs::read(certificates.unwrap_or_default()).unwrap_or_default();
        Ok(Self { upstreams, network: Network { proxies: None, extra_certificates }, instructions })
    }
}
