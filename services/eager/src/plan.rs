//! One `plan` call from goal to result, and the serial run that it can be compared with.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use chrono::{DateTime, Local};
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::driver::{CANCELLED, Driver, Effect, Unwritten};
use crate::progress::{DiscardedTry, Progress};
use crate::report::{self, CallReport, Outcome, Report, millis};
use crate::shorten::shorten;
use crate::{Eager, Execution, Schedule};

const RECENT_RUNS: usize = 20;
/// The most of a planner's error or answer that the agent gets. The page has the rest.
const MAX_QUOTED_CHARS: usize = 2000;

/// One call of `plan`. It is listed from its start.
pub(crate) struct Plan {
    pub(crate) id: Uuid,
    pub(crate) at: DateTime<Local>,
    pub(crate) goal: String,
    pub(crate) progress: Mutex<Progress>,
    /// Set when it ends. An error means that no program ran.
    pub(crate) run: OnceLock<Result<Arc<Run>, String>>,
}

pub(crate) struct Run {
    pub(crate) program: String,
    pub(crate) result: Result<Value, String>,
    pub(crate) report: Report,
    pub(crate) comparison: Mutex<Comparison>,
    effects: Vec<Effect>,
    draws: Vec<f64>,
}

#[derive(Clone)]
pub(crate) enum Comparison {
    NotStarted,
    Running,
    Measured(Arc<SerialRun>),
    /// The serial run made other calls, or gave another result.
    Unlike,
    /// The serial run met an error that the first run did not. It can be started again.
    Failed(String),
}

pub(crate) struct SerialRun {
    pub(crate) total_ms: u64,
    pub(crate) calls: Vec<CallReport>,
}

impl Run {
    pub(crate) fn was_cancelled(&self) -> bool {
        self.result.as_ref().is_err_and(|why| why == CANCELLED)
    }

    pub(crate) fn failed_calls(&self) -> u64 {
        self.report.calls.iter().filter(|call| call.outcome == Outcome::Failed).count() as u64
    }
}

/// The calls that the program itself made.
fn made(calls: &[CallReport]) -> impl Iterator<Item = u64> {
    calls
        .iter()
        .filter(|call| !matches!(call.outcome, Outcome::Unused | Outcome::Cancelled))
        .map(|call| call.digest)
}

impl Eager {
    /// An error means that no program ran.
    pub(crate) async fn plan(
        self: &Arc<Self>,
        goal: String,
        cancel: &CancellationToken,
    ) -> Result<Arc<Run>, String> {
        let plan = Arc::new(Plan {
            id: Uuid::new_v4(),
            at: Local::now(),
            goal,
            progress: Mutex::default(),
            run: OnceLock::new(),
        });
        let url = self.url_of(&plan);
        self.list(plan.clone());
        // It is recorded by the thread that runs it, which outlasts a client that has cancelled.
        let work = async move |eager: &Self, cancel: &CancellationToken| {
            let run = eager.write_and_run(&plan, cancel).await.map(Arc::new);
            plan.run.get_or_init(|| run).clone()
        };
        let run = self.apart(cancel, work).await;
        run.map_err(|why| format!("{}\nThe plan's page: {url}", shorten(&why, MAX_QUOTED_CHARS)))
    }

    fn url_of(&self, plan: &Plan) -> String {
        format!("{}runs/{}", self.url, plan.id)
    }

    fn list(&self, plan: Arc<Plan>) {
        let mut plans = self.plans.lock();
        plans.push_front(plan);
        let mut ended = 0;
        plans.retain(|plan| {
            ended += usize::from(plan.run.get().is_some());
            ended < RECENT_RUNS || plan.run.get().is_none()
        });
    }

    /// Starts the run's comparison, unless it has one or is getting one.
    pub(crate) fn compare(self: &Arc<Self>, run: Arc<Run>) {
        {
            let mut comparison = run.comparison.lock();
            if !matches!(*comparison, Comparison::NotStarted | Comparison::Failed(_)) {
                return;
            }
            *comparison = Comparison::Running;
        }
        let eager = self.clone();
        tokio::spawn(async move {
            let first = run.clone();
            let serially = async move |eager: &Self, cancel: &CancellationToken| {
                eager.run_serially(&first, cancel).await
            };
            let comparison = eager.apart(&CancellationToken::new(), serially).await;
            *run.comparison.lock() = comparison.unwrap_or_else(Comparison::Failed);
        });
    }

    async fn run_serially(
        &self,
        first: &Run,
        cancel: &CancellationToken,
    ) -> Result<Comparison, String> {
        let execution = Execution::again(
            self.tools.registry.clone(),
            Schedule::Serial,
            cancel,
            &first.program,
            &first.draws,
        )?;
        let began = Instant::now();
        let generation = Duration::from_millis(first.report.generation_ms);
        let mut driver =
            Driver::new(execution, self.tools.clone(), cancel, began).replaying(&first.effects);
        driver.run().await;
        let total_ms = millis(generation + began.elapsed());
        let calls = report::calls(&driver, generation, true);
        if result(&driver) == first.result && made(&calls).eq(made(&first.report.calls)) {
            return Ok(Comparison::Measured(Arc::new(SerialRun { total_ms, calls })));
        }
        Ok(new_error(&calls, &first.report.calls).map_or(Comparison::Unlike, Comparison::Failed))
    }

