//! A gate's story: how far it is, why it closed, and what happens next.

use proxium_engine::autopilot::Standing;
use proxium_engine::ledger::counted;
use proxium_engine::plan::{Closing, Mode, Settings};
use proxium_engine::units::BasisPoints;

use super::PairReport;
use crate::duration;

pub(super) fn tell(pair: &PairReport, settings: &Settings, standing: Standing) -> String {
    if pair.never_skips {
        return "Not a read, so it is only measured.".to_owned();
    }
    let idle = match standing {
        Standing::Off => Some("Plan reuse is off"),
        Standing::Watching => Some("Plan reuse is only watching"),
        Standing::Paused => Some("Plan reuse is paused by the cap"),
        Standing::Running => None,
    };
    if let Some(idle) = idle {
        let effect = if pair.can_skip() { "skip nothing" } else { "give no samples" };
        return format!("{idle}, so new conversations {effect}.");
    }
    if pair.only_delays {
        return "The model nearly always makes this read among other calls, so a skip would save no call.".to_owned();
    }
    if pair.can_skip() {
        return while_open(pair, settings);
    }
    let why = match pair.closed_by {
        Some(Closing::Regrets) => "Regrets closed it, and its samples started again. ",
        Some(Closing::Reset) => "It was reset, and its samples started again. ",
        None => "",
    };
    format!("{why}{}", what_opens_it(pair, settings))
}

fn while_open(pair: &PairReport, settings: &Settings) -> String {
    if settings.mode == Mode::Shadow {
        return "Ready: set the app to skip.".to_owned();
    }
    let allowed = u64::from(settings.max_regret_bp.0) * u64::from(settings.regret_window.get())
        / BasisPoints::WHOLE;
    format!(
        "Skipping, with {} in its last {}. {} would close it.",
        counted(pair.recent_regrets, "regret"),
        counted(pair.recent_skips, "skip"),
        counted(allowed.saturating_sub(pair.recent_regrets) + 1, "more regret"),
    )
}

fn what_opens_it(pair: &PairReport, settings: &Settings) -> String {
    match (pair.samples_needed, pair.opens_in_seconds) {
        (None, _) => while_imprecise(pair, settings),
        (Some(1), _) => "It opens on the next sample that matches.".to_owned(),
        (Some(needed), Some(seconds @ 1..)) => {
            format!(
                "It opens after {}, about {} at this rate.",
                counted(needed, "more sample"),
                duration(seconds)
            )
        }
        (Some(needed), _) => format!("It opens after {}.", counted(needed, "more sample")),
    }
}

fn while_imprecise(pair: &PairReport, settings: &Settings) -> String {
    let least = u64::from(settings.min_precision_bp.0);
    let below = format!("Precision is under {}%", least as f64 / 100.0);
    if least >= BasisPoints::WHOLE {
        return format!("{below}, so only a reset can open it.");
    }
    let shortfall = (least * pair.samples).saturating_sub(BasisPoints::WHOLE * pair.matches);
    let for_precision = shortfall.div_ceil(BasisPoints::WHOLE - least);
    let needed = for_precision.max(u64::from(pair.min_samples).saturating_sub(pair.samples));
    format!("{below}. It opens after {}, if none misses.", counted(needed, "more sample"))
}
