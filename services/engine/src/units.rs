//! Shares, money and token estimates.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A share in hundredths of a percent.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
#[schemars(inline)]
pub struct BasisPoints(#[schemars(range(max = 10_000))] pub u16);

impl BasisPoints {
    pub const WHOLE: u64 = 10_000;

    /// Rounds down, so a share never looks better than it is. `None` when `whole` is zero.
    pub fn of(part: u64, whole: u64) -> Option<Self> {
        let share = part.min(whole).saturating_mul(Self::WHOLE).checked_div(whole)?;
        u16::try_from(share).ok().map(Self)
    }
}

/// Billionths of a US dollar. Integers add up exactly, in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Money(pub i64);

impl Money {
    pub fn from_usd(usd: f64) -> Self {
        Self((usd * 1e9).round() as i64)
    }

    /// For display only.
    pub fn usd(self) -> f64 {
        self.0 as f64 / 1e9
    }

    pub fn times(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor).round() as i64)
    }

    /// This amount times `part / whole`, rounded down; nothing when `whole` is zero.
    pub fn share(self, part: u64, whole: u64) -> Self {
        let scaled =
            (i128::from(self.0) * i128::from(part)).checked_div(i128::from(whole)).unwrap_or(0);
        Self(i64::try_from(scaled).unwrap_or(self.0))
    }
}

impl std::ops::Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::ops::Sub for Money {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl std::iter::Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self(0), |sum, amount| sum + amount)
    }
}

/// Tokens in a text of this many characters, at four characters a token, rounded up.
pub fn estimate_tokens(chars: usize) -> u64 {
    chars.div_ceil(4) as u64
}
