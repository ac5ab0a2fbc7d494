//! An asymptotic confidence sequence (Waudby-Smith and others, arXiv:2103.06476) for the ratio of two means.

use super::{ArmSums, Saving, mean};

const ALPHA: f64 = 0.05;
/// The interval is narrowest, for its cost in width, at this many units.
const PLANNED_UNITS: f64 = 4000.0;
/// A verdict that needs more units than this is not in sight.
const MAX_UNITS: f64 = 1e7;
const MIN_EFFECTIVE_UNITS: f64 = 15.0;

/// The logarithm of the treated mean over the holdout's, which is nearer to normal than the ratio itself.
#[derive(Clone, Copy)]
pub(super) struct LogRatio {
    value: f64,
    standard_error: f64,
    /// How many sessions of equal cost the smaller arm is worth.
    effective_units: f64,
}

impl LogRatio {
    pub(super) fn of(treated: &[ArmSums], held_out: &[ArmSums]) -> Option<Self> {
        let (treated, holdout) = (Spread::of(treated)?, Spread::of(held_out)?);
        // An arm that has yet to meet its dearest sessions looks steadier than it is. The other arm may show that.
        let relative_variance = treated.relative_variance.max(holdout.relative_variance);
        Some(Self {
            value: (treated.mean / holdout.mean).ln(),
            standard_error: (relative_variance / treated.units + relative_variance / holdout.units)
                .sqrt(),
            effective_units: treated.units.min(holdout.units) / (1.0 + relative_variance),
        })
    }

    /// Whether so few sessions make most of the cost that the interval cannot be trusted.
    pub(super) fn rests_on_few(self) -> bool {
        self.effective_units < MIN_EFFECTIVE_UNITS
    }

    /// `treated_usd` is what the treated have cost.
    pub(super) fn saving(self, units: i64, treated_usd: f64) -> Saving {
        let half_width = self.standard_error * standard_errors_at(units as f64, ALPHA);
        let saving = |log_ratio: f64| 1.0 - log_ratio.exp();
        Saving {
            share: saving(self.value),
            low: saving(self.value + half_width),
            high: saving(self.value - half_width),
            usd: treated_usd / self.value.exp() - treated_usd,
        }
    }

    /// The number of units at which the interval around such a saving would leave out zero.
    pub(super) fn units_to_tell(self, saving: f64, units: i64) -> Option<i64> {
        let effect = (1.0 - saving).ln().abs();
        let units = units as f64;
        let half_width =
            |at: f64| self.standard_error * (units / at).sqrt() * standard_errors_at(at, ALPHA);
        let sizes = std::iter::successors(Some(units), |size| {
            Some(size * 1.02).filter(|size| *size < MAX_UNITS)
        });
        sizes.into_iter().find(|size| half_width(*size) < effect).map(|size| size.ceil() as i64)
    }
}

/// How an arm's costs are spread.
struct Spread {
    mean: f64,
    /// The variance over the square of the mean.
    relative_variance: f64,
    /// The number of equally weighted units that the arm is worth.
    units: f64,
}

impl Spread {
    fn of(arm: &[ArmSums]) -> Option<Self> {
        let weights = |power: i32| -> f64 {
            arm.iter().map(|sums| sums.weight().powi(power) * sums.units as f64).sum()
        };
        let units = weights(1).powi(2) / weights(2);
        let mean_of_squares = mean(arm, |sums| sums.cost_squared)?;
        let mean = mean(arm, |sums| sums.cost).filter(|mean| *mean > 0.0 && units > 1.0)?;
        let relative_variance = (mean_of_squares / mean.powi(2) - 1.0).max(0.0);
        Some(Self { mean, relative_variance: relative_variance * units / (units - 1.0), units })
    }
}

/// The half-width of an interval that ever misses with the chance `alpha`.
pub(super) fn standard_errors_at(units: f64, alpha: f64) -> f64 {
    let rho_squared = (-2.0 * alpha.ln() + (1.0 - 2.0 * alpha.ln()).ln()) / PLANNED_UNITS;
    let x = units * rho_squared;
    (2.0 * (x + 1.0) / x * ((x + 1.0).sqrt() / alpha).ln()).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_half_width_is_about_three_standard_errors_at_the_planned_size() {
        assert_eq!((standard_errors_at(PLANNED_UNITS, ALPHA) * 100.0).round(), 304.0);
    }
}
