//! The report and the request log.

use std::time::Duration;

use proxium_simulator::{Api, Bill, End, Move, Raw};
use serde_json::{Value, json};

use crate::support::*;

fn billed(answer: Move, [input, cache_read, cache_write, output]: [u64; 4]) -> Move {
    Move {
        bill: Some(Bill { input, cache_read, cache_write, output, ..Bill::default() }),
        ..answer
    }
}

/// Prices, in millionths of a dollar a token: input 10, cache read 1, cache write 12.5, output 50.
///
/// The injection is 1,230 characters of instruction and 3 × 103 of schema: 1,539, or 385 tokens.
/// The plan is 68 characters, or 17 tokens.
///
/// | Conversation | Calls (input, read, write, output) | What happens |
/// |---|---|---|
/// | 1 | (0, 0, 10,000, 100), (0, 10,000, 200, 40) | a match, alone |
/// | 2 | (0, 0, 10,000, 100), (0, 10,000, 200, 40) | a match, beside another call |
/// | 3 | (100, 8,000, 2,000, 100), skip, (0, 10,100, 500, 40) | no regret |
/// | 4 | (100, 8,000, 2,000, 100), skip, (0, 10,100, 500, 40) | a regret |
#[tokio::test]
async fn the_figures_equal_a_case_worked_out_on_paper() {
    let app = App::new().await;
    app.set_price().await;
    app.set(json!({"mode": "skip", "min_samples": 2})).await;
    let planning = || Move {
        delay: Duration::from_millis(30),
        ..Move::calls([grep().planning(json!([reading("a.rs")]))])
    };
    let result = "a.rs".repeat(200);
    for second in [Move::calls([read("a.rs")]), Move::calls([read("a.rs"), grep()])] {
        let mut agent = app.agent(Api::Messages);
        app.step(&mut agent, billed(planning(), [0, 0, 10_000, 100])).await;
        agent.give(&[&result]);
        app.step(&mut agent, billed(second, [0, 10_000, 200, 40])).await;
        app.report().await;
    }
    for last in [Move::says("Done."), Move::calls([read("a.rs")])] {
        let mut agent = app.agent(Api::Messages);
        app.step(&mut agent, billed(planning(), [100, 8000, 2000, 100])).await;
        agent.give(&[&result]);
        assert!(agent.ask().await.unwrap().was_skipped());
        agent.give(&["text"]);
        app.step(&mut agent, billed(last, [0, 10_100, 500, 40])).await;
    }

    let report = app.report().await;
    assert_has!(report, {
        "project": "default", "instruction_version": 1, "recorded_steps": 4,
        "plans": {"with_plan": 4, "instructed_answers": 7},
        "banks": [{"source": "default", "model": "simulated", "answers": 7, "usable": 4, "last_window_bp": null, "instructed": true}],
        "pairs": [{"pair": "read|contains", "gate": "open", "never_skips": false, "samples": 2, "matches": 2,
                   "precision_bp": 10_000, "recent_skips": 2, "recent_regrets": 1}],
        "samples": 2, "matches": 2, "skips": 2, "decided_skips": 2, "regrets": 1, "withheld": {},
        // 2 × (130,000 + 14,500) + 2 × (39,000 + 18,350)
        "spend": {"input_tokens": 25_600, "cached_input_tokens": 56_200, "output_tokens": 560, "usd": 0.4037},
        // Twice the call before the skip: 1,000 + 8,000 + 25,000 + 5,000.
        "saved": {"input_tokens": 4200, "cached_input_tokens": 16_000, "output_tokens": 200, "usd": 0.078},
        // 4 × 17 × 50
        "plans_cost": {"output_tokens": 68, "usd": 0.0034},
        "net": {"tokens": 20_332, "usd": 0.0746},
        "net_all_in": {
            // One skip with no regret reads 10,100 + 200 − 334 tokens and writes 5: 10,216. Half the matches were alone.
            "credit_usd": 0.005108,
            // 334 tokens, written twice and read six times; and 4 of output for each of four arguments' names.
            "injected_usd": 0.011154,
            "cache_rewrite_usd": 0,
            "usd": -0.009446,
        },
    });
    let requests = app.op("list_requests", json!({})).await["requests"].take();
    let credited = [2, 5].map(|place| requests[place]["duration_ms"].as_u64().unwrap());
    assert!((60..=credited.iter().sum()).contains(&report["saved"]["wait_ms"].as_u64().unwrap()));
}

