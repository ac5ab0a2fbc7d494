//! Conversations: their totals, and their steps.

use proxium_engine::{plan, prune};
use proxium_pages::show::Count;
use proxium_store::{ConversationTotals, LoggedRequest, Period, RequestFilter, Sort};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::selection::Selection;
use super::{cut_page, not_found};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

/// List the conversations that were under way in a window, each with its totals over its whole life.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListConversations {
    #[serde(flatten)]
    selection: Selection,
    /// Only those that have this text in their app or their id.
    #[schemars(length(min = 1, max = 254))]
    search: Option<String>,
    /// Default: newest.
    sort: Option<Sort>,
    /// Default: 50.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u16>,
    /// The `next_cursor` of the page before.
    cursor: Option<Uuid>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Conversations {
    #[serde(flatten)]
    pub(crate) period: Period,
    pub(crate) conversations: Vec<ConversationTotals>,
    pub(crate) next_cursor: Option<Uuid>,
}

impl Operation for ListConversations {
    const NAME: &'static str = "list_conversations";
    const ACCESS: Access = Access::READ;
    type Output = Conversations;

    async fn run(self, cx: &mut Context<'_>) -> Result<Conversations> {
        let period = self.selection.when.period(cx.now)?;
        let source = self.selection.app()?;
        let limit = self.limit.unwrap_or(50);
        let sort = self.sort.unwrap_or_default();
        let mut conversations = cx
            .tenant
            .conversations(
                &cx.project,
                period,
                (source.as_deref(), self.search.as_deref()),
                sort,
                self.cursor,
                i64::from(limit) + 1,
            )
            .await?;
        let next_cursor = cut_page(&mut conversations, limit).map(|last| last.id);
        Ok(Conversations { period, conversations, next_cursor })
    }

    fn summary(page: &Conversations) -> String {
        format!("Conversations on this page: {}.", page.conversations.len())
    }
}

/// Read one conversation's totals and its latest 500 calls, oldest first: each step's plan, its guards' verdicts, and
/// whether it was sampled, skipped, regretted or pruned. A viewer gets only the plans of their own calls.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadConversation {
    /// A request's `conversation`.
    id: Uuid,
    /// Start at this step, counted from 1.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    first_step: Option<u32>,
    /// In place of `first_step`: the page that has this request.
    request: Option<Uuid>,
    /// Default: 500.
    #[schemars(range(min = 1, max = 500))]
    limit: Option<u16>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Conversation {
    /// Null if they were not recorded.
    pub(crate) totals: Option<ConversationTotals>,
    /// How many of its calls the request log has.
    pub(crate) logged_steps: i64,
    pub(crate) steps: Vec<Step>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Step {
    /// From 1, among those in the log.
    pub(crate) number: i64,
    #[serde(flatten)]
    pub(crate) request: LoggedRequest,
    /// `checks`: the plans that this call brought results for, with each guard part's verdict. `step`: the
    /// selected pair, sampled or skipped. `verdicts`: the skips that it judged. `calls`: its answer's tools and plans.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub(crate) plan_reuse: plan::Trace,
    pub(crate) pruning: prune::Trace,
}

impl Operation for ReadConversation {
    const NAME: &'static str = "read_conversation";
    const ACCESS: Access = Access::READ;
    type Output = Conversation;

    async fn run(self, cx: &mut Context<'_>) -> Result<Conversation> {
        let totals = cx.tenant.conversation(&cx.project, self.id).await?;
        let logged_steps = self.steps_before(None, cx).await?;
        if totals.is_none() && logged_steps == 0 {
            return Err(not_found("conversation", "id"));
        }
        let limit = i64::from(self.limit.unwrap_or(500));
        let offset = match (self.first_step, self.request) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid("request", "cannot be given beside a first step"));
            }
            (Some(first), None) => i64::from(first) - 1,
            (None, Some(request)) => self.steps_before(Some(request), cx).await? / limit * limit,
            (None, None) => (logged_steps - limit).max(0),
        };
        let requests = cx.tenant.steps(cx.who, &cx.project, self.id, offset, limit).await?;
        let steps = requests.into_iter().zip(offset + 1..).map(|(mut request, number)| {
            let details = std::mem::take(&mut request.details);
            Step { number, request, plan_reuse: details.plan_reuse, pruning: details.pruning }
        });
        Ok(Conversation { totals, logged_steps, steps: steps.collect() })
    }

    fn summary(conversation: &Conversation) -> String {
        let skipped = conversation.steps.iter().filter(|step| step.request.skipped).count();
        format!(
            "{} of {}, {skipped} of them skipped.",
            conversation.steps.len(),
            conversation.logged_steps.of("step")
        )
    }
}

impl ReadConversation {
    /// With no request, all of them.
    async fn steps_before(&self, request: Option<Uuid>, cx: &mut Context<'_>) -> Result<i64> {
        let filter = RequestFilter {
            conversation: Some(self.id),
            before: request,
            ..RequestFilter::default()
        };
        Ok(cx.tenant.count_requests(&cx.project, &filter, i64::MAX).await?)
    }
}
