//! The most that plans and pruning could save an app, as its own traffic shows it. Both add text to every request,
//! so in `auto` they start only where that could pay. Replay advises by the same rules.

use serde::{Deserialize, Serialize};

use super::Saver;
use super::plan::PlanReuse;
use super::prune::Pruning;
use crate::units::Money;

/// Fewer answers than this decide nothing.
pub const MIN_ANSWERS: u64 = 200;
/// Shares of the cost. A real model reaches only part of a ceiling, so a smaller one is not worth the trial.
pub const START_AT: f64 = 0.05;
pub const STOP_UNDER: f64 = 0.03;
/// Past this many answers, all of them count half, so that an app's habits can change.
const MAX_ANSWERS: u64 = 4000;

/// What some answers cost, and the most that each saver could have netted on them. Calls with no price are in it
/// at the cautious rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ceilings {
    pub answers: u64,
    pub cost: Money,
    pub plans: Money,
    pub wide_plans: Money,
    pub pruning: Money,
}

impl Ceilings {
    fn share(&self, ceiling: Money) -> f64 {
        if self.cost > Money(0) { ceiling.usd() / self.cost.usd() } else { 0.0 }
    }

    fn should_run(&self, ceiling: Money, is_running: bool) -> bool {
        if self.answers < MIN_ANSWERS {
            return is_running;
        }
        self.share(ceiling) >= if is_running { STOP_UNDER } else { START_AT }
    }

    /// Wide plans take more text, so they must add something.
    fn needs_wide_plans(&self) -> bool {
        let [plain, wide] = [self.plans, self.wide_plans].map(|ceiling| self.share(ceiling));
        wide >= START_AT && (plain < START_AT || wide - plain > START_AT / 2.0)
    }

    fn add(&mut self, more: &Self) {
        self.answers += more.answers;
        self.cost = self.cost + more.cost;
        self.plans = self.plans + more.plans;
        self.wide_plans = self.wide_plans + more.wide_plans;
        self.pruning = self.pruning + more.pruning;
    }

    fn halve(&mut self) {
        self.answers /= 2;
        for sum in [&mut self.cost, &mut self.plans, &mut self.wide_plans, &mut self.pruning] {
            *sum = sum.share(1, 2);
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watch {
    pub seen: Ceilings,
    pub runs_plans: bool,
    pub has_chosen_wide: bool,
    pub runs_pruning: bool,
}

impl Watch {
    /// What a new app would start after these answers.
    pub fn after(answers: &Ceilings) -> Self {
        let mut watch = Self { seen: *answers, ..Self::default() };
        watch.decide(true);
        watch
    }

    pub(super) fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    /// Samples hold only for the style of plans that they were taken in, so that is chosen before there are any.
    pub(super) fn post(&mut self, answer: &Ceilings, has_samples: bool) {
        self.seen.add(answer);
        if self.seen.answers > MAX_ANSWERS {
            self.seen.halve();
        }
        self.decide(!has_samples);
    }

    fn decide(&mut self, may_choose_style: bool) {
        if may_choose_style && !self.runs_plans {
            self.has_chosen_wide = self.seen.needs_wide_plans();
        }
        self.runs_plans = self.seen.should_run(self.plans(), self.runs_plans);
        self.runs_pruning = self.seen.should_run(self.seen.pruning, self.runs_pruning);
    }

    fn plans(&self) -> Money {
        if self.has_chosen_wide { self.seen.wide_plans } else { self.seen.plans }
    }

    pub fn holds_back(&self, saver: &str) -> bool {
        match saver {
            PlanReuse::NAME => !self.runs_plans,
            Pruning::NAME => !self.runs_pruning,
            _ => false,
        }
    }

    /// The saver's ceiling, as a share of the cost.
    pub fn ceiling(&self, saver: &str) -> f64 {
        self.seen.share(if saver == Pruning::NAME { self.seen.pruning } else { self.plans() })
    }

    pub(super) fn decides_like(&self, other: &Self) -> bool {
        let decisions =
            |watch: &Self| (watch.runs_plans.then_some(watch.has_chosen_wide), watch.runs_pruning);
        decisions(self) == decisions(other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Posts answers that each cost 100.
    fn post(watch: &mut Watch, answers: u64, plans: i64, wide_plans: i64) {
        let [cost, plans, wide_plans] = [100, plans, wide_plans].map(Money);
        let answer = Ceilings { answers: 1, cost, plans, wide_plans, pruning: Money(0) };
        (0..answers).for_each(|_| watch.post(&answer, false));
    }

    #[test]
    fn a_saver_starts_at_5_percent_of_200_answers_and_stops_under_3() {
        let mut watch = Watch::default();
        post(&mut watch, 199, 6, 6);
        assert!(!watch.runs_plans);
        post(&mut watch, 1, 6, 6);
        assert!(watch.runs_plans && !watch.has_chosen_wide && !watch.runs_pruning);
        post(&mut watch, 190, 0, 0);
        assert!(watch.runs_plans);
        post(&mut watch, 20, 0, 0);
        assert!(!watch.runs_plans);
    }

    #[test]
    fn wide_plans_are_chosen_when_it_starts_and_not_later() {
        let [mut plain, mut wide] = [Watch::default(); 2];
        post(&mut plain, 200, 6, 7);
        post(&mut plain, 200, 6, 50);
        post(&mut wide, 200, 1, 7);
        assert_eq!([plain.has_chosen_wide, wide.has_chosen_wide], [false, true]);
    }
}
