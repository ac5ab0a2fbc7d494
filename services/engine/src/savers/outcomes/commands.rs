//! Whether a shell line made a commit, and how the tests went that it ran.

use tree_sitter::{Node, Parser};

use super::TestRun;

/// The parser takes more than linear time to recover from some errors.
const MAX_LINE_BYTES: usize = 8192;
/// Programs that only run tests.
const TEST_RUNNERS: [&str; 12] = [
    "pytest",
    "py.test",
    "unittest",
    "tox",
    "jest",
    "vitest",
    "mocha",
    "rspec",
    "phpunit",
    "ctest",
    "gotestsum",
    "runtests.py",
];
/// Programs that run tests when they are given the task `test`.
const TASK_RUNNERS: [&str; 19] = [
    "cargo",
    "go",
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "deno",
    "make",
    "just",
    "mise",
    "mvn",
    "gradle",
    "gradlew",
    "dotnet",
    "swift",
    "mix",
    "bazel",
    "rake",
    "manage.py",
];
/// Programs that run the rest of their line.
const LAUNCHERS: [&str; 10] =
    ["env", "time", "timeout", "npx", "bunx", "uv", "poetry", "bundle", "run", "exec"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ran {
    /// A commit is known to have succeeded.
    pub has_committed: bool,
    pub tests: Option<TestRun>,
}

/// Spares most calls the parser.
pub(super) fn may_matter(arguments: &str) -> bool {
    ["commit", "test"].iter().chain(&TEST_RUNNERS).any(|word| arguments.contains(word))
}

/// `exit_code` is that of the whole line, if the agent shows it.
pub fn read_command(line: &str, output: &str, exit_code: Option<i64>) -> Ran {
    let mut ran = Ran::default();
    let mut parser = Parser::new();
    if line.len() > MAX_LINE_BYTES
        || parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_err()
    {
        return ran;
    }
    let Some(tree) = parser.parse(line, None) else { return ran };
    let commands = commands(tree.root_node());
    for (command, shows_failure) in &commands {
        let words = words(*command, line);
        let has_succeeded = *shows_failure && exit_code == Some(0);
        if is_commit(&words) {
            ran.has_committed |= has_succeeded || output.lines().any(names_a_new_commit);
        } else if is_test_run(&words) {
            let is_alone = |(other, _): &(Node<'_>, bool)| {
                other == command || self::words(*other, line).first() == Some(&"cd")
            };
            let has_failed =
                exit_code.is_some_and(|code| code != 0) && commands.iter().all(is_alone);
            ran.tests = Some(match (has_succeeded, has_failed) {
                (true, _) => TestRun::Passed,
                (_, true) => TestRun::Failed,
                _ => summary_in(output),
            });
        }
    }
    ran
}

/// Each command in order, with whether its failure would be the line's.
fn commands(root: Node<'_>) -> Vec<(Node<'_>, bool)> {
    let mut commands = Vec::new();
    let mut pending = vec![(root, true)];
    while let Some((node, shows_failure)) = pending.pop() {
        if node.kind() == "command" {
            commands.push((node, shows_failure));
            continue;
        }
        let children: Vec<Node<'_>> = node.children(&mut node.walk()).collect();
        let has = |operator: &str| children.iter().any(|child| child.kind() == operator);
        let last = children.iter().rfind(|child| child.is_named() && child.kind() != "comment");
        // What follows a here-document's marker on its line is a part of the redirection.
        let is_continued = children.iter().any(|child| {
            let mut cursor = child.walk();
            child.kind() == "heredoc_redirect"
                && child.children(&mut cursor).any(|part| matches!(part.kind(), "pipeline" | "||"))
        });
        for child in children.iter().rev() {
            let is_passed_on = match node.kind() {
                "list" => has("&&"),
                "program" | "subshell" | "pipeline" => Some(child) == last && !has("&"),
                "redirected_statement" => !is_continued,
                _ => false,
            };
            pending.push((*child, shows_failure && is_passed_on));
        }
    }
    commands
}

/// From the program's own name on, without its folder.
fn words<'a>(command: Node<'_>, line: &'a str) -> Vec<&'a str> {
    let mut cursor = command.walk();
    let parts = command.children(&mut cursor).filter_map(|part| line.get(part.byte_range()));
    let name = |word: &'a str| word.rsplit('/').next().unwrap_or(word);
    let is_launching = |word: &&'a str| {
        LAUNCHERS.contains(&name(word))
            || name(word).starts_with("python")
            || word.contains('=')
            || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
    };
    let mut words: Vec<&str> = parts.skip_while(is_launching).collect();
    if let Some(program) = words.first_mut() {
        *program = name(program);
    }
    words
}

