//! Finding an answer again: retries, forks, odd ids and cut streams.

use proxium_simulator::{Api, Call};
use serde_json::json;

use crate::harness::*;

#[test]
fn a_retry_gets_the_same_decision_and_counts_once_but_every_attempt_is_spend() {
    let app = App::new();
    app.set(json!({"mode": "skip", "min_samples": 1, "max_regret_bp": 0}));
    let mut sampled = app.planned(Api::Chat);
    for stream in [true, false] {
        sampled.stream = stream;
        app.mock.will(read("a.rs"));
        assert!(!sampled.send().was_skipped());
        assert_has!(app.report(), {"samples": 1, "pairs": [{"gate": "open"}]});
    }

    let mut agent = app.planned(Api::Messages);
    let retry = agent.clone();
    assert!(agent.ask().was_skipped());
    agent.give(&["text"]);
    for _ in 0..2 {
        app.mock.will(read("a.rs"));
        agent.send();
    }
    assert_has!(app.report()["pairs"], [{"gate": "shadow"}]);
    assert!(retry.send().was_skipped());
    assert_has!(app.report(), {"requests": 8, "unpriced_requests": 6, "samples": 1, "skips": 1, "decided_skips": 1, "regrets": 1});
}

#[test]
fn an_id_whose_punctuation_the_agent_replaced_is_still_found() {
    let app = App::skipping();
    let mut agent = app.agent(Api::Messages);
    app.step(
        &mut agent,
        Call {
            id: "tool.use:abcdefghijklmnop/q+r=".into(),
            ..grep().planning(json!([reading("a.rs")]))
        },
    );
    agent.give(&["a.rs"]);
    agent.history[1]["content"][0]["id"] = json!("tool_use_abcdefghijklmnop_q_r_");
    agent.history[2]["content"][0]["tool_use_id"] = json!("tool_use_abcdefghijklmnop_q_r_");
    assert!(agent.send().was_skipped());
}
