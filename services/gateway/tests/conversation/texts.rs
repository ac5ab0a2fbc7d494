//! What the model is told, and what keeps a skip or a mark from acting.

use proxium_simulator::{Api, Move};
use serde_json::json;

use crate::harness::*;

#[test]
fn the_system_prompt_announces_both_and_nothing_asks_for_silence() {
    for api in Api::ALL {
        let app = App::pruning();
        app.set_pruning(json!({"drop_thinking": true}));
        app.set(json!({"mode": "shadow", "wide": true}));
        app.with_big_output(api).send();
        let seen = app.mock.provider.seen();
        assert!(seen[0].is_instructed() && seen[0].contains("# Dropping finished output"));
        let last = seen[1].body.to_string();
        assert!(
            last.matches("# Dropping").count() == 1
                && !last.contains("mention")
                && !last.contains("exec script")
        );
        app.mock.assert_grew(2);
    }
}

#[test]
fn pruning_that_begins_in_the_middle_explains_itself_in_a_note_and_keeps_the_cache() {
    let app = App::new();
    let agent = app.with_big_output(Api::Messages);
    app.set_pruning(json!({"mode": "on"}));
    agent.send();
    assert!(json!(app.mock.last().history()).to_string().contains("# Dropping finished output"));
    app.mock.assert_grew(2);
}

#[test]
fn a_read_that_is_always_part_of_a_larger_answer_is_not_skipped() {
    let app = App::new();
    app.set(json!({"mode": "skip", "min_samples": 1}));
    for _ in 0..3 {
        assert!(
            !app.step(&mut app.planned(Api::Chat), Move::calls([read("a.rs"), read("b.rs")]))
                .was_skipped()
        );
    }
    assert_has!(app.report(), {"withheld": {"part_of_answer": 2}, "pairs": [{"gate": "open", "only_delays": true}]});
    app.sample(true);
    app.skipped(Api::Chat);
}

#[test]
fn with_when_cold_a_bound_conversation_is_pruned_only_after_its_cache_has_expired() {
    let app = App::pruning();
    app.set_pruning(json!({"drop_thinking": "when_cold"}));
    let mut agent = app.agent(Api::Messages);
    agent.model = "claude-opus-5-6".to_owned();
    app.step(&mut agent, thinking([read("big.log")]));
    agent.give(&[&listing("big", 400)]);
    let mut marking = read("small.txt");
    marking.args["proxium_prune"] = format!("PRUNE: {}", app.newest_id(&agent)).into();
    app.step(&mut agent, thinking([marking]));
    agent.give(&["small"]);
    assert!(!app.go_on(&mut agent)[0].starts_with("[pruned"));
    app.wait(400);
    assert!(app.go_on(&mut agent)[0].starts_with("[pruned"));
    assert_has!(app.report(), {"errors": 0, "repairs": {}});
}
