//! Which targets keep failing, as this pod has seen it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use moka::sync::Cache;
use proxium_backend::ProjectId;

const FAILURES_TO_PASS_OVER: u32 = 3;
/// The pause doubles with each further failure.
const FIRST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
const FORGET_AFTER: Duration = Duration::from_secs(3600);

/// A project, a target's label, and the fingerprint of the credential. One person's rate limit is not another's.
pub(crate) type TargetId = (ProjectId, String, u16);

pub(crate) struct TargetHealth(Cache<TargetId, Failures>);

#[derive(Clone, Copy, Default)]
struct Failures {
    in_a_row: u32,
    passed_over_until: DateTime<Utc>,
}

impl Default for TargetHealth {
    fn default() -> Self {
        Self(Cache::builder().max_capacity(10_000).time_to_live(FORGET_AFTER).build())
    }
}

impl TargetHealth {
    pub(crate) fn is_passed_over(&self, target: &TargetId, now: DateTime<Utc>) -> bool {
        self.0.get(target).is_some_and(|failures| now < failures.passed_over_until)
    }

    pub(crate) fn note_success(&self, target: &TargetId) {
        self.0.invalidate(target);
    }

    /// Returns until when the target is passed over, if this failure has brought that about.
    pub(crate) fn note_failure(
        &self,
        target: TargetId,
        retry_after: Option<Duration>,
        now: DateTime<Utc>,
    ) -> Option<DateTime<Utc>> {
        let mut failures = self.0.get(&target).unwrap_or_default();
        // Calls that were under way together fail together, and count once.
        if now < failures.passed_over_until {
            return None;
        }
        failures.in_a_row += 1;
        let doublings = failures.in_a_row.checked_sub(FAILURES_TO_PASS_OVER);
        let backoff =
            doublings.map(|doublings| FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(doublings)));
        let until = retry_after.or(backoff).map(|pause| now + pause.min(LONGEST_PAUSE));
        failures.passed_over_until = until.unwrap_or_default();
        self.0.insert(target, failures);
        until
    }
}
