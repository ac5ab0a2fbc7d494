//! A report's span of time, and the rollups that cover it.

use std::fmt;

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Timelike, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

pub(crate) const MINUTE: i32 = 60;
const HOUR: i32 = 60 * MINUTE;
const DAY: i32 = 24 * HOUR;
/// Every sum is kept at each of these.
pub(crate) const GRAINS: [i32; 3] = [MINUTE, HOUR, DAY];
/// A series goes back no further with empty bars.
const MAX_EMPTY_DAYS: i64 = 400;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display,
)]
pub enum Window {
    #[serde(rename = "1h")]
    #[strum(to_string = "1h")]
    Hour,
    #[default]
    #[serde(rename = "24h")]
    #[strum(to_string = "24h")]
    Day,
    #[serde(rename = "7d")]
    #[strum(to_string = "7d")]
    Week,
    #[serde(rename = "30d")]
    #[strum(to_string = "30d")]
    Month,
    #[serde(rename = "dates", skip_deserializing)]
    #[strum(to_string = "dates")]
    Dates,
}

impl Window {
    /// Those that end now.
    pub const RECENT: [Self; 4] = [Self::Hour, Self::Day, Self::Week, Self::Month];
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Period {
    /// `dates` if it was asked for by `from` and `to`.
    pub window: Window,
    /// The first day that it touches, in UTC.
    pub from: NaiveDate,
    /// The last one.
    pub to: NaiveDate,
    #[serde(skip)]
    pub start: DateTime<Utc>,
    /// For a window it is in the future, since a pod's clock may be ahead.
    #[serde(skip)]
    pub(crate) end: DateTime<Utc>,
    #[serde(skip)]
    now: DateTime<Utc>,
}

/// Ranges of buckets, as the columns of a table.
#[derive(Debug, Default)]
pub(crate) struct Cover {
    pub(crate) grains: Vec<i32>,
    pub(crate) from: Vec<DateTime<Utc>>,
    pub(crate) until: Vec<DateTime<Utc>>,
}

impl Period {
    /// How much of it has passed.
    pub fn elapsed(&self) -> TimeDelta {
        self.end.min(self.now) - self.start
    }

    /// It starts on a whole minute.
    pub fn recent(window: Window, now: DateTime<Utc>) -> Self {
        let length = match window {
            Window::Hour => HOUR,
            Window::Day | Window::Dates => DAY,
            Window::Week => 7 * DAY,
            Window::Month => 30 * DAY,
        };
        let start = bucket(now - TimeDelta::seconds(length.into()), MINUTE);
        Self {
            window,
            from: start.date_naive(),
            to: now.date_naive(),
            start,
            end: now + TimeDelta::days(1),
            now,
        }
    }

    /// Both days are included.
    pub fn dates(from: NaiveDate, to: NaiveDate, now: DateTime<Utc>) -> Self {
        let midnight = |day: NaiveDate| day.and_time(NaiveTime::MIN).and_utc();
        Self {
            window: Window::Dates,
            from,
            to,
            start: midnight(from),
            end: midnight(to.succ_opt().unwrap_or(to)),
            now,
        }
    }

    /// The period of the same length that ends where this one starts.
    pub fn previous(self) -> Self {
        let length = match self.window {
            Window::Dates => self.end - self.start,
            _ => TimeDelta::minutes((self.now - self.start).num_minutes()),
        };
        let start = (self.start - length).max(DateTime::UNIX_EPOCH.min(self.start));
        let to = (self.start - TimeDelta::seconds(1)).date_naive();
        Self { from: start.date_naive(), to, start, end: self.start, ..self }
    }

    /// The width of one bar in a chart, in seconds.
    pub(crate) fn chart_grain(self) -> i32 {
        match self.window {
            Window::Hour => MINUTE,
            Window::Day => HOUR,
            Window::Dates if self.from == self.to => HOUR,
            Window::Week | Window::Month | Window::Dates => DAY,
        }
    }

    /// The name of the bar that starts then.
    pub fn bar_label(self, start: DateTime<Utc>) -> String {
        let day = start.date_naive();
        if self.chart_grain() == DAY {
            day.to_string()
        } else {
            format!("{day} {:02}:{:02} UTC", start.hour(), start.minute())
        }
    }

    /// The start of the bar that `time` falls in.
    pub fn bar(self, time: DateTime<Utc>) -> DateTime<Utc> {
        bucket(time, self.chart_grain())
    }

    /// The start of each bar up to now.
    pub fn bars(self) -> impl Iterator<Item = DateTime<Utc>> {
        let last = self.now.min(self.end - TimeDelta::seconds(1));
        let first = self.bar(self.start.max(last - TimeDelta::days(MAX_EMPTY_DAYS)));
        let step = TimeDelta::seconds(self.chart_grain().into());
        std::iter::successors(Some(first), move |bar| Some(*bar + step))
            .take_while(move |bar| *bar <= last)
    }

    /// The widest buckets that fit, with narrower ones at each end. No grain is wider than a chart's bar.
    pub(crate) fn cover(self) -> Cover {
        let mut cover = Cover::default();
        // No bucket lies in the future, so the end of a period that is under way need not be exact.
        let is_over = self.end <= self.now;
        let (mut from, mut until) = (self.start, self.end);
        for (grain, next) in [(MINUTE, HOUR), (HOUR, DAY), (DAY, DAY)] {
            let first_whole = bucket(from + TimeDelta::seconds((next - 1).into()), next);
            let after_whole = if is_over { bucket(until, next) } else { until };
            if grain == self.chart_grain() || first_whole > after_whole {
                cover.add(grain, from, until);
                break;
            }
            cover.add(grain, from, first_whole);
            cover.add(grain, after_whole, until);
            (from, until) = (first_whole, after_whole);
        }
        cover
    }
}

impl Cover {
    fn add(&mut self, grain: i32, from: DateTime<Utc>, until: DateTime<Utc>) {
        if from < until {
            self.grains.push(grain);
            self.from.push(from);
            self.until.push(until);
        }
    }
}

/// Such as "in the last 24h".
impl fmt::Display for Period {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.window {
            Window::Dates if self.from == self.to => write!(out, "on {}", self.from),
            Window::Dates => write!(out, "from {} to {}", self.from, self.to),
            window => write!(out, "in the last {window}"),
        }
    }
}

pub(crate) fn bucket(time: DateTime<Utc>, grain: i32) -> DateTime<Utc> {
    let seconds = time.timestamp();
    DateTime::from_timestamp(seconds - seconds.rem_euclid(grain.into()), 0).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_minute_of_a_window_is_in_exactly_one_range() {
        for now in ["2026-03-10T13:37:21Z", "2026-03-10T00:00:00Z", "2026-03-10T23:59:59Z"] {
            let now: DateTime<Utc> = now.parse().unwrap();
            let days_ago = |days| (now - TimeDelta::days(days)).date_naive();
            let dates = [
                Period::dates(days_ago(9), days_ago(2), now),
                Period::dates(days_ago(1), days_ago(1), now),
            ];
            for period in
                Window::RECENT.map(|window| Period::recent(window, now)).into_iter().chain(dates)
            {
                let cover = period.cover();
                for back in 0..31 * 24 * 60 {
                    let time = now - TimeDelta::minutes(back);
                    let holds = |at: &usize| {
                        (cover.from[*at]..cover.until[*at])
                            .contains(&bucket(time, cover.grains[*at]))
                    };
                    assert_eq!(
                        (0..cover.grains.len()).filter(holds).count(),
                        usize::from((period.start..period.end).contains(&time))
                    );
                }
            }
        }
    }
}
