//! The run format: one whole run on each line. `docs/replay.md` describes it.

use proxium_engine::ledger::{Usage, label};
use proxium_engine::wire::Json;

use super::{call, seconds, tokens};
use crate::identity::Identity;
use crate::names::first_words;
use crate::{Call, Run, Step};

pub(super) fn run(run: Json<'_>) -> Run {
    let name = run.get("id").escaped();
    let model = label(&run.get("model").text());
    let steps =
        run.get("steps").items().filter(|step| step.get("usage").is_object()).map(|recorded| {
            let usage = recorded.get("usage");
            let written = tokens(usage.get("cache_write"));
            let cache_write_1h = tokens(usage.get("cache_write_1h")).min(written);
            let calls = recorded.get("calls").items();
            let mut step = Step {
                at: seconds(recorded.get("at")),
                model: model.clone(),
                text: recorded.get("text").text().into_owned(),
                calls: calls
                    .map(|made| Call {
                        result: made.get("result").text().into_owned(),
                        ..call(made.get("id"), made.get("name"), made.get("arguments"))
                    })
                    .collect(),
                metered: Usage {
                    input: tokens(usage.get("input")),
                    cache_read: tokens(usage.get("cache_read")),
                    cache_write: written - cache_write_1h,
                    cache_write_1h,
                    output: tokens(usage.get("output")),
                }
                .into(),
                user: recorded.get("user").text().into_owned(),
                ..Step::default()
            };
            step.identity = Identity::of(&step, name, "");
            step
        });
    let agent = Some(label(&run.get("agent").text())).filter(|agent| !agent.is_empty());
    Run {
        agent: agent.unwrap_or_else(|| "unknown".to_owned()),
        task: run.get("task").text().into_owned(),
        first_words: first_words(&run.get("task").text()),
        steps: steps.collect(),
        project: run.get("project").text().into_owned(),
        session: run.get("id").text().into_owned(),
        ..Run::default()
    }
}
