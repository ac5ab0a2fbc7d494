//! Turns the way a call ended into a journal entry and facts for the books.

use super::{Endpoint, Exchange};
use crate::journal::{CallPlan, CutArgument, Entry, Key, LastCall};
use crate::ledger::{
    Counts, Decision, Facts, Metric, Price, Step, Trace, TracedCall, TracedStep, TracedVerdict, Usage,
    Verdict, label,
};
use crate::plan::{self, Checked, Expected, Mode, RecordedStep, Regret};
use crate::units::{Money, estimate_tokens};
use crate::wire::{Answer, Ending, Format, PLAN_ARGUMENT};

const MINUTE_MS: i64 = 60_000;

#[derive(Debug, Default)]
pub struct Outcome {
    /// As far as it came. A refusal is an answer that ends as [`Ending::Failed`].
    pub answer: Answer,
    pub price: Option<Price>,
    pub duration_ms: u64,
}

#[derive(Debug, Default)]
pub struct Settlement {
    pub conversation: u128,
    pub entry: Option<(Key, Entry)>,
    /// The next request depends on the entry, so it should be stored before the answer's last event goes out.
    pub urgent: bool,
    /// What the provider billed.
    pub usage: Usage,
    pub cost: Option<Money>,
    pub facts: Facts,
    pub trace: Trace,
}

impl Exchange {
    pub fn settle(mut self, outcome: &Outcome) -> Settlement {
        let answer = &outcome.answer;
        let usage = answer.usage + answer.side_usage;
        let mut facts = Facts {
            settings: self.settings,
            at_ms: self.now_ms,
            model: label(if answer.model.is_empty() { &self.model } else { &answer.model }),
            counts: self.costs(outcome),
            ..Facts::default()
        };
        let mut settlement = Settlement {
            conversation: self.conversation.id,
            usage,
            cost: outcome.price.map(|price| price.cost(usage)),
            ..Settlement::default()
        };
        if self.endpoint == Endpoint::Side {
            return Settlement { facts, ..settlement };
        }

        let last_call = self.conversation.last_call.as_ref();
        let pruning =
            std::mem::take(&mut self.pruning).settle(answer, outcome.price, last_call, &mut facts.counts);
        let answered = matches!(answer.ending, Ending::Complete | Ending::Truncated);
        let read = |plan: &Option<String>| {
            plan.as_deref()
                .filter(|_| answer.ending != Ending::Truncated)
                .map(|plan| plan::read_plan(plan, self.settings.wide))
        };
        let written: Vec<Vec<plan::Entry>> =
            answer.calls.iter().map(|call| read(&call.plan).unwrap_or_default()).collect();
        facts.verdicts = self.verdicts(answer);
        let mut matched = None;
        if answered {
            matched = self.sample(answer, &mut facts);
            self.count_plans(&written, &mut facts);
            let tools = answer.calls.iter().map(|call| call.tool.to_string()).collect();
            facts.recorded =
                self.recorded(|expected| expected.find_in(&answer.calls).is_ok(), tools, answer.usage);
        }
        let calls =
            answer.calls.iter().map(|call| label(&call.tool.to_string())).zip(written.iter().cloned());
        settlement.trace = self.trace(&facts, calls.collect());
        settlement.urgent = self.involved;

        // Agents keep what they got of a stream that was cut.
        if answered || !(answer.calls.is_empty() && answer.signature.is_empty() && answer.text.is_empty()) {
            let plans = self.plans(answer, written, matched);
            let restore = self.cut_arguments(answer);
            self.conversation.pruning = pruning;
            self.conversation.undecided.clear();
            self.conversation.last_call = Some(self.last_call(outcome, &facts.model));
            settlement.entry = Some((
                self.keyer.of_answer(answer),
                Entry { conversation: self.conversation, plans, restore },
            ));
        }
        Settlement { facts, ..settlement }
    }

