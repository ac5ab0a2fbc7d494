//! Pruning's work on one request: list new outputs, apply the marks that pay, and write the edits.

use std::collections::HashMap;

use super::state::{Listed, MAX_LISTED, Marked, Stage};
use super::timing::{CACHE_LOOKBACK, Waiting, first_that_pays};
use super::{Mode, Pruning, Settings, texts};
use crate::journal::{Key, Keyer, LastCall};
use crate::ledger::Price;
use crate::plan::{REMINDER_TAG, command_of, without_reminders};
use crate::units::estimate_tokens;
use crate::wire::{MESSAGE_TOKENS, Request, Rewrite, ToolOutput, Turn};

pub(crate) struct Circumstances<'a> {
    pub(crate) settings: Settings,
    pub(crate) keyer: Keyer,
    /// The request may get new edits, and not only the old ones.
    pub(crate) may_change: bool,
    /// Signed thinking covers the history.
    pub(crate) bound: bool,
    /// The tools should carry the argument for marks, if nothing says that they went without it so far.
    pub(crate) wants_argument: bool,
    pub(crate) last_call: Option<&'a LastCall>,
    pub(crate) now_ms: i64,
}

#[derive(Debug, Default)]
pub(crate) struct Pass {
    /// As this request leaves it, if it succeeds.
    pub(crate) state: Pruning,
    /// Where each listed output is in the request, if it is there.
    pub(super) places: Vec<Option<Place>>,
    /// How many of the outputs were listed before this request.
    pub(super) listed_before: usize,
    pub(super) on: bool,
    /// Pruning is on, and stays out because the conversation is bound.
    pub(super) held_back: bool,
    /// The tokens that would have been read from the cache but for this request's edits.
    pub(super) rewrites_tokens: u64,
    /// The model call before this one did nothing but fetch pruned outputs again.
    pub(super) only_refetched: bool,
    /// Tokens added by earlier requests, and by this one.
    pub(super) added_before: u64,
    pub(super) added_now: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    turn: usize,
    /// Among the turn's results.
    result: usize,
    /// The turn that its inventory follows.
    inventory: Option<usize>,
    /// False if the agent has cleared it since.
    pub(super) intact: bool,
}

impl Place {
    fn output<'r, 'a>(self, request: &'r Request<'a>) -> ToolOutput<'r, 'a> {
        request.history.turns[self.turn].output(self.result)
    }
}

impl Pass {
    pub(crate) fn begin(request: &Request<'_>, state: Pruning, given: &Circumstances<'_>) -> Self {
        let on = given.settings.mode == Mode::On;
        let held_back = on && given.bound && !given.settings.drop_thinking;
        let mut pass = Self { listed_before: state.outputs.len(), state, on, held_back, ..Self::default() };
        if given.wants_argument {
            pass.state.argument = true;
        } else if !on && !given.bound && std::mem::take(&mut pass.state.argument) {
            let warm = given.last_call.filter(|call| call.may_be_cached(request.format, given.now_ms));
            pass.rewrites_tokens = warm.map_or(0, |call| call.usage.context());
        }
        pass.locate(request, given.keyer);
        if given.may_change && on && !held_back {
            pass.resolve_marks(request);
            pass.apply_marks(request, given);
            pass.list_unseen(request, given);
        } else if given.may_change && held_back {
            let marks = pass.state.outputs.iter_mut().filter_map(|output| output.mark.as_mut());
            marks.filter(|mark| mark.stage != Stage::Applied).for_each(|mark| mark.stage = Stage::Dropped);
        }
        pass
    }

    /// Whether the answer may end in marks.
    pub(crate) fn expects_marks(&self) -> bool {
        !self.state.outputs.is_empty() || (self.on && !self.held_back)
    }

