//! Pruning's work on one request: list new outputs, apply the marks that pay, and write the edits.

use std::collections::HashMap;

use super::state::{Listed, MAX_LISTED, Marked, Stage};
use super::timing::{Waiting, first_that_pays};
use super::{Mode, State, texts};
use crate::agents::{REMINDER_TAG, command_of, without_reminders};
use crate::budget::Budget;
use crate::cache::{Checkpoint, Editor, PromptCache, surviving_tokens};
use crate::keys::{Key, Keyer};
use crate::ledger::{Price, label};
use crate::savers::{Endpoint, Incoming};
use crate::units::estimate_tokens;
use crate::wire::{Format, MESSAGE_TOKENS, Request, Rewrite, ToolOutput, Turn};

/// What resolving one request's marks may read, counting each pass over an output. The others wait.
const MAX_BYTES_READ: usize = 32 << 20;
/// The passes that it takes to cut an output into lines.
const PASSES_TO_SPLIT: usize = 16;
/// The lines that a conversation's marks may keep in all. Their numbers are in the journal.
const MAX_KEPT_LINES: usize = 100_000;

#[derive(Debug, Default)]
pub(crate) struct Pass {
    /// As this request leaves it, if it succeeds.
    pub(crate) state: State,
    /// Where each listed output is in the request, if it is there.
    pub(super) positions: Vec<Option<Position>>,
    /// How many of the outputs were listed before this request.
    pub(super) listed_before: usize,
    pub(super) on: bool,
    /// Pruning is on, and stays out because the conversation is bound.
    pub(super) is_held_back: bool,
    /// Pruning is on, and the request cannot get new edits.
    pub(super) is_frozen: bool,
    /// The model call before this one did nothing but fetch pruned outputs again.
    pub(super) only_refetched: bool,
    /// Tokens added by earlier requests, and by this one.
    pub(super) added_before: u64,
    pub(super) added_now: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    turn: usize,
    /// Among the turn's results.
    result: usize,
    /// The turn that its inventory follows.
    inventory: Option<usize>,
    /// False if the agent has cleared it since.
    pub(super) intact: bool,
}

impl Position {
    fn output<'r, 'a>(self, request: &'r Request<'a>) -> ToolOutput<'r, 'a> {
        request.history.turns[self.turn].output(self.result)
    }
}

impl Pass {
    pub(crate) fn begin(state: State, incoming: &Incoming<'_>, cache: &mut PromptCache) -> Self {
        let Incoming { request, policy, is_bound, .. } = *incoming;
        let settings = policy.settings.prune;
        let on = settings.mode == Mode::On;
        let is_held_back = on && is_bound && !settings.drop_thinking;
        let may_change = policy.endpoint == Endpoint::Answer
            && !request.provider_holds_state
            && !request.many_choices;
        let is_frozen = on && !may_change;
        let mut pass = Self {
            listed_before: state.outputs.len(),
            state,
            on,
            is_held_back,
            is_frozen,
            ..Self::default()
        };

        // Signed thinking will cover the tools, so they can get the argument only before the first answer.
        let may_be_new = request.history.turns.is_empty() || incoming.is_state_unknown;
        let will_be_bound = incoming.checks_signatures && request.format == Format::Messages;
        if on && settings.drop_thinking && will_be_bound && may_be_new {
            pass.state.argument = true;
        } else if !on && !is_bound && std::mem::take(&mut pass.state.argument) {
            let cached = cache.likely_cached_tokens().unwrap_or(0);
            cache.set_rewrite(Editor::Pruning, cache.reusable.lost_to_preamble_edit(cached));
        }
        pass.locate(request, incoming.keyer);
        if may_change && on && !is_held_back {
            pass.resolve_marks(request);
            pass.apply_marks(incoming, cache);
            pass.list_unseen(incoming);
        } else if may_change && is_held_back {
            let marks = pass.state.outputs.iter_mut().filter_map(|output| output.mark.as_mut());
            marks
                .filter(|mark| mark.stage != Stage::Applied)
                .for_each(|mark| mark.stage = Stage::Dropped);
        }
        pass
    }

    /// Whether the answer may end in marks.
    pub(crate) fn expects_marks(&self) -> bool {
        !self.state.outputs.is_empty() || (self.on && !self.is_held_back)
    }

