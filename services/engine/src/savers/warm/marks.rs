//! What cache keeping does to a request's cache marks: it adds one where there is none, or lengthens them all.

use super::{Kind, Lifetime, Metric, Mode, Settings, State};
use crate::cache::{LastCall, PromptCache, Reusable};
use crate::ledger::{Counts, Price};
use crate::profile::Profile;
use crate::savers::{Endpoint, Incoming, Purpose};
use crate::wire::{CacheMarks, Format, MarkLifetimes, Rewrite, Usage};

#[derive(Clone, Copy, Debug)]
pub(super) struct Marks {
    /// Otherwise the two choices are only forecast.
    is_on: bool,
    adds: bool,
    /// `None` if they cannot be lengthened.
    pub(super) lengthens: Option<bool>,
    /// The agent's own.
    lifetimes: MarkLifetimes,
}

impl Marks {
    /// `last` is where the request's last mark is.
    pub(super) fn choose(
        state: &State,
        settings: Settings,
        last: CacheMarks,
        incoming: &Incoming<'_>,
        cache: &PromptCache,
    ) -> Self {
        let Incoming { request, policy, .. } = *incoming;
        let circumstances = policy.circumstances;
        let is_on = settings.mode != Mode::Off;
        let lifetimes = request.mark_lifetimes();
        let may_edit = (policy.profile, request.format) == (Profile::Anthropic, Format::Messages)
            && policy.endpoint == Endpoint::Answer
            && !state.refuses_marks;
        let adds = may_edit
            && last == CacheMarks::Absent
            && request.has_tools()
            && !request.history.turns.is_empty();
        let can_lengthen = may_edit
            && (adds || last != CacheMarks::Absent)
            && lifetimes != MarkLifetimes::Hour
            && !state.ignores_longer_marks
            && !circumstances.may_be_login
            && circumstances.purpose == Purpose::Turn;

        // A choice holds while the cache does, since what is cached already keeps its lifetime.
        let is_cached = cache.is_warm() && cache.reusable == Reusable::Everything;
        let as_before = if is_on {
            state.is_lengthened
        } else {
            state.pause.is_some_and(|pause| pause.is_lengthened)
        };
        let kind = if request.has_tools() {
            Kind::of(circumstances.is_subagent, true)
        } else {
            Kind::WithoutTools
        };
        let lengthens = match settings.lifetime {
            Lifetime::Agent => false,
            // A fork reads its conversation's cache, and what it writes is never read.
            Lifetime::Learn if last == CacheMarks::Earlier => false,
            _ if is_cached => as_before,
            Lifetime::Learn => policy.app.warm.learned.lengthens(kind),
            Lifetime::Hour => true,
        };
        Self { is_on, adds, lengthens: can_lengthen.then_some(lengthens), lifetimes }
    }

    pub(super) fn is_added(self) -> bool {
        self.is_on && self.adds
    }

    pub(super) fn are_lengthened(self) -> bool {
        self.is_on && self.lengthens == Some(true)
    }

    /// As the provider gets them.
    pub(super) fn lifetimes(self) -> MarkLifetimes {
        if self.are_lengthened() { MarkLifetimes::Hour } else { self.lifetimes }
    }

    pub(super) fn apply(self, rewrite: &mut Rewrite<'_, '_>) {
        if self.is_added() {
            rewrite.add_cache_mark(self.are_lengthened());
        } else if self.are_lengthened() {
            rewrite.lengthen_cache_marks();
        }
    }

    pub(super) fn leave_alone(&mut self) {
        (self.adds, self.lengthens) = (false, None);
    }

    /// What the marks did to this call's bill. The misses that they spare are credited when a pause ends.
    pub(super) fn count(
        self,
        usage: Usage,
        price: Option<Price>,
        cache: &PromptCache,
        counts: &mut Counts,
    ) {
        let rates = price.unwrap_or(Price::CAUTIOUS);
        let in_dollars = |metric: Metric| if price.is_some() { metric } else { Metric::AssumedNet };
        if self.is_added() {
            let unmarked =
                Usage { input: usage.context(), output: usage.output, ..Usage::default() };
            counts.add(Metric::MarkedCalls, 1);
            counts.add(in_dollars(Metric::MarkMoney), (rates.cost(unmarked) - rates.cost(usage)).0);
        } else if self.are_lengthened() {
            counts.add(Metric::LongerCalls, 1);
            counts.add(in_dollars(Metric::LongerMoney), -rates.premium(usage.cache_write_1h).0);
        } else if price.is_some() && self.adds {
            counts
                .add(Metric::Forecast, (rates.cost(usage) - rates.cost(if_marked(cache, usage))).0);
        } else if price.is_some() && self.lengthens == Some(true) {
            counts.add(Metric::Forecast, -rates.premium(usage.cache_write).0);
        }
    }
}

/// What a call with no cache marks would have been billed with Proxium's. A conversation's first call gets none.
fn if_marked(cache: &PromptCache, usage: Usage) -> Usage {
    let is_cached = |call: &&LastCall| {
        !call.first
            && cache.change.is_none()
            && cache.now_ms - call.started_ms() < call.cache_lifetime_ms
    };
    let cached = cache.last_call.as_ref().filter(is_cached).map_or(0, |call| call.usage.context());
    let cache_read = cached.min(usage.context());
    Usage {
        cache_read,
        cache_write: usage.context() - cache_read,
        output: usage.output,
        ..Usage::default()
    }
}
