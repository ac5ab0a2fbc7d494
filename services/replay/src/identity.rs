//! Which steps are copies of one call. Forks, resumes and subagents repeat earlier steps, some under new ids,
//! and some relays give every answer the same id.

use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Step;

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
}

impl Counted {
    pub(crate) fn contains(&self, step: &Step) -> bool {
        let Identity { content, name, stamp } = step.identity;
        let named = self.named.get(&(content, name));
        stamp.map_or(named.is_some(), |stamp| {
            self.stamped.contains(&(content, stamp)) || named == Some(&true)
        })
    }

    pub(crate) fn insert(&mut self, step: &Step) {
        let Identity { content, name, stamp } = step.identity;
        *self.named.entry((content, name)).or_default() |= stamp.is_none();
        self.stamped.extend(stamp.map(|stamp| (content, stamp)));
    }
}
