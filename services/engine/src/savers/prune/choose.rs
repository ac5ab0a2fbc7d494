//! Works out what each mark would remove, and chooses those that pay now.

use super::state::{Listed, Marked, Stage};
use super::timing::{Waiting, first_that_pays};
use super::{EDITOR, Pass, texts};
use crate::agents::{REMINDER_TAG, command_of, without_reminders};
use crate::budget::Budget;
use crate::cache::{Checkpoint, PromptCache, surviving_tokens};
use crate::keys::Key;
use crate::ledger::Price;
use crate::savers::Incoming;
use crate::units::estimate_tokens;
use crate::wire::{Request, Turn};

/// What resolving one request's marks may read, counting each pass over an output. The others wait.
const MAX_BYTES_READ: usize = 32 << 20;
/// The passes that it takes to cut an output into lines.
const PASSES_TO_SPLIT: usize = 16;
/// The lines that a conversation's marks may keep in all. Their numbers are in the journal.
const MAX_KEPT_LINES: usize = 100_000;

impl Pass {
    /// Works out what each new mark would remove.
    pub(super) fn resolve_marks(&mut self, request: &Request<'_>) {
        let budget = Budget::of(MAX_BYTES_READ);
        let mut kept_lines = self.state.kept_lines();
        for (listed, place) in self.state.outputs.iter_mut().zip(&self.positions) {
            let (Some(mark), Some(place)) = (&mut listed.mark, place) else { continue };
            let Stage::Written(keep) = &mark.stage else { continue };
            let output = place.output(request);
            let may_keep = mark.filters || output.mentions(REMINDER_TAG);
            let passes = if may_keep { PASSES_TO_SPLIT + keep.len() } else { 0 };
            let cost = output.size() * passes;
            if cost > MAX_BYTES_READ {
                mark.stage = Stage::Dropped;
                continue;
            }
            let Some(()) = budget.spend(cost) else { return };
            let lines = if may_keep { output.decoded_lines() } else { Vec::new() };
            // The agent's reminders can hold the user's instructions, so they always stay.
            let own = without_reminders(&lines.join("\n")).lines().count();
            let matches = |line: &str| keep.iter().any(|string| line.contains(string));
            mark.kept = (0..lines.len()).filter(|at| *at >= own || matches(&lines[*at])).collect();
            let left = texts::placeholder(listed.lines, &command_of(output.call()), mark.filters)
                .chars()
                .count()
                + mark.kept.iter().map(|at| lines[*at].chars().count() + 1).sum::<usize>();
            mark.removed_tokens =
                estimate_tokens(listed.chars).saturating_sub(estimate_tokens(left));
            let found_nothing = mark.filters && mark.kept.first().is_none_or(|first| *first >= own);
            if found_nothing
                || mark.removed_tokens == 0
                || kept_lines + mark.kept.len() > MAX_KEPT_LINES
            {
                mark.stage = Stage::Dropped;
                mark.kept = Vec::new();
            } else {
                mark.stage = Stage::Waiting;
                kept_lines += mark.kept.len();
            }
        }
    }

    pub(super) fn apply_marks(&mut self, incoming: &Incoming<'_>, cache: &mut PromptCache) {
        let request = incoming.request;
        let present = self.state.outputs.iter().zip(&self.positions).enumerate();
        let waiting: Vec<(usize, usize, &Listed, &Marked)> = present
            .filter_map(|(at, (listed, place))| {
                let mark = listed.mark.as_ref().filter(|mark| mark.stage == Stage::Waiting)?;
                Some((at, place.filter(|place| place.intact)?.turn, listed, mark))
            })
            .collect();
        if waiting.is_empty() {
            return;
        }
        let (checkpoints, end) = self.checkpoints(request);
        let opening =
            estimate_tokens(request.history.opening.iter().map(|text| text.escaped().len()).sum());
        let timing = |(_, turn, listed, mark): &(usize, usize, &Listed, &Marked)| {
            let surviving = surviving_tokens(&checkpoints[..=*turn], end.blocks);
            Waiting {
                removed_tokens: mark.removed_tokens,
                following_tokens: surviving
                    .map_or(opening + end.tokens, |tokens| end.tokens - tokens),
                fresh: listed.turn == self.state.turns && surviving.is_some(),
            }
        };
        let marks: Vec<Waiting> = waiting.iter().map(timing).collect();
        let cached = cache.likely_cached_tokens();
        let price = Price::relative(cache.last_call.as_ref().and_then(|call| call.price));
        let Some(first) = first_that_pays(&marks, &price, cached.is_some()) else { return };

        let removed: u64 = marks[first..].iter().map(|mark| mark.removed_tokens).sum();
        let still_sent = cached.unwrap_or(0).saturating_sub(removed);
        cache.set_rewrite(EDITOR, cache.reusable.lost_to_history_edit(still_sent));
        let edited_turn = waiting[first].1;
        let chosen = waiting[first..].iter().map(|(at, ..)| *at);
        for at in chosen.collect::<Vec<_>>() {
            self.state.outputs[at].mark.iter_mut().for_each(|mark| mark.stage = Stage::Applied);
        }
        if incoming.is_bound {
            let later =
                request.history.turns[edited_turn + 1..].iter().flat_map(|turn| &turn.thinking);
            self.state.dropped_thinking.extend(later.map(|block| Key::of_thinking(block).short()));
            self.state.dropped_thinking.sort_unstable();
            self.state.dropped_thinking.dedup();
        }
    }

    /// The checkpoint before each turn, and the end of what the provider has seen. Tokens count from the first turn.
    fn checkpoints(&self, request: &Request<'_>) -> (Vec<Checkpoint>, Checkpoint) {
        let turns = &request.history.turns;
        let mut tokens: Vec<u64> = turns.iter().map(|turn| estimate_tokens(turn.size())).collect();
        let mut blocks: Vec<usize> = turns.iter().map(Turn::blocks).collect();
        let mut is_cached: Vec<bool> =
            turns.iter().skip(1).map(|next| next.skipped_call().is_none()).chain([false]).collect();
        for (listed, place) in self.state.outputs.iter().zip(&self.positions) {
            let Some(place) = place else { continue };
            blocks[place.turn] = turns[place.turn].blocks() + 1;
            if let Some(mark) = listed.applied() {
                tokens[place.turn] = tokens[place.turn].saturating_sub(mark.removed_tokens);
                is_cached[place.turn] = false;
            }
        }
        tokens[request.history.first_unseen()..].fill(0);
        let mut checkpoints = Vec::with_capacity(turns.len());
        let mut point = Checkpoint { is_cached: true, ..Checkpoint::default() };
        for at in 0..turns.len() {
            checkpoints.push(point);
            point = Checkpoint {
                tokens: point.tokens + tokens[at],
                blocks: point.blocks + blocks[at],
                is_cached: is_cached[at],
            };
        }
        // The request may yet get an inventory, which is one more block.
        (checkpoints, Checkpoint { blocks: point.blocks + 1, ..point })
    }
}
