//! Names for projects and sessions that a reader can tell apart.

use std::collections::{BTreeMap, HashMap};

use chrono::NaiveDate;

/// A longer path is shown by its end.
const MAX_WHOLE_PATH_CHARS: usize = 32;
const MAX_FIRST_WORDS_CHARS: usize = 60;

/// The starts of texts that an agent sends as if the user had said them.
const AGENTS_OWN_TEXTS: [&str; 2] = ["# AGENTS.md instructions", "Caveat: The messages below"];

/// What a session was about.
#[derive(Debug, Default)]
pub(crate) struct SessionFacts {
    pub(crate) project: String,
    pub(crate) first_day: Option<NaiveDate>,
    pub(crate) first_words: String,
}

/// Each path's name: itself if it is short, or else the shortest end that no other path has.
pub(crate) fn project_names(paths: &[&str]) -> BTreeMap<String, String> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for end in paths.iter().copied().flat_map(ends) {
        *counts.entry(end).or_default() += 1;
    }
    let name = |path: &str| match ends(path).find(|end| counts.get(*end) == Some(&1)) {
        Some(end) if end != path && path.chars().count() > MAX_WHOLE_PATH_CHARS => {
            format!("…{end}")
        }
        _ => path.to_owned(),
    };
    paths.iter().map(|&path| (path.to_owned(), name(path))).collect()
}

/// The ends of a path that start at a separator, the shortest first.
fn ends(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices(['/', '\\']).map(move |(at, _)| &path[at..]).filter(|end| end.len() > 1)
}

/// The start of what the user typed, on one line. Empty if the agent wrote all of the message.
pub(crate) fn first_words(message: &str) -> String {
    let mut text = message.trim_start();
    while let Some(rest) = after_tagged_block(text) {
        text = rest.trim_start();
    }
    if AGENTS_OWN_TEXTS.iter().any(|start| text.starts_with(start)) {
        return String::new();
    }
    let words: Vec<&str> = text.split_whitespace().take(MAX_FIRST_WORDS_CHARS).collect();
    let line = words.join(" ");
    match line.char_indices().nth(MAX_FIRST_WORDS_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// Agents put their own context before the user's words, as `<name>…</name>`.
fn after_tagged_block(text: &str) -> Option<&str> {
    let (name, rest) = text.strip_prefix('<')?.split_once(['>', ' '])?;
    let (_, after) = rest.split_once(format!("</{name}>").as_str())?;
    Some(after)
}
