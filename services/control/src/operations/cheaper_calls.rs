//! Cheaper calls: their settings, and what they have done.

use proxium_engine::cheaper::{Advice, CheaperCalls, Metric, Settings};
use proxium_engine::holdout;
use proxium_engine::ledger::Counts;
use proxium_engine::savers::{self, Saver};
use proxium_pages::show::{Count, Dollars};
use proxium_reports::SettingsRow;
use proxium_store::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::selection::Selection;
use super::settings_rows::{InForce, Row, given};
use crate::error::Result;
use crate::operation::{Access, Context, Operation};

/// Read each app's cap on effort and model for subagents, what they have done, and where a cheaper choice is open.
/// Effort has no ledger, so only `read_proof` can tell what a cap saves, and what either does to the work.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadCheaperCalls {
    #[serde(flatten)]
    selection: Selection,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Report {
    project: String,
    #[serde(flatten)]
    pub(crate) period: Period,
    pub(crate) settings: Vec<SettingsRow<Settings>>,
    pub(crate) capped_calls: i64,
    pub(crate) subagent_calls: i64,
    /// What the subagents' tokens would have cost more on the models that they asked for.
    pub(crate) net_all_in_usd: Option<f64>,
    pub(crate) models: Vec<Advice>,
}

impl Operation for ReadCheaperCalls {
    const NAME: &'static str = "read_cheaper_calls";
    const ACCESS: Access = Access::READ;
    type Output = Report;

    async fn run(self, cx: &mut Context<'_>) -> Result<Report> {
        let period = self.selection.when.period(cx.now)?;
        let mut counts = Counts::default();
        self.selection
            .sums_by_app(period, cx)
            .await?
            .values()
            .for_each(|of_app| counts.merge(of_app));
        let settings =
            cx.tenant.all_settings(&cx.project, self.selection.app()?.as_deref()).await?;
        Ok(Report {
            project: cx.project.name.clone(),
            period,
            settings: SettingsRow::list(&settings),
            capped_calls: counts.get(Metric::CappedCalls),
            subagent_calls: counts.get(Metric::SubagentCalls),
            net_all_in_usd: counts.usd(CheaperCalls::net(&counts)),
            models: Advice::all(&counts),
        })
    }

    fn summary(report: &Report) -> String {
        format!(
            "Project {}, {}: {} had less effort. {} of subagents had another model, with a net of {}.",
            report.project,
            report.period,
            report.capped_calls.of("call"),
            report.subagent_calls.of("call"),
            report.net_all_in_usd.dollars(),
        )
    }
}

/// Cap the effort of an app's new conversations, or send its subagents to a cheaper model. It is a trade: the work
/// can get worse, so set a holdout with it. What is left out keeps its value, and an empty text clears it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SetCheaperCalls {
    /// An app, or `*` for every app with no setting of its own.
    #[schemars(length(min = 1, max = 64))]
    source: String,
    /// A request that states a higher effort gets this one.
    #[schemars(extend("enum" = ["", "minimal", "low", "medium", "high", "xhigh"]))]
    max_effort: Option<String>,
    /// A model or a route. The key's list of models still binds.
    #[schemars(length(max = 128))]
    subagent_model: Option<String>,
    /// Removes the app's own settings, so that it follows `*`.
    inherit: Option<bool>,
}

impl Operation for SetCheaperCalls {
    const NAME: &'static str = "set_cheaper_calls";
    const ACCESS: Access = Access::REPLACE;
    type Output = InForce<Settings>;

    async fn run(self, cx: &mut Context<'_>) -> Result<Self::Output> {
        let mut changes = given(&self);
        changes.values_mut().filter(|value| *value == "").for_each(|value| *value = Value::Null);
        let row = Row::read(&self.source, cx).await?;
        let mut now: InForce<Settings> =
            row.change(savers::of::<CheaperCalls>(), changes, cx).await?.typed()?;
        let has_holdout = row.before.of_app(&row.source).get::<holdout::Settings>().share_bp.0 > 0;
        if CheaperCalls::is_on(&now.settings) && !has_holdout {
            now.warnings
                .push("Without a holdout, nothing shows what this does to the work.".to_owned());
        }
        Ok(now)
    }

    fn summary(now: &Self::Output) -> String {
        now.in_words("Cheaper calls", in_words(&now.settings))
    }
}

pub(crate) fn in_words(settings: &Settings) -> String {
    let effort = settings.max_effort.map(|effort| format!("effort at most {effort}"));
    let model = settings.subagent_model.as_ref().map(|model| format!("subagents on {model}"));
    effort
        .into_iter()
        .chain(model)
        .reduce(|a, b| format!("{a}, {b}"))
        .unwrap_or_else(|| "off".to_owned())
}
