//! What each window would have saved, and which to choose.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Assumptions, Metric, Shortened, Step};
use crate::ledger::{self, Counts};
use crate::units::Money;

pub const WINDOWS: [u32; 3] = [400_000, 300_000, 200_000];
/// Shares of the cost, under harsh assumptions.
const WORTH_THE_RISK: f64 = 0.05;
const AS_GOOD: f64 = 0.02;

/// Shares of the cost, net of the compactions.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Outlook {
    pub share: f64,
    /// If the agent needs twice the tokens and three times the calls to find its place again.
    pub low: f64,
}

impl Outlook {
    pub fn of(window: u32, counts: &Counts) -> Self {
        let spend = counts.money(ledger::Metric::Spend).usd();
        let share = |metric: Metric| {
            if spend > 0.0 { Money(counts.get_kind(metric, window)).usd() / spend } else { 0.0 }
        };
        Self { share: share(Metric::Forecast), low: share(Metric::LowForecast) }
    }
}

/// The largest window that is about as good as the best, since each compaction loses something.
pub fn recommend(outlook_of: impl Fn(u32) -> Outlook) -> Option<u32> {
    let lows = WINDOWS.map(|window| (window, outlook_of(window).low));
    let best = lows.iter().map(|(_, low)| *low).fold(0.0, f64::max);
    let largest = lows.into_iter().find(|(_, low)| *low >= best - AS_GOOD);
    largest.filter(|_| best >= WORTH_THE_RISK).map(|(window, _)| window)
}

/// One conversation under each of [`WINDOWS`], on usual and on harsh assumptions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Forecasts([[Shortened; 2]; WINDOWS.len()]);

impl Forecasts {
    pub(super) fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn follow(&mut self, step: &Step, counts: &mut Counts) {
        for (window, [usual, harsh]) in WINDOWS.into_iter().zip(&mut self.0) {
            for (run, assumptions, metric) in [
                (usual, Assumptions::USUAL, Metric::Forecast),
                (harsh, Assumptions::HARSH, Metric::LowForecast),
            ] {
                let (_, saved) = run.follow(step, window.into(), assumptions);
                if saved != Money(0) {
                    counts.add_to_kind(metric, window, saved.0);
                }
            }
        }
    }
}
