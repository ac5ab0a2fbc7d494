//! Which steps a model with perfect foresight could have written ahead.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use aho_corasick::AhoCorasick;
use proxium_engine::agents::own_output;
use proxium_engine::plan::{MAX_CHAIN, Named, is_read_tool, proven_read};
use serde_json::Value;

use crate::{Call, Run, Step};

const PATH_ARGUMENTS: [&str; 3] = ["file_path", "filePath", "path"];
/// Longer words are compared by their start, which bounds the search's work for each byte.
const MAX_WORD: usize = 40;

/// The least setting under which a step can be skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Plain,
    Wide,
}

/// What a read is aimed at.
#[derive(Default)]
struct Target {
    /// The last two parts of each path, and the names in each pattern.
    words: Vec<String>,
    file: String,
    lines: Option<RangeInclusive<u64>>,
    is_shell: bool,
}

/// For each step, whether it is skipped under `reach`.
pub fn skippable_steps(run: &Run) -> impl Fn(Reach) -> Vec<bool> {
    let targets: Vec<Option<Vec<Target>>> =
        (0..run.steps.len()).map(|at| targets(&run.steps, at)).collect();
    let words: BTreeSet<&str> = targets
        .iter()
        .flatten()
        .flatten()
        .flat_map(|target| &target.words)
        .map(String::as_str)
        .collect();
    let words: Vec<&str> = words.into_iter().collect();
    let first_seen = first_seen(run, &words);
    let reaches: Vec<Option<Reach>> = (targets.iter().enumerate())
        .map(|(at, targets)| {
            let is_known = |word: &String| {
                words.binary_search(&word.as_str()).is_ok_and(|word| first_seen[word] < at)
            };
            reach(targets.as_ref()?, &run.steps[at - 1], is_known)
        })
        .collect();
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
fn targets(steps: &[Step], at: usize) -> Option<Vec<Target>> {
    let before = &steps[at.checked_sub(1)?];
    let step = &steps[at];
    let may_skip = !before.calls.is_empty()
        && before.user.is_empty()
        && (1..=MAX_CHAIN).contains(&step.calls.len());
    (may_skip && at + 1 < steps.len()).then(|| step.calls.iter().map(Target::of).collect())?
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

fn reach(targets: &[Target], before: &Step, is_known: impl Fn(&String) -> bool) -> Option<Reach> {
    let needs_result = |target: &Target| {
        target.lines.is_some() || (!target.is_shell && !target.words.iter().all(&is_known))
    };
    let searches =
        before.calls.iter().filter(|call| targets.iter().any(needs_result) && is_search(call));
    let results: Vec<(String, bool)> =
        searches.map(|call| own_output(&call.tool, &call.result)).collect();
    let named: Vec<Named<'_>> = results.iter().map(|(text, _)| Named::in_text(text)).collect();
    let reaches = targets.iter().map(|target| {
        let names_file =
            |named: &Named<'_>| named.paths.iter().any(|path| same_file(path, &target.file));
        // A range around a line that the last result found could not have been written before it.
        let names_line = |named: &Named<'_>| {
            let is_inside =
                |lines: &RangeInclusive<u64>| named.lines.iter().any(|line| lines.contains(line));
            (named.paths.is_empty() || names_file(named))
                && target.lines.as_ref().is_some_and(is_inside)
        };
        let needs_file = !target.words.iter().all(&is_known);
        let needs_line = named.iter().any(names_line);
        let binds = |(named, (_, partial)): (&Named<'_>, &(String, bool))| {
            !partial
                && (!needs_file || (named.paths.len() == 1 && names_file(named)))
                && (!needs_line || (named.lines.len() == 1 && names_line(named)))
        };
        match (needs_file || needs_line, target.is_shell) {
            (false, false) if targets.len() == 1 => Some(Reach::Plain),
            (false, _) => Some(Reach::Wide),
            // Only a whole argument can come from a result, and never a part of a command.
            (true, is_shell) => {
                (!is_shell && named.iter().zip(&results).any(binds)).then_some(Reach::Wide)
            }
        }
    });
    reaches.collect::<Option<Vec<Reach>>>()?.into_iter().max()
}

fn is_search(call: &Call) -> bool {
    let line = [&call.args, &call.args["command"], &call.args["cmd"]]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or_default();
    ["grep", "glob"].contains(&call.tool.to_lowercase().as_str())
        || ["rg ", "grep ", "find "].iter().any(|program| line.contains(program))
}

fn same_file(named: &str, read: &str) -> bool {
    let [a, b] = [named, read].map(|path| std::path::Path::new(path.trim_start_matches("./")));
    !read.is_empty() && (a.ends_with(b) || b.ends_with(a))
}

impl Target {
    fn of(call: &Call) -> Option<Self> {
        let mut target = Self::default();
        if !is_read_tool(&call.tool) {
            target.is_shell = true;
            proven_read(&call.tool, &call.args)?
                .iter()
                .for_each(|command| target.add_command(command));
            return Some(target);
        }
        for (name, value) in call.args.as_object()? {
            match value.as_str() {
                Some(path) if PATH_ARGUMENTS.contains(&name.as_str()) => target.add_path(path),
                Some(pattern) if !["output_mode", "type"].contains(&name.as_str()) => {
                    target.add_pattern(pattern)
                }
                _ => {}
            }
        }
        let [offset, limit] = ["offset", "limit"].map(|name| call.args[name].as_u64());
        target.lines = offset.map(|offset| offset..=offset.saturating_add(limit.unwrap_or(2000)));
        Some(target)
    }

    fn add_command(&mut self, command: &[String]) {
        let operands = match command {
            [program, ..] if program == "echo" || program == "cd" => return,
            [program, _, script, files @ ..] if program == "sed" => {
                let mut numbers = script
                    .split(|c: char| !c.is_ascii_digit())
                    .filter_map(|number| number.parse::<u64>().ok());
                self.lines =
                    numbers.next().map(|first| first..=numbers.next_back().unwrap_or(first));
                files
            }
            [program, flag, _, _, rest @ ..] if program == "git" && flag == "-C" => rest,
            [program, _, rest @ ..] if program == "git" => rest,
            _ => command.get(1..).unwrap_or_default(),
        };
        for operand in
            operands.iter().filter(|word| !word.starts_with('-') && !word.starts_with("HEAD"))
        {
            let is_path = operand.contains(['/', '.'])
                && operand.chars().all(|c| c.is_alphanumeric() || "_./@+-".contains(c));
            if is_path { self.add_path(operand) } else { self.add_pattern(operand) }
        }
    }

    fn add_path(&mut self, path: &str) {
        path.clone_into(&mut self.file);
        path.rsplit('/')
            .filter(|part| !part.is_empty() && *part != ".")
            .take(2)
            .for_each(|part| self.add_word(part));
    }

    fn add_pattern(&mut self, pattern: &str) {
        // The letter after a backslash is part of the pattern's syntax.
        let pieces = pattern
            .split('\\')
            .enumerate()
            .map(|(at, piece)| piece.get(usize::from(at > 0)..).unwrap_or(piece));
        let names =
            pieces.flat_map(|piece| piece.split(|c: char| !c.is_alphanumeric() && c != '_'));
        names
            .filter(|name| name.len() >= 3 && !name.starts_with(|c: char| c.is_ascii_digit()))
            .for_each(|name| self.add_word(name));
    }

    fn add_word(&mut self, word: &str) {
        self.words.push(word[..word.floor_char_boundary(MAX_WORD)].to_owned());
    }
}
