//! Pruning's work on one request: list new outputs, apply the marks that pay, and write the edits.

use std::collections::HashMap;

use super::ceiling::Prunable;
use super::state::{Listed, MAX_LISTED, Stage};
use super::texts::Legend;
use super::{DropThinking, EDITOR, Mode, Settings, State, texts};
use crate::agents::command_of;
use crate::cache::PromptCache;
use crate::keys::{Key, Keyer};
use crate::ledger::label;
use crate::profile::Profile;
use crate::savers::{self, Answered, Endpoint, Incoming, Needs, Settled};
use crate::units::estimate_tokens;
use crate::wire::{Format, MESSAGE_TOKENS, Repair, Request, Rewrite, ToolOutput};

#[derive(Debug, Default)]
pub(super) struct Pass {
    /// As this request leaves it, if it succeeds.
    pub(super) state: State,
    /// Where each listed output is in the request, if it is there.
    pub(super) positions: Vec<Option<Position>>,
    /// How many of the outputs were listed before this request.
    pub(super) listed_before: usize,
    pub(super) on: bool,
    /// The tools carried the argument for marks in the last call.
    had_argument: bool,
    /// The server takes no user message after a tool's, so an inventory goes inside the result.
    notes_inside_result: bool,
    /// Pruning is on, and stays out because the conversation is bound.
    pub(super) is_held_back: bool,
    /// Pruning is on, and the request cannot get new edits.
    pub(super) is_frozen: bool,
    /// The model call before this one did nothing but fetch pruned outputs again.
    pub(super) only_refetched: bool,
    /// Tokens added by earlier requests, and by this one.
    pub(super) added_before: u64,
    pub(super) added_now: u64,
    pub(super) prunable: Prunable,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub(super) turn: usize,
    /// Among the turn's results.
    result: usize,
    /// The turn that its inventory follows.
    inventory: Option<usize>,
    /// False if the agent has cleared it since.
    pub(super) intact: bool,
}

impl Position {
    pub(super) fn output<'r, 'a>(self, request: &'r Request<'a>) -> ToolOutput<'r, 'a> {
        request.history.turns[self.turn].output(self.result)
    }
}

impl Pass {
    pub(super) fn begin(
        state: State,
        settings: Settings,
        incoming: &Incoming<'_>,
        cache: &mut PromptCache,
    ) -> Self {
        let Incoming { request, policy, is_bound, .. } = *incoming;

        let on = settings.mode != Mode::Off;
        let is_held_back = on && is_bound && !settings.drop_thinking.is_allowed();
        let may_change = policy.endpoint == Endpoint::Answer
            && !request.provider_holds_state
            && !request.many_choices;
        let is_frozen = on && !may_change;
        let mut pass = Self {
            listed_before: state.outputs.len(),
            had_argument: state.argument,
            notes_inside_result: policy.profile == Profile::Mistral,
            state,
            on,
            is_held_back,
            is_frozen,
            prunable: Prunable::in_request(incoming, settings),
            ..Self::default()
        };

        // Signed thinking will cover the tools, so they can get the argument only before the first answer.
        let may_be_new = request.history.turns.is_empty() || incoming.is_state_unknown;
        let will_be_bound = incoming.checks_signatures && request.format == Format::Messages;
        if on && settings.drop_thinking.is_allowed() && will_be_bound && may_be_new {
            pass.state.argument = true;
        } else if !on && !is_bound && std::mem::take(&mut pass.state.argument) {
            let cached = cache.likely_cached_tokens().unwrap_or(0);
            cache.set_rewrite(EDITOR, cache.reusable.lost_to_preamble_edit(cached));
        }
        if on
            && may_be_new
            && request.has_tools()
            && (!will_be_bound || pass.state.argument)
            && pass.state.outputs.is_empty()
        {
            pass.state.legend = Legend::SystemPrompt;
            pass.state.explained_argument = pass.state.argument;
        }
        let least_chars = settings.min_output_chars.get() as usize;
        if incoming.is_state_unknown
            && on
            && !is_held_back
            && has_sent_large_output(request, least_chars)
        {
            // The provider has cached inventories and placeholders that this request lacks.
            cache.set_rewrite(EDITOR, cache.warm_tokens());
        }
        pass.locate(request, incoming.keyer);
        if may_change && on && !is_held_back {
            pass.resolve_marks(request);
            let must_wait =
                is_bound && settings.drop_thinking == DropThinking::WhenCold && cache.is_warm();
            if !must_wait {
                pass.apply_marks(incoming, cache);
            }
            pass.list_unseen(incoming, least_chars);
        } else if may_change && is_held_back {
            let marks = pass.state.outputs.iter_mut().filter_map(|output| output.mark.as_mut());
            marks
                .filter(|mark| mark.stage != Stage::Applied)
                .for_each(|mark| mark.stage = Stage::Dropped);
        }
        pass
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

    fn list_unseen(&mut self, incoming: &Incoming<'_>, least: usize) {
        let Incoming { request, keyer, .. } = incoming;
        let turns = &request.history.turns;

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
            if self.state.outputs.is_empty() && self.state.legend != Legend::SystemPrompt {
                self.state.legend = Legend::Note;
                self.state.explained_argument = self.state.argument;
            }
            self.positions.push(Some(Position {
                turn,
                result,
                inventory: Some(last_turn),
                intact: true,
            }));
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

    fn edit_results<'a>(&mut self, request: &Request<'a>, rewrite: &mut Rewrite<'_, 'a>) {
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
                self.state.legend.note(self.state.explained_argument)
            } else {
                String::new()
            };
            let text = texts::inventory(&legend, &lines);
            *(if first < self.listed_before {
                &mut self.added_before
            } else {
                &mut self.added_now
            }) += estimate_tokens(text.chars().count()) + MESSAGE_TOKENS;
            rewrite.add_note(turn, &text, self.notes_inside_result);
        }
    }
}

