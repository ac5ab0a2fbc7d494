//! Codex's rollout files.

use proxium_engine::ledger::Usage;
use proxium_engine::wire::Json;

use super::{Gathering, call, identify, text_of, tokens};
use crate::{Run, Step};

#[derive(Default)]
pub(super) struct Reader {
    gathering: Gathering,
    model: String,
    /// The last step's usage has not come yet.
    is_open: bool,
    /// The session's running total, by which a repeated count is known.
    total: u64,
}

impl Reader {
    pub(super) fn take(&mut self, record: Json<'_>) {
        let payload = record.get("payload");
        match (record.get("type").escaped(), payload.get("type").escaped()) {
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
                let (step, args) = (self.open_step(), payload.get("arguments").or(payload.get("input")));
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
            steps.push(Step { model: self.model.clone(), ..Step::default() });
        }
        steps.len() - 1
    }

    fn close_step(&mut self, info: Json<'_>) {
        let (usage, total) =
            (info.get("last_token_usage"), info.get("total_token_usage").get("input_tokens").count());
        let input = tokens(usage.get("input_tokens"));
        if input == 0
            || total.map_or(!self.is_open, |total| std::mem::replace(&mut self.total, total) == total)
        {
            return;
        }
        let (at, cache_read) = (self.open_step(), tokens(usage.get("cached_input_tokens")).min(input));
        let step = &mut self.gathering.run.steps[at];
        step.usage = Usage {
            input: input - cache_read,
            cache_read,
            output: tokens(usage.get("output_tokens")),
            ..Usage::default()
        };
        identify(step, &self.total.to_string());
        self.is_open = false;
    }

    pub(super) fn run(self) -> Run {
        let mut run = Run { agent: "codex".to_owned(), ..self.gathering.run };
        run.steps.truncate(run.steps.len() - usize::from(self.is_open));
        run
    }
}
