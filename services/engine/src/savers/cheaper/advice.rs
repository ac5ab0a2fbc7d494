//! Where a cheaper choice of model or effort is open, and what it would have cost.

use schemars::JsonSchema;
use serde::Serialize;
use strum::{Display, IntoStaticStr, VariantArray};

use crate::ledger::Counts;
use crate::units::Money;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, Display, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Choice {
    OlderModel,
    HighEffort,
    Subagents,
}

/// Both are broken down by choice and model.
#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "snake_case", prefix = "choice_")]
enum Metric {
    Spend,
    Instead,
}

impl Choice {
    /// `instead` is a cheaper model, with what the call's tokens cost there.
    pub fn count(self, cost: Money, instead: Option<(&str, Money)>, counts: &mut Counts) {
        let (model, would_cost) = instead.unwrap_or_default();
        counts.add_to_kind(Metric::Spend, format_args!("{self} {model}"), cost.0);
        counts.add_to_kind(Metric::Instead, format_args!("{self} {model}"), would_cost.0);
    }
}

/// A call can be in several of these, so they do not add up.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "ModelAdvice")]
pub struct Advice {
    pub spent_on: Choice,
    pub spend_usd: f64,
    /// A cheaper model, and what the same tokens would have cost on it. It may need more tokens, or do worse.
    pub instead: Option<String>,
    pub would_cost_usd: Option<f64>,
}

impl Advice {
    /// Those of a cent or more, the dearest first.
    pub fn all(counts: &Counts) -> Vec<Self> {
        let read = |(kind, spend): (String, i64)| {
            let (choice, model) = kind.split_once(' ')?;
            let would_cost = Money(counts.get_kind(Metric::Instead, &kind));
            Some(Self {
                spent_on: *Choice::VARIANTS.iter().find(|known| known.to_string() == choice)?,
                spend_usd: Money(spend).usd(),
                instead: (!model.is_empty()).then(|| model.to_owned()),
                would_cost_usd: (!model.is_empty()).then(|| would_cost.usd()),
            })
        };
        let mut all: Vec<Self> = counts.kinds(Metric::Spend).into_iter().filter_map(read).collect();
        all.retain(|advice| advice.spend_usd >= 0.01);
        all.sort_by(|a, b| b.spend_usd.total_cmp(&a.spend_usd));
        all
    }

    pub fn in_words(&self) -> String {
        let subject = match self.spent_on {
            Choice::OlderModel => "a model that has a cheaper successor",
            Choice::HighEffort => "calls at high effort or above",
            Choice::Subagents => "subagents",
        };
        let spent = format!("${:.2} went to {subject}.", self.spend_usd);
        match self.instead.as_ref().zip(self.would_cost_usd) {
            Some((model, usd)) => format!("{spent} The same tokens cost ${usd:.2} on {model}."),
            None => spent,
        }
    }
}
