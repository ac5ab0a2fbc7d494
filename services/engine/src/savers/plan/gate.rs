//! The two gates, as pure transitions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Settings;
use crate::units::BasisPoints;

/// Whether a pair has earned the right to skip. Its counts start again whenever it closes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PairGate {
    pub open: bool,
    pub samples: u64,
    pub matches: u64,
    /// Matches that were the answer's only call, so that a skip would have saved the whole answer.
    pub lone_matches: u64,
    /// When the first of these samples came, in Unix milliseconds.
    pub since_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed_by: Option<Closing>,
    /// [`Self::could_open_soon`] at the last sample. Pods load the counts again when this changes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_near: bool,
    decided: u64,
    /// Which of the decided skips were regrets, counted from 1.
    regrets: Vec<u64>,
}

/// Why a gate's counts last started again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Closing {
    Regrets,
    /// By hand, or by a change of the plans' style.
    Reset,
}

impl PairGate {
    pub(super) fn closed(by: Closing) -> Self {
        Self { closed_by: Some(by), ..Self::default() }
    }

    pub fn sample(&mut self, matched: bool, alone: bool, settings: &Settings) {
        self.samples += 1;
        self.matches += u64::from(matched);
        self.lone_matches += u64::from(matched && alone);
        self.open |=
            self.samples >= u64::from(settings.min_samples.get()) && self.is_precise(settings);
        self.is_near = self.could_open_soon(settings);
    }

    /// Only then does an answer wait until its sample is booked.
    pub(super) fn could_open_soon(&self, settings: &Settings) -> bool {
        /// More samples than come while a batch is booked and the pods hear of it.
        const SOON: u64 = 200;
        let at_best =
            Self { samples: self.samples + SOON, matches: self.matches + SOON, ..Self::default() };
        !self.open
            && at_best.samples >= u64::from(settings.min_samples.get())
            && at_best.is_precise(settings)
    }

    pub(crate) fn judge(&mut self, regret: bool, settings: &Settings) {
        // A verdict on a skip from before the gate closed belongs to no window.
        if !self.open {
            return;
        }
        let window = u64::from(settings.regret_window.get());
        self.decided += 1;
        self.regrets.retain(|at| at + window > self.decided);
        if regret {
            self.regrets.push(self.decided);
            if self.regrets.len() as u64 * BasisPoints::WHOLE
                > u64::from(settings.max_regret_bp.0) * window
            {
                *self = Self::closed(Closing::Regrets);
            }
        }
    }

    /// Whether under a tenth of its matches were a whole answer.
    pub fn only_delays(&self) -> bool {
        self.lone_matches * 10 < self.matches
    }

    pub fn precision(&self) -> Option<BasisPoints> {
        BasisPoints::of(self.matches, self.samples)
    }

    pub fn is_precise(&self, settings: &Settings) -> bool {
        self.precision().is_none_or(|precision| precision >= settings.min_precision_bp)
    }

    /// Decided skips in the regret window, and the regrets among them.
    pub fn recent(&self, settings: &Settings) -> (u64, u64) {
        let window = u64::from(settings.regret_window.get());
        (
            self.decided.min(window),
            self.regrets.iter().filter(|at| *at + window > self.decided).count() as u64,
        )
    }
}

/// Whether a model writes enough plans to be worth asking.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FillGate {
    pub closed: bool,
    pub last_window: Option<BasisPoints>,
    /// Answers so far in this window, or since the gate closed.
    answers: u32,
    usable: u32,
}

impl FillGate {
    pub fn instructs(&self, settings: &Settings) -> bool {
        !self.closed || settings.min_fill_bp.0 == 0
    }

    /// Counts an answer with tool calls. `usable` is `None` if it did not get the instruction.
    pub fn count(&mut self, usable: Option<bool>, settings: &Settings) {
        if self.closed && self.instructs(settings) {
            self.start_over(false);
        }
        if self.closed {
            self.answers += 1;
            if self.answers >= settings.fill_retry.get() {
                self.start_over(false);
            }
        } else if let Some(usable) = usable {
            self.answers += 1;
            self.usable += u32::from(usable);
            if self.answers >= settings.fill_window.get() {
                self.last_window = BasisPoints::of(self.usable.into(), self.answers.into());
                self.start_over(self.last_window < Some(settings.min_fill_bp));
            }
        }
    }

