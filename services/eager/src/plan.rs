//! One `plan` call from goal to result, and the serial run that it can be compared with.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::driver::{CANCELLED, Driver, Effect, Unwritten};
use crate::report::{self, CallReport, Outcome, Report, millis};
use crate::{Eager, Execution, Schedule};

const RECENT_RUNS: usize = 20;

/// One call of `plan`. It is listed from its start.
pub(crate) struct Plan {
    pub(crate) id: Uuid,
    pub(crate) at: DateTime<Utc>,
    pub(crate) goal: String,
    /// Set when it ends. An error means that no program ran.
    pub(crate) run: OnceLock<Result<Arc<Run>, String>>,
}

pub(crate) struct Run {
    pub(crate) program: String,
    pub(crate) result: Result<Value, String>,
    pub(crate) report: Report,
    pub(crate) is_compared: AtomicBool,
    /// An error says why the two runs cannot be compared.
    pub(crate) comparison: OnceLock<Result<Comparison, String>>,
    effects: Vec<Effect>,
    draws: Vec<f64>,
}

pub(crate) struct Comparison {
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
        let plan =
            Arc::new(Plan { id: Uuid::new_v4(), at: Utc::now(), goal, run: OnceLock::new() });
        self.list(plan.clone());
        // It is recorded by the thread that runs it, which outlasts a client that has cancelled.
        let work = async move |eager: &Self, cancel: &CancellationToken| {
            let run = eager.write_and_run(&plan, cancel).await.map(Arc::new);
            plan.run.get_or_init(|| run).clone()
        };
        self.apart(cancel, work).await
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
        if run.is_compared.swap(true, Ordering::Relaxed) {
            return;
        }
        let eager = self.clone();
        tokio::spawn(async move {
            let first = run.clone();
            let serially = async move |eager: &Self, cancel: &CancellationToken| {
                eager.run_serially(&first, cancel).await
            };
            let comparison = eager.apart(&CancellationToken::new(), serially).await;
            run.comparison.get_or_init(|| comparison);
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
        if result(&driver) != first.result || !made(&calls).eq(made(&first.report.calls)) {
            return Err(
                "it made other calls or gave another result, because what the tools read has changed since"
                    .to_owned(),
            );
        }
        Ok(Comparison { total_ms, calls })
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

    async fn write_and_run(
        &self,
        Plan { id, goal, .. }: &Plan,
        cancel: &CancellationToken,
    ) -> Result<Run, String> {
        let began = Instant::now();
        let written = match self.write(goal, cancel, began).await {
            Err(Unwritten::Faulty(fault)) => {
                let again = format!(
                    "{goal}\n\nYour last answer could not be run: {fault}. Write the program again."
                );
                self.write(&again, cancel, began).await
            }
            written => written,
        };
        let (mut driver, generation) = written.map_err(|unwritten| match unwritten {
            Unwritten::Faulty(fault) => {
                format!("the planner wrote no usable program in two tries: {fault}")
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
            url: format!("{}runs/{id}", self.url),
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
            is_compared: AtomicBool::new(false),
            program: execution.program().to_owned(),
            result: result(&driver),
            report,
            comparison: OnceLock::new(),
            effects: effects.collect(),
            draws: execution.draws(),
        })
    }

    /// Also returns when the program was whole. On an error the driver is dropped, and its early calls with it.
    async fn write<'c>(
        &self,
        goal: &str,
        cancel: &'c CancellationToken,
        began: Instant,
    ) -> Result<(Driver<'c>, Duration), Unwritten> {
        let text = cancel.run_until_cancelled(self.planner.ask(goal)).await;
        let text = text.unwrap_or_else(|| Err(CANCELLED.to_owned())).map_err(Unwritten::Failed)?;
        let execution = Execution::new(self.tools.registry.clone(), self.schedule, cancel)
            .map_err(Unwritten::Failed)?;
        let mut driver = Driver::new(execution, self.tools.clone(), cancel, began);
        driver.write(text).await?;
        let generation = began.elapsed();
        driver.execution.finish().map_err(Unwritten::Faulty)?;
        Ok((driver, generation))
    }
}

fn result(driver: &Driver<'_>) -> Result<Value, String> {
    driver.execution.result().cloned().unwrap_or_else(|| Err(CANCELLED.to_owned()))
}
