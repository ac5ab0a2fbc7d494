//! Why recorded steps missed the cache, and the pauses that cache keeping would have met.

use proxium_engine::cache::{Cause, Miss, left_in_cache, lifetime_ms};
use proxium_engine::ledger::{Counts, Metric, Price, Usage};
use proxium_engine::model::{Capabilities, Family};
use proxium_engine::units::Money;
use proxium_engine::warm::{self, Kind, Pause};
use proxium_engine::window::WINDOWS;
use proxium_engine::wire::{Format, HOUR_MS};

use crate::replayed::Replayed;
use crate::run::FIRST_DATE_MS;
use crate::timeline::{TimedPause, Timeline};
use crate::{Run, Step};

/// One agent's.
#[derive(Default)]
pub(crate) struct Caching {
    pub(crate) misses: Counts,
    as_recorded: Timeline,
    under_windows: [Timeline; WINDOWS.len()],
    one_hour_net: Money,
    kept_pauses: u64,
    /// Some priced step had a time.
    is_timed: bool,
    /// Where the last run ended, of those that count from their own start.
    clock_ms: i64,
}

/// Net savings in dollars.
#[derive(Clone, Copy)]
pub(crate) struct Savings {
    pub(crate) keep_warm: f64,
    /// The same on the shorter contexts of each window.
    pub(crate) under_windows: [f64; WINDOWS.len()],
    pub(crate) one_hour_cache: f64,
    /// Pauses that something had kept warm already. They are in no figure.
    pub(crate) kept_pauses: u64,
}

impl std::ops::Add for Savings {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            keep_warm: self.keep_warm + other.keep_warm,
            under_windows: std::array::from_fn(|at| {
                self.under_windows[at] + other.under_windows[at]
            }),
            one_hour_cache: self.one_hour_cache + other.one_hour_cache,
            kept_pauses: self.kept_pauses + other.kept_pauses,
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
    has_changed: bool,
    /// The cache held for far longer than it does by itself.
    was_kept_warm: bool,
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
        let was_kept_warm = format_of(before) == Format::Messages
            && left > 0
            && change.is_none()
            && miss.is_none()
            && length_ms > Some(lifetime_ms / 2 * 3);
        Self { length_ms, miss, expired_tokens, has_changed: change.is_some(), was_kept_warm }
    }
}

impl Caching {
    /// `new_steps` are those that no other run has had, in order.
    pub(crate) fn add(&mut self, run: &Run, replayed: &Replayed, new_steps: &[usize]) {
        let prices = &replayed.listed;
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
        let mut last_pushed = None;
        for &at in new_steps {
            let step = &run.steps[at];
            let gap = gap_before(at);
            self.misses
                .add(if prices[at].is_some() { Metric::Priced } else { Metric::Unpriced }, 1);
            gap.iter()
                .filter_map(|gap| gap.miss)
                .for_each(|miss| warm::count_miss(&mut self.misses, miss, format_of(step)));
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
            let next = gap_before(at + 1);
            if next.as_ref().is_some_and(|next| next.was_kept_warm) {
                self.kept_pauses += 1;
                continue;
            }
            let kind = Kind::of(run.is_subagent, !step.calls.is_empty());
            let follows_on = last_pushed.map(|last| last + 1) == Some(at)
                && gap.is_some_and(|gap| !gap.has_changed);
            let can_lengthen = format == Format::Messages && lifetimes[at] < HOUR_MS;
            // A shorter context has less to lose.
            let timed = |usage: Usage, removed_tokens: u64| {
                let ended = next.as_ref().and_then(|next| {
                    Some((
                        next.length_ms?.max(0),
                        next.expired_tokens.saturating_sub(removed_tokens),
                    ))
                });
                let pause = Pause::after(kind, format, usage, lifetimes[at], &price)?;
                let written = can_lengthen.then_some(usage.cache_write);
                Some(TimedPause { pause, began_ms, ended, follows_on, written, price })
            };
            let Some(as_recorded) = timed(step.usage(), 0) else { continue };
            self.as_recorded.push(as_recorded);
            last_pushed = Some(at);
            for (timeline, under) in self.under_windows.iter_mut().zip(replayed.windows[at]) {
                let removed_tokens = step.usage().context().saturating_sub(under.usage.context());
                timed(under.usage, removed_tokens)
                    .into_iter()
                    .for_each(|pause| timeline.push(pause));
            }
        }
    }

    /// `None` if no priced step had a time.
    pub(crate) fn savings(&self) -> Option<Savings> {
        self.is_timed.then(|| Savings {
            keep_warm: self.as_recorded.net().usd(),
            under_windows: self.under_windows.each_ref().map(|timeline| timeline.net().usd()),
            one_hour_cache: self.one_hour_net.usd(),
            kept_pauses: self.kept_pauses,
        })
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
