//! Each key's limit on requests a minute.

use std::collections::HashMap;
use std::num::NonZeroU32;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota};
use parking_lot::Mutex;
use uuid::Uuid;

use super::{Caller, Refusal};
use crate::Pod;

/// By key and limit, so that a limiter outlives reloads, and ends when its limit is changed.
#[derive(Default)]
pub(crate) struct RateLimits(Mutex<HashMap<(Uuid, NonZeroU32), DefaultDirectRateLimiter>>);

impl RateLimits {
    /// The pod's own count spares the database a flood, and is all that holds while that is away.
    pub(super) async fn check(&self, pod: &Pod, caller: &Caller) -> Result<(), Refusal> {
        let Some(key) = caller.key.as_ref().map(|key| &key.config) else { return Ok(()) };
        let Some(limit) = key.requests_per_minute.and_then(NonZeroU32::new) else { return Ok(()) };
        let counted = key.shares_rate_of.unwrap_or(key.id);
        self.check_on_this_pod(counted, limit)?;
        let shared = tokio::time::timeout(
            pod.database_wait,
            pod.backend.count_request(counted, limit.get()),
        );
        if matches!(shared.await, Ok(Ok(false))) {
            let retry_after = 60_u64.div_ceil(limit.get().into());
            return Err(Refusal::RateLimited { limit: limit.get(), retry_after });
        }
        Ok(())
    }

    fn check_on_this_pod(&self, key: Uuid, limit: NonZeroU32) -> Result<(), Refusal> {
        let mut limiters = self.0.lock();
        let limiter = limiters
            .entry((key, limit))
            .or_insert_with(|| DefaultDirectRateLimiter::direct(Quota::per_minute(limit)));
        limiter.check().map_err(|denied| {
            let wait = denied.wait_time_from(limiter.clock().now());
            Refusal::RateLimited { limit: limit.get(), retry_after: wait.as_secs() + 1 }
        })
    }
}
