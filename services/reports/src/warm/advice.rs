//! Says why an app misses the cache or gets no pings, and what to do about it.

use proxium_engine::autopilot::Standing;
use proxium_engine::cache::Cause;
use proxium_engine::ledger::{Counts, counted};
use proxium_engine::units::Money;
use proxium_engine::warm::{CacheKeeping, Metric, Settings, Withheld, net_all_in};
use strum::VariantArray;

use crate::app::App;
use crate::{Activity, Controls, Status};

pub(super) fn advise(of: &App<'_>) -> Vec<String> {
    let (app, counts, controls) = (of.name, &of.total, of.books.controls);
    let mut advice = Vec::new();
    let weight = |cause: &&Cause| {
        (counts.get_kind(Metric::MissMoney, cause), counts.get_kind(Metric::MissedTokens, cause))
    };
    if let Some(cause) =
        Cause::VARIANTS.iter().max_by_key(weight).filter(|cause| weight(cause).1 > 0)
    {
        let calls = counted(counts.get_kind(Metric::Misses, cause), "call");
        advice.push(format!(
            "The dearest cause of cache misses for {app} is {cause}, in {calls}. {}",
            remedy(*cause)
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
    if net_all_in(counts) + counts.money(Metric::AssumedNet) > Money(0) {
        let marked = format!(
            "It has marked {} for the cache",
            counted(counts.get(Metric::MarkedCalls), "call")
        );
        return Status::new(Activity::Saving, if pings > 0 { sent } else { marked } + ".");
    }
    if pings > 0 {
        return Status::new(Activity::Learning, sent + ", which has not yet paid for them.");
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

fn remedy(cause: Cause) -> &'static str {
    match cause {
        Cause::Expired => {
            "A pause outlasted the cache. Pings bridge short pauses. For long ones, ask for a cache of 1 hour, as \
             Claude Code does with promptCacheTtl."
        }
        Cause::TargetChanged => {
            "The call went to another provider or key. See why a route's first target fails, or use one key."
        }
        Cause::ModelChanged => {
            "Each model has a cache of its own. Change the model between conversations, and not within one."
        }
        Cause::ToolsChanged => {
            "The agent changed its tools. Connect MCP servers before the conversation starts."
        }
        Cause::SystemChanged => {
            "The agent changed its system prompt. Put what varies, such as the time, in a message."
        }
        Cause::SettingsChanged => {
            "The agent changed its thinking, effort, speed or tool choice. Keep them the same within a conversation."
        }
        Cause::HistoryChanged => {
            "The agent compacted or edited its history. That pays only if it removes a lot at once."
        }
        Cause::ProxiumEdit => {
            "A saver or a repair edited the request. Its own net has this cost in it, so go by that."
        }
        Cause::Unexplained => {
            "Nothing that Proxium sees had changed. A relay may be spreading calls over accounts or regions."
        }
    }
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
        Withheld::CircuitOpen => "three pings in a row failed, so the provider's model is left alone for a day. They are in the request log.",
    }
}

impl super::Misses {
    /// What to do about the dearest cause.
    pub fn remedy(&self) -> Option<String> {
        let (dearest, ..) = self.ranked().into_iter().next()?;
        let cause =
            Cause::VARIANTS.iter().find(|cause| cause.to_string().replace('_', " ") == dearest)?;
        Some(format!("The dearest cause of cache misses is {cause}. {}", remedy(*cause)))
    }
}