#[tokio::test]
async fn money_is_null_until_something_is_priced() {
    let app = App::skipping().await;
    app.skipped(Api::Chat).await;
    assert_has!(app.report().await, {"saved": {"usd": null}, "plans_cost": {"usd": null}, "net": {"usd": null}, "net_all_in": {"usd": null}});

    let mut agent = app.agent(Api::Chat);
    agent.model = "claude-opus-4-5".into();
    app.step(&mut agent, billed(Move::says("Hi"), [1000, 0, 0, 100])).await;
    assert_has!(app.last_request().await, {"usd": 0.0075});
    app.op(
        "set_price",
        json!({"model": "Claude-Opus-4-5", "input": 1, "cache_read": 0, "cache_write": 0, "output": 0}),
    )
    .await;
    app.step(&mut agent, billed(Move::says("Hi"), [1000, 0, 0, 100])).await;
    assert_has!(app.last_request().await, {"usd": 0.001});
}

fn started(usage: Value) -> String {
    format!(
        "data: {}\n\n",
        json!({"type": "message_start", "message": {"model": "simulated", "usage": usage}})
    )
}

#[tokio::test]
async fn streamed_usage_is_cumulative_and_each_kind_of_token_has_its_price() {
    let app = App::new().await;
    app.set_price().await;
    let start = json!({
        "input_tokens": 4, "cache_read_input_tokens": 2455, "cache_creation_input_tokens": 300, "output_tokens": 1,
        "cache_creation": {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 200},
    });
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"input_tokens": null, "cache_creation_input_tokens": 300, "output_tokens": 15}});
    app.step(
        &mut app.agent(Api::Messages),
        Raw::events([started(start), format!("data: {end}\n\n")]),
    )
    .await;
    // 4 × 10 + 2,455 × 1 + 100 × 12.5 + 200 × 20 + 15 × 50
    assert_has!(app.last_request().await, {"input_tokens": 304, "cached_input_tokens": 2455, "output_tokens": 15, "usd": 0.008495});
}

#[tokio::test]
async fn an_agent_that_hangs_up_cancels_the_provider_and_is_booked_with_the_usage_seen() {
    let app = App::new().await;
    app.mock.will(Raw {
        end: End::Hang,
        ..Raw::events([started(json!({"input_tokens": 77, "output_tokens": 1}))])
    });
    let agent = app.agent(Api::Messages);
    let mut response = agent.post("/v1/messages").json(&agent.body()).send().await.unwrap();
    response.chunk().await.unwrap();
    assert_eq!(app.mock.provider.open_answers(), 1);
    drop(response);
    eventually("the provider's answer is cancelled", async || {
        app.mock.provider.open_answers() == 0
    })
    .await;
    eventually("it is booked", async || !app.last_request().await.is_null()).await;
    assert_has!(app.last_request().await, {"status": 499, "input_tokens": 77, "output_tokens": 1});
}

#[tokio::test]
async fn requests_are_listed_newest_first_by_page_app_and_outcome() {
    let app = App::skipping().await;
    app.skipped(Api::Chat).await;
    let mut agent = app.agent(Api::Chat);
    agent.headers.push(("x-proxium-source", "other".into()));
    let id = app.step(&mut agent, Raw::error(500, "oops")).await.headers["x-proxium-request-id"]
        .to_str()
        .unwrap()
        .to_owned();

    let first = app.op("list_requests", json!({"limit": 3})).await;
    assert_has!(first, {"total": 5, "requests": [{"id": id, "source": "other", "status": 500}, {"skipped": true}, {"model": "simulated"}]});
    assert_has!(app.op("list_requests", json!({"cursor": first["next_cursor"]})).await, {"next_cursor": null, "requests": [{"status": 200}, {"status": 200}]});
    for filter in [json!({"source": "other"}), json!({"outcome": "failed"})] {
        assert_has!(app.op("list_requests", filter).await, {"total": 1, "requests": [{"id": id}]});
    }
    assert_has!(app.op("list_requests", json!({"outcome": "skipped"})).await, {"total": 1, "requests": [{"skipped": true}]});
    assert_has!(app.op("read_plan_reuse", json!({"source": "other"})).await, {"requests": 1, "skips": 0, "pairs": []});
}

#[tokio::test]
async fn a_window_counts_only_its_own_time() {
    let app = App::skipping().await;
    let own = format!("(SELECT id FROM projects WHERE org_id = '{}')", app.organisation);
    psql(
        &app.deployment().process.get("database_url"),
        &format!("UPDATE rollups SET bucket = bucket - interval '3 days' WHERE project_id = {own}"),
    );
    app.skipped(Api::Chat).await;
    for (window, samples) in [("1h", 0), ("24h", 0), ("7d", 1), ("30d", 1)] {
        assert_has!(app.op("read_plan_reuse", json!({"window": window})).await, {"samples": samples, "skips": 1, "pairs": [{"samples": 1}]});
    }
}

#[tokio::test]
async fn turning_an_app_off_deletes_its_recorded_steps() {
    let app = App::skipping().await;
    app.set(json!({"source": "other", "mode": "off"})).await;
    assert_has!(app.report().await, {"recorded_steps": 1});
    app.set(json!({"mode": "off"})).await;
    assert_has!(app.report().await, {"recorded_steps": 0});
}
