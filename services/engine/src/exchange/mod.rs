//! One call, from the agent's request to its entry in the books. Only the order of the stages is here, and repairs.

mod estimate;
mod passes;
mod repair;
mod settle;
mod steering;
mod thinking;
mod upstream;

use std::sync::Arc;

use self::passes::Passes;
pub use self::settle::{Outcome, Settlement};
use self::thinking::ThinkingBlocks;
use crate::cache::{Destination, Earlier, PromptCache};
use crate::conversation::{Conversation, Entry, Lookup, Recall};
use crate::keys::{Key, Keyer};
use crate::profile::Profile;
use crate::savers::holdout::Unit;
use crate::savers::plan::LastAnswer;
use crate::savers::{Endpoint, Incoming, Policy, warm};
use crate::units::BasisPoints;
use crate::wire::{Echo, Format, Metered, Repair, Request, checks_signatures, label};

/// The order of calls:
///
/// 1. [`begin`](Self::begin), with what the journal holds for the request's [`Lookup`].
/// 2. [`skip`](Self::skip). If that gives a reply, the exchange is over.
/// 3. [`upstream_body`](Self::upstream_body), again for as long as [`repair`](Self::repair) says so.
/// 4. [`relay`](Self::relay), to carry the answer back.
/// 5. [`settle`](Self::settle), however the call ended.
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
    passes: Passes,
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
    max_loss_bp: BasisPoints,
    /// Whether a plan or an edit of Proxium's could be in this conversation.
    is_involved: bool,
    /// The journal could not be read, so the conversation's state may be missing or old.
    is_guessing: bool,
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
        policy.target.clone_into(&mut conversation.target);
        let is_state_unknown = recall.unreadable && newest.is_none();
        let earlier = match conversation.last_call.clone() {
            Some(call) => Earlier::Call(call.into(), recall.activity),
            None if is_state_unknown => Earlier::Unknown,
            None => Earlier::Nothing,
        };
        let unit = steering::join_unit(&mut conversation, &earlier, policy);
        let policy = &Policy {
            settings: steering::settings_of(&mut conversation, request, policy),
            profile: policy.profile.for_savers(request.format == Format::Messages),
            ..*policy
        };
        let provider = policy.target.strip_suffix(policy.model).unwrap_or(policy.target);
        let destination = Destination {
            provider,
            model: policy.model,
            credential: policy.circumstances.credential,
        };
        let mut cache =
            PromptCache::new(request, destination, lookup.keyer, earlier, policy.now_ms);

        let checks_signatures = model_checks_signatures(request, policy, &conversation);
        let thinking = ThinkingBlocks::of(request, &conversation.repairs, &conversation.prune);
        let incoming = Incoming {
            request,
            policy,
            keyer: lookup.keyer,
            is_state_unknown,
            checks_signatures,
            is_bound: checks_signatures && thinking.keeps_a_signature(),
            first_kept_thinking: thinking.first_kept_turn(),
        };
        let passes =
            Passes::begin(&conversation, last_answer(lookup, recall), &incoming, &mut cache);

        let call = Call {
            format: request.format,
            endpoint: policy.endpoint,
            profile: policy.profile,
            model: policy.model.to_owned(),
            now_ms: policy.now_ms,
            seed: policy.seed,
            keyer: lookup.keyer,
            unit,
            max_loss_bp: policy.settings.autopilot.max_loss_bp,
            is_involved: conversation.edited || Passes::may_edit(policy),
            is_guessing: recall.lacks_last_answer(lookup),
        };
        conversation.edited |= passes.have_edited();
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

    /// The answer that this request follows, if an entry of its plan is selected. Remember whether that
    /// was skipped, so that a retry gets the same decision.
    pub fn selected_after(&self) -> Option<Key> {
        self.passes.plan.selected_after()
    }

    /// Present if a pod holds the conversation's last request for pings, and must hear of this call.
    pub fn visit(&self) -> Option<warm::Visit> {
        self.passes.warm.visit(&self.cache).filter(|_| self.call.endpoint == Endpoint::Answer)
    }

    /// Whether to keep the upstream body until the call is settled, since pings may follow.
    pub fn may_schedule_pings(&self) -> bool {
        self.passes.warm.may_schedule() && self.call.endpoint == Endpoint::Answer
    }

    fn thinking<'a>(&self, request: &Request<'a>) -> ThinkingBlocks<'a> {
        ThinkingBlocks::of(request, &self.conversation.repairs, &self.passes.prune.state)
    }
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
    if policy.model.contains("claude") {
        return checks_signatures(policy.model);
    }
    // An alias hides the model, but the one that last answered is known.
    let asked_for = label(&request.model);
    let last_model = conversation.last_call.as_ref().map(|call| call.model.as_str());
    checks_signatures(last_model.unwrap_or(policy.app.gates.model_behind(&asked_for)))
}
