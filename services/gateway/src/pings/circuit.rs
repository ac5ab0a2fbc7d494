//! What pings have shown of each provider's model. One whose pings do not work is left alone for a while.

use std::time::Duration;

use moka::sync::Cache;
use proxium_backend::ProjectId;

use crate::routing::Target;

const FAILURES_TO_OPEN: u32 = 3;
/// It doubles with each failure after it.
const FIRST_REST_MS: i64 = 10 * 60_000;
const LONGEST_REST_MS: i64 = 24 * 3_600_000;

pub(super) struct Circuits(Cache<(ProjectId, String), Circuit>);

#[derive(Clone, Copy, Default)]
pub(super) struct Circuit {
    failures_in_a_row: u32,
    open_until_ms: i64,
    /// 1 if it has refused 0.
    pub(super) max_tokens: u8,
}

impl Circuit {
    pub(super) fn is_open(self, now_ms: i64) -> bool {
        now_ms < self.open_until_ms
    }
}

impl Default for Circuits {
    fn default() -> Self {
        Self(
            Cache::builder()
                .max_capacity(10_000)
                .time_to_live(Duration::from_secs(48 * 3600))
                .build(),
        )
    }
}

impl Circuits {
    pub(super) fn of(&self, project: ProjectId, target: &Target) -> Circuit {
        self.0.get(&(project, target.label())).unwrap_or_default()
    }

    pub(super) fn note_success(&self, project: ProjectId, target: &Target, max_tokens: u8) {
        self.0.insert((project, target.label()), Circuit { max_tokens, ..Circuit::default() });
    }

    pub(super) fn note_failure(&self, project: ProjectId, target: &Target, now_ms: i64) {
        self.0.entry((project, target.label())).and_upsert_with(|known| {
            let mut circuit = known.map(|known| known.into_value()).unwrap_or_default();
            // Pings that were under way together fail together, and count once.
            if !circuit.is_open(now_ms) {
                circuit.failures_in_a_row += 1;
                if let Some(doublings) = circuit.failures_in_a_row.checked_sub(FAILURES_TO_OPEN) {
                    circuit.open_until_ms =
                        now_ms + (FIRST_REST_MS << doublings.min(8)).min(LONGEST_REST_MS);
                }
            }
            circuit
        });
    }
}
