//! What an answer means for plan reuse: a sample, verdicts, costs and new plans.

use super::Pass;
use crate::ledger::{Counts, Price};
use crate::savers::plan::{
    CallPlan, Checked, Decision, EDITOR, Entry, Facts, Matcher, Metric, Miss, Mode, PlanReuse,
    Step, Trace, TracedCall, TracedStep, TracedVerdict, Uninstructed, read_plans,
};
use crate::savers::{Answered, Endpoint, Settled};
use crate::units::estimate_tokens;
use crate::wire::{Answer, Ending, PLAN_ARGUMENT, Usage, label};

/// For all of an answer's calls, since each plan is stored with its call's id. Some relays put a signature there.
const MAX_CALL_ID_BYTES: usize = 128 * 1024;
const MAX_SHOWN_ARGUMENT_CHARS: usize = 300;

impl Pass {
    pub(super) fn settle_call(self, answered: &Answered<'_>, settled: &mut Settled) {
        let answer = answered.answer;
        let counts = &mut settled.facts.counts;
        self.count_costs(answered, counts);
        if answered.endpoint == Endpoint::Side {
            settled.facts.plan = self.blank_facts();
            return;
        }
        let written = self.written_plans(answer);
        let tools: Vec<String> =
            answer.calls.iter().map(|call| label(&call.tool.to_string())).collect();
        let matcher = Matcher::new(&answer.calls);
        let mut facts = Facts {
            verdicts: self.judging.verdicts(answer, &matcher, answered.was_repaired),
            ..self.blank_facts()
        };
        let mut matched = None;
        if answer.ending.is_answer() {
            matched = self.sample(answer, &matcher, &mut facts);
            facts.wait = self.wait.as_ref().map(|step| step.sample(answered));
            facts.fills = !written.is_empty() && self.settings.mode != Mode::Off;
            self.count_plans(&written, facts.fills, counts);
            self.count_obstacles(counts);
            let came_next = |expected: &_| matcher.find(expected).is_ok();
            facts.recorded = self
                .next_step
                .as_ref()
                .and_then(|step| step.recorded(came_next, tools.clone(), answer.usage()));
        }
        if answer.ending.is_answer() {
            self.foreseeable.count(answered, &mut settled.facts);
        }
        let mut trace = self.trace(&facts, tools.into_iter().zip(written.iter().cloned()));
        self.show_missed_arguments(answer, &mut trace);
        settled.plan_trace = trace;
        settled.plans = self.plans(answer, written, matched);
        settled.facts.plan = facts;
        settled.injected_tokens = self.injected_tokens;
        settled.states.set::<PlanReuse>(self.state);
    }

    /// Facts that name only the settings, and with those the gates that the call belongs to.
    pub(super) fn blank_facts(&self) -> Facts {
        Facts { settings: self.settings, ..Facts::default() }
    }

    fn count_costs(&self, answered: &Answered<'_>, counts: &mut Counts) {
        let Answered { answer, cache, .. } = answered;

        let output = |chars: usize| Usage { output: estimate_tokens(chars), ..Usage::default() };
        let plans = output(answer.plan_chars);
        counts.add(Metric::PlanTokens, plans.output);

        // What the injection has grown by since the last call is a plan that was put back, among the new input.
        let before =
            cache.last_call.as_ref().map(|call| call.injected_tokens).filter(|tokens| *tokens > 0);
        let grown = self.injected_tokens.saturating_sub(before.unwrap_or(u64::MAX));
        let injected =
            answer.usage().prefix(self.injected_tokens - grown) + answer.usage().suffix(grown);
        counts.add(Metric::InjectedTokens, injected.context());
        // A plan's own cost is that of its value. The model also had to write the argument's name.
        let plans_written = answer.calls.iter().filter(|call| call.plan.is_some()).count();
        let names = output(plans_written * (PLAN_ARGUMENT.len() + 4));
        let price = answered.price.unwrap_or(Price::CAUTIOUS);
        let costs = [
            (Metric::PlanMoney, price.cost(plans)),
            (Metric::InjectedMoney, price.cost(injected + names)),
            (Metric::RewriteMoney, cache.rewrite_cost(EDITOR, answer.usage(), &price)),
        ];
        for (metric, cost) in costs {
            match answered.price {
                Some(_) => counts.add(metric, cost.0),
                None => counts.add(Metric::AssumedNet, -cost.0),
            }
        }
    }

