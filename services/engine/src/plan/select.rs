//! Picks the one entry that the results call for, and says whether it may skip.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::output::{Output, only_results_follow};
use super::{Checked, Entry, Expected, GuardKind, Pair};
use crate::journal::{CallPlan, same_id};
use crate::wire::{Request, ToolName, Turn};

/// A longer chain could carry the next call past the provider's cache lookback of 20 blocks.
const MAX_CHAIN: usize = 8;

#[derive(Debug)]
pub(crate) struct Selection {
    pub(crate) call: Expected,
    pub(crate) pair: Pair,
    next: Vec<Entry>,
    ancestors: Vec<Vec<GuardKind>>,
}

impl Selection {
    /// The rest of the chain, as the plan of the call that was made for this entry.
    pub(crate) fn chain(&self, call_id: &str) -> Option<CallPlan> {
        (!self.next.is_empty()).then(|| CallPlan {
            call_id: call_id.to_owned(),
            tool: self.call.tool.to_string(),
            entries: self.next.clone(),
            ancestors: self.ancestors.clone(),
        })
    }
}

/// Checks each plan against its own call's result. Exactly one eligible entry is a selection.
pub(crate) fn select(
    request: &Request<'_>,
    turn: &Turn<'_>,
    plans: &[CallPlan],
    file_exists: &dyn Fn(&str) -> bool,
) -> (Vec<Checked>, Option<Selection>) {
    let mut checks = Vec::new();
    let mut eligible = Vec::new();
    for plan in plans {
        let id =
            turn.results.iter().map(|result| result.call_id.escaped()).find(|id| same_id(id, &plan.call_id));
        let Some(id) = id else { continue };
        let output = Output::of(&plan.tool, &turn.results_of(id), turn);
        let verdicts: Vec<_> =
            plan.entries.iter().map(|entry| entry.guard.check(&output, file_exists)).collect();
        let passed =
            plan.entries.iter().zip(&verdicts).filter(|(_, parts)| parts.values().all(|passed| *passed));
        eligible.extend(passed.map(|(entry, _)| (plan, entry)));
        checks.push(Checked::new(plan, verdicts, &output.text));
    }
    let all_answered = checks.len() == plans.len() && turn.calls.len() <= turn.results.len();
    let selection = match eligible[..] {
        [(plan, entry)] if all_answered && !entry.guard.is_empty() && only_results_follow(turn) => {
            callable(request, plan, entry)
        }
        _ => None,
    };
    (checks, selection)
}

fn callable(request: &Request<'_>, plan: &CallPlan, entry: &Entry) -> Option<Selection> {
    let pair = Pair::new(&request.offered(&entry.tool)?.name.to_string(), &entry.guard);
    let call = Expected::new(request, &entry.tool, &entry.args);
    let ancestors = plan.ancestors.iter().cloned().chain([entry.guard.kinds()]).collect();
    call.fits_schema().then(|| Selection { call, pair, next: entry.next.clone(), ancestors })
}

/// Why a skip that its gate allows is sampled instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Withheld {
    ToolChoice,
    ManyChoices,
    ProviderState,
    Safeguards,
    ManualThinking,
    ChainLimit,
}

/// `first_kept_thinking` is the first turn whose thinking the provider still sees.
pub(crate) fn withheld(
    request: &Request<'_>,
    tool: &ToolName,
    first_kept_thinking: usize,
) -> Option<Withheld> {
    let turns = &request.history.turns;
    // To the provider, a whole tool loop is one turn, and under manual thinking it must open with thinking.
    let opens_with_thinking = || {
        let start = turns
            .iter()
            .rposition(|turn| turn.results.is_empty() || !only_results_follow(turn))
            .map_or(0, |at| at + 1);
        start >= first_kept_thinking && turns.get(start).is_some_and(|turn| turn.starts_with_thinking)
    };
    let chain = turns.iter().rev().take_while(|turn| turn.skipped_call().is_some()).count();
    [
        (!request.tool_choice.allows(tool), Withheld::ToolChoice),
        (request.many_choices, Withheld::ManyChoices),
        (request.provider_holds_state, Withheld::ProviderState),
        (request.safeguards, Withheld::Safeguards),
        (request.manual_thinking && !opens_with_thinking(), Withheld::ManualThinking),
        (chain >= MAX_CHAIN, Withheld::ChainLimit),
    ]
    .into_iter()
    .find_map(|(applies, reason)| applies.then_some(reason))
}
