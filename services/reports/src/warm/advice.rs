//! Says why an app misses the cache or gets no pings, and what to do about it.

use proxium_engine::autopilot::Standing;
use proxium_engine::ledger::{Counts, counted};
use proxium_engine::units::Money;
use proxium_engine::warm::{CacheKeeping, Metric, Settings, Withheld, net_all_in};
use strum::VariantArray;

use super::{Evidence, dearest_cause};
use crate::app::App;
use crate::{Activity, Controls, Status};

pub(super) fn advise(of: &App<'_>) -> Vec<String> {
    let (app, counts, controls) = (of.name, &of.total, of.books.controls);
    let mut advice = Vec::new();
    if let Some((cause, remedy)) = dearest_cause(counts, Evidence::Requests) {
        let calls = counted(counts.get_kind(Metric::Misses, cause), "call");
        advice.push(format!(
            "The dearest cause of cache misses for {app} is {cause}, in {calls}. {remedy}"
        ));
    }
    if of.standing::<CacheKeeping>() == Standing::Off {
        let forecast = counts.money(Metric::Forecast).usd();
        if forecast >= 0.005 {
            let turn_on = controls.choose("Turn it on", "Add --keep-warm");
            advice.push(format!(
                "The forecast is that cache keeping would have saved {app} ${forecast:.2}, net. {turn_on}."
            ));
        }
    }
    if of.standing::<CacheKeeping>() != Standing::Running {
        return advice;
    }
    advice.extend(obstacles(app, &of.recent, controls));
    if net_all_in(&of.recent) < Money(0) {
        let remedy = match of.settings.get::<Settings>().pings {
            Some(_) => "Let it learn the number of pings.",
            None => {
                "A pause is credited only once it has ended, and pings stop by themselves if too few do."
            }
        };
        advice.push(format!("Cache keeping has cost {app} more than it has saved. {remedy}"));
    }
    advice
}

/// While it is running.
pub(crate) fn status(of: &App<'_>) -> Status {
    let (app, counts, controls) = (of.name, &of.recent, of.books.controls);
    let pings = counts.get(Metric::Pings);
    let sent = format!(
        "It has sent {}, and kept the cache through {}",
        counted(pings, "ping"),
        counted(counts.get(Metric::Kept), "pause")
    );
    let lengthened = counts.get(Metric::LongerCalls);
    let marked = counts.get(Metric::MarkedCalls);
    let deeds = [
        (
            lengthened,
            format!("It has asked for a cache of 1 hour on {}.", counted(lengthened, "call")),
        ),
        (pings, sent + "."),
        (marked, format!("It has marked {} for the cache.", counted(marked, "call"))),
    ];
    let done: Vec<String> =
        deeds.into_iter().filter_map(|(count, deed)| (count > 0).then_some(deed)).collect();
    if net_all_in(counts) + counts.money(Metric::AssumedNet) > Money(0) {
        return Status::new(Activity::Saving, done.join(" "));
    }
    if !done.is_empty() {
        return Status::new(Activity::Learning, done.join(" ") + " That has not paid yet.");
    }
    match obstacles(app, counts, controls).next() {
        Some(obstacle) => Status::new(Activity::Unable, obstacle),
        None => Status::new(Activity::Learning, "No pause has been worth a ping yet."),
    }
}

fn obstacles(app: &str, counts: &Counts, controls: Controls) -> impl Iterator<Item = String> {
    Withheld::VARIANTS.iter().filter_map(move |reason| {
        let pauses = counts.get_kind(Metric::Withheld, reason);
        let calls = counted(pauses, "call");
        (pauses > 0).then(|| {
            format!("No ping could follow {calls} of {app}, because {}", why(*reason, controls))
        })
    })
}

fn why(reason: Withheld, controls: Controls) -> &'static str {
    match reason {
        Withheld::Profile => controls.choose(
            "only Anthropic and OpenAI document pings. If the provider is a relay to one of them, give it that profile.",
            "only Anthropic's and OpenAI's own APIs document pings.",
        ),
        Withheld::Login => "its credential is a subscription login, or is not known to be an API key. Only API keys are used for pings.",
        Withheld::Request => {
            "the provider takes none for such requests: Chat Completions, a model before GPT-5.6, a fixed thinking \
             budget, a forced tool or output format, or a history that the provider holds."
        }
        Withheld::NoPrice => controls.choose(
            "its model has no price, so no ping is known to pay. Set one with set_price.",
            "its model has no price, so no ping is known to pay. Give one with --prices.",
        ),
        Withheld::UnmarkedHistory => "the client marks only the start of its requests for the cache. Have it mark its last message too.",
        Withheld::CircuitOpen => "three pings in a row failed, so the provider's model is left alone for a while. They are in the request log.",
    }
}
