//! One call, from the agent's request to its entry in the books. Only the order of the stages is here, and repairs.

mod estimate;
mod ping;
mod repair;
mod settle;
mod steering;
mod thinking;
mod upstream;

use std::sync::Arc;

pub use self::ping::Ping;
pub use self::settle::{Outcome, Settle, Settlement};
use self::thinking::ThinkingBlocks;
use crate::cache::{Destination, Earlier, Editor, PromptCache};
use crate::conversation::{Conversation, Entry, Lookup, Recall};
use crate::keys::{Key, Keyer};
use crate::model::{Capabilities, Family};
use crate::profile::Profile;
use crate::savers::autopilot::Cap;
use crate::savers::holdout::Unit;
use crate::savers::outcomes::Signs;
use crate::savers::plan::LastAnswer;
use crate::savers::{self, Endpoint, Incoming, Needs, Pass, Policy};
use crate::wire::{Echo, Format, Metered, Repair, Request, label};

/// The order of calls:
///
/// 1. [`begin`](Self::begin), with what the journal holds for the request's [`Lookup`].
/// 2. [`skip`](Self::skip). If that gives a reply, the exchange is over.
/// 3. [`upstream_body`](Self::upstream_body), again for as long as [`repair`](Self::repair) says so.
/// 4. [`relay`](Settle::relay), to carry the answer back.
/// 5. [`settle`](Settle::settle), however the call ended.
#[derive(Debug)]
pub struct Exchange {
    call: Call,
    /// As the request found it, with this call's repairs. Each saver's pass has that saver's new state.
    conversation: Conversation,
    cache: PromptCache,
    /// Entries with plans to put back, by turn.
    restore: Vec<(usize, Arc<Entry>)>,
    repairs: Vec<Repair>,
    echo: Echo,
    /// For an answer that does not say what was billed.
    expected: Metered,
    /// Each saver's pass, in the savers' order.
    passes: Vec<(Editor, Box<dyn Pass>)>,
}

/// What holds from a call's start to its end.
#[derive(Debug)]
struct Call {
    format: Format,
    endpoint: Endpoint,
    profile: Profile,
    model: String,
    now_ms: i64,
    seed: u128,
    keyer: Keyer,
    unit: Option<Unit>,
    signs: Signs,
    thread: Option<Key>,
    cap: Cap,
    /// Whether a plan or an edit of Proxium's could be in this conversation.
    may_contain_edits: bool,
    /// The journal could not be read, so the conversation's state may be missing or old.
    journal_incomplete: bool,
}

impl Exchange {
    pub fn begin(
        request: &Request<'_>,
        lookup: &Lookup,
        recall: &Recall,
        policy: &Policy<'_>,
    ) -> Self {
        let newest = recall.newest(lookup).map(|(_, entry)| &entry.conversation);
        let mut conversation = newest.cloned().unwrap_or_else(|| Conversation::new(policy.seed));
        conversation.move_to(policy.provider, policy.model);
        let is_state_unknown = recall.unreadable && newest.is_none();
        let earlier = match conversation.last_call.clone() {
            Some(call) => Earlier::Call(call.into(), recall.activity),
            None if is_state_unknown => Earlier::Unknown,
            None => Earlier::Nothing,
        };
        let unit = steering::join_unit(&mut conversation, &earlier, policy);
        let settings = steering::settings_of(&mut conversation, policy);
        let cap = Cap::of(policy.settings);
        let chosen = if conversation.unit.is_some_and(|unit| unit.is_held_out) {
            &settings
        } else {
            policy.settings
        };
        let policy = &Policy {
            settings: &settings,
            profile: policy.profile.for_savers(request.format == Format::Messages),
            ..*policy
        };

        let destination = Destination {
            provider: policy.provider,
            model: policy.model,
            credential: policy.circumstances.credential,
        };
        let mut cache =
            PromptCache::new(request, destination, lookup.keyer, earlier, policy.now_ms);

        let checks_signatures = model_checks_signatures(request, policy, &conversation);
        let thinking = ThinkingBlocks::of(
            request,
            &conversation.repairs,
            conversation.states.dropped_thinking(),
        );
        let incoming = Incoming {
            request,
            policy,
            chosen,
            conversation: conversation.id,
            last_answer: last_answer(lookup, recall),
            handover: recall.handover.as_ref().map(|entry| &entry.conversation.states),
            keyer: lookup.keyer,
            is_state_unknown,
            checks_signatures,
            is_bound: checks_signatures && thinking.keeps_a_signature(),
            first_kept_thinking: thinking.first_kept_turn(),
        };
        let passes: Vec<_> = savers::all()
            .iter()
            .map(|saver| (saver.editor, (saver.begin)(&conversation.states, &incoming, &mut cache)))
            .collect();
        let needs = needs_of(&passes);
        let call = Call {
            format: request.format,
            endpoint: policy.endpoint,
            profile: policy.profile,
            model: policy.model.to_owned(),
            now_ms: policy.now_ms,
            seed: policy.seed,
            keyer: lookup.keyer,
            unit,
            signs: match unit.filter(Unit::has_arm) {
                Some(_) => Signs::of(request, policy.circumstances),
                None => Signs::default(),
            },
            thread: policy.thread,
            cap,
            may_contain_edits: conversation.edited || needs.may_edit,
            journal_incomplete: recall.lacks_last_answer(lookup),
        };
        conversation.edited |= needs.has_edited;
        let restore = lookup.restored_turns.iter().zip(&lookup.restored);
        let restore = restore
            .filter_map(|(turn, key)| Some((*turn, recall.entries.get(key)?.clone())))
            .collect();
        Self {
            expected: estimate::expected(request, &cache),
            call,
            conversation,
            cache,
            restore,
            repairs: Vec::new(),
            echo: Echo::default(),
            passes,
        }
    }

    /// What the savers need of this call.
    pub fn needs(&self) -> Needs<'_> {
        needs_of(&self.passes)
    }

    fn thinking<'a>(&self, request: &Request<'a>) -> ThinkingBlocks<'a> {
        ThinkingBlocks::of(request, &self.conversation.repairs, self.needs().dropped_thinking)
    }
}

fn needs_of(passes: &[(Editor, Box<dyn Pass>)]) -> Needs<'_> {
    let mut needs = Needs::default();
    for (_, pass) in passes {
        pass.declare(&mut needs);
    }
    needs
}

/// The answer that the request follows, if that left an entry.
fn last_answer<'a>(lookup: &Lookup, recall: &'a Recall) -> Option<LastAnswer<'a>> {
    let (place, entry) = recall.newest(lookup)?;
    let key = lookup.recent[place];
    (place < lookup.of_last_turn && !recall.lacks_last_answer(lookup)).then(|| LastAnswer {
        key,
        claim: if lookup.shared { key.derive(&entry.conversation.id.to_string()) } else { key },
        plans: &entry.plans,
        followed_by_skip: recall.followed_by_skip.get(&key).copied(),
    })
}

fn model_checks_signatures(
    request: &Request<'_>,
    policy: &Policy<'_>,
    conversation: &Conversation,
) -> bool {
    if Family::of(policy.model) == Family::Claude {
        return Capabilities::of(policy.model).checks_signatures;
    }
    // An alias hides the model, but the one that last answered is known.
    let asked_for = label(&request.model);
    let last_model = conversation.last_call.as_ref().map(|call| call.model.as_str());
    Capabilities::of(last_model.unwrap_or(policy.app.gates.model_behind(&asked_for)))
        .checks_signatures
}
