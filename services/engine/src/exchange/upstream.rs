//! What the provider gets, and how its answer comes back.

use std::collections::HashSet;

use bytes::Bytes;

use super::Exchange;
use crate::savers::{Endpoint, Stage};
use crate::wire::{Cutter, Doc, Echo, Hold, Relay, Request, Rewrite};

impl Exchange {
    /// `body` is the text that `request` was read from.
    pub fn upstream_body(&mut self, request: &Request<'_>, body: &Bytes) -> Vec<Bytes> {
        let mut rewrite = Rewrite::new(request);
        self.edit(Stage::Results, request, &mut rewrite);
        if !self.needs().edits_results || !self.folds() {
            return self.edit_after_results(request, rewrite).finish(body);
        }
        // Folding moves results, so it starts from a text in which they are pruned already.
        let pruned = Bytes::from(rewrite.finish(body).concat());
        let doc = Doc::from_bytes(&pruned).ok();
        match doc.as_ref().and_then(|doc| Request::read(self.call.format, doc).ok()) {
            Some(request) => {
                self.edit_after_results(&request, Rewrite::new(&request)).finish(&pruned)
            }
            None => vec![body.clone()],
        }
    }

    pub(super) fn new_relay(&self) -> Relay {
        let hold = if self.needs().adds_argument {
            Hold::Calls
        } else if self.call.may_contain_edits {
            Hold::InCase
        } else {
            Hold::Nothing
        };
        Relay::new(self.call.format, hold, Cutter::new(self.echo.clone()))
    }

    /// Whether skipped turns are appended to the result before them, for a server that refuses them.
    pub(super) fn folds(&self) -> bool {
        self.call.profile.needs_fold() || self.conversation.repairs.fold_except.is_some()
    }

    fn edit_after_results<'r, 'a>(
        &mut self,
        request: &Request<'a>,
        mut rewrite: Rewrite<'r, 'a>,
    ) -> Rewrite<'r, 'a> {
        rewrite.set_model(&self.call.model);
        self.edit(Stage::Tools, request, &mut rewrite);
        self.edit(Stage::Instruction, request, &mut rewrite);
        rewrite.write_instruction();
        self.restore_cut_arguments(request, &mut rewrite);
        self.edit(Stage::History, request, &mut rewrite);
        rewrite.drop_blocks(self.thinking(request).dropped(), self.needs().expects_marks);
        self.hide_skips(&mut rewrite);
        self.edit(Stage::Settings, request, &mut rewrite);

        let may_ask_for_usage = self.call.endpoint == Endpoint::Answer
            && self.call.profile.accepts_usage_option()
            && !self.conversation.repairs.refuses_usage_option;
        let owners = request.tools.iter().filter(|tool| tool.owns_plan_argument());
        let needs = self.needs();
        self.echo = Echo {
            instruction: Some(rewrite.instruction.clone()).filter(|text| !text.is_empty()),
            owners: owners.map(|tool| tool.name.clone()).collect(),
            usage_chunk: may_ask_for_usage && rewrite.ask_for_usage(),
            marks: needs.expects_marks,
        };
        rewrite
    }

    fn edit<'a>(&mut self, stage: Stage, request: &Request<'a>, rewrite: &mut Rewrite<'_, 'a>) {
        for (_, pass) in &mut self.passes {
            pass.edit(stage, request, rewrite);
        }
    }

    fn restore_cut_arguments(&self, request: &Request<'_>, rewrite: &mut Rewrite<'_, '_>) {
        let restores_plans = self.needs().restores_plans;
        for (turn, entry) in &self.restore {
            for cut in entry.restore.iter().filter(|cut| cut.signed || restores_plans) {
                rewrite.restore(&request.history.turns[*turn], cut);
            }
        }
    }

    fn hide_skips(&self, rewrite: &mut Rewrite<'_, '_>) {
        rewrite.hide_synthetic_ids(self.cache.last_call.as_ref().map(|call| call.id.as_str()));
        if self.call.profile.needs_fold() {
            rewrite.fold(|_| true);
        } else if let Some(accepted) = &self.conversation.repairs.fold_except {
            let accepted: HashSet<&str> = accepted.iter().map(String::as_str).collect();
            rewrite.fold(|id| !accepted.contains(id));
        }
    }
}
