//! Says why pruning saves nothing for an app, and what to do about it.

use proxium_engine::ledger::{self, counted};
use proxium_engine::prune::{Metric, Mode, Settings};

use super::PruneTotals;
use crate::app::App;
use crate::{Activity, CAPPED, Status};

/// While it is running.
pub(super) fn advise(app: &App<'_>) -> Vec<String> {
    let totals = PruneTotals::from(&app.recent);
    let mut advice = Vec::from_iter(on_loss(app, &totals));
    advice.extend(obstacles(app));
    if advice.is_empty() && totals.calls > 0 && totals.inventory_cost == 0 {
        advice.push(on_nothing_to_do(app));
    }
    advice
}

/// While it is running.
pub(crate) fn status(app: &App<'_>) -> Status {
    let totals = PruneTotals::from(&app.recent);
    if totals.balance() > 0.0 {
        let tokens = counted(totals.tokens_not_sent, "token");
        return Status::new(Activity::Saving, format!("It has left {tokens} out of requests."));
    }
    match obstacles(app).into_iter().next() {
        Some(obstacle) => Status::new(Activity::Unable, obstacle),
        None => Status::new(
            Activity::Learning,
            on_loss(app, &totals).unwrap_or_else(|| on_nothing_to_do(app)),
        ),
    }
}

/// Why it goes on watching, if that is because most calls are bound.
pub(crate) fn while_signed(app: &App<'_>) -> Option<String> {
    let is_mostly_signed =
        2 * app.recent.get(Metric::SignedCalls) > app.recent.get(ledger::Metric::Requests);
    is_mostly_signed.then(|| {
        format!("An edit would break the model's signed thinking. {}.", with_drop_thinking(app))
    })
}

fn with_drop_thinking(app: &App<'_>) -> String {
    let setting = app.say("drop_thinking", "--drop-thinking");
    format!("With {setting} it can act, and the thinking after each edit is lost")
}

fn turn_off(app: &App<'_>) -> &'static str {
    if app.settings.get::<Settings>().mode == Mode::Auto {
        CAPPED
    } else {
        app.say("turn pruning off", "leave out --prune")
    }
}

fn on_loss(app: &App<'_>, totals: &PruneTotals) -> Option<String> {
    let why = match totals.marks_cost {
        0 => &format!("Its model has marked nothing, or {}", on_small_outputs(app)),
        _ => "It pays on long, exploratory runs, and not on short, targeted ones",
    };
    (totals.balance() < 0.0).then(|| {
        format!("Pruning loses money for {}. {why}. If that stays so, {}.", app.name, turn_off(app))
    })
}

fn obstacles(app: &App<'_>) -> Vec<String> {
    let cannot_act =
        |calls: i64| format!("Pruning cannot act on {} of {}", counted(calls, "call"), app.name);
    let mut obstacles = Vec::new();
    let bound = app.recent.get(Metric::BoundCalls);
    if bound > 0 && !app.settings.get::<Settings>().drop_thinking.is_allowed() {
        obstacles.push(format!(
            "{}, because an edit would break the model's signed thinking. {}. Otherwise {}.",
            cannot_act(bound),
            with_drop_thinking(app),
            turn_off(app),
        ));
    }
    let frozen = app.recent.get(Metric::FrozenCalls);
    if frozen > 0 {
        obstacles.push(format!(
            "{}, because the client leaves its history with the provider, or asks for several choices. Have it send \
             the whole history, and ask for one choice.",
            cannot_act(frozen),
        ));
    }
    obstacles
}

fn on_nothing_to_do(app: &App<'_>) -> String {
    format!("Pruning has had nothing to act on for {}: {}.", app.name, on_small_outputs(app))
}

fn on_small_outputs(app: &App<'_>) -> String {
    format!(
        "no output had {} characters. Wait for larger ones, or lower {}",
        app.settings.get::<Settings>().min_output_chars,
        app.say("min_output_chars", "--min-output-chars"),
    )
}
