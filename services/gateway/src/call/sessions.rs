//! Finds the holdout's unit for a request that names its session.

use std::sync::Arc;

use http::HeaderMap;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use proxium_backend::Backend;
use proxium_engine::conversation::Key;
use proxium_engine::holdout::{self, Unit};
use proxium_engine::savers::SaverSettings;
use tokio::time::{Instant, timeout_at};

use super::Caller;

const SESSION_HEADERS: [&str; 3] = ["x-claude-code-session-id", "session-id", "x-session-id"];
const CACHED_SESSIONS: u64 = 20_000;

pub(crate) struct Sessions {
    backend: Arc<dyn Backend>,
    /// A unit's id has its project in it.
    known: Cache<Key, Unit>,
}

pub(crate) fn session_in(headers: &HeaderMap) -> Option<&[u8]> {
    SESSION_HEADERS
        .iter()
        .filter_map(|name| headers.get(*name))
        .map(|id| id.as_bytes())
        .find(|id| !id.is_empty())
}

/// The unit that the session would be if it began now.
pub(crate) fn draw(caller: &Caller, headers: &HeaderMap) -> Option<Unit> {
    let share = caller.settings.get::<holdout::Settings>().share_bp;
    Some(Unit::of_session(caller.project.id.0.as_u128(), caller.app(), session_in(headers)?, share))
}

impl Sessions {
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Self {
        let known = Cache::builder()
            .max_capacity(CACHED_SESSIONS)
            .eviction_policy(EvictionPolicy::lru())
            .build();
        Self { backend, known }
    }

    /// The session as it began. If the database is away, `drawn` is right unless the share has changed since.
    pub(crate) async fn as_first_seen(
        &self,
        caller: &Caller,
        drawn: Unit,
        deadline: Instant,
    ) -> Unit {
        if let Some(known) = self.known.get(&drawn.id) {
            return known;
        }
        let mut unit = drawn;
        if !caller.project.settings.sources(holdout::Settings::NAME).is_empty() {
            let Ok(Ok(stored)) =
                timeout_at(deadline, self.backend.unit(caller.project.id, drawn.id)).await
            else {
                return drawn;
            };
            unit = stored.unwrap_or(drawn);
        }
        self.known.get_with(unit.id, || unit)
    }
}
