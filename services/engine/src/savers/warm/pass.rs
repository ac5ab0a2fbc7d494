//! Cache keeping's part in one call.

use serde::{Deserialize, Serialize};

use super::posting::{Outlasted, RecentCall};
use super::{
    CacheKeeping, Facts, Kind, LATEST_PERCENT, Learned, Metric, Mode, Pause, Settings, Withheld,
    count_miss,
};
use crate::cache::{Cause, LastCall, Miss, PromptCache};
use crate::keys::Key;
use crate::ledger::{Counts, Price};
use crate::model::Family;
use crate::profile::Profile;
use crate::savers::{self, Answered, Endpoint, Incoming, Needs, SaverState, Settled, Stage};
use crate::units::Money;
use crate::wire::{CacheMarks, Format, Repair, Request, Rewrite, Usage};

/// No tokenizer packs tools and prompts denser than this.
const MIN_CHARS_PER_TOKEN: u64 = 3;

/// What only the gateway knows of a call.
#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    /// The provider's own setting, in place of its profile's.
    pub lifetime_ms: Option<i64>,
    /// 16 bits of a hash of the credential: enough to see it change.
    pub credential: u16,
    /// The credential is a subscription login, or is not known to be an API key.
    pub may_be_login: bool,
    /// The provider's pings keep failing.
    pub circuit_open: bool,
    pub is_subagent: bool,
    pub is_side_call: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The one that began with the last call.
    pause: Option<Pause>,
    /// A pod holds that call's request for pings. Otherwise they are only forecast.
    is_held: bool,
    refuses_marks: bool,
    /// The first tokens, if they are cached for an hour and the rest is not.
    lasting_tokens: u64,
}

impl SaverState for State {}

impl State {
    pub(crate) fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn may_have_been_pinged(&self, last_call: &LastCall, now_ms: i64) -> bool {
        self.is_held
            && self
                .pause
                .is_some_and(|pause| now_ms - last_call.started_ms() >= pause.interval_ms())
    }
}

/// The pings that a request is to get, unless its conversation moves on first.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub pings: u8,
    pub lifetime_ms: i64,
    /// What it would cost to lose the cache.
    pub value: Money,
    /// The model has answered in words, and the user is next.
    pub ends_turn: bool,
}

/// A call in a conversation whose last request is held by some pod.
#[derive(Clone, Copy, Debug)]
pub struct Visit {
    pub conversation: u128,
    pub held_since_ms: i64,
    /// False for a side call, which leaves the pings going.
    pub moves_on: bool,
    pub may_have_been_pinged: bool,
}

#[derive(Debug)]
pub(super) struct Pass {
    before: State,
    settings: Settings,
    learned: Learned,
    conversation: u128,
    is_side_call: bool,
    is_subagent: bool,
    has_tools: bool,
    /// The model is its provider's own, so a cache read costs at most a tenth of a write.
    has_known_cache_ratio: bool,
    withheld: Option<Withheld>,
    visit: Option<Visit>,
    /// Pings follow, unless they are withheld.
    may_ping: bool,
    adds_mark: bool,
    /// It would, but for the mode.
    lacks_mark: bool,
    /// What the provider or the request says, in place of what the usage shows.
    lifetime_ms: Option<i64>,
}

