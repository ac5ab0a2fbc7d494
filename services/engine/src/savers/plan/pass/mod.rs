//! Plan reuse's part in one call.

mod judging;
mod next_step;
mod settle;
mod skip;
mod wait;

use self::judging::Judging;
pub(crate) use self::next_step::LastAnswer;
use self::next_step::NextStep;
use self::wait::WaitStep;
use super::ceiling::Foreseeable;
use super::{EDITOR, Injection, Mode, Settings, State, Uninstructed, injection, is_read_tool};
use crate::agents::shell_argument;
use crate::cache::PromptCache;
use crate::model::Capabilities;
use crate::profile::Profile;
use crate::savers::{self, Answered, Incoming, Needs, Settled, Skip, Stage};
use crate::units::estimate_tokens;
use crate::wire::{Repair, Request, Rewrite};

#[derive(Debug)]
pub(super) struct Pass {
    /// As this request leaves it, if a model answers.
    state: State,
    /// As the request found it.
    before: State,
    settings: Settings,
    profile: Profile,
    /// For the ids of a skip's calls.
    seed: u128,
    /// A plan or an edit could be in any conversation of the app.
    may_edit: bool,
    /// The server takes no free-form argument, so a plan goes in a string.
    plans_in_string: bool,
    uninstructed: Option<Uninstructed>,
    /// The injection that a repair took out, and its rewrite, to go back to if that does not help.
    withdrawn: Option<(Option<Injection>, u64)>,
    offers_read: bool,
    injected_tokens: u64,
    judging: Judging,
    foreseeable: Foreseeable,
    /// Present if the last answer's plans were checked.
    next_step: Option<NextStep>,
    wait: Option<WaitStep>,
}

impl Pass {
    pub(super) fn begin(
        mut before: State,
        chosen: Settings,
        incoming: &Incoming<'_>,
        cache: &mut PromptCache,
    ) -> Self {
        let Incoming { request, policy, last_answer, .. } = incoming;
        let is_auto = chosen.mode == Mode::Auto;
        let is_always_wide = chosen.wide || reads_only_through_a_shell(request);
        let settings = if is_auto {
            Settings {
                mode: Mode::Skip,
                wide: is_always_wide || policy.app.watch.has_chosen_wide,
                ..chosen
            }
        } else {
            chosen
        };
        if last_answer.is_none() {
            // That answer has judged them.
            before.unjudged_skips.clear();
        }
        let (injection, uninstructed) =
            injection::choose(incoming, &before, settings, cache.is_warm());
        // With no journal, the injection is most likely the one that the conversation had. A request that drops
        // its tools has lost its cache without any help.
        if injection != before.injection && !incoming.is_state_unknown && request.has_tools() {
            cache.set_rewrite(EDITOR, cache.reusable.lost_to_preamble_edit(cache.warm_tokens()));
        }
        let judging = Judging::begin(request, &before.unjudged_skips);
        let mode_on = settings.mode != Mode::Off && request.has_tools();
        Self {
            next_step: last_answer.as_ref().and_then(|last| {
                NextStep::select(last, incoming, &before, settings, !chosen.wide, &judging)
            }),
            wait: WaitStep::of(incoming),
            foreseeable: Foreseeable::in_request(request, is_always_wide),
            profile: policy.profile,
            seed: policy.seed,
            may_edit: settings.mode != Mode::Off || !policy.app.gates.fills.is_empty(),
            plans_in_string: policy.profile == Profile::Gemini
                || !Capabilities::of(policy.model).takes_free_arguments,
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
}

impl savers::Pass for Pass {
    fn declare<'a>(&'a self, needs: &mut Needs<'a>) {
        let is_injected = self.state.injection.is_some();
        needs.may_edit |= self.may_edit;
        needs.has_edited |= is_injected;
        needs.adds_argument |= is_injected;
        needs.restores_plans = self.state.keeps_plans();

        if let Some(step) = &self.next_step
            && step.selection.is_some()
        {
            needs.selected_after = Some(step.after);
        }
    }

    fn skip(&self, request: &Request<'_>, cache: &PromptCache) -> Option<Skip> {
        let last_call = cache.last_call.as_ref()?;
        self.planned_answer(request, last_call, cache.now_ms)
            .or_else(|| self.poll(request, last_call, cache.now_ms))
    }

    fn edit<'a>(&mut self, stage: Stage, _: &Request<'a>, rewrite: &mut Rewrite<'_, 'a>) {
        match stage {
            Stage::Instruction => {
                if let Some(instruction) = &self.state.injection.as_ref().map(Injection::text) {
                    rewrite.inject(
                        instruction,
                        self.plans_in_string,
                        &mut self.state.instruction_in_history,
                    );
                }
            }
            // The injection, and the plans that were put back.
            Stage::History => self.injected_tokens = estimate_tokens(rewrite.added_chars),
            _ => {}
        }
    }

    fn can_repair(&self, repair: Repair) -> bool {
        repair == Repair::Schema && self.state.injection.is_some()
    }

    fn repair(&mut self, _: Repair, cache: &mut PromptCache) {
        self.withdrawn = Some((self.state.injection.take(), cache.rewrite(EDITOR)));
        self.state.refuses_injection = true;
        // If the last call went without it too, its cache still holds.
        let cached = if self.before.injection.is_some() { cache.warm_tokens() } else { 0 };
        cache.set_rewrite(EDITOR, cache.reusable.lost_to_preamble_edit(cached));
    }

    fn undo_repair(&mut self, repair: Repair, cache: &mut PromptCache) {
        if repair == Repair::Schema
            && let Some((injection, rewrite)) = self.withdrawn.take()
        {
            self.state.injection = injection;
            self.state.refuses_injection = false;
            cache.set_rewrite(EDITOR, rewrite);
        }
    }

    fn settle(self: Box<Self>, answered: &Answered<'_>, settled: &mut Settled) {
        self.settle_call(answered, settled);
    }
}

/// As Codex does. Only wide plans can skip anything then.
fn reads_only_through_a_shell(request: &Request<'_>) -> bool {
    !offers_read(request, false) && offers_read(request, true)
}

fn offers_read(request: &Request<'_>, wide: bool) -> bool {
    let reads = |tool: String| is_read_tool(&tool) || (wide && shell_argument(&tool).is_some());
    (wide && request.takes_scripts)
        || request.tools.iter().any(|tool| tool.loaded && reads(tool.name.to_string()))
}
