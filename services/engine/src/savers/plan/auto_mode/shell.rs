//! The shell reads that Claude Code passes by its own rules.
//!
//! That is narrower than what [`proven_commands`] allows: `rg --files`, `git -C` and `sed -n '/a/p'` only read,
//! yet need a verdict. The tests of the real agent run every program and flag listed here.

use std::sync::LazyLock;

use regex::Regex;

use crate::savers::plan::proven_commands;

struct Program {
    /// With its subcommand, if it has one.
    name: &'static str,
    /// Letters that take no value, and can be joined as in `-rn`.
    letters: &'static str,
    /// Letters that a number follows, as in `-A3` or `-A 3`.
    counts: &'static str,
    /// Other flags that take no value.
    switches: &'static [&'static str],
    /// Flags that a pattern or a name follows.
    options: &'static [&'static str],
}

const PLAIN: Program = Program { name: "", letters: "", counts: "", switches: &[], options: &[] };

const PROGRAMS: [Program; 19] = [
    Program { name: "cat", letters: "bnsv", ..PLAIN },
    Program { name: "head", counts: "cn", ..PLAIN },
    Program { name: "tail", counts: "cn", ..PLAIN },
    Program { name: "wc", letters: "clmw", ..PLAIN },
    Program { name: "nl", switches: &["-ba"], ..PLAIN },
    Program { name: "ls", letters: "1aAdFhlrRSt", ..PLAIN },
    Program { name: "pwd", ..PLAIN },
    Program { name: "sort", letters: "nru", ..PLAIN },
    Program { name: "uniq", letters: "c", ..PLAIN },
    Program {
        name: "grep",
        letters: "cEFHhiIlnorvw",
        counts: "ABCm",
        options: &["-e", "--include", "--exclude", "--exclude-dir"],
        ..PLAIN
    },
    Program {
        name: "rg",
        letters: "cFHilnoSvw",
        counts: "ABCm",
        switches: &[
            "--count",
            "--files-with-matches",
            "--fixed-strings",
            "--ignore-case",
            "--line-number",
            "--no-heading",
        ],
        options: &["-e", "-g", "-t", "--glob", "--type"],
    },
    Program {
        name: "find",
        switches: &["-not", "-o"],
        options: &["-iname", "-maxdepth", "-mindepth", "-name", "-path", "-type"],
        ..PLAIN
    },
    Program { name: "git blame", switches: &["--"], ..PLAIN },
    Program {
        name: "git diff",
        switches: &["--", "--cached", "--name-only", "--name-status", "--staged", "--stat"],
        ..PLAIN
    },
    Program { name: "git grep", letters: "EFilnw", switches: &["--"], ..PLAIN },
    Program {
        name: "git log",
        switches: &["--", "-p", "--name-only", "--name-status", "--oneline", "--stat"],
        options: &["-n"],
        ..PLAIN
    },
    Program { name: "git ls-files", ..PLAIN },
    Program {
        name: "git show",
        switches: &["--", "--name-only", "--name-status", "--oneline", "--stat"],
        ..PLAIN
    },
    Program { name: "git status", letters: "bs", switches: &["--porcelain", "--short"], ..PLAIN },
];
/// These take a bare number as a flag, as in `head -20`.
const NUMBER_FLAG: [&str; 3] = ["head", "tail", "git log"];
const MAX_COMMANDS: usize = 12;

/// Claude Code distrusts a backslash outside quotes, a quoted line break or `~`, and `$` or `{` anywhere.
static PLAIN_LINE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let bare = r"[\w \n./:=,+@%^~|&;>-]";
    let single_quoted = r"'[^'\n$`{~]*'";
    let double_quoted = r#""(?:[^"\\\n$`{~]|\\[^"\n$`{~])*""#;
    Regex::new(&format!("^(?:{bare}|{single_quoted}|{double_quoted})*$")).ok()
});
static LINE_RANGES: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new("^[0-9]+(?:,[0-9]+)?p(?:; ?[0-9]+(?:,[0-9]+)?p)*$").ok());

/// The words of the line that could name a file, if Claude Code passes all else about it.
pub(super) fn operands(line: &str) -> Option<Vec<String>> {
    let commands = proven_commands(line)?;
    let has_quoted_flag = line.contains("'-") || line.contains("\"-");
    if commands.len() > MAX_COMMANDS || has_quoted_flag || !PLAIN_LINE.as_ref()?.is_match(line) {
        return None;
    }
    let mut operands = Vec::new();
    for command in &commands {
        let words: Vec<&str> = command.iter().map(String::as_str).collect();
        operands.extend(operands_of_command(&words)?.into_iter().map(str::to_owned));
    }
    Some(operands)
}

fn operands_of_command<'a>(words: &[&'a str]) -> Option<Vec<&'a str>> {
    let (name, arguments) = match words {
        ["echo", ..] => return Some(Vec::new()),
        ["sed", "-n", script, files @ ..] => {
            return LINE_RANGES.as_ref()?.is_match(script).then(|| files.to_vec());
        }
        ["git", subcommand, rest @ ..] => (format!("git {subcommand}"), rest),
        [program, rest @ ..] => ((*program).to_owned(), rest),
        [] => return None,
    };
    PROGRAMS.iter().find(|program| program.name == name)?.operands(arguments)
}

impl Program {
    fn operands<'a>(&self, arguments: &[&'a str]) -> Option<Vec<&'a str>> {
        let mut operands = Vec::new();
        let mut words = arguments.iter().copied();
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix('-') else {
                operands.push(word);
                continue;
            };
            let counted = flag.strip_prefix(|letter| self.counts.contains(letter));
            let with_value = word
                .split_once('=')
                .filter(|(name, _)| name.starts_with("--") && self.options.contains(name));
            if self.options.contains(&word) {
                operands.push(words.next().filter(|value| !value.starts_with('-'))?);
            } else if let Some((_, value)) = with_value {
                operands.push(value);
            } else if counted == Some("") {
                words.next().filter(|count| is_number(count.trim_start_matches('+')))?;
            } else if !(counted.is_some_and(is_number) || self.is_switch(word, flag)) {
                return None;
            }
        }
        Some(operands)
    }

    fn is_switch(&self, word: &str, flag: &str) -> bool {
        self.switches.contains(&word)
            || (!flag.is_empty() && flag.chars().all(|letter| self.letters.contains(letter)))
            || (NUMBER_FLAG.contains(&self.name) && is_number(flag))
    }
}

fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}