impl Pass {
    pub(super) fn begin(
        before: State,
        settings: Settings,
        incoming: &Incoming<'_>,
        cache: &PromptCache,
    ) -> Self {
        let Incoming { request, policy, conversation, .. } = *incoming;
        let circumstances = policy.circumstances;

        let marks = request.cache_marks();
        let served = (policy.profile, request.format);
        let reasons = [
            (
                Withheld::Profile,
                !matches!(served, (Profile::Anthropic, Format::Messages) | (Profile::OpenAi, _)),
            ),
            (Withheld::Login, circumstances.may_be_login),
            (Withheld::Request, !request.can_be_pinged(policy.model)),
            (Withheld::CircuitOpen, circumstances.circuit_open),
        ];
        let continues = request.has_tools() && !request.history.turns.is_empty();
        let lacks_marks = marks == CacheMarks::Absent
            && policy.profile == Profile::Anthropic
            && !before.refuses_marks;
        let wants_mark = lacks_marks && continues && policy.endpoint == Endpoint::Answer;
        let is_side_call = circumstances.is_side_call || marks == CacheMarks::Earlier;
        let visit = match &cache.last_call {
            Some(last_call) if before.is_held && policy.endpoint == Endpoint::Answer => {
                Some(Visit {
                    conversation,
                    held_since_ms: last_call.started_ms(),
                    moves_on: !is_side_call,
                    may_have_been_pinged: before.may_have_been_pinged(last_call, cache.now_ms),
                })
            }
            _ => None,
        };
        Self {
            visit,
            may_ping: settings.mode != Mode::Off
                && policy.endpoint == Endpoint::Answer
                && !is_side_call,
            adds_mark: wants_mark && settings.mode != Mode::Off,
            lacks_mark: wants_mark && settings.mode == Mode::Off,
            before,
            settings,
            learned: policy.app.warm.learned.clone(),
            conversation,
            is_side_call,
            is_subagent: circumstances.is_subagent,
            has_tools: request.has_tools(),
            has_known_cache_ratio: matches!(
                (policy.profile, Family::of(policy.model)),
                (Profile::Anthropic, Family::Claude) | (Profile::OpenAi, Family::Gpt)
            ),
            withheld: reasons.into_iter().find_map(|(reason, applies)| applies.then_some(reason)),
            lifetime_ms: circumstances.lifetime_ms.or(request.asked_lifetime_ms()),
        }
    }

    /// Counts the call, and returns the new state.
    fn settle_call(self, answered: &Answered<'_>, settled: &mut Settled) -> State {
        let Answered { answer, price, cache, this_call, .. } = *answered;
        let counts = &mut settled.facts.counts;
        let usage = answer.usage();
        let mut state = State { pause: None, is_held: false, ..self.before };
        if usage.cache_write_1h > 0 {
            state.lasting_tokens =
                if usage.cache_write > 0 { usage.cache_read + usage.cache_write_1h } else { 0 };
        }
        if usage.context() == 0 {
            return state;
        }
        if self.adds_mark {
            let unmarked =
                Usage { input: usage.context(), output: usage.output, ..Usage::default() };
            counts.add(Metric::MarkedCalls, 1);
            let rates = price.unwrap_or(Price::CAUTIOUS);
            let net = if price.is_some() { Metric::MarkMoney } else { Metric::AssumedNet };
            counts.add(net, (rates.cost(unmarked) - rates.cost(usage)).0);
        }
        if self.lacks_mark
            && let Some(price) = price
        {
            counts
                .add(Metric::Forecast, (price.cost(usage) - price.cost(if_marked(cache, usage))).0);
        }
        let miss = cache.miss(usage, price);
        miss.into_iter().for_each(|miss| count_miss(counts, miss));
        let call = RecentCall {
            start: cache.prefix.start(),
            conversation: self.conversation as u32,
            at_ms: cache.now_ms,
        };
        let mut facts = Facts {
            call: usage.used_cache().then_some(call),
            outlasted: self.outlasted(cache, usage),
            ..Facts::default()
        };
        if let Some(this_call) = this_call
            && !self.is_side_call
        {
            self.end_pause(cache, &mut facts, counts);
            if let Some((pause, schedule)) = self.begin_pause(this_call, answered, counts) {
                state.pause = Some(pause);
                state.is_held = schedule.is_some();
                facts.began = Some(pause);
                settled.pings = schedule;
            }
        }
        // A real side call follows a step that began a pause.
        let never_marks_its_end =
            self.is_side_call && self.before.pause.is_none() && cache.last_call.is_some();
        if never_marks_its_end && self.settings.mode != Mode::Off {
            counts.add_to_kind(Metric::Withheld, Withheld::UnmarkedHistory, 1);
        }
        settled.facts.warm = facts;
        settled.cache_miss = miss;
        state
    }