/// Whether an earlier request of the conversation had an output that is large enough to be listed.
fn has_sent_large_output(request: &Request<'_>, least_chars: usize) -> bool {
    let sent = &request.history.turns[..request.history.first_unseen()];
    sent.iter().any(|turn| turn.outputs().any(|place| turn.output(place).size() >= least_chars))
}

impl savers::Pass for Pass {
    fn declare<'a>(&'a self, needs: &mut Needs<'a>) {
        needs.may_edit |= self.on;
        needs.has_edited |= !self.state.is_unused();
        needs.edits_results |= !self.state.is_unused();
        needs.adds_argument |= self.state.argument;
        needs.expects_marks = !self.state.outputs.is_empty() || (self.on && !self.is_held_back);
        needs.dropped_thinking = &self.state.dropped_thinking;
    }

    fn edit<'a>(
        &mut self,
        stage: savers::Stage,
        request: &Request<'a>,
        rewrite: &mut Rewrite<'_, 'a>,
    ) {
        match stage {
            savers::Stage::Results => self.edit_results(request, rewrite),
            // The argument is read on every call, like an old inventory.
            savers::Stage::Tools if self.state.argument => {
                self.added_before += estimate_tokens(rewrite.add_mark_argument());
            }
            savers::Stage::Instruction if self.state.legend == Legend::SystemPrompt => {
                let text = texts::announcement(self.state.explained_argument);
                rewrite.instruct(&text, &mut self.state.legend_in_history);
                let added = if self.state.turns == 0 {
                    &mut self.added_now
                } else {
                    &mut self.added_before
                };
                *added += estimate_tokens(text.len());
            }
            _ => {}
        }
    }

    fn can_repair(&self, repair: Repair) -> bool {
        repair == Repair::Schema && self.state.argument
    }

    fn repair(&mut self, _: Repair, cache: &mut PromptCache) {
        self.state.argument = false;
        self.state.explained_argument &= !self.state.outputs.is_empty();
        if self.had_argument {
            cache.set_rewrite(EDITOR, cache.reusable.lost_to_preamble_edit(cache.warm_tokens()));
        }
    }

    fn settle(self: Box<Self>, answered: &Answered<'_>, settled: &mut Settled) {
        if answered.endpoint == Endpoint::Answer {
            self.settle_call(answered, settled);
        }
    }
}
