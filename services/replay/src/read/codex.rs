//! Codex's rollout files.
//!
//! A call's usage is in a `token_usage_record`, in a `token_count` event, or in both. A remote
//! compaction has only the record. Older versions, and a subagent's copy of its parent, have only
//! the event.

use std::collections::{HashMap, HashSet};

use proxium_engine::ledger::{Usage, label};
use proxium_engine::wire::{Json, Metered};

use super::no_call::{CODEX_EVENTS, CODEX_ITEMS, CODEX_RECORDS};
use super::{Gathering, PassedOver, seconds, text_of};
use crate::identity::Identity;
use crate::{Run, Step};

/// Bounds the look-ups for each step.
const MAX_ANCESTORS: usize = 16;

/// A call's input and output tokens, by which its record and its event are paired.
type Size = (u64, u64);

#[derive(Default)]
pub(super) struct Reader {
    gathering: Gathering,
    model: String,
    effort: Option<proxium_engine::wire::Effort>,
    /// The last step's usage has not come yet.
    is_open: bool,
    /// The session's running total, by which a repeated count is known.
    total: u64,
    /// The usage records so far, by which a repeated one is known.
    usage_records: HashSet<String>,
    /// The steps that have had their record, and not their event.
    awaiting_event: HashMap<Size, usize>,
    /// The last step, if it has had its event and not its record.
    awaiting_record: Option<(Size, usize)>,
    /// A fork copies its parent's records with new times, and keeps this.
    turn_id: String,
    /// Only the service tier is set.
    terms: Metered,
    /// When the model last got something to answer.
    asked_at: Option<f64>,
}

impl Reader {
    pub(super) fn take(&mut self, record: Json<'_>, passed_over: &mut PassedOver) {
        let payload = record.get("payload");
        let time = record.get("timestamp");
        if payload.get("turn_id").is_string() {
            self.turn_id = label(payload.get("turn_id").escaped());
        }
        self.terms
            .read_service_tier(payload.get("thread_settings").or(payload).get("service_tier"));
        if payload.get("type").escaped().ends_with("_output") {
            self.asked_at = seconds(time);
        }
        match (record.get("type").escaped(), payload.get("type").escaped()) {
            ("session_meta", _) => self.take_meta(payload),
            ("turn_context", _) => {
                self.model = payload.get("model").text().into_owned();
                self.effort = payload.get("effort").escaped().parse().ok();
            }
            ("token_usage_record", _) => self.take_usage_record(payload, time),
            ("event_msg", "token_count") => self.take_count_event(payload.get("info"), time),
            ("event_msg", "task_started") => self.drop_open_step(),
            ("response_item", "message") if payload.get("role").is("assistant") => {
                let step = self.open_step(time);
                self.gathering.run.steps[step].text += &text_of(payload.get("content"));
            }
            ("response_item", kind)
                if kind == "agent_message" || payload.get("role").is("user") =>
            {
                self.asked_at = seconds(time);
                self.gathering.user(&text_of(payload.get("content")));
            }
            ("response_item", "function_call" | "custom_tool_call") => {
                let step = self.open_step(time);
                let args = payload.get("arguments").or(payload.get("input"));
                self.gathering.call(step, payload.get("call_id"), payload.get("name"), args);
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                self.gathering.result(payload.get("call_id"), payload.get("output"));
            }
            ("response_item", kind) if CODEX_ITEMS.contains(&kind) => {}
            ("event_msg", kind) if CODEX_EVENTS.contains(&kind) => {}
            (kind, _) if CODEX_RECORDS.contains(&kind) => {}
            (kind, "") => passed_over.add_unknown(kind, 1),
            (outer, inner) => passed_over.add_unknown(&format!("{outer}/{inner}"), 1),
        }
    }

    /// The first `session_meta` is the rollout's own. Later ones came with a copied history.
    fn take_meta(&mut self, meta: Json<'_>) {
        let id = meta.get("id");
        let parent = parent_of(meta);
        if self.gathering.run.thread.is_empty() {
            let is_subagent = meta.get("source").get("subagent").exists()
                || meta.get("parent_thread_id").is_string();
            let session = if is_subagent { meta.get("session_id").or(parent).or(id) } else { id };
            self.gathering.place(meta.get("cwd"), session);
            self.gathering.run.is_subagent = is_subagent;
            self.gathering.run.thread = label(id.escaped());
        }
        let run = &mut self.gathering.run;
        for thread in [id, parent].map(|thread| label(thread.escaped())) {
            let is_ancestor = !thread.is_empty() && thread != run.thread;
            if is_ancestor && run.ancestors.len() < MAX_ANCESTORS {
                run.ancestors.push(thread);
            }
        }
    }

