//! What the provider gets, and what to change when it refuses that.

use bytes::Bytes;

use super::{Endpoint, Exchange};
use crate::Profile;
use crate::journal::Key;
use crate::plan::Repair;
use crate::units::estimate_tokens;
use crate::wire::{Cutter, Echo, Hold, Relay, Request, Rewrite, Thinking};

impl Exchange {
    /// `body` is the text that `request` was read from.
    pub fn upstream_body(&mut self, request: &Request<'_>, body: &Bytes) -> Vec<Bytes> {
        let mut rewrite = Rewrite::new(request);
        rewrite.set_model(&self.model);

        let instruction = self.conversation.injection.as_ref().map(|instruction| instruction.text());
        if let Some(text) = &instruction {
            let plain_string = self.profile == Profile::Gemini || self.model.contains("gemini");
            rewrite.inject(text, plain_string, &mut self.conversation.instruction_in_history);
        }
        let (conversation, turns) = (&self.conversation, &request.history.turns);
        for (turn, entry) in &self.restore {
            entry.restore.iter().for_each(|(call, plan)| rewrite.restore_plan(&turns[*turn], *call, plan));
        }
        rewrite.drop_thinking(
            &thinking(request)
                .take(self.dropped_thinking(request))
                .map(|(_, block)| block)
                .collect::<Vec<_>>(),
        );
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
        self.echo =
            Echo { instruction, owners: owners.collect(), usage_chunk: may_ask && rewrite.ask_for_usage() };
        self.injected_tokens = estimate_tokens(rewrite.added_chars);
        rewrite.finish(body)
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
                    Repair::Schema => self.conversation.injection.is_some(),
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
                    thinking(request).last().map(|(_, block)| key_of(&block));
                self.note_cache_rewrite();
            }
            Repair::Usage => self.conversation.refuses_usage_option = true,
            Repair::Schema => {
                self.before_schema_repair = (self.conversation.injection.take(), self.rewrites_tokens);
                self.conversation.refuses_injection = true;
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
            None if self.involved => Hold::InCase,
            None => Hold::Nothing,
        };
        Relay::new(self.format, hold, Cutter::new(self.echo.clone()))
    }

    /// The thinking blocks that the provider still sees: each one's turn, and whether it is signed.
    pub(super) fn kept_thinking(&self, request: &Request<'_>) -> impl Iterator<Item = (usize, bool)> {
        thinking(request)
            .skip(self.dropped_thinking(request))
            .map(|(turn, block)| (turn, block.signature.is_filled()))
    }

    /// How many of the history's thinking blocks a repair has left out for good.
    fn dropped_thinking(&self, request: &Request<'_>) -> usize {
        let Some(last) = self.conversation.thinking_dropped_through else { return 0 };
        let places = thinking(request).enumerate().filter(|(_, (_, block))| key_of(block) == last);
        places.last().map_or(0, |(place, _)| place + 1)
    }
}

fn thinking<'a>(request: &Request<'a>) -> impl Iterator<Item = (usize, Thinking<'a>)> {
    request
        .history
        .turns
        .iter()
        .enumerate()
        .flat_map(|(at, turn)| turn.thinking.iter().map(move |block| (at, *block)))
}

fn key_of(block: &Thinking<'_>) -> Key {
    Key::of([block.signature.escaped().as_bytes()])
}
