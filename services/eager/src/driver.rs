//! Carries out what an execution asks for, and times it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::task::{AbortHandle, JoinSet};
use tokio_util::sync::CancellationToken;

use crate::fence::Fence;
use crate::planner::Text;
use crate::progress::{CallSummary, Progress};
use crate::tools::Tools;
use crate::{Answer, CallId, Command, Execution, Request};

pub(crate) const CANCELLED: &str = "the plan was cancelled";
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

/// Counted from the start of the plan.
#[derive(Clone, Copy, Default)]
pub(crate) struct Timing {
    /// Of its last attempt.
    pub(crate) started: Option<Duration>,
    pub(crate) first_started: Option<Duration>,
    pub(crate) attempts: u8,
    pub(crate) ended: Option<Duration>,
    /// The part of its last attempt that cannot have been a wait in the server's queue.
    pub(crate) work: Duration,
}

impl Timing {
    fn start(&mut self, now: Duration) {
        self.started = Some(now);
        self.first_started.get_or_insert(now);
        self.attempts += 1;
    }

    pub(crate) fn length(self) -> Duration {
        self.ended
            .zip(self.started)
            .map(|(ended, started)| ended.saturating_sub(started))
            .unwrap_or_default()
    }
}

/// A side effect as it happened.
pub(crate) struct Effect {
    pub(crate) request: Arc<Request>,
    pub(crate) answer: Answer,
    pub(crate) length: Duration,
}

/// Why there is no program to run.
pub(crate) enum Unwritten {
    /// The planner can do better.
    Faulty(String),
    Failed(String),
}

pub(crate) struct Driver<'d> {
    pub(crate) execution: Execution,
    /// The planner's text, up to the end of its program.
    pub(crate) answer: String,
    tools: Arc<Tools>,
    cancel: &'d CancellationToken,
    began: Instant,
    /// If given, side effects are not made, and these stand in for them.
    recorded: Option<&'d [Effect]>,
    running: JoinSet<(CallId, Answer)>,
    handles: HashMap<CallId, AbortHandle>,
    timings: Arc<Mutex<HashMap<CallId, Timing>>>,
    /// If given, the calls so far are copied here for the plan's page.
    progress: Option<&'d Mutex<Progress>>,
    progress_due: Instant,
}

impl<'d> Driver<'d> {
    pub(crate) fn new(
        execution: Execution,
        tools: Arc<Tools>,
        cancel: &'d CancellationToken,
        began: Instant,
    ) -> Self {
        let (running, handles, timings) = Default::default();
        Self {
            execution,
            answer: String::new(),
            tools,
            cancel,
            began,
            recorded: None,
            running,
            handles,
            timings,
            progress: None,
            progress_due: began + PROGRESS_INTERVAL,
        }
    }

    pub(crate) fn reporting_to(self, progress: &'d Mutex<Progress>) -> Self {
        Self { progress: Some(progress), ..self }
    }

    pub(crate) fn replaying(self, effects: &'d [Effect]) -> Self {
        Self { recorded: Some(effects), ..self }
    }

    pub(crate) fn timing(&self, id: CallId) -> Timing {
        self.timings.lock().get(&id).copied().unwrap_or_default()
    }

    /// Feeds the planner's answer in, until the program is whole.
    pub(crate) async fn write(&mut self, mut text: Text) -> Result<(), Unwritten> {
        let mut fence = Fence::default();
        let mut early_stop = None;
        while !fence.is_closed() {
            self.obey();
            tokio::select! {
                piece = text.next() => match piece {
                    Some(piece) => {
                        let piece = piece.map_err(Unwritten::Failed)?;
                        early_stop = early_stop.or(piece.early_stop);
                        self.answer.push_str(&piece.text);
                        self.execution.write(&fence.read(&piece.text)).map_err(Unwritten::Faulty)?;
                    }
                    None => {
                        fence.end();
                        break;
                    }
                },
                () = self.hear() => {}
            }
            if self.cancel.is_cancelled() {
                return Err(Unwritten::Failed(CANCELLED.to_owned()));
            }
        }
        if !fence.is_closed() {
            let fault = match early_stop {
                Some(why) => why,
                None if fence.is_open() => "the answer ended in the middle of its program",
                None => "the answer has no fenced js block",
            };
            return Err(Unwritten::Faulty(fault.to_owned()));
        }
        // The rest is read to its end, so that a gateway in between sees the answer's usage.
        tokio::spawn(text.take_while(|piece| std::future::ready(piece.is_ok())).count());
        Ok(())
    }

    pub(crate) async fn run(&mut self) {
        loop {
            self.obey();
            if self.execution.result().is_some() {
                return;
            }
            self.hear().await;
        }
    }

    /// Waits for answers, for the plan to be cancelled, or until its progress is due.
    async fn hear(&mut self) {
        let progress_due = tokio::time::Instant::from_std(self.progress_due);
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => self.execution.abandon(CANCELLED.to_owned()),
            () = tokio::time::sleep_until(progress_due) => self.report_progress(),
            Some(first) = self.running.join_next() => {
                let ended = std::iter::once(first).chain(std::iter::from_fn(|| self.running.try_join_next()));
                self.execution.answer(ended.flatten());
            }
        }
    }

    fn report_progress(&mut self) {
        if let Some(progress) = self.progress {
            progress.lock().calls = CallSummary::all(&self.execution);
        }
        self.progress_due = Instant::now() + PROGRESS_INTERVAL;
    }

    fn obey(&mut self) {
        let commands = self.execution.commands();
        // A call that is cancelled in the same breath must not reach its server.
        let is_cancelled = |id: CallId| {
            commands.iter().any(|command| matches!(command, Command::Cancel(other) if *other == id))
        };
        for command in &commands {
            let (id, request) = match command {
                Command::Start(id, _) if is_cancelled(*id) => continue,
                Command::Start(id, request) => (*id, request.clone()),
                Command::Cancel(id) => {
                    self.handles.remove(id).iter().for_each(AbortHandle::abort);
                    self.timings.lock().entry(*id).or_default().ended = Some(self.began.elapsed());
                    continue;
                }
            };
            let is_effect = !self.execution.broker.calls[id].flags.side_effect_free;
            let recorded =
                match self.recorded.filter(|_| is_effect).map(|effects| effects.get(request.epoch))
                {
                    Some(Some(effect)) if effect.request == request => {
                        Some((effect.answer.clone(), effect.length))
                    }
                    Some(_) => {
                        self.execution.abandon(
                        "the program took another path, because its reads now give other results"
                            .to_owned(),
                    );
                        continue;
                    }
                    None => None,
                };
            let tools = self.tools.clone();
            let timings = self.timings.clone();
            let began = self.began;
            let call = async move {
                let started = || timings.lock().entry(id).or_default().start(began.elapsed());
                let worked = |work: Duration| timings.lock().entry(id).or_default().work = work;
                let answer = match recorded {
                    Some((answer, length)) => {
                        started();
                        tokio::time::sleep(length).await;
                        answer
                    }
                    None => tools.call(&request, started, worked).await,
                };
                timings.lock().entry(id).or_default().ended = Some(began.elapsed());
                (id, answer)
            };
            self.handles.insert(id, self.running.spawn(call));
        }
    }
}
