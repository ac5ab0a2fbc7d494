//! The autopilot: one switch that turns on every saver that can act, and caps what each may lose.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::{Saver, SaverSettings};
use crate::ledger::{Counts, Metric};
use crate::units::{BasisPoints, Money};

/// The cap looks back this many days, today included.
const CAP_DAYS: i64 = 30;
const DAY_MS: i64 = 86_400_000;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schemars(rename = "AutopilotMode")]
pub enum Mode {
    #[default]
    Off,
    On,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "AutopilotSettings")]
pub struct Settings {
    pub mode: Mode,
    /// What each saver may lose, as a share of the app's spend over 30 days.
    pub max_loss_bp: BasisPoints,
}

impl Default for Settings {
    fn default() -> Self {
        Self { mode: Mode::Off, max_loss_bp: BasisPoints(100) }
    }
}

impl SaverSettings for Settings {
    const SAVER: &'static str = "autopilot";
}

impl Settings {
    pub fn is_on(self) -> bool {
        self.mode == Mode::On
    }
}

/// An app's spend and each saver's net, by day. Calls with no price count at the cautious rate, which has the
/// proportions of equivalent tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Losses {
    days: Vec<Day>,
    /// As of the last call. Pods load the sums again when this changes.
    pub past_cap: Vec<Saver>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Day {
    /// Since 1970.
    number: i64,
    spend: Money,
    /// In the order of [`Saver`]'s variants.
    nets: Vec<Money>,
}

impl Losses {
    pub(super) fn is_blank(&self) -> bool {
        self.days.is_empty()
    }

    pub(super) fn post(&mut self, counts: &Counts, at_ms: i64, max_loss: BasisPoints) {
        let number = at_ms / DAY_MS;
        let mut day =
            self.days.extract_if(.., |day| day.number == number).next().unwrap_or_default();
        day.number = number;
        day.spend = day.spend + counts.money(Metric::Spend) + counts.money(Metric::AssumedSpend);
        day.nets.resize(Saver::VARIANTS.len(), Money(0));
        for (net, saver) in day.nets.iter_mut().zip(Saver::VARIANTS) {
            *net = *net + saver.net_all_in(counts) + saver.assumed_net(counts);
        }
        self.days.retain(|day| day.number > number - CAP_DAYS);
        self.days.push(day);
        self.past_cap = self.past(max_loss, at_ms);
    }

    /// The savers that have lost more than this share of the spend.
    pub fn past(&self, max_loss: BasisPoints, now_ms: i64) -> Vec<Saver> {
        let allowed = self.spend(now_ms).share(max_loss.0.into(), BasisPoints::WHOLE);
        Saver::VARIANTS
            .iter()
            .copied()
            .filter(|saver| self.loss(*saver, now_ms) > allowed)
            .collect()
    }

    pub fn spend(&self, now_ms: i64) -> Money {
        self.recent(now_ms).map(|day| day.spend).sum()
    }

    /// Negative for a gain.
    pub fn loss(&self, saver: Saver, now_ms: i64) -> Money {
        Money(0) - self.recent(now_ms).filter_map(|day| day.nets.get(saver as usize).copied()).sum()
    }

    fn recent(&self, now_ms: i64) -> impl Iterator<Item = &Day> {
        self.days.iter().filter(move |day| day.number > now_ms / DAY_MS - CAP_DAYS)
    }
}