    fn locate(&mut self, request: &Request<'_>, keyer: Keyer) {
        if self.state.outputs.is_empty() {
            return;
        }
        let mut found: HashMap<u64, (usize, usize)> = HashMap::with_capacity(request.history.turns.len());
        for (at, turn) in request.history.turns.iter().enumerate() {
            for (place, result) in turn.results.iter().enumerate() {
                found.entry(keyer.of_result(result, at)).or_insert((at, place));
            }
        }
        let places = self.state.outputs.iter().map(|listed| {
            let (turn, result) = *found.get(&listed.key)?;
            let intact = request.history.turns[turn].output(result).size() >= listed.chars / 2;
            Some(Place { turn, result, inventory: found.get(&listed.after).map(|(turn, _)| *turn), intact })
        });
        self.places = places.collect();
    }

    /// Works out what each new mark would remove.
    fn resolve_marks(&mut self, request: &Request<'_>) {
        for (listed, place) in self.state.outputs.iter_mut().zip(&self.places) {
            let (Some(mark), Some(place)) = (&mut listed.mark, place) else { continue };
            let Stage::Written(keep) = &mark.stage else { continue };
            let output = place.output(request);
            let may_keep = mark.filters || output.mentions(REMINDER_TAG);
            let lines = if may_keep { output.decoded_lines() } else { Vec::new() };
            // The agent's reminders can hold the user's instructions, so they always stay.
            let own = without_reminders(&lines.join("\n")).lines().count();
            let matches = |line: &str| keep.iter().any(|string| line.contains(string));
            mark.kept = (0..lines.len()).filter(|at| *at >= own || matches(&lines[*at])).collect();
            let left =
                texts::placeholder(listed.lines, &command_of(output.call()), mark.filters).chars().count()
                    + mark.kept.iter().map(|at| lines[*at].chars().count() + 1).sum::<usize>();
            mark.removed_tokens = estimate_tokens(listed.chars).saturating_sub(estimate_tokens(left));
            let found_nothing = mark.filters && mark.kept.first().is_none_or(|first| *first >= own);
            mark.stage =
                if found_nothing || mark.removed_tokens == 0 { Stage::Dropped } else { Stage::Waiting };
        }
    }

    fn apply_marks(&mut self, request: &Request<'_>, given: &Circumstances<'_>) {
        let present = self.state.outputs.iter().zip(&self.places).enumerate();
        let waiting: Vec<(usize, usize, &Listed, &Marked)> = present
            .filter_map(|(at, (listed, place))| {
                let mark = listed.mark.as_ref().filter(|mark| mark.stage == Stage::Waiting)?;
                Some((at, place.filter(|place| place.intact)?.turn, listed, mark))
            })
            .collect();
        if waiting.is_empty() {
            return;
        }
        let (following, all) = self.cached_tokens_from_each_turn(request);
        let marks: Vec<Waiting> = waiting
            .iter()
            .map(|(_, turn, listed, mark)| Waiting {
                removed_tokens: mark.removed_tokens,
                following_tokens: following[*turn].unwrap_or(all),
                fresh: listed.turn == self.state.turns && following[*turn].is_some(),
            })
            .collect();
        let warm = given.last_call.filter(|call| call.may_be_cached(request.format, given.now_ms));
        let price = Price::relative(given.last_call.and_then(|call| call.price));
        let Some(first) = first_that_pays(&marks, &price, warm.is_some()) else { return };

        let removed: u64 = marks[first..].iter().map(|mark| mark.removed_tokens).sum();
        self.rewrites_tokens = warm.map_or(0, |call| call.usage.context().saturating_sub(removed));
        let (edited_turn, chosen) = (waiting[first].1, waiting[first..].iter().map(|(at, ..)| *at));
        for at in chosen.collect::<Vec<_>>() {
            self.state.outputs[at].mark.iter_mut().for_each(|mark| mark.stage = Stage::Applied);
        }
        if given.bound {
            let later = request.history.turns[edited_turn + 1..].iter().flat_map(|turn| &turn.thinking);
            self.state.dropped_thinking.extend(later.map(|block| Key::of_thinking(block).short()));
            self.state.dropped_thinking.sort_unstable();
            self.state.dropped_thinking.dedup();
        }
    }

