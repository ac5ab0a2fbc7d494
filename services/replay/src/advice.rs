//! What to do about the figures.

use proxium_pages::show::Dollars;
use serde::Serialize;

use crate::report::{Ceiling, Figures};

/// A real model reaches only part of a ceiling, so a smaller one is not worth the trial.
const WORTH_TRYING: f64 = 0.05;
const FORECAST_WORTH_HAVING: f64 = 0.01;
const CLAUDE_WITH_A_CACHE_OF_AN_HOUR: &str = r#"claude --settings '{"promptCacheTtl":"1h"}'"#;

fn wide_plans_add_much(ceiling: &Ceiling) -> bool {
    ceiling.plan_reuse_wide >= WORTH_TRYING
        && (ceiling.plan_reuse_wide - ceiling.plan_reuse > WORTH_TRYING / 2.0
            || ceiling.plan_reuse < WORTH_TRYING)
}

pub(crate) fn advise(
    Figures { ceiling, forecast, .. }: &Figures,
    has_bound_model: bool,
) -> Vec<String> {
    let plans = match ceiling.plan_reuse.max(ceiling.plan_reuse_wide) {
        ..WORTH_TRYING => "Leave plan reuse off.",
        _ if wide_plans_add_much(ceiling) => {
            "Turn on plan reuse with wide plans, which also cover shell reads and groups of reads: --plan-reuse skip --wide."
        }
        _ => {
            "Turn on plan reuse: --plan-reuse skip. It only compares plans, in shadow, until they have proven right."
        }
    };
    let pruning = match ceiling.pruning {
        ..WORTH_TRYING => "Leave pruning off.",
        _ if has_bound_model => {
            "Try pruning, and watch its net: --prune --drop-thinking. Some of these models sign their thinking, and lose some of it."
        }
        _ => "Turn on pruning, and watch its net: --prune.",
    };
    let caching = forecast.keep_warm.zip(forecast.one_hour_cache).map(|(pings, one_hour)| {
        match pings.max(one_hour) {
            ..FORECAST_WORTH_HAVING => "Cache keeping would gain little, or lose.",
            best if best > pings => {
                "Ask for the cache of 1 hour, which would have saved more than pings."
            }
            _ => "Turn on cache keeping, if you pay by API key: --keep-warm.",
        }
    });
    [plans, pruning].into_iter().chain(caching).map(str::to_owned).collect()
}

/// The autopilot, around one agent.
#[derive(Debug, Serialize)]
pub(crate) struct Command {
    pub(crate) line: String,
    /// For pings, or for the longer cache if the line asks for that. The two figures overlap, so they do not add up.
    pub(crate) forecast_usd: Option<f64>,
    /// For the plans and the pruning that the autopilot would turn on.
    pub(crate) ceiling_usd: Option<f64>,
    /// The mark for both figures.
    #[serde(skip)]
    partial: String,
}

impl Command {
    /// `None` if it would save little, or Proxium cannot start that agent.
    pub(crate) fn for_agent(agent: &str, figures: &Figures, has_bound_model: bool) -> Option<Self> {
        let Figures { ceiling, forecast, .. } = figures;
        // The autopilot drops no thinking, and gives wide plans only to an agent that reads through its shell.
        let (flag, plans) = match agent {
            "codex" => ("", ceiling.together),
            _ if wide_plans_add_much(ceiling) => (" --wide", ceiling.plan_reuse_wide),
            _ => ("", ceiling.plan_reuse),
        };
        let ceiling = if has_bound_model { plans } else { plans.max(ceiling.pruning) };
        let is_an_hour_better = forecast.one_hour_cache
            > Some(forecast.keep_warm.unwrap_or(0.0).max(FORECAST_WORTH_HAVING));
        let (program, forecast) = match agent {
            "claude-code" if is_an_hour_better => {
                (CLAUDE_WITH_A_CACHE_OF_AN_HOUR, forecast.one_hour_cache)
            }
            "claude-code" => ("claude", forecast.keep_warm),
            "codex" | "opencode" => (agent, forecast.keep_warm),
            _ => return None,
        };
        let in_dollars = |share: f64| figures.usd.map(|usd| usd * share);
        (ceiling >= WORTH_TRYING || forecast >= Some(FORECAST_WORTH_HAVING)).then(|| Self {
            line: format!("proxium local --auto{flag} -- {program}"),
            forecast_usd: forecast.and_then(in_dollars),
            ceiling_usd: in_dollars(ceiling),
            partial: figures.partial(),
        })
    }

    pub(crate) fn worth(&self) -> f64 {
        self.forecast_usd.unwrap_or(0.0).max(self.ceiling_usd.unwrap_or(0.0))
    }

    pub(crate) fn in_words(&self) -> String {
        let partial = &self.partial;
        let forecast = self.forecast_usd.map(|usd| {
            format!(
                " The forecast for keeping the cache is {}{partial}, with an API key.",
                usd.dollars()
            )
        });
        let ceiling = self.ceiling_usd.map(|usd| {
            format!(" The ceiling for plans and pruning is {}{partial}.", usd.dollars())
        });
        format!(
            "This would save most. It turns on each saver that can act, with a cap on its loss.{}{}",
            forecast.unwrap_or_default(),
            ceiling.unwrap_or_default()
        )
    }
}
