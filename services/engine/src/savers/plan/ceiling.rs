//! The most that plans could have saved on the calls that pass, whatever the mode.

use std::sync::LazyLock;

use memchr::memmem;
use serde_json::Value;

use super::{Injection, MAX_CHAIN, Metric, Reach, Reads, is_read_tool, is_search};
use crate::agents::{Output, only_results_follow, shell_argument};
use crate::budget::Budget;
use crate::ledger::Price;
use crate::savers::{Answered, Facts};
use crate::units::{Money, estimate_tokens};
use crate::wire::{Call, PLAN_PROPERTY_CHARS, Request, SCRIPT_TOOL, Turn, Usage};

/// An entry's label, guard and punctuation.
pub const ENTRY_CHARS: usize = 100;
/// No read has longer arguments.
const MAX_ARGUMENT_BYTES: usize = 8 << 10;
/// What looking at one request may read, counting each pass over its history.
const MAX_BYTES_READ: usize = 32 << 20;
/// The passes that it takes to find the files that a search names.
const PASSES_OVER_SEARCH: usize = 64;

/// What a request shows of the answers that no earlier one had.
#[derive(Debug)]
pub(super) struct Foreseeable {
    /// How many of them plain plans could have skipped, and how many wide ones.
    answers: [u64; 2],
    /// `None` if it has none, and so would get no instruction.
    tools: Option<usize>,
    /// Its plans are wide whatever the watch chooses.
    is_always_wide: bool,
}

impl Foreseeable {
    pub(super) fn in_request(request: &Request<'_>, is_always_wide: bool) -> Self {
        let budget = Budget::of(MAX_BYTES_READ);
        let turns = &request.history.turns;
        let mut answers = [0; 2];
        for at in (request.history.first_unseen().max(1)..turns.len()).take(1 + MAX_CHAIN) {
            let reach = reach(request, &turns[at - 1], &turns[at], &budget);
            answers[0] += u64::from(reach == Some(Reach::Plain));
            answers[1] += u64::from(reach.is_some());
        }
        Self { answers, tools: request.has_tools().then_some(request.tools.len()), is_always_wide }
    }

    pub(super) fn count(&self, answered: &Answered<'_>, facts: &mut Facts) {
        static INSTRUCTION_CHARS: LazyLock<[usize; 2]> = LazyLock::new(|| {
            [false, true].map(|wide| Injection { wide, ..Injection::default() }.text().len())
        });
        let Some(tools) = self.tools else { return };
        let price = answered.price.unwrap_or(Price::CAUTIOUS);
        let of_one_skip = saved_by_a_skip(answered, &price);
        let [plain, wide] = [0, 1].map(|style| {
            let injected = estimate_tokens(INSTRUCTION_CHARS[style] + tools * PLAN_PROPERTY_CHARS);
            of_one_skip.share(self.answers[style], 1)
                - price.cost(answered.answer.usage().prefix(injected))
        });
        facts.ceilings.plans = if self.is_always_wide { wide } else { plain };
        facts.ceilings.wide_plans = wide;
        if answered.price.is_some() {
            facts.counts.add(Metric::Ceiling, facts.ceilings.plans.0);
            facts.counts.add(Metric::WideCeiling, wide.0);
        }
    }
}

/// One read of the context, less the entry that the model writes for it.
fn saved_by_a_skip(answered: &Answered<'_>, price: &Price) -> Money {
    let Some(call) = &answered.cache.last_call else { return Money(0) };
    let avoided = if call.expects_cache(answered.cache.format) {
        Usage { cache_read: call.usage.context(), ..Usage::default() }
    } else {
        Usage { input: call.usage.context(), ..Usage::default() }
    };
    price.cost(avoided)
        - price.cost(Usage { output: estimate_tokens(ENTRY_CHARS), ..Usage::default() })
}

fn reach(
    request: &Request<'_>,
    before: &Turn<'_>,
    turn: &Turn<'_>,
    budget: &Budget,
) -> Option<Reach> {
    let calls: Vec<(String, Value)> =
        turn.calls.iter().take(MAX_CHAIN + 1).map(possible_read).collect::<Option<_>>()?;
    let reads = Reads::of(calls.iter().map(|(tool, args)| (tool.as_str(), args)))?;
    let known = request.history_up_to(before.results.first()?);
    budget.spend(before.followed_by_chars())?;
    if !only_results_follow(before) {
        return None;
    }
    let is_known = |word: &str| {
        budget.spend(known.len()).is_some()
            && memmem::find(known.as_bytes(), word.as_bytes()).is_some()
    };
    reads.reach(is_known, || searches(before, budget).unwrap_or_default())
}

/// Its tool and its arguments. The arguments of other tools are not parsed.
fn possible_read(call: &Call<'_>) -> Option<(String, Value)> {
    let tool = call.name.text();
    let may_read = is_read_tool(&tool) || shell_argument(&tool).is_some() || tool == SCRIPT_TOOL;
    if !may_read || call.argument_bytes() > MAX_ARGUMENT_BYTES {
        return None;
    }
    let text = call.arguments_text();
    let args = if tool == SCRIPT_TOOL { text.into() } else { serde_json::from_str(&text).ok()? };
    Some((tool.into_owned(), args))
}

fn searches(turn: &Turn<'_>, budget: &Budget) -> Option<Vec<(String, bool)>> {
    budget.spend(PASSES_OVER_SEARCH * turn.followed_by_chars())?;
    let output_of = |call: &Call<'_>| {
        let (tool, _) = possible_read(call).filter(|(tool, args)| is_search(tool, args))?;
        let output = Output::of(&tool, &turn.results_of(call.id.escaped()), turn);
        Some((output.text, output.partial))
    };
    Some(turn.calls.iter().take(MAX_CHAIN).filter_map(output_of).collect())
}
