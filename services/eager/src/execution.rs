//! One program, from its first characters to its result. It does no I/O: it is told what happened, and says what to do.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::analysis::{self, Admission, Analysis, Prefix, Site};
use crate::broker::{Broker, CallId, Command, State};
use crate::sandbox::{self, Purpose, Sandbox};
use crate::scout::Scout;
use crate::{Answer, Registry};

const MAX_PROGRAM_BYTES: usize = 1 << 20;

/// The analyser and the scout start from the top each time. So that their cost stays linear, they spend credit: each
/// byte of program or result that arrives earns some, and each byte that they go through costs some.
const FREE_CREDIT: usize = 64 << 20;
const CREDIT_PER_BYTE: usize = 8;
/// A byte of program is this much more work than a byte of a result, and a call this much.
const PROGRAM_WEIGHT: usize = 64;
const CALL_WEIGHT: usize = 1024;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Schedule {
    /// One call at a time, once the program is written.
    Serial,
    /// Independent calls together, once the program is written.
    Parallel,
    #[default]
    Eager,
}

/// A call of the program's, or an early one that it never made.
pub struct Step {
    pub id: CallId,
    pub line: usize,
    pub column: usize,
    pub admission: Admission,
    pub is_reached: bool,
}

pub struct Execution {
    registry: Arc<Registry>,
    schedule: Schedule,
    prefix: Prefix,
    analysis: Analysis,
    /// The length of the text that was last analysed.
    analysed: usize,
    is_written: bool,
    run: Sandbox,
    scout: Scout,
    pub(crate) broker: Broker,
    /// The program's calls in order, each with the line and column that its stack trace gave.
    reached: Vec<(CallId, Option<(usize, usize)>)>,
    answered: usize,
    credit: usize,
    /// What a pass of the scout costs, beside the program's text.
    answers_weight: usize,
    spent: usize,
    result: Option<Result<Value, String>>,
}

impl Execution {
    pub fn new(
        registry: Arc<Registry>,
        schedule: Schedule,
        cancel: &CancellationToken,
    ) -> Result<Self, String> {
        Ok(Self {
            run: Sandbox::new(Purpose::Run, &registry, cancel.clone())?,
            scout: Scout::new(&registry, cancel.clone())?,
            broker: Broker::new(schedule == Schedule::Serial),
            registry,
            schedule,
            prefix: Prefix::default(),
            analysis: Analysis::default(),
            analysed: 0,
            is_written: false,
            reached: Vec::new(),
            answered: 0,
            credit: FREE_CREDIT,
            answers_weight: 0,
            spent: 0,
            result: None,
        })
    }

    /// A program that has run before, with the readings of the clock and of chance that it had then.
    pub(crate) fn again(
        registry: Arc<Registry>,
        schedule: Schedule,
        cancel: &CancellationToken,
        program: &str,
        draws: &[f64],
    ) -> Result<Self, String> {
        let mut execution = Self::new(registry, schedule, cancel)?;
        draws.clone_into(&mut execution.run.mailbox.borrow_mut().draws);
        execution.write(program)?;
        execution.finish()?;
        Ok(execution)
    }

    /// More of the program has been written.
    pub fn write(&mut self, code: &str) -> Result<(), String> {
        if self.program().len() + code.len() > MAX_PROGRAM_BYTES {
            return Err(format!("the program is over {} MiB", MAX_PROGRAM_BYTES >> 20));
        }
        self.prefix.push(code);
        self.credit += code.len() * PROGRAM_WEIGHT * CREDIT_PER_BYTE;
        let cut = self.prefix.cut();
        if self.schedule == Schedule::Eager
            && cut > self.analysed
            && self.spend(cut * PROGRAM_WEIGHT)
        {
            self.analysed = cut;
            self.learn(&self.prefix.closed(), cut);
            self.look_ahead();
        }
        Ok(())
    }

    /// The program is whole. If it does not parse, nothing of it has run.
    pub fn finish(&mut self) -> Result<(), String> {
        self.run
            .compile(self.prefix.text())
            .map_err(|error| format!("the program does not parse: {}", sandbox::explain(&error)))?;
        self.is_written = true;
        let (text, written) = match self.prefix.is_analysable() {
            true => (self.program().to_owned(), u32::MAX as usize),
            false => (self.prefix.closed(), self.prefix.cut()),
        };
        self.learn(&text, written);
        let started = self.run.start();
        self.advance(started);
        Ok(())
    }

    pub fn answer(&mut self, answers: impl IntoIterator<Item = (CallId, Answer)>) {
        for (id, answer) in answers {
            let weight = CALL_WEIGHT + answer.as_ref().map_or(0, |json| json.len());
            self.answers_weight += weight;
            self.credit += weight * CREDIT_PER_BYTE;
            self.broker.answer(id, answer);
        }
        self.advance(Ok(()));
    }

