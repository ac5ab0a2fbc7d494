//! Samples.

use proxium_simulator::{Api, Call, Move, Raw, Script};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_sample_matches_if_the_answer_holds_the_call_and_keeps_why_it_missed() {
    let app = App::in_mode("shadow").await;
    let reordered = Call::new("read", json!({"offset": null, "path": "a.rs"}));
    for api in Api::ALL {
        for answer in [
            Move::calls([grep(), reordered.clone()]),
            Move::says("No."),
            Move::calls([grep()]),
            Move::calls([read("b.rs")]),
        ] {
            assert!(!app.step(&mut app.planned(api).await, answer).await.was_skipped());
        }
    }
    let misses = json!({"no_call": 3, "other_tool": 3, "other_arguments": 3});
    assert_has!(app.report().await, {
        "samples": 12, "matches": 3, "skips": 0,
        "pairs": [{"pair": "read|contains", "gate": "shadow", "precision_bp": 2500, "misses": misses, "samples_needed": null}],
    });
}

#[tokio::test]
async fn shadow_never_skips_even_through_an_open_gate() {
    let app = App::skipping().await;
    app.set(json!({"mode": "shadow"})).await;
    app.sample(true).await;
    let advice = "default is ready to skip read|contains. Set it to skip to start saving.";
    assert_has!(app.report().await, {"samples": 2, "pairs": [{"gate": "open"}], "advice": [advice]});
}

#[tokio::test]
async fn a_failed_model_call_is_no_sample() {
    let app = App::in_mode("shadow").await;
    let mut agent = app.planned(Api::Messages).await;
    let in_stream =
        Raw::events(["event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"api_error\"}}\n\n"]);
    for failure in [Raw::error(500, "oops"), in_stream, Raw::events(["data: {}\n\n"])] {
        app.mock.will(failure);
        agent.send().await.unwrap();
    }
    assert_has!(app.report().await, {"samples": 0, "errors": 2});
    app.step(&mut agent, read("a.rs")).await;
    assert_has!(app.report().await, {"samples": 1, "matches": 1});
}

#[tokio::test]
async fn after_a_match_the_chain_goes_on_unless_the_call_brings_its_own_plan() {
    let app = App::in_mode("shadow").await;
    let chain = json!([
        merged(reading("a.rs"), json!({"label": "a"})),
        merged(reading("b.rs"), json!({"after": "a"}))
    ]);
    let mut expected = (0, 0);
    for (second, third, (samples, matches)) in [
        (read("a.rs"), "b.rs", (2, 2)),
        (read("a.rs").planning(json!([reading("c.rs")])), "c.rs", (2, 2)),
        (read("other.rs"), "b.rs", (1, 0)),
    ] {
        let mut agent = app.planned_with(Api::Responses, chain.clone(), "a.rs").await;
        app.step(&mut agent, Script::from(second)).await;
        agent.give(&["b.rs c.rs"]);
        app.step(&mut agent, read(third)).await;
        expected = (expected.0 + samples, expected.1 + matches);
        assert_has!(app.report().await, {"samples": expected.0, "matches": expected.1});
    }
}
