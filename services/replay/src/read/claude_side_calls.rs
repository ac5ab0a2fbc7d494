//! The calls that Claude Code makes beside a conversation, such as a compaction.
//!
//! They are in `subagents/model-calls`. One record has what was `sent`, with the model. A later one
//! has what `came`, with the usage. A chain of `parentUuid` leads from the second to the first.

use std::collections::HashMap;

use proxium_engine::ledger::label;
use proxium_engine::wire::Json;

use super::seconds;
use crate::identity::Identity;
use crate::{Run, Step};

#[derive(Default)]
pub(super) struct SideCalls {
    /// The model of the call that each record belongs to, by the record's `uuid`.
    models: HashMap<String, String>,
    /// One for each call, since no call continues the context of another.
    pub(super) runs: Vec<Run>,
}

impl SideCalls {
    pub(super) fn take(&mut self, record: Json<'_>) {
        let attachment = record.get("attachment");
        let uuid = record.get("uuid").escaped();
        let sent_to = attachment.get("sent").get("model");
        let model = if sent_to.is_string() {
            label(&sent_to.text())
        } else {
            self.models.get(record.get("parentUuid").escaped()).cloned().unwrap_or_default()
        };
        let usage = attachment.get("came").get("usage");
        if !usage.is_object() {
            self.models.insert(uuid.to_owned(), model);
            return;
        }

        let mut step = Step { model, at: seconds(record.get("timestamp")), ..Step::default() };
        step.metered.read_messages(usage);
        if step.usage().context() == 0 {
            return;
        }
        step.identity = Identity::named(&step, uuid);
        self.runs.push(Run {
            agent: "claude-code".to_owned(),
            project: record.get("cwd").text().into_owned(),
            session: record.get("sessionId").text().into_owned(),
            is_subagent: true,
            is_side_call: true,
            steps: vec![step],
            ..Run::default()
        });
    }
}
