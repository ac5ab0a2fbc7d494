//! Which of Codex's steps only polled a silent command, and what the gateway would have saved by polling for it.

use proxium_engine::ledger::{Price, Usage};
use proxium_engine::plan::{MAX_WAIT_SECONDS, Poll, is_poll};
use proxium_engine::units::Money;

use crate::{Run, Step};

/// A result that is only a header adds less than this to the context.
const EMPTY_RESULT_TOKENS: u64 = 100;

pub(crate) fn each_step(run: &Run, prices: &[Price]) -> Vec<Money> {
    let mut saved = vec![Money(0); run.steps.len()];
    // When the present row of polls began.
    let mut began = None;
    for (at, pair) in run.steps.windows(2).enumerate() {
        let (before, step) = (&pair[0], &pair[1]);
        let ended = run.steps.get(at + 2).and_then(|next| next.at).or(step.at);
        let waited = step.at.zip(ended).map_or(0.0, |(now, end)| end - *began.get_or_insert(now));
        if !polls(step) || !brought_nothing(before, step) || waited > MAX_WAIT_SECONDS {
            began = None;
            continue;
        }
        let avoided = Usage {
            cache_read: before.usage().context(),
            output: step.usage().output,
            ..Usage::default()
        };
        // One in ten goes to the model.
        saved[at + 1] = prices[at + 1].cost(avoided).share(9, 10);
    }
    saved
}

fn polls(step: &Step) -> bool {
    let [call] = &step.calls[..] else { return false };
    is_poll(&call.tool, &call.args.as_str().map_or_else(|| call.args.to_string(), str::to_owned))
}

/// Where a recording has no results, the context's growth tells.
fn brought_nothing(step: &Step, next: &Step) -> bool {
    let [call] = &step.calls[..] else { return false };
    let grown = next.usage().context().saturating_sub(step.usage().context() + step.usage().output);
    step.user.is_empty()
        && if call.result.is_empty() {
            grown < EMPTY_RESULT_TOKENS
        } else {
            Poll::after(&call.result).is_some()
        }
}