    /// Ends it with an error, and cancels its calls.
    pub fn abandon(&mut self, why: String) {
        self.end(Err(why));
    }

    pub fn commands(&mut self) -> Vec<Command> {
        std::mem::take(&mut self.broker.commands)
    }

    pub fn result(&self) -> Option<&Result<Value, String>> {
        self.result.as_ref()
    }

    pub fn program(&self) -> &str {
        self.prefix.text()
    }

    /// The credit spent on looking ahead.
    pub fn work(&self) -> usize {
        self.spent
    }

    pub(crate) fn cpu_used(&self) -> std::time::Duration {
        self.run.cpu_used
    }

    pub(crate) fn draws(&self) -> Vec<f64> {
        self.run.mailbox.borrow().draws.clone()
    }

    pub fn steps(&self) -> Vec<Step> {
        let program = self.program();
        let lines: Vec<usize> =
            std::iter::once(0).chain(program.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let step = |id: CallId, at: Option<usize>, is_reached: bool| {
            let site = at.and_then(|at| self.site(&self.broker.calls[id].request.tool, at));
            let at = site.map(|site| site.bytes.start).or(at).unwrap_or(0);
            let line = lines.partition_point(|start| *start <= at);
            let column =
                program.get(lines[line - 1]..at).map_or(0, |before| before.chars().count()) + 1;
            Step {
                id,
                line,
                column,
                admission: site.map_or(Admission::UNANALYSED, |site| site.admission),
                is_reached,
            }
        };
        let reached = self.reached.iter().map(|(id, position)| {
            let at = position.and_then(|(line, column)| {
                Some(lines.get(line.checked_sub(1)?)? + column.saturating_sub(1))
            });
            step(*id, at, true)
        });
        let unreached = self.broker.calls.iter().enumerate().filter(|(_, call)| !call.is_claimed);
        reached.chain(unreached.map(|(id, call)| step(id, call.guessed_at, false))).collect()
    }

    /// The innermost call of `tool` around a place. Inner ones come first.
    fn site(&self, tool: &str, at: usize) -> Option<&Site> {
        self.analysis.sites.iter().find(|site| site.tool == tool && site.bytes.contains(&at))
    }

    fn learn(&mut self, text: &str, written: usize) {
        if let Some(analysis) = analysis::analyse(text, written, &self.registry) {
            self.scout.learn(&analysis);
            self.analysis = analysis;
        }
    }

    fn spend(&mut self, cost: usize) -> bool {
        let Some(left) = self.credit.checked_sub(cost) else { return false };
        self.credit = left;
        self.spent += cost;
        true
    }

    fn look_ahead(&mut self) {
        let is_wanted = self.schedule == Schedule::Eager
            || (self.schedule == Schedule::Parallel && self.is_written);
        let cost =
            self.analysis.scout.len() + self.answers_weight + self.broker.calls.len() * CALL_WEIGHT;
        if is_wanted && self.result.is_none() && self.spend(cost) {
            self.scout.pass(
                &self.analysis,
                &self.registry,
                &self.run.mailbox.borrow().draws,
                &mut self.broker,
            );
        }
    }

    /// Gives the program every answer that is due, in the order of its calls.
    fn advance(&mut self, mut health: Result<(), String>) {
        while self.is_written && self.result.is_none() {
            if let Err(limit) = health {
                return self.end(Err(sandbox::explain(&limit)));
            }
            for issued in self.run.take_issued() {
                let Some(flags) = self.registry.get(&issued.tool) else {
                    return self.end(Err(format!("there is no tool {:?}", issued.tool)));
                };
                let id = self.broker.issue(issued.tool, issued.arguments, *flags);
                self.reached.push((id, sandbox::position(&issued.place)));
            }
            let Some(answer) = self.broker.next_answer() else { break };
            health = self.run.settle(self.answered, &answer);
            self.answered += 1;
        }
        if self.is_written && self.broker.is_idle() {
            let end = self.run.mailbox.borrow_mut().end.take();
            self.end(match end {
                Some(Ok(json)) => serde_json::from_str(&json)
                    .map_err(|error| format!("the result cannot be sent: {error}")),
                Some(Err(thrown)) => {
                    Err(format!("the program threw {}", sandbox::explain(&thrown)))
                }
                None => Err("the program waits for something that will never happen".to_owned()),
            });
        } else if self.result.is_none() {
            self.broker.dispatch();
            self.look_ahead();
        }
    }

    fn end(&mut self, result: Result<Value, String>) {
        self.result.get_or_insert(result);
        self.broker.cancel_all();
    }

    pub(crate) fn answer_of(&self, id: CallId) -> Option<&Answer> {
        match &self.broker.calls.get(id)?.state {
            State::Answered(answer) => Some(answer),
            _ => None,
        }
    }
}
