//! Usage that never arrives, as when a stream is cut before its end. The provider bills the call all the same.

use super::Exchange;
use crate::cache::{PromptCache, Reusable, billed_input};
use crate::units::estimate_tokens;
use crate::wire::{Answer, Ending, Format, Metered, Request};

/// What a request is expected to be billed, before any output.
pub(super) fn expected(request: &Request<'_>, cache: &PromptCache) -> Metered {
    let opening_chars: usize =
        request.history.opening.iter().map(|text| text.escaped().len()).sum();
    let all_chars = cache.prefix.preamble_chars + opening_chars + cache.prefix.turn_chars;
    let new_chars = request.chars_from_turn(request.history.first_unseen());
    let continued = cache
        .last_call
        .as_ref()
        .filter(|call| cache.reusable == Reusable::Everything && call.usage.context() > 0);
    let usage = match continued {
        Some(call) => {
            let sent = call.usage.context() + estimate_tokens(new_chars);
            billed_input(sent, cache.likely_cached_tokens().unwrap_or(0), 0, call.usage)
        }
        None => billed_input(estimate_tokens(all_chars), 0, 0, Default::default()),
    };
    let mut expected = Metered::from(usage);
    if request.format != Format::Messages {
        expected.read_service_tier(request.service_tier());
    }
    expected
}

impl Exchange {
    pub(super) fn estimate_usage(&self, answer: &Answer) -> Option<Metered> {
        let written = estimate_tokens(answer.written_chars());
        let reported = &answer.metered;
        if reported.total().context() > 0 {
            // Messages reports its input at the start, and its output at the end.
            let mut partial = reported.clone();
            partial.usage.output = reported.usage.output.max(written);
            return (!answer.ending.is_answer() && reported.usage.output <= 1.max(written))
                .then_some(partial);
        }
        if matches!(answer.ending, Ending::Failed(_)) && written == 0 {
            return None;
        }
        let mut estimate = self.expected.clone();
        estimate.usage.output = reported.usage.output.max(written);
        estimate.stated_cost = reported.stated_cost;
        estimate.is_free_refusal = reported.is_free_refusal && written == 0;
        Some(estimate)
    }
}
