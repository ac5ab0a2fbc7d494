//! Cheaper calls: a cap on effort, and another model for subagents. Both are fixed when a conversation begins.
//!
//! The gateway sends a subagent to its model, and keeps that ledger, since it knows the targets and their prices.

mod advice;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

pub use self::advice::{Advice, Choice};
use super::{Answered, Incoming, Needs, Saver, SaverSettings, SaverState, Settled, Stage};
use crate::cache::PromptCache;
use crate::ledger::{Counts, label};
use crate::units::Money;
use crate::wire::{Effort, Repair, Request, Rewrite};

pub struct CheaperCalls;
crate::register_saver!(CheaperCalls);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "CheaperCallsSettings")]
pub struct Settings {
    pub max_effort: Option<Effort>,
    pub subagent_model: Option<String>,
}

impl SaverSettings for Settings {
    const NAME: &'static str = "cheaper_calls";
}

/// A conversation keeps the settings that it began with, less what a provider has refused.
impl SaverState for Settings {
    fn has_edited(&self) -> bool {
        CheaperCalls::is_on(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case", prefix = "cheaper_")]
pub enum Metric {
    CappedCalls,
    SubagentCalls,
    /// What the subagents' tokens would have cost more on the models that they asked for.
    Money,
}

/// What the agent asked for, where the provider got something cheaper.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CheaperCall")]
pub struct Trace {
    pub asked_model: Option<String>,
    pub asked_effort: Option<Effort>,
    /// The effort that was used.
    pub effort: Option<Effort>,
}

impl Saver for CheaperCalls {
    const NAME: &'static str = "cheaper_calls";
    const TITLE: &'static str = "Cheaper calls";
    const DESCRIPTION: &'static str =
        "It caps the model's effort, and sends subagents to a cheaper model.";
    const ORDER: u8 = 50;
    const RISK: Option<&'static str> =
        Some("Less effort or a smaller model can do worse work, and only a holdout can show that.");
    type Settings = Settings;
    type State = Settings;

    fn is_on(settings: &Settings) -> bool {
        *settings != Settings::default()
    }

    fn begin(
        kept: Settings,
        settings: Settings,
        incoming: &Incoming<'_>,
        _: &mut PromptCache,
    ) -> Box<dyn super::Pass> {
        let Incoming { request, policy, .. } = incoming;

        // With its state unknown, a conversation most likely began under the present settings.
        let takes_settings = request.is_first() || incoming.is_state_unknown;
        let subagent_model = policy.cheaper_model.map(str::to_owned);
        Box::new(Pass {
            asked_model: subagent_model.is_some().then(|| label(&request.model)),
            asked_effort: request.effort(),
            is_capped: false,
            state: Settings {
                max_effort: if takes_settings { settings.max_effort } else { kept.max_effort },
                subagent_model,
            },
        })
    }

    fn net(counts: &Counts) -> Money {
        counts.money(Metric::Money)
    }
}

#[derive(Debug)]
struct Pass {
    state: Settings,
    asked_model: Option<String>,
    asked_effort: Option<Effort>,
    is_capped: bool,
}

impl super::Pass for Pass {
    fn declare<'a>(&'a self, needs: &mut Needs<'a>) {
        needs.may_edit |= self.state.has_edited();
        needs.has_edited |= self.state.has_edited();
    }

    fn edit<'a>(&mut self, stage: Stage, _: &Request<'a>, rewrite: &mut Rewrite<'_, 'a>) {
        if stage == Stage::Settings {
            self.is_capped = self.state.max_effort.is_some_and(|most| rewrite.cap_effort(most));
        }
    }

    fn can_repair(&self, repair: Repair) -> bool {
        repair == Repair::Effort && self.is_capped
    }

    fn repair(&mut self, _: Repair, _: &mut PromptCache) {
        self.state.max_effort = None;
    }

    fn settle(self: Box<Self>, answered: &Answered<'_>, settled: &mut Settled) {
        let cap = self.state.max_effort.filter(|_| self.is_capped);
        settled.effort = cap.map_or(self.asked_effort, |cap| self.asked_effort.min(Some(cap)));
        if answered.answer.ending.is_answer() {
            settled.facts.counts.add(Metric::CappedCalls, self.is_capped);
            settled.facts.counts.add(Metric::SubagentCalls, self.asked_model.is_some());
        }
        settled.cheaper_trace = (self.is_capped || self.asked_model.is_some()).then_some(Trace {
            asked_model: self.asked_model,
            asked_effort: self.asked_effort,
            effort: settled.effort,
        });
        settled.states.set::<CheaperCalls>(self.state);
    }
}