    fn outlasted(&self, cache: &PromptCache, usage: Usage) -> Option<Outlasted> {
        let (pause, last_call) = self.before.pause.zip(cache.last_call.as_ref())?;
        let has_lapsed = |since_ms: i64| cache.now_ms - since_ms >= pause.lifetime_ms;
        (has_lapsed(cache.visited_ms()) && cache.change.is_none()).then(|| Outlasted {
            claim: Key(self.conversation).derive(&format!("pause after {}", cache.visited_ms())),
            pause,
            was_pinged: cache.activity.pinged_ms > cache.visited_ms()
                && !has_lapsed(cache.activity.pinged_ms),
            read: usage.cache_read.min(pause.tokens).saturating_sub(self.before.lasting_tokens),
            missed: Miss::of(pause.tokens, usage, None, Cause::Expired)
                .map_or(0, |miss| miss.tokens),
            shareable: cache.prefix.preamble_chars as u64 / MIN_CHARS_PER_TOKEN
                + last_call.injected_tokens,
            is_credited_to_marks: self.adds_mark,
        })
    }

    fn end_pause(&self, cache: &PromptCache, facts: &mut Facts, counts: &mut Counts) {
        let Some((pause, last_call)) = self.before.pause.zip(cache.last_call.as_ref()) else {
            return;
        };
        let length_ms = cache.now_ms - last_call.started_ms();
        facts.ended = Some((pause, length_ms));
        if !self.before.is_held && !pause.is_unpriced {
            let missed = facts.outlasted.as_ref().map_or(0, |outlasted| outlasted.missed);
            counts.add(Metric::Forecast, pause.forecast_at_end(length_ms, missed).0);
        }
    }

    fn begin_pause(
        &self,
        call: &LastCall,
        answered: &Answered<'_>,
        counts: &mut Counts,
    ) -> Option<(Pause, Option<Schedule>)> {
        let format = answered.cache.format;
        let has_tool_call = !answered.answer.calls.is_empty();
        let kind = if self.has_tools {
            Kind::of(self.is_subagent, has_tool_call)
        } else {
            Kind::WithoutTools
        };
        let price = call.price.unwrap_or(Price::CAUTIOUS);
        if !call.expects_cache(format) {
            return None;
        }
        let mut pause = Pause::after(kind, format, call.usage, call.cache_lifetime_ms, &price)?;
        pause.is_unpriced = call.price.is_none();
        let mut withheld = self.withheld;
        if pause.is_unpriced && !self.has_known_cache_ratio {
            withheld = withheld.or(Some(Withheld::NoPrice));
        }
        let ended_in_time =
            call.duration_ms.cast_signed() < pause.lifetime_ms * LATEST_PERCENT / 100;
        if withheld.is_none() && ended_in_time {
            pause.pings = self.settings.pings.unwrap_or_else(|| self.learned.pings_for(&pause));
        }
        let mut schedule = None;
        match (self.settings.mode, withheld) {
            (Mode::Off, _) if pause.is_unpriced => {}
            (Mode::Off, _) => counts.add(Metric::Forecast, pause.forecast_at_start().0),
            (_, Some(reason)) => counts.add_to_kind(Metric::Withheld, reason, 1),
            (_, None) => {
                let Pause { pings, lifetime_ms, expiry_cost, .. } = pause;
                schedule = (pings > 0).then_some(Schedule {
                    pings,
                    lifetime_ms,
                    value: expiry_cost,
                    ends_turn: !has_tool_call,
                });
            }
        }
        Some((pause, schedule))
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

impl savers::Pass for Pass {
    fn declare<'a>(&'a self, needs: &mut Needs<'a>) {
        needs.visit = self.visit;
        needs.may_ping = self.may_ping && self.withheld.is_none();
        needs.cache_lifetime_ms = self.lifetime_ms;
    }

    fn edit<'a>(&mut self, stage: Stage, _: &Request<'a>, rewrite: &mut Rewrite<'_, 'a>) {
        if stage == Stage::Settings && self.adds_mark {
            rewrite.add_cache_mark();
        }
    }

    fn can_repair(&self, repair: Repair) -> bool {
        repair == Repair::Marks && self.adds_mark
    }

    fn repair(&mut self, _: Repair, _: &mut PromptCache) {
        self.adds_mark = false;
        self.before.refuses_marks = true;
    }

    fn settle(self: Box<Self>, answered: &Answered<'_>, settled: &mut Settled) {
        if answered.endpoint == Endpoint::Answer {
            let state = self.settle_call(answered, settled);
            settled.states.set::<CacheKeeping>(state);
        }
    }
}