    /// While it is closed, the answers left until it tries another window.
    pub fn retry_in(&self, settings: &Settings) -> Option<u32> {
        (!self.instructs(settings)).then(|| settings.fill_retry.get().saturating_sub(self.answers))
    }

    fn start_over(&mut self, closed: bool) {
        *self = Self { closed, last_window: self.last_window, answers: 0, usable: 0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_is_near_only_while_a_run_of_matches_could_open_it() {
        let is_near = |(matches, misses)| sampled(matches, misses).is_near;
        assert_eq!(
            [(299, 0), (300, 0), (499, 0), (500, 0), (400, 6), (400, 7)].map(is_near),
            [false, true, true, false, true, false]
        );
    }

    fn sampled(matches: u32, misses: u32) -> PairGate {
        let mut gate = PairGate::default();
        (0..misses + matches).for_each(|n| gate.sample(n >= misses, true, &Settings::default()));
        gate
    }

    #[test]
    fn a_gate_opens_at_500_samples_and_99_percent() {
        assert!(!sampled(499, 0).open);
        assert!(sampled(500, 0).open);
        assert!(sampled(495, 5).open);
        assert!(!sampled(494, 6).open);
        assert!(!sampled(593, 6).open);
        assert!(sampled(594, 6).open);
    }

    #[test]
    fn the_third_regret_in_the_window_closes_it_and_empties_it() {
        for good_skips in [0, 197] {
            let (mut gate, settings) = (sampled(500, 0), Settings::default());
            gate.judge(true, &settings);
            (0..good_skips).for_each(|_| gate.judge(false, &settings));
            gate.judge(true, &settings);
            assert_eq!((gate.open, gate.recent(&settings)), (true, (good_skips + 2, 2)));
            gate.judge(true, &settings);
            assert_eq!(gate, PairGate::closed(Closing::Regrets));
            gate.judge(true, &settings);
            assert_eq!(gate, PairGate::closed(Closing::Regrets));
        }
    }

    #[test]
    fn a_regret_leaves_the_window_after_200_skips() {
        let (mut gate, settings) = (sampled(500, 0), Settings::default());
        (1..=201).for_each(|n| gate.judge([1, 200, 201].contains(&n), &settings));
        assert_eq!((gate.open, gate.recent(&settings)), (true, (200, 2)));
    }

    #[test]
    fn changed_thresholds_take_effect_at_the_next_sample_or_regret() {
        let mut gate = sampled(10, 0);
        let changed = Settings {
            min_samples: 5.try_into().unwrap(),
            max_regret_bp: BasisPoints(0),
            ..Settings::default()
        };
        assert!(!gate.open);
        gate.sample(true, true, &changed);
        gate.judge(false, &changed);
        assert!(gate.open);
        gate.judge(true, &changed);
        assert!(!gate.open);
    }

    fn filled(usable: u32, settings: &Settings) -> FillGate {
        let mut gate = FillGate::default();
        (0..50).for_each(|n| gate.count(Some(n < usable), settings));
        gate
    }

    #[test]
    fn a_fill_gate_closes_under_a_fifth_and_tries_again_after_500_answers() {
        let settings = Settings::default();
        assert!(filled(10, &settings).instructs(&settings));
        let mut gate = filled(9, &settings);
        assert_eq!((gate.instructs(&settings), gate.last_window), (false, Some(BasisPoints(1800))));
        (0..499).for_each(|_| gate.count(None, &settings));
        assert_eq!(gate.retry_in(&settings), Some(1));
        gate.count(None, &settings);
        assert!(gate.instructs(&settings));
    }

    #[test]
    fn a_minimum_of_zero_never_closes_a_fill_gate() {
        let never = Settings { min_fill_bp: BasisPoints(0), ..Settings::default() };
        assert!(!filled(0, &never).closed);
        assert!(filled(0, &Settings::default()).instructs(&never));
    }

    #[test]
    fn answers_without_the_instruction_fill_no_window() {
        let mut gate = FillGate::default();
        (0..60).for_each(|_| gate.count(None, &Settings::default()));
        assert_eq!(gate, FillGate::default());
    }
}
