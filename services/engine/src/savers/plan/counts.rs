//! What plan reuse counts, and its two net figures.

use strum::IntoStaticStr;

use crate::ledger::Counts;
use crate::units::Money;

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Metric {
    /// Answers with tool calls that got the instruction, and those of them that could have planned a read.
    InstructedAnswers,
    OfferedRead,
    WithPlan,
    Usable,
    PlanTokens,
    PlanMoney,
    InjectedTokens,
    InjectedMoney,
    RewriteMoney,
    Samples,
    Matches,
    Misses,
    Withheld,
    /// Samples of reads that would have been withheld, had their gate and the mode allowed a skip.
    WouldWithhold,
    /// Calls that could not be asked for a plan.
    Uninstructed,
    Skips,
    DecidedSkips,
    Regrets,
    ClosedGates,
    SkippedToolErrors,
    SavedInputTokens,
    SavedCachedInputTokens,
    SavedOutputTokens,
    SavedMoney,
    SavedWaitMs,
    /// The cautious saving of skips that were judged no regret.
    Credit,
    /// Polls that the gateway made in the model's place, and their cautious saving.
    Waits,
    WaitMoney,
    /// The most that plain plans, and wide ones, could have netted.
    Ceiling,
    WideCeiling,
    /// The net of calls with no price, at [`Price::CAUTIOUS`](crate::ledger::Price::CAUTIOUS). Only the loss cap reads it.
    AssumedNet,
}

/// Saved, less the plans' cost. Overstates the saving: it leaves out the injection and cache rewrites.
pub fn net(counts: &Counts) -> Money {
    counts.money(Metric::SavedMoney) - counts.money(Metric::PlanMoney)
}

/// The cautious credit, less everything that plan reuse added to the bill.
pub fn net_all_in(counts: &Counts) -> Money {
    let costs = [Metric::PlanMoney, Metric::InjectedMoney, Metric::RewriteMoney];
    counts.money(Metric::Credit) + counts.money(Metric::WaitMoney)
        - costs.into_iter().map(|cost| counts.money(cost)).sum()
}