    fn cut_arguments(&self, answer: &Answer) -> Vec<CutArgument> {
        let keeps_plans = self.conversation.injection.as_ref().is_some_and(|injection| injection.keep_plans);
        let cut = answer.calls.iter().enumerate().flat_map(|(place, call)| {
            [(&call.marks, true), (&call.plan, false)].into_iter().filter_map(move |(value, is_marks)| {
                Some(CutArgument {
                    call: place,
                    value: value.clone()?,
                    is_marks,
                    signed: place < answer.signed_calls,
                })
            })
        });
        cut.filter(|cut| self.involved && (cut.signed || (keeps_plans && !cut.is_marks))).collect()
    }

    /// What the call cost, and Proxium's part in that.
    fn costs(&self, outcome: &Outcome) -> Counts {
        let (answer, price) = (&outcome.answer, outcome.price.unwrap_or_default());
        let (billed, mut counts) = (answer.usage + answer.side_usage, Counts::default());
        if billed != Usage::default() {
            counts.add(if outcome.price.is_some() { Metric::Priced } else { Metric::Unpriced }, 1);
        }
        counts.add(Metric::InputTokens, billed.uncached());
        counts.add(Metric::CachedInputTokens, billed.cache_read);
        counts.add(Metric::OutputTokens, billed.output);
        counts.add(Metric::Spend, price.cost(billed).0);

        let plans = Usage { output: estimate_tokens(answer.plan_chars), ..Usage::default() };
        counts.add(Metric::PlanTokens, plans.output);
        counts.add(Metric::PlanMoney, price.cost(plans).0);
        // What it has grown by since the last call is a plan that was put back, among the new input.
        let before = self
            .conversation
            .last_call
            .as_ref()
            .map(|call| call.injected_tokens)
            .filter(|tokens| *tokens > 0);
        let grown = self.injected_tokens.saturating_sub(before.unwrap_or(u64::MAX));
        let injected = answer.usage.prefix(self.injected_tokens - grown) + answer.usage.suffix(grown);
        counts.add(Metric::InjectedTokens, injected.context());
        // A plan's own cost is that of its value. The model also had to write the argument's name.
        let plans_written = answer.calls.iter().filter(|call| call.plan.is_some()).count();
        let names =
            Usage { output: estimate_tokens(plans_written * (PLAN_ARGUMENT.len() + 4)), ..Usage::default() };
        counts.add(Metric::InjectedMoney, price.cost(injected + names).0);
        counts.add(Metric::RewriteMoney, price.cost_of_missing(answer.usage, self.rewrites_tokens).0);
        self.repairs.iter().for_each(|repair| counts.add_kind(Metric::Repairs, repair));
        counts
    }

    fn verdicts(&self, answer: &Answer) -> Vec<Verdict> {
        let on_the_last = match answer.ending {
            _ if self.on_trial.is_empty() => return Vec::new(),
            _ if self.refused_skips => Some(Regret::ProviderError),
            Ending::Failed(status) if !plan::says_nothing(status) => Some(Regret::ProviderError),
            Ending::Failed(_) | Ending::Broken => return Vec::new(),
            Ending::Complete | Ending::Truncated => plan::disowns(&answer.text).then_some(Regret::Disowned),
        };
        let skips = self.conversation.undecided.iter().zip(&self.on_trial).enumerate();
        let verdicts = skips.map(|(place, (skip, (calls, tool_failed)))| {
            let repeated =
                calls.iter().any(|call| call.find_in(&answer.calls).is_ok()).then_some(Regret::Repeated);
            Verdict {
                after: skip.after,
                pair: skip.pair.clone(),
                regret: on_the_last.filter(|_| place + 1 == self.on_trial.len()).or(repeated),
                tool_failed: *tool_failed,
                credit: skip.credit,
            }
        });
        verdicts.collect()
    }

    /// Returns the place of the call that matched.
    fn sample(&self, answer: &Answer, facts: &mut Facts) -> Option<usize> {
        let (selection, after) = self.selection.as_ref().zip(self.claim())?;
        let found = Expected::find_all(&selection.calls, &answer.calls);
        let decision = Decision::Sample {
            miss: found.err(),
            alone: answer.calls.len() <= selection.calls.len(),
            withheld: self.withheld,
        };
        facts.step = Some(Step { after, pair: selection.pair.clone(), decision, saved: Counts::default() });
        found.ok()
    }

