//! The report, for a spreadsheet.

use proxium_engine::ledger::Totals;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan_reuse::ReadPlanReuse;
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

/// Export the plan reuse report as CSV, with one row for each app. Money that could not be priced is left empty.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ExportReport {
    #[serde(flatten)]
    report: ReadPlanReuse,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Export {
    pub(crate) csv: String,
}

type Column = (&'static str, fn(&Totals) -> String);

const COLUMNS: [Column; 18] = [
    ("requests", |totals| totals.requests.to_string()),
    ("unpriced_requests", |totals| totals.unpriced_requests.to_string()),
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
    ("net_all_in_usd", |totals| money(totals.net_all_in.usd)),
];

impl Operation for ExportReport {
    const NAME: &'static str = "export_report";
    const ACCESS: Access = Access::READ;
    type Output = Export;

    async fn run(self, cx: &mut Context<'_>) -> Result<Export> {
        let report = self.report.run(cx).await?;
        let mut writer = csv::Writer::from_writer(Vec::new());
        let header = ["project", "window", "source", "mode"].into_iter().chain(COLUMNS.map(|(name, _)| name));
        writer.write_record(header).map_err(Error::internal)?;
        for app in &report.figures.apps {
            let names =
                [text(&report.project), report.window.to_string(), text(&app.source), app.mode.to_string()];
            writer
                .write_record(names.into_iter().chain(COLUMNS.map(|(_, cell)| cell(&app.totals))))
                .map_err(Error::internal)?;
        }
        let bytes = writer.into_inner().map_err(|error| Error::internal(error.into_error()))?;
        Ok(Export { csv: String::from_utf8(bytes).map_err(Error::internal)? })
    }

    fn summary(export: &Export) -> String {
        format!("Apps in the CSV: {}.", export.csv.lines().count().saturating_sub(1))
    }
}

fn money(usd: Option<f64>) -> String {
    usd.map(|usd| format!("{usd:.6}")).unwrap_or_default()
}

/// A spreadsheet would run a name that starts like a formula, also after a semicolon where that is its separator.
fn text(name: &str) -> String {
    let defuse = |part: &str| {
        if part.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{part}") } else { part.to_owned() }
    };
    name.split(';').map(defuse).collect::<Vec<_>>().join(";")
}
