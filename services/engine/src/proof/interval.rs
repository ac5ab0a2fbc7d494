//! An asymptotic confidence sequence (Waudby-Smith and others, arXiv:2103.06476) for the ratio of two means.

use super::{ArmSums, Saving, mean};

const ALPHA: f64 = 0.05;
/// The interval is narrowest, for its cost in width, at this many units.
const PLANNED_UNITS: f64 = 4000.0;
/// A verdict that needs more units than this is not in sight.
const MAX_UNITS: f64 = 1e7;

/// The logarithm of the treated mean over the holdout's, which is nearer to normal than the ratio itself.
#[derive(Clone, Copy)]
pub(super) struct LogRatio {
    value: f64,
    standard_error: f64,
}

impl LogRatio {
    pub(super) fn of(treated: &[ArmSums], held_out: &[ArmSums]) -> Option<Self> {
        let (treated_mean, treated_variance) = log_mean(treated)?;
        let (holdout_mean, holdout_variance) = log_mean(held_out)?;
        Some(Self {
            value: treated_mean - holdout_mean,
            standard_error: (treated_variance + holdout_variance).sqrt(),
        })
    }

    pub(super) fn saving(self, units: i64) -> Saving {
        let half_width = self.standard_error * standard_errors_at(units as f64);
        let saving = |log_ratio: f64| 1.0 - log_ratio.exp();
        Saving {
            share: saving(self.value),
            low: saving(self.value + half_width),
            high: saving(self.value - half_width),
        }
    }

    /// The number of units at which the interval around such a saving would leave out zero.
    pub(super) fn units_to_tell(self, saving: f64, units: i64) -> Option<i64> {
        let effect = (1.0 - saving).ln().abs();
        let units = units as f64;
        let half_width =
            |at: f64| self.standard_error * (units / at).sqrt() * standard_errors_at(at);
        let sizes = std::iter::successors(Some(units), |size| {
            Some(size * 1.02).filter(|size| *size < MAX_UNITS)
        });
        sizes.into_iter().find(|size| half_width(*size) < effect).map(|size| size.ceil() as i64)
    }
}

/// The logarithm of an arm's mean cost, and the variance of that.
fn log_mean(arm: &[ArmSums]) -> Option<(f64, f64)> {
    let units = arm.iter().map(|sums| sums.units as f64).sum::<f64>();
    let mean = mean(arm, |sums| sums.cost).filter(|mean| *mean > 0.0 && units > 1.0)?;
    let weight: f64 = arm.iter().map(|sums| sums.weight() * sums.units as f64).sum();
    let deviations = |sums: &ArmSums| {
        sums.cost_squared - 2.0 * mean * sums.cost + mean * mean * sums.units as f64
    };
    let spread: f64 =
        arm.iter().map(|sums| sums.weight().powi(2) * deviations(sums).max(0.0)).sum();
    Some((mean.ln(), spread / (weight * mean).powi(2) * units / (units - 1.0)))
}

/// The interval's half-width.
fn standard_errors_at(units: f64) -> f64 {
    let rho_squared = (-2.0 * ALPHA.ln() + (1.0 - 2.0 * ALPHA.ln()).ln()) / PLANNED_UNITS;
    let x = units * rho_squared;
    (2.0 * (x + 1.0) / x * ((x + 1.0).sqrt() / ALPHA).ln()).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_half_width_is_about_three_standard_errors_at_the_planned_size() {
        assert_eq!((standard_errors_at(PLANNED_UNITS) * 100.0).round(), 304.0);
    }
}
