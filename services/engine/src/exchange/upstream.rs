//! What the provider gets, and how its answer comes back.

use std::collections::HashSet;

use bytes::Bytes;

use super::Exchange;
use crate::profile::Profile;
use crate::savers::Endpoint;
use crate::wire::{Cutter, Doc, Echo, Hold, Relay, Request, Rewrite};

impl Exchange {
    /// `body` is the text that `request` was read from.
    pub fn upstream_body(&mut self, request: &Request<'_>, body: &Bytes) -> Vec<Bytes> {
        let mut rewrite = Rewrite::new(request);
        self.passes.prune.edit(request, &mut rewrite, self.call.profile == Profile::Mistral);
        if self.passes.prune.state.is_unused() || !self.folds() {
            return self.edit_after_pruning(request, rewrite).finish(body);
        }
        // Folding moves results, so it starts from a text in which they are pruned already.
        let pruned = Bytes::from(rewrite.finish(body).concat());
        let doc = Doc::from_bytes(&pruned).ok();
        match doc.as_ref().and_then(|doc| Request::read(self.call.format, doc).ok()) {
            Some(request) => {
                self.edit_after_pruning(&request, Rewrite::new(&request)).finish(&pruned)
            }
            None => vec![body.clone()],
        }
    }

    pub fn relay(&self) -> Relay {
        let hold = if self.passes.plan.state.injection.is_some() || self.passes.prune.state.argument
        {
            Hold::Calls
        } else if self.call.is_involved {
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

    fn edit_after_pruning<'r, 'a>(
        &mut self,
        request: &Request<'a>,
        mut rewrite: Rewrite<'r, 'a>,
    ) -> Rewrite<'r, 'a> {
        rewrite.set_model(&self.call.model);
        let instruction = self.edit_in_order(request, &mut rewrite);

        let may_ask_for_usage = self.call.endpoint == Endpoint::Answer
            && self.call.profile.accepts_usage_option()
            && !self.conversation.repairs.refuses_usage_option;
        let owners = request.tools.iter().filter(|tool| tool.owns_plan_argument());
        self.echo = Echo {
            instruction,
            owners: owners.map(|tool| tool.name.clone()).collect(),
            usage_chunk: may_ask_for_usage && rewrite.ask_for_usage(),
            marks: self.passes.prune.expects_marks(),
        };
        rewrite
    }

    pub(super) fn restore_cut_arguments(
        &self,
        request: &Request<'_>,
        rewrite: &mut Rewrite<'_, '_>,
    ) {
        for (turn, entry) in &self.restore {
            for cut in entry
                .restore
                .iter()
                .filter(|cut| cut.signed || self.passes.plan.state.keeps_plans())
            {
                rewrite.restore(&request.history.turns[*turn], cut);
            }
        }
    }

    pub(super) fn hide_skips(&self, rewrite: &mut Rewrite<'_, '_>) {
        rewrite.hide_synthetic_ids(self.cache.last_call.as_ref().map(|call| call.id.as_str()));
        if self.call.profile.needs_fold() {
            rewrite.fold(|_| true);
        } else if let Some(accepted) = &self.conversation.repairs.fold_except {
            let accepted: HashSet<&str> = accepted.iter().map(String::as_str).collect();
            rewrite.fold(|id| !accepted.contains(id));
        }
    }
}
