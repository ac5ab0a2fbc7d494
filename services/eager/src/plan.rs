//! One `plan` call from goal to result, and the serial run that it can be compared with.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::driver::{CANCELLED, Driver, Effect, Unwritten};
use crate::report::{self, CallReport, Report, millis};
use crate::{Eager, Execution, Schedule};

const RECENT_RUNS: usize = 20;

pub(crate) struct Run {
    pub(crate) id: Uuid,
    pub(crate) at: DateTime<Utc>,
    pub(crate) goal: String,
    pub(crate) program: String,
    pub(crate) result: Result<Value, String>,
    pub(crate) report: Report,
    pub(crate) comparison: OnceLock<Comparison>,
    effects: Vec<Effect>,
    draws: Vec<f64>,
}

pub(crate) struct Comparison {
    pub(crate) total_ms: u64,
    pub(crate) calls: Vec<CallReport>,
    pub(crate) result: Result<Value, String>,
}

impl Eager {
    /// An error means that no program ran.
    pub(crate) async fn plan(
        self: &Arc<Self>,
        goal: String,
        cancel: &CancellationToken,
    ) -> Result<Arc<Run>, String> {
        let run = Arc::new(
            self.apart(cancel, async move |eager, cancel| eager.write_and_run(goal, cancel).await).await?,
        );
        let mut runs = self.runs.lock();
        runs.push_front(run.clone());
        runs.truncate(RECENT_RUNS);
        Ok(run)
    }

    pub(crate) async fn compare(self: &Arc<Self>, run: Arc<Run>) -> Result<(), String> {
        let serially = async move |eager: &Self, cancel: &CancellationToken| {
            let execution = Execution::again(
                eager.tools.registry.clone(),
                Schedule::Serial,
                cancel,
                &run.program,
                &run.draws,
            )?;
            let began = Instant::now();
            let generation = Duration::from_millis(run.report.generation_ms);
            let mut driver =
                Driver::new(execution, eager.tools.clone(), cancel, began).replaying(&run.effects);
            driver.run().await;
            let total_ms = millis(generation + began.elapsed());
            let calls = report::calls(&driver, generation, true);
            if !cancel.is_cancelled() {
                run.comparison.get_or_init(|| Comparison { total_ms, calls, result: result(&driver) });
            }
            Ok(())
        };
        self.apart(&CancellationToken::new(), serially).await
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
        cancel.run_until_cancelled(working).await.ok_or(CANCELLED)?.map_err(|error| error.to_string())?
    }

    async fn write_and_run(&self, goal: String, cancel: &CancellationToken) -> Result<Run, String> {
        let began = Instant::now();
        let written = match self.write(&goal, cancel, began).await {
            Err(Unwritten::Faulty(fault)) => {
                let again =
                    format!("{goal}\n\nYour last answer could not be run: {fault}. Write the program again.");
                self.write(&again, cancel, began).await
            }
            written => written,
        };
        let (mut driver, generation) = written.map_err(|unwritten| match unwritten {
            Unwritten::Faulty(fault) => format!("the planner wrote no usable program in two tries: {fault}"),
            Unwritten::Failed(why) => why,
        })?;
        driver.run().await;

        let id = Uuid::new_v4();
        let total = began.elapsed();
        let (concurrency_gain, early_start_gain) =
            report::gains(&driver, &self.tools, cancel, generation, total);
        let report = Report {
            generation_ms: millis(generation),
            total_ms: millis(total),
            concurrency_gain,
            early_start_gain,
            url: format!("{}runs/{id}", self.url),
            calls: report::calls(&driver, Duration::ZERO, false),
        };
        let execution = &driver.execution;
        let effects =
            execution.broker.calls.iter().enumerate().filter(|(_, call)| !call.flags.side_effect_free);
        let effects = effects.map_while(|(id, call)| {
            Some(Effect {
                tool: call.request.tool.clone(),
                answer: execution.answer_of(id)?.clone(),
                length: driver.timing(id).length(),
            })
        });
        Ok(Run {
            id,
            at: Utc::now(),
            goal,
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
        let execution =
            Execution::new(self.tools.registry.clone(), self.schedule, cancel).map_err(Unwritten::Failed)?;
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
