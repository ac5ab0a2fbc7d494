//! Codex's rollout files.

use proxium_engine::wire::{Json, Metered};

use super::{Gathering, call, seconds, text_of};
use crate::identity::Identity;
use crate::{Run, Step};

#[derive(Default)]
pub(super) struct Reader {
    gathering: Gathering,
    model: String,
    /// The last step's usage has not come yet.
    is_open: bool,
    /// The session's running total, by which a repeated count is known.
    total: u64,
    /// A fork copies its parent's records with new times, and keeps this.
    turn_id: String,
    /// Only the service tier is set.
    terms: Metered,
    /// When the model last got something to answer.
    asked_at: Option<f64>,
}

impl Reader {
    pub(super) fn take(&mut self, record: Json<'_>) {
        let payload = record.get("payload");
        if payload.get("turn_id").is_string() {
            payload.get("turn_id").escaped().clone_into(&mut self.turn_id);
        }
        self.terms
            .read_service_tier(payload.get("thread_settings").or(payload).get("service_tier"));
        if payload.get("role").is("user") || payload.get("type").escaped().ends_with("_output") {
            self.asked_at = seconds(record.get("timestamp"));
        }
        match (record.get("type").escaped(), payload.get("type").escaped()) {
            ("session_meta", _) => self.gathering.place(payload.get("cwd"), payload.get("id")),
            ("turn_context", _) => self.model = payload.get("model").text().into_owned(),
            ("event_msg", "token_count") => self.close_step(payload.get("info")),
            ("response_item", "message") if payload.get("role").is("assistant") => {
                let step = self.open_step();
                self.gathering.run.steps[step].text += &text_of(payload.get("content"));
            }
            ("response_item", "message") if payload.get("role").is("user") => {
                self.gathering.user(&text_of(payload.get("content")))
            }
            ("response_item", "function_call" | "custom_tool_call") => {
                let step = self.open_step();
                let args = payload.get("arguments").or(payload.get("input"));
                self.gathering.call(step, payload.get("call_id"), call(payload.get("name"), args));
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                self.gathering.result(payload.get("call_id"), payload.get("output"));
            }
            _ => {}
        }
    }

    fn open_step(&mut self) -> usize {
        let steps = &mut self.gathering.run.steps;
        if !std::mem::replace(&mut self.is_open, true) {
            steps.push(Step { model: self.model.clone(), at: self.asked_at, ..Step::default() });
        }
        steps.len() - 1
    }

    fn close_step(&mut self, info: Json<'_>) {
        let mut metered = self.terms.clone();
        metered.read_openai(info.get("last_token_usage"));
        let total = Some(tokens_so_far(info)).filter(|total| *total > 0);
        let is_repeat =
            total.map_or(!self.is_open, |total| std::mem::replace(&mut self.total, total) == total);
        if metered.usage.context() == 0 || is_repeat {
            return;
        }
        let at = self.open_step();
        let step = &mut self.gathering.run.steps[at];
        step.metered = metered;
        let name = format!("{} {}", self.turn_id, self.total);
        step.identity = if self.turn_id.is_empty() {
            Identity::of(step, &name, "")
        } else {
            Identity::named(step, &name)
        };
        self.is_open = false;
    }

    pub(super) fn run(self) -> Run {
        let mut run = Run { agent: "codex".to_owned(), ..self.gathering.run };
        run.steps.truncate(run.steps.len() - usize::from(self.is_open));
        run
    }
}

/// It can pass the bound on one call's tokens.
fn tokens_so_far(info: Json<'_>) -> u64 {
    info.get("total_token_usage").get("input_tokens").number().unwrap_or_default() as u64
}
