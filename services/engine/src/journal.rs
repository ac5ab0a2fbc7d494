//! What is remembered of each answer, and how a later request finds it.
//!
//! The agent never sends plans back, so they are kept here, under a key made from the answer's first
//! call id. Each entry carries its conversation's whole state, so the newest one found is enough.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3Default;

use crate::ledger::{Price, Usage};
use crate::plan::{self, GuardKind, Injection, Pair};
use crate::prune::{MarkLine, Pruning};
use crate::units::Money;
use crate::wire::{Answer, Format, Request, Thinking, ToolName, ToolResult, Turn};

/// For this long, the same request again is a retry. Later it is a rewind or a fork, and its gate decides anew.
pub const RETRY_WINDOW: Duration = Duration::from_secs(15 * 60);
/// An entry is kept for this many days after its last use, and one more, since its use is noted once a day.
pub const KEPT_DAYS: i32 = 30;
/// How many answers back to look when the newest ones left no entry.
const LOOKBACK: usize = 12;
/// Where the provider holds the history, results come in any order and any of them may be the first call's.
const MAX_CALL_KEYS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(pub u128);

impl Key {
    pub(crate) fn of<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut hasher = Xxh3Default::new();
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self(hasher.digest128())
    }

    pub(crate) fn of_thinking(block: &Thinking<'_>) -> Self {
        Self::of([block.signature.escaped().as_bytes()])
    }

    /// Enough to tell things apart within one conversation.
    pub(crate) fn short(self) -> u64 {
        self.0 as u64
    }

    /// A key for something else about the same answer.
    pub(crate) fn derive(self, purpose: &str) -> Self {
        Self::of([&self.0.to_le_bytes()[..], purpose.as_bytes()])
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub conversation: Conversation,
    pub(crate) plans: Vec<CallPlan>,
    /// What was cut from the answer, and goes back into the provider's view.
    pub(crate) restore: Vec<CutArgument>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CutArgument {
    /// The call's place in the answer.
    pub(crate) call: usize,
    /// Its JSON.
    pub(crate) value: String,
    /// Otherwise it is a plan.
    pub(crate) is_marks: bool,
    /// Signed thinking covers it, so it goes back whether or not plans are kept.
    pub(crate) signed: bool,
}

impl Entry {
    /// Two answers with the same key and other plans make that key ambiguous.
    pub fn plans_digest(&self) -> i64 {
        Key::of([serde_json::to_vec(&self.plans).unwrap_or_default().as_slice()]).0 as i64
    }

    /// Roughly the bytes that it takes up in memory.
    pub fn weight(&self) -> usize {
        let skips = self.conversation.undecided.len() * 500;
        let plans: usize = self.plans.iter().flat_map(|plan| &plan.entries).map(plan::Entry::weight).sum();
        let restored: usize = self.restore.iter().map(|cut| cut.value.len()).sum();
        600 + skips + plans + restored + self.conversation.pruning.weight()
    }

    /// The conversation's marks so far.
    pub fn marks(&self, app: &str) -> Vec<MarkLine> {
        self.conversation.pruning.marks(app)
    }

    pub fn without_plans(self) -> Self {
        Self { plans: Vec::new(), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CallPlan {
    pub(crate) call_id: String,
    /// The tool whose result the guards will read.
    pub(crate) tool: String,
    pub(crate) entries: Vec<plan::Entry>,
    /// For the rest of a chain: the guard kinds of each entry that led here.
    pub(crate) ancestors: Vec<Vec<GuardKind>>,
}

/// What Proxium must keep doing to a conversation so that the provider's view only grows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    pub id: u128,
    /// The route target that holds its prompt cache.
    pub target: String,
    pub(crate) injection: Option<Injection>,
    pub(crate) instruction_in_history: bool,
    pub(crate) mode_on: bool,
    /// The provider has, at some time, seen something other than what the agent sent.
    pub(crate) edited: bool,
    pub(crate) refuses_injection: bool,
    pub(crate) refuses_usage_option: bool,
    /// Present if skipped turns are folded, with the ones that the provider accepted before that.
    pub(crate) fold_except: Option<Vec<String>>,
    /// The signature of the last thinking block that is left out, hashed.
    pub(crate) thinking_dropped_through: Option<Key>,
    pub(crate) last_call: Option<LastCall>,
    /// Skips that no real call has judged yet, oldest first.
    pub(crate) undecided: Vec<UndecidedSkip>,
    #[serde(skip_serializing_if = "Pruning::is_blank")]
    pub(crate) pruning: Pruning,
}

/// The last real model call, which a skip is credited with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LastCall {
    pub(crate) id: String,
    pub(crate) model: String,
    pub(crate) usage: Usage,
    pub(crate) price: Option<Price>,
    pub(crate) injected_tokens: u64,
    pub(crate) duration_ms: u64,
    pub(crate) ended_ms: i64,
    pub(crate) cache_lifetime_ms: i64,
    /// No real call came before it.
    pub(crate) first: bool,
    /// This call or an earlier one did.
    pub(crate) has_used_cache: bool,
}

impl LastCall {
    pub(crate) fn is_warm(&self, now_ms: i64) -> bool {
        self.usage.used_cache() && now_ms - self.ended_ms < self.cache_lifetime_ms
    }

    /// Like [`Self::is_warm`], where a provider may have cached a call without saying so.
    pub(crate) fn may_be_cached(&self, format: Format, now_ms: i64) -> bool {
        self.expects_cache(format) && now_ms - self.ended_ms < self.cache_lifetime_ms
    }

    /// Whether the next call would read its context from the cache. Only Messages always reports cache
    /// writes, so elsewhere a first call shows no sign of the cache.
    pub(crate) fn expects_cache(&self, format: Format) -> bool {
        self.has_used_cache || (self.first && format != Format::Messages)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct UndecidedSkip {
    /// The answer that the skip followed.
    pub(crate) after: Key,
    pub(crate) pair: Pair,
    /// Each with its id and arguments.
    pub(crate) calls: Vec<(String, ToolName, Value)>,
    /// The context's estimated size, with the skipped call in it.
    pub(crate) context_tokens: u64,
    /// The cautious saving, which counts once the skip is judged no regret.
    pub(crate) credit: Money,
}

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
        let (opening, turns) = (&request.history.opening, &request.history.turns);
        let keyer = Keyer {
            app: Key::of([app.as_bytes()]).0,
            opening: Key::of(opening.iter().map(|text| text.escaped().as_bytes())).0,
            position: turns.len(),
        };
        let mut lookup = Self { keyer, ..Self::default() };
        if let Some(last) = turns.last() {
            let others =
                last.calls.iter().skip(1).take(if request.provider_holds_state { MAX_CALL_KEYS } else { 0 });
            lookup.recent.push(keyer.of_turn(last, turns.len() - 1));
            lookup.recent.extend(others.map(|call| keyer.of_call(call.id.escaped(), turns.len() - 1)));
            lookup.of_last_turn = lookup.recent.len();
            lookup.shared = last.calls.first().is_some_and(|call| is_counter(call.id.escaped()));
        }
        let earlier = turns.iter().enumerate().rev().skip(1).take(LOOKBACK);
        lookup.recent.extend(earlier.map(|(position, turn)| keyer.of_turn(turn, position)));
        lookup.restore_where(request, |turn| turn.thinking.iter().any(|block| block.follows_a_call));
        lookup
    }

    /// A conversation that keeps its plans needs the entry of every answer. Returns whether this is one.
    pub fn widen(&mut self, request: &Request<'_>, recall: &Recall) -> bool {
        let injection = recall.newest(self).and_then(|(_, entry)| entry.conversation.injection.as_ref());
        let keeps_plans = injection.is_some_and(|injection| injection.keep_plans);
        if keeps_plans {
            self.restore_where(request, |turn| !turn.calls.is_empty() && turn.skipped_call().is_none());
        }
        keeps_plans
    }

    /// The answer before the last, if this conversation has no more use for its entry.
    pub fn superseded(&self, recall: &Recall) -> Option<Key> {
        let is_taken_over = !self.shared && recall.entries.contains_key(self.recent.first()?);
        self.recent
            .get(self.of_last_turn)
            .copied()
            .filter(|key| is_taken_over && !self.restored.contains(key))
    }

    fn restore_where(&mut self, request: &Request<'_>, wanted: impl Fn(&Turn<'_>) -> bool) {
        let turns = request.history.turns.iter().enumerate().filter(|(_, turn)| wanted(turn));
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
    pub unreadable: bool,
}

impl Recall {
    /// The newest entry found, with its place in `lookup.recent`.
    pub fn newest(&self, lookup: &Lookup) -> Option<(usize, &Entry)> {
        lookup
            .recent
            .iter()
            .enumerate()
            .find_map(|(place, key)| Some((place, self.entries.get(key)?.as_ref())))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Keyer {
    app: u128,
    opening: u128,
    /// The place in the history that this request's answer will take.
    position: usize,
}

impl Keyer {
    pub(crate) fn of_answer(self, answer: &Answer) -> Key {
        match answer.calls.first() {
            Some(call) => self.of_call(&call.id, self.position),
            None => self.of_words(&answer.signature, &answer.text, self.position),
        }
    }

    pub(crate) fn of_skip(self, call_id: &str) -> Key {
        self.of_call(call_id, self.position)
    }

    pub(crate) fn of_result(self, result: &ToolResult<'_>, position: usize) -> u64 {
        self.of_call(result.call_id.escaped(), position).short()
    }

    fn of_turn(self, turn: &Turn<'_>, position: usize) -> Key {
        if let Some(call) = turn.calls.first() {
            return self.of_call(call.id.escaped(), position);
        }
        let text: String = turn.texts.iter().map(|text| text.text()).collect();
        self.of_words(turn.thinking.first().map_or("", |block| block.signature.escaped()), &text, position)
    }

    fn of_call(self, id: &str, position: usize) -> Key {
        let mut name = Vec::with_capacity(id.len());
        name.extend(normalised(id));
        self.key(&name, is_counter(id).then_some(position))
    }

    fn of_words(self, signature: &str, text: &str, position: usize) -> Key {
        if signature.is_empty() {
            // Agents drop blank blocks and join the others in their own ways.
            let words: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
            return self.key(&words, Some(position));
        }
        self.key(signature.as_bytes(), None)
    }

    /// With a `position`, the key holds only at that place in a conversation that began like this one.
    fn key(self, name: &[u8], position: Option<usize>) -> Key {
        let (opening, position) = position.map_or((0, 0), |position| (self.opening, position as u64));
        Key::of([&self.app.to_le_bytes()[..], name, &opening.to_le_bytes(), &position.to_le_bytes()])
    }
}

/// opencode turns punctuation in an id into `_`.
fn normalised(id: &str) -> impl Iterator<Item = u8> {
    id.bytes().map(|byte| if byte.is_ascii_alphanumeric() { byte } else { b'_' })
}

pub(crate) fn same_id(a: &str, b: &str) -> bool {
    normalised(a).eq(normalised(b))
}

/// Whether an id is too short to be unique, or ends in a count, like Kimi's `functions.read:3`.
fn is_counter(id: &str) -> bool {
    let last = id.rsplit(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    id.len() < 16 || last.bytes().all(|byte| byte.is_ascii_digit())
}
