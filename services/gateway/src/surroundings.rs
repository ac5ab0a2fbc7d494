//! What a gateway takes from the world around it, apart from its backend.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use proxium_engine::AgentFiles;
use proxium_outbound::Transport;

#[derive(Clone)]
pub struct Surroundings {
    pub transport: Arc<dyn Transport>,
    /// The time of day. Durations are measured with tokio's clock.
    pub clock: Arc<dyn Fn() -> DateTime<Utc> + Send + Sync>,
    /// For ids, the holdout's arms and the draw among weighted targets.
    pub random: Arc<dyn Fn() -> u128 + Send + Sync>,
    /// Present only on the agent's own machine.
    pub agent_files: Option<AgentFiles>,
    /// The one organisation that may call Bedrock and Vertex with the pod's own cloud role.
    pub cloud_role_user: Option<proxium_backend::OrgId>,
}

impl Surroundings {
    /// With the system's clock and randomness.
    pub fn new(transport: impl Transport + 'static) -> Self {
        Self {
            transport: Arc::new(transport),
            clock: Arc::new(Utc::now),
            random: Arc::new(rand::random),
            agent_files: None,
            cloud_role_user: None,
        }
    }

    pub(crate) fn now(&self) -> DateTime<Utc> {
        (self.clock)()
    }

    pub(crate) fn now_ms(&self) -> i64 {
        self.now().timestamp_millis()
    }
}
