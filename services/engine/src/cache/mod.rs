//! The one model of a provider's prompt cache, for the savers and for replay.
//!
//! A provider keeps the start of each request for some minutes. A request that starts in the same way reads that
//! part cheaply. A change anywhere makes the provider write all that follows it again, which is a **rewrite**.

mod activity;
mod checkpoints;
mod last_call;
mod miss;
mod prefix;

use std::collections::BTreeMap;

pub use self::activity::Activity;
pub use self::checkpoints::{Checkpoint, billed_input, surviving_tokens};
pub(crate) use self::last_call::{LastCall, marked_lifetime_ms};
pub use self::last_call::{SHORT_LIFETIME_MS, lifetime_ms};
pub use self::miss::{Cause, Miss, left_in_cache};
pub(crate) use self::prefix::Reusable;
pub use self::prefix::{Destination, Prefix};
use crate::keys::Keyer;
use crate::ledger::Price;
use crate::units::Money;
use crate::wire::{Format, Request, Usage};

/// A saver that changes a request, by its place among the savers. Where several lose the same tokens, the
/// first is charged for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Editor(pub(crate) u8);

/// The cache as one request finds it, and what Proxium's edits of that request lose of it.
#[derive(Debug)]
pub struct PromptCache {
    pub(crate) last_call: Option<LastCall>,
    pub(crate) prefix: Prefix,
    pub(crate) reusable: Reusable,
    /// The first thing that the agent has changed since the last call.
    pub(crate) change: Option<Cause>,
    pub(crate) activity: Activity,
    pub(crate) format: Format,
    pub(crate) now_ms: i64,
    /// For each editor: how many tokens, from the start of the request, would have been read but for its edits.
    rewrites: BTreeMap<Editor, u64>,
}

/// What is known of the conversation's last call.
pub(crate) enum Earlier {
    Call(Box<LastCall>, Activity),
    /// The conversation is new, or first seen in its middle, as after a compaction.
    Nothing,
    /// The journal could not be read.
    Unknown,
}

impl PromptCache {
    pub(crate) fn new(
        request: &Request<'_>,
        destination: Destination<'_>,
        keyer: Keyer,
        earlier: Earlier,
        now_ms: i64,
    ) -> Self {
        let prefix = Prefix::of(request, destination, keyer.opening);
        let (last_call, activity, without_prefix) = match earlier {
            Earlier::Call(call, activity) => (
                Some(LastCall { pinged_ms: activity.pinged_ms, ..*call }),
                activity,
                Reusable::Everything,
            ),
            Earlier::Nothing => (None, Activity::default(), Reusable::Nothing),
            Earlier::Unknown => (None, Activity::default(), Reusable::Everything),
        };
        let before = last_call.as_ref().and_then(|call| call.prefix);
        Self {
            reusable: before.map_or(without_prefix, |before| prefix.reuses(before)),
            change: before.and_then(|before| prefix.change_since(before, request)),
            last_call,
            prefix,
            activity,
            format: request.format,
            now_ms,
            rewrites: BTreeMap::new(),
        }
    }

    /// When the agent itself last renewed the cache.
    pub(crate) fn visited_ms(&self) -> i64 {
        self.last_call.as_ref().map_or(0, LastCall::started_ms).max(self.activity.visited_ms)
    }

    /// The last call used the cache, and not too long ago.
    pub(crate) fn is_warm(&self) -> bool {
        self.last_call.as_ref().is_some_and(|call| call.is_warm(self.now_ms))
    }

    /// With no record of the last call, assume the worst: that all of the context was cached.
    pub(crate) fn warm_tokens(&self) -> u64 {
        match &self.last_call {
            Some(call) if self.is_warm() => call.usage.context(),
            Some(_) => 0,
            None => u64::MAX,
        }
    }

    /// The last call's context, also where the provider may have cached it without saying so.
    pub(crate) fn likely_cached_tokens(&self) -> Option<u64> {
        let call =
            self.last_call.as_ref().filter(|call| call.may_be_cached(self.format, self.now_ms));
        call.map(|call| call.usage.context())
    }

    pub(crate) fn rewrite(&self, editor: Editor) -> u64 {
        self.rewrites.get(&editor).copied().unwrap_or(0)
    }

    pub(crate) fn set_rewrite(&mut self, editor: Editor, tokens: u64) {
        self.rewrites.insert(editor, tokens);
    }

    /// What the editor's rewrite added to a call that was billed `usage`, beyond what earlier editors are charged.
    pub(crate) fn rewrite_cost(&self, editor: Editor, usage: Usage, price: &Price) -> Money {
        let charged = self.rewrites.range(..editor).map(|(_, tokens)| *tokens).max().unwrap_or(0);
        let cost = |tokens: u64| price.cost_of_missing(usage, tokens);
        (cost(self.rewrite(editor)) - cost(charged)).max(Money(0))
    }
}
