//! The request log.

use proxium_engine::ledger::{Metric, Scope};
use proxium_engine::plan::Trace;
use proxium_store::{LoggedRequest, RequestFilter, RequestOutcome, Window};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{app, cut_page, not_found};
use crate::error::Result;
use crate::operation::{Access, Context, Operation};

const MAX_STEPS: i64 = 500;

/// List the calls that went through the gateway, newest first, each with its tokens, cost and whether it was skipped.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListRequests {
    /// Only this app.
    #[schemars(length(min = 1, max = 64))]
    source: Option<String>,
    /// Default: 24h.
    window: Option<Window>,
    /// Only calls that were skipped, or that failed.
    outcome: Option<RequestOutcome>,
    /// Default: 50.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u16>,
    /// The `next_cursor` of the page before.
    cursor: Option<Uuid>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Requests {
    pub(crate) requests: Vec<LoggedRequest>,
    /// Over all pages.
    pub(crate) total: i64,
    pub(crate) next_cursor: Option<Uuid>,
}

impl Operation for ListRequests {
    const NAME: &'static str = "list_requests";
    const ACCESS: Access = Access::READ;
    type Output = Requests;

    async fn run(self, cx: &mut Context<'_>) -> Result<Requests> {
        let source = app(self.source.as_deref())?;
        let window = self.window.unwrap_or_default();
        let limit = self.limit.unwrap_or(50);
        let filter = RequestFilter {
            since: window.start(cx.now),
            source: source.as_deref(),
            outcome: self.outcome,
            conversation: None,
            cursor: self.cursor,
            limit: i64::from(limit) + 1,
        };
        let mut requests = cx.tenant.requests(&cx.project, &filter).await?;
        let next_cursor = cut_page(&mut requests, limit).map(|last| last.id);

        let counted = match self.outcome {
            None => Metric::Requests,
            Some(RequestOutcome::Skipped) => Metric::SkipReplies,
            Some(RequestOutcome::Failed) => Metric::Errors,
        };
        let rollups = cx
            .tenant
            .rollups(std::slice::from_ref(&cx.project), (window, cx.now), filter.source, Some(Scope::App))
            .await?;
        Ok(Requests {
            total: rollups.iter().map(|rollup| rollup.counts.get(counted)).sum(),
            next_cursor,
            requests,
        })
    }

    fn summary(page: &Requests) -> String {
        format!("{} of {} requests, newest first.", page.requests.len(), page.total)
    }
}

/// Read one conversation's latest 500 calls, oldest first: each step's plan, its guards' verdicts, and
/// whether it was sampled, skipped or regretted.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadConversation {
    /// A request's `conversation`.
    id: Uuid,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Conversation {
    pub(crate) steps: Vec<Step>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Step {
    #[serde(flatten)]
    pub(crate) request: LoggedRequest,
    /// `checks`: the plans that this call brought results for, with each guard part's verdict. `step`: the
    /// selected pair, sampled or skipped. `verdicts`: the skips that it judged. `calls`: its answer's tools and plans.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub(crate) plan_reuse: Trace,
}

impl Operation for ReadConversation {
    const NAME: &'static str = "read_conversation";
    const ACCESS: Access = Access::READ;
    type Output = Conversation;

    async fn run(self, cx: &mut Context<'_>) -> Result<Conversation> {
        let filter =
            RequestFilter { conversation: Some(self.id), limit: MAX_STEPS, ..RequestFilter::default() };
        let requests = cx.tenant.requests(&cx.project, &filter).await?;
        if requests.is_empty() {
            return Err(not_found("conversation", "id"));
        }
        Ok(Conversation {
            steps: requests
                .into_iter()
                .rev()
                .map(|request| Step { plan_reuse: request.trace(), request })
                .collect(),
        })
    }

    fn summary(conversation: &Conversation) -> String {
        let skipped = conversation.steps.iter().filter(|step| step.request.skipped).count();
        format!("{} steps, {skipped} of them skipped.", conversation.steps.len())
    }
}
