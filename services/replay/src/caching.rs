//! Why recorded steps missed the cache, and what pings or a cache of 1 hour would have saved.
//!
//! The gateway's own policy goes through the pauses in the order of time, so it knows only the past.

use proxium_engine::cache::{Cause, Miss, left_in_cache, lifetime_ms};
use proxium_engine::ledger::{Counts, Metric, Price, Priced, Usage};
use proxium_engine::model::{Capabilities, Family};
use proxium_engine::units::Money;
use proxium_engine::warm::{self, Kind, Learned, Pause};
use proxium_engine::wire::Format;

use crate::run::FIRST_DATE_MS;
use crate::{Run, Step};

const HOUR_MS: i64 = 3_600_000;

/// One agent's.
#[derive(Default)]
pub(crate) struct Caching {
    pub(crate) misses: Counts,
    pauses: Vec<TimedPause>,
    one_hour_net: Money,
    /// Some priced step had a time.
    is_timed: bool,
    /// Where the last run ended, of those that count from their own start.
    clock_ms: i64,
}

struct TimedPause {
    pause: Pause,
    began_ms: i64,
    /// Its length, and the tokens that had expired by then.
    ended: Option<(i64, u64)>,
}

/// Net savings in dollars.
#[derive(Clone, Copy)]
pub(crate) struct Savings {
    pub(crate) keep_warm: f64,
    pub(crate) one_hour_cache: f64,
}

impl std::ops::Add for Savings {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            keep_warm: self.keep_warm + other.keep_warm,
            one_hour_cache: self.one_hour_cache + other.one_hour_cache,
        }
    }
}

fn format_of(step: &Step) -> Format {
    if step.model.contains("claude") { Format::Messages } else { Format::Responses }
}

/// How a step follows the one before.
struct Gap {
    length_ms: Option<i64>,
    miss: Option<Miss>,
    /// The missed tokens that nothing but the pause had cost.
    expired_tokens: u64,
}

impl Gap {
    fn between(before: &Step, step: &Step, lifetime_ms: i64, price: Option<Price>) -> Self {
        let length_ms = step.time_ms().zip(before.time_ms()).map(|(end, start)| end - start);
        let left = left_in_cache(format_of(before), before.usage());
        let has_shrunk = step.usage().context() < left / 10 * 9;
        let change = (step.model != before.model)
            .then_some(Cause::ModelChanged)
            .or(has_shrunk.then_some(Cause::HistoryChanged));
        let has_expired = length_ms.is_some_and(|length_ms| length_ms >= lifetime_ms);
        let cause = has_expired.then_some(Cause::Expired).or(change).unwrap_or(Cause::Unexplained);
        let miss = Miss::of(left, step.usage(), price, cause);
        let expired_tokens =
            miss.filter(|_| has_expired && change.is_none()).map_or(0, |miss| miss.tokens);
        Self { length_ms, miss, expired_tokens }
    }
}

impl Caching {
    /// `new_steps` are those that no other run has had, in order.
    pub(crate) fn add(&mut self, run: &Run, prices: &[Option<Priced>], new_steps: &[usize]) {
        if run.steps.iter().all(|step| step.usage().context() == step.usage().input) {
            return;
        }
        let lifetimes = run.steps.iter().scan(None, |before, step| {
            *before = Some(lifetime_ms(format_of(step), step.usage(), *before));
            *before
        });
        let lifetimes: Vec<i64> = lifetimes.collect();
        let price = |at: usize| prices[at].map(|priced| priced.price);
        let gap_before = |at: usize| {
            Some(Gap::between(
                &run.steps[at.checked_sub(1)?],
                run.steps.get(at)?,
                lifetimes[at - 1],
                price(at),
            ))
        };
        let offset_ms = self.clock_ms;
        for &at in new_steps {
            let step = &run.steps[at];
            let gap = gap_before(at);
            self.misses
                .add(if prices[at].is_some() { Metric::Priced } else { Metric::Unpriced }, 1);
            gap.iter()
                .filter_map(|gap| gap.miss)
                .for_each(|miss| warm::count_miss(&mut self.misses, miss));
            let Some((mut began_ms, price)) = step.time_ms().zip(price(at)) else { continue };
            self.is_timed = true;
            if began_ms < FIRST_DATE_MS {
                began_ms = began_ms.saturating_add(offset_ms);
                self.clock_ms = self.clock_ms.max(began_ms.saturating_add(1));
            }
            let format = format_of(step);
            if format == Format::Messages {
                self.one_hour_net =
                    self.one_hour_net + net_of_one_hour_cache(step.usage(), gap.as_ref(), &price);
            } else if !matches!(
                Capabilities::of(&step.model),
                Capabilities { family: Family::Gpt, can_prewarm: true, .. }
            ) {
                continue;
            }
            let kind = Kind::of(run.is_subagent, !step.calls.is_empty());
            let ended = gap_before(at + 1)
                .and_then(|gap| Some((gap.length_ms?.max(0), gap.expired_tokens)));
            self.pauses.extend(
                Pause::after(kind, format, step.usage(), lifetimes[at], &price)
                    .map(|pause| TimedPause { pause, began_ms, ended }),
            );
        }
    }

    /// `None` if no priced step had a time.
    pub(crate) fn savings(&self) -> Option<Savings> {
        // At the same moment, a pause begins before it ends, and ends before the next one begins.
        let mut events: Vec<(i64, usize, bool)> = Vec::new();
        for (place, timed) in self.pauses.iter().enumerate() {
            events.push((timed.began_ms, place, false));
            events.extend(
                timed
                    .ended
                    .map(|(length_ms, _)| (timed.began_ms.saturating_add(length_ms), place, true)),
            );
        }
        events.sort_unstable();
        let mut pauses: Vec<Pause> = self.pauses.iter().map(|timed| timed.pause).collect();
        let mut learned = Learned::default();
        let mut net = Money(0);
        for (_, place, is_end) in events {
            let pause = &mut pauses[place];
            if let Some((length_ms, expired_tokens)) = self.pauses[place].ended.filter(|_| is_end) {
                learned.end(pause, length_ms, expired_tokens);
                net = net + pause.forecast_at_end(length_ms, expired_tokens);
            } else {
                pause.pings = learned.pings_for(pause);
                learned.begin(pause);
                net = net + pause.forecast_at_start();
            }
        }
        self.is_timed
            .then_some(Savings { keep_warm: net.usd(), one_hour_cache: self.one_hour_net.usd() })
    }
}

/// Every write costs more, and what expired within the hour is read.
fn net_of_one_hour_cache(usage: Usage, gap: Option<&Gap>, price: &Price) -> Money {
    let within_the_hour =
        gap.filter(|gap| gap.length_ms.is_some_and(|length_ms| length_ms < HOUR_MS));
    let kept = within_the_hour.map_or(0, |gap| gap.expired_tokens).min(usage.cache_write);
    let cache_write_1h = usage.cache_write_1h + usage.cache_write - kept;
    price.cost(usage)
        - price.cost(Usage {
            cache_read: usage.cache_read + kept,
            cache_write: 0,
            cache_write_1h,
            ..usage
        })
}
