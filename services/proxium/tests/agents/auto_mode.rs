//! Plain `claude` in a terminal: its default model, and its default permission mode, which is auto.

use proxium_simulator::{Call, Move, Provider, Seen};
use serde_json::json;

use crate::local::scripted;
use crate::support::*;
use crate::terminal::Terminal;
use crate::workplace::Workplace;
use crate::{LAST_WORDS, has_tools};

fn bash(line: &str) -> Call {
    Call::new("Bash", json!({"command": line}))
}

fn then(call: Call, next: &Call) -> Call {
    call.planning(json!([{"tool": next.name, "args": next.args, "guard": {"min_lines": 1}}]))
}

/// Runs a session whose model makes these moves, one for each result so far.
async fn run(place: &Workplace, settings: serde_json::Value, moves: Vec<Move>) -> (App, Provider) {
    let app = App::new().await;
    let model = move |seen: &Seen| {
        let planned = moves.get(seen.results().len()).cloned();
        Move { thinks: true, ..planned.unwrap_or(Move::says(LAST_WORDS)) }
    };
    let provider = scripted(model).await;
    app.add_provider("mock", &provider, json!({"passthrough": true})).await;
    app.set(merged(json!({"mode": "skip", "min_samples": 1}), settings)).await;
    let mut terminal = Terminal::claude(place, &provider, &place.recipe(&app, "Claude Code")).await;
    terminal.say("Follow the trail.").await;
    terminal.wait_for(LAST_WORDS).await;
    (app, provider)
}

#[tokio::test]
async fn a_read_skips_and_the_providers_verdicts_still_decide_what_follows() {
    let place = Workplace::new();
    place.write("outside.txt", "not in the working folder\n");
    let read = |path: &str| Call::new("Read", json!({"file_path": place.home().join(path)}));
    let [a, b, c, outside] =
        ["repository/a.txt", "repository/b.txt", "repository/c.txt", "outside.txt"].map(read);
    let moves = vec![
        Move::calls([then(a.clone(), &b)]),
        Move::calls([then(b, &c)]),
        Move::says("This step is skipped."),
        Move::calls([bash("touch passed")]),
        Move { flagged: true, ..Move::calls([bash("touch flagged")]) },
        Move::calls([then(a, &outside)]),
        Move::calls([outside]),
    ];
    let (app, provider) = run(&place, json!({}), moves).await;

    let calls: Vec<_> = provider.seen().into_iter().filter(|seen| has_tools(seen)).collect();
    assert_eq!(
        calls.iter().map(|seen| seen.results().len()).collect::<Vec<_>>(),
        [0, 1, 3, 4, 5, 6, 7]
    );
    assert!(calls.iter().all(|seen| seen.body["safeguards"][0]["type"] == "dangerous_tool_use"));
    let results = calls[6].results();
    assert!(
        results[2].contains("the end of the trail") && results[4].contains("denied"),
        "{results:?}"
    );
    assert!(
        place.repository().join("passed").exists() && !place.repository().join("flagged").exists()
    );
    assert_has!(app.report().await, {"skips": 1, "decided_skips": 1, "regrets": 0, "withheld": {"safeguards": 1}});
    let mut session = app.owner_session().await;
    for (path, words) in
        [("/requests", ">skipped<"), ("/plan-reuse", "could not skip: in auto mode")]
    {
        let page = session.get(path).await.text;
        assert!(page.contains(words), "{page}");
    }
}

/// Every program and flag that Proxium lets skip in auto mode, and each kind of quoting and joining.
const SHELL_READS: [&str; 27] = [
    "cat -bnsv a.txt ./b.txt",
    "head -n 1 a.txt; head -n1 a.txt; head -c 3 a.txt; head -c3 a.txt; head -20 a.txt",
    "tail -n +1 a.txt && tail -n1 a.txt && tail -c 3 a.txt && tail -c3 a.txt && tail -5 a.txt",
    "wc -clmw a.txt || pwd",
    "nl -ba a.txt | sed -n '1,2p; 4p'",
    "sed -n 1p a.txt b.txt",
    "ls -1aAdFhlrRSt .",
    "cat a.txt | sort -nru | uniq -c",
    "echo ---\necho \"=== a ===\"",
    "grep -cEHhiIlnorvw now . 2>/dev/null",
    "grep -F -A1 -B 1 -C1 -m 2 now a.txt 2>&1",
    "grep -r -e now --include '*.txt' --exclude='*.rs' --exclude-dir target .",
    r#"grep -n "now\|end" a.txt"#,
    "rg -cFHilnoSvw now .",
    "rg -A 1 -B1 -C 1 -m1 -e '^now \\w+\\(?' -g '*.txt' --glob='!x' -t txt --type txt .",
    "rg --count --files-with-matches --fixed-strings --ignore-case --line-number --no-heading now .",
    "rg -n \"a|b; <c> & 'd' #e\" a.txt",
    "find . -mindepth 1 -maxdepth 2 -type f -not -path '*/x/*' -name '*.txt' -o -iname 'A*'",
    "git blame -- a.txt",
    "git diff --cached --name-only HEAD -- a.txt; git diff --staged --name-status; git diff --stat HEAD~0",
    "git grep -Filnw now -- a.txt; git grep -E now",
    "git log -5 -p --oneline --stat -- a.txt; git log -n 1 --name-only; git log --name-status",
    "git ls-files",
    "git show HEAD:a.txt; git show --stat --oneline HEAD -- a.txt; git show --name-only; git show --name-status",
    "git status -sb",
    "git status --porcelain; git status --short",
    "cat 'a name (with) [brackets].txt'",
];

#[tokio::test]
async fn every_shell_read_that_skips_is_one_that_claude_code_runs_with_no_verdict() {
    let place = Workplace::new();
    let git = "git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Start";
    succeed(std::process::Command::new("sh").args(["-c", git]).current_dir(place.repository()));
    let read = Call::new("Read", json!({"file_path": place.repository().join("a.txt")}));
    // The first line is the sample that opens the gate.
    let lines = ["pwd"].into_iter().chain(SHELL_READS);
    let moves = lines
        .flat_map(|line| [then(read.clone(), &bash(line)), bash(line)])
        .map(|call| Move::calls([call]));
    let (app, provider) = run(&place, json!({"wide": true}), moves.collect()).await;
    assert_has!(app.report().await, {"samples": 1, "skips": SHELL_READS.len(), "regrets": 0, "withheld": {}});
    assert!(provider.seen().iter().all(|seen| !seen.results().concat().contains("denied")));
}
