//! A report's span of time, and the rollups that cover it.

use chrono::{DateTime, TimeDelta, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

pub(crate) const MINUTE: i32 = 60;
pub(crate) const HOUR: i32 = 60 * MINUTE;
pub(crate) const DAY: i32 = 24 * HOUR;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, VariantArray,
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
}

/// Ranges of buckets, as the columns of a table.
#[derive(Debug, Default)]
pub(crate) struct Cover {
    pub(crate) grains: Vec<i32>,
    pub(crate) from: Vec<DateTime<Utc>>,
    pub(crate) until: Vec<DateTime<Utc>>,
}

impl Window {
    /// A window starts on a whole minute.
    pub fn start(self, now: DateTime<Utc>) -> DateTime<Utc> {
        let length = match self {
            Self::Hour => HOUR,
            Self::Day => DAY,
            Self::Week => 7 * DAY,
            Self::Month => 30 * DAY,
        };
        bucket(now - TimeDelta::seconds(length.into()), MINUTE)
    }

    /// The width of one bar in a chart of this window, in seconds.
    pub fn chart_grain(self) -> i32 {
        match self {
            Self::Hour => MINUTE,
            Self::Day => HOUR,
            Self::Week | Self::Month => DAY,
        }
    }

    /// The start of the bar that `time` falls in.
    pub fn bar(self, time: DateTime<Utc>) -> DateTime<Utc> {
        bucket(time, self.chart_grain())
    }

    /// Minutes up to the first whole hour, hours up to the first whole day, then days. No grain is
    /// wider than a chart's bar.
    pub(crate) fn cover(self, now: DateTime<Utc>) -> Cover {
        let mut cover = Cover::default();
        let mut from = self.start(now);
        for (grain, next) in [(MINUTE, HOUR), (HOUR, DAY), (DAY, DAY)] {
            let last = grain == self.chart_grain();
            // The last range is open, for a pod whose clock is ahead.
            let until = if last {
                now + TimeDelta::days(1)
            } else {
                bucket(from + TimeDelta::seconds((next - 1).into()), next)
            };
            cover.grains.push(grain);
            cover.from.push(std::mem::replace(&mut from, until));
            cover.until.push(until);
            if last {
                break;
            }
        }
        cover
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
            for window in Window::VARIANTS {
                let cover = window.cover(now);
                for back in 0..31 * 24 * 60 {
                    let time = now - TimeDelta::minutes(back);
                    let holds = |at: &usize| {
                        (cover.from[*at]..cover.until[*at]).contains(&bucket(time, cover.grains[*at]))
                    };
                    assert_eq!(
                        (0..cover.grains.len()).filter(holds).count(),
                        usize::from(time >= window.start(now))
                    );
                }
            }
        }
    }
}
