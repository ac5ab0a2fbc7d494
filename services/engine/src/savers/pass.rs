//! A saver's part in one call, and the values that it exchanges with the call.

use std::fmt::Debug;

use super::plan::{CallPlan, LastAnswer};
use super::{AppSettings, Endpoint, Facts, Policy, States, plan, prune, warm};
use crate::cache::{LastCall, Miss, PromptCache};
use crate::keys::{Key, Keyer};
use crate::ledger::Price;
use crate::wire::{Answer, MarkLifetimes, Repair, Reply, Request, Rewrite};

/// What [`Saver::begin`](super::Saver::begin) returns. The methods are called in this order, and each does
/// nothing by default.
pub trait Pass: Debug + Send + Sync {
    /// Adds what the saver needs of the call. It is asked again after every change.
    fn declare<'a>(&'a self, _needs: &mut Needs<'a>) {}

    /// Answers the request in place of the model, which ends the call.
    fn skip(&self, _request: &Request<'_>, _cache: &PromptCache) -> Option<Skip> {
        None
    }

    /// Changes what the provider gets. It runs once for each stage, and again if the request is repaired.
    fn edit<'a>(&mut self, _stage: Stage, _request: &Request<'a>, _rewrite: &mut Rewrite<'_, 'a>) {}

    /// Whether the saver has made an edit that this repair takes back.
    fn can_repair(&self, _repair: Repair) -> bool {
        false
    }

    fn repair(&mut self, _repair: Repair, _cache: &mut PromptCache) {}

    /// The provider's complaint has outlived the repair, so the edit was not its cause.
    fn undo_repair(&mut self, _repair: Repair, _cache: &mut PromptCache) {}

    /// Counts the call, and leaves the conversation's new state.
    fn settle(self: Box<Self>, _answered: &Answered<'_>, _settled: &mut Settled) {}
}

/// The parts of a request, in the order in which they are edited. The order decides the bytes that a provider has
/// cached, so it can never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Results,
    Tools,
    Instruction,
    /// What was cut from earlier answers has been put back by now.
    History,
    /// The request's other members, and its cache marks.
    Settings,
}

/// What the savers need of a call.
#[derive(Debug, Default)]
pub struct Needs<'a> {
    /// A plan or an edit could be in any conversation of the app.
    pub(crate) may_edit: bool,
    /// The provider sees a conversation that the agent did not send.
    pub(crate) has_edited: bool,
    pub(crate) edits_results: bool,
    /// The tools have an argument that must be cut from the answer's calls.
    pub(crate) adds_argument: bool,
    /// The answer's text may end in marks, which must be cut.
    pub(crate) expects_marks: bool,
    /// The model is shown its earlier plans.
    pub(crate) restores_plans: bool,
    /// The hashed signatures of thinking blocks to leave out, sorted.
    pub(crate) dropped_thinking: &'a [u64],
    /// The answer that this request follows, if an entry of its plan is selected. Whether that was skipped must
    /// be remembered, so that a retry gets the same decision.
    pub selected_after: Option<Key>,
    /// Present if a pod holds the conversation's last request for pings, and must hear of this call.
    pub visit: Option<warm::Visit>,
    /// Pings may follow, so the upstream body must be kept until the call is settled.
    pub may_ping: bool,
    /// What the provider's settings or the request say, in place of what the usage shows.
    pub(crate) cache_lifetime_ms: Option<i64>,
    /// As the provider gets them.
    pub(crate) marks: MarkLifetimes,
    pub(crate) lengthens_marks: bool,
}

/// A request, as each saver's `begin` gets it.
pub struct Incoming<'a> {
    pub request: &'a Request<'a>,
    pub policy: &'a Policy<'a>,
    /// As they were chosen, with those savers on too that the autopilot holds back.
    pub(crate) chosen: &'a AppSettings,
    pub(crate) conversation: u128,
    pub(crate) keyer: Keyer,
    /// Absent if the answer that this request follows left no entry.
    pub(crate) last_answer: Option<LastAnswer<'a>>,
    /// For a new conversation: what the one before it in the agent's thread has left.
    pub(crate) handover: Option<&'a States>,
    /// The journal could not be read, so the saver's state is blank where it may not have been.
    pub(crate) is_state_unknown: bool,
    /// The model checks its signed thinking against all that came before.
    pub(crate) checks_signatures: bool,
    /// The model checks it, and the history has such thinking. So nothing before that may change.
    pub(crate) is_bound: bool,
    /// The first turn whose thinking the provider still sees.
    pub(crate) first_kept_thinking: Option<usize>,
}

/// A call that has ended, as each saver's `settle` gets it.
pub struct Answered<'a> {
    pub(crate) answer: &'a Answer,
    /// Of a side call, only the costs count. Any state that a saver leaves for it is ignored.
    pub(crate) endpoint: Endpoint,
    pub(crate) price: Option<Price>,
    pub(crate) cache: &'a PromptCache,
    pub(crate) was_repaired: bool,
    /// Its cache marks asked for an hour, where the agent's did not.
    pub(crate) was_lengthened: bool,
    /// `None` if the call leaves no entry, so that the next one will not follow it.
    pub(crate) this_call: Option<&'a LastCall>,
}

/// What the savers make of a call.
#[derive(Debug, Default)]
pub struct Settled {
    pub facts: Facts,
    /// A saver that leaves none keeps the one that it had.
    pub states: States,
    /// For the next conversation of the agent's thread.
    pub(crate) handover: Option<States>,
    /// For the answer's entry in the journal.
    pub(crate) plans: Vec<CallPlan>,
    pub(crate) injected_tokens: u64,
    pub(crate) plan_trace: plan::Trace,
    pub(crate) prune_trace: prune::Trace,
    pub(crate) cheaper_trace: Option<super::cheaper::Trace>,
    /// As the provider got it.
    pub(crate) effort: Option<crate::wire::Effort>,
    pub(crate) cache_miss: Option<Miss>,
    pub(crate) pings: Option<warm::Schedule>,
}

/// An answer that a saver has written.
pub struct Skip {
    pub(crate) reply: Reply,
    pub(crate) first_call_id: String,
    pub(crate) settled: Settled,
}