fn is_commit(words: &[&str]) -> bool {
    let ["git", rest @ ..] = words else { return false };
    let mut rest = rest;
    while let ["-c" | "-C", _, after @ ..] = rest {
        rest = after;
    }
    rest.first() == Some(&"commit")
        && !rest.iter().any(|word| ["--dry-run", "--help"].contains(word))
}

fn is_test_run(words: &[&str]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let mut tasks = arguments.iter().filter(|word| **word != "run" && !word.starts_with('-'));
    let is_test = |task: &&str| task.split([':', '-']).next() == Some("test") || *task == "nextest";
    let runs_nothing = ["--help", "--version", "--no-run", "--collect-only", "-list"];
    let runs_tests = TEST_RUNNERS.contains(program)
        || (TASK_RUNNERS.contains(program) && tasks.next().is_some_and(is_test));
    runs_tests && !arguments.iter().any(|word| runs_nothing.contains(word))
}

/// Such as `[main 1a2b3c4] The message`.
fn names_a_new_commit(line: &str) -> bool {
    let place = line.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    let hash = place.and_then(|(place, _)| place.rsplit_once(' '));
    hash.is_some_and(|(_, hash)| {
        hash.len() >= 7 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

/// One failure fails the run. Only a summary of the whole run passes it, since a pipe may have cut the rest.
fn summary_in(output: &str) -> TestRun {
    let counts = |line: &str, noun: &str| {
        let words: Vec<&str> = line.split_whitespace().collect();
        words.windows(2).any(|pair| {
            pair[0].parse::<u32>().is_ok_and(|count| count > 0) && pair[1].starts_with(noun)
        })
    };
    let fails = |line: &str| {
        ["FAIL", "--- FAIL", "test result: FAILED"].iter().any(|mark| line.starts_with(mark))
            || counts(line, "failed")
            || counts(line, "failing")
            || (counts(line, "error") && line.contains(" in "))
    };
    let passes =
        |line: &str| line == "OK" || (counts(line, "passed") && !line.starts_with("test result"));
    if output.lines().any(fails) {
        TestRun::Failed
    } else if output.lines().any(passes) {
        TestRun::Passed
    } else {
        TestRun::Unknown
    }
}

#[cfg(test)]
mod tests {
    use super::TestRun::{Failed, Passed, Unknown};
    use super::*;

    #[test]
    fn a_commit_counts_only_where_it_is_known_to_have_succeeded() {
        for (line, output, code, expected) in [
            ("git commit -q -m x", "", Some(0), true),
            ("git commit -q -m x", "", None, false),
            ("git add . && git -C a commit -qm x && git log -1", "", Some(0), true),
            ("git commit -qm x; git status", "", Some(0), false),
            ("git commit -qm x || true", "", Some(0), false),
            ("git commit -m x | tail -1", "nothing to commit", Some(0), false),
            ("git commit -m x && git push", "[main 1a2b3c4] x\nrejected", Some(1), true),
            ("git commit -m \"$(cat <<'EOF'\ngo test; x\nEOF\n)\"", "", Some(0), true),
            ("echo 'git commit'", "[main 1a2b3c4] x", Some(0), false),
            ("git log --grep commit", "", Some(0), false),
            ("git commit --dry-run", "", Some(0), false),
        ] {
            let ran = read_command(line, output, code);
            assert_eq!(ran, Ran { has_committed: expected, tests: None }, "{line}");
        }
    }

    #[test]
    fn a_test_run_whose_result_cannot_be_told_is_unknown() {
        for (line, output, code, expected) in [
            ("cd a && CI=1 timeout 60 cargo test", "", Some(0), Some(Passed)),
            ("cd a && python -m pytest -q", "", Some(1), Some(Failed)),
            ("go test ./... 2>&1 | tail -3", "ok  a/b 0.1s", Some(0), Some(Unknown)),
            ("go test ./... 2>&1 | tail -3", "FAIL a/b", Some(0), Some(Failed)),
            ("pytest | tail -1", "== 12 passed in 1s ==", Some(0), Some(Passed)),
            ("npm run test:unit", "Tests: 1 failed, 3 passed", None, Some(Failed)),
            ("make lint && make test", "", Some(2), Some(Unknown)),
            ("npm test &", "", Some(0), Some(Unknown)),
            ("grep -r pytest . && test -f a", "", Some(0), None),
        ] {
            assert_eq!(read_command(line, output, code).tests, expected, "{line}");
        }
    }
}
