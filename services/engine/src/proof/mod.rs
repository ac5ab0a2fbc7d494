//! The saving that a holdout measures, with an interval that stays valid however often it is read.

mod interval;
mod outcomes;

use schemars::JsonSchema;
use serde::Serialize;
use strum::Display;

use self::interval::LogRatio;
pub use self::outcomes::{ArmOutcomes, OutcomeCounts, OutcomeSums, Outcomes};
use crate::ledger::counted;
use crate::units::{BasisPoints, Money};

/// With fewer units in an arm, its mean is too far from normal for the interval.
pub const MIN_UNITS: i64 = 100;
/// Units that began under one share are compared only once each arm has this many of them.
const MIN_UNITS_OF_A_SHARE: i64 = 30;
/// An honest split is this many standard deviations off in under one reading of 10,000.
const LOPSIDED_DEVIATIONS: f64 = 4.0;
/// Calls with no price may be this much of an arm's cost, at the cautious rate.
const MAX_UNPRICED_SHARE: f64 = 0.01;

/// Sums over units that are in one arm, and began under one share. Money is in billionths of a dollar.
#[derive(Clone, Copy, Debug, Default)]
pub struct ArmSums {
    pub is_held_out: bool,
    pub share: BasisPoints,
    pub units: i64,
    /// With the calls that had no price at the cautious rate, which are `assumed` of it.
    pub cost: f64,
    pub assumed: f64,
    /// The sum of each unit's whole cost, squared.
    pub cost_squared: f64,
    /// By the savers' ledgers.
    pub net: f64,
    pub calls: i64,
    pub errors: i64,
    pub interruptions: i64,
    pub unpriced_calls: i64,
}

impl ArmSums {
    fn holdout_chance(&self) -> f64 {
        holdout_chance(self.share)
    }

    fn weight(&self) -> f64 {
        weight_of(self.is_held_out, self.share)
    }
}

fn holdout_chance(share: BasisPoints) -> f64 {
    f64::from(share.0) / BasisPoints::WHOLE as f64
}

/// One over the chance of the arm, so that a change of the share biases nothing.
fn weight_of(is_held_out: bool, share: BasisPoints) -> f64 {
    1.0 / if is_held_out { holdout_chance(share) } else { 1.0 - holdout_chance(share) }
}

/// Adds sums to those of their own arm and share.
pub fn add_sums(all: &mut Vec<ArmSums>, more: ArmSums) {
    let Some(sums) = all
        .iter_mut()
        .find(|sums| (sums.is_held_out, sums.share) == (more.is_held_out, more.share))
    else {
        return all.push(more);
    };
    sums.units += more.units;
    sums.cost += more.cost;
    sums.assumed += more.assumed;
    sums.cost_squared += more.cost_squared;
    sums.net += more.net;
    sums.calls += more.calls;
    sums.errors += more.errors;
    sums.interruptions += more.interruptions;
    sums.unpriced_calls += more.unpriced_calls;
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Proof {
    pub holdout: Arm,
    pub treated: Arm,
    /// Null while it is too early, and while there is a warning.
    pub saving: Option<Saving>,
    pub verdict: Verdict,
    pub outcomes: Outcomes,
    /// The saving by the savers' own ledgers, as a share of what the treated would have cost.
    pub ledger_share: Option<f64>,
    /// About how many more a verdict needs, if the saving is what it seems. Null if none is needed, or in sight.
    pub more_conversations: Option<i64>,
    /// Why there can be no verdict on the cost.
    pub warnings: Vec<String>,
}

/// A session counts as one conversation, with its subagents. The means are for each conversation, and weighted.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Arm {
    pub conversations: i64,
    /// Null if no call had a price.
    pub usd: Option<f64>,
    pub unpriced_requests: i64,
    pub mean_usd: Option<f64>,
    pub mean_calls: Option<f64>,
    pub mean_errors: Option<f64>,
    pub mean_interruptions: Option<f64>,
}

/// 1 − the treated mean ÷ the holdout's, with its 95% interval.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Saving {
    pub share: f64,
    pub low: f64,
    pub high: f64,
    /// What the treated would have cost more without the savers.
    pub usd: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Saves,
    Loses,
    Harms,
    Unclear,
}

/// The weighted mean, for each unit of an arm. `None` if it has no unit.
fn mean(arm: &[ArmSums], of: impl Fn(&ArmSums) -> f64) -> Option<f64> {
    let units: f64 = arm.iter().map(|sums| sums.weight() * sums.units as f64).sum();
    (units > 0.0).then(|| arm.iter().map(|sums| sums.weight() * of(sums)).sum::<f64>() / units)
}

impl From<&[ArmSums]> for Arm {
    fn from(arm: &[ArmSums]) -> Self {
        let cost = priced_cost(arm);
        let unpriced_requests = arm.iter().map(|sums| sums.unpriced_calls).sum();
        let in_usd =
            |cost: f64| (cost > 0.0 || unpriced_requests == 0).then(|| Money(cost as i64).usd());
        Self {
            conversations: units_in(arm),
            usd: in_usd(cost),
            unpriced_requests,
            mean_usd: mean(arm, |sums| sums.cost - sums.assumed).and_then(in_usd),
            mean_calls: mean(arm, |sums| sums.calls as f64),
            mean_errors: mean(arm, |sums| sums.errors as f64),
            mean_interruptions: mean(arm, |sums| sums.interruptions as f64),
        }
    }
}