    fn count_plans(&self, written: &[Vec<plan::Entry>], facts: &mut Facts) {
        facts.fills = !written.is_empty() && self.settings.mode != Mode::Off;
        if facts.fills && self.conversation.injection.is_some() {
            facts.counts.add(Metric::InstructedAnswers, 1);
            facts.counts.add(Metric::OfferedRead, self.offers_read);
            facts.counts.add(Metric::WithPlan, written.iter().any(|plan| !plan.is_empty()));
            facts.counts.add(Metric::Usable, written.iter().flatten().any(plan::Entry::is_usable));
        }
    }

    /// After a match the chain goes on, unless the call brings its own plan.
    fn plans(
        &self,
        answer: &Answer,
        written: Vec<Vec<plan::Entry>>,
        matched: Option<usize>,
    ) -> Vec<CallPlan> {
        let plans = answer.calls.iter().zip(written).enumerate().map(|(place, (call, own))| {
            if own.is_empty() {
                return self.selection.as_ref().filter(|_| matched == Some(place))?.chain(&call.id);
            }
            Some(CallPlan {
                call_id: call.id.clone(),
                tool: call.tool.to_string(),
                entries: own,
                ancestors: Vec::new(),
            })
        });
        plans.flatten().collect()
    }

    fn last_call(&self, outcome: &Outcome, model: &str) -> LastCall {
        let earlier = self.conversation.last_call.as_ref();
        // A stream that is cut before its usage must not make the context look empty, or the cache cold.
        let usage = earlier
            .filter(|_| outcome.answer.usage.context() == 0)
            .map_or(outcome.answer.usage, |call| call.usage);
        let before = earlier.map_or(0, |call| call.cache_lifetime_ms);
        let cache_lifetime_ms = match self.format {
            Format::Messages if usage.cache_write_1h > 0 => 60 * MINUTE_MS,
            // A call that writes nothing does not show which lifetime the agent asks for.
            Format::Messages if usage.cache_write == 0 => before.max(5 * MINUTE_MS),
            Format::Messages => 5 * MINUTE_MS,
            Format::Chat | Format::Responses => 30 * MINUTE_MS,
        };
        LastCall {
            id: label(&outcome.answer.id),
            model: model.to_owned(),
            usage,
            price: outcome.price,
            injected_tokens: self.injected_tokens,
            duration_ms: outcome.duration_ms,
            ended_ms: self.now_ms.saturating_add_unsigned(outcome.duration_ms),
            cache_lifetime_ms,
            first: earlier.is_none(),
            has_used_cache: usage.used_cache() || earlier.is_some_and(|call| call.has_used_cache),
        }
    }

    pub(super) fn recorded(
        &self,
        came_next: impl Fn(&Expected) -> bool,
        next_tools: Vec<String>,
        usage: Usage,
    ) -> Option<(Key, RecordedStep)> {
        let after = self.claim().filter(|_| !self.checks.is_empty())?;
        let taken = self
            .planned
            .iter()
            .map(|entries| entries.iter().map(|calls| calls.iter().all(&came_next)).collect())
            .collect();
        Some((
            after,
            RecordedStep {
                version: self.last_injection.as_ref().map(|injection| injection.instruction.version),
                wide: self.settings.wide,
                interrupted: self.interrupted,
                regretted: false,
                checks: self.checks.clone(),
                taken,
                next_tools,
                tokens: usage.context() + usage.output,
            },
        ))
    }

    pub(super) fn trace(&self, facts: &Facts, calls: Vec<(String, Vec<plan::Entry>)>) -> Trace {
        let without_result = |check: &Checked| Checked {
            entries: check.entries.clone(),
            verdicts: check.verdicts.clone(),
            result: String::new(),
            ancestors: check.ancestors.clone(),
        };
        Trace {
            checks: self.checks.iter().map(without_result).collect(),
            step: facts
                .step
                .as_ref()
                .map(|step| TracedStep { pair: step.pair.clone(), decision: step.decision }),
            verdicts: facts
                .verdicts
                .iter()
                .map(|verdict| TracedVerdict { pair: verdict.pair.clone(), regret: verdict.regret })
                .collect(),
            repairs: self.repairs.clone(),
            calls: calls.into_iter().map(|(tool, plan)| TracedCall { tool, plan }).collect(),
        }
    }
}
