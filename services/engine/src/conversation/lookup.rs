//! How a request finds its conversation's entries, through its own history.

use std::collections::HashMap;
use std::sync::Arc;

use super::Entry;
use crate::cache::Activity;
use crate::keys::{Key, Keyer, is_counter};
use crate::savers::plan::{self, PlanReuse};
use crate::savers::warm::CacheKeeping;
use crate::wire::{Request, Turn};

/// How many answers back to look when the newest ones left no entry.
const LOOKBACK: usize = 12;
/// How many to look back if none of those did, as after an outage of the journal.
const DEEP_LOOKBACK: usize = 1000;
/// Where the provider holds the history, results come in any order and any of them may be the first call's.
const MAX_CALL_KEYS: usize = 32;
/// The most answers whose plans are put back.
const MAX_RESTORED: usize = 5000;

/// The keys that a request needs from the journal.
#[derive(Debug, Default)]
pub struct Lookup {
    /// The history's answers, newest first. Only the first one found is used.
    pub recent: Vec<Key>,
    /// Answers whose plans may have to be put back.
    pub restored: Vec<Key>,
    /// The newest key may also belong to another conversation, so a cached copy of it is not enough.
    pub shared: bool,
    /// How many of `recent` stand for the history's last answer.
    pub(crate) of_last_turn: usize,
    /// Each of `restored`'s turn.
    pub(crate) restored_turns: Vec<usize>,
    pub(crate) keyer: Keyer,
}

impl Lookup {
    pub fn new(request: &Request<'_>, app: &str) -> Self {
        let turns = &request.history.turns;
        let keyer = Keyer::new(request, app);
        let mut lookup = Self { keyer, ..Self::default() };
        if let Some(last) = turns.last() {
            let others = last.calls.iter().skip(1).take(if request.provider_holds_state {
                MAX_CALL_KEYS
            } else {
                0
            });
            lookup.recent.push(keyer.of_turn(last, turns.len() - 1));
            lookup
                .recent
                .extend(others.map(|call| keyer.of_call(call.id.escaped(), turns.len() - 1)));
            lookup.of_last_turn = lookup.recent.len();
            lookup.shared = last.calls.first().is_some_and(|call| is_counter(call.id.escaped()));
        }
        let earlier = turns.iter().enumerate().rev().skip(1).take(LOOKBACK);
        lookup.recent.extend(earlier.map(|(position, turn)| keyer.of_turn(turn, position)));
        lookup
            .restore_where(request, |turn| turn.thinking.iter().any(|block| block.follows_a_call));
        lookup
    }

    /// Looks further back if none of the recent answers has an entry. Returns whether there is more to look for.
    pub fn deepen(&mut self, request: &Request<'_>, recall: &Recall) -> bool {
        if recall.newest(self).is_some() {
            return false;
        }
        let older =
            request.history.turns.iter().enumerate().rev().skip(1 + LOOKBACK).take(DEEP_LOOKBACK);
        let before = self.recent.len();
        self.recent.extend(older.map(|(position, turn)| self.keyer.of_turn(turn, position)));
        self.recent.len() > before
    }

    /// A conversation that keeps its plans needs the entry of every answer. Returns whether this is one.
    pub fn widen(&mut self, request: &Request<'_>, recall: &Recall) -> bool {
        let keeps_plans = recall
            .newest(self)
            .and_then(|(_, entry)| entry.conversation.states.get::<PlanReuse>())
            .is_some_and(plan::State::keeps_plans);
        if keeps_plans {
            self.restore_where(request, |turn| {
                !turn.calls.is_empty() && turn.skipped_call().is_none()
            });
        }
        keeps_plans
    }

    /// The answer before the last, if the last one's entry has taken over the conversation's state.
    pub fn superseded(&self, recall: &Recall) -> Option<Key> {
        let is_taken_over = !self.shared && recall.entries.contains_key(self.recent.first()?);
        self.recent.get(self.of_last_turn).copied().filter(|_| is_taken_over)
    }

    fn restore_where(&mut self, request: &Request<'_>, wanted: impl Fn(&Turn<'_>) -> bool) {
        let turns = request
            .history
            .turns
            .iter()
            .enumerate()
            .filter(|(_, turn)| wanted(turn))
            .take(MAX_RESTORED);
        (self.restored_turns, self.restored) =
            turns.map(|(position, turn)| (position, self.keyer.of_turn(turn, position))).unzip();
    }
}

/// What the journal holds of a [`Lookup`]'s keys.
#[derive(Debug, Default)]
pub struct Recall {
    pub entries: HashMap<Key, Arc<Entry>>,
    /// For answers that were followed before: whether by a skip. A retry gets the same decision.
    pub followed_by_skip: HashMap<Key, bool>,
    /// The journal did not answer, so entries may be missing.
    pub unreadable: bool,
    /// How many rows were there, and could not be decrypted or parsed.
    pub damaged_rows: usize,
    /// Of the conversation that [`Self::may_have_been_pinged`] names.
    pub activity: Activity,
    /// If the request has no entry: what the last conversation of its thread left for the next.
    pub handover: Option<Arc<Entry>>,
}

impl Recall {
    /// The request's conversation, if it has paused for long enough that a pod may have pinged it.
    pub fn may_have_been_pinged(&self, lookup: &Lookup, now_ms: i64) -> Option<u128> {
        let conversation = &self.newest(lookup)?.1.conversation;
        let state = conversation.states.get::<CacheKeeping>()?;
        state
            .may_have_been_pinged(conversation.last_call.as_ref()?, now_ms)
            .then_some(conversation.id)
    }

    /// Whether the last answer may have an entry that could not be read, or not all of it.
    pub fn lacks_last_answer(&self, lookup: &Lookup) -> bool {
        let is_lacking = |(place, entry): (usize, &Entry)| {
            place >= lookup.of_last_turn || entry.missing_state().is_some()
        };
        self.unreadable && self.newest(lookup).is_none_or(is_lacking)
    }

    /// The newest entry found, with its place in `lookup.recent`.
    pub fn newest(&self, lookup: &Lookup) -> Option<(usize, &Entry)> {
        lookup
            .recent
            .iter()
            .enumerate()
            .find_map(|(place, key)| Some((place, self.entries.get(key)?.as_ref())))
    }
}
