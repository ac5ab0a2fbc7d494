//! The real agents, with wide plans.

use proxium_simulator::{Call, Move, Provider, Raw};
use serde_json::{Value, json};

use crate::support::*;
use crate::workplace::Workplace;
use crate::{LAST_WORDS, has_tools};

/// The model makes `calls` for a.txt, b.txt and c.txt, and plans each step beside the one before.
async fn check_one_skip(agent: &str, arguments: &str, pair: &str, calls: fn(&str) -> Vec<Call>) {
    let (app, place, width) = (App::new().await, Workplace::new(), calls("").len());
    let provider = Provider::recording(move |seen| {
        let (files, step) = (["a.txt", "b.txt", "c.txt"], seen.results().len() / width);
        let Some(mut now) = files.get(step).filter(|_| has_tools(seen)).map(|file| calls(file))
        else {
            return if seen.uri.path().starts_with("/v1/") {
                Move::says(LAST_WORDS).into()
            } else {
                Raw::error(403, "no way out").into()
            };
        };
        if let Some(next) = files.get(step + 1) {
            let planned: Value = calls(next)
                .iter()
                .map(|call| json!({"tool": call.name, "args": call.args}))
                .collect();
            let plan = json!([{"calls": planned, "guard": {"contains": next}}]);
            match now[0].args.as_str() {
                Some(script) => now[0].args = json!(format!("{script}\n// proxium_next: {plan}")),
                None => now[0].args["proxium_next"] = plan,
            }
        }
        Move { thinks: true, ..Move::calls(now) }.into()
    });
    let provider = provider.await.unwrap();
    app.add_provider("mock", &provider, json!({"passthrough": true})).await;
    app.set(json!({"mode": "skip", "min_samples": 1, "wide": true})).await;
    let output = place.run(&app, &provider, agent, arguments).await;
    assert!(output.contains(LAST_WORDS) && !output.contains("proxium_next"), "{output}");
    let seen: Vec<_> = provider.seen().into_iter().filter(|seen| has_tools(seen)).collect();
    assert_has!(app.report().await, {"samples": 1, "skips": 1, "regrets": 0, "errors": 0, "repairs": {}, "pairs": [{"pair": pair}]});
    let results = seen[2].results();
    assert!(
        seen.len() == 3
            && results.len() == 3 * width
            && results.concat().contains("the end of the trail"),
        "{results:?}"
    );
    assert!(seen.windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[tokio::test]
async fn claude_code_with_its_default_tools_skips_a_shell_search() {
    let search =
        |file: &str| vec![Call::new("Bash", json!({"command": format!("rg -n e {file}")}))];
    check_one_skip(
        "Claude Code",
        "-p Go --output-format stream-json --verbose",
        "Bash:read|contains",
        search,
    )
    .await;
}

#[tokio::test]
async fn codex_skips_a_group_of_reads() {
    let group = |file: &str| {
        ["cat", "wc -l"]
            .map(|program| {
                Call::new(
                    "exec_command",
                    json!({"cmd": format!("{program} {file}"), "login": false}),
                )
            })
            .into()
    };
    check_one_skip(
        "Codex",
        "exec --json --skip-git-repo-check --model gpt-5.5 Go",
        "group|contains",
        group,
    )
    .await;
}

#[tokio::test]
async fn codex_skips_a_read_in_code_mode() {
    let script = |file: &str| {
        vec![Call::new(
            "exec",
            json!(format!(
                "text((await tools.exec_command({{cmd: 'cat {file}', login: false}})).output)"
            )),
        )]
    };
    check_one_skip("Codex", "exec --json --skip-git-repo-check Go", "exec:read|contains", script)
        .await;
}
