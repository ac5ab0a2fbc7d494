//! A key's rate limit and budget, and a project's share of the pod's memory.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota};
use parking_lot::Mutex;
use proxium_backend::ProjectId;
use tokio::sync::Semaphore;
use uuid::Uuid;

use crate::caller::Caller;
use crate::refusal::Refusal;

/// The bytes of request bodies that one project may have in a pod at once.
const PROJECT_BODY_BYTES: usize = 1024 * 1024 * 1024;

#[derive(Default)]
pub(crate) struct Limits {
    /// By key and limit, so that a limiter outlives reloads, and ends when its limit is changed.
    rates: Mutex<HashMap<(Uuid, NonZeroU32), DefaultDirectRateLimiter>>,
    body_memory_budget: Mutex<HashMap<ProjectId, Arc<Semaphore>>>,
}

impl Limits {
    pub(crate) fn admit(&self, caller: &Caller) -> Result<(), Refusal> {
        let key = &caller.key.config;
        caller.check_budget()?;
        let Some(limit) = key.requests_per_minute.and_then(NonZeroU32::new) else { return Ok(()) };
        let mut rates = self.rates.lock();
        let limiter = rates
            .entry((key.id, limit))
            .or_insert_with(|| DefaultDirectRateLimiter::direct(Quota::per_minute(limit)));
        limiter.check().map_err(|denied| {
            let wait = denied.wait_time_from(limiter.clock().now());
            Refusal::RateLimited { limit: limit.get(), retry_after: wait.as_secs() + 1 }
        })
    }

    pub(crate) fn body_memory_budget(&self, project: ProjectId) -> Arc<Semaphore> {
        self.body_memory_budget
            .lock()
            .entry(project)
            .or_insert_with(|| Arc::new(Semaphore::new(PROJECT_BODY_BYTES)))
            .clone()
    }
}
