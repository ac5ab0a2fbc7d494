//! Checks the last answer's plans against the results that have come back, and says whether to skip.

use std::cell::LazyCell;
use std::path::Path;

use super::Judging;
use crate::agents::{only_results_follow, working_folder};
use crate::keys::Key;
use crate::savers::plan::select::{Selection, select, withheld, withheld_by_default};
use crate::savers::plan::{
    CallPlan, Checked, Entry, Expected, Mode, PairGate, RecordedStep, Settings, State, Withheld,
};
use crate::savers::{Endpoint, Incoming};
use crate::wire::Usage;

/// The answer that a request follows.
pub(crate) struct LastAnswer<'a> {
    pub(crate) key: Key,
    /// Under this key, what follows the answer counts once. It differs if other conversations may share `key`.
    pub(crate) claim: Key,
    pub(crate) plans: &'a [CallPlan],
    /// Present if this request is a retry, which gets the same decision.
    pub(crate) followed_by_skip: Option<bool>,
}

#[derive(Debug)]
pub(super) struct NextStep {
    pub(super) after: Key,
    pub(super) claim: Key,
    pub(super) checks: Vec<Checked>,
    pub(super) selection: Option<Selection>,
    /// The gate is open, and the mode is skip.
    pub(super) is_allowed: bool,
    pub(super) is_gate_near: bool,
    /// Why the selected read cannot skip, whatever its gate and the mode say.
    pub(super) obstacle: Option<Withheld>,
    pub(super) may_skip: bool,
    /// The calls of each entry in `checks`.
    planned: Vec<Vec<Vec<Expected>>>,
    /// What is known of the step before the model has answered.
    recording: RecordedStep,
}

impl NextStep {
    /// `is_wary` unless a person has chosen wide plans.
    pub(super) fn select(
        last: &LastAnswer<'_>,
        incoming: &Incoming<'_>,
        before: &State,
        settings: Settings,
        is_wary: bool,
        judging: &Judging,
    ) -> Option<Self> {
        let Incoming { request, policy, .. } = incoming;

        // A model that sees its plans keeps them more often, so its samples are no evidence for one that does not.
        let is_swayed = before.keeps_plans() && !settings.keep_plans;
        if settings.mode == Mode::Off || policy.endpoint == Endpoint::Side || is_swayed {
            return None;
        }
        let turn = request.history.turns.last()?;
        let folder = LazyCell::new(|| working_folder(request));
        let file_exists =
            |path: &str| policy.files.is_some_and(|files| files.has(folder.as_deref(), path));
        let (checks, selection) = select(request, turn, last.plans, settings.wide, &file_exists);

        let read = selection.as_ref().filter(|selection| selection.only_reads);
        let resolve = |path: &Path| (policy.files?.resolve)(path);
        let obstacle = read.and_then(|read| {
            withheld(
                request,
                &read.calls,
                incoming.first_kept_thinking.unwrap_or(usize::MAX),
                &resolve,
            )
            .or_else(|| withheld_by_default(request, &read.calls).filter(|_| is_wary))
            // A real call must judge the skip before, or the regret would fall on this one.
            .or(judging.lost_safeguards.then_some(Withheld::Safeguards))
        });
        let gate = read.and_then(|read| policy.app.gates.pairs.get(&read.pair));
        let only_delays = gate.is_some_and(|gate| gate.open && gate.only_delays());
        let obstacle = obstacle.or(only_delays.then_some(Withheld::PartOfAnswer));
        let is_open = gate.is_some_and(|gate| gate.open);
        let is_chosen = last.followed_by_skip.unwrap_or(is_open);
        let is_allowed = read.is_some() && settings.mode == Mode::Skip && (is_open || is_chosen);
        let calls_of = |entry: &Entry| Expected::all_of(request, entry);
        Some(Self {
            after: last.key,
            claim: last.claim,
            planned: checks
                .iter()
                .map(|check| check.entries.iter().map(calls_of).collect())
                .collect(),
            recording: RecordedStep {
                version: before.injection.as_ref().map(|injection| injection.instruction.version),
                wide: settings.wide,
                interrupted: !checks.is_empty()
                    && selection.is_none()
                    && !only_results_follow(turn),
                ..RecordedStep::default()
            },
            checks,
            selection,
            is_allowed,
            is_gate_near: gate.unwrap_or(&PairGate::default()).could_open_soon(&settings),
            obstacle,
            may_skip: is_allowed && is_chosen && obstacle.is_none(),
        })
    }

    /// The step as rescoring needs it. `came_next` says whether a planned call was made.
    pub(super) fn recorded(
        &self,
        came_next: impl Fn(&Expected) -> bool,
        next_tools: Vec<String>,
        usage: Usage,
    ) -> Option<(Key, RecordedStep)> {
        let taken = |entries: &Vec<Vec<Expected>>| {
            entries.iter().map(|calls| calls.iter().all(&came_next)).collect()
        };
        let step = || RecordedStep {
            checks: self.checks.clone(),
            taken: self.planned.iter().map(taken).collect(),
            next_tools,
            tokens: usage.context() + usage.output,
            ..self.recording.clone()
        };
        (!self.checks.is_empty()).then(|| (self.claim, step()))
    }
}