    /// The plan of each call.
    fn written_plans(&self, answer: &Answer) -> Vec<Vec<Entry>> {
        let id_bytes: usize = answer.calls.iter().map(|call| call.id.len()).sum();
        let gives_plans = answer.ending != Ending::Truncated && id_bytes <= MAX_CALL_ID_BYTES;
        let texts: Vec<_> =
            answer.calls.iter().map(|call| call.plan.as_deref().filter(|_| gives_plans)).collect();
        read_plans(&texts, self.settings.wide)
    }

    /// Returns the place of the call that matched.
    fn sample(&self, answer: &Answer, matcher: &Matcher<'_>, facts: &mut Facts) -> Option<usize> {
        let step = self.next_step.as_ref()?;
        let selection = step.selection.as_ref()?;
        let found = matcher.find_all(&selection.calls);
        let decision = Decision::Sample {
            miss: found.err(),
            alone: answer.calls.len() <= selection.calls.len(),
            withheld: step.obstacle.filter(|_| step.is_allowed),
        };
        facts.is_gate_near = step.is_gate_near;
        facts.step = Some(Step {
            after: step.claim,
            pair: selection.pair.clone(),
            decision,
            saved: Counts::default(),
        });
        found.ok()
    }

    fn count_plans(&self, written: &[Vec<Entry>], fills: bool, counts: &mut Counts) {
        if fills && self.state.injection.is_some() {
            counts.add(Metric::InstructedAnswers, 1);
            counts.add(Metric::OfferedRead, self.offers_read);
            counts.add(Metric::WithPlan, written.iter().any(|plan| !plan.is_empty()));
            counts.add(Metric::Usable, written.iter().flatten().any(Entry::is_usable));
        }
    }

    /// The report's advice is made from these.
    fn count_obstacles(&self, counts: &mut Counts) {
        let was_withdrawn = matches!(self.withdrawn, Some((Some(_), _)));
        if let Some(reason) = self.uninstructed.or(was_withdrawn.then_some(Uninstructed::Refused)) {
            counts.add_kind(Metric::Uninstructed, reason);
        }
        if let Some(reason) =
            self.next_step.as_ref().filter(|step| !step.is_allowed).and_then(|step| step.obstacle)
        {
            counts.add_kind(Metric::WouldWithhold, reason);
        }
    }

    /// After a match the chain goes on, unless the call brings its own plan.
    fn plans(
        &self,
        answer: &Answer,
        written: Vec<Vec<Entry>>,
        matched: Option<usize>,
    ) -> Vec<CallPlan> {
        let plans = answer.calls.iter().zip(written).enumerate().map(|(place, (call, entries))| {
            if entries.is_empty() {
                let selection = self.next_step.as_ref()?.selection.as_ref();
                return selection.filter(|_| matched == Some(place))?.chain(&call.id);
            }
            let tool = label(&call.tool.to_string());
            Some(CallPlan { call_id: call.id.clone(), tool, entries, ancestors: Vec::new() })
        });
        plans.flatten().collect()
    }

    fn show_missed_arguments(&self, answer: &Answer, trace: &mut Trace) {
        let Some(Decision::Sample { miss: Some(Miss::OtherArguments), .. }) =
            trace.step.as_ref().map(|step| step.decision)
        else {
            return;
        };
        let Some(selection) = self.next_step.as_ref().and_then(|step| step.selection.as_ref())
        else {
            return;
        };
        for (traced, call) in trace.calls.iter_mut().zip(&answer.calls) {
            if selection.calls.iter().any(|planned| planned.tool == call.tool) {
                traced.arguments = call.arguments.chars().take(MAX_SHOWN_ARGUMENT_CHARS).collect();
            }
        }
    }

    /// `calls` are the answer's tools, each with its plan.
    pub(super) fn trace(
        &self,
        facts: &Facts,
        calls: impl Iterator<Item = (String, Vec<Entry>)>,
    ) -> Trace {
        let without_result = |check: &Checked| Checked { result: String::new(), ..check.clone() };
        let verdicts = facts.verdicts.iter();
        Trace {
            checks: self
                .next_step
                .iter()
                .flat_map(|step| &step.checks)
                .map(without_result)
                .collect(),
            step: facts
                .step
                .as_ref()
                .map(|step| TracedStep { pair: step.pair.clone(), decision: step.decision }),
            verdicts: verdicts
                .map(|verdict| TracedVerdict { pair: verdict.pair.clone(), regret: verdict.regret })
                .collect(),
            repairs: Vec::new(),
            calls: calls
                .map(|(tool, plan)| TracedCall { tool, plan, arguments: String::new() })
                .collect(),
        }
    }
}
