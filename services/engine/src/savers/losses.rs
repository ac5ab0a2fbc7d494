//! What each saver has gained or lost for an app lately, for the autopilot's cap.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::all;
use super::autopilot::Cap;
use crate::ledger::{Counts, Metric};
use crate::units::Money;

/// The cap looks back this many days, today included.
const CAP_DAYS: i64 = 30;
const DAY_MS: i64 = 86_400_000;

/// An app's spend and each saver's net, by day. Calls with no price count at the cautious rate, which has the
/// proportions of equivalent tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored")]
pub struct Losses {
    by_day: Vec<Day>,
    /// The savers that were paused at the last call. Pods load the sums again when this changes.
    pub(super) past_cap: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Day {
    /// Since 1970.
    number: i64,
    spend: Money,
    /// By the saver's name.
    nets: BTreeMap<String, Money>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    by_day: Vec<Day>,
    /// The form that release 0.2.0 stored.
    days: Vec<UnnamedDay>,
    past_cap: Vec<String>,
}

#[derive(Deserialize)]
struct UnnamedDay {
    number: i64,
    spend: Money,
    nets: Vec<Money>,
}

impl From<Stored> for Losses {
    fn from(Stored { mut by_day, days, past_cap }: Stored) -> Self {
        for UnnamedDay { number, spend, nets } in days {
            let names = ["plan_reuse", "pruning", "caching"].map(str::to_owned);
            by_day.push(Day { number, spend, nets: names.into_iter().zip(nets).collect() });
        }
        Self { by_day, past_cap }
    }
}

impl Losses {
    pub(super) fn is_blank(&self) -> bool {
        self.by_day.is_empty()
    }

    pub(super) fn post(&mut self, counts: &Counts, at_ms: i64, cap: &Cap) {
        let number = at_ms / DAY_MS;
        let mut day =
            self.by_day.extract_if(.., |day| day.number == number).next().unwrap_or_default();
        day.number = number;
        day.spend = day.spend + counts.money(Metric::Spend) + counts.money(Metric::AssumedSpend);
        for saver in all() {
            let added = (saver.net)(counts) + (saver.assumed_net)(counts);
            if added != Money(0) {
                let net = day.nets.entry(saver.name.to_owned()).or_default();
                *net = *net + added;
            }
        }
        self.by_day.retain(|day| day.number > number - CAP_DAYS);
        self.by_day.push(day);
        self.past_cap = cap.paused(self, at_ms).into_iter().map(str::to_owned).collect();
    }

    pub fn spend(&self, now_ms: i64) -> Money {
        self.recent(now_ms).map(|day| day.spend).sum()
    }

    /// Negative for a gain.
    pub fn loss(&self, saver: &str, now_ms: i64) -> Money {
        Money(0) - self.recent(now_ms).filter_map(|day| day.nets.get(saver).copied()).sum()
    }

    fn recent(&self, now_ms: i64) -> impl Iterator<Item = &Day> {
        self.by_day.iter().filter(move |day| day.number > now_ms / DAY_MS - CAP_DAYS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nets_that_were_stored_by_place_get_their_savers_names() {
        let stored =
            r#"{"days":[{"number":5,"spend":90,"nets":[-1,-2,3]}],"past_cap":["pruning"]}"#;
        let losses: Losses = serde_json::from_str(stored).unwrap();
        let each =
            ["plan_reuse", "pruning", "caching"].map(|saver| losses.loss(saver, 5 * DAY_MS).0);
        assert_eq!((each, losses.spend(5 * DAY_MS)), ([1, 2, -3], Money(90)));
    }
}
