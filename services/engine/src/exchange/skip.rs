//! Answers with the planned call, and calls no model.

use super::{Exchange, Settlement};
use crate::journal::{Entry, LastCall, UndecidedSkip};
use crate::ledger::{Counts, Decision, Facts, Metric, Step, Usage};
use crate::plan::Expected;
use crate::units::{Money, estimate_tokens};
use crate::wire::{Reply, Request, SyntheticAnswer, SyntheticCall};

impl Exchange {
    /// The reply and its entry in the books, if this request is skipped.
    pub fn skip(&self, request: &Request<'_>) -> Option<(Reply, Settlement)> {
        let selection = self.selection.as_ref().filter(|_| self.may_skip)?;
        let (after, last_call) = (self.claim()?, self.conversation.last_call.as_ref()?);

        let before = self
            .conversation
            .undecided
            .last()
            .map_or(last_call.usage.context() + last_call.usage.output, |skip| skip.context_tokens);
        let context = before + estimate_tokens(request.history.turns.last()?.followed_by_chars());
        // With a provider that reports no usage, the request's size is all that there is to go by.
        let reported =
            if last_call.usage.context() == 0 { estimate_tokens(request.text().len()) } else { context };
        let calls = selection.calls.iter().zip(0..).map(|(planned, place)| {
            SyntheticCall::new(
                self.format,
                self.profile,
                &planned.tool,
                &planned.args,
                self.seed.wrapping_add(place),
            )
        });
        let answer =
            SyntheticAnswer { calls: calls.collect(), context_tokens: reported, now_ms: self.now_ms };
        let (first, last) = (answer.calls.first()?, answer.calls.last()?);

        let mut conversation = self.conversation.clone();
        // The provider sees nothing of this request, so its view is still the last real call's.
        conversation.injection.clone_from(&self.last_injection);
        conversation.mode_on = self.last_mode_on;
        conversation.edited = true;
        conversation.undecided.push(UndecidedSkip {
            after,
            pair: selection.pair.clone(),
            calls: answer
                .calls
                .iter()
                .map(|call| (call.call_id.clone(), call.tool.clone(), call.arguments.clone()))
                .collect(),
            context_tokens: context + answer.output_tokens(),
            credit: self.cautious_credit(last_call, context, answer.output_tokens()),
        });
        let tools: Vec<String> = answer.calls.iter().map(|call| call.tool.to_string()).collect();
        let plans = selection.chain(&last.call_id).into_iter().collect();

        let mut counts = Counts::default();
        counts.add(Metric::Priced, last_call.price.is_some());
        let facts = Facts {
            settings: self.settings,
            at_ms: self.now_ms,
            model: last_call.model.clone(),
            counts,
            step: Some(Step {
                after,
                pair: selection.pair.clone(),
                decision: Decision::Skip,
                saved: saved(last_call),
            }),
            recorded: self.recorded(
                |expected| {
                    selection
                        .calls
                        .iter()
                        .any(|planned| expected.tool == planned.tool && expected.args == planned.args)
                },
                tools.clone(),
                last_call.usage,
            ),
            ..Facts::default()
        };
        let settlement = Settlement {
            conversation: conversation.id,
            trace: self.trace(&facts, tools.into_iter().map(|tool| (tool, Vec::new())).collect()),
            entry: Some((
                self.keyer.of_skip(&first.call_id),
                Entry { conversation, plans, restore: Vec::new() },
            )),
            urgent: true,
            usage: Usage::default(),
            cost: Some(Money(0)),
            facts,
        };
        Some((answer.reply(request), settlement))
    }

    /// One read of the context as it would be without Proxium, and the call's own output. The results
    /// that the skipped call would have written to the cache are written by the next call instead.
    fn cautious_credit(&self, last_call: &LastCall, context: u64, output: u64) -> Money {
        // The last answer's output is mostly thinking and plan, which are not read again.
        let read = context.saturating_sub(last_call.injected_tokens + last_call.usage.output);
        let usage = match last_call.expects_cache(self.format) {
            true => Usage { cache_read: read, output, ..Usage::default() },
            false => Usage { input: read, output, ..Usage::default() },
        };
        last_call.price.map_or(Money(0), |price| price.cost(usage))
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

/// The skipped calls, to compare with the next answer, and whether a tool of theirs failed.
pub(super) fn on_trial(request: &Request<'_>, skip: &UndecidedSkip) -> (Vec<Expected>, bool) {
    let results = request.history.turns.iter().rev().flat_map(|turn| &turn.results);
    let mut own = results.filter(|result| skip.calls.iter().any(|(id, ..)| result.call_id.is(id)));
    let calls = skip.calls.iter().map(|(_, tool, args)| Expected {
        tool: tool.clone(),
        ..Expected::new(request, &tool.to_string(), args)
    });
    (calls.collect(), own.any(crate::plan::tool_failed))
}
