//! What to do about the figures.

use proxium_engine::savers::Saver;
use proxium_engine::savers::watch::{Ceilings, MIN_ANSWERS, START_AT, Watch};
use proxium_engine::units::Money;
use proxium_engine::window::Window;
use proxium_pages::show::Dollars;
use proxium_reports::window::in_thousands;
use serde::Serialize;

use crate::report::{Ceiling, Figures};
use crate::show::percent;

const FORECAST_WORTH_HAVING: f64 = 0.01;

/// What the autopilot would start, by its own rules.
#[derive(Debug, Serialize)]
pub(crate) struct Start {
    plan_reuse: bool,
    wide: bool,
    pruning: bool,
    /// Of those together, as a share of the cost.
    pub(crate) ceiling: f64,
}

impl Start {
    /// The autopilot drops no thinking, so it prunes nothing for a model that signs its thinking.
    pub(crate) fn after(steps: usize, ceiling: &Ceiling, has_bound_model: bool) -> Self {
        let watch = Watch::after(&Ceilings {
            answers: steps as u64,
            cost: Money::from_usd(1.0),
            plans: Money::from_usd(ceiling.plan_reuse),
            wide_plans: Money::from_usd(ceiling.plan_reuse_wide),
            pruning: Money::from_usd(if has_bound_model { 0.0 } else { ceiling.pruning }),
        });
        let plans =
            if watch.has_chosen_wide { ceiling.plan_reuse_wide } else { ceiling.plan_reuse };
        let ceiling = match (watch.runs_plans, watch.runs_pruning) {
            (true, true) => ceiling.together.min(plans + ceiling.pruning),
            (true, false) => plans,
            (false, true) => ceiling.pruning,
            (false, false) => 0.0,
        };
        Self {
            plan_reuse: watch.runs_plans,
            wide: watch.has_chosen_wide,
            pruning: watch.runs_pruning,
            ceiling,
        }
    }
}

pub(crate) fn advise(figures: &Figures) -> Vec<String> {
    let advice = [
        plans_and_pruning(figures),
        cache_keeping(figures).into_iter().collect(),
        window(figures).into_iter().collect(),
    ];
    advice.concat()
}

fn plans_and_pruning(Figures { autopilot, ceiling, steps, .. }: &Figures) -> Vec<String> {
    if (*steps as u64) < MIN_ANSWERS {
        return vec![format!(
            "The autopilot decides on plan reuse and pruning after {MIN_ANSWERS} answers, and these runs have fewer."
        )];
    }
    let plans = match (autopilot.plan_reuse, autopilot.wide) {
        (false, _) => "The autopilot would not start plan reuse.",
        (true, false) => {
            "The autopilot would start plan reuse. It only compares plans until they have proven right."
        }
        (true, true) => {
            "The autopilot would start plan reuse with wide plans, which also cover shell reads and groups of reads."
        }
    };
    let pruning = if autopilot.pruning {
        "It would start pruning."
    } else if ceiling.pruning >= START_AT {
        "It would not start pruning, since these models sign their thinking and would lose some. --drop-thinking allows that."
    } else {
        "It would not start pruning."
    };
    vec![plans.to_owned(), pruning.to_owned()]
}

fn cache_keeping(Figures { forecast, .. }: &Figures) -> Option<String> {
    let advice = match forecast.keep_warm? {
        FORECAST_WORTH_HAVING.. => {
            "Cache keeping would pay, with an API key. It changes nothing that the model sees."
        }
        _ if forecast.kept_pauses > 0 => {
            "Something had kept the cache warm already, so replay cannot tell what cache keeping is worth. See `proxium stats`."
        }
        _ => "Cache keeping would gain little, or lose.",
    };
    Some(advice.to_owned())
}

fn window(Figures { forecast, .. }: &Figures) -> Option<String> {
    let (tokens, forecast) = forecast.recommended_window()?;
    Some(format!(
        "A window of {} would save {}, or {} on harsh assumptions. If the agent now compacts by itself at 400k or when idle, it is {}.",
        in_thousands(tokens),
        percent(forecast.outlook.share),
        percent(forecast.outlook.low),
        percent(forecast.self_compacting),
    ))
}

/// The autopilot around one agent, with a window if one is worth its risk.
#[derive(Debug, Serialize)]
pub(crate) struct Command {
    pub(crate) line: String,
    /// For cache keeping and the window together.
    forecast_usd: Option<f64>,
    /// For cache keeping alone, which is safe to leave on.
    safe_forecast_usd: Option<f64>,
    /// For the plans and the pruning that the autopilot would start.
    ceiling_usd: Option<f64>,
    /// Of the window. Null if the line has none.
    risk: Option<&'static str>,
    /// The mark for these figures.
    #[serde(skip)]
    partial: String,
}

impl Command {
    /// `None` if it would save little, or Proxium cannot start that agent.
    pub(crate) fn for_agent(agent: &str, figures: &Figures) -> Option<Self> {
        let Figures { autopilot, forecast, .. } = figures;
        let program = match agent {
            "claude-code" => "claude",
            "codex" | "opencode" => agent,
            _ => return None,
        };
        let window = forecast.recommended_window();
        let flag = window
            .map(|(tokens, _)| format!(" --window {}", in_thousands(tokens)))
            .unwrap_or_default();
        let share = window.map(|(_, window)| window.with_keep_warm).or(forecast.keep_warm);
        let in_dollars = |share: f64| figures.usd.map(|usd| usd * share);
        (autopilot.ceiling > 0.0 || share >= Some(FORECAST_WORTH_HAVING)).then(|| Self {
            line: format!("proxium local --auto{flag} -- {program}"),
            forecast_usd: share.and_then(in_dollars),
            safe_forecast_usd: forecast.keep_warm.and_then(in_dollars),
            ceiling_usd: in_dollars(autopilot.ceiling),
            risk: window.and(Window::RISK),
            partial: figures.partial(),
        })
    }

    pub(crate) fn worth(&self) -> f64 {
        self.forecast_usd.unwrap_or(0.0).max(self.ceiling_usd.unwrap_or(0.0))
    }

    pub(crate) fn in_words(&self) -> String {
        let dollars = |usd: f64| usd.dollars() + &self.partial;
        let mut sentences = vec!["This would save most.".to_owned()];
        if let Some(usd) = self.safe_forecast_usd {
            sentences.push(format!(
                "Safe to leave on: the forecast for keeping the cache is {}, with an API key.",
                dollars(usd)
            ));
        }
        if let Some(usd) = self.ceiling_usd.filter(|usd| *usd > 0.0) {
            sentences.push(format!("The ceiling for plans and pruning is {}.", dollars(usd)));
        }
        if let Some(risk) = self.risk {
            let in_all = self
                .forecast_usd
                .map(|usd| format!(", which takes the forecast to {}", dollars(usd)));
            sentences.push(format!("A trade: the window{}. {risk}", in_all.unwrap_or_default()));
        }
        sentences.join(" ")
    }
}
