//! What each step of a run would have cost with skips and with pruning, with the prompt cache priced.
//!
//! Sizes are the recorded ones. The provider's view differs from the recording by what Proxium adds and
//! removes, and the cache holds only what ended an earlier request.

use proxium_engine::ledger::{Price, Usage};
use proxium_engine::plan::Injection;
use proxium_engine::prune::{self, Sizes};
use proxium_engine::units::{Money, estimate_tokens};

use crate::{Run, Step};

/// An entry's label, guard and punctuation.
const ENTRY_CHARS: usize = 100;
/// No tokenizer makes tool output denser than this. It bounds a size that is read from the context's growth.
const MIN_CHARS_PER_TOKEN: f64 = 2.5;

/// What the recordings do not say: how many tools each call carried.
pub(crate) fn tools_of(agent: &str) -> usize {
    if agent == "claude-code" { 20 } else { 10 }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Features<'a> {
    /// With the steps that are skipped.
    pub(crate) plans: Option<(&'a Injection, &'a [bool])>,
    pub(crate) pruning: bool,
}

/// The end of a request that reached the provider.
#[derive(Clone, Copy)]
struct End {
    recorded: u64,
    /// Where that point lies in the provider's view now.
    now: u64,
}

#[derive(Default)]
struct View {
    injected: u64,
    ends: Vec<End>,
    /// Tokens that the last real call's marks remove.
    marked: u64,
    /// The outputs that the next real call will be the first to see.
    unseen: Vec<(u64, Sizes)>,
    has_listed: bool,
    /// What a skipped call would have found in the cache. The next real one finds no more.
    cached_before_skips: Option<u64>,
}

pub(crate) fn each_step(run: &Run, prices: &[Price], features: Features<'_>) -> Vec<Money> {
    let injected = features.plans.map_or(0, |(injection, _)| injection.tokens(tools_of(&run.agent)));
    let writes = run.steps.iter().fold(Usage::default(), |sum, step| sum + step.usage);
    let mut view = View { injected, ..View::default() };
    let costs = run.steps.iter().zip(prices).enumerate().map(|(at, (step, price))| {
        // The agent compacted its history, and whatever Proxium had added or removed went with it.
        if at > 0 && step.usage.context() < run.steps[at - 1].usage.context() / 4 * 3 {
            view = View { injected, ..View::default() };
        }
        let usage = match features.plans.is_some_and(|(_, skips)| skips[at]) {
            true => view.skip(step),
            false => view.call(step, writes),
        };
        if let Some(next) = run.steps.get(at + 1).filter(|_| features.pruning) {
            view.unseen.extend(large_outputs(step, next));
        }
        price.cost(usage)
    });
    costs.collect()
}

impl View {
    /// Its thinking and prose still get written, and its calls are written as a plan.
    fn skip(&mut self, step: &Step) -> Usage {
        self.cached_before_skips.get_or_insert(step.usage.cache_read);
        Usage { output: step.output_tokens() + estimate_tokens(ENTRY_CHARS), ..Usage::default() }
    }

    /// `writes` shows how the run's provider bills new input.
    fn call(&mut self, step: &Step, writes: Usage) -> Usage {
        let usage = step.usage;
        let recorded_hit = usage.cache_read.min(self.cached_before_skips.take().unwrap_or(u64::MAX));
        let mut cached = self.place_of(recorded_hit);
        let marked = std::mem::take(&mut self.marked);
        if marked > 0 {
            cached = cached.min(self.ends.iter().rev().nth(1).map_or(0, |end| end.now));
            self.ends.last_mut().into_iter().for_each(|end| end.now = end.now.saturating_sub(marked));
        }
        let (listed, marks) = self.list();
        let before = self.ends.last().copied().unwrap_or(End { recorded: 0, now: self.injected });
        let sent = (before.now + usage.context() + listed).saturating_sub(before.recorded);
        self.ends.push(End { recorded: usage.context(), now: sent });

        let cache_read = cached.min(sent);
        let new = sent - cache_read;
        let kinds = if usage.cache_write + usage.cache_write_1h > 0 { usage } else { writes };
        let all_writes = kinds.cache_write + kinds.cache_write_1h;
        let written = if all_writes == 0 { 0 } else { new.saturating_sub(usage.input) };
        let cache_write_1h =
            Money(written.cast_signed()).share(kinds.cache_write_1h, all_writes).0.unsigned_abs();
        Usage {
            input: new - written,
            cache_read,
            cache_write: written - cache_write_1h,
            cache_write_1h,
            output: step.output_tokens() + marks,
        }
    }

    /// Where a point of the recorded context lies in the provider's view.
    fn place_of(&self, recorded: u64) -> u64 {
        let after = self.ends.partition_point(|end| end.recorded <= recorded);
        let start =
            End { recorded: 0, now: if self.ends.is_empty() || recorded == 0 { 0 } else { self.injected } };
        let before = after.checked_sub(1).map_or(start, |at| self.ends[at]);
        (before.now + recorded.saturating_sub(before.recorded))
            .min(self.ends.get(after).map_or(u64::MAX, |end| end.now))
    }

    /// Lists the unseen outputs, and has the model mark them all. Returns the tokens of the inventory and of the marks.
    /// A mark on an output that was only just seen applies at once, so none of them waits.
    fn list(&mut self) -> (u64, u64) {
        let Some((_, first)) = self.unseen.first() else { return (0, 0) };
        let legend = if std::mem::replace(&mut self.has_listed, true) { 0 } else { first.legend };
        let (mut listed, mut marks) = (legend + first.heading, 0);
        for (tokens, sizes) in self.unseen.drain(..) {
            (listed, marks) = (listed + sizes.line, marks + sizes.mark);
            self.marked += tokens.saturating_sub(sizes.placeholder);
        }
        (listed, marks)
    }
}

/// Each large output's tokens: its share of what the context grew by.
fn large_outputs(step: &Step, next: &Step) -> impl Iterator<Item = (u64, Sizes)> {
    let grown = next.usage.context().saturating_sub(step.usage.context() + step.output_tokens());
    let chars = step.user.len() + step.calls.iter().map(|call| call.result.len()).sum::<usize>();
    let per_char = (grown as f64 / chars.max(1) as f64).min(1.0 / MIN_CHARS_PER_TOKEN);
    let large = step
        .calls
        .iter()
        .filter(|call| call.result.len() >= prune::Settings::default().min_output_chars.get() as usize);
    large.map(move |call| {
        (
            (call.result.len() as f64 * per_char) as u64,
            Sizes::of(&"x".repeat((call.tool.len() + call.chars).min(200))),
        )
    })
}
