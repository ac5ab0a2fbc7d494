//! Conversations that pause, with a cache that lasts seconds.

use std::sync::Arc;
use std::time::Duration;

use proxium_simulator::{Agent, Api, Provider, Seen};
use serde_json::{Value, json};

use super::{App, merged};

/// A ping must go in the 15% of this that are before its deadline, also on a busy machine.
pub(crate) const LIFETIME: Duration = Duration::from_secs(10);
/// Past the cache's end, and before a second ping.
pub(crate) const PAUSE: Duration = Duration::from_secs(11);

pub(crate) fn pings(provider: &Provider) -> Vec<Arc<Seen>> {
    provider.seen().into_iter().filter(|seen| seen.is_ping()).collect()
}

impl App {
    /// Each pause gets at most one ping.
    pub(crate) async fn keeping_warm(self) -> Self {
        self.set_price().await;
        self.add_expiring_provider(&self.mock.provider, "anthropic").await;
        self.set_caching(json!({"mode": "on", "pings": 1})).await;
        self
    }

    pub(crate) async fn add_expiring_provider(&self, provider: &Provider, profile: &str) {
        provider.model().set_cache_lifetime(LIFETIME);
        let settings = json!({"profile": profile, "passthrough": true, "api_key": "sk-stored", "cache_lifetime_seconds": LIFETIME.as_secs()});
        self.add_provider("mock", provider, settings).await;
    }

    pub(crate) async fn set_caching(&self, settings: Value) {
        self.op("set_caching", merged(json!({"source": "*"}), settings)).await;
    }

    pub(crate) async fn caching(&self) -> Value {
        self.op("read_caching", json!({})).await
    }

    /// A new conversation that is large enough for pings. Its context has `name` in it, and shares nothing with another.
    pub(crate) fn large_agent(&self, name: &str) -> Agent {
        let mut agent = self.agent(Api::Messages);
        agent.offer(name, &["a"]);
        agent.system = "Be careful. ".repeat(2000);
        agent
    }
}