    fn locate(&mut self, request: &Request<'_>, keyer: Keyer) {
        if self.state.outputs.is_empty() {
            return;
        }
        let mut found: HashMap<u64, (usize, usize)> =
            HashMap::with_capacity(request.history.turns.len());
        for (at, turn) in request.history.turns.iter().enumerate() {
            for (place, result) in turn.results.iter().enumerate() {
                found.entry(keyer.of_result(result, at)).or_insert((at, place));
            }
        }
        let positions = self.state.outputs.iter().map(|listed| {
            let (turn, result) = *found.get(&listed.key)?;
            let intact = request.history.turns[turn].output(result).size() >= listed.chars / 2;
            Some(Position {
                turn,
                result,
                inventory: found.get(&listed.after).map(|(turn, _)| *turn),
                intact,
            })
        });
        self.positions = positions.collect();
    }

    /// Works out what each new mark would remove.
    fn resolve_marks(&mut self, request: &Request<'_>) {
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

    fn apply_marks(&mut self, incoming: &Incoming<'_>, cache: &mut PromptCache) {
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
        cache.set_rewrite(Editor::Pruning, cache.reusable.lost_to_history_edit(still_sent));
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

    fn list_unseen(&mut self, incoming: &Incoming<'_>) {
        let Incoming { request, keyer, .. } = incoming;
        let turns = &request.history.turns;
        let least = incoming.policy.settings.prune.min_output_chars.get() as usize;
        let Some(last) = turns.last().and_then(|turn| turn.results.last()) else { return };
        let last_turn = turns.len() - 1;
        let first_unseen = request.history.first_unseen();
        let after = keyer.of_result(last, last_turn);
        let unseen =
            (first_unseen..turns.len()).flat_map(|at| turns[at].outputs().map(move |n| (at, n)));
        for (turn, result) in unseen.take(MAX_LISTED) {
            let output = turns[turn].output(result);
            let key = keyer.of_result(&turns[turn].results[result], turn);
            if output.size() < least || self.state.outputs.len() == MAX_LISTED {
                continue;
            }
            let chars = output.decoded_chars();
            if chars < least || self.state.outputs.iter().any(|listed| listed.key == key) {
                continue;
            }
            let command = Key::of([command_of(output.call()).as_bytes()]).short();
            let again = self
                .state
                .outputs
                .iter()
                .any(|old| old.command == command && old.applied().is_some());
            self.only_refetched |= again && turn == first_unseen && turns[turn].calls.len() == 1;
            if self.state.outputs.is_empty() {
                self.state.explained_argument = self.state.argument;
            }
            self.positions.push(Some(Position {
                turn,
                result,
                inventory: Some(last_turn),
                intact: true,
            }));
            // A pod holds many copies of the list, and doubling would leave each half empty.
            self.state.outputs.reserve_exact(1);
            self.state.outputs.push(Listed {
                id: self.state.new_id(key),
                tool: label(&output.call().name.text()),
                lines: output.escaped_lines().count(),
                turn: self.state.turns + 1,
                mark: None,
                key,
                after,
                command,
                chars,
                again,
            });
        }
    }

    /// `inside_result` is for servers that take no user message after a tool's.
    pub(crate) fn edit<'a>(
        &mut self,
        request: &Request<'a>,
        rewrite: &mut Rewrite<'_, 'a>,
        inside_result: bool,
    ) {
        let mut inventories: Vec<(usize, usize, String)> = Vec::new();
        for (at, (listed, place)) in self.state.outputs.iter().zip(&self.positions).enumerate() {
            let Some(place) = place else { continue };
            let output = place.output(request);
            let command = command_of(output.call());
            if let Some(mark) = listed.applied().filter(|_| place.intact) {
                rewrite.replace_output(
                    output,
                    &texts::placeholder(listed.lines, &command, mark.filters),
                    &mark.kept,
                );
            }
            let line = texts::inventory_line(&listed.id, listed.lines, &command);
            match (place.inventory, inventories.last_mut()) {
                (Some(turn), Some((_, last, lines))) if *last == turn => lines.push_str(&line),
                (Some(turn), _) => inventories.push((at, turn, line)),
                (None, _) => {}
            }
        }
        self.added_before = 0;
        self.added_now = 0;
        for (first, turn, lines) in inventories {
            let legend = if first == 0 {
                texts::legend(self.state.explained_argument)
            } else {
                String::new()
            };
            let text = texts::inventory(&legend, &lines);
            *(if first < self.listed_before {
                &mut self.added_before
            } else {
                &mut self.added_now
            }) += estimate_tokens(text.chars().count()) + MESSAGE_TOKENS;
            rewrite.add_note(turn, &text, inside_result);
        }
    }

    /// Adds the argument for marks, which is read on every call like an old inventory. Call it after [`Self::edit`].
    pub(crate) fn edit_tools(&mut self, rewrite: &mut Rewrite<'_, '_>) {
        if self.state.argument {
            self.added_before += estimate_tokens(rewrite.add_mark_argument());
        }
    }
}
