//! The run format: one whole run on each line. `docs/replay.md` describes it.

use proxium_engine::ledger::{Usage, label};
use proxium_engine::wire::Json;

use super::{call, identify, tokens};
use crate::{Call, Run, Step};

pub(super) fn run(run: Json<'_>) -> Run {
    let (name, model) = (run.get("id").escaped(), label(&run.get("model").text()));
    let steps = run.get("steps").items().filter(|step| step.get("usage").is_object()).map(|recorded| {
        let usage = recorded.get("usage");
        let calls = recorded.get("calls").items();
        let mut step = Step {
            id: 0,
            model: model.clone(),
            text: recorded.get("text").text().into_owned(),
            calls: calls
                .map(|made| Call {
                    result: made.get("result").text().into_owned(),
                    ..call(made.get("name"), made.get("arguments"))
                })
                .collect(),
            usage: Usage {
                input: tokens(usage.get("input")),
                cache_read: tokens(usage.get("cache_read")),
                cache_write: tokens(usage.get("cache_write")),
                cache_write_1h: 0,
                output: tokens(usage.get("output")),
            },
            user: recorded.get("user").text().into_owned(),
        };
        identify(&mut step, name);
        step
    });
    let agent = Some(label(&run.get("agent").text())).filter(|agent| !agent.is_empty());
    Run {
        agent: agent.unwrap_or_else(|| "unknown".to_owned()),
        task: run.get("task").text().into_owned(),
        steps: steps.collect(),
    }
}
