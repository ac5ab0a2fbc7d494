//! Answers with the planned call, and calls no model.

use super::Pass;
use crate::cache::LastCall;
use crate::ledger::{Counts, Price};
use crate::savers::plan::{Decision, Expected, Facts, Metric, PlanReuse, Step, UnjudgedSkip};
use crate::savers::{Settled, Skip};
use crate::units::{Money, estimate_tokens};
use crate::wire::{Format, Request, SyntheticAnswer, SyntheticCall, Usage};

impl Pass {
    pub(super) fn planned_answer(
        &self,
        request: &Request<'_>,
        last_call: &LastCall,
        now_ms: i64,
    ) -> Option<Skip> {
        let step = self.next_step.as_ref().filter(|step| step.may_skip)?;
        let selection = step.selection.as_ref()?;
        let context = self.context_tokens(request, last_call)?;
        let calls = selection.calls.iter().zip(0..).map(|(planned, place)| {
            SyntheticCall::new(
                request.format,
                self.profile,
                &planned.tool,
                &planned.args,
                self.seed.wrapping_add(place),
            )
        });
        // With a provider that reports no usage, the request's size is all that there is to go by.
        let reported = if last_call.usage.context() == 0 {
            estimate_tokens(request.text().len())
        } else {
            context
        };
        let answer = SyntheticAnswer { calls: calls.collect(), context_tokens: reported, now_ms };

        // The provider sees nothing of this request, so its view is still the last real call's.
        let mut state = self.before.clone();
        let made = answer
            .calls
            .iter()
            .map(|call| (call.call_id.clone(), call.tool.clone(), call.arguments.clone()));
        let avoided = avoided_usage(request.format, last_call, context, answer.output_tokens());
        state.unjudged_skips.push(UnjudgedSkip {
            after: step.claim,
            pair: selection.pair.clone(),
            calls: made.collect(),
            context_tokens: context + answer.output_tokens(),
            credit: last_call.price.map_or(Money(0), |price| price.cost(avoided)),
            assumed_credit: last_call.price.is_none().then(|| Price::CAUTIOUS.cost(avoided)),
            in_auto_mode: request.safeguards.is_set(),
        });
        let tools: Vec<String> = answer.calls.iter().map(|call| call.tool.to_string()).collect();
        let is_made = |expected: &Expected| {
            selection
                .calls
                .iter()
                .any(|made| expected.tool == made.tool && expected.args == made.args)
        };
        let facts = Facts {
            step: Some(Step {
                after: step.claim,
                pair: selection.pair.clone(),
                decision: Decision::Skip,
                saved: saved(last_call),
            }),
            recorded: step.recorded(is_made, tools.clone(), last_call.usage),
            ..self.blank_facts()
        };
        let mut settled = Settled {
            plans: selection.chain(&answer.calls.last()?.call_id).into_iter().collect(),
            plan_trace: self.trace(&facts, tools.into_iter().map(|tool| (tool, Vec::new()))),
            ..Settled::default()
        };
        settled.facts.plan = facts;
        settled.states.set::<PlanReuse>(state);
        Some(Skip {
            reply: answer.reply(request),
            first_call_id: answer.calls.first()?.call_id.clone(),
            settled,
        })
    }

    /// An estimate of the context that a model would have read now.
    pub(super) fn context_tokens(
        &self,
        request: &Request<'_>,
        last_call: &LastCall,
    ) -> Option<u64> {
        let after_last_call = last_call.usage.context() + last_call.usage.output;
        let before =
            self.before.unjudged_skips.last().map_or(after_last_call, |skip| skip.context_tokens);
        Some(before + estimate_tokens(request.history.turns.last()?.followed_by_chars()))
    }
}

/// One read of the context as it would be without Proxium, and the call's own output. The results
/// that the skipped call would have written to the cache are written by the next call instead.
pub(super) fn avoided_usage(
    format: Format,
    last_call: &LastCall,
    context: u64,
    output: u64,
) -> Usage {
    // The last answer's output is mostly thinking and plan, which are not read again.
    let read = context.saturating_sub(last_call.injected_tokens + last_call.usage.output);
    match last_call.expects_cache(format) {
        true => Usage { cache_read: read, output, ..Usage::default() },
        false => Usage { input: read, output, ..Usage::default() },
    }
}

/// A skip is credited with the last real call.
fn saved(last_call: &LastCall) -> Counts {
    let mut saved = Counts::default();
    saved.add(Metric::SavedInputTokens, last_call.usage.uncached());
    saved.add(Metric::SavedCachedInputTokens, last_call.usage.cache_read);
    saved.add(Metric::SavedOutputTokens, last_call.usage.output);
    saved.add(Metric::SavedMoney, last_call.price.map_or(0, |price| price.cost(last_call.usage).0));
    saved.add(Metric::SavedWaitMs, last_call.duration_ms);
    saved
}
