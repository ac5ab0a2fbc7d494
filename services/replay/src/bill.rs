//! What each step of a run would have cost with skips and with pruning, with the prompt cache priced.
//!
//! Sizes are the recorded ones. The provider's view differs from the recording by what Proxium adds and
//! removes, and the cache holds only what ended an earlier request.

use proxium_engine::agents::without_reminders;
use proxium_engine::cache::{Checkpoint, billed_input, surviving_tokens};
use proxium_engine::ledger::{Price, Usage};
use proxium_engine::plan::{ENTRY_CHARS, Injection};
use proxium_engine::prune::{self, MAX_LISTED, Sizes, Waiting, first_that_pays};
use proxium_engine::units::{Money, estimate_tokens};

use crate::{Run, Step};

/// The ids and tags around a call and its result, which pruning leaves.
const FRAMING_TOKENS: u64 = 40;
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

#[derive(Default)]
struct View {
    injected: u64,
    /// The end of each request that reached the provider, in the provider's view as it is now.
    ends: Vec<Checkpoint>,
    /// The same ends, in the recording.
    recorded_ends: Vec<u64>,
    blocks: usize,
    /// Marks that are not applied: the request that first showed their outputs, and the tokens that they remove.
    waiting: Vec<(usize, u64)>,
    /// The outputs that the next real call will be the first to see.
    unseen: Vec<(u64, Sizes)>,
    listed: usize,
    /// What a skipped call would have found in the cache. The next real one finds no more.
    cached_before_skips: Option<u64>,
}

pub(crate) fn each_step(run: &Run, prices: &[Price], features: Features<'_>) -> Vec<Money> {
    let injected =
        features.plans.map_or(0, |(injection, _)| injection.tokens(tools_of(&run.agent)));
    let writes = run.steps.iter().fold(Usage::default(), |sum, step| sum + step.usage());
    let mut view = View { injected, ..View::default() };
    let costs = run.steps.iter().zip(prices).enumerate().map(|(at, (step, price))| {
        // The agent compacted its history, and whatever Proxium had added or removed went with it.
        if at > 0 && step.usage().context() < run.steps[at - 1].usage().context() / 4 * 3 {
            view = View { injected, ..View::default() };
        }
        let usage = match features.plans.is_some_and(|(_, skips)| skips[at]) {
            true => view.skip(step),
            false => view.call(step, writes, price),
        };
        view.blocks += 1 + 2 * step.calls.len() + usize::from(!step.user.is_empty());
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
        self.cached_before_skips.get_or_insert(step.usage().cache_read);
        Usage { output: step.output_tokens() + estimate_tokens(ENTRY_CHARS), ..Usage::default() }
    }

    /// `writes` shows how the run's provider bills new input.
    fn call(&mut self, step: &Step, writes: Usage, price: &Price) -> Usage {
        let usage = step.usage();
        let recorded_hit =
            usage.cache_read.min(self.cached_before_skips.take().unwrap_or(u64::MAX));
        self.blocks += usize::from(!self.unseen.is_empty());
        let cached = self.place_of(recorded_hit).min(self.apply_marks(price, recorded_hit > 0));
        let (listed, marks) = self.list();
        let before = self.ends.last().map_or(self.injected, |end| end.tokens);
        let recorded_before = self.recorded_ends.last().copied().unwrap_or(0);
        let sent = (before + usage.context() + listed).saturating_sub(recorded_before);
        self.ends.push(Checkpoint { tokens: sent, blocks: self.blocks, is_cached: true });
        self.recorded_ends.push(usage.context());

        let example = if usage.cache_write + usage.cache_write_1h > 0 { usage } else { writes };
        Usage {
            output: step.output_tokens() + marks,
            ..billed_input(sent, cached, usage.input, example)
        }
    }

    /// Applies the marks that the gateway would. Returns how much of the cache survives that.
    fn apply_marks(&mut self, price: &Price, is_warm: bool) -> u64 {
        let Some((head, last)) = self
            .ends
            .first()
            .zip(self.ends.last())
            .map(|(first, last)| (first.tokens, last.tokens))
        else {
            return u64::MAX;
        };
        let survives = |request: usize| surviving_tokens(&self.ends[..request], self.blocks);
        let marks = self.waiting.iter().map(|&(request, removed_tokens)| Waiting {
            removed_tokens,
            following_tokens: last.saturating_sub(survives(request).unwrap_or(head)),
            fresh: request + 1 == self.ends.len() && survives(request).is_some(),
        });
        let Some(first) = first_that_pays(&marks.collect::<Vec<_>>(), price, is_warm) else {
            return u64::MAX;
        };
        let cached = survives(self.waiting[first].0).unwrap_or(head);
        for (request, removed) in self.waiting.drain(first..) {
            for end in &mut self.ends[request..] {
                end.tokens = end.tokens.saturating_sub(removed);
                end.is_cached = false;
            }
        }
        cached
    }

    /// Where a point of the recorded context lies in the provider's view.
    fn place_of(&self, recorded: u64) -> u64 {
        let after = self.recorded_ends.partition_point(|end| *end <= recorded);
        let place = match after.checked_sub(1) {
            Some(before) => self.ends[before].tokens + (recorded - self.recorded_ends[before]),
            None if self.ends.is_empty() || recorded == 0 => recorded,
            None => self.injected + recorded,
        };
        place.min(self.ends.get(after).map_or(u64::MAX, |end| end.tokens))
    }

    /// Lists the unseen outputs, and has the model mark them all. Returns the tokens of the inventory and of the marks.
    fn list(&mut self) -> (u64, u64) {
        self.unseen.truncate(MAX_LISTED - self.listed);
        let Some((_, first)) = self.unseen.first() else { return (0, 0) };
        let legend = if self.listed > 0 { 0 } else { first.legend };
        self.listed += self.unseen.len();
        let mut listed = legend + first.heading;
        let mut marks = 0;
        for (tokens, sizes) in self.unseen.drain(..) {
            listed += sizes.line;
            marks += sizes.mark;
            self.waiting.push((self.ends.len(), tokens.saturating_sub(sizes.placeholder)));
        }
        (listed, marks)
    }
}

/// The tokens of each large output, less the agent's reminders, which stay: its share of what the context grew by.
fn large_outputs(step: &Step, next: &Step) -> impl Iterator<Item = (u64, Sizes)> {
    let kept = step.output_tokens() + FRAMING_TOKENS * step.calls.len() as u64;
    let grown = next.usage().context().saturating_sub(step.usage().context() + kept);
    let chars = step.user.len() + step.calls.iter().map(|call| call.result.len()).sum::<usize>();
    let per_char = (grown as f64 / chars.max(1) as f64).min(1.0 / MIN_CHARS_PER_TOKEN);
    let large = step.calls.iter().filter(|call| {
        call.result.len() >= prune::Settings::default().min_output_chars.get() as usize
    });
    large.map(move |call| {
        (
            (without_reminders(&call.result).len() as f64 * per_char) as u64,
            Sizes::of(&"x".repeat((call.tool.len() + call.chars).min(200))),
        )
    })
}
