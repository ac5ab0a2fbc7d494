//! The proof's interval, on seeded trials in which it is read after every batch.

use proxium_engine::proof::{ArmSums, OutcomeSums, Proof, Verdict, add_sums};
use proxium_engine::units::BasisPoints;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const TRIALS: u64 = 1000;
const BATCHES: usize = 40;
const BATCH: usize = 100;
/// Costs then vary a little more than their mean, as those of recorded runs do.
const USUAL_SIGMA: f64 = 1.0;
/// The dearest hundredth of the runs is then over a third of the bill.
const HEAVY_SIGMA: f64 = 2.0;

fn lognormal(sigma: f64) -> impl Fn(&mut SmallRng) -> f64 {
    move |random| {
        let radius = (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt();
        1e9 * (sigma * radius * (std::f64::consts::TAU * random.random::<f64>()).cos()).exp()
    }
}

fn unit(is_held_out: bool, share: u16, cost: f64) -> ArmSums {
    ArmSums {
        is_held_out,
        share: BasisPoints(share),
        units: 1,
        cost,
        cost_squared: cost * cost,
        ..ArmSums::default()
    }
}

/// How many trials ever gave an interval that left out the true saving.
fn misses(saving: f64, share: u16, cost: impl Fn(&mut SmallRng) -> f64) -> usize {
    let trial = |seed: &u64| {
        let mut random = SmallRng::seed_from_u64(*seed);
        let mut sums = Vec::new();
        (0..BATCHES).any(|_| {
            for _ in 0..BATCH {
                let is_held_out = random.random_range(0..10_000) < share;
                let factor = if is_held_out { 1.0 } else { 1.0 - saving };
                add_sums(&mut sums, unit(is_held_out, share, cost(&mut random) * factor));
            }
            let proof = Proof::new(&sums, &[]);
            let is_missed = proof
                .saving
                .is_some_and(|interval| !(interval.low..=interval.high).contains(&saving));
            assert!(saving != 0.0 || is_missed == (proof.verdict != Verdict::Unclear));
            is_missed
        })
    };
    let missed = (0..TRIALS).filter(trial).count();
    println!("saving {saving}, share {share}: {missed} of {TRIALS}");
    missed
}

#[test]
fn a_true_saving_stays_inside_the_interval_in_nineteen_trials_of_twenty() {
    assert!(misses(0.2, 5000, lognormal(USUAL_SIGMA)) <= 50);
}

#[test]
fn a_far_heavier_tail_misleads_no_more_often() {
    for (saving, share) in [(0.2, 5000), (0.2, 1000)] {
        assert!(misses(saving, share, lognormal(HEAVY_SIGMA)) <= 50);
    }
}

/// How many trials ever gave a verdict that `counts`. The treated cost `factor` times as much, and fail `more` often.
fn verdicts(
    share: u16,
    sigma: f64,
    (factor, more): (f64, f64),
    counts: fn(Verdict) -> bool,
) -> usize {
    let trial = |seed: &u64| {
        let mut random = SmallRng::seed_from_u64(*seed);
        let mut sums = Vec::new();
        let mut outcomes = [false, true].map(|is_held_out| OutcomeSums {
            is_held_out,
            share: BasisPoints(share),
            ..OutcomeSums::default()
        });
        (0..BATCHES).any(|_| {
            for _ in 0..BATCH {
                let is_held_out = random.random_range(0..10_000) < share;
                let (factor, more) = if is_held_out { (1.0, 0.0) } else { (factor, more) };
                add_sums(
                    &mut sums,
                    unit(is_held_out, share, factor * lognormal(sigma)(&mut random)),
                );
                let has_failed = random.random_bool(0.3 + more);
                let arm = &mut outcomes[usize::from(is_held_out)].counts;
                arm.sessions += 1;
                arm.ended_in_error += i64::from(has_failed);
                arm.committed += i64::from(!has_failed && random.random_bool(0.5));
                arm.posted_successes += i64::from(!has_failed && random.random_bool(0.05));
            }
            counts(Proof::new(&sums, &outcomes).verdict)
        })
    };
    let found = (0..TRIALS).filter(trial).count();
    println!("share {share}, sigma {sigma}, factor {factor}: {found} of {TRIALS}");
    found
}

#[test]
fn with_no_effect_on_cost_or_outcomes_at_most_one_trial_in_twenty_ever_gives_a_verdict() {
    for (share, sigma) in
        [(5000, USUAL_SIGMA), (1000, USUAL_SIGMA), (5000, HEAVY_SIGMA), (1000, HEAVY_SIGMA)]
    {
        assert!(verdicts(share, sigma, (1.0, 0.0), |verdict| verdict != Verdict::Unclear) <= 50);
    }
}

#[test]
fn half_the_cost_with_ten_points_more_failures_is_harm_in_nine_trials_of_ten() {
    assert!(verdicts(5000, USUAL_SIGMA, (0.5, 0.1), |verdict| verdict == Verdict::Harms) >= 900);
}

fn units(count: usize, is_held_out: bool, share: u16, cost: f64) -> Vec<ArmSums> {
    (0..count)
        .map(|place| unit(is_held_out, share, cost * (0.9 + 0.2 * (place % 2) as f64)))
        .collect()
}

#[test]
fn a_change_of_the_share_while_runs_get_dearer_is_no_saving() {
    let cheap = [units(100, true, 1000, 1e9), units(900, false, 1000, 1e9)];
    let dear = [units(500, true, 5000, 5e9), units(500, false, 5000, 5e9)];
    let proof = Proof::new(&[cheap.concat(), dear.concat()].concat(), &[]);
    assert!(proof.saving.unwrap().share.abs() < 1e-9 && proof.verdict == Verdict::Unclear);
}

#[test]
fn cheap_runs_under_a_share_that_held_none_out_are_no_saving() {
    let dear = [units(500, true, 5000, 1e10), units(500, false, 5000, 1e10)].concat();
    let proof = Proof::new(&[dear, units(1000, false, 10, 1e9)].concat(), &[]);
    assert!(proof.saving.unwrap().share.abs() < 1e-9 && proof.verdict == Verdict::Unclear);
}

#[test]
fn too_few_units_unpriced_calls_or_a_lopsided_split_give_no_verdict() {
    let split = |held_out, treated| {
        [units(held_out, true, 5000, 2e9), units(treated, false, 5000, 1e9)].concat()
    };
    assert_eq!(Proof::new(&split(100, 100), &[]).verdict, Verdict::Saves);
    let with_unpriced = |assumed: f64| {
        let call = ArmSums { unpriced_calls: 1, assumed, ..unit(false, 5000, assumed) };
        [split(100, 100), vec![call]].concat()
    };
    assert_eq!(Proof::new(&with_unpriced(1e6), &[]).verdict, Verdict::Saves);
    let unpriced = with_unpriced(2e9);
    for (sums, warning) in [
        (split(99, 100), ""),
        (unpriced, "1 call had no price"),
        (split(100, 300), "The split is lopsided"),
    ] {
        let proof = Proof::new(&sums, &[]);
        assert!(
            proof.saving.is_none()
                && proof.verdict == Verdict::Unclear
                && proof.warnings.concat().starts_with(warning)
        );
    }
}
