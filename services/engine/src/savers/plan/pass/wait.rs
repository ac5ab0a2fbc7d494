//! Answers with a poll of a command that is still running, and calls no model.

use super::Pass;
use super::skip::avoided_usage;
use crate::cache::LastCall;
use crate::keys::Key;
use crate::savers::plan::waits::Waiting;
use crate::savers::plan::{Facts, Mode, PlanReuse, Settings, Wait, is_poll};
use crate::savers::{Answered, Endpoint, Incoming, Settled, Skip};
use crate::units::Money;
use crate::wire::{Format, Request, SyntheticAnswer, SyntheticCall};

/// One request in this many goes to the model, to measure how often it waits.
const SAMPLED: u64 = 10;

#[derive(Debug)]
pub(super) struct WaitStep {
    waiting: Waiting,
    claim: Key,
    may_skip: bool,
}

impl WaitStep {
    /// It adds nothing to a request, so it does not wait for the autopilot.
    pub(super) fn of(incoming: &Incoming<'_>) -> Option<Self> {
        let Incoming { request, policy, .. } = incoming;
        let mode = incoming.chosen.get::<Settings>().mode;
        if request.format != Format::Responses
            || mode == Mode::Off
            || policy.endpoint == Endpoint::Side
        {
            return None;
        }
        let waiting = Waiting::in_request(request)?;
        let claim = incoming.last_answer.as_ref()?.claim.derive("wait");
        let may_skip = mode != Mode::Shadow
            && waiting.has_time_left
            && policy.app.gates.waits.is_open()
            && !claim.short().is_multiple_of(SAMPLED);
        Some(Self { waiting, claim, may_skip })
    }

    pub(super) fn sample(&self, answered: &Answered<'_>) -> Wait {
        let Answered { answer, price, cache, .. } = answered;
        let has_waited =
            matches!(&answer.calls[..], [call] if is_poll(&call.tool.name, &call.arguments));
        let put_off =
            cache.last_call.as_ref().filter(|_| has_waited && self.waiting.is_first_put_off);
        let taken_back = price.zip(put_off).map_or(Money(0), |(price, last_call)| {
            let usage = answer.usage();
            price.cost(avoided_usage(Format::Responses, last_call, usage.context(), usage.output))
        });
        Wait::Sampled { claim: self.claim, has_waited, taken_back }
    }
}

impl Pass {
    pub(super) fn poll(
        &self,
        request: &Request<'_>,
        last_call: &LastCall,
        now_ms: i64,
    ) -> Option<Skip> {
        let WaitStep { waiting, claim, .. } = self.wait.as_ref().filter(|step| step.may_skip)?;
        let context_tokens = self.context_tokens(request, last_call)?;
        let call = SyntheticCall::new(
            request.format,
            self.profile,
            &waiting.tool,
            &waiting.arguments,
            self.seed,
        );
        let first_call_id = call.call_id.clone();
        let answer = SyntheticAnswer { calls: vec![call], context_tokens, now_ms };
        let avoided =
            avoided_usage(request.format, last_call, context_tokens, answer.output_tokens());
        let credit = last_call
            .price
            .filter(|_| !waiting.is_first_put_off)
            .map_or(Money(0), |price| price.cost(avoided));

        let mut settled = Settled::default();
        settled.facts.plan =
            Facts { wait: Some(Wait::Skipped { claim: *claim, credit }), ..self.blank_facts() };
        settled.states.set::<PlanReuse>(self.before.clone());
        Some(Skip { reply: answer.reply(request), first_call_id, settled })
    }
}
