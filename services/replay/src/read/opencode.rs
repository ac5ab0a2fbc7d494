//! One session of opencode, as its export has it.
//!
//! In version 1 a message has `info` and `parts`. In version 2 it has a `type`, and an answer has
//! `content`.

use proxium_engine::ledger::{Usage, label};
use proxium_engine::wire::{Doc, Json};

use super::no_call::{OPENCODE_MESSAGES, OPENCODE_PARTS};
use super::{Gathering, PassedOver, call, text_of, tokens};
use crate::identity::Identity;
use crate::{Call, Run, Step};

struct Reader<'a> {
    gathering: Gathering,
    session: String,
    /// The last model that was named. A compaction may name none.
    model: String,
    passed_over: &'a mut PassedOver,
}

pub(super) fn run(export: Json<'_>, passed_over: &mut PassedOver) -> Run {
    let session = export.get("info");
    let directory = session.get("directory").or(session.get("location").get("directory"));
    let mut gathering = Gathering::default();
    gathering.place(directory, session.get("parentID").or(session.get("id")));
    gathering.run.is_subagent = session.get("parentID").is_string();
    let session = label(session.get("id").escaped());
    let mut reader = Reader { gathering, session, model: String::new(), passed_over };
    for message in export.get("messages").items() {
        if message.get("info").exists() {
            reader.take_version_1(message);
        } else {
            reader.take_version_2(message);
        }
    }
    Run { agent: "opencode".to_owned(), ..reader.gathering.run }
}

/// Reads an export that was put together from a store. `None` if it is damaged.
pub(super) fn stored_run(export: &[u8], passed_over: &mut PassedOver) -> Option<Run> {
    let Ok(doc) = Doc::from_bytes(export) else {
        passed_over.damaged_lines += 1;
        return None;
    };
    Some(run(doc.root(), passed_over).with_skips_folded())
}

impl Reader<'_> {
    fn take_version_1(&mut self, message: Json<'_>) {
        let info = message.get("info");
        let mut step = Step::default();
        let mut has_steps = false;
        for part in message.get("parts").items() {
            if part.get("type").is("step-finish") {
                let counts = part.get("tokens").or(info.get("tokens"));
                self.finish(std::mem::take(&mut step), info, counts);
                has_steps = true;
            } else {
                self.take_part(&mut step, part);
            }
        }
        if info.get("role").is("user") {
            self.gathering.user(&step.text);
        } else if !has_steps {
            self.finish(step, info, info.get("tokens"));
        }
    }

    fn take_version_2(&mut self, message: Json<'_>) {
        match message.get("type").escaped() {
            "user" => self.gathering.user(&message.get("text").text()),
            "assistant" | "compaction" => {
                let mut step = Step::default();
                for part in message.get("content").items() {
                    self.take_part(&mut step, part);
                }
                self.finish(step, message, message.get("tokens"));
            }
            kind if OPENCODE_MESSAGES.contains(&kind) => {}
            kind => self.passed_over.add_unknown(&format!("message/{kind}"), 1),
        }
    }

    fn take_part(&mut self, step: &mut Step, part: Json<'_>) {
        match part.get("type").escaped() {
            "text" => step.text += &part.get("text").text(),
            "tool" => {
                let state = part.get("state");
                let error = state.get("error").get("message").or(state.get("error"));
                let result = text_of(state.get("output").or(state.get("content")).or(error));
                let tool = part.get("tool").or(part.get("name"));
                let id = part.get("callID").or(part.get("id"));
                step.calls.push(Call { result, ..call(id, tool, state.get("input")) });
            }
            kind if OPENCODE_PARTS.contains(&kind) => {}
            kind => self.passed_over.add_unknown(&format!("part/{kind}"), 1),
        }
    }

    /// Adds the step to the run, unless it has no usage.
    fn finish(&mut self, mut step: Step, message: Json<'_>, counts: Json<'_>) {
        let model = message.get("modelID").or(message.get("model").get("id"));
        if model.is_string() {
            self.model = label(&model.text());
        }
        step.metered = usage(counts).into();
        if step.usage().context() == 0 {
            return;
        }
        step.model.clone_from(&self.model);
        step.at = message.get("time").get("created").number().map(|ms| ms / 1000.0);

        // A fork gives its messages new ids, and keeps their times.
        let id = message.get("id").escaped();
        let stamp = step.at.map(|at| at.to_string()).unwrap_or_default();
        step.identity = Identity::of(&step, id, &stamp);
        // The upgrade to version 2 keeps the ids, and rewrites the rest.
        if !id.is_empty() {
            step.id = format!("{} {id}", self.session);
        }
        self.gathering.run.steps.push(step);
    }
}

fn usage(counts: Json<'_>) -> Usage {
    Usage {
        input: tokens(counts.get("input")),
        cache_read: tokens(counts.get("cache").get("read")),
        cache_write: tokens(counts.get("cache").get("write")),
        cache_write_1h: 0,
        output: tokens(counts.get("output")) + tokens(counts.get("reasoning")),
    }
}
