//! Replays recorded steps under variants of the instruction, with no model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Entry, GuardKind, Instruction, Planned, RecordedStep, is_read_tool, proven_read};
use crate::units::{BasisPoints, estimate_tokens};

const MIN_CUT: BasisPoints = BasisPoints(1000);
const MIN_PRECISION: BasisPoints = BasisPoints(9900);
const MIN_SELECTIONS: u64 = 100;

/// One run of the rescoring.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scores {
    /// The version that was in force.
    pub instruction: Instruction,
    pub steps: usize,
    pub variants: Vec<Score>,
    pub promoted: Option<Instruction>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Score {
    pub variant: Variant,
    /// The tokens that the choice controls, under the variant and under the version in force.
    pub tokens: u64,
    pub tokens_in_force: u64,
    pub selections: u64,
    /// Selections of the call that the model really made next.
    pub right: u64,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    Withdraw(GuardKind),
    MaxEntries(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Promoted,
    Outdone,
    CutTooSmall,
    TooFewSelections,
    Imprecise,
}

impl Scores {
    /// Only steps that were planned under `instruction` count, so no steps can promote twice.
    pub fn new(instruction: &Instruction, steps: &[RecordedStep]) -> Self {
        let steps: Vec<&RecordedStep> =
            steps.iter().filter(|step| step.version == Some(instruction.version)).collect();
        let in_force: Vec<Replay> = steps.iter().map(|step| Replay::of(step, None)).collect();
        let withdrawals = instruction
            .guards
            .iter()
            .filter(|_| instruction.guards.len() > 1)
            .map(|kind| Variant::Withdraw(*kind));
        let lower = instruction
            .max_entries
            .checked_sub(1)
            .filter(|limit| *limit > 0)
            .map(Variant::MaxEntries);
        let mut variants: Vec<Score> = withdrawals
            .chain(lower)
            .map(|variant| Score::new(variant, &steps, &in_force))
            .collect();

        let winners = variants.iter_mut().filter(|score| score.standing == Standing::Outdone);
        let promoted = winners
            .min_by_key(|score| i128::from(score.tokens) - i128::from(score.tokens_in_force))
            .map(|score| {
                score.standing = Standing::Promoted;
                score.variant.applied_to(instruction)
            });
        Self { instruction: instruction.clone(), steps: steps.len(), variants, promoted }
    }
}

impl Score {
    fn new(variant: Variant, steps: &[&RecordedStep], in_force: &[Replay]) -> Self {
        let mut score = Self {
            variant,
            tokens: 0,
            tokens_in_force: 0,
            selections: 0,
            right: 0,
            standing: Standing::Outdone,
        };
        for (step, theirs) in steps.iter().zip(in_force) {
            let ours = Replay::of(step, Some(variant));
            // A model call that both would skip, or neither, is not the choice's doing.
            score.tokens +=
                ours.plan_tokens + if theirs.skips && !ours.skips { step.tokens } else { 0 };
            score.tokens_in_force +=
                theirs.plan_tokens + if ours.skips && !theirs.skips { step.tokens } else { 0 };
            score.selections += u64::from(ours.selects);
            score.right += u64::from(ours.right);
        }
        if BasisPoints::of(
            score.tokens_in_force.saturating_sub(score.tokens),
            score.tokens_in_force,
        ) < Some(MIN_CUT)
        {
            score.standing = Standing::CutTooSmall;
        } else if score.selections < MIN_SELECTIONS {
            score.standing = Standing::TooFewSelections;
        } else if BasisPoints::of(score.right, score.selections) < Some(MIN_PRECISION) {
            score.standing = Standing::Imprecise;
        }
        score
    }
}

impl Variant {
    fn applied_to(self, instruction: &Instruction) -> Instruction {
        let mut next = Instruction { version: instruction.version + 1, ..instruction.clone() };
        match self {
            Self::Withdraw(kind) => next.guards.retain(|offered| *offered != kind),
            Self::MaxEntries(limit) => next.max_entries = limit,
        }
        next
    }
}

/// How one step would have gone.
struct Replay {
    plan_tokens: u64,
    selects: bool,
    right: bool,
    /// It would rightly have saved the model call.
    skips: bool,
}

/// What is left of a plan under a variant, or under none.
#[derive(Clone, Copy)]
struct Sieve(Option<Variant>);

impl Sieve {
    fn keeps_part(self, kind: GuardKind) -> bool {
        self.0 != Some(Variant::Withdraw(kind))
    }

    /// A guard that loses its last part takes its entry with it.
    fn keeps_guard(self, kinds: &[GuardKind]) -> bool {
        kinds.is_empty() || kinds.iter().any(|kind| self.keeps_part(*kind))
    }

    fn keeps(self, entry: &Entry) -> bool {
        !matches!(self.0, Some(Variant::MaxEntries(limit)) if entry.position >= limit)
            && self.keeps_guard(&entry.guard.kinds())
    }

    /// The characters that the model would have written for these entries and their descendants.
    fn chars(self, entries: &[Entry]) -> usize {
        let written = |entry: &Entry| {
            let parts = entry.guard.0.iter().filter(|(kind, _)| self.keeps_part(**kind));
            let guard: serde_json::Value =
                parts.map(|(kind, operand)| (kind.to_string(), operand.clone())).collect();
            let spelled = json!({"label": "a", "after": "root", "tool": entry.call.tool, "args": entry.call.args, "guard": guard});
            let others = entry.others.iter().map(|call| json!(call));
            others.chain([spelled]).map(|json| json.to_string().chars().count() + 1).sum::<usize>()
        };
        entries
            .iter()
            .filter(|entry| self.keeps(entry))
            .map(|entry| written(entry) + self.chars(&entry.next))
            .sum()
    }
}

impl Replay {
    fn of(step: &RecordedStep, variant: Option<Variant>) -> Self {
        let sieve = Sieve(variant);
        let mut chars = 0;
        let mut eligible = Vec::new();
        for (check, taken) in step.checks.iter().zip(&step.taken) {
            if check.ancestors.is_empty() {
                chars += sieve.chars(&check.entries);
            } else if !check.ancestors.iter().all(|kinds| sieve.keeps_guard(kinds)) {
                continue;
            }
            for ((entry, verdicts), taken) in check.entries.iter().zip(&check.verdicts).zip(taken) {
                if sieve.keeps(entry)
                    && !entry.lacks_arguments()
                    && verdicts.iter().all(|(kind, passed)| *passed || !sieve.keeps_part(*kind))
                {
                    eligible.push((entry, *taken));
                }
            }
        }
        let selected = eligible.first().filter(|(entry, _)| {
            eligible.len() == 1 && !entry.guard.is_empty() && !step.interrupted
        });
        let reads = |call: &Planned| {
            is_read_tool(&call.tool) || (step.wide && proven_read(&call.tool, &call.args).is_some())
        };
        let right = selected.filter(|(_, taken)| *taken && !step.regretted);
        Self {
            plan_tokens: estimate_tokens(chars),
            selects: selected.is_some(),
            right: right.is_some(),
            skips: right.is_some_and(|(entry, _)| entry.calls().all(reads)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::super::{Checked, read_plans};
    use super::*;

    /// A step at which the model read `a`. Guard parts pass unless they are `failing`.
    fn step(plan: Value, failing: &[GuardKind]) -> RecordedStep {
        let entries = read_plans(&[Some(&plan.to_string())], false).concat();
        let verdicts = entries.iter().map(|entry| {
            entry.guard.kinds().into_iter().map(|kind| (kind, !failing.contains(&kind))).collect()
        });
        RecordedStep {
            version: Some(1),
            taken: vec![entries.iter().map(|entry| entry.call.args["path"] == "a").collect()],
            checks: vec![Checked {
                verdicts: verdicts.collect(),
                entries,
                result: String::new(),
                ancestors: Vec::new(),
            }],
            tokens: 10_000,
            ..RecordedStep::default()
        }
    }

    fn reading(path: &str, guard: Value) -> Value {
        json!({"label": path, "tool": "read", "args": {"path": path}, "guard": guard})
    }

    fn score(steps: &[RecordedStep], kind: GuardKind) -> Score {
        Scores::new(&Instruction::default(), steps)
            .variants
            .into_iter()
            .find(|score| score.variant == Variant::Withdraw(kind))
            .unwrap()
    }

    #[test]
    fn a_guard_kind_that_only_blocks_right_skips_is_withdrawn_after_100_selections() {
        let blocked = step(
            json!([reading("a", json!({"contains": "a", "file_exists": "a"}))]),
            &[GuardKind::FileExists],
        );
        let mut steps = vec![blocked; 100];
        let next = Scores::new(&Instruction::default(), &steps).promoted.unwrap();
        assert!(
            next.version == 2 && next.guards.len() == 5 && !next.text().contains("file_exists")
        );
        assert_eq!(Scores::new(&next, &steps).steps, 0);
        assert_eq!(score(&steps[1..], GuardKind::FileExists).standing, Standing::TooFewSelections);

        steps[0].regretted = true;
        assert_eq!(score(&steps, GuardKind::FileExists).standing, Standing::Promoted);
        steps[1].regretted = true;
        assert_eq!(score(&steps, GuardKind::FileExists).standing, Standing::Imprecise);
    }

    #[test]
    fn a_variant_pays_for_the_skips_that_it_would_lose() {
        let lost = score(
            &[step(json!([reading("a", json!({"contains": "a"}))]), &[])],
            GuardKind::Contains,
        );
        assert_eq!((lost.tokens, lost.tokens_in_force, lost.selections), (10_000, 23, 0));
    }

    #[test]
    fn an_entry_left_unguarded_goes_with_its_descendants_in_later_steps_too() {
        let mut child = reading("a", json!({"contains": "a"}));
        child["after"] = json!("b");
        assert_eq!(
            score(
                &[step(json!([reading("b", json!({"max_lines": 1})), child]), &[])],
                GuardKind::MaxLines
            )
            .tokens,
            0
        );

        let mut later = [step(json!([reading("a", json!({"contains": "a"}))]), &[])];
        later[0].checks[0].ancestors = vec![vec![GuardKind::MaxLines]];
        let [without_parent, unaffected] =
            [GuardKind::MaxLines, GuardKind::MinLines].map(|kind| score(&later, kind));
        assert_eq!(
            (without_parent.selections, unaffected.selections, unaffected.tokens),
            (0, 1, 0)
        );
    }

    #[test]
    fn the_cheapest_winner_is_promoted() {
        let plan = json!([
            reading("a", json!({"contains": "a"})),
            reading("b", json!({"exit_code": 1})),
            reading("a much longer path", json!({"max_lines": 1})),
        ]);
        let steps = vec![step(plan, &[GuardKind::ExitCode, GuardKind::MaxLines]); 100];
        assert_eq!(
            [GuardKind::ExitCode, GuardKind::MaxLines].map(|kind| score(&steps, kind).standing),
            [Standing::Outdone, Standing::Promoted]
        );
    }
}
