//! The window: its setting, its forecast and its ledger.

use proxium_engine::savers;
use proxium_engine::window::{CODEX_WINDOW_TOKENS, MIN_TOKENS, Settings, Window};
use proxium_pages::show::Dollars;
use proxium_reports::window::{WindowReport, in_thousands};
use proxium_store::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use super::settings_rows::{InForce, Row, given};
use crate::error::{Error, Result};
use crate::operation::{Access, Context, Operation};

/// Read what a window of 400k, 300k or 200k would have saved each app, and what the one that is set has saved. All
/// are estimates. Nobody has measured what a shorter window does to the work.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReadWindow {
    #[serde(flatten)]
    selection: Selection,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Report {
    project: String,
    #[serde(flatten)]
    pub(crate) period: Period,
    #[serde(flatten)]
    pub(crate) figures: WindowReport,
}

impl Operation for ReadWindow {
    const NAME: &'static str = "read_window";
    const ACCESS: Access = Access::READ;
    type Output = Report;

    async fn run(self, cx: &mut Context<'_>) -> Result<Report> {
        let (period, figures) = self.selection.report(cx, WindowReport::new).await?;
        Ok(Report { project: cx.project.name.clone(), period, figures })
    }

    fn summary(Report { project, period, figures }: &Report) -> String {
        let totals = &figures.totals;
        let advice = match totals.recommended_tokens {
            Some(tokens) => format!(
                "The forecast for {} is {}. {}",
                in_thousands(tokens),
                totals.forecast_usd.dollars(),
                figures.risk
            ),
            None => "No shorter window is worth its risk.".to_owned(),
        };
        format!(
            "Project {project}, {period}: compactions: {}. Net, all in: {}.{} {advice}",
            totals.compactions,
            totals.net_all_in_usd.dollars(),
            totals.coverage.in_words(),
        )
    }
}

/// Have an app's agents compact earlier. It is a trade: a summary can forget details and the user's rules. It reaches
/// agents through the managed settings on the Connect page, and the list of models that Codex fetches.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SetWindow {
    /// An app, or `*` for every app with no setting of its own.
    #[schemars(length(min = 1, max = 64))]
    source: String,
    /// 0 is off. Otherwise 150,000 or more.
    #[schemars(range(max = proxium_engine::window::MAX_TOKENS))]
    tokens: Option<u32>,
    /// Removes the app's own window, so that it follows `*`.
    inherit: Option<bool>,
}

impl Operation for SetWindow {
    const NAME: &'static str = "set_window";
    const ACCESS: Access = Access::REPLACE;
    type Output = InForce<Settings>;

    async fn run(self, cx: &mut Context<'_>) -> Result<Self::Output> {
        if self.tokens.is_some_and(|tokens| (1..MIN_TOKENS).contains(&tokens)) {
            return Err(Error::invalid(
                "tokens",
                "must be 150,000 or more, since under that compactions cost more than they save; or 0 for off",
            ));
        }
        let row = Row::read(&self.source, cx).await?;
        let mut now: InForce<Settings> =
            row.change(savers::of::<Window>(), given(&self), cx).await?.typed()?;
        now.warnings.extend(
            self.tokens
                .filter(|tokens| *tokens > 0)
                .map(|_| how_it_arrives(&now.source, now.settings)),
        );
        Ok(now)
    }

    fn summary(now: &Self::Output) -> String {
        now.in_words(
            "The window",
            now.settings.window().map_or_else(|| "off".to_owned(), in_thousands),
        )
    }
}

fn how_it_arrives(source: &str, window: Settings) -> String {
    match source {
        "codex" if window.limit_under(CODEX_WINDOW_TOKENS).is_none() => "Codex's default model has a window of 272k, and Proxium only ever lowers one.",
        "opencode" => "No setting that a gateway gives reaches opencode. Set limit.input for its model in opencode.json.",
        _ => "It reaches new sessions through the managed settings on the Connect page, so roll those out again. Codex with a ChatGPT login fetches it by itself.",
    }
    .to_owned()
}
