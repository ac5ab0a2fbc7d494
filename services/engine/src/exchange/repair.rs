//! What to change when the provider refuses a request.

use std::cmp::Reverse;

use super::Exchange;
use crate::cache::Editor;
use crate::savers::Needs;
use crate::wire::{Repair, Request};

/// Only this much of a refusal is searched for its cause.
const MAX_ERROR_BYTES: usize = 64 * 1024;

impl Exchange {
    /// Takes note of the provider's refusal. Returns whether to send the request again.
    pub fn repair(&mut self, request: &Request<'_>, status: u16, error: &[u8]) -> bool {
        let error =
            String::from_utf8_lossy(error.get(..MAX_ERROR_BYTES).unwrap_or(error)).to_lowercase();
        if self.repairs.last() == Some(&Repair::Schema) && Repair::Schema.is_named_in(&error) {
            for (_, pass) in &mut self.passes {
                pass.undo_repair(Repair::Schema, &mut self.cache);
            }
        }
        let is_untried =
            |repair: Repair| !self.repairs.contains(&repair) && self.could_help(repair, request);
        let Some(repair) = Repair::choose(status, &error, is_untried) else { return false };
        self.apply(repair, request);
        self.conversation.edited = true;
        self.repairs.push(repair);
        true
    }

    fn could_help(&self, repair: Repair, request: &Request<'_>) -> bool {
        match repair {
            Repair::Signature => {
                self.call.may_contain_edits && self.thinking(request).first_kept_turn().is_some()
            }
            Repair::Usage => self.echo.usage_chunk,
            Repair::Marks | Repair::Schema | Repair::Effort => {
                self.passes.iter().any(|(_, pass)| pass.can_repair(repair))
            }
            Repair::Fold => {
                request.history.turns.last().is_some_and(|turn| turn.skipped_call().is_some())
                    && !self.folds()
            }
        }
    }

    /// The saver that most likely broke a signature: one that changed the history in this call, else one that
    /// has edited the conversation, else one that is on, else the first.
    fn editor_at_fault(&self) -> Option<Editor> {
        let suspects = self.passes.iter().map(|(editor, pass)| {
            let mut needs = Needs::default();
            pass.declare(&mut needs);
            (self.cache.rewrite(*editor) > 0, needs.has_edited, needs.may_edit, Reverse(*editor))
        });
        suspects.max().map(|(.., Reverse(editor))| editor)
    }

    fn apply(&mut self, repair: Repair, request: &Request<'_>) {
        match repair {
            Repair::Signature => {
                self.conversation.repairs.thinking_dropped_through =
                    self.thinking(request).last_key();
                let lost = self.cache.reusable.lost_to_history_edit(self.cache.warm_tokens());
                if let Some(editor) = self.editor_at_fault() {
                    self.cache.set_rewrite(editor, lost.max(self.cache.rewrite(editor)));
                }
            }
            Repair::Usage => self.conversation.repairs.refuses_usage_option = true,
            Repair::Marks | Repair::Schema | Repair::Effort => {
                for (_, pass) in self.passes.iter_mut().filter(|(_, pass)| pass.can_repair(repair))
                {
                    pass.repair(repair, &mut self.cache);
                }
            }
            Repair::Fold => {
                let seen = &request.history.turns[..request.history.first_unseen()];
                let accepted = seen.iter().filter_map(|turn| turn.skipped_call());
                self.conversation.repairs.fold_except = Some(accepted.map(str::to_owned).collect());
            }
        }
    }
}
