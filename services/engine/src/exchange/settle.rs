//! Turns the way a call ended into a journal entry and facts for the books.

use super::Exchange;
use crate::cache::{LastCall, Miss, lifetime_ms};
use crate::conversation::Entry;
use crate::keys::Key;
use crate::ledger::{Counts, Metric, Priced};
use crate::savers::{Answered, Endpoint, Facts, plan, prune, warm};
use crate::units::Money;
use crate::wire::{Answer, CutArgument, Metered, Reply, Request, Usage, label};

/// What one answer may leave in the journal to be put back. A repair mends a signature that needed more.
const MAX_RESTORED_BYTES: usize = 128 * 1024;

#[derive(Debug, Default)]
pub struct Outcome {
    /// As far as it came. A refusal is an answer that ends as [`Ending::Failed`].
    pub answer: Answer,
    /// Present if [`Exchange::estimate`] stands in for the answer's usage. The savers go only by what was reported.
    pub estimate: Option<Metered>,
    pub priced: Option<Priced>,
    pub duration_ms: u64,
}

impl Outcome {
    pub fn metered(&self) -> &Metered {
        self.estimate.as_ref().unwrap_or(&self.answer.metered)
    }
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
    pub trace: plan::Trace,
    pub pruning: prune::Trace,
    pub cache_miss: Option<Miss>,
    pub pings: Option<warm::Schedule>,
}

impl Exchange {
    /// The reply and its entry in the books, if plan reuse answers this request itself.
    pub fn skip(&self, request: &Request<'_>) -> Option<(Reply, Settlement)> {
        let last_call = self.cache.last_call.as_ref()?;
        let skip = self.passes.plan.skip(
            request,
            last_call,
            self.call.profile,
            self.call.now_ms,
            self.call.seed,
        )?;
        let plan::Settled { state, plans, facts, trace, .. } = skip.settled;
        let mut conversation = self.conversation.clone();
        conversation.plan = state;
        conversation.edited = true;
        let entry =
            Entry::new(conversation, plans, Vec::new(), &self.conversation.prune, self.call.seed);
        let mut counts = Counts::default();
        counts.add(Metric::Priced, last_call.price.is_some());
        let settlement = Settlement {
            conversation: self.conversation.id,
            entry: Some((self.call.keyer.of_skip(&skip.first_call_id), entry)),
            urgent: true,
            usage: Usage::default(),
            cost: Some(Money(0)),
            facts: self.facts(last_call.model.clone(), counts, facts),
            trace,
            ..Settlement::default()
        };
        Some((skip.reply, settlement))
    }

    pub fn settle(self, outcome: &Outcome) -> Settlement {
        let answer = &outcome.answer;
        let mut settlement = self.bill(outcome);
        let answered = Answered {
            answer,
            price: outcome.priced.map(|priced| priced.price),
            cache: &self.cache,
        };
        let facts = &mut settlement.facts;
        if self.call.endpoint == Endpoint::Side {
            self.passes.plan.count_costs(&answered, &mut facts.counts);
            return settlement;
        }
        let restore = self.cut_arguments(answer);
        let last_call = self.last_call(outcome, &facts.model);
        let plan = self.passes.plan.settle(&answered, !self.repairs.is_empty(), &mut facts.counts);
        let prune = self.passes.prune.settle(&answered, &mut facts.counts);
        facts.plan = plan.facts;
        settlement.pruning = prune.trace(&facts.counts);
        settlement.trace = plan::Trace { repairs: self.repairs, ..plan.trace };
        // A pod that missed the entry would draw the conversation's arm again.
        settlement.urgent = self.call.is_involved || self.conversation.unit.is_some();

        // Agents keep what they got of a stream that was cut.
        let is_empty =
            answer.calls.is_empty() && answer.signature.is_empty() && answer.text.is_empty();
        let is_kept = answer.ending.is_answer() || !is_empty;
        // An entry made on a guess would hide the real ones from the next request.
        let has_entry = is_kept && !self.call.is_guessing;
        let warm = self.passes.warm.settle(
            &answered,
            has_entry.then_some(&last_call),
            &mut settlement.facts.counts,
        );
        settlement.facts.warm = warm.facts;
        settlement.cache_miss = warm.miss;
        settlement.pings = warm.schedule;
        // The next call, on whichever pod, must learn that this one is held, or it would not stop the pings.
        settlement.urgent |= warm.schedule.is_some();
        if has_entry {
            let mut conversation = self.conversation;
            conversation.last_call =
                Some(LastCall { injected_tokens: plan.injected_tokens, ..last_call });
            conversation.plan = plan.state;
            conversation.warm = warm.state;
            let pruned_before = std::mem::replace(&mut conversation.prune, prune);
            let entry =
                Entry::new(conversation, plan.plans, restore, &pruned_before, self.call.seed);
            settlement.entry = Some((self.call.keyer.of_answer(answer), entry));
        }
        settlement
    }

