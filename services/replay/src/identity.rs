//! Which steps are copies of one call. Forks, resumes and subagents repeat earlier steps, some under new ids,
//! and some relays give every answer the same id.

use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Run, Step};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Identity {
    content: u64,
    /// It decides where one of the two steps has no `stamp`.
    name: u64,
    /// A time that copies keep.
    stamp: Option<u64>,
}

fn hash<'a>(seed: u64, parts: impl IntoIterator<Item = &'a str>) -> u64 {
    parts.into_iter().fold(seed, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed))
}

impl Identity {
    /// `stamp` is empty if the transcript has none.
    pub(crate) fn of(step: &Step, name: &str, stamp: &str) -> Self {
        let first_call = step.calls.first().map(|call| call.args.to_string()).unwrap_or_default();
        Self {
            content: hash(step.usage().context(), [step.text.as_str(), &first_call]),
            name: hash(0, [name]),
            stamp: (!stamp.is_empty()).then(|| hash(0, [stamp])),
        }
    }

    /// For a name that is unique, where a copy may lack some of what was said.
    pub(crate) fn named(step: &Step, name: &str) -> Self {
        Self { content: hash(step.usage().context(), [name]), ..Self::default() }
    }
}

#[derive(Default)]
pub(crate) struct Counted {
    /// By content and name: whether one of these had no stamp.
    named: HashMap<(u64, u64), bool>,
    stamped: HashSet<(u64, u64)>,
    ids: HashSet<u64>,
    /// Each step's running counts, together with its thread.
    in_threads: HashSet<u64>,
}

impl Counted {
    /// Returns the places of the steps that no earlier run had.
    pub(crate) fn add(&mut self, run: &Run) -> Vec<usize> {
        let steps = run.steps.iter().enumerate();
        let new_steps: Vec<usize> =
            steps.filter(|(_, step)| !self.contains(run, step)).map(|(at, _)| at).collect();
        for step in &run.steps {
            self.insert(run, step);
        }
        new_steps
    }

    fn contains(&self, run: &Run, step: &Step) -> bool {
        let Identity { content, name, stamp } = step.identity;
        let named = self.named.get(&(content, name));
        let has_identity = match stamp {
            Some(stamp) => self.stamped.contains(&(content, stamp)) || named == Some(&true),
            None => named.is_some(),
        };
        if has_identity {
            return true;
        }
        if !step.id.is_empty() {
            return self.ids.contains(&id_key(step));
        }
        run.ancestors.iter().any(|thread| self.in_threads.contains(&thread_key(step, thread)))
    }

    fn insert(&mut self, run: &Run, step: &Step) {
        let Identity { content, name, stamp } = step.identity;
        *self.named.entry((content, name)).or_default() |= stamp.is_none();
        self.stamped.extend(stamp.map(|stamp| (content, stamp)));
        if !step.id.is_empty() {
            self.ids.insert(id_key(step));
        }
        if !step.running_counts.is_empty() {
            self.in_threads.insert(thread_key(step, &run.thread));
        }
    }
}

fn id_key(step: &Step) -> u64 {
    hash(step.usage().context(), [step.id.as_str()])
}

fn thread_key(step: &Step, thread: &str) -> u64 {
    hash(step.usage().context(), [step.running_counts.as_str(), thread])
}
