//! What a run did, and how much sooner it ended than it would have otherwise.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::driver::Driver;
use crate::shorten::{MAX_KEPT_CHARS, shorten};
use crate::tools::{Lanes, Tools};
use crate::{Admission, Command, Execution, Request, Schedule};

const NEARBY_CALLS: usize = 8;
const MAX_SHOWN_CHARS: usize = 500;
const MAX_CPU_TO_REPEAT: Duration = Duration::from_millis(50);

#[derive(Clone, Default, Serialize, JsonSchema)]
pub(crate) struct Report {
    /// Until the program was whole.
    pub(crate) generation_ms: u64,
    pub(crate) total_ms: u64,
    /// A lower bound on a serial run's time over that of a parallel run after generation, worked out from this run's calls.
    pub(crate) concurrency_gain: f64,
    /// A lower bound on that parallel run's time over this run's.
    pub(crate) early_start_gain: f64,
    /// The run's waterfall.
    pub(crate) url: String,
    pub(crate) call_count: usize,
    /// Empty unless `trace` was set.
    pub(crate) calls: Vec<CallReport>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct CallReport {
    pub(crate) tool: String,
    pub(crate) line: usize,
    pub(crate) column: usize,
    #[serde(flatten)]
    pub(crate) admission: Admission,
    pub(crate) started_ms: u64,
    pub(crate) ended_ms: u64,
    pub(crate) outcome: Outcome,
    /// The start of the tool's error.
    pub(crate) error: Option<String>,
    #[serde(skip)]
    pub(crate) whole_error: Option<String>,
    /// More than one after a throttle, or a server that was lost. `started_ms` is the last one's.
    pub(crate) attempts: u8,
    #[serde(skip)]
    pub(crate) first_started_ms: u64,
    /// For the page: the part of them that tells this call from others of its tool.
    #[serde(skip)]
    pub(crate) arguments: String,
    /// Of its tool, its arguments and whether it failed.
    #[serde(skip)]
    pub(crate) digest: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Outcome {
    Used,
    /// It got the result of an identical call.
    Shared,
    Failed,
    /// It started early, and the program never made it.
    Unused,
    Cancelled,
    /// In a comparison, a side effect that was not made again.
    Replayed,
}

pub(crate) fn millis(time: Duration) -> u64 {
    time.as_millis() as u64
}

/// `offset` is added to each time.
pub(crate) fn calls(driver: &Driver<'_>, offset: Duration, is_comparison: bool) -> Vec<CallReport> {
    let mut met = HashSet::new();
    let requests_near = |id: usize| {
        let nearby = driver
            .execution
            .broker
            .calls
            .iter()
            .skip(id.saturating_sub(NEARBY_CALLS))
            .take(2 * NEARBY_CALLS + 1);
        nearby.map(|call| &*call.request)
    };
    let steps = driver.execution.steps().into_iter().map(|step| {
        let call = &driver.execution.broker.calls[step.id];
        let timing = driver.timing(step.id);
        let error = driver.execution.answer_of(step.id).and_then(|answer| answer.as_ref().err());
        let outcome = match driver.execution.answer_of(step.id) {
            None => Outcome::Cancelled,
            Some(_) if !step.is_reached => Outcome::Unused,
            Some(_) if is_comparison && !call.flags.side_effect_free => Outcome::Replayed,
            Some(Err(_)) => Outcome::Failed,
            Some(Ok(_)) if met.insert(step.id) => Outcome::Used,
            Some(Ok(_)) => Outcome::Shared,
        };
        CallReport {
            tool: call.request.tool.clone(),
            line: step.line,
            column: step.column,
            admission: step.admission,
            started_ms: millis(offset + timing.started.or(timing.ended).unwrap_or_default()),
            ended_ms: millis(offset + timing.ended.unwrap_or_default()),
            outcome,
            error: error.map(|error| shorten(error, MAX_SHOWN_CHARS)),
            whole_error: error.map(|error| shorten(error, MAX_KEPT_CHARS)),
            attempts: timing.attempts,
            first_started_ms: millis(
                offset + timing.first_started.or(timing.ended).unwrap_or_default(),
            ),
            arguments: telling_part(&call.request, requests_near(step.id)),
            digest: BuildHasherDefault::<DefaultHasher>::default()
                .hash_one((&call.request, error.is_some())),
        }
    });
    steps.collect()
}

/// The arguments, from just before the place where they part from the most alike of these calls.
fn telling_part<'a>(own: &Request, nearby: impl Iterator<Item = &'a Request>) -> String {
    const LEAD_IN: usize = 24;
    let others = nearby.filter(|other| other.tool == own.tool && other.arguments != own.arguments);
    let shared_with = |other: &Request| {
        own.arguments.bytes().zip(other.arguments.bytes()).take_while(|(a, b)| a == b).count()
    };
    let shared = others.map(shared_with).max().unwrap_or(0);
    let from =
        if shared > 2 * LEAD_IN { own.arguments.floor_char_boundary(shared - LEAD_IN) } else { 0 };
    (from > 0)
        .then_some('…')
        .into_iter()
        .chain(own.arguments[from..].chars().take(MAX_SHOWN_CHARS))
        .collect()
}

/// Which end of its possible range a parallel run's time is worked out at.
#[derive(Clone, Copy)]
enum Bound {
    /// Servers work on all calls at once, and each call takes only the time it is credited with.
    Fastest,
    /// Servers take one call at a time, and each call takes as long as it seemed to.
    Slowest,
}

/// Lower bounds on the gain from concurrency and on the gain from starting early.
pub(crate) fn gains(
    driver: &Driver<'_>,
    tools: &Tools,
    cancel: &CancellationToken,
    generation: Duration,
    total: Duration,
) -> (f64, f64) {
    let calls = &driver.execution.broker.calls;
    let claimed = calls.iter().enumerate().filter(|(_, call)| call.is_claimed);
    let work: Vec<Duration> = claimed.map(|(id, _)| driver.timing(id).work).collect();
    let longest = work.iter().copied().max().unwrap_or_default();
    let serial = generation + work.iter().sum::<Duration>();
    let parallel = |bound| Some(generation + parallel_time(driver, tools, cancel, bound)?);
    let slowest = parallel(Bound::Slowest).unwrap_or(serial).max(total);
    let fastest = parallel(Bound::Fastest).unwrap_or(generation + longest);
    // Only a wrong guess, which holds up other calls, makes starting early a loss.
    let has_wrong_guess = work.len() < calls.len();
    let fastest = if has_wrong_guess { fastest } else { fastest.max(total) };
    let ratio =
        |slow: Duration, fast: Duration| (slow.div_duration_f64(fast) * 100.0).floor() / 100.0;
    (ratio(serial.max(slowest), slowest), ratio(fastest, total))
}

/// Runs the whole program again on a virtual clock, each call answering as it did. Returns `None`
/// if there is nothing to overlap, or the program cannot be repeated.
fn parallel_time(
    driver: &Driver<'_>,
    tools: &Tools,
    cancel: &CancellationToken,
    bound: Bound,
) -> Option<Duration> {
    let first = &driver.execution;
    if first.broker.calls.len() < 2 {
        return None;
    }
    // The agent would wait for it.
    (first.cpu_used() < MAX_CPU_TO_REPEAT).then_some(())?;
    let mut recorded: HashMap<_, Vec<_>> = HashMap::new();
    for (id, call) in first.broker.calls.iter().enumerate().rev() {
        let length = match bound {
            Bound::Fastest => driver.timing(id).work,
            Bound::Slowest => driver.timing(id).length(),
        };
        recorded
            .entry(&call.request)
            .or_default()
            .extend(first.answer_of(id).map(|answer| (answer, length)));
    }
    let mut again = Execution::again(
        tools.registry.clone(),
        Schedule::Parallel,
        cancel,
        first.program(),
        &first.draws(),
    )
    .ok()?;
    let mut now = Duration::ZERO;
    let mut due = BTreeMap::new();
    let mut lanes = HashMap::new();
    while again.result().is_none() {
        for command in again.commands() {
            let Command::Start(id, request) = command else { continue };
            let Some((answer, length)) = recorded.get_mut(&request).and_then(Vec::pop) else {
                continue;
            };
            let Lanes { server, least, most } = tools.lanes(&request.tool)?;
            let count = match bound {
                Bound::Fastest => most,
                Bound::Slowest => least,
            };
            let free_at = lanes
                .entry(server)
                .or_insert_with(|| vec![Duration::ZERO; count])
                .iter_mut()
                .min()?;
            *free_at = now.max(*free_at) + length;
            due.insert((*free_at, id), answer.clone());
        }
        let ((at, id), answer) = due.pop_first()?;
        now = at;
        again.answer([(id, answer)]);
    }
    Some(now)
}
