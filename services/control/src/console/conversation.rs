//! One conversation, step by step.

use askama::Template;
use proxium_engine::plan::{Decision, Entry, Miss, Regret};
use proxium_pages::show::{Count, Dollars, Moment};

use super::visit::{Frame, Visit};
use super::{Shown, render};
use crate::operations::requests::{Conversation, ReadConversation};

const MAX_ARGUMENT_CHARS: usize = 200;

#[derive(Template)]
#[template(path = "conversation.html")]
struct Page<'a> {
    frame: Frame<'a>,
    conversation: Conversation,
}

pub(super) async fn page(visit: Visit) -> Shown {
    render(&Page { frame: visit.frame().await?, conversation: visit.read::<ReadConversation>(&[]).await? })
}

impl Page<'_> {
    fn call(entry: &Entry) -> String {
        let calls = entry.calls().map(|call| {
            let arguments = call.args.to_string();
            let more = if arguments.chars().count() > MAX_ARGUMENT_CHARS { "…" } else { "" };
            format!("{} {}{more}", call.tool, arguments.chars().take(MAX_ARGUMENT_CHARS).collect::<String>())
        });
        calls.collect::<Vec<_>>().join(" and ")
    }

    /// A plan's entries in order, each with whether it follows another entry.
    fn flattened(entries: &[Entry]) -> Vec<(bool, &Entry)> {
        let mut flat = Vec::new();
        for entry in entries {
            flat.push((false, entry));
            flat.extend(Self::flattened(&entry.next).into_iter().map(|(_, next)| (true, next)));
        }
        flat
    }

    fn miss(miss: &Miss) -> &'static str {
        match miss {
            Miss::NoCall => "the model made no call",
            Miss::OtherTool => "the model called another tool",
            Miss::OtherArguments => "the model used other arguments",
        }
    }

    fn regret(regret: &Regret) -> &'static str {
        match regret {
            Regret::Repeated => "the model asked for the skipped call again",
            Regret::Disowned => "the model disowned the skipped call",
            Regret::ProviderError => "the provider returned an error",
            Regret::SafeguardsLost => "the agent stopped asking the provider to check its calls",
        }
    }
}
