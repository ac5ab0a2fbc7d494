//! The request log.

use proxium_engine::ledger::{Metric, Scope};
use proxium_engine::units::Money;
use proxium_pages::show::Count;
use proxium_store::{LoggedRequest, Period, RequestFilter, RequestOutcome, Sort};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::cut_page;
use super::selection::Selection;
use crate::error::Result;
use crate::operation::{Access, Context, Operation};

/// A search that the sums cannot answer is counted this far.
const MAX_COUNTED: i64 = 10_000;

/// List the calls that went through the gateway, each with its tokens, its cost, and who refused it if it failed.
/// The role `member` sees only their own.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListRequests {
    #[serde(flatten)]
    selection: Selection,
    /// Only calls that were skipped, or that failed.
    outcome: Option<RequestOutcome>,
    /// Only this call, as `x-proxium-request-id` names it. With no window or dates, it is found at any age.
    id: Option<Uuid>,
    #[schemars(length(min = 1, max = 256))]
    model: Option<String>,
    /// A gateway key's name or id.
    #[schemars(length(min = 1, max = 64))]
    key: Option<String>,
    /// The address of a key's owner.
    #[schemars(length(min = 1, max = 254))]
    person: Option<String>,
    /// Only calls that have this text in their app, model or person.
    #[schemars(length(min = 1, max = 254))]
    search: Option<String>,
    /// Only calls that cost this much or more.
    #[schemars(range(min = 0, max = 1_000_000_000))]
    min_usd: Option<f64>,
    /// Default: newest.
    sort: Option<Sort>,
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
    /// A search by id, model, key, person or cost stops counting at 10,000.
    pub(crate) has_more_than_total: bool,
    /// Calls of `total` that are older than the log goes back. It is known only for a list of one page.
    pub(crate) deleted: i64,
    pub(crate) next_cursor: Option<Uuid>,
}

impl Operation for ListRequests {
    const NAME: &'static str = "list_requests";
    const ACCESS: Access = Access::READ_OWN;
    type Output = Requests;

    async fn run(self, cx: &mut Context<'_>) -> Result<Requests> {
        let source = self.selection.app()?;
        let when = &self.selection.when;
        let filter = RequestFilter {
            period: if self.id.is_some() {
                when.given_period(cx.now)?
            } else {
                Some(when.period(cx.now)?)
            },
            source: source.as_deref(),
            outcome: self.outcome,
            id: self.id,
            model: self.model.as_deref(),
            key: self.key.as_deref(),
            person: cx.who.only_person().or(self.person.as_deref()),
            search: self.search.as_deref(),
            min_cost: self.min_usd.map(Money::from_usd),
            ..RequestFilter::default()
        };
        let (total, has_more_than_total) = match filter {
            RequestFilter {
                period: Some(period),
                id: None,
                model: None,
                key: None,
                person: None,
                search: None,
                min_cost: None,
                ..
            } => (total_from_sums(cx, period, &filter).await?, false),
            _ => {
                let counted =
                    cx.tenant.count_requests(&cx.project, &filter, MAX_COUNTED + 1).await?;
                (counted.min(MAX_COUNTED), counted > MAX_COUNTED)
            }
        };
        let limit = self.limit.unwrap_or(50);
        let sort = self.sort.unwrap_or_default();
        let mut requests = cx
            .tenant
            .requests(cx.who, &cx.project, &filter, sort, self.cursor, i64::from(limit) + 1)
            .await?;
        let next_cursor = cut_page(&mut requests, limit).map(|last| last.id);
        let is_whole_list = self.cursor.is_none() && next_cursor.is_none();
        let deleted = if is_whole_list { (total - requests.len() as i64).max(0) } else { 0 };
        Ok(Requests { requests, total, has_more_than_total, deleted, next_cursor })
    }

    fn summary(page: &Requests) -> String {
        format!("{} of {}.", page.requests.len(), page.total.of("request"))
    }
}

async fn total_from_sums(
    cx: &mut Context<'_>,
    period: Period,
    filter: &RequestFilter<'_>,
) -> Result<i64> {
    let counted: &[Metric] = match filter.outcome {
        None => &[Metric::Requests, Metric::FailedAttempts],
        Some(RequestOutcome::Skipped) => &[Metric::SkipReplies],
        Some(RequestOutcome::Failed) => &[Metric::Errors, Metric::FailedAttempts],
    };
    let rollups = cx
        .tenant
        .rollups(std::slice::from_ref(&cx.project), period, filter.source, Some(Scope::App))
        .await?;
    Ok(rollups
        .iter()
        .flat_map(|rollup| counted.iter().map(|metric| rollup.counts.get(*metric)))
        .sum())
}
