//! The report, for a spreadsheet.

use proxium_engine::plan::Totals;
use proxium_store::{Period, Window};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::overview::Figures;
use super::plan_reuse::ReadPlanReuse;
use super::spend::count_cell;
use super::spreadsheet::{self, money, text};
use crate::error::Result;
use crate::operation::{Access, Context, Operation};

/// Export the report as CSV, with one row for each app. `net_all_in_usd` is that of all savers. Money that could not be priced is left empty.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ExportReport {
    #[serde(flatten)]
    report: ReadPlanReuse,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Export {
    #[serde(flatten)]
    pub(crate) period: Period,
    pub(crate) csv: String,
}

type Column<T> = (&'static str, fn(&T) -> String);

const COLUMNS: [Column<Totals>; 17] = [
    ("requests", |totals| totals.requests.to_string()),
    ("unpriced_requests", |totals| totals.coverage.unpriced_requests.to_string()),
    ("spend_usd", |totals| money(totals.spend.usd)),
    ("instructed_answers", |totals| totals.plans.instructed_answers.to_string()),
    ("with_plan", |totals| totals.plans.with_plan.to_string()),
    ("samples", |totals| totals.samples.to_string()),
    ("matches", |totals| totals.matches.to_string()),
    ("skips", |totals| totals.skips.to_string()),
    ("regrets", |totals| totals.regrets.to_string()),
    ("saved_input_tokens", |totals| totals.saved.input_tokens.to_string()),
    ("saved_cached_input_tokens", |totals| totals.saved.cached_input_tokens.to_string()),
    ("saved_output_tokens", |totals| totals.saved.output_tokens.to_string()),
    ("saved_wait_ms", |totals| totals.saved.wait_ms.to_string()),
    ("saved_usd", |totals| money(totals.saved.usd)),
    ("plans_cost_usd", |totals| money(totals.plans_cost.usd)),
    ("net_tokens", |totals| totals.net.tokens.to_string()),
    ("net_usd", |totals| money(totals.net.usd)),
];

/// The same figures as the Overview's. They follow the released columns, in their order.
const NET_COLUMNS: [Column<Figures>; 6] = [
    ("net_all_in_usd", |figures| money(figures.net_all_in_usd)),
    ("plan_reuse_net_all_in_usd", |figures| money(figures.plan_reuse_net_all_in_usd)),
    ("pruning_net_all_in_usd", |figures| money(figures.pruning_net_all_in_usd)),
    ("caching_net_all_in_usd", |figures| money(figures.caching_net_all_in_usd)),
    ("estimated_requests", |figures| count_cell(figures.coverage.estimated_requests)),
    ("unpriced_tokens", |figures| count_cell(figures.coverage.unpriced_tokens)),
];

impl Operation for ExportReport {
    const NAME: &'static str = "export_report";
    const ACCESS: Access = Access::READ;
    type Output = Export;

    async fn run(self, cx: &mut Context<'_>) -> Result<Export> {
        let report = self.report.run(cx).await?;
        let mut sums = super::app_sums(cx, report.period).await?;
        let header = ["project", "window", "source", "mode"]
            .into_iter()
            .chain(COLUMNS.map(|(name, _)| name));
        let mut rows =
            vec![header.chain(NET_COLUMNS.map(|(name, _)| name)).map(str::to_owned).collect()];
        let window = match report.period {
            Period { window: Window::Dates, from, to, .. } => format!("{from} to {to}"),
            Period { window, .. } => window.to_string(),
        };
        for app in &report.figures.apps {
            let names =
                [text(&report.project), window.clone(), text(&app.source), app.mode.to_string()];
            let figures = Figures::from(sums.remove(&app.source).unwrap_or_default());
            let cells = names.into_iter().chain(COLUMNS.map(|(_, cell)| cell(&app.totals)));
            rows.push(cells.chain(NET_COLUMNS.map(|(_, cell)| cell(&figures))).collect());
        }
        Ok(Export { period: report.period, csv: spreadsheet::write(rows)? })
    }

    fn summary(export: &Export) -> String {
        format!("Apps in the CSV: {}.", export.csv.lines().count().saturating_sub(1))
    }
}