    /// QuickJS stays on one thread, and may keep it busy. The work is cancelled if nobody waits for it any more.
    async fn apart<T: Send + 'static>(
        self: &Arc<Self>,
        cancel: &CancellationToken,
        work: impl AsyncFnOnce(&Self, &CancellationToken) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        let eager = self.clone();
        let own = self.stopping.child_token();
        let runtime = tokio::runtime::Handle::current();
        let _cancel_on_drop = own.clone().drop_guard();
        let working = self.under_way.spawn_blocking(move || runtime.block_on(work(&eager, &own)));
        cancel
            .run_until_cancelled(working)
            .await
            .ok_or(CANCELLED)?
            .map_err(|error| error.to_string())?
    }

    async fn write_and_run(&self, plan: &Plan, cancel: &CancellationToken) -> Result<Run, String> {
        let began = Instant::now();
        let goal = &plan.goal;
        let written = match self.write(goal, &plan.progress, cancel, began).await {
            Err(Unwritten::Faulty(fault)) => {
                let again = format!(
                    "{goal}\n\nYour last answer could not be run: {fault}. Write the program again."
                );
                self.write(&again, &plan.progress, cancel, began).await
            }
            written => written,
        };
        let (mut driver, generation) = written.map_err(|unwritten| match unwritten {
            Unwritten::Faulty(fault) => {
                let words = last_words(&plan.progress.lock());
                format!("the planner wrote no usable program in two tries: {fault}{words}")
            }
            Unwritten::Failed(why) => why,
        })?;
        driver.run().await;

        let total = began.elapsed();
        let (concurrency_gain, early_start_gain) =
            report::gains(&driver, &self.tools, cancel, generation, total);
        let calls = report::calls(&driver, Duration::ZERO, false);
        let report = Report {
            generation_ms: millis(generation),
            total_ms: millis(total),
            concurrency_gain,
            early_start_gain,
            url: self.url_of(plan),
            call_count: calls.len(),
            calls,
        };
        let execution = &driver.execution;
        let effects = execution
            .broker
            .calls
            .iter()
            .enumerate()
            .filter(|(_, call)| !call.flags.side_effect_free);
        let effects = effects.map_while(|(id, call)| {
            Some(Effect {
                request: call.request.clone(),
                answer: execution.answer_of(id)?.clone(),
                length: driver.timing(id).length(),
            })
        });
        Ok(Run {
            program: execution.program().to_owned(),
            result: result(&driver),
            report,
            comparison: Mutex::new(Comparison::NotStarted),
            effects: effects.collect(),
            draws: execution.draws(),
        })
    }

    /// Also returns when the program was whole. On an error the driver is dropped, and its early calls with it.
    async fn write<'c>(
        &self,
        goal: &str,
        progress: &'c Mutex<Progress>,
        cancel: &'c CancellationToken,
        began: Instant,
    ) -> Result<(Driver<'c>, Duration), Unwritten> {
        let text = cancel.run_until_cancelled(self.planner.ask(goal)).await;
        let text = text.unwrap_or_else(|| Err(CANCELLED.to_owned())).map_err(Unwritten::Failed)?;
        let execution = Execution::new(self.tools.registry.clone(), self.schedule, cancel)
            .map_err(Unwritten::Failed)?;
        let mut driver =
            Driver::new(execution, self.tools.clone(), cancel, began).reporting_to(progress);
        let written = driver.write(text).await;
        let generation = began.elapsed();
        let finished = written.and_then(|()| driver.execution.finish().map_err(Unwritten::Faulty));
        if let Err(Unwritten::Faulty(why) | Unwritten::Failed(why)) = &finished {
            driver.execution.abandon(why.clone());
            let mut progress = progress.lock();
            progress.calls.clear();
            progress.discarded.push(DiscardedTry::new(why, &driver.answer, &driver.execution));
        }
        finished.map(|()| (driver, generation))
    }
}

/// What the planner said in its last try, to follow an error. Empty if it wrote only a program.
fn last_words(progress: &Progress) -> String {
    match progress.discarded.last() {
        Some(last) if !last.words.is_empty() => format!(". It said: {}", last.words),
        _ => String::new(),
    }
}

/// The first error among `calls` that the `earlier` calls did not have.
fn new_error(calls: &[CallReport], earlier: &[CallReport]) -> Option<String> {
    let is_new = |call: &CallReport| {
        !earlier.iter().any(|old| old.digest == call.digest && old.error == call.error)
    };
    let call = calls.iter().find(|call| call.outcome == Outcome::Failed && is_new(call))?;
    Some(format!("{} failed: {}", call.tool, call.whole_error.as_ref()?))
}

fn result(driver: &Driver<'_>) -> Result<Value, String> {
    driver.execution.result().cloned().unwrap_or_else(|| Err(CANCELLED.to_owned()))
}
