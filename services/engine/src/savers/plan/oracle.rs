//! Which answers a model with perfect foresight could have written ahead. The watch and replay both go by this.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::{MAX_CHAIN, Named, is_read_tool, proven_read};

const PATH_ARGUMENTS: [&str; 3] = ["file_path", "filePath", "path"];
/// Longer words are compared by their start, which bounds the search's work for each byte.
const MAX_WORD: usize = 40;

/// The least setting under which an answer can be skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Plain,
    Wide,
}

/// An answer that is nothing but reads.
pub struct Reads(Vec<Target>);

/// What a read is aimed at.
#[derive(Default)]
struct Target {
    /// The last two parts of each path, and the names in each pattern.
    words: Vec<String>,
    file: String,
    lines: Option<RangeInclusive<u64>>,
    is_shell: bool,
}

impl Reads {
    /// From each call's tool and arguments.
    pub fn of<'a>(calls: impl ExactSizeIterator<Item = (&'a str, &'a Value)>) -> Option<Self> {
        if !(1..=MAX_CHAIN).contains(&calls.len()) {
            return None;
        }
        calls.map(|(tool, args)| Target::of(tool, args)).collect::<Option<_>>().map(Self)
    }

    /// What the model must have seen to write them.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|target| &target.words).map(String::as_str)
    }

    /// `is_known` says whether the model had seen a word when it wrote the answer before. `searches` gives the
    /// output of each search in that answer, and whether part of it is missing.
    pub fn reach(
        &self,
        is_known: impl Fn(&str) -> bool,
        searches: impl FnOnce() -> Vec<(String, bool)>,
    ) -> Option<Reach> {
        let is_new = |target: &Target| !target.words.iter().all(|word| is_known(word));
        let targets: Vec<(&Target, bool)> =
            self.0.iter().map(|target| (target, is_new(target))).collect();
        let needs_results = targets
            .iter()
            .any(|(target, is_new)| target.lines.is_some() || (!target.is_shell && *is_new));
        let results = if needs_results { searches() } else { Vec::new() };
        let named: Vec<(Named<'_>, bool)> =
            results.iter().map(|(text, is_partial)| (Named::in_text(text), *is_partial)).collect();
        let least = if targets.len() == 1 { Reach::Plain } else { Reach::Wide };
        targets.iter().try_fold(least, |reach, (target, is_new)| {
            Some(reach.max(target.reach(*is_new, &named)?))
        })
    }
}

pub fn is_search(tool: &str, args: &Value) -> bool {
    let line = [args, &args["command"], &args["cmd"]]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or_default();
    ["grep", "glob"].contains(&tool.to_lowercase().as_str())
        || ["rg ", "grep ", "find "].iter().any(|program| line.contains(program))
}

fn same_file(named: &str, read: &str) -> bool {
    let [a, b] = [named, read].map(|path| std::path::Path::new(path.trim_start_matches("./")));
    !read.is_empty() && (a.ends_with(b) || b.ends_with(a))
}

impl Target {
    /// `searches` has what each search before it named, and whether part of that search's output is missing.
    fn reach(&self, needs_file: bool, searches: &[(Named<'_>, bool)]) -> Option<Reach> {
        let names_file =
            |named: &Named<'_>| named.paths.iter().any(|path| same_file(path, &self.file));
        // A range around a line that the last result found could not have been written before it.
        let names_line = |named: &Named<'_>| {
            let is_inside =
                |lines: &RangeInclusive<u64>| named.lines.iter().any(|line| lines.contains(line));
            (named.paths.is_empty() || names_file(named))
                && self.lines.as_ref().is_some_and(is_inside)
        };
        let needs_line = searches.iter().any(|(named, _)| names_line(named));
        if !needs_file && !needs_line {
            return Some(if self.is_shell { Reach::Wide } else { Reach::Plain });
        }
        let binds = |(named, is_partial): &(Named<'_>, bool)| {
            !is_partial
                && (!needs_file || (named.paths.len() == 1 && names_file(named)))
                && (!needs_line || (named.lines.len() == 1 && names_line(named)))
        };
        // Only a whole argument can come from a result, and never a part of a command.
        (!self.is_shell && searches.iter().any(binds)).then_some(Reach::Wide)
    }

    fn of(tool: &str, args: &Value) -> Option<Self> {
        let mut target = Self::default();
        if !is_read_tool(tool) {
            target.is_shell = true;
            proven_read(tool, args)?.iter().for_each(|command| target.add_command(command));
            return Some(target);
        }
        for (name, value) in args.as_object()? {
            match value.as_str() {
                Some(path) if PATH_ARGUMENTS.contains(&name.as_str()) => target.add_path(path),
                Some(pattern) if !["output_mode", "type"].contains(&name.as_str()) => {
                    target.add_pattern(pattern)
                }
                _ => {}
            }
        }
        let [offset, limit] = ["offset", "limit"].map(|name| args[name].as_u64());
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
