//! How entries are stored.
//!
//! In format 1 each entry holds the whole pruning state, so a conversation's journal grows with the square of
//! its length. In format 2 the entry names a **state row**, which holds a delta from an earlier row. Once a chain
//! of rows has grown twice as large as the state, the next row starts from nothing. So the journal grows linearly, and
//! reading a state takes about three times its size. State rows never change, so forks can share them.

use serde::{Deserialize, Serialize};

use super::{CallPlan, Conversation, CutArgument, Entry, Key};
use crate::ledger::Price;
use crate::savers::prune::{Delta, Pruning, State};
use crate::savers::{SaverState, States};

/// The most rows that one state is read from.
pub const MAX_CHAIN_ROWS: usize = 1024;
/// Retention keeps a row for 30 days after it was written or read, so a chain must not go on for ever.
const MAX_CHAIN_AGE_MS: i64 = 7 * 24 * 3_600_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateRow {
    pub key: Key,
    /// The row that this one is a delta from. The store must have it, or be given [`Entry::whole_state_row`].
    pub base: Option<Key>,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LogPosition {
    key: Key,
    /// The rows of the chain that are deltas from another, and their bytes.
    deltas: usize,
    delta_bytes: usize,
    /// When the chain was begun or last read. `None` if it has just been read.
    renewed_ms: Option<i64>,
}

/// The delta that a new entry's state row will hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct PendingRow {
    base: Key,
    pub(super) bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Row {
    base: Option<Key>,
    delta: Delta,
}

pub(super) fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("a journal's maps have only text as keys")
}

impl StateRow {
    /// The row that these stored bytes are a delta from.
    pub fn base_in(bytes: &[u8]) -> Option<Key> {
        #[derive(Deserialize)]
        struct Link {
            base: Option<Key>,
        }
        serde_json::from_slice::<Link>(bytes).ok()?.base
    }
}

impl Entry {
    /// `before` has the states that the request found. `seed` is the request's own.
    pub(crate) fn new(
        mut conversation: Conversation,
        plans: Vec<CallPlan>,
        restore: Vec<CutArgument>,
        before: &States,
        seed: u128,
    ) -> Self {
        let blank = State::default();
        let before = before.get::<Pruning>().unwrap_or(&blank);
        let state = conversation.states.get::<Pruning>().unwrap_or(&blank);
        let now_ms = conversation.last_call.as_ref().map_or(0, |call| call.ended_ms);
        let is_worth_extending = |log: &LogPosition| {
            log.deltas + 1 < MAX_CHAIN_ROWS
                && log.delta_bytes < 2 * state.weight()
                && log.renewed_ms.is_none_or(|renewed_ms| now_ms - renewed_ms < MAX_CHAIN_AGE_MS)
        };
        let earlier = conversation.log.filter(is_worth_extending);
        let pending = earlier.map(|log| {
            let price = conversation.last_call.as_ref().and_then(|call| call.price);
            let delta = Delta::between(before, state, Some(Price::relative(price).cache_read));
            PendingRow { base: log.key, bytes: json(&Row { base: Some(log.key), delta }) }
        });
        let (deltas, delta_bytes) = match earlier.zip(pending.as_ref()) {
            Some((log, row)) => (log.deltas + 1, log.delta_bytes + row.bytes.len()),
            None => (0, 0),
        };
        let key = Key(seed).derive("state");
        let renewed_ms = earlier.and_then(|log| log.renewed_ms).or(Some(now_ms));
        conversation.log =
            (!state.is_unused()).then_some(LogPosition { key, deltas, delta_bytes, renewed_ms });
        Self { conversation, plans, restore, pruning_at: None, pending }
    }

    /// The entry, and the state row that it names.
    pub fn encode(&self) -> (Vec<u8>, Option<StateRow>) {
        let Some(log) = self.conversation.log else { return (json(self), None) };
        let delta = self.pending.clone().map(|row| StateRow {
            key: log.key,
            base: Some(row.base),
            bytes: row.bytes,
        });
        (json(&self.without_state()), delta.or_else(|| self.whole_state_row()))
    }

    /// As it is read from format 2: it names its pruning state, and does not hold it.
    pub fn without_state(&self) -> Self {
        let Some(log) = self.conversation.log else {
            return Self { pending: None, ..self.clone() };
        };
        let mut conversation = Conversation { log: None, ..self.conversation.clone() };
        conversation.states.remove::<Pruning>();
        let (plans, restore) = (self.plans.clone(), self.restore.clone());
        Self { conversation, plans, restore, pruning_at: Some(log.key), pending: None }
    }

    /// The same state row, as one that needs no other.
    pub fn whole_state_row(&self) -> Option<StateRow> {
        let key = self.conversation.log?.key;
        let delta =
            Delta::between(&State::default(), self.conversation.states.get::<Pruning>()?, None);
        Some(StateRow { key, base: None, bytes: json(&Row { base: None, delta }) })
    }

    /// The state row that must be read before this entry can stand for its conversation.
    pub fn missing_state(&self) -> Option<Key> {
        self.pruning_at
    }

    /// `chain` is that row and each base behind it. If one of them is missing or damaged, pruning starts anew.
    pub fn with_state(&self, chain: &[Vec<u8>]) -> Self {
        let mut entry = self.clone();
        if let Some((key, state)) = entry.pruning_at.take().zip(state_from(chain)) {
            let deltas = &chain[..chain.len() - 1];
            let delta_bytes = deltas.iter().map(Vec::len).sum();
            entry.conversation.log =
                Some(LogPosition { key, deltas: deltas.len(), delta_bytes, renewed_ms: None });
            entry.conversation.states.set::<Pruning>(state);
        }
        entry
    }
}

fn state_from(chain: &[Vec<u8>]) -> Option<State> {
    let (first, deltas) = chain.split_last()?;
    let first = serde_json::from_slice::<Row>(first).ok().filter(|row| row.base.is_none())?;
    let mut state = first.delta.applied_to(State::default());
    for bytes in deltas.iter().rev() {
        state = serde_json::from_slice::<Row>(bytes).ok()?.delta.applied_to(state);
    }
    Some(state)
}
