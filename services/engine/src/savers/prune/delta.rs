//! The difference between two of a conversation's states. A call changes little, however long the conversation is.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::State;
use super::state::{Listed, Stage};
use crate::units::Money;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Delta {
    /// The new state, less its two lists.
    rest: State,
    /// If present, each applied mark counts one more call at this rate, unless it is in `idle`.
    read_rate: Option<Money>,
    /// Outputs that were not in the request, by place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    idle: Vec<Range<usize>>,
    /// Outputs that are new, or changed in any other way, by place.
    changed: Vec<(usize, Listed)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dropped_thinking: Vec<u64>,
}

impl Delta {
    /// The lists of a state only grow. Any `read_rate` gives a right result, and that of the call a small one.
    pub(crate) fn between(old: &State, new: &State, read_rate: Option<Money>) -> Self {
        let rest = State {
            outputs: Vec::new(),
            dropped_thinking: Vec::new(),
            turns: new.turns,
            argument: new.argument,
            explained_argument: new.explained_argument,
            legend: new.legend,
            legend_in_history: new.legend_in_history,
            last_inventory_tokens: new.last_inventory_tokens,
        };
        let is_new = |block: &u64| old.dropped_thinking.binary_search(block).is_err();
        let dropped_thinking = new.dropped_thinking.iter().copied().filter(is_new).collect();
        let mut delta = Self { rest, read_rate, dropped_thinking, ..Self::default() };
        let mut is_in_idle_run = false;
        for (place, output) in new.outputs.iter().enumerate() {
            let before = old.outputs.get(place);
            let is_unchanged = before == Some(output);
            if is_unchanged && (output.applied().is_none() || read_rate.is_none()) {
                continue;
            }
            match delta.idle.last_mut() {
                Some(run) if is_unchanged && is_in_idle_run => run.end = place + 1,
                _ if is_unchanged => delta.idle.push(place..place + 1),
                _ if before
                    .is_some_and(|before| benefited(before.clone(), read_rate) == *output) => {}
                _ => delta.changed.push((place, output.clone())),
            }
            is_in_idle_run = is_unchanged;
        }
        delta
    }

    pub(crate) fn applied_to(self, old: State) -> State {
        let mut idle = self.idle.iter().peekable();
        let outputs = old.outputs.into_iter().enumerate().map(|(place, output)| {
            while idle.next_if(|run| run.end <= place).is_some() {}
            let is_idle = idle.peek().is_some_and(|run| run.contains(&place));
            benefited(output, self.read_rate.filter(|_| !is_idle))
        });
        let mut outputs: Vec<Listed> = outputs.collect();
        for (place, output) in self.changed {
            match outputs.get_mut(place) {
                Some(earlier) => *earlier = output,
                None => outputs.push(output),
            }
        }
        let mut dropped_thinking = old.dropped_thinking;
        dropped_thinking.extend(self.dropped_thinking);
        dropped_thinking.sort();
        State { outputs, dropped_thinking, ..self.rest }
    }
}

fn benefited(mut output: Listed, read_rate: Option<Money>) -> Listed {
    let applied = output.mark.as_mut().filter(|mark| mark.stage == Stage::Applied);
    if let Some((mark, read_rate)) = applied.zip(read_rate) {
        mark.count_benefit(read_rate);
    }
    output
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::state::Marked;
    use super::*;

    const RATE: Money = Money(100_000_000);

    fn output(kind: u8) -> Listed {
        let marked = |stage| Some(Marked { stage, removed_tokens: 500, ..Marked::default() });
        let mark = [None, marked(Stage::Waiting), marked(Stage::Applied), marked(Stage::Applied)];
        Listed { mark: mark[usize::from(kind)].clone(), ..Listed::default() }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_stored_delta_gives_the_new_state_back(
            changes in prop::collection::vec((0..4_u8, 0..6_u8), 0..30),
            added in prop::collection::vec(0..4_u8, 0..3),
            read_rate in prop::sample::select(vec![None, Some(RATE), Some(Money(7))]),
        ) {
            let outputs = changes.iter().map(|(kind, _)| output(*kind)).collect();
            let old = State { outputs, dropped_thinking: vec![2, 5], ..State::default() };
            let changed = changes.iter().map(|(kind, change)| match change {
                0..4 => output(*change),
                _ => benefited(output(*kind), Some(RATE)),
            });
            let outputs = changed.chain(added.into_iter().map(output)).collect();
            let new = State { outputs, dropped_thinking: vec![1, 2, 3, 5], turns: 9, ..State::default() };
            let stored = serde_json::to_vec(&Delta::between(&old, &new, read_rate)).unwrap();
            prop_assert_eq!(serde_json::from_slice::<Delta>(&stored).unwrap().applied_to(old), new);
        }
    }
}
