//! What `opencode export` prints.

use proxium_engine::ledger::Usage;
use proxium_engine::wire::Json;

use super::{Gathering, call, tokens};
use crate::identity::Identity;
use crate::{Call, Run, Step};

pub(super) fn run(export: Json<'_>) -> Run {
    let mut gathering = Gathering::default();
    let session = export.get("info");
    gathering.place(session.get("directory"), session.get("parentID").or(session.get("id")));
    gathering.run.is_subagent = session.get("parentID").is_string();
    for message in export.get("messages").items() {
        let info = message.get("info");
        let mut step = Step::default();
        let mut finish = |step: &mut Step, counts: Json<'_>| {
            step.model = info.get("modelID").text().into_owned();
            step.metered = usage(counts).into();
            // A fork gives its messages new ids, and keeps their times.
            let created = info.get("time").get("created");
            step.at = created.number().map(|ms| ms / 1000.0);
            let stamp = step.at.map(|at| at.to_string()).unwrap_or_default();
            step.identity = Identity::of(step, info.get("id").escaped(), &stamp);
            gathering
                .run
                .steps
                .extend(Some(std::mem::take(step)).filter(|step| step.usage().context() > 0));
        };
        let mut has_steps = false;
        for part in message.get("parts").items() {
            let state = part.get("state");
            match part.get("type").escaped() {
                "text" => step.text += &part.get("text").text(),
                "tool" => {
                    let result = state.get("output").or(state.get("error")).text().into_owned();
                    step.calls.push(Call { result, ..call(part.get("tool"), state.get("input")) });
                }
                "step-finish" => {
                    finish(&mut step, part.get("tokens").or(info.get("tokens")));
                    has_steps = true;
                }
                _ => {}
            }
        }
        if info.get("role").is("user") {
            gathering.user(&step.text);
        } else if !has_steps {
            finish(&mut step, info.get("tokens"));
        }
    }
    Run { agent: "opencode".to_owned(), ..gathering.run }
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
