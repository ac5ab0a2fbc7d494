//! Figures and names, as people read them.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use proxium_engine::ledger::{counted, grouped};
use proxium_engine::units::BasisPoints;
use proxium_reports::duration;

const NONE: &str = "–";

pub trait Count: Copy {
    fn value(self) -> i64;

    /// `1,234,567`
    fn grouped(self) -> String {
        grouped(self.value())
    }

    /// `1 call`, `1,200 calls`
    fn of(self, noun: &str) -> String {
        counted(self.value(), noun)
    }

    /// `1.2M`
    fn short(self) -> String {
        let units = [(1e9, "B"), (1e6, "M"), (1e4, "k")];
        let value = self.value() as f64;
        match units.into_iter().find(|(size, _)| value.abs() >= *size) {
            Some((size, unit)) => {
                format!("{:.1}{unit}", value / if unit == "k" { 1e3 } else { size })
                    .replace('-', "−")
            }
            None => self.grouped(),
        }
    }

    fn share_of(self, whole: impl Count) -> String {
        BasisPoints::of(self.value().unsigned_abs(), whole.value().unsigned_abs()).percent()
    }

    fn as_millis(self) -> String {
        match self.value() {
            ms @ ..1000 => format!("{ms} ms"),
            ms @ ..60_000 => format!("{:.1} s", ms as f64 / 1e3),
            ms => (ms / 1000).as_seconds(),
        }
    }

    fn as_seconds(self) -> String {
        duration(self.value().unsigned_abs())
    }
}

impl Count for i64 {
    fn value(self) -> i64 {
        self
    }
}

impl<T: Count> Count for &T {
    fn value(self) -> i64 {
        (*self).value()
    }
}

impl Count for u64 {
    fn value(self) -> i64 {
        i64::try_from(self).unwrap_or(i64::MAX)
    }
}

pub trait Dollars: Copy {
    fn amount(self) -> Option<f64>;

    fn dollars(self) -> String {
        let Some(usd) = self.amount() else { return "unpriced".to_owned() };
        let sign = if usd < 0.0 { "−" } else { "" };
        match usd.abs() {
            0.0 => "$0".to_owned(),
            size @ ..0.1 => format!("{sign}${size:.4}"),
            size @ ..1000.0 => format!("{sign}${size:.2}"),
            size => format!("{sign}${}", (size.round() as i64).grouped()),
        }
    }

    /// `tokens` stand in where nothing had a price.
    fn or_tokens(self, tokens: impl Into<Option<i64>>) -> String {
        match (self.amount(), tokens.into()) {
            (None, Some(tokens)) => format!("{} tokens", tokens.short()),
            _ => self.dollars(),
        }
    }

    /// ` (partial: 5 unpriced)`, to follow a total that leaves out so many calls. Empty if the total
    /// is whole, or if there is none.
    fn partial(self, unpriced_calls: impl Count) -> String {
        if self.amount().is_none() || unpriced_calls.value() <= 0 {
            return String::new();
        }
        format!(" (partial: {} unpriced)", unpriced_calls.grouped())
    }

    fn signed(self) -> String {
        format!("{}{}", if self.amount() > Some(0.0) { "+" } else { "" }, self.dollars())
    }

    /// A CSS class.
    fn tone(self) -> &'static str {
        match self.amount() {
            Some(usd) if usd > 0.0 => "good",
            Some(usd) if usd < 0.0 => "bad",
            _ => "",
        }
    }
}

impl Dollars for f64 {
    fn amount(self) -> Option<f64> {
        Some(self)
    }
}

impl Dollars for Option<f64> {
    fn amount(self) -> Option<f64> {
        self
    }
}

pub trait Percent: Copy + Into<Option<BasisPoints>> {
    /// Rounded down, like the share itself.
    fn percent(self) -> String {
        self.into()
            .map_or_else(|| NONE.to_owned(), |share| format!("{}%", f64::from(share.0 / 10) / 10.0))
    }

    /// A setting, as it was typed, without the sign.
    fn in_percent(self) -> f64 {
        f64::from(self.into().unwrap_or_default().0) / 100.0
    }

    fn exact_percent(self) -> String {
        format!("{}%", self.in_percent())
    }
}

impl Percent for BasisPoints {}
impl Percent for Option<BasisPoints> {}

pub trait Share {
    /// `12.3%`, from 0.123.
    fn as_percent(&self) -> String;
}

impl Share for f64 {
    fn as_percent(&self) -> String {
        format!("{:.1}%", self * 100.0).replace('-', "−")
    }
}

pub trait Moment {
    fn day(&self) -> String;
    fn moment(&self) -> String;
}

impl Moment for DateTime<Utc> {
    fn day(&self) -> String {
        self.to_rfc3339().chars().take(10).collect()
    }

    fn moment(&self) -> String {
        self.to_rfc3339().chars().take(19).collect::<String>().replace('T', " ")
    }
}

pub trait Breakdown {
    /// `no call (1), other tool (3)`
    fn in_words(&self) -> String;
}

impl Breakdown for BTreeMap<String, i64> {
    fn in_words(&self) -> String {
        let kinds: Vec<String> = self
            .iter()
            .map(|(kind, count)| format!("{} ({})", kind.replace('_', " "), count.grouped()))
            .collect();
        if kinds.is_empty() { NONE.to_owned() } else { kinds.join(", ") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_their_sign_and_never_round_a_share_up() {
        assert_eq!(
            [(-1_234_567i64).grouped(), 12_345i64.short(), 999i64.short()],
            ["−1,234,567", "12.3k", "999"]
        );
        assert_eq!(
            [(-0.0123).signed(), 12.5.signed(), None.signed(), 0.0.signed()],
            ["−$0.0123", "+$12.50", "unpriced", "$0"]
        );
        assert_eq!([9899i64.share_of(10_000i64), 1i64.share_of(0i64)], ["98.9%", "–"]);
    }
}
