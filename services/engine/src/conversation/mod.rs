//! What is remembered of each answer, and how a later request finds it.
//!
//! The agent never sends plans back, so they are kept here, under a key made from the answer's first
//! call id. Each entry carries its conversation's whole state, so the newest one found is enough.
//! [`state_rows`] keeps that from being stored over and over.

mod lookup;
mod state_rows;
mod stored;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::lookup::{Lookup, Recall};
use self::state_rows::{LogPosition, PendingRow};
pub use self::state_rows::{MAX_CHAIN_ROWS, StateRow};
use self::stored::Stored;
use crate::cache::LastCall;
pub use crate::keys::Key;
use crate::savers::States;
use crate::savers::cheaper::CheaperCalls;
use crate::savers::holdout::Unit;
use crate::savers::plan::{self, CallPlan};
use crate::savers::prune::{MarkLine, Pruning};
use crate::wire::{CutArgument, label};

/// For this long, the same request again is a retry. Later it is a rewind or a fork, and its gate decides anew.
pub const RETRY_WINDOW: Duration = Duration::from_secs(15 * 60);
/// An entry is kept for this many days after its last use, and one more, since its use is noted once a day.
pub const KEPT_DAYS: i32 = 30;
/// The most stored bytes that one lookup reads. Keys that come later go without their entries.
pub const MAX_RECALLED_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub conversation: Conversation,
    pub(crate) plans: Vec<CallPlan>,
    /// What was cut from the answer, and goes back into the provider's view.
    pub(crate) restore: Vec<CutArgument>,
    /// Present in an entry that was read from storage, until the pruning state under this key is put into it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pruning_at: Option<Key>,
    #[serde(skip)]
    pending: Option<PendingRow>,
}

impl Entry {
    /// Two answers with the same key and other plans make that key ambiguous.
    pub fn plans_digest(&self) -> i64 {
        Key::of([state_rows::json(&self.plans).as_slice()]).0 as i64
    }

    /// Roughly the bytes that it takes up in memory.
    pub fn weight(&self) -> usize {
        let plans: usize =
            self.plans.iter().flat_map(|plan| &plan.entries).map(plan::Entry::weight).sum();
        let restored: usize = self.restore.iter().map(|cut| cut.value.len()).sum();
        let pending = self.pending.as_ref().map_or(0, |row| row.bytes.len());
        700 + plans + restored + pending + self.conversation.states.weight()
    }

    /// The conversation's marks so far.
    pub fn marks(&self, app: &str) -> Vec<MarkLine> {
        self.conversation.states.get::<Pruning>().map(|state| state.marks(app)).unwrap_or_default()
    }

    pub(crate) fn of_states(states: States) -> Self {
        Self { conversation: Conversation { states, ..Conversation::default() }, ..Self::default() }
    }

    pub fn without_plans(self) -> Self {
        Self { plans: Vec::new(), ..self }
    }
}

/// What Proxium must keep doing to a conversation so that the provider's view only grows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Conversation {
    pub id: u128,
    /// The route target that holds its prompt cache.
    pub(crate) target: String,
    /// The provider has, at some time, seen something other than what the agent sent.
    pub(crate) edited: bool,
    pub(crate) last_call: Option<LastCall>,
    pub(crate) repairs: Repairs,
    pub(crate) states: States,
    /// Present if it is in an arm of the holdout.
    pub(crate) unit: Option<Unit>,
    /// Present under the autopilot: the savers that were not running when it began.
    pub(crate) paused: Option<Vec<String>>,
    /// Where the pruning state is stored, if it is stored apart.
    log: Option<LogPosition>,
}

/// The repairs that have helped, and so stay.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Repairs {
    pub(crate) refuses_usage_option: bool,
    /// Present if skipped turns are folded, with the ones that the provider accepted before that.
    pub(crate) fold_except: Option<Vec<String>>,
    /// The signature of the last thinking block that is left out, hashed.
    pub(crate) thinking_dropped_through: Option<Key>,
}

impl Conversation {
    pub(crate) fn new(id: u128) -> Self {
        Self { id, ..Self::default() }
    }

    /// Whether this provider and model answered the last call, and so hold the prompt cache.
    pub fn is_with(&self, provider: &str, model: &str) -> bool {
        self.target == target_name(provider, model)
    }

    /// The model that it is with, in place of the one that it asks for.
    pub fn cheaper_model(&self) -> Option<&str> {
        self.states.get::<CheaperCalls>()?.subagent_model.as_deref()
    }

    pub(crate) fn move_to(&mut self, provider: &str, model: &str) {
        self.target = target_name(provider, model);
    }
}

fn target_name(provider: &str, model: &str) -> String {
    format!("{provider}/{}", label(model))
}