    /// For each turn, the cached tokens that an edit in it would throw away, unless that is all of them; and all.
    ///
    /// The cache holds only what ended an earlier request. So an edit also loses the turns before it, back to the
    /// last that ended a request and has not been edited since.
    fn cached_tokens_from_each_turn(&self, request: &Request<'_>) -> (Vec<Option<u64>>, u64) {
        let turns = &request.history.turns;
        let mut tokens: Vec<u64> = turns.iter().map(|turn| estimate_tokens(turn.size())).collect();
        let mut blocks: Vec<usize> = turns.iter().map(Turn::blocks).collect();
        let mut is_cached: Vec<bool> =
            turns.iter().skip(1).map(|next| next.skipped_call().is_none()).chain([false]).collect();
        for (listed, place) in self.state.outputs.iter().zip(&self.places) {
            let Some(place) = place else { continue };
            blocks[place.turn] = turns[place.turn].blocks() + 1;
            if let Some(mark) = listed.applied() {
                tokens[place.turn] = tokens[place.turn].saturating_sub(mark.removed_tokens);
                is_cached[place.turn] = false;
            }
        }
        tokens[request.history.first_unseen()..].fill(0);
        let opening: usize = request.history.opening.iter().map(|text| text.escaped().len()).sum();
        // The request may yet get an inventory, which is one more block.
        let whole = (tokens.iter().sum::<u64>(), blocks.iter().sum::<usize>() + 1);
        let (mut left, mut lost) = (whole, whole);
        let following = (0..turns.len()).map(|at| {
            let own = (lost.1 < CACHE_LOOKBACK).then_some(lost.0);
            left = (left.0 - tokens[at], left.1 - blocks[at]);
            if is_cached[at] {
                lost = left;
            }
            own
        });
        (following.collect(), estimate_tokens(opening) + whole.0)
    }

    fn list_unseen(&mut self, request: &Request<'_>, given: &Circumstances<'_>) {
        let (turns, least) = (&request.history.turns, given.settings.min_output_chars.get() as usize);
        let Some(last) = turns.last().and_then(|turn| turn.results.last()) else { return };
        let (last_turn, first_unseen) = (turns.len() - 1, request.history.first_unseen());
        let after = given.keyer.of_result(last, last_turn);
        for (turn, result) in
            (first_unseen..turns.len()).flat_map(|at| turns[at].outputs().map(move |n| (at, n)))
        {
            let (output, key) =
                (turns[turn].output(result), given.keyer.of_result(&turns[turn].results[result], turn));
            if output.size() < least || self.state.outputs.len() == MAX_LISTED {
                continue;
            }
            let chars = output.decoded_chars();
            if chars < least || self.state.outputs.iter().any(|listed| listed.key == key) {
                continue;
            }
            let command = Key::of([command_of(output.call()).as_bytes()]).short();
            let again =
                self.state.outputs.iter().any(|old| old.command == command && old.applied().is_some());
            self.only_refetched |= again && turn == first_unseen && turns[turn].calls.len() == 1;
            if self.state.outputs.is_empty() {
                self.state.explained_argument = self.state.argument;
            }
            self.places.push(Some(Place { turn, result, inventory: Some(last_turn), intact: true }));
            self.state.outputs.push(Listed {
                id: self.state.new_id(key),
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
        for (at, (listed, place)) in self.state.outputs.iter().zip(&self.places).enumerate() {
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
        (self.added_before, self.added_now) = (0, 0);
        for (first, turn, lines) in inventories {
            let legend =
                if first == 0 { texts::legend(self.state.explained_argument) } else { String::new() };
            let text = texts::inventory(&legend, &lines);
            *(if first < self.listed_before { &mut self.added_before } else { &mut self.added_now }) +=
                estimate_tokens(text.chars().count()) + MESSAGE_TOKENS;
            rewrite.add_note(turn, &text, inside_result);
        }
    }

    /// Counts the argument for marks, which is read on every call like an old inventory.
    pub(crate) fn count_argument(&mut self, chars: usize) {
        self.added_before += estimate_tokens(chars);
    }
}
