//! The report on the prompt cache.

mod advice;
mod misses;

use std::collections::BTreeMap;

use proxium_engine::cache::Cause;
use proxium_engine::ledger::{self, Counts};
use proxium_engine::units::Money;
use proxium_engine::warm::{Metric, Mode, Settings, net_all_in};
use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use self::advice::advise;
pub(crate) use self::advice::status;
pub use self::misses::{Evidence, dearest_cause};
use crate::app::{App, total_of};
use crate::{Books, Coverage, SettingsRow};

/// Money is null when nothing could be priced.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CachingReport {
    pub settings: Vec<SettingsRow<Settings>>,
    pub apps: Vec<CachingApp>,
    #[serde(flatten)]
    pub totals: CachingTotals,
    /// For each app: its dearest cause of misses, and whatever keeps it from pings, each with a remedy.
    pub advice: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct CachingApp {
    pub source: String,
    /// The mode in force: its own, or else that of `*`.
    pub mode: Mode,

    #[serde(flatten)]
    pub totals: CachingTotals,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct CachingTotals {
    pub misses: Misses,
    pub pings: PingTotals,
    /// Pauses that outlasted the cache and found it all the same, and what writing it again would have cost.
    pub kept: Credit,
    /// Calls that got a cache mark from Proxium, and how much less they cost than plain input.
    pub marks: Credit,
    /// Calls whose marks Proxium lengthened to 1 hour, and the misses that this spared less the dearer writes.
    pub longer_cache: Credit,
    /// Kept, less pings, plus marks and the longer cache.
    pub net_all_in_usd: Option<f64>,
    /// What it would have netted while the mode was off. No live provider has confirmed it.
    pub forecast_usd: Option<f64>,
    /// Calls whose misses were not recorded.
    pub unrecorded_requests: i64,
    #[serde(flatten)]
    pub coverage: Coverage,
}

/// By cause.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Misses(BTreeMap<String, MissTotals>);

#[derive(Debug, Serialize, JsonSchema)]
pub struct MissTotals {
    pub count: i64,
    pub tokens: i64,
    /// What they cost above the price of reading them.
    pub usd: Option<f64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PingTotals {
    pub count: i64,
    pub failed: i64,
    pub usd: Option<f64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Credit {
    pub count: i64,
    pub usd: Option<f64>,
}

impl From<&Counts> for Misses {
    fn from(counts: &Counts) -> Self {
        let of_cause = |cause: &Cause| {
            let totals = MissTotals {
                count: counts.get_kind(Metric::Misses, cause),
                tokens: counts.get_kind(Metric::MissedTokens, cause),
                usd: counts.usd(Money(counts.get_kind(Metric::MissMoney, cause))),
            };
            (totals.count > 0).then(|| (cause.to_string(), totals))
        };
        Self(Cause::VARIANTS.iter().filter_map(of_cause).collect())
    }
}

impl Misses {
    /// Each cause in words, with its share of what all misses cost, or of their tokens. The dearest is first.
    pub fn ranked(&self) -> Vec<(String, f64, &MissTotals)> {
        let weight = |totals: &MissTotals| totals.usd.unwrap_or(totals.tokens as f64);
        let whole = self.0.values().map(weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let mut ranked: Vec<_> = self
            .0
            .iter()
            .map(|(cause, totals)| (cause.replace('_', " "), weight(totals) / whole, totals))
            .collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    pub fn usd(&self) -> Option<f64> {
        self.0.values().try_fold(0.0, |sum, totals| Some(sum + totals.usd?))
    }
}

impl From<&Counts> for CachingTotals {
    fn from(counts: &Counts) -> Self {
        let usd = |metric: Metric| counts.usd(counts.money(metric));
        Self {
            misses: counts.into(),
            pings: PingTotals {
                count: counts.get(Metric::Pings),
                failed: counts.get(Metric::FailedPings),
                usd: usd(Metric::PingMoney),
            },
            kept: Credit { count: counts.get(Metric::Kept), usd: usd(Metric::KeptMoney) },
            marks: Credit { count: counts.get(Metric::MarkedCalls), usd: usd(Metric::MarkMoney) },
            longer_cache: Credit {
                count: counts.get(Metric::LongerCalls),
                usd: usd(Metric::LongerMoney),
            },
            net_all_in_usd: counts.usd(net_all_in(counts)),
            forecast_usd: usd(Metric::Forecast),
            unrecorded_requests: counts.get(ledger::Metric::Requests)
                - counts.get(ledger::Metric::Itemised),
            coverage: counts.into(),
        }
    }
}

impl CachingReport {
    pub fn new(books: &Books<'_>) -> Self {
        let apps = books.apps();
        let report = |app: &App<'_>| CachingApp {
            source: app.name.to_owned(),
            mode: app.settings.get::<Settings>().mode,
            totals: (&app.total).into(),
        };
        Self {
            settings: SettingsRow::list(books.settings),
            apps: apps.iter().map(report).collect(),
            totals: (&total_of(&apps)).into(),
            advice: apps.iter().flat_map(advise).collect(),
        }
    }
}
