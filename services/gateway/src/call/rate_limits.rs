//! Each key's limit on requests a minute.

use std::collections::HashMap;
use std::num::NonZeroU32;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota};
use parking_lot::Mutex;

use uuid::Uuid;

use super::{Caller, Refusal};

/// By key and limit, so that a limiter outlives reloads, and ends when its limit is changed.
#[derive(Default)]
pub(crate) struct RateLimits(Mutex<HashMap<(Uuid, NonZeroU32), DefaultDirectRateLimiter>>);

impl RateLimits {
    pub(super) fn check(&self, caller: &Caller) -> Result<(), Refusal> {
        let Some(key) = caller.key.as_ref().map(|key| &key.config) else { return Ok(()) };
        let Some(limit) = key.requests_per_minute.and_then(NonZeroU32::new) else { return Ok(()) };
        let mut limiters = self.0.lock();
        let limiter = limiters
            .entry((key.id, limit))
            .or_insert_with(|| DefaultDirectRateLimiter::direct(Quota::per_minute(limit)));
        limiter.check().map_err(|denied| {
            let wait = denied.wait_time_from(limiter.clock().now());
            Refusal::RateLimited { limit: limit.get(), retry_after: wait.as_secs() + 1 }
        })
    }
}
