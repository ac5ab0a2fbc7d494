//! The list of conversations, and one of them step by step.

use askama::Template;
use proxium_engine::plan::{Decision, Entry, Miss, Regret};
use proxium_pages::show::{Count, Dollars, Moment};
use proxium_store::Refuser;

use super::frame::Frame;
use super::visit::Visit;
use super::{Shown, render};
use crate::operations::conversations::{
    Conversation, Conversations, ListConversations, ReadConversation,
};
use crate::operations::spend::NOT_RECORDED;

const MAX_ARGUMENT_CHARS: usize = 300;
const STEPS_ON_A_PAGE: i64 = 100;

#[derive(Template)]
#[template(path = "conversation.html")]
struct Page<'a> {
    frame: Frame<'a>,
    conversation: Conversation,
}

pub(super) async fn page(visit: Visit) -> Shown {
    let limit = STEPS_ON_A_PAGE.to_string();
    let conversation = match (visit.parameter("first_step"), visit.parameter("request")) {
        ("", "") => {
            visit
                .read_strictly::<ReadConversation>(&[], &[("limit", &limit), ("first_step", "1")])
                .await?
        }
        ("", _) => visit.read_strictly::<ReadConversation>(&[], &[("limit", &limit)]).await?,
        _ => visit.read_strictly::<ReadConversation>(&["request"], &[("limit", &limit)]).await?,
    };
    render(&Page { frame: visit.frame().await?, conversation })
}

#[derive(Template)]
#[template(path = "conversations.html")]
struct List<'a> {
    frame: Frame<'a>,
    page: Conversations,
}

pub(super) async fn list(visit: Visit) -> Shown {
    render(&List {
        frame: visit.frame().await?,
        page: visit.read::<ListConversations>(&[("sort", "cost")]).await?,
    })
}

fn recorded(count: &Option<i64>) -> String {
    count.map_or_else(|| NOT_RECORDED.to_owned(), Count::grouped)
}

impl Page<'_> {
    /// The links to other pages of steps, each with its first step.
    fn other_pages(&self) -> Vec<(&'static str, i64)> {
        let first = self.conversation.steps.first().map_or(1, |step| step.number);
        let last_page =
            (self.conversation.logged_steps - 1) / STEPS_ON_A_PAGE * STEPS_ON_A_PAGE + 1;
        let earlier = [("First", 1), ("Earlier", (first - STEPS_ON_A_PAGE).max(1))]
            .into_iter()
            .filter(|_| first > 1);
        let later = [("Later", first + STEPS_ON_A_PAGE), ("Last", last_page)]
            .into_iter()
            .filter(|_| first < last_page);
        earlier.chain(later).collect()
    }

    fn call(entry: &Entry) -> String {
        let calls = entry.calls().map(|call| {
            let arguments = call.args.to_string();
            let more = if arguments.chars().count() > MAX_ARGUMENT_CHARS { "…" } else { "" };
            format!(
                "{} {}{more}",
                call.tool,
                arguments.chars().take(MAX_ARGUMENT_CHARS).collect::<String>()
            )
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
