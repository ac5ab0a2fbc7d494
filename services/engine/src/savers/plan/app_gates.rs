//! One app's gates, and how calls advance them.

use std::collections::BTreeMap;

use super::{
    Closing, Decision, FillGate, Metric, Pair, PairGate, Settings, Step, Verdict, Wait, WaitGate,
};
use crate::keys::Key;
use crate::ledger::{Counts, Scope};
use crate::savers::Facts;
use crate::units::Money;

/// Past these caps, a new pair or model is not followed, and counts only in its app's totals.
const MAX_PAIRS_PER_APP: usize = 256;
const MAX_MODELS_PER_APP: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct AppGates {
    pub pairs: BTreeMap<Pair, PairGate>,
    pub fills: BTreeMap<String, FillGate>,
    /// The model that last answered for each name that was asked for, where the two differ.
    pub served_by: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "WaitGate::is_blank")]
    pub waits: WaitGate,
}

impl AppGates {
    /// Advances the gates, and returns the sums that the call adds.
    pub fn post(
        &mut self,
        asked_for: &str,
        facts: &Facts,
        mut is_first: impl FnMut(Key) -> bool,
    ) -> BTreeMap<(Scope, String), Counts> {
        let mut sums = BTreeMap::new();
        let mut total = facts.counts.clone();
        let judged = facts
            .plan
            .verdicts
            .iter()
            .filter(|verdict| is_first(verdict.key()))
            .map(|verdict| (&verdict.pair, self.judge(verdict, &facts.plan.settings)));
        let mut by_pair: Vec<(&Pair, Counts)> = judged.collect();
        by_pair.extend(
            facts
                .plan
                .step
                .iter()
                .filter(|step| is_first(step.after))
                .map(|step| (&step.pair, self.step(step, facts))),
        );
        for (pair, counts) in by_pair {
            total.merge(&counts);
            if self.pairs.contains_key(pair) {
                sums.entry((Scope::Pair, pair.0.clone()))
                    .or_insert_with(Counts::default)
                    .merge(&counts);
            }
        }
        match facts.plan.wait.filter(|wait| is_first(wait.claim())) {
            Some(Wait::Skipped { credit, .. }) => {
                total.add(Metric::Waits, 1);
                total.add(Metric::WaitMoney, self.waits.likely(credit).0);
            }
            Some(Wait::Sampled { has_waited, taken_back, .. }) => {
                total.add(Metric::WaitMoney, -self.waits.likely(taken_back).0);
                self.waits.sample(has_waited);
            }
            None => {}
        }
        if let Some(counts) = self.fill(asked_for, facts) {
            sums.insert((Scope::Model, facts.model.clone()), counts);
        }
        sums.insert((Scope::App, String::new()), total);
        sums
    }

    fn step(&mut self, step: &Step, facts: &Facts) -> Counts {
        let mut counts = step.saved.clone();
        let Decision::Sample { miss, alone, withheld } = step.decision else {
            counts.add(Metric::Skips, 1);
            return counts;
        };
        counts.add(Metric::Samples, 1);
        match miss {
            Some(miss) => counts.add_kind(Metric::Misses, miss),
            None => counts.add(Metric::Matches, 1),
        }
        withheld.into_iter().for_each(|reason| counts.add_kind(Metric::Withheld, reason));
        if let Some(gate) = capped(&mut self.pairs, &step.pair, MAX_PAIRS_PER_APP) {
            gate.since_ms.get_or_insert(facts.at_ms);
            gate.sample(miss.is_none(), alone, &facts.plan.settings);
        }
        counts
    }

    fn judge(&mut self, verdict: &Verdict, settings: &Settings) -> Counts {
        let mut counts = Counts::default();
        counts.add(Metric::DecidedSkips, 1);
        counts.add(Metric::SkippedToolErrors, verdict.tool_failed);
        let gate = self.pairs.get_mut(&verdict.pair);
        match (verdict.regret, &gate) {
            (Some(regret), _) => counts.add_kind(Metric::Regrets, regret),
            // Where the model would have made other calls too, a skip only delays that answer.
            (None, Some(gate)) => {
                let likely = |credit: Money| credit.share(gate.lone_matches, gate.matches).0;
                counts.add(Metric::Credit, likely(verdict.credit));
                counts.add(Metric::AssumedNet, verdict.assumed_credit.map_or(0, likely));
            }
            (None, None) => {}
        }
        if let Some(gate) = gate.filter(|gate| gate.open) {
            gate.judge(verdict.regret.is_some(), settings);
            counts.add(Metric::ClosedGates, !gate.open);
        }
        counts
    }

    fn fill(&mut self, asked_for: &str, facts: &Facts) -> Option<Counts> {
        if !facts.plan.fills {
            return None;
        }
        if asked_for == facts.model {
            self.served_by.remove(asked_for);
        } else if let Some(model) =
            capped(&mut self.served_by, &asked_for.to_owned(), MAX_MODELS_PER_APP)
        {
            model.clone_from(&facts.model);
        }
        let instructed = facts.counts.get(Metric::InstructedAnswers);
        let usable = facts.counts.get(Metric::Usable);
        capped(&mut self.fills, &facts.model, MAX_MODELS_PER_APP)?
            .count((instructed > 0).then_some(usable > 0), &facts.plan.settings);
        let mut counts = Counts::default();
        counts.add(Metric::InstructedAnswers, instructed);
        counts.add(Metric::Usable, usable);
        Some(counts)
    }

    /// Sends one pair back to shadow, or every pair and fill gate. Returns how many gates that was.
    pub fn reset(&mut self, only: Option<&Pair>) -> usize {
        let pairs = self.pairs.iter_mut().filter(|(pair, _)| only.is_none_or(|only| only == *pair));
        let fills = self.fills.values_mut().filter(|_| only.is_none());
        pairs.map(|(_, gate)| *gate = PairGate::closed(Closing::Reset)).count()
            + fills.map(|gate| *gate = FillGate::default()).count()
    }

    /// Whether a request would be decided alike under both. Pods need to hear only of other changes.
    pub fn decides_like(&self, other: &Self) -> bool {
        let open = |gates: &Self| {
            let open_or_near = gates.pairs.iter().filter(|(_, gate)| gate.open || gate.is_near);
            open_or_near
                .map(|(pair, gate)| (pair.clone(), gate.open, gate.open && gate.only_delays()))
                .collect::<Vec<_>>()
        };
        let closed = |gates: &Self| {
            gates.fills.iter().map(|(model, gate)| (model.clone(), gate.closed)).collect::<Vec<_>>()
        };
        open(self) == open(other)
            && closed(self) == closed(other)
            && self.served_by == other.served_by
            && self.waits.is_open() == other.waits.is_open()
    }

    /// The model expected to answer when this name is asked for.
    pub(crate) fn model_behind<'a>(&'a self, name: &'a str) -> &'a str {
        self.served_by.get(name).map_or(name, String::as_str)
    }
}

fn capped<'a, K: Ord + Clone, V: Default>(
    map: &'a mut BTreeMap<K, V>,
    key: &K,
    cap: usize,
) -> Option<&'a mut V> {
    (map.len() < cap || map.contains_key(key)).then(|| map.entry(key.clone()).or_default())
}
