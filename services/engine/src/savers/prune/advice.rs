//! Says why pruning saves nothing for an app, and what to do about it.

use super::{Metric, Mode, PruneTotals, Settings};
use crate::ledger::{Controls, Counts, counted};

pub(super) fn advise(app: &str, settings: Settings, counts: &Counts, controls: Controls) -> Vec<String> {
    let mut advice = Vec::new();
    let totals = PruneTotals::from(counts);
    if settings.mode == Mode::Off || totals.calls == 0 {
        return advice;
    }
    let turn_off = controls.choose("turn pruning off", "leave out --prune");
    if totals.balance() < 0.0 {
        let why = match totals.marks_cost {
            0 => "Its model has marked nothing",
            _ => "It pays on long, exploratory runs, and not on short, targeted ones",
        };
        advice.push(format!("Pruning loses money for {app}. {why}. If that stays so, {turn_off}."));
    }
    if totals.bound_calls > 0 {
        advice.push(format!(
            "Pruning cannot act on {} of {app}, because an edit would break the model's signed thinking. With {} it can, \
             and the thinking after each edit is lost. Otherwise {turn_off}.",
            counted(totals.bound_calls, "call"),
            controls.choose("drop_thinking", "--drop-thinking"),
        ));
    }
    let frozen = counts.get(Metric::FrozenCalls);
    if frozen > 0 {
        advice.push(format!(
            "Pruning cannot act on {} of {app}, because the client leaves its history with the provider, or asks for \
             several choices. Have it send the whole history, and ask for one choice.",
            counted(frozen, "call"),
        ));
    }
    if advice.is_empty() && totals.inventory_cost == 0 {
        advice.push(format!(
            "Pruning has had nothing to act on for {app}: no output had {} characters. Wait for larger ones, or lower {}.",
            settings.min_output_chars,
            controls.choose("min_output_chars", "--min-output-chars"),
        ));
    }
    advice
}