    fn take_usage_record(&mut self, payload: Json<'_>, time: Json<'_>) {
        let metered = self.metered(payload.get("usage"));
        let response = payload.get("response_id").escaped();
        let total = input_so_far(payload.get("thread_token_usage"));
        let id = format!("{} {response} {total}", self.turn_id);
        let is_repeat = !response.is_empty() && !self.usage_records.insert(id.clone());
        if metered.usage.context() == 0 || is_repeat {
            return;
        }
        let size = size_of_call(metered.usage);
        let at = match self.awaiting_record.take() {
            Some((awaited, at)) if awaited == size && !self.is_open => at,
            _ => {
                let at = self.close_step(metered, time);
                self.awaiting_event.insert(size, at);
                let step = &mut self.gathering.run.steps[at];
                step.identity = Identity::named(step, &id);
                at
            }
        };
        let step = &mut self.gathering.run.steps[at];
        step.id = id;
        if payload.get("model").is_string() {
            step.model = payload.get("model").text().into_owned();
        }
    }

    fn take_count_event(&mut self, info: Json<'_>, time: Json<'_>) {
        let metered = self.metered(info.get("last_token_usage"));
        let usage = metered.usage;
        let total = input_so_far(info.get("total_token_usage"));
        let is_repeat = if total > 0 { total == self.total } else { !self.is_open };
        if total > 0 {
            self.total = total;
        }
        if usage.context() == 0 || is_repeat {
            return;
        }
        let size = size_of_call(usage);
        let at = match self.awaiting_event.remove(&size) {
            Some(at) => at,
            None => {
                let at = self.close_step(metered, time);
                self.awaiting_record = Some((size, at));
                at
            }
        };
        let step = &mut self.gathering.run.steps[at];
        step.running_counts = format!("{total} {} {}", usage.cache_read, usage.output);
        let name = format!("{} {}", self.turn_id, self.total);
        step.identity = if self.turn_id.is_empty() {
            Identity::of(step, &name, "")
        } else {
            Identity::named(step, &name)
        };
    }

    fn metered(&self, usage: Json<'_>) -> Metered {
        let mut metered = self.terms.clone();
        metered.read_openai(usage);
        metered
    }

    /// Returns the place of the step that has no usage yet, which is begun if there is none.
    fn open_step(&mut self, time: Json<'_>) -> usize {
        let steps = &mut self.gathering.run.steps;
        if !self.is_open {
            let at = self.asked_at.or_else(|| seconds(time));
            steps.push(Step {
                model: self.model.clone(),
                effort: self.effort,
                at,
                ..Step::default()
            });
            self.is_open = true;
        }
        steps.len() - 1
    }

    fn close_step(&mut self, metered: Metered, time: Json<'_>) -> usize {
        let at = self.open_step(time);
        self.gathering.run.steps[at].metered = metered;
        self.is_open = false;
        at
    }

    /// Leaves out an answer whose usage never came: it was cut off, or is a copy from the parent.
    fn drop_open_step(&mut self) {
        if self.is_open {
            self.gathering.run.steps.pop();
            self.gathering.calls = HashMap::new();
            self.is_open = false;
        }
    }

    pub(super) fn run(mut self) -> Run {
        self.drop_open_step();
        Run { agent: "codex".to_owned(), ..self.gathering.run }
    }
}

/// The id of the thread that a `session_meta` says it was forked or spawned from.
pub(super) fn parent_of(meta: Json<'_>) -> Json<'_> {
    let spawn = meta.get("source").get("subagent").get("thread_spawn");
    meta.get("forked_from_id").or(meta.get("parent_thread_id")).or(spawn.get("parent_thread_id"))
}

fn size_of_call(usage: Usage) -> Size {
    (usage.context(), usage.output)
}

/// A running total, which can pass the bound on one call's tokens.
fn input_so_far(totals: Json<'_>) -> u64 {
    totals.get("input_tokens").number().unwrap_or_default() as u64
}