    /// What the call cost, whatever the savers did.
    fn bill(&self, outcome: &Outcome) -> Settlement {
        let answer = &outcome.answer;
        let usage = outcome.metered().total();
        let cost = outcome.priced.map(|priced| priced.cost);
        let mut counts = Counts::of_call(usage, cost, outcome.estimate.is_some());
        self.repairs.iter().for_each(|repair| counts.add_kind(Metric::Repairs, repair));
        let model = label(if answer.model.is_empty() { &self.call.model } else { &answer.model });
        let facts = self.facts(model, counts, self.passes.plan.blank_facts());
        Settlement {
            conversation: self.conversation.id,
            usage,
            cost,
            facts,
            ..Settlement::default()
        }
    }

    fn facts(&self, model: String, counts: Counts, plan: plan::Facts) -> Facts {
        Facts {
            at_ms: self.call.now_ms,
            model,
            counts,
            plan,
            unit: self.call.unit,
            max_loss_bp: Some(self.call.max_loss_bp),
            ..Facts::default()
        }
    }

    /// What later requests must put back: all that signed thinking covers, and plans that the model is to see again.
    fn cut_arguments(&self, answer: &Answer) -> Vec<CutArgument> {
        let mut cut = Vec::new();
        for (place, call) in answer.calls.iter().enumerate().filter(|_| self.call.is_involved) {
            let signed = place < answer.signed_calls;
            let marks = call.marks.iter().filter(|_| signed).map(|value| (value, true));
            let plan = call
                .plan
                .iter()
                .filter(|_| signed || self.passes.plan.state.keeps_plans())
                .map(|value| (value, false));
            let argument = |(value, is_marks): (&String, bool)| CutArgument {
                call: place,
                value: value.clone(),
                is_marks,
                signed,
            };
            cut.extend(marks.chain(plan).map(argument));
        }
        let bytes: usize = cut.iter().map(|cut| cut.value.len()).sum();
        if bytes <= MAX_RESTORED_BYTES { cut } else { Vec::new() }
    }

    fn last_call(&self, outcome: &Outcome, model: &str) -> LastCall {
        let earlier = self.cache.last_call.as_ref();
        // A stream that is cut before its usage must not make the context look empty, or the cache cold.
        let has_no_usage = outcome.answer.usage().context() == 0;
        let usage =
            earlier.filter(|_| has_no_usage).map_or(outcome.answer.usage(), |call| call.usage);
        LastCall {
            id: label(&outcome.answer.id),
            model: model.to_owned(),
            usage,
            price: outcome.priced.map(|priced| priced.price),
            injected_tokens: 0,
            duration_ms: outcome.duration_ms,
            ended_ms: self.call.now_ms.saturating_add_unsigned(outcome.duration_ms),
            cache_lifetime_ms: self.passes.warm.lifetime_ms.unwrap_or_else(|| {
                lifetime_ms(self.call.format, usage, earlier.map(|call| call.cache_lifetime_ms))
            }),
            first: earlier.is_none(),
            has_used_cache: usage.used_cache() || earlier.is_some_and(|call| call.has_used_cache),
            prefix: Some(self.cache.prefix),
            pinged_ms: 0,
        }
    }
}
