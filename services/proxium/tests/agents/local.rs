//! The real agents, started by `proxium local`.

use proxium_simulator::{Call, Move, Provider, Raw, Seen};
use serde_json::json;

use crate::support::*;
use crate::terminal::Terminal;
use crate::workplace::{OWN_KEY, PROXIUM, Workplace};
use crate::{LAST_WORDS, has_tools};

pub(crate) async fn scripted(model: impl Fn(&Seen) -> Move + Send + Sync + 'static) -> Provider {
    let provider = Provider::recording(move |seen| match seen.uri.path().starts_with("/v1/") {
        true if has_tools(seen) => model(seen).into(),
        true => Move::says("A title").into(),
        false => Raw::error(403, "no way out").into(),
    });
    provider.await.unwrap()
}

/// The model reads a large file, marks it while it reads a small one, and ends. With `thinks`, the mark is an argument.
async fn check_pruned_run(
    place: &Workplace,
    line: &str,
    thinks: bool,
    read: impl Fn(&str) -> Call + Send + Sync + 'static,
) -> (Provider, String) {
    place.write("repository/big.txt", &listing("big", 60));
    let provider = scripted(move |seen| {
        let (mark, mut call) = (format!("PRUNE: {}", seen.listed().concat()), read("c.txt"));
        let answer = match seen.results().len() {
            0 => Move::calls([read("big.txt")]),
            1 if thinks => {
                call.args["proxium_prune"] = json!(mark);
                Move::calls([call])
            }
            1 => saying(&mark, call),
            _ => Move::says(&format!("{LAST_WORDS}\n{mark}")),
        };
        Move { thinks, ..answer }
    });
    let provider = provider.await;
    let output = place.run_local(&provider, &format!("--prune {line}")).await;
    assert!(
        output.contains(LAST_WORDS)
            && output.contains("Pruning: saved")
            && !output.contains("PRUNE"),
        "{output}"
    );
    let calls: Vec<_> = provider.seen().into_iter().filter(|seen| has_tools(seen)).collect();
    let results = calls.last().unwrap().results();
    assert!(
        calls.len() == 3 && calls[1].contains("big line 59") && results[0].starts_with("[pruned: "),
        "{results:?}"
    );
    assert!(!calls[2].contains("big line") && format!("{:?}", calls[2].headers).contains(OWN_KEY));
    let id = &calls[1].listed()[0];
    let in_histories = place
        .shell(
            &provider,
            &format!("sh -c 'rg -l -uuu \"PRUNE: {id}\" ~ --glob \"!node_modules\"; true'"),
        )
        .await;
    assert_eq!(in_histories, "");
    (provider, output)
}

#[tokio::test]
async fn claude_code_has_an_output_pruned_and_its_transcript_replays() {
    for (flags, thinks) in [("", false), ("--drop-thinking", true)] {
        let place = Workplace::new();
        let (repository, line) = (
            place.repository(),
            format!(
                "{flags} -- claude -p Go --output-format stream-json --verbose --allowedTools Read"
            ),
        );
        let (provider, _) = check_pruned_run(&place, &line, thinks, move |file| {
            Call::new("Read", json!({"file_path": repository.join(file)}))
        })
        .await;
        assert_has!(place.replay(&provider, "").await, {"runs": 1, "steps": 3, "agents": [{"agent": "claude-code"}]});
    }
}

#[tokio::test]
async fn codex_has_an_output_pruned_in_both_modes_and_its_rollouts_replay() {
    let (place, line) = (Workplace::new(), "-- codex exec --json --skip-git-repo-check");
    let function = |file: &str| {
        Call::new("exec_command", json!({"cmd": format!("cat {file}"), "login": false}))
    };
    check_pruned_run(&place, &format!("{line} --model gpt-5.5 Go"), false, function).await;
    let script = |file: &str| {
        Call::new(
            "exec",
            json!(format!(
                "text((await tools.exec_command({{cmd: 'cat {file}', login: false}})).output)"
            )),
        )
    };
    let (provider, _) = check_pruned_run(&place, &format!("{line} Go"), false, script).await;
    assert_has!(place.replay(&provider, "").await, {"runs": 2, "steps": 6, "agents": [{"agent": "codex"}]});
}

