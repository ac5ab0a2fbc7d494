//! Picks the one entry that the results call for, and says whether it may skip.

use std::cell::LazyCell;

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::auto_mode::{self, Resolve};
use super::pair::{GROUP, MIXED_GROUP, PROVEN};
use super::{
    CallPlan, Checked, Entry, Expected, GuardKind, MAX_CHAIN, Named, Pair, is_read_tool,
    proven_read, schema,
};
use crate::agents::{Output, only_results_follow, working_folder};
use crate::budget::Budget;
use crate::keys::same_id;
use crate::wire::{Request, Turn};

/// What checking one request's guards may read, counting each pass over a result.
const MAX_BYTES_READ: usize = 64 << 20;
/// The passes that it takes to get a result out of its wrappers, and to find the files that it names.
const PASSES_TO_UNWRAP: usize = 16;
const PASSES_TO_FILL: usize = 64;

#[derive(Debug)]
pub(crate) struct Selection {
    /// More than one for a group.
    pub(crate) calls: Vec<Expected>,
    pub(crate) pair: Pair,
    pub(crate) only_reads: bool,
    next: Vec<Entry>,
    ancestors: Vec<Vec<GuardKind>>,
}

impl Selection {
    /// The rest of the chain, as the plan of the last call that was made for this entry.
    pub(crate) fn chain(&self, call_id: &str) -> Option<CallPlan> {
        let last = self.calls.last().filter(|_| !self.next.is_empty())?;
        Some(CallPlan {
            call_id: call_id.to_owned(),
            tool: last.tool.to_string(),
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
    wide: bool,
    file_exists: &dyn Fn(&str) -> bool,
) -> (Vec<Checked>, Option<Selection>) {
    let budget = Budget::of(MAX_BYTES_READ);
    let folder = LazyCell::new(|| working_folder(request));
    let searched_per_plan =
        turn.results.iter().map(|result| 8 + result.call_id.escaped().len()).sum::<usize>()
            + turn.notes.iter().map(|note| 8 + note.text.escaped().len()).sum::<usize>();
    let check = |plan: &CallPlan| {
        budget.spend(searched_per_plan)?;
        let id = turn
            .results
            .iter()
            .map(|result| result.call_id.escaped())
            .find(|id| same_id(id, &plan.call_id))?;
        let results = turn.results_of(id);
        let size: usize = results.iter().map(|result| result.content.raw().len()).sum();
        let fills = wide && plan.entries.iter().any(|entry| entry.from);
        let guard_passes: usize =
            plan.entries.iter().map(|entry| entry.guard.passes_over_result()).sum();
        budget.spend(
            size * (PASSES_TO_UNWRAP + guard_passes + if fills { PASSES_TO_FILL } else { 0 }),
        )?;

        let output = Output::of(&plan.tool, &results, turn);
        let mut entries = plan.entries.clone();
        // The part that was cut off could name another file.
        if fills && !output.partial {
            let named = Named::in_text(&output.text);
            entries.iter_mut().for_each(|entry| entry.fill(&named, folder.as_deref()));
        }
        let verdicts =
            entries.iter().map(|entry| entry.guard.check(&output, file_exists)).collect();
        Some(Checked::new(plan, entries, verdicts, &output.text))
    };
    let checks: Vec<Checked> = plans.iter().filter_map(check).collect();
    if budget.is_spent() {
        return (Vec::new(), None);
    }
    let eligible: Vec<(&Checked, &Entry)> = checks
        .iter()
        .flat_map(|check| {
            check
                .entries
                .iter()
                .zip(&check.verdicts)
                .map(move |(entry, parts)| (check, entry, parts))
        })
        .filter(|(_, entry, parts)| {
            !entry.lacks_arguments() && parts.values().all(|passed| *passed)
        })
        .map(|(check, entry, _)| (check, entry))
        .collect();
    let all_answered = checks.len() == plans.len() && turn.calls.len() <= turn.results.len();
    let selection = match eligible[..] {
        [(check, entry)]
            if all_answered && !entry.guard.is_empty() && only_results_follow(turn) =>
        {
            callable(request, check, entry, wide)
        }
        _ => None,
    };
    (checks, selection)
}

fn callable(
    request: &Request<'_>,
    check: &Checked,
    entry: &Entry,
    wide: bool,
) -> Option<Selection> {
    let calls = Expected::all_of(request, entry);
    let budget = Budget::of(schema::MAX_STEPS);
    if !calls
        .iter()
        .all(|call| call.is_on_offer(request) && schema::fits(&call.schema, &call.args, &budget))
    {
        return None;
    }
    let is_proven =
        |call: &Expected| wide && proven_read(&call.tool.to_string(), &call.args).is_some();
    let only_reads =
        calls.iter().all(|call| is_read_tool(&call.tool.to_string()) || is_proven(call));
    let tool = match calls[0].tool.to_string() {
        _ if !entry.others.is_empty() => if only_reads { GROUP } else { MIXED_GROUP }.to_owned(),
        shell if only_reads && !is_read_tool(&shell) => shell + PROVEN,
        tool => tool,
    };
    let ancestors = check.ancestors.iter().cloned().chain([entry.guard.kinds()]).collect();
    Some(Selection {
        calls,
        pair: Pair::new(&tool, entry),
        only_reads,
        next: entry.next.clone(),
        ancestors,
    })
}

/// Why a skip that its gate allows is sampled instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Withheld {
    ToolChoice,
    ManyChoices,
    ProviderState,
    Safeguards,
    ManualThinking,
    ChainLimit,
    Git,
    /// The model nearly always makes this call among others, so a skip would only delay its answer.
    PartOfAnswer,
}

/// `first_kept_thinking` is the first turn whose thinking the provider still sees.
pub(crate) fn withheld(
    request: &Request<'_>,
    calls: &[Expected],
    first_kept_thinking: usize,
    resolve: Resolve<'_>,
) -> Option<Withheld> {
    let turns = &request.history.turns;
    // To the provider, a whole tool loop is one turn, and under manual thinking it must open with thinking.
    let opens_with_thinking = || {
        let start = turns
            .iter()
            .rposition(|turn| turn.results.is_empty() || !only_results_follow(turn))
            .map_or(0, |at| at + 1);
        start >= first_kept_thinking
            && turns.get(start).is_some_and(|turn| turn.starts_with_thinking)
    };
    let chain: usize = turns
        .iter()
        .rev()
        .take_while(|turn| turn.skipped_call().is_some())
        .map(|turn| turn.calls.len())
        .sum();
    let is_allowed = calls.iter().all(|call| request.tool_choice.allows(&call.tool))
        && (calls.len() == 1 || !request.one_call_only);
    let needs_verdict =
        request.safeguards.is_set() && !auto_mode::need_no_verdict(request, calls, resolve);
    [
        (!is_allowed, Withheld::ToolChoice),
        (request.many_choices, Withheld::ManyChoices),
        (request.provider_holds_state, Withheld::ProviderState),
        (needs_verdict, Withheld::Safeguards),
        (request.manual_thinking && !opens_with_thinking(), Withheld::ManualThinking),
        (chain + calls.len() > MAX_CHAIN, Withheld::ChainLimit),
    ]
    .into_iter()
    .find_map(|(applies, reason)| applies.then_some(reason))
}

/// The shell reads that skip only if a person has chosen wide plans. A repository's configuration can make `git`
/// run programs, and a command that skips misses the provider's verdict.
pub(crate) fn withheld_by_default(request: &Request<'_>, calls: &[Expected]) -> Option<Withheld> {
    let proven = calls.iter().filter_map(|call| proven_read(&call.tool.to_string(), &call.args));
    let commands: Vec<Vec<String>> = proven.flatten().collect();
    if commands.iter().any(|words| words.first().is_some_and(|program| program == "git")) {
        return Some(Withheld::Git);
    }
    (!commands.is_empty() && request.safeguards.is_set()).then_some(Withheld::Safeguards)
}
