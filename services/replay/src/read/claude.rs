//! Claude Code's session files, and what it prints with `--output-format stream-json`.

use std::collections::{BTreeMap, HashSet};

use proxium_engine::wire::{Json, Metered};

use super::claude_side_calls::SideCalls;
use super::no_call::CLAUDE_RECORDS;
use super::{Gathering, PassedOver, seconds, text_of};
use crate::identity::Identity;
use crate::{Run, Step};

/// A subagent has a context of its own, so its records make a run of their own.
#[derive(Default)]
pub(super) struct Reader {
    threads: BTreeMap<String, Thread>,
    /// A resumed session writes records again.
    records: HashSet<String>,
    side_calls: SideCalls,
}

#[derive(Default)]
struct Thread {
    gathering: Gathering,
    /// For each step: its ids, and the time of its first record.
    answers: Vec<(String, String)>,
    /// Since the last step began.
    has_user_spoken: bool,
    asked_at: Option<f64>,
}

impl Reader {
    pub(super) fn take(&mut self, record: Json<'_>, passed_over: &mut PassedOver) {
        let kind = record.get("type");
        let is_message = kind.is("assistant") || kind.is("user");
        if !is_message && !CLAUDE_RECORDS.contains(&kind.escaped()) {
            passed_over.add_unknown(kind.escaped(), 1);
        } else if record.get("agentId").is("model-calls") {
            self.side_calls.take(record);
        } else if is_message {
            self.take_message(record);
        } else if record.get("attachment").get("came").get("usage").is_object() {
            // A side call's usage is known only in the file of side calls.
            passed_over.add_unknown("attachment/model_call", 1);
        }
    }

    fn take_message(&mut self, record: Json<'_>) {
        let message = record.get("message");
        let uuid = record.get("uuid");
        if uuid.is_string() && !self.records.insert(uuid.escaped().to_owned()) {
            return;
        }
        let owner = record.get("parent_tool_use_id").or(record.get("agentId")).escaped();
        let thread = self
            .threads
            .entry(format!("{owner}{}", record.get("isSidechain").is_true()))
            .or_default();
        thread.gathering.run.is_subagent = !owner.is_empty() || record.get("isSidechain").is_true();
        thread.gathering.place(record.get("cwd"), session_of(record));
        if record.get("type").is("assistant") {
            return thread.answer(record);
        }
        thread.asked_at = seconds(record.get("timestamp"));
        for block in
            message.get("content").items().filter(|block| block.get("type").is("tool_result"))
        {
            thread.gathering.result(block.get("tool_use_id"), block.get("content"));
        }
        let words = text_of(message.get("content"));
        thread.has_user_spoken |= !words.is_empty() && !record.get("isMeta").is_true();
        thread.gathering.user(&words);
    }

    pub(super) fn runs(self) -> impl Iterator<Item = Run> {
        let conversations = self.threads.into_values().map(
            |Thread { gathering: Gathering { mut run, .. }, answers, .. }| {
                for (step, (id, stamp)) in run.steps.iter_mut().zip(answers) {
                    step.identity = Identity::of(step, &id, &stamp);
                }
                Run { agent: "claude-code".to_owned(), ..run }
            },
        );
        conversations.chain(self.side_calls.runs)
    }
}

fn session_of(record: Json<'_>) -> Json<'_> {
    record.get("sessionId").or(record.get("session_id"))
}

impl Thread {
    fn answer(&mut self, record: Json<'_>) {
        let message = record.get("message");
        // Claude Code writes its own notices as answers of this model.
        if message.get("model").is("<synthetic>") || !message.get("usage").is_object() {
            return;
        }
        let mut metered = Metered::default();
        metered.read_messages(message.get("usage"));
        let id = message.get("id").escaped();
        let at = self.step_with(id, metered.usage.context()).unwrap_or_else(|| {
            let stamp = record.get("timestamp");
            let step = Step {
                model: message.get("model").text().into_owned(),
                effort: record.get("effort").escaped().parse().ok(),
                at: self.asked_at.take().or(seconds(stamp)),
                session: session_of(record).text().into_owned(),
                ..Step::default()
            };
            self.gathering.run.steps.push(step);
            self.answers.push((id.to_owned(), stamp.escaped().to_owned()));
            self.has_user_spoken = false;
            self.answers.len() - 1
        });
        let step = &mut self.gathering.run.steps[at];
        step.text += &text_of(message.get("content"));
        for block in message.get("content").items() {
            step.metered.read_fallback(block);
        }
        // An answer's first records have the usage from the start of its stream.
        if metered.usage.output >= step.usage().output {
            step.metered.read_messages(message.get("usage"));
            step.metered.read_stop(message);
        }
        for block in message.get("content").items().filter(|block| block.get("type").is("tool_use"))
        {
            self.gathering.call(at, block.get("id"), block.get("name"), block.get("input"));
        }
    }

    /// One answer is split over several records, which share its id. Some relays give all answers one id.
    fn step_with(&self, id: &str, context: u64) -> Option<usize> {
        let last = self.answers.len().checked_sub(1)?;
        let step = &self.gathering.run.steps[last];
        let is_answered = step.calls.iter().any(|call| !call.result.is_empty());
        // Some servers report the input only at the end. A result can come between two calls of one answer.
        let has_same_input = step.usage().context() == context || !is_answered;
        (self.answers[last].0 == id && has_same_input && !self.has_user_spoken).then_some(last)
    }
}
