//! The proof that a shell line only reads.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use proxium_engine::plan::proven_commands;

const READS: [&str; 16] = [
    "ls",
    "cat src/a.rs | head -50",
    "sed -n '10,80p' a.py; sed -n '1,$p;/^def a/,/^def b/p' b.py",
    "rg -n -S \"fn (a|b)$\" -g '*.rs' --glob='!target' src 2>/dev/null | head -n 20",
    "grep -RIn -A3 --include='*.go' -e 'a b' . 2>&1",
    "cd /repo && git status --short",
    "git -C /repo --no-pager diff --stat HEAD~1 HEAD^ -- a.rs",
    "git log --oneline -5 --format='%h %s'",
    "find . -maxdepth 2 -type f \\( -name '*.rs' -o -name '*.md' \\) -mmin -5 -print",
    "nl -ba a.py | sed -n 1,40p",
    "ls -la missing 2> /dev/null || true",
    "pwd\nls",
    "wc -l a b | sort -rn | uniq -c | tail -n +2",
    "echo '---' \"a > b; $ é\"",
    "tree -L 2 -a",
    "git branch --show-current",
];

fn unsafe_lines() -> Vec<String> {
    include_str!("unsafe.txt")
        .lines()
        .filter(|line| !line.starts_with("# "))
        .map(|line| line.replace('⏎', "\n"))
        .collect()
}

#[test]
fn everyday_reads_are_proven() {
    for line in READS {
        assert!(proven_commands(line).is_some(), "{line}");
    }
    assert_eq!(proven_commands("cat 'a b' | wc -l").unwrap(), [["cat", "a b"], ["wc", "-l"]]);
}

#[test]
fn no_line_that_writes_runs_fetches_or_expands_is_proven() {
    let lines = unsafe_lines();
    let proven: Vec<_> = lines.iter().filter(|line| proven_commands(line).is_some()).collect();
    assert!(lines.len() >= 150 && proven.is_empty(), "{proven:#?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn adding_such_a_command_unproves_a_read(
        read in select(&READS[..]),
        joint in select(&[" && ", "; ", " | ", " || ", "\n", ";"][..]),
        part in select(unsafe_lines()),
        first: bool,
    ) {
        let twice = format!("{read}{joint}{read}");
        prop_assert!(proven_commands(&twice).is_some(), "{}", twice);
        let line = if first { format!("{part}{joint}{read}") } else { format!("{read}{joint}{part}") };
        prop_assert!(proven_commands(&line).is_none(), "{}", line);
    }

    #[test]
    fn so_does_adding_a_redirection_or_an_expansion(
        read in select(&READS[..]),
        part in select(&[" > out", " >>out", " &", " $(x)", " `x`", " $X", " \"$X\"", " *", " <(x)", " {a,b}", " ~", " <<<x", " 2>out"][..]),
    ) {
        let line = format!("{read}{part}");
        prop_assert!(proven_commands(&line).is_none(), "{}", line);
    }
}
