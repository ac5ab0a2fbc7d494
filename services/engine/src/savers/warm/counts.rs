//! What cache keeping counts.

use strum::{Display, IntoStaticStr, VariantArray};

use crate::cache::Miss;
use crate::ledger::{self, Counts};
use crate::units::Money;
use crate::wire::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case", prefix = "warm_")]
pub enum Metric {
    /// These three are by cause.
    Misses,
    MissedTokens,
    MissMoney,
    Pings,
    FailedPings,
    PingMoney,
    /// Pauses that outlasted the cache, and found it all the same because of a ping.
    Kept,
    KeptMoney,
    /// Calls that got a cache mark from Proxium, and how much less they cost than plain input.
    MarkedCalls,
    MarkMoney,
    /// Calls whose marks Proxium lengthened, and the misses that this spared less the dearer writes.
    LongerCalls,
    LongerMoney,
    /// Misses in a format that has no cache of 1 hour.
    MissesWithoutMarks,
    /// Pauses that could get no ping with the mode on, by reason.
    Withheld,
    /// What it would have netted while the mode was off.
    Forecast,
    /// The net of calls with no price, at [`Price::CAUTIOUS`](crate::ledger::Price::CAUTIOUS). Only the loss cap reads it.
    AssumedNet,
}

/// Why a pause can get no ping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Withheld {
    Profile,
    Login,
    Request,
    /// The model has no price, and the ratio of its cache's rates is not known either.
    NoPrice,
    /// The client marks only the start of its requests.
    UnmarkedHistory,
    /// The provider's pings keep failing.
    #[strum(to_string = "resting")]
    CircuitOpen,
}

pub fn count_miss(counts: &mut Counts, miss: Miss, format: Format) {
    counts.add(Metric::MissesWithoutMarks, format != Format::Messages);
    counts.add_to_kind(Metric::Misses, miss.cause, 1);
    counts.add_to_kind(Metric::MissedTokens, miss.cause, miss.tokens.cast_signed());
    counts.add_to_kind(Metric::MissMoney, miss.cause, miss.cost.0);
}

/// Adds cache keeping's metrics to `counts`, which must be the [`Counts::of_call`] of this ping alone.
pub fn count_ping(counts: &mut Counts, cost: Money, has_worked: bool) {
    counts.add(Metric::Pings, 1);
    counts.add(Metric::FailedPings, !has_worked);
    counts.add(Metric::PingMoney, cost.0);
    let assumed_cost = counts.get(ledger::Metric::AssumedSpend);
    counts.add(Metric::AssumedNet, -assumed_cost);
}

pub fn net_all_in(counts: &Counts) -> Money {
    counts.money(Metric::KeptMoney) - counts.money(Metric::PingMoney)
        + counts.money(Metric::MarkMoney)
        + counts.money(Metric::LongerMoney)
}
