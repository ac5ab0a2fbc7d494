//! Turns the way a call ended into a journal entry and facts for the books.

use super::Exchange;
use crate::cache::{LastCall, Miss, lifetime_ms, marked_lifetime_ms};
use crate::conversation::Entry;
use crate::keys::Key;
use crate::ledger::{Counts, Metric, Price, Priced};
use crate::savers::{Answered, Endpoint, Facts, Settled, cheaper, plan, prune, warm};
use crate::units::Money;
use crate::wire::{Answer, CutArgument, Effort, Metered, Relay, Reply, Request, Usage, label};

/// What one answer may leave in the journal to be put back. A repair mends a signature that needed more.
const MAX_RESTORED_BYTES: usize = 128 * 1024;

#[derive(Debug, Default)]
pub struct Outcome {
    /// As far as it came. A refusal is an answer that ends as [`Ending::Failed`].
    pub answer: Answer,
    /// Present if [`Settle::estimate`] stands in for the answer's usage. The savers go only by what was reported.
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
    /// For the conversation that a compaction may start next, under the key of the agent's thread.
    pub handover: Option<(Key, Entry)>,
    /// The next request depends on the entry, so it should be stored before the answer's last event goes out.
    pub urgent: bool,
    /// What the provider billed.
    pub usage: Usage,
    pub cost: Option<Money>,
    pub facts: Facts,
    pub trace: plan::Trace,
    pub pruning: prune::Trace,
    pub cheaper_call: Option<cheaper::Trace>,
    /// As the provider got it.
    pub effort: Option<Effort>,
    pub cache_miss: Option<Miss>,
    pub pings: Option<warm::Schedule>,
}

impl Settlement {
    /// What a call cost, whatever the savers did. `model` stands in if the answer names none.
    pub fn of_bill(outcome: &Outcome, model: &str) -> Self {
        let usage = outcome.metered().total();
        let cost = outcome.priced.map(|priced| priced.cost);
        let facts = Facts {
            model: label(if outcome.answer.model.is_empty() {
                model
            } else {
                &outcome.answer.model
            }),
            counts: Counts::of_call(usage, cost, outcome.estimate.is_some()),
            ..Facts::default()
        };
        Self { usage, cost, facts, ..Self::default() }
    }
}

/// The end of a request to a provider, which is the same for an agent's call and for a ping.
pub trait Settle: Send + Sync + 'static {
    /// A relay that reads the answer, and cuts out what the agent must not get.
    fn relay(&self) -> Relay;

    /// What to bill in place of the answer's own usage, if that is missing or stops short. Ask only if the provider
    /// accepted the request.
    fn estimate(&self, answer: &Answer) -> Option<Metered>;

    /// Call it once, however the request ended.
    fn settle(self, outcome: &Outcome) -> Settlement;
}

impl Settle for Exchange {
    fn relay(&self) -> Relay {
        self.new_relay()
    }

    fn estimate(&self, answer: &Answer) -> Option<Metered> {
        self.estimate_usage(answer)
    }

    fn settle(mut self, outcome: &Outcome) -> Settlement {
        let answer = &outcome.answer;
        let bill = Settlement::of_bill(outcome, &self.call.model);
        let restore = self.cut_arguments(answer);
        let this_call = self.last_call(outcome, &bill.facts.model);
        let has_entry = self.leaves_entry(answer);

        let mut settled = Settled { facts: self.with_call(bill.facts), ..Settled::default() };
        if self.call.endpoint == Endpoint::Answer && answer.ending.is_answer() {
            settled.facts.ceilings.answers = 1;
            settled.facts.ceilings.cost =
                bill.cost.unwrap_or_else(|| Price::CAUTIOUS.cost(bill.usage));
        }
        for repair in &self.repairs {
            settled.facts.counts.add_kind(Metric::Repairs, repair);
        }
        let answered = Answered {
            answer,
            endpoint: self.call.endpoint,
            price: outcome.priced.map(|priced| priced.price),
            cache: &self.cache,
            was_repaired: !self.repairs.is_empty(),
            was_lengthened: self.needs().lengthens_marks,
            this_call: has_entry.then_some(&this_call),
        };
        for (_, pass) in self.passes.drain(..) {
            pass.settle(&answered, &mut settled);
        }

        let handover = self.call.thread.zip(settled.handover).filter(|_| has_entry);
        let handover = handover.map(|(thread, states)| (thread, Entry::of_states(states)));
        let mut entry = None;
        if has_entry {
            let mut conversation = self.conversation.clone();
            conversation.last_call =
                Some(LastCall { injected_tokens: settled.injected_tokens, ..this_call });
            conversation.states.update(settled.states);
            let new = Entry::new(
                conversation,
                settled.plans,
                restore,
                &self.conversation.states,
                self.call.seed,
            );
            entry = Some((self.call.keyer.of_answer(answer), new));
        }
        Settlement {
            conversation: self.conversation.id,
            entry,
            // A pod that missed the entry would lose an edit, draw the holdout's arm again, or not stop the pings.
            urgent: self.call.may_contain_edits
                || self.conversation.unit.is_some()
                || settled.pings.is_some()
                || handover.is_some(),
            handover,
            usage: bill.usage,
            cost: bill.cost,
            facts: settled.facts,
            trace: plan::Trace { repairs: self.repairs, ..settled.plan_trace },
            pruning: settled.prune_trace,
            cheaper_call: settled.cheaper_trace,
            effort: settled.effort,
            cache_miss: settled.cache_miss,
            pings: settled.pings,
        }
    }
}

