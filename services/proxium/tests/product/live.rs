//! `proxium doctor --live`, against a simulator that keeps every assumption or breaks one.

use std::time::Duration;

use futures_util::future::join_all;
use proxium_simulator::{Bill, Move, Provider, Raw, Script, Seen};
use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = "sk-ant-api03-live-secret";

fn good_model(seen: &Seen) -> Script {
    match seen.results().len() {
        _ if seen.contains("Say yes.") => Move::says("Yes.").into(),
        0 => thinking([read("notes.txt").planning(json!([reading("first.txt")]))]).into(),
        _ => Move::says("Apples.").into(),
    }
}

async fn report(upstream: String) -> Value {
    let mut command =
        proxium(&["doctor", "--live", "--yes", "--cache-lifetime", "10", "--upstream", &upstream]);
    command.env("ANTHROPIC_API_KEY", KEY);
    let output = tokio::process::Command::from(command).output().await.unwrap();
    assert!(
        !String::from_utf8_lossy(&[output.stdout.clone(), output.stderr].concat()).contains(KEY)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

fn with_result<'a>(report: &'a Value, result: &str) -> Vec<&'a str> {
    let checks = report["checks"].as_array().unwrap().iter();
    checks
        .filter(|check| check["result"] == result)
        .map(|check| check["name"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn each_check_fails_only_where_its_own_assumption_is_broken() {
    let runs = ["nothing", "injection", "skipped_turn", "ping", "one_hour_mark", "books"].map(
        async |broken| {
            // The tools of the conversation that has asked for an hour. Its calls never find the cache.
            let marked = std::sync::OnceLock::new();
            let is_marked = move |seen: &Seen| {
                if seen.contains(r#""1h""#) {
                    marked.get_or_init(|| seen.body["tools"][0]["name"].clone());
                }
                marked.get() == Some(&seen.body["tools"][0]["name"])
            };
            let provider = Provider::recording(move |seen| match broken {
                "injection" if seen.contains("proxium_next") => {
                    Raw::error(400, &format!("proxium_next is unknown to {KEY}")).into()
                }
                "skipped_turn" if seen.contains("Pxm0") => {
                    Raw::error(400, "a turn must start with thinking").into()
                }
                "one_hour_mark" if is_marked(seen) => Move {
                    bill: Some(Bill { cache_write: 5000, ..Bill::default() }),
                    ..Move::says("Yes.")
                }
                .into(),
                "books" if seen.contains("Say yes.") && !seen.contains("style of") => Raw::json(
                    200,
                    json!({"type": "message", "content": [], "stop_reason": "end_turn"}),
                )
                .into(),
                _ => good_model(seen),
            });
            let provider = provider.await.unwrap();
            provider.model().set_cache_lifetime(Duration::from_secs(10));
            if broken == "ping" {
                provider.model().answer_pings_with(Raw::error(400, "No."));
            }
            (broken, report(provider.base_url()).await)
        },
    );
    for (broken, report) in join_all(runs).await {
        assert_eq!(
            with_result(&report, "refused").concat(),
            broken.replace("nothing", ""),
            "{report}"
        );
        assert!(
            broken != "nothing"
                || (with_result(&report, "holds").len() == 5
                    && report.to_string().contains("Plans in 1 of 1")),
            "{report}"
        );
    }
}

#[tokio::test]
async fn it_asks_first_takes_no_login_stops_at_its_cost_and_tells_a_failed_connection() {
    let mock = Mock::new().await;
    let live = |key: &str| {
        complaint(
            proxium(&["doctor", "--live", "--upstream", &mock.provider.base_url()])
                .env("ANTHROPIC_API_KEY", key),
        )
    };
    assert!(
        live(KEY).contains("$0.95 at most")
            && live("sk-ant-oat01-login").contains("never uses")
            && mock.calls() == 0
    );

    mock.will(Move {
        bill: Some(Bill { output: 46_000, ..Bill::default() }),
        ..Move::says("Yes.")
    });
    assert!(
        with_result(&report(mock.provider.base_url()).await, "not_tried").len() == 5
            && mock.calls() == 1
    );
    mock.will(Raw::error(401, "No."));
    assert_eq!(with_result(&report(mock.provider.base_url()).await, "no_connection").len(), 6);
}
