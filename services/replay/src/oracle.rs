//! Which of a run's steps a model with perfect foresight could have written ahead.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;
use proxium_engine::agents::own_output;
use proxium_engine::plan::{MAX_CHAIN, Reach, Reads, is_search};
use serde_json::Value;

use crate::{Run, Step};

/// For each step, whether it is skipped under `reach`.
pub fn skippable_steps(run: &Run) -> impl Fn(Reach) -> Vec<bool> {
    let reads: Vec<Option<Reads>> = (0..run.steps.len()).map(|at| reads(&run.steps, at)).collect();
    let words: BTreeSet<&str> = reads.iter().flatten().flat_map(Reads::words).collect();
    let words: Vec<&str> = words.into_iter().collect();
    let first_seen = first_seen(run, &words);
    let reach_of = |(at, reads): (usize, &Option<Reads>)| {
        let is_known =
            |word: &str| words.binary_search(&word).is_ok_and(|word| first_seen[word] < at);
        reads.as_ref()?.reach(is_known, || searches(&run.steps[at - 1]))
    };
    let reaches: Vec<Option<Reach>> = reads.iter().enumerate().map(reach_of).collect();
    move |allowed| {
        let mut chain = 0;
        let skips = reaches.iter().zip(&run.steps).map(|(reach, step)| {
            let skips = reach.is_some_and(|reach| reach <= allowed)
                && chain + step.calls.len() <= MAX_CHAIN;
            chain = if skips { chain + step.calls.len() } else { 0 };
            skips
        });
        skips.collect()
    }
}

/// Present if the step is nothing but reads, follows results alone, and is followed by a real call.
fn reads(steps: &[Step], at: usize) -> Option<Reads> {
    let before = &steps[at.checked_sub(1)?];
    if before.calls.is_empty() || !before.user.is_empty() || at + 1 == steps.len() {
        return None;
    }
    Reads::of(steps[at].calls.iter().map(|call| (call.tool.as_str(), &call.args)))
}

fn searches(step: &Step) -> Vec<(String, bool)> {
    let searches = step.calls.iter().filter(|call| is_search(&call.tool, &call.args));
    searches.map(|call| own_output(&call.tool, &call.result)).collect()
}

/// For each word, the first step whose answer could be written knowing it. A result is known to the step after its own.
fn first_seen(run: &Run, words: &[&str]) -> Vec<usize> {
    let mut first = vec![usize::MAX; words.len()];
    let Some(finder) = AhoCorasick::new(words).ok().filter(|_| !words.is_empty()) else {
        return first;
    };
    let mut note = |text: &str, at: usize| {
        for found in finder.find_overlapping_iter(text) {
            first[found.pattern()] = first[found.pattern()].min(at);
        }
    };
    note(&run.task, 0);
    for (at, step) in run.steps.iter().enumerate() {
        note(&step.text, at);
        note(&step.user, at + 1);
        for call in &step.calls {
            let values = call
                .args
                .as_object()
                .into_iter()
                .flat_map(|args| args.values())
                .chain([&call.args]);
            values.filter_map(Value::as_str).for_each(|text| note(text, at));
            note(&call.result, at + 1);
        }
    }
    first
}