impl Exchange {
    /// The reply and its entry in the books, if a saver answers this request itself.
    pub fn skip(&self, request: &Request<'_>) -> Option<(Reply, Settlement)> {
        let last_call = self.cache.last_call.as_ref()?;
        let skip = self.passes.iter().find_map(|(_, pass)| pass.skip(request, &self.cache))?;
        let Settled { mut facts, states, plans, plan_trace, .. } = skip.settled;
        facts.model.clone_from(&last_call.model);
        facts.counts.add(Metric::Priced, last_call.price.is_some());

        let mut conversation = self.conversation.clone();
        conversation.states.update(states);
        conversation.edited = true;
        let entry =
            Entry::new(conversation, plans, Vec::new(), &self.conversation.states, self.call.seed);
        let settlement = Settlement {
            conversation: self.conversation.id,
            entry: Some((self.call.keyer.of_skip(&skip.first_call_id), entry)),
            urgent: true,
            cost: Some(Money(0)),
            facts: self.with_call(facts),
            trace: plan_trace,
            ..Settlement::default()
        };
        Some((skip.reply, settlement))
    }

    /// Marks the exchange as one whose answer the agent will not get, since another target took the call over.
    /// Its costs still count, and nothing is learned from it.
    pub fn supersede(&mut self) {
        self.call.endpoint = Endpoint::Side;
    }

    fn leaves_entry(&self, answer: &Answer) -> bool {
        let is_empty =
            answer.calls.is_empty() && answer.signature.is_empty() && answer.text.is_empty();
        // Agents keep what they got of a stream that was cut.
        let is_kept = answer.ending.is_answer() || !is_empty;
        // An entry that is made without the real ones would hide them from the next request.
        is_kept && self.call.endpoint == Endpoint::Answer && !self.call.journal_incomplete
    }

    fn with_call(&self, facts: Facts) -> Facts {
        Facts {
            at_ms: self.call.now_ms,
            unit: self.call.unit,
            signs: self.call.signs,
            cap: Some(self.call.cap.clone()),
            ..facts
        }
    }

    /// What later requests must put back: all that signed thinking covers, and plans that the model is to see again.
    fn cut_arguments(&self, answer: &Answer) -> Vec<CutArgument> {
        if !self.call.may_contain_edits {
            return Vec::new();
        }
        let restores_plans = self.needs().restores_plans;
        let mut cut = Vec::new();
        for (place, call) in answer.calls.iter().enumerate() {
            let signed = place < answer.signed_calls;
            let marks = call.marks.iter().filter(|_| signed).map(|value| (value, true));
            let plan =
                call.plan.iter().filter(|_| signed || restores_plans).map(|value| (value, false));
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
        let needs = self.needs();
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
            cache_lifetime_ms: needs
                .cache_lifetime_ms
                .or(marked_lifetime_ms(needs.marks, usage))
                .unwrap_or_else(|| {
                    lifetime_ms(self.call.format, usage, earlier.map(|call| call.cache_lifetime_ms))
                }),
            first: earlier.is_none(),
            has_used_cache: usage.used_cache() || earlier.is_some_and(|call| call.has_used_cache),
            prefix: Some(self.cache.prefix),
            pinged_ms: 0,
        }
    }
}
