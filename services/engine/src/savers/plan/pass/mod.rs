//! Plan reuse's part in one call.

mod judging;
mod next_step;
mod settle;
mod skip;

use self::judging::Judging;
pub(crate) use self::next_step::LastAnswer;
use self::next_step::NextStep;
pub(crate) use self::settle::Settled;
use super::{Injection, Mode, Settings, State, Uninstructed, injection, is_read_tool};
use crate::agents::shell_argument;
use crate::cache::{Editor, PromptCache};
use crate::keys::Key;
use crate::savers::Incoming;
use crate::units::estimate_tokens;
use crate::wire::{Request, Rewrite};

#[derive(Debug)]
pub(crate) struct Pass {
    /// As this request leaves it, if a model answers.
    pub(crate) state: State,
    /// As the request found it.
    before: State,
    settings: Settings,
    uninstructed: Option<Uninstructed>,
    /// The injection that a repair took out, and its rewrite, to go back to if that does not help.
    withdrawn: Option<(Option<Injection>, u64)>,
    offers_read: bool,
    injected_tokens: u64,
    judging: Judging,
    /// Present if the last answer's plans were checked.
    next_step: Option<NextStep>,
}

impl Pass {
    /// `last_answer` is absent if the answer that this request follows left no entry.
    pub(crate) fn begin(
        mut before: State,
        last_answer: Option<LastAnswer<'_>>,
        incoming: &Incoming<'_>,
        cache: &mut PromptCache,
    ) -> Self {
        let request = incoming.request;
        let settings = incoming.policy.settings.plan;
        if last_answer.is_none() {
            // That answer has judged them.
            before.unjudged_skips.clear();
        }
        let (injection, uninstructed) = injection::choose(incoming, &before, cache.is_warm());
        // With no journal, the injection is most likely the one that the conversation had. A request that drops
        // its tools has lost its cache without any help.
        if injection != before.injection && !incoming.is_state_unknown && request.has_tools() {
            cache.set_rewrite(
                Editor::PlanReuse,
                cache.reusable.lost_to_preamble_edit(cache.warm_tokens()),
            );
        }
        let judging = Judging::begin(request, &before.unjudged_skips);
        let mode_on = settings.mode != Mode::Off && request.has_tools();
        Self {
            next_step: last_answer
                .and_then(|last| NextStep::select(&last, incoming, &before, &judging)),
            state: State { injection, mode_on, unjudged_skips: Vec::new(), ..before.clone() },
            before,
            settings,
            uninstructed,
            withdrawn: None,
            offers_read: offers_read(request, settings.wide),
            injected_tokens: 0,
            judging,
        }
    }

    /// Injects, and returns the instruction. `plain_string` is for servers that take no free-form argument.
    pub(crate) fn edit(
        &mut self,
        rewrite: &mut Rewrite<'_, '_>,
        plain_string: bool,
    ) -> Option<String> {
        let instruction = self.state.injection.as_ref()?.text();
        rewrite.inject(&instruction, plain_string, &mut self.state.instruction_in_history);
        Some(instruction)
    }

    /// The injection, and the plans that were put back.
    pub(crate) fn count_added(&mut self, chars: usize) {
        self.injected_tokens = estimate_tokens(chars);
    }

    /// The answer that this request follows, if an entry of its plan is selected.
    pub(crate) fn selected_after(&self) -> Option<Key> {
        self.next_step.as_ref().filter(|step| step.selection.is_some()).map(|step| step.after)
    }

    /// The provider has refused the tools' schemas.
    pub(crate) fn withdraw_injection(&mut self, cache: &mut PromptCache) {
        self.withdrawn = Some((self.state.injection.take(), cache.rewrite(Editor::PlanReuse)));
        self.state.refuses_injection = true;
        // If the last call went without it too, its cache still holds.
        let cached = if self.before.injection.is_some() { cache.warm_tokens() } else { 0 };
        cache.set_rewrite(Editor::PlanReuse, cache.reusable.lost_to_preamble_edit(cached));
    }

    /// The provider's complaint outlived the injection, so it was about something else.
    pub(crate) fn restore_injection(&mut self, cache: &mut PromptCache) {
        let (injection, rewrite) = self.withdrawn.take().unwrap_or_default();
        self.state.injection = injection;
        self.state.refuses_injection = false;
        cache.set_rewrite(Editor::PlanReuse, rewrite);
    }
}

/// As Codex does. Only wide plans can skip anything then.
pub(crate) fn reads_only_through_a_shell(request: &Request<'_>) -> bool {
    !offers_read(request, false) && offers_read(request, true)
}

fn offers_read(request: &Request<'_>, wide: bool) -> bool {
    let reads = |tool: String| is_read_tool(&tool) || (wide && shell_argument(&tool).is_some());
    (wide && request.takes_scripts)
        || request.tools.iter().any(|tool| tool.loaded && reads(tool.name.to_string()))
}
