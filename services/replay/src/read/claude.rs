//! Claude Code's session files, and what it prints with `--output-format stream-json`.

use std::collections::{BTreeMap, HashMap, HashSet};

use proxium_engine::ledger::Usage;
use proxium_engine::wire::Json;

use super::{Gathering, call, identify, text_of, tokens};
use crate::{Run, Step};

/// A subagent has a context of its own, so its records make a run of their own.
#[derive(Default)]
pub(super) struct Reader {
    threads: BTreeMap<String, Thread>,
    /// A resumed session writes records again.
    records: HashSet<String>,
}

#[derive(Default)]
struct Thread {
    gathering: Gathering,
    /// One answer is split over several records, which share its id.
    answers: HashMap<String, usize>,
}

impl Reader {
    pub(super) fn take(&mut self, record: Json<'_>) {
        let (kind, message, uuid) = (record.get("type"), record.get("message"), record.get("uuid"));
        if !(kind.is("assistant") || kind.is("user"))
            || (uuid.is_string() && !self.records.insert(uuid.escaped().to_owned()))
        {
            return;
        }
        let owner = record.get("parent_tool_use_id").or(record.get("agentId")).escaped();
        let thread =
            self.threads.entry(format!("{owner}{}", record.get("isSidechain").is_true())).or_default();
        if kind.is("assistant") {
            return thread.answer(message);
        }
        for block in message.get("content").items().filter(|block| block.get("type").is("tool_result")) {
            thread.gathering.result(block.get("tool_use_id"), block.get("content"));
        }
        thread.gathering.user(&text_of(message.get("content")));
    }

    pub(super) fn runs(self) -> impl Iterator<Item = Run> {
        self.threads.into_values().map(|Thread { gathering: Gathering { mut run, .. }, answers }| {
            answers.iter().for_each(|(id, step)| identify(&mut run.steps[*step], id));
            Run { agent: "claude-code".to_owned(), ..run }
        })
    }
}

impl Thread {
    fn answer(&mut self, message: Json<'_>) {
        let (usage, steps) = (message.get("usage"), &mut self.gathering.run.steps);
        // Claude Code writes its own notices as answers of this model.
        if message.get("model").is("<synthetic>") || !usage.is_object() {
            return;
        }
        let at = *self.answers.entry(message.get("id").escaped().to_owned()).or_insert(steps.len());
        if at == steps.len() {
            steps.push(Step { model: message.get("model").text().into_owned(), ..Step::default() });
        }
        let written = tokens(usage.get("cache_creation_input_tokens"));
        let cache_write_1h =
            tokens(usage.get("cache_creation").get("ephemeral_1h_input_tokens")).min(written);
        steps[at].text += &text_of(message.get("content"));
        steps[at].usage = Usage {
            input: tokens(usage.get("input_tokens")),
            cache_read: tokens(usage.get("cache_read_input_tokens")),
            cache_write: written - cache_write_1h,
            cache_write_1h,
            output: tokens(usage.get("output_tokens")).max(steps[at].usage.output),
        };
        for block in message.get("content").items().filter(|block| block.get("type").is("tool_use")) {
            self.gathering.call(at, block.get("id"), call(block.get("name"), block.get("input")));
        }
    }
}
