//! What pruning counts.

use strum::IntoStaticStr;

use crate::ledger::Counts;
use crate::units::Money;

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case", prefix = "prune_")]
pub enum Metric {
    /// Calls with pruning on, and those of them that it left alone because they are bound.
    Calls,
    BoundCalls,
    /// Those that it could not edit, because they leave state with the provider or ask for several choices.
    FrozenCalls,
    RemovedTokens,
    /// Pruning's saving and its four costs, in thousandths of an input token.
    Saved,
    Inventory,
    Marks,
    Rewrite,
    Refetch,
    /// That saving less those costs, in money.
    Money,
    /// The most that it could have netted; and the calls on which it could not have acted, since they are bound.
    Ceiling,
    SignedCalls,
    /// The net of calls with no price, at [`Price::CAUTIOUS`](crate::ledger::Price::CAUTIOUS). Only the loss cap reads it.
    AssumedNet,
}

pub fn net_all_in(counts: &Counts) -> Money {
    counts.money(Metric::Money)
}