fn priced_cost(arm: &[ArmSums]) -> f64 {
    arm.iter().map(|sums| sums.cost - sums.assumed).sum()
}

fn units_in(arm: &[ArmSums]) -> i64 {
    arm.iter().map(|sums| sums.units).sum()
}

/// The held out, and the treated.
fn arms(sums: &[ArmSums]) -> (Vec<ArmSums>, Vec<ArmSums>) {
    sums.iter().partition(|sums| sums.is_held_out)
}

/// A share with hardly any unit held out would move only the treated mean, and the interval could not show that.
fn measured_saving(sums: &[ArmSums]) -> Option<(LogRatio, Saving)> {
    let mut by_share = Vec::new();
    sums.iter().for_each(|sums| add_sums(&mut by_share, *sums));
    let has_both_arms = |share: BasisPoints| {
        by_share
            .iter()
            .filter(|sums| sums.share == share && sums.units >= MIN_UNITS_OF_A_SHARE)
            .count()
            == 2
    };
    let compared: Vec<ArmSums> =
        by_share.iter().copied().filter(|sums| has_both_arms(sums.share)).collect();
    let (held_out, treated) = arms(&compared);
    let has_enough = units_in(&held_out).min(units_in(&treated)) >= MIN_UNITS;
    LogRatio::of(&treated, &held_out).filter(|_| has_enough).map(|ratio| {
        let treated_usd = Money(priced_cost(&treated) as i64).usd();
        (ratio, ratio.saving(units_in(&compared), treated_usd))
    })
}

impl Proof {
    pub fn new(sums: &[ArmSums], outcomes: &[OutcomeSums]) -> Self {
        let (held_out, treated) = arms(sums);
        let ratio = LogRatio::of(&treated, &held_out);
        let ledger_share = mean(&treated, |sums| sums.net)
            .zip(mean(&treated, |sums| sums.cost + sums.net).filter(|without| *without > 0.0))
            .map(|(net, without)| net / without);
        let measured = measured_saving(sums);
        let lopsided = on_lopsided_split(sums, units_in(&held_out));
        let outcomes = Outcomes::new(outcomes);
        let does_harm = lopsided.is_none() && !outcomes.harms.is_empty();
        let on_few =
            measured.filter(|(ratio, _)| ratio.rests_on_few()).map(|_| FEW_SESSIONS.to_owned());
        let warnings: Vec<String> =
            [on_unpriced([&held_out, &treated]), lopsided, on_few].into_iter().flatten().collect();

        let holdout = Arm::from(&held_out[..]);
        let treated = Arm::from(&treated[..]);
        let units = holdout.conversations + treated.conversations;
        let fewest = holdout.conversations.min(treated.conversations);
        let saving = measured.map(|(_, saving)| saving).filter(|_| warnings.is_empty());
        let verdict = match saving {
            _ if does_harm => Verdict::Harms,
            Some(saving) if saving.low > 0.0 => Verdict::Saves,
            Some(saving) if saving.high < 0.0 => Verdict::Loses,
            _ => Verdict::Unclear,
        };
        // A few units say less about the size of the saving than the ledgers do.
        let expected = saving.map(|saving| saving.share).or(ledger_share);
        let needed =
            ratio.zip(expected).and_then(|(ratio, share)| ratio.units_to_tell(share, units));
        let more_conversations = needed
            .filter(|_| verdict == Verdict::Unclear && warnings.is_empty())
            .map(|needed| needed.max(MIN_UNITS * units / fewest.max(1)) - units)
            .filter(|more| *more > 0);
        Self {
            holdout,
            treated,
            saving,
            verdict,
            outcomes,
            ledger_share,
            more_conversations,
            warnings,
        }
    }
}

const FEW_SESSIONS: &str = "A few sessions make so much of the cost that no interval can be trusted. \
    Hold out a larger share, choose a longer period, or read one app at a time.";

fn on_unpriced(arms: [&[ArmSums]; 2]) -> Option<String> {
    let is_too_much = |arm: &&[ArmSums]| {
        let assumed: f64 = arm.iter().map(|sums| sums.assumed).sum();
        assumed > MAX_UNPRICED_SHARE * (priced_cost(arm) + assumed)
    };
    let calls: i64 = arms.iter().copied().flatten().map(|sums| sums.unpriced_calls).sum();
    arms.iter().any(is_too_much).then(|| {
        format!(
            "{} had no price, and may be over 1% of the cost. Set a price, and choose dates after that.",
            counted(calls, "call")
        )
    })
}

fn on_lopsided_split(sums: &[ArmSums], held_out: i64) -> Option<String> {
    let expected: f64 = sums.iter().map(|sums| sums.units as f64 * sums.holdout_chance()).sum();
    let variance: f64 = sums
        .iter()
        .map(|sums| sums.units as f64 * sums.holdout_chance() * (1.0 - sums.holdout_chance()))
        .sum();
    // The one more is for small counts, which move in whole steps.
    let is_lopsided =
        (held_out as f64 - expected).abs() > LOPSIDED_DEVIATIONS * variance.sqrt() + 1.0;
    is_lopsided.then(|| {
        format!(
            "The split is lopsided: the holdout has {}, where about {expected:.0} were expected. Look for a client that \
             chooses its session ids, or for calls that could not be booked.",
            counted(held_out, "conversation")
        )
    })
}
