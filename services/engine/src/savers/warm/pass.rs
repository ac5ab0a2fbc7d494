//! Cache keeping's part in one call.

use super::marks::Marks;
use super::posting::{Keeping, Outlasted, RecentCall};
use super::{
    CacheKeeping, Facts, Kind, LATEST_PERCENT, Learned, Metric, Mode, Pause, Schedule, Settings,
    State, Visit, Withheld, count_miss,
};
use crate::cache::{Cause, LastCall, Miss, PromptCache, SHORT_LIFETIME_MS};
use crate::keys::Key;
use crate::ledger::{Counts, Price};
use crate::model::Family;
use crate::profile::Profile;
use crate::savers::{self, Answered, Endpoint, Incoming, Needs, Purpose, Settled, Stage};
use crate::wire::{CacheMarks, Ending, Format, HOUR_MS, Repair, Request, Rewrite, Usage};

/// No tokenizer packs tools and prompts denser than this.
const MIN_CHARS_PER_TOKEN: u64 = 3;

#[derive(Debug)]
pub(super) struct Pass {
    before: State,
    settings: Settings,
    learned: Learned,
    marks: Marks,
    conversation: u128,
    /// No later request will start with this one.
    is_side_call: bool,
    is_subagent: bool,
    has_tools: bool,
    /// The model is its provider's own, so a cache read costs at most a tenth of a write.
    has_known_cache_ratio: bool,
    withheld: Option<Withheld>,
    visit: Option<Visit>,
    /// Pings follow, unless they are withheld.
    may_ping: bool,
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
        let last_mark = request.cache_marks();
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
        let is_answered = policy.endpoint == Endpoint::Answer;
        let is_compaction = circumstances.purpose == Purpose::Compaction;
        let is_side_call =
            circumstances.purpose != Purpose::Turn || last_mark == CacheMarks::Earlier;
        let held_call =
            cache.last_call.as_ref().filter(|_| before.is_held && (is_answered || is_compaction));
        Self {
            visit: held_call.map(|last_call| Visit {
                conversation,
                held_since_ms: last_call.started_ms(),
                moves_on: !is_side_call || is_compaction,
                may_have_been_pinged: before.may_have_been_pinged(last_call, cache.now_ms),
            }),
            may_ping: settings.mode != Mode::Off && is_answered && !is_side_call,
            marks: Marks::choose(&before, settings, last_mark, incoming, cache),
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
    fn settle_call(mut self, answered: &Answered<'_>, settled: &mut Settled) -> State {
        let Answered { answer, price, cache, this_call, .. } = *answered;
        let counts = &mut settled.facts.counts;
        let usage = answer.usage();
        let mut state = State { pause: None, is_held: false, ..self.before };
        if this_call.is_none() {
            settled.pings = self.go_on_pinging(answered);
        }
        if usage.context() == 0 {
            return state;
        }
        self.marks.count(usage, price, cache, counts);
        if self.marks.are_lengthened() && usage.cache_write_1h == 0 && usage.cache_write > 0 {
            state.ignores_longer_marks = true;
            self.marks.lengthens = None;
        }
        let miss = cache.miss(usage, price);
        miss.into_iter().for_each(|miss| count_miss(counts, miss, cache.format));
        let call = RecentCall {
            start: cache.prefix.start(),
            conversation: self.conversation as u32,
            at_ms: cache.now_ms,
        };
        let mut facts = Facts {
            call: usage.used_cache().then_some(call),
            outlasted: self.outlasted(cache, usage),
            written: usage.cache_write + usage.cache_write_1h,
            ..Facts::default()
        };
        if let Some(this_call) = this_call
            && !self.is_side_call
        {
            if usage.cache_write_1h > 0 {
                let is_split = usage.cache_write > 0 && this_call.cache_lifetime_ms < HOUR_MS;
                state.lasting_tokens =
                    if is_split { usage.cache_read + usage.cache_write_1h } else { 0 };
            }
            self.end_pause(cache, &mut facts, counts);
            state.pause = self.begin_pause(this_call, answered, counts);
            facts.began = state.pause;
            settled.pings =
                state.pause.filter(|pause| self.may_ping && pause.pings > 0).map(|pause| {
                    Schedule {
                        pause: pause.as_chosen(),
                        renewed_ms: cache.now_ms,
                        sent: 0,
                        ends_turn: answer.calls.is_empty(),
                    }
                });
            state.is_held = settled.pings.is_some();
        }
        state.is_lengthened = self.marks.are_lengthened();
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

    /// A call that came to nothing has ended the pings of the one before it, and so takes them over.
    fn go_on_pinging(&self, answered: &Answered<'_>) -> Option<Schedule> {
        let Answered { answer, cache, .. } = answered;
        let pause = self.before.pause.filter(|_| self.before.is_held && self.may_ping)?.as_chosen();
        let is_passing =
            matches!(answer.ending, Ending::Broken | Ending::Failed(408 | 429 | 500..));
        let began_ms = cache.last_call.as_ref()?.started_ms();
        let pinged_ms = began_ms.max(cache.activity.pinged_ms);
        (is_passing && cache.change.is_none()).then_some(Schedule {
            pause,
            renewed_ms: if answer.usage().used_cache() { cache.now_ms } else { pinged_ms },
            sent: u8::try_from((pinged_ms - began_ms) / pause.interval_ms()).unwrap_or(u8::MAX),
            ends_turn: false,
        })
    }

    fn outlasted(&self, cache: &PromptCache, usage: Usage) -> Option<Outlasted> {
        let (pause, last_call) = self.before.pause.zip(cache.last_call.as_ref())?;
        let (visited_ms, pinged_ms) = (cache.visited_ms(), cache.activity.pinged_ms);
        if cache.now_ms - visited_ms < pause.lifetime_ms || cache.change.is_some() {
            return None;
        }
        let lasts_ms = if self.before.is_lengthened { HOUR_MS } else { pause.lifetime_ms };
        let kept_by = if cache.now_ms - visited_ms < lasts_ms {
            Some(Keeping::Lifetime)
        } else {
            (pinged_ms > visited_ms && cache.now_ms - pinged_ms < lasts_ms)
                .then_some(Keeping::Pings)
        };
        Some(Outlasted {
            claim: Key(self.conversation).derive(&format!("pause after {visited_ms}")),
            pause,
            kept_by,
            read: usage.cache_read.min(pause.tokens).saturating_sub(self.before.lasting_tokens),
            missed: Miss::of(pause.tokens, usage, None, Cause::Expired)
                .map_or(0, |miss| miss.tokens),
            shareable: cache.prefix.preamble_chars as u64 / MIN_CHARS_PER_TOKEN
                + last_call.injected_tokens,
            is_credited_to_marks: self.marks.is_added(),
        })
    }

    fn end_pause(&self, cache: &PromptCache, facts: &mut Facts, counts: &mut Counts) {
        let Some((pause, last_call)) = self.before.pause.zip(cache.last_call.as_ref()) else {
            return;
        };
        let length_ms = cache.now_ms - last_call.started_ms();
        facts.ended = Some((pause, length_ms));
        if !self.before.is_held && !self.before.is_lengthened && !pause.is_unpriced {
            let missed = facts.outlasted.as_ref().map_or(0, |outlasted| outlasted.missed);
            counts.add(Metric::Forecast, pause.as_chosen().forecast_at_end(length_ms, missed).0);
        }
    }

    fn begin_pause(
        &self,
        call: &LastCall,
        answered: &Answered<'_>,
        counts: &mut Counts,
    ) -> Option<Pause> {
        let mut pause = self.pause_after(call, answered)?;
        let has_no_price = pause.is_unpriced && !self.has_known_cache_ratio;
        let withheld = self.withheld.or(has_no_price.then_some(Withheld::NoPrice));
        let ended_in_time =
            call.duration_ms.cast_signed() < pause.as_chosen().lifetime_ms * LATEST_PERCENT / 100;
        if withheld.is_none() && ended_in_time {
            pause.pings = self.settings.pings_for(&pause, &self.learned);
        }
        match (self.settings.mode, withheld) {
            (Mode::Off, _) if !pause.is_unpriced => {
                counts.add(Metric::Forecast, pause.forecast_at_start().0)
            }
            (Mode::On | Mode::Auto, Some(reason)) => {
                counts.add_to_kind(Metric::Withheld, reason, 1)
            }
            _ => {}
        }
        Some(pause)
    }

    /// With no pings yet.
    fn pause_after(&self, call: &LastCall, answered: &Answered<'_>) -> Option<Pause> {
        let format = answered.cache.format;
        if !call.expects_cache(format) {
            return None;
        }
        let has_tool_call = !answered.answer.calls.is_empty();
        let kind = if self.has_tools {
            Kind::of(self.is_subagent, has_tool_call)
        } else {
            Kind::WithoutTools
        };
        let price = call.price.unwrap_or(Price::CAUTIOUS);
        let (usage, lifetime_ms) = if self.marks.are_lengthened() {
            (call.usage.with_short_writes(), self.lifetime_ms.unwrap_or(SHORT_LIFETIME_MS))
        } else {
            (call.usage, call.cache_lifetime_ms)
        };
        let pause = Pause {
            is_unpriced: call.price.is_none(),
            ..Pause::after(kind, format, usage, lifetime_ms, &price)?
        };
        let choice = self.marks.lengthens.filter(|_| lifetime_ms < HOUR_MS);
        Some(choice.map_or(pause, |is_lengthened| pause.with_choice(is_lengthened, &price)))
    }
}

impl savers::Pass for Pass {
    fn declare<'a>(&'a self, needs: &mut Needs<'a>) {
        needs.visit = self.visit;
        needs.may_ping = self.may_ping && self.withheld.is_none();
        needs.cache_lifetime_ms = self.lifetime_ms.filter(|_| !self.marks.are_lengthened());
        needs.marks = self.marks.lifetimes();
        needs.lengthens_marks = self.marks.are_lengthened();
    }

    fn edit<'a>(&mut self, stage: Stage, _: &Request<'a>, rewrite: &mut Rewrite<'_, 'a>) {
        if stage == Stage::Settings {
            self.marks.apply(rewrite);
        }
    }

    fn can_repair(&self, repair: Repair) -> bool {
        repair == Repair::Marks && (self.marks.is_added() || self.marks.are_lengthened())
    }

    fn repair(&mut self, _: Repair, _: &mut PromptCache) {
        self.marks.leave_alone();
        self.before.refuses_marks = true;
    }

    fn settle(self: Box<Self>, answered: &Answered<'_>, settled: &mut Settled) {
        if answered.endpoint == Endpoint::Answer {
            let state = self.settle_call(answered, settled);
            settled.states.set::<CacheKeeping>(state);
        }
    }
}
