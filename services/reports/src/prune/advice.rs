//! Says why pruning saves nothing for an app, and what to do about it.

use proxium_engine::autopilot;
use proxium_engine::ledger::{Counts, counted};
use proxium_engine::prune::{Metric, Mode, Settings};
use proxium_engine::savers::AppSettings;

use super::PruneTotals;
use crate::{Activity, CAPPED, Controls, Status};

pub(super) fn advise(
    app: &str,
    settings: &AppSettings,
    counts: &Counts,
    controls: Controls,
) -> Vec<String> {
    let totals = PruneTotals::from(counts);
    if settings.get::<Settings>().mode == Mode::Off || totals.calls == 0 {
        return Vec::new();
    }
    let mut advice = Vec::from_iter(on_loss(app, settings, &totals, controls));
    advice.extend(obstacles(app, settings, counts, controls));
    if advice.is_empty() && totals.inventory_cost == 0 {
        advice.push(on_small_outputs(app, settings, controls));
    }
    advice
}

/// It goes by the calls, which may have been made under other settings.
pub(super) fn status(
    app: &str,
    settings: &AppSettings,
    counts: &Counts,
    controls: Controls,
) -> Status {
    let totals = PruneTotals::from(counts);
    if totals.balance() > 0.0 {
        let tokens = counted(totals.tokens_not_sent, "token");
        return Status::new(Activity::Saving, format!("It has left {tokens} out of requests."));
    }
    if settings.get::<Settings>().mode == Mode::Off && totals.calls == 0 {
        return Status::new(Activity::Off, "The model is not asked to drop outputs.");
    }
    if let Some(obstacle) = obstacles(app, settings, counts, controls).into_iter().next() {
        return Status::new(Activity::Unable, obstacle);
    }
    let loss = on_loss(app, settings, &totals, controls);
    Status::new(
        Activity::Learning,
        loss.unwrap_or_else(|| on_small_outputs(app, settings, controls)),
    )
}

fn turn_off(settings: &AppSettings, controls: Controls) -> &'static str {
    if settings.get::<autopilot::Settings>().is_on() {
        CAPPED
    } else {
        controls.choose("turn pruning off", "leave out --prune")
    }
}

fn on_loss(
    app: &str,
    settings: &AppSettings,
    totals: &PruneTotals,
    controls: Controls,
) -> Option<String> {
    let why = match totals.marks_cost {
        0 => "Its model has marked nothing",
        _ => "It pays on long, exploratory runs, and not on short, targeted ones",
    };
    let turn_off = turn_off(settings, controls);
    (totals.balance() < 0.0)
        .then(|| format!("Pruning loses money for {app}. {why}. If that stays so, {turn_off}."))
}

fn obstacles(
    app: &str,
    settings: &AppSettings,
    counts: &Counts,
    controls: Controls,
) -> Vec<String> {
    let mut obstacles = Vec::new();
    let bound = counts.get(Metric::BoundCalls);
    if bound > 0 {
        let remedy = match settings.get::<autopilot::Settings>().is_on() {
            true => "The autopilot never drops thinking".to_owned(),
            false => format!(
                "With {} it can, and the thinking after each edit is lost. Otherwise {}",
                controls.choose("drop_thinking", "--drop-thinking"),
                turn_off(settings, controls),
            ),
        };
        obstacles.push(format!(
            "Pruning cannot act on {} of {app}, because an edit would break the model's signed thinking. {remedy}.",
            counted(bound, "call"),
        ));
    }
    let frozen = counts.get(Metric::FrozenCalls);
    if frozen > 0 {
        obstacles.push(format!(
            "Pruning cannot act on {} of {app}, because the client leaves its history with the provider, or asks for \
             several choices. Have it send the whole history, and ask for one choice.",
            counted(frozen, "call"),
        ));
    }
    obstacles
}

fn on_small_outputs(app: &str, settings: &AppSettings, controls: Controls) -> String {
    format!(
        "Pruning has had nothing to act on for {app}: no output had {} characters. Wait for larger ones, or lower {}.",
        settings.get::<Settings>().min_output_chars,
        controls.choose("min_output_chars", "--min-output-chars"),
    )
}
