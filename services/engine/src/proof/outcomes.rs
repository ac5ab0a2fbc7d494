//! How the sessions of each arm went, and whether the savers made that worse.

use schemars::JsonSchema;
use serde::Serialize;

use super::interval::standard_errors_at;
use super::{MIN_UNITS_OF_A_SHARE, weight_of};
use crate::units::{BasisPoints, Money};

/// The chance that a sign ever shows a harm that is not there. The three together stay under 1 %.
const ALPHA: f64 = 0.003;
/// With fewer sessions on either side of a sign, its difference is too far from normal.
const MIN_EVENTS: i64 = 10;

/// Counts of the sessions that are in one arm, and began under one share.
#[derive(Clone, Copy, Debug, Default)]
pub struct OutcomeSums {
    pub is_held_out: bool,
    pub share: BasisPoints,
    pub counts: OutcomeCounts,
    /// Of the sessions that made a commit.
    pub committed_cost: f64,
}

/// Each is a number of sessions, apart from `user_turns`.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct OutcomeCounts {
    /// Those whose outcomes were recorded.
    pub sessions: i64,
    pub ended_in_error: i64,
    pub interrupted: i64,
    pub committed: i64,
    /// By the last test run. The rest ran none, or its result could not be told.
    pub tests_passed: i64,
    pub tests_failed: i64,
    pub user_turns: i64,
    /// As they were posted to `/v1/outcomes`.
    pub posted_successes: i64,
    pub posted_failures: i64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ArmOutcomes {
    #[serde(flatten)]
    pub counts: OutcomeCounts,
    /// The mean cost of a session that ended in a commit.
    pub usd_per_committed_session: Option<f64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Outcomes {
    pub treated: ArmOutcomes,
    pub holdout: ArmOutcomes,
    /// Each sign that is clearly worse with the savers.
    pub harms: Vec<String>,
}

type Count = fn(&OutcomeCounts) -> i64;

impl Outcomes {
    pub(super) fn new(sums: &[OutcomeSums]) -> Self {
        let signs: [(&str, Count, f64); 3] = [
            ("end in an error", |counts| counts.ended_in_error, 1.0),
            ("make a commit", |counts| counts.committed, -1.0),
            ("are posted as a success", |counts| counts.posted_successes, -1.0),
        ];
        let harms = signs.into_iter().filter_map(|(words, count, worse)| {
            let [treated, holdout] = clearly_worse(sums, count, worse)?.map(|share| 100.0 * share);
            Some(format!(
                "{treated:.0}% of sessions {words}, against {holdout:.0}% without the savers."
            ))
        });
        Self {
            treated: ArmOutcomes::of(sums, false),
            holdout: ArmOutcomes::of(sums, true),
            harms: harms.collect(),
        }
    }
}

impl ArmOutcomes {
    fn of(sums: &[OutcomeSums], is_held_out: bool) -> Self {
        let arm = || sums.iter().filter(|sums| sums.is_held_out == is_held_out);
        let total = |count: Count| arm().map(|sums| count(&sums.counts)).sum();
        let counts = OutcomeCounts {
            sessions: total(|counts| counts.sessions),
            ended_in_error: total(|counts| counts.ended_in_error),
            interrupted: total(|counts| counts.interrupted),
            committed: total(|counts| counts.committed),
            tests_passed: total(|counts| counts.tests_passed),
            tests_failed: total(|counts| counts.tests_failed),
            user_turns: total(|counts| counts.user_turns),
            posted_successes: total(|counts| counts.posted_successes),
            posted_failures: total(|counts| counts.posted_failures),
        };
        let cost: f64 = arm().map(|sums| sums.committed_cost).sum();
        let mean = || Money((cost / counts.committed as f64) as i64).usd();
        Self { counts, usd_per_committed_session: (counts.committed > 0).then(mean) }
    }
}

/// The shares of the treated and of the held out, if they differ clearly in the direction of `worse`.
fn clearly_worse(sums: &[OutcomeSums], count: Count, worse: f64) -> Option<[f64; 2]> {
    let has_both_arms = |own: &&OutcomeSums| {
        let of_share = sums.iter().filter(|sums| sums.share == own.share);
        of_share.filter(|sums| sums.counts.sessions >= MIN_UNITS_OF_A_SHARE).count() == 2
    };
    let compared: Vec<&OutcomeSums> = sums.iter().filter(has_both_arms).collect();
    let sessions: i64 = compared.iter().map(|sums| sums.counts.sessions).sum();
    let events: i64 = compared.iter().map(|sums| count(&sums.counts)).sum();
    if events.min(sessions - events) < MIN_EVENTS {
        return None;
    }
    // Each arm's share, and the number of equally weighted sessions that it is worth.
    let [treated, holdout] = [false, true].map(|is_held_out| {
        let total = |count: Count, power: i32| -> f64 {
            let arm = compared.iter().filter(|sums| sums.is_held_out == is_held_out);
            let weight = |share| weight_of(is_held_out, share).powi(power);
            arm.map(|sums| weight(sums.share) * count(&sums.counts) as f64).sum()
        };
        let weight = total(|counts| counts.sessions, 1);
        (total(count, 1) / weight, weight.powi(2) / total(|counts| counts.sessions, 2))
    });
    let pooled = events as f64 / sessions as f64;
    let standard_error = (pooled * (1.0 - pooled) * (1.0 / treated.1 + 1.0 / holdout.1)).sqrt();
    let threshold = standard_error * standard_errors_at(sessions as f64, ALPHA);
    (worse * (treated.0 - holdout.0) > threshold).then_some([treated.0, holdout.0])
}
