//! What the provider gets, and what to change when it refuses that.

use bytes::Bytes;

use super::{Endpoint, Exchange};
use crate::Profile;
use crate::journal::Key;
use crate::plan::Repair;
use crate::units::estimate_tokens;
use crate::wire::{Cutter, Doc, Echo, Hold, Relay, Request, Rewrite, Thinking};

impl Exchange {
    /// `body` is the text that `request` was read from.
    pub fn upstream_body(&mut self, request: &Request<'_>, body: &Bytes) -> Vec<Bytes> {
        let mut rewrite = Rewrite::new(request);
        self.pruning.edit(request, &mut rewrite, self.profile == Profile::Mistral);
        let folds = self.profile.needs_fold() || self.conversation.fold_except.is_some();
        if self.pruning.state.is_unused() || !folds {
            return self.edit_plans(request, rewrite).finish(body);
        }
        // Folding moves results, so it starts from a text in which they are pruned already.
        let pruned = Bytes::from(rewrite.finish(body).concat());
        let doc = Doc::from_bytes(&pruned).ok();
        match doc.as_ref().and_then(|doc| Request::read(self.format, doc).ok()) {
            Some(request) => self.edit_plans(&request, Rewrite::new(&request)).finish(&pruned),
            None => vec![body.clone()],
        }
    }

    fn edit_plans<'r, 'a>(&mut self, request: &Request<'a>, mut rewrite: Rewrite<'r, 'a>) -> Rewrite<'r, 'a> {
        rewrite.set_model(&self.model);
        if self.pruning.state.argument {
            self.pruning.count_argument(rewrite.add_mark_argument());
        }
        let instruction = self.conversation.injection.as_ref().map(|instruction| instruction.text());
        if let Some(text) = &instruction {
            let plain_string = self.profile == Profile::Gemini || self.model.contains("gemini");
            rewrite.inject(text, plain_string, &mut self.conversation.instruction_in_history);
        }
        let (conversation, turns) = (&self.conversation, &request.history.turns);
        let keeps_plans = conversation.injection.as_ref().is_some_and(|injection| injection.keep_plans);
        for (turn, entry) in &self.restore {
            entry
                .restore
                .iter()
                .filter(|cut| cut.signed || keeps_plans)
                .for_each(|cut| rewrite.restore(&turns[*turn], cut));
        }
        let dropped = self.thinking(request).filter(|(.., kept)| !kept).map(|(_, block, _)| block);
        rewrite.drop_blocks(dropped, self.pruning.expects_marks());
        rewrite.hide_synthetic_ids(conversation.last_call.as_ref().map(|call| call.id.as_str()));
        match &conversation.fold_except {
            _ if self.profile.needs_fold() => rewrite.fold(|_| true),
            Some(accepted) => rewrite.fold(|id| !accepted.iter().any(|other| other == id)),
            None => {}
        }

        let may_ask = self.endpoint == Endpoint::Answer
            && self.profile.accepts_usage_option()
            && !conversation.refuses_usage_option;
        let owners =
            request.tools.iter().filter(|tool| tool.owns_plan_argument()).map(|tool| tool.name.clone());
        self.echo = Echo {
            instruction,
            owners: owners.collect(),
            usage_chunk: may_ask && rewrite.ask_for_usage(),
            marks: self.pruning.expects_marks(),
        };
        self.injected_tokens = estimate_tokens(rewrite.added_chars);
        rewrite
    }

    /// Takes note of the provider's refusal. Returns whether to send the request again.
    pub fn repair(&mut self, request: &Request<'_>, status: u16, error: &[u8]) -> bool {
        let turns = &request.history.turns;
        let chain = turns.iter().rev().take_while(|turn| turn.skipped_call().is_some()).count();
        let error = String::from_utf8_lossy(error).to_lowercase();
        if self.repairs.last() == Some(&Repair::Schema) && Repair::Schema.is_named_in(&error) {
            // The complaint outlived the injection, so it was about something else.
            (self.conversation.injection, self.rewrites_tokens) =
                std::mem::take(&mut self.before_schema_repair);
            self.conversation.refuses_injection = false;
        }
        let possible = |repair: Repair| {
            !self.repairs.contains(&repair)
                && match repair {
                    Repair::Signature => self.involved && self.kept_thinking(request).next().is_some(),
                    Repair::Usage => self.echo.usage_chunk,
                    Repair::Schema => self.conversation.injection.is_some() || self.pruning.state.argument,
                    Repair::Fold => {
                        chain > 0 && !self.profile.needs_fold() && self.conversation.fold_except.is_none()
                    }
                }
        };
        let Some(repair) = Repair::choose(status, &error, possible) else {
            return false;
        };
        match repair {
            Repair::Signature => {
                self.conversation.thinking_dropped_through =
                    all_thinking(request).last().map(|(_, block)| Key::of_thinking(&block));
                self.note_cache_rewrite();
            }
            Repair::Usage => self.conversation.refuses_usage_option = true,
            Repair::Schema => {
                self.before_schema_repair = (self.conversation.injection.take(), self.rewrites_tokens);
                self.conversation.refuses_injection = true;
                self.pruning.state.argument = false;
                // If the last call went without it too, its cache still holds.
                match self.last_injection.is_some() {
                    true => self.note_cache_rewrite(),
                    false => self.rewrites_tokens = 0,
                }
            }
            Repair::Fold => {
                let accepted = turns[..turns.len() - chain].iter().filter_map(|turn| turn.skipped_call());
                self.conversation.fold_except = Some(accepted.map(str::to_owned).collect());
            }
        }
        self.refused_skips = true;
        self.conversation.edited = true;
        self.repairs.push(repair);
        true
    }

    pub fn relay(&self) -> Relay {
        let hold = match self.conversation.injection {
            Some(_) => Hold::Calls,
            None if self.pruning.state.argument => Hold::Calls,
            None if self.involved => Hold::InCase,
            None => Hold::Nothing,
        };
        Relay::new(self.format, hold, Cutter::new(self.echo.clone()))
    }

    /// The thinking blocks that the provider still sees: each one's turn, and whether it is signed.
    pub(super) fn kept_thinking(&self, request: &Request<'_>) -> impl Iterator<Item = (usize, bool)> {
        self.thinking(request)
            .filter(|(.., kept)| *kept)
            .map(|(turn, block, _)| (turn, block.signature.is_filled()))
    }

    /// Each thinking block's turn, and whether it is kept. A repair or a mark leaves blocks out for good.
    fn thinking<'a>(&self, request: &Request<'a>) -> impl Iterator<Item = (usize, Thinking<'a>, bool)> {
        let repaired = self.conversation.thinking_dropped_through.and_then(|last| {
            all_thinking(request).enumerate().filter(|(_, (_, block))| Key::of_thinking(block) == last).last()
        });
        let by_marks = &self.pruning.state.dropped_thinking;
        all_thinking(request).enumerate().map(move |(place, (turn, block))| {
            let marked =
                !by_marks.is_empty() && by_marks.binary_search(&Key::of_thinking(&block).short()).is_ok();
            (turn, block, !marked && repaired.is_none_or(|(last, _)| place > last))
        })
    }
}

fn all_thinking<'a>(request: &Request<'a>) -> impl Iterator<Item = (usize, Thinking<'a>)> {
    request
        .history
        .turns
        .iter()
        .enumerate()
        .flat_map(|(at, turn)| turn.thinking.iter().map(move |block| (at, *block)))
}
