//! Replay's misses by cause, and its forecast for pings.

use serde_json::{Value, json};

use crate::replay::{lines, replay_of};
use crate::support::*;

/// A context of 100,000 tokens that expires after 5 minutes. To write it costs $0.50, and to read it $0.02.
fn run(id: usize, pauses: &[u64]) -> Value {
    let mut at = 0;
    let steps = [u64::MAX].iter().chain(pauses).enumerate().map(|(step, pause)| {
        at += if step == 0 { 0 } else { *pause };
        let usage = json!({if *pause < 300 { "cache_read" } else { "cache_write" }: 100_000});
        json!({"at": at, "text": step.to_string(), "usage": usage})
    });
    json!({"id": id.to_string(), "agent": "claude-code", "model": "claude-opus-5-5", "steps": steps.collect::<Value>()})
}

fn report_of(runs: impl IntoIterator<Item = Value>) -> Value {
    replay_of(&[lines(runs).as_bytes()])
}

fn keep_warm(report: &Value) -> f64 {
    report["forecast"]["keep_warm"].as_f64().unwrap()
}

#[test]
fn the_forecast_comes_near_the_best_fixed_number_and_says_what_an_hour_would_save() {
    let report = report_of((0..100).map(|id| run(id, &[10, 1400, 10])));
    assert_has!(report, {"usd": 104, "misses": {"expired": {"count": 100, "tokens": 10_000_000, "usd": 48}}});
    // Five pings bridge the pause, and five are lost after the end.
    let best = (0.48 - 10.0 * 0.02) / 1.04;
    assert!((best - 0.01..=best).contains(&keep_warm(&report)), "{report}");
    let one_hour = report["agents"][0]["forecast"]["one_hour_cache"].as_f64().unwrap();
    assert!((one_hour - (0.48 - 0.30) / 1.04).abs() < 1e-6, "{report}");
}

#[test]
fn runs_that_never_pause_lose_little() {
    let lost = -keep_warm(&report_of((0..300).map(|id| run(id, &[5, 5, 5]))));
    assert!((0.0..0.005).contains(&lost), "{lost}");
}

#[test]
fn the_policy_knows_only_the_past() {
    // An hour's pause takes 14 pings, which pay, but nothing had shown that yet.
    assert!(keep_warm(&report_of([run(0, &[3500])])) < 0.0);
}

#[test]
fn each_agents_transcript_has_times_and_one_without_has_no_forecast() {
    let stamp = |minute: u64| format!("2026-01-01T00:{minute:02}:00.000Z");
    let claude = [0, 40].into_iter().flat_map(|minute| {
        let message = json!({"id": minute.to_string(), "model": "claude-opus-5-5", "usage": {"cache_creation_input_tokens": 100_000}});
        [json!({"type": "user", "timestamp": stamp(minute), "message": {"content": "Go."}}), json!({"type": "assistant", "message": message})]
    });
    let codex = [0, 40].into_iter().flat_map(|minute| {
        let usage = json!({"input_tokens": 100_000, "cached_input_tokens": 1000});
        [
            json!({"type": "turn_context", "payload": {"model": "gpt-6.2-sol"}}),
            json!({"type": "response_item", "timestamp": stamp(minute), "payload": {"type": "message", "role": "user"}}),
            json!({"type": "event_msg", "payload": {"type": "token_count", "info": {"last_token_usage": usage, "total_token_usage": {"input_tokens": minute + 1}}}}),
        ]
    });
    let opencode = [0u64, 40].map(|minute| {
        let time = json!({"created": 1_767_225_600_000 + minute * 60_000});
        json!({"info": {"role": "assistant", "modelID": "claude-opus-5-5", "time": time, "tokens": {"cache": {"write": 100_000}}}})
    });
    for transcript in [lines(claude), lines(codex), lines([json!({"messages": opencode})])] {
        let report = replay_of(&[transcript.as_bytes()]);
        assert!(
            report["misses"]["expired"]["count"] == 1
                && report["forecast"]["keep_warm"].is_number(),
            "{report}"
        );
    }
    assert_has!(replay_of(&[crate::replay::recorded("claude-opus-5-5").as_bytes()]), {"forecast": {"keep_warm": null}});
}

/// One run of Claude Code on a cache of 5 minutes that always hits. Its context grows by `growth` at each call.
fn always_warm(growth: u64, pause: u64) -> serde_json::Value {
    let step = |at: u64| json!({"at": at * pause, "calls": [{"name": "Bash"}], "usage": {"input": 0, "cache_read": at * growth, "cache_write": growth, "output": 300}});
    let run = json!({"id": "a", "agent": "claude-code", "model": "claude-opus-5-6", "steps": (0..150).map(step).collect::<Vec<_>>()});
    crate::replay::replay_of(&[run.to_string().as_bytes()])
}

#[test]
fn a_long_run_gets_a_window_with_its_risk_and_a_short_one_none() {
    let long = always_warm(4000, 10);
    let window = &long["forecast"]["window"]["300000"];
    let [share, low, self_compacting] =
        ["share", "low", "self_compacting"].map(|name| window[name].as_f64().unwrap());
    assert!(share > low && low > self_compacting && self_compacting > 0.0, "{window}");
    assert!(
        long["command"]["line"].as_str().unwrap().contains("--window")
            && long["command"]["risk"].is_string()
    );
    assert!(long["by_context"][3]["share"].as_f64() > Some(0.3));
    assert_has!(always_warm(500, 10), {"command": null, "forecast": {"window": {"200000": {"share": 0}}}});
}

#[test]
fn a_run_that_was_kept_warm_is_not_called_a_loss() {
    let report = always_warm(500, 900);
    assert_has!(report["forecast"], {"kept_pauses": 149});
    assert!(report["agents"][0]["advice"].to_string().contains("cannot tell"));
}
