//! Each saver's part in a call, and the order in which they begin and edit.

use super::Exchange;
use crate::cache::PromptCache;
use crate::conversation::Conversation;
use crate::profile::Profile;
use crate::savers::plan::LastAnswer;
use crate::savers::{Incoming, Policy, plan, prune, warm};
use crate::wire::{Request, Rewrite};

#[derive(Debug)]
pub(super) struct Passes {
    pub(super) plan: plan::Pass,
    pub(super) prune: prune::Pass,
    pub(super) warm: warm::Pass,
}

impl Passes {
    pub(super) fn begin(
        conversation: &Conversation,
        last_answer: Option<LastAnswer<'_>>,
        incoming: &Incoming<'_>,
        cache: &mut PromptCache,
    ) -> Self {
        Self {
            plan: plan::Pass::begin(conversation.plan.clone(), last_answer, incoming, cache),
            prune: prune::Pass::begin(conversation.prune.clone(), incoming, cache),
            warm: warm::Pass::begin(conversation.warm.clone(), conversation.id, incoming),
        }
    }

    /// Whether a plan or an edit could be in any conversation of the app.
    pub(super) fn may_edit(policy: &Policy<'_>) -> bool {
        policy.settings.plan.mode != plan::Mode::Off
            || policy.settings.prune.mode != prune::Mode::Off
            || !policy.app.gates.fills.is_empty()
    }

    /// Whether the provider sees a conversation that the agent did not send.
    pub(super) fn have_edited(&self) -> bool {
        self.plan.state.injection.is_some() || !self.prune.state.is_unused()
    }
}

impl Exchange {
    /// Every edit after the pruning of outputs. Returns what the answer's [`Echo`](crate::wire::Echo) needs to know
    /// of plan reuse's instruction.
    pub(super) fn edit_in_order<'a>(
        &mut self,
        request: &Request<'a>,
        rewrite: &mut Rewrite<'_, 'a>,
    ) -> Option<String> {
        self.passes.prune.edit_tools(rewrite);
        let is_gemini = self.call.profile == Profile::Gemini || self.call.model.contains("gemini");
        let instruction = self.passes.plan.edit(rewrite, is_gemini);
        self.restore_cut_arguments(request, rewrite);
        self.passes.plan.count_added(rewrite.added_chars);
        rewrite.drop_blocks(self.thinking(request).dropped(), self.passes.prune.expects_marks());
        self.hide_skips(rewrite);
        self.passes.warm.edit(rewrite);
        instruction
    }
}