#[tokio::test]
async fn opencode_has_an_output_pruned_and_its_export_replays() {
    let place = Workplace::new();
    let (repository, line) =
        (place.repository(), "-- opencode run --pure --format json --model openai/m Go");
    let (provider, output) = check_pruned_run(&place, line, false, move |file| {
        Call::new("read", json!({"filePath": repository.join(file)}))
    })
    .await;
    let session = output.split("\"sessionID\":\"").nth(1).unwrap().split('"').next().unwrap();
    place.shell(&provider, &format!("opencode export --pure {session} > export.json")).await;
    assert_has!(place.replay(&provider, "export.json").await, {"runs": 1, "steps": 3, "agents": [{"agent": "opencode"}]});
    let exported = place.replay(&provider, "--by project export.json").await;
    assert_has!(exported["rows"], [{"key": place.repository(), "steps": 3}]);
    assert_eq!(
        place.replay(&provider, "--by project").await,
        exported,
        "its own store gives the same"
    );
}

#[tokio::test]
async fn claude_code_skips_on_a_file_that_exists() {
    let place = Workplace::new();
    let repository = place.repository();
    let provider = scripted(move |seen| {
        let (files, step) = (["a.txt", "b.txt", "c.txt", "missing.txt"], seen.results().len());
        let args = |step: usize| json!({"file_path": repository.join(files[step])});
        match step {
            3 => Move::says(LAST_WORDS),
            _ => Move::calls([Call::new("Read", args(step)).planning(
                json!([{"tool": "Read", "args": args(step + 1), "guard": {"file_exists": files[step + 1]}}]),
            )]),
        }
    });
    let provider = provider.await;
    let output = place
        .run_local(
            &provider,
            "--plan-reuse skip --min-samples 1 -- claude -p Go --allowedTools Read",
        )
        .await;
    let steps: Vec<usize> = provider
        .seen()
        .iter()
        .filter(|seen| has_tools(seen))
        .map(|seen| seen.results().len())
        .collect();
    assert!(
        steps == [0, 1, 3] && output.contains("1 skipped, 1 of 1 samples matched"),
        "{steps:?} {output}"
    );
    assert_has!(place.replay(&provider, "").await, {"steps": 3});
}

#[tokio::test]
async fn replay_does_not_bill_opencode_for_a_skip() {
    let place = Workplace::new();
    let repository = place.repository();
    let provider = scripted(move |seen| {
        let (files, step) = (["a.txt", "b.txt", "c.txt", "missing.txt"], seen.results().len());
        let args = |step: usize| json!({"filePath": repository.join(files[step])});
        if step == 3 {
            return Move::says(LAST_WORDS);
        }
        let guard = json!({"file_exists": files[step + 1]});
        let plan = json!([{"tool": "read", "args": args(step + 1), "guard": guard}]);
        Move::calls([Call::new("read", args(step)).planning(plan)])
    });
    let provider = provider.await;
    let line = "--plan-reuse skip --min-samples 1 -- opencode run --pure --model openai/m Go";
    let output = place.run_local(&provider, line).await;
    assert!(output.contains("1 skipped"), "{output}");
    assert_has!(place.replay(&provider, "").await, {"steps": 3});
}

#[tokio::test]
async fn each_agent_finishes_under_the_autopilot_and_the_summary_says_what_each_saver_did() {
    let place = Workplace::new();
    place.write("repository/big.txt", &listing("big", 60));
    let big = place.repository().join("big.txt");
    let script = "text((await tools.exec_command({cmd: 'cat big.txt', login: false})).output)";
    for (line, call) in [
        ("claude -p Go", Call::new("Read", json!({"file_path": big}))),
        ("codex exec --skip-git-repo-check Go", Call::new("exec", json!(script))),
        ("opencode run --pure --model openai/m Go", Call::new("read", json!({"filePath": big}))),
    ] {
        let provider = scripted(move |seen| match seen.results().len() {
            0 => thinking([call.clone()]),
            _ => Move::says(LAST_WORDS),
        })
        .await;
        let output = place.run_local(&provider, &format!("-- {line}")).await;
        for words in [
            LAST_WORDS,
            "Plan reuse: watching",
            "Pruning: watching",
            "Cache keeping: cannot act",
            "Saved net, all in",
        ] {
            assert!(output.contains(words), "{words}: {output}");
        }
        assert!(provider.seen().iter().all(|seen| !seen.is_instructed()), "{line}");
    }
}

#[tokio::test]
async fn claude_code_shows_the_status_line() {
    let place = Workplace::new();
    let line = json!({"type": "command", "command": format!("{PROXIUM} stats --status-line"), "refreshInterval": 1});
    place.write(".claude/settings.json", &json!({"statusLine": line}).to_string());
    let provider = scripted(|_| Move::says(LAST_WORDS)).await;
    let start = format!("{PROXIUM} local --auto --upstream {} -- claude", provider.base_url());
    let mut terminal = Terminal::claude(&place, &provider, &start).await;
    terminal.wait_for("Proxium: no calls in this session").await;
    terminal.say("Hello there.").await;
    terminal.wait_for("saved net · cache warm for").await;
}
