//! What a saver is doing for an app. Every page, operation and summary has it from here.

use proxium_engine::autopilot::{Cap, Standing};
use proxium_engine::cheaper::{self, CheaperCalls};
use proxium_engine::ledger::{Metric, counted};
use proxium_engine::plan::PlanReuse;
use proxium_engine::prune::Pruning;
use proxium_engine::savers::watch::{MIN_ANSWERS, START_AT};
use proxium_engine::savers::{AnySaver, Potential, Saver};
use proxium_engine::units::Money;
use proxium_engine::warm::CacheKeeping;
use proxium_engine::window::Window;
use schemars::JsonSchema;
use serde::Serialize;
use strum::Display;

use crate::app::App;
use crate::{percent, plan, prune, warm, window};

/// A smaller forecast is not worth a sentence.
const LEAST_FORECAST: Money = Money(5_000_000);

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Status {
    pub state: Activity,
    /// Why, and what to do about it. Its figures are of the last 30 days.
    pub sentence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Off,
    Watching,
    Saving,
    Learning,
    #[strum(to_string = "Paused by the cap")]
    Paused,
    #[strum(to_string = "Cannot act")]
    Unable,
}

impl Status {
    pub(crate) fn new(state: Activity, sentence: impl Into<String>) -> Self {
        Self { state, sentence: sentence.into() }
    }

    pub(crate) fn of(saver: &AnySaver, app: &App<'_>) -> Self {
        match Standing::of(saver, &app.settings, app.state, app.now_ms()) {
            _ if saver.name == Window::NAME => window::status(app),
            Standing::Off => Self::new(Activity::Off, while_off(saver, app)),
            Standing::Watching => Self::new(Activity::Watching, while_watching(saver, app)),
            Standing::Paused => Self::new(Activity::Paused, while_paused(app)),
            Standing::Running => match saver.name {
                PlanReuse::NAME => plan::status(app),
                Pruning::NAME => prune::status(app),
                CacheKeeping::NAME => warm::status(app),
                CheaperCalls::NAME => cheaper_status(app),
                _ if (saver.net)(&app.recent) > Money(0) => {
                    Self::new(Activity::Saving, saver.description)
                }
                _ => Self::new(Activity::Learning, saver.description),
            },
        }
    }
}

fn cheaper_status(app: &App<'_>) -> Status {
    let [capped, moved] = [cheaper::Metric::CappedCalls, cheaper::Metric::SubagentCalls]
        .map(|metric| counted(app.recent.get(metric), "call"));
    let is_saving = CheaperCalls::net(&app.recent) > Money(0);
    Status::new(
        if is_saving { Activity::Saving } else { Activity::Learning },
        format!(
            "It has capped the effort of {capped}, and sent {moved} of subagents to their model. Only a holdout can judge it."
        ),
    )
}

fn while_off(saver: &AnySaver, app: &App<'_>) -> String {
    let about = saver.description;
    let turn_on = app.say("Set it to auto", "Add --auto");
    let spend = app.recent.money(Metric::Spend);
    match (saver.potential)(&app.recent) {
        Some(Potential::Forecast(net)) if net >= LEAST_FORECAST => {
            format!(
                "{about} The forecast is that it would have saved ${:.2} in 30 days. {turn_on}.",
                net.usd()
            )
        }
        Some(Potential::Ceiling(net))
            if !app.state.watch.holds_back(saver.name) && net >= LEAST_FORECAST =>
        {
            format!(
                "{about} Its ceiling is {} of the spend. {turn_on}.",
                percent(net.usd() / spend.usd())
            )
        }
        _ => about.to_owned(),
    }
}

fn while_watching(saver: &AnySaver, app: &App<'_>) -> String {
    let watch = &app.state.watch;
    let answers = watch.seen.answers;
    let why = if answers < MIN_ANSWERS {
        format!(
            "It decides after {MIN_ANSWERS} answers, and has seen {}.",
            counted(answers, "answer")
        )
    } else if let Some(obstacle) = prune::while_signed(app).filter(|_| saver.name == Pruning::NAME)
    {
        obstacle
    } else {
        let ceiling = percent(watch.ceiling(saver.name).max(0.0));
        format!(
            "It could save {ceiling} of the cost at most, and starts by itself at {}.",
            percent(START_AT)
        )
    };
    format!("It adds nothing to requests. {why}")
}

fn while_paused(app: &App<'_>) -> String {
    let cap = Cap::of(&app.settings);
    let (losses, now_ms) = (&app.state.losses, app.now_ms());
    let [loss, allowed] = [cap.loss(losses, now_ms), cap.allowed(losses, now_ms)].map(Money::usd);
    let until = match cap.spend_to_resume(losses, now_ms) {
        Some(spend) => format!(
            "the app's spend of ${:.2} has reached ${:.2}",
            losses.spend(now_ms).usd(),
            spend.usd()
        ),
        None => "that loss is 30 days old".to_owned(),
    };
    format!(
        "Savers in auto have lost ${loss:.2} in 30 days, where ${allowed:.2} is allowed. New conversations go without \
         this one until {until}, or you raise {}.",
        app.say("the allowance", "--allowance-usd"),
    )
}
