//! The report on the window: its forecast, and its ledger.

use std::collections::BTreeMap;

use proxium_engine::ledger::{Counts, counted};
use proxium_engine::savers::Saver;
use proxium_engine::units::Money;
use proxium_engine::window::{Metric, Outlook, Settings, WINDOWS, Window, recommend};
use schemars::JsonSchema;
use serde::Serialize;

use crate::app::{App, total_of};
use crate::{Activity, Books, Coverage, SettingsRow, Status, percent};

#[derive(Debug, Serialize, JsonSchema)]
pub struct WindowReport {
    pub settings: Vec<SettingsRow<Settings>>,
    pub apps: Vec<WindowApp>,
    #[serde(flatten)]
    pub totals: WindowTotals,
    /// What a shorter window risks.
    pub risk: &'static str,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct WindowApp {
    pub source: String,
    /// The window in force. 0 is off.
    pub tokens: u32,
    #[serde(flatten)]
    pub status: Status,
    #[serde(flatten)]
    pub totals: WindowTotals,
}

/// Money is null when nothing could be priced.
#[derive(Debug, Serialize, JsonSchema)]
pub struct WindowTotals {
    /// Those that the window brought about.
    pub compactions: i64,
    /// Calls that were well past the window, so that it had not reached their agent.
    pub overruns: i64,
    /// An estimate, against an agent that compacts by itself at 400k or when idle.
    pub net_all_in_usd: Option<f64>,
    /// By window: what it would have saved on the calls as they were made.
    pub forecast: BTreeMap<String, Outlook>,
    /// Null if none is worth its risk.
    pub recommended_tokens: Option<u32>,
    /// What that window would have saved.
    pub forecast_usd: Option<f64>,
    #[serde(flatten)]
    pub coverage: Coverage,
}

impl From<&Counts> for WindowTotals {
    fn from(counts: &Counts) -> Self {
        let recommended_tokens = recommend(|window| Outlook::of(window, counts));
        Self {
            compactions: counts.get(Metric::Compactions),
            overruns: counts.get(Metric::Overruns),
            net_all_in_usd: counts.usd(Window::net(counts)),
            forecast: WINDOWS
                .map(|window| (window.to_string(), Outlook::of(window, counts)))
                .into(),
            forecast_usd: counts.usd(Money(
                recommended_tokens.map_or(0, |window| counts.get_kind(Metric::Forecast, window)),
            )),
            recommended_tokens,
            coverage: counts.into(),
        }
    }
}

impl WindowReport {
    pub fn new(books: &Books<'_>) -> Self {
        let apps = books.apps();
        let report = |app: &App<'_>| WindowApp {
            source: app.name.to_owned(),
            tokens: app.settings.get::<Settings>().tokens,
            status: status(app),
            totals: (&app.total).into(),
        };
        Self {
            settings: SettingsRow::list(books.settings),
            apps: apps.iter().map(report).collect(),
            totals: (&total_of(&apps)).into(),
            risk: Window::RISK.unwrap_or_default(),
        }
    }
}

/// Such as "300k".
pub fn in_thousands(tokens: u32) -> String {
    format!("{}k", f64::from(tokens) / 1000.0)
}

pub(crate) fn status(app: &App<'_>) -> Status {
    let recent = WindowTotals::from(&app.recent);
    let Some(window) = app.settings.get::<Settings>().window().map(in_thousands) else {
        let advice = recent.recommended_tokens.map(|tokens| {
            let Outlook { share, low } = Outlook::of(tokens, &app.recent);
            format!(
                " The forecast for {} is {} of the spend, or {} at worst.",
                in_thousands(tokens),
                percent(share),
                percent(low)
            )
        });
        return Status::new(
            Activity::Off,
            Window::DESCRIPTION.to_owned() + &advice.unwrap_or_default(),
        );
    };
    let unreached = (recent.overruns > 0).then(|| {
        let remedy = app.say(
            "It reaches only sessions that start with the managed settings from Connect, and Codex with a ChatGPT login",
            "It reaches only sessions that Proxium starts, and leaves a window of your own alone",
        );
        format!(" {} went past it. {remedy}.", counted(recent.overruns, "call"))
    });
    let done =
        format!("At {window}, it has brought about {}.", counted(recent.compactions, "compaction"));
    let state = match recent.compactions {
        0 if unreached.is_some() => Activity::Unable,
        _ if Window::net(&app.recent) > Money(0) => Activity::Saving,
        _ => Activity::Learning,
    };
    Status::new(state, done + &unreached.unwrap_or_default())
}
